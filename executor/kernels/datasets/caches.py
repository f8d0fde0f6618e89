"""Datasets that keep their source's elements for later passes."""

from __future__ import annotations

import logging
import os
import secrets
import weakref
from abc import abstractmethod
from bisect import bisect_right
from collections.abc import Sequence
from functools import cached_property
from itertools import accumulate
from typing import Any, ClassVar

from graphdsl.executor.blocks.columns import EMPTY_BLOCK, Block, Element
from graphdsl.executor.blocks.compaction import Pile
from graphdsl.executor.draws import current_streams, positions_of, redrawing
from graphdsl.executor.kernels.datasets.cache_files import SUFFIX, CacheReader, CacheWriter, Maker
from graphdsl.executor.pipeline.feeds import Feed, Mark
from graphdsl.executor.pipeline.registration import dataset_kernel
from graphdsl.executor.pipeline.stages import Cursor, Stage, State, as_stage
from graphdsl.executor.pipeline.state import to_plain
from graphdsl.executor.plan.runtime import Runtime
from graphdsl.executor.provenance.ledgers import Inputs
from graphdsl.executor.provenance.recipes import Recipe
from graphdsl.executor.registry import kernel
from graphdsl.executor.resources import Resource
from graphdsl.executor.scheduling.deadlines import INTERRUPTIONS
from graphdsl.ops_defs import errors
from graphdsl.ops_defs.families.datasets.access import check_index
from graphdsl.ops_defs.filesystem import files
from graphdsl.ops_defs.ir import Site
from graphdsl.ops_defs.tensors import Tensor, scalar

# The cache files that are being written, by process and path.
_WRITERS: weakref.WeakValueDictionary[tuple[int, bytes], CacheWriter] = (
    weakref.WeakValueDictionary()
)


class NoMemoryCache(Resource):
    noun: ClassVar[str] = "a memory cache"


@kernel("DummyMemoryCache")
def dummy_memory_cache() -> NoMemoryCache:
    return NoMemoryCache()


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


class Cache(Cursor):
    """Reads the store if that is whole when the pass starts, and otherwise fills it."""

    def __init__(self, store: Memory | Disk) -> None:
        self._store = store
        self._pass = store.open()

    def read(self, limit: int) -> Block:
        return self._pass.read(limit)

    def get_state(self) -> State:
        return {"is_filling": isinstance(self._pass, Filling), **self._pass.get_state()}

    def set_state(self, state: State) -> None:
        self._pass = self._store.filling() if state["is_filling"] else self._store.reader()
        self._pass.set_state(state)


class Memory:
    """The elements of a whole pass. Its state is the `recipe` from which a `Filling` makes them."""

    def __init__(self, source: Stage) -> None:
        self.source = source
        self.recipe: State | None = None
        self._blocks: Sequence[Block] | None = None
        self._walk: Feed | None = None
        self._walked: list[Element] = []

    def open(self) -> Cursor:
        is_whole = self._blocks is not None or self.recipe is not None
        return self.reader() if is_whole else self.filling()

    def complete(self, blocks: Sequence[Block], recipe: State | None) -> None:
        self._blocks, self.recipe = blocks, recipe

    def blocks(self) -> Sequence[Block]:
        if self._blocks is None:
            assert self.recipe is not None
            filling, recipe = self.filling(), self.recipe
            redrawing(self.source.draws, [], lambda: filling.set_state(recipe))
            self._blocks = filling.pile.blocks
        return self._blocks

    def filling(self) -> MemoryFilling:
        return MemoryFilling(self)

    def reader(self) -> Cursor:
        return MemoryReader(self)

    def element_at(self, index: int) -> Element:
        """Reads as far as the index, so it serves any source."""
        check_index(index, self.source.cardinality)
        self._walk = self._walk or Feed(self.source)
        while len(self._walked) <= index and (
            block := self._walk.read(1 + index - len(self._walked))
        ):
            self._walked += block
        check_index(index, len(self._walked))
        return self._walked[index]

    def get_state(self) -> Any:
        return self.recipe

    def set_state(self, state: Any) -> None:
        if state != self.recipe:
            self._blocks, self.recipe = None, state


class MemoryFilling(Filling):
    def __init__(self, memory: Memory) -> None:
        super().__init__(memory.source)
        self.pile = Pile(memory.source.tuning.block_bytes)
        self._memory = memory

    def _keep(self, block: Block) -> None:
        if block.count:
            self.pile.add(block)
        count = self._count + block.count
        # A later stage may take exactly all the elements, and never ask for the end.
        if not self._faults and (not block.count or count == self._memory.source.cardinality):
            recipe = {**self.get_state(), "count": count} if self._source.is_replayable else None
            self._memory.complete(self.pile.get_state(), recipe)

    def _start_over(self, kept: Sequence[Block] | None) -> None:
        self.pile.set_state(list(kept or ()))

    def _kept(self) -> Sequence[Block]:
        return self.pile.get_state()


class MemoryReader(Cursor):
    def __init__(self, memory: Memory) -> None:
        self._memory = memory
        self._position = 0
        self._blocks: Sequence[Block] = ()
        self._starts: list[int] = []  # empty until the first read

    def read(self, limit: int) -> Block:
        if not self._starts:
            self._blocks = self._memory.blocks()
            self._starts = list(accumulate((block.count for block in self._blocks), initial=0))
        if self._position >= self._starts[-1]:
            return EMPTY_BLOCK
        number = bisect_right(self._starts, self._position) - 1
        first = self._position - self._starts[number]
        block = self._blocks[number].between(first, first + limit)
        self._position += block.count
        return block

    def get_state(self) -> State:
        recipe = self._memory.recipe
        kept = self._memory.blocks() if recipe is None else None
        return {"position": self._position, "recipe": recipe, "kept": kept}

    def set_state(self, state: State) -> None:
        self._position, self._starts = state["position"], []
        if state["recipe"] is None:
            self._memory.complete(state["kept"], None)
        else:
            self._memory.set_state(state["recipe"])


class Disk:
    """A cache file, which is written anew if its pipeline or its files have changed."""

    def __init__(self, source: Stage, path: bytes, site: Site, runtime: Runtime) -> None:
        self.source = source
        self.path = path
        self._site = site
        self._inputs = Inputs.of(runtime.resources)
        feeds = {} if site.function else self._inputs.feeds
        self.recipe = Recipe(source, runtime.graph, site.node.inputs[0], feeds, site.function)

    @cached_property
    def maker(self) -> Maker:
        digest, _, unknowns = self.recipe.pipeline
        if unknowns and unknowns - self.recipe.fingerprint_of(self._site.node.inputs[1]).unknowns:
            # Neither the file's name nor its header tells these values, so no other may trust it.
            digest = secrets.token_hex(8)
        return Maker(digest, self.recipe.callbacks(with_values=True))

    def open(self) -> Cursor:
        if files.exists(self.path):
            reader = CacheReader(self.path, self.source)
            if (reason := reader.why_stale(self.maker)) is None:
                return self._standing_in(reader)
            said = errors.printable(f"{files.display_path(self.path)} is made anew: {reason}")
            logging.getLogger("graphdsl").info("%s", said)
        return self.filling()

    def filling(self) -> Filling:
        return DiskFilling(self)

    def reader(self) -> Cursor:
        reader = CacheReader(self.path, self.source)
        if (reason := reader.why_stale(self.maker)) is not None:
            raise errors.FailedPreconditionError(
                f"{files.display_path(self.path)}: the state was saved while this cache was read, "
                f"but it is stale now, as {reason}; undo that, or start an epoch with set_epoch"
            )
        return self._standing_in(reader)

    def _standing_in(self, reader: CacheReader) -> Cursor:
        for ledger in self._inputs.ledgers():
            ledger.adopt(self._site, reader.stamps)
        return reader


class DiskFilling(Filling):
    """Each writer has a draft of its own, so other processes may fill the same cache meanwhile."""

    def __init__(self, disk: Disk) -> None:
        self._ledger = disk.recipe.open_ledger(is_complete=True)
        super().__init__(disk.source)
        self._disk = disk
        self._writer: CacheWriter | None = None
        self._has_begun = False

    def read(self, limit: int) -> Block:
        if not self._has_begun:
            key = os.getpid(), self._disk.path
            if (other := _WRITERS.get(key)) is not None and other.is_open:
                raise errors.AlreadyExistsError(
                    f"another iterator is still filling {files.display_path(self._disk.path)}; "
                    "finish or drop that one, or give each its own file"
                )
            self._writer = _WRITERS[key] = self._new_writer()
            self._has_begun = True
        try:
            return super().read(limit)
        except INTERRUPTIONS:
            raise
        except BaseException:  # its traceback would keep the draft open
            self._drop_writer()
            raise

    def _drop_writer(self) -> None:
        writer, self._writer = self._writer, None
        if writer is not None:
            writer.discard()

    def _new_writer(self) -> CacheWriter:
        return CacheWriter(self._disk.path, self._disk.source, self._disk.maker)

    def _keep(self, block: Block) -> None:
        """After an error or a failure to write, the pass can go on, but keeps nothing."""
        if self._faults or self._writer is None:
            self._drop_writer()
        elif block.count:
            self._writer.add(block)
        else:
            self._writer.finish(
                self._ledger.stamps(), to_plain(Mark({}, self._epochs, draws=self._draws))
            )
            self._writer = None

    def _start_over(self, kept: Sequence[Block] | None) -> None:
        self._writer = None if kept is None else self._new_writer()
        self._has_begun = True


@dataset_kernel("CacheDataset", "CacheDatasetV2")
def cache_dataset(
    input_dataset: Tensor, filename: Tensor, cache: Tensor = None, *, site: Site, runtime: Runtime
) -> Stage:
    source = as_stage(input_dataset)
    if path := scalar(filename, "filename"):
        disk = Disk(source, path + SUFFIX, site, runtime)
        return Stage(lambda: Cache(disk), source.cardinality, kind="FileCache")
    memory = Memory(source)
    return Stage(
        lambda: Cache(memory),
        source.cardinality,
        element_at=memory.element_at,
        checks_index=False,
        shared=[memory] if source.shared else [],  # or else any pass would fill it alike
        kind="MemoryCache",
    )
