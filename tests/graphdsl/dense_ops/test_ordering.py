import numpy as np
import pytest

import graphdsl as gd
from tests.peer import assert_same
from tests.support import evaluate, fails

CUBE = np.random.default_rng(0).integers(-3, 4, (2, 3, 4), np.int32)
EXTREMES = [np.array([0, np.iinfo(t).max, np.iinfo(t).min, 1], t) for t in (np.int64, np.uint8)]
MATRIX = np.array([[1.5, -2.0, 7.0], [0.0, 4.0, 4.0]], np.float32)

# A name, a tensor, the other arguments, and what numpy gives.
CASES = [
    *[("sort", CUBE, {"axis": axis}, np.sort(CUBE, axis)) for axis in (0, 1, -1)],
    *[("sort", each, {}, np.sort(each)) for each in (*EXTREMES, MATRIX, MATRIX[:, :0])],
    ("sort", MATRIX, {"direction": "DESCENDING"}, np.sort(MATRIX)[:, ::-1]),
    ("argsort", CUBE, {"axis": 1}, np.argsort(CUBE, 1, "stable").astype("i4")),
    ("argsort", CUBE, {"direction": "DESCENDING"}, np.argsort(-CUBE, -1, "stable").astype("i4")),
    ("repeat", MATRIX, {"repeats": 2}, np.repeat(MATRIX, 2)),
    ("repeat", MATRIX, {"repeats": [2], "axis": 0}, np.repeat(MATRIX, 2, 0)),
    ("repeat", CUBE, {"repeats": [2, 0, 1], "axis": -2}, np.repeat(CUBE, [2, 0, 1], 1)),
    ("repeat", CUBE[:0], {"repeats": 3, "axis": 0}, CUBE[:0]),
    ("repeat", np.array(3), {"repeats": 2, "axis": 0}, np.array([3, 3])),
    ("sequence_mask", CUBE[0], {}, np.arange(CUBE[0].max()) < CUBE[0, ..., None]),
    ("sequence_mask", np.array([-1]), {}, np.zeros((1, 0), bool)),
    ("sequence_mask", np.array(3), {"maxlen": 2, "dtype": "float32"}, np.ones(2, "f4")),
]


@pytest.mark.parametrize(("name", "tensor", "arguments", "wanted"), CASES)
def test_values(ops, name, tensor, arguments, wanted):
    fed = ops.placeholder(ops.constant(tensor).dtype, [None] * tensor.ndim)
    results = [getattr(ops, name)(each, **arguments) for each in (tensor, fed)]
    assert_same(evaluate(results, {fed: tensor}), [wanted] * 2)
    assert name == "sequence_mask" or results[0].shape.dims == wanted.shape


@pytest.mark.peer
@pytest.mark.parametrize(("name", "tensor", "arguments", "wanted"), CASES)
def test_tensorflow_agrees(name, tensor, arguments, wanted):
    tf = pytest.importorskip("tensorflow")
    assert_same(wanted, [getattr(tf, name)(tensor, **arguments).numpy()])


@pytest.mark.parametrize("indexing", ["xy", "ij"])
@pytest.mark.parametrize("count", [1, 2, 3])
def test_meshgrid(ops, indexing, count):
    vectors = [np.arange(size) * 10 for size in (2, 3, 4)[:count]]
    grids = ops.meshgrid(*vectors, indexing=indexing)
    assert_same(evaluate(grids), np.meshgrid(*vectors, indexing=indexing))
    assert grids[0].shape.known_dims


@pytest.mark.parametrize("axis", [None, 0, [0, 1]])
@pytest.mark.parametrize("keepdims", [False, True])
def test_variance_and_deviation_far_from_zero(ops, axis, keepdims):
    found = [
        f(MATRIX + 1e4, axis, keepdims) for f in (ops.math.reduce_variance, ops.math.reduce_std)
    ]
    variance = MATRIX.var(None if axis is None else tuple(np.ravel(axis)), keepdims=keepdims)
    np.testing.assert_allclose(evaluate(found), [variance, variance**0.5], rtol=1e-4)


@pytest.mark.parametrize(
    ("build", "message"),
    [
        (lambda ops: ops.sort(["b", "a"]), "only sort real numbers"),
        (lambda ops: ops.sort([1], direction="up"), "'ASCENDING' or 'DESCENDING'"),
        (lambda ops: ops.argsort([1], axis=1), "axis"),
        (lambda ops: ops.repeat([1, 2], [1, -1]), "cannot be negative"),
        (lambda ops: ops.repeat([1, 2], [1, 1, 1]), "numbers of repeats and slices"),
        (lambda ops: ops.meshgrid([1], indexing="yx"), "'xy' or 'ij'"),
        (lambda ops: ops.sequence_mask([1.5]), "must be integers"),
        (lambda ops: ops.math.reduce_std([1, 2]), "cast it"),
    ],
)
def test_a_mistake_leaves_the_graph_as_it_was(ops, build, message):
    with fails("INVALID_ARGUMENT", message):
        build(ops)
    assert not ops.graph.nodes


def test_a_negative_count_that_only_a_run_shows(ops):
    counts = ops.placeholder(gd.int32, [2])
    with fails("INVALID_ARGUMENT", "cannot be negative"):
        evaluate(ops.repeat([1, 2], counts), {counts: [3, -1]})
