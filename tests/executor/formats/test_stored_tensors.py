import numpy as np
import pytest

from graphdsl.ops_defs.codec import schema
from graphdsl.ops_defs.codec.tensors import decode_tensor
from graphdsl.ops_defs.errors import OpError
from tests.executor.formats.support import listed

FLOAT32, STRING, BOOL = 1, 7, 10


def decode(dtype, dims, **values):
    shape = {"dim": [{"size": size} for size in dims]}
    proto = schema.message_class("TensorProto")(dtype=dtype, tensor_shape=shape, **values)
    return decode_tensor(proto)


@pytest.mark.parametrize(
    ("dtype", "dims", "values", "expected"),
    [
        (FLOAT32, [3], {"float_val": [1, 2]}, [1, 2, 2]),
        (FLOAT32, [2], {}, [0, 0]),
        (STRING, [], {}, b""),
        (STRING, [2], {"tensor_content": b"\x81\x01\0" + b"x" * 129}, [b"x" * 129, b""]),
    ],
)
def test_values(dtype, dims, values, expected):
    assert listed(decode(dtype, dims, **values)) == expected


def test_any_nonzero_byte_is_the_same_true():
    assert decode(BOOL, [2], tensor_content=b"\0\7").view(np.uint8).tolist() == [0, 1]


@pytest.mark.parametrize(
    ("dtype", "dims", "values", "code"),
    [
        (FLOAT32, [1] * 65, {}, "INVALID_ARGUMENT"),
        (FLOAT32, [2**40, 2**40], {"float_val": [1]}, "INVALID_ARGUMENT"),
        (FLOAT32, [0, 2**62, 2**62], {}, "INVALID_ARGUMENT"),
        (FLOAT32, [2**40], {"float_val": [1, 2]}, "RESOURCE_EXHAUSTED"),
        (STRING, [1], {"tensor_content": b"\xff" * 1000 + b"\0"}, "INVALID_ARGUMENT"),
        (STRING, [2], {"tensor_content": b"\1\5abc"}, "INVALID_ARGUMENT"),
    ],
)
def test_impossible_tensors_are_refused(dtype, dims, values, code):
    with pytest.raises(OpError) as caught:
        decode(dtype, dims, **values)
    assert caught.value.code == code
