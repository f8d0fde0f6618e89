"""Ops that make complex numbers and take them apart."""

from __future__ import annotations

from typing import Any

from graphdsl.ops_defs import mistakes
from graphdsl.ops_defs.attributes import Type
from graphdsl.ops_defs.context import RuleContext
from graphdsl.ops_defs.declaration import op
from graphdsl.ops_defs.dtypes import COMPLEX64, COMPLEX128, COMPLEXES, FLOAT32, FLOAT64, DType
from graphdsl.ops_defs.mistakes import Fault
from graphdsl.ops_defs.shapes import Shape
from graphdsl.ops_defs.traits import Broadcasts, Entrywise, Folds

REAL_TYPE = Type(FLOAT32, allowed=(FLOAT32, FLOAT64))
COMPLEX_TYPE = Type(COMPLEX64, allowed=COMPLEXES)


def complex_of(dtype: DType[Any]) -> DType[Any]:
    """The complex dtype with the precision of this real or complex one."""
    return COMPLEX128 if dtype in (FLOAT64, COMPLEX128) else COMPLEX64


def real_of(dtype: DType[Any]) -> DType[Any]:
    """The real dtype with the precision of this real or complex one."""
    return FLOAT64 if dtype in (FLOAT64, COMPLEX128) else FLOAT32


def expect_one_precision(c: RuleContext, first: str, second: str) -> None:
    if real_of(c.attrs[first]) is not real_of(c.attrs[second]):
        raise Fault(
            mistakes.ATTR_VALUE,
            f"{first} and {second} must have one precision, "
            f"but are {c.attrs[first]} and {c.attrs[second]}",
            help="pair float32 with complex64, and float64 with complex128",
        )


@op(
    "Complex",
    inputs={"real": "T", "imag": "T"},
    outputs={"out": "Tout"},
    attrs={"T": REAL_TYPE, "Tout": COMPLEX_TYPE},
    traits=[Folds, Broadcasts],
)
def complex_(c: RuleContext) -> Shape:
    """The complex numbers with these parts."""
    expect_one_precision(c, "T", "Tout")
    return c.shape("real").broadcast(c.shape("imag"))


def real_part(c: RuleContext) -> Shape:
    expect_one_precision(c, "T", "Tout")
    return c.inputs[0].shape


for _name, _input, _output, _doc in (
    ("Real", "input", "output", "The real part of a complex number."),
    ("Imag", "input", "output", "The imaginary part of a complex number."),
    ("Angle", "input", "output", "The angle of a complex number, from -pi to pi."),
    ("ComplexAbs", "x", "y", "The distance of a complex number from 0."),
):
    op(
        _name,
        inputs={_input: "T"},
        outputs={_output: "Tout"},
        attrs={"T": COMPLEX_TYPE, "Tout": REAL_TYPE},
        traits=[Folds, Entrywise],
        doc=_doc,
    )(real_part)


@op(
    "Conj",
    inputs={"input": "T"},
    outputs={"output": "T"},
    attrs={"T": COMPLEX_TYPE},
    traits=[Folds, Entrywise],
    builder="math.conj",
)
def conj(c: RuleContext) -> Shape:
    """The complex number whose imaginary part has the other sign."""
    return c.shape("input")
