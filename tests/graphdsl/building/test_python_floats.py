"""Which dtype Python floats get, where nothing asks for one."""

import math
import random

import pytest

import graphdsl as gd
from tests.support import evaluate


@pytest.mark.parametrize(
    "value",
    [1_700_000_001.0, [2.0**24, 2.0**24 + 1], [47.6062095, 47.6062096], 1e300, [[1.0], [1e-60]]],
)
def test_floats_that_float32_would_change_are_float64(ops, value):
    assert evaluate(ops.constant(value)).tolist() == value


def test_all_others_are_float32(ops):
    draw = random.Random(0)
    many = [draw.random() for _ in range(20_000)]
    for value in (0.0, 1 / 3, 1e30, 2.0**40, [0.1, 0.1], [math.nan, math.inf], [], many):
        assert ops.constant(value).dtype is gd.float32


def test_no_float_is_rounded_on_its_way_into_an_op(ops):
    assert evaluate(ops.cast([0.1, 0.5], gd.float64)).tolist() == [0.1, 0.5]
    assert evaluate(ops.cast(1_700_000_001.0, gd.int64)) == 1_700_000_001
    assert evaluate(ops.math.add(1.0, 1_700_000_001.0)) == 1_700_000_002


@pytest.mark.parametrize(
    "values",
    [[47.6062095, 47.6062096], [0.5, 1_700_000_001.0], [1, 2**40], [1, 0.5], [0.25, 0.5]],
)
def test_from_list_gives_numbers_the_dtype_that_from_tensor_slices_does(ops, values):
    expected = ops.data.from_tensor_slices({"x": values})
    listed = ops.data.from_list([{"x": each} for each in values])
    assert listed.element_spec == expected.element_spec
    assert [each["x"] for each in listed] == values
    rows = [[], values[:1], values[1:]]
    assert [row.tolist() for row in ops.data.from_list(rows)] == rows
