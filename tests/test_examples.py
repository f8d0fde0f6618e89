"""Every example runs, and TensorFlow gives the same values from its graph."""

import re
import runpy
from pathlib import Path

import pytest

import graphdsl as gd
from tests.peer import TensorFlowSession, assert_same

FOLDER = Path(__file__).parent.parent / "examples"

# For each example, something that it must print.
PRINTS = {
    "broken_graph": "warning GD503",
    "csv_vocabulary": "companies [0, 1] were paid",
    "demo": "200,000 rides in 782 batches",
    "episodes": "at [1.0, 1.0], reward 10.0",
    "example_batches": "ratings: [[4.0, 5.0], [3.5]]",
    "feed_jax": "costs $3.25, and $2.50 a mile",
    "file_queue": "12 rides, $258 in all",
    "padded_text": "[1 3 4 0 0 0]",
    "parquet_text": "inputs (8, 16) and targets (8, 16)",
    "robot_episodes": "states (9, 2), actions (9, 3, 2)",
    "sql": "In all: 17.25",
    "table_export": "tea    2 x, mean rating 3.5",
    "tfds_images": "36 pictures to train on, and 4 held out",
    "train_torch": "of 512 pictures right",
}
NEEDS = {"parquet_text": ["pyarrow"], "feed_jax": ["jax"], "train_torch": ["torch", "PIL"]}
# One is broken on purpose, one calls Python, and the threads of one have a test of their own.
# Three read files with ops that TensorFlow lacks.
OWN_SOURCES = {"parquet_text", "robot_episodes", "tfds_images"}
MIRRORED = sorted(set(PRINTS) - OWN_SOURCES - {"broken_graph", "train_torch", "file_queue"})


def load(name):
    for package in NEEDS.get(name, ()):
        pytest.importorskip(package)
    return runpy.run_path(str(FOLDER / f"{name}.py"))


def test_every_example_is_listed():
    assert sorted(PRINTS) == sorted(path.stem for path in FOLDER.glob("*.py"))


@pytest.mark.parametrize("name", PRINTS)
def test_it_runs(name, capsys):
    load(name)["main"]()
    assert PRINTS[name] in capsys.readouterr().out


def test_the_torch_model_learns(capsys):
    load("train_torch")["main"]()
    assert int(re.findall(r"(\d+)%", capsys.readouterr().out)[-1]) > 90


@pytest.fixture
def compared(monkeypatch):
    """Makes TensorFlow repeat each step and each dataset. Lists those that gave equal values."""
    pytest.importorskip("tensorflow")
    run, start_epoch, twins, equal = gd.Session.run, gd.Dataset.__iter__, {}, []

    def run_in_both(session, fetches, feeds=None):
        if session not in twins:
            twins[session] = TensorFlowSession(session.graph)
        values = run(session, fetches, feeds)
        assert_same(values, twins[session].run(fetches, feeds))
        equal.append(fetches)
        return values

    def iterate_in_both(dataset):
        ours = list(start_epoch(dataset))
        if not any(each is dataset for each in equal):  # a later epoch has another order
            theirs = TensorFlowSession(dataset.graph).elements(dataset)
            for element, parts in zip(ours, theirs, strict=True):
                assert_same(element, parts)
            equal.append(dataset)
        return iter(ours)

    monkeypatch.setattr(gd.Session, "run", run_in_both)
    monkeypatch.setattr(gd.Dataset, "__iter__", iterate_in_both)
    return equal


@pytest.mark.peer
@pytest.mark.parametrize("name", MIRRORED)
def test_tensorflow_gives_the_same_values(name, compared):
    load(name)["main"]()
    assert compared


@pytest.mark.peer
def test_tensorflow_gives_the_same_from_the_file_queue_on_one_thread(compared, tmp_path):
    example = load("file_queue")
    rides = [example["add_ride"]] * 12
    batches = [example["batch"]] * 3
    steps = [example["no_more_files"], *rides, example["rides"].close(), *batches]
    with gd.Session(example["ops"].graph) as session:
        session.run(example["add_files"], {example["paths"]: example["write_files"](tmp_path)})
        for step in steps:
            session.run(step)
        assert session.run(example["lines_read"]) == 12
    assert len(compared) == len(steps) + 2
