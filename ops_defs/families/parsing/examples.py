"""The parsers of Examples and SequenceExamples."""

from __future__ import annotations

from graphdsl.ops_defs.attributes import DERIVED, Int, ShapeList, StringList
from graphdsl.ops_defs.context import RuleContext
from graphdsl.ops_defs.declaration import OPS, Args, AttrSpecs, Repeated, op
from graphdsl.ops_defs.dtypes import BOOL, INT64, STRING
from graphdsl.ops_defs.families.parsing.features import (
    CONTEXT,
    EXAMPLE,
    LISTS,
    Section,
    check_count,
    checked_section,
    feature_types,
    split_types,
)
from graphdsl.ops_defs.shapes import VECTOR, Shape, ShapeError

MAY_BE_MISSING = "feature_list_dense_missing_assumed_empty"
# The least and the most axes that each op takes in `serialized`.
RECORD_RANKS = {
    "ParseExample": (1, 1),
    "ParseExampleV2": (0, 1),
    "ParseSingleExample": (0, 0),
    "ParseSequenceExample": (1, 1),
    "ParseSequenceExampleV2": (0, 1),
    "ParseSingleSequenceExample": (0, 0),
}


def _outputs(prefix: str, sparse_count: str, dense_types: str) -> Args:
    return {
        f"{prefix}sparse_indices": Repeated(sparse_count, INT64),
        f"{prefix}sparse_values": f"{prefix}sparse_types",
        f"{prefix}sparse_shapes": Repeated(sparse_count, INT64),
        f"{prefix}dense_values": dense_types,
    }


def _shapes(section: Section, records: Shape) -> dict[str, list[Shape]]:
    """The shapes of a section's outputs, by name, for `serialized` of this shape."""
    has_steps = section.prefix == LISTS
    rank = None if records.rank is None else records.rank + 1 + has_steps
    count = records[0] if records.rank == 1 else None
    splits = Shape([None if count is None else count + 1])
    leading = records + VECTOR if has_steps else records
    sparse, ragged = len(section.dtypes["sparse"]), len(section.dtypes["ragged"])
    shapes = {
        "sparse_indices": [Shape([None, rank])] * sparse,
        "sparse_values": [VECTOR] * sparse,
        "sparse_shapes": [Shape([rank])] * sparse,
        "dense_values": [leading + shape for shape in section.dense_shapes],
        "dense_lengths": [records] * len(section.dense_shapes),
        "ragged_values": [VECTOR] * ragged,
        "ragged_row_splits": [splits] * ragged,
        "ragged_outer_splits": [splits] * ragged,
        "ragged_inner_splits": [VECTOR] * ragged,
    }
    return {section.prefix + name: each for name, each in shapes.items()}


def check_names(names: Shape, records: Shape) -> None:
    if names.size and records.size not in (names.size, None):
        raise ShapeError(
            f"there must be no names or one for each record, but {names.size} name {records.size}"
        )


def _parsed(c: RuleContext, *prefixes: str) -> list[Shape]:
    least, most = RECORD_RANKS[c.op_name]
    if least == most:
        records = c.expect_rank("serialized", least)
    else:
        records = c.expect_rank_between("serialized", least, most)
    for name in filter(c.has_input, ("names", "debug_name")):
        check_names(c.expect_rank_between(name, least, 1), records)
    shapes: dict[str, list[Shape]] = {}
    for prefix in prefixes:
        shapes |= _shapes(checked_section(c, prefix), records)
    return [shape for name in OPS[c.op_name].outputs for shape in shapes[name]]


_EXAMPLE_ATTRS: AttrSpecs = {
    "sparse_types": feature_types(),
    "Tdense": feature_types(),
    "dense_shapes": ShapeList(DERIVED),
}


@op(
    "ParseExample",
    inputs={
        "serialized": STRING,
        "names": STRING,
        "sparse_keys": Repeated("Nsparse", STRING),
        "dense_keys": Repeated("Ndense", STRING),
        "dense_defaults": "Tdense",
    },
    outputs=_outputs(EXAMPLE, "Nsparse", "Tdense"),
    attrs={"Nsparse": Int(minimum=0), "Ndense": Int(minimum=0), **_EXAMPLE_ATTRS},
    builder="io.parse_example",
    positional=(
        *("serialized", "names", "sparse_keys", "dense_keys", "dense_defaults"),
        *("sparse_types", "dense_shapes"),
    ),
)
@op(
    "ParseExampleV2",
    inputs={
        **dict.fromkeys(("serialized", "names"), STRING),
        **dict.fromkeys(("sparse_keys", "dense_keys", "ragged_keys"), STRING),
        "dense_defaults": "Tdense",
    },
    outputs={
        **_outputs(EXAMPLE, "num_sparse", "Tdense"),
        "ragged_values": "ragged_value_types",
        "ragged_row_splits": "ragged_split_types",
    },
    attrs={
        "num_sparse": Int(DERIVED, minimum=0),
        **_EXAMPLE_ATTRS,
        "ragged_value_types": feature_types(),
        "ragged_split_types": split_types(DERIVED),
    },
    builder="io.parse_example_v2",
)
@op(
    "ParseSingleExample",
    inputs={"serialized": STRING, "dense_defaults": "Tdense"},
    outputs=_outputs(EXAMPLE, "num_sparse", "Tdense"),
    attrs={
        "num_sparse": Int(minimum=0),
        "sparse_keys": StringList(),
        "dense_keys": StringList(),
        **_EXAMPLE_ATTRS,
    },
    builder="io.parse_single_example",
    positional=(
        *("serialized", "dense_defaults", "num_sparse", "sparse_keys", "dense_keys"),
        *("sparse_types", "dense_shapes"),
    ),
)
def parse_example(c: RuleContext) -> list[Shape]:
    """Takes features out of serialized Examples. `parse_features` is the shorter way to it.

    A dense feature has its shape, a scalar unless stated, in every record. Its default stands in
    where it is absent; an empty default makes it required. If its first size is unknown, it is
    padded with the default to the longest in the batch. Any other feature may have any number of
    values. Names of the records, if there are any, appear in errors.
    """
    return _parsed(c, EXAMPLE)


_SEQUENCE_ATTRS: AttrSpecs = {
    "Ncontext_sparse": Int(0, minimum=0),
    "Nfeature_list_sparse": Int(0, minimum=0),
    "Nfeature_list_dense": Int(0, minimum=0),
    "context_sparse_types": feature_types(()),
    "Tcontext_dense": feature_types(()),
    "context_dense_shapes": ShapeList(()),
    "feature_list_sparse_types": feature_types(()),
    "feature_list_dense_types": feature_types(()),
    "feature_list_dense_shapes": ShapeList(()),
}
_KEYS = [f"{prefix}{kind}_keys" for prefix in (CONTEXT, LISTS) for kind in ("sparse", "dense")]
_TYPES = ("context_sparse_types", "feature_list_dense_types", "feature_list_sparse_types")
_CONTEXT_OUTPUTS = _outputs(CONTEXT, "Ncontext_sparse", "Tcontext_dense")
_LIST_OUTPUTS = _outputs(LISTS, "Nfeature_list_sparse", "feature_list_dense_types")
_LENGTHS: Args = {"feature_list_dense_lengths": Repeated("Nfeature_list_dense", INT64)}


@op(
    "ParseSequenceExample",
    inputs={"serialized": STRING, "debug_name": STRING, "context_dense_defaults": "Tcontext_dense"},
    outputs={**_CONTEXT_OUTPUTS, **_LIST_OUTPUTS, **_LENGTHS},
    attrs={
        **dict.fromkeys((MAY_BE_MISSING, *_KEYS), StringList()),
        "Ncontext_dense": Int(0, minimum=0),
        **_SEQUENCE_ATTRS,
    },
    builder="io.parse_sequence_example",
    positional=(
        *("serialized", "debug_name", "context_dense_defaults", MAY_BE_MISSING),
        *_KEYS,
        *_TYPES,
    ),
)
@op(
    "ParseSequenceExampleV2",
    inputs={
        **dict.fromkeys(("serialized", "debug_name"), STRING),
        **dict.fromkeys((*_KEYS[:2], "context_ragged_keys"), STRING),
        **dict.fromkeys((*_KEYS[2:], "feature_list_ragged_keys"), STRING),
        MAY_BE_MISSING: BOOL,
        "context_dense_defaults": "Tcontext_dense",
    },
    outputs={
        **_CONTEXT_OUTPUTS,
        "context_ragged_values": "context_ragged_value_types",
        "context_ragged_row_splits": "context_ragged_split_types",
        **_LIST_OUTPUTS,
        **_LENGTHS,
        "feature_list_ragged_values": "feature_list_ragged_value_types",
        "feature_list_ragged_outer_splits": "feature_list_ragged_split_types",
        "feature_list_ragged_inner_splits": "feature_list_ragged_split_types",
    },
    attrs={
        **_SEQUENCE_ATTRS,
        "context_ragged_value_types": feature_types(()),
        "context_ragged_split_types": split_types(()),
        "feature_list_ragged_value_types": feature_types(()),
        "feature_list_ragged_split_types": split_types(()),
    },
    builder="io.parse_sequence_example_v2",
)
@op(
    "ParseSingleSequenceExample",
    inputs={
        "serialized": STRING,
        MAY_BE_MISSING: STRING,
        **{name: Repeated(f"N{name.removesuffix('_keys')}", STRING) for name in _KEYS},
        "context_dense_defaults": "Tcontext_dense",
        "debug_name": STRING,
    },
    outputs={**_CONTEXT_OUTPUTS, **_LIST_OUTPUTS},
    attrs={"Ncontext_dense": Int(0, minimum=0), **_SEQUENCE_ATTRS},
    builder="io.parse_single_sequence_example",
    positional=(
        *("serialized", MAY_BE_MISSING),
        *_KEYS,
        *("context_dense_defaults", "debug_name"),
        *_TYPES,
    ),
)
def parse_sequence_example(c: RuleContext) -> list[Shape]:
    """Takes features out of SequenceExamples. `parse_sequence_features` is the shorter way to it.

    The context is parsed as an Example is. A feature list has one more axis, for its steps. Each
    step of a dense list has its shape, a scalar unless stated, and a batch of such lists is padded
    with zeros or empty strings. A dense list is required unless it is assumed empty when missing.
    Counts that are left at 0 follow from the dtypes.
    """
    if c.op_name == "ParseSequenceExampleV2":
        wanted = len(c.attrs["feature_list_dense_types"])
        check_count(MAY_BE_MISSING, c.shape(MAY_BE_MISSING).size, wanted)
    elif c.has_input(MAY_BE_MISSING):
        c.expect_rank(MAY_BE_MISSING, 1)
    return _parsed(c, CONTEXT, LISTS)
