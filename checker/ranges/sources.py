"""Where ranges begin: constants, data, draws, hashes, pixels and sizes."""

from __future__ import annotations

import math

import numpy as np

from graphdsl.checker.ranges.pixels import WHITE
from graphdsl.checker.ranges.transfers import Outputs, Step, transfer
from graphdsl.checker.ranges.values import (
    NOTHING,
    POSITION,
    ROW,
    Origin,
    Pixels,
    Range,
    between,
    ends_of,
    limits_of,
    of_constant,
    of_integers,
    thinned,
)
from graphdsl.ops_defs import traits
from graphdsl.ops_defs.catalog import names_with
from graphdsl.ops_defs.dtypes import REALS, STRING, UINT8, float_info, kind_of
from graphdsl.ops_defs.errors import OpError
from graphdsl.ops_defs.families.basics import CLASSES_ATTR
from graphdsl.ops_defs.families.parsing.examples import RECORD_RANKS
from graphdsl.ops_defs.ir import Site
from graphdsl.ops_defs.tensors import Array

_SMALLEST_IMAGE = 48  # entries
_LONGEST_RUN = 1 << 31  # nobody reads a longer range to its end
# A uniform draw comes this near to 1 in any run. Nearer ones may round up to the excluded limit.
_NEARLY_ONE = 0.999


def _unit_pixels(numbers: Array) -> bool:
    """Whether floats look like an image that is stored in [0, 1]."""
    if kind_of(numbers.dtype) != "f" or numbers.size < _SMALLEST_IMAGE:
        return False
    values = thinned(numbers)
    return values.size > 2 and values[0] >= 0 and 0.5 < values[-1] <= 1


def marked_if_image(constant: Range) -> Range:
    numbers = constant.among
    if not isinstance(numbers, np.ndarray) or numbers.ndim < 3 or not constant.origins:
        return constant
    if numbers.dtype != np.uint8 and not _unit_pixels(numbers):
        return constant
    mark = Pixels(WHITE if numbers.dtype == np.uint8 else 1, constant.origins[0].site)
    return constant.but(pixels=mark, is_even=True)


@transfer("Const")
def _large_constant(step: Step) -> Range:
    stored = step.node.attrs["value"]
    if stored.dtype not in (*REALS, STRING) or stored.shape.size is None:
        return step.unknown
    if (
        size := stored.shape.size * stored.dtype.numpy.itemsize
    ) > step.analysis.constant_bytes_left:
        return step.unknown
    step.analysis.constant_bytes_left -= size
    try:
        return marked_if_image(of_constant(stored.value, step.site))
    except OpError:  # it is reported by itself
        return step.unknown


@transfer("ZerosLike", "OnesLike")
def _plain(step: Step) -> Range:
    dtype = step.node.outputs[0].dtype
    if dtype not in REALS:
        return step.unknown
    return of_constant(np.array(step.node.op == "OnesLike", dtype.numpy), step.site)


def sampled_column(step: Step, index: int) -> Range:
    """Data from outside, with the values that were seen in its files."""
    column = step.column()
    numbers = step.analysis.samples.columns.get((step.site.name, index), NOTHING)
    if column.guards & ROW:
        return column.doubted()
    if not (reached := thinned(numbers)).size:
        return column
    origin = Origin(step.site, f"reads {between(*ends_of(reached))} from the sampled data")
    is_image = numbers.ndim > 1 and numbers[0].size >= _SMALLEST_IMAGE and _unit_pixels(numbers)
    return column.but(
        reached=reached,
        origins=(origin,),
        is_even=numbers.size == len(numbers),
        pixels=Pixels(1, step.site) if is_image else None,
    )


@transfer(*RECORD_RANKS, "DecodeCSV")
def _parsed(step: Step) -> list[Range]:
    return [sampled_column(step, index) for index in range(len(step.node.outputs))]


@transfer("Placeholder", "PlaceholderWithDefault", *names_with(traits.Consumes))
def _from_outside(step: Step) -> list[Range]:
    return [step.column() for _ in step.node.outputs]


@transfer("StringToNumber", "ParseTensor")
def _from_text(step: Step) -> Range:
    return step.unknown.but(is_open=step.inputs[0].among is None and not step.unknown.guards)


def with_stated_classes(step: Step, labels: Range) -> Range:
    """Nothing holds the data to the stated count, so the bounds stay as they are."""
    count = step.node.attrs.get(CLASSES_ATTR)
    if not isinstance(count, int) or count < 1 or labels.guards & labels.causes:
        return labels
    origin = Origin(step.site, f"gives labels of {count} classes")
    reached = of_integers(0, count - 1, step.site).reached
    return labels.but(
        reached=reached, is_dense=True, is_even=True, is_open=False, origins=(origin,)
    )


def _all_pixels(step: Step, white: int) -> Range:
    origin = Origin(step.site, f"gives pixels from 0 to {white}", is_assumed=True)
    every = of_integers(0, white, step.site)
    return every.but(origins=(origin,), pixels=Pixels(white, step.site))


@transfer(
    *(f"Decode{kind}" for kind in ["Bmp", "Png", "Jpeg", "Image", "WebP", "Gif", "AndCropJpeg"])
)
def _decoded(step: Step) -> Range:
    dtype = step.node.outputs[0].dtype
    if dtype.is_integer:
        return step.chosen(_all_pixels(step, int(limits_of(dtype)[1])))
    image = _all_pixels(step, 1)
    reached = np.linspace(0, 1, WHITE + 1)
    return step.chosen(image.but(low=0.0, high=1.0, reached=reached, is_dense=False))


@transfer("DecodeRaw", "DecodePaddedRaw")
def _raw(step: Step) -> Range:
    return step.chosen(Range(is_open=step.inputs[0].among is None, is_even=True))


def raw_bytes_as_image(step: Step, entries: Range) -> Range:
    """Bytes may be text or labels, until they get a height and a width."""
    found = step.node.outputs[0]
    is_raw = (
        entries.is_open and not entries.reached.size and (entries.low, entries.high) == (0, 255)
    )
    is_image = found.dtype is UINT8 and (found.shape.rank or 0) > 1
    return _all_pixels(step, WHITE) if is_raw and is_image else entries


@transfer("DecodeWav")
def _audio(step: Step) -> Outputs:
    return {"audio": step.chosen(Range(-1.0, 1.0, False))}


@transfer("StringToHashBucket", "StringToHashBucketFast", "StringToHashBucketStrong")
def _hashed(step: Step) -> Range:
    return step.chosen(of_integers(0, step.node.attrs["num_buckets"] - 1, step.site))


def _drawn(step: Step, result: Range) -> Range:
    return result.but(causes=step.analysis.cause() | (step.unknown.causes & ~(ROW | POSITION)))


@transfer("RandomUniform", "StatelessRandomUniform", "StatelessRandomUniformV2")
def _uniform(step: Step) -> Range:
    high = 1 - float(float_info(step.node.outputs[0].dtype.numpy).eps) / 2
    reached, origin = np.linspace(0, min(high, _NEARLY_ONE), 101), "draws from 0 up to 1"
    draws = Range(0.0, high, False, reached=reached, is_even=True)
    return _drawn(step, draws.but(origins=(Origin(step.site, origin),)))


@transfer("RandomUniformInt", "StatelessRandomUniformIntV2")
def _uniform_integers(step: Step) -> Range:
    least, limit = step["minval"], step["maxval"]
    if least.low >= limit.high:
        return step.unknown
    draws = of_integers(int(least.low), int(limit.high) - 1, step.site)
    if least.only is None or limit.only is None:
        return draws.doubted().but(causes=step.analysis.cause() | step.unknown.causes)
    return _drawn(step, draws)


@transfer("RandomStandardNormal", "StatelessRandomNormalV2")
def _normal(step: Step) -> Range:
    return _drawn(step, Range(is_open=True))


@transfer("TruncatedNormal", "StatelessTruncatedNormalV2")
def _truncated_normal(step: Step) -> Range:
    return _drawn(step, Range(-2.0, 2.0, False, is_open=True))


def _indices_below(step: Step, size: int | None) -> Range:
    return of_integers(0, size - 1, step.site) if size else Range(0)


@transfer("Multinomial", "StatelessMultinomial")
def _categorical(step: Step) -> Range:
    """A class whose logit is minus infinity is never drawn. A row of those gives the count."""
    logits, shape = step["logits"], step.node.input("logits").shape
    classes = _indices_below(step, shape[1] if shape.rank == 2 else None)
    if logits.may_be_nan or not logits.is_bounded:
        classes = classes.doubted().but(high=classes.high + 1)
    return _drawn(step, classes)


@transfer("ArgMax", "ArgMin")
def _position(step: Step) -> Range:
    shape, axis = step.node.input("input").shape, step.node.scalar("dimension")
    size = shape[axis] if shape.rank and axis is not None else None
    if size and size - 1 > limits_of(step.node.outputs[0].dtype)[1]:
        return step.unknown
    places = _indices_below(step, size)
    x = step["input"]
    is_free = x.is_open or (x.is_even and x.reached.size > 2)
    return step.chosen(places if is_free else places.doubted())


@transfer("Shape", "ShapeN", "Size", "Rank", "StringLength")
def _sizes(step: Step) -> Range:
    return step.chosen(Range(0, is_open=step.inputs[0].among is None))


@transfer("Where")
def _coordinates(step: Step) -> Range:
    dims = step.node.input("input").shape.known_dims
    return step.unknown.but(low=0, high=max(*dims, 1) - 1 if dims else math.inf)


def of_run(numbers: range, site: Site) -> Range:
    if not numbers:
        return Range()
    (low, high), gap = sorted((numbers[0], numbers[-1])), abs(numbers.step)
    found = of_integers(low, high, site, gap).but(is_even=False)
    return found if (high - low) // gap < _LONGEST_RUN else found.doubted()


def counted(step: Step, start: Range, stop: Range, delta: Range) -> Range:
    """The integers of a `range`."""
    first, limit, by = start.only, stop.only, delta.only
    if isinstance(first, int) and isinstance(limit, int) and isinstance(by, int) and by:
        return of_run(range(first, limit, by), step.site)
    if delta.low > 0 and start.low < stop.high:
        return step.unknown.but(low=start.low, high=stop.high - 1)
    return step.unknown


@transfer("Range")
def _range(step: Step) -> Range:
    return counted(step, *step.inputs) if step.node.outputs[0].dtype.is_integer else step.unknown
