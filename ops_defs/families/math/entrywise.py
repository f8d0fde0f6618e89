"""Ops that work on each entry alone, or on the matching entries of inputs that broadcast."""

from __future__ import annotations

from collections.abc import Callable
from functools import reduce
from typing import Any, NamedTuple

import numpy as np

from graphdsl.ops_defs.attributes import Bool, Int, Type
from graphdsl.ops_defs.context import RuleContext
from graphdsl.ops_defs.declaration import OPS, Repeated, op
from graphdsl.ops_defs.dtypes import (
    BOOL,
    COMPLEXES,
    FLOATS,
    INDICES,
    INTEGERS,
    NUMBERS,
    QUANTIZED,
    REALS,
    SIGNED,
    STRING,
    UINT8,
    VARIANT,
    DTypes,
)
from graphdsl.ops_defs.families.arrays.partial_values import integers
from graphdsl.ops_defs.folding import folding_kernel
from graphdsl.ops_defs.shapes import SCALAR, UNKNOWN, Shape, ShapeError, common_shape
from graphdsl.ops_defs.traits import Broadcasts, Entrywise, Folds
from graphdsl.ops_defs.types import TensorType


class _Row(NamedTuple):
    """One op of the tables below."""

    builder: str | None
    dtypes: DTypes
    doc: str


_INEXACT = FLOATS + COMPLEXES
_NEGATABLE = _INEXACT + SIGNED
_BOOLS = (BOOL,)

_UNARY = {
    "Neg": _Row("negative", _NEGATABLE, "`-x`."),
    "Abs": _Row("abs", FLOATS + SIGNED, "The absolute value."),
    "Sign": _Row("sign", _NEGATABLE, "-1, 0 or 1, by the sign of `x`."),
    "Square": _Row("square", NUMBERS, "`x * x`."),
    "Sqrt": _Row("sqrt", _INEXACT, "The square root."),
    "Rsqrt": _Row("rsqrt", _INEXACT, "`1 / sqrt(x)`."),
    "Reciprocal": _Row("reciprocal", _NEGATABLE, "`1 / x`."),
    "Exp": _Row("exp", _INEXACT, "`e ** x`."),
    "Expm1": _Row("expm1", _INEXACT, "`exp(x) - 1`, precise for a small `x` too."),
    "Log": _Row("log", _INEXACT, "The natural logarithm."),
    "Log1p": _Row("log1p", _INEXACT, "`log(1 + x)`, precise for a small `x` too."),
    "Sin": _Row("sin", _INEXACT, "The sine of an angle in radians."),
    "Cos": _Row("cos", _INEXACT, "The cosine of an angle in radians."),
    "Tan": _Row("tan", _INEXACT, "The tangent of an angle in radians."),
    "Asin": _Row("asin", _INEXACT, "The angle in radians whose sine is `x`."),
    "Acos": _Row("acos", _INEXACT, "The angle in radians whose cosine is `x`."),
    "Atan": _Row("atan", _INEXACT, "The angle in radians whose tangent is `x`."),
    "Sinh": _Row("sinh", _INEXACT, "The hyperbolic sine."),
    "Cosh": _Row("cosh", _INEXACT, "The hyperbolic cosine."),
    "Asinh": _Row("asinh", _INEXACT, "The inverse of `sinh`."),
    "Acosh": _Row("acosh", _INEXACT, "The inverse of `cosh`."),
    "Atanh": _Row("atanh", _INEXACT, "The inverse of `tanh`."),
    "Erf": _Row("erf", FLOATS, "Gauss's error function."),
    "Erfc": _Row("erfc", FLOATS, "`1 - erf(x)`, precise for a large `x` too."),
    "Erfinv": _Row("erfinv", FLOATS, "The inverse of `erf`."),
    "Ndtri": _Row("ndtri", FLOATS, "The quantile `x` of the standard normal distribution."),
    "Lgamma": _Row("lgamma", FLOATS, "The logarithm of the gamma function's absolute value."),
    "Tanh": _Row("tanh", _INEXACT, "The hyperbolic tangent."),
    "Sigmoid": _Row("sigmoid", _INEXACT, "`1 / (1 + exp(-x))`."),
    "Floor": _Row("floor", FLOATS, "Rounds down."),
    "Ceil": _Row("ceil", FLOATS, "Rounds up."),
    "Round": _Row("round", _NEGATABLE, "The nearest whole number; a tie gives the even one."),
    "Rint": _Row(None, FLOATS, "`Round`, for floats only."),
    "Invert": _Row("invert", INTEGERS, "Flips every bit."),
}
_UNARY_TESTS = {
    "IsNan": _Row("is_nan", FLOATS, "Whether each entry is NaN."),
    "IsInf": _Row("is_inf", FLOATS, "Whether each entry is infinite."),
    "IsFinite": _Row("is_finite", FLOATS, "Whether each entry is neither NaN nor infinite."),
    "LogicalNot": _Row("logical_not", _BOOLS, "`not x`."),
}
_BINARY = {
    "Add": _Row(None, (*_NEGATABLE, UINT8, STRING), "`x + y`, which joins strings."),
    "AddV2": _Row("add", NUMBERS, "`x + y`."),
    "Sub": _Row("subtract", NUMBERS, "`x - y`."),
    "Mul": _Row("multiply", NUMBERS, "`x * y`."),
    "Div": _Row(None, NUMBERS, "`x / y`. A quotient of integers is rounded towards zero."),
    "RealDiv": _Row(
        "real_div", NUMBERS, "`x / y`, for floats. The operator `/` takes integers too."
    ),
    "DivNoNan": _Row("divide_no_nan", _INEXACT, "`x / y`, or 0 where `y` is 0."),
    "MulNoNan": _Row("multiply_no_nan", _INEXACT, "`x * y`, or 0 where `y` is 0."),
    "Xdivy": _Row("xdivy", _INEXACT, "`x / y`, or 0 where `x` is 0."),
    "Xlogy": _Row("xlogy", _INEXACT, "`x * log(y)`, or 0 where `x` is 0."),
    "Xlog1py": _Row("xlog1py", _INEXACT, "`x * log1p(y)`, or 0 where `x` is 0."),
    "FloorDiv": _Row(
        "floor_div", NUMBERS, "`x / y`, rounded down. An integer divisor of 0 is an error."
    ),
    "FloorMod": _Row(
        "floor_mod", REALS, "What `floor_div` leaves over, which has the sign of `y`."
    ),
    "TruncateDiv": _Row(
        "truncate_div",
        NUMBERS,
        "`x / y`, rounded towards zero. An integer divisor of 0 is an error.",
    ),
    "TruncateMod": _Row(
        "truncate_mod",
        FLOATS + INDICES,
        "What `truncate_div` leaves over, which has the sign of `x`.",
    ),
    "Mod": _Row(None, FLOATS + INDICES, "`TruncateMod`."),
    "Pow": _Row("pow", _NEGATABLE, "`x ** y`. A negative integer exponent is an error."),
    "Maximum": _Row("maximum", REALS, "The greater one, or NaN if either is."),
    "Minimum": _Row("minimum", REALS, "The lesser one, or NaN if either is."),
    "SquaredDifference": _Row("squared_difference", _INEXACT + INDICES, "`abs(x - y) ** 2`."),
    "BitwiseAnd": _Row("bitwise_and", INTEGERS, "The bits set in both."),
    "BitwiseOr": _Row("bitwise_or", INTEGERS, "The bits set in either."),
    "BitwiseXor": _Row("bitwise_xor", INTEGERS, "The bits set in just one."),
    "LeftShift": _Row("left_shift", INTEGERS, "`x << y`, with `y` clipped to the width."),
    "RightShift": _Row("right_shift", INTEGERS, "`x >> y`, with `y` clipped to the width."),
}
_BINARY_TESTS = {
    "Less": _Row("less", REALS, "`x < y`."),
    "LessEqual": _Row("less_equal", REALS, "`x <= y`."),
    "Greater": _Row("greater", REALS, "`x > y`."),
    "GreaterEqual": _Row("greater_equal", REALS, "`x >= y`."),
    "LogicalAnd": _Row("logical_and", _BOOLS, "`x and y`."),
    "LogicalOr": _Row("logical_or", _BOOLS, "`x or y`."),
}
_ANGLES = {"Atan2": _Row("atan2", FLOATS, "The angle of the point `(x, y)`, from -pi to pi.")}
_ACTIVATIONS = {
    "Relu": _Row("relu", REALS + QUANTIZED[:1], "`maximum(features, 0)`."),
    "Softplus": _Row("softplus", FLOATS, "`log(1 + exp(features))`."),
}
_EQUALITIES = {
    "Equal": _Row("equal", (), "`x == y`, for strings too."),
    "NotEqual": _Row("not_equal", (), "`x != y`, for strings too."),
}


def unary(c: RuleContext) -> Shape:
    return c.inputs[0].shape


def binary(c: RuleContext) -> Shape:
    return c.shape("x").broadcast(c.shape("y"))


def binary_arithmetic(c: RuleContext) -> Shape | TensorType:
    x, y = c.inputs
    shape, dtype = binary(c), c.attrs["T"]
    if not dtype.is_integer:
        return shape
    run = folding_kernel(OPS[c.op_name], c.attrs)
    if y.value is not None and shape.size:
        with np.errstate(all="ignore"):
            run(np.ones_like(y.value), y.value)  # only `y` can make it fail
    if shape.rank == 1 and (x.entries or y.entries):
        return _with_known_entries(c, run, shape)
    return shape


def _with_known_entries(
    c: RuleContext, function: Callable[..., Any], shape: Shape
) -> Shape | TensorType:
    """Arithmetic on a partly known shape vector leaves it partly known."""
    x, y, dtype = c.entries("x"), c.entries("y"), c.attrs["T"]
    if x is None or y is None:
        return shape
    number = dtype.numpy.type
    with np.errstate(all="ignore"):
        entries = tuple(
            None if a is None or b is None else int(function(number(a), number(b)))
            for a, b in np.broadcast(np.array(x, object), np.array(y, object))
        )
    return integers(dtype, shape, entries)


def equality(c: RuleContext) -> Shape:
    if c.attrs["incompatible_shape_error"]:
        return binary(c)
    try:
        shape = binary(c)
    except ShapeError:
        return SCALAR
    pairs = zip(*[reversed(each.shape.dims or ()) for each in c.inputs], strict=False)
    return shape if all(1 in (a, b) or None not in (a, b) for a, b in pairs) else UNKNOWN


def _declare(
    table: dict[str, _Row],
    rule: Callable[[RuleContext], Any],
    inputs: str,
    output: str,
    *,
    gives_bools: bool = False,
    **more_attrs: Bool,
) -> None:
    for name, row in table.items():
        is_logical = row.dtypes is _BOOLS
        op(
            name,
            inputs=dict.fromkeys(inputs.split(), BOOL if is_logical else "T"),
            outputs={output: BOOL if gives_bools else "T"},
            attrs={} if is_logical else {"T": Type(allowed=row.dtypes), **more_attrs},
            traits=[Folds, Broadcasts if " " in inputs else Entrywise],
            builder=row.builder and f"math.{row.builder}",
            doc=row.doc,
        )(rule)


_declare(_UNARY, unary, "x", "y")
_declare(_UNARY_TESTS, unary, "x", "y", gives_bools=True)
_declare(_BINARY, binary_arithmetic, "x y", "z")
_declare(_ANGLES, binary, "y x", "z")
_declare(_ACTIVATIONS, unary, "features", "activations")
_declare(_BINARY_TESTS, binary, "x y", "z", gives_bools=True)
_declare(_EQUALITIES, equality, "x y", "z", gives_bools=True, incompatible_shape_error=Bool(True))


@op(
    "AddN",
    inputs={"inputs": Repeated("N", "T")},
    outputs={"sum": "T"},
    attrs={"N": Int(minimum=1), "T": Type(allowed=(*NUMBERS, *QUANTIZED, VARIANT))},
    traits=[Folds],
    builder="math.add_n",
)
def add_n(c: RuleContext) -> TensorType:
    """The sum of tensors that have one shape, or of tensor lists."""
    shape = common_shape([each.shape for each in c.inputs], "inputs")
    handle = reduce(TensorType.relax, c.inputs).handle
    return TensorType(c.attrs["T"], shape, handle=handle and handle.widened())


@op(
    "ClipByValue",
    inputs={"t": "T", "clip_value_min": "T", "clip_value_max": "T"},
    outputs={"output": "T"},
    attrs={"T": Type(allowed=NUMBERS + QUANTIZED)},
    traits=[Folds],
)
def clip_by_value(c: RuleContext) -> Shape:
    """Moves each entry into a range. A bound is a scalar, or has the shape of `t`."""
    expect_bounds(*[each.shape for each in c.inputs])
    return c.shape("t")


def expect_bounds(shape: Shape, *bounds: Shape) -> None:
    for bound in bounds:
        if bound.rank:
            shape.merge(bound, "the shapes of t and of a bound that is no scalar")
