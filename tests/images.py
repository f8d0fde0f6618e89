"""Made-up pictures, files of every kind that hold them, and ways to run an image op."""

import io
import struct
import zlib

import numpy as np
from PIL import Image

import graphdsl as gd
from tests.peer import TensorFlowSession
from tests.support import add, evaluate

PNG_PASSES = [(0, 0, 8, 8), (4, 0, 8, 8), (0, 4, 4, 8), (2, 0, 4, 4), (0, 2, 2, 4), (1, 0, 2, 2)]
PNG_PASSES.append((0, 1, 1, 2))


def picture(height=37, width=45, channels=3, seed=0):
    """Slopes with some noise, as uint8."""
    rng = np.random.default_rng(seed)
    y, x, c = np.ogrid[:height, :width, :channels]
    slopes = abs((y * (c + 2) + x * (5 - c) + 70 * c) % 510 - 255)
    return (slopes + rng.integers(-9, 10, slopes.shape)).clip(0, 255).astype(np.uint8)


def floats(*shape, dtype=np.float32, seed=0):
    return np.random.default_rng(seed).random(shape).astype(dtype)


def saved(pixels, kind, mode=None, **options):
    """The file that Pillow writes. A first axis of frames makes an animation."""
    frames = pixels if pixels.ndim == 4 else [pixels]
    images = [Image.fromarray(each[..., 0] if each.shape[-1] == 1 else each) for each in frames]
    first, *others = (each.convert(mode) if mode else each for each in images)
    if others:
        options |= {"save_all": True, "append_images": others}
    first.save(file := io.BytesIO(), kind, **options)
    return file.getvalue()


def png_file(samples, bits, color, *, interlaced=False, size=None, **chunks):
    """A PNG of any layout, with no filters. `size` is what it claims in place of its own."""

    def lines(part):
        if bits < 8:
            digits = np.unpackbits(part.astype(np.uint8), axis=-1)[..., -bits:]
            rows = np.packbits(digits.reshape(len(part), -1), axis=-1)
        else:
            rows = part.astype(f">u{bits // 8}")
        return b"".join(b"\0" + row.tobytes() for row in rows)

    passes = PNG_PASSES if interlaced else [(0, 0, 1, 1)]
    parts = [samples[top::down, left::across] for left, top, across, down in passes]
    height, width = size or samples.shape[:2]
    chunks = {
        "IHDR": struct.pack(">IIBBBBB", width, height, bits, color, 0, 0, interlaced),
        **chunks,
        "IDAT": zlib.compress(b"".join(lines(part) for part in parts if part.size)),
        "IEND": b"",
    }
    named = [name.encode() + content for name, content in chunks.items()]
    framed = [(len(c) - 4).to_bytes(4) + c + zlib.crc32(c).to_bytes(4) for c in named]
    return b"\x89PNG\r\n\x1a\n" + b"".join(framed)


def run_op(op, *inputs, **attrs):
    """The outputs of one op on constants, or its only output."""
    outputs = evaluate(list(add(gd.Ops(), op, *inputs, **attrs).outputs))
    return outputs[0] if len(outputs) == 1 else outputs


def assert_as_tensorflow(op, *inputs, tolerance=0, **attrs):
    """The op gives TensorFlow's values, or fails with its status code."""
    ops = gd.Ops()
    constants = [ops.constant(each) for each in inputs]
    # Of unknown shape, so that the kernels are compared, and not the type rules.
    feeds = {ops.placeholder(x.dtype): value for x, value in zip(constants, inputs, strict=True)}
    outputs = list(add(ops, op, *feeds, **attrs).outputs)
    peer = TensorFlowSession(ops.graph)
    try:
        theirs = peer.run(outputs, feeds)
    except peer.tf.errors.OpError as error:
        theirs = getattr(gd.errors, type(error).__name__).code
    try:
        ours = evaluate(outputs, feeds)
    except gd.errors.OpError as error:
        ours = error.code
    if isinstance(ours, str) or isinstance(theirs, str):
        assert repr(ours)[:80] == repr(theirs)[:80], (op, attrs)
        return
    for mine, other in zip(ours, theirs, strict=True):
        if tolerance:
            assert (mine.dtype, mine.shape) == (other.dtype, other.shape)
            np.testing.assert_allclose(mine, other, tolerance, tolerance, err_msg=f"{op} {attrs}")
        else:
            np.testing.assert_array_equal(mine, other, f"{op} {attrs}", strict=True)
