import graphdsl as gd
from graphdsl.ops_defs.fingerprints import fingerprint


def digest(ops, factor=2, batch=3):
    dataset = ops.data.range(9).map(lambda n: n * factor).batch(batch)
    return fingerprint(ops.graph, dataset.handle.name).digest


def test_names_and_other_nodes_do_not_count(ops):
    assert digest(ops) == digest(ops) == digest(gd.Ops().with_sub_scope("other"))


def test_constants_count_in_functions_too(ops):
    assert len({digest(ops), digest(ops, factor=3), digest(ops, batch=4)}) == 3
