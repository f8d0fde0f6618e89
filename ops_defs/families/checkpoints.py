"""Ops on checkpoints. graphdsl restores tensors; the ops that save them are only checked."""

from __future__ import annotations

import re
from typing import NamedTuple

from graphdsl.ops_defs.attributes import Bool, TypeList
from graphdsl.ops_defs.context import RuleContext
from graphdsl.ops_defs.declaration import Effect, op
from graphdsl.ops_defs.dtypes import STRING
from graphdsl.ops_defs.errors import InvalidArgumentError, quote
from graphdsl.ops_defs.shapes import UNKNOWN, Shape, ShapeError
from graphdsl.ops_defs.traits import OnlyChecked, WritesFiles

_INPUTS = {"prefix": STRING, "tensor_names": STRING, "shape_and_slices": STRING}
_EXTENT = rb"(?:-|\d+,0*[1-9]\d*)"
_PART = rb"((?:\d+ )+)(%s(?::%s)*)" % (_EXTENT, _EXTENT)


class Part(NamedTuple):
    """A block of a saved tensor."""

    whole: tuple[int, ...]
    region: tuple[slice, ...]

    @classmethod
    def parse(cls, text: bytes) -> Part:
        """`4 6 0,2:-` is two rows from row 0 on, and all columns, of a tensor of shape [4, 6]."""
        match = re.fullmatch(_PART, text)
        if match is None or len(match[1].split()) != len(match[2].split(b":")):
            raise InvalidArgumentError(
                f"wanted a shape and a slice such as '4 6 0,2:-', found {quote(text)}"
            )
        whole, region = tuple(map(int, match[1].split())), []
        for size, extent in zip(whole, match[2].split(b":"), strict=True):
            start, length = (0, size) if extent == b"-" else map(int, extent.split(b","))
            if start + length > size:
                raise InvalidArgumentError(f"the slice in {quote(text)} lies outside its shape")
            region.append(slice(start, start + length))
        return cls(whole, tuple(region))

    @property
    def shape(self) -> Shape:
        return Shape(each.stop - each.start for each in self.region)


def expect_one_for_each(shape: Shape, count: int, what: str) -> None:
    if not shape.is_compatible_with(Shape([count])):
        raise ShapeError(
            f"{what} needs an entry for each of {count} tensors, but has shape {shape}"
        )


def _expect_inputs(c: RuleContext) -> None:
    c.expect_rank("prefix", 0)
    for name in ("tensor_names", "shape_and_slices"):
        expect_one_for_each(c.shape(name), len(c.attrs["dtypes"]), name)


@op(
    "RestoreV2",
    inputs=_INPUTS,
    outputs={"tensors": "dtypes"},
    attrs={"dtypes": TypeList(minimum=1)},
    effect=Effect.READS_FILE,
    builder="restore",
)
def restore(c: RuleContext) -> list[Shape] | None:
    """Reads tensors by name from the checkpoint at `prefix`.

    An empty entry of `shape_and_slices` reads a whole tensor. One such as `4 6 0,2:-` states its
    shape, and then for each axis a start and a length, or `-` for all of it.
    """
    _expect_inputs(c)
    if (parts := c.input("shape_and_slices").value) is None:
        return None
    return [Part.parse(text).shape if text else UNKNOWN for text in parts.items()]


@op(
    "SaveV2",
    inputs={**_INPUTS, "tensors": "dtypes"},
    attrs={"dtypes": TypeList(minimum=1)},
    effect=Effect.MUTATES,
    traits=[WritesFiles("prefix"), OnlyChecked],
)
def save(c: RuleContext) -> None:
    """Writes tensors to a checkpoint. graphdsl checks it, but cannot run it."""
    _expect_inputs(c)


@op(
    "MergeV2Checkpoints",
    inputs={"checkpoint_prefixes": STRING, "destination_prefix": STRING},
    attrs={"delete_old_dirs": Bool(True), "allow_missing_files": Bool(False)},
    effect=Effect.MUTATES,
    traits=[WritesFiles("destination_prefix"), OnlyChecked],
)
def merge_checkpoints(c: RuleContext) -> None:
    """Joins the shards of a checkpoint. graphdsl checks it, but cannot run it."""
    c.expect_rank("checkpoint_prefixes", 1)
    c.expect_rank("destination_prefix", 0)
