"""The ops that make tables."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import Any

from graphdsl.ops_defs import mistakes
from graphdsl.ops_defs.attributes import AttrSpec, Bool, Float, Int, ShapeAttr, String, Type
from graphdsl.ops_defs.context import RuleContext
from graphdsl.ops_defs.declaration import Arg, Effect, Ref, RuleT, op
from graphdsl.ops_defs.dtypes import (
    BOOL,
    FLOAT32,
    FLOAT64,
    INT32,
    INT64,
    RESOURCE,
    STRING,
    VARIANT,
    DType,
)
from graphdsl.ops_defs.errors import InvalidArgumentError
from graphdsl.ops_defs.families.lists.handles import ListType
from graphdsl.ops_defs.families.tables.handles import (
    STRING_HANDLE_SHAPE,
    TableKind,
    TableSpec,
    TableType,
)
from graphdsl.ops_defs.ir import Attrs, Site
from graphdsl.ops_defs.mistakes import Fault
from graphdsl.ops_defs.shapes import SCALAR, Shape, ShapeError
from graphdsl.ops_defs.tensors import Tensor
from graphdsl.ops_defs.types import TensorType, show

KEY_DTYPES = (INT32, INT64, STRING)
# With these a table of tensor lists states their elements' type. Only the checker reads them.
LIST_DTYPE_ATTR = "_graphdsl_list_dtype"
LIST_SHAPE_ATTR = "_graphdsl_list_shape"

_NAMING = {
    "container": String(b""),
    "shared_name": String(b""),
    "use_node_name_sharing": Bool(False),
}
_DTYPES = {"key_dtype": Type(), "value_dtype": Type()}
_SHAPED = {**_DTYPES, "value_shape": ShapeAttr(SCALAR)}
_BUCKETS = {**_SHAPED, "initial_num_buckets": Int(131072), "max_load_factor": Float(0.8)}
_RESERVED_SHAPES = "the shapes of empty_key and deleted_key"


def forms_of(name: str) -> tuple[str, str, str]:
    """The ops that give one kind of table a string handle, a resource handle, and no name."""
    return name, f"{name}V2", f"Anonymous{name}"


STATIC_TABLES = forms_of("HashTable")
SCALAR_TABLES = forms_of("MutableHashTable")
VECTOR_TABLES = forms_of("MutableHashTableOfTensors")
DENSE_TABLES = forms_of("MutableDenseHashTable")
ALL_TABLES = (*STATIC_TABLES, *SCALAR_TABLES, *VECTOR_TABLES, *DENSE_TABLES)

_NARROW = (INT32, FLOAT32, FLOAT64)
_WIDE = (*_NARROW, INT64)
# The value dtypes for which TensorFlow has a kernel, for each of `KEY_DTYPES`.
_IN_TENSORFLOW: Mapping[tuple[str, ...], tuple[tuple[DType[Any], ...], ...]] = {
    STATIC_TABLES: ((*_NARROW, STRING), (*_WIDE, STRING), (*_WIDE, BOOL, STRING)),
    SCALAR_TABLES: (_NARROW, (*_WIDE, STRING, VARIANT), (*_WIDE, BOOL)),
    VECTOR_TABLES: (_NARROW, (*_WIDE, STRING), (*_WIDE, BOOL)),
    DENSE_TABLES: (_NARROW, (*_WIDE, BOOL, VARIANT), (*_WIDE, BOOL, RESOURCE)),
}


def missing_in_tensorflow(op_name: str, spec: TableSpec) -> str | None:
    """Why TensorFlow cannot make this table, which graphdsl can; None if both can."""
    by_key = next(each for names, each in _IN_TENSORFLOW.items() if op_name in names)
    known = by_key[KEY_DTYPES.index(spec.key_dtype)]
    if spec.value_dtype in known:
        return None
    return (
        f"TensorFlow has no {op_name} from {spec.key_dtype} to {spec.value_dtype}: "
        f"with {spec.key_dtype} keys, its values must be one of {show(known)}"
    )


def spec_of(site: Site, node_attrs: Attrs, key_shape: Shape = SCALAR) -> TableSpec:
    """The table that a node makes, if its attrs allow one."""
    op_name, value_shape = site.node.op, node_attrs.get("value_shape", SCALAR)
    kind = TableKind.STATIC if op_name in STATIC_TABLES else TableKind.MUTABLE
    if op_name in DENSE_TABLES:
        kind = TableKind.DENSE
        key_shape.with_rank_between(0, 1, "empty_key")
        value_shape.with_rank_between(0, 1, "value_shape")
        _check_buckets(node_attrs["initial_num_buckets"], node_attrs["max_load_factor"])
    elif op_name in VECTOR_TABLES:
        value_shape.with_rank(1, "value_shape")
    else:
        value_shape = SCALAR
    if value_shape.known_dims is None:
        raise ShapeError(f"value_shape must have known sizes, but is {value_shape}")
    name = node_attrs.get("shared_name", b"").decode(errors="backslashreplace") or site.name
    key_dtype, value_dtype = node_attrs["key_dtype"], node_attrs["value_dtype"]
    return TableSpec(name, kind, key_dtype, value_dtype, key_shape, value_shape)


def _check_buckets(count: int, max_load_factor: float) -> None:
    if not 0 < max_load_factor < 1:
        raise InvalidArgumentError(
            f"max_load_factor must lie between 0 and 1, but is {max_load_factor:g}"
        )
    if count < 4 or count & (count - 1):
        raise InvalidArgumentError(
            f"initial_num_buckets must be a power of 2 and at least 4, but is {count}"
        )


def check_reserved_keys(empty_key: Tensor, deleted_key: Tensor) -> None:
    Shape(empty_key.shape).merge(Shape(deleted_key.shape), _RESERVED_SHAPES)
    flat = [key.reshape(-1) for key in (empty_key, deleted_key)]
    if all(flat[0][at].item() == flat[1][at].item() for at in range(empty_key.size)):
        raise InvalidArgumentError("empty_key and deleted_key must differ, but are equal")


def _makes_table(
    names: tuple[str, str, str],
    builder: str,
    attrs: Mapping[str, AttrSpec],
    inputs: Mapping[str, Arg] | None = None,
) -> Callable[[RuleT], RuleT]:
    older, newer, anonymous = names
    named = {**_NAMING, **attrs}
    older_inputs = {name: arg for name, arg in (inputs or {}).items() if name != "deleted_key"}

    def declare(rule: RuleT) -> RuleT:
        op(
            older,
            inputs=older_inputs,
            outputs={"table_handle": Ref(STRING)},
            attrs=named,
            effect=Effect.MUTATES,
        )(rule)
        op(
            anonymous,
            inputs=inputs,
            outputs={"table_handle": RESOURCE},
            attrs=attrs,
            effect=Effect.MUTATES,
            builder=f"lookup.anonymous_{builder}",
            doc=f"Like `{builder}`, but each run makes a new table, which lives while it is used.",
        )(rule)
        return op(
            newer,
            inputs=inputs,
            outputs={"table_handle": RESOURCE},
            attrs=named,
            effect=Effect.MUTATES,
            builder=f"lookup.{builder}",
        )(rule)

    return declare


def _stated_lists(c: RuleContext) -> ListType | None:
    dtype, shape = c.attrs.get(LIST_DTYPE_ATTR), c.attrs.get(LIST_SHAPE_ATTR)
    if c.attrs["value_dtype"] is VARIANT and isinstance(dtype, DType) and isinstance(shape, Shape):
        return ListType(dtype, shape, origin=c.site)
    return None


def _table(c: RuleContext, key_shape: Shape = SCALAR) -> TensorType:
    if (key_dtype := c.attrs["key_dtype"]) not in KEY_DTYPES:
        raise Fault(
            mistakes.ATTR_VALUE, f"key_dtype must be one of {show(KEY_DTYPES)}, but is {key_dtype}"
        )
    table = TableType(spec_of(c.site, c.attrs, key_shape), _stated_lists(c), origin=c.site)
    if c.op_name.endswith("V2") or c.op_name.startswith("Anonymous"):
        return TensorType(RESOURCE, SCALAR, handle=table)
    return TensorType(STRING, STRING_HANDLE_SHAPE, handle=table)


@_makes_table(STATIC_TABLES, "hash_table", _DTYPES)
def hash_table(c: RuleContext) -> TensorType:
    """A table that is filled once, by one of the `initialize_table` ops, and then never changes.

    Nodes with the same `container` and `shared_name` give one table. With `use_node_name_sharing`,
    the node's own name stands in for an empty `shared_name`.
    """
    return _table(c)


@_makes_table(SCALAR_TABLES, "mutable_hash_table", _DTYPES)
def mutable_hash_table(c: RuleContext) -> TensorType:
    """A table of scalars, or of tensor lists, that starts empty and can change at any time."""
    return _table(c)


@_makes_table(VECTOR_TABLES, "mutable_hash_table_of_tensors", _SHAPED)
def mutable_hash_table_of_tensors(c: RuleContext) -> TensorType:
    """A mutable table whose values are vectors of `value_shape`."""
    return _table(c)


@_makes_table(
    DENSE_TABLES,
    "mutable_dense_hash_table",
    _BUCKETS,
    {"empty_key": "key_dtype", "deleted_key": "key_dtype"},
)
def mutable_dense_hash_table(c: RuleContext) -> TensorType:
    """A mutable table whose keys and values are scalars or vectors, and which exports its buckets.

    `empty_key` and `deleted_key` mark the buckets without an entry, so they cannot be keys. The
    buckets double whenever more than `max_load_factor` of them might be in use.
    """
    key_shape = c.shape("empty_key")
    if c.has_input("deleted_key"):
        key_shape = key_shape.merge(c.shape("deleted_key"), _RESERVED_SHAPES)
        empty_key, deleted_key = c.input("empty_key").value, c.input("deleted_key").value
        if empty_key is not None and deleted_key is not None:
            check_reserved_keys(empty_key, deleted_key)
    return _table(c, key_shape)
