import gzip
import os
import zlib

import pytest

from graphdsl.executor.formats.tfrecord.reader import encode_records
from graphdsl.executor.formats.tfrecord.writer import RecordFileWriter
from graphdsl.ops_defs import errors
from graphdsl.ops_defs.strings import Strings

RECORDS = Strings.of([b"a", b"", b"b" * 1000])


@pytest.mark.parametrize(
    ("compression", "expand"),
    [(b"", bytes), (b"GZIP", gzip.decompress), (b"ZLIB", zlib.decompress)],
)
@pytest.mark.parametrize("blocks", [0, 3])
def test_the_file_appears_at_close(tmp_path, compression, expand, blocks):
    path = tmp_path / "new" / "records"
    with RecordFileWriter(bytes(path), compression) as writer:
        for _ in range(blocks):
            writer.write(RECORDS)
        assert not path.exists()
    writer.close()
    writer.discard()
    assert expand(path.read_bytes()) == encode_records(RECORDS).tobytes() * blocks


def interrupt(writer):
    with pytest.raises(KeyboardInterrupt), writer:
        raise KeyboardInterrupt


@pytest.mark.parametrize("end", [RecordFileWriter.discard, interrupt, id])
def test_an_unclosed_writer_leaves_the_old_file(tmp_path, end):
    (path := tmp_path / "records").write_bytes(b"old")
    writer = RecordFileWriter(bytes(path))
    writer.write(RECORDS)
    end(writer)
    del writer
    assert (os.listdir(tmp_path), path.read_bytes()) == (["records"], b"old")


@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="needs a device that is always full")
def test_a_failed_writer_cannot_be_closed_as_if_whole():
    writer = RecordFileWriter(b"/dev/full")
    with pytest.raises(errors.ResourceExhaustedError):
        writer.write(Strings.of([bytes(100_000)]))
    with pytest.raises(errors.FailedPreconditionError, match="discarded"):
        writer.close()


def test_unknown_compression_writes_nothing(tmp_path):
    with pytest.raises(errors.InvalidArgumentError, match="'GZIP' or 'ZLIB'"):
        RecordFileWriter(bytes(tmp_path / "records"), b"gzip")
    assert not os.listdir(tmp_path)
