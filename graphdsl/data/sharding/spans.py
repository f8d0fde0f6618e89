"""Splits the ranges of files that a source of known length reads."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from graphdsl.data.sharding.wishes import Split
from graphdsl.ops_defs.rows import splits_of


def share_of_spans(flat: Sequence[int], split: Split) -> tuple[int, ...]:
    """Whole spans in turn. With too few of those, or by record, even stretches of elements."""
    spans = np.array(flat, np.int64).reshape(-1, 3)
    spans = spans[spans[:, 1] < spans[:, 2]]
    if len(spans) >= split.count and not split.by_record:
        return tuple(spans[split.index :: split.count].ravel().tolist())
    files, starts, stops = spans.T
    splits = splits_of(stops - starts)
    first, last = (int(splits[-1]) * n // split.count for n in (split.index, split.index + 1))
    bounds = [starts + np.clip(at - splits[:-1], 0, stops - starts) for at in (first, last)]
    own = np.stack([files, *bounds], axis=1)[bounds[0] < bounds[1]]
    return tuple(own.ravel().tolist())
