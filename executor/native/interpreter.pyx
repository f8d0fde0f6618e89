"""Runs a program for one element: small tensors in C, and all else through its kernels."""

import numpy as np

from cpython.buffer cimport (
    PyBUF_STRIDES, PyBUF_WRITABLE, PyBuffer_IsContiguous, PyBuffer_Release, PyObject_GetBuffer,
)
from cpython.exc cimport PyErr_CheckSignals
from cpython.mem cimport PyMem_Calloc, PyMem_Free
from cpython.ref cimport Py_INCREF, PyObject
from libc.stdint cimport int64_t, uintptr_t
from libc.stdlib cimport malloc
from libc.string cimport memcpy

from graphdsl.executor.scheduling.deadlines import check_deadline
from graphdsl.ops_defs.dtypes import from_number
from graphdsl.ops_defs.errors import as_op_error
from graphdsl.ops_defs.families.control import is_true
from graphdsl.ops_defs.strings import Strings

cdef extern from "interpreter.h":
    enum:
        UNREAD, LIST, OTHER, FLOAT32, FLOAT64, INT32, UINT8, TEXT, INT64, BOOL
        MOST_AXES, MOST_BYTES, MOST_SETTINGS
        PLAIN, CALL, CALL_IF_SMALL, BRANCH, CASE, WHILE
    ctypedef struct Span:
        int64_t start, end
    ctypedef struct Value:
        int64_t refs, size, limit, item_kind
        PyObject* object
        Value* text
        char* data
        void* owned
        int kind, rank
        int64_t dims[6]
    ctypedef struct Run:
        pass
    ctypedef struct SmallOp:
        const char* name
        const char* attrs
    ctypedef struct Source:
        Value* constant
        int slot, is_last
    ctypedef struct Code
    ctypedef struct Instruction:
        PyObject* step
        const SmallOp* op
        int flow, inputs, outputs, callee_count
        Source* sources
        int* targets
        Code** callees
        int64_t settings[8]
    ctypedef struct Code:
        Instruction* instructions
        int count, slots, widest
    ctypedef struct Callbacks:
        int (*read)(Value*) except -1
        int (*call_kernel)(const Instruction*, Value**, Value**) except -1
        int (*link)(Instruction*, int) except -1
        int (*truth)(Value*) except -1
        int (*adopt_list)(Run*, Value**) except -1
        int (*check)() except -1
        int (*blame)(const Instruction*, PyObject*) except -1
    Callbacks python
    const SmallOp SMALL_OPS[]
    Value* blank(int kind, int64_t bytes)
    Value* filled(Value*, const char* source, int rank, const int64_t* dims, const int64_t* steps)
    Value* new_list(int64_t item_kind, int rank, const int64_t* dims, int64_t limit, int64_t length)
    Value** ITEMS(Value*)
    int64_t bytes_of(const Value*)
    void hold(Run*)
    void release(Run*, Value*)
    void release_all(Run*, Value**, int)
    int execute(Run*, const Code*, Value** arguments, Value** results) except -1
    int run_loop(Run*, const Code* cond, const Code* body, Value** state, Value** scratch) except -1

cdef enum:
    MOST_ADOPTED_ITEMS = 1024  # of a list that Python made and a loop gets

cdef object ARRAY = np.ndarray
cdef object SCALAR = np.generic
cdef object empty = np.empty
cdef dict DTYPES = {
    kind: from_number(kind).numpy for kind in (FLOAT32, FLOAT64, INT32, UINT8, INT64, BOOL)
}
cdef dict KINDS = {dtype: kind for kind, dtype in DTYPES.items()}
cdef Run NEW_RUN  # all zeros
cdef object NO_TEXT = np.empty(0, np.uint8)


cdef dict small_ops():
    cdef int count = 0
    while SMALL_OPS[count].name:
        count += 1
    return {SMALL_OPS[i].name.decode(): (i, SMALL_OPS[i].attrs.decode().split()) for i in range(count)}


SMALL = small_ops()
FLOWS = {"call": CALL, "call if small": CALL_IF_SMALL, "if": BRANCH, "case": CASE, "while": WHILE}


# ---- From Python and back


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
            value.dims[axis], steps[axis] = view.shape[axis], view.strides[axis]
            value.size *= view.shape[axis]
        if kind == OTHER:
            pass
        elif PyBuffer_IsContiguous(&view, b"C") and not <uintptr_t>view.buf % view.itemsize:
            value.data = <char*>view.buf
        elif view.len <= MOST_BYTES:
            value.owned = value.data = <char*>malloc(view.len + 1)
            if value.data:
                filled(value, <char*>view.buf, view.ndim, value.dims, steps)
    PyBuffer_Release(&view)
    return 0


cdef int read_strings(Value* value, object strings) except -1:
    cdef const int64_t[::1] starts, ends
    cdef Py_ssize_t i
    dims = strings.shape
    if len(dims) > MOST_AXES:
        return 0
    value.kind, value.rank, value.size = TEXT, len(dims), strings.size
    for i in range(value.rank):
        value.dims[i] = dims[i]
    if bytes_of(value) > MOST_BYTES:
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
    return read_strings(value, tensor) if type(tensor) is Strings else 0


cdef object array_of(Value* value, tuple dims, object dtype):
    cdef Py_buffer view
    array = empty(dims, dtype)
    PyObject_GetBuffer(array, &view, PyBUF_STRIDES | PyBUF_WRITABLE)
    memcpy(view.buf, value.data, view.len)
    PyBuffer_Release(&view)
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
        spans = array_of(value, (*dims, 2), DTYPES[INT64])
        text = <object>value.text.object if value.text else NO_TEXT
        tensor = Strings(text, spans[..., 0].copy(), spans[..., 1].copy())
    else:
        tensor = array_of(value, dims, DTYPES[value.kind])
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


# ---- What the C code asks of Python


cdef class Target:
    """The Python side of an instruction."""

    cdef object site, kernel, inputs, outputs, callees
    cdef list linked


cdef int call_kernel(const Instruction* instruction, Value** inputs, Value** outputs) except -1:
    cdef Target call = <Target>instruction.step
    cdef int i
    cdef list arguments = [boxed(inputs[i]) for i in range(instruction.inputs)]
    if call.inputs is not None:
        arguments = [arguments[place] for place in call.inputs]
    result = call.kernel(*arguments)
    PyErr_CheckSignals()
    if call.outputs is None:
        outputs[0] = wrapped(result)
    elif instruction.outputs:
        wrap_all(call.outputs.flattened(result), outputs, instruction.outputs)
    return 1


cdef int link(Instruction* instruction, int number) except -1:
    cdef Target call = <Target>instruction.step
    cdef Interpreter callee = call.callees[number]()
    cdef int takes = instruction.inputs - (instruction.flow == BRANCH or instruction.flow == CASE)
    callee.expect(takes, 1 if instruction.flow == WHILE and not number else instruction.outputs)
    call.linked.append(callee)
    instruction.callees[number] = &callee.code
    return 0


cdef int truth(Value* value) except -1:
    return is_true(boxed(value))


cdef int check() except -1:
    check_deadline()
    return 0


cdef int blame(const Instruction* instruction, PyObject* raised) except -1:
    error, site = <object>raised, (<Target>instruction.step).site
    if not isinstance(error, Exception):
        raise error
    raise as_op_error(error).at(site.name, site.node.source) from None


python.read, python.call_kernel, python.link, python.truth = read, call_kernel, link, truth
python.adopt_list, python.check, python.blame = adopt_list, check, blame


# ---- Programs


cdef void* zeroed(size_t count, size_t size) except NULL:
    cdef void* memory = PyMem_Calloc(count + 1, size)
    if not memory:
        raise MemoryError
    return memory


cdef class Interpreter:
    """Takes a program's arguments, and gives a tuple of its results."""

    cdef Code code
    cdef Value** constants
    cdef int constant_count
    cdef list calls

    def __cinit__(self, program, arguments, form_of):
        steps = program.steps
        cdef dict slots = {}, constants = {}
        cdef Py_ssize_t i, count = len(steps) + 2
        self.calls = []
        self.constants = <Value**>zeroed(len(program.constants), sizeof(Value*))
        self.code.instructions = <Instruction*>zeroed(count, sizeof(Instruction))
        self.code.count = count
        # From the end, so that the first reader met is a value's last.
        self.set_inputs(count - 1, program.results, program.constants, slots, constants)
        for i in range(count - 2, 0, -1):
            step = steps[i - 1]
            self.set_outputs(i, step.outputs, slots)
            self.set_inputs(i, step.inputs, program.constants, slots, constants)
            self.set_work(self.code.instructions + i, step, form_of(step))
        self.set_outputs(0, arguments, slots)
        if slots:
            raise ValueError(f"no step gives the values {list(slots)}")

    cdef int set_inputs(self, int at, numbers, dict tensors, dict slots, dict constants) except -1:
        cdef Instruction* instruction = self.code.instructions + at
        cdef Source* source
        cdef int i
        instruction.inputs = len(numbers)
        instruction.sources = <Source*>zeroed(instruction.inputs, sizeof(Source))
        self.code.widest = max(self.code.widest, instruction.inputs)
        for i in range(instruction.inputs - 1, -1, -1):
            source, number = instruction.sources + i, numbers[i]
            if number in tensors:
                if number not in constants:
                    constants[number] = self.add_constant(tensors[number])
                source.constant = self.constants[<int>constants[number]]
                continue
            if number not in slots:
                slots[number], source.is_last = self.code.slots, True
                self.code.slots += 1
            source.slot = slots[number]
        return 0

    cdef int add_constant(self, tensor) except -1:
        cdef Value* value = wrapped(tensor)
        self.constants[self.constant_count] = value
        self.constant_count += 1
        read(value)
        value.refs = -1
        if value.text:
            value.text.refs = -1
        return self.constant_count - 1

    cdef int set_outputs(self, int at, numbers, dict slots) except -1:
        cdef Instruction* instruction = self.code.instructions + at
        cdef int i
        instruction.outputs = len(numbers)
        instruction.targets = <int*>zeroed(instruction.outputs, sizeof(int))
        self.code.widest = max(self.code.widest, instruction.outputs)
        for i in range(instruction.outputs):
            instruction.targets[i] = slots.pop(numbers[i], -1)
        return 0

    cdef int set_work(self, Instruction* instruction, step, form) except -1:
        cdef Target call = Target.__new__(Target)
        cdef int i
        self.calls.append(call)
        instruction.step = <PyObject*>call
        call.site, call.kernel = step.site, step.bound.kernel
        call.inputs, call.outputs, small, settings, instruction.flow, call.callees = form
        if small is not None and len(settings) <= MOST_SETTINGS:
            instruction.op = &SMALL_OPS[<int>small]
            for i in range(len(settings)):
                instruction.settings[i] = settings[i]
        if instruction.flow:
            call.linked, instruction.callee_count = [], len(call.callees)
            instruction.callees = <Code**>zeroed(instruction.callee_count, sizeof(Code*))
        return 0

    def __dealloc__(self):
        cdef Run run = NEW_RUN
        cdef int i
        for i in range(self.constant_count):
            self.constants[i].refs = 1
            if self.constants[i].text:
                self.constants[i].text.refs = 1
            release(&run, self.constants[i])
        for i in range(self.code.count):
            PyMem_Free(self.code.instructions[i].sources)
            PyMem_Free(self.code.instructions[i].targets)
            PyMem_Free(self.code.instructions[i].callees)
        PyMem_Free(self.constants)
        PyMem_Free(self.code.instructions)

    cdef int expect(self, int takes, int gives) except -1:
        own = self.code.instructions[0].outputs, self.code.instructions[self.code.count - 1].inputs
        if own != (takes, gives):
            raise TypeError(f"wanted a function of {takes} tensors that gives {gives}, found {own}")
        return 0

    def __call__(self, *arguments):
        return self.run(arguments, None)

    def loop(self, Interpreter cond not None, state):
        """Runs this body on the state for as long as `cond` is true of it."""
        cond.expect(len(state), 1)
        self.expect(len(state), len(state))
        return self.run(state, cond)

    cdef tuple run(self, arguments, Interpreter cond):
        cdef Run run = NEW_RUN
        cdef int i, widest = self.code.widest
        cdef Value** values = <Value**>zeroed(2 * widest, sizeof(Value*))
        try:
            wrap_all(arguments, values, self.code.instructions[0].outputs)
            if cond is None:
                execute(&run, &self.code, values, values)
            else:
                run_loop(&run, &cond.code, &self.code, values, values + widest)
            hold(&run)
            return tuple([boxed(values[i]) for i in range(self.code.instructions[self.code.count - 1].inputs)])
        finally:
            release_all(&run, values, widest)
            PyMem_Free(values)
