"""Whatever graphdsl writes appears whole or not at all."""

import os
import signal
from pathlib import Path

import pytest

import graphdsl as gd
from tests.children import cap, in_child, needs_linux, started
from tests.support import fails

pytestmark = needs_linux

RECORDS = [os.urandom(1100) for _ in range(100)]
OLD = b"the old contents"


def run(op):
    with gd.Session(op.graph) as session:
        session.run(op)


def save(path):
    ops = gd.Ops()
    ops.constant(RECORDS)
    ops.graph.save(path)


def records():
    return gd.Ops().data.from_tensor_slices(RECORDS)


# Each is keyed by the file that it makes, which is larger than 100 kB.
WRITERS = {
    "file": lambda: run(gd.Ops().io.write_file("file", b"".join(RECORDS))),
    "graph.pb": lambda: save("graph.pb"),
    "graph.pbtxt": lambda: save("graph.pbtxt"),
    "dataset": lambda: run(records().to_tfrecord("dataset")),
    "dataset.gz": lambda: run(records().to_tfrecord("dataset.gz", "GZIP")),
    "records": lambda: gd.write_records("records", RECORDS),
    "records.gz": lambda: gd.write_records("records.gz", RECORDS),
    "shard-00001-of-00002": lambda: gd.write_records("shard", [b"", *RECORDS * 2], shards=2),
    "cache.graphdsl-cache": lambda: list(records().cache("cache")),
}
REPLACED = [name for name in WRITERS if not name.startswith("cache")]


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in REPLACED:
        Path(name).write_bytes(OLD)
    return tmp_path


def contents(folder, pattern="*"):
    return {path.name: path.read_bytes() for path in folder.glob(pattern)}


def write_to_a_full_disk():
    for room in (0, 5000, 109_000):
        cap(FSIZE=room)
        for name, write in WRITERS.items():
            with fails("RESOURCE_EXHAUSTED", name.partition("-")[0]):
                write()


def test_a_full_disk_keeps_the_old_files_and_leaves_nothing_else(folder):
    in_child(write_to_a_full_disk)
    assert contents(folder) == dict.fromkeys(REPLACED, OLD)


def die_within_each_write():
    """The system kills a process that writes past its limit, so no handler can tidy up."""
    for write in WRITERS.values():
        if not (child := os.fork()):
            signal.signal(signal.SIGXFSZ, signal.SIG_DFL)
            cap(FSIZE=50_000, CORE=0)
            write()
            os._exit(0)
        assert os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]) == -signal.SIGXFSZ


def test_a_killed_writer_keeps_the_old_files_and_hinders_no_later_one(folder):
    in_child(die_within_each_write)
    assert contents(folder, "[!.]*") == dict.fromkeys(REPLACED, OLD)
    assert len(list(folder.glob(".*.partial"))) >= len(WRITERS)
    for name, write in WRITERS.items():
        write()
        assert Path(name).stat().st_size > 100_000


def cached(offset):
    numbers = gd.Ops().data.range(offset, offset + 50_000).cache("cache")
    return numbers.batch(10_000)


def fill_half_and_wait():
    iterator = iter(cached(0))
    print(next(iterator)[0], next(iterator)[0], flush=True)
    input()


def test_half_a_cache_is_never_read_while_its_writer_lives_or_after(folder):
    with started(fill_half_and_wait) as child:
        assert child.stdout.readline() == "0 10000\n"
        assert next(iter(cached(1)))[0] == 1
    assert any(contents(folder, ".*.partial").values())
    assert not Path("cache.graphdsl-cache").exists()
    assert [batch[0] for batch in cached(2)] == [2, 10_002, 20_002, 30_002, 40_002]
    assert Path("cache.graphdsl-cache").exists()  # only now


def test_a_cache_that_is_cut_anywhere_is_data_loss(folder):
    dataset = gd.Ops().data.range(3).cache("cache")
    assert list(dataset) == [0, 1, 2]
    whole = (path := Path("cache.graphdsl-cache")).read_bytes()
    for size in range(len(whole)):
        path.unlink()
        path.write_bytes(whole[:size])
        with fails("DATA_LOSS", "cache.graphdsl-cache"):
            list(dataset)
