"""Tells from which file a bad record came, though only its bytes travel through a pipeline."""

from __future__ import annotations

import threading
from collections import deque
from itertools import islice
from typing import NamedTuple

import numpy as np

from graphdsl.executor.formats.common.faults import RecordError
from graphdsl.executor.resources import Resource, Resources
from graphdsl.ops_defs.errors import InvalidArgumentError, quote
from graphdsl.ops_defs.strings import Strings

_KEY = (b"_graphdsl", b"origins")
_MAX_READS = 64
_MAX_BYTES = 1 << 23
_PROBES = 16  # bytes that are compared in all records at once, before any whole record is


class _Read(NamedTuple):
    records: Strings
    label: str  # what stands before a number in a message, such as "rides.csv: line"
    first: int  # the number of the first of them
    cost: int  # the bytes that it keeps alive, and the read before it does not


class Origins(Resource):
    """What a session's file datasets read last. Only an error pays for looking a record up."""

    def __init__(self) -> None:
        self._reads: deque[_Read] = deque()
        self._bytes = 0
        self._lock = threading.Lock()

    @classmethod
    def of(cls, resources: Resources) -> Origins:
        return resources.get_or_create(_KEY, cls, cls)

    def remember(self, records: Strings, label: str, first: int) -> None:
        with self._lock:
            reads = self._reads
            is_held = bool(reads) and reads[-1].records.data is records.data
            reads.append(_Read(records, label, first, 0 if is_held else len(records.data)))
            self._bytes += reads[-1].cost
            while len(reads) > _MAX_READS or self._bytes > _MAX_BYTES:
                self._bytes -= reads.popleft().cost

    def close(self) -> None:
        with self._lock:
            self._reads, self._bytes = deque(), 0

    def blame(
        self, error: RecordError, records: Strings, names: Strings | None = None
    ) -> InvalidArgumentError:
        """The error about one of these records, with the best words there are for that record."""
        record = records.reshape(-1)[error.index]
        in_batch = f"record {error.index} of the batch" if records.ndim else "the record"
        words = self._find(record) or in_batch
        if names is not None and names.size and (name := names.items()[error.index]):
            words += f" ({quote(name)})"
        return error.about(words)

    def _find(self, record: Strings) -> str:
        with self._lock:
            reads = list(self._reads)
        for read in reversed(reads):
            spans = read.records
            if spans.data is record.data:
                for index in np.flatnonzero(spans.starts == record.starts).tolist():
                    if spans.ends[index] == record.ends:
                        return f"{read.label} {read.first + index}"
        # It was copied on the way, as by a shuffle. Equal records are equally bad.
        content = record.item()
        found = {
            f"{read.label} {read.first + index}"
            for read in reads
            for index in _places_of(content, read.records)
        }
        return " or ".join(sorted(found)[:2])


def _places_of(content: bytes, records: Strings) -> list[int]:
    """Where the content is among the records, as far as its second place."""
    candidates = np.flatnonzero(records.lengths == len(content))
    for offset in range(0, len(content), len(content) // _PROBES + 1):
        if len(candidates) > 1:
            probed = records.data[records.starts[candidates] + offset]
            candidates = candidates[probed == content[offset]]
    equal = (index for index in candidates.tolist() if records[index].item() == content)
    return list(islice(equal, 2))
