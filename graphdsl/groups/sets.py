"""`ops.sets`."""

from __future__ import annotations

from typing import Any

from graphdsl.building.operands import Operand
from graphdsl.generated.groups import SetsBuilders
from graphdsl.groups.base import Group
from graphdsl.ops_defs.dtypes import TInt32
from graphdsl.tensor_ops.crosses import Feature
from graphdsl.values.ragged import RaggedOperand, RaggedValue
from graphdsl.values.sparse import SparseOperand, SparseValue

_MIRRORED = {"a-b": "b-a", "b-a": "a-b"}


class SetsOps(SetsBuilders, Group):
    """A set is the distinct values along the last axis of a dense, sparse or ragged tensor.

    The other sizes of two operands must be equal. A result is sparse, and its sets are sorted.
    """

    def _parts(self, sets: Any, beside: object = None) -> list[Operand[Any]]:
        ops = self._inner
        if isinstance(sets, RaggedOperand | RaggedValue):
            sets = ops.ragged.to_sparse(sets)
        if isinstance(sets, SparseOperand | SparseValue):
            return list(ops.sparse._parts(sets))
        dtype = None
        if isinstance(sets, list) and isinstance(beside, Operand | SparseOperand | RaggedOperand):
            dtype = beside.dtype
        return [self._operand(sets, dtype)]

    def _combined(
        self, a: Feature, b: Feature, operation: str, validates: bool
    ) -> SparseOperand[Any]:
        with self.scope.builder.transaction():
            first, second = self._parts(a, beside=b), self._parts(b, beside=a)
            if len(first) > len(second):  # no op takes the sparse one first
                first, second, operation = second, first, _MIRRORED.get(operation, operation)
            kinds = ["Dense" if len(each) == 1 else "Sparse" for each in (first, second)]
            attrs = {"set_operation": operation, "validate_indices": validates}
            node = self._add(f"{kinds[0]}To{kinds[1]}SetOperation", first + second, attrs)
            indices, values, shape = node.outputs
            return SparseOperand(indices, values, shape)

    def union(self, a: Feature, b: Feature, validate_indices: bool = True) -> SparseOperand[Any]:
        """The values that are in either set."""
        return self._combined(a, b, "union", validate_indices)

    def intersection(
        self, a: Feature, b: Feature, validate_indices: bool = True
    ) -> SparseOperand[Any]:
        """The values that are in both sets."""
        return self._combined(a, b, "intersection", validate_indices)

    def difference(
        self, a: Feature, b: Feature, aminusb: bool = True, validate_indices: bool = True
    ) -> SparseOperand[Any]:
        """The values that are only in `a`, or without `aminusb` only in `b`."""
        return self._combined(a, b, "a-b" if aminusb else "b-a", validate_indices)

    def size(self, a: Feature, validate_indices: bool = True) -> Operand[TInt32]:
        """The number of distinct values in each set."""
        with self.scope.builder.transaction():
            if len(parts := self._parts(a)) == 1:
                parts = self._parts(SetsOps(self._inner.scope).union(parts[0], parts[0]))
            return self._add("SetSize", parts, {"validate_indices": validate_indices}).output
