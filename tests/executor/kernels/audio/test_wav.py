import io
import wave

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from graphdsl.executor.formats.wav import read_wav
from graphdsl.ops_defs.errors import InvalidArgumentError
from tests.executor.kernels.math.support import assert_gives, assert_refuses
from tests.support import evaluate, fails

SAMPLES = np.int16([[-32768, 1], [16384, 32767], [0, -2]])


def written(samples=SAMPLES, width=2):
    with wave.open(buffer := io.BytesIO(), "wb") as file:
        file.setparams((2, width, 8000, 0, "NONE", ""))
        file.writeframes(samples.tobytes())
    return buffer.getvalue()


FILE = written()


def test_the_standard_library_writes_the_same_file():
    assert_gives("DecodeWav", [FILE], SAMPLES / 32768, 8000)
    assert_gives("EncodeWav", [np.float32(SAMPLES / 32768), 8000], FILE)


def test_desired_sizes_cut_or_fill():
    assert_gives("DecodeWav", [FILE], [[-1]], 8000, desired_channels=1, desired_samples=1)
    filled = np.pad(SAMPLES[:, [0, 1, 1]], [(0, 1), (0, 0)]) / 32768
    assert_gives("DecodeWav", [FILE], filled, 8000, desired_channels=3, desired_samples=4)


def test_encoding_clips_and_rounds_ties_away_from_zero():
    audio = np.float32([[-np.inf, 2], [0.5 / 32768, -2.5 / 32768]])
    assert_gives("EncodeWav", [audio, 8000], written(np.int16([[-32768, 32767], [1, -3]])))


@pytest.mark.parametrize("chunk", [b"JUNK\2\0\0\0ab", b"JUNK\1\0\0\0a\0", b"JUNK\1\0\0\0a"])
@pytest.mark.parametrize("at", [12, 36, len(FILE)])
def test_other_chunks_are_passed_over(chunk, at):
    assert read_wav(memoryview(FILE[:at] + chunk + FILE[at:]))[0].tolist() == SAMPLES.tolist()


@pytest.mark.parametrize(
    ("file", "match"),
    [
        (b"OggS" + FILE[4:], "wanted a WAV file.*convert it"),
        (b"sounds/yes.wav", "call ops.io.read_file"),
        (written(width=1), "8-bit samples.*convert it"),
        (FILE[:40] + b"\xff\xff\xff\xff" + FILE[44:], "claims 4294967295 bytes, but 12 follow"),
        (FILE[:40] + b"\x0a\0\0\0" + FILE[44:-2], "inside a frame"),
        (FILE + b"LIST\x09\0\0\0a", "claims 9 bytes"),
        (FILE + FILE[36:], "2 chunks of data"),
        (FILE[:12] + FILE[36:], "wanted its format"),
        (FILE[:22] + b"\0" + FILE[23:], "0 channels"),
    ],
)
def test_a_bad_file_is_refused(ops, file, match):
    with fails("INVALID_ARGUMENT", match):
        evaluate(list(ops.audio.decode_wav(file)))


def test_every_cut_is_an_error():
    for size in range(len(FILE)):
        with pytest.raises(InvalidArgumentError):
            read_wav(memoryview(FILE[:size]))


@given(st.integers(8, 43), st.integers(1, 255))
def test_damage_to_the_header_is_an_error(at, bits):
    damaged = bytearray(FILE)
    damaged[at] ^= bits
    with pytest.raises(InvalidArgumentError):
        read_wav(memoryview(damaged))


def test_what_no_file_can_hold_is_refused(ops):
    assert_refuses("EncodeWav", [[0.0], 8000], "rank 2")
    for audio, rate in [(np.zeros((1, 0), "f4"), 8000), ([[0.0]], 0), ([[0.0] * 2], 1 << 30)]:
        with fails("INVALID_ARGUMENT", "cannot have"):
            evaluate(ops.audio.encode_wav(audio, rate))
