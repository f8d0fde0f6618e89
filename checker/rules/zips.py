"""Zips whose sides were meant to line up, and do not."""

from __future__ import annotations

from collections.abc import Hashable, Iterator
from itertools import permutations
from typing import NamedTuple

from graphdsl.checker.diagnostics import Diagnostic
from graphdsl.checker.pipelines import MAPS, REPEATS, Pipelines, reshuffles, source_of
from graphdsl.checker.rules import rule
from graphdsl.checker.typed_graph import TypedGraph, TypedNode
from graphdsl.ops_defs import traits
from graphdsl.ops_defs.catalog import names_with, ops_with
from graphdsl.ops_defs.families.datasets.handles import INFINITE, UNCOUNTED, DatasetType
from graphdsl.ops_defs.mistakes import Mistake, Severity
from graphdsl.ops_defs.types import Types

MISALIGNED_ZIP = Mistake(
    "GD564",
    "misaligned-zip",
    """One side of a `zip` is shuffled or loses elements, so it is paired with the wrong partners.

    Zip first, then shuffle, filter or ignore errors. `list_files` shuffles unless `shuffle=False`.
    Even one shuffle or random map that both sides read draws anew for each. Sides count as meant to
    line up if they share a stage or have one length, or if each has a single component and a length
    is unknown. A counter, a repeated constant, two filters, and a dataset paired with a shuffled
    copy of itself are left alone.""",
    severity=Severity.WARNING,
)

_SHUFFLES = names_with(traits.Shuffles)
_FILTERS = names_with(traits.Filters)
_NEUTRAL = {*names_with(traits.PassesOn), *_SHUFFLES, *REPEATS}
_COUNTER_LENGTH = 2**62  # `enumerate` counts with a range that is longer
_MAX_SIDES = 16  # since they are compared in pairs


class _Side(NamedTuple):
    """One source of a zip.

    Attributes:
        line: its stages from the last to the first.
        stages: those, and the ones in their functions and joins.
    """

    elements: Types
    line: list[TypedNode]
    stages: list[TypedNode]

    @property
    def counts(self) -> list[int]:
        made = (node.outputs[0].handle for node in self.line)
        return [each.cardinality if isinstance(each, DatasetType) else UNCOUNTED for each in made]

    @property
    def is_filler(self) -> bool:
        """Whether it only supplies counts, seeds or a constant, for which any partner will do."""
        first = self.counts[-1]
        if first == INFINITE or first >= _COUNTER_LENGTH:
            return True
        changing = [node for node in self.line[:-1] if node.op not in (*_NEUTRAL, *MAPS)]
        return first == 1 and not changing

    @property
    def length(self) -> int | None:
        """How many elements it has before any stage drops, repeats or groups them."""
        expands = any(node.signature.op.trait(traits.Expands) for node in self.line)
        return None if expands or self.counts[-1] < 0 else self.counts[-1]


def _upsets(node: TypedNode) -> bool:
    return node.op in _FILTERS or (node.op in _SHUFFLES and node.scalar("buffer_size") != 1)


def _order(node: TypedNode) -> Hashable:
    """Two shuffles of equally many elements give one order if these are equal."""
    return *map(node.scalar, ("seed", "seed2", "buffer_size")), reshuffles(node)


def _is_matched(node: TypedNode, other: _Side) -> bool:
    """Whether the other side goes through the same as this stage does."""
    if node in other.stages:
        return not reshuffles(node)
    if node.has_input("other_arguments"):  # two predicates may agree, or pick two classes to pair
        return any(each.op == node.op for each in other.stages)
    if node.op not in _SHUFFLES or node.scalar("seed") == node.scalar("seed2") == 0:
        return False
    return any(each.op in _SHUFFLES and _order(each) == _order(node) for each in other.stages)


def _are_copies(one: _Side, other: _Side, culprit: TypedNode) -> bool:
    """Whether both are the same data in the same form, as for mixup or for negative pairs."""
    steps = [[n for n in side.line if n.op not in _NEUTRAL] for side in (one, other)]
    if one.elements != other.elements or [n.op for n in steps[0]] != [n.op for n in steps[1]]:
        return False
    if culprit in other.stages:  # then two maps after it take different things from an element
        return [n for n in steps[0] if n.op in MAPS] == [n for n in steps[1] if n.op in MAPS]
    return one.line[-1] == other.line[-1] or len(one.elements) > 1


def _should_line_up(one: _Side, other: _Side) -> bool:
    if one.is_filler or other.is_filler:
        return False
    if not set(one.stages).isdisjoint(other.stages):
        return True
    if one.length is not None and other.length is not None:
        return one.length == other.length or 1 < one.counts[0] == other.counts[0]
    is_repeated = any(node.op in REPEATS for node in (*one.line, *other.line))
    return len(one.elements) == len(other.elements) == 1 and not is_repeated


def _draws(typed: TypedGraph, node: TypedNode) -> bool:
    functions = typed.graph.functions_of([node.site.node]) if typed.callees(node) else ()
    return any(each.op in ops_with(traits.Draws) for f in functions for each in f.nodes)


def _culprit(typed: TypedGraph, one: _Side, other: _Side) -> TypedNode | None:
    shared = set(other.stages)
    for node in one.stages:
        # Each side runs a stage that they share, and gets numbers of its own there.
        if node in shared and _draws(typed, node) and not _are_copies(one, other, node):
            return node
        if _upsets(node) and not _is_matched(node, other):
            source = source_of(node)
            if node.op in _SHUFFLES and (_are_copies(one, other, node) or _is_single(source)):
                continue
            return node if _should_line_up(one, other) else None
    return None


def _is_single(dataset: DatasetType | None) -> bool:
    return dataset is not None and dataset.cardinality in (0, 1)


def _finding(zipped: TypedNode, place: int, culprit: TypedNode, other: _Side) -> Diagnostic:
    if culprit.op in _SHUFFLES:
        does, fix = "is shuffled", "zip first and shuffle the pairs; list_files takes shuffle=False"
        note = "gives each side its own order" if culprit in other.stages else "shuffles one side"
    elif culprit in other.stages:
        does, fix = "draws random numbers", "make both sides in one map, without a zip"
        note = "runs once for each side"
    elif culprit.has_input("other_arguments"):
        does, fix, note = "is filtered", "zip first and filter the pairs", "drops from one side"
    else:
        does, fix = "skips errors", "zip first and call ignore_errors on the pairs"
        note = "drops from one side"
    return Diagnostic(
        MISALIGNED_ZIP,
        zipped.site,
        f"side {place} {does} on its own, so its elements get the wrong partners",
        help=fix,
        notes={other.line[0].site: "is another side", culprit.site: note},
    )


@rule
def misaligned_zips(typed: TypedGraph) -> Iterator[Diagnostic]:
    zips = list(typed.nodes("ZipDataset"))
    if not zips or not any(typed.nodes(*_SHUFFLES, *_FILTERS, *names_with(traits.Draws))):
        return
    pipelines = Pipelines(typed)
    for zipped in zips:
        sides = {
            place: _Side(each.handle.elements, list(pipelines.line(each)), pipelines.before(last))
            for place, each in enumerate(zipped.inputs[:_MAX_SIDES])
            if isinstance(each.handle, DatasetType) and (last := pipelines.maker(each))
        }
        for place, other in permutations(sides, 2):
            if culprit := _culprit(typed, sides[place], sides[other]):
                yield _finding(zipped, place, culprit, sides[other])
                break
