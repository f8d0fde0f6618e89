"""`write_records`."""

from __future__ import annotations

import os
from collections.abc import Iterable, Mapping, Sequence
from contextlib import ExitStack
from typing import Any

from graphdsl.building.hints import Text
from graphdsl.data.paths import OnePath
from graphdsl.executor.formats.tfrecord.writer import RecordFileWriter
from graphdsl.ops_defs.errors import InvalidArgumentError
from graphdsl.ops_defs.filesystem import files
from graphdsl.ops_defs.strings import Strings
from graphdsl.records.encoding import Encoder, is_columns, is_listed
from graphdsl.records.targets import compression_for, shard_paths, target_path


def write_records(
    path: OnePath,
    data: Mapping[str, Any] | Iterable[Any],
    *,
    shards: int | None = None,
    compression_type: Text | None = None,
    batched: bool = False,
) -> list[str]:
    """Writes TFRecord files, all of them whole or none at all, and gives their paths.

    A dict becomes an Example: bools and integers as int64, floats as float32, `str` as UTF-8, an
    array as its values in row order, and None as a missing key. What would lose more than a
    shape or a float's last decimals is refused, and so are floats that only those tell apart.

    Args:
        data: a dict of columns, whose first axis is the record, or any iterable of dicts or of
            `bytes`, such as a `Dataset`. `bytes` are written as they are.
        shards: so many files, named as in `train-00000-of-00004.tfrecord`. Columns and lists are
            cut into runs, which keeps their order; other iterables are dealt out in turn.
        compression_type: `"GZIP"`, `"ZLIB"` or `""`. By default, GZIP if the name ends in `.gz`.
        batched: each item of `data` is a batch: a dict of columns, or a vector of `bytes`.
    """
    target = target_path(path)
    compression = compression_for(target, compression_type)
    records = _encoded(data, batched)
    if shards is None:
        _write([target], compression, records)
        return [os.fsdecode(target)]
    paths = shard_paths(target, shards)
    with files.written_together(paths) as drafts:
        _write(drafts, compression, records)
    return list(map(os.fsdecode, paths))


def _encoded(data: Any, batched: bool) -> Strings | Iterable[Strings]:
    """All records at once if they are in memory already, and else block by block."""
    if is_columns(data) or (is_listed(data) and not batched):
        return Encoder().batch(data, is_last=True)
    if isinstance(data, (str, bytes, bytearray)) or not isinstance(data, Iterable):
        raise InvalidArgumentError(
            f"wanted a dict of columns or an iterable of records, found {data!r:.80}; "
            "put a single record in a list"
        )
    return Encoder().blocks(data, batched=batched)


def _write(
    paths: Sequence[bytes], compression: bytes, records: Strings | Iterable[Strings]
) -> None:
    shards = len(paths)
    if isinstance(records, Strings):
        for index, path in enumerate(paths):
            start, stop = (len(records) * each // shards for each in (index, index + 1))
            with RecordFileWriter(path, compression) as writer:
                writer.write(records[start:stop])
        return
    with ExitStack() as stack:
        writers = [stack.enter_context(RecordFileWriter(path, compression)) for path in paths]
        dealt = 0
        for block in records:
            for first in range(min(shards, len(block))):
                writers[(dealt + first) % shards].write(block[first::shards])
            dealt += len(block)
