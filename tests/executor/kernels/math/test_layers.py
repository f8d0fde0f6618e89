import numpy as np
import pytest

from tests.executor.kernels.math.support import assert_gives, assert_refuses
from tests.support import assert_runs_on_blocks

SQUARE = [[1, 2], [3, 4]]


@pytest.mark.parametrize(
    ("op", "inputs", "attrs", "expected"),
    [
        ("MatMul", [SQUARE, [[1], [10]]], {}, [[21], [43]]),
        ("MatMul", [SQUARE, [[1, 10]]], {"transpose_a": True, "transpose_b": True}, [[31], [42]]),
        ("BatchMatMulV2", [[SQUARE], [[1, 10]]], {"adj_y": True}, [[[21], [43]]]),
        ("BatchMatMul", [np.complex64([[1j]]), np.complex64([[1j]])], {"adj_x": True}, [[1]]),
        ("BatchMatMulV3", [np.int8([[100]]), np.int8([[100]])], {"Tout": "int32"}, [[10000]]),
        ("BiasAdd", [SQUARE, [10, 20]], {}, [[11, 22], [13, 24]]),
        ("BiasAdd", [[SQUARE], [10, 20]], {"data_format": "NCHW"}, [[[11, 12], [23, 24]]]),
        ("Softmax", [[[1000.0, 1000.0], [0.0, -np.inf]]], {}, [[0.5, 0.5], [1, 0]]),
    ],
)
def test_values(op, inputs, attrs, expected):
    assert_gives(op, inputs, expected, **attrs)


@pytest.mark.parametrize(
    ("op", "inputs", "match"),
    [
        ("MatMul", [SQUARE, [1, 2]], "rank 2"),
        ("MatMul", [SQUARE, [[1, 2]]], "inner sizes"),
        ("BatchMatMulV2", [[SQUARE], [[1, 2]]], "inner sizes"),
        ("BatchMatMul", [[SQUARE], SQUARE], "leading axes"),
        ("BiasAdd", [SQUARE, [1]], "channels"),
        ("Softmax", [1.0], "rank 1 or more"),
    ],
)
def test_errors(op, inputs, match):
    assert_refuses(op, inputs, match)


@pytest.mark.parametrize("heights", [[2, 2, 2], [1, 3, 1]])
def test_runs_on_blocks(ops, heights):
    def body(rows, square):
        logits = ops.math.bias_add(rows @ [[1.0, 2.0], [0.0, 1.0]], [1.0, 0.0])
        turned = ops.math.matmul([[1.0, 2.0]], rows, transpose_b=True)
        return (
            ops.math.softmax(logits),
            turned,
            square @ square,
            ops.math.batch_matmul(square, np.float32([SQUARE])),
        )

    rows = [np.arange(2 * height, dtype=np.float32).reshape(-1, 2) for height in heights]
    assert_runs_on_blocks(ops, body, rows, [np.float32(SQUARE) + shift for shift in range(3)])


@pytest.mark.parametrize("rows", [62, 100])
def test_many_rows_times_a_small_matrix(ops, rows):
    rng = np.random.default_rng(0)
    x, y = rng.integers(0, 9, (2, 1, rows, 64)), rng.integers(0, 9, (3, 64, 260))
    assert_gives("BatchMatMulV2", [x.astype("f4"), y.astype("f4")], x @ y)
    frames, weights = rng.random((3, rows, 64), "f4"), rng.random((64, 260), "f4")
    assert_runs_on_blocks(ops, lambda each: ops.math.matmul(each, weights), list(frames))
