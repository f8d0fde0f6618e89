"""Lines of comma-separated values."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import pairwise

from graphdsl.ops_defs import mistakes
from graphdsl.ops_defs.attributes import Bool, IntList, String, TypeList
from graphdsl.ops_defs.context import RuleContext
from graphdsl.ops_defs.declaration import op
from graphdsl.ops_defs.dtypes import FLOAT32, FLOAT64, INT32, INT64, STRING
from graphdsl.ops_defs.errors import InvalidArgumentError, quote
from graphdsl.ops_defs.mistakes import Fault, Mistake
from graphdsl.ops_defs.shapes import Shape, ShapeError
from graphdsl.ops_defs.traits import Entrywise

CSV_DEFAULT = Mistake(
    "GD802",
    "csv-default",
    """The default of a CSV column holds more than one value, or has more than one axis.

    Give each column its own tensor: one value, or an empty vector to make the column required.""",
)

COLUMN_TYPES = TypeList(allowed=(FLOAT32, FLOAT64, INT32, INT64, STRING), minimum=1)


def check_defaults(defaults: Sequence[Shape]) -> None:
    for index, shape in enumerate(defaults):
        if (shape.rank or 0) > 1 or (shape.size or 0) > 1:
            raise ShapeError(
                f"record_defaults[{index}] must be one value, or an empty vector if there is none, "
                f"but has shape {shape}"
            )


def expect_defaults(c: RuleContext) -> None:
    try:
        check_defaults([each.shape for each in c.input_list("record_defaults")])
    except ShapeError as error:
        raise Fault(CSV_DEFAULT, error.message) from None


def delimiter_byte(delimiter: bytes) -> int:
    if len(delimiter) != 1:
        raise InvalidArgumentError(f"the delimiter must be one byte, found {quote(delimiter)}")
    return delimiter[0]


def check_selection(select: Sequence[int], exclude: Sequence[int], column_count: int) -> None:
    if len(select) and len(exclude):
        raise InvalidArgumentError("give select_cols or exclude_cols, not both")
    if len(select) not in (0, column_count):
        raise InvalidArgumentError(
            f"select_cols must name one field for each of the {column_count} defaults, "
            f"found {len(select)}"
        )
    for name, positions in (("select_cols", select), ("exclude_cols", exclude)):
        if any(earlier >= later for earlier, later in pairwise([-1, *positions])):
            raise InvalidArgumentError(
                f"{name} must rise strictly from 0 or more, found {[int(p) for p in positions]}"
            )


@op(
    "DecodeCSV",
    inputs={"records": STRING, "record_defaults": "OUT_TYPE"},
    outputs={"output": "OUT_TYPE"},
    attrs={
        "OUT_TYPE": COLUMN_TYPES,
        "field_delim": String(b","),
        "use_quote_delim": Bool(True),
        "na_value": String(b""),
        "select_cols": IntList(()),
    },
    traits=[Entrywise],
    builder="io.decode_csv",
)
def decode_csv(c: RuleContext) -> list[Shape]:
    """One tensor for each column of some CSV lines, in the dtype of the column's default.

    The default stands in for a field that is empty or equals `na_value`; an empty default makes
    the column required. `select_cols` lists the positions of the fields to take, if not all.
    Without `use_quote_delim`, quotes are plain text.
    """
    count = len(c.attrs["OUT_TYPE"])
    try:
        delimiter_byte(c.attrs["field_delim"])
        check_selection(c.attrs["select_cols"], (), count)
    except InvalidArgumentError as error:
        raise Fault(mistakes.ATTR_VALUE, error.message) from None
    expect_defaults(c)
    return [c.shape("records")] * count
