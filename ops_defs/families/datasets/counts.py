"""Datasets that pass on some of their source's elements, or all of them several times."""

from __future__ import annotations

from collections.abc import Callable

from graphdsl.ops_defs.context import RuleContext
from graphdsl.ops_defs.declaration import Args
from graphdsl.ops_defs.dtypes import INT64, VARIANT
from graphdsl.ops_defs.families.datasets.handles import (
    INFINITE,
    UNCOUNTED,
    dataset_op,
    same_elements,
)
from graphdsl.ops_defs.mistakes import Mistake, Severity
from graphdsl.ops_defs.traits import EndsEarly, KeepsOrder, Repeats, Slices
from graphdsl.ops_defs.types import TensorType

ENDLESS_INPUT = Mistake(
    "GD503",
    "endless-input",
    """A cache, a reduction or a shuffle of the whole dataset reads a dataset that never ends.

    It waits for an end that does not come, and most of these fill memory or the disk meanwhile.
    Move `repeat` after it, or bound the dataset with `take`.""",
    severity=Severity.WARNING,
)

_INPUTS: Args = {"input_dataset": VARIANT, "count": INT64}


def count_taken(available: int, count: int) -> int:
    if available == UNCOUNTED or count < 0:
        return available
    return count if available == INFINITE else min(available, count)


def count_after_skip(available: int, count: int) -> int:
    if available < 0:
        return available
    return 0 if count < 0 else max(0, available - count)


def count_repeated(available: int, count: int) -> int:
    if count == 0 or available == 0:
        return 0
    if count < 0:
        return INFINITE
    return available if available < 0 else available * count


def _recounted(c: RuleContext, recount: Callable[[int, int], int]) -> TensorType:
    count = c.scalar("count")
    return same_elements(c, lambda found: UNCOUNTED if count is None else recount(found, count))


@dataset_op(
    "TakeDataset",
    inputs=_INPUTS,
    traits=[KeepsOrder, Slices, EndsEarly],
    builder="data.take_dataset",
)
def take_dataset(c: RuleContext) -> TensorType:
    """The first `count` elements, or all if it is negative."""
    return _recounted(c, count_taken)


@dataset_op("SkipDataset", inputs=_INPUTS, traits=[KeepsOrder, Slices], builder="data.skip_dataset")
def skip_dataset(c: RuleContext) -> TensorType:
    """All but the first `count` elements, or none if it is negative."""
    return _recounted(c, count_after_skip)


@dataset_op(
    "RepeatDataset", inputs=_INPUTS, traits=[KeepsOrder, Repeats], builder="data.repeat_dataset"
)
def repeat_dataset(c: RuleContext) -> TensorType:
    """The elements `count` times over, or without end if it is negative."""
    return _recounted(c, count_repeated)
