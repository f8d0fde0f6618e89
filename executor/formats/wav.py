"""WAV files of 16-bit samples.

The standard library's `wave` gives a file that is cut as a shorter sound, and checks no rates.
"""

from __future__ import annotations

import struct
from collections.abc import Iterator

import numpy as np

from graphdsl.ops_defs.errors import InvalidArgumentError, quote
from graphdsl.ops_defs.filesystem.names import reading_fix
from graphdsl.ops_defs.tensors import Array

_SAMPLE = np.dtype("<i2")
_FILE_HEADER = struct.Struct("<4sI4s")
_CHUNK_HEADER = struct.Struct("<4sI")
# The encoding, channels, sample rate, bytes a second, bytes a frame and bits a sample.
_FORMAT = struct.Struct("<HHIIHH")
_PCM = 1
_MAX_CHANNELS = (1 << 15) - 1  # the bytes of a frame are counted in 16 bits
_MAX_SIZE = (1 << 32) - 1
# TensorFlow lets only these chunks, those of Broadcast WAV, precede the format.
_PREAMBLE = (b"JUNK", b"bext", b"iXML", b"qlty", b"mext", b"levl", b"link", b"axml")
_CONVERT = "convert it to 16-bit PCM, as with `ffmpeg -i in.wav -c:a pcm_s16le out.wav`"


def _damaged(problem: str) -> InvalidArgumentError:
    return InvalidArgumentError(f"the WAV file is cut or damaged: {problem}")


def _chunks(file: memoryview) -> Iterator[tuple[bytes, memoryview]]:
    """The name and the body of each chunk. Many writers get the file's own size wrong."""
    start = bytes(file[: _FILE_HEADER.size])
    if start[:4] != b"RIFF" or start[8:] != b"WAVE":
        fix = reading_fix(bytes(file)) or _CONVERT
        raise InvalidArgumentError(
            f"wanted a WAV file, which starts RIFF....WAVE, found {quote(start)}; {fix}"
        )
    at = _FILE_HEADER.size
    while at < len(file):
        if len(file) - at < _CHUNK_HEADER.size:
            raise _damaged(f"it ends inside the header of a chunk, at byte {len(file)}")
        name, size = _CHUNK_HEADER.unpack_from(file, at)
        at += _CHUNK_HEADER.size
        if size > len(file) - at:
            raise _damaged(f"chunk {quote(name)} claims {size} bytes, but {len(file) - at} follow")
        yield name, file[at : at + size]
        at += size
        if size % 2 and at < len(file) and not file[at]:  # not every writer pads an odd size
            at += 1


def _read_format(body: memoryview) -> tuple[int, int]:
    """The number of channels and the sample rate."""
    if len(body) < _FORMAT.size:
        raise _damaged(f"its format has {len(body)} bytes, and needs {_FORMAT.size}")
    encoding, channels, rate, byte_rate, frame_size, bits = _FORMAT.unpack_from(body)
    if (encoding, bits) != (_PCM, 16) or len(body) not in (_FORMAT.size, _FORMAT.size + 2):
        raise InvalidArgumentError(
            f"the WAV file has {bits}-bit samples in encoding {encoding}, "
            f"with a format of {len(body)} bytes; {_CONVERT}"
        )
    if not channels or frame_size != channels * _SAMPLE.itemsize or byte_rate != rate * frame_size:
        raise _damaged(
            f"{channels} channels at {rate} Hz do not make frames of {frame_size} bytes "
            f"and {byte_rate} bytes a second"
        )
    return channels, rate


def read_wav(file: memoryview) -> tuple[Array, int]:
    """A view of the int16 samples with a column for each channel, and the sample rate."""
    chunks = _chunks(file)
    name, body = next((each for each in chunks if each[0] not in _PREAMBLE), (b"", file))
    if name != b"fmt ":
        raise _damaged(f"wanted its format, found {f'chunk {quote(name)}' if name else 'its end'}")
    channels, rate = _read_format(body)
    sounds = [body for name, body in chunks if name == b"data"]
    if len(sounds) != 1:
        raise _damaged(f"it has {len(sounds)} chunks of data, and needs one")
    if len(sounds[0]) % (channels * _SAMPLE.itemsize):
        raise _damaged(f"its {len(sounds[0])} bytes of data end inside a frame")
    return np.frombuffer(sounds[0], _SAMPLE).reshape(-1, channels), rate


def write_wav(samples: Array, rate: int) -> bytes:
    """The file of int16 samples with a column for each channel."""
    channels = samples.shape[1]
    frame_size = channels * _SAMPLE.itemsize
    if not (0 < channels <= _MAX_CHANNELS and 0 < rate * frame_size <= _MAX_SIZE):
        raise InvalidArgumentError(f"a WAV file cannot have {channels} channels at {rate} Hz")
    size = len(b"WAVE") + 2 * _CHUNK_HEADER.size + _FORMAT.size + samples.nbytes
    if size > _MAX_SIZE:
        raise InvalidArgumentError(f"a WAV file may have {_MAX_SIZE} bytes, but this needs {size}")
    parts = (
        _FILE_HEADER.pack(b"RIFF", size, b"WAVE"),
        _CHUNK_HEADER.pack(b"fmt ", _FORMAT.size),
        _FORMAT.pack(_PCM, channels, rate, rate * frame_size, frame_size, 16),
        _CHUNK_HEADER.pack(b"data", samples.nbytes),
        samples.astype(_SAMPLE, copy=False).tobytes(),
    )
    return b"".join(parts)
