"""Writes the table of scripts and punctuation by asking TensorFlow and tensorflow-text.

Python's `unicodedata` has no scripts, and its version follows the interpreter's. The two libraries
also hold different versions of Unicode, and their ops must each give their own answer.
"""

from __future__ import annotations

from pathlib import Path
from typing import Any

import numpy as np
import tensorflow as tf
import tensorflow_text
from tensorflow_text.python.ops.unicode_script_tokenizer import gen_unicode_script_tokenizer

from graphdsl.executor.kernels.strings.characters import CODE_POINTS, OTHER, SPACE, STANDS_ALONE
from graphdsl.ops_defs.tensors import Array

TABLE = Path(__file__).parent.parent / "executor" / "kernels" / "strings" / "characters.txt"
_HEADER = """\
# Made by `python -m tools.unicode_tables`. A line holds from its code point to the next line's.
# Code point, ICU's script in TensorFlow, a number for the script in tensorflow-text, and the kind.
"""
_ALL = np.arange(CODE_POINTS, dtype=np.int32)


def _script_tokens(codes: Array, splits: Array, keep_whitespace: bool) -> Any:
    tokenize = gen_unicode_script_tokenizer.unicode_script_tokenize_with_offsets
    return tokenize(codes, splits.astype(np.int64), keep_whitespace=keep_whitespace)


def _token_counts(rows: Array) -> Array:
    splits = np.arange(0, rows.size + 1, rows.shape[1])
    counts: Array = np.diff(_script_tokens(rows.ravel(), splits, False).output_outer_splits)
    return counts


def tokenizer_scripts(is_space: Array) -> Array:
    """The tokenizer tells only whether two characters have one script, so scripts are numbered."""
    whole = np.array([0, CODE_POINTS])
    starts = _script_tokens(_ALL, whole, True).output_offset_starts.numpy().astype(np.int32)
    firsts, samples = np.meshgrid(starts, starts[~is_space[starts]], indexing="ij")
    # A space counts for its script, but is no token; so each is tried between two samples.
    triples = np.stack([samples, firsts, samples], -1).reshape(-1, 3)
    is_same = (_token_counts(triples) == 1).reshape(firsts.shape)
    numbers: Array = np.unique(is_same.argmax(1), return_inverse=True)[1]
    return numbers.repeat(np.diff(starts, append=CODE_POINTS))


def ends_a_word() -> Array:
    """Whether the fast tokenizer gives the word `a` before each character."""
    pairs = np.stack([np.full(CODE_POINTS, ord("a"), np.int32), _ALL], -1)
    tokenizer = tensorflow_text.FastWordpieceTokenizer(["[UNK]", "a"])
    ids = tokenizer.tokenize(tf.strings.unicode_encode(pairs, "UTF-8"))
    ends: Array = ids.values.numpy()[ids.row_starts().numpy()] == 1
    ends[:32] = False  # a control character can lead to a marker in that tokenizer's trie
    return ends


def table_text() -> str:
    is_space = _token_counts(_ALL[:, np.newaxis]) == 0
    kinds = np.select([is_space, ends_a_word()], [SPACE, STANDS_ALONE], OTHER)
    columns = np.stack([tf.strings.unicode_script(_ALL), tokenizer_scripts(is_space), kinds], -1)
    changes = np.flatnonzero(np.diff(columns, axis=0, prepend=-1).any(1)).tolist()
    return _HEADER + "".join("{:X} {} {} {}\n".format(code, *columns[code]) for code in changes)


if __name__ == "__main__":
    TABLE.write_text(table_text(), encoding="utf-8")
