import pytest

import graphdsl as gd
from tests.support import findings


def odd(n):
    return n % 2 == 1


@pytest.mark.parametrize(
    ("build", "most"),
    [
        pytest.param(lambda d, n: d.batch(n, True), 20, id="batch"),
        pytest.param(lambda d, n: d.padded_batch(n, drop_remainder=True), 20, id="padded"),
        pytest.param(lambda d, n: d.window(n, drop_remainder=True), 20, id="window"),
        pytest.param(lambda d, n: d.window(n, 1, 3, True), 7, id="strided-window"),
        pytest.param(lambda d, n: d.shard(4, 0).batch(n, True), 5, id="shard"),
        pytest.param(lambda d, n: d.filter(lambda x: x >= 0).batch(n, True), 20, id="filtered"),
        pytest.param(lambda d, n: d.filter(odd).take(4).map(abs).batch(n, True), 4, id="taken"),
        pytest.param(lambda d, n: d.filter(odd).repeat(9).take(30).batch(n, True), 30, id="steps"),
        pytest.param(lambda d, n: d.window(4).flat_map(lambda w: w.batch(n, True)), 4, id="inner"),
        pytest.param(
            lambda d, n: d.group_by_window(lambda x: x % 2, lambda _, w: w.batch(n, True), 4),
            4,
            id="group",
        ),
    ],
)
def test_a_group_one_larger_than_the_data_drops_everything(build, most):
    for size, expected in ((most, []), (most + 1, ["GD570"])):
        ops = gd.Ops()
        dataset = build(ops.data.range(20), size)
        assert [code for code, _ in findings(ops.graph)] == expected
        assert bool(list(dataset)) != bool(expected)


def test_an_empty_source_is_not_the_fault_of_its_batch(ops):
    ops.data.range(0).batch(2, True)
    assert findings(ops.graph) == []


@pytest.mark.parametrize(
    ("build", "held"),
    [
        pytest.param(lambda d: d.shuffle(50_000), "50,000 elements in 200 GB", id="shuffle"),
        pytest.param(lambda d: d.shuffle(10**9), "100,000 elements in 400 GB", id="whole"),
        pytest.param(lambda d: d.cache(), "100,000 elements in 400 GB", id="cache"),
        pytest.param(lambda d: d.batch(100).prefetch(500), "500 elements in 200 GB", id="batches"),
        pytest.param(lambda d: d.batch(100).map(abs).prefetch(300), "120 GB", id="mapped-batches"),
        pytest.param(lambda d: d.shuffle(1000), None, id="small"),
        pytest.param(lambda d: d.take(9).shuffle(10**9), None, id="short"),
        pytest.param(lambda d: d.cache("file").prefetch(), None, id="on-disk"),
    ],
)
def test_the_memory_of_a_buffer(ops, build, held):
    build(ops.data.range(100_000).map(lambda _: ops.fill([1000, 1000], 0.5), name="large"))
    found = gd.check(ops.graph).diagnostics
    assert [each.code for each in found] == ["GD571"] * bool(held)
    assert all(held in each.message and each.notes for each in found)
