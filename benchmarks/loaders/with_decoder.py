"""JPEG decoding alone, of whole images from memory, on all cores."""

from __future__ import annotations

import os
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path

import simplejpeg  # type: ignore[import-untyped]

from benchmarks.passes import Element, Engine, Pass, lazily
from benchmarks.specs import Spec


def _decode(file: bytes) -> Element:
    simplejpeg.decode_jpeg(file, fastdct=True)
    return ()


class Decoder(Engine):
    def dataset(self, spec: Spec, form: str, stack: ExitStack) -> Pass:
        files = [path.read_bytes() for path in Path().glob("*.jpg")]
        pool = stack.enter_context(ThreadPoolExecutor(os.cpu_count()))
        return lazily(lambda: pool.map(_decode, files))
