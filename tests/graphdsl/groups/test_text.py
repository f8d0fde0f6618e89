import pickle

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import graphdsl as gd
from tests.support import TUNINGS, evaluate, fails, plain
from tests.texts import PIECES, sentencepiece_model


def lists(*tensors):
    values = evaluate(list(tensors))
    found = [x.to_list() if isinstance(x, gd.RaggedValue) else plain(x) for x in values]
    return found if len(found) > 1 else found[0]


def ids(text):
    return [PIECES.index(piece) for piece in text.split()]


@pytest.fixture(params=[("utf-8", "\n"), ("utf-8-sig", "\r\n"), ("utf-16", "\r\n")])
def vocab(request, tmp_path):
    encoding, newline = request.param
    (path := tmp_path / "vocab.txt").write_bytes(newline.join(PIECES).encode(encoding))
    return path


def test_bert(ops, vocab):
    bert = ops.text.bert_tokenizer(vocab, lower_case=True)
    tokens, starts, ends = bert.tokenize_with_offsets(["WATCHING\0Café, 世 xyz", ""])
    words = "watch ##ing", "cafe", ",", "世", "[UNK]"
    assert lists(tokens, starts[0], ends[0]) == [
        [list(map(ids, words)), []],
        [[0, 5], [9], [13], [15], [19]],
        [[5, 8], [13], [14], [18], [22]],
    ]
    spelled = [b"watching", b"cafe", b",", "世".encode(), b"[UNK]"]
    assert lists(bert.detokenize(tokens.merge_dims(-2, -1))) == [spelled, []]
    assert lists(bert.tokenize("played"), bert.detokenize([999]), bert.vocab_size()) == [
        [ids("play ##ed")],
        [b"[UNK]"],
        len(PIECES) + 1,
    ]


def test_wordpiece_from_a_table(ops):
    table = ops.lookup.static_table(["a", "+b"], [5, 9], -1)
    how = {"suffix_indicator": "+", "unknown_token": None}
    pieces = ops.text.wordpiece_tokenizer(table, token_out_type=gd.string, **how)
    assert lists(pieces.tokenize([["ab", "c"]])) == [[[b"a", b"+b"], [b"c"]]]
    assert lists(pieces.detokenize([[5, 9, 5]])) == [[b"ab", b"a"]]
    with fails("INVALID_ARGUMENT", "must be a path, or a table"):
        ops.text.wordpiece_tokenizer(["a"])
    with fails("INVALID_ARGUMENT", "must be int32, int64 or string"):
        ops.text.wordpiece_tokenizer(table, token_out_type=gd.float32)


def test_splitters_lose_no_byte_and_leave_no_part_of_a_space(ops):
    spaces = ops.text.whitespace_tokenizer().tokenize_with_offsets("a\u3000b\xa0\0c ")
    assert lists(*spaces) == [[b"a", b"b", b"\0c"], [0, 4, 7], [1, 5, 9]]
    assert lists(ops.text.regex_split(["a\0b, c"], r",|\s", ",")) == [[b"a\0b", b",", b"c"]]
    scripts = ops.text.unicode_script_tokenizer().tokenize_with_offsets(["", "é世界 a!", "ж"])
    assert lists(*scripts) == [
        [[], [each.encode() for each in ("é", "世界", "a", "!")], ["ж".encode()]],
        [[], [0, 2, 9, 10], [0]],
        [[], [2, 8, 10, 11], [2]],
    ]


def test_ragged_text(ops):
    words = ops.ragged.constant([["A", "ﬁ", "c"], []])
    assert lists(ops.text.ngrams(ops.text.case_fold_utf8(words), 2)) == [[b"a fi", b"fi c"], []]


@pytest.fixture
def spiece(tmp_path):
    (path := tmp_path / "spiece.model").write_bytes(sentencepiece_model(bos_id=-1))
    return path


def test_sentencepiece(ops, spiece):
    tokenizer, lines = ops.text.sentencepiece_tokenizer(spiece, add_eos=True), ["the cat", ""]
    tokens = tokenizer.tokenize(lines)
    pieces = ops.text.sentencepiece_tokenizer(spiece.read_bytes(), gd.string).tokenize(lines)
    assert lists(tokenizer.id_to_string(tokens)) == [[*row, b"</s>"] for row in lists(pieces)]
    assert lists(tokenizer.string_to_id(pieces)) == lists(tokens[:, :-1])
    padded = ops.cast(tokens.to_tensor(2), gd.int64)
    assert (
        lists(tokenizer.detokenize(tokens), tokenizer.detokenize(padded)) == [[b"the cat", b""]] * 2
    )
    sampler = ops.text.sentencepiece_tokenizer(spiece, nbest_size=-1, alpha=0.0)
    sampled = sampler.tokenize(["the cat watches"] * 60)
    rows, texts = lists(sampled, sampler.detokenize(sampled))
    assert set(texts) == {b"the cat watches"} and len(set(map(tuple, rows))) > 1


def test_the_path_of_a_model_is_taken_as_any_other(ops, spiece, monkeypatch):
    for variable in "HOME", "USERPROFILE":
        monkeypatch.setenv(variable, str(spiece.parent))
    by_tilde, by_path = map(ops.text.sentencepiece_tokenizer, ["~/spiece.model", spiece])
    assert lists(by_tilde.tokenize(["the cat"])) == lists(by_path.tokenize(["the cat"]))
    with fails("INVALID_ARGUMENT", "wanted a model's path or its bytes, found None"):
        ops.text.sentencepiece_tokenizer(None)


def test_what_a_model_cannot_do_is_an_error(ops, spiece):
    by_pairs = sentencepiece_model(model_type="bpe")
    for model, how in (
        (spiece, {"nbest_size": 600}),
        (by_pairs, {"nbest_size": 2, "return_nbest": True}),
    ):
        with fails("INTERNAL", "the model cannot"):
            evaluate(ops.text.sentencepiece_tokenizer(model, **how).tokenize(["the cat"]))


def test_a_bad_model_file_is_named(ops, spiece):
    with fails("INVALID_ARGUMENT", "spiece.model: the model has no bos piece"):
        ops.text.sentencepiece_tokenizer(spiece, add_bos=True)
    whole = spiece.read_bytes()
    for size in range(len(whole)):
        with fails("DATA_LOSS", "wanted a whole SentencePiece model"):
            ops.text.sentencepiece_tokenizer(whole[:size])
    spiece.write_text("[PAD]\n[UNK]\n")
    with fails("DATA_LOSS", "spiece.model: wanted a whole"):
        ops.text.sentencepiece_tokenizer(spiece)


def test_tokenizers_in_a_dataset(ops, vocab, spiece):
    bert, pieces = ops.text.bert_tokenizer(vocab), ops.text.sentencepiece_tokenizer(spiece)
    lines = ["the cat", "", "unbelievable play"] * 5

    def both(line):
        return bert.tokenize(line).merge_dims(0, 1), pieces.tokenize(line)

    expected = [tuple(lists(*both(line))) for line in lines[:3]] * 5
    dataset = ops.data.from_tensor_slices(lines).map(both)
    for tuning in TUNINGS:
        assert plain(list(gd.iterate(ops.graph, dataset.handle, tuning=tuning))) == expected
    spiece.unlink()
    assert plain(list(pickle.loads(pickle.dumps(dataset)))) == expected


def test_from_segments_to_a_models_inputs(ops):
    a, b = ops.ragged.constant([[1, 2, 3, 4], []]), ops.ragged.constant([[5, 6, 7], [8]])
    by_turns = ops.text.round_robin_trimmer(5).trim([a, b])
    assert lists(*by_turns) == [[[1, 2, 3], []], [[5, 6], [8]]]
    assert lists(*ops.text.waterfall_trimmer(5).trim([a, b])) == [[[1, 2, 3, 4], []], [[5], [8]]]
    joined, types = ops.text.combine_segments(by_turns, 101, 102)
    assert lists(joined) == [[101, 1, 2, 3, 102, 5, 6, 102], [101, 102, 8, 102]]
    assert lists(types) == [[0, 0, 0, 0, 0, 1, 1, 1], [0, 0, 1, 1]]
    assert lists(*ops.text.concatenate_segments([b, [[9], [9]]])) == [
        [[5, 6, 7, 9], [8, 9]],
        [[0, 0, 0, 1], [0, 1]],
    ]
    padded, mask = ops.text.pad_model_inputs(joined, 5, -1)
    assert padded.shape[1] == 5
    assert lists(padded, mask) == [
        [[101, 1, 2, 3, 102], [101, 102, 8, 102, -1]],
        [[1] * 5, [1, 1, 1, 1, 0]],
    ]


def test_a_vector_is_one_row(ops):
    trimmed = ops.text.round_robin_trimmer(ops.constant(3)).trim([[1, 2, 3], [4, 5]])
    joined, _ = ops.text.combine_segments(trimmed, 8, 9)
    padded = ops.text.pad_model_inputs(joined, ops.constant(7))
    assert lists(*padded) == [[8, 1, 2, 9, 4, 9, 0], [1] * 6 + [0]]
    assert lists(*ops.text.pad_model_inputs(["a"], 2, "-")) == [[b"a", b"-"], [1, 0]]


def test_segments_that_do_not_fit(ops):
    with fails("INVALID_ARGUMENT", "numbers of rows must be equal"):
        ops.text.combine_segments([[[1]], [[1], [2]]], 8, 9)
    with fails("INVALID_ARGUMENT", "merge_dims"):
        ops.text.combine_segments([ops.ragged.constant([[[1]]])], 8, 9)


@pytest.fixture(scope="module")
def pack():
    ops = gd.Ops()
    rows = ops.ragged.placeholder(gd.int32)
    packed = ops.text.pack_sequences(rows, 5)
    with gd.Session(ops.graph) as session:
        yield lambda given: plain(list(session.run(packed, {rows: given})))


@settings(max_examples=100)
@given(st.lists(st.lists(st.integers(0, 9), max_size=12), max_size=14))
def test_packing_is_greedy_and_loses_nothing(pack, sequences):
    rows = []
    for piece in [each[at : at + 5] for each in sequences for at in range(0, len(each), 5)]:
        if not rows or len(rows[-1]) + len(piece) > 5:
            rows.append([])
        number = rows[-1][-1][1] + 1 if rows[-1] else 1
        rows[-1] += [(token, number, place) for place, token in enumerate(piece)]
    padded = [row + [(0, 0, 0)] * (5 - len(row)) for row in rows]
    assert pack(sequences) == [[[x[part] for x in row] for row in padded] for part in range(3)]
