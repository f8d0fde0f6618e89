"""Joins neighbouring strings, or those of one segment."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from graphdsl.executor.blocks.columns import Column, Dense, Jagged
from graphdsl.executor.blocks.rules import Batched, count_of
from graphdsl.executor.kernels.arrays.views import numbers_of, tidied, vectors_in
from graphdsl.executor.kernels.strings.rows import Output, checked_splits, dealt_out, joined_rows
from graphdsl.executor.native import splicing, text
from graphdsl.executor.registry import Kernel, block_rule, kernel, kernel_factory
from graphdsl.ops_defs.dtypes import DType
from graphdsl.ops_defs.errors import (
    InternalError,
    InvalidArgumentError,
    OutOfRangeError,
    ResourceExhaustedError,
)
from graphdsl.ops_defs.families.strings.ngrams import segments_shape
from graphdsl.ops_defs.rows import lengths_of, splits_of
from graphdsl.ops_defs.shapes import Shape
from graphdsl.ops_defs.strings import Offsets, Strings
from graphdsl.ops_defs.tensors import Array, scalar

MAX_PADS = 1 << 26  # at one end of all rows together
_OUTPUTS = (Output.VALUES, Output.SPLITS)


@kernel_factory("StringNGrams")
def string_ngrams(
    *,
    separator: bytes,
    ngram_widths: Sequence[int],
    left_pad: bytes,
    right_pad: bytes,
    pad_width: int,
    preserve_short_sequences: bool,
    Tsplits: DType[Any],
) -> Kernel:
    widths = np.array(ngram_widths, np.int64)
    pads = widths - 1 if pad_width < 0 else np.minimum(widths - 1, pad_width)
    short_pad = pad_width if preserve_short_sequences else -1
    most_pads = max(int(pads.max(initial=0)), short_pad)

    def run(data: Strings, data_splits: Array) -> tuple[Strings, Array]:
        if data_splits.shape == (0,):
            return data[:0], data_splits
        splits = checked_splits(data, data_splits, "data_splits")
        if not data.size:  # as in TensorFlow, not even pads are joined then
            return data, splits.astype(Tsplits.numpy)
        if preserve_short_sequences and pad_width < 0 and not widths.size:
            raise InvalidArgumentError("without ngram_widths, pad_width cannot be negative")
        if (total := most_pads * (len(splits) - 1)) > MAX_PADS:
            kind = InvalidArgumentError if most_pads >= 1 << 30 else ResourceExhaustedError
            raise kind(f"the rows may take {MAX_PADS} pads, but need {total}; lower pad_width")
        buffer, starts, ends, splits = splicing.ngrams(
            *data.spans, splits, widths, pads, short_pad, separator, left_pad, right_pad
        )
        return Strings(buffer, starts, ends), splits.astype(Tsplits.numpy, copy=False)

    return run


@block_rule("StringNGrams")
def _ngrams_on_block(run: Kernel, data: Batched, splits: Batched, *, pad_width: int) -> Any:
    rows = joined_rows(data, splits, count_of([data, splits]))
    if rows is None or (pad_width and not lengths_of(rows.splits[rows.owners]).all()):
        return None
    return dealt_out(run(rows.values, rows.splits), _OUTPUTS, rows.owners)


@kernel_factory("TFText>NgramsStringJoin")
def ngrams_string_join(*, width: int, axis: int, string_separator: bytes) -> Kernel:
    if axis != -1:
        raise InternalError(f"axis must be -1, but is {axis}")
    widths, pads = np.array([width]), np.array([0])

    def of_rows(words: Strings, splits: Offsets) -> tuple[Strings, Offsets]:
        buffer, starts, ends, splits = splicing.ngrams(
            *words.spans, splits, widths, pads, -1, string_separator, b"", b""
        )
        return Strings(buffer, starts, ends), splits

    def run(words: Strings, nested: Sequence[Array]) -> tuple[Strings, list[Array]]:
        if nested:
            joined, splits = of_rows(words, checked_splits(words, nested[-1], "input_row_splits"))
            return joined, [*nested[:-1], splits]
        Shape(words.shape).with_rank_between(1, None, "input_values")
        *outer, last = words.shape
        joined, _ = of_rows(words, np.arange(math.prod(outer) + 1) * last)
        return joined.reshape((*outer, max(0, last - width + 1))), []

    return run


@block_rule("TFText>NgramsStringJoin")
def _string_join_on_block(run: Kernel, words: Batched, nested: list[Batched]) -> Any:
    if nested:
        if (rows := joined_rows(words, nested[-1], count_of([words, *nested]))) is None:
            return None
        joined, (splits,) = run(rows.values, [rows.splits])
        values, splits = dealt_out([joined, splits], _OUTPUTS, rows.owners)
        return values, [*nested[:-1], splits]
    if isinstance(words, Dense) and words.element_shape:
        return Dense(run(words.tensor, [])[0]), []
    if (lines := vectors_in(words, len(words))) is None:
        return None
    joined, (splits,) = run(lines.values, [lines.splits])
    return Jagged(joined, splits), []


@kernel("UnsortedSegmentJoin")
def unsorted_segment_join(
    inputs: Strings, ids: Array, num_segments: Array, *, separator: bytes
) -> Strings:
    count = scalar(num_segments, "num_segments")
    if ids.ndim > inputs.ndim:
        raise OutOfRangeError(f"segment_ids has rank {ids.ndim}, but inputs only {inputs.ndim}")
    shape = segments_shape(Shape(inputs.shape), Shape(ids.shape), count).known_dims
    assert shape is not None
    if (is_outside := (ids < 0) | (ids >= count)).any():
        raise InvalidArgumentError(
            f"segment_ids must be from 0 to below {count}, but one is {ids[is_outside][0]}"
        )
    width = math.prod(shape[1:])
    targets = (ids.reshape(-1, 1).astype(np.int64) * width + np.arange(width)).ravel()
    order = targets.argsort(kind="stable")
    strings, targets = inputs.reshape(-1)[order], targets[order]
    splits = splits_of(np.bincount(targets, minlength=count * width))
    bytes_before = splits_of(strings.lengths)
    is_joined = bytes_before[1:] > bytes_before[splits[targets]]
    splits = splits_of(is_joined)[splits]
    joined = text.join_rows(*strings[is_joined].spans, splits, separator.partition(b"\0")[0])
    return Strings.from_offsets(*joined).reshape(shape)


@block_rule("UnsortedSegmentJoin")
def _segment_join_on_block(
    run: Kernel, inputs: Batched, ids: Batched, num_segments: Batched
) -> Column | None:
    size = count_of([inputs, ids, num_segments])
    strings, own_ids = vectors_in(inputs, size), vectors_in(ids, size)
    counts = numbers_of(num_segments, size)
    if strings is None or own_ids is None or counts is None:
        return None
    lengths = strings.lengths
    if not np.array_equal(lengths, own_ids.lengths) or (counts < 0).any():
        return None
    if ((own_ids.values < 0) | (own_ids.values >= counts.repeat(lengths))).any():
        return None
    owners = splits_of(counts)
    moved = own_ids.values + owners[:-1].repeat(lengths)
    return tidied(Jagged(run(strings.values, moved, owners[-1]), owners))
