"""Ops that change a tensor's dtype."""

from __future__ import annotations

from typing import Any

from graphdsl.ops_defs.attributes import Bool, Type
from graphdsl.ops_defs.context import RuleContext
from graphdsl.ops_defs.declaration import op
from graphdsl.ops_defs.dtypes import NUMBERS, QUANTIZED, RESOURCE, STRING, VARIANT, DType
from graphdsl.ops_defs.errors import UnimplementedError
from graphdsl.ops_defs.families.arrays.partial_values import integers
from graphdsl.ops_defs.mistakes import Fault, Mistake
from graphdsl.ops_defs.shapes import Shape, ShapeError
from graphdsl.ops_defs.traits import Entrywise, Folds
from graphdsl.ops_defs.types import TensorType

IMPOSSIBLE_CAST = Mistake(
    "GD340",
    "impossible-cast",
    """`Cast` converts between numbers and bools only, never from or to a string or a handle.

    Read numbers from text with `StringToNumber`, and write them with `AsString`.""",
    raises=UnimplementedError,
)

_NO_NUMBERS = (STRING, RESOURCE, VARIANT)
# The widths of the dtypes that numpy lacks.
_BYTES = {each: int(each.name.partition("int")[2]) // 8 for each in QUANTIZED}


@op(
    "Cast",
    inputs={"x": "SrcT"},
    outputs={"y": "DstT"},
    attrs={"SrcT": Type(), "DstT": Type(), "Truncate": Bool(False)},
    traits=[Folds, Entrywise],
    builder="cast",
)
def cast(c: RuleContext) -> Shape | TensorType:
    """The same numbers or bools in another dtype.

    Integers wrap, a float loses its fraction and a complex number its imaginary part. With
    `truncate`, a float that gets narrower is rounded towards zero and not to the nearest.
    """
    x, source, target = c.input("x"), c.attrs["SrcT"], c.attrs["DstT"]
    if source is target:
        return x
    if problem := cast_problem(source, target):
        fixes = {source: "strings.string_to_number", target: "strings.as_string"}
        raise Fault(
            IMPOSSIBLE_CAST, problem, help=f"use {fixes[STRING]}" if STRING in fixes else ""
        )
    return integers(target, x.shape, x.entries) if x.entries and target.is_integer else x.shape


def cast_problem(source: DType[Any], target: DType[Any]) -> str:
    is_impossible = source in _NO_NUMBERS or target in _NO_NUMBERS
    return f"cannot cast {source} to {target}" if is_impossible else ""


@op(
    "Bitcast",
    inputs={"input": "T"},
    outputs={"output": "type"},
    attrs={"T": Type(allowed=NUMBERS + QUANTIZED), "type": Type(allowed=NUMBERS + QUANTIZED)},
    traits=[Folds],
    builder="bitcast",
)
def bitcast(c: RuleContext) -> Shape:
    """The same bytes, read as another dtype.

    A narrower dtype adds a last axis. For a wider one, the last axis must fill one element.
    """
    return bitcast_shape(c.shape("input"), c.attrs["T"], c.attrs["type"])


def bitcast_shape(shape: Shape, source: DType[Any], target: DType[Any]) -> Shape:
    before, after = (_BYTES.get(each, each.numpy.itemsize) for each in (source, target))
    if before >= after:
        return shape + Shape([before // after] if before > after else [])
    if shape.rank == 0 or shape[-1] not in (None, after // before):
        raise ShapeError(
            f"one {target} needs a last axis of {after // before} {source}, found shape {shape}"
        )
    return shape[:-1]
