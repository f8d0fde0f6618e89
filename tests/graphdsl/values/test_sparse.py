import pickle

import numpy as np
import pytest

import graphdsl as gd
from graphdsl.values.sparse import SparseOperand, SparseSpec, SparseValue
from tests.support import evaluate, fails

VALUE = SparseValue([[0, 1], [2, 0]], ["a", "b"], [3, 2])


def test_a_value_is_a_small_record():
    assert (VALUE.shape, VALUE.indices.dtype, VALUE.values.tolist()) == ((3, 2), "i8", [b"a", b"b"])
    assert VALUE.to_dense("-").tolist() == [[b"-", b"a"], [b"-", b"-"], [b"b", b"-"]]
    assert repr(VALUE) == (
        "SparseValue(indices=[[0, 1], [2, 0]], values=[b'a', b'b'], dense_shape=[3, 2])"
    )
    assert pickle.loads(pickle.dumps(VALUE)) == VALUE != SparseValue([], [], [3, 2])


def test_a_value_checks_its_parts():
    with fails("INVALID_ARGUMENT", "numbers of indices and of values"):
        SparseValue([[0]], [1, 2], [3])


def test_a_placeholder_is_fed_and_fetched_whole(ops):
    sparse = ops.with_name("words").sparse.placeholder(gd.string, [None, 2])
    assert repr(sparse) == "<SparseOperand words/values:0 string[?, 2]>"
    with gd.Session(ops.graph) as session:
        assert session.run({"x": sparse}, {sparse: VALUE}) == {"x": VALUE}
        assert session.run(sparse, {sparse: ([[0, 1], [2, 0]], ["a", "b"], [3, 2])}) == VALUE
        with fails("INVALID_ARGUMENT", r"the shape \[3, 3\]"):
            session.run(sparse, {sparse: ([], [], [3, 3])})
        with fails("INVALID_ARGUMENT", "a SparseValue"):
            session.run(sparse, {sparse: np.eye(2)})


@pytest.mark.parametrize(
    "dense", [[[0, 3], [4, 0]], [0.0, 0.5], [[b"", b"a"]], [[[True], [False]]], [[0, 0]]]
)
def test_dense_there_and_back(ops, dense):
    sparse = ops.sparse.from_dense(dense)
    assert sparse.shape.dims == sparse.to_dense().shape.dims == np.shape(dense)
    value, back = evaluate([sparse, sparse.to_dense()])
    assert value.to_dense().tolist() == back.tolist() == dense
    assert all(value.values)


def test_conveniences_keep_the_static_shape(ops):
    sparse = ops.sparse.reorder(ops.sparse.tensor([[2, 0], [0, 1]], [5, 6], [3, 2]))
    filled, was_empty = ops.sparse.fill_empty_rows(sparse, -1)
    results = {
        "doubled": sparse.with_values(sparse.values * 2),
        "reshaped": ops.sparse.reshape(sparse, [2, -1]),
        "retained": ops.sparse.retain(sparse, sparse.values > 5),
        "filled": filled,
    }
    values = evaluate(results)
    assert {name: each.to_dense().tolist() for name, each in values.items()} == {
        "doubled": [[0, 12], [0, 0], [10, 0]],
        "reshaped": [[0, 6, 0], [0, 5, 0]],
        "retained": [[0, 6], [0, 0], [0, 0]],
        "filled": [[0, 6], [-1, 0], [5, 0]],
    }
    assert all(results[name].shape.dims == each.shape for name, each in values.items())
    assert evaluate(was_empty).tolist() == [False, True, False]


@pytest.mark.parametrize(
    ("build", "message"),
    [
        (lambda ops: ops.sparse.tensor([[0, 0]], [1], [3]), "lengths of an index"),
        (lambda ops: ops.sparse.tensor([[0]], [1], [3]).with_values([1, 2]), "of values"),
        (lambda ops: ops.sparse.to_dense([1, 2]), "from_dense"),
        (lambda ops: SparseOperand([[0]], [1], [3]), "ops.sparse.tensor"),
        (lambda ops: SparseOperand(*map(ops.constant, ([[0]], [1], [3]))), "int64"),
    ],
)
def test_mistakes(ops, build, message):
    with fails("INVALID_ARGUMENT", message):
        build(ops)


def test_a_spec_encodes_wholes_and_rows(ops):
    sparse = VALUE.as_operand(ops)
    spec = sparse.spec
    assert repr(spec) == "sparse string[3, 2]"
    assert spec.unbatched().batched(3) == spec == pickle.loads(pickle.dumps(spec))
    assert spec.relax(SparseSpec(gd.string, [4, 2])) == SparseSpec(gd.string, [None, 2])
    assert spec.relax(SparseSpec(gd.int32, [3, 2])) is None
    for encoded in (spec.encode(ops, sparse), spec.encode_rows(ops, sparse)):
        decoded = spec.decode(ops, encoded)
        assert (decoded.spec, evaluate(decoded)) == (spec, VALUE)
