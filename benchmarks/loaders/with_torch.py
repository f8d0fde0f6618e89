"""The jobs with PyTorch's DataLoader, on a lasting worker for each core."""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import sentencepiece
import torch
from torch.utils import data

from benchmarks.loaders import jobs
from benchmarks.passes import Engine, Pass
from benchmarks.specs import Spec

_WORKERS = {"num_workers": os.cpu_count(), "persistent_workers": True}
_MEAN, _DEVIATION = torch.tensor([jobs.MEAN, jobs.DEVIATION])[..., None, None]


def _normalised(pixels: Any) -> Any:
    """In place, which is quicker than `ToDtype` and `Normalize`."""
    return pixels.float().sub_(_MEAN).div_(_DEVIATION)


class _Photos:
    def __init__(self, form: str) -> None:
        from torchvision import io
        from torchvision.transforms import v2

        self._paths = sorted(Path().glob("*.jpg"))
        self._form = form
        steps = [
            io.read_file,
            lambda file: io.decode_jpeg(file, io.ImageReadMode.RGB),
            v2.RandomResizedCrop(jobs.SIDE, jobs.AREAS, jobs.ASPECTS, antialias=False),
            v2.RandomHorizontalFlip(),
        ]
        self._load = v2.Compose(steps)

    def __len__(self) -> int:
        return len(self._paths)

    def __getitem__(self, index: int) -> tuple[Any, int]:
        image = self._load(name := self._paths[index].name)
        label = int(name.partition("-")[0])
        return _normalised(image) if self._form == "floats by image" else image, label

    def collate(self, examples: list[Any]) -> tuple[Any, Any]:
        images, labels = data.default_collate(examples)
        return _normalised(images) if self._form == "floats by batch" else images, labels


@cache
def _photo_loader(form: str) -> Any:
    photos = _Photos(form)
    return data.DataLoader(
        photos, jobs.IMAGE_BATCH, shuffle=True, collate_fn=photos.collate, **_WORKERS
    )


def _imagenet(form: str) -> Pass:
    for images, labels in _photo_loader(form):
        floats = _normalised(images) if form == "floats after the workers" else images
        yield floats.permute(0, 2, 3, 1).numpy(), labels.numpy()  # views, with no copy


def _packed(documents: Iterable[list[int]]) -> Iterator[Any]:
    """Batches of ids, segment ids and positions. A document that does not fit starts a row."""
    shape, counting = (3, jobs.TEXT_BATCH, jobs.LENGTH), np.arange(jobs.LENGTH)
    batch, row, start, segment = np.zeros(shape, np.int32), 0, 0, 1
    for tokens in documents:
        size = min(len(tokens), jobs.LENGTH)
        if start + size > jobs.LENGTH:
            row, start, segment = row + 1, 0, 1
        if row == jobs.TEXT_BATCH:
            yield batch
            batch, row = np.zeros(shape, np.int32), 0
        place = batch[:, row, start : start + size]
        place[0], place[1], place[2] = tokens[:size], segment, counting[:size]
        start, segment = start + size, segment + 1
    yield batch[:, : row + 1]


class _Texts(data.IterableDataset):
    def __init__(self, form: str) -> None:
        self._form = form
        self._model = sentencepiece.SentencePieceProcessor(model_file="pieces.model", num_threads=1)

    def _documents(self) -> Iterator[list[int]]:
        worker, encode = data.get_worker_info(), self._model.Encode
        for path in sorted(Path().glob("*.txt"))[worker.id :: worker.num_workers]:
            lines = path.read_bytes().splitlines()
            yield from encode(lines) if self._form == "by list" else map(encode, lines)

    def __iter__(self) -> Iterator[Any]:
        return _packed(self._documents())


@cache
def _text_loader(form: str) -> Any:
    return data.DataLoader(_Texts(form), batch_size=None, **_WORKERS)


def _packing(form: str) -> Pass:
    for batch in _text_loader(form):
        yield batch.numpy()


class Torch(Engine):
    def dataset(self, spec: Spec, form: str, stack: ExitStack) -> Pass:
        return {"imagenet": _imagenet, "packing": _packing}[spec["pipeline"]](form)
