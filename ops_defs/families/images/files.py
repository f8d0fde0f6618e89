"""Ops that decode and encode image files. As in TensorFlow, a decoder goes by a file's content."""

from __future__ import annotations

from graphdsl.ops_defs.attributes import Bool, Float, Int, String, Type
from graphdsl.ops_defs.context import RuleContext
from graphdsl.ops_defs.declaration import AttrSpecs, op
from graphdsl.ops_defs.dtypes import FLOAT32, INDICES, INT32, STRING, UINT8, UINT16
from graphdsl.ops_defs.errors import InvalidArgumentError
from graphdsl.ops_defs.shapes import SCALAR, UNKNOWN, Shape, ShapeError

_CONTENTS = {"contents": STRING}
_CHANNELS = Int(0, allowed=(0, 1, 3, 4))
_JPEG_OPTIONS: AttrSpecs = {
    "channels": _CHANNELS,
    "ratio": Int(1, allowed=(1, 2, 4, 8)),
    "fancy_upscaling": Bool(True),
    "try_recover_truncated": Bool(False),
    "acceptable_fraction": Float(1.0),
    "dct_method": String(b"", allowed=(b"", b"INTEGER_FAST", b"INTEGER_ACCURATE")),
}


@op(
    "DecodeImage",
    inputs=_CONTENTS,
    outputs={"image": "dtype"},
    attrs={
        "channels": _CHANNELS,
        "dtype": Type(UINT8, allowed=(UINT8, UINT16, FLOAT32)),
        "expand_animations": Bool(True),
    },
    builder="image.decode_image",
    positional=["contents", "channels", "dtype"],
    doc="""The pixels of a JPEG, PNG, GIF, BMP or WebP file, as `[height, width, channels]`.

0 channels stands for as many as the file has. Floats run from 0 to 1. A GIF or WebP has a first
axis of frames, unless `expand_animations` is false.""",
)
@op(
    "DecodeJpeg",
    inputs=_CONTENTS,
    outputs={"image": UINT8},
    attrs=_JPEG_OPTIONS,
    builder="image.decode_jpeg",
    positional=["contents", "channels", "ratio"],
    doc="""The pixels of a JPEG file, made smaller by `ratio`. It takes a PNG or a still GIF too.

A cut file is an error, unless `try_recover_truncated` is set or `acceptable_fraction` of its rows
are there.""",
)
@op(
    "DecodePng",
    inputs=_CONTENTS,
    outputs={"image": "dtype"},
    attrs={"channels": _CHANNELS, "dtype": Type(UINT8, allowed=(UINT8, UINT16))},
    builder="image.decode_png",
    positional=["contents", "channels", "dtype"],
    doc="The pixels of a PNG file. It takes a JPEG or a still GIF too.",
)
@op(
    "DecodeBmp",
    inputs=_CONTENTS,
    outputs={"image": UINT8},
    attrs={"channels": _CHANNELS},
    builder="image.decode_bmp",
    positional=["contents", "channels"],
    doc="The pixels of a BMP file.",
)
def decode_still(c: RuleContext) -> Shape:
    c.expect_scalars("contents")
    if c.attrs.get("expand_animations"):
        return UNKNOWN
    return Shape([None, None, c.attrs["channels"] or None])


@op(
    "DecodeGif",
    inputs=_CONTENTS,
    outputs={"image": UINT8},
    builder="image.decode_gif",
    doc="The frames of a GIF file, as `[frames, height, width, 3]`.",
)
@op(
    "DecodeWebP",
    inputs=_CONTENTS,
    outputs={"image": "dtype"},
    attrs={"channels": _CHANNELS, "dtype": Type(UINT8, allowed=(UINT8,))},
    builder="image.decode_webp",
    positional=["contents", "channels"],
    doc="The frames of a WebP file, as `[frames, height, width, channels]`.",
)
def decode_frames(c: RuleContext) -> Shape:
    c.expect_scalars("contents")
    return Shape([None, None, None, c.attrs.get("channels", 3) or None])


@op(
    "DecodeAndCropJpeg",
    inputs={**_CONTENTS, "crop_window": INT32},
    outputs={"image": UINT8},
    attrs=_JPEG_OPTIONS,
    builder="image.decode_and_crop_jpeg",
    positional=["contents", "crop_window", "channels", "ratio"],
)
def decode_and_crop_jpeg(c: RuleContext) -> Shape:
    """The part `[top, left, height, width]` of what `decode_jpeg` gives, with less work."""
    c.expect_scalars("contents")
    check_vector(c.shape("crop_window"), 4, "crop_window")
    size = (c.entries("crop_window") or (None,) * 4)[2:]
    if any(each is not None and each < 1 for each in size):
        raise ShapeError(f"the height and width in crop_window must be positive, not {list(size)}")
    return Shape([*size, c.attrs["channels"] or None])


def check_vector(shape: Shape, length: int, what: str) -> None:
    if not shape.is_compatible_with(Shape([length])):
        raise ShapeError(f"{what} must be a vector of {length}, but has shape {shape}")


@op(
    "ExtractJpegShape",
    inputs=_CONTENTS,
    outputs={"image_shape": "output_type"},
    attrs={"output_type": Type(INT32, allowed=INDICES)},
    builder="image.extract_jpeg_shape",
    positional=["contents", "output_type"],
)
def extract_jpeg_shape(c: RuleContext) -> Shape:
    """The height, width and channels of a JPEG file, from its header alone."""
    c.expect_scalars("contents")
    return Shape([3])


@op(
    "EncodeJpeg",
    inputs={"image": UINT8},
    outputs=_CONTENTS,
    attrs={
        "format": String(b"", allowed=(b"", b"grayscale", b"rgb")),
        "quality": Int(95),
        "progressive": Bool(False),
        "optimize_size": Bool(False),
        "chroma_downsampling": Bool(True),
        "density_unit": String(b"in", allowed=(b"in", b"cm")),
        "x_density": Int(300),
        "y_density": Int(300),
        "xmp_metadata": String(b""),
    },
    builder="image.encode_jpeg",
    positional=["image", "format", "quality"],
)
@op(
    "EncodeJpegVariableQuality",
    inputs={"images": UINT8, "quality": INT32},
    outputs=_CONTENTS,
    builder="image.encode_jpeg_variable_quality",
    doc="`encode_jpeg` with a quality that is known only in the run.",
)
def encode_jpeg(c: RuleContext) -> Shape:
    """A JPEG file of an image with 1 or 3 channels, at a quality from 0 to 100."""
    if c.has_input("images"):
        check_jpeg(c.shape("images"), c.scalar("quality"))
    else:
        check_jpeg(c.shape("image"), c.attrs["quality"], c.attrs["format"])
    return SCALAR


def check_jpeg(image: Shape, quality: int | None, format: bytes = b"") -> None:
    allowed = {b"": (1, 3), b"grayscale": (1,), b"rgb": (3,)}[format]
    if image.with_rank(3, "the image")[2] not in (None, *allowed):
        wanted = " or ".join(map(str, allowed))
        raise ShapeError(f"the image must have {wanted} channels, but has shape {image}")
    if quality is not None and not 0 <= quality <= 100:
        raise InvalidArgumentError(f"quality must be from 0 to 100, but is {quality}")


@op(
    "EncodePng",
    inputs={"image": "T"},
    outputs=_CONTENTS,
    attrs={
        "compression": Int(-1, allowed=range(-1, 10)),
        "T": Type(UINT8, allowed=(UINT8, UINT16)),
    },
    builder="image.encode_png",
    positional=["image", "compression"],
)
def encode_png(c: RuleContext) -> Shape:
    """A PNG file of each image in the last three axes, which has 1 to 4 channels."""
    return png_files_shape(c.shape("image"))


def png_files_shape(image: Shape) -> Shape:
    if image.with_rank_between(3, None, "image")[-1] not in (None, 1, 2, 3, 4):
        raise ShapeError(f"image must have 1 to 4 channels, but has shape {image}")
    return image[:-3]
