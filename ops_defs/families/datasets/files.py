"""Datasets of what files hold, and the op that writes a dataset to a file."""

from __future__ import annotations

from collections.abc import Mapping

from graphdsl.ops_defs import mistakes
from graphdsl.ops_defs.attributes import DERIVED, ShapeList
from graphdsl.ops_defs.context import RuleContext
from graphdsl.ops_defs.declaration import Args, AttrSpecs, Effect, op
from graphdsl.ops_defs.dtypes import BOOL, INT64, STRING, VARIANT
from graphdsl.ops_defs.errors import InvalidArgumentError, quote
from graphdsl.ops_defs.families.datasets.handles import (
    METADATA,
    dataset_of,
    dataset_op,
    declared_dataset,
    source_of,
)
from graphdsl.ops_defs.families.parsing.csv import (
    COLUMN_TYPES,
    check_selection,
    delimiter_byte,
    expect_defaults,
)
from graphdsl.ops_defs.mistakes import Fault, Mistake, Severity
from graphdsl.ops_defs.shapes import SCALAR, Shape, ShapeError
from graphdsl.ops_defs.traits import ListsFiles, ReadsRecords, ReadsToEnd, Source, WritesFiles
from graphdsl.ops_defs.types import TensorType, Types, dtypes_agree, show

IGNORED_COMPRESSION = Mistake(
    "GD803",
    "ignored-compression",
    """A record file's compression type is none that exists, so the file counts as uncompressed.

    Write `GZIP` or `ZLIB` in capitals, or the empty string for none.""",
    severity=Severity.WARNING,
)

COMPRESSIONS = (b"", b"GZIP", b"ZLIB")
# The least value of each size that an op takes.
RECORD_SIZES = {"buffer_size": -1}
LINE_SIZES = {"buffer_size": 0}
FIXED_SIZES = {"header_bytes": 0, "record_bytes": 1, "footer_bytes": 0, "buffer_size": 0}
CSV_SIZES = {"buffer_size": 1}

_STRINGS: Types = (TensorType(STRING, SCALAR),)
_INPUTS: Args = {"filenames": STRING, "compression_type": STRING, "buffer_size": INT64}


def check_size(name: str, size: int | None, least: int) -> None:
    if size is not None and size < least:
        raise InvalidArgumentError(f"{name} must be at least {least}, but is {size}")


def check_compression(compression: bytes | None) -> None:
    if compression is not None and compression not in COMPRESSIONS:
        raise InvalidArgumentError(
            f"the compression type must be '', 'GZIP' or 'ZLIB', found {quote(compression)}"
        )


def _expect_files(c: RuleContext, sizes: Mapping[str, int]) -> bytes | None:
    """Checks the inputs that file datasets share, and gives the compression type if it is known."""
    c.expect_rank_between("filenames", 0, 1)
    for name, least in sizes.items():
        check_size(name, c.scalar(name), least)
    return c.scalar("compression_type") if c.has_input("compression_type") else b""


def check_offsets(offsets: Shape, filenames: Shape) -> None:
    if offsets.size:
        offsets.merge(filenames, "the shapes of byte_offsets and filenames")


@dataset_op(
    "TFRecordDataset",
    inputs=_INPUTS,
    common=METADATA,
    traits=[Source, ReadsRecords("filenames")],
    builder="data.tf_record_dataset",
)
@dataset_op(
    "TFRecordDatasetV2",
    inputs={**_INPUTS, "byte_offsets": INT64},
    common=METADATA,
    traits=[Source, ReadsRecords("filenames")],
    builder="data.tf_record_dataset_from_offsets",
    doc="Like `tf_record_dataset`, but each file is read from the record at its byte offset on.",
)
def tf_record_dataset(c: RuleContext) -> TensorType:
    """The records of TFRecord files, one file after another, with their checksums verified.

    `compression_type` is `""`, `"GZIP"` or `"ZLIB"`. `buffer_size` is a hint that graphdsl ignores.
    """
    _expect_files(c, RECORD_SIZES)
    if c.has_input("byte_offsets"):
        check_offsets(c.expect_rank_between("byte_offsets", 0, 1), c.shape("filenames"))
    return dataset_of(c, _STRINGS)


@dataset_op(
    "TextLineDataset",
    inputs=_INPUTS,
    common=METADATA,
    traits=[Source, ReadsRecords("filenames")],
    builder="data.text_line_dataset",
)
def text_line_dataset(c: RuleContext) -> TensorType:
    """The lines of text files, without their newlines and carriage returns."""
    check_compression(_expect_files(c, LINE_SIZES))
    return dataset_of(c, _STRINGS)


_FIXED_INPUTS: Args = {"filenames": STRING, **dict.fromkeys(FIXED_SIZES, INT64)}


@dataset_op(
    "FixedLengthRecordDataset",
    inputs=_FIXED_INPUTS,
    common=METADATA,
    traits=[Source, ReadsRecords("filenames")],
)
@dataset_op(
    "FixedLengthRecordDatasetV2",
    inputs={**_FIXED_INPUTS, "compression_type": STRING},
    common=METADATA,
    traits=[Source, ReadsRecords("filenames")],
    builder="data.fixed_length_record_dataset",
)
def fixed_length_record_dataset(c: RuleContext) -> TensorType:
    """The records of `record_bytes` each that fill files between their header and footer."""
    check_compression(_expect_files(c, FIXED_SIZES))
    return dataset_of(c, _STRINGS)


_CSV_INPUTS: Args = {
    **_INPUTS,
    "header": BOOL,
    "field_delim": STRING,
    "use_quote_delim": BOOL,
    "na_value": STRING,
    "select_cols": INT64,
    "record_defaults": "output_types",
}
_CSV_ATTRS: AttrSpecs = {
    "output_types": COLUMN_TYPES,
    "output_shapes": ShapeList(DERIVED, minimum=1),
}


@dataset_op(
    "CSVDataset",
    inputs=_CSV_INPUTS,
    common=_CSV_ATTRS,
    traits=[Source, ReadsRecords("filenames")],
    aliases=["ExperimentalCSVDataset"],
)
@dataset_op(
    "CSVDatasetV2",
    inputs={**_CSV_INPUTS, "exclude_cols": INT64},
    common=_CSV_ATTRS,
    traits=[Source, ReadsRecords("filenames")],
    builder="data.csv_dataset",
)
def csv_dataset(c: RuleContext) -> TensorType:
    """The rows of CSV files, with one scalar for each column, as `decode_csv` gives them.

    A quoted field may hold line breaks. `header` skips each file's first row. `select_cols` or
    `exclude_cols` lists the positions of the fields to take or to leave out.
    """
    check_compression(_expect_files(c, CSV_SIZES))
    c.expect_scalars("header", "use_quote_delim", "na_value")
    if (delimiter := c.scalar("field_delim")) is not None:
        delimiter_byte(delimiter)
    expect_defaults(c)
    dtypes = c.attrs["output_types"]
    check_selection(_positions(c, "select_cols"), _positions(c, "exclude_cols"), len(dtypes))
    return declared_dataset(c, [TensorType(dtype, SCALAR) for dtype in dtypes])


def _positions(c: RuleContext, name: str) -> list[int]:
    """The entries of a vector, or none if they are not known."""
    if not c.has_input(name):
        return []
    c.expect_rank(name, 1)
    value = c.input(name).value
    return [] if value is None else value.tolist()


@dataset_op(
    "MatchingFilesDataset",
    inputs={"patterns": STRING},
    common={},
    traits=[Source, ListsFiles("patterns")],
    builder="data.matching_files_dataset",
    aliases=["ExperimentalMatchingFilesDataset"],
)
def matching_files_dataset(c: RuleContext) -> TensorType:
    """The sorted paths of the files that match each pattern in turn. It fails if there are none."""
    c.expect_rank_between("patterns", 0, 1)
    return dataset_of(c, _STRINGS)


@op(
    "DatasetToTFRecord",
    inputs={"input_dataset": VARIANT, "filename": STRING, "compression_type": STRING},
    effect=Effect.MUTATES,
    traits=[ReadsToEnd, WritesFiles("filename")],
    builder="data.dataset_to_tf_record",
    aliases=["ExperimentalDatasetToTFRecord"],
)
def dataset_to_tf_record(c: RuleContext) -> None:
    """Writes a dataset of scalar strings as a TFRecord file, which appears whole or not at all."""
    c.expect_scalars("filename", "compression_type")
    if (source := source_of(c)) is None:
        return
    first, *others = source.elements
    if others or not dtypes_agree(first.dtype, STRING):
        raise Fault(
            mistakes.BAD_VALUE,
            f"each element must be one string, but is {show(source.elements)}",
            help="serialize the elements in a map",
            notes={source.origin: f"gives {show(source.elements)}"},
        )
    if source.cardinality and first.shape.size not in (1, None):
        raise ShapeError(f"each element must be one string, but is {first}; unbatch the dataset")
