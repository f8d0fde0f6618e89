"""Stages that give nothing, and buffers that hold too much."""

from __future__ import annotations

from collections.abc import Iterator

from graphdsl.checker.amounts import BUFFERING, bound_of, buffer_of, show_bytes
from graphdsl.checker.diagnostics import Diagnostic
from graphdsl.checker.pipelines import CACHES, SHUFFLES, Pipelines, source_of
from graphdsl.checker.rules import rule
from graphdsl.checker.typed_graph import TypedGraph, TypedNode
from graphdsl.ops_defs import traits
from graphdsl.ops_defs.catalog import names_with
from graphdsl.ops_defs.families.datasets.windows import window_span
from graphdsl.ops_defs.mistakes import Mistake, Severity

DROPS_EVERYTHING = Mistake(
    "GD570",
    "drops-everything",
    """A batch or a window with `drop_remainder` needs more elements than its source can have.

    The dataset is empty, so a loop over it ends at once and nothing fails. Make the size smaller,
    keep the remainder, or `repeat` first.""",
    severity=Severity.WARNING,
)
HUGE_BUFFER = Mistake(
    "GD571",
    "huge-buffer",
    """A shuffle, a prefetch or a cache in memory takes more than 100 GB when it is full.

    Make the buffer smaller, or move the stage to where the elements are still small, such as before
    the map that decodes them. Give a cache a file. Strings and unknown sizes count as nothing, and
    a dataset of unknown length is taken to fill the buffer. `graphdsl show` prints every buffer's
    size.""",
    severity=Severity.WARNING,
)

_MOST_BYTES = 100 * 10**9
_GROUPING = (*names_with(traits.Batches), "WindowDataset")


def _needed(node: TypedNode) -> int | None:
    """How many elements it takes to fill one batch or window."""
    if node.has_input("batch_size"):
        needed: int | None = node.scalar("batch_size")
        return needed
    size, stride = node.scalar("size"), node.scalar("stride")
    return window_span(size, stride) if size and stride else None


@rule
def dropped_datasets(typed: TypedGraph) -> Iterator[Diagnostic]:
    nodes = [node for node in typed.nodes(*_GROUPING) if node.scalar("drop_remainder")]
    pipelines = Pipelines(typed)
    for node in nodes:
        needed, bound = _needed(node), bound_of(pipelines, source_of(node))
        if needed and bound and 0 < bound.most < needed:
            group = "batch" if node.has_input("batch_size") else "window"
            yield Diagnostic(
                DROPS_EVERYTHING,
                node.site,
                f"a {group} needs {needed:,} elements, but there are at most {bound.most:,}, "
                "so drop_remainder leaves nothing",
                help=f"make the {group} smaller, or keep the remainder",
                notes={bound.origin: f"gives at most {bound.most:,}"},
            )


def _how_to_shrink(node: TypedNode) -> str:
    if node.op in CACHES:
        return "give the cache a file, or cache the elements while they are still small"
    if node.op in SHUFFLES:
        return "make the buffer smaller, or shuffle the elements while they are still small"
    return "make the buffer smaller"


@rule
def huge_buffers(typed: TypedGraph) -> Iterator[Diagnostic]:
    pipelines = Pipelines(typed)
    for node in typed.nodes(*BUFFERING):
        if (buffer := buffer_of(pipelines, node)) and buffer.total_bytes > _MOST_BYTES:
            yield Diagnostic(
                HUGE_BUFFER,
                node.site,
                f"when it is full, this holds {buffer} of memory",
                help=_how_to_shrink(node),
                notes={buffer.origin: f"gives elements of {show_bytes(buffer.element_bytes)}"},
            )
