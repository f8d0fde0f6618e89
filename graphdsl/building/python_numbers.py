"""Checks the Python numbers that decide which nodes are built, and so never meet the checker."""

from __future__ import annotations

from numbers import Integral, Real
from typing import Any

import numpy as np

from graphdsl.building.operands import Operand
from graphdsl.ops_defs.errors import InvalidArgumentError


def _scalar(value: Any) -> Any:
    return value[()] if isinstance(value, np.ndarray) else value


def whole_number(value: Any, what: str, least: int | None = None) -> int:
    if not isinstance(_scalar(value), Integral) or (least is not None and int(value) < least):
        wanted = "an int" if least is None else f"an int from {least} up"
        raise InvalidArgumentError(f"{what} must be {wanted}, but is {value!r:.80}")
    return int(value)


def whole_or_operand(value: Any, what: str, least: int | None = None) -> Operand[Any] | int:
    return value if isinstance(value, Operand) else whole_number(value, what, least)


def real_number(value: Any, what: str) -> float:
    if not isinstance(_scalar(value), Real):
        raise InvalidArgumentError(f"{what} must be a number, but is {value!r:.80}")
    return float(value)
