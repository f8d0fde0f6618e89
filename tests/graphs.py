"""Small graphs that stand for a great deal of work or memory, as a stranger might write them."""

import numpy as np

import graphdsl as gd
from graphdsl.ops_defs.codec import schema
from graphdsl.ops_defs.ir import Constant, Function, Node, Parameter


def call_tree(graph, depth):
    """Adds functions of which each calls the one below twice. The result is `2**depth`."""

    def define(number, *nodes, result):
        x, y = Parameter("x", gd.int64), Parameter("y", gd.int64)
        graph.functions[f"f{number}"] = Function(f"f{number}", (x,), (y,), [*nodes], {"y": result})

    def constant(name, value):
        return Node(name, "Const", (), {"dtype": gd.int64, "value": Constant.of(np.int64(value))})

    define(
        0,
        constant("c", 1),
        Node("n", "AddV2", ("x", "c:output:0"), {"T": gd.int64}),
        result="n:z:0",
    )
    for number in range(1, depth + 1):
        below = f"f{number - 1}"
        define(number, Node("a", below, ("x",)), Node("b", below, ("a:y:0",)), result="b:y:0")
    graph.add(constant("zero", 0))
    graph.add(Node("tree", f"f{depth}", ("zero",)))
    return "tree:0"


def claimed_constant(dtype, dims, **values):
    """A graph whose `Const` named `claim` has a few values for a shape of any size."""
    shape = {"dim": [{"size": size} for size in dims]}
    tensor = {"dtype": dtype.number, "tensor_shape": shape, **values}
    attr = schema.message_class("AttrValue")
    attrs = {"dtype": attr(type=dtype.number), "value": attr(tensor=tensor)}
    proto = schema.message_class("GraphDef")(node=[{"name": "claim", "op": "Const", "attr": attrs}])
    return gd.Graph.from_bytes(schema.serialize(proto))
