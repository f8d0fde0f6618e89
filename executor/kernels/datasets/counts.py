"""Datasets that pass on some of their source's elements, or all of them several times."""

from __future__ import annotations

from collections.abc import Callable

import attrs
import numpy as np

from graphdsl.executor.blocks.block import EMPTY_BLOCK, Block
from graphdsl.executor.blocks.columns import Repeated
from graphdsl.executor.blocks.rules import Batched
from graphdsl.executor.kernels.arrays.views import numbers_of
from graphdsl.executor.kernels.math.axes import element_shape
from graphdsl.executor.pipeline.epochs import epochs_of
from graphdsl.executor.pipeline.feed_draws import Overlap
from graphdsl.executor.pipeline.feeds import Feed
from graphdsl.executor.pipeline.indexing import index_into, index_of
from graphdsl.executor.pipeline.inner_datasets import Contents, Datasets, contents_of
from graphdsl.executor.pipeline.registration import dataset_kernel
from graphdsl.executor.pipeline.stages import Cursor, Index, Stage, State, as_stage
from graphdsl.executor.registry import Kernel, block_rule
from graphdsl.executor.scheduling.deadlines import INTERRUPTIONS
from graphdsl.ops_defs import errors
from graphdsl.ops_defs.catalog import names_with
from graphdsl.ops_defs.families.datasets.counts import count_after_skip, count_repeated, count_taken
from graphdsl.ops_defs.strings import Offsets
from graphdsl.ops_defs.tensors import Tensor, scalar
from graphdsl.ops_defs.traits import PassesOn, Shuffles

_PLAIN_SHUFFLES = names_with(Shuffles, PassesOn)


@attrs.define
class Take(Cursor):
    saved = ("source", "left")

    source: Feed
    left: int  # negative: no limit

    def read(self, limit: int) -> Block:
        if self.left < 0:
            return self.source.read(limit)
        block = self.source.read(min(limit, self.left))
        self.left -= block.count
        if not self.left:
            self.source.close()
        return block


@dataset_kernel("TakeDataset")
def take_dataset(input_dataset: Tensor, count: Tensor) -> Stage:
    source, taken = as_stage(input_dataset), scalar(count, "count")
    stage = Stage(
        lambda: Take(Feed(source, is_empty=not taken), taken),
        count_taken(source.cardinality, taken),
        element_at=source.get,
        make_index=index_into(source, lambda count: count_taken(count, taken)),
        kind="FiniteTake" if taken else "EmptyTake",
    )
    stage.is_permuted = source.is_permuted
    return stage


@attrs.define
class Skip(Cursor):
    """As in TensorFlow, an error among the skipped elements starts the count again."""

    saved = ("source", "skipped")

    source: Feed
    count: int
    skipped: int = 0

    def read(self, limit: int) -> Block:
        while self.skipped < self.count:
            try:
                block = self.source.read(min(self.count - self.skipped, self.source.block_size))
            except errors.OpError as error:
                self.skipped = self.skipped if isinstance(error, INTERRUPTIONS) else 0
                raise
            self.skipped = self.skipped + block.count if block.count else self.count
        return self.source.read(limit)


@dataset_kernel("SkipDataset")
def skip_dataset(input_dataset: Tensor, count: Tensor) -> Stage:
    source, skipped = as_stage(input_dataset), scalar(count, "count")
    stage = Stage(
        lambda: Skip(Feed(source, is_empty=skipped < 0), skipped),
        count_after_skip(source.cardinality, skipped),
        element_at=lambda index: source.get(index + skipped),
        make_index=index_into(
            source, lambda n: count_after_skip(n, skipped), lambda x: x + skipped
        ),
        kind="EmptySkip" if skipped < 0 else "FiniteSkip",
    )
    stage.is_permuted = source.is_permuted
    return stage


@attrs.define
class Repeat(Cursor):
    saved = ("source", "passes_left", "is_pass_empty")

    source: Feed
    passes_left: int  # with the current one; negative: no end
    is_pass_empty: bool = True
    _given: int = 0  # by this pass; -1 if that is not known, or it met an error
    _pass_length: int = 0  # of the last pass
    opens_a_spare: bool = False

    @classmethod
    def over(cls, source: Stage, passes: int) -> Repeat:
        # After its last pass tf.data opens one more, which takes an order from each shuffle. But
        # it drops a repeat of one pass, and joins one with a shuffle right before it.
        spare = passes > 1 and (source.is_permuted or source.site.node.op not in _PLAIN_SHUFFLES)
        feed = Feed(source, is_empty=not passes, overlap=Overlap.FOLLOWS)
        return cls(feed, passes, opens_a_spare=spare)

    def read(self, limit: int) -> Block:
        while self.passes_left:
            given, self._given = self._given, -1
            if block := self.source.read(limit):
                self.is_pass_empty = False
                self._given = given + block.count if given >= 0 else -1
                is_whole_pass = not given and block.count == self._pass_length
                return self._with_more_passes(block, limit) if is_whole_pass else block
            self._pass_length = given
            # Repeating nothing for ever would never return.
            if self.passes_left == 1 or (self.passes_left < 0 and self.is_pass_empty):
                if self.opens_a_spare and _counts_as_tf_data(self.source.stage):
                    Feed(self.source.stage, overlap=Overlap.FOLLOWS).close()
                self.passes_left = 0
            else:
                self.source = Feed(self.source.stage, overlap=Overlap.FOLLOWS)
                self.passes_left -= self.passes_left > 0
                self.is_pass_empty, self._given = True, 0
        return EMPTY_BLOCK

    def _with_more_passes(self, block: Block, limit: int) -> Block:
        """Fills the block with copies of a short pass, if each pass would give the same."""
        stage, times = self.source.stage, limit // block.count
        if not stage.tuning.hold_repeats or not stage.is_constant:
            return block
        is_held_once = block.count == 1 and not any(each.is_handle for each in stage.dtypes)
        if not is_held_once:
            times = min(times, max(1, stage.tuning.block_bytes // max(1, block.nbytes)))
        if self.passes_left > 0:
            times = min(times, self.passes_left)
            self.passes_left -= times - 1
        if is_held_once:
            return Block([Repeated(column.at(0), times) for column in block.columns])
        return block.select(np.tile(np.arange(block.count), times))

    def set_state(self, state: State) -> None:
        super().set_state(state)
        self._given = -1


def _counts_as_tf_data(source: Stage) -> bool:
    """A run that goes on from a state of version 1 keeps the orders that it would have had."""
    return any(each.deal is not None for each in epochs_of(source))


@dataset_kernel("RepeatDataset")
def repeat_dataset(input_dataset: Tensor, count: Tensor) -> Stage:
    source, passes = as_stage(input_dataset), scalar(count, "count")

    def make_index() -> Index:
        lap = index_of(source).length
        into = index_into(
            source, lambda n: count_repeated(n, passes), lambda x: x % lap if lap > 0 else x
        )
        return into()

    return Stage(
        lambda: Repeat.over(source, passes),
        count_repeated(source.cardinality, passes),
        element_at=lambda index: source.get(index % source.cardinality),
        make_index=make_index,
        kind="ForeverRepeat" if passes < 0 else "FiniteRepeat" if passes else "EmptyRepeat",
    )


def _rule_for(kept: Callable[[Offsets, Offsets], tuple[Offsets, Offsets]]) -> Kernel:
    """`kept` takes each dataset's length and the part that its count covers.

    It gives the first element that is kept, and how many are.
    """

    def expand(count: int, datasets: Batched, counts: Batched) -> Contents | None:
        contents, stated = contents_of(datasets, count), numbers_of(counts, count)
        if contents is None or stated is None:
            return None
        lengths = contents.lengths
        firsts, lengths = kept(lengths, np.where(stated < 0, lengths, np.minimum(stated, lengths)))
        return contents.spans(contents.splits[:-1] + firsts, lengths)

    def rule(run: Kernel, datasets: Batched, counts: Batched) -> Datasets | None:
        return (
            Datasets.checked(run, expand, datasets, counts) if element_shape(counts) == () else None
        )

    return rule


block_rule("TakeDataset")(_rule_for(lambda lengths, covered: (0 * lengths, covered)))
block_rule("SkipDataset")(_rule_for(lambda lengths, covered: (covered, lengths - covered)))
