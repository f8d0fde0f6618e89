"""`ops.strings`."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, TypeAlias, overload

from graphdsl.building.hints import Text, TextLike
from graphdsl.building.operands import Operand
from graphdsl.dense_ops.math import Axis, every_axis
from graphdsl.generated import entrywise as generated
from graphdsl.ops_defs.dtypes import FLOAT32, INT64, STRING, DType, TInt32, TInt64, TString
from graphdsl.tensor_ops.hints import Ints
from graphdsl.tensor_ops.ragged import RaggedOps
from graphdsl.tensor_ops.string_rows import rows_per_string
from graphdsl.tensor_ops.unicode import UnicodeOps
from graphdsl.values.ragged import RaggedOperand, reducing
from graphdsl.values.ragged.broadcasting import entrywise, entrywise_on_list
from graphdsl.values.ragged.rows import is_ragged, widened

if TYPE_CHECKING:
    from graphdsl.building.hints import IntT

DenseText: TypeAlias = Operand[TString] | TextLike
RaggedText: TypeAlias = RaggedOperand[TString]


class StringsOps(generated.StringsBuilders, UnicodeOps):
    """String ops, on dense and ragged tensors."""

    @overload
    def lower(self, input: DenseText, encoding: Text = "") -> Operand[TString]: ...
    @overload
    def lower(self, input: RaggedText, encoding: Text = "") -> RaggedOperand[TString]: ...
    def lower(self, input: DenseText | RaggedText, encoding: Text = "") -> Any:
        """Each string in lower case. Only ASCII letters change, unless `encoding` is `utf-8`."""
        return self.string_lower(input, encoding=encoding)

    @overload
    def upper(self, input: DenseText, encoding: Text = "") -> Operand[TString]: ...
    @overload
    def upper(self, input: RaggedText, encoding: Text = "") -> RaggedOperand[TString]: ...
    def upper(self, input: DenseText | RaggedText, encoding: Text = "") -> Any:
        """Each string in upper case. Only ASCII letters change, unless `encoding` is `utf-8`."""
        return self.string_upper(input, encoding=encoding)

    @overload
    def strip(self, input: DenseText) -> Operand[TString]: ...
    @overload
    def strip(self, input: RaggedText) -> RaggedOperand[TString]: ...
    def strip(self, input: DenseText | RaggedText) -> Any:
        """Each string without the ASCII whitespace at its ends."""
        return self.string_strip(input)

    @overload
    def length(self, input: DenseText, unit: Text = "BYTE") -> Operand[TInt32]: ...
    @overload
    def length(self, input: RaggedText, unit: Text = "BYTE") -> RaggedOperand[TInt32]: ...
    def length(self, input: DenseText | RaggedText, unit: Text = "BYTE") -> Any:
        """Each string's length in bytes, or in characters if `unit` is `UTF8_CHAR`."""
        return self.string_length(input, unit=unit)

    @overload
    def to_number(self, input: DenseText, out_type: DType[Any] = FLOAT32) -> Operand[Any]: ...
    @overload
    def to_number(
        self, input: RaggedText, out_type: DType[Any] = FLOAT32
    ) -> RaggedOperand[Any]: ...
    def to_number(self, input: DenseText | RaggedText, out_type: DType[Any] = FLOAT32) -> Any:
        """The number that each string spells. One that spells no `out_type` is an error."""
        return self.string_to_number(input, out_type=out_type)

    @overload
    def to_hash_bucket_fast(self, input: DenseText, num_buckets: int) -> Operand[TInt64]: ...
    @overload
    def to_hash_bucket_fast(self, input: RaggedText, num_buckets: int) -> RaggedOperand[TInt64]: ...
    def to_hash_bucket_fast(self, input: DenseText | RaggedText, num_buckets: int) -> Any:
        """Each string's fingerprint modulo `num_buckets`, the same on every machine."""
        return self.string_to_hash_bucket_fast(input, num_buckets=num_buckets)

    @overload
    def join(self, inputs: Sequence[DenseText], separator: Text = "") -> Operand[TString]: ...
    @overload
    def join(self, inputs: Sequence[DenseText | RaggedText], separator: Text = "") -> Any: ...
    def join(self, inputs: Any, separator: Text = "") -> Any:
        """Joins the matching entries of tensors of one shape. A scalar is repeated to fit."""
        return entrywise_on_list(self.scope, self.string_join, inputs, separator=separator)

    @overload
    def substr(
        self, input: DenseText, pos: Ints[IntT], len: Ints[IntT], *, unit: Text = "BYTE"
    ) -> Operand[TString]: ...
    @overload
    def substr(
        self, input: RaggedText, pos: Ints[IntT], len: Ints[IntT], *, unit: Text = "BYTE"
    ) -> RaggedText: ...
    def substr(self, input: Any, pos: Any, len: Any, *, unit: Text = "BYTE") -> Any:
        """Up to `len` bytes of each string from `pos` on, or characters with `UTF8_CHAR`."""
        return entrywise(self.scope, super().substr, [input, pos, len], unit=unit)

    @overload
    def reduce_join(
        self,
        inputs: DenseText,
        axis: Axis | None = None,
        keepdims: bool = False,
        separator: Text = "",
    ) -> Operand[TString]: ...
    @overload
    def reduce_join(
        self,
        inputs: RaggedText,
        axis: Axis | None = None,
        keepdims: bool = False,
        separator: Text = "",
    ) -> Any: ...
    def reduce_join(
        self, inputs: Any, axis: Axis | None = None, keepdims: bool = False, separator: Text = ""
    ) -> Any:
        """Joins the strings along `axis`, or all of them in row order."""
        with self.scope.builder.transaction():
            if is_ragged(inputs):
                return self._join_rows(widened(self._inner, inputs), axis, keepdims, separator)
            if axis is None:
                inputs = self._operand(inputs, STRING)
                axis = every_axis(self._inner, inputs, backwards=True)
            attrs = {"keep_dims": keepdims, "separator": separator}
            return self._add("ReduceJoin", [inputs, axis], attrs).output

    def _join_rows(self, ragged: RaggedText, axis: Any, keepdims: bool, separator: Text) -> Any:
        inner = StringsOps(self._inner.scope)
        reduction = reducing.Reduction(
            lambda dense, along: inner.reduce_join(dense, along, separator=separator),
            lambda *inputs: (
                inner._add("UnsortedSegmentJoin", inputs, {"separator": separator}).output
            ),
        )
        return reducing.reduced(self._inner, reduction, ragged, axis, keepdims)

    def split(
        self, input: DenseText | RaggedText, sep: DenseText | None = None, maxsplit: int = -1
    ) -> Any:
        """Cuts each string at `sep`, or at runs of whitespace, at most `maxsplit` times.

        A scalar gives a vector. Any other tensor gives a ragged one, with one more axis.
        """
        inner = self._inner

        def rows(vector: Operand[TString]) -> list[RaggedText]:
            separator = "" if sep is None else sep
            indices, values, shape = self.string_split(vector, separator, maxsplit=maxsplit)
            count = shape[0] if vector.shape[0] is None else vector.shape[0]
            lengths = inner.math.dense_bincount(indices[:, 0], count, inner.constant([], INT64))
            return [RaggedOps(inner.scope).from_row_lengths(values, lengths)]

        with self.scope.builder.transaction():
            return rows_per_string(inner, input, rows)[0]
