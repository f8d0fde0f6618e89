import operator
import pickle

import numpy as np
import pytest

import graphdsl as gd
from graphdsl.values.ragged import RaggedOperand, RaggedSpec, RaggedValue
from tests.support import evaluate, fails

ROWS = [[1, 2, 3], [], [4], [5, 6]]
NESTED = [[[1, 2], [3]], [], [[], [4, 5, 6], [7]]]


def listed(value):
    return value.to_list() if isinstance(value, RaggedValue) else value.tolist()


def test_a_value_is_a_small_record():
    value = RaggedValue([1, 2, 3, 4, 5, 6], [0, 3, 3, 4, 6])
    assert value == RaggedValue.from_list(ROWS) == pickle.loads(pickle.dumps(value))
    assert (value.shape, value.dtype, value.row_lengths().tolist()) == (
        (4, None),
        "i4",
        [3, 0, 1, 2],
    )
    assert repr(value) == f"<RaggedValue {ROWS}>"
    assert [row.tolist() for row in value] == value.to_list() == ROWS
    assert value.to_tensor(-1, [None, 2]).tolist() == [[1, 2], [-1, -1], [4, -1], [5, 6]]
    assert value.to_sparse().to_dense().tolist() == value.to_tensor().tolist()
    assert value.with_flat_values(list("abcdef")).to_tensor()[2].tolist() == [b"d", b"", b""]
    assert "..." in repr(RaggedValue(np.arange(1000), [0, 1000]))


@pytest.mark.parametrize("index", [0, -1, slice(1, None), slice(None, None, -1), slice(2, 1)])
def test_a_value_is_indexed_as_its_lists(index):
    assert listed(RaggedValue.from_list(NESTED)[index]) == NESTED[index]


def test_a_placeholder_takes_values_or_lists(ops):
    ragged = ops.with_name("ids").ragged.placeholder(gd.int64, ragged_rank=2)
    assert repr(ragged) == "<RaggedOperand ids/values:0 int64[?, ?, ?]>"
    with gd.Session(ops.graph) as session:
        for fed in (NESTED, RaggedValue.from_list(NESTED)):
            assert session.run(ragged, {ragged: fed}).to_list() == NESTED
        with fails("INVALID_ARGUMENT", "ragged rank 2, but is fed 1"):
            session.run(ragged, {ragged: RaggedValue.from_list(ROWS)})


@pytest.mark.parametrize("ragged_rank", [1, 2])
def test_empty_lists_are_fed_whatever_the_values_shape(ops, ragged_rank):
    ragged = ops.ragged.placeholder(gd.float32, ragged_rank, [2])
    assert evaluate(ragged, {ragged: [[], []]}).flat_values.shape == (0, 2)


@pytest.mark.parametrize(
    "build",
    [
        lambda r: r.constant(ROWS),
        lambda r: r.from_row_splits([1, 2, 3, 4, 5, 6], [0, 3, 3, 4, 6]),
        lambda r: r.from_row_lengths([1, 2, 3, 4, 5, 6], [3, 0, 1, 2]),
        lambda r: r.from_value_rowids([1, 2, 3, 4, 5, 6], [0, 0, 0, 2, 3, 3]),
        lambda r: r.from_tensor(r.constant(ROWS).to_tensor(9), padding=9),
        lambda r: r.from_tensor(r.constant(ROWS).to_tensor(), lengths=[7, -1, 1, 2]),
        lambda r: r.from_sparse(r.constant(ROWS).to_sparse()),
        lambda r: r.range([1, 0, 4, 5], [4, 0, 5, 7]),
        lambda r: r.gather(r.constant([[5, 6], [], [4], [1, 2, 3]]), [3, 1, 2, 0]),
        lambda r: r.gather([1, 2, 3, 4, 5, 6], r.constant(ROWS) - 1),
        lambda r: r.map_flat_values(operator.add, r.constant(ROWS) - 2, 2),
    ],
)
def test_ways_to_make_one(ops, build):
    ragged = build(ops.ragged)
    assert ragged.shape.admits((4, 3))
    assert evaluate(ragged).to_list() == ROWS


def test_rows_of_one_length_keep_it_in_their_shape(ops):
    dense = np.arange(12).reshape(2, 3, 2)
    ragged = ops.ragged.from_tensor(dense)
    assert ragged.shape.dims == ragged.to_tensor().shape.dims == (2, 3, 2)
    assert evaluate(ragged).to_list() == dense.tolist()


def test_facts_about_rows(ops):
    ragged = ops.ragged.constant(NESTED)
    facts = [ragged.nrows(), ragged.row_lengths(), ragged.value_rowids(), ragged.bounding_shape()]
    assert [each.tolist() for each in evaluate(facts)] == [3, [2, 0, 3], [0, 0, 2, 2, 2], [3, 3, 3]]
    assert (ragged.ragged_rank, ragged.shape.dims) == (2, (3, None, None))
    assert evaluate(ragged.to_tensor(shape=[1, None, 1])).tolist() == [[[1], [3], [0]]]


def indexed(rows, index):
    if not index:
        return rows
    first, *rest = index
    if first is None:
        return [indexed(rows, rest)]
    if isinstance(first, slice):
        return [indexed(row, rest) for row in rows[first]]
    return indexed(rows[first], rest)


s = np.s_


@pytest.mark.parametrize(
    "index",
    [
        *[(0,), (-1,), (2, 1), (2, -2, 0), (0, s[::-1]), (s[1:],), (s[::-2],), (s[5:],), (None,)],
        *[
            (s[:], part)
            for part in (s[1:], s[:-1], s[-2:9], s[::2], s[::-1], s[1::-1], s[-9:-9:-1])
        ],
        *[(s[::2], s[:], s[:1]), (s[:], None), (s[:], s[1:], None, s[-1:]), (None, 0, 0)],
    ],
    ids=str,
)
def test_indexing_is_python_s(ops, index):
    assert listed(evaluate(ops.ragged.constant(NESTED)[index])) == indexed(NESTED, index)


def test_indexing_by_operands_and_on_dense_axes(ops):
    ragged, minus_one = (
        ops.ragged.constant([[[1, 2], [3, 4]], [[5, 6]]], ragged_rank=1),
        -ops.constant(1),
    )
    results = evaluate([ragged[minus_one], ragged[:, minus_one:, 0], ragged[..., 1]])
    assert list(map(listed, results)) == [[[5, 6]], [[3], [5]], [[2, 4], [6]]]


@pytest.mark.parametrize(
    "apply",
    [
        *[operator.add, operator.sub, operator.mul, operator.floordiv, operator.mod],
        *[operator.truediv, operator.pow, operator.lt, operator.ge, operator.eq, operator.ne],
    ],
)
def test_arithmetic_works_on_each_value(ops, apply):
    ragged, twos = ops.ragged.constant(ROWS), [[2] * len(row) for row in ROWS]
    for other in (2, ops.constant(2), ops.ragged.constant(twos), np.full((4, 1), 2), [2]):
        left, right = evaluate([apply(ragged, other), apply(other, ragged)])
        assert left.to_list() == [[apply(x, 2) for x in row] for row in ROWS]
        assert right.to_list() == [[apply(2, x) for x in row] for row in ROWS]


def test_unary_and_logical_operators(ops):
    ragged = ops.ragged.constant([[1, -2], [3]])
    results = evaluate([-ragged, abs(ragged), ~(ragged > 0) | (ragged > 2)])
    assert list(map(listed, results)) == [[[-1, 2], [-3]], [[1, 2], [3]], [[False, True], [True]]]


def test_one_value_for_each_row_reaches_all_depths(ops):
    shifted = ops.ragged.constant(NESTED) + np.reshape([10, 20, 30], (3, 1, 1))
    assert evaluate(shifted).to_list() == [[[11, 12], [13]], [], [[], [34, 35, 36], [37]]]


@pytest.mark.parametrize(
    ("build", "message"),
    [
        (lambda r: r.constant([[1], 2]), "equally deep"),
        (lambda r: r.constant([[1], [[2]]]), "equally deep"),
        (lambda r: r.from_row_splits([1, 2], [0, 1]), "end at the number of values"),
        (lambda r: r.from_row_lengths([1, 2], [3, -1]), "must not decrease"),
        (lambda r: r.from_tensor([[1]], [1], 0), "not both"),
        (lambda r: r.to_tensor([[1]]), "ops.ragged.constant"),
    ],
)
def test_a_mistake_leaves_the_graph_as_it_was(ops, build, message):
    with fails("INVALID_ARGUMENT", message):
        build(ops.ragged)
    assert not ops.graph.nodes


@pytest.mark.parametrize(
    ("use", "message"),
    [
        (lambda x: x[:, 0], "too short"),
        (lambda x: x[:, ::0], "other than 0"),
        (lambda x: x[0, 0, 0], "too many"),
        (lambda x: x * [1, 2, 3, 4], "size of 1 on each ragged axis"),
        (lambda x: x * [[1], [2]], "numbers of rows"),
        (lambda x: x.with_values([1]), "numbers of old and new values"),
        (lambda x: RaggedOperand([1], [0, 1]), "from_row_splits"),
        (bool, "no bool"),
        (list, "no rows until"),
    ],
)
def test_misuses(ops, use, message):
    with fails("INVALID_ARGUMENT", message):
        use(ops.ragged.constant(ROWS))


def test_what_only_a_run_can_show(ops):
    a, b = ops.ragged.placeholder(gd.int32), ops.ragged.placeholder(gd.int32)
    for other in ([[1], [2, 3]], [[1, 2], [3], []]):
        with fails("INVALID_ARGUMENT", "different row_splits"):
            evaluate(a + b, {a: [[1, 2], [3]], b: other})
    with fails("INVALID_ARGUMENT", "must rise from 0"):
        evaluate(ops.ragged.from_value_rowids([1, 2], [1, 0], 2))
    with fails("INVALID_ARGUMENT", "no gaps"):
        evaluate(ops.ragged.from_sparse(ops.sparse.from_dense([[0, 1]])))


def test_a_spec_encodes_wholes_and_rows(ops):
    ragged = ops.ragged.constant(NESTED)
    spec = ragged.spec
    assert repr(spec) == "ragged int32[3, ?, ?]"
    assert spec.unbatched().batched(3) == spec == pickle.loads(pickle.dumps(spec))
    assert spec.relax(spec.unbatched().batched(4)) == RaggedSpec(gd.int32, [None] * 3)
    assert spec.relax(spec.unbatched()) is None
    for encoded in (spec.encode(ops, ragged), spec.encode_rows(ops, ragged)):
        decoded = spec.decode(ops, encoded)
        assert (decoded.spec, evaluate(decoded).to_list()) == (spec, NESTED)


def test_dense_tensors_of_ragged_rank_0_stack_into_ragged_ones(ops):
    spec = RaggedSpec(gd.int32, [None], ragged_rank=0)
    encoded = [spec.encode(ops, ops.constant(row, gd.int32)) for row in ROWS]
    assert evaluate(spec.decode(ops, encoded[0])).tolist() == ROWS[0]
    assert evaluate(spec.batched(4).decode(ops, ops.stack(encoded))).to_list() == ROWS
