import numpy as np
import pytest

from graphdsl.executor.formats.checkpoint.reader import Checkpoint, part_key
from graphdsl.executor.formats.checkpoint.sorted_tables import read_table
from graphdsl.ops_defs import errors
from graphdsl.ops_defs.codec import schema
from graphdsl.ops_defs.strings import Strings
from tests.executor.formats.support import flipped, listed
from tools.fuzz import checkpoint_builder as builder

TENSORS = {
    b"dense/bias": np.array([0.5, -1], np.float32),
    b"dense/kernel": np.arange(6).reshape(2, 3),
    b"empty": np.zeros((0, 2), np.float16),
    b"flag": np.array(True),
    b"graph": Strings.scalar(b"g"),
    b"words": Strings.of([b"", b"a\0", b"x" * 130, b"b"], (2, 2)),
}
EXPECTED = {name: listed(tensor) for name, tensor in TENSORS.items()}


def save(folder, entries, shards, **header):
    index = builder.table({b"": builder.header(len(shards), **header), **entries})
    (folder / "saved.index").write_bytes(index)
    for number, shard in enumerate(shards):
        (folder / f"saved.data-{number:05}-of-{len(shards):05}").write_bytes(shard)
    return bytes(folder / "saved")


@pytest.fixture
def prefix(tmp_path):
    shards = [bytearray(), bytearray()]
    entries = {
        name: builder.store(tensor, shards[at % 2], at % 2)
        for at, (name, tensor) in enumerate(TENSORS.items())
    }
    return save(tmp_path, entries, shards)


def read_everything(prefix):
    checkpoint = Checkpoint(prefix)
    return {name: listed(checkpoint.read(name)) for name in checkpoint.names()}


def test_tensors_of_several_shards(prefix):
    assert read_everything(prefix) == EXPECTED
    empty = Checkpoint(prefix).read(b"empty")
    assert (empty.dtype, empty.shape) == (np.float16, (0, 2))


@pytest.mark.parametrize("suffix", ["index", "data-00000-of-00002", "data-00001-of-00002"])
def test_every_cut_and_flip_is_data_loss(prefix, tmp_path, suffix):
    path = tmp_path / f"saved.{suffix}"
    content = path.read_bytes()
    for at in range(len(content)):
        for damaged in content[:at], flipped(content, at):
            path.unlink()
            path.write_bytes(damaged)
            try:
                found = read_everything(prefix)
            except errors.DataLossError as error:
                assert prefix.decode() in str(error)
            else:  # the index has padding, and a block of filters that is never read
                assert (suffix, len(damaged), found) == ("index", len(content), EXPECTED)


@pytest.mark.parametrize("suffix", ["index", "data-00001-of-00002"])
def test_a_missing_file_and_a_pointer_in_its_place(prefix, tmp_path, suffix):
    (path := tmp_path / f"saved.{suffix}").unlink()
    with pytest.raises(errors.NotFoundError, match=suffix):
        read_everything(prefix)
    path.write_bytes(b"version https://git-lfs.github.com/spec/v1\n".ljust(130))
    with pytest.raises(errors.DataLossError, match="git lfs pull"):
        read_everything(prefix)


def test_a_missing_tensor(prefix):
    with pytest.raises(errors.NotFoundError, match="no tensor 'dense'"):
        Checkpoint(prefix).read(b"dense")


def save_in_parts(folder, whole, row_ranges):
    shard = bytearray()
    entries = {b"v": builder.partitioned(whole, row_ranges)}
    for start, length in row_ranges:
        key = part_key(b"v", [(start, length), (0, -1)])
        entries[key] = builder.store(whole[start : start + length], shard)
    return save(folder, entries, [shard])


def test_a_partitioned_variable_is_joined(tmp_path):
    whole = np.arange(200).reshape(100, 2)
    prefix = save_in_parts(tmp_path, whole, [(70, 30), (0, 70)])
    assert read_everything(prefix) == {b"v": whole.tolist()}
    assert part_key(b"v", [(70, 30), (0, -1)]) == b"\0v\0\1\1\2\xc0\x46\x9e\x80\x7f"


@pytest.mark.parametrize("row_ranges", [[(0, 3)], [(0, 2), (1, 2)]])
def test_parts_that_leave_a_gap(tmp_path, row_ranges):
    with pytest.raises(errors.DataLossError, match="do not fill"):
        read_everything(save_in_parts(tmp_path, np.ones((4, 1)), row_ranges))


@pytest.mark.parametrize(
    ("entry", "header", "code"),
    [
        ({"dtype": 21}, {}, "UNIMPLEMENTED"),
        ({"dtype": 1}, {"endianness": 1}, "UNIMPLEMENTED"),
        ({"dtype": 1}, {"version": {"min_consumer": 2}}, "UNIMPLEMENTED"),
        ({"dtype": 1, "size": 2**60}, {}, "DATA_LOSS"),
        ({"dtype": 1, "offset": -1}, {}, "DATA_LOSS"),
        ({"dtype": 1, "shard_id": 1}, {}, "DATA_LOSS"),
        ({"dtype": 7, "shape": {"dim": [{"size": 2**50}]}}, {}, "DATA_LOSS"),
    ],
)
def test_entries_that_cannot_be_read(tmp_path, entry, header, code):
    stored = schema.serialize(schema.message_class("BundleEntryProto")(**entry))
    with pytest.raises(errors.OpError) as caught:
        read_everything(save(tmp_path, {b"v": stored}, [b""], **header))
    assert caught.value.code == code


@pytest.mark.parametrize("repeat", [b"\x11\x02", b"\x1e\x02\0", b"\x1f\x02\0\0\0"])
def test_snappy_blocks(repeat):
    def literal(text):
        return bytes([len(text) - 1 << 2]) + text

    def pack(block):
        before, found, after = block.partition(b"abababab")
        if not found:
            return builder.plain(block)
        before, after = before + b"ab", after[2:]
        return builder.varints(len(block)) + literal(before) + repeat + literal(after) + b"\1"

    entries = {b"key": b"ababababab"}
    assert read_table(builder.table(entries, pack)) == entries
