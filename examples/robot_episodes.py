"""Robot episodes from an RLDS folder, cut into a state and the actions that follow it."""

import json
import tempfile
from pathlib import Path
from typing import Any

import numpy as np

import graphdsl as gd

ops = gd.Ops()

HORIZON = 3  # the actions that a policy predicts at once


def write_folder(folder: Path) -> None:
    """Stands in for a downloaded dataset: three episodes, in which an arm moves along a line."""
    lengths = [4, 6, 5]
    episodes = {
        "task": ["reach", "push", "reach"],
        "steps/state": [np.arange(2 * length, dtype=np.float32) for length in lengths],
        "steps/action": [np.ones(2 * length, np.float32) for length in lengths],
    }
    gd.write_records(folder / "arm-train.tfrecord-00000-of-00001", episodes)
    pair = {"tensor": {"dtype": "float32", "shape": {"dimensions": [2]}}}
    step = {"featuresDict": {"features": {"state": pair, "action": pair}}}
    steps = {"pythonClassName": "Dataset", "sequence": {"feature": step, "length": -1}}
    features = {"featuresDict": {"features": {"task": {"text": {}}, "steps": steps}}}
    info = {"name": "arm", "splits": [{"name": "train", "shardLengths": [len(lengths)]}]}
    (folder / "features.json").write_text(json.dumps(features))
    (folder / "dataset_info.json").write_text(json.dumps(info))


def chunks_of(episode: dict[str, Any]) -> gd.Dataset:
    """No chunk spans two episodes."""
    windows = episode["steps"].window(HORIZON, shift=1, drop_remainder=True)
    runs = windows.flat_map(lambda window: ops.data.zip(window).batch(HORIZON))
    chunks: gd.Dataset = runs.map(
        lambda run: {"task": episode["task"], "state": run["state"][0], "actions": run["action"]}
    )
    return chunks


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        write_folder(Path(folder))
        episodes = ops.data.from_tfds(folder, split="train")
        for episode in episodes:
            print(f"{episode['task'].decode()}: {len(list(episode['steps']))} steps")

        chunks = episodes.global_shuffle(seed=0).flat_map(chunks_of).shuffle(100, seed=0)
        for batch in chunks.batch(9):
            print(f"states {batch['state'].shape}, actions {batch['actions'].shape}")


if __name__ == "__main__":
    main()
