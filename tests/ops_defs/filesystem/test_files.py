import gzip
import http.server
import os
import sys
import threading
from functools import partial

import pytest

from graphdsl.executor.formats.common.detection import compression_in
from graphdsl.executor.formats.plain.lines import LineReader
from graphdsl.executor.formats.tfrecord.reader import RecordReader
from graphdsl.executor.formats.tfrecord.writer import RecordFileWriter
from graphdsl.ops_defs import errors
from graphdsl.ops_defs.filesystem import files, retries
from graphdsl.ops_defs.strings import Strings
from tests.executor.formats.support import read_all

NAMES = ["a", "ab", ".a", "[a]", "a*", "é", "b/a", "b/c/a", "bb/a"]


def write(path, content):
    with files.written_whole(path) as file:
        file.write(content)


@pytest.fixture(params=["local", "memory"])
def root(request, tmp_path):
    if request.param == "local":
        yield bytes(tmp_path) + b"/"
        return
    memory = pytest.importorskip("fsspec").filesystem("memory")
    memory.mkdir("/formats")
    yield b"memory://formats/"
    memory.rm("/formats", recursive=True)


@pytest.fixture
def site(tmp_path):
    pytest.importorskip("fsspec")
    pytest.importorskip("aiohttp")

    class Handler(http.server.SimpleHTTPRequestHandler):
        def send_head(self):
            if self.path[1:].isdigit():
                return self.send_error(int(self.path[1:]))
            return super().send_head()

    handler = partial(Handler, directory=tmp_path)
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield b"http://127.0.0.1:%d/" % server.server_port
        server.shutdown()


@pytest.mark.parametrize(
    ("pattern", "expected"),
    [
        ("*", [".a", "[a]", "a", "a*", "ab", "b", "bb", "é"]),
        ("a", ["a"]),
        ("missing", []),
        ("missing/*", []),
        ("a/*", []),
        ("?", ["a", "b", "é"]),
        ("[a]", ["a"]),
        ("[!a]", ["b", "é"]),
        ("[^a-b]", ["é"]),
        ("[b-a]", []),
        ("[[]a[]]", ["[a]"]),
        (r"\[a]", ["[a]"]),
        ("[a*", ["[a]"]),
        (r"a\*", ["a*"]),
        ("b*/a", ["b/a", "bb/a"]),
        ("**/a", ["b/a", "bb/a"]),
        ("*/*/?", ["b/c/a"]),
        ("*a*b", ["ab"]),
    ],
)
def test_matching_files(root, pattern, expected):
    for name in NAMES:
        write(root + name.encode(), b"")
    assert files.matching_files(root + pattern.encode()) == [root + n.encode() for n in expected]


@pytest.mark.parametrize(
    ("pattern", "expected"), [(b"*", [b"./b"]), (b"b", [b"b"]), (b"b/*", [b"b/a"]), (b"", [])]
)
def test_relative_patterns(tmp_path, monkeypatch, pattern, expected):
    monkeypatch.chdir(tmp_path)
    write(b"b/a", b"")
    assert files.matching_files(pattern) == expected


def test_a_file_is_replaced_whole_or_not_at_all(root):
    path = root + b"new/folder/file"
    assert not files.exists(path)
    write(path, b"old")
    with pytest.raises(ZeroDivisionError), files.written_whole(path) as file:
        file.write(b"half")
        assert files.read_file(path) == b"old"
        raise ZeroDivisionError
    assert files.read_file(path) == b"old"
    write(path, b"new")
    assert files.read_file(path) == b"new"
    assert files.matching_files(root + b"new/folder/*") == [path]


def test_a_folder_is_not_replaced(root):
    write(root + b"folder/file", b"")
    with pytest.raises(errors.FailedPreconditionError, match="folder"):
        write(root + b"folder", b"")
    assert files.matching_files(root + b"*") == [root + b"folder"]


@pytest.mark.parametrize("size", [200, 100_000], ids=["while-flushing", "while-writing"])
def test_running_out_of_room_keeps_the_old_contents(tmp_path, size):
    resource = pytest.importorskip("resource")
    (path := tmp_path / "file").write_bytes(b"old")
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    with pytest.raises(errors.ResourceExhaustedError, match="file"):
        resource.setrlimit(resource.RLIMIT_FSIZE, (100, limits[1]))
        try:
            write(bytes(path), bytes(size))
        finally:
            resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert (os.listdir(tmp_path), path.read_bytes()) == (["file"], b"old")


@pytest.mark.skipif(os.name == "nt", reason="needs links and modes")
def test_links_and_modes_survive(tmp_path):
    (target := tmp_path / "target").touch(0o600)
    (link := tmp_path / "link").symlink_to(target)
    write(bytes(link), b"new")
    assert link.is_symlink()
    assert (target.read_bytes(), target.stat().st_mode & 0o777) == (b"new", 0o600)


@pytest.mark.parametrize(("name", "code"), [(b"missing", "NOT_FOUND"), (b"\0", "INVALID_ARGUMENT")])
def test_bad_paths(root, name, code):
    with pytest.raises(errors.OpError) as caught:
        files.read_file(root + name)
    assert caught.value.code == code


@pytest.mark.parametrize("compression", [b"", b"GZIP"])
def test_two_readers_of_one_file_keep_their_places(root, any_chunks, compression):
    path, records = root + b"records", [b"a" * 20, b"b" * 20, b"c" * 20]
    with RecordFileWriter(path, compression) as writer:
        writer.write(Strings.of(records))
    first = RecordReader(path, compression_in(path))
    assert first.read(1).items() == records[:1]
    assert read_all(RecordReader(path, compression)) == (records, None)
    assert read_all(first) == (records[1:], None)


def test_reading_over_http(site, tmp_path):
    (tmp_path / "a.txt").write_bytes(b"one\ntwo\n")
    (tmp_path / "b.gz").write_bytes(gzip.compress(b"three\n"))
    assert files.read_file(site + b"a.txt") == b"one\ntwo\n"
    assert files.exists(site + b"a.txt") and not files.exists(site + b"c.txt")
    assert files.matching_files(site + b"*.gz") == [site + b"b.gz"]
    assert files.matching_files(site + b"a.txt?v=1") == [site + b"a.txt?v=1"]
    assert read_all(LineReader(site + b"b.gz", b"GZIP")) == ([b"three"], None)
    with pytest.raises(errors.UnimplementedError):
        write(site + b"c.txt", b"")


@pytest.mark.parametrize(
    ("status", "code"),
    [(b"404", "NOT_FOUND"), (b"403", "PERMISSION_DENIED"), (b"503", "UNAVAILABLE")],
)
def test_http_failures(site, monkeypatch, status, code):
    monkeypatch.setattr(retries, "PATIENCE", 0)
    with pytest.raises(errors.OpError) as caught:
        files.read_file(site + status)
    assert caught.value.code == code
    assert (site + status).decode() in str(caught.value)


def test_an_unknown_scheme():
    with pytest.raises(errors.UnimplementedError, match="nothing://a"):
        files.read_file(b"nothing://a")


@pytest.mark.parametrize(
    "use", [files.read_file, files.exists, files.matching_files, LineReader, RecordFileWriter]
)
def test_without_fsspec(monkeypatch, use):
    monkeypatch.setitem(sys.modules, "fsspec.core", None)
    with pytest.raises(errors.OpError, match="pip install 'fsspec'"):
        use(b"memory://a")
