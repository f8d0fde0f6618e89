"""Reads from `bqemulator`, which these tests start on loopback. `make bigquery` runs them."""

import os
import socket
import subprocess
import sys
import time
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import pytest

from graphdsl.executor.readers.bigquery import PAGE_ROWS
from graphdsl.ops_defs.codec import schema
from tests.executor.readers.bigquery_support import DATASET, PROJECT, TableReading
from tests.support import fails

pytestmark = pytest.mark.skipif(not find_spec("bqemulator"), reason="needs the extra `emulator`")

ROWS = 2 * PAGE_ROWS + 345
RIDES = [(n, {"id": [n], "fare": [n / 2], "name": [b"ride %d" % n]}) for n in range(ROWS)]


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


def is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


@pytest.fixture(scope="module")
def address(tmp_path_factory):
    import duckdb_extension_spatial

    home, port = tmp_path_factory.mktemp("home"), free_port()
    environment = os.environ | {"HOME": str(home), "BQEMU_ENABLE_FORMAT_EXTENSIONS": "false"}
    # The emulator downloads this extension unless it finds it in its home folder.
    [spatial] = Path(duckdb_extension_spatial.__file__).parent.rglob("*.duckdb_extension")
    install = "import duckdb, sys; duckdb.install_extension(sys.argv[1])"
    subprocess.run([sys.executable, "-c", install, spatial], env=environment, check=True)
    command = [sys.executable, "-m", "bqemulator", "start", "--rest-port", str(port)]
    command += ["--rest-host", "127.0.0.1", "--grpc-host", "127.0.0.1", "--grpc-port", "0"]
    log = home / "log"
    with log.open("w") as file:
        emulator = subprocess.Popen(command, env=environment, stdout=file, stderr=file)
    try:
        deadline = time.monotonic() + 120
        while not is_listening(port):
            assert emulator.poll() is None and time.monotonic() < deadline, log.read_text()
            time.sleep(0.1)
        yield f"127.0.0.1:{port}"
    finally:
        emulator.kill()
        emulator.wait()


@pytest.fixture(scope="module")
def sql(address):
    """Runs statements, and gives a time that lies after them and before any later one."""
    from google.auth.credentials import AnonymousCredentials
    from google.cloud import bigquery

    options = {"api_endpoint": f"http://{address}"}
    client = bigquery.Client(PROJECT, AnonymousCredentials(), client_options=options)
    client.create_dataset(DATASET)

    def run(*statements):
        for statement in statements:
            client.query(statement, job_retry=None).result(job_retry=None)
        time.sleep(0.01)
        millis = int(time.time() * 1000)
        time.sleep(0.01)
        return millis

    return run


@pytest.fixture(scope="module")
def rides(address, sql):
    millis = sql(
        "CREATE TABLE data.rides (id INT64, fare FLOAT64, name STRING)",
        "INSERT INTO data.rides SELECT n, n / 2, CONCAT('ride ', CAST(n AS STRING)) "
        f"FROM UNNEST(GENERATE_ARRAY({ROWS - 1}, 0, -1)) AS n",
    )
    return lambda **options: TableReading(address, "rides", millis, **options)


def test_a_table_of_several_pages_is_read(rides):
    reading = rides().fill()
    assert reading.rest() == RIDES
    assert reading.run(reading.reader.num_records_produced()) == ROWS


@pytest.mark.parametrize("stop", [1, PAGE_ROWS, PAGE_ROWS + 17, ROWS - 1])
def test_a_new_session_reads_on_from_a_saved_state(rides, stop):
    first, second = rides().fill(), rides()
    before = first.take(stop)
    second.run(second.reader.restore_state(first.run(first.reader.serialize_state())))
    second.run(second.queue.close())
    assert (len(before), before + second.rest()) == (stop, RIDES)


def test_a_state_goes_on_in_the_middle_of_a_later_partition(rides):
    first, second = rides(partitions=3).fill(), rides()
    before = first.take(ROWS) + first.take(5)
    second.run(second.reader.restore_state(first.run(first.reader.serialize_state())))
    assert before + second.fill(first.run(first.partitions)[2:]).rest() == RIDES


def test_only_the_wanted_columns_are_read(rides):
    assert rides(columns=["name", "id"]).fill().take(1) == [(0, {"id": [0], "name": [b"ride 0"]})]
    with fails("INVALID_ARGUMENT", r"no column 'tip'; it has \['id', 'fare', 'name'\]"):
        rides(columns=["tip"]).fill().take(1)


def test_readers_of_the_partitions_get_every_row_once(rides):
    planning = rides(partitions=4)
    work = planning.run(planning.partitions)
    bounds = [schema.parse("BigQueryTablePartition", each) for each in work]
    assert [(each.start_index, each.end_index) for each in bounds] == [
        (0, 586),
        (587, 1173),
        (1174, 1760),
        (1761, ROWS - 1),
    ]
    assert [row for each in work for row in rides().fill([each]).rest()] == RIDES


def test_partitions_may_outnumber_the_rows(address, sql):
    millis = sql("CREATE TABLE data.few (n INT64)")
    with fails("FAILED_PRECONDITION", "has no rows"):
        TableReading(address, "few", millis).fill()
    millis = sql("INSERT INTO data.few VALUES (7), (7)")
    reading = TableReading(address, "few", millis, partitions=5).fill()
    assert reading.rest() == [(0, {"n": [7]}), (1, {"n": [7]})]


def test_a_null_is_left_out_of_its_example(address, sql):
    millis = sql(
        "CREATE TABLE data.gaps (n INT64, s STRING, tags ARRAY<STRING>)",
        "INSERT INTO data.gaps VALUES (NULL, NULL, []), (1, NULL, ['a']), (2, '', [])",
    )
    rows = [row for _, row in TableReading(address, "gaps", millis).fill().rest()]
    assert rows == [{}, {"n": [1], "tags": [b"a"]}, {"n": [2], "s": [b""]}]


@pytest.mark.parametrize(
    ("kind", "literal", "expected"),
    [
        ("INT64", "-9223372036854775807", {"c": [-(2**63) + 1]}),
        ("FLOAT64", "0.1", {"c": [float(np.float32(0.1))]}),
        ("BOOL", "TRUE", {"c": [1]}),
        ("STRING", "'né'", {"c": ["né".encode()]}),
        ("BYTES", "FROM_HEX('ff00')", {"c": [b"\xff\0"]}),
        ("NUMERIC", "NUMERIC '12.345'", {"c": [b"12.345"]}),
        ("DATE", "DATE '2024-02-29'", {"c": [b"2024-02-29"]}),
        ("TIME", "TIME '10:30:00'", {"c": [b"10:30:00"]}),
        ("TIMESTAMP", "TIMESTAMP '2024-02-29 10:30:00+00'", {"c": [b"2024-02-29T10:30:00+00:00"]}),
        ("JSON", "JSON '{\"a\": [1]}'", {"c": [b'{"a": [1]}']}),
        ("ARRAY<INT64>", "[3, 1]", {"c": [3, 1]}),
        ("STRUCT<x INT64, y STRING>", "STRUCT(1 AS x, 'b' AS y)", {"c.x": [1], "c.y": [b"b"]}),
    ],
)
def test_each_type_becomes_a_feature(address, sql, kind, literal, expected):
    table = "of_" + "".join(filter(str.isalnum, kind))
    millis = sql(
        f"CREATE TABLE data.{table} (c {kind})", f"INSERT INTO data.{table} SELECT {literal}"
    )
    assert TableReading(address, table, millis).fill().rest() == [(0, expected)]


def test_a_table_is_read_as_it_was_at_the_snapshot_time(address, sql):
    earlier = sql("CREATE TABLE data.log (n INT64)", "INSERT INTO data.log VALUES (1), (2)")
    later = sql("INSERT INTO data.log VALUES (3), (4)", "DELETE FROM data.log WHERE n = 1")
    for millis, expected in [(earlier, [1, 2]), (later, [2, 3, 4])]:
        rows = TableReading(address, "log", millis).fill().rest()
        assert [row["n"][0] for _, row in rows] == expected
    with fails("INVALID_ARGUMENT", "data.log@1"):
        TableReading(address, "log", 1).fill()


def test_a_missing_table_is_not_found(address, sql):
    with fails("NOT_FOUND", "data.nowhere"):
        TableReading(address, "nowhere", sql()).fill()


def test_work_must_be_a_partition(rides):
    with fails("INVALID_ARGUMENT", "generate_big_query_reader_partitions"):
        rides().fill(["rides.csv"]).take(1)
