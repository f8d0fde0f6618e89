"""The jobs with graphdsl's builders, and no tuning."""

from __future__ import annotations

from contextlib import ExitStack
from typing import Any

import numpy as np

import graphdsl as gd
from benchmarks.loaders import jobs
from benchmarks.passes import Engine, Pass, lazily
from benchmarks.specs import Spec

_PACKED_TOGETHER = 512


def _imagenet(ops: gd.Ops) -> gd.Dataset:
    def prepare(record: Any) -> Any:
        specs = {"image": gd.Fixed(gd.string), "label": gd.Fixed(gd.int64)}
        row = ops.io.parse_features(record, specs)
        begin, size, _ = ops.image.sample_distorted_bounding_box(
            ops.image.extract_jpeg_shape(row["image"]),
            [[[0.0, 0.0, 1.0, 1.0]]],
            min_object_covered=0.0,
            aspect_ratio_range=jobs.ASPECTS,
            area_range=jobs.AREAS,
        )
        window = ops.concat([begin[:2], size[:2]], 0)
        image = ops.image.decode_and_crop_jpeg(row["image"], window, channels=3)
        image = ops.image.random_flip_left_right(ops.image.resize(image, [jobs.SIDE, jobs.SIDE]))
        mean, deviation = np.array([jobs.MEAN, jobs.DEVIATION], np.float32)
        return (image - mean) / deviation, row["label"]

    records = ops.data.from_tfrecords("*.tfrecord").global_shuffle()
    return records.map(prepare).batch(jobs.IMAGE_BATCH)


def _packing(ops: gd.Ops) -> gd.Dataset:
    tokenizer = ops.text.sentencepiece_tokenizer("pieces.model")

    def pack(lines: Any) -> Any:
        return ops.text.pack_sequences(tokenizer.tokenize(lines)[:, : jobs.LENGTH], jobs.LENGTH)

    lines = ops.data.from_text_lines("*.txt")
    return lines.batch(_PACKED_TOGETHER).map(pack).unbatch().batch(jobs.TEXT_BATCH)


class Graphdsl(Engine):
    def dataset(self, spec: Spec, form: str, stack: ExitStack) -> Pass:
        dataset = {"imagenet": _imagenet, "packing": _packing}[spec["pipeline"]](gd.Ops())
        return lazily(lambda: dataset)
