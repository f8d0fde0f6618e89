"""A mistake raises when it is built if the graph shows it, and otherwise when it runs."""

import numpy as np
import pytest

import graphdsl as gd
from graphdsl.ops_defs.tensors import dtype_of, from_python
from tests.support import add, evaluate, fails

MATRIX = np.ones((2, 3), np.float32)

MISTAKES = [
    ("Reshape", [MATRIX, [4, -1]], {}, r"cannot reshape a tensor of shape \[2, 3\] to \[4, -1\]"),
    ("Reshape", [MATRIX, [-1, -1]], {}, "only one size may be -1"),
    ("Reshape", [MATRIX, [-2, 3]], {}, "none less"),
    ("ExpandDims", [MATRIX, 3], {}, "dim 3 is out of range"),
    ("Squeeze", [MATRIX], {"squeeze_dims": [1]}, "axis 1 must have size 1"),
    ("Transpose", [MATRIX, [0, 0]], {}, "each axis once"),
    ("BroadcastTo", [MATRIX, [2, 4]], {}, "cannot broadcast"),
    ("Bitcast", [MATRIX], {"type": gd.int64}, "needs a last axis of 2"),
    ("Fill", [[2, -1], 0], {}, "dims cannot be negative"),
    ("Range", [0, 3, 0], {}, "delta cannot be 0"),
    ("Range", [3, 0, 1], {}, "never lead from 3 to 0"),
    ("OneHot", [[0], -1, 1, 0], {}, "depth cannot be negative"),
    ("ConcatV2", [(MATRIX, MATRIX.T), 0], {}, r"values\[1\] has shape \[3, 2\]"),
    ("ConcatV2", [(1, 2), 0], {}, "scalars have no axis"),
    ("Pack", [(MATRIX, MATRIX.T)], {}, r"shapes of values\[1\]"),
    ("Unpack", [MATRIX], {"num": 3}, "are 3 and 2"),
    ("Split", [1, MATRIX], {"num_split": 2}, "size 3 cannot be cut into 2"),
    ("SplitV", [MATRIX, [1, 1], 1], {"num_split": 2}, "must add up to the axis's size, 3"),
    ("SplitV", [MATRIX, [-1], 1], {"num_split": 1}, "only part cannot be -1"),
    ("Tile", [MATRIX, [2]], {}, "must have rank 1"),
    ("Pad", [MATRIX, [[0, 1]]], {}, r"paddings must have shape \[2, 2\]"),
    ("Pad", [[1], [[0, -1]]], {}, "paddings cannot be negative"),
    ("Slice", [MATRIX, [1, 1], [1, 3]], {}, "lies outside shape"),
    ("StridedSlice", [MATRIX, [2], [3], [1]], {"shrink_axis_mask": 1}, "index 2 is out of range"),
    ("StridedSlice", [MATRIX, [0], [1], [0]], {}, r"strides\[0\] cannot be 0"),
    ("StridedSlice", [MATRIX, [0], [1, 1], [1]], {}, "must have one length"),
    ("ReverseV2", [MATRIX, [1, -1]], {}, "one axis twice"),
    ("GatherV2", [MATRIX, [0, -1], 0], {}, r"indices\[1\] is -1, outside \[0, 2\)"),
    ("GatherV2", [MATRIX, [[0]], 1], {"batch_dims": 1}, "batch sizes"),
    ("GatherNd", [MATRIX, [[1, 3]]], {}, r"indices\[0, 1\] is 3, outside \[0, 3\)"),
    ("Select", [[True] * 3, MATRIX, MATRIX], {}, "the rows of t and of condition"),
    ("SelectV2", [[True] * 2, MATRIX, MATRIX], {}, "cannot be broadcast"),
    ("Where", [True], {}, "rank 1 or more"),
    ("Unique", [MATRIX], {}, "x must have rank 1"),
]


@pytest.mark.parametrize(("op", "inputs", "attrs", "message"), MISTAKES)
def test_a_mistake_is_told_alike_early_and_late(ops, op, inputs, attrs, message):
    with fails("INVALID_ARGUMENT", message):
        add(ops, op, *inputs, **attrs)
    feeds = {}

    def hidden(value):
        if isinstance(value, tuple):
            return list(map(hidden, value))
        operand = ops.placeholder(dtype_of(from_python(value)))
        feeds[operand] = value
        return operand

    node = add(ops, op, *map(hidden, inputs), **attrs)
    with fails("INVALID_ARGUMENT", message):
        evaluate(node.outputs, feeds)


def test_known_sizes_can_rule_a_reshape_out(ops):
    x = ops.placeholder(gd.float32, [None, 4])
    assert ops.reshape(x, [3, 4]).shape.dims == (3, 4)
    with fails("INVALID_ARGUMENT", "cannot reshape"):
        ops.reshape(x, [5, 2])


def test_a_scalar_for_the_sizes_runs_and_so_is_no_mistake(ops):
    size = ops.constant(6)
    for op, inputs in {"Reshape": (ops.constant(MATRIX), size), "Fill": (size, size)}.items():
        [output] = add(ops, op, *inputs).outputs
        assert output.shape.dims == evaluate(output).shape == (6,)


def test_builders_make_a_vector_of_it_since_tensorflow_would_not_import_that(ops):
    for output in ops.reshape(MATRIX, ops.constant(6)), ops.fill(6, 1.0):
        inputs = ops.graph.node(output.name.removesuffix(":0")).inputs
        assert (1,) in [gd.check(ops.graph).type_of(name).shape.dims for name in inputs]


def test_a_string_cannot_be_cast(ops):
    with fails("UNIMPLEMENTED", "string_to_number"):
        ops.cast("1", gd.int32)
