"""Expands the patterns of a graph, and finds those that match nothing."""

from __future__ import annotations

import os
from collections.abc import Iterator, Mapping
from itertools import accumulate

import attrs

from graphdsl.checker.diagnostics import Diagnostic
from graphdsl.checker.rules.data import IDLE_PATTERN, NO_MATCH
from graphdsl.checker.wiring import Wired
from graphdsl.data_lint.values import Reach
from graphdsl.ops_defs.errors import OpError, quote
from graphdsl.ops_defs.filesystem import files, patterns

_MAX_MATCHES = 100_000  # in all, counting the folders on the way


@attrs.define
class Search:
    """What one node looked for.

    Attributes:
        idle: the patterns that matched nothing.
        must_match: whether the graph fails because nothing matched at all.
    """

    idle: dict[bytes, Reach] = attrs.field(factory=dict)
    must_match: bool = False


class Matcher:
    def __init__(self) -> None:
        self._found: dict[bytes, list[bytes] | None] = {}
        self._left = _MAX_MATCHES

    def matches(self, pattern: bytes) -> list[bytes] | None:
        """None if the pattern is remote, malformed or too wide."""
        if pattern not in self._found:
            try:
                self._found[pattern] = None if files.is_remote(pattern) else self._expand(pattern)
            except OpError:
                self._found[pattern] = None
        return self._found[pattern]

    def _expand(self, pattern: bytes) -> list[bytes] | None:
        """Goes one level at a time, so that `/*/*/*/*/*/*` is given up early."""
        *folders, _ = accumulate(pattern.split(b"/"), lambda start, part: start + b"/" + part)
        for start in [*filter(patterns.has_wildcard, folders), pattern]:
            if self._left < 0:
                return None
            if not (found := files.matching_files(start)):
                break
            self._left -= len(found)
        return found


def start_of(path: bytes) -> str:
    """Words that say where a relative path was looked for."""
    return "" if os.path.isabs(path) else f" (looked for from {os.getcwd()})"


def check_searches(searches: Mapping[Wired, Search]) -> Iterator[Diagnostic]:
    """A finding for each pattern that matches no file, once even if several nodes have it."""
    reported: set[bytes] = set()
    for wired, search in sorted(searches.items(), key=lambda pair: not pair[1].must_match):
        if not (fresh := [pattern for pattern in search.idle if pattern not in reported]):
            continue
        reported.update(fresh)
        message = f"no file matches {quote(fresh[0], 200)}{start_of(fresh[0])}"
        if len(fresh) > 1:
            message += f", nor {len(fresh) - 1} more of its patterns"
        is_certain = search.must_match and Reach.ALL in search.idle.values()
        yield Diagnostic(NO_MATCH if is_certain else IDLE_PATTERN, wired.site, message)
