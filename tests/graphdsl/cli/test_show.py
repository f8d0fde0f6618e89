import shutil
from pathlib import Path
from xml.etree import ElementTree

import pytest

import graphdsl as gd
from graphdsl.ops_defs.ir import Node

ODD_NAME = 'a"]; b -> c [label="<x>&lt;\\N'


@pytest.fixture(autouse=True)
def saved(graphdsl, ops):
    rows = ops.with_sub_scope("input").data.range(10).map(lambda x: (x, "a"))
    rows.batch(4, name="batches")
    ops.graph.add(Node(ODD_NAME, "Custom"))
    Path("g.pb").write_bytes(ops.graph.to_bytes())


def test_stages_are_listed_with_their_element_types(graphdsl):
    lines = graphdsl("show", "g.pb").out.splitlines()[2:]
    rows = [" ".join(line.split()).split(maxsplit=2) for line in lines]
    assert rows == [
        ["pipeline", "input/batches"],
        ["input/RangeDataset", "RangeDataset", "10 x (int64[]) values (0 to 9)"],
        ["input/MapDataset", "MapDataset", "10 x (int64[], string[]) values (0 to 9, ?)"],
        ["input/batches", "BatchDatasetV2", "3 x (int64[?], string[?]) values (0 to 9, ?)"],
    ]


def test_a_drawing_has_boxes_types_and_red_findings(graphdsl):
    dot = graphdsl("show", "g.pb", "--dot").out
    assert 'label="input"' in dot
    assert 'label="10 x (int64[])"' in dot
    assert ["GD105" in line for line in dot.splitlines() if "color=red" in line] == [True]
    assert "GD105" not in graphdsl("show", "g.pb", "--dot", "--fetch", "input/batches").out


@pytest.mark.skipif(not shutil.which("dot"), reason="Graphviz is not installed")
def test_an_odd_name_stays_text_in_the_picture(graphdsl):
    picture = ElementTree.fromstring(graphdsl("show", "g.pb", "--svg").out)
    assert f"{ODD_NAME} (Custom)" in [each.text for each in picture.iter()]


def test_a_picture_without_graphviz_says_what_to_install(graphdsl, monkeypatch):
    monkeypatch.setenv("PATH", "")
    outcome = graphdsl("show", "g.pb", "--svg")
    assert (outcome.status, "install Graphviz" in outcome.err) == (2, True)


def test_a_buffer_shows_its_memory(graphdsl, ops):
    ops.data.range(5000).shuffle(2000).map(lambda x: (x, "a")).cache()
    Path("g.pb").write_bytes(ops.graph.to_bytes())
    lines = graphdsl("show", "g.pb").out.splitlines()
    assert [line.partition("holds ")[2] for line in lines if "holds" in line] == [
        "2,000 elements in 16 kB",
        "5,000 elements in over 40 kB",
    ]


def test_a_stage_shows_the_ranges_of_its_components(graphdsl, ops):
    ops.data.range(1, 6).map(lambda n: (ops.cast(n, gd.float32) / 2.0, ops.strings.as_string(n)))
    ops.graph.save("ranges.pb")
    assert "values (0.5 to 2.5, ?)" in graphdsl("show", "ranges.pb").out
