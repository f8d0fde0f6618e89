"""What graphdsl works out for float32 itself is as near to the truth as numpy's own."""

import numpy as np

from tests.support import add, evaluate

EDGES = [0, -0.0, 1e-45, 1e-30, -1e-9, 6e-8, -1, -2, 3e38, np.inf, -np.inf, np.nan]


def test_log1p(ops):
    spread = np.geomspace(1e-9, 1e9, 999)
    x = np.float32([*EDGES, *spread, *-spread[spread < 1]])
    with np.errstate(all="ignore"):
        wanted = np.log1p(x.astype(np.float64))
    found = evaluate(ops.math.log1p(x))
    np.testing.assert_allclose(found, wanted, rtol=6e-7)
    assert np.signbit(found[:2]).tolist() == [False, True]


def test_magnitudes_neither_overflow_nor_vanish(ops):
    x = np.empty((len(EDGES), len(EDGES)), np.complex64)
    x.real, x.imag = np.float32(EDGES)[:, None], np.float32(EDGES)
    with np.errstate(all="ignore"):
        wanted = np.abs(x)
    np.testing.assert_allclose(evaluate(add(ops, "ComplexAbs", x).output), wanted, rtol=2e-7)


def test_a_long_sum_loses_nothing_along_any_axis(ops):
    tenths = ops.fill([1 << 20, 3], 0.1)
    assert evaluate(ops.math.reduce_mean(tenths, 0)).tolist() == [np.float32(0.1)] * 3
    assert evaluate(ops.math.reduce_sum(tenths)) == np.float32(3 * 2**20 * float(np.float32(0.1)))
