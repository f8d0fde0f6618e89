"""What the groups share."""

from __future__ import annotations

from graphdsl.building.scoped import Scoped
from graphdsl.tensor_ops.ops import TensorOps


class Group(Scoped):
    """Conveniences that are made of ops on tensors.

    To use another group's conveniences, make that group: `ImageOps(self._inner.scope)`.
    """

    @property
    def _ops(self) -> TensorOps:
        """For a convenience's last node, which takes the name that the user gave."""
        return TensorOps(self.scope)

    @property
    def _inner(self) -> TensorOps:
        """For the nodes that a convenience makes on the way."""
        return TensorOps(self.scope.for_inputs())
