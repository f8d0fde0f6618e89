import ml_dtypes
import numpy as np
import pytest

import graphdsl as gd
from graphdsl.ops_defs.codec import schema
from graphdsl.ops_defs.codec.tensors import decode_tensor
from tests.support import add, assert_resumes, evaluate, fails, plain

NUMBERS = np.array([[1.5, -2], [0.25, 256]], ml_dtypes.bfloat16)


def test_constants_survive_a_round_trip(ops):
    constants = [ops.constant(NUMBERS), ops.constant(NUMBERS.tolist(), gd.bfloat16)]
    with gd.Session(gd.Graph.from_bytes(ops.graph.to_bytes())) as session:
        for found in session.run([each.name for each in constants]):
            np.testing.assert_array_equal(found, NUMBERS, strict=True)
    assert plain(evaluate(ops.constant(NUMBERS[0], gd.float32))) == [1.5, -2]
    with fails("INVALID_ARGUMENT", "wanted int32"):
        ops.constant(NUMBERS, gd.int32)


def test_a_stored_tensor_may_list_its_bits():
    proto = schema.message_class("TensorProto")(dtype=gd.bfloat16.number, half_val=[0x3FC0])
    proto.tensor_shape.dim.add(size=2)
    assert decode_tensor(proto).tolist() == [1.5, 1.5]


def test_casts_round_or_truncate(ops):
    x = ops.constant([1.006, -1.006])
    casts = [ops.cast(x, gd.bfloat16), ops.cast(x, gd.bfloat16, truncate=True)]
    assert plain(evaluate(casts)) == [[1.0078125, -1.0078125], [1, -1]]
    assert plain(evaluate(ops.cast(NUMBERS[0], gd.int32))) == [1, -2]


def test_math_keeps_the_dtype_and_sums_in_float32(ops):
    x, math = ops.placeholder(gd.bfloat16, [2, 2]), ops.math
    ones = ops.fill([1024], x[0, 0] - 0.5)
    results = [x * 2, math.matmul(x, x)[0], math.reduce_sum(ones), math.reduce_mean(ones)]
    results += [math.reduce_max(x), math.top_k(x[0], 1).values, math.softmax(x)[1], x > 1]
    assert plain(evaluate(results, {x: NUMBERS})) == [
        *([[3, -4], [0.5, 512]], [1.75, -516], 1024, 1),
        *(256, [1.5], [0, 1], [[True, False], [False, True]]),
    ]


@pytest.mark.parametrize(("data", "is_little"), [(b"\xc0\x3f", True), (b"\x3f\xc0", False)])
def test_raw_bytes(ops, data, is_little):
    decoded = add(ops, "DecodeRaw", data, out_type=gd.bfloat16, little_endian=is_little).output
    assert plain(evaluate(decoded)) == [1.5]


def test_a_state_holds_it(ops):
    assert_resumes(ops.data.from_tensor_slices(NUMBERS).shuffle(2, seed=1).padded_batch(1).handle)


@pytest.mark.parametrize("by_row", [False, True])
def test_records_hold_it_as_floats(ops, tmp_path, by_row):
    columns = {"x": NUMBERS, "y": NUMBERS[0]}
    rows = [{"x": x, "y": y} for x, y in zip(*columns.values(), strict=True)]
    paths = gd.write_records(tmp_path / "records", rows if by_row else columns)
    specs = {"x": gd.Fixed(gd.float32, [2]), "y": gd.Fixed(gd.float32)}
    records = ops.data.from_tfrecords(paths).batch(2).map(lambda x: ops.io.parse_features(x, specs))
    assert plain(list(records)) == [{"x": NUMBERS.tolist(), "y": [1.5, -2]}]
