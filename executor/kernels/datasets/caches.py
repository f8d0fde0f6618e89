"""Datasets that keep their source's elements for later passes."""

from __future__ import annotations

from bisect import bisect_right
from collections.abc import Sequence
from functools import partial
from itertools import accumulate
from typing import Any, ClassVar

from graphdsl.executor.blocks.block import EMPTY_BLOCK, Block, Element
from graphdsl.executor.blocks.compaction import Pile
from graphdsl.executor.draws import redrawing
from graphdsl.executor.kernels.datasets.cache_files import SUFFIX
from graphdsl.executor.kernels.datasets.cache_passes import Cache, Filling
from graphdsl.executor.kernels.datasets.disk_caches import Disk
from graphdsl.executor.pipeline.feeds import Feed
from graphdsl.executor.pipeline.indexing import index_of_blocks
from graphdsl.executor.pipeline.registration import dataset_kernel
from graphdsl.executor.pipeline.stages import Cursor, Index, Stage, State, as_stage
from graphdsl.executor.plan.runtime import Runtime
from graphdsl.executor.registry import kernel
from graphdsl.executor.resources import Resource
from graphdsl.ops_defs.families.datasets.access import check_index
from graphdsl.ops_defs.families.datasets.global_shuffles import check_finite
from graphdsl.ops_defs.ir import Site
from graphdsl.ops_defs.tensors import Tensor, scalar


class NoMemoryCache(Resource):
    noun: ClassVar[str] = "a memory cache"


@kernel("DummyMemoryCache")
def dummy_memory_cache() -> NoMemoryCache:
    return NoMemoryCache()


class Memory:
    """The elements of a whole pass. Its state is the `recipe` from which a `Filling` makes them."""

    def __init__(self, source: Stage) -> None:
        self.source = source
        self.recipe: State | None = None
        self._blocks: Sequence[Block] | None = None
        self._walk: Feed | None = None
        self._walked: list[Element] = []

    @property
    def is_whole(self) -> bool:
        return self._blocks is not None or self.recipe is not None

    def open(self) -> Cursor:
        return self.reader() if self.is_whole else self.filling()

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

    def make_index(self) -> Index:
        """Fills the cache, so it serves any source that ends."""
        check_finite(self.source.cardinality)
        cursor, tuning, blocks = Cache(self), self.source.tuning, []
        while block := cursor.read(tuning.block_size):
            blocks.append(block)
        return index_of_blocks(blocks, tuning)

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


class MemoryCache(Stage):
    def __init__(self, memory: Memory) -> None:
        super().__init__(
            lambda: Cache(memory),
            memory.source.cardinality,
            element_at=memory.element_at,
            make_index=memory.make_index,
            checks_index=False,
            shared=[memory] if memory.source.shared else [],  # or else any pass would fill it alike
            kind="MemoryCache",
        )
        self.memory = memory


def _is_remembered(source: Stage) -> bool:
    return any(isinstance(each, MemoryCache) and each.memory.is_whole for each in source.upstream())


@dataset_kernel("CacheDataset", "CacheDatasetV2")
def cache_dataset(
    input_dataset: Tensor, filename: Tensor, cache: Tensor = None, *, site: Site, runtime: Runtime
) -> Stage:
    source = as_stage(input_dataset)
    if path := scalar(filename, "filename"):
        disk = Disk(source, path + SUFFIX, site, runtime, partial(_is_remembered, source))
        return Stage(lambda: Cache(disk), source.cardinality, kind="FileCache")
    return MemoryCache(Memory(source))
