"""Follows the scale of pixels: whether white is 255, 1 or something else."""

from __future__ import annotations

import math

import numpy as np

from graphdsl.checker.ranges.transfers import Step, transfer
from graphdsl.checker.ranges.values import ROW, Pixels, Range

WHITE = 255
# Standardised pixels span 4 or 5.
_WIDEST_SCALED = 8


def is_scaled(mark: Pixels) -> bool:
    return mark.span <= _WIDEST_SCALED


def is_near(number: float, wanted: float) -> bool:
    return math.isclose(number, wanted, rel_tol=1e-3)


def after(step: Step, function: np.ufunc, x: Range, y: Range) -> Pixels | None:
    """The mark of `function(x, y)`."""
    if y.pixels and not x.pixels and function is not np.divide:
        x, y = y, x
    mark = x.pixels
    if function in (np.multiply, np.divide):
        if y.pixels or not y.is_bounded or not y.magnitude:
            return None
        factor = y.magnitude if function is np.multiply else 1 / min(abs(y.low), abs(y.high))
        if mark is None:
            is_white = y.only is not None and is_near(factor, 1 / WHITE)
            return Pixels(1, step.site) if is_white and _may_be_pixels(step, x) else None
        return Pixels(mark.span * factor, mark.site if 0.1 < factor < 10 else step.site)
    if mark is None or function in (np.floor_divide, np.right_shift):
        return None
    if y.pixels:
        return max(mark, y.pixels, key=lambda each: each.span)
    if function is np.minimum:
        return mark if y.high * _WIDEST_SCALED > mark.span else None
    if function is np.maximum:
        return mark
    is_noise = not y.is_bounded and not y.causes & ROW
    return mark if is_noise or y.magnitude <= _WIDEST_SCALED * mark.span else None


def _may_be_pixels(step: Step, x: Range) -> bool:
    """Of something that is divided by 255."""
    if x.is_open and step.node.outputs[0].shape.rank != 0:
        return True
    return x.only is None and x.low >= 0 and WHITE / 2 < x.high <= WHITE + 1


@transfer("AdjustContrastv2", "AdjustSaturation", "AdjustHue")
def _recoloured(step: Step) -> Range:
    return step.unknown.but(pixels=step["images"].pixels)


@transfer("MatMul")
def _mixed_channels(step: Step) -> Range:
    mark, weights = step["a"].pixels, step.node.input("b").value
    if mark is None or not isinstance(weights, np.ndarray) or weights.shape not in ((3, 1), (3, 3)):
        return step.unknown
    factor = float(np.abs(weights).sum(0).max())
    return step.unknown.but(pixels=mark._replace(span=mark.span * factor) if factor else None)
