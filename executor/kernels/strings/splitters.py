"""Cuts text into tokens at a pattern, at whitespace, or where the script changes."""

from __future__ import annotations

from typing import Any

import numpy as np

from graphdsl.executor.blocks.columns import Jagged
from graphdsl.executor.blocks.rules import Batched, count_of
from graphdsl.executor.kernels.ragged.splits import own_splits
from graphdsl.executor.kernels.strings import characters
from graphdsl.executor.kernels.strings.class_patterns import class_pattern
from graphdsl.executor.kernels.strings.patterns import static_regex_full_match
from graphdsl.executor.kernels.strings.rows import Output, by_string, checked_splits, joined_rows
from graphdsl.executor.kernels.strings.separators import Pieces
from graphdsl.executor.native import code_points, splicing, text
from graphdsl.executor.registry import Kernel, block_rule, kernel
from graphdsl.ops_defs.dtypes import DType
from graphdsl.ops_defs.errors import InvalidArgumentError, quote
from graphdsl.ops_defs.families.strings.patterns import compiled_pattern
from graphdsl.ops_defs.families.strings.splitters import PAST_NUL_ATTR
from graphdsl.ops_defs.ir import Attrs
from graphdsl.ops_defs.rows import lengths_of, splits_of
from graphdsl.ops_defs.shapes import Shape
from graphdsl.ops_defs.strings import Offsets, Strings
from graphdsl.ops_defs.tensors import Array, scalar

_VALUES, _SPLITS = Output.VALUES, Output.SPLITS


def _located(input: Strings, pieces: Pieces) -> tuple[Strings, Offsets, Offsets]:
    """The tokens, and their starts and ends within their strings."""
    starts, ends, splits = pieces
    origins = input.starts.repeat(lengths_of(splits))
    return Strings(input.data, starts, ends), starts - origins, ends - origins


def _token_bounds(item: bytes, delimiter: bytes, kept: bytes) -> list[tuple[int, int]]:
    """As in tensorflow-text, each search sees only what the match before it left."""
    search, keeps = compiled_pattern(delimiter).search, compiled_pattern(kept).fullmatch
    bounds, at, view = [], 0, memoryview(item)
    while compiled_pattern(delimiter).groups and (match := search(view[at:])):
        start, end = match.span(1)
        if start < 0 or not match.end():
            raise InvalidArgumentError(
                f"the delimiter {quote(delimiter)} must take at least one character, and its "
                f"first group must match, but does not at byte {at} of {quote(item)}"
            )
        if start:
            bounds.append((at, at + start))
        if kept and keeps(view[at + start : at + end]):
            bounds.append((at + start, at + end))
        at += match.end()
    return [*bounds, (at, len(item))] if at < len(item) else bounds


def _split_by_re2(input: Strings, delimiter: bytes, kept: bytes) -> Pieces:
    rows = [_token_bounds(item, delimiter, kept) for item in input.items()]
    lengths = np.array([len(row) for row in rows], np.int64)
    bounds = np.array([each for row in rows for each in row], np.int64).reshape(-1, 2)
    origins = input.starts.repeat(lengths)
    return bounds[:, 0] + origins, bounds[:, 1] + origins, splits_of(lengths)


def _split(input: Strings, delimiter: bytes, kept: bytes) -> Pieces:
    simple = class_pattern(delimiter)
    if simple is None or simple.can_be_empty or not simple.is_group:
        return _split_by_re2(input, delimiter, kept)
    data, starts, ends = input.spans
    cut_starts, cut_ends, cut_splits, declined = simple.native.find(data, starts, ends, False)
    is_kept = static_regex_full_match(Strings(data, cut_starts, cut_ends), pattern=kept)
    if declined.size:
        ends = ends.copy()
        ends[declined] = starts[declined]
    starts, ends, splits = splicing.split_around(
        starts, ends, cut_starts, cut_ends, cut_splits, is_kept.view(np.uint8)
    )
    if not declined.size:
        return starts, ends, splits
    more_starts, more_ends, more_splits = _split_by_re2(input[declined], delimiter, kept)
    lengths = lengths_of(splits)
    lengths[declined] = lengths_of(more_splits)
    places = splits[declined].repeat(lengths[declined])
    starts, ends = np.insert(starts, places, more_starts), np.insert(ends, places, more_ends)
    return starts, ends, splits_of(lengths)


@kernel("RegexSplitWithOffsets")
def regex_split(
    input: Strings, delimiter: Strings, kept: Strings, *, keywords: Attrs
) -> tuple[Strings, Offsets, Offsets, Offsets]:
    patterns = scalar(delimiter, "delim_regex_pattern"), scalar(kept, "keep_delim_regex_pattern")
    input = input.reshape(-1)
    if not keywords.get(PAST_NUL_ATTR):
        starts, ends, splits = text.split_at_separator(*input.spans, b"\0", 1)
        input = Strings(input.data, starts, ends)[splits[:-1]]
    pieces = _split(input, *patterns)
    return *_located(input, pieces), pieces[2]


block_rule("RegexSplitWithOffsets")(by_string(_VALUES, _VALUES, _VALUES, _SPLITS))


@kernel("TFText>WhitespaceTokenizeWithOffsetsV2")
def whitespace_tokenize(input: Strings, config: Strings) -> tuple[Strings, Offsets, Array, Array]:
    Shape(input.shape).with_rank(1, "input_values")
    bits = np.frombuffer(scalar(config, "input_config"), np.uint8)
    pieces = code_points.split_at_characters(*input.spans, bits)
    tokens, starts, ends = _located(input, pieces)
    return tokens, pieces[2], starts.astype(np.int32), ends.astype(np.int32)


block_rule("TFText>WhitespaceTokenizeWithOffsetsV2")(by_string(_VALUES, _SPLITS, _VALUES, _VALUES))


@kernel("UnicodeScriptTokenizeWithOffsets")
def script_tokenize(
    codes: Array, input_splits: Array, *, keep_whitespace: bool, Tsplits: DType[Any]
) -> tuple[Array, Array, Offsets, Offsets, Array]:
    splits = checked_splits(codes, input_splits, "input_splits")
    scripts, is_space = characters.tokenizer_scripts_of(codes), characters.are_spaces(codes)
    opens = np.zeros(len(codes) + 1, np.bool)
    opens[1:-1] = scripts[1:] != scripts[:-1]
    if keep_whitespace:
        opens[1:-1] |= is_space[1:] != is_space[:-1]
    opens[splits] = True
    # A token is what a run of one script keeps, so spaces inside a run of punctuation join it.
    kept = np.flatnonzero(~is_space | keep_whitespace)
    runs = opens.cumsum()[kept]
    inner = np.append(np.flatnonzero(np.diff(runs, prepend=0)), len(kept))
    starts, ends = kept[inner[:-1]], kept[inner[1:] - 1] + 1
    outer = np.searchsorted(starts, splits)
    origins = splits[:-1].repeat(lengths_of(outer))
    dtype = Tsplits.numpy
    return codes[kept], inner.astype(dtype), starts - origins, ends - origins, outer.astype(dtype)


@block_rule("UnicodeScriptTokenizeWithOffsets")
def _script_tokenize_on_block(run: Kernel, codes: Batched, splits: Batched) -> Any:
    if (rows := joined_rows(codes, splits, count_of([codes, splits]))) is None:
        return None
    values, inner, starts, ends, outer = run(rows.values, rows.splits)
    tokens = outer[rows.owners].astype(np.int64)
    return (
        Jagged(values, inner[tokens].astype(np.int64)),
        own_splits(inner, tokens),
        Jagged(starts, tokens),
        Jagged(ends, tokens),
        own_splits(outer, rows.owners),
    )
