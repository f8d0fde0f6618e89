"""Ways to build, run and compare small graphs, which the tests of all families share."""

import json
import threading
import time
from contextlib import contextmanager
from itertools import islice
from unittest import mock

import numpy as np
import pytest

import graphdsl as gd
from graphdsl.building.tracing import Trace
from graphdsl.checker.inference import Inference
from graphdsl.checker.ranges.analysis import Analysis
from graphdsl.checker.ranges.values import ends_of, is_real
from graphdsl.checker.report import check_nodes, name_of
from graphdsl.checker.wiring import Wiring
from graphdsl.executor.blocks.columns import column_of
from graphdsl.executor.blocks.rules import as_column
from graphdsl.executor.plan import block_runs
from graphdsl.executor.plan.runtime import Runtime
from graphdsl.ops_defs import nest
from graphdsl.ops_defs.shapes import Shape
from graphdsl.ops_defs.tensors import dtype_of, from_python, to_python
from graphdsl.ops_defs.types import TensorType
from tests.children import PATIENCE

SWITCHES = (
    "whole_blocks",
    "folding",
    "simplify",
    "fuse",
    "native_ops",
    "inner_blocks",
    "hold_repeats",
    "threads",
)
PLAINEST = gd.Tuning(block_size=1, **dict.fromkeys(SWITCHES, False))
TUNINGS = [
    gd.Tuning(strict_rules=True),
    gd.Tuning(block_size=3, always_threads=True, cores=3, strict_rules=True),
    PLAINEST,
]


def add(ops, op, *inputs, **attrs):
    """Adds a node of any declared op, such as an older form that has no builder."""
    return ops.scope.builder.add(ops.scope, op, inputs, attrs)


def traced(ops, types, body):
    """`(captured, function)` for a callback on tensors of these types, or a dataset's elements."""
    if isinstance(types, gd.Operand):
        types = types.type.handle.elements
    trace = Trace(ops.scope, "body", types, lambda arguments: nest.flatten(body(*arguments)))
    return trace.captured, trace.finish()


def plain(value):
    """Nested lists of Python values, which `==` can compare."""
    return nest.map_leaves(lambda leaf: leaf.tolist() if hasattr(leaf, "tolist") else leaf, value)


def evaluate(fetches, feeds=None):
    """Runs operands in a new session, and checks each value against its inferred type."""
    operands = nest.flatten(fetches)
    with gd.Session(operands[0].graph) as session:
        values = session.run(operands, feeds)
    for operand, value in zip(operands, values, strict=True):
        if isinstance(operand, gd.Operand):
            assert dtype_of(from_python(value)) is operand.dtype
            assert operand.shape.admits(np.shape(value))
    range_of = inferred_ranges(operands[0].graph, feeds)
    for operand, value in zip(operands, values, strict=True):
        if isinstance(operand, gd.Operand):
            assert_within(range_of(operand), value)
    return nest.pack(fetches, values)


def inferred_ranges(graph, feeds=None):
    """A function that gives the range of a top-level operand."""
    fed = [name_of(each) for each in feeds or ()]
    top = Analysis(check_nodes(Inference(Wiring(graph)), None, fed).typed).top
    return lambda operand: top.range_of(top.instance.body.edge(operand.name))


def assert_within(inferred, value):
    if isinstance(value, gd.RaggedValue | gd.SparseValue) and inferred.held:
        flat = value.flat_values if isinstance(value, gd.RaggedValue) else value.values
        inferred, value = inferred.held[0], flat
    numbers = np.asarray(value) if isinstance(value, np.ndarray | np.generic) else None
    if numbers is not None and is_real(numbers):
        is_nan = numbers != numbers
        assert inferred.may_be_nan or not is_nan.any()
        if not is_nan.all():
            low, high = ends_of(numbers[~is_nan])
            assert inferred.low <= low <= high <= inferred.high


@contextmanager
def fails(code, match=None):
    with pytest.raises(gd.errors.OpError, match=match) as caught:
        yield caught
    assert caught.value.code == code


def comes_true(condition):
    """Waits for it, and gives up only when even a busy machine would have got there."""
    deadline = time.monotonic() + PATIENCE
    while not (is_true := condition()) and time.monotonic() < deadline:
        time.sleep(0.001)
    return is_true


def ends(thread):
    """Whether it ends. Unlike `join`, this takes one that another thread is starting."""
    return comes_true(lambda: thread not in threading.enumerate())


def findings(graph):
    """The `(code, node)` of each diagnostic, after a round trip through bytes."""
    report = gd.check(gd.Graph.from_bytes(graph.to_bytes()))
    return [(each.code, each.node) for each in report.diagnostics]


def outcomes(iterator, ranges=None):
    """Each element as plain values, or the status code of the error in its place.

    Given the ranges of the components, it holds each element to them.
    """
    while True:
        try:
            element = next(iterator)
            for inferred, value in zip(ranges or (), nest.flatten(element), strict=False):
                assert_within(inferred, value)
            yield plain(element)
        except StopIteration:
            return
        except gd.errors.OpError as error:
            yield error.code


def elements(dataset, feeds=None, limit=1000):
    """The outcomes of a dataset operand, which must not depend on the executor's rewrites."""
    passes = (gd.iterate(dataset.graph, dataset, feeds, tuning=tuning) for tuning in TUNINGS)
    ranges = inferred_ranges(dataset.graph, feeds)(dataset).held
    found = [list(islice(outcomes(each, ranges), limit)) for each in passes]
    assert all(each == found[0] for each in found)
    return found[0]


def assert_resumes(dataset, limit=40):
    """From a state saved at any position, a new session goes on with exactly the next element."""
    expected = elements(dataset, limit=limit)
    assert expected
    graph = gd.Graph.from_bytes(dataset.graph.to_bytes())
    graph.callbacks = dataset.graph.callbacks
    for saving, restoring in zip(TUNINGS, TUNINGS[1:] + TUNINGS[:1], strict=True):
        iterator = gd.iterate(graph, dataset.name, tuning=saving)
        for position in range(len(expected) + 1):
            resumed = gd.iterate(graph, dataset.name, tuning=restoring)
            resumed.set_state(json.loads(json.dumps(iterator.get_state())))
            assert list(islice(outcomes(resumed), limit - position)) == expected[position:]
            next(outcomes(iterator), None)


def assert_runs_on_blocks(ops, body, *inputs):
    """A callback gives the same on a block as on each element, with no loop over the elements.

    Each input is a list of one value for each element.
    """
    tensors = [[from_python(value) for value in each] for each in inputs]
    types = [TensorType(dtype_of(each[0]), Shape.of_rank(each[0].ndim)) for each in tensors]
    captured, function = traced(ops, types, body)
    runtime = Runtime(ops.graph)
    others = runtime.plan([each.name for each in captured]).run()
    routine, count = runtime.routine(function.name), len(inputs[0])
    with np.errstate(all="ignore"):
        expected = [routine.run(*row, *others) for row in zip(*tensors, strict=True)]
        with mock.patch.object(block_runs, "gather", side_effect=AssertionError("by element")):
            results = routine.run_on_block(count, [*map(column_of, tensors), *others])
    found = zip(*[as_column(each, count) for each in results], strict=True)
    for wanted_row, found_row in zip(expected, found, strict=True):
        for wanted, value in zip(wanted_row, found_row, strict=True):
            assert (dtype_of(value), value.shape) == (dtype_of(wanted), wanted.shape)
            np.testing.assert_array_equal(to_python(value), to_python(wanted))
