"""Datasets that leave out elements by their place, their value or their errors."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from graphdsl.ops_defs.attributes import Bool, Func, TypeList
from graphdsl.ops_defs.context import RuleContext
from graphdsl.ops_defs.dtypes import INT32, INT64, STRING, VARIANT, DType
from graphdsl.ops_defs.errors import InvalidArgumentError
from graphdsl.ops_defs.families.datasets.handles import (
    ELEMENT_ATTRS,
    UNCOUNTED,
    DatasetType,
    dataset_op,
    same_elements,
)
from graphdsl.ops_defs.families.datasets.maps import FUNCTION_INPUTS, filter_dataset
from graphdsl.ops_defs.traits import Drops, EndsEarly, Filters, KeepsOrder, Slices
from graphdsl.ops_defs.types import TensorType, show

# As a number of shards, it leaves the choice to one of TensorFlow's distribution strategies.
SHARD_HINT = -1
# The attr of `auto_shard`: how many elements in a row go to one shard. TensorFlow takes it as 1.
TURN_LENGTH = "_graphdsl_turn_length"


def check_shard(shards: int | None, index: int | None) -> None:
    if shards is None or shards == SHARD_HINT:
        return
    if shards <= 0:
        raise InvalidArgumentError(f"num_shards must be above 0, but is {shards}")
    if index is not None and not 0 <= index < shards:
        raise InvalidArgumentError(f"index must be from 0 to {shards - 1}, but is {index}")


def checked_turn(turn: object) -> int:
    if not isinstance(turn, int) or turn < 1:
        raise InvalidArgumentError(f"{TURN_LENGTH} must be an int above 0, but is {turn!r:.40}")
    return turn


def count_in_shard(available: int, shards: int, index: int, turn: int = 1) -> int:
    if shards == SHARD_HINT:
        return UNCOUNTED
    laps, rest = divmod(available, shards * turn)
    return available if available < 0 else laps * turn + min(turn, max(0, rest - index * turn))


@dataset_op(
    "ShardDataset",
    inputs={"input_dataset": VARIANT, "num_shards": INT64, "index": INT64},
    attrs={"require_non_empty": Bool(False)},
    traits=[KeepsOrder, Slices],
    builder="data.shard_dataset",
)
def shard_dataset(c: RuleContext) -> TensorType:
    """The element at `index`, and from there every `num_shards`th.

    With `require_non_empty`, it is an error if a later shard would get no element.
    """
    shards, index = c.scalar("num_shards"), c.scalar("index")
    check_shard(shards, index)
    turn = checked_turn(c.attrs.get(TURN_LENGTH, 1))
    if shards is None or index is None:
        return same_elements(c, lambda _: UNCOUNTED)
    return same_elements(c, lambda available: count_in_shard(available, shards, index, turn))


def check_comparable(dtypes: Sequence[DType[Any]]) -> None:
    if len(dtypes) != 1 or dtypes[0] not in (INT32, INT64, STRING):
        raise InvalidArgumentError(
            f"unique takes elements of one int32, int64 or string tensor, but gets {show(dtypes)}"
        )


@dataset_op(
    "UniqueDataset",
    inputs={"input_dataset": VARIANT},
    traits=[KeepsOrder, Drops],
    builder="data.unique_dataset",
    aliases=["ExperimentalUniqueDataset"],
)
def unique_dataset(c: RuleContext) -> TensorType:
    """The elements that have not come before. It keeps all of them in memory."""
    result = same_elements(c, lambda _: UNCOUNTED)
    assert isinstance(result.handle, DatasetType)
    check_comparable([each.dtype for each in result.handle.elements])
    return result


@dataset_op(
    "IgnoreErrorsDataset",
    inputs={"input_dataset": VARIANT},
    attrs={"log_warning": Bool(False)},
    common=ELEMENT_ATTRS,
    traits=[KeepsOrder, Filters],
    builder="data.ignore_errors_dataset",
    aliases=["ExperimentalIgnoreErrorsDataset"],
)
def ignore_errors_dataset(c: RuleContext) -> TensorType:
    """Goes on after each error. With `log_warning`, the logger `graphdsl` gets its message."""
    return same_elements(c, lambda _: UNCOUNTED)


@dataset_op(
    "TakeWhileDataset",
    inputs=FUNCTION_INPUTS,
    attrs={"predicate": Func(), "Targuments": TypeList()},
    traits=[KeepsOrder, Drops, EndsEarly],
    builder="data.take_while_dataset",
    aliases=["ExperimentalTakeWhileDataset"],
)
def take_while_dataset(c: RuleContext) -> TensorType:
    """The elements before the first for which `predicate` returns false."""
    return filter_dataset(c)
