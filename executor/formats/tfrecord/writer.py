"""Writes TFRecord files."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any, Self

from graphdsl.executor.formats.common import streams
from graphdsl.executor.formats.tfrecord.reader import encode_records
from graphdsl.ops_defs import errors
from graphdsl.ops_defs.filesystem import files
from graphdsl.ops_defs.strings import Strings


class RecordFileWriter:
    """Writes one record file, which appears at `close`, whole, or not at all.

    A writer that fails, is dropped, or leaves its `with` block by an exception is discarded.
    """

    def __init__(self, path: bytes, compression: bytes = b"") -> None:
        self.name = files.display_path(path)
        self._compressor: Any = None
        if compression:
            from isal import isal_zlib

            self._compressor = isal_zlib.compressobj(wbits=streams.window_bits(compression))
        self._draft = ExitStack()
        self._file = self._draft.enter_context(files.written_whole(path))
        self._state = "open"

    @property
    def is_open(self) -> bool:
        return self._state == "open"

    def write(self, records: Strings) -> None:
        """Adds the records, in row order."""
        with self._writing():
            framed = encode_records(records).data
            self._file.write(self._compressor.compress(framed) if self._compressor else framed)

    def close(self) -> None:
        """Makes the file appear. Closing again does nothing."""
        if self._state == "closed":
            return
        with self._writing():
            if self._compressor:
                self._file.write(self._compressor.flush())
            self._draft.close()
        self._state = "closed"

    def discard(self) -> None:
        """Drops what was written, and leaves any earlier file as it was."""
        if self.is_open:
            self._state = "discarded"
            reason = errors.CancelledError(f"{self.name}: the writer was discarded")
            self._draft.__exit__(type(reason), reason, None)

    @contextmanager
    def _writing(self) -> Iterator[None]:
        if not self.is_open:
            raise errors.FailedPreconditionError(
                f"{self.name}: the writer is {self._state}; make a new one"
            )
        try:
            yield
        except BaseException:
            self.discard()
            raise

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: type[BaseException] | None, *details: object) -> None:
        if kind is not None:
            self.discard()
        elif self.is_open:
            self.close()
