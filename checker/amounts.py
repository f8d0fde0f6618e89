"""How many elements a dataset can have, and how much memory a stage's buffer takes."""

from __future__ import annotations

from typing import NamedTuple

from graphdsl.checker.pipelines import BATCHES, CACHES, UNCHANGING, Pipelines, source_of
from graphdsl.checker.typed_graph import TypedNode
from graphdsl.ops_defs import traits
from graphdsl.ops_defs.catalog import declared_ops, names_with
from graphdsl.ops_defs.families.datasets.handles import DatasetType
from graphdsl.ops_defs.families.datasets.shuffles import WHOLE_DATASET
from graphdsl.ops_defs.ir import Site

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
    return min(bounds, key=lambda each: each.most, default=None)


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
    maker, elements, rows = _maker_of_elements(pipelines, source), source, 1
    # A batch that may be short does not show its size in its type.
    if maker and maker.op in BATCHES and (size := maker.scalar("batch_size")):
        unbatched = source_of(maker)
        known = bound_of(pipelines, unbatched)
        elements, rows = unbatched or source, min(size, known.most) if known else size
    sizes = [
        None if each.shape.size is None or each.dtype.numpy.kind == "O"
        else each.shape.size * each.dtype.numpy.itemsize
        for each in elements.elements
    ]  # fmt: skip
    return Buffer(
        min(length, bound.most) if bound else length,
        rows * sum(filter(None, sizes)),
        None not in sizes,
        maker.site if maker else source.origin,
    )


def _maker_of_elements(pipelines: Pipelines, dataset: DatasetType) -> TypedNode | None:
    return next((node for node in pipelines.line(dataset) if node.op not in UNCHANGING), None)


def show_bytes(count: int) -> str:
    """A size with three digits, such as `12.6 MB`."""
    size = float(count)
    for unit in ("B", "kB", "MB", "GB", "TB"):
        if size < 999.5:
            return f"{size:.3g} {unit}"
        size /= 1000
    return f"{size:,.0f} PB"
