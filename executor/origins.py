"""Tells from which file a bad record came, though only its bytes travel through a pipeline."""

from __future__ import annotations

import threading
from collections import OrderedDict, deque
from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from graphdsl.executor.formats.common.faults import RecordError
from graphdsl.executor.native.record_framing import masked_checksum
from graphdsl.executor.resources import Resource, Resources
from graphdsl.ops_defs.errors import InvalidArgumentError, OpError, quote
from graphdsl.ops_defs.filesystem.files import display_path
from graphdsl.ops_defs.strings import Buffer, Offsets, Strings

_KEY = (b"_graphdsl", b"origins")
_MAX_READS = 64
_MAX_BYTES = 1 << 23
_PROBES = 16  # bytes that are compared in all records at once, before any whole record is
_MAX_FILES = 1 << 16
_MAX_SAMPLED = 1 << 18  # records, which is more than a shuffle of images holds
_LEAST_SAMPLED_BYTES = 128
_QUARTERS = np.array([1, 2, 3])


class _Read(NamedTuple):
    records: Strings
    label: str  # what stands before a number in a message, such as "rides.csv: line"
    numbers: range | Offsets
    cost: int  # the bytes that it keeps alive, and the read before it does not


class _Sampled(NamedTuple):
    """What is kept of a read for longer: eight bytes from each quarter of each record."""

    words: NDArray[np.uint64]
    quarters: NDArray[np.int64]
    label: str
    numbers: range | Offsets


class Origins(Resource):
    """What a session read from files last. Only an error pays for looking a record up."""

    def __init__(self) -> None:
        self._reads: deque[_Read] = deque()
        self._bytes = 0
        self._files: OrderedDict[tuple[int, int], bytes] = OrderedDict()
        self._sampled: deque[_Sampled] | None = None
        self._sampled_count = 0
        self._lock = threading.Lock()

    @classmethod
    def of(cls, resources: Resources) -> Origins:
        return resources.get_or_create(_KEY, cls, cls)

    def for_decoder(self) -> Self:
        """From now on a feature that fills most of its record is found after a long shuffle too."""
        with self._lock:
            if self._sampled is None:
                self._sampled = deque()
        return self

    def remember_file(self, content: bytes, path: bytes) -> None:
        key = _checksum(content)
        with self._lock:
            self._files[key] = path
            self._files.move_to_end(key)
            if len(self._files) > _MAX_FILES:
                self._files.popitem(last=False)

    def remember(self, records: Strings, label: str, first: int | Offsets) -> None:
        """`first` is the number of the first record, or has that of each."""
        numbers = first if isinstance(first, np.ndarray) else range(first, first + records.size)
        with self._lock:
            reads = self._reads
            is_held = bool(reads) and reads[-1].records.data is records.data
            reads.append(_Read(records, label, numbers, 0 if is_held else len(records.data)))
            self._bytes += reads[-1].cost
            while len(reads) > _MAX_READS or self._bytes > _MAX_BYTES:
                self._bytes -= reads.popleft().cost
            if self._sampled is not None and records.nbytes >= _LEAST_SAMPLED_BYTES * records.size:
                self._sampled.append(_sample(records, label, numbers))
                self._sampled_count += records.size
                while self._sampled_count > _MAX_SAMPLED:
                    self._sampled_count -= len(self._sampled.popleft().words)

    def close(self) -> None:
        with self._lock:
            self._reads, self._bytes = deque(), 0
            self._files, self._sampled, self._sampled_count = OrderedDict(), None, 0

    def blame(
        self, error: RecordError, records: Strings, names: Strings | None = None
    ) -> InvalidArgumentError:
        """The error about one of these records, with the best words there are for that record."""
        record = records.reshape(-1)[error.index]
        in_batch = f"record {error.index} of the batch" if records.ndim else "the record"
        words = self._find_whole(record) or in_batch
        if names is not None and names.size and (name := names.items()[error.index]):
            words += f" ({quote(name)})"
        return error.about(words)

    def blame_content(self, error: OpError, content: Strings) -> OpError:
        """The error about the content of an image or a sound, after where that came from."""
        where = self.find(content)
        return InvalidArgumentError(f"{where}: {error.message}" if where else error.message)

    def find(self, value: Strings) -> str:
        """Words for the file or record that a string is, or is a feature of; or else none."""
        if whole := self._find_whole(value):
            return whole
        with self._lock:
            reads, sampled = list(self._reads), list(self._sampled or ())
        content = value.item()
        for read in reversed(reads):
            spans = read.records
            if spans.data is value.data:
                around = (spans.starts < value.starts) & (value.ends <= spans.ends)
                if around.any():
                    return f"{read.label} {read.numbers[around.argmax()]}"
        return _either(_holders(content, reads)) or _either(_likely_holders(content, sampled))

    def _find_whole(self, record: Strings) -> str:
        with self._lock:
            reads = list(self._reads)
        for read in reversed(reads):
            spans = read.records
            if spans.data is record.data:
                for index in np.flatnonzero(spans.starts == record.starts).tolist():
                    if spans.ends[index] == record.ends:
                        return f"{read.label} {read.numbers[index]}"
        # It was copied on the way, as by a shuffle. Equal records are equally bad.
        content = record.item()
        if (path := self._files.get(_checksum(content))) is not None:
            return display_path(path)
        return _either(
            f"{read.label} {read.numbers[index]}"
            for read in reads
            for index in _places_of(content, read.records)
        )


def _either(places: Iterator[str]) -> str:
    return " or ".join(sorted(set(places))[:2])


def _checksum(content: bytes) -> tuple[int, int]:
    return len(content), masked_checksum(content)


def _places_of(content: bytes, records: Strings) -> list[int]:
    """Where the content is among the records, as far as its second place."""
    candidates = np.flatnonzero(records.lengths == len(content))
    for offset in range(0, len(content), len(content) // _PROBES + 1):
        if len(candidates) > 1:
            probed = records.data[records.starts[candidates] + offset]
            candidates = candidates[probed == content[offset]]
    equal = (index for index in candidates.tolist() if records[index].item() == content)
    return list(islice(equal, 2))


def _holders(content: bytes, reads: list[_Read]) -> Iterator[str]:
    """The first record of each read that has the content as a string of a protobuf message."""
    if not content:
        return
    from google.protobuf.wrappers_pb2 import BytesValue

    field = BytesValue(value=content).SerializeToString()
    for records, label, numbers, _ in reads:
        start, end = int(records.starts.min()), int(records.ends.max())
        if (at := records.data[start:end].tobytes().find(field)) >= 0:
            around = (records.starts <= start + at) & (start + at + len(field) <= records.ends)
            yield from (f"{label} {numbers[index]}" for index in np.flatnonzero(around).tolist())


def _words_of(data: Buffer) -> NDArray[np.uint64]:
    """The eight bytes from each offset on, as one number."""
    return np.ndarray(max(len(data) - 7, 0), np.uint64, data.data, strides=(1,))


def _sample(records: Strings, label: str, numbers: range | Offsets) -> _Sampled:
    quarters = records.lengths >> 2
    offsets = records.starts[:, np.newaxis] + quarters[:, np.newaxis] * _QUARTERS
    words = _words_of(records.data)
    return _Sampled(words[np.minimum(offsets, len(words) - 1)], quarters, label, numbers)


def _likely_holders(content: bytes, sampled: list[_Sampled]) -> Iterator[str]:
    """The records whose three words are in the content, as far apart as in the record."""
    words = _words_of(np.frombuffer(content, np.uint8))
    ordered = np.sort(words)
    for theirs, quarters, label, numbers in sampled if len(words) else ():
        is_among = ordered.take(ordered.searchsorted(theirs), mode="clip") == theirs
        # A run of equal bytes would match many records.
        is_telling = (theirs[:, 0] != theirs[:, 1]) & (4 * quarters + 3 >= len(content))
        for index in np.flatnonzero(is_among.all(1) & is_telling).tolist():
            (a, b, c), step = theirs[index], quarters[index]
            starts = np.flatnonzero(words[: max(len(words) - 2 * step, 0)] == a)
            if ((words[starts + step] == b) & (words[starts + 2 * step] == c)).any():
                yield f"{label} {numbers[index]}"
