"""The states of shares and loaders that any release stored resume exactly, on any machine."""

import json
from itertools import islice
from pathlib import Path

import pytest

import graphdsl as gd
from tests.stored.shares import PIPELINES, loader_dataset, rest_of, write_files


def stored(file):
    return [
        pytest.param(sample, id=f"{path.parent.name}-{sample.get('name', 'torch')}")
        for path in sorted(Path(__file__).parent.glob(f"v*/{file}"))
        for sample in map(json.loads, path.read_text(encoding="utf-8").splitlines())
    ]


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_files()


@pytest.mark.parametrize("sample", stored("shares.jsonl"))
def test_a_state_resumes_and_so_does_the_next_one(sample, monkeypatch):
    # Version 1 holds nothing of an interleave that it had not yet opened.
    cores = range(5 if sample["name"] == "nested-cycle" else 64)
    monkeypatch.setattr("os.sched_getaffinity", lambda _: set(cores), raising=False)
    first, second = (iter(PIPELINES[sample["name"]](gd.Ops())) for _ in range(2))
    first.set_state(sample["state"])
    given = rest_of(islice(first, 2))
    second.set_state(json.loads(json.dumps(first.get_state())))
    assert given + rest_of(first) == given + rest_of(second) == sample["rest"]


@pytest.mark.parametrize("sample", stored("torch.jsonl"))
def test_a_torch_state_resumes(sample):
    pytest.importorskip("torch")
    dataset = loader_dataset()
    dataset.load_state_dict(sample["state"])
    assert rest_of(dataset) == sample["rest"]
