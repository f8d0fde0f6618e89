"""What is fuzzed. Each row of `TARGETS` has a generator of bytes, and what to run on them."""

from __future__ import annotations

import warnings
from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import cache, partial
from pathlib import Path
from random import Random
from typing import Any, NamedTuple

import numpy as np

import graphdsl as gd
from graphdsl.executor.formats.checkpoint.reader import Checkpoint
from graphdsl.executor.formats.common.reader import Reader
from graphdsl.executor.formats.csv.records import Column, CsvDecoder, CsvReader
from graphdsl.executor.formats.example.features import Fixed, FixedSteps, Listed, Padded, Rows
from graphdsl.executor.formats.example.parser import (
    ExampleParser,
    FeatureSpec,
    SequenceExampleParser,
)
from graphdsl.executor.formats.example.writer import encode_columns
from graphdsl.executor.formats.plain.lines import LineReader
from graphdsl.executor.formats.tfrecord.reader import RecordReader
from graphdsl.executor.formats.tfrecord.salvage import Skipped, SkippingRecordReader
from graphdsl.executor.native.example_survey import Tally
from graphdsl.executor.native.number_parsing import parse_numbers
from graphdsl.ops_defs import errors
from graphdsl.ops_defs.codec import schema
from graphdsl.ops_defs.codec.tensors import decode_tensor
from graphdsl.ops_defs.strings import Strings
from graphdsl.ops_defs.tensors import to_python
from tools.fuzz import images, inputs, messages, states, texts

_SMALL = 10_000  # elements; larger tensors may be views of one value


class Target(NamedTuple):
    """`run` takes an input and a folder for files. It may raise an `OpError`, and nothing else."""

    generate: Callable[[Random], bytes]
    run: Callable[[bytes, Path], object]
    refuses: bool = True  # whether some inputs are errors


def _saved(path: Path, content: bytes) -> bytes:
    path.unlink(missing_ok=True)  # some file systems flush a file that is overwritten
    path.write_bytes(content)
    return bytes(path)


def _drain(reader: Reader) -> list[bytes]:
    return [record for block in iter(lambda: reader.read(64).items(), []) for record in block]


def _run_all(calls: Iterable[Callable[[], object]]) -> None:
    """Makes every call, and raises only if each refused the input."""
    refusals = []
    for call in (calls := list(calls)):
        try:
            call()
        except errors.OpError as error:
            refusals.append(error)
    if refusals and len(refusals) == len(calls):
        raise refusals[0]


def read_records(data: bytes, folder: Path) -> None:
    path, compression = _saved(folder / "records", data[1:]), list(inputs.COMPRESSIONS)[data[0]]
    skips: list[Skipped] = []
    saved = _drain(SkippingRecordReader(path, compression, on_skip=skips.append))
    try:
        assert _drain(RecordReader(path, compression)) == saved and not skips
    except errors.DataLossError:
        assert skips
        raise


@cache
def _example_parsers() -> list[ExampleParser | SequenceExampleParser]:
    parsers: list[ExampleParser | SequenceExampleParser] = []
    for dtype in map(np.dtype, (object, np.float32, np.int64)):
        pair = Strings.of([b"x", b"yz"]) if dtype.hasobject else np.ones(2, dtype)
        specs: list[FeatureSpec] = [
            Fixed(inputs.KEYS[1], dtype),
            Fixed(inputs.KEYS[2], dtype, (2,), pair),
            Padded(inputs.KEYS[3], dtype, (2,), pair[:1]),
        ]
        parsers += [ExampleParser([spec]) for spec in specs]
        parsers.append(SequenceExampleParser(specs[1:2], [FixedSteps(inputs.KEYS[1], dtype)]))
        parsers.append(SequenceExampleParser([], [Listed(key, dtype) for key in inputs.KEYS]))
    return parsers


def _encode_again(records: Strings, dtype: type) -> None:
    parser = ExampleParser([Listed(key, dtype) for key in inputs.KEYS])
    columns = parser.parse(records)
    again = parser.parse(encode_columns(dict(zip(inputs.KEYS, columns, strict=True))))
    for first, second in zip(columns, again, strict=True):
        assert isinstance(first, Rows) and isinstance(second, Rows)
        assert repr(to_python(first.values).tolist()) == repr(to_python(second.values).tolist())


def parse_example(data: bytes, folder: Path) -> None:
    # The buffer ends with the record, so that the sanitizer sees the first byte too many.
    records = Strings.of([data, data])
    tally = Tally()
    tally.add(*records.spans)
    tally.rows()
    parses = [partial(parser.parse, records) for parser in _example_parsers()]
    round_trips = [partial(_encode_again, records, kind) for kind in (object, np.float32, np.int64)]
    _run_all([*parses, *round_trips])


@cache
def _csv_decoders() -> list[CsvDecoder]:
    return [
        CsvDecoder([Column(object)], from_file=True, exclude_cols=[0, 2]),
        CsvDecoder([Column(object, b"default"), Column(np.float32, 1)], na_value=b"NA"),
        CsvDecoder([Column(np.int32, 0), Column(object, b"")], select_cols=[0, 2]),
        CsvDecoder([Column(np.float64)], use_quote_delim=False, from_file=True),
    ]


def parse_csv(data: bytes, folder: Path) -> None:
    whole = Strings.of([data])
    for dtype in ("i4", "i8", "u4", "u8", "f4", "f8"):
        parse_numbers(*whole.spans, dtype)
    path = _saved(folder / "csv", data)
    _drain(LineReader(path))
    batches = [whole, Strings.of(_drain(CsvReader(path)))]
    with suppress(errors.InvalidArgumentError):
        CsvReader(path).read_header()
    _run_all(partial(decoder.decode, batch) for decoder in _csv_decoders() for batch in batches)


_SHEET_OPTIONS: list[dict[str, Any]] = [
    {},
    {"encoding": "cp1252", "strip": True, "na_value": "NA"},
    {"types": {"a": gd.float64}, "defaults": {"a": 0}, "decimal": ",", "thousands": "."},
    {"types": {"a": gd.int64}, "select": ["a"], "thousands": ","},
    {"header": False, "columns": ["a", "b"], "skip_rows": 1, "use_quote_delim": False},
]


def read_sheet(data: bytes, folder: Path) -> None:
    _saved(path := folder / "sheet.csv", data[1:])
    with warnings.catch_warnings(action="ignore", category=UserWarning):
        list(gd.Ops().data.from_csv(path, **_SHEET_OPTIONS[data[0] % len(_SHEET_OPTIONS)]))


def read_tensor(data: bytes, folder: Path) -> None:
    tensor = decode_tensor(schema.parse("TensorProto", data))
    if tensor.size <= _SMALL:
        to_python(tensor)


def read_checkpoint(data: bytes, folder: Path) -> None:
    end = 4 + int.from_bytes(data[:4])
    _saved(folder / "saved.index", data[4:end])
    _saved(folder / "saved.data-00000-of-00001", data[end:])
    saved = Checkpoint(bytes(folder / "saved"))
    _run_all(partial(lambda name: to_python(saved.read(name)), name) for name in saved.names())


TARGETS = {
    "records": Target(inputs.record_file, read_records),
    "example": Target(inputs.example, parse_example),
    "csv": Target(inputs.csv_text, parse_csv),
    "sheets": Target(inputs.sheet, read_sheet),
    "images": Target(images.image_file, images.decode_and_change),
    "tensors": Target(inputs.tensor_proto, read_tensor),
    "checkpoints": Target(inputs.checkpoint, read_checkpoint),
    "unicode": Target(texts.text, texts.read_text),
    "tokenizers": Target(texts.model_and_text, texts.run_model),
    "unigram": Target(texts.rules_and_text, texts.cut_unigrams, refuses=False),
    "protos": Target(messages.message, messages.decode_message),
    "reader-state": Target(states.reader_state, states.restore_reader),
    "iterator-state": Target(states.iterator_state, states.restore_iterator),
}
