"""Checks the spec of an Example parser against the records that reach it."""

from __future__ import annotations

import difflib
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import suppress
from typing import Any, NamedTuple

from graphdsl.checker.diagnostics import Diagnostic
from graphdsl.checker.rules import data
from graphdsl.data_lint.certainty import Problem
from graphdsl.data_lint.parsers import Parse, Trial
from graphdsl.executor.formats.example.parser import ExampleParser, SequenceExampleParser
from graphdsl.executor.kernels.parsing.examples import feature_list_specs, feature_specs
from graphdsl.ops_defs.codec import schema
from graphdsl.ops_defs.errors import DataLossError, quote
from graphdsl.ops_defs.families.parsing.features import CONTEXT, EXAMPLE, LISTS, Section
from graphdsl.ops_defs.filesystem.files import display_path

_FEATURE, _FEATURE_LIST = "feature", "feature list"
_Keys = dict[str, set[bytes]]  # for each of a record's two maps


class _Wanted(NamedTuple):
    """One feature or feature list of a spec, with a parser for it alone."""

    noun: str
    key: bytes
    parse: Parse


def _parser(given: Mapping[str, Any]) -> Callable[[Sequence[Any], Sequence[Any]], Parse]:
    if "Tcontext_dense" in given:
        return lambda features, lists: SequenceExampleParser(features, lists).parse
    return lambda features, _: ExampleParser(features).parse


def check_features(trial: Trial, given: Mapping[str, Any]) -> Iterator[Diagnostic]:
    has_lists, parser = "Tcontext_dense" in given, _parser(given)
    features = feature_specs(Section.of(given, CONTEXT if has_lists else EXAMPLE), given)
    lists = feature_list_specs(Section.of(given, LISTS), given) if has_lists else []
    wanted = [_Wanted(_FEATURE, spec.key, parser([spec], [])) for spec in features]
    wanted += [_Wanted(_FEATURE_LIST, spec.key, parser([], [spec])) for spec in lists]
    is_unfit = trial.fails(parser(features, lists))
    if is_unfit and (failure := trial.failure(parser([], []))):
        yield from trial.report(failure, failure.problem(data.NOT_EXAMPLES))
        return
    seen = _keys_in(trial, wanted)
    for each in wanted:
        failure = trial.failure(each.parse) if is_unfit else None
        if seen is not None and each.key not in seen[each.noun]:
            unseen = _unseen(trial, each, seen, {other.key for other in wanted})
            if failure is None:
                yield trial.diagnostic(unseen, trial.portions[0])
            else:
                yield from trial.report(failure, unseen._replace(mistake=data.MISSING_FEATURE))
        elif failure is not None:
            yield from trial.report(failure, failure.problem(data.UNFIT_FEATURE))


def _keys_in(trial: Trial, wanted: Sequence[_Wanted]) -> _Keys | None:
    """The records' keys, read until the wanted ones are met; None if they cannot be told."""
    seen: _Keys = {_FEATURE: set(), _FEATURE_LIST: set()}
    with suppress(DataLossError):  # such as a key that is not UTF-8, which the parsers take
        for portion in trial.portions:
            for record in portion.records.items():
                message = schema.parse("SequenceExample", record)  # an Example is its context
                seen[_FEATURE].update(map(str.encode, message.context.feature))
                seen[_FEATURE_LIST].update(map(str.encode, message.feature_lists.feature_list))
                if not (wanted := [each for each in wanted if each.key not in seen[each.noun]]):
                    return seen
        return seen
    return None


def _unseen(trial: Trial, wanted: _Wanted, seen: _Keys, taken: Collection[bytes]) -> Problem:
    first, *others = dict.fromkeys(portion.span.file.path for portion in trial.portions)
    source = display_path(first) + (f" and {len(others)} more" if others else "")
    message = (
        f"the {wanted.noun} {quote(wanted.key)} is in none of the {trial.count:,} sampled records "
        f"of {source}"
    )
    other_noun = _FEATURE if wanted.noun == _FEATURE_LIST else _FEATURE_LIST
    if wanted.key in seen[other_noun]:
        fix = f"parse it as a {other_noun}"
        return Problem(data.UNSEEN_FEATURE, f"{message}, where it is a {other_noun}", fix)
    keys = seen[wanted.noun] or seen[other_noun]
    if nearest := _nearest(wanted.key, keys, taken):
        message += f"; the nearest key is {quote(nearest)}"
    return Problem(data.UNSEEN_FEATURE, message, "correct the key, or take it out of the spec")


def _nearest(key: bytes, keys: Collection[bytes], taken: Collection[bytes]) -> bytes | None:
    """The key that is most like a missing one. In a tie, one that the spec does not use yet."""

    def nearness(other: bytes) -> tuple[float, bool]:
        likeness = difflib.SequenceMatcher(None, key[:100].lower(), other[:100].lower()).ratio()
        return likeness, other not in taken

    return max(sorted(keys)[:10_000], key=nearness, default=None)
