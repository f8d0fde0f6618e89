import json
from pathlib import Path

import numpy as np
import pytest

import graphdsl as gd

PROGRAM = """\
import graphdsl as gd
ops = gd.Ops()
text = ops.with_name("text").placeholder(gd.string, [])
size = ops.with_name("size").placeholder(gd.float32)
results = {"text": text + "!", "half": ops.with_name("half").math.multiply(size, 0.5)}
write = ops.with_name("write").io.write_file("out.txt", "x")
cached = ops.data.range(2).cache("cache")
failing = ops.data.range(-1, 2).map(lambda x: 1 // x)
endless = ops.data.counter().filter(lambda x: x < 0)
rows = ops.data.counter().map(lambda x: {"x": x, "raw": b"\\xff"}).take(3).cache()
"""


@pytest.fixture(autouse=True)
def program(graphdsl):
    Path("p.py").write_text(PROGRAM)


def lines(outcome):
    return [json.loads(line) for line in outcome.out.splitlines()]


def test_the_last_dataset_of_a_program_is_printed(graphdsl):
    outcome = graphdsl("run", "p.py", "--limit", 2)
    assert lines(outcome) == [{"x": x, "raw": {"base64": "/w=="}} for x in range(2)]


def test_the_only_pipeline_of_a_saved_graph_needs_no_fetch(graphdsl, ops):
    ops.data.range(3).batch(2)
    Path("g.pb").write_bytes(ops.graph.to_bytes())
    assert lines(graphdsl("run", "g.pb")) == [[0, 1], [2]]
    ops.data.range(1)
    Path("g.pb").write_bytes(ops.graph.to_bytes())
    outcome = graphdsl("run", "g.pb")
    assert (outcome.status, "--fetch" in outcome.err) == (2, True)


def test_feeds_are_json_text_or_files(graphdsl):
    outcome = graphdsl("run", "p.py:results", "--feed", "text=12", "--feed", "size=[0.2, NaN]")
    assert lines(outcome) == [{"text": "12!", "half": [0.1, "nan"]}]
    np.save("size.npy", np.float32([4]))
    assert lines(graphdsl("run", "p.py", "--fetch", "half", "--feed", "size=@size.npy")) == [
        {"half": [2]}
    ]


def test_a_tilde_that_no_shell_expanded_is_the_home_folder(graphdsl, tmp_path, monkeypatch):
    for variable in "HOME", "USERPROFILE":
        monkeypatch.setenv(variable, str(tmp_path))
    np.save("size.npy", np.float32([4]))
    outcome = graphdsl("run", "~/p.py", "--fetch", "half", "--feed", "size=@~/size.npy")
    assert lines(outcome) == [{"half": [2]}]
    assert graphdsl("show", "~/p.py").status == 0
    assert graphdsl("lint", "~/p.py", "--no-strict", "~/p.py:rows").status == 0


def test_a_failure_follows_the_elements_before_it(graphdsl):
    outcome = graphdsl("run", "p.py:failing")
    assert (outcome.status, lines(outcome)) == (1, [-1])
    assert "p.py:8" in outcome.err
    assert "DEADLINE_EXCEEDED" in graphdsl("run", "p.py:endless", "--timeout", 0.05).err


@pytest.mark.parametrize("name", ["write", "cached"])
def test_writing_files_must_be_allowed(graphdsl, name):
    outcome = graphdsl("run", f"p.py:{name}")
    assert (outcome.status, "--allow-writes" in outcome.err) == (2, True)
    assert [each.name for each in Path().iterdir()] == ["p.py"]
    assert graphdsl("run", f"p.py:{name}", "--allow-writes").status == 0
    assert len(list(Path().iterdir())) > 1


def test_a_write_hidden_in_the_init_scope_or_a_function_is_refused(graphdsl):
    for hide in (
        lambda ops: ops.with_init_scope().io.write_file("out.txt", "x"),
        lambda ops: ops.data.range(1).map(lambda x: ops.io.write_file("out.txt", "x") and x),
    ):
        ops = gd.Ops()
        hide(ops)
        ops.with_name("result").identity(0)
        Path("g.pb").write_bytes(ops.graph.to_bytes())
        fetch = ["--fetch", "result"] if ops.graph.node("graphdsl_init") else []
        assert "--allow-writes" in graphdsl("run", "g.pb", *fetch).err
    assert not Path("out.txt").exists()


def test_ragged_and_sparse_values_are_decoded_and_an_export_has_its_nest(graphdsl, ops):
    words = ops.data.from_tensor_slices(["a b", "c"]).batch(2).map(ops.strings.split)
    both = words.map(lambda each: {"words": each, "sparse": each.to_sparse()})
    ops.graph.save("g.pb")
    both.export("d.pb")
    ragged = [["a", "b"], ["c"]]
    sparse = {"indices": [[0, 0], [0, 1], [1, 0]], "values": list("abc"), "dense_shape": [2, 2]}
    assert lines(graphdsl("run", "g.pb")) == [[sparse, ragged]]
    assert lines(graphdsl("run", "d.pb")) == [{"words": ragged, "sparse": sparse}]
