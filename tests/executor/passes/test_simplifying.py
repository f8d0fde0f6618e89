import pytest

import graphdsl as gd
from graphdsl.executor.plan.runtime import Runtime
from graphdsl.ops_defs.types import TensorType
from tests.support import add, elements, traced


def ops_in(ops, body, **tuning):
    _, function = traced(ops, [TensorType(gd.int64)], body)
    program = Runtime(ops.graph, gd.Tuning(**tuning)).routine(function.name).program
    return [op for step in program.steps for op in step.site.node.op.split("+")]


def test_equal_ops_run_once_but_not_draws(ops):
    def body(x):
        noise = [ops.random.uniform([], 0, 9, gd.int64, seed=1) for _ in range(2)]
        return (x + 1) * (x + 1) + noise[0] - noise[1]

    assert ops_in(ops, body).count("AddV2") == 2
    assert ops_in(ops, body).count("RandomUniformInt") == 2
    assert ops_in(ops, body, simplify=False).count("AddV2") == 3


def test_ops_with_other_attrs_or_constants_stay_apart(ops):
    def body(x):
        return x + 1, x + 2, ops.cast(x, gd.int32), ops.cast(x, gd.uint8)

    assert len(ops_in(ops, body)) == 4


@pytest.mark.parametrize("taken", [False, True])
def test_calls_and_known_branches_are_inlined_and_folded(ops, taken):
    def body(x):
        types = [TensorType(gd.int64)] * 2
        _, scale = traced(ops, types, lambda a, b: ops.cond(b * b > 5, lambda: 9 // a, lambda: -a))
        size = ops.constant(3 if taken else 1, gd.int64)
        return add(ops, "PartitionedCall", [x, size], f=scale, Tout=[gd.int64]).output

    assert ops_in(ops, body) == ["FloorDiv" if taken else "Neg"]
    expected = ["INVALID_ARGUMENT", (9,)] if taken else [(0,), (-1,)]
    assert elements(ops.data.range(2).map(body).handle) == expected
