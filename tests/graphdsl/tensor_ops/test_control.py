import numpy as np
import pytest

import graphdsl as gd
from tests.support import evaluate, fails, findings, plain


@pytest.mark.parametrize(("flag", "expected"), [(True, [2, 4]), (False, [7])])
def test_cond_runs_one_branch_and_relaxes_shapes(ops, flag, expected):
    pred, x = ops.placeholder(gd.bool, []), ops.constant([1, 2], gd.int64)
    result = ops.cond(pred, lambda: {"x": x * 2}, lambda: {"x": ops.constant([7], gd.int64)})
    assert result["x"].shape.dims == (None,)
    assert plain(evaluate(result, {pred: flag})) == {"x": expected}
    assert findings(ops.graph) == []


def test_a_python_result_takes_the_dtype_of_the_other_branch(ops):
    x = ops.placeholder(gd.int64, [])
    result = ops.cond(x > 0, lambda: 0, lambda: -x)
    assert result.dtype is gd.int64
    assert evaluate(result, {x: -3}) == 3


def test_a_branch_with_effects_only_runs_when_taken(ops):
    counter, pred = ops.variable(0), ops.placeholder(gd.bool, [])
    step = ops.cond(pred, lambda: counter.assign_add(1).op, ops.no_op)
    with gd.Session(ops.graph) as session:
        for flag in (True, False, True):
            session.run(step, {pred: flag})
        assert session.run(counter.read()) == 2


@pytest.mark.parametrize(
    ("other", "match"), [(lambda: (1, 2), "same structure"), (lambda: "a", "int32")]
)
def test_unlike_branches_raise_and_add_nothing(ops, other, match):
    pred, x = ops.placeholder(gd.bool, []), ops.constant(1)
    before = ops.graph.to_bytes()
    with fails("INVALID_ARGUMENT", match) as caught:
        ops.cond(pred, lambda: x, other)
    assert __file__ in str(caught.value)
    assert ops.graph.to_bytes() == before


@pytest.mark.parametrize(("index", "expected"), [(0, b"a"), (1, b"b"), (9, b"c"), (-1, b"c")])
def test_switch_case(ops, index, expected):
    chosen = ops.placeholder(gd.int32, [])
    result = ops.switch_case(chosen, [lambda: "a", lambda: "b", lambda: "c"])
    assert evaluate(result, {chosen: index}) == expected


def test_while_loop_captures_and_traces_once(ops):
    limit, step, traced = ops.placeholder(gd.int32, []), ops.constant(0.5), []

    def body(i, state):
        traced.append(i)
        return i + 1, {"total": state["total"] + step}

    result = ops.while_loop(lambda i, _: i < limit, body, [0, {"total": 0.0}])
    assert plain(evaluate(result, {limit: 4})) == [4, {"total": 2.0}]
    assert len(traced) == 1
    assert findings(ops.graph) == []


@pytest.mark.parametrize("invariants", [None, [[None]]])
def test_a_loop_variable_may_grow(ops, invariants):
    [grown] = ops.while_loop(
        lambda x: ops.size(x) < 5,
        lambda x: ops.concat([x, x], 0),
        [ops.constant([1])],
        shape_invariants=invariants,
    )
    assert grown.shape.dims == (None,)
    assert plain(evaluate(grown)) == [1] * 8


def test_maximum_iterations_ends_an_endless_loop(ops):
    result = ops.while_loop(lambda _: True, lambda x: x * 2, [1], maximum_iterations=3)
    assert plain(evaluate(result)) == [8]


def test_a_timeout_ends_an_endless_loop(ops):
    result = ops.while_loop(lambda _: True, lambda x: x + 1, [0])
    with gd.Session(ops.graph) as session, fails("DEADLINE_EXCEEDED"):
        session.run(result, timeout=0.05)


def test_loop_mistakes_name_both_types(ops):
    with fails("INVALID_ARGUMENT", r"starts with \(int32\[\]\).*returns \(float32"):
        ops.while_loop(lambda i: i < 3, lambda i: ops.cast(i, gd.float32), [0])
    with fails("INVALID_ARGUMENT", "one bool"):
        ops.while_loop(lambda i: i, lambda i: i + 1, [0])
    assert not ops.graph.nodes
    assert not ops.graph.functions


def test_a_function_is_traced_once_for_each_kind_of_arguments(ops):
    offset = ops.constant(10.0)

    @ops.function
    def scale(x, *, by):
        return x * by + offset

    one, two = ops.constant(1.0), ops.constant(2.0)
    results = [scale(one, by=2), scale(two, by=2), scale(one, by=3)]
    assert len(ops.graph.functions) == 2
    assert plain(evaluate(results)) == [12.0, 14.0, 13.0]
    numbers = ops.data.from_tensor_slices(np.float32([1, 2])).map(lambda x: scale(x, by=2))
    assert plain(list(numbers)) == [12.0, 14.0]


def test_an_inner_operand_cannot_leave_its_function(ops):
    leaked = []
    ops.data.range(3).map(lambda x: leaked.append(x + 1) or x)
    with fails("INVALID_ARGUMENT", "inside the function"):
        ops.identity(leaked[0])
