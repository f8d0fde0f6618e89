"""The script and the kind of each code point, from the table that lies beside this module."""

from __future__ import annotations

from functools import cache
from pathlib import Path

import numpy as np

from graphdsl.ops_defs.strings import Buffer
from graphdsl.ops_defs.tensors import Array

CODE_POINTS = 0x110000
# The kinds. Punctuation and Chinese characters stand alone: each is a word.
OTHER, SPACE, STANDS_ALONE = range(3)


@cache
def _column(index: int) -> Buffer:
    lines = Path(__file__).with_name("characters.txt").read_text(encoding="utf-8").splitlines()
    rows = [line.split() for line in lines if not line.startswith("#")]
    lengths = np.diff([int(row[0], 16) for row in rows], append=CODE_POINTS)
    return np.array([int(row[index]) for row in rows], np.uint8).repeat(lengths)


def _looked_up(column: Buffer, codes: Array) -> Array:
    """-1 for a number that is no code point."""
    is_code = (codes >= 0) & (codes < CODE_POINTS)
    return np.where(is_code, column.take(codes, mode="clip"), np.int32(-1))


def scripts_of(codes: Array) -> Array:
    """ICU's numbers, by TensorFlow's version of Unicode."""
    return _looked_up(_column(1), codes)


def tokenizer_scripts_of(codes: Array) -> Array:
    """Numbers that are equal for one script, by tensorflow-text's version of Unicode."""
    return _looked_up(_column(2), codes)


def kinds() -> Buffer:
    return _column(3)


def are_spaces(codes: Array) -> Array:
    are: Array = _looked_up(kinds(), codes) == SPACE
    return are
