"""Sharding, the checker and `--allow-writes` know an op by its traits alone."""

import re
from pathlib import Path

import pytest

from graphdsl.cli.writes import refuse_writes
from graphdsl.ops_defs import traits
from graphdsl.ops_defs.catalog import declared_ops, names_with, ops_with
from graphdsl.ops_defs.dtypes import VARIANT
from graphdsl.ops_defs.graph import Graph
from graphdsl.ops_defs.ir import Node
from tests.support import fails

KERNELS = Path(__file__).parents[2] / "executor" / "kernels"
WRITING = re.compile(
    r"written_whole|written_together|os\.(replace|rename|remove)|open\(.*\"[wax]b?\""
)


def test_every_dataset_op_says_how_it_treats_order_and_count():
    datasets = [
        op
        for op in declared_ops().values()
        if op.outputs.get("handle") is VARIANT
        and ("Dataset" in op.name or "datasets." in op.family)
    ]
    assert {op.name for op in datasets} == set(names_with(traits.Count))
    for op in datasets:
        for kind in traits.Order, traits.Count:
            assert sum(isinstance(each, kind) for each in op.traits) == 1, (op.name, kind)


@pytest.mark.parametrize("kind", [traits.ReadsFiles, traits.ListsFiles, traits.WritesFiles])
def test_a_file_trait_names_an_input(kind):
    assert all(each.input in declared_ops()[name].inputs for name, each in ops_with(kind).items())


def test_an_op_that_takes_a_path_says_what_it_does_there():
    takers = {
        op.name
        for op in declared_ops().values()
        if {"filename", "filenames", "path", "prefix", "destination_prefix"} & set(op.inputs)
    }
    stated = {*names_with(traits.ReadsFiles), *names_with(traits.WritesFiles)}
    assert takers - stated == {"RestoreV2"}  # a prefix, which is no file's name


def test_a_family_whose_kernels_write_has_an_op_that_says_so():
    families = {op.family for op in declared_ops().values()}
    writing = {
        ".".join(path.relative_to(KERNELS).with_suffix("").parts)
        for path in KERNELS.rglob("*.py")
        if WRITING.search(path.read_text(encoding="utf-8"))
    }
    assert "files" in writing
    assert writing & families <= {declared_ops()[n].family for n in ops_with(traits.WritesFiles)}


@pytest.mark.parametrize("name", [*ops_with(traits.WritesFiles), "DatasetFromGraph"])
def test_no_writer_slips_past_allow_writes(name):
    graph = Graph()
    graph.add(Node("writer", name))
    with fails("PERMISSION_DENIED", "--allow-writes"):
        refuse_writes(graph, ["writer"], [])
