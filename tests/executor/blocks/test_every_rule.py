"""Every block rule gives what its kernel gives for each element, and fails for the same ones."""

import zlib
from contextlib import suppress

import numpy as np
import pytest

import graphdsl as gd
from graphdsl.executor.blocks.columns import column_of
from graphdsl.executor.blocks.packed_columns import RaggedColumn, SparseColumn
from graphdsl.executor.blocks.rules import as_column
from graphdsl.executor.pipeline.feeds import Feed
from graphdsl.executor.pipeline.inner_datasets import Datasets
from graphdsl.executor.pipeline.stages import Stage
from graphdsl.executor.pipeline.state import Saveable
from graphdsl.executor.plan.block_runs import Meter, SomeFailedError, metered, run_program
from graphdsl.executor.plan.programs import Program, Step
from graphdsl.executor.plan.runtime import Runtime
from graphdsl.executor.registry import block_rule_of
from graphdsl.ops_defs import errors
from graphdsl.ops_defs.catalog import declared_ops
from graphdsl.ops_defs.ir import Node, Site
from graphdsl.ops_defs.tensors import Opaque, dtype_of, to_python
from tests.executor.blocks.generated_calls import some_attrs, some_inputs, some_tensor
from tests.executor.blocks.stated_calls import STATED

RULES = sorted({each.name for each in declared_ops().values() if block_rule_of(each)})
TRIES, BLOCKS, COUNT = 1500, 4, 5
LOOP_COUNT = 20  # fewer elements go through a loop one by one


def step_of(graph, node):
    runtime = Runtime(graph)
    wired = runtime.wiring.wire(Site(node))
    if wired.fault is not None:
        raise errors.InvalidArgumentError(wired.fault.message)
    inputs, outputs = len(wired.signature.inputs.dtypes), len(wired.signature.outputs.dtypes)
    numbers = tuple(range(inputs)), range(inputs, inputs + outputs)
    return Step(wired.site, wired.signature, runtime._bind(wired), *numbers)


def outcome(step, inputs):
    try:
        result = step.bound.kernel(*step.signature.inputs.grouped(inputs))
    except Exception as error:
        return errors.as_op_error(error).code
    return described(step.signature.outputs.flattened(result))


def described(value):
    if isinstance(value, (list, tuple)):
        return list(map(described, value))
    if isinstance(value, Stage):
        feed = Feed(value)
        return described([*iter(feed.next, None)])
    if isinstance(value, Saveable):
        return described(value.to_state())
    if isinstance(value, Opaque) or not hasattr(value, "shape"):
        return value
    if dtype_of(value).is_handle:
        return value.shape, described(value.ravel().tolist())
    return str(dtype_of(value)), value.shape, repr(np.asarray(to_python(value)).tolist())


def seeds_for(name):
    return {"seed": 1} if "seed2" in declared_ops()[name].attrs else {}


def generated_calls(name, rng):
    """Nodes and inputs for which the kernel gives results."""
    declared = declared_ops()[name]
    for _ in range(TRIES // 15):
        node = Node("node", name, (), some_attrs(declared, rng) | seeds_for(name))
        with suppress(errors.OpError):
            step = step_of(gd.Graph(), node)
            for _ in range(15):
                inputs = some_inputs(step.signature.inputs.dtypes, rng)
                if inputs and isinstance(outcome(step, inputs), list):
                    yield gd.Graph(), node, inputs
                    break


def stated_calls(name, rng):
    ops = gd.Ops()
    STATED[name](ops, name)
    node = next(each for each in reversed(ops.graph.nodes) if each.op == name)
    node.attrs = {**node.attrs, **seeds_for(name)}
    session = gd.Session(ops.graph)
    session.initialize()
    fetches = [each if ":" in each else f"{each}:0" for each in node.inputs if each[0] != "^"]
    inputs = list(session.compute_all(fetches, {}))
    return [(ops.graph, node, inputs)] * 10 * BLOCKS


def like(tensor, rng, has_own_length):
    """Another input: the same, its rows in another order or number, or new values."""
    if isinstance(tensor, Opaque) or (choice := rng.random()) < 0.3:
        return tensor
    if tensor.ndim and len(tensor) and choice < 0.7:
        tensor = tensor[rng.permutation(len(tensor))]
    elif not dtype_of(tensor).is_handle:
        tensor = some_tensor(dtype_of(tensor), tensor.shape, rng)
    return tensor[: rng.integers(len(tensor) + 1)] if has_own_length and tensor.ndim else tensor


def compare(graph, node, inputs, rng):
    """Runs one block of inputs like these. Gives whether the rule took it, or a part of it."""
    varies = rng.random(len(inputs)) < rng.choice([0, 0.4])
    varies[0 if rng.random() < 0.5 else rng.integers(len(inputs))] = True
    is_alike, has_own_lengths = rng.random() < 0.3, rng.random() < 0.4
    rows = [
        [
            like(x, rng, has_own_lengths) if v and not is_alike else x
            for x, v in zip(inputs, varies, strict=True)
        ]
        for _ in range(LOOP_COUNT if "While" in node.op else COUNT)
    ]
    step = step_of(graph, node)
    if rng.random() < 0.7:  # a rule may decline any block that has a bad element
        rows = [row if isinstance(outcome(step, row), list) else inputs for row in rows]
    step = step_of(graph, node)  # whose draws start anew
    expected = [outcome(step, row) for row in rows]
    columns = [
        packed(x) if v else x[0] for x, v in zip(zip(*rows, strict=True), varies, strict=True)
    ]
    found, is_taken = on_block(step_of(graph, node), columns, len(rows))
    assert found == expected, (node.attrs, rows)
    return is_taken


def packed(tensors):
    """Sparse and ragged variants come in the form that the ops which make them give."""
    column = column_of(tensors)
    if column.dtype is gd.variant:
        for kind in (SparseColumn, RaggedColumn):
            with suppress(errors.OpError):
                return kind.of(column)
    return column


def on_block(step, columns, count):
    taken, failures = [], {}

    def rule(*arguments):
        taken.append((result := step.bound.block_rule(*arguments)) is not None)
        return result

    spied = step._replace(bound=step.bound._replace(block_rule=rule))
    program = Program(len(columns), {}, [spied], list(step.outputs))
    try:
        results = metered(Meter(is_strict=True), None, run_program, program, count, columns)
    except SomeFailedError as some:
        results, failures = some.results, some.failures
    count -= len(failures)
    found = [[] for _ in range(count)]
    for result in results:
        for row, value in zip(found, elements_of(as_column(result, count)), strict=True):
            row.append(described(value))
    for at in sorted(failures):
        found.insert(at, failures[at].code)
    return found, any(taken)


def elements_of(column):
    """Datasets that can be made together are compared in that form."""
    contents = column.contents() if isinstance(column, Datasets) else None
    if contents is None:
        return list(column)
    return [
        list(contents.block.between(*span))
        for span in zip(contents.splits[:-1].tolist(), contents.splits[1:].tolist(), strict=True)
    ]


@pytest.mark.parametrize("name", RULES)
def test_a_rule_agrees_with_its_kernel(name):
    rng, taken = np.random.default_rng(zlib.crc32(name.encode())), 0
    with np.errstate(all="ignore"):
        for call in (stated_calls if name in STATED else generated_calls)(name, rng):
            taken += compare(*call, rng)
            if taken == BLOCKS:
                break
    assert taken, "its rule took no generated block; state a call in stated_calls.py"
