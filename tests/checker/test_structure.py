import pytest
from attrs import evolve

import graphdsl as gd
from graphdsl.ops_defs.ir import FunctionRef, Node
from graphdsl.ops_defs.shapes import Shape
from tests.support import add, fails, findings


def identity(name, *inputs, **attrs):
    return Node(name, "Identity", inputs, {"T": gd.int32, **attrs})


def pinned(name, device, *tied):
    classes = {"_class": tuple(f"loc:@{each}".encode() for each in tied)} if tied else {}
    return evolve(identity(name, "x", **classes), device=device)


def call(function):
    attrs = {"Tin": (), "Tout": (), "f": FunctionRef(function)}
    return Node("a", "PartitionedCall", (), attrs)


CPU0, CPU1 = "/device:CPU:0", "/device:CPU:1"
# For each code: nodes that have the mistake at `a`, and a near twin that is sound.
TWINS = [
    ("GD101", [identity("a", "y")], [identity("a", "x")]),
    ("GD101", [identity("a", "x:1")], [identity("a", "x:0")]),
    ("GD101", [identity("a", "x", "^y")], [identity("a", "x", "^x")]),
    ("GD102", [identity("a", "x"), identity("a", "x")], [identity("a", "x"), identity("b", "x")]),
    ("GD103", [identity("a", "b"), identity("b", "a")], [identity("a", "b"), identity("b", "x")]),
    ("GD104", [call("lost")], []),
    ("GD105", [Node("a", "Idenity", ("x",))], [Node("a", "Conv3D", ("x",))]),
    ("GD201", [identity("a", "x", "x")], [identity("a", "x", "^x")]),
    ("GD202", [identity("a", "x", T=gd.int64)], [identity("a", "x")]),
    ("GD203", [Node("a", "Identity", ("x",))], [identity("a", "x")]),
    ("GD204", [identity("a", "x", T=3)], [identity("a", "x", extra=3)]),
    (
        "GD205",
        [Node("a", "Sqrt", ("x",), {"T": gd.int32})],
        [Node("a", "Neg", ("x",), {"T": gd.int32})],
    ),
    (
        "GD208",
        [identity("a", "x", _output_shapes=(Shape([3]),))],
        [identity("a", "x", _output_shapes=(Shape([None]),))],
    ),
    (
        "GD401",
        [pinned("b", CPU0), pinned("c", "", "b"), pinned("a", CPU1, "c")],
        [pinned("b", CPU0), pinned("c", "", "b"), pinned("a", "/job:w", "c")],
    ),
    ("GD403", [pinned("a", "/cpu:x")], [pinned("a", "/cpu:0")]),
    ("GD404", [pinned("a", "", "y")], [pinned("a", "", "x")]),
]


def graph_of(nodes):
    ops = gd.Ops()
    ops.with_name("x").constant([1, 2])
    for node in nodes:
        ops.graph.add(node)
    return ops.graph


@pytest.mark.parametrize(("code", "broken", "sound"), TWINS, ids=[each[0] for each in TWINS])
def test_one_mistake_gives_one_finding(code, broken, sound):
    assert findings(graph_of([*broken, identity("after", "a")] if code < "GD104" else broken)) == [
        (code, "a")
    ]
    assert findings(graph_of(sound)) == []


def test_fetches_limit_the_check_and_make_an_unmodelled_op_an_error():
    graph = graph_of(
        [identity("broken", "y"), Node("conv", "Conv3D", ("x",)), identity("a", "conv")]
    )
    assert not gd.check(graph, ["x:0"]).diagnostics
    assert [each.code for each in gd.check(graph, ["a:0"]).errors] == ["GD106"]
    assert not gd.check(graph, ["a:0"], ["conv:0"]).diagnostics
    assert gd.check(graph).unmodelled == {"Conv3D": 1}


def test_a_thousand_nodes_of_one_unknown_op_give_one_warning():
    graph = graph_of([Node(f"n{index}", "Custom") for index in range(1000)])
    assert findings(graph) == [("GD105", "n0")]


def test_an_iterator_that_declares_other_shapes_names_both_nodes(ops):
    batches = ops.data.range(9).batch(3, drop_remainder=True, name="batches")
    iterator = ops.with_name("it").data.iterator(output_types=[gd.int64], output_shapes=[[3]])
    ops.data.make_iterator(batches.handle, iterator)
    assert findings(ops.graph) == []
    iterator.op.node.set_attr("output_shapes", (Shape([4]),))
    [found] = gd.check(ops.graph).diagnostics
    assert {site.name for site in found.notes} >= {"batches", "it"}


@pytest.mark.parametrize(("device", "expected"), [(CPU0, []), (CPU1, [("GD402", "size")])])
def test_an_op_is_moved_to_its_resource(ops, device, expected):
    queue = ops.with_device(CPU0).io.fifo_queue([gd.int32])
    ops.with_device(device).with_name("size").io.queue_size(queue)
    assert findings(ops.graph) == expected


def test_a_mistake_in_a_function_is_named_by_function_and_node(ops):
    ops.data.range(3).map(lambda x: ops.with_name("inner").math.negative(x))
    [function] = ops.graph.functions.values()
    function.nodes[0].set_attr("T", gd.int32)
    assert ("GD202", f"{function.name}/inner") in findings(ops.graph)


def test_calls_nested_too_deeply_are_refused(ops):
    def nested(depth):
        return ops.cond(flag, lambda: nested(depth - 1), lambda: 0) if depth else 1

    flag = ops.placeholder(gd.bool, [])
    assert add(ops, "Identity", nested(20)).output.dtype is gd.int32
    with fails("RESOURCE_EXHAUSTED"):
        nested(70)
