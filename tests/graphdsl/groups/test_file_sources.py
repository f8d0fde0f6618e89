"""Paths, compression and text lines."""

import bz2
import io
import lzma
import pickle
import tarfile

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
    assert list(ops.data.from_text_lines(folder)) == [b"[a]", b"a", b"b"]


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


def tarred(content):
    with tarfile.open(fileobj=(whole := io.BytesIO()), mode="w") as archive:
        entry = tarfile.TarInfo("a")
        entry.size = len(content)
        archive.addfile(entry, io.BytesIO(content))
    return whole.getvalue()


@pytest.mark.parametrize(
    ("content", "name"),
    [
        (bz2.compress(b"a\n", 1), "bzip2"),
        (lzma.compress(b"a\n"), "xz"),
        (lzma.compress(b"a\n", lzma.FORMAT_ALONE), "lzma"),
        (b"\x28\xb5\x2f\xfd\0\0", "zstd"),
        (tarred(b"a\n"), "tar archive"),
        (b"\x89HDF\r\n\x1a\n", "HDF5"),
    ],
    ids=lambda _: "",
)
def test_another_format_is_named_by_every_reader(ops, tmp_path, content, name):
    for read in (
        lambda path: ops.data.from_tfrecords(path, on_corrupt="skip"),
        lambda path: ops.data.from_fixed_length_records(path, 1),
        ops.data.from_text_lines,
        ops.data.from_csv,
        ops.lookup.vocabulary,
        gd.load_model,
    ):
        with fails("INVALID_ARGUMENT", name):
            read(saved(tmp_path, content))


def test_a_files_name_stays_text_in_warnings_logs_and_errors(ops, tmp_path, caplog):
    path = saved(tmp_path, COMPRESS["GZIP"](b"no record here"), "a\x1b[2J")
    with pytest.warns(gd.errors.SkippedDataWarning) as caught:
        list(ops.data.from_tfrecords(path, on_corrupt="skip"))
    list(ops.data.from_tfrecords(path).ignore_errors(log_warning=True))
    elements(ops.data.text_line_dataset(str(path), "", 0))
    _, error = until_error(lambda: ops.data.from_tfrecords(path))
    said = [str(caught[0].message), str(error), *set(caplog.messages)]
    assert ["a\\x1b[2J" in each and "\x1b" not in each for each in said] == [True] * 4


def test_a_late_byte_of_another_encoding_is_named(tmp_path):
    path = saved(tmp_path, (b"x" * 999 + b"\n") * 100 + b"caf\xe9\n")
    found, error = until_error(lambda: gd.Ops().data.from_text_lines(path))
    assert len(found) == 100
    assert "line 101 at byte 100000: wanted utf-8 text" in error.message


def test_the_bare_op_keeps_what_tensorflow_gives(ops, tmp_path):
    path = saved(tmp_path, "\ufeffa\rb\n")
    assert elements(ops.data.text_line_dataset(str(path), "", 0)) == [("\ufeffab".encode(),)]
