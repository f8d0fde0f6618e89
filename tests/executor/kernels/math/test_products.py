import numpy as np
import pytest

from graphdsl.executor.kernels.math.products import product
from graphdsl.executor.native import banded


def filters(inner, columns, rng):
    """Each column has a short run of weights, further down than the one before."""
    distance = np.arange(inner)[:, None] - np.linspace(0, inner, columns)
    return (rng.random((inner, columns)) * (abs(distance) < 4)).astype(np.float32)


@pytest.mark.parametrize(("count", "columns"), [(16, 40), (37, 80), (101, 45)])
def test_a_product_by_bands_is_the_whole_product(count, columns):
    rng = np.random.default_rng(count)
    a, b = rng.normal(size=(count, 257)).astype(np.float32), filters(257, columns, rng)
    a[3, 100], a[count - 1, 0] = np.inf, np.nan
    with np.errstate(all="ignore"):
        wanted = (a[:, :, None] * b.astype(np.float64)).sum(1)
    np.testing.assert_allclose(banded.product(a, b), wanted, atol=1e-5)
    assert banded.product(a, b + 1) is None


def test_no_product_depends_on_its_block():
    rng = np.random.default_rng(0)
    a = rng.normal(size=(2, 21, 257)).astype(np.float32)
    b = np.stack([filters(257, 40, rng), rng.random((257, 40), np.float32)])
    np.testing.assert_array_equal(product(a, b), [product(a[0], b[0]), product(a[1], b[1])])
    np.testing.assert_array_equal(product(a, b[0]), [product(each, b[0]) for each in a])
