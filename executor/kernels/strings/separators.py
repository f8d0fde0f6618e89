"""Cuts strings into a sparse matrix of pieces, at a separator or at delimiters."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import attrs
import numpy as np

from graphdsl.executor.blocks.columns import Column, Dense, Jagged, as_jagged
from graphdsl.executor.blocks.rules import Batched
from graphdsl.executor.native import text
from graphdsl.executor.registry import Kernel, block_rule, kernel_factory
from graphdsl.ops_defs.row_numbers import counted
from graphdsl.ops_defs.rows import counted_from, row_ids
from graphdsl.ops_defs.shapes import Shape
from graphdsl.ops_defs.strings import Offsets, Strings
from graphdsl.ops_defs.tensors import Array, scalar

Pieces = tuple[Offsets, Offsets, Offsets]  # starts, ends and row splits


@attrs.frozen
class _Splitter:
    """The kernel of either form of split. `option` is its one attr."""

    cut: Callable[..., Pieces]
    option: int

    def pieces(self, input: Strings, separator: Strings) -> Jagged:
        Shape(input.shape).with_rank(1, "input")
        starts, ends, splits = self.cut(*input.spans, scalar(separator, "sep"), self.option)
        return Jagged(Strings(input.data, starts, ends), splits)

    def __call__(self, input: Strings, separator: Strings) -> tuple[Array, Strings, Array]:
        pieces = self.pieces(input, separator)
        shape = np.array([input.size, pieces.lengths.max(initial=0)], np.int64)
        return _sparse_indices(pieces, np.arange(input.size)), pieces.values, shape


def _sparse_indices(pieces: Jagged, rows: Offsets | None) -> Array:
    """Each piece's row and column. `rows` numbers the strings; without it, all are row 0."""
    lengths, zeros = pieces.lengths, np.zeros(len(pieces), np.int64)
    numbers = counted(zeros if rows is None else rows, lengths, 0), counted(zeros, lengths, 1)
    return np.array(numbers).T


@kernel_factory("StringSplit")
def string_split(*, skip_empty: bool) -> Kernel:
    return _Splitter(text.split_at_delimiters, skip_empty)


@kernel_factory("StringSplitV2")
def string_split_v2(*, maxsplit: int) -> Kernel:
    return _Splitter(text.split_at_separator, maxsplit)


@block_rule("StringSplit", "StringSplitV2")
def _split_on_block(run: _Splitter, input: Batched, separator: Batched) -> Any:
    if isinstance(separator, Column) or (strings := as_jagged(input)) is None:
        return None
    pieces = run.pieces(strings.values, separator)
    shapes = np.zeros((len(strings), 2), np.int64)
    shapes[:, 0] = counts = strings.lengths
    if (counts == 1).all():  # as when a scalar is split
        rows, splits, shapes[:, 1] = None, pieces.splits, pieces.lengths
    else:
        owners, splits = row_ids(counts), pieces.splits[strings.splits]
        rows = counted_from(0, strings.splits)
        np.maximum.at(shapes[:, 1], owners, pieces.lengths)
    indices = _sparse_indices(pieces, rows)
    return Jagged(indices, splits), Jagged(pieces.values, splits), Dense(shapes)
