"""A string tensor as one buffer plus offsets, so that no `bytes` object exists until a fetch."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from graphdsl.ops_defs import string_buffers

Buffer = NDArray[np.uint8]
Offsets = NDArray[np.int64]


class Strings:
    """An immutable tensor whose element `i` is `data[starts[i]:ends[i]]`.

    `starts` and `ends` have the tensor's shape. Spans may overlap, repeat and leave gaps, so
    reshaping, slicing and gathering move offsets only, and records can point into a file's chunk.
    """

    __slots__ = ("data", "ends", "starts")

    def __init__(self, data: Buffer, starts: Offsets, ends: Offsets) -> None:
        self.data = data
        self.starts = starts
        self.ends = ends

    @classmethod
    def of(cls, items: Iterable[bytes], shape: Sequence[int] | None = None) -> Strings:
        """A tensor of the items, in row order. Without `shape` it is a vector."""
        listed = items if isinstance(items, (list, np.ndarray)) else list(items)
        data, offsets = string_buffers.pack(listed)
        vector = cls.from_offsets(data, offsets)
        return vector if shape is None else vector.reshape(shape)

    @classmethod
    def scalar(cls, item: bytes) -> Strings:
        return cls(np.frombuffer(item, np.uint8), _ZERO, np.array(len(item), np.int64))

    @classmethod
    def from_offsets(cls, data: Buffer, offsets: Offsets) -> Strings:
        """A vector of strings that lie end to end."""
        return cls(data, offsets[:-1], offsets[1:])

    @property
    def shape(self) -> tuple[int, ...]:
        return self.starts.shape

    @property
    def ndim(self) -> int:
        return self.starts.ndim

    @property
    def size(self) -> int:
        return self.starts.size

    @property
    def lengths(self) -> Offsets:
        return self.ends - self.starts

    @property
    def nbytes(self) -> int:
        return string_buffers.byte_count(self.starts.ravel(), self.ends.ravel())

    @property
    def spans(self) -> tuple[Buffer, Offsets, Offsets]:
        """The buffer with flat, contiguous starts and ends: what a native loop takes."""
        return self.data, self.starts.ravel(), self.ends.ravel()

    def rearrange(self, move: Callable[[Offsets], Offsets]) -> Strings:
        """Applies a numpy function that only moves, drops or repeats elements."""
        return Strings(self.data, move(self.starts), move(self.ends))

    def reshape(self, shape: int | Sequence[int]) -> Strings:
        return Strings(self.data, self.starts.reshape(shape), self.ends.reshape(shape))

    def item(self) -> bytes:
        """The only element."""
        return self.data[self.starts.item() : self.ends.item()].tobytes()

    def items(self) -> list[bytes]:
        """All elements, in row order."""
        items: list[bytes] = string_buffers.unpack(*self.spans).tolist()
        return items

    def to_objects(self) -> NDArray[np.object_]:
        """An object array of `bytes` with this shape."""
        return string_buffers.unpack(*self.spans).reshape(self.shape)

    def compact(self) -> Strings:
        """A copy that holds only its own bytes, so that a large buffer can be freed."""
        return repack([self])[0]

    def __len__(self) -> int:
        return len(self.starts)

    def __getitem__(self, index: Any) -> Strings:
        return Strings(self.data, self.starts[index], self.ends[index])

    def __repr__(self) -> str:
        return f"Strings({self.to_objects().tolist()!r})"


_ZERO = np.array(0, np.int64)


def repack(tensors: Sequence[Strings]) -> list[Strings]:
    """The same tensors, copied end to end into one new buffer."""
    lengths = [tensor.lengths for tensor in tensors]
    sizes = [tensor.nbytes for tensor in tensors]
    data = np.empty(sum(sizes), np.uint8)
    packed = []
    at = 0
    for tensor, length, size in zip(tensors, lengths, sizes, strict=True):
        string_buffers.copy_spans(*tensor.spans, data[at : at + size])
        ends = (np.add.accumulate(length.ravel()) + at).reshape(tensor.shape)
        packed.append(Strings(data, ends - length, ends))
        at += size
    return packed


def share_buffer(tensors: Sequence[Strings]) -> Sequence[Strings]:
    """The same tensors over one buffer, so that their offsets can be mixed."""
    if all(tensor.data is tensors[0].data for tensor in tensors):
        return tensors
    filled = [tensor for tensor in tensors if tensor.data.size]
    if filled and all(tensor.data is filled[0].data for tensor in filled):  # beside empty strings
        return [Strings(filled[0].data, tensor.starts, tensor.ends) for tensor in tensors]
    return repack(tensors)
