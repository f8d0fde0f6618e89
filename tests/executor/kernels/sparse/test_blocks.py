"""Each op gives on a block what it gives on each element, which here is a sparse matrix."""

import numpy as np
import pytest

import graphdsl as gd
from tests.support import assert_runs_on_blocks

NONE = np.int64([])
TABLE = np.float32([[0.1, 2], [3, 0.7], [5, 6]])


def crosses(ops, a, b, matrix):
    sparse = [*zip(a, b, strict=True)]
    splits = ops.range(0, ops.shape(matrix, out_type=gd.int64)[0] + 1, 1) * 3
    ragged = [ops.reshape(matrix, [-1])], [splits]
    hashing = {"hashed_output": True, "num_buckets": 11, "hash_key": 3}
    build = ops.scope.builder.add
    attrs = {**hashing, "out_type": gd.int64, "internal_type": gd.int64}
    yield from build(ops.scope, "SparseCross", [*map(list, sparse), [matrix]], attrs).outputs
    yield from ops.sparse.sparse_cross_v2([], [], [], [matrix[:, :1], matrix[:, 2:]], "+")
    yield from ops.sparse.sparse_cross_hashed(*map(list, sparse), [], 0, True, [1, 2])
    attrs = {
        **hashing,
        "input_order": "SDRS",
        "out_values_type": gd.int64,
        "out_row_splits_type": gd.int64,
    }
    yield from build(
        ops.scope, "RaggedCross", [*ragged, *map(list, sparse), [matrix]], attrs
    ).outputs
    yield ops.ragged.ragged_bincount(splits, ragged[0][0], 4, ragged[0][0])


def joins(ops, a, b, matrix):
    for axis in 0, -1:
        yield from ops.sparse.sparse_concat(*map(list, zip(a, b, strict=True)), axis)
    yield from ops.sparse.sparse_slice(*a, [0, 1], a[2] - 1)
    for parts in ops.sparse.sparse_split(1, *a[:2], [9, 3], 2):
        yield from parts
    yield from ops.sparse.sparse_fill_empty_rows(*a, -1)
    yield from ops.ragged.ragged_fill_empty_rows(a[0][:, 0], a[1], a[2][0], -1)


def arithmetic(ops, a, b, matrix):
    yield from ops.sparse.sparse_add(*a, *b, np.int64(5))
    floats = a[0], ops.cast(a[1], gd.float32) / 7, a[2]
    yield ops.sparse.sparse_reduce_sum(*floats, [0])
    yield ops.sparse.sparse_reduce_max(*a, [0, 1], keep_dims=True)
    yield ops.sparse.sparse_dense_cwise_mul(*a, matrix[0])
    yield ops.sparse.sparse_tensor_dense_mat_mul(*floats, TABLE)
    yield ops.sparse.segment_mean(TABLE, a[0][:, 1], a[0][:, 0])
    yield ops.sparse.segment_sum(matrix, a[0][:, 0], a[0][:, 0])
    yield ops.sparse.sparse_bincount(*a, 4, NONE)
    yield ops.math.dense_bincount(matrix, 4, NONE, binary_output=True)
    yield ops.math.dense_bincount(matrix, 9, matrix)
    yield ops.sparse.sparse_bincount(a[0][:, 1:], a[1], [3], 4, a[1])


def sets(ops, a, b, matrix):
    a, b = ([*each[:2], [9, 3]] for each in (a, b))
    yield from ops.sets.sparse_to_sparse_set_operation(*a, *b, "union")
    yield from ops.sets.dense_to_dense_set_operation(matrix[:1], np.int64([[1, 2]]), "a-b")
    yield ops.sets.set_size(*a)


@pytest.mark.parametrize("outputs", [crosses, joins, arithmetic, sets])
def test_on_blocks(ops, outputs):
    rng = np.random.default_rng(0)
    matrices = [rng.integers(0, 6, (rows, 3)) for rows in (4, 1, 3, 2)]
    matrices[1][:] = 0
    columns = [matrices]
    for kept in [each > 2 for each in matrices], [each % 2 == 1 for each in matrices]:
        columns.append(list(map(np.argwhere, kept)))
        columns.append([each[mask] for each, mask in zip(matrices, kept, strict=True)])
        columns.append([np.int64(each.shape) for each in matrices])

    def body(matrix, *parts):
        return list(outputs(ops, parts[:3], parts[3:], matrix))

    assert_runs_on_blocks(ops, body, *columns)
