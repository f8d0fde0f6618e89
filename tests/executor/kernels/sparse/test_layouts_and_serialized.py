from unittest import mock

import numpy as np
import pytest

import graphdsl as gd
from graphdsl.executor.blocks.packed_columns import SparseColumn
from graphdsl.values.sparse import SparseSpec, SparseValue
from tests.support import (
    assert_resumes,
    assert_runs_on_blocks,
    elements,
    evaluate,
    fails,
    findings,
    plain,
    traced,
)


def int64(values):
    return np.array(values, np.int64)


def fed(ops, build, *values):
    """Runs a builder on inputs of which the checker knows only the dtypes."""
    inputs = [ops.placeholder(ops.constant(value).dtype) for value in values]
    return plain(evaluate(list(build(*inputs)), dict(zip(inputs, values, strict=True))))


@pytest.mark.parametrize(
    ("indices", "shape", "values", "default", "expected"),
    [
        pytest.param([[0, 1], [1, 0]], [2, 2], [5, 6], -1, [[-1, 5], [6, -1]], id="matrix"),
        pytest.param([0, 2], [3], "x", "-", [b"x", b"-", b"x"], id="vector-and-one-value"),
        pytest.param(1, [2], True, False, [False, True], id="scalar-index"),
        pytest.param(np.zeros((0, 2), "i4"), [0, 3], 1.0, 0.0, [], id="empty"),
        pytest.param(np.zeros((1, 0), "i4"), np.zeros(0, "i4"), [7], 0, 7, id="rank-0"),
    ],
)
def test_sparse_to_dense(ops, indices, shape, values, default, expected):
    inputs = indices, shape, values, default
    assert ops.sparse.sparse_to_dense(*inputs).shape.dims == tuple(shape)
    assert fed(ops, lambda *parts: [ops.sparse.sparse_to_dense(*parts)], *inputs) == [expected]


@pytest.mark.parametrize(
    ("indices", "shape", "values", "message"),
    [
        ([[1], [0]], [2], [5, 6], r"indices\[1\] is \[0\], which is out of order"),
        ([[1], [1]], [2], [5, 6], "is repeated"),
        ([[0], [-1]], [2], [5, 6], r"indices\[1\] is \[-1\], which is outside the shape \[2\]"),
        ([[0]], [0], [5], "outside"),
        ([[0]], [-1], [5], "sizes of a tensor"),
        ([[0]], [2, 2], [5], "lengths of an index"),
        ([[0]], [2], [5, 6], "numbers of indices and of values"),
    ],
)
def test_sparse_to_dense_refuses(ops, indices, shape, values, message):
    with fails("INVALID_ARGUMENT", message):
        ops.sparse.sparse_to_dense(indices, shape, values, 0)
    with fails("INVALID_ARGUMENT", message):
        fed(ops, lambda *parts: [ops.sparse.sparse_to_dense(*parts, 0)], indices, shape, values)


def test_without_validation_the_last_of_a_repeated_index_wins(ops):
    dense = ops.sparse.sparse_to_dense([1, 0, 1], [2], [5, 6, 7], 0, validate_indices=False)
    assert evaluate(dense).tolist() == [6, 7]


def test_reorder(ops):
    parts = int64([[1, 0], [0, 2], [0, 1]]), ["c", "b", "a"], int64([2, 3])
    expected = [[[0, 1], [0, 2], [1, 0]], [b"a", b"b", b"c"]]
    assert fed(ops, ops.sparse.sparse_reorder, *parts) == expected


def test_reshape(ops):
    parts = int64([[0, 1], [1, 2]]), int64([2, 3]), int64([-1, 1, 2])
    assert fed(ops, ops.sparse.sparse_reshape, *parts) == [[[0, 0, 1], [2, 0, 1]], [3, 1, 2]]


@pytest.mark.parametrize("shape", [[-1, -1], [4, -1], [5], [0, -1], [-2, -3]])
def test_reshape_refuses(ops, shape):
    with fails("INVALID_ARGUMENT"):
        ops.sparse.sparse_reshape(ops.placeholder(gd.int64), [2, 3], shape)
    with fails("INVALID_ARGUMENT"):
        fed(ops, ops.sparse.sparse_reshape, int64([[0, 1]]), int64([2, 3]), int64(shape))


def test_fill_empty_rows_sorts_by_row_alone(ops):
    parts = int64([[2, 1], [0, 1], [2, 0]]), ["a", "b", "c"], int64([4, 2]), "-"
    assert fed(ops, ops.sparse.sparse_fill_empty_rows, *parts) == [
        [[0, 1], [1, 0], [2, 1], [2, 0], [3, 0]],
        [b"b", b"-", b"a", b"c", b"-"],
        [False, True, False, True],
        [2, 0, 3],
    ]


def test_fill_empty_rows_refuses_a_row_that_is_not_there(ops):
    with fails("INVALID_ARGUMENT", "outside"):
        fed(ops, ops.sparse.sparse_fill_empty_rows, int64([[0, 0]]), [1], int64([0, 2]), 0)


def test_serialized_strings_are_packed_as_tensorflow_packs_them(ops):
    serialized = evaluate(ops.io.serialize_sparse([[0], [1]], ["a", "b" * 200], [2]))
    header = b'\x08\x07\x12\x04\x12\x02\x08\x02"\xcc\x01'
    assert serialized[1] == header + b"\x01\xc8\x01a" + b"b" * 200


@pytest.mark.parametrize("out_type", [gd.string, gd.variant])
@pytest.mark.parametrize("values", [[1.5, 2.5], [b"", b"b"]])
class TestSerialized:
    def test_one(self, ops, out_type, values):
        parts = [[[0, 1], [2, 0]], values, [4, 2]]
        for serialize in (ops.io.serialize_sparse, ops.io.serialize_many_sparse):
            serialized = serialize(*parts, out_type=out_type)
            decoded = ops.io.deserialize_sparse(serialized, ops.constant(values).dtype)
            assert plain(evaluate(list(decoded))) == parts

    def test_a_stack_has_the_largest_sizes(self, ops, out_type, values):
        short = ops.io.serialize_sparse([[0]], values[:1], [1], out_type=out_type)
        long = ops.io.serialize_sparse([[2]], values[1:], [3], out_type=out_type)
        decoded = ops.io.deserialize_sparse([[short], [long]], ops.constant(values).dtype)
        assert plain(evaluate(list(decoded))) == [[[0, 0, 0], [1, 0, 2]], values, [2, 1, 3]]

    def test_a_stack_needs_one_rank(self, ops, out_type, values):
        vector = ops.io.serialize_sparse([[0], [1]], values, [2], out_type=out_type)
        matrix = ops.io.serialize_sparse([[0, 0], [0, 1]], values, [1, 2], out_type=out_type)
        decoded = ops.io.deserialize_sparse([vector, matrix], ops.constant(values).dtype)
        with fails("INVALID_ARGUMENT", r"one rank to be stacked, but have \[1, 2\]"):
            evaluate(list(decoded))


def test_deserialize_many_refuses_other_bytes_and_other_dtypes(ops):
    with fails("INVALID_ARGUMENT", "is no serialized tensor"):
        evaluate(list(ops.io.deserialize_many_sparse([["a", "b", "c"]], gd.int32)))
    rows = ops.io.serialize_many_sparse([[0, 0]], [1.0], [1, 1])
    with fails("INVALID_ARGUMENT", r"found \(int64, float32, int64\)"):
        evaluate(list(ops.io.deserialize_many_sparse(rows, gd.int32)))


def test_serialize_many_needs_sorted_rows(ops):
    with fails("INVALID_ARGUMENT", "rank 2"):
        ops.io.serialize_many_sparse([[0]], [1], [1])
    with fails("INVALID_ARGUMENT", "out of order"):
        evaluate(ops.io.serialize_many_sparse([[1, 0], [0, 0]], [1, 2], [2, 1]))


def test_the_checker_knows_what_variants_hold(ops):
    encoded = ops.io.serialize_sparse([[0, 0]], [1.0], [1, 1], out_type=gd.variant)
    decoded = ops.io.deserialize_sparse(encoded, gd.float32)
    assert decoded.sparse_indices.shape.dims == (None, 2)
    assert findings(ops.graph) == []
    decoded.sparse_values.op.node.set_attr("dtype", gd.int32)
    assert findings(ops.graph) == [("GD360", "DeserializeSparse")]


MATRICES = [
    [int64([[0, 1], [1, 0]]), np.zeros((0, 2), np.int64), int64([[1, 2]])],
    [["a", "b"], np.array([], object), ["c"]],
    [int64([2, 3])] * 3,
]


@pytest.mark.parametrize("method", ["serialize_sparse", "serialize_many_sparse"])
def test_variants_are_made_and_read_on_blocks(ops, method):
    def there_and_back(*parts):
        encoded = getattr(ops.io, method)(*parts, out_type=gd.variant)
        return list(ops.io.deserialize_sparse(encoded, gd.string))

    assert_runs_on_blocks(ops, there_and_back, *MATRICES)


def test_reorder_runs_on_blocks(ops):
    backwards = [[each[::-1] for each in part] for part in MATRICES[:2]]
    assert_runs_on_blocks(ops, ops.sparse.sparse_reorder, *backwards, MATRICES[2])


@pytest.mark.parametrize("rows", [[2, 2, 2], [2, 0, 5]])
def test_sparse_to_dense_runs_on_blocks(ops, rows):
    def to_dense(indices, values, shape):
        return ops.sparse.sparse_to_dense(indices, shape, values, "-")

    assert_runs_on_blocks(ops, to_dense, *MATRICES[:2], [int64([count, 3]) for count in rows])


def mapped(ops, source, body):
    return ops.data.map_dataset(source, *traced(ops, source, body))


def batches_of_ranges(ops, count, *sizes):
    """Batches of sparse vectors, of which number `i` holds `range(i % 3)`."""
    spec = SparseSpec(gd.int64, [None])

    def encode(i):
        values = ops.range(0, i % 3, 1)
        return spec.encode(ops, ops.sparse.tensor(values[:, None], values, [i % 3]))

    dataset = mapped(ops, ops.data.range_dataset(0, count, 1), encode)
    for size in sizes:
        dataset, spec = ops.data.batch_dataset(dataset, size, False), spec.batched(None)
    return mapped(ops, dataset, lambda encoded: list(spec.decode(ops, encoded).parts()))


def test_batches_of_batches(ops):
    first, last = (SparseValue(*each) for each in elements(batches_of_ranges(ops, 6, 2, 2)))
    assert first == SparseValue([[0, 1, 0], [1, 0, 0], [1, 0, 1]], [0, 0, 1], [2, 2, 2])
    assert last == SparseValue([[0, 0, 0], [0, 1, 0], [0, 1, 1]], [0, 0, 1], [1, 2, 2])


def test_a_batch_needs_no_object_for_each_element(ops):
    dataset, made = batches_of_ranges(ops, 2000, 500), []
    stacked = SparseColumn.stacked
    with mock.patch.object(SparseColumn, "stacked", lambda c: made.append(c) or stacked(c)):
        assert len(list(gd.iterate(ops.graph, dataset))) == 4
    assert not made


def test_a_state_holds_sparse_elements(ops):
    def drawn(i):
        impure = ops.cast(ops.random.random_uniform([1], gd.float32), gd.int64)
        return ops.io.serialize_sparse([[0]], impure + i, [1], out_type=gd.variant)

    source = mapped(ops, ops.data.range_dataset(0, 5, 1), drawn)
    shuffled = ops.scope.builder.add(ops.scope, "ShuffleDataset", [source, 3, 1, 2], {}).output
    assert_resumes(mapped(ops, shuffled, lambda each: ops.io.deserialize_sparse(each, gd.int64)[1]))
