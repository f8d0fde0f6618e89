import json
import pickle
from collections import namedtuple
from pathlib import Path

import numpy as np
import pytest

import graphdsl as gd
from graphdsl.ops_defs.exports import SPEC_ATTR
from graphdsl.ops_defs.ir import Node
from tests.executor.test_stored_handles import ints, variant
from tests.support import fails

Pair = namedtuple("Pair", ["left", "right"])


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def shown(value):
    """Any element as plain data, with the kind of each part."""
    if isinstance(value, dict):
        return [(key, shown(item)) for key, item in value.items()]
    if isinstance(value, tuple):
        return type(value).__name__, list(map(shown, value))
    if isinstance(value, gd.Dataset):
        return "dataset", list(map(shown, value))
    if isinstance(value, gd.RaggedValue):
        return "ragged", shown(value.row_splits), shown(value.values)
    if isinstance(value, gd.SparseValue):
        return "sparse", shown((value.indices, value.values, value.dense_shape))
    array = np.asarray(value, object if isinstance(value, bytes) else None)
    return array.dtype.name, array.tolist()


def rich(ops):
    table = ops.lookup.static_table(["a", "b"], [1, 2], -1)

    def prepare(lines):
        words = ops.strings.split(lines)
        ids = words.with_flat_values(table.lookup(words.flat_values))
        return {"z": Pair(lines, (ids,)), "a": {7: words.to_sparse()}}

    return ops.data.from_tensor_slices(["a b", "", "c", "b a a"]).batch(2).map(prepare)


def through_a_file(dataset, name="d.pb"):
    dataset.export(name)
    return gd.load_dataset(name)


@pytest.mark.parametrize("name", ["d.pb", "d.pbtxt"])
@pytest.mark.parametrize("make", [rich, lambda ops: ops.data.range(5).enumerate().window(2)])
def test_the_nest_and_the_tables_come_back(ops, make, name):
    dataset = make(ops)
    loaded = through_a_file(through_a_file(dataset, name))
    assert repr(loaded.element_spec) == repr(dataset.element_spec)
    assert list(map(shown, loaded)) == list(map(shown, dataset))
    assert not gd.check(gd.load(name)).diagnostics


def test_it_is_an_ordinary_dataset(ops):
    loaded = through_a_file(rich(ops))
    whole, more = list(map(shown, loaded)), gd.Ops(loaded.graph)
    assert list(map(shown, pickle.loads(pickle.dumps(loaded)))) == whole
    assert shown(pickle.loads(pickle.dumps(next(iter(loaded))))) == whole[0]
    sizes = loaded.map(lambda row: more.strings.length(row["z"].left)).unbatch()
    assert list(sizes) == [3, 0, 1, 5]
    assert sorted(n for index in range(2) for n in sizes.auto_shard(2, index)) == [0, 1, 3, 5]
    next(first := iter(loaded))
    (resumed := iter(gd.load_dataset("d.pb"))).set_state(first.get_state())
    assert list(map(shown, resumed)) == whole[1:]


def test_a_vocabulary_is_read_where_the_export_is_loaded(ops):
    Path("words").write_text("a\nb\n")
    ids = ops.data.from_tensor_slices(["b"]).map(ops.lookup.vocabulary("words").lookup)
    assert list(through_a_file(ids)) == [1]


@pytest.mark.parametrize("is_cached", [False, True])
def test_the_sides_of_an_unseeded_split_stay_apart(ops, is_cached):
    mixed = ops.data.range(50).shuffle(50, reshuffle_each_iteration=is_cached)
    mixed = mixed.cache() if is_cached else mixed
    sides = [through_a_file(each) for each in (mixed.take(25), mixed.skip(25))]
    assert [n for side in sides for n in side] == list(mixed) != list(range(50))


def test_any_other_unseeded_shuffle_stays_unseeded(ops):
    mixed = ops.data.range(50).shuffle(50)
    assert list(through_a_file(mixed)) != list(gd.load_dataset("d.pb"))


def as_tensorflow_writes_it(graph, handle):
    graph.add(
        Node("dataset", "_Retval", (handle.partition(":")[0],), {"T": gd.variant, "index": 0})
    )
    graph.save("d.pb")
    return gd.load_dataset("d.pb")


def test_without_a_nest_an_element_is_a_flat_tuple_of_decoded_parts(ops):
    dataset = rich(ops).batch(2).zip(ops.data.range(2).window(2))
    [(row, window)] = dataset
    flat = row["a"][7], row["z"].left, row["z"].right[0], window
    assert list(map(shown, as_tensorflow_writes_it(ops.graph, dataset.handle.name))) == [
        shown(flat)
    ]


def test_a_stored_ragged_tensor_is_decoded():
    ops = gd.Ops(variant("RaggedTensorVariant", ints(0, 2, 3), ints(7, 8, 9)))
    handle = ops.data.tensor_dataset([ops.operand("claim:0")])
    [(rows,)] = as_tensorflow_writes_it(ops.graph, handle.name)
    assert rows.to_list() == [[7, 8], [9]]


def decode(n):
    return n


def test_what_cannot_be_exported(ops):
    with fails("UNIMPLEMENTED", r"calls Python \(decode at .*test_exports.py"):
        ops.data.range(3).map_python(decode, gd.TensorSpec(gd.int64)).export("d.pb")
    with fails("FAILED_PRECONDITION", "a value that is fed"):
        ops.data.range(ops.placeholder(gd.int64, [])).export("d.pb")
    with fails("UNIMPLEMENTED", "str or int keys"):
        ops.data.range(3).map(lambda n: {b"n": n}).export("d.pb")
    assert not Path("d.pb").exists()


def test_a_graph_that_marks_no_dataset(ops):
    ops.data.range(3)
    ops.graph.save("d.pb")
    with fails("INVALID_ARGUMENT", "d.pb: .*Dataset.export"):
        gd.load_dataset("d.pb")


@pytest.mark.parametrize(
    ("element", "version", "code", "text"),
    [
        ({"kind": "dense", "dtype": "int64", "shape": []}, 2, "INVALID_ARGUMENT", "upgrade"),
        ({"kind": "dense", "dtype": "int32", "shape": []}, 1, "INVALID_ARGUMENT", "op gives"),
        ({"kind": "other", "dtype": "int64", "shape": []}, 1, "DATA_LOSS", "damaged"),
        ({"kind": "tuple", "items": [], "name": "a()", "fields": []}, 1, "DATA_LOSS", "damaged"),
        ([], 1, "DATA_LOSS", "damaged"),
    ],
)
def test_a_bad_description(ops, element, version, code, text):
    ops.data.range(3).export("d.pb")
    graph = gd.load("d.pb")
    stored = json.dumps({"version": version, "element": element}).encode()
    graph.node("dataset").set_attr(SPEC_ATTR, stored)
    graph.save("d.pb")
    with fails(code, f"d.pb: .*{text}"):
        gd.load_dataset("d.pb")


def test_from_tensorflow_takes_nothing_else(ops):
    with fails("INVALID_ARGUMENT", "wanted a tf.data.Dataset"):
        gd.from_tensorflow(ops.data.range(3))


def test_it_feeds_pytorch(ops):
    torch = pytest.importorskip("torch")
    from graphdsl.torch import IterableDataset

    loaded = through_a_file(ops.data.range(6).map(lambda n: Pair(n, {"twice": 2 * n})))
    loader = torch.utils.data.DataLoader(IterableDataset(loaded), batch_size=None, num_workers=2)
    assert sorted(int(pair.right["twice"]) for pair in loader) == [0, 2, 4, 6, 8, 10]
