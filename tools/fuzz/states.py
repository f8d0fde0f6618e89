"""Saved states of iterators and readers: true ones, changed a little, and what restores them."""

from __future__ import annotations

import base64
import gzip
import json
import tempfile
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path
from random import Random
from typing import Any

import graphdsl as gd
from graphdsl.executor.formats.tfrecord.reader import encode_records
from graphdsl.executor.pipeline.iteration import Elements, checksum_of
from graphdsl.executor.scheduling.deadlines import time_limit
from graphdsl.ops_defs import errors
from graphdsl.ops_defs.codec import schema
from graphdsl.ops_defs.strings import Strings
from tools.fuzz.inputs import EXTREMES, mutate

# A state may rightly ask to pass over 2**62 elements. That is no hang if a timeout ends it.
_PATIENCE_SECONDS = 0.2
_READS = 12
_LINES = [b"%d,word%d" % (number, number) for number in range(9)]
_RECORDS = encode_records(Strings.of(_LINES)).tobytes()
_FILES = {"records": _RECORDS, "gzip": gzip.compress(_RECORDS), "lines": b"\n".join(_LINES)}
_ODD_VALUES: tuple[Any, ...] = (None, True, -1, -(2**63), 2**64, 0.5, "", "a", [], [[]], {})


@cache
def _folder() -> tempfile.TemporaryDirectory[str]:
    folder = tempfile.TemporaryDirectory()
    for name, content in _FILES.items():
        Path(folder.name, name).write_bytes(content)
    return folder


def _path(name: str) -> str:
    return str(Path(_folder().name, name))


@cache
def _datasets() -> list[gd.Dataset]:
    ops = gd.Ops()
    numbers, lines = ops.data.range(9), ops.data.from_text_lines(_path("lines"))
    # What follows an effect cannot be replayed, so its states hold the elements themselves.
    noisy = lines.map(lambda line: (line, ops.random.uniform([2], seed=1)))
    words = noisy.map(lambda line, noise: ops.strings.split(line, ","))
    return [
        numbers.skip(1).shard(2, 0).repeat(3).take(11).prefetch(2),
        numbers.shuffle(4, seed=1).repeat(2).batch(2).unbatch(),
        numbers.interleave(lambda n: ops.data.range(n), cycle_length=3, block_length=2),
        numbers.flat_map(lambda n: ops.data.range(n)).unique().concatenate(numbers),
        numbers.shuffle(3, seed=2).cache().repeat(2).enumerate(),
        numbers.map(lambda n: 6 // (n % 3)).shuffle(3, seed=3).ignore_errors(),
        numbers.scan(ops.constant(0, gd.int64), lambda total, n: (total + n, total)),
        ops.data.sample_from_datasets([numbers, numbers], seed=4).batch(3).rebatch(2),
        numbers.group_by_window(lambda n: n % 2, lambda key, window: window.batch(2), 2),
        ops.data.from_tfrecords([_path("records")] * 2).zip(ops.data.from_tfrecords(_path("gzip"))),
        ops.data.from_csv(_path("lines"), columns=["number", "word"], header=False).batch(2),
        noisy.shuffle(4, seed=5).cache().repeat(2),
        noisy.window(3, shift=1).flat_map(lambda line, noise: line.batch(3)),
        words.shuffle(3, seed=6).padded_batch(2),
    ]


def _iterator(number: int) -> Elements:
    dataset = _datasets()[number]
    return gd.iterate(dataset.graph, dataset.handle, tuning=gd.Tuning(block_size=3))


def _read(step: Callable[[], object], count: int) -> None:
    """Goes on after errors, as a user may."""
    for _ in range(count):
        with suppress(errors.OpError, StopIteration):
            step()


@cache
def _true_state(number: int, position: int) -> str:
    iterator = _iterator(number)
    _read(iterator.__next__, position)
    return json.dumps(iterator.get_state()["stages"])


def _places(value: Any) -> Iterator[tuple[Any, Any]]:
    """Each list or dict within a value, with each of its keys."""
    if isinstance(value, (list, dict)):
        for key in value if isinstance(value, dict) else range(len(value)):
            yield value, key
            yield from _places(value[key])


def _changed(random: Random, value: Any) -> Any:
    if isinstance(value, int):
        return random.choice([value - 1, value + 1, -value, random.choice(EXTREMES)])
    if isinstance(value, list):
        return random.choice([value[1:], value[::-1], value + value[:1]])
    if isinstance(value, str):
        with suppress(ValueError):
            return base64.b64encode(mutate(random, base64.b64decode(value), 1)).decode()
    return random.choice(_ODD_VALUES)


def iterator_state(random: Random) -> bytes:
    """One byte that picks the pipeline, and its stages as JSON."""
    number = random.randrange(len(_datasets()))
    stages = json.loads(_true_state(number, random.randrange(_READS)))
    for _ in range(random.choice([1, 1, 2, 4])):
        places = list(_places(stages))
        (owner, key), (other, other_key) = random.choices(places, k=2)
        changed = _changed(random, owner[key])
        chosen = random.choice([changed, changed, random.choice(_ODD_VALUES), other[other_key]])
        owner[key] = json.loads(json.dumps(chosen))  # a copy, so that nothing holds itself
    return bytes([number]) + json.dumps(stages).encode()


def restore_iterator(data: bytes, folder: Path) -> None:
    """The checksum is made to fit, since it would otherwise stop every change."""
    iterator, stages = _iterator(data[0]), json.loads(data[1:])
    forged = {**iterator.get_state(), "stages": stages}
    forged["checksum"] = checksum_of(forged)
    with time_limit(_PATIENCE_SECONDS):
        iterator.set_state(forged)
        _read(iterator.__next__, _READS)
        json.dumps(iterator.get_state())


_READERS: list[tuple[str, str, Callable[[gd.Ops], Any]]] = [
    ("TFRecordReader", "records", lambda ops: ops.io.tf_record_reader()),
    ("TFRecordReader", "gzip", lambda ops: ops.io.tf_record_reader(compression_type="GZIP")),
    ("TextLineReader", "lines", lambda ops: ops.io.text_line_reader(skip_header_lines=1)),
    ("FixedLengthRecordReader", "lines", lambda ops: ops.io.fixed_length_record_reader(5)),
    ("WholeFileReader", "lines", lambda ops: ops.io.whole_file_reader()),
]


@cache
def _reader_steps(number: int) -> tuple[Callable[..., Any], ...]:
    """Functions that restore a reader, read with it and save it. Its queue has no more work."""
    ops = gd.Ops()
    reader, queue = _READERS[number][2](ops), ops.io.fifo_queue([gd.string])
    state, session = ops.placeholder(gd.string, []), gd.Session(ops.graph)
    session.run(ops.io.queue_close(queue))
    return (
        session.make_callable(ops.io.reader_restore_state(reader, state), [state]),
        session.make_callable(ops.io.reader_read_up_to(reader, queue, 2)),
        session.make_callable(ops.io.reader_serialize_state(reader)),
    )


def reader_state(random: Random) -> bytes:
    """One byte that picks the reader, and its state."""
    number = random.randrange(len(_READERS))
    counts = ("work_started", "work_finished", "num_records_produced", "offset", "record")
    fields = {name: random.choice([0, 1, 2, 8, 23, random.choice(EXTREMES)]) for name in counts}
    state = schema.message_class("ReaderBaseState")(**fields, kind=_READERS[number][0])
    return bytes([number]) + mutate(random, schema.serialize(state), 0.4)


def restore_reader(data: bytes, folder: Path) -> None:
    (restore, read, save), state = _reader_steps(data[0]), data[1:]
    with suppress(errors.DataLossError):  # whatever else it says, it names a file of ours
        parsed = schema.parse("ReaderBaseState", state)
        parsed.current_work = _path(_READERS[data[0]][1]).encode()
        state = schema.serialize(parsed)
    restore(state)
    _read(read, 3)
    restore(save())
