"""Crosses ragged, sparse and dense features into a ragged tensor."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from graphdsl.executor.blocks.columns import Column, Jagged
from graphdsl.executor.blocks.rules import Batched, as_column, count_of
from graphdsl.executor.kernels.ragged.splits import (
    lengths_and_values,
    own_splits,
)
from graphdsl.executor.kernels.sparse.crosses import (
    Feature,
    block_features,
    combine_for,
    crossed,
    dense_feature,
    expect_matrices,
    have_same_rows,
)
from graphdsl.executor.registry import Kernel, block_rule, kernel
from graphdsl.ops_defs.families.sparse.crosses import common_height
from graphdsl.ops_defs.rows import check_splits, lengths_of
from graphdsl.ops_defs.shapes import Shape
from graphdsl.ops_defs.strings import Offsets
from graphdsl.ops_defs.tensors import Array, Tensor


def _crossed(features: Sequence[Feature], attrs: Mapping[str, Any]) -> tuple[Tensor, Offsets]:
    """The features are the ragged ones, then the sparse ones, then the dense ones."""
    order = attrs["input_order"]
    places = np.argsort([b"RSD".index(letter) for letter in order], kind="stable").argsort()
    return crossed([features[at] for at in places], combine_for(attrs["out_values_type"], attrs))


@kernel("RaggedCross")
def _cross(*inputs: Sequence[Any], keywords: Mapping[str, Any]) -> tuple[Tensor, Array]:
    ragged_values, ragged_splits, indices, values, shapes, dense = inputs
    features = []
    for flat, splits in zip(ragged_values, ragged_splits, strict=True):
        check_splits(splits, Shape(flat.shape).with_rank(1, "each of ragged_values")[0])
        features.append(Feature(flat, lengths_of(splits)))
    heights = [len(each.lengths) for each in features]
    height = common_height(heights + expect_matrices(indices, values, shapes, dense)) or 0
    for places, flat in zip(indices, values, strict=True):
        # As in TensorFlow, an entry that is out of order stays in the row before it.
        rows = np.maximum.accumulate(places[:, 0].clip(0))
        features.append(Feature(flat, np.bincount(rows[rows < height], minlength=height)))
    result, splits = _crossed([*features, *map(dense_feature, dense)], keywords)
    return result, splits.astype(keywords["out_row_splits_type"].numpy, copy=False)


@block_rule("RaggedCross")
def _cross_on_block(
    run: Kernel, *inputs: Sequence[Batched], keywords: Mapping[str, Any]
) -> tuple[Column, Column] | None:
    count, found = count_of(each for listed in inputs for each in listed), []
    for flat, splits in zip(*inputs[:2], strict=True):
        parts = lengths_and_values([splits], as_column(flat, count))
        if parts is None or parts[1].values.ndim != 1:
            return None
        found.append((Feature(parts[1].values, parts[0].values), parts[0].splits))
    others = block_features(count, inputs[2:5], inputs[5])
    if others is None or not have_same_rows(found := found + others):
        return None
    (result, splits), row_splits = _crossed([each for each, _ in found], keywords), found[0][1]
    typed = splits.astype(keywords["out_row_splits_type"].numpy, copy=False)
    return Jagged(result, splits[row_splits]), own_splits(typed, row_splits)
