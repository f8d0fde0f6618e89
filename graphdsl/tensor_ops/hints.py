"""Short names for the static types of parameters that may be dense or ragged."""

from __future__ import annotations

from typing import Any, TypeAlias

from graphdsl.building.hints import IntLike, NumberLike, TensorLike
from graphdsl.building.operands import Operand, T
from graphdsl.values.ragged import RaggedOperand

Dense: TypeAlias = Operand[T] | TensorLike
Numbers: TypeAlias = Operand[T] | NumberLike
Ints: TypeAlias = Operand[T] | IntLike
Either: TypeAlias = RaggedOperand[T] | Dense[T]
AnyRagged: TypeAlias = RaggedOperand[Any]
