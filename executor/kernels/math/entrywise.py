"""Ops that work entry by entry. Each node's function is chosen once, so a step calls numpy."""

from __future__ import annotations

import operator
from collections.abc import Sequence
from functools import reduce
from typing import Any

import numpy as np

from graphdsl.executor.blocks.columns import Column
from graphdsl.executor.blocks.rules import Batched, broadcasting
from graphdsl.executor.kernels.math import arithmetic
from graphdsl.executor.kernels.math.axes import element_shape
from graphdsl.executor.native import special
from graphdsl.executor.registry import Kernel, block_rule, kernel, kernel_factory
from graphdsl.ops_defs.dtypes import BFLOAT16, BOOL, COMPLEXES, STRING, DType
from graphdsl.ops_defs.errors import UnimplementedError
from graphdsl.ops_defs.families.math.entrywise import expect_bounds
from graphdsl.ops_defs.shapes import Shape, common_shape
from graphdsl.ops_defs.tensors import Array, Tensor, widened

# Python's operators stand for ufuncs where they can: on numpy scalars they are ten times faster.
_FUNCTIONS: dict[str, Kernel] = {
    "Neg": operator.neg,
    "Abs": abs,
    "Sign": np.sign,
    "Square": np.square,
    "Sqrt": np.sqrt,
    "Rsqrt": arithmetic.rsqrt,
    "Reciprocal": arithmetic.reciprocal,
    "Exp": np.exp,
    "Expm1": np.expm1,
    "Log": np.log,
    "Log1p": arithmetic.log1p,
    "Sin": np.sin,
    "Cos": np.cos,
    "Tan": np.tan,
    "Asin": np.arcsin,
    "Acos": np.arccos,
    "Atan": np.arctan,
    "Atan2": np.arctan2,
    "Sinh": np.sinh,
    "Cosh": np.cosh,
    "Asinh": np.arcsinh,
    "Acosh": np.arccosh,
    "Atanh": np.arctanh,
    "Erf": arithmetic.in_doubles(special.erf),
    "Erfc": arithmetic.in_doubles(special.erfc),
    "Erfinv": arithmetic.erfinv,
    "Ndtri": arithmetic.ndtri,
    "Lgamma": arithmetic.in_doubles(special.lgamma),
    "Tanh": np.tanh,
    "Sigmoid": arithmetic.sigmoid,
    "Floor": np.floor,
    "Ceil": np.ceil,
    "Round": np.rint,
    "Rint": np.rint,
    "Invert": operator.invert,
    "IsNan": np.isnan,
    "IsInf": np.isinf,
    "IsFinite": np.isfinite,
    "LogicalNot": operator.invert,
    "Add": operator.add,
    "AddV2": operator.add,
    "Sub": operator.sub,
    "Mul": operator.mul,
    "Div": operator.truediv,
    "RealDiv": operator.truediv,
    "DivNoNan": arithmetic.div_no_nan,
    "MulNoNan": arithmetic.mul_no_nan,
    "Xdivy": arithmetic.xdivy,
    "Xlogy": arithmetic.xlogy,
    "Xlog1py": arithmetic.xlog1py,
    "FloorDiv": arithmetic.floor_div,
    "FloorMod": operator.mod,
    "TruncateDiv": arithmetic.truncate_div,
    "TruncateMod": np.fmod,
    "Mod": np.fmod,
    "Pow": arithmetic.power,
    "Maximum": np.maximum,
    "Minimum": np.minimum,
    "SquaredDifference": arithmetic.squared_difference,
    "BitwiseAnd": operator.and_,
    "BitwiseOr": operator.or_,
    "BitwiseXor": operator.xor,
    "LeftShift": arithmetic.left_shift,
    "RightShift": arithmetic.right_shift,
    "Less": operator.lt,
    "LessEqual": operator.le,
    "Greater": operator.gt,
    "GreaterEqual": operator.ge,
    "LogicalAnd": operator.and_,
    "LogicalOr": operator.or_,
    "Equal": operator.eq,
    "NotEqual": operator.ne,
    "Relu": arithmetic.relu,
    "Softplus": arithmetic.softplus,
}
_FOR_INTEGERS: dict[str, Kernel] = {
    "Reciprocal": arithmetic.reciprocal_integers,
    "Round": np.copy,
    "Div": arithmetic.truncate_div_integers,
    "RealDiv": arithmetic.truncate_div_integers,
    "FloorDiv": arithmetic.floor_div_integers,
    "FloorMod": arithmetic.floor_mod_integers,
    "TruncateDiv": arithmetic.truncate_div_integers,
    "TruncateMod": arithmetic.truncate_mod_integers,
    "Mod": arithmetic.truncate_mod_integers,
    "Pow": arithmetic.pow_integers,
}
_FOR_COMPLEX: dict[str, Kernel] = {
    "Square": arithmetic.square_complex,
    "Mul": arithmetic.multiply_complex,
    "Pow": np.power,
    "SquaredDifference": arithmetic.squared_difference_complex,
}


def _chooser(name: str) -> Kernel:
    def choose(*, T: DType[Any] = BOOL, incompatible_shape_error: bool = True) -> Kernel:
        if T.is_handle or (T in COMPLEXES and name in ("FloorDiv", "TruncateDiv")):
            raise UnimplementedError(f"{name} cannot take tensors of dtype {T}")
        own = _FOR_INTEGERS if T.is_integer else _FOR_COMPLEX if T in COMPLEXES else {}
        run = own.get(name, _FUNCTIONS[name])
        run = _for_strings(name) if T is STRING else _in_float32(run) if T is BFLOAT16 else run
        return run if incompatible_shape_error else _tolerating_shapes(run, name == "NotEqual")

    return choose


for _name in _FUNCTIONS:
    kernel_factory(_name)(_chooser(_name))


def _in_float32(function: Kernel) -> Kernel:
    """A function of bfloat16 that rounds only its result."""

    def run(*inputs: Array) -> Tensor:
        result = function(*map(widened, inputs))
        return result if result.dtype == bool else result.astype(inputs[0].dtype)

    return run


def _for_strings(name: str) -> Kernel:
    from graphdsl.executor.kernels.strings import spans

    kernels: dict[str, Kernel]
    kernels = {"Add": spans.join_entries, "Equal": spans.equal, "NotEqual": spans.not_equal}
    return kernels[name]


def _tolerating_shapes(compare: Kernel, otherwise: bool) -> Kernel:
    """Without `incompatible_shape_error`, tensors that do not broadcast are simply unequal."""

    def run(x: Tensor, y: Tensor) -> Tensor:
        try:
            np.broadcast_shapes(x.shape, y.shape)
        except ValueError:
            return np.bool(otherwise)
        return compare(x, y)

    return run


@block_rule("Equal", "NotEqual")
def _equality_on_block(
    run: Kernel, x: Batched, y: Batched, *, incompatible_shape_error: bool
) -> Column | None:
    shapes = {element_shape(x), element_shape(y)} - {()}
    return broadcasting(run, x, y) if incompatible_shape_error or len(shapes) < 2 else None


@kernel("AddN")
def _add_n(inputs: Sequence[Tensor]) -> Tensor:
    common_shape([Shape(each.shape) for each in inputs], "inputs")
    return reduce(operator.add, inputs)


@block_rule("AddN")
def _add_n_on_block(run: Kernel, inputs: list[Batched]) -> Column | None:
    if len(set(map(element_shape, inputs))) > 1:
        return None
    return broadcasting(lambda *terms: reduce(operator.add, terms), *inputs)


@kernel("ClipByValue")
def _clip_by_value(t: Array, low: Array, high: Array) -> Tensor:
    expect_bounds(Shape(t.shape), Shape(low.shape), Shape(high.shape))
    return arithmetic.clip(t, low, high)


@block_rule("ClipByValue")
def _clip_on_block(run: Kernel, t: Batched, low: Batched, high: Batched) -> Column | None:
    if not {element_shape(low), element_shape(high)} <= {(), element_shape(t)}:
        return None
    return broadcasting(arithmetic.clip, t, low, high)
