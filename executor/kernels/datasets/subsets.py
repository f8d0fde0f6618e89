"""Datasets that leave out elements by their place, their value or their errors."""

from __future__ import annotations

import logging
from collections.abc import Sequence
from typing import Any

import attrs
import numpy as np

from graphdsl.executor.blocks.block import EMPTY_BLOCK, Block
from graphdsl.executor.blocks.columns import Column, Dense
from graphdsl.executor.blocks.compaction import Pile
from graphdsl.executor.kernels.datasets.maps import Applying, Predicate, verdicts
from graphdsl.executor.native.key_index import IntIndex, StringIndex
from graphdsl.executor.pipeline.feeds import Feed
from graphdsl.executor.pipeline.indexing import index_into
from graphdsl.executor.pipeline.orders import counting
from graphdsl.executor.pipeline.registration import dataset_kernel
from graphdsl.executor.pipeline.stages import Cursor, Stage, State, as_stage
from graphdsl.executor.plan.functions import Routine
from graphdsl.executor.scheduling.deadlines import INTERRUPTIONS
from graphdsl.ops_defs import errors
from graphdsl.ops_defs.families.datasets.subsets import (
    SHARD_HINT,
    check_comparable,
    check_shard,
    checked_turn,
    count_in_shard,
)
from graphdsl.ops_defs.strings import Offsets, Strings
from graphdsl.ops_defs.tensors import Tensor, scalar


class Shard(Cursor):
    """As in TensorFlow, an error counts as no element, and starts a half-passed gap again."""

    saved = ("source", "gap", "left", "is_unproven")

    def __init__(self, source: Stage, shards: int, index: int, needs_all_shards: bool) -> None:
        if shards == SHARD_HINT:
            raise errors.FailedPreconditionError(
                "num_shards is -1, which asks a distribution strategy to choose; give the number"
            )
        self.source = Feed(source)
        self.gap = self.left = index  # the elements before the next own one, and those not passed
        self.is_unproven = needs_all_shards
        self._shards = shards
        self._index = index

    def read(self, limit: int) -> Block:
        if not self.is_unproven:
            return self._read_own(limit)
        block = self._read_own(1)
        self.is_unproven = False
        while block.count and self.left > self._index:
            if not (skipped := self._read_source(self.left - self._index).count):
                raise errors.InvalidArgumentError(
                    f"there are too few elements to give each of {self._shards} shards one; "
                    "use fewer shards, or shard the records rather than the files"
                )
            self.left = self.gap = self.left - skipped
        return block

    def _read_own(self, limit: int) -> Block:
        while block := self._read_source(self.left + (limit - 1) * self._shards + 1):
            if block.count > self.left:
                rows = np.arange(self.left, block.count, self._shards)
                self.gap = self._shards - 1
                self.left = (self.left - block.count) % self._shards
                return block.select(rows)
            self.left -= block.count
        return block

    def _read_source(self, limit: int) -> Block:
        try:
            return self.source.read(min(limit, self.source.block_size))
        except errors.OpError as error:
            if self.left and not isinstance(error, INTERRUPTIONS):
                self.left = self.gap
            raise


@attrs.define
class Turns(Cursor):
    """The shards take turns. Each meets every error, which moves no element to another shard."""

    saved = ("source", "passed")

    source: Feed
    shards: int
    index: int
    turn: int
    passed: int = 0

    def read(self, limit: int) -> Block:
        shard = self.shards, self.index, self.turn
        last = _place_of(count_in_shard(self.passed, *shard) + limit - 1, *shard)
        while True:
            wanted = last + 1 - self.passed
            block = self.source.read(min(wanted, self.source.block_size))
            places = np.arange(self.passed, self.passed + block.count)
            self.passed += block.count
            rows = np.flatnonzero(places // self.turn % self.shards == self.index)
            if len(rows) == block.count:
                return block
            if len(rows):
                return block.select(rows)


def _place_of(position: Any, shards: int, index: int, turn: int) -> Any:
    """Where an element of a shard is in the source."""
    laps, within = divmod(position, turn)
    return (laps * shards + index) * turn + within


@dataset_kernel("ShardDataset")
def shard_dataset(
    input_dataset: Tensor,
    num_shards: Tensor,
    index: Tensor,
    *,
    require_non_empty: bool,
    _graphdsl_turn_length: int | None = None,
) -> Stage:
    source = as_stage(input_dataset)
    shards, own = scalar(num_shards, "num_shards"), scalar(index, "index")
    check_shard(shards, own)
    turn = 1 if _graphdsl_turn_length is None else checked_turn(_graphdsl_turn_length)

    make_index = index_into(
        source,
        lambda count: count_in_shard(count, shards, own, turn),
        lambda positions: _place_of(positions, shards, own, turn),
    )
    is_permuted = source.is_permuted and shards != SHARD_HINT and not require_non_empty

    def open() -> Cursor:
        if is_permuted:
            own_index = make_index()
            return own_index.open(counting(own_index.length))
        if _graphdsl_turn_length is None or shards == SHARD_HINT:
            return Shard(source, shards, own, require_non_empty)
        return Turns(Feed(source), shards, own, turn)

    stage = Stage(
        open,
        count_in_shard(source.cardinality, shards, own, turn),
        element_at=lambda position: source.get(_place_of(position, shards, own, turn)),
        make_index=make_index,
    )
    stage.is_permuted = is_permuted
    return stage


class _Seen:
    """The values that have come. Scalars are looked up a block at a time."""

    def __init__(self) -> None:
        self._numbers = IntIndex()
        self._strings = StringIndex()
        self._tensors: set[tuple[object, ...]] = set()

    def add(self, column: Column) -> Offsets:
        """The rows whose values are new."""
        column = Column.of(column)
        if isinstance(column, Dense) and not column.element_shape:
            return self._add_scalars(column.tensor)
        return np.flatnonzero(list(map(self._add_one, column)))

    def _add_scalars(self, values: Tensor) -> Offsets:
        known = len(self._numbers) + len(self._strings)
        if isinstance(values, Strings):
            slots = self._strings.insert(*values.spans)
        else:
            slots = self._numbers.insert(np.ascontiguousarray(values, np.int64))
        # Slots are handed out in order, so a new value is one whose slot is the highest yet.
        return np.flatnonzero(slots > np.maximum.accumulate(np.append(known - 1, slots[:-1])))

    def _add_one(self, tensor: Tensor) -> bool:
        if not tensor.ndim:
            return bool(len(self._add_scalars(tensor[np.newaxis])))
        known = len(self._tensors)
        content = tensor.items() if isinstance(tensor, Strings) else [tensor.tobytes()]
        self._tensors.add((tensor.shape, *content))
        return len(self._tensors) > known


class Unique(Cursor):
    saved = ("source", "given")

    def __init__(self, source: Stage) -> None:
        self.source = Feed(source)
        self.given = Pile(source.tuning.block_bytes)
        self._seen = _Seen()

    def read(self, limit: int) -> Block:
        while block := self.source.read(limit):
            if len(rows := self._seen.add(block.columns[0])):
                self.given.add(block := block.select(rows))
                break
        return block

    def set_state(self, state: State) -> None:
        super().set_state(state)
        self._seen = _Seen()
        for block in self.given.blocks:
            self._seen.add(block.columns[0])


@dataset_kernel("UniqueDataset")
def unique_dataset(input_dataset: Tensor) -> Stage:
    source = as_stage(input_dataset)
    check_comparable(source.dtypes)
    return Stage(lambda: Unique(source))


@attrs.define
class IgnoreErrors(Cursor):
    saved = ("source",)

    source: Feed
    logs: bool

    def read(self, limit: int) -> Block:
        while True:
            try:
                return self.source.read(limit)
            except INTERRUPTIONS:
                raise
            except errors.OpError as error:
                if self.logs:
                    said = errors.printable(str(error))
                    logging.getLogger("graphdsl").warning("ignored %s: %s", error.code, said)


@dataset_kernel("IgnoreErrorsDataset")
def ignore_errors_dataset(input_dataset: Tensor, *, log_warning: bool) -> Stage:
    source = as_stage(input_dataset)
    return Stage(lambda: IgnoreErrors(Feed(source), log_warning))


class TakeWhile(Applying):
    def read(self, limit: int) -> Block:
        block, results = self.runner.read(limit)
        if not block.count or (passes := verdicts(results)).all():
            return block
        self.runner.close()
        return block.between(0, int(passes.argmin())) if passes[0] else EMPTY_BLOCK


@dataset_kernel("TakeWhileDataset")
def take_while_dataset(
    input_dataset: Tensor, other_arguments: Sequence[Tensor], *, predicate: Routine
) -> Stage:
    source, function = as_stage(input_dataset), Predicate(predicate, other_arguments)
    return Stage(lambda: TakeWhile(source, function))
