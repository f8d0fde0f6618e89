"""Ops that slide a window over images: convolutions, pools and patches."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from graphdsl.ops_defs.attributes import Bool, IntList, String, Type
from graphdsl.ops_defs.context import RuleContext
from graphdsl.ops_defs.declaration import AttrSpecs, op
from graphdsl.ops_defs.dtypes import (
    BOOL,
    FLOAT32,
    FLOATS,
    INT32,
    NUMBERS,
    QUANTIZED,
    SIGNED,
    UINT8,
    UINT16,
)
from graphdsl.ops_defs.errors import InvalidArgumentError
from graphdsl.ops_defs.shapes import Dim, Shape, ShapeError, merge_dims

_PADDING = String(allowed=(b"SAME", b"VALID"))
_EXPLICIT: AttrSpecs = {
    "padding": String(allowed=(b"SAME", b"VALID", b"EXPLICIT")),
    "explicit_paddings": IntList(()),
}
_FORMAT = String(b"NHWC", allowed=(b"NHWC", b"NCHW"))
ANY_FORMAT = String(b"NHWC", allowed=(b"NHWC", b"NCHW", b"NCHW_VECT_C"))
_CONVOLVED: AttrSpecs = {**_EXPLICIT, "data_format": _FORMAT, "dilations": IntList((1, 1, 1, 1))}
_FOUR = IntList(minimum=4)


class Slide(NamedTuple):
    """How a window moves along one axis. `pads` is None for as much as keeps the size."""

    size: Dim
    stride: int
    dilation: int
    pads: tuple[int, int] | None

    @property
    def reach(self) -> int:
        assert self.size is not None
        return (self.size - 1) * self.dilation + 1

    def places(self, length: Dim) -> Dim:
        """The places of the window on an axis of this length."""
        if length is None or (self.size is None and self.pads is not None):
            return None
        if self.pads is None:
            return -(-length // self.stride)
        spare = length + sum(self.pads) - self.reach + self.stride
        if spare <= -self.stride:
            raise _too_short(self, length)
        return max(spare, 0) // self.stride

    def padding(self, length: int) -> tuple[int, int]:
        if self.pads is not None:
            return self.pads
        needed = max((length - 1) // self.stride * self.stride + self.reach - length, 0)
        return needed // 2, needed - needed // 2


def _too_short(slide: Slide, length: int) -> ShapeError:
    return ShapeError(f"a window of {slide.reach} does not fit in an axis of {length}")


def _expect_fit(c: RuleContext, window: Sequence[Dim] | None = None) -> None:
    """TensorFlow refuses this in a graph, though in a run it gives nothing for a near miss."""
    dims = channels_last(c.inputs[0].shape, c.attrs, "the input")
    for slide, length in zip(slides_of(c.attrs, window)[1:3], dims[1:3], strict=True):
        if slide.size and slide.pads and length and length + sum(slide.pads) < slide.reach:
            raise _too_short(slide, length)


def slides_of(attrs: Mapping[str, Any], window: Sequence[Dim] | None = None) -> list[Slide]:
    """How an op's window moves along the batch, height, width and channels.

    Args:
        window: its height and width, unless the attrs have them.
    """
    order = (0, 1, 2, 3) if attrs.get("data_format", b"NHWC") == b"NHWC" else (0, 2, 3, 1)

    def listed(*names: str) -> list[int]:
        name = next((name for name in names if name in attrs), "")
        values = attrs.get(name, (1, 1, 1, 1))
        if len(values) != 4 or min(values) < 1:
            raise InvalidArgumentError(f"{name} must be 4 positive numbers, but is {list(values)}")
        return [values[axis] for axis in order]

    flat, is_explicit = attrs.get("explicit_paddings", ()), attrs["padding"] == b"EXPLICIT"
    pairs = [tuple(flat[2 * axis : 2 * axis + 2]) if flat else (0, 0) for axis in order]
    if len(flat) != 8 * is_explicit or min(flat, default=0) < 0 or any(pairs[0] + pairs[3]):
        raise InvalidArgumentError(
            "explicit_paddings goes with padding=EXPLICIT, and holds two sizes for each axis, "
            f"which are 0 but for height and width; it is {list(flat)}"
        )
    pads: list[Any] = [None] * 4 if attrs["padding"] == b"SAME" else pairs
    sizes = listed("ksize", "ksizes") if window is None else [1, *window, 1]
    return list(map(Slide, sizes, listed("strides"), listed("dilations", "rates"), pads))


def channels_last(images: Shape, attrs: Mapping[str, Any], what: str) -> list[Dim]:
    """The batch, height, width and channels of images in the op's `data_format`."""
    if attrs.get("data_format", b"NHWC") == b"NHWC":
        return list(images.with_rank(4, what))
    is_split = attrs["data_format"] == b"NCHW_VECT_C"
    batch, channels, height, width, *lanes = images.with_rank(4 + is_split, what)
    return [batch, height, width, product(channels, *lanes)]


def in_format(dims: Sequence[Dim], attrs: Mapping[str, Any]) -> Shape:
    """The reverse of `channels_last`."""
    batch, height, width, channels = dims
    if attrs.get("data_format", b"NHWC") == b"NHWC":
        return Shape(dims)
    if attrs["data_format"] == b"NCHW":
        return Shape([batch, channels, height, width])
    return Shape([batch, channels and channels // 4, height, width, 4])


def product(*dims: Dim) -> Dim:
    return Shape(dims).size


@op(
    "Conv2D",
    inputs={"input": "T", "filter": "T"},
    outputs={"output": "T"},
    attrs={
        "T": Type(allowed=(*FLOATS, INT32)),
        "strides": IntList(),
        "use_cudnn_on_gpu": Bool(True),
        **_CONVOLVED,
    },
    builder="image.conv2d",
)
def conv2d(c: RuleContext) -> Shape:
    """Correlates images with a filter `[height, width, input channels, output channels]`.

    If the images have a multiple of those input channels, each group has its share of the outputs.
    """
    _expect_fit(c, list(c.expect_rank("filter", 4)[:2]))
    return convolved_shape(c.shape("input"), c.shape("filter"), c.attrs, is_depthwise=False)


@op(
    "DepthwiseConv2dNative",
    inputs={"input": "T", "filter": "T"},
    outputs={"output": "T"},
    attrs={"T": Type(allowed=FLOATS), "strides": IntList(), **_CONVOLVED},
    builder="image.depthwise_conv2d",
)
def depthwise_conv2d(c: RuleContext) -> Shape:
    """Correlates each channel on its own with a filter `[height, width, channels, copies]`."""
    _expect_fit(c, list(c.expect_rank("filter", 4)[:2]))
    return convolved_shape(c.shape("input"), c.shape("filter"), c.attrs, is_depthwise=True)


def convolved_shape(
    input: Shape, filter: Shape, attrs: Mapping[str, Any], *, is_depthwise: bool
) -> Shape:
    batch, height, width, channels = channels_last(input, attrs, "input")
    *window, taken, given = filter.with_rank(4, "filter")
    if is_depthwise:
        given = product(merge_dims(channels, taken, "the channels of input and filter"), given)
    elif taken == 0 or (
        channels and taken and (channels % taken or (given or 0) % (channels // taken))
    ):
        raise ShapeError(f"the filter {filter} does not divide the channels of the input {input}")
    _, down, across, _ = slides_of(attrs, window)
    return in_format([batch, down.places(height), across.places(width), given], attrs)


@op(
    "AvgPool",
    inputs={"value": "T"},
    outputs={"output": "T"},
    attrs={
        "ksize": _FOUR,
        "strides": _FOUR,
        "padding": _PADDING,
        "data_format": _FORMAT,
        "T": Type(allowed=FLOATS),
    },
    builder="image.avg_pool",
    doc="The mean of each window, without what padding adds to it.",
)
@op(
    "MaxPool",
    inputs={"input": "T"},
    outputs={"output": "T"},
    attrs={
        "T": Type(FLOAT32, allowed=(*FLOATS, *SIGNED, UINT8, UINT16, QUANTIZED[0])),
        "ksize": _FOUR,
        "strides": _FOUR,
        **_EXPLICIT,
        "data_format": ANY_FORMAT,
    },
    builder="image.max_pool",
    doc="The largest value of each window.",
)
def pool(c: RuleContext) -> Shape:
    _expect_fit(c)
    return pooled_shape(c.inputs[0].shape, c.attrs)


def pooled_shape(images: Shape, attrs: Mapping[str, Any]) -> Shape:
    batch, *others = channels_last(images, attrs, "the input")
    return in_format([batch, *map(Slide.places, slides_of(attrs)[1:], others)], attrs)


@op(
    "ExtractImagePatches",
    inputs={"images": "T"},
    outputs={"patches": "T"},
    attrs={
        "ksizes": _FOUR,
        "strides": _FOUR,
        "rates": _FOUR,
        "T": Type(allowed=(*NUMBERS, BOOL)),
        "padding": _PADDING,
    },
    builder="image.extract_image_patches",
)
def extract_image_patches(c: RuleContext) -> Shape:
    """Lays the pixels of each window side by side in the last axis."""
    return patches_shape(c.shape("images"), c.attrs)


def patches_shape(images: Shape, attrs: Mapping[str, Any]) -> Shape:
    batch, height, width, channels = images.with_rank(4, "images")
    _, down, across, _ = slides_of(attrs)
    depth = product(down.size, across.size, channels)
    return Shape([batch, down.places(height), across.places(width), depth])
