import itertools

import numpy as np
import pytest

import graphdsl as gd
from tests.images import assert_as_tensorflow, floats, run_op
from tests.support import add, assert_runs_on_blocks, fails

GRID = np.arange(1, 10, dtype=np.float32).reshape(1, 3, 3, 1)
ONES = [1, 1, 1, 1]


def correlated(images, filter, stride, dilation, pads):
    """A convolution by its definition, with groups."""
    padded = np.pad(images, [(0, 0), pads[:2], pads[2:], (0, 0)]).astype(float)
    reach = [(size - 1) * dilation + 1 for size in filter.shape[:2]]
    places = [range(0, size - span + 1, stride) for size, span in zip(padded.shape[1:], reach)]  # noqa: B905
    taken, given = filter.shape[2:]
    result = np.zeros((len(images), *map(len, places), given))
    for (i, y), (j, x), out in itertools.product(*map(enumerate, places), range(given)):
        first = out // (given * taken // images.shape[3]) * taken
        patch = padded[:, y : y + reach[0] : dilation, x : x + reach[1] : dilation]
        result[:, i, j, out] = (patch[..., first : first + taken] * filter[..., out]).sum((1, 2, 3))
    return result


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize(("stride", "dilation"), [(1, 1), (2, 1), (1, 2)])
@pytest.mark.parametrize("taken", [1, 2, 4])
def test_convolutions_follow_their_definition(dtype, stride, dilation, taken):
    images, filter = floats(2, 6, 7, 4, dtype=dtype), floats(2, 3, taken, 8, dtype=dtype, seed=1)
    attrs = {
        "strides": [1, stride, stride, 1],
        "dilations": [1, dilation, dilation, 1],
        "padding": "EXPLICIT",
        "explicit_paddings": [0, 0, 1, 0, 3, 2, 0, 0],
    }
    expected = correlated(images, filter, stride, dilation, (1, 0, 3, 2))
    np.testing.assert_allclose(run_op("Conv2D", images, filter, **attrs), expected, 1e-5)
    if taken == 1:
        found = run_op("DepthwiseConv2dNative", images, filter.reshape(2, 3, 4, 2), **attrs)
        np.testing.assert_allclose(found, expected, 1e-5)


def test_same_padding_adds_more_after_than_before():
    attrs = {"strides": [1, 2, 2, 1], "padding": "SAME"}
    assert run_op("Conv2D", GRID, np.ones((2, 2, 1, 1), "f4"), **attrs).ravel().tolist() == [
        12,
        9,
        15,
        9,
    ]
    attrs["ksize"] = [1, 2, 2, 1]
    assert run_op("AvgPool", GRID, **attrs).ravel().tolist() == [3, 4.5, 7.5, 9]
    assert run_op("MaxPool", -GRID, **attrs).ravel().tolist() == [-1, -3, -7, -9]


def test_a_pool_over_channels():
    size = [1, 1, 1, 3]
    found = run_op("MaxPool", GRID.reshape(1, 1, 1, 9), ksize=size, strides=size, padding="VALID")
    assert found.tolist() == [[[[3, 6, 9]]]]


def test_patches():
    attrs = {"ksizes": [1, 2, 2, 1], "strides": ONES, "rates": [1, 2, 1, 1], "padding": "VALID"}
    assert run_op("ExtractImagePatches", GRID, **attrs).tolist() == [[[[1, 2, 7, 8], [2, 3, 8, 9]]]]


def test_tiles_go_into_the_channels_and_back():
    images = np.arange(16).reshape(1, 2, 4, 2)
    deep = run_op("SpaceToDepth", images, block_size=2)
    assert deep.tolist() == [[[[0, 1, 2, 3, 8, 9, 10, 11], [4, 5, 6, 7, 12, 13, 14, 15]]]]
    np.testing.assert_array_equal(run_op("DepthToSpace", deep, block_size=2), images)
    with fails("INVALID_ARGUMENT", "height must be a multiple of 3"):
        run_op("SpaceToDepth", images, block_size=3)


def test_shapes_follow_the_data_format(ops):
    images = ops.placeholder(gd.float32, [None, 3, 9, None])
    filter = floats(3, 3, 3, 5)
    result = ops.image.conv2d(images, filter, [1, 1, 2, 2], "VALID", data_format="NCHW")
    assert result.shape.dims == (None, 5, 4, None)
    with fails("INVALID_ARGUMENT", "does not divide the channels"):
        ops.image.conv2d(floats(1, 4, 4, 4), filter, ONES, "SAME")
    with fails("INVALID_ARGUMENT", "does not fit"):
        ops.image.conv2d(floats(1, 1, 4, 3), filter, ONES, "VALID")


SAME = {"strides": [1, 2, 2, 1], "padding": "SAME"}


@pytest.mark.parametrize(
    ("op", "inputs", "attrs"),
    [
        ("Conv2D", [floats(3, 3, 4, 5)], SAME),
        ("DepthwiseConv2dNative", [floats(3, 3, 4, 1)], SAME),
        ("AvgPool", [], {**SAME, "ksize": [1, 3, 3, 1]}),
        ("MaxPool", [], {**SAME, "ksize": [1, 3, 3, 1]}),
        ("ExtractImagePatches", [], {**SAME, "ksizes": [1, 3, 3, 1], "rates": ONES}),
        ("SpaceToDepth", [], {"block_size": 2}),
        ("DepthToSpace", [], {"block_size": 2}),
    ],
)
def test_small_images_are_handled_together(ops, op, inputs, attrs):
    elements = list(floats(3, 2, 6, 8, 4))
    assert_runs_on_blocks(ops, lambda x: add(ops, op, x, *inputs, **attrs).output, elements)


@pytest.mark.peer
@pytest.mark.parametrize("padding", ["SAME", "VALID"])
@pytest.mark.parametrize(("dtype", "tolerance"), [("f2", 1e-2), ("f4", 1e-5), ("f8", 1e-12)])
def test_windows_equal_tensorflows(padding, dtype, tolerance):
    for shape, step in itertools.product([(2, 9, 8, 4), (1, 2, 5, 4), (0, 5, 5, 4)], (1, 2, 4)):
        images = floats(*shape, dtype=dtype) - 0.5
        attrs = {"strides": [1, step, step, 1], "padding": padding, "tolerance": tolerance}
        window = [1, 3, 2, 1]
        assert_as_tensorflow("Conv2D", images, floats(3, 2, 4, 6, dtype=dtype), **attrs)
        assert_as_tensorflow("Conv2D", images, floats(3, 2, 2, 6, dtype=dtype), **attrs)
        assert_as_tensorflow(
            "DepthwiseConv2dNative", images, floats(3, 2, 4, 2, dtype=dtype), **attrs
        )
        assert_as_tensorflow("AvgPool", images, ksize=window, **attrs)
        assert_as_tensorflow("MaxPool", images, ksize=window, **attrs)
        assert_as_tensorflow(
            "ExtractImagePatches", images, ksizes=window, rates=[1, 1, 3, 1], **attrs
        )
