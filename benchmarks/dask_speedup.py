"""Times a job that rewrites records as shards, in one process and on the default Dask cluster.

Both sides write the same shards, and their records are compared. The cluster has started and run
the job once before it is timed, so its start is given apart.
"""

from __future__ import annotations

import argparse
import os
import statistics
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import distributed
import numpy as np

import graphdsl as gd
from benchmarks.loaders.data import labelled_photos
from graphdsl import dask
from graphdsl.dask.jobs import local_cluster

_WORDS = 5_000
_WORDS_IN_A_RECORD = 40


def _write_texts(folder: Path, records: int, shards: int) -> None:
    random = np.random.default_rng(0)
    words = [f"word{number}" for number in range(_WORDS)]
    (folder / "words.txt").write_text("\n".join(words))
    phrases = [" ".join(random.choice(words, _WORDS_IN_A_RECORD)) for _ in range(10_000)]
    batches = (
        {"id": ids, "text": [phrases[pick] for pick in random.integers(0, len(phrases), len(ids))]}
        for ids in np.array_split(np.arange(records), 1 + records // 10_000)
    )
    gd.write_records(folder / "in" / "texts.gz", batches, shards=shards, batched=True)


def _tokens(folder: Path) -> gd.Dataset:
    """Parses texts, splits them, and looks up each word."""
    ops = gd.Ops()
    words = ops.lookup.vocabulary(folder / "words.txt")

    def tokenize(records: gd.Operand[gd.TString]) -> dict[str, object]:
        specs = {"id": gd.Fixed(gd.int64), "text": gd.Fixed(gd.string)}
        rows = ops.io.parse_features(records, specs)
        return {"id": rows["id"], "tokens": words.lookup(ops.strings.split(rows["text"]))}

    return ops.data.from_tfrecords(folder / "in" / "*").batch(1024).map(tokenize)


def _write_photos(folder: Path, records: int, shards: int) -> None:
    examples = ({"label": label, "image": photo} for label, photo in labelled_photos(records))
    gd.write_records(folder / "in" / "photos", examples, shards=shards)


def _thumbnails(folder: Path) -> gd.Dataset:
    """Decodes photos, shrinks them, and encodes them again."""
    ops = gd.Ops()

    def shrink(record: gd.Operand[gd.TString]) -> dict[str, object]:
        specs = {"label": gd.Fixed(gd.int64), "image": gd.Fixed(gd.string)}
        row = ops.io.parse_features(record, specs)
        image = ops.image.resize(ops.image.decode_jpeg(row["image"], channels=3), [256, 256])
        return {"label": row["label"], "image": ops.image.encode_jpeg(ops.cast(image, gd.uint8))}

    return ops.data.from_tfrecords(folder / "in" / "*").map(shrink).batch(64)


class Job(NamedTuple):
    records: int
    write: Callable[[Path, int, int], None]
    pipeline: Callable[[Path], gd.Dataset]
    suffix: str  # of the files that it writes


JOBS = {
    "text": Job(1_000_000, _write_texts, _tokens, ".gz"),
    "images": Job(2000, _write_photos, _thumbnails, ".tfrecord"),
}


def _seconds(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def _records(paths: list[str]) -> list[bytes]:
    return list(gd.Ops().data.from_tfrecords(paths))


def _compare(job: Job, folder: Path, workers: int, shards: int, rounds: int) -> None:
    def alone() -> list[str]:
        dataset = job.pipeline(folder)
        paths = []
        for index in range(shards):
            shard = dataset.auto_shard(shards, index)
            paths += gd.write_records(
                folder / "alone" / f"{index}{job.suffix}", shard, batched=True
            )
        return paths

    def on_cluster() -> list[str]:
        path = folder / "cluster" / f"all{job.suffix}"
        return dask.write_records(
            path, job.pipeline(folder), shards=shards, batched=True, client=client
        )

    start = time.perf_counter()
    with local_cluster(workers) as cluster, distributed.Client(cluster) as client:
        print(f"starting the cluster: {time.perf_counter() - start:.2f} s")
        for ours, theirs in zip(alone(), on_cluster(), strict=True):
            if _records([ours]) != _records([theirs]):
                raise SystemExit(f"{ours} and {theirs} hold different records")
        pairs = [(_seconds(alone), _seconds(on_cluster)) for _ in range(rounds)]
    one, many = map(statistics.median, zip(*pairs, strict=True))
    ratios = sorted(first / second for first, second in pairs)
    print(f"one process: {one:.2f} s\n{workers} workers: {many:.2f} s")
    print(f"speed-up: {statistics.median(ratios):.2f} ({ratios[0]:.2f} to {ratios[-1]:.2f})")


def main() -> None:
    parser = argparse.ArgumentParser("python -m benchmarks.dask_speedup", description=__doc__)
    parser.add_argument("--job", choices=JOBS, default="text")
    parser.add_argument("--records", type=int, help="in place of the job's own number")
    parser.add_argument("--workers", type=int, default=2)
    parser.add_argument("--rounds", type=int, default=5, help="the median of them is given")
    options = parser.parse_args()
    job, shards = JOBS[options.job], 2 * options.workers
    records = options.records or job.records
    print(f"{records:,} records, {os.cpu_count()} cores, load {os.getloadavg()[0]:.1f}")
    with tempfile.TemporaryDirectory() as folder:
        job.write(Path(folder), records, shards)
        _compare(job, Path(folder), options.workers, shards, options.rounds)


if __name__ == "__main__":
    main()
