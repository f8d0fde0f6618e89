import gzip
import sys
import zlib
from pathlib import Path

import lmdb
import pytest

import graphdsl as gd
from graphdsl.executor.formats.tfrecord.reader import encode_records
from graphdsl.ops_defs.strings import Strings
from tests.children import PATIENCE
from tests.support import add, fails, plain

RECORDS = encode_records(Strings.of([b"one", b"", b"three"])).tobytes()
FRAMED = [(b"a:0", b"one"), (b"a:19", b""), (b"a:35", b"three")]
# For each kind of reader: how to make it, what the file `a` holds, and its keys and values.
KINDS = {
    "identity": (lambda io: io.identity_reader(), b"", [(b"a", b"a")]),
    "whole": (lambda io: io.whole_file_reader(), b"x\ny\0", [(b"a", b"x\ny\0")]),
    "lines": (
        lambda io: io.text_line_reader(skip_header_lines=1),
        b"head\r\nx\n\ny",
        [(b"a:2", b"x"), (b"a:3", b""), (b"a:4", b"y")],
    ),
    "records": (lambda io: io.tf_record_reader(), RECORDS, FRAMED),
    "gzip": (
        lambda io: io.tf_record_reader(compression_type="GZIP"),
        gzip.compress(RECORDS),
        FRAMED,
    ),
    "fixed": (
        lambda io: io.fixed_length_record_reader(2, header_bytes=1, footer_bytes=1),
        b"<aabb>",
        [(b"a:0", b"aa"), (b"a:1", b"bb")],
    ),
    "hops": (
        lambda io: io.fixed_length_record_reader(3, hop_bytes=2, encoding="ZLIB"),
        zlib.compress(b"abcdef"),
        [(b"a:0", b"abc"), (b"a:1", b"cde")],
    ),
    "lmdb": (lambda io: io.lmdb_reader(), None, [(b"j", b"1"), (b"k", b""), (b"l", b"3")]),
}


@pytest.fixture(autouse=True)
def in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def write_database(path, entries):
    with lmdb.open(path) as database, database.begin(write=True) as transaction:
        for key, value in entries:
            transaction.put(key, value)


class Reading:
    """A reader in a new session, with a closed queue of work."""

    def __init__(self, make, work):
        ops = gd.Ops()
        queue = ops.io.queue(gd.string)
        self.reader = ops.io.reader(make(ops.io), queue)
        self.session = gd.Session(ops.graph)
        self.session.run([queue.enqueue_many(work), queue.close()])

    def run(self, fetches):
        return plain(self.session.run(fetches, timeout=PATIENCE))

    def next(self):
        return tuple(self.run(self.reader.read()))

    def counts(self):
        return self.run(
            [self.reader.num_records_produced(), self.reader.num_work_units_completed()]
        )

    def rest(self):
        found = []
        with fails("OUT_OF_RANGE"):
            while True:
                found += zip(*self.run(self.reader.read_up_to(2)), strict=True)
        return found


@pytest.fixture(params=KINDS)
def kind(request):
    make, content, records = KINDS[request.param]
    if content is None:
        write_database("a", records)
    else:
        Path("a").write_bytes(content)
    return make, records


def test_reads_each_unit_of_work_in_turn(kind):
    make, records = kind
    reading = Reading(make, ["a", "a"])
    assert [reading.next(), *reading.rest()] == records * 2
    assert reading.counts() == [2 * len(records), 2]


def test_a_new_session_goes_on_from_any_saved_state(kind):
    make, records = kind
    saving = Reading(make, ["a"])
    for count in range(1, len(records) + 1):
        saving.next()
        restoring = Reading(make, ["a"])
        restoring.run(restoring.reader.restore_state(saving.run(saving.reader.serialize_state())))
        assert restoring.rest() == records[count:] + records
        assert restoring.counts() == [2 * len(records), 2]


def test_a_reset_drops_the_current_work(kind):
    make, records = kind
    reading = Reading(make, ["a", "a"])
    reading.next()
    reading.run(reading.reader.reset())
    assert reading.counts() == [0, 0]
    assert reading.rest() == records


def test_the_state_of_the_identity_reader_is_tensorflows():
    reading = Reading(KINDS["identity"][0], ["ab"])
    reading.next()
    assert reading.run(reading.reader.serialize_state()) == b'\x08\x01\x10\x01\x18\x01"\x02ab'


@pytest.mark.parametrize(
    ("state", "message"),
    [
        (b"\x08", "could not parse"),
        (b"\x18" + b"\xff" * 9 + b"\x01", "negative"),
        (b"\x08\x01", "unfinished work"),
        (b"\x08\x01:\x0eTextLineReader", "'TextLineReader', not a IdentityReader"),
    ],
)
def test_a_bad_state_resets_the_reader(state, message):
    reading = Reading(KINDS["identity"][0], ["a"])
    reading.next()
    with fails("INVALID_ARGUMENT", message):
        reading.run(reading.reader.restore_state(state))
    assert reading.counts() == [0, 0]


@pytest.mark.parametrize("name", ["lines", "records", "fixed", "lmdb"])
def test_a_missing_file_is_passed_over(name):
    reading = Reading(KINDS[name][0], ["missing"])
    with fails("NOT_FOUND", "missing"):
        reading.next()
    assert (reading.rest(), reading.counts()) == ([], [0, 0])


def test_a_cut_file_gives_its_whole_records_and_then_fails_until_it_is_mended():
    Path("a").write_bytes(RECORDS[:-1])
    reading = Reading(KINDS["records"][0], ["a"])
    assert reading.run(reading.reader.read_up_to(9).values) == [b"one", b""]
    for _ in range(2):
        with fails("DATA_LOSS", "a: record 2 at byte 35"):
            reading.next()
    Path("a").write_bytes(RECORDS)
    assert reading.rest() == FRAMED[2:]


def test_a_part_of_a_fixed_length_record_is_data_loss():
    Path("a").write_bytes(b"aab")
    reading = Reading(lambda io: io.fixed_length_record_reader(2), ["a"])
    assert reading.next() == (b"a:0", b"aa")
    with fails("DATA_LOSS", "wanted 2 bytes, found 1"):
        reading.next()


def test_the_bare_op_passes_over_a_part_of_a_record_as_tensorflow_does(caplog):
    Path("a").write_bytes(b"aab")
    reading = Reading(lambda io: add(io, "FixedLengthRecordReaderV2", record_bytes=2).output, ["a"])
    assert reading.rest() == [(b"a:0", b"aa")]
    assert "a: passed over its end" in caplog.text


def test_a_read_times_out_and_goes_on_later(ops):
    queue = ops.with_name("work").io.queue(gd.string)
    reader = ops.io.reader(ops.io.identity_reader(), queue)
    with gd.Session(ops.graph) as session:
        assert plain(session.run(reader.read_up_to(0).keys)) == []
        with fails("DEADLINE_EXCEEDED", "the queue work holds 0"):
            session.run(reader.read(), timeout=0.01)
        assert session.run([queue.enqueue("a"), reader.read().key])[1] == b"a"


def test_work_must_be_one_string(ops):
    with fails("INVALID_ARGUMENT", "GD711"):
        ops.io.reader_read(ops.io.identity_reader(), ops.io.fifo_queue([gd.int32]))
    queue = ops.io.fifo_queue([gd.string])
    step = [
        ops.io.queue_enqueue(queue, [["a", "b"]]),
        ops.io.reader_read(ops.io.lmdb_reader(), queue),
    ]
    with gd.Session(ops.graph) as session, fails("INVALID_ARGUMENT", r"gave \(string\[2\]\)"):
        session.run(step)


def test_two_readers_share_a_database_which_they_leave_as_it_is():
    entries = KINDS["lmdb"][2]
    write_database("a", entries)
    Path("a/lock.mdb").unlink()
    first, second = (Reading(KINDS["lmdb"][0], [path]) for path in ("a", "a/data.mdb"))
    assert first.next() == second.next() == entries[0]
    first.session.close()
    assert second.rest() == entries[1:]
    assert list(Path("a").iterdir()) == [Path("a/data.mdb")]
    write_database("a", [(b"m", b"")])  # which LMDB refuses while this process has it open


@pytest.mark.parametrize(
    "damage",
    [lambda data: b"", lambda data: data[:100], lambda data: data[:-1], lambda data: data[::-1]],
)
def test_a_damaged_database_is_data_loss(damage):
    write_database("a", KINDS["lmdb"][2])
    Path("b").write_bytes(damage(Path("a/data.mdb").read_bytes()))
    with fails("DATA_LOSS", "b: .*copy it again"):
        Reading(KINDS["lmdb"][0], ["b"]).next()


@pytest.mark.parametrize(
    ("module", "make", "package"),
    [
        ("lmdb", KINDS["lmdb"][0], "lmdb"),
        (
            "google.cloud.bigquery",
            lambda io: io.big_query_reader("p", "d", "t", [], 1, test_end_point="127.0.0.1:0"),
            "google-cloud-bigquery",
        ),
    ],
)
def test_a_missing_extra_gives_the_install_command(monkeypatch, module, make, package):
    monkeypatch.setitem(sys.modules, module, None)
    with fails("UNIMPLEMENTED", f"pip install {package}"):
        Reading(make, ["a"]).next()
