import colorsys

import numpy as np
import pytest

from tests.images import assert_as_tensorflow, floats, run_op
from tests.support import add, assert_runs_on_blocks, fails

# With ties between channels, greys and black, as well as any colours.
PIXELS = np.concatenate([floats(5, 9, 3), np.round(floats(6, 9, 3, seed=1) * 2) / 2])
ADJUSTMENTS = ["AdjustContrastv2", "AdjustHue", "AdjustSaturation"]


def by_pixel(change):
    return np.apply_along_axis(lambda pixel: change(*pixel), -1, PIXELS.astype(float))


@pytest.mark.parametrize(("dtype", "error"), [("f2", 6e-3), ("f4", 1e-6), ("f8", 1e-12)])
def test_hsv_is_pythons(dtype, error):
    hsv = by_pixel(colorsys.rgb_to_hsv)
    np.testing.assert_allclose(run_op("RGBToHSV", PIXELS.astype(dtype)), hsv, atol=error)
    np.testing.assert_allclose(run_op("HSVToRGB", hsv.astype(dtype)), PIXELS, atol=error)


@pytest.mark.parametrize("amount", [-2.3, -1.0, 0.0, 0.4, 1.0, 1.7])
def test_hue_and_saturation_are_changed_as_in_hsv(amount):
    def changed(turn, factor):
        def change(*pixel):
            hue, saturation, value = colorsys.rgb_to_hsv(*pixel)
            return colorsys.hsv_to_rgb((hue + turn) % 1, np.clip(saturation * factor, 0, 1), value)

        return by_pixel(change)

    np.testing.assert_allclose(run_op("AdjustHue", PIXELS, amount), changed(amount, 1), atol=3e-6)
    found = run_op("AdjustSaturation", PIXELS, amount)
    np.testing.assert_allclose(found, changed(0, amount), atol=3e-6)


def test_a_red_with_a_trace_of_blue_stays_red():
    assert run_op("AdjustSaturation", np.float32([[[1, 0, 1e-9]]]), 1.0).tolist() == [[[1, 0, 0]]]


@pytest.mark.parametrize("shape", [(1, 1, 1), (2, 3, 5, 2), (19, 31, 3), (2, 0, 4, 3)])
def test_contrast_scales_about_each_channels_mean(shape):
    images = floats(*shape)
    mean = images.sum((-2, -3), keepdims=True, dtype=float) / max(shape[-2] * shape[-3], 1)
    found = run_op("AdjustContrastv2", images, 1.5)
    np.testing.assert_allclose(found, (images - mean) * 1.5 + mean, atol=1e-6)


@pytest.mark.parametrize("op", ADJUSTMENTS)
def test_each_element_of_a_block_has_its_own_amount(ops, op):
    inputs = list(floats(4, 2, 3, 5, 3)), list(floats(4))
    assert_runs_on_blocks(ops, lambda *both: add(ops, op, *both).output, *inputs)


def test_conversions_run_on_blocks(ops):
    assert_runs_on_blocks(
        ops, lambda x: ops.image.hsv_to_rgb(ops.image.rgb_to_hsv(x)), list(PIXELS)
    )


def test_colours_need_three_channels():
    with fails("INVALID_ARGUMENT", "3 channels"):
        run_op("AdjustHue", floats(2, 2, 4), 0.1)


@pytest.mark.peer
def test_colours_equal_tensorflows():
    for op in ADJUSTMENTS:
        for images in (PIXELS, floats(2, 40, 33, 3) * 300 - 20, PIXELS[0], PIXELS[:0]):
            for amount in (-0.7, 0.3, 1.0):
                assert_as_tensorflow(op, images, amount)
    for op in ("RGBToHSV", "HSVToRGB"):
        for dtype, tolerance in ("f2", 1e-3), ("f4", 1e-6), ("f8", 1e-14):
            assert_as_tensorflow(op, PIXELS.astype(dtype), tolerance=tolerance)
