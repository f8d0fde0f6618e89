"""The spectrogram and the cepstral coefficients that keyword-spotting graphs use."""

from __future__ import annotations

from graphdsl.ops_defs import mistakes
from graphdsl.ops_defs.attributes import Bool, Float, Int
from graphdsl.ops_defs.context import RuleContext
from graphdsl.ops_defs.declaration import op
from graphdsl.ops_defs.dtypes import FLOAT32, INT32
from graphdsl.ops_defs.mistakes import Fault
from graphdsl.ops_defs.shapes import Shape


@op(
    "AudioSpectrogram",
    inputs={"input": FLOAT32},
    outputs={"spectrogram": FLOAT32},
    attrs={
        "window_size": Int(minimum=2),
        "stride": Int(minimum=1),
        "magnitude_squared": Bool(False),
    },
    builder="audio.audio_spectrogram",
)
def audio_spectrogram(c: RuleContext) -> Shape:
    """The magnitudes of `[samples, channels]` as `[channels, frames, frequencies]`.

    Each frame is weighted by a Hann window, and padded with zeros to a power of two.
    """
    return spectrogram_shape(c.shape("input"), c.attrs["window_size"], c.attrs["stride"])


def enclosing_power_of_two(size: int) -> int:
    return 1 << (size - 1).bit_length()


def spectrogram_shape(input: Shape, window_size: int, stride: int) -> Shape:
    samples, channels = input.with_rank(2, "input")
    frames = None if samples is None else max(0, (samples - window_size) // stride + 1)
    return Shape([channels, frames, enclosing_power_of_two(window_size) // 2 + 1])


@op(
    "Mfcc",
    inputs={"spectrogram": FLOAT32, "sample_rate": INT32},
    outputs={"output": FLOAT32},
    attrs={
        "upper_frequency_limit": Float(4000.0),
        "lower_frequency_limit": Float(20.0),
        "filterbank_channel_count": Int(40, minimum=1),
        "dct_coefficient_count": Int(13, minimum=1),
    },
    builder="audio.mfcc",
)
def mfcc(c: RuleContext) -> Shape:
    """The mel-frequency cepstral coefficients of a spectrogram of squared magnitudes."""
    c.expect_scalars("sample_rate")
    low, high = c.attrs["lower_frequency_limit"], c.attrs["upper_frequency_limit"]
    count, bands = c.attrs["dct_coefficient_count"], c.attrs["filterbank_channel_count"]
    if not 0 <= low < high:
        raise Fault(
            mistakes.ATTR_VALUE,
            f"the frequency limits must rise from 0 or more, but are {low:g} and {high:g}",
        )
    if count > bands:
        raise Fault(
            mistakes.ATTR_VALUE,
            f"dct_coefficient_count is {count}, but filterbank_channel_count is only {bands}",
        )
    return c.expect_rank("spectrogram", 3)[:2] + Shape([count])
