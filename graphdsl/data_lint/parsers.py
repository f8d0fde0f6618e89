"""Tries a parser on the sampled records that reach it."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import NamedTuple, TypeAlias

import attrs

from graphdsl.checker.diagnostics import Diagnostic
from graphdsl.checker.wiring import Wired
from graphdsl.data_lint.certainty import Problem, judged
from graphdsl.data_lint.readers import label_of
from graphdsl.data_lint.sampling import Sample
from graphdsl.data_lint.values import File, Reach, Records, Span
from graphdsl.executor.formats.common.faults import RecordError
from graphdsl.ops_defs.filesystem.files import display_path
from graphdsl.ops_defs.mistakes import Mistake
from graphdsl.ops_defs.strings import Strings

Parse: TypeAlias = Callable[[Strings], object]


class Portion(NamedTuple):
    """The sampled records of a span."""

    span: Span
    records: Strings


class Failure(NamedTuple):
    portion: Portion
    error: RecordError
    is_everywhere: bool

    @property
    def place(self) -> str:
        file, _, start, *_ = self.portion.span
        return f"{display_path(file.path)}: {label_of(file, start + self.error.index)}"

    def problem(self, mistake: Mistake) -> Problem:
        return Problem.of(mistake, self.place + self.error.predicate)


def portions_of(records: Records, samples: Mapping[File, Sample]) -> list[Portion]:
    """The sampled records that reach a node, those that are surest to be read first."""
    spans = sorted(records.spans, key=lambda span: -span.reach)
    sampled = (span for span in spans if span.file in samples)
    portions = (Portion(s, samples[s.file].records[s.start : s.stop]) for s in sampled)
    return [portion for portion in portions if len(portion.records)]


@attrs.frozen
class Trial:
    """A parser's node with its records. `exposure` says how far its faults are felt."""

    wired: Wired
    portions: Sequence[Portion]
    exposure: Reach

    @property
    def count(self) -> int:
        return sum(len(portion.records) for portion in self.portions)

    def fails(self, parse: Parse) -> bool:
        return any(_error(parse, portion.records) for portion in self.portions)

    def failure(self, parse: Parse) -> Failure | None:
        for portion in self.portions:
            if error := _error(parse, portion.records):
                alone = (p.records[i : i + 1] for p in self.portions for i in range(len(p.records)))
                return Failure(portion, error, all(_error(parse, record) for record in alone))
        return None

    def diagnostic(self, problem: Problem, portion: Portion) -> Diagnostic:
        notes = {portion.span.file.reader.site: "reads the records"}
        mistake, message, fix, *_ = problem
        return Diagnostic(mistake, self.wired.site, message, help=fix, notes=notes)

    def report(self, failure: Failure, problem: Problem) -> Iterator[Diagnostic]:
        span = failure.portion.span
        reach = min(span.reach, self.exposure)
        if reach is Reach.CHOSEN and not failure.is_everywhere:
            return  # dropping bad records is what a filter or `ignore_errors` is for
        is_first = failure.portion is self.portions[0] and not failure.error.index
        is_unavoidable = failure.is_everywhere or (is_first and span.reach is Reach.ALL)
        yield judged(
            self.diagnostic(problem, failure.portion), reach, is_unavoidable=is_unavoidable
        )


def _error(parse: Parse, records: Strings) -> RecordError | None:
    try:
        parse(records)
    except RecordError as error:
        return error.with_traceback(None)
    return None
