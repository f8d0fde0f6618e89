"""Matches and replaces regular expressions, by RE2's rules and not by those of Python's `re`."""

from __future__ import annotations

import re
from collections.abc import Callable
from functools import lru_cache
from typing import Any, TypeVar

import numpy as np

from graphdsl.executor.kernels.strings.class_patterns import class_pattern
from graphdsl.executor.kernels.strings.spans import broadcast_to, join_entries, spliced
from graphdsl.executor.registry import kernel
from graphdsl.ops_defs import tensors
from graphdsl.ops_defs.families.strings.patterns import compiled_pattern
from graphdsl.ops_defs.strings import Strings
from graphdsl.ops_defs.tensors import Array, scalar

Result = TypeVar("Result")

_ESCAPE = re.compile(rb"\\(.?)", re.DOTALL)
_WIDE_CHARACTER = re.compile(
    rb"[\xc2-\xdf][\x80-\xbf]|[\xe0-\xef][\x80-\xbf]{2}|[\xf0-\xf4][\x80-\xbf]{3}"
)


def _for_each(strings: Strings, function: Callable[[bytes], Result]) -> list[Result]:
    """Features repeat, so each distinct string is matched once."""
    items = strings.items()
    results = {item: function(item) for item in set(items)}
    return [results[item] for item in items]


def _full_matches(strings: Strings, pattern: bytes) -> Array:
    matches = _for_each(strings, compiled_pattern(pattern).fullmatch)
    return np.array([each is not None for each in matches], np.bool)


@kernel("StaticRegexFullMatch")
def static_regex_full_match(input: Strings, *, pattern: bytes) -> Array:
    if (simple := class_pattern(pattern)) is None:
        return _full_matches(input, pattern).reshape(input.shape)
    matches, declined = simple.native.match_whole(*input.spans)
    if declined.size:
        matches[declined] = _full_matches(input.reshape(-1)[declined], pattern)
    return matches.reshape(input.shape)


@kernel("RegexFullMatch")
def regex_full_match(input: Strings, pattern: Strings) -> Array:
    return static_regex_full_match(input, pattern=scalar(pattern, "pattern"))


class _Replacer:
    """A pattern with its rewrite. RE2 reports no fault in a rewrite, so neither does this."""

    def __init__(self, pattern: bytes, rewrite: bytes) -> None:
        self._regex = compiled_pattern(pattern)
        self._parts: list[bytes | int] = []  # texts and the numbers of groups
        self._is_cut_short = False  # at an unknown escape
        for index, part in enumerate(pieces := _ESCAPE.split(rewrite)):
            if index % 2 and part != b"\\" and not part.isdigit():
                self._is_cut_short = True
                break
            self._parts.append(int(part) if index % 2 and part.isdigit() else part)
        groups = [int(escaped) for escaped in pieces[1::2] if escaped.isdigit()]
        self._lacks_group = max(groups, default=0) > self._regex.groups
        self._simple = class_pattern(pattern)

    def __call__(self, strings: Strings, replace_global: bool) -> Strings:
        """Takes and gives a vector."""
        one = self._every if replace_global else self._first
        if self._lacks_group or (self._is_cut_short and not replace_global):
            return strings
        if self._simple is None or self._simple.can_be_empty:
            return Strings.of(_for_each(strings, one))
        starts, ends, splits, declined = self._simple.native.find(
            *strings.spans, not replace_global
        )
        if starts.size:
            cuts = Strings(strings.data, starts, ends)
            result = spliced(strings, cuts, splits, self._in_place_of(cuts))
        else:
            result = strings
        if not declined.size:
            return result
        order = np.arange(len(strings))
        order[declined] = len(strings) + np.arange(len(declined))
        by_re2 = Strings.of(_for_each(strings[declined], one))
        joined: Strings = tensors.concatenate([result, by_re2])
        return joined[order]

    def _in_place_of(self, matches: Strings) -> Strings:
        """A simple pattern's only group is its whole match."""
        parts = [matches if isinstance(p, int) else Strings.scalar(p) for p in self._parts]
        return broadcast_to(parts[0] if len(parts) == 1 else join_entries(*parts), matches.shape)

    def _rewritten(self, match: Any) -> bytes:
        return b"".join([(match[p] or b"") if isinstance(p, int) else p for p in self._parts])

    def _first(self, item: bytes) -> bytes:
        if not (match := self._regex.search(item)):
            return item
        return item[: match.start()] + self._rewritten(match) + item[match.end() :]

    def _every(self, item: bytes) -> bytes:
        parts, at, last_end = [], 0, -1
        while at <= len(item) and (match := self._regex.search(item, at)):
            start, end = match.span()
            if end == last_end:  # an empty match just after another does not count
                end += _character_size(item[at : at + 4])
                parts.append(item[at:end])
            else:
                parts += item[at:start], self._rewritten(match)
                last_end = end
            at = end
        return b"".join([*parts, item[at:]])


def _character_size(head: bytes) -> int:
    """The bytes in the first UTF-8 character, or 1 if there is no whole one."""
    character = _WIDE_CHARACTER.match(head)
    return character.end() if character else 1


_replacer = lru_cache(maxsize=128)(_Replacer)


@kernel("StaticRegexReplace")
def static_regex_replace(
    input: Strings, *, pattern: bytes, rewrite: bytes, replace_global: bool
) -> Strings:
    return _replacer(pattern, rewrite)(input.reshape(-1), replace_global).reshape(input.shape)


@kernel("RegexReplace")
def regex_replace(
    input: Strings, pattern: Strings, rewrite: Strings, *, replace_global: bool
) -> Strings:
    return static_regex_replace(
        input,
        pattern=scalar(pattern, "pattern"),
        rewrite=scalar(rewrite, "rewrite"),
        replace_global=replace_global,
    )
