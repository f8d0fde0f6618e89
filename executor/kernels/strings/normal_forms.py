"""Puts text into Unicode's normal forms, with `unicodedata` seeing only what may change."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Callable
from functools import cache, lru_cache, partial
from typing import Any

import numpy as np

from graphdsl.executor.kernels.strings.spans import spliced
from graphdsl.executor.native import text
from graphdsl.executor.native.char_classes import Classes
from graphdsl.ops_defs.strings import Strings

# Unicode's Default_Ignorable_Code_Point, which `unicodedata` lacks.
_IGNORABLE = re.compile(
    "[\xad\u034f\u061c\u115f\u1160\u17b4\u17b5\u180b-\u180f\u200b-\u200f\u202a-\u202e\u2060-\u206f"
    "\u3164\ufe00-\ufe0f\ufeff\uffa0\ufff0-\ufff8\U0001bca0-\U0001bca3\U0001d173-\U0001d17a"
    "\U000e0000-\U000e0fff]"
)


class NormalForm:
    """Applies `change` to each run of characters that it alters or that join the one before.

    Such a run, with the character before it, is normalised the same alone as in its string.
    """

    def __init__(self, change: Callable[[str], str]) -> None:
        self._change = change
        self._classes = Classes(self._may_change)

    def _may_change(self, character: str) -> bool:
        is_mark = unicodedata.category(character).startswith("M")
        ends_a_syllable = "\u1161" <= character <= "\u11c2" or character == "\U00016d67"
        return is_mark or ends_a_syllable or self._change(character) != character

    def __call__(self, strings: Strings) -> Strings:
        """Malformed bytes stay as they are."""
        starts, ends, splits = self._classes.runs(*strings.spans)
        if not starts.size:
            return strings
        runs = Strings(strings.data, starts, ends)
        lines, _ = text.join_rows(*runs.spans, np.array([0, len(runs)]), b"\n")
        changed = self._change(lines.tobytes().decode(errors="surrogateescape"))
        whole = Strings.scalar(changed.encode(errors="surrogateescape"))
        new = Strings(whole.data, *text.split_at_separator(*whole.spans, b"\n", -1)[:2])
        return spliced(strings, runs, splits, new).reshape(strings.shape)


@cache
def normal_form(name: Any) -> NormalForm:
    return NormalForm(partial(unicodedata.normalize, name))


@lru_cache(maxsize=1 << 14)
def _folded(character: str) -> str:
    folded = unicodedata.normalize("NFKC", character).casefold()
    return _IGNORABLE.sub("", unicodedata.normalize("NFKC", folded))


@cache
def _folding() -> NormalForm:
    return NormalForm(lambda run: unicodedata.normalize("NFC", "".join(map(_folded, run))))


def case_folded(strings: Strings) -> Strings:
    return _folding()(Strings(*text.lower(*strings.spans))).reshape(strings.shape)
