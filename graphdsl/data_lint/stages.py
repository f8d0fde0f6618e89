"""What each dataset op does to the names and records that pass through it."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

from graphdsl.checker.wiring import Wired
from graphdsl.data_lint.values import (
    Reach,
    Records,
    Stream,
    Value,
    Values,
    any_element,
    elements_in,
    is_one_element,
    narrowed,
    number_in,
    op_of,
)
from graphdsl.ops_defs import traits
from graphdsl.ops_defs.catalog import names_with
from graphdsl.ops_defs.ir import FunctionRef
from graphdsl.ops_defs.strings import Strings

# Past this many, the elements of a dataset are traced as one.
_MAX_ELEMENTS = 1000
_MAX_HEADER_LINES = 10


class Step(NamedTuple):
    """A node with what is known of its attrs and inputs, by name."""

    wired: Wired
    given: Mapping[str, Any]
    call: Callable[[FunctionRef, Values], Values]

    @property
    def op(self) -> str:
        return op_of(self.wired)

    @property
    def source(self) -> Stream:
        found = self.given["input_dataset"]
        return found if isinstance(found, Stream) else Stream([])

    def applied(self, attr: str, state: Values = ()) -> list[Values]:
        """What the stage's function gives for each element."""
        function, captured = self.given[attr], self.given["other_arguments"]
        return [self.call(function, [*state, *each, *captured]) for each in self.source.elements]


def _stream(elements: Sequence[Values], is_ordered: bool = False) -> Stream:
    if len(elements) > _MAX_ELEMENTS or not any(map(_has_strings, elements)):
        return Stream([any_element(elements)] if elements else [], is_ordered)
    return Stream(elements, is_ordered)


def _has_strings(element: Values) -> bool:
    return any(isinstance(each, (Strings, Stream)) for each in element)


def _slices(step: Step) -> Value:
    parts = step.given["components"]
    names = next((each for each in parts if isinstance(each, Strings) and each.ndim), None)
    if names is None or len(names) > _MAX_ELEMENTS:
        return Stream([any_element([parts])])
    sliced = [getattr(each, "shape", ())[:1] == names.shape[:1] for each in parts]
    elements = [
        [part[row] if is_known else None for part, is_known in zip(parts, sliced, strict=True)]
        for row in range(len(names))
    ]
    return Stream(elements, is_ordered=True)


def _numbers(step: Step) -> Value:
    return Stream([[None]])


def _shuffled(step: Step) -> Value:
    return Stream(step.source.elements)


def _batched(step: Step) -> Value:
    return Stream([any_element(step.source.elements)] if step.source.elements else [])


def _mapped(step: Step) -> Value:
    return _stream(step.applied("f"), step.source.is_ordered)


def _flattened(step: Step) -> Value:
    inner = [each for results in step.applied("f") for each in results if isinstance(each, Stream)]
    elements = step.source.elements
    is_alone = len(elements) == 1 and is_one_element(elements[0])
    in_turn = is_alone or (step.op == "FlatMapDataset" and step.source.is_ordered)
    is_ordered = in_turn and all(each.is_ordered for each in inner)
    return _stream([element for each in inner for element in each.elements], is_ordered)


def _filtered(step: Step) -> Value:
    kept: list[Values] = []
    for element, results in zip(step.source.elements, step.applied("predicate"), strict=True):
        verdict = number_in(results[0]) if results and step.op != "TakeWhileDataset" else None
        if verdict is None:
            kept.append([narrowed(each, Reach.CHOSEN) for each in element])
        elif verdict:
            kept.append(element)
    return Stream(kept)


def _folded(step: Step) -> Value:
    step.applied("f", [None] * len(step.given["initial_state"]))
    return None


def _zipped(step: Step) -> Value:
    sources = [elements_in(each) for each in step.given["input_datasets"]]
    if not all(sources):
        return None
    return Stream([[value for elements in sources for value in any_element(elements)]])


def _mixed(step: Step) -> Value:
    inputs = step.given.get("data_input_datasets") or step.given["input_datasets"]
    return narrowed(_stream([e for each in inputs for e in elements_in(each)]), Reach.SOME)


def _concatenated(step: Step) -> Value:
    second = elements_in(step.given["another_dataset"])
    return _stream([*step.source.elements, *second])


def _picked(step: Step) -> Value:
    """`take`, `skip` and `shard`."""
    source, picks = step.source, _slice_of(step)
    if picks is None:
        return narrowed(source, Reach.CHOSEN)
    if source.is_ordered and all(map(is_one_element, source.elements)):
        return Stream(source.elements[picks], is_ordered=True)
    [records, *others] = [each for element in source.elements for each in element] or [None]
    if source.is_ordered and isinstance(records, Records) and not others and picks.step is None:
        return Stream([[_window(records, picks)]], is_ordered=True)
    if picks.start and picks.step is None:
        source = Stream([[_without_headers(v, picks.start) for v in e] for e in source.elements])
    return narrowed(source, Reach.SOME)


def _slice_of(step: Step) -> slice | None:
    if step.op == "ShardDataset":
        index, count = number_in(step.given["index"]), number_in(step.given["num_shards"])
        return slice(index, None, count) if index is not None and count else None
    if (count := number_in(step.given["count"])) is None:
        return None
    if step.op == "TakeDataset":
        return slice(0, None if count < 0 else count)
    return slice(0, 0) if count < 0 else slice(count, None)


def _window(records: Records, picks: slice) -> Records:
    """The records that `take` or `skip` keeps. Their positions are known in the first file only."""
    first, *rest = records.spans
    stops = [first.stop, None if picks.stop is None else first.start + picks.stop]
    stop = min((each for each in stops if each is not None), default=None)
    reach = Reach.CHOSEN if picks.stop is not None else Reach.SOME if picks.start > 1 else Reach.ALL
    later = [span._replace(reach=min(span.reach, reach)) for span in rest]
    return Records((first._replace(start=first.start + picks.start, stop=stop), *later))


def _without_headers(value: Value, skipped: int) -> Value:
    """Leaves out each file's first lines, which a `skip` over unordered files may have dropped."""
    if not isinstance(value, Records):
        return value
    lines = skipped if skipped <= _MAX_HEADER_LINES else 1
    return Records(
        tuple(
            span._replace(start=span.start + lines) if span.file.op == "TextLineDataset" else span
            for span in value.spans
        )
    )


# Where an op has several of these traits, the last one counts.
_BY_TRAIT: Mapping[type[traits.Trait], Callable[[Step], Value]] = {
    traits.RandomSource: _numbers,
    traits.PassesOn: lambda step: step.source,
    traits.Shuffles: _shuffled,
    traits.Repeats: _shuffled,
    traits.Batches: _batched,
    traits.Rebatches: _batched,
    traits.Maps: _mapped,
    traits.Interleaves: _flattened,
    traits.Slices: _picked,
}
STAGES: Mapping[str, Callable[[Step], Value]] = {
    **{op: rule for trait, rule in _BY_TRAIT.items() for op in names_with(trait)},
    "TensorDataset": lambda step: Stream([step.given["components"]], is_ordered=True),
    "TensorSliceDataset": _slices,
    "RangeDataset": _numbers,
    "IgnoreErrorsDataset": lambda step: step.source,
    "UniqueDataset": _shuffled,
    "MapAndBatchDataset": lambda step: Stream([any_element(step.applied("f"))]),
    "FilterDataset": _filtered,
    "ParallelFilterDataset": _filtered,
    "TakeWhileDataset": _filtered,
    "ScanDataset": _folded,
    "ReduceDataset": _folded,
    "ZipDataset": _zipped,
    "DirectedInterleaveDataset": _mixed,
    "ChooseFastestDataset": _mixed,
    "ConcatenateDataset": _concatenated,
}
