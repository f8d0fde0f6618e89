"""`TensorOps`: what the groups use to build."""

from __future__ import annotations

from graphdsl.generated.tensor_attributes import TensorGroups
from graphdsl.tensor_ops.control import ControlOps
from graphdsl.tensor_ops.indexing import IndexOps


class TensorOps(TensorGroups, ControlOps, IndexOps):
    """All of `Ops` that works on tensors. The other groups have only their generated builders."""
