"""tensorflow-text's ops that cut text at a pattern, at whitespace or between scripts."""

from __future__ import annotations

from graphdsl.ops_defs.attributes import Bool
from graphdsl.ops_defs.context import RuleContext
from graphdsl.ops_defs.declaration import op
from graphdsl.ops_defs.dtypes import INT32, INT64, STRING
from graphdsl.ops_defs.families.ragged.splits import SPLITS_TYPE, rows_of, splits_for
from graphdsl.ops_defs.families.strings.constants import evaluated
from graphdsl.ops_defs.families.strings.patterns import check_pattern
from graphdsl.ops_defs.shapes import VECTOR, Shape
from graphdsl.ops_defs.types import TensorType

# With this attr RegexSplitWithOffsets reads on past a NUL, where tensorflow-text drops the rest.
PAST_NUL_ATTR = "_graphdsl_past_nul"


@op(
    "RegexSplitWithOffsets",
    inputs={"input": STRING, "delim_regex_pattern": STRING, "keep_delim_regex_pattern": STRING},
    outputs={"tokens": STRING, "begin_offsets": INT64, "end_offsets": INT64, "row_splits": INT64},
)
def regex_split(c: RuleContext) -> list[Shape | TensorType]:
    """Cuts each string at the first group of each match, and keeps what is not empty.

    A delimiter that `keep_delim_regex_pattern` matches whole is a token too. A string ends at its
    first NUL.
    """
    check_pattern(c.scalar("delim_regex_pattern"))
    check_pattern(c.scalar("keep_delim_regex_pattern"))
    return evaluated(c, [VECTOR, VECTOR, VECTOR, splits_for(c.expect_rank("input", 1))])


@op(
    "TFText>WhitespaceTokenizeWithOffsetsV2",
    inputs={"input_values": STRING, "input_config": STRING},
    outputs={
        "output_tokens": STRING,
        "output_row_splits": INT64,
        "output_start_offsets": INT32,
        "output_end_offsets": INT32,
    },
)
def whitespace_tokenize(c: RuleContext) -> list[Shape | TensorType]:
    """Cuts each string at the code points whose bits `input_config` has.

    A token keeps all but the last byte of the whitespace character after it.
    """
    c.expect_scalars("input_config")
    return evaluated(c, [VECTOR, splits_for(c.expect_rank("input_values", 1)), VECTOR, VECTOR])


@op(
    "UnicodeScriptTokenizeWithOffsets",
    inputs={"input_values": INT32, "input_splits": "Tsplits"},
    outputs={
        "output_values": INT32,
        "output_values_inner_splits": "Tsplits",
        "output_offset_starts": INT64,
        "output_offset_limits": INT64,
        "output_outer_splits": "Tsplits",
    },
    attrs={**SPLITS_TYPE, "keep_whitespace": Bool(False)},
)
def script_tokenize(c: RuleContext) -> list[Shape | TensorType]:
    """Cuts each row of code points where the script changes."""
    rows_of(c, "input_values", "input_splits")
    return evaluated(c, [VECTOR, VECTOR, VECTOR, VECTOR, c.expect_rank("input_splits", 1)])
