"""Ranges through datasets, whose own range holds one for each component."""

from __future__ import annotations

from collections.abc import Sequence

from graphdsl.checker.ranges.conditions import implied, narrowed
from graphdsl.checker.ranges.moves import padded
from graphdsl.checker.ranges.sources import counted, of_run, sampled_column
from graphdsl.checker.ranges.transfers import Outputs, Step, transfer
from graphdsl.checker.ranges.values import POSITION, ROW, Range, either
from graphdsl.ops_defs import traits
from graphdsl.ops_defs.catalog import names_with
from graphdsl.ops_defs.families.datasets.examples import PARSE_DATASETS
from graphdsl.ops_defs.families.datasets.handles import DatasetType
from graphdsl.ops_defs.types import TensorType, Types


def _types(dataset: TensorType) -> Types:
    return dataset.handle.elements if isinstance(dataset.handle, DatasetType) else ()


def _count(dataset: TensorType) -> int | None:
    held = dataset.handle
    return held.cardinality if isinstance(held, DatasetType) and held.cardinality >= 0 else None


def _components(step: Step, index: int = 0) -> list[Range]:
    """Of the dataset in an input. Each is an object of its own, as it is a tensor of its own."""
    dataset, types = step.inputs[index], _types(step.node.inputs[index])
    if dataset.held is None:
        return [Range(causes=dataset.causes | ROW, guards=dataset.guards) for _ in types]
    return [each.but(guards=each.guards | dataset.guards) for each in dataset.held]


def _dataset(step: Step, components: Sequence[Range] | None) -> Range:
    if not components or len(components) != len(_types(step.node.outputs[0])):
        return step.unknown
    return step.unknown.but(held=tuple(components))


def _shortened(components: Sequence[Range]) -> list[Range]:
    return [each.doubted() if each.causes & POSITION else each for each in components]


def _column(step: Step, values: Range) -> Range:
    """The rows of a tensor, one for each element."""
    if values.only is not None:
        return values.but()
    shared = 0 if values.pixels or (values.is_even and values.causes) else ROW | POSITION
    return values.but(causes=values.causes | step.analysis.cause() | shared)


@transfer(*names_with(traits.Source), *PARSE_DATASETS)
def _read(step: Step) -> Range:
    count = len(_types(step.node.outputs[0]))
    return _dataset(step, [sampled_column(step, index) for index in range(count)])


@transfer("TensorDataset")
def _single(step: Step) -> Range:
    return _dataset(step, [each.but() for each in step.inputs])


@transfer("TensorSliceDataset")
def _slices(step: Step) -> Range:
    rows = zip(step.inputs, step.node.inputs, strict=True)
    columns = [(_column(step, each), found.shape.rank == 1) for each, found in rows]
    return _dataset(step, [each.but(is_even=each.is_even or is_flat) for each, is_flat in columns])


@transfer("RangeDataset")
def _range(step: Step) -> Range:
    return _dataset(step, [_column(step, counted(step, *step.inputs)).but(is_even=True)])


@transfer(
    *names_with(traits.PassesOn),
    *names_with(traits.Repeats),
    *names_with(traits.Stacks),
    *names_with(traits.Rebatches),
)
def _unchanged(step: Step) -> Range:
    return _dataset(step, _components(step))


@transfer(*names_with(traits.Drops))
def _some(step: Step) -> Range:
    node, components = step.node, _components(step)
    if "predicate" in node.attrs:
        kept = step.call("predicate", [*components, *step.listed("other_arguments")])
        facts = implied(kept[0] if kept else step.unknown, True)
        components = [narrowed(each, facts) for each in components]
        if node.signature.op.trait(traits.Filters):
            return _dataset(step, components)
    count = _count(node.outputs[0])
    is_whole = count is not None and count == _count(node.inputs[0])
    return _dataset(step, components if is_whole else _shortened(components))


@transfer("TakeDataset", "SkipDataset")
def _stretch(step: Step) -> Outputs:
    """Exact for a plain `range`, and for a `take` of more than one pass of a `repeat`."""
    source, count = step.node.wired.inputs[0].source, step.node.scalar("count")
    given = [step.frame.instance.type_of(edge) for edge in source.inputs]
    if count is None or count < 0 or source.site in step.frame.broken:
        return _some(step)
    is_take, components = step.node.op == "TakeDataset", _components(step)
    if source.node.op in names_with(traits.Repeats) and is_take:
        one_pass = _count(given[0])
        if one_pass is not None and count >= one_pass:
            return _dataset(step, components)
    if source.node.op == "RangeDataset" and components and components[0].reached.size:
        numbers = range(*(int(step.frame.range_of(edge).low) for edge in source.inputs))
        kept = of_run(numbers[:count] if is_take else numbers[count:], source.site)
        return _dataset(step, [kept.but(causes=components[0].causes)])
    return _some(step)


def _mapped(step: Step) -> list[Range] | None:
    return step.call("f", [*_components(step), *step.listed("other_arguments")])


@transfer(*names_with(traits.Maps), "MapAndBatchDataset")
def _map(step: Step) -> Range:
    return _dataset(step, _mapped(step))


@transfer(*names_with(traits.Interleaves))
def _interleave(step: Step) -> Range:
    results = _mapped(step)
    return _dataset(step, results[0].held if results else None)


@transfer("ScanDataset")
def _scan(step: Step) -> Range:
    state = [step.unknown.but(causes=ROW) for _ in step.listed("initial_state")]
    results = step.call("f", [*state, *_components(step), *step.listed("other_arguments")])
    return _dataset(step, results and results[len(state) :])


@transfer("PaddedBatchDataset", "PaddedBatchDatasetV2")
def _padded_batch(step: Step) -> Range:
    before, after = _types(step.node.inputs[0]), _types(step.node.outputs[0])
    parts = zip(_components(step), step.listed("padding_values"), before, after, strict=False)
    components = []
    for entries, filler, given, batched in parts:
        is_full = given.shape.size is not None and batched.shape[1:] == given.shape
        components.append(entries if is_full else padded(step, entries, filler))
    return _dataset(step, components)


def _as_window(step: Step, components: Sequence[Range]) -> Range:
    return step.unknown.but(held=tuple(components))


@transfer("WindowDataset")
def _window(step: Step) -> Range:
    components = _components(step)
    if step["stride"].only != 1 or step["shift"].high > step["size"].low:
        components = _shortened(components)
    return _dataset(step, [_as_window(step, [each]) for each in components])


@transfer("GroupByWindowDataset")
def _group(step: Step) -> Range:
    components = _components(step)
    keys = step.call("key_func", [*components, *step.listed("key_func_other_arguments")])
    key, window = keys[0] if keys else step.unknown, _as_window(step, components)
    results = step.call("reduce_func", [key, window, *step.listed("reduce_func_other_arguments")])
    return _dataset(step, results[0].held if results else None)


@transfer("ZipDataset")
def _zip(step: Step) -> Range:
    count, components = _count(step.node.outputs[0]), []
    for index, given in enumerate(step.node.inputs):
        is_whole = count is not None and count == _count(given)
        components += (list if is_whole else _shortened)(_components(step, index))
    return _dataset(step, components)


@transfer("ConcatenateDataset", "DirectedInterleaveDataset")
def _one_stream(step: Step) -> Range:
    is_directed = step.node.has_input("selector_input_dataset")
    streams = [_components(step, index) for index in range(is_directed, len(step.inputs))]
    if len(set(map(len, streams))) != 1:
        return step.unknown
    components = [either(each) for each in zip(*streams, strict=True)]
    return _dataset(step, _shortened(components) if is_directed else components)


@transfer("DatasetToSingleElement", "OptionalGetValue")
def _only_element(step: Step) -> Outputs:
    return [each.but() for each in step.inputs[0].held or ()]
