"""Fuzzes the image decoders, and the native loops that resize, warp and filter what they give."""

from __future__ import annotations

import io
from functools import cache
from pathlib import Path
from random import Random
from typing import Any

import numpy as np
from PIL import Image

import graphdsl as gd
from tools.fuzz.inputs import mutate

_FILES: list[tuple[str, str, dict[str, Any]]] = [
    ("JPEG", "RGB", {}),
    ("JPEG", "L", {"restart_marker_blocks": 1}),
    ("JPEG", "RGB", {"progressive": True}),
    ("JPEG", "CMYK", {"subsampling": 2}),
    ("PNG", "RGBA", {}),
    ("PNG", "P", {"transparency": 1}),
    ("PNG", "I;16", {}),
    ("GIF", "P", {"save_all": True}),
    ("BMP", "RGB", {}),
    ("WEBP", "RGBA", {"save_all": True}),
]
_METHODS = ("bilinear", "bicubic", "nearest", "area", "lanczos5", "mitchellcubic")
_FILL_MODES = ("CONSTANT", "NEAREST", "REFLECT", "WRAP")
_SETTINGS = 40  # bytes before the file: a transform of eight floats, and sizes
_FEW_VALUES = 100_000


def image_file(random: Random) -> bytes:
    kind, mode, options = random.choice(_FILES)
    size = random.randint(1, 40), random.randint(1, 40)
    noise = Image.frombytes("RGBA", size, random.randbytes(4 * size[0] * size[1]))
    image, file = noise.convert("L" if mode == "I;16" else "RGBA").convert(mode), io.BytesIO()
    others = [image.rotate(90)] if "save_all" in options else []
    image.save(file, kind, append_images=others, **options)
    tame = np.array([random.uniform(-2, 2) for _ in range(8)], np.float32).tobytes()
    transform = tame if random.random() < 0.5 else random.randbytes(32)
    return transform + random.randbytes(_SETTINGS - 32) + mutate(random, file.getvalue(), 0.5)


@cache
def _decoders() -> tuple[gd.Session, gd.Operand[Any], gd.Operand[Any], gd.Operand[Any]]:
    ops = gd.Ops()
    file = ops.placeholder(gd.string, [])
    part = ops.image.decode_and_crop_jpeg(file, [0, 0, 1, 1], try_recover_truncated=True)
    return gd.Session(ops.graph), file, ops.image.decode_image(file), part


@cache
def _changes(dtype: np.dtype[Any]) -> tuple[gd.Session, list[Any], list[gd.Operand[Any]]]:
    ops = gd.Ops()
    batch, size = ops.placeholder(ops.constant(np.zeros(0, dtype)).dtype), ops.placeholder(gd.int32)
    transform = ops.placeholder(gd.float32, [1, 8])
    images = batch[:, :, ::-1]
    results = [ops.image.resize(each, size, how) for how in _METHODS for each in (batch, images)]
    results += [
        ops.image.projective_transform(images, transform, size, 0, how, fill_mode=mode)
        for how in ("NEAREST", "BILINEAR")
        for mode in _FILL_MODES
    ]
    numbers = ops.select(ops.math.is_finite(transform), transform, 1.0)
    scale = abs(numbers[0, :2]) + 1e-30
    results.append(ops.image.scale_and_translate(images, size, scale, transform[0, 2:4]))
    results.append(ops.image.crop_and_resize(images, numbers[:, :4], [0], size))
    floats = ops.cast(images, gd.float32)
    filters = ops.ones(ops.concat([size % 5 + 1, ops.shape(floats)[3:], [1]], 0))
    results.append(ops.image.depthwise_conv2d(floats, filters, [1, 2, 2, 1], "SAME"))
    results.append(ops.image.adjust_contrast(floats, transform[0, 0]))
    return gd.Session(ops.graph), [batch, size, transform], results


def decode_and_change(data: bytes, folder: Path) -> None:
    session, file, whole, part = _decoders()
    content = data[_SETTINGS:]
    if content.startswith(b"\xff\xd8"):
        session.run(part, {file: content})
    pixels = session.run(whole, {file: content})
    if pixels.size > _FEW_VALUES:
        return
    batch = pixels.reshape(-1, *pixels.shape[-3:]).astype("f4" if data[34] % 2 else "u1")
    values = batch, [data[32] % 50 + 1, data[33] % 50 + 1], np.frombuffer(data[:32], "f4")[None]
    session, inputs, results = _changes(batch.dtype)
    session.run(results, dict(zip(inputs, values, strict=True)))
