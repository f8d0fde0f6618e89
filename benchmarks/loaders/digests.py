"""What must be equal among loaders that shuffle, crop and pack each in its own way."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from benchmarks.passes import Element


def _images(batch: Element) -> Iterator[Element]:
    """Each label, with its batch's type and what any crop keeps of its normalised image."""
    images, labels = batch
    for image, label in zip(images[:, ::8, ::8], labels, strict=True):
        brightest, is_normalised = image.mean((0, 1)).argmax(), 0 < image.max() < 3
        yield [label, brightest, is_normalised, f"{images.dtype}{images.shape}".encode()]


def _documents(batch: Element) -> Iterator[Element]:
    """The tokens and positions of each document, wherever it was packed."""
    for ids, segment_ids, positions in zip(*batch, strict=True):
        kind = f"{segment_ids.dtype}{segment_ids.shape}".encode()
        for segment in range(1, segment_ids.max() + 1):
            places = np.flatnonzero(segment_ids == segment)
            yield [ids[places], positions[places], kind]


ITEMS_OF = {"imagenet": _images, "packing": _documents}
