import numpy as np
import pytest
from hypothesis import given
from hypothesis.extra import numpy as arrays

import graphdsl as gd
from tests.support import evaluate, fails

GRID = np.arange(24, dtype=np.int32).reshape(2, 3, 4)


@given(arrays.basic_indices(GRID.shape, allow_newaxis=True))
def test_indexing_is_numpys(index):
    ops = gd.Ops()
    known, unknown = ops.placeholder(gd.int32, GRID.shape), ops.placeholder(gd.int32)
    assert known[index].shape.dims == GRID[index].shape
    for found in evaluate([known[index], unknown[index]], {known: GRID, unknown: GRID}):
        np.testing.assert_array_equal(found, GRID[index], strict=True)


def test_bounds_may_be_operands_of_any_integer_dtype_and_ints_of_any_size(ops):
    one, two = ops.constant(1, gd.uint8), ops.constant(2, gd.int64)
    part = ops.constant(GRID)[one, -(10**30) : two, np.uint8(255) :: ops.constant(-2)]
    assert evaluate(part).tolist() == GRID[1, :2, ::-2].tolist()


def test_sizes_that_are_not_sliced_stay_known(ops):
    x, at = ops.placeholder(gd.string, [None, 3, 4]), ops.placeholder(gd.int32, [])
    assert x[1:, at, None].shape.dims == (None, 1, 4)
    assert x[..., at:].shape.dims == (None, 3, None)


@pytest.mark.parametrize(
    ("index", "message"),
    [
        (2, "index 2 is out of range for axis 0"),
        ((0, 0, 0, 0), "for 4 axes, but the tensor has rank 3"),
        ((..., 0, ...), "only one ellipsis"),
        (slice(None, None, 0), "cannot be 0"),
        ([0, 1], "use ops.gather"),
        (True, "boolean_mask"),
        (0.5, "an index is an int"),
    ],
)
def test_a_bad_index_adds_nothing(ops, index, message):
    x = ops.constant(GRID)
    with fails("INVALID_ARGUMENT", message):
        x[index]
    assert len(ops.graph.nodes) == 1
