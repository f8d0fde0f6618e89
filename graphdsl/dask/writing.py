"""Writes one record file for each shard."""

from __future__ import annotations

import os

from distributed import Client

from graphdsl.building.hints import Text
from graphdsl.dask.jobs import Job, Shard
from graphdsl.data.dataset import Dataset
from graphdsl.data.paths import OnePath
from graphdsl.ops_defs import errors
from graphdsl.ops_defs.filesystem import files
from graphdsl.records import writing
from graphdsl.records.targets import compression_for, shard_paths, target_path


def write_records(
    path: OnePath,
    dataset: Dataset,
    *,
    shards: int,
    compression_type: Text | None = None,
    batched: bool = False,
    client: Client | None = None,
) -> list[str]:
    """As `graphdsl.write_records`, but file `i` holds shard `i`, and a worker writes it.

    The files appear only when all are whole. The shard of a worker that dies is written again.
    """
    target = target_path(path)
    compression = compression_for(target, compression_type)
    paths = shard_paths(target, shards)
    job = Job(dataset, shards, client)
    job.expect_end()
    # A worker's current folder may be another.
    places = paths if files.is_remote(target) else list(map(os.path.abspath, paths))
    with files.written_together(places) as drafts, job.running():
        futures = [
            job.submit(_write_shard, number, draft, compression, batched)
            for number, draft in enumerate(drafts)
        ]
        job.client.gather(futures)
        if not all(map(files.exists, drafts)):
            raise errors.FailedPreconditionError(
                f"{files.display_path(target)}: the workers wrote files that this process cannot "
                "see; write to a shared folder, or to a URL such as gs:// or s3://"
            )
    return list(map(os.fsdecode, paths))


def _write_shard(shard: Shard, draft: bytes, compression: bytes, batched: bool) -> None:
    with iter(shard.build()) as elements:
        writing.write_records(draft, elements, compression_type=compression, batched=batched)
