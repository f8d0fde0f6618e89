"""A parameter that a builder computes with in Python refuses what is no number."""

import numpy as np
import pytest

import graphdsl as gd
from tests.support import evaluate, fails

IMAGE, SOUND = np.zeros((4, 4, 3), np.float32), np.zeros(16, np.float32)

# Each call works with 1 for `x`.
CALLS = {
    "gamma": lambda o, x: o.image.adjust_gamma(IMAGE, x),
    "central_fraction": lambda o, x: o.image.central_crop(IMAGE, x),
    "offset_width": lambda o, x: o.image.crop_to_bounding_box(IMAGE, 0, x, 2, 2),
    "target_height": lambda o, x: o.image.resize_with_crop_or_pad(IMAGE, x, 2),
    "k": lambda o, x: o.image.rot90(IMAGE, x),
    "max_delta": lambda o, x: o.image.random_brightness(IMAGE, x),
    "upper": lambda o, x: o.image.random_contrast(IMAGE, 0.5, x),
    "each quality": lambda o, x: o.image.random_jpeg_quality(IMAGE, x, 50),
    "n": lambda o, x: o.signal.dct(SOUND, n=x),
    "type": lambda o, x: o.signal.idct(SOUND, x),
    "fft_length": lambda o, x: o.signal.rfft(SOUND, [x]),
    "each of axes": lambda o, x: o.signal.fftshift(IMAGE, [x]),
    "window_length": lambda o, x: o.signal.hann_window(x),
    "beta": lambda o, x: o.signal.kaiser_window(4, x),
    "num_mel_bins": lambda o, x: o.signal.linear_to_mel_weight_matrix(x),
    "lower_edge_hertz": lambda o, x: o.signal.linear_to_mel_weight_matrix(lower_edge_hertz=x),
    "axis": lambda o, x: (o.sort(IMAGE, x), o.repeat(IMAGE, 2, x)),
    "batch_dims": lambda o, x: o.gather(o.ragged.constant([[1]]), [[0]], batch_dims=x),
    "ragged_rank": lambda o, x: o.ragged.placeholder(gd.int32, x),
    "each weight": lambda o, x: o.data.sample_from_datasets([o.data.range(2)] * 2, [x, 1]),
}


@pytest.mark.parametrize("name", CALLS)
def test_the_error_names_the_parameter(ops, name):
    for number in 1, np.int64(1), np.array(1):
        CALLS[name](ops, number)
    for other in "x", [1, 2], np.array([1, 2]):
        with fails("INVALID_ARGUMENT", f"{name} must be"):
            CALLS[name](ops, other)


@pytest.mark.parametrize("kind", ["hann", "vorbis", "kaiser", "kaiser_bessel_derived"])
@pytest.mark.parametrize("length", [-1, 2.5, None])
def test_the_length_of_a_window_is_a_count(ops, kind, length):
    with fails("INVALID_ARGUMENT", "window_length must be an int from 0 up"):
        getattr(ops.signal, f"{kind}_window")(length)


@pytest.mark.parametrize("axes", [np.int64(0), np.array([0]), np.array([0, 1])])
def test_numpys_integers_name_the_axes_of_a_shift(ops, axes):
    matrix = np.arange(12.0).reshape(4, 3)
    shifted = evaluate(ops.signal.fftshift(matrix, axes))
    np.testing.assert_array_equal(shifted, np.fft.fftshift(matrix, axes))


@pytest.mark.parametrize("weight", [np.nan, np.inf])
def test_a_weight_that_is_not_finite_would_lose_a_dataset(ops, weight):
    with fails("INVALID_ARGUMENT", "all finite"):
        ops.data.sample_from_datasets([ops.data.range(2)] * 2, [weight, 1.0])


def test_a_list_is_wanted_where_one_is_walked(ops):
    with fails("INVALID_ARGUMENT", "sp_inputs must be a list"):
        ops.sparse.concat(0, None)
    with fails("INVALID_ARGUMENT", "reserved is a list"):
        gd.fit_vocabulary(ops.data.range(2), reserved=0)
