"""What the attrs and inputs of every Example parser say about the features to take."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from graphdsl.ops_defs import mistakes
from graphdsl.ops_defs.attributes import REQUIRED, TypeList
from graphdsl.ops_defs.context import RuleContext
from graphdsl.ops_defs.dtypes import FLOAT32, INDICES, INT64, STRING, DTypes
from graphdsl.ops_defs.errors import InvalidArgumentError, quote
from graphdsl.ops_defs.mistakes import Fault, Mistake
from graphdsl.ops_defs.shapes import Shape, ShapeError

FEATURE_DEFAULT = Mistake(
    "GD801",
    "feature-default",
    """The default of a dense feature does not have the feature's shape.

    Give one value for each entry, or an empty tensor to make the feature required. A feature whose
    first size is unknown takes a single value, with which it is padded.""",
)

FEATURE_DTYPES: DTypes = (FLOAT32, INT64, STRING)
KINDS = ("sparse", "dense", "ragged")
# The prefixes of the attrs, inputs and outputs that are about one of a record's maps.
EXAMPLE, CONTEXT, LISTS = "", "context_", "feature_list_"


def feature_types(default: Any = REQUIRED) -> TypeList:
    return TypeList(default, allowed=FEATURE_DTYPES)


def split_types(default: Any = REQUIRED) -> TypeList:
    return TypeList(default, allowed=INDICES)


class Section(NamedTuple):
    """The features that a node takes from one map: an Example's, a context, or feature lists."""

    prefix: str
    dtypes: Mapping[str, DTypes]  # by kind
    dense_shapes: Sequence[Shape]
    split_dtypes: DTypes

    @classmethod
    def of(cls, attrs: Mapping[str, Any], prefix: str) -> Section:
        dtypes = {
            "sparse": attrs[f"{prefix}sparse_types"],
            "dense": attrs["feature_list_dense_types" if prefix == LISTS else f"T{prefix}dense"],
            "ragged": attrs.get(f"{prefix}ragged_value_types", ()),
        }
        shapes = attrs[f"{prefix}dense_shapes"]
        return cls(prefix, dtypes, shapes, attrs.get(f"{prefix}ragged_split_types", ()))


def checked_section(c: RuleContext, prefix: str) -> Section:
    """A section whose attrs, keys and defaults agree. Left-out dense shapes are scalars."""
    if prefix == EXAMPLE:
        c.declared("dense_shapes", (Shape(()),) * len(c.attrs["Tdense"]))
        if c.has_attr("ragged_split_types"):
            c.declared("ragged_split_types", (INT64,) * len(c.attrs["ragged_value_types"]))
        if c.has_attr("num_sparse"):
            c.declared("num_sparse", len(c.attrs["sparse_types"]))
    attrs = {**c.attrs, **c.derived}
    section = Section.of(attrs, prefix)
    _check_attrs(c, attrs, section)
    keys = {kind: _known_keys(c, section, kind) for kind in KINDS}
    if prefix != LISTS:
        defaults = c.input_list(f"{prefix}dense_defaults")
        for index, (shape, default) in enumerate(zip(section.dense_shapes, defaults, strict=True)):
            try:
                check_default(keys["dense"][index], shape, default.shape)
            except ShapeError as error:
                raise Fault(FEATURE_DEFAULT, error.message) from None
    return section


def _check_attrs(c: RuleContext, attrs: Mapping[str, Any], section: Section) -> None:
    prefix = section.prefix
    restated = {
        "sparse": (f"N{prefix}sparse", f"num_{prefix}sparse", f"{prefix}sparse_keys"),
        "dense": (f"N{prefix}dense", f"{prefix}dense_shapes", f"{prefix}dense_keys"),
        "ragged": (f"{prefix}ragged_split_types", f"{prefix}ragged_keys"),
    }
    for kind, names in restated.items():
        wanted = len(section.dtypes[kind])
        for name in filter(c.has_attr, names):
            found = attrs[name] if isinstance(attrs[name], int) else len(attrs[name])
            if found != wanted:
                raise Fault(
                    mistakes.ATTR_VALUE,
                    f"{name} counts {found} {kind} features, but there are dtypes for {wanted}",
                )
    for index, shape in enumerate(section.dense_shapes):
        if (shape[1:] if prefix == EXAMPLE else shape).known_dims is None:
            wanted_sizes = "all sizes after the first" if prefix == EXAMPLE else "all sizes"
            raise Fault(
                mistakes.ATTR_VALUE,
                f"{prefix}dense_shapes[{index}] must state {wanted_sizes}, but is {shape}",
                help="state them, or parse the feature as sparse or ragged",
            )


def _known_keys(c: RuleContext, section: Section, kind: str) -> Sequence[bytes | int]:
    """The keys of one kind, with its position in place of each that is no constant."""
    name, count = f"{section.prefix}{kind}_keys", len(section.dtypes[kind])
    if not c.has_input(name):
        keys: Sequence[bytes] = c.attrs[name] if c.has_attr(name) else ()
        return keys
    if c.op_name in ("ParseExample", "ParseSingleSequenceExample"):  # one input for each key
        given = c.input_list(name)
        for each in given:
            each.shape.with_rank(0, f"each of {name}")
        return [i if each.value is None else each.value.item() for i, each in enumerate(given)]
    vector = c.input(name)
    check_count(name, vector.shape.size, count)
    return range(count) if vector.value is None else list(vector.value.items())


def check_count(name: str, found: int | None, wanted: int) -> None:
    if found not in (wanted, None):
        raise ShapeError(f"{name} must have one entry for each of {wanted} features, found {found}")


def is_padded(shape: Shape) -> bool:
    return bool(shape.rank) and shape[0] is None


def check_default(key: bytes | int, shape: Shape, default: Shape) -> None:
    feature = f"dense feature {key}" if isinstance(key, int) else f"feature {quote(key)}"
    if is_padded(shape):
        if default.size not in (1, None):
            raise ShapeError(
                f"{feature} has the shape {shape}, so its default must be one value to pad with, "
                f"but has shape {default}"
            )
    elif default.size and not shape.is_compatible_with(default):
        raise ShapeError(
            f"the default of {feature} must have shape {shape}, or be empty if there is none, "
            f"but has shape {default}"
        )


def check_distinct(keys: Sequence[bytes]) -> None:
    seen = set()
    for key in keys:
        if key in seen:
            raise InvalidArgumentError(f"the key {quote(key)} is given twice; parse it in one way")
        seen.add(key)
