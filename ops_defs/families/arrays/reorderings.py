"""Ops that rotate, mirror or partly reverse a tensor along its axes."""

from __future__ import annotations

from graphdsl.ops_defs.attributes import Int, String, Type
from graphdsl.ops_defs.context import RuleContext
from graphdsl.ops_defs.declaration import op
from graphdsl.ops_defs.dtypes import INDICES, INT64
from graphdsl.ops_defs.families.arrays.joins import padded
from graphdsl.ops_defs.families.arrays.partial_values import moved, with_dim
from graphdsl.ops_defs.families.arrays.shapes import INDEX_TYPE
from graphdsl.ops_defs.shapes import Shape, ShapeError, merge_dims, normalize_axis
from graphdsl.ops_defs.traits import Folds, Moves
from graphdsl.ops_defs.types import TensorType


@op(
    "Roll",
    inputs={"input": "T", "shift": "Tshift", "axis": "Taxis"},
    outputs={"output": "T"},
    attrs={"T": Type(), "Tshift": Type(allowed=INDICES), "Taxis": Type(allowed=INDICES)},
    traits=[Folds, Moves],
    builder="roll",
)
def roll(c: RuleContext) -> list[TensorType]:
    """Moves the entries `shift` places up an axis. Those past its end come in at the start.

    `shift` and `axis` are scalars, or vectors of one length.
    """
    shape = c.shape("input")
    expect_roll(shape, c.shape("shift"), c.shape("axis"))
    for axis in c.entries("axis") or ():
        if axis is not None and shape.rank is not None:
            normalize_axis(axis, shape.rank)
    return moved(c, "input", shape)


def expect_roll(input: Shape, shift: Shape, axis: Shape) -> None:
    input.with_rank_between(1, None, "input")
    shift.merge(axis, "the shapes of shift and axis").with_rank_between(0, 1, "axis")


@op(
    "MirrorPad",
    inputs={"input": "T", "paddings": "Tpaddings"},
    outputs={"output": "T"},
    attrs={
        "T": Type(),
        "Tpaddings": INDEX_TYPE,
        "mode": String(allowed=(b"REFLECT", b"SYMMETRIC")),
    },
    traits=[Folds],
    builder="mirror_pad",
)
def mirror_pad(c: RuleContext) -> Shape:
    """Adds `paddings[i, 0]` mirrored entries before axis `i`, and `paddings[i, 1]` after it.

    The mode `SYMMETRIC` repeats the entry at the edge, and `REFLECT` does not.
    """
    return padded(c.shape("input"), c.shape("paddings"), c.entries("paddings"))


@op(
    "ReverseSequence",
    inputs={"input": "T", "seq_lengths": "Tlen"},
    outputs={"output": "T"},
    attrs={
        "seq_dim": Int(minimum=0),
        "batch_dim": Int(0, minimum=0),
        "T": Type(),
        "Tlen": Type(INT64, allowed=INDICES),
    },
    traits=[Folds],
    builder="reverse_sequence",
)
def reverse_sequence(c: RuleContext) -> Shape:
    """For slice `i` along `batch_dim`, reverses the first `seq_lengths[i]` along `seq_dim`."""
    axes = c.attrs["seq_dim"], c.attrs["batch_dim"]
    return sequences_shape(c.shape("input"), c.shape("seq_lengths"), *axes)


def sequences_shape(input: Shape, lengths: Shape, seq_dim: int, batch_dim: int) -> Shape:
    if seq_dim == batch_dim:
        raise ShapeError(f"seq_dim and batch_dim must differ, but both are {seq_dim}")
    input.with_rank_between(max(seq_dim, batch_dim) + 1, None, "input")
    count = lengths.with_rank(1, "seq_lengths")[0]
    size = merge_dims(input[batch_dim], count, "the numbers of sequences and of seq_lengths")
    return with_dim(input, batch_dim, size)
