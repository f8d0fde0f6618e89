"""`ops.variable`."""

from __future__ import annotations

from types import EllipsisType
from typing import TYPE_CHECKING

import attrs

from graphdsl.building.hints import TensorLike
from graphdsl.building.operands import Operand
from graphdsl.groups.base import Group
from graphdsl.ops_defs.dtypes import DType, as_dtype
from graphdsl.ops_defs.shapes import ShapeLike, as_shape
from graphdsl.resources.variables import Variable

if TYPE_CHECKING:
    from graphdsl.building.hints import AnyT


class VariableOps(Group):
    """Variables, which `Ops` offers itself."""

    def variable(
        self,
        initial_value: Operand[AnyT] | TensorLike,
        dtype: DType[AnyT] | None = None,
        shape: ShapeLike | EllipsisType = ...,
    ) -> Variable[AnyT]:
        """A variable, which each session sets to `initial_value` before its first step.

        It keeps the shape of that value, unless `shape` leaves sizes or the rank open with None.
        """
        builder, init = self.scope.builder, self.scope.with_init_scope()
        with builder.transaction():
            wanted = None if dtype is None else as_dtype(dtype)
            value = builder.operand(init, initial_value, wanted)
            held = wanted or value.dtype
            sizes = value.shape if shape is ... else as_shape(shape)
            named = attrs.evolve(init.for_inputs(), op_name=init.op_name or "Variable")
            handle = builder.add(named, "VarHandleOp", [], {"dtype": held, "shape": sizes})
            # Handles with one shared name are one variable, even if that name is empty.
            handle.node.set_attr("shared_name", handle.name.encode())
            below = attrs.evolve(init, prefix=f"{handle.name}/", op_name="Assign")
            builder.add(below, "AssignVariableOp", [handle.output, value], {"dtype": held})
            return Variable(handle.output, held, sizes)
