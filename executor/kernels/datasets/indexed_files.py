"""Datasets of files that have a length and can read a range."""

from __future__ import annotations

import json
from collections.abc import Collection, Sequence
from functools import cache, partial

from graphdsl.executor.formats.indexed.openers import record_opener
from graphdsl.executor.kernels.datasets.span_cursors import Spans
from graphdsl.executor.kernels.datasets.span_turns import Turns
from graphdsl.executor.kernels.files import listed_paths
from graphdsl.executor.pipeline.orders import counting
from graphdsl.executor.pipeline.stages import Cursor, Stage, dataset_kernel
from graphdsl.executor.plan.runtime import Runtime
from graphdsl.ops_defs.errors import InvalidArgumentError
from graphdsl.ops_defs.families.datasets.indexed_files import check_shapes, count_in
from graphdsl.ops_defs.shapes import Shape
from graphdsl.ops_defs.strings import Offsets, Strings
from graphdsl.ops_defs.tensors import Tensor, dtype_of


def _paths_and_count(names: Strings, lengths: Offsets, spans: Offsets) -> tuple[list[bytes], int]:
    check_shapes(Shape(names.shape), Shape(lengths.shape), Shape(spans.shape))
    return list(listed_paths(names, "filenames")), count_in(lengths, spans)


@dataset_kernel("ArrayRecordDataset")
def array_record_dataset(
    filenames: Strings, lengths: Offsets, spans: Offsets, *, runtime: Runtime
) -> Stage:
    paths, count = _paths_and_count(filenames, lengths, spans)
    return Spans(paths, record_opener(b"array_record"), runtime, lengths, spans).stage(count)


@dataset_kernel("TFDSDataset")
def tfds_dataset(
    filenames: Strings,
    lengths: Offsets,
    spans: Offsets,
    *,
    runtime: Runtime,
    file_format: bytes,
    cycle_length: int,
    block_length: int,
) -> Stage:
    paths, count = _paths_and_count(filenames, lengths, spans)
    shards = Spans(paths, record_opener(file_format), runtime, lengths, spans)
    if cycle_length == 1 or len(shards.stated) < 2:
        return shards.stage(count)
    turns = cache(lambda: Turns(shards.sizes.tolist(), cycle_length, block_length))

    def open() -> Cursor:
        index = shards.index(turns(), streams=True)
        return index.open(counting(index.count))

    return Stage(
        open,
        count,
        element_at=lambda index: shards.element_at(index, turns()),
        make_index=lambda: shards.index(turns()),
    )


@dataset_kernel("ParquetDataset")
def parquet_dataset(
    filenames: Strings,
    lengths: Offsets,
    spans: Offsets,
    defaults: Sequence[Tensor],
    *,
    runtime: Runtime,
    columns: Sequence[bytes],
) -> Stage:
    from graphdsl.executor.formats.indexed.arrow_columns import Fill, Leaf
    from graphdsl.executor.formats.indexed.parquet import ParquetOpener

    paths, count = _paths_and_count(filenames, lengths, spans)
    leaves, fills = [], []
    for column, default in zip(columns, defaults, strict=True):
        try:
            path, dims, unit, has_default = json.loads(column)
            leaves.append(Leaf(tuple(path), tuple(dims), dtype_of(default), unit))
        except (ValueError, TypeError):
            raise InvalidArgumentError(f"columns cannot hold {column!r:.80}") from None
        fills.append(Fill.of(leaves[-1], default if has_default else None))
    make_opener = partial(ParquetOpener, leaves, fills)

    def with_columns(used: Collection[int]) -> Stage:
        return Spans(paths, make_opener(used), runtime, lengths, spans).stage(count)

    stage = with_columns(range(len(leaves)))
    stage.with_columns, stage.has_columns = with_columns, True
    return stage
