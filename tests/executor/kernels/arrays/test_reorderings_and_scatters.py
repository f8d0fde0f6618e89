"""Rolls, mirrors, scatters, partitions, distinct slices and indices."""

import numpy as np
import pytest

import graphdsl as gd
from tests.executor.kernels.math.support import assert_gives, assert_refuses
from tests.support import add, assert_runs_on_blocks, elements

GRID = [[1, 2, 3], [4, 5, 6]]
TWICE = [[1], [1]]


@pytest.mark.parametrize(
    ("op", "inputs", "attrs", "expected"),
    [
        ("Roll", [GRID, [1, -4], [0, -1]], {}, [[[5, 6, 4], [2, 3, 1]]]),
        ("Roll", [["a", "b"], 1, 0], {}, [[b"b", b"a"]]),
        ("MirrorPad", [GRID[0], [[2, 1]]], {"mode": "REFLECT"}, [[3, 2, 1, 2, 3, 2]]),
        ("MirrorPad", [GRID[0], [[3, 1]]], {"mode": "SYMMETRIC"}, [[3, 2, 1, 1, 2, 3, 3]]),
        ("ReverseSequence", [GRID, [2, 3]], {"seq_dim": 1}, [[[2, 1, 3], [6, 5, 4]]]),
        ("ScatterNd", [TWICE, [3, 4], [3]], {}, [[0, 7, 0]]),
        ("ScatterNd", [TWICE, ["a", "b"], [2]], {}, [[b"", b"ab"]]),
        ("ScatterNd", [[[0], [5]], [3, 4], [1]], {"bad_indices_policy": "IGNORE"}, [[3]]),
        ("TensorScatterUpdate", [["a", "b"], TWICE, ["c", "d"]], {}, [[b"a", b"d"]]),
        ("TensorScatterUpdate", [GRID, [[1, 2]], [0]], {}, [[[1, 2, 3], [4, 5, 0]]]),
        ("TensorScatterAdd", [[1, 2], TWICE, [3, 1]], {}, [[1, 6]]),
        ("TensorScatterSub", [[1, 2], TWICE, [3, 1]], {}, [[1, -2]]),
        ("TensorScatterMax", [[1, 2], TWICE, [3, 1]], {}, [[1, 3]]),
        ("TensorScatterMin", [[1, 2], TWICE, [3, 1]], {}, [[1, 1]]),
        ("DynamicPartition", [GRID[0], [1, 0, 1]], {"num_partitions": 3}, [[2], [1, 3], []]),
        ("DynamicStitch", [([3, 0], 0), (["a", "b"], "c")], {}, [[b"c", b"", b"", b"a"]]),
        ("UniqueWithCounts", [["b", "a", "b"]], {}, [[b"b", b"a"], [0, 1, 0], [2, 1]]),
        ("UniqueV2", [[[2, 1, 2], [3, 3, 3]], [-1]], {}, [[[2, 1], [3, 3]], [0, 1, 0]]),
        ("UniqueWithCountsV2", [TWICE, [0]], {}, [[[1]], [0, 0], [2]]),
        ("ListDiff", [[3, 1, 3, 2], [1, 9]], {}, [[3, 3, 2], [0, 2, 3]]),
        ("InvertPermutation", [[2, 0, 1]], {}, [[1, 2, 0]]),
        ("UnravelIndex", [[5, 1], [2, 3]], {}, [[[1, 0], [2, 1]]]),
        ("BroadcastArgs", [[2, 1, 0], [3, 1]], {}, [[2, 3, 0]]),
        ("Snapshot", [GRID], {}, [GRID]),
        *[("ToBool", [each], {}, [False]) for each in (0.0, "", np.zeros((2, 0)))],
        *[("ToBool", [each], {}, [True]) for each in (np.nan, "0", [False])],
    ],
)
def test_values(op, inputs, attrs, expected):
    assert_gives(op, inputs, *expected, **attrs)


@pytest.mark.parametrize(
    ("op", "inputs", "attrs", "match"),
    [
        ("Roll", [GRID, 1, 2], {}, "out of range"),
        ("Roll", [GRID, [1], [0, 1]], {}, "must be equal"),
        ("MirrorPad", [GRID[0], [[3, 0]]], {"mode": "REFLECT"}, "at most 2"),
        ("ReverseSequence", [GRID, [2, 4]], {"seq_dim": 1}, "holds 4"),
        ("ReverseSequence", [GRID, [2, 2]], {"seq_dim": 0}, "must differ"),
        ("ScatterNd", [[[-1]], [1], [2]], {}, "is -1, outside"),
        ("ScatterNd", [[[0]], [1], [0]], {}, "is empty"),
        ("TensorScatterAdd", [GRID, TWICE, [1, 2]], {}, "of a slice"),
        ("DynamicPartition", [[1], [2]], {"num_partitions": 2}, "holds 2"),
        ("DynamicStitch", [([-1],), ([1],)], {}, "negative"),
        ("UniqueV2", [GRID, [0, 1]], {}, "one axis at most"),
        ("InvertPermutation", [[1, 1]], {}, "lacks 0"),
        ("UnravelIndex", [6, [2, 3]], {}, "outside"),
        ("BroadcastArgs", [[2], [3]], {}, "cannot be broadcast"),
    ],
)
def test_errors(op, inputs, attrs, match):
    assert_refuses(op, inputs, match, **attrs)


def test_a_partly_known_shape_stays_partly_known(ops):
    sizes = ops.shape(ops.placeholder(gd.float32, [None, 1]))
    assert ops.fill(ops.broadcast_dynamic_shape(sizes, [5]), 0).shape.dims == (None, 5)
    assert ops.fill(ops.roll(sizes, 1, 0), 0).shape.dims == (1, None)


def rows(o, x):
    return o.shape(x)[0]


def places(o, x):
    return o.range(rows(o, x))


# Each takes a matrix of three columns and at least two rows, and a number that is 0 or 1.
BODIES = {
    "roll": lambda o, x, n: (o.roll(x, n - 9, 0), o.roll(x, n, 1), o.roll(x, [1, 2], [0, 1])),
    "mirror": lambda o, x, n: o.mirror_pad(x, [[n, 1], [2, 0]], "REFLECT"),
    "sequences": lambda o, x, n: o.reverse_sequence(x, (places(o, x) + n) % 4, 1),
    "scatter": lambda o, x, n: o.scatter_nd(places(o, x)[:, None] % 2, x, [n + 2, 3]),
    "update": lambda o, x, n: o.tensor_scatter_nd_update(x, [[n, 2], [0, 2]], x[0, :2]),
    "partition": lambda o, x, n: o.dynamic_partition(x, (places(o, x) + n) % 2, 3),
    "stitch": lambda o, x, n: o.dynamic_stitch([places(o, x) * 2, [n]], [x, x[:1]]),
    "unique": lambda o, x, n: [*o.unique_with_counts(x[:, 0]), *o.unique_slices(x[:, :2], [0])],
    "list-diff": lambda o, x, n: [*o.list_diff(x[:, 0], x[n, 1:]), *o.list_diff(x[:, 0], x[:0, 0])],
    "constant-diff": lambda o, x, n: list(o.list_diff(places(o, x), [1])),
    "permutation": lambda o, x, n: o.math.invert_permutation(o.roll(places(o, x), n, 0)),
    "unravel": lambda o, x, n: (o.unravel_index(n, [2, 1]), o.unravel_index([n, 4, 5], [2, 3])),
    "broadcast": lambda o, x, n: o.broadcast_dynamic_shape(o.shape(x), [n, 1, 3]),
    "truth": lambda o, x, n: (o.to_bool(n), o.to_bool(x[0, 0]), o.to_bool(x[2:]), o.snapshot(x)),
}


@pytest.mark.parametrize("name", BODIES)
@pytest.mark.parametrize("lengths", [[3, 3, 3, 3], [2, 7, 3, 2]])
@pytest.mark.parametrize("entries", [np.int32([0, 1]), np.array([b"", b"w"], object)])
def test_runs_on_blocks(ops, name, lengths, entries):
    rng = np.random.default_rng(0)
    matrices = [rng.choice(entries, (length, 3)) for length in lengths]
    assert_runs_on_blocks(ops, lambda x, n: BODIES[name](ops, x, n), matrices, [0, 1, 1, 0])


# Each takes a matrix of three columns, a vector with an entry for each row, and a number.
MAY_FAIL = {
    "Roll": lambda x, v, n: ([x, n, 0], {}),
    "MirrorPad": lambda x, v, n: ([x, [[n, 0], [1, 0]]], {"mode": "REFLECT"}),
    "ReverseSequence": lambda x, v, n: ([x, v], {"seq_dim": 1}),
    "ScatterNd": lambda x, v, n: ([v[:, None], x, [n, 3]], {}),
    "TensorScatterAdd": lambda x, v, n: ([x, v[:, None], x], {}),
    "TensorScatterMax": lambda x, v, n: ([x, v[:, None], x], {"bad_indices_policy": "IGNORE"}),
    "DynamicPartition": lambda x, v, n: ([x, v], {"num_partitions": 2}),
    "DynamicStitch": lambda x, v, n: ([[v], [x]], {}),
    "UniqueWithCountsV2": lambda x, v, n: ([x[:, :1], [0]], {}),
    "ListDiff": lambda x, v, n: ([x[:, 0], v], {}),
    "InvertPermutation": lambda x, v, n: ([v], {}),
    "UnravelIndex": lambda x, v, n: ([v, [1, 2]], {}),
    "BroadcastArgs": lambda x, v, n: ([v, [n]], {}),
    "MatrixDiagPartV3": lambda x, v, n: ([x, -1, 0], {}),
    "SegmentMean": lambda x, v, n: ([x, v], {}),
    "UnsortedSegmentMax": lambda x, v, n: ([x, v, n], {}),
    "Bincount": lambda x, v, n: ([v, n, x[:, 0]], {}),
}


@pytest.mark.parametrize("op", MAY_FAIL)
@pytest.mark.parametrize("shortest", [0, 2])
def test_bad_and_empty_elements_do_not_disturb_their_block(ops, op, shortest):
    def body(x, v, n, length):
        inputs, attrs = MAY_FAIL[op](x[:length], v[:length], n)
        return tuple(add(ops, op, *inputs, **attrs).outputs)

    rng, count = np.random.default_rng(1), 40
    columns = [
        rng.choice(np.int32([-1, 0, 1, 2]), (count, *dims), p=[0.05, 0.4, 0.35, 0.2])
        for dims in [(2, 3), (2,), ()]
    ]
    lengths = rng.integers(shortest, 3, count, np.int32)
    found = elements(ops.data.from_tensor_slices((*columns, lengths)).map(body).handle)
    assert len(found) == count
    assert set(map(str, found)) != {"INVALID_ARGUMENT"}
