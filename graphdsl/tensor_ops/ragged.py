"""`ops.ragged`."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

from graphdsl.building.hints import IntLike, NumberLike, TensorLike
from graphdsl.building.operands import Operand
from graphdsl.building.python_numbers import whole_number
from graphdsl.dense_ops.ops import DenseGroup
from graphdsl.generated.groups import RaggedBuilders
from graphdsl.ops_defs.codec.tensors import MAX_RANK
from graphdsl.ops_defs.dtypes import BOOL, INT64, STRING, DType, TBool, TInt64, TString
from graphdsl.ops_defs.errors import InvalidArgumentError
from graphdsl.ops_defs.shapes import Shape, ShapeLike, as_shape
from graphdsl.tensor_ops.crosses import Feature, hash_attrs, matrices, parts_of
from graphdsl.tensor_ops.sparse import SparseOps
from graphdsl.tensor_ops.sparse_math import Count, aligned, bin_inputs
from graphdsl.values.ragged import RaggedOperand, RaggedValue
from graphdsl.values.ragged.joining import along, concatenated, of_one_rank
from graphdsl.values.ragged.operands import as_sparse, padded
from graphdsl.values.ragged.picking import masked
from graphdsl.values.ragged.rows import after, as_rows, axis_of, check, deepened, rank_of, widened
from graphdsl.values.ragged.slicing import gathered
from graphdsl.values.sparse import SparseOperand
from graphdsl.values.specs import as_symbolic

if TYPE_CHECKING:
    from graphdsl.building.hints import AnyT, NumberT


class RaggedOps(RaggedBuilders, DenseGroup):
    """Ragged tensors: row `i` is `values[row_splits[i]:row_splits[i + 1]]`."""

    def _ragged(self, value: RaggedOperand[AnyT] | RaggedValue) -> RaggedOperand[AnyT]:
        if isinstance(value, RaggedValue):
            return value.as_operand(self._inner)
        if not isinstance(value, RaggedOperand):
            raise InvalidArgumentError(
                f"wanted a ragged tensor, found {value!r:.80}; ops.ragged.constant makes one"
            )
        return value

    def _vector(self, value: object, what: str) -> Operand[Any]:
        vector = self._operand(value, INT64)
        vector.shape.with_rank(1, what)
        return vector

    def _checked(self, value: Operand[Any], holds: Operand[TBool], rule: str) -> Any:
        """`value`, which fails with this message unless all of `holds` do."""
        return after(self._inner, [check(self._inner, holds, f"{rule}, but found", value)], value)

    # ---- Making them

    def constant(
        self, pylist: Any, dtype: DType[AnyT] | None = None, ragged_rank: int | None = None
    ) -> RaggedOperand[AnyT]:
        """From nested lists. Every axis but the first is ragged, unless `ragged_rank` says."""
        with self.scope.builder.transaction():
            return RaggedValue.from_list(pylist, dtype, ragged_rank).as_operand(self._inner)

    def placeholder(
        self, dtype: DType[AnyT], ragged_rank: int = 1, value_shape: ShapeLike = ()
    ) -> RaggedOperand[AnyT]:
        """A ragged tensor that must be fed: a `RaggedValue`, or nested lists.

        `value_shape` is the shape of each flat value.
        """
        with self.scope.builder.transaction():
            if whole_number(ragged_rank, "ragged_rank") < 1:
                raise InvalidArgumentError(f"ragged_rank must be 1 or more, but is {ragged_rank}")
            if ragged_rank > MAX_RANK:
                raise InvalidArgumentError(
                    f"ragged_rank must be at most {MAX_RANK}, but is {ragged_rank}"
                )
            ops = self._inner.with_sub_scope(self.scope.op_name or "RaggedPlaceholder")
            values = ops.with_name("values").placeholder(dtype, as_shape(value_shape).prepend(None))
            splits = ops.with_name("row_splits")
            nested = [splits.placeholder(INT64, [None]) for _ in range(ragged_rank)]
            return RaggedOperand.nested(values, nested)

    def from_row_splits(
        self,
        values: Operand[AnyT] | RaggedOperand[AnyT] | TensorLike,
        row_splits: Operand[Any] | IntLike,
    ) -> RaggedOperand[AnyT]:
        """Row `i` is `values[row_splits[i]:row_splits[i + 1]]`."""
        with self.scope.builder.transaction():
            splits = self._vector(row_splits, "row_splits")
            return RaggedOperand(as_symbolic(self._inner, values), splits)

    def from_row_lengths(
        self,
        values: Operand[AnyT] | RaggedOperand[AnyT] | TensorLike,
        row_lengths: Operand[Any] | IntLike,
    ) -> RaggedOperand[AnyT]:
        """Row `i` has the next `row_lengths[i]` of the values."""
        with self.scope.builder.transaction():
            ends = self._inner.math.cumsum(self._vector(row_lengths, "row_lengths"))
            return self.from_row_splits(values, self._ops.concat([[0], ends], 0))

    def from_value_rowids(
        self,
        values: Operand[AnyT] | RaggedOperand[AnyT] | TensorLike,
        value_rowids: Operand[Any] | IntLike,
        nrows: Operand[Any] | int | None = None,
    ) -> RaggedOperand[AnyT]:
        """Value `i` is in row `value_rowids[i]`. These must not decrease.

        Without `nrows`, the last row is the last value's.
        """
        with self.scope.builder.transaction():
            ops, rows = self._inner, self._vector(value_rowids, "value_rowids")
            from_zero = ops.concat([[0], rows], 0)
            rows = self._checked(rows, rows >= from_zero[:-1], "value_rowids must rise from 0")
            if nrows is None:
                nrows = ops.concat([[-1], rows], 0)[-1] + 1
            lengths = ops.math.unsorted_segment_sum(ops.ones_like(rows), rows, nrows)
            return self.from_row_lengths(values, lengths)

    def from_tensor(
        self,
        tensor: Operand[AnyT] | TensorLike,
        lengths: Operand[Any] | IntLike | None = None,
        padding: Operand[AnyT] | TensorLike | None = None,
    ) -> RaggedOperand[AnyT]:
        """The rows of a tensor: whole, cut to `lengths`, or without the `padding` at their ends."""
        with self.scope.builder.transaction():
            ops, dense = self._inner, self._operand(tensor)
            dense.shape.with_rank_between(2, None, "tensor")
            if lengths is not None and padding is not None:
                raise InvalidArgumentError("pass lengths or padding, but not both")
            if lengths is None and padding is None:
                return as_rows(ops, dense)
            sizes = ops.shape(dense, out_type=INT64)
            columns = ops.range(0, sizes[1], 1)
            if padding is not None:
                inner_axes = ops.range(2, ops.rank(dense), 1)
                is_value = ops.math.reduce_any(ops.math.not_equal(dense, padding), inner_axes)
                lengths = ops.math.reduce_max(ops.cast(is_value, INT64) * (columns + 1), 1)
            given = ops.cast(self._vector(lengths, "lengths"), INT64)
            given.shape.merge(dense.shape[:1], "the numbers of lengths and of rows")
            kept = ops.math.clip_by_value(ops.reshape(given, sizes[:1]), 0, sizes[1])
            values = ops.gather_nd(dense, ops.where(columns < kept[:, None]))
            return self.from_row_lengths(values, kept)

    def from_sparse(self, st_input: SparseOperand[AnyT]) -> RaggedOperand[AnyT]:
        """The rows of a sparse matrix that has its entries in order and no gap in any row."""
        with self.scope.builder.transaction():
            sparse = SparseOps(self.scope)._sparse(st_input)
            sparse.shape.with_rank(2, "the sparse tensor")
            rows, columns = sparse.indices[:, 0], sparse.indices[:, 1]
            ragged = self.from_value_rowids(sparse.values, rows, sparse.dense_shape[0])
            places = ragged.to_sparse().indices[:, 1]
            splits = self._checked(ragged.row_splits, columns == places, "rows must have no gaps")
            return RaggedOperand(ragged.values, splits, Shape((sparse.shape[0], None)))

    def range(
        self,
        starts: Operand[NumberT] | NumberLike,
        limits: Operand[NumberT] | NumberLike | None = None,
        deltas: Operand[NumberT] | NumberLike = 1,
    ) -> RaggedOperand[NumberT]:
        """One row for each start, counting up to its limit; given only one, from 0 up to that."""
        with self.scope.builder.transaction():
            if limits is None:
                starts, limits = 0, starts
            splits, values = self.ragged_range(starts, limits, deltas)
            return RaggedOperand(values, splits)

    # ---- Using them

    def to_tensor(
        self,
        rt_input: RaggedOperand[AnyT] | RaggedValue,
        default_value: Operand[AnyT] | TensorLike | None = None,
        shape: Operand[Any] | ShapeLike = None,
    ) -> Operand[AnyT]:
        """A tensor in which rows are padded with `default_value`, or zero, or cut to `shape`.

        A size of None is the smallest that holds every row.
        """
        with self.scope.builder.transaction():
            return padded(self._ops, self._ragged(rt_input), default_value, shape)

    def to_sparse(self, rt_input: RaggedOperand[AnyT] | RaggedValue) -> SparseOperand[AnyT]:
        """The same values as a sparse tensor, whose dense shape is the smallest that holds them."""
        with self.scope.builder.transaction():
            return as_sparse(self._ops, self._ragged(rt_input))

    def gather(
        self,
        params: RaggedOperand[Any] | Operand[Any],
        indices: RaggedOperand[Any] | Operand[Any] | IntLike,
    ) -> Any:
        """The rows of `params` at `indices`. Either may be ragged, and then so is the result."""
        with self.scope.builder.transaction():
            return gathered(self._ops, params, indices)

    def stack(self, values: Sequence[Any], axis: int = 0) -> RaggedOperand[Any]:
        """Joins tensors of one rank along a new axis. Dense ones may differ in their sizes."""
        with self.scope.builder.transaction():
            ops, tensors = self._inner, of_one_rank(self._inner, values)
            rank = rank_of(tensors[0])
            if not rank:
                raise InvalidArgumentError("scalars make no rows; use ops.stack")
            axis = axis_of(axis, rank + 1)
            parts = [deepened(ops, along(each, axis, None), rank) for each in tensors]
            result: RaggedOperand[Any] = concatenated(ops, parts, axis)
            return result

    def boolean_mask(
        self,
        data: RaggedOperand[Any] | Operand[Any] | TensorLike,
        mask: RaggedOperand[TBool] | Operand[TBool] | TensorLike,
    ) -> Any:
        """The slices of `data` where a mask holds. Unlike `ops.boolean_mask`, it keeps the rows."""
        with self.scope.builder.transaction():
            return masked(self._inner, widened(self._inner, data), widened(self._inner, mask, BOOL))

    def map_flat_values(
        self, op: Callable[..., Operand[Any]], ragged: RaggedOperand[Any], *args: Any, **kwargs: Any
    ) -> RaggedOperand[Any]:
        """The same rows over `op(ragged.flat_values, *args, **kwargs)`."""
        with self.scope.builder.transaction():
            ragged = self._ragged(ragged)
            return ragged.with_flat_values(op(ragged.flat_values, *args, **kwargs))

    def _cross(self, inputs: Sequence[Feature], attrs: dict[str, Any]) -> RaggedOperand[Any]:
        with self.scope.builder.transaction():
            found = matrices(self, inputs)
            ragged = [each for each in found if isinstance(each, RaggedOperand)]
            sparse = parts_of([each for each in found if isinstance(each, SparseOperand)])
            dense = [each for each in found if isinstance(each, Operand)]
            letters: dict[type, str] = {RaggedOperand: "R", SparseOperand: "S"}
            order = "".join(letters.get(type(each), "D") for each in found)
            values, splits = self._add(
                "RaggedCross",
                [[x.flat_values for x in ragged], [x.row_splits for x in ragged], *sparse, dense],
                {**attrs, "input_order": order, "out_row_splits_type": INT64},
            ).outputs
            return RaggedOperand(values, splits)

    def cross(self, inputs: Sequence[Feature]) -> RaggedOperand[TString]:
        """For each row, every combination of one string or integer from each matrix.

        The matrices may be ragged, sparse or dense. Their values are joined with `_X_`.
        """
        attrs = {"hashed_output": False, "num_buckets": 0, "hash_key": 0, "out_values_type": STRING}
        return self._cross(inputs, attrs)

    def cross_hashed(
        self, inputs: Sequence[Feature], num_buckets: int = 0, hash_key: int | None = None
    ) -> RaggedOperand[TInt64]:
        """Like `cross`, but hashes each combination, into `num_buckets` unless that is 0."""
        return self._cross(inputs, {**hash_attrs(num_buckets, hash_key), "out_values_type": INT64})

    def bincount(
        self,
        values: RaggedOperand[Any] | RaggedValue,
        weights: RaggedOperand[Any] | RaggedValue | None = None,
        *,
        minlength: Count = None,
        maxlength: Count = None,
        binary_output: bool = False,
    ) -> Operand[Any]:
        """A dense matrix of how often each number occurs in each row of a ragged one.

        `weights` has the rows of `values`. There is a bin for each number up to the greatest, but
        at least `minlength` and at most `maxlength`.
        """
        with self.scope.builder.transaction():
            ops, ragged = self._inner, self._ragged(values)
            ragged.shape.with_rank(2, "values")
            splits, numbers = ops.cast(ragged.row_splits, INT64), ragged.flat_values
            shares = None
            if weights is not None:
                given = self._ragged(weights)
                own = ops.cast(given.row_splits, INT64)
                shares = aligned(ops, given.flat_values, own, splits, "row splits")
            bins = bin_inputs(ops, numbers, shares, minlength, maxlength)
            return self.ragged_bincount(splits, numbers, *bins, binary_output=binary_output)

    def fill_empty_rows(
        self, rt_input: RaggedOperand[AnyT] | RaggedValue, default_value: Operand[AnyT] | TensorLike
    ) -> tuple[RaggedOperand[AnyT], Operand[Any]]:
        """Puts `default_value` into each empty row of a matrix, and says which rows those were."""
        with self.scope.builder.transaction():
            ops, ragged = self._inner, self._ragged(rt_input)
            ragged.shape.with_rank(2, "rt_input")
            lengths = ops.cast(ragged.row_splits[1:] - ragged.row_splits[:-1], INT64)
            rows, height = ragged.to_sparse().indices[:, 0], ops.size(lengths, out_type=INT64)
            found = self.ragged_fill_empty_rows(rows, ragged.flat_values, height, default_value)
            filled = RaggedOps(ops.scope).from_row_lengths(found[1], ops.math.maximum(lengths, 1))
            return filled, found[2]
