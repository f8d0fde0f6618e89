/* Runs a program's steps. Each takes its op's native form if that fits, and else calls its kernel.

A function that gives -1 has set a Python exception, and holds Python's lock. */
#pragma once

#include "ops.h"
#include "slabs.h"

enum { PLAIN, CALL, CHAIN, BRANCH, CASE, WHILE };
enum {
    MOST_DEPTH = 8, /* deeper calls go through Python, which limits recursion */
    WORK_BEFORE_RELEASE = 20000, /* taking Python's lock back may mean a wait */
    WORK_BETWEEN_CHECKS = 1000000,
    WORK_OF_A_KERNEL = 1000,
    SHORTEST_RUN = 64, /* numpy is slow on a view with fewer bytes in a row */
};

/* Where an input is: in a slot of the frame, which its last reader empties, or else a constant. */
typedef struct { Value *constant; int slot, is_last; } Source;

typedef struct Code Code;

typedef struct {
    PyObject *step;
    const NativeOp *op;
    int flow, inputs, outputs, callee_count;
    Source *sources;
    int *targets; /* -1 where nothing reads an output */
    Code **callees; /* each is NULL until it is first called */
    int64_t settings[MOST_SETTINGS];
} Instruction;

/* Its first instruction only has the arguments as outputs, and its last the results as inputs. */
struct Code { Instruction *instructions; int count, slots, widest; };

/* What needs Python. */
typedef struct {
    int (*read)(Value *);
    int (*call_kernel)(const Instruction *, Value **, Value **);
    int (*link)(Instruction *, int);
    int (*truth)(Value *);
    int (*adopt_list)(Run *, Value **);
    int (*check)(void);
    int (*blame)(const Instruction *, PyObject *);
} Callbacks;

static Callbacks python;

static void hold(Run *run) {
    run->work_unchecked += run->work, run->work = 0;
    if (!run->released) return;
    graphdsl_lock(run->released);
    run->released = NULL;
    for (Value *value; (value = run->dropped); release(run, value)) run->dropped = value->next;
}

static void release_all(Run *run, Value **values, int count) {
    EACH(i, count) release(run, values[i]), values[i] = NULL;
}

static int ensure_read(Run *run, Value *value) {
    return value->kind == UNREAD ? (hold(run), python.read(value)) : 0;
}

/* Lets a timeout or Ctrl-C end a long run, and other threads work beside it. */
static int pace(Run *run, int must_check) {
    if (must_check || run->work + run->work_unchecked > WORK_BETWEEN_CHECKS) {
        hold(run), run->work_unchecked = 0, run->calls_checked = run->calls;
        return python.check();
    }
    if (run->work > WORK_BEFORE_RELEASE) let_others_run(run);
    return 0;
}

static int truth_of(Run *run, Value *value) {
    if (ensure_read(run, value) < 0) return -1;
    if (value->kind == BOOL && !value->rank && value->data) return value->data[0] != 0;
    return hold(run), python.truth(value);
}

static int execute(Run *run, const Code *code, Value **arguments, Value **results);

/* The state is replaced in each round. */
static int run_loop(Run *run, const Code *cond, const Code *body, Value **state, Value **scratch) {
    int count = body->instructions[0].outputs;
    EACH(i, count) {
        if (ensure_read(run, state[i]) < 0) return -1;
        if (state[i]->kind == OTHER && state[i]->rank < 0 && (hold(run), python.adopt_list(run, state + i)) < 0) return -1;
    }
    for (;;) {
        Value *verdict = NULL;
        EACH(i, count) scratch[i] = shared(state[i]);
        int goes_on = execute(run, cond, scratch, &verdict) < 0 ? -1 : truth_of(run, verdict);
        release(run, verdict);
        if (goes_on <= 0) return goes_on;
        /* Nothing says how long a kernel took. */
        if (pace(run, run->calls > run->calls_checked) < 0 || execute(run, body, state, state) < 0) return -1;
    }
}

static Code *callee_of(Run *run, Instruction *step, int number) {
    if (!step->callees[number] && (hold(run), python.link(step, number)) < 0) return NULL;
    return step->callees[number];
}

/* If a step needs its kernel, that is better called once on the whole. */
static int run_chain(Run *run, const void *code, Value **in, Value **out) {
    int64_t calls = run->calls;
    return execute(run, code, in, out) < 0 ? -1 : run->calls == calls;
}

/* Calls, branches and loops. Gives 0 if the kernel must run. */
static int run_flow(Run *run, Instruction *step, Value **in, Value **out) {
    int number = 0, status;
    if (run->depth >= MOST_DEPTH) return 0;
    if (step->flow == BRANCH && (number = truth_of(run, in[0])) < 0) return -1;
    if (step->flow == CASE) {
        if (ensure_read(run, in[0]) < 0) return -1;
        if (!is_lone_index(in[0]) || !in[0]->data) return 0;
        int64_t index = integer_at(in[0], 0);
        number = index >= 0 && index < step->callee_count ? (int)index : step->callee_count - 1;
    }
    Code *callee = callee_of(run, step, number), *body = NULL;
    if (!callee || (step->flow == WHILE && !(body = callee_of(run, step, 1)))) return -1;
    if (step->flow == CHAIN) {
        EACH(i, step->inputs) if (ensure_read(run, in[i]) < 0) return -1;
        status = in_slabs(run, run_chain, callee, callee->instructions + callee->count - 2, in, step->inputs, out);
        if (status == 1 || status == -1) return status;
    }
    run->depth++;
    if (!body) status = execute(run, callee, in + (step->flow == BRANCH || step->flow == CASE), out);
    else if (!(status = run_loop(run, callee, body, in, out))) EACH(i, step->outputs) out[i] = in[i], in[i] = NULL;
    run->depth--;
    return status < 0 ? -1 : 1;
}

static int run_op(Run *run, const void *instruction, Value **in, Value **out) {
    const Instruction *step = instruction;
    Call call = {run, in, out, step->inputs, step->outputs, step->op->variant, step->settings, run->placed_step == step};
    if (step->op->manner <= BY_ENTRY) EACH(i, step->inputs) if (!pack_in_place(run, in + i)) return 0;
    if (!step->op->run(&call)) return 0;
    run->work += 6 + (step->op->manner == QUICK ? 0 : bytes_of(out[0]) / 128);
    return 1;
}

static int run_native(Run *run, const Instruction *step, Value **in, Value **out) {
    const NativeOp *op = step->op;
    int64_t bytes = 0;
    EACH(i, step->inputs) {
        if (ensure_read(run, in[i]) < 0) return -1;
        if (!(op->unread >> (i < 63 ? i : 63) & 1) && (!in[i]->data || in[i]->kind < 0)) return 0;
        bytes += bytes_of(in[i]);
    }
    if (op->kinds != ANY && !(op->kinds >> in[0]->kind & 1)) return 0;
    int has_slabs = op->manner == BY_ENTRY && bytes > ALWAYS_PACKED_BYTES;
    int status = has_slabs ? in_slabs(run, run_op, step, step, in, step->inputs, out) : NOT_IN_SLABS;
    if (status != NOT_IN_SLABS) return status;
    if (op->manner != QUICK && bytes >= BYTES_BEFORE_RELEASE) let_others_run(run);
    return run_op(run, step, in, out);
}

static void ready_for_python(Run *run, Value **values, int64_t count) {
    EACH(i, count) {
        Value *value = values[i];
        if (value && !value->object && !value->is_packed && run_of(value) < SHORTEST_RUN) pack_in_place(run, values + i);
    }
}

static void blame_step(const Instruction *step) {
    PyObject *type, *error, *traceback;
    PyErr_Fetch(&type, &error, &traceback);
    PyErr_NormalizeException(&type, &error, &traceback);
    if (traceback) PyException_SetTraceback(error, traceback);
    python.blame(step, error);
    Py_XDECREF(type); Py_XDECREF(error); Py_XDECREF(traceback);
}

static int run_step(Run *run, Instruction *step, Value **in, Value **out) {
    int status = step->flow ? run_flow(run, step, in, out) : step->op ? run_native(run, step, in, out) : 0;
    if (!status) {
        ready_for_python(run, in, step->inputs);
        hold(run), run->work_unchecked += WORK_OF_A_KERNEL, run->calls++;
        status = python.call_kernel(step, in, out);
    }
    if (status < 0) blame_step(step);
    release_all(run, in, step->inputs);
    return status;
}

static void take(const Instruction *step, Value **slots, Value **in) {
    EACH(i, step->inputs) {
        Source source = step->sources[i];
        if (source.constant) in[i] = source.constant;
        else if (!source.is_last) in[i] = shared(slots[source.slot]);
        else in[i] = slots[source.slot], slots[source.slot] = NULL;
    }
}

static void put(Run *run, const Instruction *step, Value **slots, Value **out) {
    EACH(i, step->outputs) {
        if (step->targets[i] < 0) release(run, out[i]);
        else slots[step->targets[i]] = out[i];
        out[i] = NULL;
    }
}

/* It takes the arguments out of their array, which may be that of the results. */
static int execute(Run *run, const Code *code, Value **arguments, Value **results) {
    enum { FEW = 64 };
    Value *few[FEW];
    size_t length = (size_t)code->slots + 2 * (size_t)code->widest;
    Value **slots = length <= FEW ? memset(few, 0, length * sizeof *few) : calloc(length, sizeof *few);
    if (!slots) return hold(run), release_all(run, arguments, code->instructions[0].outputs), PyErr_NoMemory(), -1;
    Value **in = slots + code->slots, **out = in + code->widest;
    put(run, code->instructions, slots, arguments);
    run->work += 3;
    int status = pace(run, 0);
    for (int i = 1; i < code->count - 1 && status >= 0; i++) {
        take(code->instructions + i, slots, in);
        if ((status = run_step(run, code->instructions + i, in, out)) >= 0) put(run, code->instructions + i, slots, out);
    }
    if (status >= 0) take(code->instructions + code->count - 1, slots, results);
    else release_all(run, slots, code->slots);
    if (slots != few) free(slots);
    return status < 0 ? -1 : 0;
}
