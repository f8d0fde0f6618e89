"""`ops.strings`."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any, TypeAlias, overload

from graphdsl.building.hints import Text, TextLike
from graphdsl.building.operands import Operand
from graphdsl.dense_ops.math import Axis, every_axis
from graphdsl.dense_ops.ops import DenseGroup, DenseOps
from graphdsl.generated.groups import StringsBuilders
from graphdsl.ops_defs.dtypes import FLOAT32, INT64, STRING, DType, TInt32, TInt64, TString
from graphdsl.ops_defs.errors import InvalidArgumentError
from graphdsl.ops_defs.shapes import VECTOR
from graphdsl.tensor_ops.ragged import RaggedOps
from graphdsl.values.ragged import RaggedOperand

DenseText: TypeAlias = Operand[TString] | TextLike
RaggedText: TypeAlias = RaggedOperand[TString]


class StringsOps(StringsBuilders, DenseGroup):
    """String ops. Those with the short names of `tf.strings` take ragged tensors too."""

    def _each(self, build: Callable[..., Any], input: DenseText | RaggedText, **attrs: Any) -> Any:
        if isinstance(input, RaggedOperand):
            return input.with_flat_values(build(input.flat_values, **attrs))
        return build(input, **attrs)

    @overload
    def lower(self, input: DenseText, encoding: Text = "") -> Operand[TString]: ...
    @overload
    def lower(self, input: RaggedText, encoding: Text = "") -> RaggedOperand[TString]: ...
    def lower(self, input: DenseText | RaggedText, encoding: Text = "") -> Any:
        """Each string in lower case. Only ASCII letters change, unless `encoding` is `utf-8`."""
        return self._each(self.string_lower, input, encoding=encoding)

    @overload
    def upper(self, input: DenseText, encoding: Text = "") -> Operand[TString]: ...
    @overload
    def upper(self, input: RaggedText, encoding: Text = "") -> RaggedOperand[TString]: ...
    def upper(self, input: DenseText | RaggedText, encoding: Text = "") -> Any:
        """Each string in upper case. Only ASCII letters change, unless `encoding` is `utf-8`."""
        return self._each(self.string_upper, input, encoding=encoding)

    @overload
    def strip(self, input: DenseText) -> Operand[TString]: ...
    @overload
    def strip(self, input: RaggedText) -> RaggedOperand[TString]: ...
    def strip(self, input: DenseText | RaggedText) -> Any:
        """Each string without the ASCII whitespace at its ends."""
        return self._each(self.string_strip, input)

    @overload
    def length(self, input: DenseText, unit: Text = "BYTE") -> Operand[TInt32]: ...
    @overload
    def length(self, input: RaggedText, unit: Text = "BYTE") -> RaggedOperand[TInt32]: ...
    def length(self, input: DenseText | RaggedText, unit: Text = "BYTE") -> Any:
        """Each string's length in bytes, or in characters if `unit` is `UTF8_CHAR`."""
        return self._each(self.string_length, input, unit=unit)

    @overload
    def to_number(self, input: DenseText, out_type: DType[Any] = FLOAT32) -> Operand[Any]: ...
    @overload
    def to_number(
        self, input: RaggedText, out_type: DType[Any] = FLOAT32
    ) -> RaggedOperand[Any]: ...
    def to_number(self, input: DenseText | RaggedText, out_type: DType[Any] = FLOAT32) -> Any:
        """The number that each string spells. One that spells no `out_type` is an error."""
        return self._each(self.string_to_number, input, out_type=out_type)

    @overload
    def to_hash_bucket_fast(self, input: DenseText, num_buckets: int) -> Operand[TInt64]: ...
    @overload
    def to_hash_bucket_fast(self, input: RaggedText, num_buckets: int) -> RaggedOperand[TInt64]: ...
    def to_hash_bucket_fast(self, input: DenseText | RaggedText, num_buckets: int) -> Any:
        """Each string's fingerprint modulo `num_buckets`, the same on every machine."""
        return self._each(self.string_to_hash_bucket_fast, input, num_buckets=num_buckets)

    def join(self, inputs: Sequence[DenseText], separator: Text = "") -> Operand[TString]:
        """Joins the matching entries of dense tensors of one shape. A scalar is repeated to fit."""
        return self.string_join(inputs, separator=separator)

    def reduce_join(
        self,
        inputs: DenseText,
        axis: Axis | None = None,
        keepdims: bool = False,
        separator: Text = "",
    ) -> Operand[TString]:
        """Joins the strings of a dense tensor along `axis`, or all of them in row order."""
        with self.scope.builder.transaction():
            if axis is None:
                inputs = self.scope.builder.operand(self.scope, inputs, STRING)
                axis = every_axis(self._inner, inputs, backwards=True)
            attrs = {"keep_dims": keepdims, "separator": separator}
            return self._add("ReduceJoin", [inputs, axis], attrs).output

    def split(
        self, input: DenseText | RaggedText, sep: DenseText | None = None, maxsplit: int = -1
    ) -> Any:
        """Cuts each string at `sep`, or at runs of whitespace, at most `maxsplit` times.

        A scalar gives a vector. Any other tensor gives a ragged one, with one more axis.
        """
        inner = self._inner

        def pieces(vector: Operand[TString]) -> Any:
            return self.string_split(vector, "" if sep is None else sep, maxsplit=maxsplit)

        def rows(vector: Operand[TString]) -> RaggedText:
            indices, values, shape = pieces(vector)
            count = shape[0] if vector.shape[0] is None else vector.shape[0]
            lengths = inner.math.dense_bincount(indices[:, 0], count, inner.constant([], INT64))
            return RaggedOps(inner.scope).from_row_lengths(values, lengths)

        with self.scope.builder.transaction():
            if isinstance(input, RaggedOperand):
                flat = _regrouped(inner, input.flat_values, rows)
                splits = [*input.nested_row_splits, *flat.nested_row_splits]
                return RaggedOperand.nested(flat.flat_values, splits, input.shape + VECTOR)
            strings = self.scope.builder.operand(self.scope, input, STRING)
            if strings.shape.rank == 0:
                return pieces(inner.stack([strings])).values
            return _regrouped(inner, strings, rows)


def _regrouped(
    ops: DenseOps, strings: Operand[TString], rows: Callable[[Operand[TString]], RaggedText]
) -> RaggedText:
    """Splits the strings as one vector, and groups the rows as the strings were."""
    rank = strings.shape.rank
    if rank is None:
        raise InvalidArgumentError(
            f"cannot split {strings.name}, whose rank is unknown; state it with set_shape"
        )
    if rank == 1:
        return rows(strings)
    sizes, flat = ops.shape(strings, out_type=INT64), rows(ops.reshape(strings, [-1]))
    counts = ops.math.cumprod(sizes)
    splits = [ops.range(0, counts[axis] + 1, 1) * sizes[axis + 1] for axis in range(rank - 1)]
    return RaggedOperand.nested(
        flat.flat_values, [*splits, flat.row_splits], strings.shape + VECTOR
    )
