import numpy as np
import pytest
from google.protobuf import message_factory

import graphdsl as gd
from graphdsl.executor.formats.proto_types import message_type_of
from tests.support import assert_runs_on_blocks, evaluate, fails, plain
from tools.fuzz.messages import descriptors, proto_fields

KIND = {"message_type": "t.M", "descriptor_source": descriptors()}
Message = message_factory.GetMessageClass(message_type_of(descriptors(), b"t.M"))


def decode(ops, messages, wide=False, *names, **attrs):
    dtypes = [proto_fields(wide)[name] for name in names]
    return ops.io.decode_proto(messages, field_names=names, output_types=dtypes, **KIND | attrs)


@pytest.mark.parametrize("wide", [False, True])
def test_numbers_stand_as_protobuf_writes_them(ops, wide):
    fields = {name: dtype for name, dtype in proto_fields(False).items() if dtype is not gd.string}
    given = {}
    for name, dtype in fields.items():
        ends = np.iinfo(dtype.numpy) if dtype.is_integer else None
        pair = [7, 7] if "enum" in name else [ends.min, ends.max] if ends else [1.0, 0.0]
        is_list = name.endswith(("s", "packed"))
        given[name] = np.array(pair, dtype.numpy).tolist()[: 1 + is_list]
    written = Message(**{name: x if len(x) > 1 else x[0] for name, x in given.items()})
    sizes, values = decode(ops, [written.SerializeToString()], wide, *fields)
    assert plain(evaluate(values)) == [[each] for each in given.values()]
    again = ops.io.encode_proto(sizes, values, list(fields), **KIND)
    assert plain(evaluate(again)) == [written.SerializeToString()]


def test_defaults_pad_and_the_last_value_counts(ops):
    first = Message(int32=1, strings=["a", ""], message={"bool": True}, group={"x": 1})
    messages = [first.SerializeToString() + Message(int32=-2).SerializeToString(), b""]
    names = "int32", "strings", "string", "enums", "message", "group"
    sizes, values = plain(evaluate(decode(ops, messages, False, *names)))
    assert sizes == [[1, 2, 0, 0, 1, 1], [0] * 6]
    assert values[:4] == [[[-2], [12]], [[b"a", b""], [b"", b""]], [[b"12"]] * 2, [[7], [7]]]
    assert values[4:] == [[[b"\x40\x01"], [b""]], [[b"S\x08\x01T"], [b""]]]


def test_text_and_the_types_of_this_process(ops):
    names = ["value"], [gd.int64]
    found = ops.io.decode_proto(
        "value: [3, 4]", "tensorflow.Int64List", *names, message_format="text"
    )
    assert plain(evaluate(found)) == ([2], [[3, 4]])


@pytest.mark.parametrize(
    ("message", "attrs", "code", "words"),
    [
        (b"\x28", {}, "DATA_LOSS", "cut or damaged"),
        (b"\x4a\x05ab", {}, "DATA_LOSS", "cut or damaged"),
        (b"\x0b" * 200 + b"\x0c" * 200, {}, "DATA_LOSS", "cut or damaged"),
        (b"\x00", {"sanitize": True}, "DATA_LOSS", "wanted a t.M"),
        (b"what: 1", {"message_format": "text"}, "DATA_LOSS", "wanted a t.M"),
        (b"", {"message_type": "M"}, "INVALID_ARGUMENT", "no message type 'M'"),
        (b"", {"descriptor_source": "bytes://\x0a"}, "INVALID_ARGUMENT", "FileDescriptorSet"),
    ],
)
def test_bad_input(ops, message, attrs, code, words):
    with fails(code, words):
        evaluate(decode(ops, message, False, "int32", **attrs))


def test_bad_fields(ops):
    with fails("INVALID_ARGUMENT", r"t.M.int64 needs one of \(int64\), but is given int32"):
        evaluate(ops.io.decode_proto(b"", field_names=["int64"], output_types=[gd.int32], **KIND))
    with fails("INVALID_ARGUMENT", "asks for 2 values of 'int32s'"):
        evaluate(ops.io.encode_proto([[2]], [[[1]]], ["int32s"], **KIND))


def test_on_blocks(ops):
    messages = [Message(int32s=range(n), string="a" * n).SerializeToString() for n in (2, 0, 3)]
    assert_runs_on_blocks(ops, lambda x: decode(ops, x, False, "int32s", "string"), messages)

    def encode(sizes, values):
        return ops.io.encode_proto(sizes, [values], ["int32_packed"], **KIND)

    assert_runs_on_blocks(ops, encode, [[[2]], [[0]]], [[[1, -1]], [[3, 4]]])
