import subprocess
import sys
import threading

import numpy as np

import graphdsl as gd
from graphdsl.executor.scheduling import deadlines
from graphdsl.executor.scheduling.pool import POOL
from graphdsl.ops_defs.errors import CancelledError
from tests.children import PATIENCE, ROOT, in_child


def leave_a_thread_in_a_kernel():
    has_started, numbers = threading.Event(), np.arange(100_000)

    def work():
        deadlines.work_for(deadlines.Lifetime(), deadlines.Lifetime())
        try:
            while True:
                has_started.set()
                np.unique(numbers)  # a C++ loop that drops Python's lock
                deadlines.check_deadline()
        except CancelledError:
            print("cancelled")

    assert POOL.start(work, cores=1)
    has_started.wait()


def test_the_exit_cancels_work_and_waits_for_it():
    assert in_child(leave_a_thread_in_a_kernel) == "cancelled\n"


def printed_by(program):
    command = [sys.executable, "-c", program]
    return subprocess.check_output(command, cwd=ROOT, text=True, timeout=PATIENCE)


def test_a_read_that_never_returns_does_not_hold_the_exit():
    program = """
import threading, graphdsl as gd
def numbers():
    yield 1
    threading.Event().wait()
elements = iter(gd.Ops().data.from_generator(numbers, gd.TensorSpec(gd.int64)).prefetch(2))
print(next(elements))
"""
    assert printed_by(program) == "1\n"


def test_a_later_exit_handler_reads_without_threads():
    program = """
import atexit
atexit.register(lambda: print(sum(numbers)))
import graphdsl as gd
numbers = gd.Ops().data.from_generator(lambda: range(100), gd.TensorSpec(gd.int64)).prefetch(2)
print(sum(numbers))
"""
    assert printed_by(program) == "4950\n4950\n"


def test_work_is_left_to_its_reader_if_no_thread_can_start(ops, monkeypatch):
    def refuse(_):
        raise RuntimeError("can't start new thread")

    monkeypatch.setattr(threading.Thread, "start", refuse)
    monkeypatch.setattr(POOL, "_idle", [])
    numbers = ops.data.from_generator(lambda: range(5), gd.TensorSpec(gd.int64))
    assert list(numbers.prefetch(2)) == [0, 1, 2, 3, 4]
