"""Measures, cuts, joins, compares and recases strings."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence

import numpy as np

from graphdsl.executor.blocks.columns import Column, Dense, Jagged
from graphdsl.executor.blocks.rules import Batched, broadcasting
from graphdsl.executor.kernels.math.axes import along_axes, element_shape
from graphdsl.executor.native import splicing, text
from graphdsl.executor.registry import Kernel, block_rule, kernel
from graphdsl.ops_defs import tensors
from graphdsl.ops_defs.errors import InvalidArgumentError, OutOfRangeError, quote
from graphdsl.ops_defs.families.strings.spans import joined_shape, substr_shape
from graphdsl.ops_defs.shapes import Shape, distinct_axes
from graphdsl.ops_defs.strings import Buffer, Offsets, Strings
from graphdsl.ops_defs.tensors import Array


def broadcast_to(strings: Strings, shape: tuple[int, ...]) -> Strings:
    if strings.shape == shape:
        return strings
    return strings.rearrange(lambda offsets: np.broadcast_to(offsets, shape))


def _broadcast(operands: Sequence[Strings]) -> list[Strings]:
    shape = np.broadcast(*[each.starts for each in operands]).shape
    return [broadcast_to(each, shape) for each in operands]


def equal(x: Strings, y: Strings) -> Array:
    if x.ndim and not y.ndim:  # the lengths settle most entries, and `y` need not be spread out
        found: Array = x.lengths == y.lengths
        if y.nbytes and (alike := x[found]).size:
            found[found] = text.equal(*alike.spans, *broadcast_to(y, alike.shape).spans)
        return found
    x, y = _broadcast([x, y])
    return text.equal(*x.spans, *y.spans).reshape(x.shape)


def not_equal(x: Strings, y: Strings) -> Array:
    return ~equal(x, y)


@kernel("StringLength")
def string_length(input: Strings, *, unit: bytes) -> Array:
    if unit == b"BYTE":
        return input.lengths.astype(np.int32)
    return text.count_characters(*input.spans).reshape(input.shape)


@kernel("StringStrip")
def string_strip(input: Strings) -> Strings:
    return Strings(input.data, *text.strip(*input.spans)).reshape(input.shape)


def _recased(
    input: Strings,
    encoding: bytes,
    of_ascii: Callable[..., tuple[Buffer, Offsets, Offsets]],
    of_unicode: Callable[[str], str],
) -> Strings:
    if encoding:
        input = input.compact()
        if input.data.view(np.int8).min(initial=1) <= 0:
            # TensorFlow hands each one to ICU as a C string, so it ends at a NUL.
            decoded = [item.partition(b"\0")[0].decode(errors="replace") for item in input.items()]
            return Strings.of([of_unicode(item).encode() for item in decoded], input.shape)
    return Strings(*of_ascii(*input.spans)).reshape(input.shape)


@kernel("StringLower")
def string_lower(input: Strings, *, encoding: bytes) -> Strings:
    return _recased(input, encoding, text.lower, str.lower)


@kernel("StringUpper")
def string_upper(input: Strings, *, encoding: bytes) -> Strings:
    return _recased(input, encoding, text.upper, str.upper)


@kernel("Substr")
def substr(input: Strings, pos: Array, length: Array, *, unit: bytes) -> Strings:
    shape = substr_shape(Shape(input.shape), Shape(pos.shape), Shape(length.shape)).known_dims
    assert shape is not None
    flat = broadcast_to(input, shape).reshape(-1)
    positions, lengths = (
        np.broadcast_to(each.astype(np.int64), shape).reshape(-1) for each in (pos, length)
    )
    cut = _slice_bytes if unit == b"BYTE" else text.slice_characters
    starts, ends, bad = cut(*flat.spans, positions, lengths)
    if bad >= 0:
        raise InvalidArgumentError(
            f"pos {positions[bad]} lies outside {quote(flat[bad].item())}, string number {bad}"
        )
    return Strings(input.data, starts, ends).reshape(shape)


def _slice_bytes(
    data: Buffer, starts: Offsets, ends: Offsets, positions: Offsets, lengths: Offsets
) -> tuple[Offsets, Offsets, int]:
    """Like `text.slice_characters`, but a negative length takes all that is left."""
    firsts = np.where(positions < 0, ends, starts) + positions
    is_bad = (firsts < starts) | (firsts > ends)
    left = ends - firsts
    lasts = firsts + np.where(lengths < 0, left, np.minimum(lengths, left))
    return firsts, lasts, int(is_bad.argmax()) if is_bad.any() else -1


@block_rule("Substr")
def _substr_on_block(run: Kernel, input: Batched, pos: Batched, length: Batched) -> Column | None:
    if element_shape(pos) != element_shape(length):
        return None
    return broadcasting(
        lambda strings, *bounds: run(strings, *np.broadcast_arrays(*bounds)), input, pos, length
    )


def _joined_rows(rows: Strings, shape: Sequence[int], separator: bytes) -> Strings:
    """Joins equal runs of strings, in row order, into a tensor of this shape."""
    count = math.prod(shape)
    splits = np.arange(count + 1) * (rows.size // max(count, 1))
    return Strings.from_offsets(*text.join_rows(*rows.spans, splits, separator)).reshape(shape)


def join_entries(*parts: Strings, separator: bytes = b"") -> Strings:
    """Joins the matching entries of tensors that broadcast."""
    if not any(each.ndim for each in parts):
        return Strings.scalar(separator.join([each.item() for each in parts]))
    side_by_side = tensors.combine(_broadcast(parts), lambda offsets: np.stack(offsets, -1))
    return _joined_rows(side_by_side, side_by_side.shape[:-1], separator)


def spliced(strings: Strings, cuts: Strings, splits: Offsets, new: Strings) -> Strings:
    """A vector of the strings with `new` in place of `cuts`, which are a row of parts for each."""
    data, offsets = splicing.replace(*strings.spans, cuts.starts, cuts.ends, splits, *new.spans)
    return Strings.from_offsets(data, offsets)


@kernel("StringJoin")
def string_join(inputs: Sequence[Strings], *, separator: bytes) -> Strings:
    joined_shape([Shape(each.shape) for each in inputs])
    return join_entries(*inputs, separator=separator)


@block_rule("StringJoin")
def _string_join_on_block(run: Kernel, inputs: list[Batched], *, separator: bytes) -> Column | None:
    shapes = {element_shape(each) for each in inputs} - {()}
    if len(shapes) > 1:
        return None
    return broadcasting(lambda *parts: join_entries(*parts, separator=separator), *inputs)


@kernel("ReduceJoin")
def reduce_join(inputs: Strings, indices: Array, *, keep_dims: bool, separator: bytes) -> Strings:
    listed, rank = indices.ravel().tolist(), inputs.ndim
    if any(not -rank <= axis < rank for axis in listed):
        raise OutOfRangeError(f"the axes {listed} are out of range for rank {rank}")
    axes = distinct_axes(listed, rank)
    kept = [axis for axis in range(rank) if axis not in axes]
    rows = inputs.rearrange(lambda offsets: offsets.transpose(*kept, *reversed(axes)))
    if keep_dims:
        shape = [1 if axis in axes else size for axis, size in enumerate(inputs.shape)]
    else:
        shape = [inputs.shape[axis] for axis in kept]
    return _joined_rows(rows, shape, separator)


@block_rule("ReduceJoin")
def _reduce_join_on_block(
    run: Kernel, inputs: Batched, indices: Batched, *, keep_dims: bool, separator: bytes
) -> Column | None:
    if isinstance(inputs, Jagged) and inputs.values.ndim == 1 and not isinstance(indices, Column):
        strings: Strings = inputs.values
        if indices.ravel().tolist() in ([0], [-1]):
            joined = Strings.from_offsets(*text.join_rows(*strings.spans, inputs.splits, separator))
            return Dense(joined.reshape((-1, 1)) if keep_dims else joined)
    return along_axes(run, inputs, indices)
