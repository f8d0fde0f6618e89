"""The passes over a cache, whether that is in memory or on disk."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Sequence
from typing import Protocol

from graphdsl.executor.blocks.block import Block
from graphdsl.executor.draws import current_streams, positions_of
from graphdsl.executor.pipeline.feeds import Feed
from graphdsl.executor.pipeline.stages import Cursor, Stage, State
from graphdsl.executor.scheduling.deadlines import INTERRUPTIONS
from graphdsl.ops_defs import errors


class Filling(Cursor):
    """A pass over the source that keeps what it gives.

    If the source can be replayed, the state says how the pass began and how far it came, and
    restoring fills the cache again up to there.
    """

    def __init__(self, source: Stage) -> None:
        self._begin(source)

    def _begin(self, source: Stage) -> None:
        self._epochs = [each.get_state() for each in source.shared]
        self._draws = positions_of(source.draws)
        self._source = Feed(source)
        self._count = self._faults = 0

    @abstractmethod
    def _keep(self, block: Block) -> None:
        """An empty block completes the cache, unless an error took the place of an element."""

    @abstractmethod
    def _start_over(self, kept: Sequence[Block] | None) -> None:
        """From elements that were saved. None stands for elements that are lost."""

    def _kept(self) -> Sequence[Block] | None:
        return None

    def read(self, limit: int) -> Block:
        try:
            block = self._source.peek(limit)
        except errors.OpError as error:
            self._faults += not isinstance(error, INTERRUPTIONS)
            raise
        self._keep(block)
        self._source.advance(block.count)
        self._count += block.count
        return Block(block.columns)  # no longer a `NewBatch`

    def get_state(self) -> State:
        state = {"epochs": self._epochs, "count": self._count, "faults": self._faults}
        state |= {"draws": self._draws} if self._draws else {}
        if self._source.is_replayable:
            return state
        return {**state, "source": self._source.get_state(), "kept": self._kept()}

    def set_state(self, state: State) -> None:
        source = self._source.stage
        if "source" in state:
            self._source.set_state(state["source"])
            self._start_over(state["kept"])
            self._count, self._faults = state["count"], state["faults"]
            return
        for each, epochs in zip(source.shared, state["epochs"], strict=True):
            each.set_state(epochs)
        if (streams := current_streams()) is not None:
            streams.go_to(source.draws, state.get("draws", []))
        self._begin(source)
        self._start_over([])
        self._faults = state["faults"]
        for block in self._source.reread(state["count"], state["faults"]):
            self._keep(block)
            self._count += block.count


class Store(Protocol):
    """Where a cache keeps its elements."""

    def open(self) -> Cursor: ...
    def filling(self) -> Filling: ...
    def reader(self) -> Cursor: ...


class Cache(Cursor):
    """Reads the store if that is whole when the pass starts, and otherwise fills it."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._pass = store.open()

    def read(self, limit: int) -> Block:
        return self._pass.read(limit)

    def get_state(self) -> State:
        return {"is_filling": isinstance(self._pass, Filling), **self._pass.get_state()}

    def set_state(self, state: State) -> None:
        self._pass = self._store.filling() if state["is_filling"] else self._store.reader()
        self._pass.set_state(state)
