"""What to take from an Example, and the forms that the results come in."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import DTypeLike, NDArray

from graphdsl.ops_defs import tensors
from graphdsl.ops_defs.strings import Offsets, Strings
from graphdsl.ops_defs.tensors import Array

Values = NDArray[Any] | Strings


class Fixed(NamedTuple):
    """A feature that fills `shape` in every record. With no default it is required.

    In every spec the dtype is float32, int64, or `object` for strings.
    """

    key: bytes
    dtype: DTypeLike
    shape: tuple[int, ...] = ()
    default: Values | None = None


class Padded(NamedTuple):
    """A feature with any number of steps of `shape`, to be padded to the longest in a batch.

    `padding` has one element; without it, it is zero or the empty string.
    """

    key: bytes
    dtype: DTypeLike
    shape: tuple[int, ...] = ()
    padding: Values | None = None


class Listed(NamedTuple):
    """A feature or a feature list with any number of values, from which it is sparse or ragged."""

    key: bytes
    dtype: DTypeLike


class FixedSteps(NamedTuple):
    """A feature list whose every step fills `shape`."""

    key: bytes
    dtype: DTypeLike
    shape: tuple[int, ...] = ()
    allow_missing: bool = False


class Rows(NamedTuple):
    """Record `i` holds `values[row_splits[i]:row_splits[i + 1]]`."""

    values: Values
    row_splits: Offsets


class NestedRows(NamedTuple):
    """`outer_splits` divides the steps among records, and `inner_splits` the values among steps."""

    values: Values
    inner_splits: Offsets
    outer_splits: Offsets


class Steps(NamedTuple):
    """Like `Rows`, for values of the form `[step, *shape]`. `padding` is a vector of one value."""

    values: Values
    row_splits: Offsets
    padding: Values

    def padded(self, start: int = 0, stop: int | None = None) -> Values:
        """These records as `[record, step, *shape]`, each with as many steps as the longest."""
        splits = self.row_splits[start : None if stop is None else stop + 1]
        values, lengths = self.values[splits[0] : splits[-1]], np.diff(splits)
        is_real = np.arange(lengths.max(initial=0)) < lengths[:, np.newaxis]
        shape = (*is_real.shape, *values.shape[1:])
        if is_real.all():
            return values.reshape(shape)

        def spread(arrays: Sequence[Array]) -> Array:
            items, padding = arrays
            padded = np.full(shape, padding[0])
            padded[is_real] = items
            return padded

        result: Values = tensors.combine([values, self.padding], spread)
        return result
