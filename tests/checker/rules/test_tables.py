import pytest

import graphdsl as gd
from graphdsl.ops_defs.codec.models import ModelInfo, SignatureInfo, TensorInfo
from graphdsl.ops_defs.ir import Node
from tests.support import findings

UNFILLED = [("GD610", "t")]


def table(ops, name="t", **names):
    return ops.with_name(name).lookup.hash_table(gd.int64, gd.int64, **names)


def find(ops, handle, key=1):
    return ops.lookup.lookup_table_find(handle, key, -1)


def fill(ops, handle):
    return ops.with_name("fill").lookup.initialize_table(handle, [1], [2])


def test_a_table_that_is_read_in_a_map_but_never_filled(ops):
    handle = table(ops)
    assert findings(ops.graph) == []
    rows = ops.data.range(3).map(lambda n: find(ops, handle, n))
    fill(ops, table(ops, "other"))
    assert findings(ops.graph) == UNFILLED
    assert not gd.check(ops.graph, [rows.handle]).diagnostics
    fill(ops, handle)
    assert findings(ops.graph) == []


@pytest.mark.parametrize(
    "remedy",
    [
        lambda ops, t: fill(ops, table(ops, "twin", shared_name="s")),
        lambda ops, t: ops.lookup.lookup_table_import(ops.identity(t), [1], [2]),
        lambda ops, t: ops.data.range(1).map(lambda n: (fill(ops, t), n)[1]),
        lambda ops, t: ops.lookup.initialize_table(ops.placeholder(gd.resource), [1], [2]),
        lambda ops, t: ops.graph.add(Node("custom", "MyInitializer", ("t",))),
    ],
    ids=["shared-name", "import", "function", "unknown-handle", "custom-op"],
)
def test_whatever_may_fill_a_table_silences_the_warning(ops, remedy):
    handle = table(ops, shared_name="s")
    find(ops, handle)
    assert findings(ops.graph) == UNFILLED
    remedy(ops, handle)
    assert [each for each in findings(ops.graph) if each[0] != "GD105"] == []


@pytest.mark.parametrize(
    ("tag", "init_op", "codes"),
    [
        ("serve", None, ["GD611"]),
        ("serve", "idle", ["GD611"]),
        ("serve", "main", []),
        ("x", None, []),
    ],
)
def test_a_served_model_must_fill_its_tables(ops, tmp_path, tag, init_op, codes):
    handle = table(ops)
    ids = find(ops, handle)
    ops.with_control_dependencies([fill(ops, handle)]).with_name("main").no_op()
    ops.with_name("idle").no_op()
    signature = SignatureInfo({}, {"ids": TensorInfo("dense", (ids.name,), ids.dtype, ids.shape)})
    ops.graph.model = ModelInfo(frozenset([tag]), {"default": signature}, {}, {}, init_op, "", "")
    ops.graph.folder = tmp_path
    assert [each.code for each in gd.check(ops.graph).diagnostics] == codes


def test_a_table_on_a_gpu(ops):
    table(ops.with_device("/cpu:0"), "fine")
    table(ops.with_device("/gpu:0"))
    assert findings(ops.graph) == [("GD612", "t")]


def test_dtypes_that_tensorflow_lacks(ops):
    ops.lookup.hash_table(gd.string, gd.string)
    ops.with_name("t").lookup.mutable_hash_table(gd.string, gd.string)
    assert findings(ops.graph) == [("GD613", "t")]


@pytest.mark.parametrize(
    ("values", "expected"), [([5, 6, 7], [("GD302", "fill")]), ([5, 6, 5], [])]
)
def test_a_key_with_two_values(ops, values, expected):
    ops.with_name("fill").lookup.initialize_table(table(ops), [1, 2, 1], values)
    assert findings(ops.graph) == expected
