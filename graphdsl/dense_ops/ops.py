"""`DenseOps`: what the floors above use to build."""

from __future__ import annotations

from functools import cached_property
from typing import Any

from graphdsl.building.operands import Operand
from graphdsl.building.scoped import Scoped
from graphdsl.dense_ops.math import MathOps
from graphdsl.dense_ops.ordering import OrderingOps


class DenseOps(OrderingOps):
    """The array and math conveniences on dense tensors, and every group's generated builders."""

    @cached_property
    def math(self) -> MathOps:
        return MathOps(self.scope)


def ops_of(operand: Operand[Any]) -> DenseOps:
    """The builders for a method of this operand's owner. They keep its prefix and its device."""
    return DenseOps(operand.op.scope.for_methods)


class DenseGroup(Scoped):
    """Conveniences that are made of dense ops."""

    @property
    def _ops(self) -> DenseOps:
        """For a convenience's last node, which takes the name that the user gave."""
        return DenseOps(self.scope)

    @property
    def _inner(self) -> DenseOps:
        """For the nodes that a convenience makes on the way."""
        return DenseOps(self.scope.for_inputs())
