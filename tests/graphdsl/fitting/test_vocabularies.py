import pickle

import pytest

import graphdsl as gd
from tests.support import evaluate, fails, plain

LINES = ["the cat sat", "the dog sat down", "", "a dog and the cat"]


@pytest.fixture
def lines(ops):
    return ops.data.from_tensor_slices(LINES)


def test_the_most_common_tokens_get_the_first_ids(ops, lines):
    vocabulary = gd.fit_vocabulary(lines.map(ops.strings.split), 5, reserved=[""])
    assert vocabulary.tokens == [b"", b"[UNK]", b"the", b"sat", b"dog"]
    assert vocabulary.counts == [0, 5, 3, 2, 2]
    assert evaluate(vocabulary.size()) == len(vocabulary) == 5
    ids = lines.take(2).map(lambda line: vocabulary.lookup(ops.strings.split(line)))
    assert plain(list(pickle.loads(pickle.dumps(ids)))) == [[2, 1, 3], [2, 4, 3, 1]]


@pytest.mark.parametrize(
    "arranged",
    [
        lambda words: words,
        lambda words: words.unbatch(),
        lambda words: words.ragged_batch(3),
        lambda words: words.sparse_batch(3, [None]),
        lambda words: words.padded_batch(3),
    ],
)
def test_any_layout_counts_alike(ops, lines, arranged):
    words = arranged(lines.map(ops.strings.split))
    vocabulary = gd.fit_vocabulary(words, min_count=2, reserved=[""], unknown="?")
    assert vocabulary.tokens == [b"", b"?", b"the", b"sat", b"dog", b"cat"]


def test_one_pass_fits_every_column(ops):
    passes = []

    def rows():
        passes.append(None)
        yield from [{"city": "Oslo", "zip": 7}, {"city": "Rome", "zip": 7}]

    specs = {"city": gd.TensorSpec(gd.string), "zip": gd.TensorSpec(gd.int32)}
    fitted = gd.fit_vocabulary(ops.data.from_generator(rows, specs))
    assert (fitted["city"].tokens, fitted["zip"].tokens) == ([b"[UNK]", b"Rome", b"Oslo"], [-1, 7])
    assert evaluate(fitted["zip"].lookup(ops.constant([7, 8], gd.int32))).tolist() == [1, 0]
    assert len(passes) == 1


@pytest.mark.peer
def test_the_ids_are_those_of_keras(ops, lines):
    tf = pytest.importorskip("tensorflow")
    layer = tf.keras.layers.TextVectorization(max_tokens=8)
    layer.adapt(LINES)
    ours = gd.fit_vocabulary(lines.map(ops.strings.split), 8, reserved=[""])
    assert [token.decode() for token in ours.tokens] == layer.get_vocabulary()


@pytest.mark.parametrize(
    ("fit", "message"),
    [
        (lambda lines: gd.fit_vocabulary(LINES), "wanted a Dataset"),
        (lambda lines: gd.fit_vocabulary(lines.repeat()), "never ends"),
        (lambda lines: gd.fit_vocabulary(lines.take(0)), "holds no token"),
        (lambda lines: gd.fit_vocabulary(lines.window(2)), "wanted tensors"),
        (lambda lines: gd.fit_vocabulary(lines.map(lambda _: {"x": 0.5})), r"\['x'\]: tokens are"),
        (lambda lines: gd.fit_vocabulary(lines, 2, reserved=[""]), "max_tokens must be"),
        (lambda lines: gd.fit_vocabulary(lines, reserved="<pad>"), "list of tokens"),
        (lambda lines: gd.fit_vocabulary(lines, reserved=["[UNK]"]), "must differ"),
    ],
)
def test_mistakes(lines, fit, message):
    with fails("INVALID_ARGUMENT", message):
        fit(lines)
