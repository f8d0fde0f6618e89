"""Randomness that freezes, and draws that should have been one."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from itertools import combinations, product

from graphdsl.checker.diagnostics import Diagnostic
from graphdsl.checker.pipelines import CACHES, REPEATS, Pipelines, reshuffles, source_of
from graphdsl.checker.randomness import Draw, Move, Picture, Randomness, is_shuffle, is_stateless
from graphdsl.checker.rules import rule
from graphdsl.checker.typed_graph import TypedGraph, TypedNode
from graphdsl.checker.wiring import Edge
from graphdsl.ops_defs import traits
from graphdsl.ops_defs.catalog import names_with
from graphdsl.ops_defs.declaration import Effect
from graphdsl.ops_defs.fingerprints import PYTHON_DRAW
from graphdsl.ops_defs.mistakes import Mistake, Severity
from graphdsl.ops_defs.types import TensorType

FROZEN_RANDOMNESS = Mistake(
    "GD560",
    "frozen-randomness",
    """A shuffle or a random op comes before a cache, so every epoch repeats what the first drew.

    Cache first, then shuffle and augment. These count as meant: a shuffle with
    `reshuffle_each_iteration=False`, one that another shuffle follows after the cache, one that
    chooses a sample or a split, and a cache whose only `repeat` comes before it. To store one draw
    for each element, use a stateless op with the element's index in its seed.""",
    severity=Severity.WARNING,
)
ONE_SEED = Mistake(
    "GD561",
    "one-seed",
    """A stateless random op has the same seed for every element, so all get the same numbers.

    Put something of the element into the seed, such as its index from `enumerate`, or zip the
    dataset with `ops.data.random().batch(2)`. If one draw for all is meant, make it outside the
    function.""",
    severity=Severity.WARNING,
)
DRAWN_IN_PYTHON = Mistake(
    "GD562",
    "drawn-in-python",
    """A dataset's function drew from `random` or numpy, which gives one number for all elements.

    The function runs once, when the pipeline is built, and what it draws becomes a constant. Use
    `ops.random`, or draw inside `map_python`. If one draw for all is meant, make it outside the
    function.""",
    severity=Severity.WARNING,
)
UNMATCHED_DRAWS = Mistake(
    "GD563",
    "unmatched-draws",
    """Different draws crop, flip or warp two components of one size, such as an image and its mask.

    Their pixels no longer belong together. Draw once and use the result for both, give two
    stateless ops one seed, or join the two along the channels first. Two views of one image are
    left alone, and so are two colour images of one dtype.""",
    severity=Severity.WARNING,
)

_STAGES = names_with(traits.Count)
_DRAWS = (*names_with(traits.Draws), *names_with(traits.DrawsBySeed))
_RANDOM_STAGES = (*names_with(traits.Shuffles), *names_with(traits.RandomSource))
_SPLITS = ("SkipDataset", "ShardDataset")
_MAX_PICTURES = 32  # of one element, since they are compared in pairs


def _first(draws: Iterable[Draw]) -> Draw | None:
    return min(draws, key=lambda each: each.node.site.name, default=None)


@rule
def random_mistakes(typed: TypedGraph) -> Iterator[Diagnostic]:
    """The rules that share one pass over the graph."""
    may_freeze = any(typed.nodes(*CACHES)) and any(typed.nodes(*_RANDOM_STAGES))
    if not may_freeze and not (any(typed.nodes(*_DRAWS)) and any(typed.nodes(*_STAGES))):
        return
    found, pipelines = Randomness(typed), Pipelines(typed)
    for cache, draws in found.read.items():
        yield from _frozen(pipelines, cache, [each for each in draws if not is_stateless(each)])
    yield from _fixed_seeds(found)
    yield from _unmatched(found)


def _frozen(pipelines: Pipelines, cache: TypedNode, draws: list[Draw]) -> Iterator[Diagnostic]:
    if not draws:
        return
    later = pipelines.after(cache)
    # A function makes its cache anew in each call, so only a repeat in there reads it twice.
    is_inner = any(each.instance is not cache.instance for each in later)
    is_repeated = any(each.op in REPEATS and each.instance is cache.instance for each in later)
    holds_epochs = any(each.op in REPEATS for each in pipelines.line(source_of(cache)))
    if not is_repeated and (is_inner or holds_epochs):
        return
    if any(reshuffles(each) or each.op in _SPLITS for each in later):
        draws = [each for each in draws if not is_shuffle(each)]
    if draw := _first(each for each in draws if not is_shuffle(each)) or _first(draws):
        what, fix = ("order", "shuffle") if is_shuffle(draw) else ("numbers", "draw")
        yield Diagnostic(
            FROZEN_RANDOMNESS,
            cache.site,
            f"every epoch repeats the {what} that {draw.node.site.name} drew in the first",
            help=f"{fix} after the cache, not before it",
            notes={draw.node.site: "draws only while the cache is filled"},
        )


def _fixed_seeds(found: Randomness) -> Iterator[Diagnostic]:
    reported: set[Draw] = set()
    for stage, results in found.returned.items():
        source = source_of(stage)
        if source is None or source.cardinality in (0, 1):
            continue
        fixed = {draw for each in results for draw in each.draws if draw.is_fixed} - reported
        reported |= fixed
        for draw in sorted(fixed, key=lambda each: each.node.site.name):
            yield Diagnostic(
                ONE_SEED,
                draw.node.site,
                f"its seed is the same for every element of {stage.site.name}, "
                "so all get the same numbers",
                help="put the element's index from enumerate into the seed",
                notes={stage.site: "calls it for each element"},
            )


@rule
def python_draws(typed: TypedGraph) -> Iterator[Diagnostic]:
    for instance in typed.instances:
        for caller, callee in instance.calls:
            for wired in callee.nodes:
                if isinstance(source := wired.node.attrs.get(PYTHON_DRAW), bytes):
                    yield Diagnostic(
                        DRAWN_IN_PYTHON,
                        caller,
                        f"its function drew from {source.decode(errors='replace')} once, when it "
                        "was built, so every element gets that same draw",
                        help="draw with ops.random, or inside map_python",
                        notes={wired.site: "is the function's result"},
                    )


def _unmatched(found: Randomness) -> Iterator[Diagnostic]:
    reported: set[frozenset[Draw]] = set()
    for stage, parts in found.given.items():
        moved = [(at, f.picture) for at, f in enumerate(parts) if f.picture and f.picture.moves]
        for (here, one), (there, other) in combinations(moved[:_MAX_PICTURES], 2):
            is_one_picture = one.root == other.root
            pairs = [
                (first.draw, second.draw)
                for first, second in product(_own_moves(one, other), _own_moves(other, one))
                if _belong_together(first.moved, second.moved, is_one_picture=is_one_picture)
            ]
            if pairs and reported.isdisjoint(map(frozenset, pairs)):
                reported.update(map(frozenset, pairs))
                first, second = pairs[0]
                yield Diagnostic(
                    UNMATCHED_DRAWS,
                    stage.site,
                    f"different draws crop, flip or warp components {here} and {there}, "
                    "so their pixels no longer belong together",
                    help="draw once for both, or give two stateless ops the same seed",
                    notes={
                        first.node.site: f"moves component {here}",
                        second.node.site: f"moves component {there}",
                    },
                )


def _own_moves(picture: Picture, other: Picture) -> list[Move]:
    """Those of one picture whose draw is certain to have no twin for the other."""
    own = (a for a in picture.moves if not any(_may_agree(a.draw, b.draw) for b in other.moves))
    return sorted(own, key=lambda each: each.draw.node.site.name)


def _belong_together(first: TensorType, second: TensorType, *, is_one_picture: bool) -> bool:
    channels = {_channels(first), _channels(second)}
    if is_one_picture and len(channels - {None}) < 2:
        return False
    if channels == {3} and first.dtype is second.dtype:
        return False
    if first.shape.dims is None or second.shape.dims is None:
        return True
    # A mask may lack the axis of channels.
    sides = max(2, len(first.shape.dims) - 1, len(second.shape.dims) - 1)
    return first.shape.dims[:sides] == second.shape.dims[:sides]


def _channels(found: TensorType) -> int | None:
    return 1 if found.shape.rank == 2 else found.shape[-1]


def _may_agree(one: Draw, other: Draw) -> bool:
    first, second = one.node, other.node
    if is_stateless(one) != is_stateless(other):
        return False
    if not is_stateless(one):
        seeds = [(each.attrs.get("seed"), each.attrs.get("seed2")) for each in (first, second)]
        return first.site == second.site or seeds[0] == seeds[1] != (0, 0)
    if first.instance is not second.instance:
        return True
    edges = [_seed(each) for each in (first, second)]
    return _are_equal(first, *edges)


def _seed(node: TypedNode) -> Edge:
    seeded = node.signature.op.trait(traits.DrawsBySeed)
    assert seeded is not None
    return node.edge(seeded.inputs[-1])


def _are_equal(node: TypedNode, one: Edge, other: Edge) -> bool:
    """Whether two tensors beside a node are computed in the same way from the same values."""
    pairs, seen = [(one, other)], set()
    for first, second in pairs:
        if first == second or (first, second) in seen:
            continue
        seen.add((first, second))
        types = node.instance.type_of(first), node.instance.type_of(second)
        a, b = first.source, second.source
        if any(each.value is not None for each in types):
            if types[0] != types[1]:
                return False
        elif (
            a.signature is None
            or a.effect is Effect.DRAWS
            or (a.node.op, first.output, len(a.inputs)) != (b.node.op, second.output, len(b.inputs))
        ):
            return False
        else:
            pairs += zip(a.inputs, b.inputs, strict=True)
    return True
