"""Cuts the rows of segments to a total length."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from graphdsl.executor.blocks.columns import Column, Jagged
from graphdsl.executor.blocks.rules import Batched, count_of
from graphdsl.executor.kernels.strings.rows import Output, checked_splits, dealt_out, joined_rows
from graphdsl.executor.registry import Kernel, block_rule, kernel
from graphdsl.ops_defs.dtypes import DType
from graphdsl.ops_defs.rows import lengths_of
from graphdsl.ops_defs.shapes import ShapeError
from graphdsl.ops_defs.strings import Offsets
from graphdsl.ops_defs.tensors import Array, Tensor, scalar


def _shares(lengths: Offsets, budget: int) -> Offsets:
    """What each segment, a row of `lengths`, gets if all take one item in turn."""
    # After `rounds` whole rounds the k shortest are used up, and the others have that many each.
    ascending = np.sort(lengths, axis=0)
    others = np.arange(len(lengths), 0, -1)[:, np.newaxis]
    rounds = ((budget - (ascending.cumsum(0) - ascending)) // others).max(0)
    shares = np.minimum(lengths, rounds)
    wants_more = shares < lengths
    result: Offsets = shares + (wants_more & (wants_more.cumsum(0) <= budget - shares.sum(0)))
    return result


@kernel("TFText>RoundRobinTrim")
def round_robin_trim(
    max_length: Array, values: Sequence[Tensor], splits: Sequence[Array], *, Tsplits: DType[Any]
) -> tuple[list[Tensor], list[Array]]:
    segments = [
        Jagged(each, checked_splits(each, own, "input_row_splits"))
        for each, own in zip(values, splits, strict=True)
    ]
    if len(set(counts := [len(each) for each in segments])) > 1:
        raise ShapeError(f"the segments must have equally many rows, but have {counts}")
    budget = max(scalar(max_length, "max_sequence_length"), 0)
    shares = _shares(np.array([lengths_of(each.splits) for each in segments]), budget)
    kept = [each.spans(each.splits[:-1], own) for each, own in zip(segments, shares, strict=True)]
    return [each.values for each in kept], [each.splits.astype(Tsplits.numpy) for each in kept]


@block_rule("TFText>RoundRobinTrim")
def _trim_on_block(
    run: Kernel, max_length: Batched, values: list[Batched], splits: list[Batched]
) -> Any:
    if isinstance(max_length, Column):
        return None
    count = count_of([*values, *splits])
    found = [joined_rows(*pair, count) for pair in zip(values, splits, strict=True)]
    rows = [each for each in found if each is not None]
    if len(rows) < len(found) or not all(np.array_equal(r.owners, rows[0].owners) for r in rows):
        return None
    results = run(max_length, [each.values for each in rows], [each.splits for each in rows])
    outputs, owners = (Output.VALUES, Output.SPLITS), rows[0].owners
    columns = [dealt_out(pair, outputs, owners) for pair in zip(*results, strict=True)]
    return [each[0] for each in columns], [each[1] for each in columns]
