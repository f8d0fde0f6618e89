import graphdsl as gd
from graphdsl.executor.initializers import found_initializers, initializers_for
from tests.support import add, traced


def static(ops, **names):
    return ops.lookup.hash_table(gd.int64, gd.int64, **names)


def fill(ops, table, name):
    return ops.with_name(name).lookup.lookup_table_import(table, [1], [10])


def test_only_what_fills_an_immutable_table_counts(ops):
    fill(ops, ops.identity(static(ops)), "static")
    fill(ops, ops.lookup.mutable_hash_table(gd.int64, gd.int64), "restore")
    assert found_initializers(ops.graph) == ["static"]


def test_an_initialiser_inside_a_function_is_found(ops):
    table = static(ops)
    found = ops.lookup.lookup_table_find(table, [1], -1)

    def body():
        fill(ops, table, "inner")
        return 1

    captured, function = traced(ops, [], body)
    add(ops, "StatefulPartitionedCall", captured, f=function)
    with gd.Session(ops.graph) as session:
        session.initialize()
        assert session.run(found).tolist() == [10]


def test_a_tensor_gets_the_initialisers_that_it_needs_and_theirs(ops):
    first, second = static(ops, shared_name="first"), static(ops)
    fill(ops, static(ops), "unrelated")
    fill(ops, static(ops, shared_name="first"), "by_name")
    fill(ops, static(ops, shared_name="first", container="other"), "elsewhere")
    values = ops.lookup.lookup_table_find(first, [1], -1)
    ops.with_name("derived").lookup.initialize_table(second, [2], values)
    rows = ops.data.range(1, 3).map(lambda n: ops.lookup.lookup_table_find(second, n, -1))
    assert initializers_for(ops.graph, rows.handle.name) == ["by_name", "derived"]
    assert list(gd.iterate(ops.graph, rows.handle)) == [(-1,), (10,)]
