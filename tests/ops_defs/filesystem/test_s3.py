"""S3, against moto on loopback. `make s3` runs these."""

import os
import threading
from urllib.parse import parse_qs

import pytest

import graphdsl as gd
from graphdsl.ops_defs.filesystem import files, retries
from tests.support import fails

moto_server = pytest.importorskip("moto.server")
s3fs = pytest.importorskip("s3fs")

RECORDS = [b"%01000d" % number for number in range(2000)]
STATUSES = {"AccessDenied": "403 Forbidden", "InternalError": "500 Internal Server Error"}


@pytest.fixture(scope="module")
def store():
    """A client whose `fault(method, key or listed prefix)` may give the code of an error."""
    import boto3
    import fsspec.config
    from werkzeug.serving import make_server

    moto = moto_server.DomainDispatcherApplication(moto_server.create_backend_app)

    def answer(environ, start):
        prefix = parse_qs(environ["QUERY_STRING"]).get("prefix", [""])[0]
        key = environ["PATH_INFO"][1:].partition("/")[2] or prefix
        if code := client.fault(environ["REQUEST_METHOD"], key):
            start(STATUSES[code], [("Content-Type", "application/xml")])
            return [f"<Error><Code>{code}</Code><Message>{code}</Message></Error>".encode()]
        client.sent += len(body := b"".join(moto(environ, start)))
        return [body]

    server = make_server("127.0.0.1", 0, answer, threaded=True)
    url = f"http://127.0.0.1:{server.server_port}"
    # With these, no client looks for credentials in a file or at a metadata address.
    settings = {
        "AWS_ACCESS_KEY_ID": "none",
        "AWS_SECRET_ACCESS_KEY": "none",
        "AWS_DEFAULT_REGION": "us-east-1",
        "AWS_ENDPOINT_URL": url,
        "AWS_EC2_METADATA_DISABLED": "true",
        "AWS_CONFIG_FILE": os.devnull,
        "AWS_SHARED_CREDENTIALS_FILE": os.devnull,
        "AWS_MAX_ATTEMPTS": "1",  # so that the retries are ours
        "NO_PROXY": "127.0.0.1",
        "no_proxy": "127.0.0.1",
    }
    with pytest.MonkeyPatch.context() as patch:
        for name, value in settings.items():
            patch.setenv(name, value)
        patch.setitem(fsspec.config.conf, "s3", {"endpoint_url": url})
        patch.setattr(retries, "FIRST_PAUSE", 0.001)
        s3fs.S3FileSystem.clear_instance_cache()
        client = boto3.client("s3", endpoint_url=url)
        client.fault, client.sent = lambda *_: None, 0
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        client.create_bucket(Bucket="bkt")
        yield client
        server.shutdown()
        s3fs.S3FileSystem.clear_instance_cache()


def keys(s3):
    s3.fault = lambda *_: None
    return [each["Key"] for each in s3.list_objects_v2(Bucket="bkt").get("Contents", [])]


@pytest.fixture
def s3(store):
    yield store
    for key in keys(store):
        store.delete_object(Bucket="bkt", Key=key)


@pytest.mark.parametrize("shards", [None, 2])
def test_a_write_is_literal_and_needs_only_its_prefix(s3, shards):
    s3.fault = lambda method, key: None if key.startswith("team/") else "AccessDenied"
    names = ["team/run1/a", "team/run?/a", "team/run[1]/a*"]
    paths = [p for n in names for p in gd.write_records(f"s3://bkt/{n}", [b"a"] * 2, shards=shards)]
    assert [f"s3://bkt/{key}" for key in keys(s3)] == paths


def test_one_file_needs_only_the_right_to_put_it(s3):
    s3.fault = lambda method, key: None if (method, key) == ("PUT", "d/a") else "AccessDenied"
    gd.write_records("s3://bkt/d/a", [b"a"])
    assert keys(s3) == ["d/a"]


@pytest.mark.parametrize("shards", [None, 2])
def test_a_write_makes_no_bucket(s3, shards):
    with fails("NOT_FOUND", "typo"):
        gd.write_records("s3://typo/a", [b"a"], shards=shards)
    assert [each["Name"] for each in s3.list_buckets()["Buckets"]] == ["bkt"]


def test_a_failed_write_leaves_nothing(s3):
    with pytest.raises(ZeroDivisionError):
        gd.write_records("s3://bkt/d/a", (b"%d" % (1 // n) for n in (1, 0)), shards=2)
    assert keys(s3) == []


def test_passing_faults_lose_nothing(ops, s3):
    asked = []
    s3.fault = lambda *request: asked.append(request) or (len(asked) % 7 == 2 and "InternalError")
    gd.write_records("s3://bkt/d/a", RECORDS, shards=2)
    assert list(ops.data.from_tfrecords("s3://bkt/d/a-*")) == RECORDS
    assert len(keys(s3)) == 2


def test_a_denied_folder_is_an_error(ops, s3):
    for folder in "ab":
        s3.put_object(Bucket="bkt", Key=f"d/{folder}/x", Body=b"line")
    s3.fault = lambda method, key: key.startswith("d/b/") and "AccessDenied"
    for pattern in ("d/*/*", "d/*/x"):
        with fails("PERMISSION_DENIED", "d/b/"):
            ops.data.from_text_lines(f"s3://bkt/{pattern}")


def test_building_a_source_downloads_little(ops, s3):
    gd.write_records("s3://bkt/a", RECORDS)
    s3.sent = 0
    ops.data.from_tfrecords("s3://bkt/a")
    assert s3.sent < 100_000


def test_a_replaced_file_has_another_version_and_is_not_spliced(s3):
    s3.put_object(Bucket="bkt", Key="a", Body=b"a" * 100_000)
    before = files.stat(b"s3://bkt/a")
    with files.open_file(b"s3://bkt/a") as file:
        assert (file.read(1), file.read_range(99_999, 5)) == (b"a", b"a")
        s3.put_object(Bucket="bkt", Key="a", Body=b"b" * 100_000)
        with fails("FAILED_PRECONDITION", "changed"):
            file.read()
    after = files.stat(b"s3://bkt/a")
    assert after.size == before.size == 100_000 and after.version != before.version
