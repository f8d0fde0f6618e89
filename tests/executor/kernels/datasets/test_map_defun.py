import numpy as np

import graphdsl as gd
from graphdsl.ops_defs.shapes import SCALAR
from graphdsl.ops_defs.types import TensorType
from tests.executor.kernels.datasets.batch_inputs import BAD, hidden
from tests.support import evaluate, fails, traced


def map_rows(ops, body, *arguments):
    captured, function = traced(ops, [TensorType(gd.int64, SCALAR)] * len(arguments), body)
    return ops.data.map_defun(arguments, captured, function)[0]


def test_results_are_stacked(ops):
    offset = ops.constant([0, 10], gd.int64)
    sums = map_rows(ops, lambda a, b: a * b + offset, np.arange(3), np.arange(3))
    assert sums.shape.dims == (3, 2)
    assert evaluate(sums).tolist() == [[0, 10], [1, 11], [4, 14]]


def test_no_rows(ops):
    assert evaluate(map_rows(ops, lambda x: ops.stack([x, x]), np.arange(0))).shape == (0, 2)


def test_rows_must_be_equally_many(ops):
    with fails(BAD, "first sizes"):
        map_rows(ops, lambda a, b: a + b, np.arange(3), np.arange(2))
    with fails(BAD, "first sizes"):
        evaluate(map_rows(ops, lambda a, b: a + b, np.arange(3), hidden(ops, [1, 2])))


def test_results_must_have_one_shape(ops):
    with fails(BAD, "one shape"):
        evaluate(map_rows(ops, lambda x: ops.fill([x], x), np.arange(3)))


def test_an_error_names_the_node_in_the_function(ops):
    with fails(BAD, "body/FloorDiv"):
        evaluate(map_rows(ops, lambda x: x // x, np.arange(3)))
