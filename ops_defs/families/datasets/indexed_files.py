"""Datasets of files that have a length and can read a range. TensorFlow has none of these ops."""

from __future__ import annotations

import numpy as np

from graphdsl.ops_defs.attributes import Int, String, StringList, TypeList
from graphdsl.ops_defs.context import RuleContext
from graphdsl.ops_defs.declaration import Args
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
from graphdsl.ops_defs.strings import Offsets
from graphdsl.ops_defs.traits import ReadsRecords, Source
from graphdsl.ops_defs.types import TensorType

TFDS_FORMATS = (b"tfrecord", b"array_record", b"parquet")

_INPUTS: Args = {"filenames": STRING, "lengths": INT64, "spans": INT64}
_TRAITS = (Source, ReadsRecords("filenames"))
_RECORDS = (TensorType(STRING, SCALAR),)
_SPANS = """

`lengths` has the number of elements that each file must have. Each row of `spans` is the index of
a file, a first element and the one after the last. Without `lengths`, every file is read whole."""


def check_shapes(filenames: Shape, lengths: Shape, spans: Shape) -> None:
    filenames.with_rank_between(0, 1, "filenames")
    spans.merge(Shape([None, 3]), "the shape of spans and rows of file, start and stop")
    if lengths.with_rank(1, "lengths").size and filenames.size is not None:
        lengths.merge(Shape([filenames.size]), "the sizes of lengths and filenames")


def count_in(lengths: Offsets, spans: Offsets) -> int:
    if not lengths.size:
        return UNCOUNTED
    files, starts, stops = spans.T
    is_bad = (files < 0) | (files >= len(lengths)) | (starts < 0) | (starts > stops)
    if is_bad.any() or (is_bad := stops > lengths[files]).any():
        span = spans[is_bad.argmax()].tolist()
        raise InvalidArgumentError(f"a span must lie within one of the files, but is {span}")
    return int(np.sum(stops - starts, dtype=object))


def _count(c: RuleContext) -> int:
    check_shapes(*map(c.shape, _INPUTS))
    lengths, spans = c.input("lengths").value, c.input("spans").value
    return UNCOUNTED if lengths is None or spans is None else count_in(lengths, spans)


@dataset_op(
    "ArrayRecordDataset",
    inputs=_INPUTS,
    common=METADATA,
    traits=_TRAITS,
    doc="The records of ArrayRecord files, for `from_array_records`." + _SPANS,
)
def array_record_dataset(c: RuleContext) -> TensorType:
    return dataset_of(c, _RECORDS, _count(c))


@dataset_op(
    "TFDSDataset",
    inputs=_INPUTS,
    attrs={
        "file_format": String(b"tfrecord", allowed=TFDS_FORMATS),
        "cycle_length": Int(1, minimum=1),
        "block_length": Int(1, minimum=1),
    },
    common=METADATA,
    traits=_TRAITS,
    doc="The records of a TFDS dataset's shards, for `from_tfds`. The spans take turns as the "
    "datasets of an interleave do." + _SPANS,
)
def tfds_dataset(c: RuleContext) -> TensorType:
    return dataset_of(c, _RECORDS, _count(c))


@dataset_op(
    "ParquetDataset",
    inputs={**_INPUTS, "defaults": "Tdefaults"},
    attrs={"columns": StringList(), "Tdefaults": TypeList(minimum=1)},
    common={**ELEMENT_ATTRS, **METADATA},
    traits=_TRAITS,
    doc="The rows of Parquet files, for `from_parquet`. Each of `columns` is a JSON list of a "
    "component's path, the sizes of its lists, its unit and whether it has a default." + _SPANS,
)
def parquet_dataset(c: RuleContext) -> TensorType:
    if not len(c.attrs["columns"]) == len(c.attrs["Tdefaults"]) == len(c.attrs["output_types"]):
        raise InvalidArgumentError("columns, defaults and output_types must be equally many")
    return declared_dataset(c, None, _count(c))
