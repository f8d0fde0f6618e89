# Takes each element's value from a block's column, and puts the elements' results together.

from graphdsl.executor.blocks.columns import Column, Dense, Jagged, Loose, column_of


cdef class Rows:
    """An argument of many runs: one tensor for all of them, or a column."""

    cdef object column
    cdef Value* whole  # NULL if only Python can take the column apart
    cdef const int64_t[::1] splits
    cdef bint is_jagged

    def __cinit__(self, argument):
        if isinstance(argument, Column):
            self.column, self.is_jagged = argument, type(argument) is Jagged
            if not self.is_jagged and not isinstance(argument, Dense):
                return
            if self.is_jagged:
                self.splits = np.ascontiguousarray(argument.splits, np.int64)
            argument = argument.values if self.is_jagged else argument.tensor
        self.whole = wrapped(argument)
        if type(argument) is Strings and self.column is not None:
            self.whole.kind = OTHER
            read_strings(self.whole, argument, MOST_BYTES)

    cdef Value* at(self, Run* run, int64_t index) except NULL:
        """It needs Python's lock only if it takes it."""
        cdef Value* value = NULL
        if self.column is None:
            return shared(self.whole)
        if self.whole:
            ensure_read(run, self.whole)
        if self.whole and self.whole.data and self.is_jagged:
            value = rows_between(self.whole, self.splits[index], self.splits[index + 1])
        elif self.whole and self.whole.data:
            value = row_of(self.whole, index)
        if value:
            return value
        hold(run)
        return wrapped(self.column.at(index))

    def __dealloc__(self):
        cdef Run run = NEW_RUN
        release(&run, self.whole)


cdef object column_from(Run* run, Value** values, int64_t count, bint stays_apart):
    """Sizes that are the same for all elements come as one tensor, as block rules give them."""
    cdef int64_t i, nbytes = 0
    cdef Value* joined = NULL
    cdef bint is_jagged = False
    for i in range(count):
        nbytes += bytes_of(values[i])
    if not stays_apart and values[0].kind > 0 and nbytes < FEW_BYTES * count:
        if are_equal_sizes(values, count):
            return boxed(values[0])
        if nbytes >= BYTES_BEFORE_RELEASE:
            let_others_run(run)
        joined = stacked(values, count, 0)
        if not joined:
            joined, is_jagged = concatenated(values, count, 0), True
        ready_for_python(run, &joined, 1)
        hold(run)
    if not joined:
        items = [boxed(values[i]) for i in range(count)]
        return Loose(items) if stays_apart else column_of(items)
    try:
        if is_jagged:
            return Jagged.of_lengths(boxed(joined), [values[i].dims[0] for i in range(count)])
        return Dense(boxed(joined))
    finally:
        release(run, joined)


cdef int64_t bytes_held(Run* run, Value* value) except -1:
    """Like `Rows.at`, it needs Python's lock only if it takes it."""
    cdef int64_t i, nbytes = 0
    if not value.data:
        hold(run)
        return (<object>value.object).nbytes
    for i in range(value.size if value.kind == TEXT else 0):
        nbytes += (<Span*>value.data)[i].end - (<Span*>value.data)[i].start
    return nbytes + bytes_of(value)
