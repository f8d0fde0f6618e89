"""Hands out an iterator's elements, and commits its progress, with no bytecode in between.

Python runs signal handlers and switches threads only between bytecodes. So neither can part the
taking of an element from its count, or a read from the record of it.
"""

from os import getpid
from threading import RLock

from graphdsl.ops_defs.errors import FailedPreconditionError


cdef class Handout:
    cdef readonly object _progress
    cdef readonly bint _is_closed
    cdef list ready
    cdef object feed, lock, process
    cdef bint is_changing

    def __cinit__(self):
        self.ready = []

    def __iter__(self):
        return self

    def __next__(self):
        while not self.ready:
            self.change(self._read_on, True, True)
        return self.ready.pop()

    def _change(self, step, waits=True):
        self.change(step, waits, False)

    def _close(self):
        self._is_closed = True
        self.ready, self.feed, self._progress = [], None, None

    cdef int change(self, step, bint waits, bint only_if_empty) except -1:
        if self.process != getpid():  # a child has no other thread, and shares its files' offsets
            self.process, self.lock, self.feed, self.is_changing = getpid(), RLock(), None, False
        lock = self.lock
        if not lock.acquire(waits):
            return 0
        try:
            if not self.is_changing:
                if not (only_if_empty and self.ready):
                    self.commit(step)
            elif waits:
                raise FailedPreconditionError(
                    "the iterator is in the middle of a read; a signal handler or a callback "
                    "may call only its get_state and close"
                )
        finally:
            lock.release()
        return 0

    cdef int commit(self, step) except -1:
        feed, self.feed, self.is_changing = self.feed, None, True
        try:
            progress, feed, error = step(feed)
        finally:
            self.is_changing = False
        if not self._is_closed:
            self._progress, self.feed, self.ready = progress, feed, progress.ready
        if error is not None:
            raise error
        return 0
