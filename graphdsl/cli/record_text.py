"""What `graphdsl records head` and `inspect` print."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from graphdsl.cli.terminal import counted
from graphdsl.executor.native.example_survey import Tally
from graphdsl.ops_defs.codec import schema
from graphdsl.ops_defs.errors import DataLossError, printable
from graphdsl.ops_defs.strings import Strings
from graphdsl.records.survey import Key, Survey


def readable_records(block: Strings) -> Iterator[Any]:
    """A dict for each Example or SequenceExample, and the bytes of any other record."""
    for index, record in enumerate(block.items()):
        tally = Tally()  # protobuf alone would take nearly any message for an empty Example
        tally.add(*block[index : index + 1].spans)
        try:
            yield record if tally.others else _as_dict(record, is_sequence=tally.sequences > 0)
        except DataLossError:  # a key is no UTF-8
            yield record


def _as_dict(record: bytes, *, is_sequence: bool) -> dict[str, Any]:
    message = schema.parse("SequenceExample", record)  # an Example is its context alone
    features, lists = message.context.feature, message.feature_lists.feature_list
    context = {key: _values(features[key]) for key in sorted(features)}
    if not is_sequence:
        return context
    sequences = {key: list(map(_values, lists[key].feature)) for key in sorted(lists)}
    return {"context": context, "sequences": sequences}


def _values(feature: schema.Message) -> Any:
    kind = feature.WhichOneof("kind")
    if kind is None:
        return None
    values = list(getattr(feature, kind).value)
    return np.array(values, np.float32) if kind == "float_list" else values


def describe(found: Survey, *, is_sample: bool) -> Iterator[str]:
    """The lines of a Python module: the findings as comments, and then the specs."""
    for line in _findings(found, is_sample):
        yield f"# {printable(line)}".rstrip()
    if not found.keys:
        return
    yield "\nimport graphdsl as gd"
    names = ["context", "sequences"] if found.holds_sequences else ["features"]
    for name in names:
        yield f"\n{name} = {{"
        for key in found.keys:
            if key.is_list == (name == "sequences"):
                entry = f"{key.name!r}: {key.spec()!r},"
                yield f"    # {printable(key.conflict)}" if key.conflict else f"    {entry}"
        yield "}"
    parser = "parse_sequence_features" if found.holds_sequences else "parse_features"
    yield f"# ops.io.{parser}(record, {', '.join(names)})"


def _findings(found: Survey, is_sample: bool) -> Iterator[str]:
    records = f"{'the first ' if is_sample else ''}{counted(found.records, 'record')}"
    kind = "SequenceExample" if found.holds_sequences else "Example"
    neither = "neither Example nor SequenceExample"
    if found.others == found.records:
        yield f"{records}: {neither}" if found.records else records
        return
    yield f"{records}: {kind}"
    if found.others:
        yield f"{neither}, and so left out here and refused by the parser: {found.others:,}"
        yield f"the first is {found.first_other}"
    examples = found.records - found.others
    features = [
        [key.name, _dtypes(key), _span(key.values), _share(key.missing, examples)]
        for key in found.keys
        if not key.is_list
    ]
    lists = [
        [key.name, _dtypes(key), _span(key.steps), _span(key.values), _share(key.missing, examples)]
        for key in found.keys
        if key.is_list
    ]
    yield from _table(["feature", "type", "values", "missing"], features)
    yield from _table(["feature list", "type", "steps", "values in a step", "missing"], lists)


def _dtypes(key: Key) -> str:
    return " or ".join(map(str, key.dtypes)) or "unknown"


def _span(numbers: range) -> str:
    if len(numbers) > 1:
        return f"{numbers[0]:,} to {numbers[-1]:,}"
    return f"{numbers[0]:,}" if numbers else "-"


def _share(part: int, whole: int) -> str:
    """A percentage with its count, which shows the rare cases that round to 0.0%."""
    return f"{part / whole:.1%} ({part:,})" if part else "0%"


def _table(titles: list[str], rows: Sequence[list[str]]) -> Iterator[str]:
    if not rows:
        return
    lines = [list(map(printable, row)) for row in [titles, *rows]]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    yield ""
    for line in lines:
        yield "  ".join(map(str.ljust, line, widths))
