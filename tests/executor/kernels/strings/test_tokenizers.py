"""The ops of tensorflow-text that split, cut into pieces and trim."""

import sys
from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import graphdsl as gd
from graphdsl.ops_defs.strings import Strings
from tests.support import add, assert_runs_on_blocks, evaluate, fails, plain
from tests.texts import PIECES, mixed_lines, sentencepiece_model
from tools.fuzz.text_models import normalizer_model, wordpiece_model

WORDPIECE = {
    "suffix_indicator": "##",
    "max_bytes_per_word": 12,
    "use_unknown_token": True,
    "unknown_token": "[UNK]",
}


def run(ops, op, *inputs, **attrs):
    return plain(evaluate(list(add(ops, op, *inputs, **attrs).outputs)))


def table_of(ops, pieces=PIECES):
    return ops.lookup.static_table(pieces, list(range(len(pieces))), -1).handle


def test_regex_split(ops):
    found = run(ops, "RegexSplitWithOffsets", ["a, b\0c", "", b"\xff,"], r"(\s|,)", ",")
    assert found == [
        [b"a", b",", b"b", b"\xff", b","],
        [0, 1, 3, 0, 1],
        [1, 2, 4, 1, 2],
        [0, 3, 3, 5],
    ]
    assert run(ops, "RegexSplitWithOffsets", ["1<2>3"], r"<(\d)>", r"\d")[0] == [b"1<", b"2", b"3"]
    assert run(ops, "RegexSplitWithOffsets", ["a b"], r"\s", "")[0] == [b"a b"]
    with fails("INVALID_ARGUMENT", "must take at least one character"):
        run(ops, "RegexSplitWithOffsets", ["a b"], r"(\s*)", "")


def test_whitespace_keeps_part_of_a_wide_space_as_tensorflow_text_does(ops):
    bits = np.packbits(np.isin(np.arange(168), [0x20, 0xA0]), bitorder="little").tobytes()
    found = run(ops, "TFText>WhitespaceTokenizeWithOffsetsV2", [" a\xa0é ", ""], bits)
    assert found == [[b"a\xc2", "é".encode()], [0, 2, 2], [1, 4], [3, 6]]


def test_scripts(ops):
    codes = list(map(ord, "ab . ,мир c"))
    values, inner, *rest = run(ops, "UnicodeScriptTokenizeWithOffsets", codes, [0, 8, 8, 11])
    words = ["".join(map(chr, each)) for each in np.split(values, inner[1:-1])]
    assert words == ["ab", ".,", "ми", "р", "c"]  # noqa: RUF001
    assert rest == [[0, 3, 6, 0, 2], [2, 6, 8, 1, 3], [0, 3, 3, 5]]


@pytest.mark.parametrize(
    ("word", "attrs", "pieces", "ends"),
    [
        ("unbelievable", {}, "un ##believ ##able", [2, 8, 12]),
        ("abcd", {}, "abc ##d", [3, 4]),
        ("abcd", {"max_chars_per_token": 1}, "a ##b ##c ##d", [1, 2, 3, 4]),
        ("a世b", {}, "[UNK]", [5]),
        ("a世b", {"use_unknown_token": False}, "a世b", [5]),
        ("a世b", {"split_unknown_characters": True}, "a ##[UNK] ##b", [1, 4, 5]),
        ("a" + "b" * 12, {}, "[UNK]", [5]),
        ("", {}, "", []),
    ],
)
def test_wordpiece(ops, word, attrs, pieces, ends):
    found = run(ops, "WordpieceTokenizeWithOffsets", [word], table_of(ops), **WORDPIECE | attrs)
    assert (b" ".join(found[0]).decode(), found[1], found[3]) == (pieces, [len(ends)], ends)


def test_wordpiece_follows_a_table_that_changes(ops):
    table = ops.lookup.mutable_table(gd.string, gd.int64, -1)
    pieces = add(ops, "WordpieceTokenizeWithOffsets", ["ab"], table.handle, **WORDPIECE).outputs[0]
    with gd.Session(ops.graph) as session:
        assert plain(session.run(pieces)) == [b"[UNK]"]
        session.run(table.insert(["a", "##b"], [0, 1]))
        assert plain(session.run(pieces)) == [b"a", b"##b"]


def test_fast_wordpiece(ops):
    lines = ["abb abc.ac", "b a" + "b" * 8, "##"]
    pieces, ids, splits, starts, ends = plain(
        evaluate(ops.text.fast_wordpiece_tokenize_with_offsets(lines, wordpiece_model(True)))
    )
    assert b" ".join(pieces) == b"a ##b ##b abc . a ##c [UNK] [UNK] [UNK]"
    assert (ids, splits) == ([1, 3, 3, 2, 5, 1, 4, 0, 0, 0], [0, 7, 9, 10])
    assert (starts, ends) == ([0, 1, 2, 4, 7, 8, 9, 0, 2, 0], [1, 2, 3, 7, 8, 9, 10, 1, 11, 2])
    words = ops.text.fast_wordpiece_tokenize_with_offsets(["ab", "", "a b"], wordpiece_model(False))
    assert plain(evaluate(words))[1:3] == ([1, 3, 0], [0, 2, 2, 3])


def test_fast_normalizer(ops):
    model = normalizer_model({"É": "e", "a": "xy"})
    found = evaluate(ops.text.fast_bert_normalize(["Éa\0b", b"\xff"], model, get_offsets=True))
    assert plain(found) == ([b"exyb", b"\xff"], [0, 2, 2, 4, 5, 0, 1], [0, 5, 7])


@pytest.mark.parametrize("size", [0, 3, 40, 5000])
def test_a_cut_model_is_an_error(ops, size):
    with fails("INVALID_ARGUMENT", "wp_model is cut or damaged"):
        evaluate(ops.text.fast_wordpiece_tokenize_with_offsets(["a"], wordpiece_model(True)[:size]))


@given(st.lists(st.integers(0, 6), min_size=1, max_size=4), st.integers(-1, 20))
def test_trimming_takes_one_of_each_in_turn(lengths, budget):
    turns = sorted((place, index) for index, size in enumerate(lengths) for place in range(size))
    taken = [index for _, index in turns[: max(budget, 0)]]
    values, splits = [np.arange(size) for size in lengths], [[0, size] for size in lengths]
    found = run(gd.Ops(), "TFText>RoundRobinTrim", budget, values, splits)
    assert found[: len(lengths)] == [list(range(taken.count(i))) for i in range(len(lengths))]


def test_sentencepiece_gives_what_its_package_does(ops):
    model = sentencepiece_model()
    processor = pytest.importorskip("sentencepiece").SentencePieceProcessor(model_proto=model)
    handle, lines = (
        add(ops, "SentencepieceOp", model=model).output,
        ["the cat", "", "hello é" * 400],
    )
    for size in 0, 2, 3:  # the last is long enough for one call on the list
        given = ops.constant(lines[:size], gd.string)
        ids, splits = run(ops, "SentencepieceTokenizeOp", handle, given, 0, 1.0, True, True, True)
        rows = [[2, *processor.Encode(line)[::-1], 1] for line in lines[:size]]
        assert [ids[start:end] for start, end in pairwise(splits)] == rows
    [text] = run(ops, "SentencepieceDetokenizeOp", handle, ids, splits, True, True, True)
    assert text[:2] == [b"the cat", b""]
    with fails("OUT_OF_RANGE", "but is given 99"):
        run(ops, "SentencepieceIdToStringOp", handle, [99])


def test_sentencepiece_names_its_extra(ops, monkeypatch):
    monkeypatch.setitem(sys.modules, "sentencepiece", None)
    with fails("UNIMPLEMENTED", "its extra `text`"):
        run(ops, "SentencepieceVocabSizeOp", add(ops, "SentencepieceOp", model=b"a").output)


@pytest.mark.parametrize("sizes", [[3, 3, 3], [2, 0, 5, 1]])
def test_on_blocks(ops, sizes):
    table = ops.lookup.mutable_table(gd.string, gd.int64, -1).handle
    model = add(ops, "SentencepieceOp", model=sentencepiece_model()).output

    def body(lines):
        def outputs(op, *inputs, **attrs):
            results.extend(node := add(ops, op, *inputs, **attrs).outputs)
            return node

        results, marks = [], (False, True, False)
        words, *_, splits = outputs("RegexSplitWithOffsets", lines, r"(\s+|\pP)", r"\pP")
        outputs("TFText>WhitespaceTokenizeWithOffsetsV2", lines, bytes(4) + b"\1")
        for rows in "row_splits", "row_lengths":
            attrs = {**WORDPIECE, "output_row_partition_type": rows}
            attrs["split_unknown_characters"] = True
            outputs("WordpieceTokenizeWithOffsets", words, table, **attrs)
        outputs("FastWordpieceTokenizeWithOffsets", lines, wordpiece_model(True))
        for offsets in False, True:
            outputs("FastBertNormalize", lines, normalizer_model({"a": ""}), get_offsets=offsets)
        codes = outputs("UnicodeDecode", lines, input_encoding="UTF-8")[::-1]
        outputs("UnicodeScriptTokenizeWithOffsets", *codes)
        how = {"out_type": gd.string}
        pieces = outputs("SentencepieceTokenizeOp", model, lines, 0, 1.0, *marks, **how)
        outputs("SentencepieceDetokenizeOp", model, *pieces, *marks)
        outputs("SentencepieceStringToIdOp", model, pieces[0])
        outputs("TFText>RoundRobinTrim", 7, [words, pieces[0]], [splits, pieces[1]])
        outputs("Fingerprint", lines, "farmhash64")
        return results

    lines = [Strings.of(mixed_lines(size, seed)) for seed, size in enumerate(sizes)]
    assert_runs_on_blocks(ops, body, lines)
