"""Long jobs keep their memory, threads and files flat."""

import os
import threading

import numpy as np
import pytest

import graphdsl as gd
from tests.children import in_child, memory, needs_linux, renew_patience
from tests.support import ends

pytestmark = needs_linux
slow = pytest.mark.slow


@pytest.fixture(autouse=True)
def empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def stream(passes):
    ops = gd.Ops()
    specs = {"n": gd.Fixed(gd.int64), "word": gd.Fixed(gd.string)}
    records = ops.data.from_tfrecords(["records.gz"] * passes).shuffle(10_000, seed=1)
    batches = records.map(lambda each: ops.io.parse_features(each, specs)).batch(1000).prefetch()
    peaks = [memory("VmHWM") for _ in batches]
    assert len(peaks) == passes * 100
    print(peaks[len(peaks) // 4], peaks[-1])


@pytest.mark.parametrize("passes", [10, pytest.param(100, marks=slow)])
def test_records_stream_in_flat_memory(passes):
    numbers = np.arange(100_000)
    gd.write_records("records.gz", {"n": numbers, "word": numbers.astype(str)})
    early, last = map(int, in_child(stream, passes).split())
    assert last < 150 << 20
    assert last - early < 10 << 20


def open_and_close(rounds):
    ops = gd.Ops()
    records = ops.data.from_tfrecords("records.gz")
    ahead = records.map_python(len, gd.TensorSpec(gd.int64), num_parallel_calls=2).prefetch()
    files = ops.io.queue(gd.string)
    fill, read = (
        files.enqueue("records.gz"),
        ops.io.reader(ops.io.whole_file_reader(), files).read(),
    )
    handle = ops.data.iterator(output_types=[gd.string])
    start, element = (
        ops.data.make_iterator(records.handle, handle),
        ops.data.iterator_get_next(handle),
    )

    def use(dataset):
        with gd.Session(ops.graph) as session:
            session.run([fill, start])
            session.run([read, element])
        with iter(dataset) as closed:
            next(closed)
        next(iter(dataset))  # which is only dropped

    def held():
        for thread in threading.enumerate():
            if thread is not threading.current_thread():
                ends(thread)
        return threading.active_count(), len(os.listdir("/proc/self/fd"))

    before = held()
    for _ in range(20):
        use(ahead)
    warm = memory("VmRSS")
    for number in range(rounds):
        use(ahead if number % 2 else records)
        renew_patience()
    assert held() == before
    assert memory("VmRSS") - warm < 10 << 20


@pytest.mark.parametrize("rounds", [200, pytest.param(10_000, marks=slow)])
def test_sessions_and_iterators_leave_no_thread_or_file(rounds):
    gd.write_records("records.gz", [b"a record"] * 100)
    in_child(open_and_close, rounds)
