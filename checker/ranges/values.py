"""What is known of a tensor's entries: bounds that always hold, and values that it reaches."""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence
from functools import cache, reduce
from operator import or_
from typing import Any, NamedTuple, TypeAlias

import attrs
import numpy as np

from graphdsl.ops_defs.dtypes import BOOL, DType, kind_of
from graphdsl.ops_defs.ir import Site
from graphdsl.ops_defs.tensors import Array, Tensor

Number: TypeAlias = int | float

# Two causes that many tensors share. The columns of one row may be related in any way, and a
# stage that drops elements by position may drop just those that hold an end.
ROW, POSITION = 1, 2
MAX_REACHED = 512
MAX_COUNT = 1 << 48  # no memory holds more entries, and sums of such counts still fit int64
NOTHING: Array = np.empty(0)
_MAX_ORIGINS = 4


class Origin(NamedTuple):
    """A node that a range comes from.

    Attributes:
        is_assumed: whether only the dtype speaks for the range. An image may be a mask of labels.
    """

    site: Site
    note: str
    is_assumed: bool = False


class Pixels(NamedTuple):
    """Marks pixels. `span` is the step from black to white, which the node at `site` set."""

    span: float
    site: Site


class Comparison(NamedTuple):
    """A fact about `subject`. With no `relation`, it is only known to have been tested."""

    subject: Range
    relation: np.ufunc | None = None
    other: Range | None = None


@attrs.frozen(eq=False)
class Range:
    """The entries of one tensor. The same object stands for the same tensor.

    Only `low`, `high`, `may_be_nan`, `among` and `held` are certain. The rest decides on warnings.

    Attributes:
        low: no entry is less.
        high: no entry is greater.
        among: a constant that has every entry.
        held: the components of a dataset or an optional, or the values of a boxed sparse or
            ragged tensor.
        reached: some values that really occur, sorted.
        is_dense: whether all integers between those occur too.
        is_even: whether each entry can have each of them, so that a slice does too.
        is_open: whether it is data from outside, which may be anything within the bounds.
        causes: a bit for each thing that it varies with. Tensors that share none are independent.
        guards: the causes that a filter or a branch has tested on the way here.
        implies: for a condition, what holds if it is false, and what if it is true.
    """

    low: Number = -math.inf
    high: Number = math.inf
    may_be_nan: bool = True
    among: Tensor | None = None
    held: tuple[Range, ...] | None = None
    reached: Array = NOTHING
    is_dense: bool = False
    is_even: bool = False
    is_open: bool = False
    causes: int = 0
    guards: int = 0
    origins: tuple[Origin, ...] = ()
    pixels: Pixels | None = None
    implies: tuple[tuple[Comparison, ...], tuple[Comparison, ...]] | None = None

    def but(self, **changes: Any) -> Range:
        """Another tensor with such entries."""
        changes.setdefault("implies", None)
        return attrs.evolve(self, **changes)

    def doubted(self) -> Range:
        """Within the same bounds, but perhaps without any of the values that were reached."""
        held = self.held and tuple(each.doubted() for each in self.held)
        return self.but(reached=NOTHING, is_dense=False, is_open=False, origins=(), held=held)

    @property
    def is_bounded(self) -> bool:
        return math.isfinite(self.low) and math.isfinite(self.high)

    @property
    def magnitude(self) -> Number:
        return max(-self.low, self.high)

    @property
    def only(self) -> Number | None:
        """The value of every entry, if there is just one."""
        return self.low if self.low == self.high and not self.may_be_nan else None

    @property
    def ends(self) -> tuple[Number, Number] | None:
        """The least and the greatest value that is reached."""
        return ends_of(self.reached) if self.reached.size else None

    def reached_with(self, points: Iterable[Number]) -> Array:
        """`reached` is only a sample of a long range. This adds those points that are in it."""
        if not self.is_dense or not (ends := self.ends):
            return self.reached
        inside = [int(each) for each in points if ends[0] <= each <= ends[1]]
        return np.union1d(self.reached, np.array(inside, self.reached.dtype))

    def label(self, dtype: DType[Any]) -> str:
        """The bounds as text, or nothing if they say no more than the dtype."""
        least, most = limits_of(dtype)
        if dtype is BOOL or (self.low <= least and self.high >= most and not self.pixels):
            return ""
        if self.low == self.high:
            return shown(self.low)
        is_wide = most > 1 << 16
        if is_wide and self.high >= min(most, MAX_COUNT):
            return f"{shown(self.low)} or more" if self.low > least else ""
        if is_wide and self.low <= least < 0:
            return f"{shown(self.high)} or less"
        return f"{shown(self.low)} to {shown(self.high)}"


UNKNOWN = Range()


def shown(number: Number) -> str:
    if isinstance(number, int):
        return str(number)
    return f"{number:.0f}" if 1e4 <= abs(number) < 1e15 else f"{number:.4g}"


def between(low: Number, high: Number) -> str:
    return shown(low) if low == high else f"values from {shown(low)} to {shown(high)}"


@cache
def limits_of(dtype: DType[Any]) -> tuple[Number, Number]:
    if dtype.is_integer:
        return int(np.iinfo(dtype.numpy).min), int(np.iinfo(dtype.numpy).max)
    return (0, 1) if dtype is BOOL else (-math.inf, math.inf)


def is_real(tensor: Tensor) -> bool:
    return isinstance(tensor, np.ndarray | np.generic) and kind_of(tensor.dtype) in "biuf"


def ends_of(numbers: Array) -> tuple[Number, Number]:
    plain = float if kind_of(numbers.dtype) == "f" else int
    return plain(numbers.min()), plain(numbers.max())


def thinned(numbers: Array, limit: int = MAX_REACHED) -> Array:
    """Up to so many of the finite values, sorted, with both ends. Floats become float64."""
    numbers = np.ravel(numbers)
    if kind_of(numbers.dtype) == "f":
        numbers = numbers[np.isfinite(numbers)]
    if numbers.size > 64 * limit:  # sorting all would be slow
        ends = numbers[[numbers.argmin(), numbers.argmax()]]
        numbers = np.concatenate([ends, numbers[: 32 * limit], numbers[:: numbers.size // limit]])
    distinct = np.unique(numbers.astype(np.float64) if kind_of(numbers.dtype) == "f" else numbers)
    kept: Array = distinct[
        np.linspace(0, distinct.size - 1, min(limit, distinct.size)).round().astype(int)
    ]
    return kept


def of_constant(tensor: Tensor, site: Site) -> Range:
    if not is_real(tensor) or not tensor.size:
        return Range(among=tensor)
    numbers = np.asarray(tensor)
    is_nan = np.isnan(numbers) if kind_of(numbers.dtype) == "f" else np.False_
    if is_nan.all():
        return UNKNOWN
    low, high = ends_of(numbers[~is_nan] if is_nan.any() else numbers)
    origin = Origin(site, f"{'is' if low == high else 'has'} {between(low, high)}")
    reached, is_even = thinned(numbers), low == high
    return Range(low, high, bool(is_nan.any()), tensor, None, reached, False, is_even).but(
        origins=(origin,)
    )


def of_integers(low: int, high: int, site: Site, step: int = 1) -> Range:
    """Every `step`th integer from `low` to `high`, each of which any entry can be."""
    last = (high - low) // step
    count = min(last, MAX_REACHED - 1)
    picks = [low + step * (last * index // max(count, 1)) for index in range(count + 1)]
    reached = np.array(picks, np.int64 if high < 1 << 63 else np.uint64)
    origins = (Origin(site, f"gives {between(low, high)}"),)
    return Range(
        low, high, False, reached=reached, is_dense=step == 1, is_even=True, origins=origins
    )


def merged_origins(ranges: Iterable[Range]) -> tuple[Origin, ...]:
    return tuple(dict.fromkeys(origin for each in ranges for origin in each.origins))[:_MAX_ORIGINS]


def mixed(ranges: Sequence[Range]) -> Range:
    """Unknown entries that are computed from these tensors."""
    causes = reduce(or_, (each.causes for each in ranges), 0)
    return Range(causes=causes, guards=reduce(or_, (each.guards for each in ranges), 0))


def either(ranges: Sequence[Range]) -> Range:
    """A tensor whose entries come from any of these."""
    if len(ranges) <= 1:
        return ranges[0].but() if ranges else UNKNOWN
    reaching = [each for each in ranges if each.reached.size]
    helds = [each.held for each in ranges if each.held is not None]
    held = None
    if len(helds) == len(ranges) and len(set(map(len, helds))) == 1:
        held = tuple(map(either, zip(*helds, strict=True)))
    varying = [each for each in ranges if each.only is None]
    marks = [each.pixels for each in varying if each.pixels]
    return mixed(ranges).but(
        low=min(each.low for each in ranges),
        high=max(each.high for each in ranges),
        may_be_nan=any(each.may_be_nan for each in ranges),
        held=held,
        reached=thinned(np.concatenate([each.reached for each in reaching] or [NOTHING])),
        is_even=all(each.is_even for each in reaching),
        is_open=bool(varying) and all(each.is_open for each in varying),
        origins=merged_origins(reaching),
        pixels=max(marks, key=lambda mark: mark.span) if len(marks) == len(varying) > 0 else None,
    )
