"""Every way to reach a file, given a URL of the in-memory file system or of a local server."""

import gzip
import http.server
import json
import sqlite3
import sys
import threading
from contextlib import closing
from functools import partial

import pytest

import graphdsl as gd
from graphdsl.cli import main
from tests.support import evaluate, fails, plain

fsspec = pytest.importorskip("fsspec")
pytest.importorskip("aiohttp")

LARGE = [bytes([number]) * 100_000 for number in range(60)]  # more than one of fsspec's blocks


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("served")
    gd.write_records(folder / "rows.gz", {"id": [1, 2, 3]}, shards=2)
    gd.write_records(folder / "raw", [b"a", b"b"])
    gd.write_records(folder / "large", LARGE)
    (folder / "words.txt").write_text("a\nb\n")
    (folder / "links.csv.gz").write_bytes(gzip.compress(b"id,link\n1,x\n"))
    (folder / "page.csv").write_text('id,link\n1,"<a href=""page.csv/x"">"\n')
    with closing(sqlite3.connect(folder / "table.db")) as database:
        database.execute("CREATE TABLE t AS SELECT 7")
    ops = gd.Ops()
    ops.with_name("seven").constant(7)
    ops.graph.save(folder / "graph.pb")
    return folder


class Plain(http.server.SimpleHTTPRequestHandler):
    def log_message(self, *_):
        pass


class WithRanges(Plain):
    def do_GET(self):
        if "Range" not in self.headers:
            return super().do_GET()
        first, last = map(int, self.headers["Range"].removeprefix("bytes=").split("-"))
        with open(self.translate_path(self.path), "rb") as file:
            part = file.read()[first : last + 1]
        self.send_response(206)
        self.send_header("Content-Length", str(len(part)))
        self.end_headers()
        return self.wfile.write(part)


class Server(http.server.ThreadingHTTPServer):
    def handle_error(self, *_):
        """A reader may hang up once it has seen enough."""


@pytest.fixture(scope="module", params=[None, Plain, WithRanges], ids=["memory", "http", "ranges"])
def url(request, folder):
    if request.param is None:
        memory = fsspec.filesystem("memory")
        memory.put(str(folder), "/served", recursive=True)
        yield "memory://served"
        memory.rm("/served", recursive=True)
        return
    with Server(("127.0.0.1", 0), partial(request.param, directory=folder)) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


@pytest.fixture
def bucket():
    yield "memory://bucket"
    fsspec.filesystem("memory").rm("/bucket", recursive=True)


@pytest.mark.parametrize(
    ("source", "name", "arguments", "expected"),
    [
        ("from_tfrecords", "ra*", (), [b"a", b"b"]),
        ("from_text_lines", "words.txt", (), [b"a", b"b"]),
        ("from_fixed_length_records", "words.txt", (2,), [b"a\n", b"b\n"]),
        ("from_csv", "links*", (), [{"id": 1, "link": b"x"}]),
        ("from_csv", "page.csv", (), [{"id": 1, "link": b'<a href="page.csv/x">'}]),
        ("from_sql", "table.db", ("SELECT * FROM t", (gd.int64,)), [(7,)]),
    ],
)
def test_sources(ops, url, source, name, arguments, expected):
    assert plain(list(getattr(ops.data, source)(f"{url}/{name}", *arguments))) == expected


def test_lmdb(ops, folder, url):
    lmdb = pytest.importorskip("lmdb")
    with lmdb.open(str(folder / "db")) as database, database.begin(write=True) as change:
        change.put(b"key", b"value")
    fsspec.filesystem("memory").put(str(folder / "db/data.mdb"), "/served/db/data.mdb")
    for name in ("db", "db/data.mdb"):
        assert list(ops.data.from_lmdb(f"{url}/{name}")) == [(b"key", b"value")]


def test_a_large_file_is_read_and_resumed(ops, url):
    records = ops.data.from_tfrecords(f"{url}/large")
    first, second = iter(records), iter(records)
    assert [next(first) for _ in range(55)] == LARGE[:55]
    second.set_state(first.get_state())
    assert list(second) == LARGE[55:]


def test_patterns(ops, url):
    pattern = f"{url}/rows-*"
    names = [f"{url}/rows-0000{index}-of-00002.gz".encode() for index in range(2)]
    assert evaluate(ops.io.matching_files(pattern)).tolist() == names
    assert list(ops.data.list_files(pattern, shuffle=False)) == names
    assert list(gd.Dataset(ops.data.matching_files_dataset([pattern]))) == names
    assert gd.infer_features(pattern) == {"id": gd.Fixed(gd.int64)}
    with fails("NOT_FOUND", "missing"):
        ops.data.from_tfrecords(f"{url}/missing")


@pytest.mark.parametrize(
    ("reader", "arguments", "name", "expected"),
    [
        ("tf_record_reader", (), "raw", b"a"),
        ("text_line_reader", (), "words.txt", b"a"),
        ("whole_file_reader", (), "words.txt", b"a\nb\n"),
        ("fixed_length_record_reader", (2,), "words.txt", b"a\n"),
    ],
)
def test_readers(ops, url, reader, arguments, name, expected):
    names = ops.io.queue(gd.string)
    read = ops.io.reader(getattr(ops.io, reader)(*arguments), names).read()
    with gd.Session(ops.graph) as session:
        session.run(names.enqueue(f"{url}/{name}"))
        assert session.run(read.value) == expected


def test_whole_files_and_vocabularies(ops, url):
    assert evaluate(ops.io.read_file(f"{url}/words.txt")) == b"a\nb\n"
    assert evaluate(ops.lookup.vocabulary(f"{url}/words.txt").lookup("b")) == 1
    assert gd.load(f"{url}/graph.pb").node("seven").op == "Const"


def test_commands(url, capsys):
    def output(*arguments):
        assert main(arguments) == 0
        return capsys.readouterr().out

    assert output("records", "count", f"{url}/rows-*").endswith("3\ttotal\n")
    assert json.loads(output("records", "head", "-n1", f"{url}/rows-*")) == {"id": [1]}
    assert "gd.Fixed(gd.int64)" in output("records", "inspect", f"{url}/rows-*")
    assert "60 good records" in output("records", "verify", f"{url}/large")
    assert "7" in output("run", f"{url}/graph.pb", "--fetch", "seven:0")
    assert "1 node" in output("show", f"{url}/graph.pb")
    assert "1 node" in output("lint", f"{url}/graph.pb")


def test_writers(ops, bucket):
    paths = gd.write_records(f"{bucket}/a/rows.gz", iter([b"x", b"y"]), shards=2)
    assert [path.encode() for path in paths] == list(ops.data.list_files(f"{bucket}/a/*", False))
    with gd.Session(ops.graph) as session:
        session.run(ops.data.from_tfrecords(paths).to_tfrecord(f"{bucket}/copy"))
        session.run(ops.io.write_file(f"{bucket}/text", "content"))
        assert session.run(ops.io.read_file(f"{bucket}/text")) == b"content"
    assert list(ops.data.from_tfrecords(f"{bucket}/copy")) == [b"x", b"y"]
    ops.graph.save(f"{bucket}/graph.pbtxt")
    assert gd.load(f"{bucket}/graph.pbtxt").to_bytes() == ops.graph.to_bytes()


def test_a_cache(ops, bucket):
    calls = []
    noted = ops.data.range(3).map_python(lambda n: calls.append(n) or n, gd.TensorSpec(gd.int64))
    for _ in range(2):
        assert list(noted.cache(f"{bucket}/cache")) == calls == [0, 1, 2]
    assert list(ops.data.range(1).cache(f"{bucket}/cache")) == [0]


@pytest.mark.parametrize(
    ("missing", "path", "requirement"),
    [("fsspec.core", "gs://a/b", r"fsspec\[gcs\]"), ("s3fs", "s3://a/b", r"fsspec\[s3\]")],
)
def test_a_missing_package_is_named(ops, monkeypatch, missing, path, requirement):
    monkeypatch.setitem(sys.modules, missing, None)
    with fails("UNIMPLEMENTED", f"{path}.*pip install '{requirement}'"):
        ops.data.from_tfrecords(path)
