"""Tells from a file's content how it is compressed, and whether that is intact."""

from __future__ import annotations

import operator
import os
import zlib
from contextlib import closing, suppress

import numpy as np

from graphdsl.executor.formats.common import streams
from graphdsl.executor.native import record_framing
from graphdsl.ops_defs import errors
from graphdsl.ops_defs.encodings import LFS_POINTER, explain_other_format, is_lfs_pointer
from graphdsl.ops_defs.filesystem import files

_PROBE_BYTES = 1 << 12
_GZIP_START = b"\x1f\x8b\x08"
_BLAME_BYTES = 1 << 28  # so that an error in a large file still comes within a second
_USUAL_HEADERS = (b"\x1f\x8b", b"\x78\x01", b"\x78\x9c", b"\x78\xda")


def is_pipe(path: bytes) -> bool:
    """A pipe or a device gives its bytes only once, so nothing may look ahead in it."""
    return os.path.exists(path) and not (os.path.isfile(path) or os.path.isdir(path))


def read_head(path: bytes, compression: bytes, size: int) -> bytes:
    """The first uncompressed bytes. Damage only cuts them short: it is the reader's to report."""
    head, filled = np.empty(size, np.uint8), 0
    with closing(streams.open_stream(path, compression)) as stream, suppress(errors.DataLossError):
        while filled < size and (count := stream.read_into(head[filled:])):
            filled += count
    return head[:filled].tobytes()


def explain_not_plain(head: bytes) -> str | None:
    """What a file that is read as plain really is, if its start leaves little doubt."""
    if head.startswith(_GZIP_START) or is_lfs_pointer(head):
        return streams.explain_mismatch(head, b"")
    return explain_other_format(head)


def stream_fault(path: bytes, compression: bytes, size: int = _BLAME_BYTES) -> str | None:
    """What is wrong with a compressed stream, by a pass of its own over its first `size` bytes.

    Damage may unpack to wrong bytes long before the stream's checksum shows it.
    """
    if not compression or is_pipe(path):
        return None
    with closing(streams.open_stream(path, compression)) as stream:
        try:
            stream.seek(size)
        except errors.DataLossError as error:
            return error.message
    return None


def expect_intact(path: bytes, compression: bytes) -> None:
    """For a file whose content makes no sense: damage, if there is any, is the real cause."""
    if fault := stream_fault(path, compression):
        raise errors.DataLossError(f"{files.display_path(path)}: {fault}") from None


def compression_in(path: bytes, *, holds_any_bytes: bool = False) -> bytes:
    """`b""`, `b"GZIP"` or `b"ZLIB"`.

    Args:
        holds_any_bytes: plain data may start as a compressed stream does, so it must also unpack.
    """
    if is_pipe(path):
        return b""
    head = read_head(path, b"", _PROBE_BYTES)
    if is_lfs_pointer(head):
        raise errors.DataLossError(f"{files.display_path(path)}: {LFS_POINTER}")
    if len(head) < 2:  # if it was compressed, only its name shows that it is cut
        return b"GZIP" if path.endswith(b".gz") else b""
    # A record's length can look like either kind of compressed header, but not its checksum too.
    if record_framing.starts_with_header(head):
        return b""
    if other := explain_other_format(head):
        raise errors.InvalidArgumentError(f"{files.display_path(path)}: {other}")
    if _is_gzip(head):
        return b"GZIP"
    if not (found := streams.compression_of(head)):
        return b""
    is_sure = head.startswith(_USUAL_HEADERS) and not holds_any_bytes
    return found if is_sure or _unpacks(head, found) else b""


def _is_gzip(head: bytes) -> bool:
    """Also with one of its first bytes damaged, or it would pass for plain data."""
    matches = sum(map(operator.eq, head, _GZIP_START))
    repaired = _GZIP_START + head[len(_GZIP_START) :]
    return head == repaired or (matches == len(_GZIP_START) - 1 and _unpacks(repaired, b"GZIP"))


def _unpacks(head: bytes, compression: bytes) -> bool:
    stream = zlib.decompressobj(streams.window_bits(compression))
    try:
        stream.decompress(head)
    except zlib.error:
        return False
    return stream.eof or len(head) == _PROBE_BYTES or head.startswith(_USUAL_HEADERS)
