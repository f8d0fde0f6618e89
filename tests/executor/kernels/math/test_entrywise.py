import numpy as np
import pytest
from numpy import inf, nan

import graphdsl as gd
from graphdsl.ops_defs.catalog import declared_ops, ops_with
from graphdsl.ops_defs.traits import Broadcasts, Entrywise
from tests.executor.kernels.math.support import assert_gives, assert_refuses
from tests.support import add, assert_runs_on_blocks, evaluate, fails

LEAST = -(2**31)
ENTRYWISE = [
    name
    for name in ops_with(Entrywise) | ops_with(Broadcasts)
    if declared_ops()[name].family == "math.entrywise" and "x" in declared_ops()[name].inputs
]
SIGNS = [[7, -7, 7, -7], [2, 2, -2, -2]]


@pytest.mark.parametrize(
    ("op", "inputs", "expected"),
    [
        ("AddV2", [2**31 - 1, 1], LEAST),
        ("Sub", [np.uint8(0), np.uint8(1)], 255),
        ("Mul", [[[1], [2]], [3, 4]], [[3, 4], [6, 8]]),
        ("Div", SIGNS, [3, -3, -3, 3]),
        ("Div", [LEAST, -1], LEAST),
        ("TruncateDiv", [[7.0, -7.0], 2.0], [3, -3]),
        ("TruncateMod", SIGNS, [1, -1, 1, -1]),
        ("FloorDiv", SIGNS, [3, -4, -4, 3]),
        ("FloorDiv", [1.0, 0.1], 10),
        ("FloorDiv", [np.zeros(0, np.int32), 0], []),
        ("FloorMod", SIGNS, [1, 1, -1, -1]),
        ("RealDiv", [[1.0, 0.0], 0.0], [inf, nan]),
        ("DivNoNan", [[1.0, nan, 3.0], [0.0, 0.0, 2.0]], [0, 0, 1.5]),
        ("Pow", [[2, 0], [31, 0]], [LEAST, 1]),
        ("Maximum", [[1.0, nan], 2.0], [2, nan]),
        ("SquaredDifference", [np.complex64(3j), np.complex64(4)], 25),
        ("LeftShift", [1, [-1, 3, 99]], [1, 8, LEAST]),
        ("RightShift", [-8, [1, 99]], [-4, -1]),
        ("Abs", [[LEAST, -1]], [LEAST, 1]),
        ("Round", [[0.5, 1.5, -2.5]], [0, 2, -2]),
        ("Round", [np.int64(2**60 + 1)], 2**60 + 1),
        ("Reciprocal", [[1, -1, 2]], [1, -1, 0]),
        ("Rsqrt", [[4.0, 0.0]], [0.5, inf]),
        ("Sigmoid", [[-200.0, 0.0, 200.0]], [0, 0.5, 1]),
        ("Log", [[0.0, -1.0]], [-inf, nan]),
        ("Relu", [[-1, 2]], [0, 2]),
        ("IsFinite", [[1.0, inf, nan]], [True, False, False]),
        ("LogicalNot", [True], False),
        ("Add", [[["a"], ["b"]], ["", "\0"]], [[b"a", b"a\0"], [b"b", b"b\0"]]),
        ("Add", ["a", "b"], b"ab"),
        ("Equal", [["a", "a\0", ""], "a"], [True, False, False]),
        ("NotEqual", ["a", "a"], False),
        ("AddN", [([1, 2], [3, 4], [5, 6])], [9, 12]),
        ("ClipByValue", [[1, 5, 9], 2, [9, 4, 8]], [2, 4, 8]),
    ],
)
def test_values(op, inputs, expected):
    assert_gives(op, inputs, expected)


@pytest.mark.parametrize("op", ENTRYWISE)
@pytest.mark.parametrize("shape", [(), (2,)])
def test_every_dtype_gives_the_declared_one(ops, op, shape):
    is_unary, typed = op in ops_with(Entrywise), declared_ops()[op].attrs.get("T")
    results, feeds = [], {}
    for dtype in (typed.allowed or [gd.float32, gd.bool]) if typed else [gd.bool]:
        is_unordered = dtype.numpy.kind == "c" and op in ("FloorDiv", "TruncateDiv")
        if dtype.numpy.kind != "O" and not is_unordered:
            feeds[x := ops.placeholder(dtype, shape)] = np.ones(shape, dtype.numpy)
            results.append(add(ops, op, *[x] * (1 if is_unary else 2)).output)
    assert {np.shape(value) for value in evaluate(results, feeds)} == {shape}


@pytest.mark.parametrize(
    ("op", "inputs", "match"),
    [
        *[(op, [[1, 2], [1, 0]], "by zero") for op in ("Div", "FloorDiv", "FloorMod", "Mod")],
        ("Pow", [2, -1], "negative power"),
        ("AddV2", [[1, 2], [1, 2, 3]], "broadcast"),
        ("Equal", [[1, 2], [1, 2, 3]], "broadcast"),
        ("Equal", [["a", "b"], ["a", "b", "c"]], "broadcast"),
        ("AddN", [([1, 2], [1])], "must be equal"),
        ("ClipByValue", [[1, 2], [0], 3], "must be equal"),
    ],
)
def test_errors(op, inputs, match):
    assert_refuses(op, inputs, match)


def test_a_constant_divisor_of_zero_is_found_if_there_is_something_to_divide(ops):
    assert (ops.placeholder(gd.int32, [None]) // 0).shape.dims == (None,)
    with fails("INVALID_ARGUMENT", "by zero"):
        ops.placeholder(gd.int32, [2]) // 0


@pytest.mark.parametrize(("op", "expected"), [("Equal", False), ("NotEqual", True)])
def test_shapes_that_do_not_broadcast_may_count_as_unequal(op, expected):
    assert_gives(op, [[1, 2], [1, 2, 3]], expected, incompatible_shape_error=False)


def test_a_tolerant_comparison_has_no_rank_until_the_sizes_are_known(ops):
    x = ops.placeholder(gd.int32, [None])
    assert ops.math.equal(x, [1, 2], incompatible_shape_error=False).shape.dims is None
    assert ops.math.equal(x, [1], incompatible_shape_error=False).shape.dims == (None,)


def test_arithmetic_keeps_what_is_known_of_a_shape(ops):
    sizes = ops.shape(ops.placeholder(gd.float32, [None, 6]))
    assert ops.fill(sizes // [1, 2] + 1, 0).shape.dims == (None, 4)


@pytest.mark.parametrize("rows", [[[1, 2], [3, 4], [5, 6]], [[1, 2], [3], [4, 5, 6]]])
def test_runs_on_blocks(ops, rows):
    def body(row, scale, word):
        return (
            -row * scale // 2,
            ops.math.add_n([row, row]),
            add(ops, "ClipByValue", row, 2, scale).output,
            ops.math.equal(row, scale, incompatible_shape_error=False),
            ops.strings.as_string(row) + word == "3b",
        )

    assert_runs_on_blocks(ops, body, rows, [3, 4, 5], ["a", "b", "c"])
