"""Runs a program for one element: ops with a native form in C, and the others by kernel."""

import numpy as np

from cpython.buffer cimport (
    PyBUF_STRIDES, PyBUF_WRITABLE, PyBuffer_FillInfo, PyBuffer_Release, PyObject_GetBuffer,
)
from cpython.exc cimport PyErr_CheckSignals
from cpython.mem cimport PyMem_Calloc, PyMem_Free
from cpython.ref cimport Py_INCREF, PyObject
from libc.stdint cimport int64_t
from libc.stdlib cimport free, malloc

from graphdsl.executor.blocks.block_sizing import NO_FAULT_OF_AN_ELEMENT, TooLargeError
from graphdsl.executor.scheduling.deadlines import check_deadline
from graphdsl.ops_defs.dtypes import from_number
from graphdsl.ops_defs.errors import as_op_error
from graphdsl.ops_defs.families.control import is_true
from graphdsl.ops_defs.strings import Strings

cdef extern from "runs.h":
    enum:
        UNREAD, LIST, OTHER, FLOAT32, FLOAT64, INT32, UINT8, TEXT, INT64, BOOL
        MOST_AXES, MOST_BYTES, FEW_BYTES, ALWAYS_PACKED_BYTES, BYTES_BEFORE_RELEASE
        MOST_SETTINGS, MOST_SLAB_INPUTS, BY_ENTRY
        PLAIN, CALL, CHAIN, BRANCH, CASE, WHILE
    ctypedef struct Span:
        int64_t start, end
    ctypedef struct Value:
        int64_t refs, size, limit, item_kind
        PyObject* object
        Value* text
        Value* base
        char* data
        void* owned
        int kind, rank, is_packed
        int64_t dims[6]
        int64_t steps[6]
    ctypedef struct Run:
        int64_t calls, calls_checked
    ctypedef struct NativeOp:
        const char* name
        const char* attrs
        int manner, kinds
    ctypedef struct Source:
        Value* constant
        int slot, is_last
    ctypedef struct Code
    ctypedef struct Instruction:
        PyObject* step
        const NativeOp* op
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
    const NativeOp NATIVE_OPS[]
    Value* blank(int kind, int64_t bytes)
    Value* filled(Value*, const char* source, int rank, const int64_t* dims, const int64_t* steps)
    Value* new_list(int64_t item_kind, int rank, const int64_t* dims, int64_t limit, int64_t length)
    Value** ITEMS(Value*)
    Value* shared(Value*)
    Value* row_of(Value*, int64_t)
    Value* rows_between(Value*, int64_t start, int64_t stop)
    Value* stacked(Value**, int64_t count, int64_t axis)
    Value* concatenated(Value**, int64_t count, int64_t axis)
    bint are_equal_sizes(Value**, int64_t count)
    void row_steps(int kind, int64_t rank, const int64_t* dims, int64_t* steps)
    void note_packing(Value*)
    void copy_to(char* target, const int64_t* steps, const Value* source)
    void ready_for_python(Run*, Value**, int64_t count)
    void let_others_run(Run*)
    int ensure_read(Run*, Value*) except -1
    int pace(Run*, bint must_check) except -1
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


cdef dict native_ops():
    cdef int number = 0
    cdef const NativeOp* op = NATIVE_OPS
    cdef dict found = {}
    while op.name:
        kinds = {kind for kind in (*DTYPES, TEXT) if op.kinds >> kind & 1}
        attrs, is_entrywise = op.attrs.decode().split(), op.manner == BY_ENTRY
        found[op.name.decode()] = number, attrs, kinds, is_entrywise
        number, op = number + 1, op + 1
    return found


NATIVE = native_ops()
MOST_CHAIN_INPUTS = MOST_SLAB_INPUTS
FLOWS = {"call": CALL, "chain": CHAIN, "if": BRANCH, "case": CASE, "while": WHILE}


include "boxing.pxi"
include "columns.pxi"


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
    cdef readonly bint needs_kernels

    def __cinit__(self, program, form_of):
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
        self.set_outputs(0, range(program.argument_count), slots)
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
        call.inputs, call.outputs, number, settings, instruction.flow, call.callees = form
        if number is not None and len(settings) <= MOST_SETTINGS:
            instruction.op = &NATIVE_OPS[<int>number]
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

    cdef int result_count(self) noexcept:
        return self.code.instructions[self.code.count - 1].inputs

    cdef int expect(self, int takes, int gives) except -1:
        own = self.code.instructions[0].outputs, self.result_count()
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
            ready_for_python(&run, values, self.result_count())
            hold(&run)
            return tuple([boxed(values[i]) for i in range(self.result_count())])
        finally:
            release_all(&run, values, widest)
            PyMem_Free(values)

    def on_each(self, int64_t count, arguments, room, bint stays_apart):
        cdef Run run = NEW_RUN
        cdef int i, takes = len(arguments), gives = self.result_count(), widest = self.code.widest
        cdef int64_t index = 0, done = 0, left = -1 if room is None else room
        cdef dict failures = {}
        self.expect(takes, gives)
        sources = [Rows(each) for each in arguments]
        # The values of one run, then the results by column, then where the arguments come from.
        cdef Value** values = <Value**>zeroed(widest + gives * count + takes, sizeof(Value*))
        cdef Value** results = values + widest
        cdef PyObject** rows = <PyObject**>(results + gives * count)
        for i in range(takes):
            rows[i] = <PyObject*>sources[i]
        try:
            while index < count:
                try:
                    self.run_from(&run, rows, values, results, count, &index, &done, &left)
                except NO_FAULT_OF_AN_ELEMENT:
                    raise
                except Exception as error:
                    release_all(&run, values, widest)
                    failures[index], index = error, index + 1
            columns = [
                column_from(&run, results + i * count, done, stays_apart)
                for i in range(gives if done else 0)
            ]
            self.needs_kernels |= 2 * run.calls > count + 2 * len(failures)
            return columns, failures, run.calls
        finally:
            release_all(&run, values, widest + gives * count)
            PyMem_Free(values)

    cdef int run_from(
        self, Run* run, PyObject** rows, Value** values, Value** results,
        int64_t count, int64_t* index, int64_t* done, int64_t* room,
    ) except -1:
        """Goes on until the end or an error. In between, nothing here may touch an object."""
        cdef int i
        cdef bint is_bounded = room[0] >= 0
        while index[0] < count:
            pace(run, run.calls > run.calls_checked)
            for i in range(self.code.instructions[0].outputs):
                values[i] = (<Rows>rows[i]).at(run, index[0])
            execute(run, &self.code, values, values)
            ready_for_python(run, values, self.result_count())
            for i in range(self.result_count()):
                ensure_read(run, values[i])
                if is_bounded:
                    room[0] -= bytes_held(run, values[i])
                results[i * count + done[0]], values[i] = values[i], NULL
            index[0], done[0] = index[0] + 1, done[0] + 1
            if is_bounded and room[0] < 0:
                hold(run)
                raise TooLargeError
        hold(run)
        return 0
