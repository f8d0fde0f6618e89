"""Paths, compression and text lines."""

import pickle

import pytest

import graphdsl as gd
from graphdsl.executor.formats.common import decoding
from tests.records import write_records
from tests.saved_files import COMPRESS, STORED, saved, until_error
from tests.support import assert_resumes, elements, fails

TEXT = "tea\ncafé\n\n hot milk\n"
LINES = TEXT.encode().splitlines()


def test_paths_are_literal_if_they_exist_and_else_sorted_patterns(ops, tmp_path):
    folder = tmp_path / "data [2024]"
    folder.mkdir()
    for name in ("b", "a", "[a]"):
        saved(folder, name, name)
    assert list(ops.data.from_text_lines(folder / "[a]")) == [b"[a]"]
    assert list(ops.data.from_text_lines([folder / "?", folder / "a"])) == [b"a", b"b", b"a"]
    with fails("NOT_FOUND", "no file matches"):
        ops.data.from_text_lines(folder / "*.txt")
    with fails("FAILED_PRECONDITION", "found a folder"):
        ops.data.from_text_lines(folder)


def test_each_file_has_its_own_compression(ops, tmp_path):
    for kind in COMPRESS:
        write_records(tmp_path / f"part-{kind}", [kind.encode(), b"x"], kind)
    pattern, expected = tmp_path / "part-*", [b"", b"x", b"GZIP", b"x", b"ZLIB", b"x"]
    for files in (pattern, ops.data.list_files(pattern, shuffle=False)):
        records = ops.data.from_tfrecords(files)
        assert list(pickle.loads(pickle.dumps(records))) == expected
        assert_resumes(records.handle)


@pytest.mark.parametrize("store", STORED.values(), ids=STORED)
@pytest.mark.parametrize("piece_bytes", [1, 1 << 18])
def test_any_way_to_store_lines(ops, tmp_path, monkeypatch, store, piece_bytes):
    monkeypatch.setattr(decoding, "_PIECE_BYTES", piece_bytes)
    lines = ops.data.from_text_lines(saved(tmp_path, store(TEXT)))
    assert list(pickle.loads(pickle.dumps(lines))) == LINES
    assert_resumes(lines.handle)


@pytest.mark.parametrize(
    ("content", "options", "expected"),
    [
        (TEXT.replace("\n", "\r\r\n"), {}, LINES),
        (TEXT.encode("cp1252"), {"encoding": "cp1252"}, LINES),
        (COMPRESS["GZIP"](TEXT.encode("utf-16")), {}, LINES),
        (b"\xef\xbb\xbf\xe9\n", {"encoding": "bytes"}, [b"\xef\xbb\xbf\xe9"]),
        ("80 starts as zlib may\n", {}, [b"80 starts as zlib may"]),
        ("", {}, []),
    ],
    ids=lambda _: "",
)
def test_other_files_of_lines(ops, tmp_path, content, options, expected):
    assert list(ops.data.from_text_lines(saved(tmp_path, content), **options)) == expected


@pytest.mark.parametrize(
    ("content", "options", "message"),
    [
        (TEXT.encode("cp1252"), {}, "line 2: .*encoding='cp1252'"),
        (TEXT.encode("utf-16-be"), {}, "encoding='utf-16-be'"),
        (b"\xfd7zXZ\0", {}, "compressed with xz"),
        (TEXT, {"encoding": "hex"}, "wanted an encoding"),
    ],
    ids=lambda _: "",
)
def test_what_is_no_text_is_refused(ops, tmp_path, content, options, message):
    with fails("INVALID_ARGUMENT", message):
        ops.data.from_text_lines(saved(tmp_path, content), **options)


def test_a_late_byte_of_another_encoding_is_named(tmp_path):
    path = saved(tmp_path, (b"x" * 999 + b"\n") * 100 + b"caf\xe9\n")
    found, error = until_error(lambda: gd.Ops().data.from_text_lines(path))
    assert len(found) == 100
    assert "line 101 at byte 100000: wanted utf-8 text" in error.message


def test_the_bare_op_keeps_what_tensorflow_gives(ops, tmp_path):
    path = saved(tmp_path, "\ufeffa\rb\n")
    assert elements(ops.data.text_line_dataset(str(path), "", 0)) == [("\ufeffab".encode(),)]
