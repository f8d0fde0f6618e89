"""Combining the slices that have the same id. In a block, each element gets ids of its own."""

from __future__ import annotations

from typing import Any

import numpy as np

from graphdsl.executor.blocks.columns import Column, Jagged
from graphdsl.executor.blocks.rules import Batched, count_of
from graphdsl.executor.kernels.arrays.paired_rows import paired_rows
from graphdsl.executor.kernels.arrays.views import numbers_of, tidied
from graphdsl.executor.kernels.math.arithmetic import truncate_div_integers
from graphdsl.executor.registry import Kernel, block_rule, kernel
from graphdsl.ops_defs.dtypes import finite_range
from graphdsl.ops_defs.families.math.segments import expect_segments, segments_shape, sorted_count
from graphdsl.ops_defs.rows import splits_of
from graphdsl.ops_defs.shapes import Shape
from graphdsl.ops_defs.tensors import Array, scalar, widened

_COMBINERS: dict[str, np.ufunc] = {
    "Sum": np.add,
    "Prod": np.multiply,
    "Max": np.maximum,
    "Min": np.minimum,
}


def combined_runs(combine: np.ufunc, rows: Array, ids: Array) -> tuple[Array, Array]:
    """Where each run of equal ids starts, and its rows combined. The ids are sorted, from 0 up."""
    starts = np.flatnonzero(np.diff(ids, prepend=-1))
    return starts, combine.reduceat(rows, starts, dtype=rows.dtype)


def run_lengths(starts: Array, rows: Array) -> Array:
    """They broadcast against the combined rows."""
    return np.diff(starts, append=len(rows)).reshape(-1, *[1] * (rows.ndim - 1))


def _sorted(combine: np.ufunc, *, averages: bool = False) -> Kernel:
    def run(data: Array, segment_ids: Array) -> Array:
        count = sorted_count(segment_ids)
        segments_shape(Shape(data.shape), Shape(segment_ids.shape), count)
        results = np.full((count, *data.shape[1:]), combine.identity or 0, data.dtype)
        starts, totals = combined_runs(combine, widened(data), segment_ids)
        if averages:
            divide = truncate_div_integers if data.dtype.kind in "iu" else np.divide
            totals = divide(totals, run_lengths(starts, data).astype(totals.dtype))
        results[segment_ids[starts]] = totals
        return results

    return run


def _start(combine: np.ufunc, dtype: np.dtype[Any]) -> Any:
    if combine.identity is not None:
        return combine.identity
    return finite_range(dtype)[combine is np.minimum]


def _unsorted(combine: np.ufunc) -> Kernel:
    def run(data: Array, segment_ids: Array, num_segments: Array) -> Array:
        count = scalar(num_segments, "num_segments")
        segments_shape(Shape(data.shape), Shape(segment_ids.shape), count)
        dims = (count, *data.shape[segment_ids.ndim :])
        results = np.full(dims, _start(combine, data.dtype), data.dtype)
        if data.size:
            expect_segments(segment_ids, count)
            kept = segment_ids >= 0
            combine.at(results, segment_ids[kept], data[kept])
        return results

    return run


def _sorted_on_block(run: Kernel, data: Batched, segment_ids: Batched) -> Column | None:
    rows = paired_rows(segment_ids, data, count_of([data, segment_ids]))
    if rows is None or rows.keys.ndim != 1 or rows.keys.min(initial=0) < 0:
        return None
    splits = splits_of(rows.greatest_keys() + 1)
    return tidied(Jagged(run(rows.values, rows.keys + rows.spread(splits[:-1])), splits))


def _unsorted_on_block(
    run: Kernel, data: Batched, segment_ids: Batched, num_segments: Batched
) -> Column | None:
    count = count_of([data, segment_ids, num_segments])
    rows, sizes = paired_rows(segment_ids, data, count), numbers_of(num_segments, count)
    if rows is None or sizes is None or (rows.greatest_keys() >= sizes).any():
        return None
    splits = splits_of(sizes)
    ids = np.where(rows.keys < 0, -1, rows.keys + rows.spread(splits[:-1]))
    return tidied(Jagged(run(rows.values, ids, splits[-1]), splits))


for _name, _combine in _COMBINERS.items():
    kernel(f"Segment{_name}")(_sorted(_combine))
    kernel(f"UnsortedSegment{_name}")(_unsorted(_combine))
    block_rule(f"Segment{_name}")(_sorted_on_block)
    block_rule(f"UnsortedSegment{_name}")(_unsorted_on_block)
kernel("SegmentMean")(_sorted(np.add, averages=True))
block_rule("SegmentMean")(_sorted_on_block)
