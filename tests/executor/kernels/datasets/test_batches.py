import numpy as np
import pytest

from tests.executor.kernels.datasets.batch_inputs import BAD, failing_at, hidden, ranges
from tests.support import add, elements, evaluate, fails, traced


@pytest.mark.parametrize(
    ("size", "drops", "expected"),
    [
        (2, False, [[0, 1], [2, 3], [4]]),
        (2, True, [[0, 1], [2, 3]]),
        (9, False, [[0, 1, 2, 3, 4]]),
        (9, True, []),
    ],
)
def test_every_form_batches_alike(ops, size, drops, expected):
    source = ops.data.range(5).handle
    _, same = traced(ops, source, lambda x: x)
    for batches in (
        ops.data.batch_dataset(source, size, drops),
        ops.data.parallel_batch_dataset(source, size, 2, drops),
        ops.data.map_and_batch_dataset(source, [], size, 2, drops, same, preserve_cardinality=True),
    ):
        assert elements(batches) == [(batch,) for batch in expected]
        assert batches.type.handle.elements[0].shape.dims == (size if drops else None,)
        assert evaluate(ops.data.dataset_cardinality(batches)) == len(expected)


def test_the_oldest_form_keeps_the_remainder(ops):
    batches = add(ops, "BatchDataset", ops.data.range(3).handle, 2).output
    assert elements(batches) == [([0, 1],), ([2],)]


def test_an_error_drops_the_batch_that_was_begun(ops):
    batches = failing_at(ops.data.range(9), 4).batch(3)
    assert elements(batches.handle) == [([0, 1, 2],), BAD, ([5, 6, 7],), ([8],)]


def test_map_and_batch_loses_the_whole_batch_of_an_error(ops):
    source = failing_at(ops.data.range(14), 4).handle
    _, divide = traced(ops, source, lambda x: x * (x - 9) // (x - 9))
    batches = ops.data.map_and_batch_dataset(source, [], 3, 1, False, divide)
    assert elements(batches) == [([0, 1, 2],), BAD, ([6, 7, 8],), BAD, ([12, 13],)]


def test_only_the_batch_of_unequal_shapes_fails(ops):
    batches = ops.data.range(6).map(lambda x: ops.fill([x // 3], x)).batch(2)
    assert elements(batches.handle) == [([[], []],), BAD, ([[4], [5]],)]
    with fails(BAD, r"component 0.*\[0\].*\[1\].*padded_batch"):
        list(ranges(ops, 2).batch(2))


def test_a_bad_size_is_found_when_built_or_else_when_run(ops):
    with fails(BAD, "batch_size must be above 0"):
        ops.data.range(3).batch(0)
    with fails(BAD, "batch_size must be above 0"):
        list(ops.data.range(3).batch(hidden(ops, -1)))


def test_random_access(ops):
    batches = ops.data.range(5).batch(2)
    assert evaluate(batches.at(2)).tolist() == [4]
    with fails("OUT_OF_RANGE"):
        evaluate(batches.at(hidden(ops, 3)))


@pytest.mark.parametrize("width", [2, 1 << 14])
@pytest.mark.parametrize("size", [1, 3, 6])
@pytest.mark.parametrize("after", ["prefetch", "cache"])
def test_a_user_may_overwrite_any_batch(ops, width, size, after):
    rows = np.arange(6 * width).reshape(6, width)
    sources = ops.data.from_tensor_slices(rows), ops.data.from_tensors(rows[0]).repeat(6)
    batches = ops.data.zip(*sources).map(lambda x, y: (x, x, y)).batch(size)
    dataset = getattr(batches, after)().repeat(3)
    for number, (first, second, third) in enumerate(dataset):
        expected = rows[number * size % 6 :][:size]
        for found, wanted in ((first, expected), (second, expected), (third, rows[0])):
            assert (found == wanted).all()
            found[:] = -1
