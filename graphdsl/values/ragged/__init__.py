"""Ragged tensors: in a graph, as a result, and as the type of a dataset's component."""

from graphdsl.values.ragged.operands import RaggedOperand, RaggedSpec
from graphdsl.values.ragged.values import RaggedValue

__all__ = ["RaggedOperand", "RaggedSpec", "RaggedValue"]
