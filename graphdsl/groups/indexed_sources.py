"""The sources of `ops.data` whose files have a length: Parquet, ArrayRecord and TFDS."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import Any, TypeAlias

import numpy as np

from graphdsl.building.operands import Operand
from graphdsl.data import sources
from graphdsl.data.base import all_or_nothing
from graphdsl.data.dataset import Dataset
from graphdsl.data.paths import OnePath, Paths, expand
from graphdsl.data.selecting import Count
from graphdsl.data.tfds.features import paths_named, pruned
from graphdsl.data.tfds.folders import Shards, TfdsInfo, expect_present
from graphdsl.executor.formats.indexed.array_records import ArrayRecordOpener
from graphdsl.executor.provenance.stamps import for_each_file
from graphdsl.generated.groups import DataBuilders
from graphdsl.groups.base import Group
from graphdsl.groups.tfds_decoding import Decoder
from graphdsl.ops_defs.dtypes import STRING, TString
from graphdsl.ops_defs.errors import InvalidArgumentError

Files: TypeAlias = Paths | Operand[TString] | Dataset

_TFDS_CYCLE = _TFDS_BLOCK = 16  # how TFDS interleaves its shards


def read_each(names: Operand[TString] | Dataset, read: Callable[[Any], Dataset]) -> Dataset:
    """For files that are named when the graph runs."""
    if not isinstance(names, Dataset):
        return read(names)
    if getattr(names.element_spec, "dtype", None) is not STRING:
        raise InvalidArgumentError(f"wanted a dataset of paths, found {names!r}")
    return names.flat_map(read)


class IndexedSources(DataBuilders, Group):
    @all_or_nothing
    def from_parquet(
        self,
        files: Files,
        *,
        select: Sequence[str] | None = None,
        defaults: Mapping[str, Any] | None = None,
        like: Paths | None = None,
    ) -> Dataset:
        """One dict for each row of Parquet files. A list is a vector, and a struct is a dict.

        Columns that the next `map` does not use are not read. A null is NaN in a column of floats,
        and an error in any other. It needs the extra `parquet`.

        Args:
            select: the columns to read, in place of all. `"a.b"` is a field of a struct.
            defaults: what the nulls of some columns become. A null list then becomes empty.
            like: a file with the same columns, where `files` is an operand or a dataset.
        """
        from graphdsl.data.parquet import plan_parquet

        def read(names: Any, **ranges: Any) -> Dataset:
            added = self._add("ParquetDataset", [names, plan.defaults], plan.attrs | ranges)
            return Dataset(added.output, plan.spec)

        if not isinstance(files, (Operand, Dataset)):
            plan = plan_parquet(paths := expand(files), select, defaults)
            return read(paths, **plan.ranges)
        if like is None:
            raise InvalidArgumentError(
                "the files are named only when the graph runs, so their columns are not known; "
                "pass one such file as like="
            )
        plan = plan_parquet(expand(like), select, defaults)
        return read_each(files, read)

    @all_or_nothing
    def from_array_records(self, files: Files) -> Dataset[Operand[TString]]:
        """The records of ArrayRecord files. It needs the extra `tfds`."""

        def read(names: Any, **attrs: Any) -> Dataset:
            return Dataset(self._add("ArrayRecordDataset", [names], attrs).output)

        if isinstance(files, (Operand, Dataset)):
            return read_each(files, read)
        paths, opener = expand(files), ArrayRecordOpener()
        lengths = for_each_file(lambda path: opener(path).count(), paths, paths)
        spans = [n for file, length in enumerate(lengths) for n in (file, 0, length)]
        return read(paths, lengths=lengths, spans=spans)

    def tfds_info(self, folder: OnePath) -> TfdsInfo:
        """The `name`, `version`, `splits` and `label_names` of a prepared TFDS dataset."""
        return TfdsInfo(folder)

    @all_or_nothing
    def from_tfds(
        self,
        folder: OnePath,
        split: str | None = None,
        *,
        shuffle_files: bool = False,
        seed: Count | None = None,
        select: Sequence[str] | None = None,
        skip_decoding: Sequence[str] = (),
    ) -> Dataset:
        """The examples of a prepared TFDS dataset, as TFDS gives them and in its order.

        Args:
            folder: the one that holds `dataset_info.json`.
            split: such as `"train"`, `"train[:90%]"` or `"train[-100:]+test"`. A dataset of one
                split needs none.
            shuffle_files: reads the shards in another order in each epoch, which `seed` chooses.
            select: the features to give, in place of all. `"steps/action"` is a nested one.
            skip_decoding: the features that stay as they are stored, such as an image's bytes.
        """
        info = TfdsInfo(folder)
        if split is None and len(info.splits) > 1:
            raise InvalidArgumentError(f"say which split to read, of {list(info.splits)}")
        features = info._features
        undecoded = paths_named(features, skip_decoding, "skip_decoding")
        if select is not None:
            features = pruned(features, paths_named(features, select, "select"))
        decoder = Decoder(self._inner.scope, features, undecoded)
        shards = info._shards("all" if split is None else split)
        expect_present(shards.paths)
        if shuffle_files:
            records = self._in_shuffled_shards(shards, info._file_format, seed)
        else:
            attrs = {
                "file_format": info._file_format,
                "cycle_length": 1 if info._is_ordered else _TFDS_CYCLE,
                "block_length": _TFDS_BLOCK,
                "lengths": shards.lengths,
                "spans": [number for span in shards.spans for number in span],
            }
            records = Dataset(self._inner._add("TFDSDataset", [shards.paths], attrs).output)
        return records.map(decoder.decode_example, name=self.scope.op_name)

    def _in_shuffled_shards(
        self, shards: Shards, file_format: bytes, seed: Count | None
    ) -> Dataset:
        ops = self._inner

        def read_shard(path: Any, span: Any) -> Dataset:
            attrs = {"file_format": file_format}
            return Dataset(ops._add("TFDSShardDataset", [path, span], attrs).output)

        paths = [shards.paths[file] for file, _, _ in shards.spans]
        spans = np.array([(shards.lengths[x], *ends) for x, *ends in shards.spans], np.int64)
        listed = sources.slices(Dataset, ops, (paths, spans)).shuffle(len(paths), seed)
        records: Dataset = listed.interleave(
            read_shard, _TFDS_CYCLE, _TFDS_BLOCK, name="shuffle_files"
        )
        return records.assert_cardinality(int((spans[:, 2] - spans[:, 1]).sum()))
