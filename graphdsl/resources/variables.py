"""`Variable`: a tensor that a session keeps from one step to the next."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, Generic

from graphdsl.building.operands import Operand, T
from graphdsl.dense_ops.ops import ops_of
from graphdsl.ops_defs.dtypes import DType, TResource
from graphdsl.ops_defs.shapes import Shape

if TYPE_CHECKING:
    from graphdsl.building.hints import NumberLike, TensorLike


class Variable(Generic[T]):
    """What `ops.variable` gives. Each method adds ops, which take effect when they run.

    Inside a callback they run in the order written. At the top level only edges order them, so
    use the operand that an assignment gives.
    """

    def __init__(self, handle: Operand[TResource], dtype: DType[T], shape: Shape) -> None:
        self.handle = handle
        self.dtype = dtype
        self.shape = shape
        self._ops = ops_of(handle)

    def read(self) -> Operand[T]:
        """The value at the time that the op runs."""
        return self._ops.read_variable(self.handle)

    def assign(self, value: Operand[T] | TensorLike) -> Operand[T]:
        """Replaces the value, and gives the new one."""
        return self._update("AssignVariableOp", value)

    def assign_add(self, delta: Operand[T] | NumberLike) -> Operand[T]:
        """Adds a tensor of the variable's shape, and gives the new value."""
        return self._update("AssignAddVariableOp", delta)

    def assign_sub(self, delta: Operand[T] | NumberLike) -> Operand[T]:
        """Subtracts a tensor of the variable's shape, and gives the new value."""
        return self._update("AssignSubVariableOp", delta)

    def _update(self, op: str, value: Any) -> Operand[T]:
        scope = self._ops.scope
        with scope.builder.transaction():
            update = scope.builder.add(scope, op, [self.handle, value], {"dtype": self.dtype})
            return self._ops.with_control_dependencies([update]).read_variable(self.handle)

    def __repr__(self) -> str:
        return f"<Variable {self.handle.op.name} {self.dtype}{self.shape}>"
