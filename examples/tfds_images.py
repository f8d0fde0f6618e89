"""An image classifier's input from a TFDS folder: split, shuffle, augment and batch."""

import json
import tempfile
from pathlib import Path
from typing import Any

import numpy as np

import graphdsl as gd

ops = gd.Ops()


def write_folder(folder: Path) -> None:
    """Stands in for what `tfds build` or a download leaves: 40 pictures, dark or bright."""
    pixels = ops.placeholder(gd.uint8, [None, None, 3])
    encoded, random = ops.image.encode_jpeg(pixels), np.random.default_rng(0)
    labels = [n % 2 for n in range(40)]
    with gd.Session(ops.graph) as session:
        noise = [random.integers(0, 128, (40 + n, 48, 3), np.uint8) for n in range(40)]
        images = [session.run(encoded, {pixels: x + 127 * (n % 2)}) for n, x in enumerate(noise)]
    gd.write_records(folder / "train", {"image": images, "label": labels}, shards=2)
    features = {
        "image": {"image": {"dtype": "uint8", "shape": {"dimensions": [-1, -1, 3]}}},
        "label": {"classLabel": {"numClasses": 2}},
    }
    train = {
        "name": "train",
        "shardLengths": [20, 20],
        "filepathTemplate": "{SPLIT}-{SHARD_X_OF_Y}",
    }
    info = {"name": "shades", "splits": [train]}
    (folder / "features.json").write_text(json.dumps({"featuresDict": {"features": features}}))
    (folder / "dataset_info.json").write_text(json.dumps(info))
    (folder / "label.labels.txt").write_text("dark\nbright\n")


def prepare(row: dict[str, Any]) -> tuple[Any, Any]:
    return ops.image.resize(row["image"], [32, 32]) / 255.0, row["label"]


def augment(image: Any, label: Any) -> tuple[Any, Any]:
    return ops.image.random_flip_left_right(image), label


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        write_folder(Path(folder))
        names = ops.data.tfds_info(folder).label_names["label"]

        train = ops.data.from_tfds(folder, split="train[:90%]").global_shuffle(seed=0)
        batches = train.map(prepare).map(augment).batch(12, drop_remainder=True)
        held_out = ops.data.from_tfds(folder, split="train[90%:]").map(prepare)
        print(f"{len(train)} pictures to train on, and {len(held_out)} held out")

        for epoch in range(2):
            for images, labels in batches:
                first = f"the first is {names[labels[0]]} ({images[0].mean():.2f})"
                print(f"epoch {epoch}: images {images.shape}, {first}")


if __name__ == "__main__":
    main()
