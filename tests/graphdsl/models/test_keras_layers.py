"""Keras's preprocessing layers give their values here, once they are saved as a model."""

import numpy as np
import pytest

import graphdsl as gd

pytestmark = pytest.mark.peer
COLUMNS = {
    "text": ["The cat sat.", "the dog, the cat", "", "A bird!"],
    "age": np.float32([23, 35, 58, 41]),
    "children": np.int64([0, 2, 1, 2]),
    "job": ["cook", "nurse", "cook", "pilot"],
}


def vectorizing(mode):
    def make(keras, tf):
        layer = keras.layers.TextVectorization(12, ngrams=2, output_mode=mode)
        layer.adapt(COLUMNS["text"])
        return layer, lambda row: layer(row["text"])

    return make


def crossing(keras, tf):
    layer = keras.layers.HashedCrossing(7, output_mode="one_hot")
    return layer, lambda row: layer((row["job"], row["children"]))


def feature_space(keras, tf):
    kinds = {"age": "float_discretized", "children": "integer_categorical", "job": "string_hashed"}
    space = keras.utils.FeatureSpace(kinds, crosses=[("age", "job")], crossing_dim=8)
    space.adapt(tf.data.Dataset.from_tensor_slices({x: COLUMNS[x] for x in kinds}).batch(2))
    return space, lambda row: space({name: row[name] for name in kinds})


@pytest.mark.parametrize(
    "make", [*map(vectorizing, ["int", "multi_hot", "count", "tf_idf"]), crossing, feature_space]
)
def test_a_saved_layer(tmp_path, make):
    tf, keras = pytest.importorskip("tensorflow"), pytest.importorskip("keras")
    layer, call = make(keras, tf)
    tensors = {name: tf.constant(values) for name, values in COLUMNS.items()}
    expected = call(tensors).numpy()  # which also builds the layer
    archive = keras.export.ExportArchive()
    archive.track(layer)
    specs = {name: tf.TensorSpec([None], each.dtype, name) for name, each in tensors.items()}
    archive.add_endpoint("serve", lambda row: {"out": call(row)}, [specs])
    archive.write_out(str(tmp_path), verbose=False)
    model = gd.load_model(tmp_path).signatures["serve"]
    np.testing.assert_allclose(model(**COLUMNS)["out"], expected, rtol=1e-6)
