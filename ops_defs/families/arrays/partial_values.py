"""How what is known of a tensor passes through an op that only moves its elements."""

from __future__ import annotations

from collections.abc import Sequence
from functools import reduce
from typing import Any

import numpy as np

from graphdsl.ops_defs.context import RuleContext
from graphdsl.ops_defs.declaration import OPS
from graphdsl.ops_defs.dtypes import DType
from graphdsl.ops_defs.folding import folding_kernel
from graphdsl.ops_defs.limits import MAX_FOLDED_SIZE
from graphdsl.ops_defs.shapes import UNKNOWN, Dim, Shape, ShapeError
from graphdsl.ops_defs.tensors import Array
from graphdsl.ops_defs.types import TensorType


def integers(dtype: DType[Any], shape: Shape, entries: Sequence[Dim]) -> TensorType:
    """The type of an integer tensor of which some entries, or all, are known."""
    bounds = np.iinfo(dtype.numpy)
    known = [
        each if each is not None and bounds.min <= each <= bounds.max else None for each in entries
    ]
    if None not in known and shape.known_dims is not None:
        return TensorType.of(np.array(known, dtype.numpy).reshape(shape.known_dims))
    is_telling = shape.rank == 1 and any(each is not None for each in known)
    return TensorType(dtype, shape, entries=tuple(known) if is_telling else None)


def vector_entries(c: RuleContext, name: str) -> tuple[Dim, ...] | None:
    """What is known of each entry of an input that must be a vector."""
    c.expect_rank(name, 1)
    return c.entries(name)


def lenient_entries(c: RuleContext, name: str) -> tuple[Dim, ...] | None:
    """Like `vector_entries`, where older graphs may pass a scalar for a vector of one."""
    c.expect_rank_between(name, 0, 1)
    return c.entries(name)


def sizes_from(c: RuleContext, name: str) -> Shape:
    """The shape that an input spells, in which no size may be negative."""
    entries = vector_entries(c, name)
    return UNKNOWN if entries is None else Shape(expect_sizes(entries, name))


def expect_sizes(sizes: Sequence[Dim], what: str) -> Sequence[Dim]:
    for size in sizes:
        if size is not None and size < 0:
            raise ShapeError(f"{what} cannot be negative, but is {Shape(sizes)}")
    return sizes


def vector(tensor: Array, what: str) -> list[int]:
    """The entries of a tensor that must have rank 1."""
    if tensor.ndim != 1:
        raise ShapeError(f"{what} must be a vector, but has shape {Shape(tensor.shape)}")
    entries: list[int] = tensor.tolist()
    return entries


def lone(tensor: Array, what: str) -> Any:
    """The entry of a scalar, for which older graphs may also pass a vector of one."""
    if tensor.size != 1 or tensor.ndim > 1:
        raise ShapeError(f"{what} must be a scalar, but has shape {Shape(tensor.shape)}")
    return tensor.item()


def with_dim(shape: Shape, axis: int, size: Dim) -> Shape:
    """The shape with another size at an axis that is counted from the front."""
    return shape[:axis] + Shape([size]) + shape[axis + 1 :]


def moved(c: RuleContext, name: str, *shapes: Shape) -> list[TensorType]:
    """The types of outputs with these shapes, whose elements all come from the input `name`."""
    declared = OPS[c.op_name]
    is_list = declared.is_list(declared.inputs[name])
    sources = c.input_list(name) if is_list else (c.input(name),)
    dtype = sources[0].dtype
    if dtype.is_handle:
        handle = reduce(TensorType.relax, sources).handle
        return [TensorType(dtype, s, handle=None if s.size == 0 else handle) for s in shapes]
    others = {other: c.input(other).value for other in declared.inputs if other != name}
    sizes = [shape.size for shape in (*shapes, *(each.shape for each in sources))]
    if (
        not (dtype.is_integer and _is_partly_known(sources))
        or any(value is None for value in others.values())
        or any(each.shape.known_dims is None for each in sources)
        or any(size is None or size > MAX_FOLDED_SIZE for size in sizes)
    ):
        return [TensorType(dtype, shape) for shape in shapes]
    # The op itself moves the entries' positions, which shows where each entry ends up.
    entries, positions = _numbered(sources)
    arguments = {**others, name: positions if is_list else positions[0]}
    move = folding_kernel(declared, c.attrs | c.derived)
    result = move(*(arguments[each] for each in declared.inputs))
    return [
        integers(dtype, Shape(part.shape), [entries[at] for at in part.ravel().tolist()])
        for part in (result if isinstance(result, list) else [result])
    ]


def _is_partly_known(sources: Sequence[TensorType]) -> bool:
    constants = sum(each.value is not None for each in sources)
    return 0 < constants < len(sources) or any(each.entries for each in sources)


def _numbered(sources: Sequence[TensorType]) -> tuple[list[Dim], list[Array]]:
    """The entries of all sources in one list, and each source as positions in that list."""
    entries: list[Dim] = []
    positions = []
    for each in sources:
        start, size = len(entries), each.shape.size or 0
        if each.value is not None:
            entries += each.value.ravel().tolist()
        else:
            entries += each.entries or [None] * size
        positions.append(np.arange(start, start + size).reshape(each.shape.known_dims or ()))
    return entries, positions
