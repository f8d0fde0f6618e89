# Turns Python's tensors into values, and back.


cdef Value* wrapped(object tensor) except NULL:
    cdef Value* value = blank(UNREAD, 0)
    if not value:
        raise MemoryError
    Py_INCREF(tensor)
    value.object = <PyObject*>tensor
    return value


cdef int read_array(Value* value, object array, int kind) except -1:
    """The array's memory serves as long as the value holds the array."""
    cdef Py_buffer view
    cdef int64_t steps[MOST_AXES]
    cdef int axis
    PyObject_GetBuffer(array, &view, PyBUF_STRIDES)
    if view.ndim <= MOST_AXES:
        value.kind, value.rank, value.size = kind, view.ndim, 1
        for axis in range(view.ndim):
            value.dims[axis] = view.shape[axis]
            value.steps[axis] = steps[axis] = view.strides[axis]
            value.size *= view.shape[axis]
        if kind != OTHER:
            value.data = <char*>view.buf
            note_packing(value)
        if not value.is_packed and view.len <= ALWAYS_PACKED_BYTES:
            value.is_packed = True
            row_steps(kind, value.rank, value.dims, value.steps)
            value.owned = value.data = <char*>malloc(view.len + 1)
            if value.data:
                filled(value, <char*>view.buf, view.ndim, value.dims, steps)
    PyBuffer_Release(&view)
    return 0


cdef int read_strings(Value* value, object strings, int64_t most_bytes) except -1:
    cdef const int64_t[::1] starts, ends
    cdef Py_ssize_t i
    dims = strings.shape
    if len(dims) > MOST_AXES:
        return 0
    value.kind, value.rank, value.size = TEXT, len(dims), strings.size
    for i in range(value.rank):
        value.dims[i] = dims[i]
    row_steps(TEXT, value.rank, value.dims, value.steps)
    if bytes_of(value) > most_bytes:
        return 0
    text, starts, ends = strings.spans
    if starts.shape[0] != value.size or ends.shape[0] != value.size:
        return 0
    if len(text):
        value.text = wrapped(text)
    value.owned = value.data = <char*>malloc(bytes_of(value) + 1)
    for i in range(value.size if value.data else 0):
        (<Span*>value.data)[i] = Span(starts[i], ends[i])
    return 0


cdef int read(Value* value) except -1:
    tensor = <object>value.object
    value.kind = OTHER
    if type(tensor) is ARRAY:
        return read_array(value, tensor, KINDS.get(tensor.dtype, OTHER))
    if isinstance(tensor, SCALAR) and (kind := KINDS.get(tensor.dtype)):
        return read_array(value, tensor, kind)
    return read_strings(value, tensor, FEW_BYTES) if type(tensor) is Strings else 0


cdef class Memory:
    """Frees what a large value was made in, once no array needs it."""

    cdef void* owned
    cdef char* data
    cdef Py_ssize_t length

    def __getbuffer__(self, Py_buffer* view, int flags):
        PyBuffer_FillInfo(view, self, self.data, self.length, False, flags)

    def __dealloc__(self):
        free(self.owned)


cdef object copy_of(Value* value, tuple dims, object dtype):
    cdef Py_buffer view
    cdef int64_t steps[MOST_AXES]
    array = empty(dims, dtype)
    PyObject_GetBuffer(array, &view, PyBUF_STRIDES | PyBUF_WRITABLE)
    row_steps(value.kind, value.rank, value.dims, steps)
    copy_to(<char*>view.buf, steps, value)
    PyBuffer_Release(&view)
    return array


cdef object view_of(Value* value, tuple dims, object dtype):
    """numpy makes a view only of an array in row order. That of a view is its own base."""
    cdef Py_buffer whole
    cdef int axis
    owner = boxed(value.base)
    owner = owner if value.base.is_packed else owner.base
    if type(owner) is not ARRAY or not owner.flags.c_contiguous:
        return copy_of(value, dims, dtype)
    PyObject_GetBuffer(owner, &whole, PyBUF_STRIDES)
    offset = value.data - <char*>whole.buf
    PyBuffer_Release(&whole)
    return ARRAY(dims, dtype, owner, offset, [value.steps[axis] for axis in range(value.rank)])


cdef object array_of(Value* value, tuple dims):
    """A large tensor is not copied."""
    dtype = DTYPES[value.kind]
    if bytes_of(value) <= FEW_BYTES or (value.base and bytes_of(value.base) <= FEW_BYTES):
        return copy_of(value, dims, dtype)
    if value.base:
        return view_of(value, dims, dtype)
    cdef Memory memory = Memory.__new__(Memory)
    memory.data, memory.length = value.data, bytes_of(value)
    array = ARRAY(dims, dtype, memory)
    memory.owned, value.owned = value.owned, NULL
    return array


cdef object boxed(Value* value):
    cdef Py_ssize_t i
    if value.object:
        return <object>value.object
    dims = tuple([value.dims[i] for i in range(value.rank)])
    if value.kind == LIST:
        from graphdsl.executor.tensor_lists import ListValue

        shape = None if value.rank < 0 else [None if each < 0 else each for each in dims]
        items = [boxed(ITEMS(value)[i]) if ITEMS(value)[i] else None for i in range(value.size)]
        tensor = ListValue.from_state([value.item_kind, shape, value.limit, items])
    elif value.kind == TEXT:
        spans = copy_of(value, (*dims, 2), DTYPES[INT64])
        text = <object>value.text.object if value.text else NO_TEXT
        tensor = Strings(text, spans[..., 0].copy(), spans[..., 1].copy())
    else:
        tensor = array_of(value, dims)
        tensor = tensor if dims else tensor[()]
    Py_INCREF(tensor)
    value.object = <PyObject*>tensor
    return tensor


cdef int adopt_list(Run* run, Value** place) except -1:
    """Gives a loop its own copy of a short list that Python made."""
    cdef int64_t dims[MOST_AXES]
    cdef Py_ssize_t i
    from graphdsl.executor.tensor_lists import ListValue

    found = <object>place[0].object
    if type(found) is not ListValue or found.length > MOST_ADOPTED_ITEMS:
        return 0
    number, shape, limit, items = found.to_state()
    if len(shape or ()) > MOST_AXES:
        return 0
    for i, size in enumerate(shape or ()):
        dims[i] = -1 if size is None else size
    cdef Value* own = new_list(number, -1 if shape is None else len(shape), dims, limit, len(items))
    if own:
        release(run, place[0])
        place[0] = own
        for i, item in enumerate(items):
            if item is not None:
                ITEMS(own)[i] = wrapped(item)
                read(ITEMS(own)[i])
    return 0


cdef int wrap_all(object tensors, Value** values, int count) except -1:
    cdef int i, done = 0
    cdef Run run = NEW_RUN
    try:
        if len(tensors) != count:
            raise TypeError(f"wanted {count} tensors, found {len(tensors)}")
        for i in range(count):
            values[i] = wrapped(tensors[i])
            done += 1
    except BaseException:
        release_all(&run, values, done)
        raise
    return 0
