"""tensorflow-text's ops that cut words into pieces, and the normaliser that goes with them."""

from __future__ import annotations

from graphdsl.ops_defs.attributes import Bool, Int, String
from graphdsl.ops_defs.context import RuleContext
from graphdsl.ops_defs.declaration import Effect, op
from graphdsl.ops_defs.dtypes import INT64, RESOURCE, STRING, UINT8
from graphdsl.ops_defs.errors import InvalidArgumentError
from graphdsl.ops_defs.families.ragged.splits import splits_for
from graphdsl.ops_defs.families.tables.handles import TableType
from graphdsl.ops_defs.shapes import VECTOR, Shape


@op(
    "WordpieceTokenizeWithOffsets",
    inputs={"input_values": STRING, "vocab_lookup_table": RESOURCE},
    outputs={
        "output_values": STRING,
        "output_row_lengths": INT64,
        "start_values": INT64,
        "limit_values": INT64,
    },
    attrs={
        "suffix_indicator": String(),
        "max_bytes_per_word": Int(),
        "max_chars_per_token": Int(0),
        "use_unknown_token": Bool(),
        "unknown_token": String(),
        "split_unknown_characters": Bool(False),
        "output_row_partition_type": String(
            b"row_lengths", allowed=(b"row_lengths", b"row_splits")
        ),
    },
    effect=Effect.READS_TABLE,
)
def wordpiece_tokenize(c: RuleContext) -> list[Shape]:
    """Cuts each word into the longest pieces that a table from strings to int64 has."""
    words = c.expect_rank("input_values", 1)
    c.expect_scalars("vocab_lookup_table")
    table = c.handle("vocab_lookup_table", TableType)
    if table is not None and (conflict := table.spec.conflict(STRING, INT64)):
        raise InvalidArgumentError(conflict)
    as_splits = c.attrs["output_row_partition_type"] == b"row_splits"
    return [VECTOR, splits_for(words) if as_splits else words, VECTOR, VECTOR]


@op(
    "FastWordpieceTokenizeWithOffsets",
    inputs={"input_values": STRING, "wp_model": UINT8},
    outputs={
        "output_subwords": STRING,
        "output_ids": INT64,
        "output_row_splits": INT64,
        "start_values": INT64,
        "end_values": INT64,
    },
    builder="text.fast_wordpiece_tokenize_with_offsets",
)
def fast_wordpiece_tokenize(c: RuleContext) -> list[Shape]:
    """Cuts each string into word pieces, by a model flatbuffer that tensorflow-text built."""
    c.expect_rank("wp_model", 1)
    return [VECTOR, VECTOR, splits_for(c.expect_rank("input_values", 1)), VECTOR, VECTOR]


@op(
    "FastBertNormalize",
    inputs={"input_values": STRING, "fast_bert_normalizer_model": UINT8},
    outputs={"output_values": STRING, "output_offsets": INT64, "output_row_splits": INT64},
    attrs={"get_offsets": Bool(False)},
    builder="text.fast_bert_normalize",
)
def fast_bert_normalize(c: RuleContext) -> list[Shape]:
    """Replaces characters as a model flatbuffer that tensorflow-text built says.

    With `get_offsets`, a row for each string tells where each of its bytes, and its end, came from.
    """
    c.expect_rank("fast_bert_normalizer_model", 1)
    strings = c.expect_rank("input_values", 1)
    return [strings, VECTOR, splits_for(strings)]
