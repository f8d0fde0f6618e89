"""What a table holds, and the checks that its type rules and its kernels share."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from enum import Enum
from functools import partial
from typing import Any, ClassVar

import attrs

from graphdsl.ops_defs.attributes import AttrSpec
from graphdsl.ops_defs.context import RuleContext
from graphdsl.ops_defs.declaration import Arg, Effect, Ref, RuleT, op
from graphdsl.ops_defs.dtypes import RESOURCE, STRING, DType
from graphdsl.ops_defs.families.lists.handles import ListType
from graphdsl.ops_defs.mistakes import Fault, Mistake
from graphdsl.ops_defs.shapes import SCALAR, Shape, ShapeError, merge_dims
from graphdsl.ops_defs.traits import Trait
from graphdsl.ops_defs.types import HandleType, dtypes_agree

TABLE_DTYPES = Mistake(
    "GD601",
    "table-dtypes",
    """An op uses a table with other key or value dtypes than the table was made with.

    Cast the keys, the values or the default, or change the table. Python ints become int32 unless
    a dtype is given, while most tables hold int64.""",
)

STRING_HANDLE_SHAPE = Shape((2,))


class TableKind(Enum):
    STATIC = "an immutable table"
    MUTABLE = "a mutable table"
    DENSE = "a dense table"


@attrs.frozen
class TableSpec:
    """The type of a table's entries. `name` is how messages speak of the table."""

    name: str
    kind: TableKind
    key_dtype: DType[Any]
    value_dtype: DType[Any]
    key_shape: Shape = SCALAR
    value_shape: Shape = SCALAR

    def conflict(self, keys: DType[Any], values: DType[Any] | None = None) -> str | None:
        """What is wrong with these dtypes, if anything. None stands for an op without values."""
        if dtypes_agree(keys, self.key_dtype) and (
            values is None or dtypes_agree(values, self.value_dtype)
        ):
            return None
        found = f"{keys} keys" if values is None else f"{keys} -> {values}"
        return (
            f"Conflicting key/value dtypes: the table {self.name} maps "
            f"{self.key_dtype} -> {self.value_dtype}, but the op has {found}"
        )

    def values_shape(self, keys: Shape) -> Shape:
        """The shape of the values that go with keys of this shape."""
        if keys.rank is None or self.key_shape.rank is None:
            return Shape(None)
        batch_rank = keys.rank - self.key_shape.rank
        if batch_rank < 0 or not keys[batch_rank:].is_compatible_with(self.key_shape):
            raise ShapeError(
                f"the keys of the table {self.name} have shape {self.key_shape}, "
                f"so keys must end with those sizes, but has shape {keys}"
            )
        if self.kind is TableKind.DENSE:
            self._check_one_key_per_row(keys)
        return keys[:batch_rank] + self.value_shape

    def _check_one_key_per_row(self, keys: Shape) -> None:
        rows, key_size = keys[0] if keys.rank else 1, self.key_shape.size
        if rows and key_size and keys.size not in (None, rows * key_size):
            raise ShapeError(
                f"the dense table {self.name} takes one key in each row, so keys must have shape "
                f"{self.key_shape.prepend(rows)}, but has {keys}; reshape it"
            )

    def check_values(self, keys: Shape, values: Shape) -> None:
        if not (wanted := self.values_shape(keys)).is_compatible_with(values):
            raise ShapeError(
                f"for keys of shape {keys}, values must have shape {wanted}, but has {values}"
            )

    def check_default(self, keys: Shape, default: Shape) -> None:
        wanted = self.value_shape, self.values_shape(keys)
        if not any(map(default.is_compatible_with, wanted)):
            raise ShapeError(
                f"default_value must have shape {wanted[0]}, or {wanted[1]} for one value for "
                f"each key, but has {default}"
            )

    def exported_shapes(self) -> tuple[Shape, Shape]:
        """A dense table exports its buckets, as two matrices."""
        if self.kind is TableKind.DENSE:
            return Shape((None, self.key_shape.size)), Shape((None, self.value_shape.size))
        return self.key_shape.prepend(None), self.value_shape.prepend(None)

    def check_import(self, keys: Shape, values: Shape) -> None:
        if self.kind is not TableKind.DENSE:
            self.check_values(keys, values)
            return
        wanted_keys, wanted_values = self.exported_shapes()
        keys = keys.merge(wanted_keys, "the shapes of keys and of the table's buckets")
        values = values.merge(wanted_values, "the shapes of values and of the table's buckets")
        merge_dims(keys[0], values[0], "the numbers of keys and values")


@attrs.frozen
class TableType(HandleType):
    """`lists` is the type of each value, for a table of tensor lists whose node states that."""

    noun: ClassVar[str] = "a table"

    spec: TableSpec
    lists: ListType | None = None


def table_op(
    name: str,
    *,
    inputs: Mapping[str, Arg] | None = None,
    outputs: Mapping[str, Arg] | None = None,
    attrs: Mapping[str, AttrSpec] | None = None,
    effect: Effect = Effect.MUTATES,
    traits: Sequence[Trait | type[Trait]] = (),
    builder: str,
) -> Callable[[RuleT], RuleT]:
    """Declares both forms of an op on a table: `name` takes a string handle, its V2 a resource.

    A plan cannot tell which table a string names, so the older form always counts as mutating.
    """

    def declare(rule: RuleT) -> RuleT:
        older = {"table_handle": Ref(STRING), **(inputs or {})}
        newer = {"table_handle": RESOURCE, **(inputs or {})}
        form = partial(op, outputs=outputs, attrs=attrs, traits=traits)
        form(name, inputs=older, effect=Effect.MUTATES)(rule)
        return form(f"{name}V2", inputs=newer, effect=effect, builder=builder)(rule)

    return declare


def table_of(c: RuleContext) -> TableType | None:
    """The table that a node uses, if anything is known of it."""
    handle = c.input("table_handle")
    wanted = STRING_HANDLE_SHAPE if handle.dtype is STRING else SCALAR
    if handle.dtype in (STRING, RESOURCE):
        handle.shape.merge(wanted, "the shapes of table_handle and of a handle")
    return c.handle("table_handle", TableType)


def expect_dtypes(table: TableType, keys: DType[Any], values: DType[Any] | None = None) -> None:
    if conflict := table.spec.conflict(keys, values):
        raise Fault(
            TABLE_DTYPES,
            conflict,
            help="give the op the table's dtypes, or change the table",
            notes={table.origin: f"maps {table.spec.key_dtype} -> {table.spec.value_dtype}"},
        )
