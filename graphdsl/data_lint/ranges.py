"""Gives the checker's rule on ranges the numbers that were found in the files."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from typing import Any

import numpy as np

from graphdsl.checker.diagnostics import Diagnostic
from graphdsl.checker.ranges.analysis import Samples
from graphdsl.checker.ranges.values import is_real
from graphdsl.checker.report import Report
from graphdsl.checker.rules.ranges import range_findings
from graphdsl.data_lint.columns import decoder_of
from graphdsl.data_lint.parsers import portions_of
from graphdsl.data_lint.sampling import Sampler
from graphdsl.data_lint.stages import Step
from graphdsl.data_lint.values import Reach, Records
from graphdsl.executor.formats.common.faults import RecordError
from graphdsl.executor.formats.example.parser import ExampleParser, SequenceExampleParser
from graphdsl.executor.kernels.parsing.examples import feature_list_specs, feature_specs
from graphdsl.ops_defs.errors import OpError
from graphdsl.ops_defs.families.datasets.examples import PARSE_DATASETS, order_by_key
from graphdsl.ops_defs.families.parsing.features import CONTEXT, EXAMPLE, KINDS, LISTS, Section
from graphdsl.ops_defs.strings import Strings
from graphdsl.ops_defs.tensors import Array


def check_ranges(
    report: Report, sampler: Sampler, parsers: Sequence[tuple[Step, Records]]
) -> Iterator[Diagnostic]:
    """The findings that the checker could not make without the files."""
    found: defaultdict[tuple[str, int], list[Array]] = defaultdict(list)
    for file, sample in sampler.samples.items():
        for index, numbers in sample.numbers:
            found[file.reader.site.name, index].append(numbers)
    for step, records in _used_one_way(parsers):
        for portion in portions_of(records, sampler.samples):
            with suppress(OpError, RecordError):  # the parser's own check reports these
                if portion.span.reach is not Reach.CHOSEN:
                    for index, values in _parsed(step, portion.records):
                        if is_real(numbers := getattr(values, "values", values)):
                            found[step.wired.site.name, index].append(numbers)
    files = Counter(file.reader for file in sampler.tables)
    samples = Samples(
        {place: np.concatenate(parts) for place, parts in found.items()},
        {f.reader.site.name: each for f, each in sampler.tables.items() if files[f.reader] == 1},
    )
    if samples.columns or samples.tables:
        known = {(each.code, each.node) for each in report.diagnostics}
        for finding in range_findings(report.typed, samples):
            if (finding.code, finding.node) not in known:
                known.add((finding.code, finding.node))
                yield finding


def _used_one_way(parsers: Sequence[tuple[Step, Records]]) -> list[tuple[Step, Records]]:
    """An output of a node that is given several sets of keys is no single feature."""
    uses = Counter(step.wired for step, _ in parsers)
    return [each for each in parsers if uses[each[0].wired] == 1]


def _parsed(step: Step, records: Strings) -> Iterable[tuple[int, Any]]:
    """The values of each feature or column, with the index of its output or component."""
    given = step.given
    if step.op == "DecodeCSV":
        return enumerate(decoder_of(given).decode_until_error(records)[0])
    if "Tcontext_dense" in given:
        features = feature_specs(Section.of(given, CONTEXT), given)
        lists = feature_list_specs(Section.of(given, LISTS), given)
        context, steps = SequenceExampleParser(features, lists).parse(records)
        places = [*_outputs(step, CONTEXT), *_outputs(step, LISTS)]
        return zip(places, [*context, *steps], strict=True)
    results = ExampleParser(feature_specs(Section.of(given, EXAMPLE), given)).parse(records)
    if step.op in PARSE_DATASETS:
        return enumerate(results[index] for index in order_by_key(given))
    return zip(_outputs(step, EXAMPLE), results, strict=True)


def _outputs(step: Step, prefix: str) -> list[int]:
    assert step.wired.signature is not None
    layout = step.wired.signature.outputs
    places: Mapping[str, Any] = layout.places
    indices = range(len(layout.dtypes))
    return [i for kind in KINDS for i in indices[places.get(f"{prefix}{kind}_values", slice(0))]]
