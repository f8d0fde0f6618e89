"""The entrywise functions that numpy lacks, or defines otherwise than TensorFlow does."""

from __future__ import annotations

import math
from collections.abc import Callable

import numpy as np

from graphdsl.executor.native import special
from graphdsl.ops_defs.errors import InvalidArgumentError
from graphdsl.ops_defs.tensors import Array, Tensor


def _expect_divisor(x: Array, y: Array) -> None:
    if not (y.all() if y.ndim else y) and x.size:
        raise InvalidArgumentError("integer division by zero")


def floor_div_integers(x: Array, y: Array) -> Tensor:
    _expect_divisor(x, y)
    return x // y


def floor_mod_integers(x: Array, y: Array) -> Tensor:
    _expect_divisor(x, y)
    return x % y


def truncate_mod_integers(x: Array, y: Array) -> Tensor:
    _expect_divisor(x, y)
    return np.fmod(x, y)


def truncate_div_integers(x: Array, y: Array) -> Tensor:
    return (x - truncate_mod_integers(x, y)) // y


def floor_div(x: Array, y: Array) -> Tensor:
    """numpy's `//` floors the exact quotient, and TensorFlow the rounded one."""
    return np.floor(x / y)


def truncate_div(x: Array, y: Array) -> Tensor:
    return np.trunc(x / y)


def div_no_nan(x: Array, y: Array) -> Tensor:
    return np.where(y == 0, 0, x / y)


def mul_no_nan(x: Array, y: Array) -> Tensor:
    return np.where(y == 0, y, x * y)


def xdivy(x: Array, y: Array) -> Tensor:
    return np.where(x == 0, x, x / y)


def xlogy(x: Array, y: Array) -> Tensor:
    return mul_no_nan(np.log(y), x)


def xlog1py(x: Array, y: Array) -> Tensor:
    return mul_no_nan(np.log1p(y), x)


def power(x: Array, y: Array) -> Tensor:
    """A square, as of a spectrum's magnitudes, is several times faster as a product."""
    return x * x if not y.ndim and y.dtype.kind == "f" and y == 2 else np.power(x, y)


def pow_integers(x: Array, y: Array) -> Tensor:
    if (y < 0).any() and x.size:
        raise InvalidArgumentError("an integer cannot be raised to a negative power; cast it first")
    return np.power(x, y)


def squared_difference(x: Array, y: Array) -> Tensor:
    difference = x - y
    return difference * difference.conj()


def _shift_count(y: Array) -> Tensor:
    return np.clip(y, 0, 8 * y.itemsize - 1)


def left_shift(x: Array, y: Array) -> Tensor:
    return x << _shift_count(y)


def right_shift(x: Array, y: Array) -> Tensor:
    return x >> _shift_count(y)


def reciprocal(x: Array) -> Tensor:
    return 1 / x


def reciprocal_integers(x: Array) -> Tensor:
    return truncate_div_integers(np.ones_like(x), x)


def rsqrt(x: Array) -> Tensor:
    return 1 / np.sqrt(x)


def sigmoid(x: Array) -> Tensor:
    return 1 / (1 + np.exp(-x))


def relu(x: Array) -> Tensor:
    return np.maximum(x, 0)


def softplus(x: Array) -> Tensor:
    return np.logaddexp(x, x.dtype.type(0))


def in_doubles(overwrite: Callable[[Array], None]) -> Callable[[Array], Tensor]:
    """A function of floats of any width, from a native loop that changes doubles in place."""

    def run(x: Array) -> Tensor:
        values = np.array(x, np.float64, order="C")
        overwrite(values.reshape(-1))
        return values.astype(x.dtype, copy=False)

    return run


ndtri = in_doubles(special.ndtri)


def erfinv(x: Array) -> Tensor:
    """By way of the quantile, so that it rounds as TensorFlow's does near 1."""
    number = x.dtype.type
    return ndtri(x * number(0.5) + number(0.5)) * number(math.sqrt(0.5))


def clip(x: Array, low: Array, high: Array) -> Tensor:
    return np.maximum(np.minimum(x, high), low)
