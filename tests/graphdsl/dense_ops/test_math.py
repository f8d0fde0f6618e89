import numpy as np
import pytest

import graphdsl as gd
from tests.support import evaluate, fails, plain

MATRIX = np.float32([[1, 5, 0], [4, 2, 6]])


@pytest.mark.parametrize("name", ["sum", "prod", "max", "min", "mean", "all", "any"])
@pytest.mark.parametrize("shape", [[2, 3], None])
def test_reductions_are_numpys(ops, name, shape):
    value = MATRIX > 0 if name in ("all", "any") else MATRIX
    x, reduce = ops.placeholder(value.dtype, shape), getattr(ops.math, f"reduce_{name}")
    for options in [{}, {"keepdims": True}, {"axis": -1}, {"axis": (0, 1)}, {"axis": ()}]:
        found = evaluate(reduce(x, **options), {x: value})
        np.testing.assert_allclose(found, getattr(np, name)(value, **options), strict=True)


def test_one_axis_defaults_to_the_first(ops):
    math = ops.math
    results = [
        math.argmax(MATRIX),
        math.argmin(MATRIX, 1),
        math.cumsum([1, 2]),
        math.cumprod([2, 3]),
    ]
    assert plain(evaluate(results)) == [[1, 0, 1], [2, 1], [1, 3], [2, 6]]


def test_a_reduction_of_every_axis_is_a_scalar_whatever_the_rank(ops):
    assert ops.math.reduce_sum(ops.placeholder(gd.float32)).shape.dims == ()


def test_clip_by_value_broadcasts_and_takes_the_name(ops):
    clipped = ops.with_name("clipped").math.clip_by_value(ops.constant(MATRIX), 2, [3, 4, 5])
    assert clipped.name == "clipped:0"
    assert evaluate(clipped).tolist() == [[2, 4, 2], [3, 2, 5]]


def test_a_mistake_adds_nothing(ops):
    with fails("INVALID_ARGUMENT"):
        ops.math.reduce_sum(["a"])
    with fails("INVALID_ARGUMENT"):
        ops.math.clip_by_value([1, 2], [0, 0, 0], 5)
    assert not ops.graph.nodes
