"""Holds Python's exit back until our threads have left their work.

Python ends a daemon thread where it next asks for the interpreter's lock. Within a C++ loop, as
numpy and the codecs have them, that aborts the whole process.
"""

from __future__ import annotations

import atexit
import os
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

# In seconds. A kernel always returns, but a user's function or a server may not.
_PATIENCE_WITH_KERNELS = 30.0
_PATIENCE_WITH_WAITS = 1.0
_LOOK_EVERY = 0.002


class Exit:
    """Once it `has_begun`, work ahead of need is cancelled, and none starts."""

    def __init__(self) -> None:
        self.has_begun = False
        self._patience: dict[int, float] = {}  # for each thread at work

    @contextmanager
    def held_back(self, *, may_wait: bool) -> Iterator[None]:
        thread = threading.get_ident()
        self._patience[thread] = _PATIENCE_WITH_WAITS if may_wait else _PATIENCE_WITH_KERNELS
        try:
            yield
        finally:
            self._patience.pop(thread, None)

    def _begin(self) -> None:
        self.has_begun, start = True, time.monotonic()
        while time.monotonic() - start < max(self._patience.copy().values(), default=0.0):
            time.sleep(_LOOK_EVERY)


EXIT = Exit()
atexit.register(EXIT._begin)

if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=EXIT._patience.clear)
