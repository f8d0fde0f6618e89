import numpy as np
import pytest

import graphdsl as gd
from tests.support import evaluate, fails, plain

GRID = np.arange(24, dtype=np.int32).reshape(2, 3, 4)


@pytest.mark.parametrize(
    ("build", "dtype", "expected"),
    [
        (lambda o: o.zeros(2), gd.float32, [0, 0]),
        (lambda o: o.zeros([], gd.string), gd.string, b""),
        (lambda o: o.ones([1, o.constant(2)], gd.bool), gd.bool, [[True, True]]),
        (lambda o: o.ones(o.constant([7]).shape, gd.int8), gd.int8, [1]),
        (lambda o: o.range(o.constant(2), dtype=gd.int64), gd.int64, [0, 1]),
        (lambda o: o.range(1.5), gd.float32, [0, 1]),
        (lambda o: o.one_hot(1, 2), gd.float32, [0, 1]),
        (lambda o: o.one_hot(1, 2, dtype=gd.bool), gd.bool, [False, True]),
        (lambda o: o.one_hot(1, 2, "x"), gd.string, [b"", b"x"]),
        (lambda o: o.one_hot(1, 2, off_value=-1), gd.int32, [-1, 1]),
        (lambda o: o.concat([[1]]), gd.int32, [1]),
        (lambda o: o.concat([[1], [2.5]]), gd.float32, [1, 2.5]),
        (lambda o: o.gather([[1, 2], [3, 4]], [1, 0], batch_dims=1), gd.int32, [2, 3]),
    ],
)
def test_defaults(ops, build, dtype, expected):
    result = build(ops.with_name("result"))
    assert result.dtype is dtype
    assert result.name.startswith("result")
    assert plain(evaluate(result)) == expected


@pytest.mark.parametrize("shape", [GRID.shape, None])
def test_transpose_reverses_the_axes(ops, shape):
    x = ops.placeholder(gd.int32, shape)
    assert evaluate(ops.transpose(x), {x: GRID}).tolist() == GRID.T.tolist()


@pytest.mark.parametrize("shape", [GRID.shape, [None] * 3, None])
@pytest.mark.parametrize(("axis", "rank"), [(0, 1), (0, 2), (0, 3), (1, 1), (1, 2)])
def test_boolean_mask_is_numpys(ops, shape, axis, rank):
    sizes = GRID.shape[axis : axis + rank]
    mask = np.arange(np.prod(sizes)).reshape(sizes) % 3 != 1
    x = ops.placeholder(gd.int32, shape)
    kept = evaluate(ops.boolean_mask(x, mask, axis), {x: GRID})
    assert kept.tolist() == GRID[(*[slice(None)] * axis, mask)].tolist()


def test_boolean_mask_keeps_the_other_sizes_and_refuses_a_short_mask(ops):
    x, mask = ops.placeholder(gd.int32, [None, 3, 4]), ops.placeholder(gd.bool, [None, 3])
    kept = ops.boolean_mask(x, mask)
    assert kept.shape.dims == (None, 4)
    with fails("INVALID_ARGUMENT", "mask_must_fit"):
        evaluate(kept, {x: GRID, mask: [[True] * 3]})


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        (lambda o: o.boolean_mask(GRID, [True]), "the sizes of the masked axes"),
        (lambda o: o.boolean_mask(GRID, True), "rank above 0"),
        (lambda o: o.ones([1], gd.string), "string has no 1"),
        (lambda o: o.zeros([-1]), "cannot be negative"),
        (lambda o: o.split(GRID, 3), "cannot be cut into 3"),
    ],
)
def test_a_mistake_adds_nothing(ops, mistake, message):
    with fails("INVALID_ARGUMENT", message):
        mistake(ops)
    assert not ops.graph.nodes
