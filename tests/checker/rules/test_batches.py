import numpy as np
import pytest

import graphdsl as gd
from tests.support import add, elements, findings, traced

CERTAIN, LIKELY = [("GD552", "batch")], [("GD553", "batch")]


def batched(ops, dataset, size, drops=False):
    return ops.with_name("batch").data.batch_dataset(dataset.handle, size, drops)


@pytest.mark.parametrize(
    ("between", "size", "drops", "expected"),
    [
        pytest.param(lambda d: d, 2, False, CERTAIN, id="across-the-seam"),
        pytest.param(lambda d: d, 3, False, [], id="ends-at-the-seam"),
        pytest.param(lambda d: d, 1, False, [], id="single"),
        pytest.param(lambda d: d, 8, False, CERTAIN, id="short-batch"),
        pytest.param(lambda d: d, 8, True, [("GD570", "batch")], id="short-batch-dropped"),
        pytest.param(lambda d: d.prefetch(1).repeat(), 2, True, CERTAIN, id="passed-on"),
        pytest.param(lambda d: d.take(4), 2, False, CERTAIN, id="taken-with-the-seam"),
        pytest.param(lambda d: d.take(3).repeat(2), 2, False, [], id="taken-before-the-seam"),
        pytest.param(lambda d: d.skip(2), 2, False, CERTAIN, id="skipped-into-a-batch"),
        pytest.param(lambda d: d.skip(1), 2, False, [], id="skipped-to-the-seam"),
        pytest.param(lambda d: d.skip(4), 2, False, [], id="skipped-past-the-seam"),
        pytest.param(lambda d: d.shuffle(9, seed=1), 2, False, CERTAIN, id="shuffled-odd"),
        pytest.param(lambda d: d.shuffle(9, seed=1), 3, False, LIKELY, id="shuffled-even"),
        pytest.param(lambda d: d.map(lambda x: x * 2), 2, False, CERTAIN, id="mapped"),
        pytest.param(lambda d: d.map(lambda x: x[:1]), 2, False, [], id="mapped-to-one-size"),
        pytest.param(lambda d: d.enumerate(), 2, False, CERTAIN, id="zipped"),
        pytest.param(lambda d: d.enumerate(), 3, False, [], id="zipped-to-the-seam"),
    ],
)
def test_concatenated_shapes(ops, between, size, drops, expected):
    first, second = (ops.data.from_tensor_slices(np.zeros((3, width))) for width in (1, 2))
    batches = batched(ops, between(first.concatenate(second)), size, drops)
    assert findings(ops.graph) == expected
    assert ("INVALID_ARGUMENT" in elements(batches, limit=9)) == (expected in (CERTAIN, LIKELY))


def words(ops, line, separator=" "):
    return ops.strings.string_split([line], separator).values


def tags(ops, record):
    return ops.io.parse_features(record, {"tags": gd.Sparse(gd.int64)})["tags"].values


@pytest.mark.parametrize(
    ("prepare", "expected"),
    [
        pytest.param(words, LIKELY, id="words"),
        pytest.param(lambda ops, x: ops.strings.split(x), LIKELY, id="ragged-split"),
        pytest.param(lambda ops, x: words(ops, x, ","), [], id="fields"),
        pytest.param(tags, LIKELY, id="feature-of-any-length"),
        pytest.param(lambda ops, x: ops.concat([tags(ops, x) + 1, [0]], 0), LIKELY, id="appended"),
        pytest.param(lambda ops, x: tags(ops, x)[:3], [], id="cut"),
        pytest.param(lambda ops, x: ops.ensure_shape(tags(ops, x), [3]), [], id="ensured"),
        pytest.param(
            lambda ops, x: ops.pad(t := tags(ops, x), [[0, 9 - ops.size(t)]]), [], id="padded"
        ),
        pytest.param(lambda ops, x: ops.io.decode_raw(x, gd.uint8), [], id="merely-unknown"),
    ],
)
def test_sizes_that_depend_on_the_data(ops, prepare, expected):
    prepared = ops.data.from_tensor_slices(["a b", "c"]).map(lambda x: prepare(ops, x))
    batched(ops, prepared.map(lambda x: (1, x)).shuffle(2, seed=1), 2)
    assert findings(ops.graph) == expected


def test_a_size_that_is_the_element_itself(ops):
    filled = ops.data.range(4).map(lambda x: ops.fill([x], x))
    filled.padded_batch(2)
    assert findings(ops.graph) == []
    batched(ops, filled, 2)
    assert findings(ops.graph) == LIKELY


def two_widths(ops):
    narrow, wide = (ops.data.from_tensor_slices(np.zeros((3, width))) for width in (1, 2))
    return narrow.concatenate(wide)


@pytest.mark.parametrize(
    ("count", "size", "expected"), [(5, 3, CERTAIN), (6, 3, []), (5, 2, []), (1, 3, [])]
)
def test_a_short_batch_in_a_batch_of_batches(ops, count, size, expected):
    batches = batched(ops, ops.data.range(count).batch(2), size)
    assert findings(ops.graph) == expected
    assert ("INVALID_ARGUMENT" in elements(batches)) == bool(expected)


@pytest.mark.parametrize(("body", "expected"), [(lambda x: x, CERTAIN), (lambda x: x[0], [])])
def test_a_fused_map_and_batch(ops, body, expected):
    rows = two_widths(ops).handle
    captured, function = traced(ops, rows, body)
    add(ops.with_name("batch"), "MapAndBatchDataset", rows, captured, 2, 1, False, f=function)
    assert findings(ops.graph) == expected


@pytest.mark.parametrize(("room", "expected"), [(1, [("GD542", "padded")]), (2, [])])
def test_a_part_that_outgrows_its_padding(ops, room, expected):
    batches = two_widths(ops).padded_batch(2, [room], name="padded")
    assert findings(ops.graph) == expected
    assert ("DATA_LOSS" in elements(batches.handle)) == bool(expected)


def test_a_dataset_from_either_branch_is_not_taken_for_the_first(ops):
    flag, first = ops.placeholder(gd.bool, []), two_widths(ops)
    fitting = ops.data.from_tensor_slices(ops.placeholder(gd.float64, [6, None]))
    batched(ops, ops.cond(flag, lambda: first, lambda: fitting), 2)
    assert findings(ops.graph) == []
