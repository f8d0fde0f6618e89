"""The ops that read and change a table."""

from __future__ import annotations

from graphdsl.ops_defs import errors
from graphdsl.ops_defs.attributes import DERIVED, Type
from graphdsl.ops_defs.context import RuleContext
from graphdsl.ops_defs.declaration import Effect, op
from graphdsl.ops_defs.dtypes import INT64, RESOURCE
from graphdsl.ops_defs.families.lists.handles import LIST_DTYPE, ListType
from graphdsl.ops_defs.families.tables.filling import check_entries
from graphdsl.ops_defs.families.tables.handles import (
    TableKind,
    TableSpec,
    TableType,
    expect_dtypes,
    table_of,
    table_op,
)
from graphdsl.ops_defs.mistakes import Fault, Mistake
from graphdsl.ops_defs.shapes import SCALAR, UNKNOWN, VECTOR, Shape, merge_dims
from graphdsl.ops_defs.types import TensorType

IMMUTABLE_TABLE = Mistake(
    "GD604",
    "immutable-table",
    """An op inserts into or removes from a table that is filled once and then never changes.

    Make a mutable table, or put the entries into the table's initialiser.""",
    raises=errors.UnimplementedError,
)

_DTYPES = {"Tin": Type(), "Tout": Type()}
_ENTRIES = {"keys": "Tin", "values": "Tout"}


def cannot_change(spec: TableSpec) -> str:
    return f"the table {spec.name} is immutable, so nothing can be inserted or removed"


def _expect_lists(wanted: ListType | None, found: ListType | None, name: str) -> None:
    if wanted is not None and found is not None:
        if found.dtype is not wanted.dtype:
            message = f"{name} has lists of {found.dtype}, but the table's are of {wanted.dtype}"
            raise wanted.fault(LIST_DTYPE, message)
        wanted.fitted(found.shape, f"the element shape of {name}")


def _used_table(c: RuleContext) -> TableType | None:
    if table := table_of(c):
        expect_dtypes(table, c.attrs["Tin"], c.attrs["Tout"] if c.has_attr("Tout") else None)
        for name in filter(c.has_input, ("values", "default_value")) if table.lists else ():
            _expect_lists(table.lists, c.handle(name, ListType), name)
    return table


def _changed_table(c: RuleContext) -> TableType | None:
    table = _used_table(c)
    if table is not None and table.spec.kind is TableKind.STATIC:
        raise Fault(
            IMMUTABLE_TABLE,
            cannot_change(table.spec),
            help="make it a mutable table",
            notes={table.origin: f"makes {table.spec.kind.value}"},
        )
    return table


@table_op(
    "LookupTableFind",
    inputs={"keys": "Tin", "default_value": "Tout"},
    outputs={"values": "Tout"},
    attrs=_DTYPES,
    effect=Effect.READS_TABLE,
    builder="lookup.lookup_table_find",
)
def lookup_table_find(c: RuleContext) -> TensorType | Shape:
    """The value of each key, or `default_value` where the table lacks the key.

    There may be one default for each key, but immutable and dense tables only use the first.
    """
    if c.op_name == "LookupTableFind":
        c.expect_rank_between("default_value", 0, 1)
    if (table := _used_table(c)) is None:
        return UNKNOWN
    table.spec.check_default(c.shape("keys"), c.shape("default_value"))
    return TensorType(c.attrs["Tout"], table.spec.values_shape(c.shape("keys")), handle=table.lists)


@table_op("LookupTableInsert", inputs=_ENTRIES, attrs=_DTYPES, builder="lookup.lookup_table_insert")
def lookup_table_insert(c: RuleContext) -> None:
    """Sets the value of each key in a mutable table. Of a repeated key, the last value stays."""
    if table := _changed_table(c):
        table.spec.check_values(c.shape("keys"), c.shape("values"))


@op(
    "LookupTableRemoveV2",
    inputs={"table_handle": RESOURCE, "keys": "Tin"},
    attrs={"Tin": Type()},
    effect=Effect.MUTATES,
    builder="lookup.lookup_table_remove",
)
def lookup_table_remove(c: RuleContext) -> None:
    """Removes from a mutable table those of the keys that it has. `keys` cannot be a scalar."""
    keys = c.expect_rank_between("keys", 1)
    if table := _changed_table(c):
        table.spec.values_shape(keys)


@table_op(
    "LookupTableSize",
    outputs={"size": INT64},
    effect=Effect.READS_TABLE,
    builder="lookup.lookup_table_size",
)
def lookup_table_size(c: RuleContext) -> Shape:
    """The number of entries; 0 for an immutable table that is not filled yet."""
    table_of(c)
    return SCALAR


@table_op(
    "LookupTableExport",
    outputs={"keys": "Tkeys", "values": "Tvalues"},
    attrs={"Tkeys": Type(DERIVED), "Tvalues": Type(DERIVED)},
    effect=Effect.READS_TABLE,
    builder="lookup.lookup_table_export",
)
def lookup_table_export(c: RuleContext) -> tuple[Shape, Shape | TensorType]:
    """All keys and their values, in no particular order.

    A dense table gives two matrices with a row for each bucket, the unused ones included.
    """
    table = table_of(c)
    key_dtype = c.declared("Tkeys", table and table.spec.key_dtype)
    value_dtype = c.declared("Tvalues", table and table.spec.value_dtype)
    if table is None:
        return VECTOR if c.op_name == "LookupTableExport" else UNKNOWN, UNKNOWN
    expect_dtypes(table, key_dtype, value_dtype)
    keys, values = table.spec.exported_shapes()
    return keys, TensorType(value_dtype, values, handle=table.lists)


@table_op("LookupTableImport", inputs=_ENTRIES, attrs=_DTYPES, builder="lookup.lookup_table_import")
def lookup_table_import(c: RuleContext) -> None:
    """Replaces all entries with what `lookup_table_export` gave, or fills an immutable table."""
    table, keys, values = _used_table(c), c.shape("keys"), c.shape("values")
    if c.op_name == "LookupTableImportV2":
        may_be_dense = table is None or table.spec.kind is TableKind.DENSE
        c.expect_rank_between("keys", 1, 2 if may_be_dense else 1)
        merge_dims(keys[0], c.expect_rank_between("values", 1)[0], "the numbers of keys and values")
    if table is not None:
        table.spec.check_import(keys, values)
        if table.spec.kind is TableKind.STATIC:
            check_entries(keys, values)
