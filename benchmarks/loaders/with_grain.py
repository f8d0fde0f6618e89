"""The jobs with Grain, from ArrayRecord. It has no image functions, so OpenCV does that work."""

from __future__ import annotations

import math
import os
from contextlib import ExitStack, closing
from functools import cache
from itertools import chain
from typing import Any

import grain
import numpy as np
import sentencepiece
from absl import flags

from benchmarks.loaders import jobs
from benchmarks.passes import Element, Engine, Pass
from benchmarks.specs import Spec

_CORES = os.cpu_count()
_THREADS = {"no threads": 0, "threads": _CORES, "16 threads": 16, "processes": 0}
_BUFFER = 128  # the elements that threads read ahead
_BINS = 32
_LOG_ASPECTS = math.log(jobs.ASPECTS[0]), math.log(jobs.ASPECTS[1])
# As wide as a row, since numpy is slow where the last axis is only 3 long.
_MEAN, _DEVIATION = np.tile(np.array([jobs.MEAN, jobs.DEVIATION], np.float32), jobs.SIDE)


def _random_crop(image: Any, random: np.random.Generator) -> Any:
    height, width, _ = image.shape
    for _ in range(10):
        area = height * width * random.uniform(*jobs.AREAS)
        aspect = math.exp(random.uniform(*_LOG_ASPECTS))
        rows, columns = round(math.sqrt(area / aspect)), round(math.sqrt(area * aspect))
        if rows <= height and columns <= width:
            top, left = random.integers(height - rows + 1), random.integers(width - columns + 1)
            return image[top : top + rows, left : left + columns]
    return image


def _prepare(record: bytes, random: np.random.Generator) -> Element:
    import cv2

    cv2.setNumThreads(0)
    image = cv2.imdecode(np.frombuffer(record, np.uint8, offset=2), cv2.IMREAD_COLOR_RGB)
    image = cv2.resize(_random_crop(image, random), (jobs.SIDE, jobs.SIDE))
    image = cv2.flip(image, 1) if random.random() < 0.5 else image
    rows = image.reshape(jobs.SIDE, -1).astype(np.float32)
    rows -= _MEAN
    rows /= _DEVIATION
    return rows.reshape(image.shape), int.from_bytes(record[:2])


def _imagenet(records: Any, reading: Any) -> Any:
    images = records.seed(0).shuffle().random_map(_prepare)
    return images.to_iter_dataset(reading).batch(jobs.IMAGE_BATCH)


@cache
def _model() -> Any:
    return sentencepiece.SentencePieceProcessor(model_file="pieces.model")


def _tokenize(record: bytes) -> dict[str, Any]:
    return {"ids": np.array(_model().Encode(record)[: jobs.LENGTH], np.int32)}


def _packing(records: Any, reading: Any) -> Any:
    rows = grain.experimental.FirstFitPackIterDataset(
        records.map(_tokenize).to_iter_dataset(reading),
        length_struct={"ids": jobs.LENGTH},
        num_packing_bins=_BINS,
        shuffle_bins=False,
    )
    batches = rows.batch(jobs.TEXT_BATCH)
    return batches.map(lambda row: (row["ids"], row["ids_segment_ids"], row["ids_positions"]))


class Grain(Engine):
    def dataset(self, spec: Spec, form: str, stack: ExitStack) -> Pass:
        flags.FLAGS.mark_as_parsed()  # Grain reads its flags as it starts workers
        records = grain.MapDataset.source(grain.sources.ArrayRecordDataSource("data.array_record"))
        reading = grain.ReadOptions(_THREADS[form], _BUFFER if _THREADS[form] else 0)
        dataset = {"imagenet": _imagenet, "packing": _packing}[spec["pipeline"]](records, reading)
        if form == "processes":
            dataset = dataset.mp_prefetch(grain.MultiprocessingOptions(_CORES, 2))
        batches: Pass = stack.enter_context(closing(iter(dataset)))
        # Its workers start anew for each pass, so the clock waits for their first batch.
        return chain([next(batches)], batches) if form == "processes" else batches
