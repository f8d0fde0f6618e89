import operator

import numpy as np
import pytest

import graphdsl as gd
from tests.support import evaluate, fails, plain

ARITHMETIC = ["add", "sub", "mul", "truediv", "floordiv", "mod", "pow"]
COMPARISONS = ["lt", "le", "gt", "ge", "eq", "ne"]


def assert_like_numpy(ops, name, x, y):
    """With an operand on either side or both, and a list or an array on the other."""
    apply = getattr(operator, name)
    left, right = ops.constant(x), ops.constant(y)
    pairs = [(left, right), (left, y), (left, y.tolist()), (x, right), (x.tolist(), right)]
    for found in evaluate([apply(*pair) for pair in pairs]):
        np.testing.assert_allclose(found, apply(x, y), rtol=1e-6, strict=True)


@pytest.mark.parametrize("name", ARITHMETIC + COMPARISONS)
@pytest.mark.parametrize("dtype", [np.int32, np.int64, np.float32, np.float64])
def test_numbers(ops, name, dtype):
    assert_like_numpy(ops, name, np.array([[7], [-7], [2]], dtype), np.array([2, 3], dtype))


@pytest.mark.parametrize("name", ["and_", "or_", "xor", "eq", "ne"])
def test_bools(ops, name):
    assert_like_numpy(ops, name, np.array([[True], [False]]), np.array([True, False]))


def test_matmul(ops):
    assert_like_numpy(ops, "matmul", np.int32([[1, 2], [3, 4]]), np.int32([[0, 1], [5, 2]]))


def test_unary(ops):
    x, truth = ops.constant([-1, 2]), ops.constant([True, False])
    assert plain(evaluate([-x, +x, abs(x), ~truth])) == [[1, -2], [-1, 2], [1, 2], [False, True]]


def test_strings(ops):
    words = ops.constant(["a", "b"])
    results = ["<" + words + b">", words == "a", words != "a"]
    assert plain(evaluate(results)) == [[b"<a>", b"<b>"], [True, False], [False, True]]


def test_narrow_integers_are_divided_as_float32(ops):
    assert (ops.constant(1, gd.int16) / 2).dtype is gd.float32


def test_none_equals_no_operand(ops):
    assert operator.eq(ops.constant(1), None) is False


@pytest.mark.parametrize(
    ("mistake", "match"),
    [
        (lambda x: x + 0.5, "wanted int32, found float"),
        (lambda x: x / "2", "found str"),
        (lambda x: x * [1, 2, 3], "cannot be broadcast"),
        (lambda x: x % 0, "by zero"),
        (lambda x: x & x, "must be bool"),
        (lambda x: bool(x), "is no bool"),
    ],
)
def test_a_mistake_names_its_line_and_adds_nothing(ops, mistake, match):
    x = ops.placeholder(gd.int32, [2])
    with fails("INVALID_ARGUMENT", match) as caught:
        mistake(x)
    assert "test_operators.py" in caught.value.source
    assert len(ops.graph.nodes) == 1


def test_iterating_over_a_dataset_handle_names_the_wrapper(ops):
    handle = ops.data.range_dataset(0, 3, 1)
    with fails("INVALID_ARGUMENT", r"gd\.Dataset\(operand\)"):
        list(handle)
    assert list(gd.Dataset(handle)) == [0, 1, 2]


@pytest.mark.parametrize("function", [np.log, np.mean, np.asarray, lambda x: np.stack([x, x])])
def test_numpy_on_an_operand_is_refused_on_its_line(ops, function):
    for operand in ops.constant([1.0]), ops.ragged.constant([[1.0], []]):
        with fails("INVALID_ARGUMENT", "is no numpy array.*map_python") as caught:
            ops.data.range(1).map(lambda _, x=operand: function(x))
        assert "test_operators.py" in caught.value.source


@pytest.mark.parametrize("left", [np.float32(3), np.float32([[3], [3]])])
def test_numpy_leaves_its_operators_to_a_ragged_operand(ops, left):
    rows = ops.ragged.constant([[1.0, 4.0], []])
    assert evaluate(left - rows).to_list() == [[2, -1], []]
    assert evaluate(left < rows).to_list() == [[False, True], []]


def test_a_constant_of_operands_points_to_stack(ops):
    one = ops.constant(1.0)
    with fails("INVALID_ARGUMENT", r"ops\.stack"):
        ops.constant([one, one])
