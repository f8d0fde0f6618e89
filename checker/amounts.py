"""How many elements a dataset can have, and how much memory a stage's buffer takes."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from graphdsl.checker.pipelines import CACHES, MAPS, UNCHANGING, Pipelines, source_of
from graphdsl.checker.typed_graph import TypedNode
from graphdsl.ops_defs import traits
from graphdsl.ops_defs.catalog import declared_ops, names_with
from graphdsl.ops_defs.families.datasets.handles import DatasetType
from graphdsl.ops_defs.families.datasets.shuffles import WHOLE_DATASET
from graphdsl.ops_defs.ir import Site
from graphdsl.ops_defs.types import TensorType

BUFFERING = tuple(
    name
    for name in sorted({*names_with(traits.PassesOn), *names_with(traits.Shuffles)})
    if name in CACHES or "buffer_size" in declared_ops()[name].inputs
)
_NEVER_LONGER = {*names_with(traits.OneToOne), *names_with(traits.Drops)}


class Bound(NamedTuple):
    """A dataset has no more than `most` elements, because of the node at `origin`."""

    most: int
    origin: Site


def bound_of(pipelines: Pipelines, dataset: DatasetType | None) -> Bound | None:
    """The lowest bound on a dataset's length that its stages show."""
    bounds = []
    for node in pipelines.line(dataset):
        if dataset is None or dataset.cardinality >= 0 or node.op not in _NEVER_LONGER:
            break
        count = node.scalar("count") if node.op == "TakeDataset" else None
        if count is not None and count >= 0:
            bounds.append(Bound(count, node.site))
        dataset = source_of(node)
    if dataset is not None and dataset.cardinality >= 0:
        bounds.append(Bound(dataset.cardinality, dataset.origin))
    elif (window := pipelines.window_of(dataset)) and (size := window.scalar("size")):
        bounds.append(Bound(size, window.site))
    elif dataset is not None and not dataset.is_either and pipelines.maker(dataset) is None:
        bounds += _group_size(pipelines, dataset)
    return min(bounds, key=lambda each: each.most, default=None)


def _group_size(pipelines: Pipelines, group: DatasetType) -> Iterator[Bound]:
    """The size of the windows that `group_by_window` gives its function, if it is a constant."""
    for node in pipelines.typed.nodes("GroupByWindowDataset"):
        for callee in pipelines.typed.callees(node) if node.site == group.origin else ():
            is_sizing = callee.function_name == node.attrs["window_size_func"].name
            if is_sizing and (size := callee.results[0].value) is not None:
                yield Bound(size.item(), node.site)


class Buffer(NamedTuple):
    """The elements that a stage holds when it is full.

    Attributes:
        element_bytes: those of the components whose size is known.
        is_exact: whether that is all of them.
        origin: the stage that makes the elements.
    """

    length: int
    element_bytes: int
    is_exact: bool
    origin: Site

    @property
    def total_bytes(self) -> int:
        return self.length * self.element_bytes

    def __str__(self) -> str:
        held = f"{self.length:,} element{'' if self.length == 1 else 's'}"
        if not self.element_bytes and not self.is_exact:
            return f"{held} of unknown size"
        return f"{held} in {'' if self.is_exact else 'over '}{show_bytes(self.total_bytes)}"


def buffer_of(pipelines: Pipelines, node: TypedNode) -> Buffer | None:
    """That of a shuffle, a prefetch or a cache in memory, if its length is known."""
    if node.op not in BUFFERING or (source := source_of(node)) is None:
        return None
    if node.op not in CACHES:
        length = node.scalar("buffer_size")
    else:
        length = WHOLE_DATASET if node.scalar("filename") == b"" else None
    bound = bound_of(pipelines, source)
    if length == WHOLE_DATASET and bound:
        length = bound.most
    if length is None or length < 0:
        return None
    made = [each for each in pipelines.line(source) if each.op not in UNCHANGING]
    rows = _batch_size(pipelines, next((each for each in made if each.op not in MAPS), None))
    sizes = [_bytes_of(each, rows) for each in source.elements]
    return Buffer(
        min(length, bound.most) if bound else length,
        sum(filter(None, sizes)),
        None not in sizes,
        made[0].site if made else source.origin,
    )


def _batch_size(pipelines: Pipelines, node: TypedNode | None) -> int | None:
    if node is None or not (size := node.scalar("batch_size")):
        return None
    bound = bound_of(pipelines, source_of(node))
    return int(min(size, bound.most) if bound else size)


def _bytes_of(found: TensorType, rows: int | None) -> int | None:
    """`rows` stands for an unknown first size, which a batch that may be short has."""
    shape = found.shape
    if shape.rank and shape[0] is None:
        shape = shape[1:].prepend(rows)
    if shape.size is None or found.dtype.numpy.kind == "O":
        return None
    return shape.size * found.dtype.numpy.itemsize


def show_bytes(count: int) -> str:
    """A size with three digits, such as `12.6 MB`."""
    size = float(count)
    for unit in ("B", "kB", "MB", "GB", "TB"):
        if size < 999.5:
            return f"{size:.3g} {unit}"
        size /= 1000
    return f"{size:,.0f} PB"
