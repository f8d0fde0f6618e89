import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, basic_indices

import graphdsl as gd
from graphdsl.executor.native import strided
from tests.support import evaluate, fails

DTYPES = ["?", "u1", "f2", "f4", "i8", "c16"]


def numbers(shape, dtype, seed=0):
    return np.random.default_rng(seed).integers(0, 2 if dtype == "?" else 99, shape).astype(dtype)


@given(st.data(), array_shapes(min_dims=1, max_dims=4, max_side=6), st.sampled_from(DTYPES))
def test_any_view_is_copied_into_any_other(data, shape, dtype):
    index = data.draw(basic_indices(shape, min_dims=1))
    source = numbers(shape, dtype)[index]
    found, expected = (
        np.zeros(shape, dtype, data.draw(st.sampled_from("CF"))),
        np.zeros(shape, dtype),
    )
    expected[index] = source
    strided.copy_rows(source, found[index])
    np.testing.assert_array_equal(found, expected)


@pytest.mark.parametrize("dtype", DTYPES)
def test_channels_are_joined_and_chosen_as_numpy_does(ops, dtype):
    a, b, plane = (numbers((50, 47, n), dtype, seed) for seed, n in enumerate((3, 3, 1)))
    flags = numbers((50, 47, 1), "?")
    flipped = ops.reverse(a, [1])
    for found, expected in [
        (ops.concat([flipped, plane, b], -1), np.concatenate([a[:, ::-1], plane, b], -1)),
        (ops.stack([ops.constant(a)[..., 1], b[..., 0]], 2), np.stack([a[..., 1], b[..., 0]], 2)),
        (ops.tile(plane, [1, 1, 3]), np.tile(plane, 3)),
        (ops.transpose(a.T, [2, 1, 0]), a),
        (ops.select(flags, flipped, b), np.where(flags, a[:, ::-1], b)),
        (ops.select(flags, a[0, 0, 0], b), np.where(flags, a[0, 0, 0], b)),
        (ops.select(flags[0], plane, b[0, 0]), np.where(flags[0], plane, b[0, 0])),
    ]:
        np.testing.assert_array_equal(evaluate(found), expected, strict=True)


@pytest.mark.parametrize("other", [(50, 46, 3), (3,), ()])
def test_channels_of_other_shapes_are_not_joined(ops, other):
    fed = ops.placeholder(gd.uint8)
    with fails("INVALID_ARGUMENT", "shape|rank"):
        evaluate(ops.concat([numbers((50, 47, 3), "u1"), fed], -1), {fed: numbers(other, "u1")})
