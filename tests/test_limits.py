"""Past a limit comes a quick refusal, and below it the cost is linear. Each child is capped."""

import importlib
import json
import pickle
import re
import zlib
from functools import reduce
from itertools import islice
from pathlib import Path

import numpy as np
import pytest
from google.protobuf.descriptor_pb2 import DescriptorProto
from google.protobuf.message import DecodeError

import graphdsl as gd
from graphdsl.cli import main
from graphdsl.executor.formats.common.reader import MAX_RECORD_BYTES
from graphdsl.executor.native.record_framing import masked_checksum
from graphdsl.ops_defs import limits
from graphdsl.ops_defs.ir import Node
from tests.children import ROOT, cap, cap_work, in_child, needs_linux
from tests.graphs import call_tree, claimed_constant
from tests.records import write_records
from tests.support import evaluate, fails, findings
from tools.fuzz.checkpoint_builder import varints

slow = pytest.mark.slow


@pytest.fixture(autouse=True)
def empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_the_page_states_every_limit_as_it_is():
    page = (ROOT / "docs" / "limits.md").read_text(encoding="utf-8")
    rows = re.findall(r"\| ([\d,]+) \|.*\| `([\w.]+)\.(MAX_\w+)` \|", page)
    for value, module, name in rows:
        assert f"{getattr(importlib.import_module(module), name):,}" == value
    assert {name for name in vars(limits) if name.startswith("MAX_")} <= {row[2] for row in rows}
    assert len(rows) == page.count(".MAX_")


# ---- Past the limits


def refused(match):
    return fails("RESOURCE_EXHAUSTED", match)


def field(number, content):
    return varints(number << 3 | 2, len(content)) + content


def too_many_bytes():
    with Path("huge.pb").open("wb") as file:
        file.truncate(limits.MAX_MESSAGE_BYTES + 1)  # a hole, which takes no room
    with refused(f"huge.pb: .* {limits.MAX_MESSAGE_BYTES} bytes"):
        gd.load("huge.pb")


def too_many_nodes():
    nodes = field(1, b"") * (limits.MAX_GRAPH_NODES + 1)
    in_function = field(2, field(1, field(3, b"") * limits.MAX_GRAPH_NODES))
    for data in (nodes, in_function):
        with refused(f"{limits.MAX_GRAPH_NODES} nodes"):
            gd.Graph.from_bytes(data)


def protobuf_tells_depth_from_damage():
    def complaint(data):
        with pytest.raises(DecodeError) as caught:
            DescriptorProto.FromString(data)
        return str(caught.value)

    deep = reduce(lambda inner, _: field(3, inner), range(2000), b"")
    return complaint(deep) != complaint(field(1, b"cut")[:-1])


def attrs_too_deep():
    def save(depth):
        attr = reduce(lambda inner, _: field(10, field(2, field(2, inner))), range(depth), b"")
        Path("deep.pb").write_bytes(field(1, field(2, b"NoOp") + field(5, field(2, attr))))
        nested = "func { attr { value {" * depth + "}}}" * depth
        Path("deep.pbtxt").write_text(f'node {{ op: "NoOp" attr {{ value {{ {nested} }} }} }}')
        return "deep.pb", "deep.pbtxt"

    deepest = (limits.MAX_MESSAGE_DEPTH - 3) // 3  # each level is three messages, as is the node
    for path in save(deepest):
        assert len(gd.load(path).nodes) == 1
    for depth in (deepest + 2, 2000):  # a binary attr is read alone, which gains it a level
        for path in save(depth):
            ends_in_text_parser = (path, depth) == ("deep.pbtxt", 2000)
            is_named = ends_in_text_parser or protobuf_tells_depth_from_damage()
            too_deep = refused(f"nested {limits.MAX_MESSAGE_DEPTH} deep")
            with too_deep if is_named else fails("DATA_LOSS"):
                gd.load(path)


def calls_too_deep():
    call_tree(graph := gd.Graph(), depth=1000)
    assert {code for code, _ in findings(graph)} == {"GD107"}
    with refused(f"more than {limits.MAX_CALL_DEPTH} deep"):
        gd.Session(graph).run("tree:0")


def pipeline_too_deep():
    dataset = gd.Ops().data.range(2)
    for _ in range(limits.MAX_PIPELINE_DEPTH - 1):
        dataset = dataset.take(2)
    assert list(dataset) == [0, 1]
    with refused(f"{limits.MAX_PIPELINE_DEPTH} stages in a row"):
        iter(dataset.take(2))


def pipelines_that_double():
    for double in (lambda d: d.concatenate(d), lambda d: d.zip(d).map(lambda a, b: a)):
        dataset = reduce(lambda d, _: double(d), range(50), gd.Ops().data.range(2))
        assert findings(dataset.graph) == []
        with refused(f"{limits.MAX_PIPELINE_STAGES} stages in all"):
            iter(dataset)


def zeros_in_gzip(megabytes):
    return zlib.compress(bytes(1 << 20), wbits=31) * megabytes


def record_too_long():
    length = (MAX_RECORD_BYTES + 1).to_bytes(8, "little")
    header = length + masked_checksum(length).to_bytes(4, "little")
    Path("bomb.gz").write_bytes(zlib.compress(header, wbits=31) + zeros_in_gzip(3000))
    with refused(f"bomb.gz: record 0 .* limit of {MAX_RECORD_BYTES} bytes"):
        list(gd.Ops().data.from_tfrecords("bomb.gz"))


def line_too_long_for_memory():
    Path("line.gz").write_bytes(zlib.compress(b"a" * (1 << 20), wbits=31) * 3000)
    with refused("line.gz: line 1 .* longer than memory allows"):
        list(gd.Ops().data.from_text_lines("line.gz"))


def string_unpacks_too_far():
    with refused("unpack to more than the limit"):
        evaluate(gd.Ops().io.decode_compressed(zeros_in_gzip(3000), compression_type="GZIP"))


def list_too_long():
    graph = gd.Graph()
    graph.add(Node("x", "Placeholder", (), {"dtype": gd.int32}))
    graph.add(Node("parts", "Unpack", ("x",), {"T": gd.int32, "num": 2**40}))
    [finding] = gd.check(graph).diagnostics
    assert f"the limit is {limits.MAX_LIST_LENGTH}" in finding.message


def lints_clean(graph):
    graph.save("graph.pb")
    for command in (["lint"], ["show"], ["show", "--dot"]):
        assert main([*command, "graph.pb"]) == 0


def constants_that_claim_terabytes():
    for dtype, values in [
        (gd.float32, {"float_val": [1]}),
        (gd.int64, {"int64_val": [1, 2]}),
        (gd.string, {"string_val": [b"a"]}),
    ]:
        ops = gd.Ops(claimed_constant(dtype, [10**6, 10**6], **values))
        claim = ops.operand("claim:0")
        ops.data.from_tensor_slices(claim + claim).batch(2)
        lints_clean(ops.graph)
        with refused("claim"):
            evaluate(claim)


def ops_that_would_fold_to_terabytes():
    ops = gd.Ops()
    for huge in (ops.fill([10**6, 10**6], 1), ops.range(10**9), ops.tile([1], [10**9])):
        ops.math.reduce_sum(huge)
    reduce(lambda text, _: text + text, range(60), ops.constant("ab"))
    reduce(lambda row, _: ops.concat([row, row], 0), range(60), ops.constant([1]))
    ops.lists.tensor_list_reserve([2], 10**9, element_dtype=gd.int32)
    lints_clean(ops.graph)
    for size, is_folded in ((limits.MAX_FOLDED_SIZE, True), (limits.MAX_FOLDED_SIZE + 1, False)):
        assert (ops.fill([size], 1).type.value is not None) == is_folded


def calls_that_double():
    call_tree(graph := gd.Graph(), depth=60)
    lints_clean(graph)
    assert gd.Session(small := gd.Graph()).run(call_tree(small, depth=11)) == 2**11


def go_past_each_limit():
    cap_work(megabytes=200, seconds=20)
    for attempt in (
        too_many_bytes,
        too_many_nodes,
        attrs_too_deep,
        calls_too_deep,
        pipeline_too_deep,
        pipelines_that_double,
        record_too_long,
        line_too_long_for_memory,
        string_unpacks_too_far,
        list_too_long,
        constants_that_claim_terabytes,
        ops_that_would_fold_to_terabytes,
        calls_that_double,
    ):
        attempt()


@needs_linux
def test_each_limit_holds_within_little_memory_and_time():
    in_child(go_past_each_limit)


def test_a_graph_that_could_not_be_loaded_is_not_saved(ops, monkeypatch):
    ops.constant(np.zeros(100))
    monkeypatch.setattr("graphdsl.ops_defs.codec.schema.MAX_MESSAGE_BYTES", 500)
    with refused("keep large data in files"):
        ops.graph.save("graph.pb")
    monkeypatch.setattr("graphdsl.ops_defs.codec.graphs.MAX_GRAPH_NODES", 0)
    with refused("0 nodes"):
        ops.graph.save("graph.pb")
    assert not list(Path().iterdir())


# ---- Below them


def long_chain(count):
    graph = gd.Graph()
    graph.add(Node("n0", "Placeholder", (), {"dtype": gd.int32}))
    for number in range(count):
        graph.add(Node(f"n{number + 1}", "AddV2", (f"n{number}", "n0"), {"T": gd.int32}))
    graph.save("chain.pb")
    graph = gd.load("chain.pb")
    assert not gd.check(graph).diagnostics
    assert gd.Session(graph).run(f"n{count}:0", {"n0:0": 1}) == count + 1


def many_concatenated(count):
    ops = gd.Ops()
    parts = [ops.data.range(2 * number, 2 * number + 2) for number in range(count)]
    dataset = reduce(gd.Dataset.concatenate, parts)
    assert not gd.check(ops.graph).diagnostics
    iterator, resumed = iter(dataset), iter(pickle.loads(pickle.dumps(dataset)))
    start = list(islice(iterator, count + 1))
    resumed.set_state(json.loads(json.dumps(iterator.get_state())))
    assert start + list(resumed) == list(range(2 * count))


def many_files(count):
    content = write_records(Path("one"), [b"a", b"b"]).read_bytes()
    for number in range(count):
        Path(f"part-{number}").write_bytes(content)
    cap(NOFILE=min(1024, count // 4))
    data = gd.Ops().data
    interleaved = data.list_files("part-*").interleave(data.from_tfrecords, cycle_length=16)
    for dataset in (data.from_tfrecords("part-*"), interleaved):
        assert sorted(dataset) == [b"a"] * count + [b"b"] * count


def stay_below_the_limits(nodes, datasets, files):
    cap_work(megabytes=100 + nodes // 250, seconds=10 + nodes // 2500)
    long_chain(nodes)
    many_concatenated(datasets)
    many_files(files)


@needs_linux
@pytest.mark.parametrize(
    "sizes", [(5000, 400, 200), pytest.param((100_000, 1000, 10_000), marks=slow)], ids=str
)
def test_long_chains_many_datasets_and_many_files(sizes):
    in_child(stay_below_the_limits, *sizes)
