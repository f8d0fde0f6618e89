"""A state of version 1 ends its epoch on the split of 0.1.0, and the next epoch has today's."""

import json
import pickle
from itertools import islice
from pathlib import Path

import pytest

import graphdsl as gd
from graphdsl.executor.pipeline.iteration import checksum_of
from tests.stored.first_splits import (
    EPOCH,
    WORKERS,
    loader,
    noisy,
    share,
    torch_dataset,
    write_files,
)
from tests.stored.shares import rest_of


def stored(file):
    text = (Path(__file__).parent / "v1" / f"{file}.jsonl").read_text(encoding="utf-8")
    return list(map(json.loads, text.splitlines()))


SAMPLES = {(each["name"], each["index"]): each for each in stored("first_splits")}


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_files()


def resumed(dataset, state):
    iterator = iter(dataset)
    iterator.set_state(json.loads(json.dumps(state)))
    return iterator


@pytest.mark.parametrize(("name", "index"), SAMPLES)
def test_the_epoch_ends_as_it_would_have_and_the_next_is_of_today(name, index):
    sample = SAMPLES[name, index]
    first, second, today = (share(name, index) for _ in range(3))
    iterator = resumed(first, sample["state"])
    given, later = rest_of(islice(iterator, 1)), iterator.get_state()
    assert given + rest_of(iterator) == sample["rest"]
    assert given + rest_of(resumed(second, later)) == sample["rest"]
    today.set_epoch(1 if name == "drawn-noise" else EPOCH + 1)  # only shuffles saved the epoch
    assert rest_of(first) == rest_of(second) == rest_of(today)


def test_a_pickled_share_resumes():
    sample = SAMPLES["table", 1]
    copy = pickle.loads(pickle.dumps(share("table", 1)))
    assert rest_of(resumed(copy, sample["state"])) == sample["rest"]


def test_an_iterator_goes_back_to_the_split_of_today():
    iterator = iter(share("remainder", 0))
    start = iterator.get_state()
    iterator.set_state(SAMPLES["remainder", 0]["state"])
    iterator.set_state(start)
    assert rest_of(iterator) == rest_of(share("remainder", 0))


@pytest.mark.parametrize("other", [("remainder", 1), ("unseeded", 0)])
def test_the_state_of_another_share_is_refused(other):
    with pytest.raises(gd.errors.InvalidArgumentError, match="from another pipeline"):
        resumed(share("remainder", 0), SAMPLES[other]["state"])


def test_a_damaged_state_leaves_the_iterator_as_it_was():
    iterator, today = iter(share("remainder", 0)), iter(share("remainder", 0))
    state = {**SAMPLES["remainder", 0]["state"], "stages": []}
    with pytest.raises(gd.errors.DataLossError):
        iterator.set_state({**state, "checksum": checksum_of(state)})
    assert iterator.get_state() == today.get_state()
    assert rest_of(iterator) == rest_of(today)


@pytest.mark.parametrize("sample", stored("first_draws"), ids=["seeded", "unseeded"])
def test_a_shuffle_after_a_random_op_keeps_its_elements(sample):
    """The thousands are the record, and the rest is noise, which was new after any resume."""
    rest = rest_of(
        resumed(noisy(gd.Ops(), seed=sample["seed"]).shuffle(6, seed=2), sample["state"])
    )
    assert [n // 1000 for n in rest] == [n // 1000 for n in sample["rest"]]
    assert len(set(rest) & set(sample["rest"])) >= 5  # those in the buffer


@pytest.mark.parametrize("sample", stored("first_loaders"), ids=list(WORKERS))
def test_the_workers_of_a_torch_loader_resume(sample):
    pytest.importorskip("torchdata")
    first, second = (loader(sample["name"], sample["rank"], sample["world_size"]) for _ in range(2))
    first.load_state_dict(sample["state"])
    elements = iter(first)
    given = rest_of(islice(elements, 1))
    second.load_state_dict(first.state_dict())
    assert given + rest_of(elements) == given + rest_of(second) == sample["rest"]
    if sample["name"] == "remainder":
        assert rest_of(first) == rest_of(loader("remainder", 1, 2))


def test_a_torch_dataset_resumes():
    pytest.importorskip("torch")
    [sample] = stored("first_torch")
    dataset, today = (torch_dataset() for _ in range(2))
    dataset.load_state_dict(sample["state"])
    assert rest_of(dataset) == sample["rest"]
    today.set_epoch(EPOCH + 1)
    assert rest_of(dataset) == rest_of(today)
