import numpy as np
import pytest

import graphdsl as gd
from graphdsl.checker.rules import all_mistakes
from graphdsl.ops_defs.ir import Constant, Function, Node, Parameter
from graphdsl.ops_defs.shapes import Shape
from tests.support import add, evaluate, findings, traced


def codes(graph):
    return [code for code, _ in findings(graph)]


def test_a_function_is_inferred_for_each_call(ops):
    anything = ops.placeholder(gd.int32)
    _, doubled = traced(ops, [anything.type], lambda x: ops.concat([x, x], 0))
    calls = [ops.call([ops.placeholder(gd.int32, [size])], doubled)[0] for size in (2, 3)]
    report = gd.check(ops.graph)
    assert [report.type_of(each).shape.dims for each in calls] == [(4,), (6,)]


def test_calls_that_fan_out_stay_linear_and_recursion_ends(ops):
    x, y = Parameter("x", gd.int32), Parameter("y", gd.int32)
    for depth in range(30):
        callee = f"f{(depth + 1) % 30}"
        nodes = [
            Node("twice", "AddV2", ("x", "x"), {"T": gd.int32}),
            Node("not", "Invert", ("twice:z:0",), {"T": gd.int32}),
            Node("a", callee, ("twice:z:0",)),
            Node("b", callee, ("not:y:0",)),
        ]
        ops.graph.functions[f"f{depth}"] = Function(f"f{depth}", (x,), (y,), nodes, {"y": "a:y:0"})
    ops.graph.add(Node("call", "f0", (ops.constant(1).name,)))
    report = gd.check(ops.graph)
    assert not report.diagnostics
    assert len(report.typed.instances) < 30 * 40


def test_a_fed_constant_keeps_its_shape_but_not_its_value(ops):
    size = ops.constant([2])
    filled = ops.fill(size, 0)
    assert gd.check(ops.graph, [filled]).type_of(filled).shape.dims == (2,)
    assert gd.check(ops.graph, [filled], [size]).type_of(filled).shape.dims == (None,)


@pytest.mark.parametrize(("width", "expected"), [(2, []), (3, ["GD301"])])
def test_a_loop_that_only_fails_in_its_second_round(ops, width, expected):
    start, weights = ops.placeholder(gd.float32), ops.placeholder(gd.float32)
    ops.while_loop(lambda i, _: i < 3, lambda i, x: (i + 1, x @ weights), [0, start])
    start.op.node.set_attr("shape", Shape([1, 2]))
    weights.op.node.set_attr("shape", Shape([2, width]))
    assert codes(ops.graph) == expected


@pytest.mark.parametrize(("width", "expected"), [(2, []), (3, ["GD301"])])
def test_a_reduction_that_only_fails_in_its_second_step(ops, width, expected):
    start, weights = ops.placeholder(gd.float32), ops.placeholder(gd.float32)
    ops.data.range(3).reduce(start, lambda x, _: x @ weights)
    start.op.node.set_attr("shape", Shape([1, 2]))
    weights.op.node.set_attr("shape", Shape([2, width]))
    assert codes(ops.graph) == expected


def grown(ops, x):
    return ops.concat([x, x], 0)


@pytest.mark.parametrize(
    "build",
    [
        lambda ops, x, go: ops.cond(go, lambda: x, lambda: grown(ops, x)),
        lambda ops, x, go: ops.while_loop(
            lambda x: ops.size(x) < 9, lambda x: [grown(ops, x)], [x]
        )[0],
        lambda ops, x, go: ops.data.range(3).scan(x, lambda x, _: (grown(ops, x),) * 2).handle,
    ],
    ids=["branch", "loop", "scan"],
)
def test_a_declared_shape_must_hold_for_every_branch_and_round(ops, build):
    result = build(ops, ops.constant([1, 2]), ops.placeholder(gd.bool, []))
    assert codes(ops.graph) == []
    result.op.node.set_attr("output_shapes", (Shape([2]),))
    assert codes(ops.graph) == ["GD208"]


@pytest.mark.parametrize(
    ("count", "stated", "expected"), [(6, 3, []), (2, 2, []), (7, 3, ["GD208"]), (6, 2, ["GD208"])]
)
def test_a_declared_batch_size_without_drop_remainder(ops, count, stated, expected):
    ops.data.range(count).batch(3).handle.op.node.set_attr("output_shapes", (Shape([stated]),))
    assert codes(ops.graph) == expected


@pytest.mark.parametrize(("taken", "expected"), [(False, []), (True, ["GD302"])])
def test_a_branch_behind_a_constant_guard_cannot_fail(ops, taken, expected):
    guard = ops.constant(taken)
    result = ops.cond(guard, lambda: ops.gather([1, 2], ops.with_name("at").constant(1)), lambda: 0)
    [index] = [node for node in ops.graph.all_nodes() if node.name == "at"]
    index.set_attr("value", Constant.of(np.array(5, np.int32)))
    assert codes(ops.graph) == expected
    if not taken:
        assert evaluate(result) == 0
        index.set_attr("dtype", gd.int64)
        assert all_mistakes()[codes(ops.graph)[0]].refused


@pytest.mark.parametrize(("taken", "expected"), [(False, []), (True, ["GD301"])])
def test_nor_can_what_follows_a_constant_switch(ops, taken, expected):
    x = ops.placeholder(gd.int32)
    otherwise, then = add(ops, "Switch", x, taken).outputs
    merged = add(ops, "Merge", [otherwise, ops.identity(then)[:, 0]]).outputs[0]
    ops.identity(merged)
    x.op.node.set_attr("shape", Shape([3]))
    assert codes(ops.graph) == expected
