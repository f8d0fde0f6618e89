"""What any release stored still opens. Each folder here holds the samples of one."""

import json
import shutil
from pathlib import Path

import pytest

import graphdsl as gd
from tests.executor.kernels.datasets.pipelines import write_files
from tests.stored.samples import iterator_of, parsed_rows, rest_of, started_reader
from tests.support import plain


@pytest.fixture(autouse=True, params=sorted(Path(__file__).parent.glob("v*")), ids=lambda p: p.name)
def samples(request, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(request.param, tmp_path / "samples"))
    if not Path("a.records").exists():
        write_files()


def stored(file):
    samples = list(map(json.loads, Path(file).read_text(encoding="utf-8").splitlines()))
    assert samples
    return samples


@pytest.mark.parametrize("file", ["graph.pb", "graph.pbtxt"])
def test_graphs_and_records(file):
    graph = gd.load(file)
    assert not gd.check(graph).diagnostics
    assert plain(list(gd.iterate(graph, "rows:0"))) == [([1, 2],), ([3],)]


def assert_has_the_rows(dataset):
    batches = [(row["n"].tolist(), row["words"].to_list()) for row in dataset]
    assert batches == [([1, 2], [[b"a", b"b"], []]), ([3], [[b"c"]])]


def test_a_cache(ops):
    cached, before = parsed_rows(ops).cache("rows"), Path("rows.graphdsl-cache").read_bytes()
    assert_has_the_rows(cached)
    assert Path("rows.graphdsl-cache").read_bytes() == before  # a new file would have another id
    Path("rows.tfrecord.gz").unlink()  # so that only the cache has the rows
    assert_has_the_rows(cached)


def test_an_export():
    if not Path("export.pb").exists():
        pytest.skip("that release had none")
    assert_has_the_rows(gd.load_dataset("export.pb"))


def test_iterator_states():
    for sample in stored("iterators.jsonl"):
        iterator = iterator_of(sample["name"])
        iterator.set_state(sample["state"])
        assert rest_of(iterator) == sample["rest"], sample["name"]


def test_reader_states():
    for sample in stored("readers.jsonl"):
        run, reader = started_reader(sample["name"])
        run(reader.restore_state(bytes.fromhex(sample["state"])))
        assert [each.hex() for each in run(reader.read())] == sample["next"], sample["name"]
        assert run(reader.num_records_produced()) == 2
