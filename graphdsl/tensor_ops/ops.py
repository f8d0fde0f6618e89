"""`TensorOps`: what the groups use to build."""

from __future__ import annotations

from graphdsl.dense_ops.ops import DenseOps
from graphdsl.generated.tensor_attributes import TensorGroups
from graphdsl.tensor_ops.control import ControlOps


class TensorOps(TensorGroups, ControlOps, DenseOps):
    """All of `Ops` that works on tensors. The other groups have only their generated builders."""
