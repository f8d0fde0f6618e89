"""The methods that choose, order and repeat elements, and leave each as it is."""

from __future__ import annotations

import os
import secrets
from typing import Any, Self, TypeAlias

from graphdsl.building.hints import Text
from graphdsl.building.operands import Operand
from graphdsl.building.python_numbers import whole_number
from graphdsl.building.seeds import seed_pair
from graphdsl.data.base import DatasetBase, all_or_nothing
from graphdsl.data.indexable import expect_index
from graphdsl.data.sharding.shares import expect_no_share, share_of
from graphdsl.data.sharding.wishes import Split
from graphdsl.executor.tuning import Tuning
from graphdsl.ops_defs.dtypes import TInt64
from graphdsl.ops_defs.errors import InvalidArgumentError
from graphdsl.ops_defs.families.datasets.subsets import check_shard
from graphdsl.ops_defs.filesystem.names import path_input

Count: TypeAlias = int | Operand[TInt64]

AUTOTUNE = -1


class Selecting(DatasetBase):
    @all_or_nothing
    def take(self, count: Count, name: str | None = None) -> Self:
        """The first `count` elements, or all if it is -1."""
        return self._then("TakeDataset", count, name=name)

    @all_or_nothing
    def skip(self, count: Count, name: str | None = None) -> Self:
        """All but the first `count` elements, or none if it is -1."""
        return self._then("SkipDataset", count, name=name)

    @all_or_nothing
    def repeat(self, count: Count | None = None, name: str | None = None) -> Self:
        """`count` epochs, one after another, or epochs without end."""
        return self._then("RepeatDataset", -1 if count is None else count, name=name)

    @all_or_nothing
    def shard(self, num_shards: Count, index: Count, name: str | None = None) -> Self:
        """Every `num_shards`-th element, from the one at `index`."""
        return self._then("ShardDataset", num_shards, index, name=name)

    @all_or_nothing
    def auto_shard(self, num_shards: int, index: int, *, by_record: bool = False) -> Self:
        """The share of one of `num_shards` ranks or workers. Each record is in exactly one share.

        Unlike `shard`, it splits near the source, so that no shard does the work of another: by
        file, or by record if there are fewer files than shards. A shard starts at the first epoch,
        and fills its own batches, shuffle buffers and caches. A sole shard is the dataset itself.
        A pipeline that cannot be split safely is refused, and so is one that is a share already.

        Args:
            by_record: splits by record however many files there are. Every shard then reads all
                the files, but the shares are even.
        """
        shards, own = whole_number(num_shards, "num_shards", 1), whole_number(index, "index", 0)
        check_shard(shards, own)
        self._expect_top_level()
        if shards > 1:
            expect_no_share(self, "call auto_shard once, with the number of all ranks and workers")
        return share_of(self, Split(shards, own, by_record, salt=secrets.randbits(63)))

    @all_or_nothing
    def shuffle(
        self,
        buffer_size: Count,
        seed: Count | None = None,
        reshuffle_each_iteration: bool = True,
        name: str | None = None,
    ) -> Self:
        """Draws each element from a buffer of the next ones. A seed gives tf.data's order."""
        generator = self._add("DummySeedGenerator", []).output
        return self._then(
            "ShuffleDatasetV3",
            buffer_size,
            *seed_pair(seed),
            generator,
            name=name,
            reshuffle_each_iteration=reshuffle_each_iteration,
        )

    @all_or_nothing
    def global_shuffle(
        self,
        seed: Count | None = None,
        reshuffle_each_iteration: bool = True,
        name: str | None = None,
    ) -> Self:
        """All elements in a new random order for each epoch, with no buffer.

        It reads them by index, which each stage before it must keep: a `map` or a `batch` does,
        and a `filter` does not. A seed gives tf.data's order.
        """
        expect_index(self)
        generator = self._add("DummySeedGenerator", []).output
        return self._then(
            "GlobalShuffleDataset",
            *seed_pair(seed),
            generator,
            name=name,
            reshuffle_each_iteration=reshuffle_each_iteration,
        )

    @all_or_nothing
    def unique(self, name: str | None = None) -> Self:
        """Each distinct element once. Elements are scalar integers or strings."""
        return self._then("UniqueDataset", name=name)

    @all_or_nothing
    def ignore_errors(self, log_warning: bool = False, name: str | None = None) -> Self:
        """Drops the elements that fail. After a damaged record it goes on with the next file."""
        return self._then("IgnoreErrorsDataset", name=name, log_warning=log_warning)

    @all_or_nothing
    def cache(
        self, filename: Text | os.PathLike[str] | Operand[Any] = "", name: str | None = None
    ) -> Self:
        """Keeps the elements of the first whole epoch, in memory or in a file, for later ones."""
        memory = self._add("DummyMemoryCache", []).output
        return self._then("CacheDatasetV2", path_input(filename), memory, name=name)

    @all_or_nothing
    def prefetch(self, buffer_size: Count = AUTOTUNE, name: str | None = None) -> Self:
        """Works ahead on another thread while the consumer is busy."""
        return self._then("PrefetchDataset", buffer_size, name=name)

    @all_or_nothing
    def assert_cardinality(self, expected_cardinality: Count, name: str | None = None) -> Self:
        """States the length, so that `len` works. Iterating fails where it turns out wrong."""
        return self._then("AssertCardinalityDataset", expected_cardinality, name=name)

    @all_or_nothing
    def non_serializable(self, name: str | None = None) -> Self:
        """The same elements, from a dataset that refuses to give its state or be pickled."""
        return self._then("NonSerializableDataset", name=name)

    def options(self) -> Tuning:
        return self._tuning

    def with_options(self, options: Tuning) -> Self:
        """The same pipeline, run with these block sizes and rewrites. So are those built on it."""
        if not isinstance(options, Tuning):
            raise InvalidArgumentError(f"options must be a graphdsl.Tuning, but is {options!r:.80}")
        dataset = type(self)(self.handle, self.element_spec)
        dataset._tuning, dataset._sources = options, self._sources
        dataset._set_epochs(self._get_epochs())
        return dataset
