import pytest

import graphdsl as gd
from graphdsl.ops_defs.ir import Node
from tests.support import findings


def unary(name, op, source):
    return Node(name, op, (source,), {"T": gd.int32})


def test_a_long_chain_in_reverse_order_needs_no_recursion(ops):
    for index in reversed(range(5000)):
        ops.graph.add(unary(f"n{index + 1}", "Neg", f"n{index}"))
    ops.with_name("n0").placeholder(gd.int32, [2])
    assert gd.check(ops.graph).type_of("n5000:0").shape.dims == (2,)


@pytest.mark.parametrize(("op", "codes"), [("NextIteration", []), ("Identity", ["GD103"])])
def test_only_a_loops_back_edge_may_lead_back(ops, op, codes):
    ops.with_name("start").constant(1)
    ops.graph.add(Node("merge", "Merge", ("start", "back"), {"T": gd.int32, "N": 2}))
    ops.graph.add(unary("back", op, "merge"))
    assert [code for code, _ in findings(ops.graph)] == codes


def test_a_long_cycle_is_shown_by_its_ends(ops):
    for index in range(100):
        ops.graph.add(unary(f"n{index}", "Neg", f"n{(index - 1) % 100}"))
    [found] = gd.check(ops.graph).diagnostics
    assert found.message.endswith("n7 -> ... -> n98 -> n99 -> n0")


@pytest.mark.parametrize(
    ("output", "codes"), [("idx:0", []), ("idx:1", ["GD101"]), ("index:0", ["GD101"])]
)
def test_a_function_names_outputs(ops, output, codes):
    ops.data.from_tensors([1, 1]).map(lambda x: ops.with_name("u").unique(x).idx)
    [function] = ops.graph.functions.values()
    function.returns = dict.fromkeys(function.returns, f"u:{output}")
    assert [code for code, _ in findings(ops.graph)] == codes
