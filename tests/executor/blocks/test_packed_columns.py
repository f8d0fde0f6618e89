"""Large tensors stay apart in a column, and must stack like small ones when they are encoded."""

import numpy as np
import pytest

from graphdsl.executor.blocks.columns import LARGE_ARRAY_BYTES

LARGE = LARGE_ARRAY_BYTES // 4
sizes = pytest.mark.parametrize(
    "lengths",
    [[LARGE] * 4, [LARGE, LARGE + 1, 0, 2 * LARGE], [1, 2, 3, 4 * LARGE]],
    ids=["equal", "uneven", "last"],
)


def counts(ops, lengths):
    return ops.data.from_tensor_slices(np.array(lengths, np.int64))


@sizes
@pytest.mark.parametrize("size", [1, 2, 4])
def test_large_sparse_elements_are_batched(ops, lengths, size):
    def sparse(n):
        values = ops.range(n)
        return ops.sparse.tensor(values[:, None], values, [n])

    dataset = counts(ops, lengths).map(sparse)
    assert [each.values.tolist() for each in dataset] == [list(range(n)) for n in lengths]
    groups = np.reshape(lengths, (-1, size)).tolist()
    for batch, group in zip(dataset.batch(size), groups, strict=True):
        entries = [[row, at] for row, n in enumerate(group) for at in range(n)]
        assert batch.indices.tolist() == entries
        assert batch.values.tolist() == [at for _, at in entries]
        assert batch.dense_shape.tolist() == [size, max(group)]


@sizes
@pytest.mark.parametrize("size", [1, 2, 4])
def test_large_rows_make_ragged_batches(ops, lengths, size):
    batches = counts(ops, lengths).map(ops.range).ragged_batch(size)
    groups = np.reshape(lengths, (-1, size)).tolist()
    for batch, group in zip(batches, groups, strict=True):
        assert np.diff(batch.row_splits).tolist() == group
        assert batch.values.tolist() == [at for n in group for at in range(n)]
    rows = [each.tolist() for each in batches.batch(4 // size).unbatch().unbatch()]
    assert rows == [list(range(n)) for n in lengths]
