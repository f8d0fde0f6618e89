import unicodedata

import pytest
from hypothesis import given
from hypothesis import strategies as st

import graphdsl as gd
from graphdsl.ops_defs.strings import Strings
from tests.support import add, assert_runs_on_blocks, evaluate, fails, plain
from tests.texts import mixed_lines


def decoded(ops, item, encoding="UTF-8", **attrs):
    node = add(ops, "UnicodeDecodeWithOffsets", item, input_encoding=encoding, **attrs)
    return plain(evaluate(list(node.outputs)))[1:]


@pytest.mark.parametrize(
    ("item", "encoding", "codes", "offsets"),
    [
        ("aé世😊".encode(), "UTF-8", [97, 0xE9, 0x4E16, 0x1F60A], [0, 1, 3, 6]),
        (b"\xe2\x82a\xed\xa0", "utf8", [0xFFFD, 97, 0xFFFD, 0xFFFD], [0, 2, 3, 4]),
        (b"\xff\xfea\0b", "UTF-16", [97, 0xFFFD], [0, 4]),
        (b"\xd8\x3d\xde\x0a\xd8\0\0b", "UTF-16-BE", [0x1F60A, 0xFFFD, 98], [0, 4, 6]),
        (b"\0\0\0a\0\x11\0\0", "UTF-32", [97, 0xFFFD], [0, 4]),
        (b"\x80\x81", "windows-1252", [0x20AC, 0x81], [0, 1]),
        (b"\x82\xa0\\\x82", "shift_jis", [0x3042, 92, 0xFFFD], [0, 2, 3]),
    ],
)
def test_decoding(ops, item, encoding, codes, offsets):
    assert decoded(ops, item, encoding) == [codes, offsets]


def test_each_string_has_its_own_byte_order(ops):
    assert decoded(ops, [b"\xff\xfea\0", b"\0b", b"\xfe\xff\0c"], "UTF-16")[0] == [97, 98, 99]


def test_what_becomes_of_malformed_text_and_controls(ops):
    how = {"replace_control_characters": True, "replacement_char": 63}
    assert decoded(ops, b"\1a\xffb", **how) == [[63, 97, 63, 98], [0, 1, 2, 3]]
    assert decoded(ops, b"\1a\xffb", errors="ignore", **how) == [[97, 98], [1, 3]]
    assert decoded(ops, b"\1", errors="strict", **how) == [[63], [0]]
    with fails("INVALID_ARGUMENT", r"wanted utf-8 text, found 'a\\\\xff' in string number 1"):
        decoded(ops, [b"ok", b"a\xff"], errors="strict")
    with fails("INVALID_ARGUMENT", "wanted utf-8"):
        evaluate(ops.strings.unicode_transcode(b"\1", "UTF-8", "UTF-8", errors="strict", **how))


@pytest.mark.parametrize("encoding", ["", "nonsense", "zlib", "unicode_escape", "a\0", b"\xff"])
def test_an_unknown_encoding(ops, encoding):
    with fails("INVALID_ARGUMENT", "input_encoding must name an encoding"):
        decoded(ops, b"a", encoding)


@pytest.mark.parametrize("encoding", ["UTF-8", "UTF-16-BE", "UTF-32-BE"])
def test_encoding(ops, encoding):
    def encoded(errors):
        codes, attrs = [97, 0x1F60A, 0xD800, -1, 0xE9], {"output_encoding": encoding}
        node = add(ops, "UnicodeEncode", codes, [0, 3, 3, 5], errors=errors, **attrs)
        return [each.decode(encoding) for each in evaluate(node.output)]

    assert encoded("replace") == ["a😊\ufffd", "", "\ufffdé"]
    assert encoded("ignore") == ["a😊", "", "é"]
    with fails("INVALID_ARGUMENT", "found 0xd800"):
        encoded("strict")
    assert evaluate(ops.strings.unicode_transcode(b"\xe9", "latin1", encoding)) == "é".encode(
        encoding
    )


def test_scripts(ops):
    codes = [*map(ord, "a м世\u0301"), 0xD800, -1, 0x110000]
    assert plain(evaluate(ops.strings.unicode_script(codes))) == [25, 0, 8, 17, 1, 103, -1, -1]


@given(
    st.lists(
        st.text("aeA\n<\u0301\u0323\u0338\u1100\u1161\u11a8가éﬁ\u0bc6\u0bbe\udc80", max_size=8)
    ),
    st.sampled_from(["NFC", "NFD", "NFKC", "NFKD"]),
)
def test_normal_forms_are_those_of_whole_strings(texts, form):
    ops = gd.Ops()
    items = [each.encode(errors="surrogateescape") for each in texts]
    found = evaluate(ops.text.normalize_utf8(ops.constant(items, gd.string), form.lower()))
    expected = [unicodedata.normalize(form, each) for each in texts]
    assert [each.decode(errors="surrogateescape") for each in found] == expected


def test_case_folding(ops):
    found = evaluate(ops.text.case_fold_utf8([["ẞ Ǆ ΛΩ", "E\xad\u0301"], [b"A\xffB", ""]]))
    assert plain(found) == [["ss dž λω".encode(), "é".encode()], [b"a\xffb", b""]]
    with fails("INVALID_ARGUMENT", "must be NFC, NFD, NFKC or NFKD"):
        ops.text.normalize_utf8("a", "NFX")


@pytest.mark.parametrize("splits_type", [gd.int32, gd.int64])
@pytest.mark.parametrize("sizes", [[1] * 6, [2, 0, 3, 1]])
def test_on_blocks(ops, sizes, splits_type):
    def body(lines):
        how = {"input_encoding": "UTF-8", "errors": "ignore", "Tsplits": splits_type}
        splits, codes, offsets = add(ops, "UnicodeDecodeWithOffsets", lines, **how).outputs
        again = add(ops, "UnicodeEncode", codes, splits, output_encoding="UTF-16-BE").output
        return splits, codes, offsets, again, ops.text.case_fold_utf8(lines)

    lines = mixed_lines(6)
    assert_runs_on_blocks(ops, body, [Strings.of(lines[:size]) for size in sizes])
    assert_runs_on_blocks(ops, body, lines)
