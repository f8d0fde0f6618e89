"""The ops that fill an immutable table."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from graphdsl.ops_defs import errors, mistakes
from graphdsl.ops_defs.attributes import Int, String, Type
from graphdsl.ops_defs.context import RuleContext
from graphdsl.ops_defs.declaration import Effect, op
from graphdsl.ops_defs.dtypes import (
    FLOAT32,
    FLOAT64,
    INT32,
    INT64,
    RESOURCE,
    STRING,
    VARIANT,
    DType,
)
from graphdsl.ops_defs.families.datasets.handles import source_of
from graphdsl.ops_defs.families.tables.handles import (
    TableKind,
    TableSpec,
    TableType,
    expect_dtypes,
    table_of,
    table_op,
)
from graphdsl.ops_defs.mistakes import Fault, Mistake
from graphdsl.ops_defs.shapes import Shape, ShapeError
from graphdsl.ops_defs.traits import ReadsFiles, ReadsToEnd
from graphdsl.ops_defs.types import show

NOT_INITIALIZABLE = Mistake(
    "GD602",
    "not-initializable",
    """An initialiser is given a mutable table, but only immutable tables have one.

    A mutable table starts empty and ready. Fill it with `insert`, or make an immutable table.""",
)
TEXT_COLUMNS = Mistake(
    "GD603",
    "text-columns",
    """`key_index` or `value_index` picks a part of each line that the table's dtype cannot hold.

    The line's number (-1) is int64, and the whole line (-2) a string or an integer. A column (0 or
    more) may also be a float. Often the two indices are swapped.""",
)

INITIALIZERS = (
    "InitializeTable",
    "InitializeTableV2",
    "InitializeTableFromTextFile",
    "InitializeTableFromTextFileV2",
    "InitializeTableFromDataset",
)
IMPORTS = ("LookupTableImport", "LookupTableImportV2")  # they too can fill an immutable table

WHOLE_LINE = -2
LINE_NUMBER = -1

_LINE_PARTS = {
    LINE_NUMBER: ("the line's number", (INT64,)),
    WHOLE_LINE: ("the whole line", (STRING, INT32, INT64)),
}
_COLUMN = "a column", (STRING, INT32, INT64, FLOAT32, FLOAT64)


def not_initializable(spec: TableSpec) -> str:
    return f"the table {spec.name} is not initializable: it is {spec.kind.value}"


def column_conflict(spec: TableSpec, key_index: int, value_index: int) -> str | None:
    """Why these parts of a line cannot fill the table, if they cannot."""
    sides = ("key", key_index, spec.key_dtype), ("value", value_index, spec.value_dtype)
    for side, index, dtype in sides:
        part, allowed = _LINE_PARTS.get(index, _COLUMN)
        if dtype not in allowed:
            return (
                f"{side}_index {index} is {part}, which needs a dtype among {show(allowed)}, "
                f"but the {side}s of the table {spec.name} are {dtype}"
            )
    return None


def check_entries(keys: Shape, values: Shape) -> None:
    """The shapes of two tensors that fill an immutable table."""
    if keys.merge(values, "the shapes of keys and values").size == 0:
        raise errors.InvalidArgumentError("keys and values are empty; a table needs an entry")


def check_pairs(dtypes: Sequence[DType[Any]], shapes: Sequence[Shape]) -> None:
    """The components of a dataset that fills a table."""
    if len(dtypes) != 2:
        raise ShapeError(f"each element must be a key and a value, but is {show(dtypes)}")
    for what, shape in zip(("key", "value"), shapes, strict=True):
        shape.with_rank(0, f"each element's {what}")


def _static_table(c: RuleContext) -> TableType | None:
    table = table_of(c)
    if table is not None and table.spec.kind is not TableKind.STATIC:
        raise Fault(
            NOT_INITIALIZABLE,
            not_initializable(table.spec),
            help="insert the entries, or make the table immutable",
            notes={table.origin: f"makes {table.spec.kind.value}"},
        )
    return table


@table_op(
    "InitializeTable",
    inputs={"keys": "Tkey", "values": "Tval"},
    attrs={"Tkey": Type(), "Tval": Type()},
    builder="lookup.initialize_table",
)
def initialize_table(c: RuleContext) -> None:
    """Fills an immutable table from two vectors. A key may only repeat with the same value.

    On a table that is filled already it does nothing, unless the number of entries differs.
    """
    if table := _static_table(c):
        expect_dtypes(table, c.attrs["Tkey"], c.attrs["Tval"])
    check_entries(c.expect_rank("keys", 1), c.shape("values"))


@table_op(
    "InitializeTableFromTextFile",
    inputs={"filename": STRING},
    attrs={
        "key_index": Int(minimum=WHOLE_LINE),
        "value_index": Int(minimum=WHOLE_LINE),
        "vocab_size": Int(-1, minimum=-1),
        "delimiter": String(b"\t"),
        "offset": Int(0),
    },
    traits=[ReadsFiles("filename")],
    builder="lookup.initialize_table_from_text_file",
)
def initialize_table_from_text_file(c: RuleContext) -> None:
    """Fills an immutable table with one entry for each line of a file. No line may be empty.

    `key_index` and `value_index` each pick the whole line (-2), its number from 0 (-1), or one of
    the columns between `delimiter`s. `offset` is added to line numbers and to int32 fields. With a
    `vocab_size`, the file must have that many lines, and any further ones are ignored.
    """
    if len(delimiter := c.attrs["delimiter"]) != 1:
        raise Fault(
            mistakes.ATTR_VALUE, f"delimiter must be one byte, but is {errors.quote(delimiter)}"
        )
    c.expect_rank("filename", 0)
    table = _static_table(c)
    indices = c.attrs["key_index"], c.attrs["value_index"]
    if table and (conflict := column_conflict(table.spec, *indices)):
        raise Fault(
            TEXT_COLUMNS,
            conflict,
            help="pick another part of the line, or change the table's dtype",
            notes={table.origin: f"maps {table.spec.key_dtype} -> {table.spec.value_dtype}"},
        )


@op(
    "InitializeTableFromDataset",
    inputs={"table_handle": RESOURCE, "dataset": VARIANT},
    effect=Effect.MUTATES,
    traits=[ReadsToEnd],
    builder="lookup.initialize_table_from_dataset",
)
def initialize_table_from_dataset(c: RuleContext) -> None:
    """Fills an immutable table from a dataset whose elements are a scalar key and a value."""
    table = _static_table(c)
    if source := source_of(c, "dataset"):
        dtypes = [each.dtype for each in source.elements]
        check_pairs(dtypes, [each.shape for each in source.elements])
        if table:
            expect_dtypes(table, *dtypes)
