"""Models that are saved here, in the layout of TensorFlow 1."""

import json
import pickle
import shutil

import numpy as np
import pytest

import graphdsl as gd
from graphdsl.cli import main
from graphdsl.ops_defs.codec import schema
from graphdsl.ops_defs.codec.tensors import encode_shape
from graphdsl.ops_defs.ir import Node
from tests.support import add, fails, plain
from tools.fuzz import checkpoint_builder


def describe(info, value):
    dense = value.values if isinstance(value, gd.SparseOperand) else value
    info.dtype = dense.dtype.number
    encode_shape(value.shape, info.tensor_shape)
    if dense is value:
        info.name = value.name
    else:
        for part in ("values", "indices", "dense_shape"):
            setattr(info.coo_sparse, f"{part}_tensor_name", getattr(value, part).name)


def meta_graph(tags):
    """With a vocabulary in an asset, and a variable in the checkpoint."""
    ops, meta = gd.Ops(), schema.message_class("MetaGraphDef")(meta_info_def={"tags": tags})
    asset, table = ops.constant("/exported/words.txt"), ops.lookup.hash_table(gd.string, gd.int64)
    fill = ops.lookup.initialize_table_from_text_file(table, asset, -2, -1)
    scale = add(ops, "VarHandleOp", dtype=gd.float32, shape=[], shared_name="scale").output
    prefix = ops.constant("model")
    saved = add(ops, "RestoreV2", prefix, ["scale"], [""], dtypes=[gd.float32]).output
    restore = add(ops, "AssignVariableOp", scale, saved)

    def ids(keys):
        return ops.lookup.lookup_table_find(table, keys, np.int64(-1))

    words, x = ops.placeholder(gd.string, [None]), ops.placeholder(gd.float32, [None])
    scaled = x * add(ops, "ReadVariableOp", scale, dtype=gd.float32).output
    parts = [(gd.int64, [None, 2]), (gd.string, [None]), (gd.int64, [2])]
    bag = gd.SparseOperand(*(ops.placeholder(*each) for each in parts))
    signatures = {
        "prepare": ({"words": words, "x": x}, {"ids": ids(words), "scaled": scaled}),
        "sparse": ({"bag": bag}, {"ids": bag.with_values(ids(bag.values))}),
        "network": ({"x": x}, {"y": ops.with_name("network").identity(x)}),
    }
    for name, (inputs, outputs) in signatures.items():
        for key, value in inputs.items():
            describe(meta.signature_def[name].inputs[key], value)
        for key, value in outputs.items():
            describe(meta.signature_def[name].outputs[key], value)
    ops.graph.add(Node("convolved", "Conv3D", (x.name, x.name), {"T": gd.float32}))
    meta.signature_def["network"].outputs["y"].name = "convolved:0"

    meta.graph_def.MergeFromString(ops.graph.to_bytes())
    meta.asset_file_def.add(tensor_info={"name": asset.name}, filename="words.txt")
    meta.collection_def["saved_model_main_op"].node_list.value.append(fill.name)
    meta.saver_def.filename_tensor_name, meta.saver_def.restore_op_name = prefix.name, restore.name
    return meta


def save(folder, *tag_sets):
    for name in ("assets", "variables"):
        (folder / name).mkdir(parents=True)
    (folder / "assets" / "words.txt").write_text("tea\nmilk\n")
    shard = bytearray()
    scale = checkpoint_builder.store(np.array(2.5, np.float32), shard)
    index = checkpoint_builder.table({b"": checkpoint_builder.header(1), b"scale": scale})
    (folder / "variables" / "variables.index").write_bytes(index)
    (folder / "variables" / "variables.data-00000-of-00001").write_bytes(shard)
    model = schema.message_class("SavedModel")(meta_graphs=map(meta_graph, tag_sets))
    (folder / "saved_model.pb").write_bytes(schema.serialize(model))
    return folder


@pytest.fixture
def folder(tmp_path):
    return save(tmp_path / "my model [1]", ["serve"])


@pytest.fixture
def prepare(folder):
    return gd.load_model(folder).signatures["prepare"]


def test_tables_are_filled_and_variables_restored(prepare):
    assert prepare.inputs["words"] == gd.TensorSpec(gd.string, [None])
    assert prepare.outputs["scaled"] == gd.TensorSpec(gd.float32, [None])
    assert plain(prepare(words=["milk", "rum"], x=np.ones(1))) == {"ids": [1, -1], "scaled": [2.5]}


def test_it_takes_the_sparse_values_that_parsing_gives(ops, folder, tmp_path):
    files = gd.write_records(tmp_path / "bags", {"bag": [["milk", "tea"], [], ["tea"]]})
    records = ops.data.from_tfrecords(files).batch(3)
    parsed = records.map(lambda each: ops.io.parse_features(each, {"bag": gd.Sparse(gd.string)}))
    signature = gd.load_model(folder).signatures["sparse"]
    [direct], [mapped] = (
        [signature(**each) for each in parsed],
        parsed.map(lambda f: signature(**f)),
    )
    for result in (direct, mapped):
        assert result["ids"].values.tolist() == [1, 0, 0]
        assert result["ids"].indices.tolist() == [[0, 0], [0, 1], [2, 0]]


def test_a_mapped_signature_no_longer_needs_its_folder(ops, folder, prepare):
    rows = ops.data.from_tensor_slices({"words": ["tea", "milk"], "x": [2.0, 4.0]}).batch(2)
    dataset = rows.map(lambda row: prepare(**row))
    shutil.rmtree(folder)
    assert plain(list(pickle.loads(pickle.dumps(dataset)))) == [{"ids": [0, 1], "scaled": [5, 10]}]
    assert not gd.check(ops.graph).diagnostics


def test_a_signature_pickles(prepare):
    assert pickle.loads(pickle.dumps(prepare))(words=["tea"], x=[2])["scaled"] == [5]


def test_a_signature_with_ops_that_we_lack_is_refused_alone(folder):
    with fails("UNIMPLEMENTED", "'network' is refused: .*Conv3D"):
        gd.load_model(folder).signatures["network"](x=[1.0])


@pytest.mark.parametrize(
    ("inputs", "message"),
    [
        ({"words": ["a"]}, r"needs \['x'\]"),
        ({"words": ["a"], "x": [1], "y": [1]}, r"has no input \['y'\]"),
        ({"words": [1.5], "x": [1]}, "input 'words'"),
        ({"words": ["a"], "x": [[1]]}, "input 'x'"),
    ],
)
def test_wrong_inputs_are_named(prepare, inputs, message):
    with fails("INVALID_ARGUMENT", message):
        prepare(**inputs)


def test_a_missing_signature_lists_the_others(folder):
    with fails("NOT_FOUND", "prepare"):
        gd.load_model(folder).signatures["serving_default"]


@pytest.mark.parametrize("part", ["assets", "variables"])
def test_a_folder_that_was_copied_in_part(folder, part):
    shutil.rmtree(folder / part)
    with fails("NOT_FOUND", "copy the whole folder"):
        gd.load_model(folder)


def test_tags_choose_the_meta_graph(tmp_path):
    folder = save(tmp_path / "both", ["train"], ["serve"])
    assert gd.load_model(folder).tags == {"serve"}
    assert gd.load_model(folder, tags=["train"]).tags == {"train"}
    assert gd.load_model(save(tmp_path / "one", ["transform"])).tags == {"transform"}
    with pytest.raises(gd.errors.OpError, match="train"):
        gd.load_model(folder, tags=["gpu"])


def test_the_command_runs_a_signature(folder, capsys):
    feeds = ["--feed", 'words=["milk"]', "--feed", "x=[2]"]
    assert main(["run", str(folder), "--signature", "prepare", *feeds]) == 0
    assert json.loads(capsys.readouterr().out) == {"ids": [1], "scaled": [5.0]}
