"""Ops that read and write WAV files of 16-bit samples."""

from __future__ import annotations

from graphdsl.ops_defs.attributes import Int
from graphdsl.ops_defs.context import RuleContext
from graphdsl.ops_defs.declaration import op
from graphdsl.ops_defs.dtypes import FLOAT32, INT32, STRING
from graphdsl.ops_defs.shapes import SCALAR, Shape, as_shape


@op(
    "DecodeWav",
    inputs={"contents": STRING},
    outputs={"audio": FLOAT32, "sample_rate": INT32},
    attrs={"desired_channels": Int(-1, minimum=-1), "desired_samples": Int(-1, minimum=-1)},
    builder="audio.decode_wav",
    positional=["contents", "desired_channels", "desired_samples"],
)
def decode_wav(c: RuleContext) -> list[Shape]:
    """The samples of a 16-bit PCM file, from -1 to 1 and with a column for each channel.

    `desired_channels` drops channels or repeats the last. `desired_samples` cuts the sound or
    adds silence.
    """
    c.expect_scalars("contents")
    return [as_shape([c.attrs["desired_samples"], c.attrs["desired_channels"]]), SCALAR]


@op(
    "EncodeWav",
    inputs={"audio": FLOAT32, "sample_rate": INT32},
    outputs={"contents": STRING},
    builder="audio.encode_wav",
)
def encode_wav(c: RuleContext) -> Shape:
    """A 16-bit PCM file of samples with a column for each channel, clipped to -1 and 1."""
    c.expect_rank("audio", 2)
    c.expect_scalars("sample_rate")
    return SCALAR
