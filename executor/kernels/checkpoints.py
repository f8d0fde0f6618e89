"""Restores tensors from a checkpoint."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from graphdsl.executor.formats.checkpoint.reader import Checkpoint
from graphdsl.executor.registry import kernel
from graphdsl.ops_defs.dtypes import DType
from graphdsl.ops_defs.errors import InvalidArgumentError, quote
from graphdsl.ops_defs.families.checkpoints import Part, expect_one_for_each
from graphdsl.ops_defs.shapes import Shape
from graphdsl.ops_defs.strings import Strings
from graphdsl.ops_defs.tensors import Tensor, describe, dtype_of, scalar


@kernel("RestoreV2")
def restore(
    prefix: Strings, names: Strings, parts: Strings, *, dtypes: Sequence[DType[Any]]
) -> list[Tensor]:
    expect_one_for_each(Shape(names.shape), len(dtypes), "tensor_names")
    expect_one_for_each(Shape(parts.shape), len(dtypes), "shape_and_slices")
    checkpoint = Checkpoint(scalar(prefix, "prefix"))
    wanted = zip(names.items(), parts.items(), dtypes, strict=True)
    return [_restored(checkpoint, *each) for each in wanted]


def _restored(checkpoint: Checkpoint, name: bytes, part: bytes, dtype: DType[Any]) -> Tensor:
    tensor = checkpoint.read(name)
    whole, region = Part.parse(part) if part else (tensor.shape, None)
    if dtype_of(tensor) is not dtype or tensor.shape != whole:
        raise InvalidArgumentError(
            f"wanted {dtype}{Shape(whole)}, but {quote(name)} was saved as {describe(tensor)}"
        )
    return tensor if region is None else tensor[region]
