"""The ops of `Ops` that pick entries by indices and masks, for ragged tensors too."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, overload

from graphdsl.building.hints import BoolLike, Text
from graphdsl.building.operands import Operand
from graphdsl.building.python_numbers import whole_number
from graphdsl.ops_defs.dtypes import BOOL, INT32, INT64, DType, TBool, TInt32, TInt64
from graphdsl.ops_defs.errors import InvalidArgumentError
from graphdsl.tensor_ops.hints import Dense, Either, Ints
from graphdsl.tensor_ops.shapes import ShapeOps
from graphdsl.values.ragged import picking
from graphdsl.values.ragged.broadcasting import entrywise
from graphdsl.values.ragged.operands import RaggedOperand
from graphdsl.values.ragged.rows import as_int64, axis_of, is_ragged, rank_of, widened

if TYPE_CHECKING:
    from graphdsl.building.hints import AnyT, IntT, IntU


class IndexOps(ShapeOps):
    """Each method leaves dense tensors to `DenseOps`."""

    def _indices(self, indices: Any) -> Any:
        given = widened(self._dense, indices, INT64)
        return entrywise(self.scope, lambda flat: as_int64(self._dense, flat), [given])

    @overload
    def gather(
        self,
        params: Dense[AnyT],
        indices: Ints[IntT],
        axis: Ints[IntU] | None = None,
        *,
        batch_dims: int = 0,
    ) -> Operand[AnyT]: ...
    @overload
    def gather(
        self,
        params: RaggedOperand[AnyT],
        indices: RaggedOperand[IntT] | Ints[IntT],
        axis: int | None = None,
        *,
        batch_dims: int = 0,
    ) -> Any: ...
    @overload
    def gather(
        self,
        params: Dense[AnyT],
        indices: RaggedOperand[IntT],
        axis: int | None = None,
        *,
        batch_dims: int = 0,
    ) -> Any: ...
    def gather(self, params: Any, indices: Any, axis: Any = None, *, batch_dims: int = 0) -> Any:
        """The slices of `params` at `indices` along an axis. A negative index is out of range.

        Both tensors share their first `batch_dims` axes, along which each has indices of its own.
        The axis is the first after those, unless another is given.
        """
        if not is_ragged(params, indices):
            return super().gather(params, indices, axis, batch_dims=batch_dims)
        with self.scope.builder.transaction():
            source, picks = widened(self._dense, params), self._indices(indices)
            batch_dims = whole_number(batch_dims, "batch_dims")
            shared = batch_dims + rank_of(picks) if batch_dims < 0 else batch_dims
            along = axis_of(shared if axis is None else axis, rank_of(source))
            if not 0 <= shared <= along or (shared and shared > rank_of(picks)):
                raise InvalidArgumentError(
                    f"batch_dims must be at most axis {along} and the rank of {picks!r}, "
                    f"but is {batch_dims}"
                )
            return picking.gathered_along(self._dense, source, picks, along, shared)

    @overload
    def gather_nd(
        self, params: Dense[AnyT], indices: Ints[IntT], *, bad_indices_policy: Text = ""
    ) -> Operand[AnyT]: ...
    @overload
    def gather_nd(
        self, params: RaggedOperand[AnyT], indices: RaggedOperand[IntT] | Ints[IntT]
    ) -> Any: ...
    @overload
    def gather_nd(self, params: Dense[AnyT], indices: RaggedOperand[IntT]) -> Any: ...
    def gather_nd(self, params: Any, indices: Any, *, bad_indices_policy: Text = "") -> Any:
        """The slices of `params` at the coordinates that the last axis of `indices` holds."""
        if not is_ragged(params, indices):
            return super().gather_nd(params, indices, bad_indices_policy=bad_indices_policy)
        with self.scope.builder.transaction():
            if bad_indices_policy not in ("", "DEFAULT", "ERROR"):
                raise InvalidArgumentError(
                    "an index beyond a ragged tensor always fails; leave bad_indices_policy out"
                )
            source = widened(self._dense, params)
            return picking.gathered_nd(self._dense, source, self._indices(indices))

    @overload
    def boolean_mask(
        self, tensor: Dense[AnyT], mask: Operand[TBool] | BoolLike, axis: int = 0
    ) -> Operand[AnyT]: ...
    @overload
    def boolean_mask(
        self, tensor: RaggedOperand[AnyT], mask: RaggedOperand[TBool] | Operand[TBool] | BoolLike
    ) -> Any: ...
    @overload
    def boolean_mask(self, tensor: Dense[AnyT], mask: RaggedOperand[TBool]) -> Any: ...
    def boolean_mask(self, tensor: Any, mask: Any, axis: int = 0) -> Any:
        """The slices of a tensor where a mask holds, like numpy's `tensor[mask]`.

        The mask has the sizes of the tensor's axes from `axis` on, and those become one axis. To
        keep the rows, use `ops.ragged.boolean_mask`.
        """
        if not is_ragged(tensor, mask):
            return super().boolean_mask(tensor, mask, axis)
        with self.scope.builder.transaction():
            if axis:
                raise InvalidArgumentError(f"a ragged tensor is masked from axis 0 on, not {axis}")
            ops, keep = self._dense, widened(self._dense, mask, BOOL)
            kept = picking.masked(ops, widened(ops, tensor), keep)
            for _ in range(rank_of(keep) - 1):
                kept = kept.values
            return kept

    def where(self, input: Either[AnyT]) -> Operand[TInt64]:
        """The coordinates of the entries that are true or not zero, one row each, in row order."""
        dense: Any = input
        if not is_ragged(input):
            return super().where(dense)
        with self.scope.builder.transaction():
            entries = widened(self._dense, input).to_sparse()
            return super().gather(entries.indices, self._dense.where(entries.values)[:, 0])

    @overload
    def dynamic_partition(
        self, data: Dense[AnyT], partitions: Ints[TInt32], num_partitions: int
    ) -> list[Operand[AnyT]]: ...
    @overload
    def dynamic_partition(
        self,
        data: RaggedOperand[AnyT],
        partitions: RaggedOperand[TInt32] | Ints[TInt32],
        num_partitions: int,
    ) -> list[Any]: ...
    @overload
    def dynamic_partition(
        self, data: Dense[AnyT], partitions: RaggedOperand[TInt32], num_partitions: int
    ) -> list[Any]: ...
    def dynamic_partition(self, data: Any, partitions: Any, num_partitions: int) -> Any:
        """For each number below `num_partitions`, the slices of `data` that have it."""
        if not is_ragged(data, partitions):
            return super().dynamic_partition(data, partitions, num_partitions)
        with self.scope.builder.transaction():
            ops = self._dense
            labels = widened(ops, partitions, INT32)
            return picking.partitioned(ops, widened(ops, data), labels, num_partitions)

    @overload
    def one_hot(
        self,
        indices: Ints[IntT],
        depth: Ints[TInt32],
        on_value: Dense[AnyT] | None = None,
        off_value: Dense[AnyT] | None = None,
        *,
        axis: int = -1,
        dtype: DType[AnyT] | None = None,
    ) -> Operand[AnyT]: ...
    @overload
    def one_hot(
        self,
        indices: RaggedOperand[IntT],
        depth: Ints[TInt32],
        on_value: Dense[AnyT] | None = None,
        off_value: Dense[AnyT] | None = None,
        *,
        axis: int = -1,
        dtype: DType[AnyT] | None = None,
    ) -> RaggedOperand[AnyT]: ...
    def one_hot(
        self,
        indices: Any,
        depth: Any,
        on_value: Any = None,
        off_value: Any = None,
        *,
        axis: int = -1,
        dtype: DType[Any] | None = None,
    ) -> Any:
        """For each index, `depth` values along a new `axis`: `on_value` there, else `off_value`.

        They are 1 and 0 unless given, and float32 unless they or `dtype` say otherwise. An index
        that is out of range has `off_value` throughout.
        """
        with self.scope.builder.transaction():
            if is_ragged(indices) and axis != -1:
                if axis <= indices.ragged_rank:
                    raise InvalidArgumentError(
                        f"the new axis must follow the ragged ones of {indices!r}, but is {axis}; "
                        "leave it at -1"
                    )
                axis -= indices.ragged_rank
            arguments = depth, on_value, off_value
            return entrywise(
                self.scope, super().one_hot, [indices], *arguments, axis=axis, dtype=dtype
            )
