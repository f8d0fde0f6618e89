"""Cut and damaged files, through the public API: no silent loss, and no wrong record."""

import pickle
import warnings
import zlib
from itertools import accumulate

import pytest

import graphdsl as gd
from tests.executor.formats.support import flipped
from tests.records import write_records
from tests.saved_files import COMPRESS, LFS_POINTER, saved, until_error
from tests.support import assert_resumes, fails, outcomes, plain

RECORDS = [b"first", b"", b"x" * 20, b"last\0"]
STARTS = list(accumulate((16 + len(record) for record in RECORDS), initial=0))
ROWS = "".join(f"{n},w{n * n % 7}\n" for n in range(8))
# The sources of formats with no checksum, and a file for each.
UNFRAMED = {
    "lines": (lambda data, *args, **more: data.from_text_lines(*args, **more), ROWS),
    "csv": (lambda data, *args, **more: data.from_csv(*args, **more), f"id,word\n{ROWS}"),
    "fixed": (lambda data, path, **more: data.from_fixed_length_records(path, 5, **more), ROWS),
}
unframed = pytest.mark.parametrize(("source", "text"), UNFRAMED.values(), ids=UNFRAMED)
compressions = pytest.mark.parametrize("compression", COMPRESS)


@pytest.fixture
def framed(tmp_path):
    return write_records(tmp_path / "whole", RECORDS).read_bytes()


def record_at(offset):
    return sum(start <= offset for start in STARTS) - 1


def read_both_ways(path):
    """The records up to the error, that error, and the records that skipping gives."""
    found, error = until_error(lambda: gd.Ops().data.from_tfrecords(path))
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", gd.errors.SkippedDataWarning)
        salvaged = list(gd.Ops().data.from_tfrecords(path, on_corrupt="skip"))
    skips = [w.message for w in caught if w.category is gd.errors.SkippedDataWarning]
    assert found == RECORDS[: len(found)]
    if error is None:
        assert (salvaged, skips) == (found, [])
        return found, None, salvaged
    assert error.code == "DATA_LOSS"
    offset, [skip] = STARTS[len(found)], skips
    assert error.message.startswith(f"{path}: record {len(found)} at ")
    assert f"byte {offset}: " in error.message
    assert (skip.file, skip.record, skip.offset) == (str(path), len(found), offset)
    return found, skip, salvaged


@compressions
def test_every_cut_of_a_record_file(tmp_path, framed, compression):
    content = COMPRESS[compression](framed)
    for size in range(1, len(content)):
        kept = zlib.decompressobj(47).decompress(content[:size]) if compression else content[:size]
        found, skip, salvaged = read_both_ways(saved(tmp_path, content[:size]))
        assert found == salvaged == RECORDS[: record_at(len(kept))]
        assert (skip is None) == (not compression and size in STARTS)


def test_every_flip_in_a_plain_record_file(tmp_path, framed):
    for at in range(len(framed)):
        found, skip, salvaged = read_both_ways(saved(tmp_path, flipped(framed, at)))
        bad = record_at(at)
        assert (len(found), skip.size) == (bad, 16 + len(RECORDS[bad]))
        assert salvaged == RECORDS[:bad] + RECORDS[bad + 1 :]


@pytest.mark.parametrize("compression", ["GZIP", "ZLIB"])
def test_every_flip_in_a_compressed_record_file(tmp_path, framed, compression):
    content = COMPRESS[compression](framed)
    for at in range(len(content)):
        found, skip, salvaged = read_both_ways(saved(tmp_path, flipped(content, at)))
        assert salvaged == found
        assert skip or found == RECORDS  # if the byte was a time stamp or the like


def test_an_empty_file_is_cut_if_its_name_says_gzip(tmp_path):
    assert read_both_ways(saved(tmp_path, b"", "records"))[1] is None
    assert "is empty" in str(read_both_ways(saved(tmp_path, b"", "records.gz"))[1])


@pytest.mark.filterwarnings("ignore::graphdsl.ops_defs.errors.SkippedDataWarning")
def test_skipping_keeps_the_rest_of_a_file_and_ignore_errors_does_not(ops, tmp_path, framed):
    paths = [saved(tmp_path, flipped(framed, STARTS[1])), tmp_path / "whole"]
    assert list(ops.data.from_tfrecords(paths).ignore_errors()) == RECORDS[:1] + RECORDS
    records = pickle.loads(pickle.dumps(ops.data.from_tfrecords(paths, on_corrupt="skip")))
    with pytest.warns(gd.errors.SkippedDataWarning, match="record 1 at byte 21: skipped 16 bytes"):
        assert list(records) == RECORDS[:1] + RECORDS[2:] + RECORDS
    assert_resumes(records.handle)


@unframed
def test_every_cut_of_a_gzip_file(tmp_path, source, text):
    content = COMPRESS["GZIP"](text.encode())
    whole = plain(list(source(gd.Ops().data, saved(tmp_path, text))))
    for size in range(len(content)):
        path = saved(tmp_path, content[:size], "data.gz")
        found, error = until_error(lambda path=path: source(gd.Ops().data, path))
        assert (found, error.code) == (whole[: len(found)], "DATA_LOSS")
        assert str(path) in error.message


@unframed
@pytest.mark.filterwarnings("ignore::UserWarning")
def test_every_flip_in_a_gzip_file(tmp_path, source, text):
    content = COMPRESS["GZIP"](text.encode())
    whole = plain(list(source(gd.Ops().data, saved(tmp_path, text))))
    for at in range(len(content)):
        path = saved(tmp_path, flipped(content, at), "data.gz")
        found, error = until_error(lambda path=path: source(gd.Ops().data, path))
        assert error.code == "DATA_LOSS" if error else found == whole


@unframed
def test_all_members_are_read_and_after_a_cut_file_comes_the_next(ops, tmp_path, source, text):
    members = b"".join(COMPRESS["GZIP"](part.encode()) for part in (text[:13], "", text[13:]))
    whole = plain(list(source(ops.data, saved(tmp_path, text))))
    paths = [saved(tmp_path, members[:-1], "cut"), saved(tmp_path, members, "members")]
    assert list(outcomes(iter(source(ops.data, paths)))) == [*whole, "DATA_LOSS", *whole]
    assert plain(list(source(ops.data, paths).ignore_errors())) == whole * 2


SOURCES = {name: source for name, (source, _) in UNFRAMED.items()}
SOURCES["records"] = lambda data, path, **more: data.from_tfrecords(path, **more)
OTHER_KINDS = {"git lfs pull": LFS_POINTER + b"\n", "looks GZIP": COMPRESS["GZIP"](b"a,b\n")}


@pytest.mark.parametrize("source", SOURCES.values(), ids=SOURCES)
def test_a_file_of_another_kind_is_named(ops, tmp_path, source):
    with fails("DATA_LOSS", "Git LFS pointer"):
        source(ops.data, saved(tmp_path, LFS_POINTER))
    for cause, content in OTHER_KINDS.items():
        with pytest.raises(gd.errors.OpError, match=cause):
            list(source(ops.data, saved(tmp_path, content), compression_type=""))


@pytest.mark.parametrize(("cause", "content"), OTHER_KINDS.items(), ids=OTHER_KINDS)
def test_bare_ops_read_on_as_tensorflow_does_but_say_so(ops, tmp_path, caplog, cause, content):
    path = str(saved(tmp_path, content))
    lines = ops.data.text_line_dataset(path, "", 0)
    single_bytes = ops.data.fixed_length_record_dataset(path, 0, 1, 0, 0, "")
    for dataset in (lines, single_bytes):
        caplog.clear()
        assert list(gd.iterate(ops.graph, dataset))
        [message] = caplog.messages
        assert path in message and cause in message
    numbers = ops.data.csv_dataset(path, "", 1, False, ",", True, "", [], [[0]], [])
    with fails("INVALID_ARGUMENT", f"likely because .*{cause}"):
        list(gd.iterate(ops.graph, numbers))
