import math
from statistics import NormalDist

import numpy as np
import pytest
from numpy import inf, nan

import graphdsl as gd
from tests.executor.kernels.math.support import assert_gives
from tests.support import assert_runs_on_blocks, evaluate, fails, plain


@pytest.mark.parametrize(
    "op", ["Tan", "Asin", "Acos", "Atan", "Sinh", "Cosh", "Asinh", "Atanh", "Erf", "Erfc", "Lgamma"]
)
def test_a_function_is_the_standard_librarys(op):
    points = [-0.9, 0.01, 0.7]
    assert_gives(op, [np.array(points)], [getattr(math, op.lower())(x) for x in points])


@pytest.mark.parametrize(
    ("op", "inputs", "expected"),
    [
        ("Acosh", [[0.0, 1.0, math.cosh(2)]], [nan, 0, 2]),
        ("Erf", [[-inf, inf]], [-1, 1]),
        ("Lgamma", [[0.0, -1.0, 5.0]], [inf, inf, math.log(24)]),
        ("Ndtri", [[-1.0, 0.0, 0.5, 1.0, 2.0, nan]], [nan, -inf, 0, inf, nan, nan]),
        ("Erfinv", [[-1.0, math.erf(0.5), 2.0]], [-inf, 0.5, nan]),
        ("Softplus", [[-200.0, 0.0, 200.0]], [0, math.log(2), 200]),
        ("LogSoftmax", [[0.0, 500.0]], [-500, 0]),
        ("Atan2", [[1.0, 0.0], [0.0, -1.0]], [math.pi / 2, math.pi]),
        ("MulNoNan", [[inf, 0.0, 2.0], [0.0, inf, 3.0]], [0, nan, 6]),
        ("Xdivy", [[0.0, 1.0], 0.0], [0, inf]),
        ("Xlogy", [[0.0, 2.0], [0.0, math.e]], [0, 2]),
        ("Xlog1py", [[0.0, 1.0], -1.0], [0, -inf]),
    ],
)
def test_values(op, inputs, expected):
    assert_gives(op, inputs, expected)


def test_quantiles_are_precise_in_the_tails_and_in_the_middle(ops):
    shares = np.concatenate([np.logspace(-300, -0.01, 200), 0.5 + np.logspace(-15, -1, 50)])
    expected = list(map(NormalDist().inv_cdf, shares))
    np.testing.assert_allclose(evaluate(ops.math.ndtri(shares)), expected, rtol=1e-14)


@pytest.mark.parametrize("dtype", [gd.float32, gd.float64])
def test_complex_numbers_keep_the_precision_of_their_parts(ops, dtype):
    z = ops.math.complex(ops.constant([3, 0], dtype), [-4.0, inf])
    parts = [ops.math.real(z), ops.math.imag(ops.math.conj(z)), ops.math.abs(z), ops.math.angle(z)]
    assert {each.dtype for each in parts} == {dtype}
    expected = [[3, 0], [4, -inf], [5, inf], [math.atan2(-4, 3), math.pi / 2]]
    np.testing.assert_allclose(evaluate(parts), expected, rtol=1e-6)


def test_a_real_number_is_a_complex_one_too(ops):
    x = ops.constant([-2.0, -0.0])
    parts = [ops.math.real(x), ops.math.imag(x), ops.math.abs(x), ops.math.angle(x)]
    assert plain(evaluate(parts)) == [[-2, 0], [0, 0], [2, 0], [np.float32(math.pi), 0]]
    with fails("INVALID_ARGUMENT", "must be one of"):
        ops.math.complex(1, 2)


def test_runs_on_blocks(ops):
    def body(row, scale):
        z = ops.math.complex(row, scale)
        return ops.math.erf(row), ops.math.log_softmax(row), ops.math.angle(z), ops.math.abs(z)

    assert_runs_on_blocks(ops, body, [[0.5, 2.0], [3.0], [1.0, -1.0]], [1.0, 2.0, 3.0])
