"""Stores that fail, refuse or change: a server on loopback, and the memory file system."""

import gzip
import os
import random
import re
import sqlite3
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

import graphdsl as gd
from graphdsl.ops_defs.filesystem import files, retries
from tests.support import fails, plain

fsspec = pytest.importorskip("fsspec")
pytest.importorskip("aiohttp")

LINES = [random.Random(number).randbytes(500).hex().encode() for number in range(1500)]
TEXT = b"\n".join(LINES) + b"\n"


class Handler(BaseHTTPRequestHandler):
    """`server.fault(method, path, start)` may give a status, or "cut" for half of the body."""

    def do_GET(self):
        server = self.server
        span = server.has_ranges and re.match(r"bytes=(\d+)-(\d+)", self.headers.get("Range", ""))
        start = int(span[1]) if span else 0
        fault, whole = server.fault(self.command, self.path, start), server.files.get(self.path)
        if whole is None or isinstance(fault, int):
            return self.send_error(fault if isinstance(fault, int) else 404)
        body = whole[start : int(span[2]) + 1] if span else whole
        self.send_response(206 if span else 200)
        if span:
            self.send_header("Content-Range", f"bytes {start}-{start + len(body) - 1}/{len(whole)}")
        self.send_header("Content-Length", str(len(body)))
        self.send_header("ETag", str(hash(whole)))
        self.end_headers()
        if self.command == "GET":
            server.sent += len(body)
            self.wfile.write(body[: len(body) // 2] if fault else body)
        return None

    def do_HEAD(self):
        self.do_GET()

    def log_message(self, *_):
        pass


@pytest.fixture
def server(monkeypatch):
    monkeypatch.setattr(retries, "FIRST_PAUSE", 0.001)
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.files, server.has_ranges, server.sent = {"/a": TEXT}, True, 0
        server.fault = server.handle_error = lambda *_: None
        server.url = f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture
def impatient(monkeypatch):
    monkeypatch.setattr(retries, "PATIENCE", 0)


@pytest.fixture
def memory():
    yield (system := fsspec.filesystem("memory"))
    system.rm("/remote", recursive=True)


def until_error(elements, code):
    found = []
    with fails(code):
        found += elements
    return found


@pytest.mark.parametrize("has_ranges", [True, False])
@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_passing_faults_lose_and_double_nothing(ops, server, has_ranges, pack):
    server.files["/a"], server.has_ranges = pack(TEXT), has_ranges
    lines = ops.data.from_text_lines(f"{server.url}/a")
    faults = ["cut", 503, "cut", 429, "cut", 500, None]
    server.fault = lambda method, *_: faults.pop() if faults and method == "GET" else None
    assert list(lines) == LINES
    assert not faults


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
@pytest.mark.parametrize("first", [0, 20_000], ids=["at-the-start", "in-the-middle"])
@pytest.mark.parametrize(("status", "code"), [(503, "UNAVAILABLE"), (403, "PERMISSION_DENIED")])
def test_a_lasting_fault_is_not_ignored_and_keeps_the_place(
    ops, server, impatient, pack, first, status, code
):
    server.files["/a"] = pack(TEXT)
    lines = iter(ops.data.from_text_lines(f"{server.url}/a").ignore_errors())
    server.fault = lambda method, path, start: status if start >= first else None
    before = until_error(lines, code)
    server.fault = lambda *_: None
    assert before + list(lines) == LINES


@pytest.mark.parametrize("answered", [0, 1])
def test_a_header_is_no_row_after_a_fault(ops, server, answered):
    server.files["/a"] = b"name\nx\n"
    rows = iter(ops.data.from_csv(f"{server.url}/a"))
    faults = [403] + [None] * answered
    server.fault = lambda method, *_: faults.pop() if faults and method == "GET" else None
    assert plain(until_error(rows, "PERMISSION_DENIED") + list(rows)) == [{"name": b"x"}]


def test_a_failed_whole_file_is_one_bad_element(ops, server):
    server.fault = lambda method, path, start: 403 if path == "/b" else None
    names = ops.data.from_tensor_slices([f"{server.url}/b", f"{server.url}/a"])
    assert list(names.map(ops.io.read_file).ignore_errors()) == [TEXT]


@pytest.mark.parametrize("is_silent", [True, False])
def test_the_timeout_ends_waits_and_retries(ops, server, is_silent):
    over = threading.Event()
    server.fault = lambda *_: (is_silent and over.wait(60) and None) or 503
    content = ops.io.read_file(f"{server.url}/a")
    with gd.Session(ops.graph) as session, fails("DEADLINE_EXCEEDED"):
        session.run(content, timeout=0.05)
    over.set()


def test_a_download_has_no_limit_in_time(server, monkeypatch):
    import aiohttp

    limits, request = set(), aiohttp.ClientSession.request

    def noted(session, *arguments, **options):
        limits.add(options["timeout"].total)
        return request(session, *arguments, **options)

    monkeypatch.setattr(aiohttp.ClientSession, "request", noted)
    assert (files.read_file(f"{server.url}/a".encode()), limits) == (TEXT, {None})


@pytest.mark.parametrize("new", [TEXT.upper(), TEXT[:-1], None], ids=["other", "shorter", "gone"])
def test_a_file_that_changes_is_not_spliced(server, new):
    with files.open_file(f"{server.url}/a".encode()) as file:
        assert file.read(10) == TEXT[:10]
        server.files["/a"] = new
        for _ in range(2):
            with fails("FAILED_PRECONDITION", "changed while it was read"):
                file.read()


@pytest.mark.parametrize("place", ["local", "ranges", "whole"])
def test_threads_read_ranges_of_one_file(server, tmp_path, place):
    (tmp_path / "a").write_bytes(TEXT)
    server.has_ranges = place == "ranges"
    path = bytes(tmp_path / "a") if place == "local" else f"{server.url}/a".encode()
    starts = [len(TEXT) + 1, len(TEXT) - 5, *range(900_000, -1, -100_000)]
    with files.open_file(path) as file, ThreadPoolExecutor(4) as pool:
        found = list(pool.map(lambda start: file.read_range(start, 100), starts))
        assert (found, file.tell()) == ([TEXT[start : start + 100] for start in starts], 0)
    assert files.stat(path).size == len(TEXT) and files.stat(path).version


def test_building_a_source_downloads_little(ops, server):
    ops.data.from_text_lines(f"{server.url}/a")
    assert server.sent < 100_000


def test_a_server_that_answers_only_get_and_denies_absent_names(ops, server):
    ops.with_name("seven").constant(7)
    server.files |= {"/g.pb": ops.graph.to_bytes(), "/": b'<a href="g.pb">', "/empty": b""}
    server.fault = lambda method, path, _: (
        403 if method == "HEAD" or path not in server.files else None
    )
    assert gd.load(f"{server.url}/g.pb").node("seven")
    assert len(list(ops.data.list_files(f"{server.url}/*.pb"))) == 1


@pytest.mark.parametrize("path", ["/d/", "/d/b/", "/d/b/x"])
@pytest.mark.parametrize(
    ("status", "code"), [(401, "UNAUTHENTICATED"), (403, "PERMISSION_DENIED"), (503, "UNAVAILABLE")]
)
def test_a_fault_never_shrinks_a_pattern(server, impatient, path, status, code):
    links = ["?C=N;O=D", "/", "../e/", "#top", "mailto:x", "http://[", "a/", "/d/b/", "a/x"]
    server.files |= {"/d/": "".join(f'<a href="{link}">' for link in links).encode()}
    server.files |= {
        "/d/a/": b'<a href="x">',
        "/d/b/": b'<a href="x">',
        "/d/a/x": b"",
        "/d/b/x": b"",
    }
    assert sorted(files.names_in(f"{server.url}/d".encode())) == [b"a", b"b"]
    pattern = f"{server.url}/d/*/{'x' if path.endswith('x') else '*'}".encode()
    assert len(files.matching_files(pattern)) == 2
    server.fault = lambda method, asked, _: status if asked == path else None
    with fails(code):
        files.matching_files(pattern)


def test_written_names_are_literal(memory):
    for folder in ("run1", "run[1]", "run?"):
        gd.write_records(f"memory://remote/{folder}/a*", [folder.encode()], shards=1)
    assert memory.find("/remote") == [
        f"/remote/{folder}/a*-00000-of-00001" for folder in ("run1", "run?", "run[1]")
    ]


def test_a_chained_url_is_read_but_not_written(memory, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    memory.pipe("/remote/a", b"content")
    assert files.read_file(b"simplecache::memory://remote/a") == b"content"
    with fails("UNIMPLEMENTED", "chained"):
        gd.write_records("simplecache::memory://remote/b", [b"a"])
    assert not os.listdir()


def test_a_database_comes_with_its_log(ops, server, tmp_path):
    with closing(sqlite3.connect(tmp_path / "a.db", isolation_level=None)) as database:
        database.executescript(
            "PRAGMA journal_mode=WAL; CREATE TABLE t AS SELECT 1; PRAGMA wal_checkpoint; "
            "INSERT INTO t VALUES (2)"
        )
        server.files = {f"/{name}": (tmp_path / name).read_bytes() for name in ("a.db", "a.db-wal")}
    rows = ops.data.from_sql(f"{server.url}/a.db", "SELECT * FROM t", (gd.int64,))
    assert plain(list(rows)) == [(1,), (2,)]
    server.fault = lambda method, path, _: 403 if path.endswith("-wal") else None
    with fails("PERMISSION_DENIED", "newest rows"):
        list(rows)
