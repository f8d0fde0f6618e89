"""Loops, branches and lists give the same in the interpreter as through their kernels."""

import gc
import sys
import threading

import numpy as np
import pytest

import graphdsl as gd
from graphdsl.executor.plan.runtime import Runtime
from graphdsl.ops_defs import nest
from graphdsl.ops_defs.tensors import from_python
from tests.executor.blocks.test_every_rule import described
from tests.support import fails


def plan_of(fetches, fed, **tuning):
    runtime = Runtime(fed.graph, gd.Tuning(**tuning))
    return runtime.plan([each.name for each in nest.flatten(fetches)], [fed.name])


def outcome(fetches, fed, value):
    """The results or the error, which must not depend on the native forms."""
    found = []
    for native_ops in True, False:
        try:
            plan = plan_of(fetches, fed, native_ops=native_ops)
            found.append(described(plan.run(from_python(value, fed.dtype))))
        except gd.errors.OpError as error:
            found.append((error.code, error.node, error.message))
    assert found[0] == found[1]
    return found[0]


def values(fetches, fed, value):
    return [text for _, _, text in outcome(fetches, fed, value)]


def counted(ops, count, body, *state):
    def step(i, *rest):
        return i + 1, *body(i, *rest)

    return ops.while_loop(lambda i, *_: i < count, step, [0, *state])[1:]


@pytest.mark.parametrize("seed", range(40))
def test_random_changes_of_lists(ops, seed):
    """Each change starts from any earlier list, which must stay as it was."""
    rng = np.random.default_rng(seed)
    dtype, rows = [(gd.int32, np.arange(8).reshape(4, 2)), (gd.string, list("abcd"))][seed % 2]
    fed = ops.placeholder(dtype)
    shape = np.shape(rows[0])
    lists = [ops.lists.empty(dtype, shape), ops.lists.reserve(dtype, 2, shape)]
    lists.append(ops.lists.from_tensor(fed))
    changes = [
        lambda x, at: x.push(fed[at]),
        lambda x, at: x.push(fed[at]).push(fed[0]),
        lambda x, at: x.set(ops.size(fed) * 0 + at, fed[at]),
        lambda x, at: x.push(x.get(ops.size(fed) * 0 + at)),
        lambda x, at: x.resize(ops.size(fed) * 0 + at),
        lambda x, at: counted(ops, at, lambda i, y: [y.push(fed[i])], x)[0],
    ]
    for _ in range(5):
        change = changes[rng.integers(len(changes))]
        lists.append(change(lists[rng.integers(len(lists))], int(rng.integers(4))))
    reads = [[each.length(), each.stack()] for each in lists[2:]]
    assert values(reads[0], fed, rows)[0] == "4"
    for fetches in (*reads, reads):
        outcome(fetches, fed, rows)


def test_a_loop_goes_on_when_its_tensor_outgrows_the_native_forms(ops):
    fed = ops.placeholder(gd.int64, [None])
    [grown] = counted(ops, 14, lambda i, x: [ops.concat([x, x + 1], 0)], fed)
    assert values([ops.size(grown), ops.math.reduce_sum(grown)], fed, [0]) == ["16384", "114688"]


def test_branches_within_loops_nest_deeper_than_the_interpreter_follows(ops):
    def nested(x, depth):
        if not depth:
            return x + 1
        return ops.cond(x >= 0, lambda: nested(x, depth - 1), lambda: x - 1)

    def step(i, x):
        return [ops.switch_case(i, [lambda: x * 2, lambda: nested(x, 12)])]

    fed = ops.placeholder(gd.int32, [])
    result = counted(ops, 4, step, fed)
    assert values(result, fed, 5) == ["13"]
    assert values(result, fed, -5) == ["-13"]


def test_an_error_names_the_node_inside_the_loop(ops):
    fed = ops.placeholder(gd.int32, [None])
    total = counted(ops, 5, lambda i, x: [x + ops.gather(fed, i)], 0)
    code, node, message = outcome(total, fed, [1, 2, 3])
    assert code == "INVALID_ARGUMENT"
    assert "Gather" in node
    assert "3" in message


@pytest.mark.parametrize("length", [3, 5000])
def test_a_run_keeps_no_hold_on_its_arguments(ops, length):
    """Whether it ends or fails, and whether or not it was long enough to let other threads run."""
    fed = ops.placeholder(gd.int32, [None])

    def step(i, kept):
        return [kept.push(fed + ops.gather(fed, i)).push(fed)]

    [kept] = counted(ops, fed[0], step, ops.lists.empty(gd.int32))
    run, array = plan_of(kept.length(), fed).run, np.full(length, length, np.int32)
    before = sys.getrefcount(array)
    assert run(array) == (2 * length,)
    array[0] += 1
    with fails("INVALID_ARGUMENT"):
        run(array)
    gc.collect()
    assert sys.getrefcount(array) == before


def test_a_timeout_ends_a_loop_that_never_calls_python(ops):
    fed = ops.placeholder(gd.int32, [])
    endless = ops.while_loop(lambda x: x > 0, lambda x: [x * 1], [fed])
    with gd.Session(ops.graph) as session, fails("DEADLINE_EXCEEDED"):
        session.run(endless, {fed: 1}, timeout=0.05)


def test_threads_share_a_program(ops):
    fed = ops.placeholder(gd.int64, [])
    pair = ops.stack([fed, fed])
    run = plan_of(counted(ops, 20_000, lambda i, x: [x + np.int64([1, 2])], pair), fed).run
    found = {}

    def work(start):
        found[start] = run(np.int64(start))[0].tolist()

    threads = [threading.Thread(target=work, args=(start,)) for start in range(4)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert found == {start: [start + 20_000, start + 40_000] for start in range(4)}
