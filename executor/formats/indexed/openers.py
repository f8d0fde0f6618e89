"""The formats that hold one record in each element, by the names that TFDS gives them."""

from __future__ import annotations

from graphdsl.executor.formats.indexed.array_records import ArrayRecordOpener
from graphdsl.executor.formats.indexed.files import Opener
from graphdsl.executor.formats.indexed.tfrecords import TFRecordOpener
from graphdsl.ops_defs.dtypes import STRING


def record_opener(file_format: bytes) -> Opener:
    if file_format != b"parquet":
        return ArrayRecordOpener() if file_format == b"array_record" else TFRecordOpener()
    from graphdsl.executor.formats.indexed.arrow_columns import Fill, Leaf
    from graphdsl.executor.formats.indexed.parquet import ParquetOpener

    return ParquetOpener([Leaf(("data",), (), STRING)], [Fill(None, False)], [0])
