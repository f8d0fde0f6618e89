"""Datasets that make a dataset of each element, and give the elements of those."""

from __future__ import annotations

from graphdsl.ops_defs.attributes import Bool, Func, TypeList
from graphdsl.ops_defs.context import RuleContext
from graphdsl.ops_defs.declaration import Args
from graphdsl.ops_defs.dtypes import BOOL, INT64
from graphdsl.ops_defs.errors import InvalidArgumentError
from graphdsl.ops_defs.families.datasets.handles import (
    UNCOUNTED,
    call_on_element,
    dataset_op,
    passed_on,
    returned_dataset,
    source_of,
)
from graphdsl.ops_defs.families.datasets.maps import (
    AUTOTUNE,
    DETERMINISTIC,
    FUNCTION_INPUTS,
    check_parallelism,
)
from graphdsl.ops_defs.traits import Interleaves, KeepsOrder, Reorders
from graphdsl.ops_defs.types import TensorType

# That of `Dataset.interleave`. It decides the order, so it is the same on every machine.
DEFAULT_CYCLE_LENGTH = 8

_FUNCTION = {"f": Func(), "Targuments": TypeList()}
_ORDERED = {**_FUNCTION, "deterministic": DETERMINISTIC}
_CYCLE: Args = {**FUNCTION_INPUTS, "cycle_length": INT64, "block_length": INT64}
_BUFFERS: Args = {"buffer_output_elements": INT64, "prefetch_input_elements": INT64}
_CALLS: Args = {"num_parallel_calls": INT64}


def check_cycle(
    cycle_length: int | None = None,
    block_length: int | None = None,
    buffer_output_elements: int | None = None,
    prefetch_input_elements: int | None = None,
    num_parallel_calls: int | None = None,
    *,
    can_choose: bool,
) -> None:
    """With `can_choose`, -1 leaves any number but the block length to the op."""
    for name, value, least, may_be_left in (
        ("cycle_length", cycle_length, 1, can_choose),
        ("block_length", block_length, 1, False),
        ("buffer_output_elements", buffer_output_elements, 1, can_choose),
        ("prefetch_input_elements", prefetch_input_elements, 0, can_choose),
    ):
        if value is not None and value < least and not (may_be_left and value == AUTOTUNE):
            choice = ", or -1 to choose" if may_be_left else ""
            raise InvalidArgumentError(f"{name} must be {least} or more{choice}, but is {value}")
    check_parallelism(num_parallel_calls)
    if cycle_length and num_parallel_calls and 0 < cycle_length < num_parallel_calls:
        raise InvalidArgumentError(
            f"num_parallel_calls must not be above cycle_length, which is {cycle_length}, "
            f"but is {num_parallel_calls}"
        )


@dataset_op(
    "FlatMapDataset",
    inputs=FUNCTION_INPUTS,
    attrs=_FUNCTION,
    traits=[KeepsOrder, Interleaves],
    builder="data.flat_map_dataset",
)
def flat_map_dataset(c: RuleContext) -> TensorType:
    """The elements of the datasets that `f` returns, one dataset after the other."""
    inner = returned_dataset(call_on_element(c, "f", source_of(c)), "f")
    return passed_on(c, [inner], UNCOUNTED)


def _interleaved(c: RuleContext, *, can_choose: bool) -> TensorType:
    names = ("cycle_length", "block_length", *_BUFFERS, *_CALLS)
    numbers = {name: c.scalar(name) for name in names if c.has_input(name)}
    check_cycle(**numbers, can_choose=can_choose)
    return flat_map_dataset(c)


@dataset_op(
    "InterleaveDataset",
    inputs=_CYCLE,
    attrs=_FUNCTION,
    traits=[Reorders, Interleaves],
    builder="data.interleave_dataset",
)
@dataset_op(
    "ParallelInterleaveDatasetV2",
    inputs={**_CYCLE, **_CALLS},
    attrs={**_FUNCTION, "sloppy": Bool(False)},
    traits=[Reorders, Interleaves],
)
@dataset_op(
    "ParallelInterleaveDatasetV3",
    inputs={**_CYCLE, **_CALLS},
    attrs=_ORDERED,
    traits=[Reorders, Interleaves],
)
@dataset_op(
    "ParallelInterleaveDatasetV4",
    inputs={**_CYCLE, **_BUFFERS, **_CALLS},
    attrs=_ORDERED,
    traits=[Reorders, Interleaves],
    builder="data.parallel_interleave_dataset",
)
def interleave_dataset(c: RuleContext) -> TensorType:
    """Takes `block_length` elements in turn from `cycle_length` of the datasets that `f` returns.

    When one ends, the next takes its place. A `cycle_length` of -1 is, on every machine, what
    TensorFlow chooses on two cores. The order is always the deterministic one; the other numbers
    are hints.
    """
    return _interleaved(c, can_choose=True)


@dataset_op(
    "ParallelInterleaveDataset",
    inputs={**_CYCLE, "sloppy": BOOL, **_BUFFERS},
    attrs=_FUNCTION,
    traits=[Reorders, Interleaves],
    aliases=["ExperimentalParallelInterleaveDataset"],
)
@dataset_op(
    "LegacyParallelInterleaveDatasetV2",
    inputs={**_CYCLE, **_BUFFERS},
    attrs=_ORDERED,
    traits=[Reorders, Interleaves],
    builder="data.legacy_parallel_interleave_dataset",
)
def legacy_parallel_interleave_dataset(c: RuleContext) -> TensorType:
    """Like `parallel_interleave_dataset`, but none of its numbers may be -1."""
    c.expect_scalars("sloppy")
    return _interleaved(c, can_choose=False)
