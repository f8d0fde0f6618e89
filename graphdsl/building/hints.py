"""The static types of builder parameters."""

from __future__ import annotations

import os
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from graphdsl.ops_defs.dtypes import TFloating, TIntegral, TNumber, TType

# Python values that become constants. `Sequence` would let a `str` pass for numbers.
_Nested: TypeAlias = NDArray[Any] | list[Any] | tuple[Any, ...] | range
IntLike: TypeAlias = int | np.integer[Any] | _Nested
NumberLike: TypeAlias = complex | np.number[Any] | _Nested
BoolLike: TypeAlias = bool | np.bool | _Nested
Text: TypeAlias = str | bytes
TextLike: TypeAlias = Text | os.PathLike[str] | _Nested
TensorLike: TypeAlias = NumberLike | BoolLike | TextLike

# One for each dtype attr of an op. Where only Python values are passed, nothing decides them, and
# Python 3.11 has no defaults for that; they are only read by type checkers.
if TYPE_CHECKING:
    from typing_extensions import TypeVar

    AnyT = TypeVar("AnyT", bound=TType, default=Any)
    AnyU = TypeVar("AnyU", bound=TType, default=Any)
    NumberT = TypeVar("NumberT", bound=TNumber, default=Any)
    NumberU = TypeVar("NumberU", bound=TNumber, default=Any)
    FloatT = TypeVar("FloatT", bound=TFloating, default=Any)
    FloatU = TypeVar("FloatU", bound=TFloating, default=Any)
    IntT = TypeVar("IntT", bound=TIntegral, default=Any)
    IntU = TypeVar("IntU", bound=TIntegral, default=Any)
    IntV = TypeVar("IntV", bound=TIntegral, default=Any)
