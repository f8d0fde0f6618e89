"""Finds the RE2 patterns that a native loop can match on a whole tensor.

RE2's binding takes one call for each match, under the GIL. Most patterns that clean or split text
are only alternatives of repeated characters and classes, such as `\\s+|[!-/]` or `<[^>]+>`. For
those RE2 is asked just which classes a character is in.
"""

from __future__ import annotations

import re
from functools import lru_cache
from typing import NamedTuple

from graphdsl.executor.native.char_classes import MAX_CLASSES, Pattern
from graphdsl.ops_defs.families.strings.patterns import compiled_pattern

_MAX_STEPS = 256  # the native loop recurses once for each
_UNBOUNDED = 1 << 62
_REPEATS = {"": (1, 1), "?": (0, 1), "*": (0, _UNBOUNDED), "+": (1, _UNBOUNDED)}
_GROUP = re.compile(r"\((\?:)?(.*)\)", re.DOTALL)
_TOKEN = re.compile(
    r"""\| | (?P<atom>
        \[ \^?+ \]?+ (?: \[:\^?[a-z]+:\] | \\. | [^\]\\] )*+ \]
        | \\[pP] (?: \{\^?\w+\} | [A-Z] )
        | \\x (?: \{[0-9A-Fa-f]+\} | [0-9A-Fa-f]{2} )
        | \\ [dDsSwWafnrtv -/:-@\[-`{-~]
        | [^\\()\[|*+?{^$]
    ) (?P<repeat> [?*+] | \{ (?P<least>0|[1-9][0-9]{0,3}) (?P<most>,|,[1-9][0-9]{0,3})? \} | )
    """,
    re.VERBOSE | re.DOTALL,
)


class ClassPattern(NamedTuple):
    native: Pattern
    is_group: bool  # whether the whole of it is group 1
    can_be_empty: bool


def _repeats(token: re.Match[str]) -> tuple[int, int]:
    if token["least"] is None:
        return _REPEATS[token["repeat"]]
    least, most = int(token["least"]), token["most"]
    return least, least if most is None else _UNBOUNDED if most == "," else int(most[1:])


@lru_cache(maxsize=128)
def class_pattern(pattern: bytes) -> ClassPattern | None:
    """None for a pattern with inner groups, anchors, flags or lazy repeats."""
    compiled_pattern(pattern)  # so all that follows may take it as well-formed
    try:
        text = pattern.decode()
    except UnicodeDecodeError:
        return None
    group = _GROUP.fullmatch(text)
    text = group[2] if group else text
    tokens = list(_TOKEN.finditer(text))
    # After `-`, RE2 takes `[:` for the end of a range, and not for the start of a named class.
    if "".join(each[0] for each in tokens) != text or "-[:" in text:
        return None
    atoms = list(dict.fromkeys(each["atom"] for each in tokens if each["atom"]))
    if len(atoms) > MAX_CLASSES or len(tokens) > _MAX_STEPS:
        return None
    alternatives: list[list[tuple[int, int, int]]] = [[]]
    for token in tokens:
        if token["atom"]:
            alternatives[-1].append((atoms.index(token["atom"]), *_repeats(token)))
        else:
            alternatives.append([])
    tests = [compiled_pattern(atom.encode()).fullmatch for atom in atoms]

    def classify(character: str) -> int:
        encoded = character.encode()
        return sum(1 << index for index, test in enumerate(tests) if test(encoded))

    can_be_empty = any(all(least == 0 for _, least, _ in steps) for steps in alternatives)
    return ClassPattern(Pattern(alternatives, classify), bool(group and not group[1]), can_be_empty)
