import numpy as np
import pytest

import graphdsl as gd
from graphdsl.executor.native import real_fft
from tests.executor.kernels.math.support import assert_gives, assert_refuses
from tests.support import evaluate

ROWS = np.random.default_rng(0).normal(size=(11, 8200)).astype("f4")


def assert_transforms(found, rows, length):
    assert found.dtype == np.complex64
    expected = np.fft.rfft(rows.astype("f8"), length)
    np.testing.assert_allclose(found, expected, rtol=0, atol=1e-6 * abs(expected).max())


def test_the_native_loop_is_right_for_every_length_that_it_takes():
    lengths = list(filter(real_fft.takes, range(-2, 9000)))
    assert {8, 80, 400, 480, 512, 8192} < set(lengths)
    for length in lengths:
        assert_transforms(real_fft.transform(ROWS, length), ROWS, length)


def test_a_rows_transform_does_not_depend_on_its_neighbours():
    alone = [real_fft.transform(row[np.newaxis], 400)[0] for row in ROWS]
    np.testing.assert_array_equal(real_fft.transform(ROWS, 400), alone)


@pytest.mark.parametrize(("rows", "length"), [(ROWS, 14), (ROWS[:0], 8), (ROWS[:1, :0], 16)])
def test_the_native_loop_checks_its_arguments(rows, length):
    with pytest.raises(ValueError, match="cannot transform"):
        real_fft.transform(rows, length)


@pytest.mark.parametrize("length", [1, 7, 14, 16])
def test_any_length_and_layout(ops, length):
    x, rows = ops.placeholder(gd.float32), ROWS[:, :40].reshape(11, 2, 20)
    found = evaluate(ops.signal.rfft(ops.transpose(x), length), {x: rows.T})
    assert_transforms(found, rows, length)


def test_values():
    assert_gives("FFT", [np.complex64([1, 1j])], [1 + 1j, 1 - 1j])
    assert_gives("IFFT", [np.complex64([1 + 1j, 1 - 1j])], [1, 1j])
    assert_gives("IRFFT", [np.complex64([3, -1, 9]), [2]], [1, 2])
    assert_gives("RFFT", [np.zeros((0, 4), "f4"), [4]], np.zeros((0, 3)))


def test_errors():
    assert_refuses("RFFT", [[1.0], [-1]], "cannot be negative")
    assert_refuses("RFFT", [[1.0], [2]], "pad it first")
    assert_refuses("IRFFT", [np.complex64([1]), 1], "vector with one entry")
