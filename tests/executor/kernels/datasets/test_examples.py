import numpy as np

import graphdsl as gd
from graphdsl.values.ragged import RaggedSpec
from graphdsl.values.sparse import SparseSpec
from tests.records import example
from tests.support import assert_resumes, elements, fails, traced

BATCHES = [[example(c=[1], a=[b"x", b"y"]), example(c=[2], b=[0.5])], [example(), example(c=[3])]]


def parsed(ops, batches, dense_key="c"):
    return ops.data.parse_example_dataset(
        ops.data.tensor_slice_dataset([batches]), -1, [np.zeros(0, np.int64)],
        ["b"], [dense_key], [gd.float32],
        ragged_keys=["a"], ragged_value_types=[gd.string], ragged_split_types=[gd.int64],
    )  # fmt: skip


def test_features_come_in_the_order_of_their_keys(ops):
    def decode(a, b, c):
        ragged = RaggedSpec(gd.string, [None, None], 1, gd.int64).decode(ops, a)
        sparse = SparseSpec(gd.float32, [None, None]).decode(ops, b)
        return ragged.values, ragged.row_splits, sparse.indices, sparse.values, c

    source = parsed(ops, BATCHES[::-1])
    assert source.type.handle.elements[2].shape.dims == (2,)
    dataset = ops.data.map_dataset(source, *traced(ops, source, decode))
    expected = ([b"x", b"y"], [0, 2, 2], [[1, 0]], [0.5], [1, 2])
    assert elements(dataset) == ["INVALID_ARGUMENT", expected]
    assert_resumes(dataset)


def test_mistakes(ops):
    with fails("INVALID_ARGUMENT", "'a' is given twice"):
        parsed(ops, BATCHES, dense_key="a")
    with fails("INVALID_ARGUMENT", "must be serialized Examples"):
        parsed(ops, [[1]])
