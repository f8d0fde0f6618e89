"""Holds a fork back until none of our threads is within a read.

A child has none of its parent's threads, so a lock that one of them held would stay locked there.
"""

from __future__ import annotations

import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager

_PATIENCE = 5.0  # in seconds, since a read may never return

_changed = threading.Condition()
_reading: set[int] = set()


@contextmanager
def no_fork() -> Iterator[None]:
    with _changed:
        _reading.add(threading.get_ident())
    try:
        yield
    finally:
        with _changed:
            _reading.discard(threading.get_ident())
            _changed.notify_all()


def _before_fork() -> None:
    _changed.acquire()
    _changed.wait_for(lambda: _reading <= {threading.get_ident()}, _PATIENCE)


def _in_child() -> None:
    _reading.clear()
    _changed.release()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(
        before=_before_fork, after_in_parent=_changed.release, after_in_child=_in_child
    )
