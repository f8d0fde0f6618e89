"""Reading and writing WAV files."""

from __future__ import annotations

import numpy as np

from graphdsl.executor.formats.wav import read_wav, write_wav
from graphdsl.executor.origins import Origins
from graphdsl.executor.plan.runtime import Runtime
from graphdsl.executor.registry import kernel
from graphdsl.ops_defs.errors import InvalidArgumentError
from graphdsl.ops_defs.shapes import Shape
from graphdsl.ops_defs.strings import Strings
from graphdsl.ops_defs.tensors import Array, scalar

_FULL_SCALE = 1 << 15


@kernel("DecodeWav")
def _decode_wav(
    contents: Strings, *, desired_channels: int, desired_samples: int, runtime: Runtime
) -> tuple[Array, np.int32]:
    Shape(contents.shape).with_rank(0, "contents")
    try:
        samples, rate = read_wav(contents.data[contents.starts : contents.ends].data)
    except InvalidArgumentError as error:
        raise Origins.of(runtime.resources).blame_content(error, contents) from None
    count = len(samples) if desired_samples < 0 else desired_samples
    channels = samples.shape[1] if desired_channels < 0 else desired_channels
    samples = samples[:count, :channels]
    if samples.shape[1] < channels:
        samples = samples.take(np.arange(channels), 1, mode="clip")
    audio = np.empty((count, channels), np.float32)
    np.multiply(samples, np.float32(1 / _FULL_SCALE), out=audio[: len(samples)])
    audio[len(samples) :] = 0
    return audio, np.int32(rate)


@kernel("EncodeWav")
def _encode_wav(audio: Array, sample_rate: Array) -> Strings:
    Shape(audio.shape).with_rank(2, "audio")
    scaled = np.nan_to_num(audio.astype(np.float64) * _FULL_SCALE)
    rounded = scaled + np.copysign(0.5, scaled)  # a tie goes away from 0, once the fraction is cut
    samples = rounded.clip(-_FULL_SCALE, _FULL_SCALE - 1).astype(np.int16)
    return Strings.scalar(write_wav(samples, scalar(sample_rate, "sample_rate")))
