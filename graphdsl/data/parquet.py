"""Decides, from the footers of Parquet files, what `from_parquet` reads and gives."""

from __future__ import annotations

import json
from collections.abc import Mapping, Sequence
from itertools import pairwise
from typing import Any, NamedTuple

from graphdsl.data import elements
from graphdsl.data.tables import expect_distinct, listed_names, nested, unknown_name
from graphdsl.executor.formats.indexed.arrow_columns import Leaf
from graphdsl.executor.formats.indexed.parquet import Footer, expect_leaves
from graphdsl.executor.provenance.stamps import for_each_file
from graphdsl.ops_defs import errors, tensors
from graphdsl.ops_defs.dtypes import STRING
from graphdsl.ops_defs.filesystem.files import display_path
from graphdsl.ops_defs.tensors import Tensor
from graphdsl.values.ragged import RaggedSpec
from graphdsl.values.specs import Spec, TensorSpec


class ParquetPlan(NamedTuple):
    """The element's spec, and the inputs and attrs of a `ParquetDataset`."""

    spec: dict[str, Any]
    defaults: list[Tensor]
    attrs: dict[str, Any]
    ranges: dict[str, Any]  # the attrs that hold for just these files


class _Layout(NamedTuple):
    leaves: list[Leaf]
    splits: list[int]  # of its row groups


def _layout_of(path: bytes) -> _Layout:
    footer = Footer(path)
    return _Layout(footer.leaves, footer.splits.tolist())


def plan_parquet(
    paths: Sequence[bytes], select: Sequence[str] | None, defaults: Mapping[str, Any] | None
) -> ParquetPlan:
    defaults = {} if defaults is None else defaults
    if not isinstance(defaults, Mapping):
        raise errors.InvalidArgumentError(
            f"defaults must be a dict from column names to values, but is {defaults!r:.80}"
        )
    layouts = for_each_file(_layout_of, paths, paths)
    leaves = known = _all_leaves(layouts)
    if select is not None:
        chosen = (x for name in listed_names(select, "select") for x in _named(name, known))
        leaves = list(dict.fromkeys(chosen))
    if not leaves:
        raise errors.InvalidArgumentError("there is no column to read; select at least one")
    for path, layout in zip(paths, layouts, strict=True):
        names = {leaf.path for leaf in leaves}
        expect_distinct([x for x in layout.leaves if x.path in names], display_path(path))
        expect_leaves(display_path(path), layout.leaves, leaves)
    given = {leaf: value for name, value in defaults.items() for leaf in _named(name, known)}
    spec = nested((leaf.path, _spec_of(leaf)) for leaf in leaves)
    leaves = sorted(leaves, key=lambda leaf: leaf.path)  # as a nest is flattened
    columns = [json.dumps([x.path, x.dims, x.unit, x in given]) for x in leaves]
    spans = [(file, *ends) for file, x in enumerate(layouts) for ends in pairwise(x.splits)]
    return ParquetPlan(
        spec,
        [_default(leaf, given.get(leaf, [])) for leaf in leaves],
        {"columns": columns, **elements.element_attrs(spec)},
        {"lengths": [x.splits[-1] for x in layouts], "spans": [n for x in spans for n in x]},
    )


def _all_leaves(layouts: Sequence[_Layout]) -> list[Leaf]:
    """A column takes its type from the first file in which it holds more than nulls."""
    by_path: dict[tuple[str, ...], Leaf] = {}
    for layout in layouts:
        for leaf in layout.leaves:
            if leaf.path not in by_path or (by_path[leaf.path].dtype is None and leaf.dtype):
                by_path[leaf.path] = leaf
    outer = {path[:n] for path in by_path for n in range(len(path))}
    return [
        leaf._replace(dtype=leaf.dtype or STRING)
        for leaf in by_path.values()
        if leaf.path not in outer
    ]


def _named(name: str, leaves: Sequence[Leaf]) -> list[Leaf]:
    """A name stands for a column with all its fields, or, with dots, for a field."""

    def names_of(leaf: Leaf) -> list[str]:
        return [".".join(leaf.path[: n + 1]) for n in range(len(leaf.path))]

    if not (found := [leaf for leaf in leaves if name in names_of(leaf)]):
        known = dict.fromkeys(each for leaf in leaves for each in names_of(leaf))
        raise unknown_name(str(name), list(known), "column")
    return found


def _spec_of(leaf: Leaf) -> Spec:
    assert leaf.dtype is not None
    if leaf.outer_rank > 1:
        return RaggedSpec(leaf.dtype, leaf.shape, leaf.outer_rank - 1)
    return TensorSpec(leaf.dtype, leaf.shape)


def _default(leaf: Leaf, value: Any) -> Tensor:
    assert leaf.dtype is not None
    if isinstance(value, (list, tuple)) and not value:
        return tensors.zeros([0], leaf.dtype)
    try:
        if (default := tensors.from_python(value, leaf.dtype)).ndim:
            raise errors.InvalidArgumentError("wanted one value, or [] for a list")
    except errors.InvalidArgumentError as error:
        what = f"the default of {errors.quote(leaf.name)}, which is {leaf}"
        raise errors.InvalidArgumentError(f"{what}: {error.message}") from None
    return default
