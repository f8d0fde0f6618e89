"""Unpacks compressed strings, within a limit on what they may grow to."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from graphdsl.executor.formats.common.streams import compression_of, window_bits
from graphdsl.ops_defs import errors
from graphdsl.ops_defs.packages import optional_package

MAX_UNPACKED_BYTES = 1 << 30  # for all strings of one call together
_TRUSTED_BYTES = 1 << 25  # a longer result is measured first, so a refusal takes little memory
_INPUT_BYTES = 1 << 17
_OUTPUT_BYTES = 1 << 20
_ZSTD_INPUT_BYTES = 1 << 11  # which can grow to 64 MB, whatever size a frame states


def unpack(items: list[bytes], compression: bytes) -> list[bytes]:
    """The bytes inside each string, whose compression is GZIP, ZLIB or ZSTD."""
    room, results = MAX_UNPACKED_BYTES, []
    for data in items:
        is_zstd = compression == b"ZSTD"
        results.append(_from_zstd(data, room) if is_zstd else _inflated(data, compression, room))
        room -= len(results[-1])
    return results


def _expect_room(size: int, room: int) -> None:
    if size > room:
        raise errors.ResourceExhaustedError(
            f"the strings unpack to more than the limit of {MAX_UNPACKED_BYTES} bytes; "
            "unpack fewer at a time, or store the data as a compressed file of records"
        )


def _inflated(data: bytes, compression: bytes, room: int) -> bytes:
    size, kept = 0, []
    for piece in _pieces(data, compression):
        size += len(piece)
        _expect_room(size, room)
        if size <= _TRUSTED_BYTES:
            kept.append(piece)
    return b"".join(kept if size <= _TRUSTED_BYTES else _pieces(data, compression))


def _pieces(data: bytes, compression: bytes) -> Iterator[bytes]:
    """GZIP may have several members. As in TensorFlow, ZLIB ends with its first stream."""
    import zlib  # unlike isal, it is cheap to start and tells exactly what a member left over

    at = 0
    while at < len(data):
        member = zlib.decompressobj(window_bits(compression))
        while not member.eof:
            given = data[at : at + _INPUT_BYTES]
            try:
                piece = member.decompress(given, _OUTPUT_BYTES)
            except zlib.error as error:
                raise _data_loss(data, compression, f"is damaged ({error})") from None
            if not (given or piece or member.eof):
                raise _data_loss(data, compression, "stops before its end, so it is cut")
            at += len(given) - len(member.unused_data or member.unconsumed_tail)
            yield piece
        if compression == b"ZLIB":
            return


def _data_loss(data: bytes, compression: bytes, problem: str) -> errors.DataLossError:
    if (found := compression_of(data)) != compression:
        problem = f"starts with {errors.quote(data, 12)}; try compression_type={found.decode()!r}"
    return errors.DataLossError(f"the {compression.decode()} data {problem}")


def _from_zstd(data: bytes, room: int) -> bytes:
    zstandard = optional_package("zstandard", "ZSTD", "zstandard")
    try:
        size = zstandard.frame_content_size(data)
        problem = "it does not state its size; compress it in one call, not as a stream"
        if size >= 0:
            _expect_room(size, room)
            return _only_frame(zstandard.ZstdDecompressor(), data, size)
    except zstandard.ZstdError as error:
        problem = str(error)
    raise _not_zstd(data, problem)


def _only_frame(decompressor: Any, data: bytes, size: int) -> bytes:
    """As in TensorFlow, further frames may follow only if they hold nothing."""
    at, pieces = 0, []
    while at < len(data):
        frame = decompressor.decompressobj()
        while not frame.eof:
            if not (given := data[at : at + _ZSTD_INPUT_BYTES]):
                raise _not_zstd(data, "its last frame is cut")
            pieces.append(frame.decompress(given))
            at += len(given) - len(frame.unused_data)
            if (size := size - len(pieces[-1])) < 0:
                raise _not_zstd(
                    data, "it holds more than its first frame states; compress it in one call"
                )
    return b"".join(pieces)


def _not_zstd(data: bytes, problem: str) -> errors.InvalidArgumentError:
    return errors.InvalidArgumentError(
        f"wanted ZSTD data, found {errors.quote(data, 12)}: {problem}"
    )
