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
    return np.where(y == 0, y, multiply_complex(x, y) if x.dtype.kind == "c" else x * y)


def xdivy(x: Array, y: Array) -> Tensor:
    return np.where(x == 0, x, x / y)


def xlogy(x: Array, y: Array) -> Tensor:
    return mul_no_nan(np.log(y), x)


def log1p(x: Array) -> Tensor:
    """On most processors numpy's own takes one float32 at a time, unlike its `log`."""
    if x.dtype != np.float32:
        return np.log1p(x)
    whole = x + np.float32(1)
    result = np.log(whole) * (x / (whole - np.float32(1)))  # the quotient undoes the rounding
    return np.where((whole == 1) | (whole == np.inf), x, result)[()]


def xlog1py(x: Array, y: Array) -> Tensor:
    return mul_no_nan(np.log1p(y), x)


def _half_power(x: Array) -> Tensor:
    """Unlike a root, it is positive for -0 and for minus infinity."""
    return np.where(x == -np.inf, -x, abs(np.sqrt(x))) if np.signbit(x).any() else np.sqrt(x)


# numpy has its own, quicker ways for these exponents, but only where one serves many entries.
# They round otherwise than its `power`, so a result would depend on its block.
_QUICK_POWERS: dict[float, Callable[[Array], Tensor]] = {
    2: np.square,
    0.5: _half_power,
    -1: np.reciprocal,
}


def power(x: Array, y: Array) -> Tensor:
    if not y.ndim:
        quick = _QUICK_POWERS.get(y.item())
        return quick(x) if quick else np.power(x, y)
    result = np.power(x, y)
    for exponent, quick in _QUICK_POWERS.items():
        if (is_quick := y == exponent).any():
            result = np.where(is_quick, quick(x), result)
    return result


def pow_integers(x: Array, y: Array) -> Tensor:
    if (y < 0).any() and x.size:
        raise InvalidArgumentError("an integer cannot be raised to a negative power; cast it first")
    return np.power(x, y)


def squared_difference(x: Array, y: Array) -> Tensor:
    difference = x - y
    return difference * difference


def squared_difference_complex(x: Array, y: Array) -> Tensor:
    difference = x - y
    return (difference.real * difference.real + difference.imag * difference.imag).astype(x.dtype)


def multiply_complex(x: Array, y: Array) -> Tensor:
    """With `*`, numpy rounds otherwise for scalars and reversed views than for other arrays."""
    return np.multiply(np.asarray(x, order="C"), np.asarray(y, order="C"))


def square_complex(x: Array) -> Tensor:
    return multiply_complex(x, x)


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
