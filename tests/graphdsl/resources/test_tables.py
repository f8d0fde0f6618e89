from unittest import mock

import pytest

import graphdsl as gd
from graphdsl.executor.tables.kinds import StaticTable
from tests.support import evaluate, fails, findings, plain


def test_a_static_table_is_filled_unasked(ops):
    names = ops.lookup.static_table([1, 2], ["one", "two"], "?")
    assert names.key_dtype is gd.int64
    found = evaluate([names.lookup([[2], [3]]), names.size()])
    assert plain(found) == [[[b"two"], [b"?"]], 2]
    assert findings(ops.graph) == []


def test_sparse_and_ragged_keys_keep_their_structure(ops):
    ids = ops.lookup.static_table(["a", "b"], [5, 6], 0)
    ragged = ops.strings.split(["a x", "", "b"])
    sparse = gd.SparseValue([[0, 1], [1, 0]], ["b", "x"], [2, 2])
    rows, entries = gd.Session(ops.graph).run([ids.lookup(ragged), ids.lookup(sparse)])
    assert (rows.values.tolist(), rows.row_splits.tolist()) == ([5, 0, 6], [0, 2, 2, 3])
    assert entries.to_dense(-1).tolist() == [[-1, 6], [0, -1]]


@pytest.mark.parametrize(
    ("keys", "first"),
    [
        (lambda n: n, [-1, 10, 20]),
        (lambda n: gd.Ops(n.graph).fill([n % 3], n), [[], [10], [20, 20]]),
    ],
)
def test_a_lookup_in_a_map_runs_on_whole_blocks(ops, keys, first):
    table = ops.lookup.static_table([1, 2], [10, 20], -1)
    rows = ops.data.range(500).map(lambda n: table.lookup(keys(n)))
    with mock.patch.object(
        StaticTable, "find", autospec=True, side_effect=StaticTable.find
    ) as find:
        assert plain(list(rows))[:3] == first
    assert find.call_count < 10


def test_a_mutable_table_in_a_map_sees_each_earlier_element(ops):
    counts = ops.lookup.mutable_table(gd.string, gd.int64, 0)

    def count(word):
        counts.insert(word, counts.lookup(word) + 1)
        return counts.lookup(word)

    assert list(ops.data.from_tensor_slices(["a", "b", "a", "a"]).map(count)) == [1, 1, 2, 3]


def test_control_dependencies_order_a_tables_ops(ops):
    table = ops.lookup.mutable_table(gd.int64, gd.string, "")
    filled = table.with_control_dependencies([table.insert([1, 2], ["a", "b"])])
    thinned = table.with_control_dependencies([filled.remove(1)])
    assert plain(evaluate(thinned.lookup([1, 2]))) == [b"", b"b"]


def test_an_export_lies_with_its_table(ops):
    scope = ops.with_sub_scope("model").with_name("sums")
    keys, values = scope.lookup.mutable_table(gd.string, gd.float32, [0, 0, 0]).export()
    assert keys.op.name == "model/sums/export"
    assert keys.op.node.attrs["_class"] == (b"loc:@model/sums",)
    assert (keys.shape.dims, values.shape.dims) == ((None,), (None, 3))
    assert evaluate(values).shape == (0, 3)


@pytest.mark.parametrize(
    ("make", "code", "message"),
    [
        (lambda t: t.static_table(["a", "a"], [1, 2], 0), "FAILED_PRECONDITION", "key 'a'"),
        (lambda t: t.static_table(["a"], [1, 2], 0), "INVALID_ARGUMENT", "keys and values"),
        (lambda t: t.static_table(["a"], [1], "?"), "INVALID_ARGUMENT", "default: wanted int64"),
        (lambda t: t.static_table(["a"], [1], [0]), "INVALID_ARGUMENT", "default: its shape"),
        (lambda t: t.mutable_table(gd.string, gd.int64, [[0]]), "INVALID_ARGUMENT", "rank 1"),
        (lambda t: t.mutable_table(gd.string, gd.string, ""), "INVALID_ARGUMENT", "TensorFlow has"),
    ],
)
def test_a_mistake_names_its_line_and_adds_nothing(ops, make, code, message):
    with fails(code, message) as caught:
        make(ops.lookup)
    assert caught.value.source.startswith(__file__)
    assert not ops.graph.nodes
