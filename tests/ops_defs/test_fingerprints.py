import graphdsl as gd
from graphdsl.ops_defs.fingerprints import fingerprint


def digest(ops, factor=2, batch=3):
    dataset = ops.data.range(9).map(lambda n: n * factor).batch(batch)
    return fingerprint(ops.graph, dataset.handle.name).digest


def test_names_and_other_nodes_do_not_count(ops):
    assert digest(ops) == digest(ops) == digest(gd.Ops().with_sub_scope("other"))


def test_constants_count_in_functions_too(ops):
    assert len({digest(ops), digest(ops, factor=3), digest(ops, batch=4)}) == 3


def test_a_pipeline_is_the_same_in_a_function_as_at_the_top_level(ops):
    ops.data.range(1).flat_map(lambda _: ops.data.range(9).batch(3))
    [body] = ops.graph.functions.values()
    [result] = [f"{node.name}:handle:0" for node in body.nodes if "Batch" in node.op]
    top = ops.data.range(9).batch(3).handle.name
    assert fingerprint(ops.graph, result, function=body.name) == fingerprint(ops.graph, top)
