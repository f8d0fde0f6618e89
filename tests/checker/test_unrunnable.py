import pytest

import graphdsl as gd
from graphdsl.executor.registry import implementation_of
from graphdsl.ops_defs.catalog import declared_ops, ops_with
from graphdsl.ops_defs.ir import Node
from graphdsl.ops_defs.traits import OnlyChecked

RESOLVED_BY_PLANS = {
    "Const",
    "Identity",
    "IdentityN",
    "StopGradient",
    "PlaceholderWithDefault",
    "NoOp",
}


def test_the_ops_without_a_kernel_say_so():
    lacking = {name for name, op in declared_ops().items() if implementation_of(op) is None}
    assert lacking - RESOLVED_BY_PLANS == set(ops_with(OnlyChecked))


def range_up_to(ops, *nodes):
    dataset = ops.data.range(3)
    for node in nodes:
        ops.graph.add(node)
    node = dataset.handle.op.node
    node.inputs = (node.inputs[0], nodes[-1].name, node.inputs[2])
    return dataset.handle.name


def variable():
    return Node("v", "VariableV2", (), {"dtype": gd.int64, "shape": gd.Shape([])})


def test_an_op_without_a_kernel_is_reported_where_it_is_needed(ops):
    ops.graph.add(variable())
    assert not gd.check(ops.graph).diagnostics
    assert [each.code for each in gd.check(ops.graph, ["v:0"]).errors] == ["GD106"]


def test_lint_and_a_run_name_all_the_ops_that_a_dataset_lacks(ops):
    name = range_up_to(ops, variable(), Node("a", "Conv3D", ("v",)), Node("b", "Svd", ("a",)))
    found = {(each.code, each.node) for each in gd.check(ops.graph).diagnostics}
    assert found == {("GD109", "v"), ("GD109", "a"), ("GD109", "b")}
    with pytest.raises(gd.errors.UnimplementedError, match=r"Conv3D.*Svd, VariableV2"):
        gd.iterate(ops.graph, name)
