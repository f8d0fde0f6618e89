"""Discrete Fourier transforms along the last axis."""

from __future__ import annotations

from graphdsl.ops_defs.context import RuleContext
from graphdsl.ops_defs.declaration import op
from graphdsl.ops_defs.dtypes import INT32
from graphdsl.ops_defs.families.math.complex_numbers import (
    COMPLEX_TYPE,
    REAL_TYPE,
    expect_one_precision,
)
from graphdsl.ops_defs.shapes import Dim, Shape, expect_count

_REAL_ATTRS = {"Treal": REAL_TYPE, "Tcomplex": COMPLEX_TYPE}


def complex_transform(c: RuleContext) -> Shape:
    return c.expect_rank_between("input", 1)


for _name, _doc in (
    ("FFT", "The discrete Fourier transform of complex numbers along the last axis."),
    ("IFFT", "The inverse of `fft`."),
):
    op(
        _name,
        inputs={"input": "Tcomplex"},
        outputs={"output": "Tcomplex"},
        attrs={"Tcomplex": COMPLEX_TYPE},
        builder=f"signal.{_name.lower()}",
        doc=_doc,
    )(complex_transform)


@op(
    "IRFFT",
    inputs={"input": "Tcomplex", "fft_length": INT32},
    outputs={"output": "Treal"},
    attrs=_REAL_ATTRS,
    doc="The `fft_length` real numbers whose `RFFT` starts the last axis.",
)
@op(
    "RFFT",
    inputs={"input": "Treal", "fft_length": INT32},
    outputs={"output": "Tcomplex"},
    attrs=_REAL_ATTRS,
)
def real_transform(c: RuleContext) -> Shape:
    """The first `fft_length // 2 + 1` frequencies of the last axis's first `fft_length` numbers."""
    expect_one_precision(c, "Treal", "Tcomplex")
    expect_length(c.shape("fft_length"))
    (length,) = c.entries("fft_length") or (None,)
    expect_count(length, "fft_length")
    size = frequency_count(length) if c.op_name == "RFFT" else length
    return c.expect_rank_between("input", 1)[:-1] + Shape([size])


def expect_length(fft_length: Shape) -> None:
    fft_length.merge(Shape([1]), "the shapes of fft_length and of a vector with one entry")


def frequency_count(length: Dim) -> Dim:
    """How many complex numbers hold the transform of so many real ones."""
    return length and length // 2 + 1
