"""Makes readers, reads with them, and saves and restores them."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from functools import partial
from typing import Any, TypeAlias

import numpy as np

from graphdsl.executor.formats.plain.fixed_length import FixedLengthReader
from graphdsl.executor.formats.plain.lines import LineReader
from graphdsl.executor.formats.tfrecord.reader import RecordReader
from graphdsl.executor.kernels.queues import handle_kernel
from graphdsl.executor.plan.runtime import Runtime
from graphdsl.executor.queues.blocking import Queue
from graphdsl.executor.readers import bigquery, lmdb
from graphdsl.executor.readers.units import FramedRecords, NumberedRecords, Opener, SingleRecord
from graphdsl.executor.readers.work import WorkReader
from graphdsl.executor.registry import Kernel, Waits, kernel, kernel_factory
from graphdsl.executor.resources import resource_key
from graphdsl.ops_defs.errors import UnimplementedError
from graphdsl.ops_defs.families.datasets.files import COMPRESSIONS
from graphdsl.ops_defs.families.queues import both_forms
from graphdsl.ops_defs.filesystem.files import read_file
from graphdsl.ops_defs.ir import Attrs, Site
from graphdsl.ops_defs.shapes import expect_count
from graphdsl.ops_defs.strings import Strings
from graphdsl.ops_defs.tensors import Tensor, scalar

_Pair: TypeAlias = tuple[Strings, Strings]


def _compression(name: bytes) -> bytes:
    """TensorFlow's readers take a type that they do not know as none."""
    return name if name in COMPRESSIONS else b""


def _record_files(attrs: Attrs) -> Opener:
    if attrs["compression_type"] == b"SNAPPY":
        raise UnimplementedError("graphdsl has no SNAPPY record files; use GZIP or ZLIB")
    compression = _compression(attrs["compression_type"])
    return partial(FramedRecords, partial(RecordReader, compression=compression))


def _fixed_length_files(attrs: Attrs) -> Opener:
    sizes = {
        name: attrs[name] for name in ("record_bytes", "header_bytes", "footer_bytes", "hop_bytes")
    }
    compression = _compression(attrs.get("encoding", b""))
    whole = attrs.get("_graphdsl_whole_records", False)
    open_file = partial(FixedLengthReader, compression=compression, whole_records=whole, **sizes)
    return partial(NumberedRecords, open_file)


OPENERS: Mapping[str, Callable[[Attrs], Opener]] = {
    "IdentityReader": lambda attrs: partial(SingleRecord, bytes),
    "WholeFileReader": lambda attrs: partial(SingleRecord, read_file),
    "TextLineReader": lambda attrs: partial(
        NumberedRecords, LineReader, first=1, skipped=attrs["skip_header_lines"]
    ),
    "TFRecordReader": _record_files,
    "FixedLengthRecordReader": _fixed_length_files,
    "LMDBReader": lambda attrs: lmdb.Entries,
    "BigQueryReader": lambda attrs: partial(bigquery.Partition, bigquery.Snapshot(attrs)),
}


@kernel_factory(*both_forms(*OPENERS))
def make_reader(*, runtime: Runtime, site: Site, keywords: Mapping[str, Any]) -> Kernel:
    kind = site.node.op.removesuffix("V2")
    key = resource_key(site, keywords["container"], keywords["shared_name"])

    def make() -> WorkReader:
        return WorkReader(site.name, key, kind, OPENERS[kind](keywords))

    return handle_kernel(
        runtime, site, lambda: runtime.resources.get_or_create(key, WorkReader, make)
    )


@kernel_factory("GenerateBigQueryReaderPartitions")
def generate_big_query_reader_partitions(*, keywords: Attrs, num_partitions: int) -> Kernel:
    return partial(bigquery.Snapshot(keywords).partitions, num_partitions)


@kernel(*both_forms("ReaderRead"), waits=Waits.FOR_ELEMENTS)
def reader_read(reader_handle: Tensor, queue_handle: Tensor, *, runtime: Runtime) -> _Pair:
    reader = runtime.resources.resolve(reader_handle, WorkReader)
    keys, values = reader.read(runtime.resources.resolve(queue_handle, Queue), 1)
    return keys.reshape(()), values.reshape(())


@kernel(*both_forms("ReaderReadUpTo"), waits=Waits.FOR_ELEMENTS)
def reader_read_up_to(
    reader_handle: Tensor, queue_handle: Tensor, num_records: Tensor, *, runtime: Runtime
) -> _Pair:
    reader = runtime.resources.resolve(reader_handle, WorkReader)
    queue = runtime.resources.resolve(queue_handle, Queue)
    limit = expect_count(scalar(num_records, "num_records"), "num_records")
    return reader.read(queue, limit) if limit else (Strings.of([]), Strings.of([]))


@kernel(*both_forms("ReaderNumRecordsProduced"))
def reader_num_records_produced(reader_handle: Tensor, *, runtime: Runtime) -> np.int64:
    return np.int64(runtime.resources.resolve(reader_handle, WorkReader).produced)


@kernel(*both_forms("ReaderNumWorkUnitsCompleted"))
def reader_num_work_units_completed(reader_handle: Tensor, *, runtime: Runtime) -> np.int64:
    return np.int64(runtime.resources.resolve(reader_handle, WorkReader).finished)


@kernel(*both_forms("ReaderReset"))
def reader_reset(reader_handle: Tensor, *, runtime: Runtime) -> None:
    runtime.resources.resolve(reader_handle, WorkReader).reset()


@kernel(*both_forms("ReaderSerializeState"))
def reader_serialize_state(reader_handle: Tensor, *, runtime: Runtime) -> Strings:
    return Strings.scalar(runtime.resources.resolve(reader_handle, WorkReader).serialize())


@kernel(*both_forms("ReaderRestoreState"))
def reader_restore_state(reader_handle: Tensor, state: Tensor, *, runtime: Runtime) -> None:
    runtime.resources.resolve(reader_handle, WorkReader).restore(scalar(state, "state"))
