"""Datasets whose order or values come from seeds."""

from __future__ import annotations

from typing import ClassVar

import attrs

from graphdsl.ops_defs.attributes import Bool
from graphdsl.ops_defs.context import RuleContext
from graphdsl.ops_defs.declaration import Args, Effect, op
from graphdsl.ops_defs.dtypes import INT64, RESOURCE, VARIANT
from graphdsl.ops_defs.errors import InvalidArgumentError
from graphdsl.ops_defs.families.datasets.counts import count_repeated
from graphdsl.ops_defs.families.datasets.handles import (
    INFINITE,
    UNCOUNTED,
    dataset_op,
    declared_dataset,
    same_elements,
)
from graphdsl.ops_defs.mistakes import Mistake, Severity
from graphdsl.ops_defs.shapes import SCALAR
from graphdsl.ops_defs.traits import PassesOn, RandomSource, Repeats, Shuffles
from graphdsl.ops_defs.types import HandleType, TensorType

LEAKING_SPLIT = Mistake(
    "GD502",
    "leaking-split",
    """`take`, `skip` or `shard` cuts the data after a shuffle that varies between passes or runs.

    The parts are cut from different orders, so they overlap: validation data leaks into training,
    or workers repeat some elements and miss others. Split first and shuffle each part, or give the
    shuffle a seed and `reshuffle_each_iteration=False`. A `take` without a `skip` is only a sample,
    and is not reported. Nor is a cut after a `repeat`.""",
    severity=Severity.WARNING,
)

# As a buffer size. It is what the cardinality of an uncounted dataset gives.
WHOLE_DATASET = UNCOUNTED

_BUFFERED: Args = {"input_dataset": VARIANT, "buffer_size": INT64}
_SEEDS: Args = {"seed": INT64, "seed2": INT64}
_GENERATOR: Args = {"seed_generator": RESOURCE}
_RESHUFFLE = {"reshuffle_each_iteration": Bool(True)}


@attrs.frozen
class SeedGeneratorType(HandleType):
    noun: ClassVar[str] = "a seed generator"


@op("DummySeedGenerator", outputs={"handle": RESOURCE}, builder="data.dummy_seed_generator")
def dummy_seed_generator(c: RuleContext) -> TensorType:
    """A `seed_generator` that holds nothing, so that the dataset makes its own from its seeds."""
    return TensorType(RESOURCE, SCALAR, handle=SeedGeneratorType(origin=c.site))


def check_buffer_size(size: int | None) -> None:
    if size is not None and size <= 0 and size != WHOLE_DATASET:
        raise InvalidArgumentError(
            f"buffer_size must be above 0, or {WHOLE_DATASET} for the whole dataset, but is {size}"
        )


def check_passes(count: int | None) -> None:
    if count is not None and count <= 0 and count != INFINITE:
        raise InvalidArgumentError(f"count must be above 0, or -1 for no end, but is {count}")


@dataset_op(
    "ShuffleDataset",
    inputs={**_BUFFERED, **_SEEDS},
    attrs=_RESHUFFLE,
    effect=Effect.MUTATES,
    traits=[Shuffles, PassesOn],
)
@dataset_op(
    "ShuffleDatasetV2",
    inputs={**_BUFFERED, **_GENERATOR},
    effect=Effect.MUTATES,
    traits=[Shuffles, PassesOn],
)
@dataset_op(
    "ShuffleDatasetV3",
    inputs={**_BUFFERED, **_SEEDS, **_GENERATOR},
    attrs=_RESHUFFLE,
    effect=Effect.MUTATES,
    traits=[Shuffles, PassesOn],
    builder="data.shuffle_dataset",
)
def shuffle_dataset(c: RuleContext) -> TensorType:
    """Gives elements at random from a buffer of the next `buffer_size`, or of all if that is -2.

    If both seeds are 0, fresh ones are drawn. With `reshuffle_each_iteration`, each pass has
    another order.
    """
    check_buffer_size(c.scalar("buffer_size"))
    c.expect_scalars(*_SEEDS)
    return same_elements(c, lambda count: count)


@dataset_op(
    "ShuffleAndRepeatDataset",
    inputs={**_BUFFERED, **_SEEDS, "count": INT64},
    attrs=_RESHUFFLE,
    effect=Effect.MUTATES,
    traits=[Shuffles, Repeats],
)
@dataset_op(
    "ShuffleAndRepeatDatasetV2",
    inputs={**_BUFFERED, **_SEEDS, "count": INT64, **_GENERATOR},
    attrs=_RESHUFFLE,
    effect=Effect.MUTATES,
    traits=[Shuffles, Repeats],
    builder="data.shuffle_and_repeat_dataset",
)
def shuffle_and_repeat_dataset(c: RuleContext) -> TensorType:
    """`count` shuffled passes, one after the other, or passes without end if it is -1."""
    check_buffer_size(c.scalar("buffer_size"))
    c.expect_scalars(*_SEEDS)
    check_passes(passes := c.scalar("count"))
    return same_elements(c, lambda n: UNCOUNTED if passes is None else count_repeated(n, passes))


@dataset_op(
    "RandomDataset",
    inputs=_SEEDS,
    effect=Effect.MUTATES,
    traits=[RandomSource],
    aliases=["ExperimentalRandomDataset"],
)
@dataset_op(
    "RandomDatasetV2",
    inputs={**_SEEDS, **_GENERATOR},
    attrs={"rerandomize_each_iteration": Bool(False)},
    effect=Effect.MUTATES,
    traits=[RandomSource],
    builder="data.random_dataset",
)
def random_dataset(c: RuleContext) -> TensorType:
    """Random numbers from 0 to 2**32 - 1, without end. If both seeds are 0, fresh ones are drawn.

    With `rerandomize_each_iteration`, each pass has other numbers.
    """
    c.expect_scalars(*_SEEDS)
    return declared_dataset(c, [TensorType(INT64, SCALAR)], INFINITE)
