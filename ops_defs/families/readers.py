"""Readers, which take units of work such as file names off a queue and give their records."""

from __future__ import annotations

import re
from collections.abc import Mapping
from typing import ClassVar

import attrs

from graphdsl.ops_defs import mistakes
from graphdsl.ops_defs.attributes import AttrSpec, Int, String, StringList
from graphdsl.ops_defs.context import RuleContext
from graphdsl.ops_defs.declaration import Arg, Effect, Ref, op
from graphdsl.ops_defs.dtypes import INT64, RESOURCE, STRING
from graphdsl.ops_defs.errors import quote
from graphdsl.ops_defs.families.queues import SHARING, QueueType, handle_to, held_by, in_both_forms
from graphdsl.ops_defs.mistakes import Fault, Mistake
from graphdsl.ops_defs.shapes import SCALAR, VECTOR, Shape, expect_count
from graphdsl.ops_defs.traits import Consumes
from graphdsl.ops_defs.types import HandleType, TensorType, show

READER_QUEUE = Mistake(
    "GD711",
    "reader-queue",
    """A reader takes its work from a queue whose elements are not single strings.

    Give it a queue of one string component with the shape `[]`, and fill that with file names.""",
)


@attrs.frozen
class ReaderType(HandleType):
    noun: ClassVar[str] = "a reader"


_HANDLE: Mapping[str, Arg] = {"reader_handle": RESOURCE}
_STRING_HANDLE: Mapping[str, Arg] = {"reader_handle": Ref(STRING)}
_RECORD_SIZES: Mapping[str, AttrSpec] = {
    "header_bytes": Int(0, minimum=0),
    "record_bytes": Int(minimum=0),
    "footer_bytes": Int(0, minimum=0),
    "hop_bytes": Int(0, minimum=0),
}
_FIXED_LENGTH_DOC = (
    "A reader of the records between a file's header and footer, all of one length. They lie end "
    "to end, unless one starts every `hop_bytes`. A key is `file:number`, from 0."
)


@in_both_forms("IdentityReader", outputs=_HANDLE, attrs=SHARING, builder="io.identity_reader")
@in_both_forms(
    "WholeFileReader",
    outputs=_HANDLE,
    attrs=SHARING,
    builder="io.whole_file_reader",
    doc="A reader that gives each file's name as the key and its content as the value.",
)
@in_both_forms(
    "TextLineReader",
    outputs=_HANDLE,
    attrs={"skip_header_lines": Int(0, minimum=0), **SHARING},
    builder="io.text_line_reader",
    doc="A reader of lines, without their newline. A key is `file:line`, from 1.",
)
@in_both_forms(
    "TFRecordReader",
    outputs=_HANDLE,
    attrs={**SHARING, "compression_type": String(b"")},
    builder="io.tf_record_reader",
    doc="A reader of TFRecord files, which may be `GZIP` or `ZLIB`. A key is `file:offset`.",
)
@op(
    "FixedLengthRecordReader",
    outputs=_STRING_HANDLE,
    attrs={**_RECORD_SIZES, **SHARING},
    doc=_FIXED_LENGTH_DOC,
)
@op(
    "FixedLengthRecordReaderV2",
    outputs=_HANDLE,
    attrs={**_RECORD_SIZES, **SHARING, "encoding": String(b"")},
    builder="io.fixed_length_record_reader",
    doc=f"{_FIXED_LENGTH_DOC} `encoding` may be `GZIP` or `ZLIB`.",
)
@op(
    "LMDBReader",
    outputs=_STRING_HANDLE,
    attrs=SHARING,
    builder="io.lmdb_reader",
    doc="A reader of the keys and values of LMDB databases, each named by its folder or its data "
    "file. It needs the `lmdb` package.",
)
def reader(c: RuleContext) -> TensorType:
    """A reader that gives each unit of work itself, as both key and value."""
    return handle_to(c, ReaderType(origin=c.site))


_TABLE_ATTRS: Mapping[str, AttrSpec] = {
    "project_id": String(),
    "dataset_id": String(),
    "table_id": String(),
    "columns": StringList(),
    "timestamp_millis": Int(minimum=1),
    "test_end_point": String(b""),
}
BILLING_PROJECT = "_graphdsl_billing_project"
# These go into URLs and queries, so nothing but what BigQuery allows in them may pass.
_PROJECT = r"\w[\w.:-]*"
_TABLE_NAMES = {
    "project_id": _PROJECT,
    "dataset_id": r"\w+",
    "table_id": r"[\w -]+",
    BILLING_PROJECT: _PROJECT,
}


def _check_table_names(c: RuleContext) -> None:
    for attr, pattern in _TABLE_NAMES.items():
        if (name := c.attrs.get(attr)) is None:
            continue
        if not (isinstance(name, bytes) and re.fullmatch(pattern, name.decode(errors="replace"))):
            shown = quote(name if isinstance(name, bytes) else repr(name))
            raise Fault(
                mistakes.ATTR_VALUE,
                f"{attr.removeprefix('_graphdsl_')} must be a BigQuery name, but is {shown}",
                help="give the project, the dataset and the table apart, without quotes",
            )


@op(
    "BigQueryReader",
    outputs=_STRING_HANDLE,
    attrs={**_TABLE_ATTRS, **SHARING},
    builder="io.big_query_reader",
)
def big_query_reader(c: RuleContext) -> TensorType:
    """A reader of a BigQuery table as it was at `timestamp_millis`. Its units of work come from
    `generate_big_query_reader_partitions`. A key is a row's number, and a value an Example of the
    `columns`, or of all if none are given; it leaves NULLs out.

    It needs the `google-cloud-bigquery` package. With `test_end_point`, the address of an
    emulator, it sends no credentials."""
    _check_table_names(c)
    return reader(c)


@op(
    "GenerateBigQueryReaderPartitions",
    outputs={"partitions": STRING},
    attrs={**_TABLE_ATTRS, "num_partitions": Int(minimum=1)},
    effect=Effect.READS_FILE,
    builder="io.generate_big_query_reader_partitions",
)
def generate_big_query_reader_partitions(c: RuleContext) -> Shape:
    """Splits a BigQuery table's rows into units of work for the queue of a `big_query_reader`."""
    _check_table_names(c)
    return Shape((c.attrs["num_partitions"],))


def _check_read(c: RuleContext) -> None:
    held_by(c, "reader_handle", ReaderType)
    queue = held_by(c, "queue_handle", QueueType)
    if queue and (queue.dtypes != [STRING] or queue.elements[0].shape.size not in (1, None)):
        raise Fault(
            READER_QUEUE,
            f"a unit of work is one string, but {queue.origin.name} holds {show(queue.elements)}",
            help="read from a queue of string scalars",
            notes={queue.origin: f"holds {show(queue.elements)}"},
        )


@in_both_forms(
    "ReaderRead",
    inputs={**_HANDLE, "queue_handle": RESOURCE},
    outputs={"key": STRING, "value": STRING},
    traits=[Consumes],
    builder="io.reader_read",
)
def reader_read(c: RuleContext) -> list[Shape]:
    """The next record and its key. At the end of a unit of work it takes another off the queue."""
    _check_read(c)
    return [SCALAR, SCALAR]


@in_both_forms(
    "ReaderReadUpTo",
    inputs={**_HANDLE, "queue_handle": RESOURCE, "num_records": INT64},
    outputs={"keys": STRING, "values": STRING},
    traits=[Consumes],
    builder="io.reader_read_up_to",
)
def reader_read_up_to(c: RuleContext) -> list[Shape]:
    """The next `num_records` records and their keys, or fewer at the end of a unit of work."""
    _check_read(c)
    expect_count(c.scalar("num_records"), "num_records")
    return [VECTOR, VECTOR]


@in_both_forms(
    "ReaderNumRecordsProduced",
    inputs=_HANDLE,
    outputs={"records_produced": INT64},
    builder="io.reader_num_records_produced",
    doc="How many records the reader has given.",
)
@in_both_forms(
    "ReaderNumWorkUnitsCompleted",
    inputs=_HANDLE,
    outputs={"units_completed": INT64},
    builder="io.reader_num_work_units_completed",
    doc="How many units of work the reader has read to their end.",
)
@in_both_forms(
    "ReaderSerializeState",
    inputs=_HANDLE,
    outputs={"state": STRING},
    builder="io.reader_serialize_state",
)
def reader_serialize_state(c: RuleContext) -> Shape:
    """The reader's counters and its place in the current unit of work. What waits in the queue is
    no part of this."""
    held_by(c, "reader_handle", ReaderType)
    return SCALAR


@in_both_forms(
    "ReaderReset",
    inputs=_HANDLE,
    builder="io.reader_reset",
    doc="Drops the current unit of work, and sets the counters to 0.",
)
@in_both_forms(
    "ReaderRestoreState", inputs={**_HANDLE, "state": STRING}, builder="io.reader_restore_state"
)
def reader_restore_state(c: RuleContext) -> None:
    """Goes to where a reader of the same kind was, in any session. A bad state resets it."""
    held_by(c, "reader_handle", ReaderType)
    c.expect_scalars("state")
