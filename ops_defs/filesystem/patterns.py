r"""TensorFlow's file patterns, which are those of POSIX `fnmatch`.

`*` is any run of characters within one name, a leading dot included, and `**` is no more than
that. `?` is one character, `[a-c]` one of a set, `[!a-c]` or `[^a-c]` one outside it, and `\`
makes the next character plain. In a local path on Windows, `\` parts folders as `/` does.
"""

from __future__ import annotations

import ntpath
import os
import re
from collections.abc import Callable

from graphdsl.ops_defs.filesystem.names import SCHEME, is_remote

_WILDCARD = re.compile(rb"[*?\[\\]")
_TOKEN = re.compile(r"\[([!^]?+)((?:\\.|[^\\])(?:\\.|[^]\\])*+)\]|\\?.", re.DOTALL)
_SET_MEMBER = re.compile(r"\\?(.)(?:-\\?(.))?", re.DOTALL)


def has_wildcard(pattern: bytes) -> bool:
    return any(map(_WILDCARD.search, split(pattern)[1]))


def split(pattern: bytes) -> tuple[bytes, list[bytes], bytes]:
    """The root of a pattern, which is literal, the names below it, and what stands between them."""
    if _is_of_windows(pattern):
        drive, rest = ntpath.splitdrive(pattern)
        below = rest.lstrip(b"\\/")
        separator = b"\\" if b"\\" in pattern else b"/"
        return drive + rest[: len(rest) - len(below)], re.split(rb"[\\/]", below), separator
    root = SCHEME.match(pattern) or re.match(rb"/", pattern)
    start = root[0] if root else b""
    return start, pattern[len(start) :].split(b"/"), b"/"


def escape(path: bytes) -> bytes:
    """The pattern that matches this path alone."""
    root = split(path)[0]
    rest = path[len(root) :] if _is_of_windows(path) else path[len(root) :].replace(b"\\", b"\\\\")
    return root + re.sub(rb"[*?\[]", rb"[\g<0>]", rest)


def _is_of_windows(path: bytes) -> bool:
    return os.sep == "\\" and not is_remote(path)


def name_matcher(pattern: bytes) -> Callable[[bytes], bool]:
    """A test of one name against a pattern that holds no slash."""
    runs = [""]  # the stretches between stars
    for token in _TOKEN.finditer(os.fsdecode(pattern)):
        if token[0] == "*":
            runs.append("")
        elif token[2]:
            runs[-1] += _character_set(token[2], negated=bool(token[1]))
        else:
            runs[-1] += "." if token[0] == "?" else re.escape(token[0][-1])
    # Taking each inner stretch at its first place is enough, and spares all backtracking.
    inner = "".join(f"(?>.*?{run})" for run in runs[1:-1])
    last = f".*{runs[-1]}" if len(runs) > 1 else ""
    expression = re.compile(runs[0] + inner + last, re.DOTALL)
    return lambda name: expression.fullmatch(os.fsdecode(name)) is not None


def _character_set(members: str, *, negated: bool) -> str:
    ranges = "".join(
        f"{re.escape(low)}-{re.escape(high or low)}"
        for low, high in _SET_MEMBER.findall(members)
        if low <= (high or low)
    )
    if not ranges:
        return "." if negated else "(?!)"
    return f"[^{ranges}]" if negated else f"[{ranges}]"
