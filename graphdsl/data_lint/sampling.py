"""Reads the start of files, within bounds that depend on bytes and not on the clock."""

from __future__ import annotations

import logging
import os
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager

import attrs

from graphdsl.checker.ranges.tables import Entries
from graphdsl.checker.ranges.values import is_real, thinned
from graphdsl.data_lint import readers
from graphdsl.data_lint.values import File
from graphdsl.executor.blocks.block import Block
from graphdsl.executor.blocks.columns import Dense
from graphdsl.executor.formats.common.detection import is_pipe
from graphdsl.executor.formats.common.reader import record_limit
from graphdsl.ops_defs import errors
from graphdsl.ops_defs.filesystem import files
from graphdsl.ops_defs.strings import Strings
from graphdsl.ops_defs.tensors import Array

_MIB = 1 << 20
_MAX_OPENED = 1000  # files; of any further ones it is only checked that they exist
_KEPT_RECORDS = 1000  # of a file, for its parsers
_KEPT_BYTES, _ALL_KEPT_BYTES = 1 * _MIB, 32 * _MIB
_READ_BYTES, _ALL_READ_BYTES = 32 * _MIB, 512 * _MIB  # what is read on, to find damage
_LONGEST_RECORD = 64 * _MIB
_WHOLE_FILE_BYTES = 64 * _MIB
_BLOCK = 1 << 14
_ELEMENT_BYTES = 16  # what even an empty line costs
_RETRIES = 100
# These say that lint cannot read the file, and nothing about the file.
_NOT_OUR_BUSINESS = (errors.ResourceExhaustedError, errors.UnimplementedError)


@attrs.define
class Sample:
    """What a node gave for the start of a file.

    Attributes:
        records: the first elements, if they are records.
        numbers: some values of each numeric column of a table, with its ends in all that was read.
        count: how many elements came before the fault, or before reading stopped.
        fault: the first error.
        has_elements: whether any element came, before the fault or soon after it.
        is_whole: whether the file ended with no fault.
    """

    records: Strings = attrs.field(factory=lambda: Strings.of([]))
    numbers: list[tuple[int, Array]] = attrs.field(factory=list)
    count: int = 0
    fault: errors.OpError | None = None
    has_elements: bool = False
    is_whole: bool = False


@contextmanager
def bounded_reads() -> Iterator[None]:
    """Limits the length of a record, and silences the warnings that findings will repeat."""
    logger = logging.getLogger("graphdsl")
    was_disabled, logger.disabled = logger.disabled, True
    try:
        with record_limit(_LONGEST_RECORD), warnings.catch_warnings(action="ignore"):
            yield
    finally:
        logger.disabled = was_disabled


class Sampler:
    """Shares one allowance among the files of a graph.

    Attributes:
        opened: the paths that were looked into.
        tables: the entries of the vocabularies among them.
    """

    def __init__(self) -> None:
        self.samples: dict[File, Sample] = {}
        self.tables: dict[File, Entries] = {}
        self.opened: set[bytes] = set()
        self._opens_left = _MAX_OPENED
        self._kept_left = _ALL_KEPT_BYTES
        self._read_left = _ALL_READ_BYTES

    def may_open(self, path: bytes) -> bool:
        """Whether to sample a file, which counts against the limit.

        Remote ones and pipes may hang.
        """
        if files.is_remote(path) or is_pipe(path) or not self._opens_left or self._read_left < 0:
            return False
        self._opens_left -= 1
        return True

    def content(self, path: bytes) -> bytes | None:
        """The whole file, unless it is too large."""
        if os.path.getsize(path) > _WHOLE_FILE_BYTES:
            return None
        with files.open_file(path) as file:
            content = file.read(os.path.getsize(path)) or b""
        self._read_left -= len(content)
        self.opened.add(path)
        return content

    def sample(self, file: File) -> Sample:
        sample = self.samples[file] = Sample()
        try:
            with bounded_reads(), readers.reading(file) as read:
                self._fill(sample, read, file.op != "ParquetDataset")
        except errors.OpError as error:
            sample.fault = error
        if isinstance(sample.fault, _NOT_OUR_BUSINESS):
            sample.fault = None
        if sample.fault or sample.has_elements or sample.is_whole:
            self.opened.add(file.path)
        return sample

    def _fill(self, sample: Sample, read: Callable[[int], Block], has_records: bool) -> None:
        # Each file may take a share of what is left, so that late files get a small one.
        to_keep = min(_KEPT_BYTES, self._kept_left // 16)
        spare = self._read_left - _ALL_READ_BYTES // 2  # the rest is for first blocks
        to_read = max(0, min(_READ_BYTES, spare // 8))
        kept: list[bytes] = []
        try:
            while to_read >= 0 and (block := read(_BLOCK if kept else _KEPT_RECORDS)):
                sample.count += len(block)
                cost = block.nbytes + _ELEMENT_BYTES * len(block)
                to_read, self._read_left = to_read - cost, self._read_left - cost
                sample.numbers += _numbers_in(block)
                records = block.columns[-1].stacked() if has_records else None
                if to_keep > 0 and isinstance(records, Strings):
                    for record in records[: _KEPT_RECORDS - len(kept)].items():
                        if to_keep > 0:
                            kept.append(record)
                            to_keep -= len(record)
                            self._kept_left -= len(record)
            sample.is_whole = to_read >= 0
        except errors.OpError as error:
            sample.fault = error.with_traceback(None)
        sample.records = Strings.of(kept)
        sample.has_elements = sample.count > 0 or (sample.fault is not None and _recovers(read))


def _numbers_in(block: Block) -> Iterator[tuple[int, Array]]:
    for index, column in enumerate(block.columns):
        if isinstance(column, Dense) and is_real(rows := column.stacked()) and rows.ndim == 1:
            yield index, thinned(rows)


def _recovers(read: Callable[[int], Block]) -> bool:
    """Whether a good record follows soon after a bad one, as it may in a CSV file."""
    for _ in range(_RETRIES):
        try:
            return bool(read(1))
        except errors.OpError:
            continue
    return False
