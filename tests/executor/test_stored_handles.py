"""Constants of dtype resource and variant, in the forms that TensorFlow 2.21 writes."""

import numpy as np
import pytest

import graphdsl as gd
from graphdsl.ops_defs.codec import schema
from graphdsl.ops_defs.fingerprints import fingerprint
from graphdsl.ops_defs.ir import Node
from tests.graphs import claimed_constant


def ints(*values):
    return {"dtype": 9, "tensor_shape": {"dim": [{"size": len(values)}]}, "int64_val": values}


def variant(type_name, *tensors, metadata=b""):
    held = {"type_name": type_name, "tensors": tensors, "metadata": metadata}
    return claimed_constant(gd.variant, [], variant_val=[held])


def resource(type_name, name="SeedGenerator_0"):
    held = {"name": name, "maybe_type_name": type_name}
    return claimed_constant(gd.resource, [], resource_handle_val=[held])


def value_of(graph):
    with gd.Session(graph) as session:
        return session.run(["claim:0"])[0]


@pytest.mark.parametrize(
    ("dummy", "type_name"),
    [
        ("DummySeedGenerator", "N10tensorflow4data13SeedGeneratorE"),
        ("DummyMemoryCache", "N10tensorflow4data18MemoryCacheManagerE"),
    ],
)
def test_a_stored_generator_or_cache_stands_for_a_fresh_one(ops, dummy, type_name):
    dataset = ops.data.range(9).cache().shuffle(9, seed=3)
    name = dataset.handle.name
    graphs = []
    for number in range(2):
        graph = gd.Graph.from_bytes(ops.graph.to_bytes())
        [node] = [each for each in graph.nodes if each.op == dummy]
        node.op, node.attrs = "Const", resource(type_name, f"made_{number}").nodes[0].attrs
        graphs.append(graph)
    assert [x for (x,) in gd.iterate(graphs[0], name)] == list(dataset)
    assert not gd.check(graphs[0]).diagnostics
    assert fingerprint(graphs[0], name) == fingerprint(graphs[1], name)


def test_a_stored_ragged_tensor():
    graph = variant("RaggedTensorVariant", ints(0, 2, 3), ints(7, 8, 9))
    assert [part.tolist() for part in value_of(graph).parts] == [[2, 1], [7, 8, 9]]


def test_sparse_parts_that_are_packed_end_to_end():
    message = schema.message_class("VariantTensorDataProto")
    parts = [
        schema.serialize(message(type_name="tensorflow::Tensor", tensors=[ints(number)]))
        for number in (4, 5, 6)
    ]
    content = bytes(map(len, parts)) + b"".join(parts)
    found = value_of(claimed_constant(gd.variant, [3], tensor_content=content))
    assert [part.tensor.tolist() for part in found] == [[4], [5], [6]]


def test_a_stored_optional_and_list():
    name = "tensorflow::data::Optional"
    assert value_of(variant(name, metadata=b"\0")).element is None
    np.testing.assert_array_equal(value_of(variant(name, ints(3), metadata=b"\1")).element, [[3]])
    metadata = b"\1\0\x09" + b"\xff" * 9 + b"\1" + b"\x18\1"
    found = value_of(variant("tensorflow::TensorList", ints(5), metadata=metadata))
    assert found.kind == (gd.int64, gd.Shape(None), -1)
    assert [None if x is None else x.tolist() for x in found.elements()] == [None, [5]]


@pytest.mark.parametrize(
    ("graph", "whole", "fetched", "text"),
    [
        (variant("Mystery"), "GD109", "GD106", "variant of type 'Mystery'"),
        (resource("N10tensorflow3VarE", "weights"), "GD109", "GD106", "'weights'"),
        (variant("RaggedTensorVariant", ints(0, 5), ints(7)), "GD302", "GD302", "damaged"),
        (variant("tensorflow::TensorList", metadata=b"\x85"), "GD302", "GD302", "damaged"),
        (claimed_constant(gd.variant, [1 << 40]), "GD302", "GD302", "holds 0"),
        (claimed_constant(gd.int64, [1 << 20], tensor_content=b"1"), "GD302", "GD302", "needs"),
        (claimed_constant(gd.int64, [1 << 40], int64_val=[1, 2]), "GD109", "GD109", "may grow"),
    ],
)
def test_lint_reports_a_constant_that_stops_a_run(graph, whole, fetched, text):
    for fetches, code in ((None, whole), (["claim:0"], fetched)):
        [found] = gd.check(graph, fetches).diagnostics
        assert (found.code, found.node) == (code, "claim")
        assert text in found.message
    with pytest.raises(gd.errors.OpError, match=text):
        value_of(graph)


def test_a_stored_handle_is_written_again_in_a_new_node():
    graph = gd.Graph()
    graph.add(Node("claim", "Const", (), variant("tensorflow::Tensor", ints(1)).nodes[0].attrs))
    assert value_of(gd.Graph.from_bytes(graph.to_bytes())).tensor.tolist() == [1]
