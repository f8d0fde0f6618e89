"""Crosses features. A block's matrices are crossed as one, with their rows end to end."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from graphdsl.executor.blocks.block_sizing import expect_room
from graphdsl.executor.blocks.columns import Column, Dense, Jagged
from graphdsl.executor.blocks.rules import Batched, count_of, is_uniform
from graphdsl.executor.kernels.arrays.views import rows_in, tidied
from graphdsl.executor.kernels.sparse.parts import (
    block_parts,
    check_parts,
    rows_end_to_end,
)
from graphdsl.executor.kernels.strings.spans import join_entries
from graphdsl.executor.native import hashes, text
from graphdsl.executor.registry import Kernel, block_rule, kernel
from graphdsl.ops_defs.dtypes import STRING, DType
from graphdsl.ops_defs.families.sparse.crosses import common_height, expect_salt
from graphdsl.ops_defs.rows import counted_from, greatest_of_rows, lengths_of, row_ids, splits_of
from graphdsl.ops_defs.shapes import ShapeError
from graphdsl.ops_defs.strings import Offsets, Strings
from graphdsl.ops_defs.tensors import Array, Tensor, scalar

_ALL_BUCKETS = np.iinfo(np.int64).max
_MOST_CROSSES = 2.0**56  # more would fit in no memory, and counting them would overflow


class Feature(NamedTuple):
    """Row `i` has the next `lengths[i]` of the values."""

    values: Tensor
    lengths: Offsets
    is_dense: bool = False


# Gives the value of each combination, from the features and each one's pick for it.
Pick: TypeAlias = Offsets | slice
Combine: TypeAlias = Callable[[Sequence[Feature], Sequence[Pick]], Tensor]


def dense_feature(matrix: Tensor) -> Feature:
    return Feature(matrix.reshape(-1), np.full(len(matrix), matrix.shape[1]), is_dense=True)


def expect_matrices(
    indices: Sequence[Array],
    values: Sequence[Tensor],
    shapes: Sequence[Array],
    dense: Sequence[Tensor],
) -> list[int]:
    """The numbers of rows of the sparse and the dense inputs."""
    for parts in zip(indices, values, shapes, strict=True):
        check_parts(*parts)
    found = [each.tolist() for each in shapes] + [each.shape for each in dense]
    for sizes in found:
        if len(sizes) != 2 or sizes[0] < 0:
            raise ShapeError(f"each input of a cross must be a matrix, but one is {list(sizes)}")
    return [sizes[0] for sizes in found]


def crossed(features: Sequence[Feature], combine: Combine) -> tuple[Tensor, Offsets]:
    """The values of all combinations, and their splits. The last feature varies fastest."""
    lengths = np.array([each.lengths for each in features] or [np.zeros(0, np.int64)], np.int64)
    if (lengths == 1).all():
        height = lengths.shape[1]
        return combine(features, [slice(height)] * len(features)), np.arange(height + 1)
    if (total := lengths.prod(0, np.float64).sum()) > _MOST_CROSSES:
        raise MemoryError(f"cannot hold {total:.0f} crosses")
    expect_room(int(total) * 8)
    splits = splits_of(counts := lengths.prod(0))
    rows, rest = row_ids(counts), counted_from(0, splits)
    picks: list[Pick] = []
    for own in lengths[::-1]:
        rest, place = np.divmod(rest, own[rows])
        picks.insert(0, splits_of(own)[rows] + place)
    return combine(features, picks), splits


def _joined_with(separator: bytes) -> Combine:
    def as_text(values: Tensor) -> Strings:
        if isinstance(values, Strings):
            return values
        return Strings.from_offsets(*text.format_integers(values))

    def combine(features: Sequence[Feature], picks: Sequence[Pick]) -> Strings:
        parts = [as_text(each.values)[pick] for each, pick in zip(features, picks, strict=True)]
        return join_entries(*parts, separator=separator) if parts else Strings.of([])

    return combine


def _plain_hashes(feature: Feature) -> Array:
    """A number is its own hash."""
    values = feature.values
    found: Array = hashes.fingerprints(*values.spans) if isinstance(values, Strings) else values
    return found.view(np.uint64)


def _hashed(buckets: int, key: int | None, hash_all: Callable[[Feature], Array]) -> Combine:
    def combine(features: Sequence[Feature], picks: Sequence[Pick]) -> Array:
        rows = [hash_all(each)[pick] for each, pick in zip(features, picks, strict=True)]
        if not rows:
            return np.zeros(0, np.int64)
        if key is not None:
            rows.insert(0, np.full(len(rows[0]), key % 2**64, np.uint64))
        return hashes.crossed_buckets(np.array(rows), buckets if buckets > 0 else _ALL_BUCKETS)

    return combine


def combine_for(dtype: DType[Any], attrs: Mapping[str, Any]) -> Combine:
    """As in TensorFlow, the output's dtype decides, and `hashed_output` is not looked at."""
    if dtype is STRING:
        return _joined_with(b"_X_")
    return _hashed(attrs["num_buckets"], attrs["hash_key"], _plain_hashes)


def _salted(
    attrs: Mapping[str, Any], num_buckets: Array, strong_hash: Array, salt: Array
) -> Combine:
    expect_salt(salt.size)
    is_strong = scalar(strong_hash, "strong_hash")

    def hash_all(feature: Feature) -> Array:
        if feature.is_dense and not is_strong:
            return _plain_hashes(feature)
        values = feature.values
        if not isinstance(values, Strings):  # TensorFlow hashes only a number's low four bytes
            data = values.astype("<u4").view(np.uint8)
            values = Strings.from_offsets(data, np.arange(0, len(data) + 1, 4))
        if is_strong:
            return hashes.sip_hashes(*values.spans, *salt.ravel().tolist())
        return hashes.fingerprints(*values.spans)

    return _hashed(scalar(num_buckets, "num_buckets"), None, hash_all)


def _separated(attrs: Mapping[str, Any], sep: Strings) -> Combine:
    return _joined_with(scalar(sep, "sep"))


def _sparse_feature(rows: Array, values: Tensor, height: int) -> Feature:
    """As in TensorFlow, the entries end at the first that is out of order or in no row."""
    strays = (np.diff(rows, prepend=0) < 0) | (rows >= height)
    kept = rows[: strays.argmax()] if strays.any() else rows
    return Feature(values, np.bincount(kept, minlength=height))


def _indices_of(rows: Offsets, splits: Offsets) -> Array:
    """For values that have these splits, in rows that have these numbers."""
    if splits[-1] == len(rows) and (lengths_of(splits) == 1).all():
        return np.column_stack([rows, np.zeros_like(rows)])
    return np.column_stack([rows.repeat(lengths_of(splits)), counted_from(0, splits)])


def block_features(
    count: int, sparse: Sequence[Sequence[Batched]], dense: Sequence[Batched]
) -> list[tuple[Feature, Offsets]] | None:
    """Each sparse and dense input over all rows of a block, and each element's span of those."""
    found = []
    for each in zip(*sparse, strict=True):
        parts = block_parts(each, count)
        if parts is None or parts[2].element_shape != (2,):
            return None
        if (ids := rows_end_to_end(parts)) is None or (lengths_of(ids[0]) < 0).any():
            return None
        found.append((Feature(parts[1].values, np.bincount(ids[0], minlength=ids[1][-1])), ids[1]))
    for matrix in dense:
        rows = rows_in(matrix, count)
        if rows is None or rows.values.ndim != 2:
            return None
        found.append((dense_feature(rows.values), rows.splits))
    return found


def have_same_rows(found: Sequence[tuple[Feature, Offsets]]) -> bool:
    return all(np.array_equal(splits, found[0][1]) for _, splits in found[1:])


def _register(name: str, combine_of: Callable[..., Combine]) -> None:
    """`combine_of` takes the attrs and the inputs that follow the features."""

    @kernel(name)
    def cross(*inputs: Any, keywords: Mapping[str, Any]) -> tuple[Tensor, ...]:
        indices, values, shapes, dense, *others = inputs
        height = common_height(expect_matrices(indices, values, shapes, dense)) or 0
        features = [
            _sparse_feature(a[:, 0], b, height) for a, b in zip(indices, values, strict=True)
        ]
        features += map(dense_feature, dense)
        result, splits = crossed(features, combine_of(keywords, *others))
        shape = np.array([height, lengths_of(splits).max(initial=0)])
        return _indices_of(np.arange(height), splits), result, shape

    @block_rule(name)
    def cross_on_block(
        run: Kernel, *inputs: Any, keywords: Mapping[str, Any]
    ) -> tuple[Column, ...] | None:
        if not is_uniform(others := [*inputs[4:]]):
            return None
        count = count_of(each for listed in inputs[:4] for each in listed)
        if not (found := block_features(count, inputs[:3], inputs[3])) or not have_same_rows(found):
            return None
        result, splits = crossed([each for each, _ in found], combine_of(keywords, *others))
        row_splits = found[0][1]
        widths = greatest_of_rows(lengths_of(splits), row_splits)
        shapes = np.column_stack([lengths_of(row_splits), widths])
        indices, own = _indices_of(counted_from(0, row_splits), splits), splits[row_splits]
        return tidied(Jagged(indices, own)), tidied(Jagged(result, own)), Dense(shapes)


_register("SparseCross", lambda attrs: combine_for(attrs["out_type"], attrs))
_register("SparseCrossV2", _separated)
_register("SparseCrossHashed", _salted)
