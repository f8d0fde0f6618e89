import shutil
from pathlib import Path

import pytest

import graphdsl as gd
from graphdsl.data_lint.report import check_data
from graphdsl.ops_defs.codec import schema


def found_in(path):
    graph = gd.load(path)
    return [each.code for each in check_data(graph, gd.check(graph)).diagnostics]


@pytest.fixture
def model(ops):
    """A model whose constants still hold the paths that its assets had."""
    words = ops.with_name("words").constant("/gone/words")
    ops.with_name("notes").constant("/gone/notes")
    table = ops.lookup.hash_table(gd.string, gd.int64)
    ops.lookup.initialize_table_from_text_file(table, words, -2, -1)
    saved = schema.message_class("SavedModel")()
    meta = saved.meta_graphs.add()
    meta.graph_def.ParseFromString(ops.graph.to_bytes())
    Path("model/assets").mkdir(parents=True)
    for name in ("words", "notes"):
        meta.asset_file_def.add(tensor_info={"name": f"{name}:0"}, filename=name)
        Path("model/assets", name).write_text("a\nb\n")
    Path("model/saved_model.pb").write_bytes(schema.serialize(saved))
    return Path("model")


@pytest.mark.parametrize(("asset", "expected"), [("words", ["GD830"]), ("notes", ["GD831"])])
def test_a_missing_asset_is_an_error_where_it_is_read(model, asset, expected):
    assert found_in(model) == []
    (model / "assets" / asset).unlink()
    assert found_in(model) == expected


def test_an_asset_is_read_from_the_models_folder(model):
    (model / "assets/words").write_text("a\na\n")
    assert found_in(model) == ["GD837"]


@pytest.mark.peer
@pytest.mark.parametrize(("key", "expected"), [("fare", []), ("fair", ["GD843"])])
def test_a_pipeline_that_tensorflow_saved(key, expected):
    tf = pytest.importorskip("tensorflow")
    with tf.Graph().as_default() as graph:
        spec = {key: tf.io.FixedLenFeature([], tf.float32)}
        tf.data.experimental.make_batched_features_dataset("rides-*", 2, spec)
    Path("graph.pb").write_bytes(graph.as_graph_def().SerializeToString())
    assert found_in("graph.pb") == expected


@pytest.mark.peer
def test_a_module_that_tensorflow_saved():
    tf = pytest.importorskip("tensorflow")
    Path("words").write_text("a\nb\n")
    module = tf.Module()
    filler = tf.lookup.TextFileInitializer("words", tf.string, -2, tf.int64, -1)
    module.table, module.rows = tf.lookup.StaticHashTable(filler, 0), tf.Variable([[1.0], [2.0]])
    module.embed = tf.function(
        lambda words: tf.nn.gelu(tf.gather(module.rows, module.table.lookup(words))),
        input_signature=[tf.TensorSpec([None], tf.string)],
    )
    tf.saved_model.save(module, "model")
    Path("words").unlink()
    assert (gd.check(gd.load("model")).diagnostics, found_in("model")) == ([], [])
    shutil.rmtree("model/assets")
    assert found_in("model") == ["GD830"]
