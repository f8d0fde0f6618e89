import numpy as np
import pytest

from tests.executor.kernels.math.support import assert_gives, assert_refuses
from tests.support import add, assert_runs_on_blocks

DATA = [-4, -3, 5]


@pytest.mark.parametrize(
    ("op", "inputs", "expected"),
    [
        ("SegmentSum", [DATA, [1, 1, 3]], [0, -7, 0, 5]),
        ("SegmentProd", [DATA, [1, 1, 3]], [1, 12, 1, 5]),
        ("SegmentMax", [DATA, [1, 1, 3]], [0, -3, 0, 5]),
        ("SegmentMin", [DATA, [1, 1, 3]], [0, -4, 0, 5]),
        ("SegmentMean", [DATA, [1, 1, 3]], [0, -3, 0, 5]),
        ("SegmentMean", [[[1.0, 2.0], [2.0, 5.0]], [0, 0]], [[1.5, 3.5]]),
        ("SegmentSum", [np.zeros((0, 2)), np.zeros(0, int)], np.zeros((0, 2))),
        ("UnsortedSegmentMax", [DATA, [1, 1, -1], 2], [-(2**31), -3]),
        ("UnsortedSegmentMin", [[1.0], [1], 2], [np.finfo("f4").max, 1]),
        ("UnsortedSegmentProd", [DATA, [2, 0, 2], 3], [-3, 1, -20]),
        ("Bincount", [[[0, 2], [2, 7]], 3, np.zeros(0)], [1, 0, 2]),
        ("Bincount", [[1, 1], 2, [0.5, 2.0]], [0, 2.5]),
        ("HistogramFixedWidth", [[-9.0, 0.0, 1.0, 2.9, 3.0, 9.0], [0.0, 3.0], 3], [2, 1, 3]),
    ],
)
def test_values(op, inputs, expected):
    assert_gives(op, inputs, expected)


@pytest.mark.parametrize(
    ("op", "inputs", "match"),
    [
        ("SegmentSum", [DATA, [0, 1, 0]], "must not decrease"),
        ("SegmentMax", [DATA, [-1, 0, 0]], "cannot be negative"),
        ("SegmentMean", [DATA, [0, 0]], "must start with"),
        ("UnsortedSegmentMin", [DATA, [0, 1, 2], 2], "num_segments is 2"),
        ("Bincount", [[-1], 2, [1]], "negative"),
        ("HistogramFixedWidth", [[np.nan], [0.0, 1.0], 2], "NaN"),
        ("HistogramFixedWidth", [[1], [1, 1], 2], "must rise"),
        ("HistogramFixedWidth", [[1], [0, 1], 0], "at least 1"),
    ],
)
def test_errors(op, inputs, match):
    assert_refuses(op, inputs, match)


@pytest.mark.parametrize("lengths", [[20, 20, 20], [30, 0, 1, 17]])
def test_runs_on_blocks(ops, lengths):
    def body(data, ids, count):
        names = ["Sum", "Prod", "Max", "Min"]
        return (
            [add(ops, f"Segment{name}", data, ids).output for name in [*names, "Mean"]],
            [add(ops, f"UnsortedSegment{name}", data, 1 - ids, count).output for name in names],
            ops.math.segment_sum(data[:, 0], ids),
            ops.math.bincount(ids, count, data[:, 0]),
            ops.math.bincount(count, 4, np.zeros(0)),
            ops.math.dense_bincount(ids, count, data[:, 1]),
            ops.math.histogram_fixed_width(data, [-1.0, 1.0], 3),
        )

    rng = np.random.default_rng(0)
    data = [rng.normal(size=(length, 2)).astype("f4") for length in lengths]
    ids = [np.sort(rng.integers(0, 3, length, np.int32)) for length in lengths]
    assert_runs_on_blocks(ops, body, data, ids, [2, 5, 3, 2][: len(lengths)])
