import json

import numpy as np
import pytest

from tests.support import fails, plain

LABELS = np.random.default_rng(0).choice(3, 3000, p=[0.6, 0.3, 0.1])


def resampled(source, target, **options):
    rows = source.from_tensor_slices((np.arange(len(LABELS)), LABELS))
    return rows.rejection_resample(lambda _, label: label, target, seed=7, **options)


@pytest.mark.parametrize("initial", [None, [0.6, 0.3, 0.1], [6, 3, 1]])
def test_the_classes_get_their_shares_and_no_element_comes_twice(ops, initial):
    balanced = resampled(ops.data, [0.25, 0.5, 0.25], initial_dist=initial)
    ((classes, (numbers, labels)),) = balanced.batch(len(LABELS))
    assert (classes == labels).all() and (LABELS[numbers] == labels).all()
    assert (np.diff(numbers) > 0).all()
    np.testing.assert_allclose(np.bincount(labels) / len(labels), [0.25, 0.5, 0.25], atol=0.04)
    assert (labels == 2).sum() > 0.95 * (LABELS == 2).sum()


def test_it_resumes(ops):
    batches = iter(resampled(ops.data, [1, 1, 1]).batch(50))
    next(batches)
    state = json.dumps(batches.get_state())
    again = iter(resampled(ops.data, [1, 1, 1]).batch(50))
    again.set_state(json.loads(state))
    assert plain(next(again)) == plain(next(batches))


def test_a_dict_stays_whole(ops):
    rows = ops.data.from_tensor_slices({"label": [0, 1, 0]})
    kept = rows.rejection_resample(lambda row: row["label"], [0, 1], [2, 1])
    assert list(kept) == [(1, {"label": 1})]


@pytest.mark.peer
@pytest.mark.parametrize(
    ("target", "allow_repeats"),
    [([0.25, 0.5, 0.25], True), ([0.6, 0.3, 0.1], True), ([0.5, 0.0, 0.5], False)],
)
def test_tensorflow_s_elements(ops, target, allow_repeats):
    """TensorFlow, too, makes no second pass where a class is to be dropped whole."""
    tf, initial = pytest.importorskip("tensorflow"), [0.6, 0.3, 0.1]
    theirs = resampled(tf.data.Dataset, target, initial_dist=initial).as_numpy_iterator()
    ours = resampled(ops.data, target, initial_dist=initial, allow_repeats=allow_repeats)
    assert list(ours) == list(theirs)


@pytest.mark.parametrize(
    ("target", "options", "message"),
    [
        ([1, -1, 1], {}, "no negative number"),
        ([0, 0, 0], {}, "not only zeros"),
        ([1, 1, 1], {"initial_dist": [1, 1]}, "shapes of initial_dist and target_dist"),
        ([1, 1, 1], {"initial_dist": [1, 1, 0]}, "a class that initial_dist lacks"),
        ([1, 1, 1], {"allow_repeats": True}, "needs initial_dist"),
        ([1, 1], {}, "2"),
    ],
)
def test_mistakes(ops, target, options, message):
    with fails("INVALID_ARGUMENT", message):
        list(resampled(ops.data, target, **options))


def test_a_class_is_one_integer(ops):
    with fails("INVALID_ARGUMENT", "resample before you batch"):
        ops.data.range(4).batch(2).rejection_resample(lambda labels: labels, [1, 1])
