from pathlib import Path

import pytest

import graphdsl as gd


@pytest.fixture
def table(ops):
    def fill(content, dtypes=(gd.string, gd.int64), indices=(-2, -1), **options):
        Path("words").write_bytes(content)
        handle = ops.lookup.hash_table(*dtypes)
        ops.lookup.initialize_table_from_text_file(handle, "words", *indices, **options)

    return fill


COLUMNS = {"indices": (0, 1)}


@pytest.mark.parametrize(
    ("content", "options", "expected"),
    [
        (b"a\r\nb\r\nc", {}, {}),
        (b"a\nb\na\nb\nb\n", {}, {"GD837": "'a' is on lines 1 and 3; 'b' is on lines 2, 4 and 5"}),
        (b"a\nb\na\n\n", {"vocab_size": 2}, {}),
        (b"a\na\n", {"dtypes": (gd.int64, gd.string), "indices": (-1, -2)}, {}),
        (b"a\t1\na\t1\n", COLUMNS, {}),
        (b"a\t1\na\t2\n", COLUMNS, {"GD837": "lines 1 and 2"}),
        (b"7\n07\n", {"dtypes": (gd.int64, gd.int64)}, {"GD837": "7 is on lines 1 and 2"}),
        (b"a\r\n\r\nb\r\n\r\n", {}, {"GD838": "lines 2 and 4 are blank"}),
        (b"a\n\na\n", {}, {"GD838": "line 2 is", "GD837": "lines 1 and 3"}),
        ("a\nb\n".encode("utf-8-sig"), {}, {"GD839": "line 1: a byte order mark"}),
        ("a\nb\n".encode("utf-16"), {}, {"GD839": "utf-16"}),
        (b"a\t1\nb\n", COLUMNS, {"GD840": "line 2: wanted 2 or more columns"}),
        (b"a\tone\n", COLUMNS, {"GD840": "wanted int64, found 'one'"}),
        (b"a\nb\n", {"vocab_size": 3}, {"GD840": "the file has 2 lines"}),
        (b"", {}, {"GD840": "no line"}),
        (b"version https://git-lfs.github.com/spec/v1\n", {}, {"GD836": "LFS"}),
    ],
)
def test_each_finding_is_an_error_just_if_the_initialiser_fails(
    ops, table, lint, content, options, expected
):
    table(content, **options)
    found = lint()
    assert [each.code for each in found] == list(expected)
    assert all(expected[each.code] in each.message for each in found)
    with gd.Session(ops.graph) as session:
        if any(each.severity == "error" for each in found):
            with pytest.raises(gd.errors.OpError):
                session.initialize()
        else:
            session.initialize()


def test_lines_are_counted_in_a_file_whose_blank_lines_are_forgiven(ops, lint):
    Path("words").write_text("a\n\nb\n")
    ops.lookup.vocabulary("words", blank_lines="skip")
    Path("words").write_text("a\n\nb\na\n")
    assert [each.message for each in lint()] == [
        "words: line 2: TensorFlow would fail, since the line is blank",
        "words: 'a' is on lines 1 and 4",
    ]
