import numpy as np
import pytest

import graphdsl as gd
from graphdsl.fitting import passes
from tests.support import evaluate, fails

IMAGES = np.random.default_rng(0).integers(0, 256, (50, 2, 4, 3), np.uint8)


@pytest.fixture(autouse=True)
def small_chunks(monkeypatch):
    monkeypatch.setattr(passes, "_CHUNK_ENTRIES", 200)


@pytest.mark.parametrize(
    ("batch", "axis", "reduced"),
    [(None, -1, (0, 1, 2)), (8, -1, (0, 1, 2)), (8, None, None), (None, 0, (0, 2, 3))],
)
def test_the_moments_are_numpy_s(ops, batch, axis, reduced):
    images = ops.data.from_tensor_slices(IMAGES)
    moments = gd.fit_moments(images.batch(batch) if batch else images, axis)
    mean, deviation = IMAGES.mean(reduced, keepdims=True), IMAGES.std(reduced, keepdims=True)
    np.testing.assert_allclose(moments.mean.ravel(), mean.ravel())
    assert moments.count == IMAGES.size // mean.size
    normalized = evaluate(moments.normalize(ops.constant(IMAGES)))
    np.testing.assert_allclose(normalized, (IMAGES - mean) / deviation, atol=1e-5)
    assert normalized.dtype == np.float32


def test_a_batch_of_scalars_has_one_mean_but_a_vector_several(ops):
    batches = ops.data.from_tensor_slices({"a": [1, 3, 5, 7], "b": [2.0] * 4}).batch(2, True)
    nodes = len(ops.graph.nodes)
    fitted = gd.fit_moments(batches.prefetch())
    assert len(ops.graph.nodes) <= nodes + 2  # those of the prefetch
    assert (fitted["a"].mean.tolist(), fitted["a"].variance.tolist()) == (4, 5)
    assert evaluate(fitted["b"].normalize(ops.constant(2.0))) == 0
    vectors = ops.data.from_tensor_slices([[1, 3], [5, 7]]).batch(2).unbatch()
    assert gd.fit_moments(vectors).mean.tolist() == [3, 5]


def test_a_small_spread_of_large_numbers(ops):
    stamps = 1_700_000_000_000 + np.arange(1000) % 2
    moments = gd.fit_moments(ops.data.from_tensor_slices(stamps))
    np.testing.assert_allclose(moments.variance, 0.25, rtol=1e-3)
    np.testing.assert_allclose(evaluate(moments.normalize(ops.constant(stamps[:2]))), [-1, 1], 1e-2)


def test_ragged_rows(ops):
    ragged = ops.ragged.constant([[1.0, 3.0], [], [1.0], [3.0]])
    rows = ops.data.from_tensor_slices(ragged)
    for dataset in (rows, rows.batch(3)):
        normalized = evaluate(gd.fit_moments(dataset).normalize(ragged))
        assert normalized.to_list() == [[-1, 1], [], [-1], [1]]


@pytest.mark.peer
def test_keras_agrees(ops):
    tf = pytest.importorskip("tensorflow")
    layer = tf.keras.layers.Normalization()
    layer.adapt(IMAGES.astype(np.float32))
    ours = gd.fit_moments(ops.data.from_tensor_slices(IMAGES)).normalize(ops.constant(IMAGES))
    np.testing.assert_allclose(evaluate(ours), layer(IMAGES), atol=1e-4)


@pytest.mark.parametrize(
    ("dataset", "message"),
    [
        (lambda data: data.from_tensors({"x": [1.0, np.nan]}), r"\['x'\]: some values are NaN"),
        (lambda data: data.from_tensors("1"), "wanted dense or ragged numbers"),
        (lambda data: data.range(0), "holds no number"),
        (lambda data: data.from_list([[[1]], [[1, 2]]]), "pass axis=None"),
    ],
)
def test_mistakes(ops, dataset, message):
    with fails("INVALID_ARGUMENT", message):
        gd.fit_moments(dataset(ops.data))


def test_several_axes_are_refused(ops):
    with fails("INVALID_ARGUMENT", "axis must be one int or None"):
        gd.fit_moments(ops.data.from_tensors([[1.0]]), axis=(0, 1))
