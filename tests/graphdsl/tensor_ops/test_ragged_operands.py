from types import SimpleNamespace

import pytest

import graphdsl as gd
from graphdsl.ops_defs import nest
from tests.graphdsl.tensor_ops.ragged_cases import CASES, assert_close, listed, result_of
from tests.peer import TensorFlowSession, assert_same
from tests.support import evaluate, fails


def built(ops, call, *, fed=False):
    """The result and its feeds. Of a tensor that is fed, the outer sizes are not known."""
    feeds = {}

    def make(rows, dtype, ragged_rank):
        dtype = getattr(gd, dtype)
        if not fed:
            return (
                ops.ragged.constant(rows, dtype, ragged_rank) if ragged_rank else ops.constant(rows)
            )
        if ragged_rank:
            inner = gd.RaggedValue.from_list(rows, dtype, ragged_rank).flat_values.shape[1:]
            tensor = ops.ragged.placeholder(dtype, ragged_rank, inner)
        else:
            tensor = ops.placeholder(dtype, [None, len(rows[0])])
        feeds[tensor] = rows
        return tensor

    return result_of(call, ops, make), feeds


def assert_fits(shape, rows):
    """Each size that is stated holds for every row."""
    if shape.dims:
        assert shape[0] in (None, len(rows))
        for row in rows:
            assert_fits(shape[1:], row)


@pytest.mark.parametrize("fed", [False, True], ids=["constant", "fed"])
@pytest.mark.parametrize("call", CASES)
def test_values(ops, call, fed):
    result, feeds = built(ops, call, fed=fed)
    values = listed(evaluate(result, feeds))
    assert_close(values, CASES[call])
    if isinstance(result, gd.RaggedOperand):
        assert_fits(result.shape, values)


def tensorflow_builders(tf):
    math = {
        **vars(tf.math),
        "complex": tf.complex,
        "matmul": tf.matmul,
        "softmax": tf.nn.softmax,
        "clip_by_value": tf.clip_by_value,
        "bincount": lambda arr, size, _: tf.math.bincount(arr, minlength=size),
    }
    return SimpleNamespace(**{**vars(tf), "select": tf.where, "math": SimpleNamespace(**math)})


@pytest.mark.peer
@pytest.mark.parametrize("call", CASES)
def test_tensorflow_gives_the_same_and_runs_our_graph(ops, call):
    tf = pytest.importorskip("tensorflow")

    def make(rows, dtype, ragged_rank):
        return (
            tf.ragged.constant(rows, dtype, ragged_rank or None)
            if ragged_rank
            else tf.constant(rows)
        )

    theirs, (ours, _) = result_of(call, tensorflow_builders(tf), make), built(ops, call)
    assert_close(listed(theirs), CASES[call])
    assert [x.dtype.name for x in nest.flatten(ours)] == [
        x.dtype.name for x in nest.flatten(theirs)
    ]
    if nest.flatten(ours)[0].dtype is not gd.float32:
        assert_same(evaluate(ours), TensorFlowSession(ops.graph).run(ours))


@pytest.mark.parametrize(
    ("call", "wanted"),
    [
        ("o.boolean_mask(A, A > 2)", [3, 4, 5, 9]),
        ("o.boolean_mask(A, [True, True, False, False])", [[3, 1, 4], []]),
        ("o.math.cumprod(A, 1)", [[3, 3, 12], [], [1], [5, 45]]),
        ("o.math.reduce_variance(F * 4 + 1e6, 1)", [36.0, 0.0, 842.0]),
        ("o.math.reduce_variance(A + 1_700_000_000, 0)", [2.6667, 16.0, 0.0]),
        ("o.math.reduce_variance(P + 1e6, [0, 1])", [6.2222, 2.8889]),
        ("o.math.reduce_variance(P + 1e6, -1, True)", [[[0.25], [1.0]], [], [[0.25]]]),
        ("o.math.reduce_variance(A[2:] + 1_700_000_000, 1)", [0.0, 4.0]),
        ("o.math.reduce_variance(A[3:] + 1_700_000_000)", 4.0),
        ("o.math.reduce_variance(N + 1_700_000_000, 1)", [[1.0, 0.0], [], [2.25, 0.0, 0.0]]),
        ("o.math.reduce_mean(o.cast(E + 200, np.uint8), 1)", [201.5, 203.5]),
        ("o.math.reduce_mean(o.cast(E * 0 + 60_000, np.float16), 1)", [6e4, 6e4]),
        ("o.math.reduce_mean(A[3:] + 2_000_000_000, 1) - 2e9", [7.0]),
        ("o.math.matmul(P, [[1.0], [2.0]])", [[[5.0], [13.0]], [], [[19.0]]]),
    ],
)
def test_what_tensorflow_lacks_or_gets_wrong(ops, call, wanted):
    assert_close(listed(evaluate(built(ops, call)[0])), wanted)


def test_a_fetched_value_is_taken_too(ops):
    assert evaluate(ops.math.add(gd.RaggedValue([1], [0, 1, 1]), 1)).to_list() == [[2], []]


def test_narrow_splits(ops):
    narrow = ops.ragged.from_row_splits([1, 2, 3], ops.constant([0, 2, 3], gd.int32))
    results = [
        ops.concat([narrow, [[4]]]),
        ops.math.reduce_sum(narrow, 1),
        narrow[:, None] * narrow[..., None],
    ]
    assert listed(evaluate(results)) == [[[1, 2], [3], [4]], [3, 3], [[[1, 2], [2, 4]], [[9]]]]


def test_in_a_map(ops):
    lines = ops.data.from_tensor_slices(["a bb", "", "ccc", "d e f"]).batch(2)

    def letters(batch):
        return ops.math.reduce_sum(ops.strings.length(ops.strings.split(batch)), axis=1)

    assert listed(list(lines.map(letters))) == [[3, 0], [3, 3]]


@pytest.mark.parametrize(
    ("call", "message"),
    [
        ("o.transpose(A)", "must be a dense tensor, but is <RaggedOperand .*to_tensor"),
        ("o.shape(A)", "the argument 'input' must be a dense tensor"),
        ("o.constant(A)", "must be a dense tensor"),
        ("o.sort(A)", "must be a dense tensor"),
        ("o.math.argmax(F, 1)", "must be a dense tensor"),
        ("o.cast(A.to_sparse(), A.dtype)", "is <SparseOperand .*to_dense"),
        ("o.concat([A.to_sparse()] * 2)", "is <SparseOperand"),
        ("A + A.to_sparse()", "is <SparseOperand"),
        ("o.concat([A, N])", "must have one rank"),
        ("o.concat([A, F])", "must be int32"),
        ("o.concat([A, E], 1)", "numbers of rows"),
        ("o.math.reduce_sum(A, 2)", "axis"),
        ("o.math.reduce_sum(A, o.placeholder(A.dtype, []))", "axis must be an int"),
        ("o.math.reduce_all(A, 1)", "wanted bools"),
        ("o.one_hot(A, 3, axis=1)", "must follow the ragged ones"),
        ("o.split(A, 2, 1)", "which is ragged"),
        ("o.split(A, 3)", "3"),
        ("o.squeeze(A)", "name the axis"),
        ("o.tile(A, [2])", "numbers of multiples"),
        ("o.gather(A, F)", "wanted integers"),
        ("o.gather(A, K, 0, batch_dims=1)", "batch_dims must be at most"),
        ("o.gather_nd(A, K)", "must not be ragged"),
        ("o.bitcast(A, A.row_splits.dtype)", "which is ragged"),
        ("o.math.matmul(P, [[1.0]])", "inner sizes"),
    ],
)
def test_mistakes_that_show_at_once(ops, call, message):
    with fails("INVALID_ARGUMENT", message):
        built(ops, call)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        ("o.gather(A, [0], axis=1)", "out of range for its row"),
        ("o.gather(A, K - 1, batch_dims=1)", "out of range for its row"),
        ("o.gather(A, E, batch_dims=1)", "equally many rows"),
        ("o.gather_nd(A, [[2, 1]])", "out of range for its row"),
        ("o.concat([A, E], 1)", "numbers of rows must be equal"),
        ("o.stack([A, B], 2)", "different row_splits"),
        ("o.math.matmul(A, D)", "sizes on axis 1 differ"),
        ("o.squeeze(A, 1)", "must have size 1"),
        ("o.select(A > 1, A, B)", "different row_splits"),
        ("(A + D).flat_values", "sizes on axis 1 differ"),
        ("o.ragged.boolean_mask(A, B > 1)", "different row_splits"),
        ("o.ragged.boolean_mask(A, [True])", "mask_must_fit"),
        ("o.math.unsorted_segment_sum(A, [0, 0], 1)", "shape"),
    ],
)
def test_mistakes_that_only_a_run_shows(ops, call, message):
    result, feeds = built(ops, call, fed=True)
    with fails("INVALID_ARGUMENT", message):
        evaluate(result, feeds)
