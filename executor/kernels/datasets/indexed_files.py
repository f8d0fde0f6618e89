"""Datasets of files that have a length and can read a range."""

from __future__ import annotations

import json
from collections.abc import Collection, Sequence
from functools import cache, partial

from graphdsl.executor.formats.indexed.files import Opener
from graphdsl.executor.formats.indexed.openers import record_opener
from graphdsl.executor.kernels.datasets.span_cursors import Spans
from graphdsl.executor.kernels.datasets.span_turns import Turns
from graphdsl.executor.kernels.files import listed_paths
from graphdsl.executor.pipeline.orders import counting
from graphdsl.executor.pipeline.registration import dataset_kernel
from graphdsl.executor.pipeline.stages import Cursor, Stage
from graphdsl.executor.plan.runtime import Runtime
from graphdsl.ops_defs.errors import InvalidArgumentError
from graphdsl.ops_defs.families.datasets.indexed_files import count_in
from graphdsl.ops_defs.shapes import Shape
from graphdsl.ops_defs.strings import Offsets, Strings
from graphdsl.ops_defs.tensors import Tensor, dtype_of


def _spans_of(
    filenames: Strings,
    opener: Opener,
    runtime: Runtime,
    lengths: Sequence[int],
    spans: Sequence[int],
) -> Spans:
    count_in(Shape(filenames.shape), lengths, spans)
    return Spans(listed_paths(filenames, "filenames"), opener, runtime, lengths, spans)


@dataset_kernel("ArrayRecordDataset")
def array_record_dataset(
    filenames: Strings, *, runtime: Runtime, lengths: Sequence[int], spans: Sequence[int]
) -> Stage:
    return _spans_of(filenames, record_opener(b"array_record"), runtime, lengths, spans).stage()


@dataset_kernel("TFDSDataset")
def tfds_dataset(
    filenames: Strings,
    *,
    runtime: Runtime,
    lengths: Sequence[int],
    spans: Sequence[int],
    file_format: bytes,
    cycle_length: int,
    block_length: int,
) -> Stage:
    shards = _spans_of(filenames, record_opener(file_format), runtime, lengths, spans)
    if cycle_length == 1 or len(shards.stated) < 2:
        return shards.stage()
    turns = cache(lambda: Turns(shards.sizes.tolist(), cycle_length, block_length))

    def open() -> Cursor:
        index = shards.index(turns(), streams=True)
        return index.open(counting(index.length))

    return Stage(
        open,
        shards.count,
        element_at=lambda index: shards.element_at(index, turns()),
        make_index=lambda: shards.index(turns()),
    )


@dataset_kernel("TFDSShardDataset")
def tfds_shard_dataset(
    filenames: Strings, span: Offsets, *, runtime: Runtime, file_format: bytes
) -> Stage:
    Shape(span.shape).merge(Shape([3]), "the shape of span and its three numbers")
    length, *ends = span.tolist()
    return _spans_of(filenames, record_opener(file_format), runtime, [length], [0, *ends]).stage()


@dataset_kernel("ParquetDataset")
def parquet_dataset(
    filenames: Strings,
    defaults: Sequence[Tensor],
    *,
    runtime: Runtime,
    lengths: Sequence[int],
    spans: Sequence[int],
    columns: Sequence[bytes],
) -> Stage:
    from graphdsl.executor.formats.indexed.arrow_columns import Fill, Leaf
    from graphdsl.executor.formats.indexed.parquet import ParquetOpener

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
        return _spans_of(filenames, make_opener(used), runtime, lengths, spans).stage()

    stage = with_columns(range(len(leaves)))
    stage.with_columns, stage.has_columns = with_columns, True
    return stage
