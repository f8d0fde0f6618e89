"""Reads TensorFlow's checkpoints: `PREFIX.index` says where in `PREFIX.data-*` each tensor is."""

from __future__ import annotations

import math
import os
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

from graphdsl.executor.formats.checkpoint.sorted_tables import read_table
from graphdsl.executor.native.record_framing import masked_checksum
from graphdsl.ops_defs import dtypes, errors, tensors
from graphdsl.ops_defs.codec import schema
from graphdsl.ops_defs.codec.schema import Message
from graphdsl.ops_defs.codec.tensors import decode_dims, decode_lengths, numbers_from_bytes
from graphdsl.ops_defs.dtypes import STRING, DType
from graphdsl.ops_defs.encodings import LFS_POINTER, is_lfs_pointer
from graphdsl.ops_defs.filesystem import files
from graphdsl.ops_defs.strings import Buffer, Strings
from graphdsl.ops_defs.tensors import Tensor

_FORMAT_VERSION = 1
_HEADER_KEY = b""
_PART_KEY_START = b"\0"
_WHOLE_AXIS = -1
_LFS_POINTER_BYTES = 1024  # every pointer is shorter


class Checkpoint:
    """The tensors saved under a prefix, such as `model/variables/variables`. It holds no file."""

    def __init__(self, prefix: bytes) -> None:
        self._prefix = prefix
        self._index_path = prefix + b".index"
        try:
            index = files.read_file(self._index_path)
        except errors.NotFoundError as error:
            raise errors.NotFoundError(
                f"{error.message}; give the checkpoint's prefix, without `.index` or `.data-*`"
            ) from None
        with _blaming(files.display_path(self._index_path)):
            if is_lfs_pointer(index):
                raise errors.DataLossError(LFS_POINTER)
            self._entries = read_table(index)
            self._shard_count = _read_header(self._entries.pop(_HEADER_KEY, None))

    def names(self) -> list[bytes]:
        """The names of the tensors, sorted."""
        return sorted(key for key in self._entries if not key.startswith(_PART_KEY_START))

    def read(self, name: bytes) -> Tensor:
        """A whole tensor, even if it was saved in parts, with its checksum verified."""
        if name not in self._entries:
            raise errors.NotFoundError(
                f"{files.display_path(self._prefix)}: the checkpoint has no tensor "
                f"{errors.quote(name)}; check that it was saved from this model"
            )
        with _blaming(f"{files.display_path(self._prefix)}: tensor {errors.quote(name)}"):
            entry = schema.parse("BundleEntryProto", self._entries[name])
            return self._join_parts(name, entry) if entry.slices else self._read_stored(entry)

    def _read_stored(self, entry: Message) -> Tensor:
        dtype, dims = _type_of(entry)
        if not 0 <= entry.shard_id < self._shard_count or min(entry.offset, entry.size) < 0:
            raise errors.DataLossError("the index gives it an impossible place")
        path = self._prefix + b".data-%05d-of-%05d" % (entry.shard_id, self._shard_count)
        content = _read_span(path, entry.offset, entry.size)
        if dtype is STRING:
            flat, checksum = _decode_strings(content, math.prod(dims))
        else:
            flat, checksum = numbers_from_bytes(content, dtype, dims), masked_checksum(content)
        if checksum != entry.crc32c:
            raise errors.DataLossError(
                f"its data at byte {entry.offset} of {files.display_path(path)} "
                "does not match its checksum"
            )
        return flat.reshape(dims)

    def _join_parts(self, name: bytes, entry: Message) -> Tensor:
        """Puts a partitioned variable together."""
        dtype, dims = _type_of(entry)
        parts, regions = [], []
        for piece in entry.slices:
            extents = [
                (axis.start, axis.length if axis.HasField("length") else _WHOLE_AXIS)
                for axis in piece.extent
            ]
            stored = self._entries.get(part_key(name, extents))
            if stored is None or len(extents) != len(dims):
                raise errors.DataLossError("the index lacks one of its parts")
            part = self._read_stored(schema.parse("BundleEntryProto", stored))
            region = tuple(slice(at, None if n == _WHOLE_AXIS else at + n) for at, n in extents)
            shape = tuple(len(range(size)[cut]) for size, cut in zip(dims, region, strict=True))
            if part.shape != shape or tensors.dtype_of(part) is not dtype:
                raise errors.DataLossError(f"it cannot have a part of {tensors.describe(part)}")
            parts.append(part)
            regions.append(region)
        gaps = errors.DataLossError("its parts do not fill it")
        if sum(part.size for part in parts) != math.prod(dims):
            raise gaps

        def assemble(arrays: Any) -> Any:
            whole, filled = np.empty(dims, arrays[0].dtype), np.zeros(dims, bool)
            for region, array in zip(regions, arrays, strict=True):
                whole[region], filled[region] = array, True
            if not filled.all():
                raise gaps
            return whole

        return tensors.combine(parts, assemble)


@contextmanager
def _blaming(subject: str) -> Iterator[None]:
    """Names the file or tensor in an error. Whatever a checkpoint has wrong is damage."""
    try:
        yield
    except (errors.DataLossError, errors.InvalidArgumentError) as error:
        fix = "" if LFS_POINTER in error.message else "; copy or save the checkpoint again"
        raise errors.DataLossError(f"{subject}: {error.message}{fix}") from None
    except errors.OpError as error:
        raise type(error)(f"{subject}: {error.message}") from None


def _read_header(stored: bytes | None) -> int:
    """The number of shards."""
    if stored is None:
        raise errors.DataLossError("it has no header")
    header = schema.parse("BundleHeaderProto", stored)
    if header.endianness:
        raise errors.UnimplementedError("graphdsl cannot read a big-endian checkpoint")
    version = header.version
    if version.min_consumer > _FORMAT_VERSION or _FORMAT_VERSION in version.bad_consumers:
        raise errors.UnimplementedError(
            f"graphdsl reads version {_FORMAT_VERSION} of the format, found {version.producer}"
        )
    return int(header.num_shards)


def _type_of(entry: Message) -> tuple[DType[Any], tuple[int, ...]]:
    dtype = dtypes.from_number(entry.dtype)
    if dtype.is_handle or not dtype.has_values:
        raise errors.UnimplementedError(f"graphdsl cannot read a stored tensor of dtype {dtype}")
    return dtype, decode_dims(entry.shape)


def _read_span(path: bytes, offset: int, size: int) -> Buffer:
    name = files.display_path(path)
    with files.open_file(path) as file:
        file_size = file.seek(0, os.SEEK_END)
        if file_size < _LFS_POINTER_BYTES:
            file.seek(0)
            if is_lfs_pointer(file.readall()):
                raise errors.DataLossError(f"{name}: {LFS_POINTER}")
        if offset + size <= file_size:
            file.seek(offset)
            content, filled = np.empty(size, np.uint8), 0
            while filled < size and (count := file.readinto(content[filled:].data)):
                filled += count
            if filled == size:
                return content
    raise errors.DataLossError(
        f"{name}: wanted {offset + size} bytes, found {file_size}, so the file is cut"
    )


def _decode_strings(content: Buffer, count: int) -> tuple[Tensor, int]:
    """The strings, and their checksum. They are stored as lengths, 4 bytes, and then the text."""
    lengths, at = decode_lengths(content, count, gap=4)
    offsets = np.concatenate([[0], lengths.cumsum()]) + at + 4
    # The checksum takes each length as 4 bytes, or 8 if it needs them, not as it is stored.
    wide = lengths.astype("<u8").view("<u4").reshape(-1, 2)
    is_needed = np.stack([np.ones(count, bool), wide[:, 1] > 0], axis=1)
    summed = np.concatenate([wide[is_needed].view(np.uint8), content[at:]])
    return Strings.from_offsets(content, offsets), masked_checksum(summed)


def part_key(name: bytes, extents: list[tuple[int, int]]) -> bytes:
    """The index key of the part with this start and length on each axis, in a code that sorts."""
    escapes = {0x00: b"\x00\xff", 0xFF: b"\xff\x00"}
    escaped = b"".join(escapes.get(byte, bytes([byte])) for byte in name)
    rank = len(extents).to_bytes(8).lstrip(b"\0")
    numbers = b"".join(_sortable(number) for extent in extents for number in extent)
    return _PART_KEY_START + escaped + b"\x00\x01" + bytes([len(rank)]) + rank + numbers


def _sortable(number: int) -> bytes:
    """Two's complement, with as many leading bits flipped as it has bytes."""
    size = max(number, ~number).bit_length() // 7 + 1
    flips = ((1 << size) - 1) << 7 * size
    return (number % (1 << 8 * size) ^ flips).to_bytes(size)
