"""What each loader must do, and the forms in which it is tried."""

from __future__ import annotations

from typing import NamedTuple

GRAPHDSL, DATALOADER, GRAIN, DECODER = "graphdsl", "DataLoader", "Grain", "decoder"

IMAGE_BATCH, SIDE = 32, 224
AREAS, ASPECTS = (0.08, 1.0), (3 / 4, 4 / 3)  # of a random crop
MEAN, DEVIATION = (123.7, 116.3, 103.5), (58.4, 57.1, 57.4)  # of red, green and blue
TEXT_BATCH, LENGTH = 32, 1024
SHARDS = 8


class Job(NamedTuple):
    summary: str
    unit: str
    items: int
    forms: dict[str, tuple[str, ...]]  # of each side


JOBS = {
    "imagenet": Job(
        f"shuffle, decode, crop at random to {SIDE} pixels, flip, normalise, batch",
        "images",
        1536,
        {
            GRAPHDSL: ("",),
            DATALOADER: ("floats by image", "floats by batch", "floats after the workers"),
            GRAIN: ("threads", "16 threads", "processes"),
            DECODER: ("",),
        },
    ),
    "packing": Job(
        f"tokenise with SentencePiece, pack into rows of {LENGTH}, batch",
        "documents",
        16_000,
        {
            GRAPHDSL: ("",),
            DATALOADER: ("by document", "by list"),
            GRAIN: ("no threads", "threads", "processes"),
        },
    ),
}
