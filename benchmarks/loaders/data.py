"""Makes up the data of each job, and stores it in the format that each loader reads best."""

from __future__ import annotations

import io
from collections.abc import Iterable, Iterator
from contextlib import closing
from itertools import cycle, islice
from pathlib import Path

import numpy as np
import sentencepiece
import simplejpeg  # type: ignore[import-untyped]
from array_record.python.array_record_module import ArrayRecordWriter
from PIL import Image

import graphdsl as gd
from benchmarks.loaders.jobs import SHARDS

_PHOTOS = 96  # that differ; a multiple of 3, so that each goes with labels of one tint
_SIZES = [(500, 375), (500, 333), (375, 500), (500, 400), (500, 375)]
_CLASSES = 999
_WORDS, _PIECES = 20_000, 4000


def _photo(number: int) -> bytes:
    """Detail at several scales, about 100 KB of it. Channel `number % 3` is the brightest."""
    random, size = np.random.default_rng(number), _SIZES[number % len(_SIZES)]
    pixels = 100 + 60 * np.eye(3)[number % 3]
    for step, strength, channels in (64, 25, 1), (8, 14, 3), (3, 12, 1), (1, 13, 1):
        noise = random.normal(0, strength, (channels, size[1] // step, size[0] // step))
        planes = [Image.fromarray(each).resize(size) for each in noise.astype(np.float32)]
        pixels = pixels + np.stack(planes, -1)
    encoded: bytes = simplejpeg.encode_jpeg(
        pixels.clip(0, 255).astype(np.uint8), quality=92, colorsubsampling="420"
    )
    return encoded


def labelled_photos(count: int) -> Iterator[tuple[int, bytes]]:
    photos = islice(cycle(map(_photo, range(_PHOTOS))), count)
    return ((number % _CLASSES, photo) for number, photo in enumerate(photos))


def _write_array_records(folder: Path, records: Iterable[bytes]) -> None:
    options = "group_size:1,uncompressed"  # the quickest to read by index
    with closing(ArrayRecordWriter(str(folder / "data.array_record"), options)) as writer:
        for record in records:
            writer.write(record)


def _write_images(folder: Path, count: int) -> None:
    photos = list(labelled_photos(count))
    examples = [{"label": label, "image": photo} for label, photo in photos]
    gd.write_records(folder / "data.tfrecord", examples, shards=SHARDS)
    _write_array_records(folder, (label.to_bytes(2) + photo for label, photo in photos))
    for number, (label, photo) in enumerate(photos):
        (folder / f"{label}-{number}.jpg").write_bytes(photo)


def _documents(count: int) -> list[str]:
    """Of about 200 words, which follow Zipf's law. A few are longer than a row."""
    random = np.random.default_rng(0)
    syllables = [first + last for first in "bcdfghklmnprstvw" for last in "aeiou"]
    words = ["".join(random.choice(syllables, size)) for size in random.integers(1, 5, _WORDS)]
    weights = 1 / np.arange(1, _WORDS + 1)
    sizes = 1 + random.lognormal(5, 0.8, count).astype(int)
    picks = random.choice(np.array(words, object), sizes.sum(), p=weights / weights.sum())
    return [" ".join(each) for each in np.split(picks, sizes.cumsum()[:-1])]


def _write_texts(folder: Path, count: int) -> None:
    model = io.BytesIO()
    sentencepiece.SentencePieceTrainer.Train(
        sentence_iterator=iter(_documents(500)),
        model_writer=model,
        vocab_size=_PIECES,
        minloglevel=2,
    )
    (folder / "pieces.model").write_bytes(model.getvalue())
    documents = _documents(count)
    _write_array_records(folder, map(str.encode, documents))
    for shard in range(SHARDS):
        lines = [f"{each}\n" for each in documents[shard::SHARDS]]
        (folder / f"{shard}.txt").write_text("".join(lines))


WRITERS = {"imagenet": _write_images, "packing": _write_texts}
