"""`ops.text` gives what tensorflow-text's classes give, also on the files of public models."""

import random
from itertools import pairwise
from pathlib import Path

import pytest

import graphdsl as gd
from tests.peer import TensorFlowSession, assert_same
from tests.texts import PIECES, mixed_lines

pytestmark = pytest.mark.peer
FILES = Path(__file__).parents[3] / "build" / "tokenizers"


@pytest.fixture(autouse=True)
def text():
    return pytest.importorskip("tensorflow_text")


def public(name):
    if not (FILES / name).exists():
        pytest.skip("run `make tokenizers` first")
    return FILES / name


def ours(ops, *tensors):
    with gd.Session(ops.graph) as session:
        return [x.to_list() if hasattr(x, "to_list") else x.tolist() for x in session.run(tensors)]


def theirs(*tensors):
    return list(map(nested_lists, tensors))


def nested_lists(tensor):
    """TensorFlow's own `to_list` runs an op for each row."""
    if not hasattr(tensor, "row_splits"):
        return tensor.numpy().tolist()
    values = nested_lists(tensor.values)
    return [values[start:end] for start, end in pairwise(tensor.row_splits.numpy().tolist())]


def many_lines():
    """10,000 lines: awkward text, mixed with words made of BERT's own pieces."""
    rng, pieces = random.Random(0), public("vocab.txt").read_bytes().split()

    def word():
        made = rng.choice(pieces) + b"".join(rng.choices(pieces, k=rng.randrange(2)))
        return rng.choice([bytes, bytes.title, bytes.upper])(made.replace(b"##", b""))

    return [b" ".join([word(), line, word(), word()]) for line in mixed_lines(10_000, most=12)]


def equal_rows(found, expected):
    return sum(a == b for a, b in zip(found, expected, strict=True))


def test_bert_base_uncased(ops, text):
    lines, path = many_lines(), public("vocab.txt")
    mine, other = (
        make(str(path), lower_case=True) for make in (ops.text.bert_tokenizer, text.BertTokenizer)
    )
    tokens, expected = mine.tokenize_with_offsets(lines), other.tokenize_with_offsets(lines)
    found = ours(ops, *tokens, mine.detokenize(tokens.tokens.merge_dims(-2, -1)))
    wanted = theirs(*expected, other.detokenize(expected[0].merge_dims(-2, -1)))
    assert list(map(equal_rows, found, wanted)) == [10_000] * 4


def test_t5_small(ops, text):
    lines, path = many_lines(), public("spiece.model")
    mine = ops.text.sentencepiece_tokenizer(path, add_eos=True)
    other = text.SentencepieceTokenizer(path.read_bytes(), add_eos=True)
    tokens, expected = mine.tokenize(lines), other.tokenize(lines)
    found = ours(ops, tokens, mine.detokenize(tokens))
    wanted = theirs(expected, other.detokenize(expected))
    assert list(map(equal_rows, found, wanted)) == [10_000] * 2


@pytest.mark.parametrize(
    "options",
    [
        {"keep_whitespace": True, "preserve_unused_token": True, "normalization_form": "NFKC"},
        {"max_bytes_per_word": 6, "max_chars_per_token": 2, "split_unknown_characters": True},
        {"unknown_token": None, "lower_case": True},
    ],
)
def test_the_options_of_bert(ops, text, tmp_path, options):
    (path := tmp_path / "vocab.txt").write_text("\n".join(PIECES), encoding="utf-8")
    lines = mixed_lines(500)
    found = ops.text.bert_tokenizer(path, **options).tokenize_with_offsets(lines)
    expected = text.BertTokenizer(str(path), **options).tokenize_with_offsets(lines)
    assert ours(ops, *found) == theirs(*expected)


@pytest.mark.parametrize("keep_whitespace", [False, True])
def test_scripts(ops, text, keep_whitespace):
    lines = [line for line in mixed_lines(500) if line]  # an empty one upsets their offsets
    found = ops.text.unicode_script_tokenizer(keep_whitespace).tokenize_with_offsets(lines)
    expected = text.UnicodeScriptTokenizer(keep_whitespace).tokenize_with_offsets(lines)
    assert ours(ops, *found) == theirs(*expected)


def test_model_inputs_and_that_tensorflow_runs_our_graph(ops, text):
    tf, rng = pytest.importorskip("tensorflow"), random.Random(0)
    rows = [[rng.choices(range(99), k=rng.randrange(9)) for _ in range(40)] for _ in range(3)]

    def inputs(group, trimmer, constant):
        joined, types = group.combine_segments(trimmer(10).trim(list(map(constant, rows))), 1, 2)
        return joined, types, *group.pad_model_inputs(joined, 12)

    for mine, other in [
        (ops.text.round_robin_trimmer, text.RoundRobinTrimmer),
        (ops.text.waterfall_trimmer, text.WaterfallTrimmer),
    ]:
        found = inputs(ops.text, mine, ops.ragged.constant)
        assert ours(ops, *found) == theirs(*inputs(text, other, tf.ragged.constant))
    words = ops.text.whitespace_tokenizer().tokenize(mixed_lines(50))
    results = [words, ops.strings.unicode_split(words), *ops.text.pack_sequences(found[0], 16)]
    with gd.Session(ops.graph) as session:
        assert_same(session.run(results), TensorFlowSession(ops.graph).run(results))
