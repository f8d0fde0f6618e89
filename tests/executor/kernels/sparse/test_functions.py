"""`ops.sparse`, `ops.sets` and `ops.ragged` on the sparse ops. The values are TensorFlow's."""

import numpy as np
import pytest

import graphdsl as gd
from tests.executor.kernels.math.support import assert_gives, assert_refuses
from tests.support import evaluate, fails, plain

A = [[1, 0, 2], [0, 0, 0], [0, -3, 4]]
B = [[-1, 5, 0], [0, 6, 0], [0, 0, 0]]
WORDS = [["a", "b"], [], ["c"]]
HASHES = [[485, 983], [0, 0], [694, 0]]


def dense(ops, value):
    is_sparse = isinstance(value, gd.SparseOperand)
    return plain(evaluate(ops.sparse.to_dense(value) if is_sparse else value))


def rows(ops, ragged):
    return dense(ops, ops.ragged.to_tensor(ragged))


def test_crosses_as_text(ops):
    words, numbers = ops.ragged.constant(WORDS), [[1, 2], [3, 4], [5, 6]]
    crossed = ops.sparse.cross([numbers, words], separator="+")
    assert crossed.shape.dims == (3, None)
    assert dense(ops, crossed) == [
        [b"a+1", b"a+2", b"b+1", b"b+2"],
        [b""] * 4,
        [b"c+5", b"c+6", b"", b""],
    ]
    crossed = ops.ragged.cross([[[7], [8], [9]], ops.sparse.from_dense(B), words])
    assert rows(ops, crossed)[0] == [b"7_X_-1_X_a", b"7_X_-1_X_b", b"7_X_5_X_a", b"7_X_5_X_b"]


def test_hashed_crosses(ops):
    inputs = [ops.ragged.constant(WORDS), [[1], [2], [3]]]
    assert dense(ops, ops.sparse.cross_hashed(inputs, 1000)) == HASHES
    assert rows(ops, ops.ragged.cross_hashed(inputs, 1000)) == HASHES


def test_a_cross_loses_no_entry_that_is_out_of_order(ops):
    mixed = ops.sparse.tensor([[1, 0], [0, 0]], ["b", "a"], [2, 1])
    assert dense(ops, ops.sparse.cross([mixed, [[1], [2]]])) == [[b"a_X_1"], [b"b_X_2"]]


def test_joining_and_cutting(ops):
    a, b = ops.sparse.from_dense(A), ops.sparse.from_dense([[7, 8]])
    assert dense(ops, ops.sparse.concat(-1, [a, a])) == [row * 2 for row in A]
    assert dense(ops, ops.sparse.concat(0, [b, a], expand_nonconcat_dims=True)) == [[7, 8, 0], *A]
    assert dense(ops, ops.sparse.slice(a, [1, 1], [5, 1])) == [[0], [-3]]
    parts = ops.sparse.split(a, 2, 1)
    assert [each.shape.dims for each in parts] == [(3, 2), (3, 1)]
    assert [dense(ops, each) for each in parts] == [[[1, 0], [0, 0], [0, -3]], [[2], [0], [4]]]


def test_arithmetic(ops):
    a, b = ops.sparse.from_dense(A), ops.sparse.from_dense(B)
    assert (
        dense(ops, ops.sparse.add(a, b))
        == dense(ops, ops.sparse.add(B, a))
        == np.add(A, B).tolist()
    )
    assert dense(ops, ops.sparse.add(a, b, threshold=1).values) == [5, 2, 6, -3, 4]
    assert dense(ops, ops.sparse.multiply(a, [1, 2, 3])) == np.multiply(A, [1, 2, 3]).tolist()
    assert dense(ops, ops.sparse.reduce_sum(a)) == 4
    assert dense(ops, ops.sparse.reduce_max(a, 0, keepdims=True)) == [[1, -3, 4]]
    assert dense(ops, ops.sparse.sparse_dense_matmul(a, B)) == np.dot(A, B).tolist()
    assert (
        dense(ops, ops.sparse.sparse_dense_matmul(A, b, adjoint_a=True))
        == (np.transpose(A) @ B).tolist()
    )


@pytest.mark.parametrize(("end", "total"), [("Sum", 12), ("Mean", 3), ("SqrtN", 6)])
def test_segments(end, total):
    inputs = [[[1.0], [5.0]], [1, 0, 0, 1, 1], [0, 2, 2, 2, 2]]
    assert_gives(f"SparseSegment{end}", inputs, [[5], [0], [total]])


def test_sets(ops):
    a, b = [[3, 1, 3], [2, 2, 2]], ops.ragged.constant([[1, 9], [4]], gd.int64)
    assert dense(ops, ops.sets.union(a, b)) == [[1, 3, 9], [2, 4, 0]]
    assert dense(ops, ops.sets.intersection(b, b)) == [[1, 9], [4, 0]]
    assert dense(ops, ops.sets.difference(b, a)) == [[9], [4]]
    assert dense(ops, ops.sets.difference([["b", "a"]], [["c", "b"]], aminusb=False)) == [[b"c"]]
    assert dense(ops, ops.sets.size(a)) == dense(ops, ops.sets.size(b)) == [2, 1]
    with fails("INTERNAL", "outside the shape"):
        evaluate(ops.sets.set_size([[0, 5]], [1], [1, 1], validate_indices=False))


def test_counts_and_filling(ops):
    ids, weights = (ops.ragged.constant(x) for x in ([[1, 1, 3], []], [[0.5, 2.0, 1.0], []]))
    assert dense(ops, ops.ragged.bincount(ids)) == [[0, 2, 0, 1], [0] * 4]
    assert dense(ops, ops.ragged.bincount(ids, weights, maxlength=2)) == [[0, 2.5], [0, 0]]
    counted = ops.sparse.bincount(ids.to_sparse(), minlength=5, binary_output=True)
    assert dense(ops, counted) == [[0, 1, 0, 1, 0], [0] * 5]
    filled, was_empty = ops.ragged.fill_empty_rows(ids, 7)
    assert (rows(ops, filled), dense(ops, was_empty)) == ([[1, 1, 3], [7, 0, 0]], [False, True])


def test_weights_must_lie_where_the_values_do(ops):
    ids, weights = (ops.ragged.constant(x) for x in ([[1], [2, 3]], [[1.0, 2.0], [3.0]]))
    with fails("INVALID_ARGUMENT", "row splits of values"):
        evaluate(ops.ragged.bincount(ids, weights))
    with fails("INVALID_ARGUMENT", "indices of values"):
        evaluate(ops.sparse.bincount(ids.to_sparse(), weights.to_sparse()))


ONE = [np.int64([[0, 1]]), np.int64([4]), np.int64([1, 2])]
TALL = [*ONE[:2], np.int64([2, 2])]


@pytest.mark.parametrize(
    ("op", "inputs", "attrs", "match"),
    [
        ("SparseCrossV2", [*zip(ONE, TALL, strict=True), (), "+"], {}, "numbers of rows"),
        ("SparseCrossV2", [(), (), (), (["a"],), "+"], {}, "matrix"),
        ("SparseConcat", [*zip(ONE, TALL, strict=True)], {"concat_dim": 1}, "only in axis 1"),
        ("SparseSplit", [np.int64(1), *ONE], {"num_split": 3}, "into 3 parts"),
        ("SparseSlice", [*ONE, np.int64([0]), np.int64([1])], {}, "length of start"),
        ("SparseAdd", [*ONE, *TALL, np.int64(0)], {}, "dense shapes"),
        ("SparseReduceSum", [*ONE, 2], {}, "out of range"),
        ("SparseDenseCwiseMul", [*ONE, np.int64([[1], [2]])], {}, "broadcast"),
        ("SparseTensorDenseMatMul", [*ONE, np.int64([[1]])], {}, "inner sizes"),
        ("SparseSegmentSum", [[1.0], [1], [0]], {}, "outside the shape"),
        ("RaggedBincount", [np.int64([0, 1]), [-1], 2, np.int32([])], {}, "negative"),
        ("RaggedBincount", [np.int64([0, 2]), [1, 1], 2, [1]], {}, "numbers of weights"),
        ("DenseToDenseSetOperation", [[1], [1]], {"set_operation": "union"}, "rank 2"),
    ],
)
def test_errors(op, inputs, attrs, match):
    assert_refuses(op, inputs, match, **attrs)
