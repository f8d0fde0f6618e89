"""Ranges through casts, arithmetic and comparisons."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from graphdsl.checker.ranges import pixels
from graphdsl.checker.ranges.conditions import RELATIONS, comparison, implied, narrowed
from graphdsl.checker.ranges.transfers import Step, transfer
from graphdsl.checker.ranges.values import (
    NOTHING,
    Comparison,
    Number,
    Origin,
    Range,
    either,
    ends_of,
    limits_of,
    merged_origins,
    mixed,
    of_integers,
    shown,
    thinned,
)
from graphdsl.ops_defs.dtypes import BOOL, FLOAT16, REALS, DType, float_info
from graphdsl.ops_defs.tensors import Array

_Bounds = tuple[Number, Number]
_ANY: _Bounds = (-math.inf, math.inf)
_PAIRED = 48  # reached values of each side, where both have many
_MAX_FACTS = 16

# Each rises or falls with one input while the other stays, so its ends lie at the corners.
_MONOTONE: dict[str, np.ufunc] = {
    "Add": np.add,
    "AddV2": np.add,
    "BiasAdd": np.add,
    "Sub": np.subtract,
    "Mul": np.multiply,
    "Maximum": np.maximum,
    "Minimum": np.minimum,
    "RealDiv": np.divide,
    "Div": np.divide,
    "DivNoNan": np.divide,
    "FloorDiv": np.floor_divide,
    "RightShift": np.right_shift,
}
# These never fall. With each, the least input that has a result.
_RISING: dict[str, tuple[Callable[[Array], Array], float]] = {
    "Floor": (np.floor, -math.inf),
    "Ceil": (np.ceil, -math.inf),
    "Round": (np.rint, -math.inf),
    "Rint": (np.rint, -math.inf),
    "Sign": (np.sign, -math.inf),
    "Relu": (lambda x: np.maximum(x, 0), -math.inf),
    "Sqrt": (np.sqrt, 0),
    "Log": (np.log, 0),
    "Log1p": (np.log1p, -1),
    "Exp": (np.exp, -math.inf),
    "Tanh": (np.tanh, -math.inf),
    "Sigmoid": (lambda x: 1 / (1 + np.exp(-x)), -math.inf),
}
_EXACT = ("Floor", "Ceil", "Round", "Rint", "Sign", "Relu")
_WITHIN: dict[str, _Bounds] = {"Sin": (-1, 1), "Cos": (-1, 1), "Softmax": (0, 1)}


def _dtype(step: Step) -> DType[Any]:
    return step.node.outputs[0].dtype


def loosened(value: Range, dtype: DType[Any], roundings: float = 8) -> Range:
    """With room for the errors of floats, which never carry a result across zero."""
    if not dtype.is_floating:
        return value
    info = float_info(dtype.numpy)
    slack = roundings * float(info.eps) * value.magnitude + float(info.tiny)
    low = max(value.low - slack, 0.0) if value.low >= 0 else value.low - slack
    high = min(value.high + slack, 0.0) if value.high <= 0 else value.high + slack
    if value.magnitude * roundings >= float(info.max):  # a sum on the way may overflow
        low, high = 0.0 if value.low >= 0 else -math.inf, math.inf
        return value.but(low=low, high=high, may_be_nan=True, among=None)
    return value.but(low=low, high=high, among=None)


def _stored(step: Step, exact: Range) -> Range:
    """The exact result of an op as its dtype holds it. Notes an overflow that really occurs."""
    dtype = _dtype(step)
    least, most = limits_of(dtype)
    if dtype.is_floating:
        low, high = map(float, np.array([exact.low, exact.high], float).astype(dtype.numpy))
        rounded = exact.reached.astype(dtype.numpy)
        if dtype is FLOAT16 and not np.isfinite(rounded).all():
            step.frame.overflows[step.node.wired] = exact
        return exact.but(low=low, high=high, reached=thinned(rounded))
    if exact.may_be_nan or not least <= exact.low <= exact.high <= most:
        exact = exact.but(low=least, high=most, among=None)
    if (ends := exact.ends) and not least <= ends[0] <= ends[1] <= most:
        step.frame.overflows[step.node.wired] = exact
        return exact.doubted()
    return exact.but(reached=exact.reached.astype(np.int64)) if most < 1 << 63 else exact.doubted()


def _exactly(numbers: Any, dtype: DType[Any]) -> Array:
    """Floats as float64, and integers as Python's, which do not overflow."""
    return np.asarray(numbers).astype(np.float64 if dtype.is_floating else object)


def _ends(numbers: Array) -> _Bounds:
    listed = np.ravel(numbers).tolist()
    return _ANY if any(each != each for each in listed) else (min(listed), max(listed))


def _pairs(function: Callable[[Array, Array], Array], x: Range, y: Range, dtype: Any) -> Array:
    """The results that are reached. Two tensors that vary together may avoid any pair."""
    is_blend = function is np.add and x.pixels and x.reached is y.reached  # as with a flipped copy
    if x is y or is_blend:
        first = second = _exactly(x.reached, dtype)
    elif x.causes & y.causes or not (x.is_even or y.is_even):
        return NOTHING
    elif min(x.reached.size, y.reached.size) > 1:
        first = _exactly(thinned(x.reached, _PAIRED), dtype)[:, None]
        second = _exactly(thinned(y.reached, _PAIRED), dtype)
    else:
        first, second = _exactly(x.reached, dtype)[:, None], _exactly(y.reached, dtype)
    if not first.size or not second.size:
        return NOTHING
    return _narrowest(function(first, second))


def _narrowest(results: Array) -> Array:
    if results.dtype != object:
        return thinned(results)
    low, high = _ends(results)
    return thinned(results.astype(np.int64 if max(-low, high) < 1 << 63 else np.float64))


def _combined(x: Range, y: Range, bounds: _Bounds, reached: Array) -> Range:
    return mixed([x, y]).but(
        low=bounds[0],
        high=bounds[1],
        may_be_nan=x.may_be_nan or y.may_be_nan,
        reached=reached,
        is_even=x.is_even and y.is_even,
        origins=merged_origins([each for each in (x, y) if each.causes] or (x, y)),
    )


@transfer("Cast")
def _cast(step: Step) -> Range:
    x, source, target = step["x"], step.node.attrs["SrcT"], _dtype(step)
    if source not in (*REALS, BOOL) or target not in REALS or step.node.attrs["Truncate"]:
        return step.unknown
    if source.is_floating and target.is_integer:
        low, high = (math.trunc(e) if math.isfinite(e) else e for e in (x.low, x.high))
        mark = x.pixels if x.pixels and not pixels.is_scaled(x.pixels) else None
        reached = thinned(np.trunc(x.reached))
        return _stored(step, x.but(low=low, high=high, reached=reached, among=None, pixels=mark))
    if target.is_floating:
        x = x.but(among=None, is_dense=False)
        x = loosened(x, target, 1) if source.is_integer and x.magnitude > 1 << 53 else x
    return _stored(step, x)


def _monotone(step: Step, function: np.ufunc, x: Range, y: Range) -> Range:
    dtype = _dtype(step)
    is_division = function in (np.divide, np.floor_divide)
    if (
        dtype not in REALS
        or (is_division and y.low <= 0 <= y.high)
        or (function is np.divide and dtype.is_integer)
        or (function is np.right_shift and not 0 <= y.low <= y.high < 8 * dtype.numpy.itemsize)
    ):
        return step.unknown
    if function is np.floor_divide and dtype.is_floating:
        quotient = _monotone(step, np.divide, x, y)
        low, high = np.floor([quotient.low, quotient.high]).tolist()
        reached = thinned(np.floor(quotient.reached))
        return quotient.but(low=low - (low < 0), high=high, reached=reached, pixels=None)
    corners = function(_exactly([[x.low], [x.high]], dtype), _exactly([y.low, y.high], dtype))
    result = _combined(x, y, _ends(corners), _pairs(function, x, y, dtype))
    is_choice = function in (np.maximum, np.minimum)
    if not is_choice and not (x.is_bounded and y.is_bounded):
        result = result.but(may_be_nan=True)
    varying, fixed = (y, x) if x.only is not None and not is_division else (x, y)
    if (number := fixed.only) is not None:
        has_gaps = function is np.multiply and (dtype.is_integer or not number)
        result = result.but(
            is_dense=varying.is_dense and not has_gaps, is_open=varying.is_open and not has_gaps
        )
        if is_choice and varying.is_open and varying.low < number < varying.high:
            # Whoever clips data expects some of it to get to the limit.
            limit = Origin(step.site, f"clips at {shown(number)}")
            reached = np.union1d(result.reached, fixed.reached)
            result = result.but(reached=reached, origins=(limit, *result.origins), is_even=True)
    return _stored(step, result.but(pixels=pixels.after(step, function, x, y)))


@transfer(*_MONOTONE)
def _arithmetic(step: Step) -> Range:
    return _monotone(step, _MONOTONE[step.node.op], *step.inputs)


@transfer("AddN")
def _add_all(step: Step) -> Range:
    total, *others = step.inputs
    for other in others:
        total = _monotone(step, np.add, total, other)
    return loosened(total, _dtype(step)) if len(others) > 1 else total.but()


@transfer("ClipByValue")
def _clip(step: Step) -> Range:
    x, least, most = step.inputs
    if least.high > most.low:
        return step.unknown
    return _monotone(step, np.maximum, _monotone(step, np.minimum, x, most), least)


@transfer("FloorMod", "Mod", "TruncateMod", "BitwiseAnd")
def _remainder(step: Step) -> Range:
    (x, y), dtype, op = step.inputs, _dtype(step), step.node.op
    is_mask = op == "BitwiseAnd"
    if y.low < (0 if is_mask else 1) or (x.low < 0 and op in ("Mod", "TruncateMod")):
        return step.unknown
    most = y.high if is_mask or dtype.is_floating else y.high - 1
    if y.only is not None and dtype.is_integer:
        if x.is_open and x.low <= 0 and x.high >= most:
            return of_integers(0, int(most), step.site).but(causes=x.causes, is_dense=not is_mask)
        if ends := x.ends:
            start = -(-ends[0] // (most + 1)) * (most + 1)
            x = x.but(reached=x.reached_with([start - 1, start, start + most]))
    reached = _pairs(np.bitwise_and if is_mask else np.mod, x, y, dtype)
    result = _combined(x, y, (0, min(most, x.high) if x.low >= 0 else most), reached)
    return _stored(step, result.but(may_be_nan=dtype.is_floating))


@transfer("Neg", "Abs", "Square")
def _unary(step: Step) -> Range:
    x, dtype, op = step["x"], _dtype(step), step.node.op
    if dtype not in REALS:
        return step.unknown
    function = {"Neg": np.negative, "Abs": np.absolute, "Square": np.square}[op]
    nearest_zero = min(max(x.low, 0), x.high)
    bounds = _ends(function(_exactly([x.low, nearest_zero, x.high], dtype)))
    reached = x.reached_with([0])
    reached = _narrowest(function(_exactly(reached, dtype))) if reached.size else NOTHING
    result = _combined(x, x, bounds, reached)
    is_linear = op != "Square"
    return _stored(
        step, result.but(is_dense=x.is_dense and is_linear, is_open=x.is_open and is_linear)
    )


@transfer(*_RISING)
def _rising(step: Step) -> Range:
    (x,), dtype, op = step.inputs, _dtype(step), step.node.op
    function, least = _RISING[op]
    if not dtype.is_floating or x.high < least:
        return step.unknown
    bounds = _ends(function(np.array([max(x.low, least), x.high], np.float64)))
    result = _combined(x, x, bounds, thinned(function(x.reached))).but(
        may_be_nan=x.may_be_nan or x.low < least,
        is_open=x.is_open,
        pixels=x.pixels if op in _EXACT and x.pixels and not pixels.is_scaled(x.pixels) else None,
    )
    return _stored(step, result if op in _EXACT else loosened(result, dtype))


@transfer(*_WITHIN)
def _within(step: Step) -> Range:
    if not _dtype(step).is_floating:
        return step.unknown
    low, high = _WITHIN[step.node.op]
    return loosened(step.unknown.but(low=low, high=high), _dtype(step))


@transfer("Sum", "Mean")
def _total(step: Step) -> Range:
    x, dtype = step["input"], _dtype(step)
    before, after = step.node.input("input").shape.size, step.node.outputs[0].shape.size
    count = before // after if before and after else None
    if dtype not in REALS:
        return step.unknown
    if count is None:
        if x.pixels and x.is_even and step.node.op == "Sum":  # of two pixels at least
            _stored(step, x.but(reached=2 * x.reached.astype(np.float64)))
        return step.unknown.but(pixels=x.pixels if step.node.op == "Mean" else None)
    # The entries of most tensors are related, as in a one-hot row. All pixels can be white.
    reached = count * _exactly(x.reached, dtype) if x.pixels and x.is_even else NOTHING
    total = _combined(x, x, (count * x.low, count * x.high), NOTHING)
    total = loosened(total, dtype, count + 1)
    if step.node.op == "Sum":
        return _stored(step, total.but(reached=_narrowest(reached) if reached.size else NOTHING))
    least, most = limits_of(dtype)
    if not (total.is_bounded and least <= total.low and total.high <= most):
        return step.unknown.but(pixels=x.pixels)
    return loosened(x.doubted(), dtype, count + 1)


@transfer(*RELATIONS)
def _compare(step: Step) -> Range:
    (x, y), dtype = step.inputs, step.node.inputs[0].dtype
    if dtype not in REALS or not step.node.attrs.get("incompatible_shape_error", True):
        return step.unknown
    relation, _, negation = RELATIONS[step.node.op]
    result = _combined(x, y, (0, 1), _pairs(relation, x, y, dtype).astype(np.int64))
    fact = comparison(x, relation, y)
    if (
        fact.other
        and fact.subject.is_open
        and fact.subject.low < fact.other.low < fact.subject.high
    ):
        result = of_integers(0, 1, step.site).but(causes=result.causes)
    return result.but(implies=((comparison(x, negation, y),), (fact,)))


@transfer("LogicalNot")
def _not(step: Step) -> Range:
    x = step["x"]
    implies = implied(x, True), implied(x, False)
    return _combined(x, x, (0, 1), thinned(1 - x.reached.astype(np.int64))).but(implies=implies)


@transfer("LogicalAnd", "LogicalOr")
def _both(step: Step) -> Range:
    is_and, vague = step.node.op == "LogicalAnd", (Comparison(step.unknown),)
    facts = tuple(fact for each in step.inputs for fact in implied(each, is_and))
    facts = facts if len(facts) <= _MAX_FACTS else vague
    return step.unknown.but(implies=(vague, facts) if is_and else (facts, vague))


@transfer("Select", "SelectV2")
def _select(step: Step) -> Range:
    condition = step["condition"]
    sides = [
        narrowed(step[name], implied(condition, outcome))
        for name, outcome in (("t", True), ("e", False))
        if condition.only in (None, outcome)
    ]
    if condition.reached.size == 1:  # one side is not known to be taken
        sides = [
            side if outcome == condition.reached[0] or len(sides) == 1 else side.doubted()
            for side, outcome in zip(sides, (True, False), strict=False)
        ]
    return either(sides).but(causes=step.unknown.causes, guards=step.unknown.guards)


@transfer("Bucketize")
def _bucketize(step: Step) -> Range:
    x, dtype = step["input"], step.node.input("input").dtype
    boundaries = np.array(step.node.attrs["boundaries"], np.float32)
    every = of_integers(0, len(boundaries), step.site)
    is_exact = not x.may_be_nan and (dtype.is_floating or x.magnitude < 1 << 24)
    if is_exact:
        low, high = ends_of(np.searchsorted(boundaries, [x.low, x.high], "right"))
        every = of_integers(int(low), int(high), step.site)
    if x.is_open or not (x.reached.size or x.guards or x.magnitude < limits_of(dtype)[1]):
        return step.chosen(every)
    reached = thinned(np.searchsorted(boundaries, x.reached, "right"))
    return every.but(reached=reached, is_dense=False, is_even=x.is_even, causes=x.causes)
