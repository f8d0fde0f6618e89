"""Runs a session's step from its feeds to its results. A program may make millions of small ones."""

import numpy as np

from graphdsl.executor.scheduling.deadlines import this_thread
from graphdsl.ops_defs import errors

cdef object ARRAY = np.ndarray


cdef class Converter:
    """Gives a step its own copy of a fed value. `convert` takes any but an array that fits exactly."""

    cdef object dtype, dims, convert

    def __cinit__(self, dtype, dims, convert):
        self.dtype, self.dims, self.convert = dtype, dims, convert

    cdef converted(self, value):
        if type(value) is ARRAY and value.dtype is self.dtype and value.shape == self.dims:
            return value.copy() if self.dims else value[()]
        return self.convert(value)


cdef class StepCall:
    cdef object lifetime, run, prepare, fetches
    cdef list converters, givers, is_tensor

    def __init__(self, lifetime, run, converters, givers, is_tensor, fetches, prepare):
        self.lifetime, self.run, self.prepare, self.fetches = lifetime, run, prepare, fetches
        self.converters, self.givers, self.is_tensor = converters, givers, is_tensor

    def __call__(self, *values):
        cdef Py_ssize_t at = 0
        cdef list results = []
        self.prepare()
        tensors = self.execute(values)
        try:
            for is_tensor in self.is_tensor:
                results.append(self.givers[at](tensors[at]) if is_tensor else None)
                at += is_tensor
        except MemoryError as error:  # a tensor may be a view of one value until it is fetched
            raise errors.as_op_error(error).at(", ".join(self.fetches)) from None
        return results

    cpdef tuple execute(self, tuple values):
        cdef Py_ssize_t i, count = len(self.converters)
        if self.lifetime.is_closed:
            raise errors.CancelledError("the session is closed")
        if len(values) != count:
            raise errors.InvalidArgumentError(
                f"wanted one value for each of {count} feeds, found {len(values)}"
            )
        tensors = [(<Converter?>self.converters[i]).converted(values[i]) for i in range(count)]
        step = this_thread.step  # whose waits and loops now end when the session is closed
        outer, step.session = step.session, self.lifetime
        try:
            return self.run(*tensors)
        finally:
            step.session = outer
