"""Times Parquet against pyarrow's own batches, and `global_shuffle` against a read in order.

Each runs on two amounts of data. The exit status is 1 if a ratio misses its target, or if the peak
of memory grows with the data. It needs no TensorFlow.
"""

from __future__ import annotations

import argparse
import hashlib
import multiprocessing
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from itertools import islice
from pathlib import Path
from statistics import median
from typing import Any, NamedTuple

import numpy as np

import graphdsl as gd
from benchmarks.passes import Element
from benchmarks.schemas import BATCH, BIG_BATCH, COLUMNS
from benchmarks.worker import as_bytes, peak_megabytes

Side = Callable[[Path], Iterator[Element]]

_ROUNDS = 5
_GROUP_ROWS = 200 * BATCH
_RECORD_BYTES = 100_000
_FLAT = 1.25  # how many times the memory of the smaller run the larger one may take


def _write_parquet(path: Path, scale: float) -> None:
    import pyarrow
    from pyarrow import parquet

    random = np.random.default_rng(0)
    words = pyarrow.array([b"word-%d" % n for n in range(5000)])
    makers: dict[str, Callable[[], Any]] = {
        "i": lambda: random.integers(0, 10**6, _GROUP_ROWS),
        "f": lambda: random.random(_GROUP_ROWS),
        "s": lambda: words.take(random.integers(0, len(words), _GROUP_ROWS)),
    }
    group = pyarrow.table({name: makers[kind]() for name, kind in COLUMNS.items()})
    with parquet.ParquetWriter(path, group.schema) as writer:
        for _ in range(max(1, round(4 * scale))):
            writer.write_table(group)


def _our_batches(path: Path) -> Iterator[Element]:
    return (list(batch.values()) for batch in gd.Ops().data.from_parquet(path).batch(BATCH))


def _pyarrow_batches(at_once: int, path: Path) -> Iterator[Element]:
    """`at_once` batches become numpy together."""
    from pyarrow import parquet

    for rows in parquet.ParquetFile(path).iter_batches(at_once * BATCH):
        arrays = [column.to_numpy(zero_copy_only=False) for column in rows.columns]
        for start in range(0, len(rows), BATCH):
            yield [array[start : start + BATCH] for array in arrays]


def _write_records(path: Path, scale: float) -> None:
    filling = np.random.default_rng(0).bytes(_RECORD_BYTES - 8)
    gd.write_records(path, (n.to_bytes(8) + filling for n in range(max(1, round(1000 * scale)))))


def _records(is_shuffled: bool, path: Path) -> Iterator[Element]:
    records = gd.Ops().data.from_tfrecords(path)
    records = records.global_shuffle(seed=0) if is_shuffled else records
    return ([batch] for batch in records.batch(BIG_BATCH))


def _digest_in_order(batches: Iterator[Element]) -> list[bytes]:
    return [hashlib.sha256(as_bytes(batch)).digest() for batch in batches]


def _digest_in_any_order(batches: Iterator[Element]) -> list[bytes]:
    return sorted(hashlib.sha256(record).digest() for [batch] in batches for record in batch)


class Race(NamedTuple):
    """`ours` should run at `target` times the fastest of `theirs`, with the same results."""

    rival: str
    target: float
    write: Callable[[Path, float], None]
    digest: Callable[[Iterator[Element]], list[bytes]]
    ours: Side
    theirs: list[Side]


RACES = {
    "parquet": Race(
        "pyarrow's batches",
        0.8,
        _write_parquet,
        _digest_in_order,
        _our_batches,
        [partial(_pyarrow_batches, 1), partial(_pyarrow_batches, 50)],
    ),
    "global_shuffle": Race(
        "a read in order",
        0.5,
        _write_records,
        _digest_in_any_order,
        partial(_records, True),
        [partial(_records, False)],
    ),
}


def _seconds(side: Side, path: Path, clock: Callable[[], float]) -> float:
    start = clock()
    for _ in side(path):
        pass
    return clock() - start


def _ratio(race: Race, path: Path, clock: Callable[[], float]) -> float:
    race.digest(islice(race.theirs[0](path), 1))  # so that no import is timed
    rival = min(race.theirs, key=lambda side: _seconds(side, path, clock))
    if not (digest := race.digest(race.ours(path))) or digest != race.digest(rival(path)):
        raise ValueError(f"the results differ from those of {race.rival}")
    return median(
        _seconds(rival, path, clock) / _seconds(race.ours, path, clock) for _ in range(_ROUNDS)
    )


def _peak_of(side: Side, path: Path) -> float:
    _seconds(side, path, time.perf_counter)
    return peak_megabytes()


def _in_new_process(work: Callable[..., Any], *arguments: Any) -> Any:
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(work, *arguments).result()


def _shortfalls(name: str, scale: float, clock: Callable[[], float]) -> Iterator[str]:
    race, peaks = RACES[name], []
    for factor in (1, 10):
        with tempfile.TemporaryDirectory() as folder:
            _in_new_process(race.write, path := Path(folder, "data"), scale * factor)
            ratio = _in_new_process(_ratio, race, path, clock)
            peaks.append(_in_new_process(_peak_of, race.ours, path))
            line = f"{name}, {path.stat().st_size / 1e6:.0f} MB: {ratio:.2f} times {race.rival}"
        print(f"{line}, in {peaks[-1]:.0f} MB of memory", flush=True)
        if ratio < race.target:
            yield f"{line}, not {race.target}"
    if peaks[1] > _FLAT * peaks[0]:
        yield f"{name} takes {peaks[1] / peaks[0]:.2f} times the memory at ten times the data"


def main() -> int:
    parser = argparse.ArgumentParser("python -m benchmarks.sources", description=__doc__)
    parser.add_argument("--only", choices=RACES)
    parser.add_argument("--scale", type=float, default=1.0, help="multiplies the amount of data")
    parser.add_argument("--cpu", action="store_true", help="CPU time, for a machine that is busy")
    options = parser.parse_args()
    clock = time.process_time if options.cpu else time.perf_counter
    names = [options.only] if options.only else RACES
    problems = [each for name in names for each in _shortfalls(name, options.scale, clock)]
    print("", *problems or ["every target is met"], sep="\n")
    return int(bool(problems))


if __name__ == "__main__":
    sys.exit(main())
