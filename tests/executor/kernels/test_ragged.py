from unittest import mock

import numpy as np
import pytest

import graphdsl as gd
from graphdsl.executor.blocks.packed_columns import RaggedColumn
from graphdsl.values.ragged import RaggedSpec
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

# [[[1, 2], []], [], [[3]]]
NESTED = [[0, 2, 2, 3], [0, 2, 2, 3]]
VALUES = [1, 2, 3]


def hidden(ops, value, dtype=None):
    """A value of which the checker knows only the dtype."""
    return ops.placeholder_with_default(ops.constant(value, dtype), None)


def run(results):
    return plain(evaluate(list(results)))


@pytest.mark.parametrize("splits_type", [gd.int32, gd.int64])
@pytest.mark.parametrize("by_row", [False, True])
def test_variants_give_back_what_went_in(ops, splits_type, by_row):
    nested = [ops.constant(each, splits_type) for each in NESTED]
    encoded = ops.ragged.ragged_tensor_to_variant(nested, VALUES, by_row)
    assert encoded.shape.dims == ((3,) if by_row else ())
    decoded = ops.ragged.ragged_tensor_from_variant(
        encoded, -1, 2, gd.int32, splits_type=splits_type
    )
    assert run(decoded) == [NESTED, VALUES]


@pytest.mark.parametrize(
    ("dims", "expected"),
    [
        ([2, 2], [[0, 2, 4], [0, 1, 1, 3, 4]]),
        ([2, 2, 1], [[0, 2, 4], [0, 1, 2, 3, 4], [0, 1, 1, 3, 4]]),
    ],
)
def test_each_axis_of_variants_becomes_a_ragged_one(ops, dims, expected):
    rows = ops.ragged.ragged_tensor_to_variant([[0, 1, 1, 3, 4]], list("abcd"), True)
    decoded = ops.ragged.ragged_tensor_from_variant(
        ops.reshape(rows, dims), 0, len(dims), gd.string
    )
    assert run(decoded) == [expected, [b"a", b"b", b"c", b"d"]]


def test_dense_rows_are_stacked_dense(ops):
    rows = ops.ragged.ragged_tensor_to_variant([], [[1, 2], [3, 4]], True)
    assert run(ops.ragged.ragged_tensor_from_variant(rows, -1, 0, gd.int32)) == [
        [],
        [[1, 2], [3, 4]],
    ]


def test_no_variants_make_no_rows(ops):
    rows = ops.ragged.ragged_tensor_to_variant([[0], [0]], np.zeros(0, "f4"), True)
    assert run(ops.ragged.ragged_tensor_from_variant(rows, 1, 2, gd.float32)) == [[[0], [0]], []]


@pytest.mark.parametrize(
    ("splits", "message"),
    [([1, 3], "start at 0"), ([0, 2, 1, 3], "2 is followed by 1"), ([0, 2], "end at"), ([], "one")],
)
def test_bad_splits_are_refused_early_or_late(ops, splits, message):
    for convert in (
        lambda nested: [ops.ragged.ragged_tensor_to_variant(nested, VALUES, False)],
        lambda nested: ops.ragged.ragged_tensor_to_sparse(nested, VALUES),
    ):
        with fails("INVALID_ARGUMENT", message):
            convert([splits])
        late = convert([hidden(ops, splits, gd.int64)])
        with fails("INVALID_ARGUMENT", message):
            run(late)


@pytest.mark.parametrize(
    ("attr", "value"), [("Tvalues", gd.float32), ("Tsplits", gd.int32), ("output_ragged_rank", 1)]
)
def test_decoding_as_something_else_is_found_and_fails(ops, attr, value):
    encoded = ops.ragged.ragged_tensor_to_variant(NESTED, VALUES, False)
    node = ops.ragged.ragged_tensor_from_variant(encoded, -1, 2, gd.int32)[1].op.node
    assert findings(ops.graph) == []
    node.set_attr(attr, value)
    assert findings(ops.graph) == [("GD360", node.name)]
    with fails("INVALID_ARGUMENT", "holds int32 of ragged rank 2 with int64 splits"):
        gd.Session(gd.Graph.from_bytes(ops.graph.to_bytes())).run(f"{node.name}:0")


def test_values_of_other_inner_shapes_cannot_be_stacked(ops):
    pair = [ops.ragged.ragged_tensor_to_variant([], np.zeros((1, n)), False) for n in (2, 3)]
    with fails("INVALID_ARGUMENT", r"shapes \[1, 2\], \[1, 3\]"):
        run(ops.ragged.ragged_tensor_from_variant(pair, -1, 1, gd.float64))


def test_to_sparse_counts_inner_axes(ops):
    parts = ops.ragged.ragged_tensor_to_sparse([[0, 0, 1]], hidden(ops, [["a", "b"]]))
    assert run(parts) == [[[1, 0, 0], [1, 0, 1]], [b"a", b"b"], [2, 1, 2]]


@pytest.mark.parametrize(
    ("kinds", "partitions"),
    [
        (["ROW_SPLITS", "ROW_SPLITS"], NESTED),
        (["FIRST_DIM_SIZE", "VALUE_ROWIDS", "ROW_SPLITS"], [3, [0, 0, 2], NESTED[1]]),
        (["ROW_SPLITS", "VALUE_ROWIDS"], [NESTED[0], [0, 0, 2]]),
    ],
)
@pytest.mark.parametrize(
    ("shape", "expected"),
    [
        (-1, [[[1, 2], [9, 9]], [[9, 9], [9, 9]], [[3, 9], [9, 9]]]),
        ([-1, 1, 1], [[[1]], [[9]], [[3]]]),
        ([1, -1, 3], [[[1, 2, 9], [9, 9, 9]]]),
        ([4, 1, 0], [[[]]] * 4),
    ],
)
def test_to_tensor_pads_and_cuts(ops, kinds, partitions, shape, expected):
    padded = ops.ragged.ragged_tensor_to_tensor(shape, VALUES, 9, partitions, kinds)
    assert evaluate(padded).tolist() == expected


def test_to_tensor_broadcasts_its_default(ops):
    def padded(default):
        return ops.ragged.ragged_tensor_to_tensor(
            -1, [[1, 2]], default, [[0, 0, 1]], ["ROW_SPLITS"]
        )

    assert evaluate(padded([8, 9])).tolist() == [[[8, 9]], [[1, 2]]]
    with fails("INVALID_ARGUMENT", r"default_value has shape \[3\]"):
        padded([7, 8, 9])


@pytest.mark.parametrize("kinds", [["VALUE_ROWIDS"], ["FIRST_DIM_SIZE"], ["ROW_SPLITS"] * 2, ["X"]])
def test_to_tensor_refuses_other_partitions(ops, kinds):
    with fails("INVALID_ARGUMENT", "row_partition_types"):
        ops.ragged.ragged_tensor_to_tensor(-1, VALUES, 0, [[0, 3]], kinds)


@pytest.mark.parametrize(
    ("bounds", "expected"),
    [
        (([0, 5, 9], [3, 5, 2], [2, 1, -3]), [[0, 2, 2, 5], [0, 2, 9, 6, 3]]),
        ((1, 0, 1), [[0, 0], []]),
        ((0.0, [1.0, 0.25], 0.5), [[0, 2, 3], [0.0, 0.5, 0.0]]),
        ((-(2**31), 2**31 - 1, 2**31 - 1), [[0, 3], [-(2**31), -1, 2**31 - 2]]),
    ],
)
def test_range(ops, bounds, expected):
    assert run(ops.ragged.ragged_range(*bounds)) == expected


@pytest.mark.parametrize(
    ("bounds", "message"),
    [((0, 1, 0), "not be 0"), (([0, 0], [1], 1), "lengths"), ((0.0, 1e30, 1.0), "more values")],
)
def test_range_refuses(ops, bounds, message):
    with fails("INVALID_ARGUMENT", message):
        run(ops.ragged.ragged_range(*[hidden(ops, each) for each in bounds]))


@pytest.mark.parametrize(
    ("indices", "expected"),
    [
        (0, [[[0, 2, 2]], [1, 2]]),
        ([2, 0, 1], [[[0, 1, 3, 3], [0, 1, 3, 3]], [3, 1, 2]]),
        ([[2], [2]], [[[0, 1, 2], [0, 1, 2], [0, 1, 2]], [3, 3]]),
    ],
)
def test_gather(ops, indices, expected):
    assert run(ops.ragged.ragged_gather(NESTED, VALUES, indices)) == expected


def test_gather_refuses_a_missing_row_and_splits_past_the_values(ops):
    with fails("INVALID_ARGUMENT", "below 3, found -1"):
        ops.ragged.ragged_gather(NESTED, VALUES, [-1])
    with fails("INVALID_ARGUMENT", "within 3 values"):
        run(ops.ragged.ragged_gather([[0, 4]], VALUES, [0]))


# The outer splits, inner splits and values of four ragged tensors.
BLOCK = [
    [NESTED[0], [0], [0, 1], [0, 2]],
    [NESTED[1], [0], [0, 3], [0, 0, 2]],
    [np.arange(2 * count).reshape(count, 2) for count in (3, 0, 3, 2)],
]


@pytest.mark.parametrize("shape", [-1, [-1, 2, 1, 2], [2, -1, -1, -1], [1, 1, 4, 2]])
def test_to_tensor_runs_on_blocks(ops, shape):
    def padded(outer, inner, values):
        kinds = ["ROW_SPLITS"] * 2
        return ops.ragged.ragged_tensor_to_tensor(shape, values, [-1, -2], [outer, inner], kinds)

    assert_runs_on_blocks(ops, padded, *BLOCK)


@pytest.mark.parametrize("starts", [[1, 0, 2], [[1, 5], np.zeros(0, "i4"), [2]]])
@pytest.mark.parametrize("limits", [[4, 0, 3], [[4, 2], np.zeros(0, "i4"), [6]]])
def test_range_runs_on_blocks(ops, starts, limits):
    assert_runs_on_blocks(ops, lambda a, b: ops.ragged.ragged_range(a, b, 2), starts, limits)


@pytest.mark.parametrize("indices", [[2, 0, 0], [[2, 0], np.zeros(0, "i4"), [0, 0, 0]]])
def test_gather_runs_on_blocks(ops, indices):
    def from_each_and_from_one(outer, inner, values, rows):
        gather = ops.ragged.ragged_gather
        return gather([outer, inner], values, rows), gather(NESTED, VALUES, rows)

    with_rows = [[part[0], *part[2:]] for part in BLOCK]
    assert_runs_on_blocks(ops, from_each_and_from_one, *with_rows, indices)


def test_a_block_never_gathers_the_row_of_another_element(ops):
    def second_row(i):
        return ops.ragged.gather(ops.ragged.range(ops.range(0, i % 2 + 1, 1)), 1)

    dataset = mapped(ops, ops.data.range_dataset(0, 4, 1), second_row)
    assert elements(dataset) == ["INVALID_ARGUMENT", ([0],)] * 2


def test_to_sparse_runs_on_blocks(ops):
    def sparse(outer, inner, values):
        return ops.ragged.ragged_tensor_to_sparse([outer, inner], values)

    assert_runs_on_blocks(ops, sparse, *BLOCK)


@pytest.mark.parametrize("by_row", [False, True])
def test_variants_are_made_and_read_on_blocks(ops, by_row):
    def there_and_back(outer, inner, values):
        encoded = ops.ragged.ragged_tensor_to_variant([outer, inner], values, by_row)
        return ops.ragged.ragged_tensor_from_variant(encoded, -1, 2, gd.int32, splits_type=gd.int32)

    outer, inner = [NESTED[0], [0, 0, 0, 0], [0, 0, 1, 1]], [NESTED[1], [0], [0, 1]]
    assert_runs_on_blocks(ops, there_and_back, outer, inner, [VALUES, np.zeros(0, "i4"), [4]])


def mapped(ops, source, body):
    return ops.data.map_dataset(source, *traced(ops, source, body))


def batches(ops, count, size, make):
    """Batches of the ragged matrices that `make` gives for 0, 1, 2 and so on."""
    spec = RaggedSpec(gd.int64, [None, None])
    encoded = mapped(ops, ops.data.range_dataset(0, count, 1), lambda i: spec.encode(ops, make(i)))

    def decode(batch):
        ragged = spec.batched(None).decode(ops, batch)
        return [*ragged.nested_row_splits, ragged.flat_values]

    return mapped(ops, ops.data.batch_dataset(encoded, size, False), decode)


def test_batches(ops):
    dataset = batches(ops, 5, 2, lambda i: ops.ragged.range(ops.range(0, i, 1)))
    assert elements(dataset) == [
        ([0, 0, 1], [0, 0], []),
        ([0, 2, 5], [0, 0, 1, 1, 2, 4], [0, 0, 0, 1]),
        ([0, 4], [0, 0, 1, 3, 6], [0, 0, 1, 0, 1, 2]),
    ]
    assert_resumes(dataset)


def test_bad_splits_in_a_block_fail_at_their_element(ops):
    dataset = batches(ops, 4, 1, lambda i: ops.ragged.from_row_splits([i, i], [0, i, 2]))
    assert elements(dataset)[2:] == [([0, 2], [0, 2, 2], [2, 2]), "INVALID_ARGUMENT"]


def test_a_batch_needs_no_object_for_each_element(ops):
    dataset = batches(ops, 2000, 500, lambda i: ops.ragged.from_row_splits([i, i], [0, i % 3, 2]))
    made, stacked = [], RaggedColumn.stacked
    with mock.patch.object(RaggedColumn, "stacked", lambda c: made.append(c) or stacked(c)):
        assert len(list(gd.iterate(ops.graph, dataset))) == 4
    assert not made
