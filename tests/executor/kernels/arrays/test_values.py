"""Each array op's result, and the shape that is inferred for it."""

import numpy as np
import pytest

import graphdsl as gd
from graphdsl.ops_defs.dtypes import as_dtype
from tests.support import add, evaluate, plain

GRID = np.arange(24, dtype=np.int32).reshape(2, 3, 4)


def words(numbers):
    return np.vectorize(lambda number: b"w" * number, otypes=[object])(numbers)


def fed(ops, value):
    """A placeholder that knows the value's shape, so that nothing is folded, and its feed."""
    operand = ops.placeholder(as_dtype(value.dtype), value.shape)
    return operand, {operand: value}


# The op, and numpy's way to move the elements alike.
MOVES = {
    "reshape": (lambda o, x: o.reshape(x, [4, -1]), lambda a: a.reshape(4, 6)),
    "reshape-empty": (lambda o, x: o.reshape(x[:0], [0, -1]), lambda a: a[:0].reshape(0, 12)),
    "reshape-to-scalar": (lambda o, x: o.reshape(x[1:, 2:, 3:], []), lambda a: a[1, 2, 3]),
    "expand-dims": (lambda o, x: o.expand_dims(x, -2), lambda a: a[:, :, None]),
    "squeeze": (lambda o, x: o.squeeze(x[:1, :, :1]), lambda a: a[0, :, 0]),
    "squeeze-one": (lambda o, x: o.squeeze(x[:1, :, :1], -1), lambda a: a[:1, :, 0]),
    "transpose": (lambda o, x: o.transpose(x, [1, -1, 0]), lambda a: a.transpose(1, 2, 0)),
    "broadcast": (
        lambda o, x: o.broadcast_to(x[:, :1], [2, 2, 5, 4]),
        lambda a: np.broadcast_to(a[:, :1], (2, 2, 5, 4)),
    ),
    "concat": (lambda o, x: o.concat([x, x[:, 1:]], -2), lambda a: np.hstack([a, a[:, 1:]])),
    "stack": (lambda o, x: o.stack([x, x[::-1]], -1), lambda a: np.stack([a, a[::-1]], -1)),
    "stack-scalars": (lambda o, x: o.stack([x[0, 0, 1], x[1, 0, 1]]), lambda a: a[:, 0, 1]),
    "unstack": (lambda o, x: o.unstack(x, axis=1)[2], lambda a: a[:, 2]),
    "split": (lambda o, x: o.split(x, 2, -1)[1], lambda a: a[..., 2:]),
    "split-sizes": (lambda o, x: o.split(x, [1, -1, 1], 2)[1], lambda a: a[..., 1:3]),
    "slice": (lambda o, x: o.slice(x, [1, 0, 1], [1, -1, 2]), lambda a: a[1:, :, 1:3]),
    "tile": (lambda o, x: o.tile(x, [1, 2, 0]), lambda a: np.tile(a, (1, 2, 0))),
    "pad": (
        lambda o, x: o.pad(x[0, 1], [[2, 1]], x[1, 1, 1]),
        lambda a: a.ravel()[[17, 17, 4, 5, 6, 7, 17]],
    ),
    "pad-zeros": (lambda o, x: o.pad(x[0, 1], [[1, 0]]), lambda a: a.ravel()[[0, 4, 5, 6, 7]]),
    "reverse": (lambda o, x: o.reverse(x, [0, -1]), lambda a: a[::-1, :, ::-1]),
    "gather": (lambda o, x: o.gather(x, [[2], [0]], 1), lambda a: a[:, [[2], [0]]]),
    "gather-batch": (
        lambda o, x: o.gather(x, [[3], [1]], 2, batch_dims=1),
        lambda a: np.stack([a[0][:, [3]], a[1][:, [1]]]),
    ),
    "gather-old": (lambda o, x: add(o, "Gather", x, 1).output, lambda a: a[1]),
    "gather-nd": (lambda o, x: o.gather_nd(x, [[1, 2], [0, 1]]), lambda a: a[[1, 0], [2, 1]]),
    "gather-nd-ignoring": (
        lambda o, x: o.gather_nd(x, [[1, 2, 3], [5, 0, 1]], bad_indices_policy="IGNORE"),
        lambda a: a.ravel()[[23, 0]],
    ),
    "select": (
        lambda o, x: o.select([True, False, False, True], x, x[0, 0, 2]),
        lambda a: np.where([True, False, False, True], a, a[0, 0, 2:3]),
    ),
    "select-rows": (
        lambda o, x: add(o, "Select", [False, True], x, x[::-1]).output,
        lambda a: a[[1, 1]],
    ),
    "fill": (lambda o, x: o.fill([2, 1], x[0, 1, 1]), lambda a: a.ravel()[[[5], [5]],]),
    "zeros-like": (lambda o, x: o.zeros_like(x[1, 1]), lambda a: a.ravel()[[0] * 4]),
    "one-hot": (
        lambda o, x: o.one_hot([1, -1, 2], 2, x[0, 0, 3], x[0, 0, 1], axis=0),
        lambda a: a.ravel()[[[1, 1, 1], [3, 1, 1]],],
    ),
}


@pytest.mark.parametrize(
    "grid", [GRID, GRID.astype(np.float16), words(GRID)], ids=["ints", "halves", "strings"]
)
@pytest.mark.parametrize("name", MOVES)
def test_elements_of_any_dtype_are_moved(ops, name, grid):
    build, expect = MOVES[name]
    x, feeds = fed(ops, grid)
    result = build(ops, x)
    assert result.shape.dims == np.shape(expect(grid))
    assert plain(evaluate(result, feeds)) == plain(expect(grid))


def test_measures(ops):
    x = ops.placeholder(gd.string)
    measures = [ops.shape(x, out_type=gd.int64), ops.size(x), ops.rank(x), *ops.shape_n([x, x[0]])]
    assert plain(evaluate(measures, {x: words(GRID)})) == [[2, 3, 4], 24, 3, [2, 3, 4], [3, 4]]


@pytest.mark.parametrize(
    ("value", "dtype", "expected"),
    [
        pytest.param(np.array([-1.9, 1.9]), gd.int32, [-1, 1], id="drops-the-fraction"),
        pytest.param(np.array([257, -1]), gd.uint8, [1, 255], id="wraps"),
        pytest.param(np.array([2 + 3j, 1j]), gd.float32, [2, 0], id="takes-the-real-part"),
        pytest.param(np.array([0.5, 0.0]), gd.bool, [True, False], id="to-bool"),
        pytest.param(np.array([1e300]), gd.float32, [np.inf], id="overflows-quietly"),
    ],
)
def test_cast(ops, value, dtype, expected):
    x, feeds = fed(ops, value)
    assert evaluate(ops.cast(x, dtype), feeds).tolist() == expected


def test_cast_can_truncate(ops):
    x, feeds = fed(ops, np.array([1 - 2.0**-30, np.nan]))
    rounded, truncated = evaluate(
        [ops.cast(x, gd.float32, truncate=t) for t in (False, True)], feeds
    )
    assert (rounded[0], truncated[0]) == (1, 1 - 2.0**-24)
    assert np.isnan(truncated[1])


def test_bitcast_adds_and_takes_an_axis(ops):
    x, feeds = fed(ops, np.array([[1, 258]], np.int16).T)
    narrow = ops.bitcast(x, gd.uint8)
    wide = ops.bitcast(narrow, gd.int16)
    assert (narrow.shape.dims, wide.shape.dims) == ((2, 1, 2), (2, 1))
    assert plain(evaluate([narrow, wide], feeds)) == [[[[1, 0]], [[2, 1]]], [[1], [258]]]


@pytest.mark.parametrize(
    ("bounds", "expected"),
    [
        ((3,), [0, 1, 2]),
        ((5, 0, -2), [5, 3, 1]),
        ((2, 2), []),
        ((0, 1, 0.25), [0, 0.25, 0.5, 0.75]),
    ],
)
def test_range(ops, bounds, expected):
    numbers = ops.range(*bounds)
    assert numbers.shape.dims == (len(expected),)
    assert evaluate(numbers).tolist() == expected


def test_where(ops):
    x, feeds = fed(ops, np.array([[0, 2.0], [-1, 0]]))
    assert evaluate(ops.where(x), feeds).tolist() == [[0, 1], [1, 0]]


@pytest.mark.parametrize("form", [np.asarray, words])
def test_unique_keeps_the_order_of_first_appearance(ops, form):
    x, feeds = fed(ops, form([3, 1, 3, 0, 1]))
    assert plain(evaluate(list(ops.unique(x)), feeds)) == [
        form([3, 1, 0]).tolist(),
        [0, 1, 0, 2, 1],
    ]


def test_unique_tells_nans_apart_but_not_zeros(ops):
    x, feeds = fed(ops, np.array([np.nan, 0.0, np.nan, -0.0]))
    assert evaluate(ops.unique(x).idx, feeds).tolist() == [0, 1, 2, 1]


def test_sizes_are_followed_through_shape_vectors(ops):
    x = ops.placeholder(gd.float32, [None, 3, 4])
    sizes = ops.cast(ops.shape(x), gd.int64)
    batch, rows, columns = ops.unstack(sizes)
    vectors = {
        (4, None, 3): ops.stack([columns, batch, rows]),
        (3, 4, 7, None): ops.concat([ops.slice(sizes, [1], [-1]), [7], sizes[:1]]),
        (4, None): ops.gather(sizes, [2, 0]),
        (4, 3, None): ops.reverse(sizes, 0),
    }
    assert [ops.zeros(vector).shape.dims for vector in vectors.values()] == list(vectors)


def test_what_variants_hold_is_followed_when_they_move(ops):
    one = ops.lists.from_tensor([[1, 2]]).handle
    grid = ops.reshape(ops.tile(ops.stack([one, one]), [2]), [2, 2])
    picked = gd.TensorList(ops.gather(ops.transpose(grid)[1], 0)).stack()
    assert (picked.dtype, picked.shape.dims) == (gd.int32, (1, 2))
    assert evaluate(picked).tolist() == [[1, 2]]
