"""Cuts words into pieces, by a table or by the models of tensorflow-text's fast tokenizers."""

from __future__ import annotations

from typing import Any
from weakref import WeakKeyDictionary

import numpy as np

from graphdsl.executor.blocks.columns import Column, Jagged
from graphdsl.executor.blocks.rules import Batched
from graphdsl.executor.formats.tokenizers.flatbuffers import (
    normalizer_model,
    reading,
    wordpiece_model,
)
from graphdsl.executor.kernels.arrays.views import tidied, vectors_in
from graphdsl.executor.kernels.strings import characters
from graphdsl.executor.kernels.strings.rows import Output, by_string
from graphdsl.executor.kernels.tables.access import table_behind
from graphdsl.executor.native import fast_tokenizers
from graphdsl.executor.native.wordpiece import Vocabulary
from graphdsl.executor.plan.runtime import Runtime
from graphdsl.executor.registry import Kernel, block_rule, kernel
from graphdsl.executor.tables.kinds import StaticTable, Table
from graphdsl.ops_defs.dtypes import INT64, STRING
from graphdsl.ops_defs.rows import lengths_of, splits_of
from graphdsl.ops_defs.shapes import Shape
from graphdsl.ops_defs.strings import Offsets, Strings
from graphdsl.ops_defs.tensors import Array, Tensor

_VALUES, _SPLITS = Output.VALUES, Output.SPLITS
_MISSING = np.int64(-1)
_VOCABULARIES: WeakKeyDictionary[Table, Vocabulary] = WeakKeyDictionary()


def _vocabulary_of(table: Table) -> Vocabulary:
    """That of a table that cannot change is built once."""
    vocabulary = _VOCABULARIES.get(table)
    if vocabulary is None:
        if isinstance(table, StaticTable):
            table.find(Strings.of([]), _MISSING)  # says so if the table is not filled
        words, ids = table.export()
        vocabulary = Vocabulary(*words.reshape(-1)[ids.reshape(-1) != _MISSING].spans)
        if table.is_frozen:
            _VOCABULARIES[table] = vocabulary
    return vocabulary


@kernel("WordpieceTokenizeWithOffsets")
def wordpiece_tokenize(
    words: Strings,
    handle: Tensor,
    *,
    runtime: Runtime,
    suffix_indicator: bytes,
    max_bytes_per_word: int,
    max_chars_per_token: int,
    use_unknown_token: bool,
    unknown_token: bytes,
    split_unknown_characters: bool,
    output_row_partition_type: bytes,
) -> tuple[Strings, Offsets, Offsets, Offsets]:
    vocabulary = _vocabulary_of(table_behind(handle, runtime, STRING, INT64))
    data, offsets, starts, ends, splits = vocabulary.cut(
        *words.spans,
        suffix_indicator,
        max_bytes_per_word,
        max_chars_per_token,
        unknown_token if use_unknown_token else None,
        split_unknown_characters,
    )
    rows = splits if output_row_partition_type == b"row_splits" else lengths_of(splits)
    return Strings.from_offsets(data, offsets), rows, starts, ends


_with_splits = by_string(_VALUES, _SPLITS, _VALUES, _VALUES)


@block_rule("WordpieceTokenizeWithOffsets")
def _wordpiece_on_block(
    run: Kernel, words: Batched, table: Batched, *, output_row_partition_type: bytes
) -> Any:
    if output_row_partition_type == b"row_splits":
        return _with_splits(run, words, table)
    if isinstance(table, Column) or (lines := vectors_in(words, len(words))) is None:
        return None
    pieces, lengths, starts, ends = run(lines.values, table)
    bounds = splits_of(lengths)[lines.splits]
    rows = tidied(Jagged(lengths, lines.splits))
    return Jagged(pieces, bounds), rows, Jagged(starts, bounds), Jagged(ends, bounds)


@kernel("FastWordpieceTokenizeWithOffsets")
def fast_wordpiece_tokenize(
    input: Strings, flatbuffer: Array
) -> tuple[Strings, Offsets, Offsets, Offsets, Offsets]:
    Shape(input.shape).with_rank(1, "input_values")
    with reading("wp_model"):
        data, offsets, starts, ends, ids, splits = fast_tokenizers.tokenize(
            *input.spans, wordpiece_model(flatbuffer), characters.kinds()
        )
    return Strings.from_offsets(data, offsets), ids, splits, starts, ends


block_rule("FastWordpieceTokenizeWithOffsets")(
    by_string(_VALUES, _VALUES, _SPLITS, _VALUES, _VALUES)
)


@kernel("FastBertNormalize")
def fast_bert_normalize(
    input: Strings, flatbuffer: Array, *, get_offsets: bool
) -> tuple[Strings, Offsets, Offsets]:
    Shape(input.shape).with_rank(1, "input_values")
    with reading("fast_bert_normalizer_model"):
        data, offsets, sources, splits = fast_tokenizers.normalize(
            *input.spans, *normalizer_model(flatbuffer), get_offsets
        )
    return Strings.from_offsets(data, offsets), sources, splits


block_rule("FastBertNormalize")(by_string(Output.ROWS, _VALUES, _SPLITS))
