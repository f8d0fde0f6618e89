"""Runs a test module's function in a new process, which may be capped, signalled or killed."""

import faulthandler
import os
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent
PATIENCE = 120  # seconds after which a child counts as hung, even on a busy machine

needs_linux = pytest.mark.skipif(sys.platform != "linux", reason="it uses /proc and rlimits")


@contextmanager
def started(function, *arguments):
    """The running child, with pipes of text. The arguments travel as their `repr`."""
    file, name = function.__code__.co_filename, function.__name__
    program = f"import runpy; runpy.run_path({file!r})[{name!r}](*{arguments!r})"
    watchdog = f"import faulthandler; faulthandler.dump_traceback_later({PATIENCE}, exit=True)"
    with subprocess.Popen(
        [sys.executable, "-c", f"{watchdog}; {program}"],
        # An arena for each thread would take address space, which some children cap.
        env=os.environ
        | {"PYTHONPATH": str(ROOT), "OPENBLAS_NUM_THREADS": "1", "MALLOC_ARENA_MAX": "1"},
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        text=True,
    ) as child:
        try:
            yield child
        finally:
            child.kill()


def in_child(function, *arguments):
    """What the function prints. It must return."""
    with started(function, *arguments) as child:
        printed, _ = child.communicate()
    assert child.returncode == 0, "the child failed; its traceback is in the captured stderr"
    return printed


def renew_patience():
    """A child with long work calls this as it gets on, so that slow is not taken for hung."""
    faulthandler.dump_traceback_later(PATIENCE, exit=True)


def memory(kind):
    """Bytes of this process: `VmSize`, `VmRSS`, or `VmHWM` for the most that was ever resident."""
    fields = dict(line.split(":", 1) for line in Path("/proc/self/status").read_text().splitlines())
    return int(fields[kind].split()[0]) << 10


def cap(**limits):
    """Lowers this process's limits, such as `NOFILE=64`."""
    import resource

    for name, value in limits.items():
        kind = getattr(resource, f"RLIMIT_{name}")
        resource.setrlimit(kind, (value, resource.getrlimit(kind)[1]))


def cap_work(*, megabytes, seconds):
    """Allows so much more memory, and so many more seconds of processor time."""
    used = os.times()
    cap(AS=memory("VmSize") + (megabytes << 20), CPU=int(used.user + used.system) + 1 + seconds)
