"""Datasets of files that have a length and can read a range. TensorFlow has none of these ops."""

from __future__ import annotations

from collections.abc import Sequence

from graphdsl.ops_defs.attributes import Int, IntList, String, StringList, TypeList
from graphdsl.ops_defs.context import RuleContext
from graphdsl.ops_defs.declaration import Args, AttrSpecs
from graphdsl.ops_defs.dtypes import INT64, STRING
from graphdsl.ops_defs.errors import InvalidArgumentError
from graphdsl.ops_defs.families.datasets.handles import (
    ELEMENT_ATTRS,
    METADATA,
    UNCOUNTED,
    dataset_of,
    dataset_op,
    declared_dataset,
)
from graphdsl.ops_defs.shapes import SCALAR, Shape
from graphdsl.ops_defs.traits import ReadsRecords, Source
from graphdsl.ops_defs.types import TensorType

TFDS_FORMATS = (b"tfrecord", b"array_record", b"parquet")

_INPUTS: Args = {"filenames": STRING}
_COMMON: AttrSpecs = {"lengths": IntList(()), "spans": IntList(()), **METADATA}
_FORMAT: AttrSpecs = {"file_format": String(b"tfrecord", allowed=TFDS_FORMATS)}
_TRAITS = (Source, ReadsRecords("filenames"))
_RECORDS = (TensorType(STRING, SCALAR),)
_SPANS = """

`lengths` has the number of elements that each file must have. Each three numbers of `spans` are a
file's index, a first element and the one after the last. Without `lengths`, all is read."""


def count_in(filenames: Shape, lengths: Sequence[int], spans: Sequence[int]) -> int:
    filenames.with_rank_between(0, 1, "filenames")
    if not lengths:
        return UNCOUNTED
    if filenames.size not in (None, len(lengths)) or len(spans) % 3:
        raise InvalidArgumentError("wanted one of lengths for each file, and spans in threes")
    for file, start, stop in zip(spans[::3], spans[1::3], spans[2::3], strict=True):
        if not (0 <= file < len(lengths) and 0 <= start <= stop <= lengths[file]):
            raise InvalidArgumentError(f"the span {file, start, stop} lies within no file")
    return sum(spans[2::3]) - sum(spans[1::3])


def _count(c: RuleContext) -> int:
    return count_in(c.shape("filenames"), c.attrs["lengths"], c.attrs["spans"])


@dataset_op(
    "ArrayRecordDataset",
    inputs=_INPUTS,
    common=_COMMON,
    traits=_TRAITS,
    doc="The records of ArrayRecord files, for `from_array_records`." + _SPANS,
)
def array_record_dataset(c: RuleContext) -> TensorType:
    return dataset_of(c, _RECORDS, _count(c))


@dataset_op(
    "TFDSDataset",
    inputs=_INPUTS,
    attrs={
        **_FORMAT,
        "cycle_length": Int(1, minimum=1),
        "block_length": Int(1, minimum=1),
    },
    common=_COMMON,
    traits=_TRAITS,
    doc="The records of a TFDS dataset's shards, for `from_tfds`. The spans take turns as the "
    "datasets of an interleave do." + _SPANS,
)
def tfds_dataset(c: RuleContext) -> TensorType:
    return dataset_of(c, _RECORDS, _count(c))


@dataset_op(
    "TFDSShardDataset",
    inputs={**_INPUTS, "span": INT64},
    attrs=_FORMAT,
    common=METADATA,
    traits=_TRAITS,
)
def tfds_shard_dataset(c: RuleContext) -> TensorType:
    """Records of one shard of a TFDS dataset, for `from_tfds` with `shuffle_files`.

    `span` is the number of records that it must have, the first to read and the one after the last.
    """
    c.expect_rank("filenames", 0)
    c.shape("span").merge(Shape([3]), "the shape of span and its three numbers")
    return dataset_of(c, _RECORDS)


@dataset_op(
    "ParquetDataset",
    inputs={**_INPUTS, "defaults": "Tdefaults"},
    attrs={"columns": StringList(), "Tdefaults": TypeList(minimum=1)},
    common={**ELEMENT_ATTRS, **_COMMON},
    traits=_TRAITS,
    doc="The rows of Parquet files, for `from_parquet`. Each of `columns` is a JSON list of a "
    "component's path, the sizes of its lists, its unit and whether it has a default." + _SPANS,
)
def parquet_dataset(c: RuleContext) -> TensorType:
    if not len(c.attrs["columns"]) == len(c.attrs["Tdefaults"]) == len(c.attrs["output_types"]):
        raise InvalidArgumentError("columns, defaults and output_types must be equally many")
    return declared_dataset(c, None, _count(c))
