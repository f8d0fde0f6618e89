import numpy as np
import pytest

import graphdsl as gd
from tests.support import add, elements, findings

LEAK, ENDLESS = [("GD502", "cut")], [("GD503", "end")]


def split(rows):
    rows.take(8, name="other")
    rows.skip(8, name="cut")


@pytest.mark.parametrize(
    ("build", "expected"),
    [
        pytest.param(lambda d: split(d.shuffle(20)), LEAK, id="unseeded"),
        pytest.param(lambda d: split(d.shuffle(20, 1)), LEAK, id="reshuffled"),
        pytest.param(lambda d: split(d.shuffle(20, None, False)), LEAK, id="new-in-each-run"),
        pytest.param(lambda d: split(d.shuffle(20, 1, False)), [], id="fixed"),
        pytest.param(lambda d: split(d.shuffle(20).map(abs).batch(2)), LEAK, id="batches"),
        pytest.param(lambda d: split(d.shuffle(20).shuffle(20, 1, False)), LEAK, id="two-shuffles"),
        pytest.param(lambda d: split(d.shuffle(20).cache()), [], id="cached"),
        pytest.param(lambda d: d.shuffle(20).take(8), [], id="a-sample"),
        pytest.param(lambda d: d.shuffle(20).skip(8, name="cut"), LEAK, id="skip"),
        pytest.param(lambda d: d.take(8).shuffle(20), [], id="cut-first"),
        pytest.param(lambda d: d.shuffle(20).take(20), [], id="all"),
        pytest.param(lambda d: d.shuffle(20).take(1), [], id="a-look"),
        pytest.param(lambda d: d.shuffle(20).batch(2).take(3), [], id="a-few-batches"),
        pytest.param(lambda d: d.shuffle(20).repeat().take(99), [], id="steps"),
        pytest.param(lambda d: d.shuffle(20).shard(2, 0, name="cut"), LEAK, id="shard"),
        pytest.param(lambda d: d.shuffle(20).cache().shard(2, 0, "cut"), LEAK, id="cached-shard"),
        pytest.param(lambda d: d.shuffle(20, 1).shard(2, 0), [], id="seeded-shard"),
        pytest.param(lambda d: d.shuffle(20).shard(1, 0), [], id="only-shard"),
        pytest.param(
            lambda d: ((s := d.shuffle(20, 1)).shard(2, 0), s.shard(2, 1, name="cut")),
            LEAK,
            id="two-shards-in-one-graph",
        ),
    ],
)
def test_cuts_after_a_shuffle(ops, build, expected):
    build(ops.data.range(20))
    assert findings(ops.graph) == expected


def test_a_leak_names_the_shuffle_and_the_other_part(ops):
    split(ops.data.range(20).shuffle(20, name="mix"))
    [found] = gd.check(ops.graph).diagnostics
    assert {site.name for site in found.notes} == {"mix", "other"}


def test_a_fed_seed_is_a_seed(ops):
    ops.data.range(20).shuffle(20, ops.placeholder(gd.int64, []), False).shard(2, 0).take(3)
    assert findings(ops.graph) == []


@pytest.mark.parametrize(
    ("before", "expected"),
    [
        pytest.param(lambda d: d.repeat(), ENDLESS, id="repeat"),
        pytest.param(lambda d: d.repeat(2), [], id="twice"),
        pytest.param(lambda d: d.repeat().filter(lambda x: x > 0).batch(2), ENDLESS, id="filtered"),
        pytest.param(lambda d: d.repeat().filter(lambda x: x > 0).take(9), [], id="taken"),
        pytest.param(lambda d: d.repeat().take(-1), ENDLESS, id="all-taken"),
        pytest.param(lambda d: d.repeat().take_while(lambda x: x < 2), [], id="taken-while"),
        pytest.param(lambda d: d.repeat().zip(d), [], id="zipped"),
        pytest.param(lambda d: d.concatenate(d.repeat()), ENDLESS, id="concatenated"),
        pytest.param(lambda d: d.flat_map(lambda _: d.repeat()), ENDLESS, id="inner"),
        pytest.param(lambda d: d.flat_map(lambda _: d.repeat(2)), [], id="inner-twice"),
    ],
)
def test_a_cache_needs_an_end(ops, before, expected):
    before(ops.data.range(5)).cache(name="end")
    assert findings(ops.graph) == expected


@pytest.mark.parametrize(
    "read",
    [lambda d: d.reduce(0, lambda n, _: n + 1, name="end"), lambda d: d.shuffle(-2, name="end")],
    ids=["reduce", "whole-shuffle"],
)
@pytest.mark.parametrize(("count", "expected"), [(-1, ENDLESS), (2, [])])
def test_other_readers_of_a_whole_dataset(ops, read, count, expected):
    read(ops.data.range(5).repeat(count))
    assert findings(ops.graph) == expected


@pytest.mark.parametrize(("dequeues", "expected"), [(False, ENDLESS), (True, [])])
def test_an_older_map_may_end_its_dataset(ops, dequeues, expected):
    queue = ops.io.queue(gd.int64)
    queue.enqueue(1)
    mapped = ops.data.range(5).repeat().map(lambda x: queue.dequeue() if dequeues else x + 1)
    mapped.handle.op.node.set_attr("preserve_cardinality", False)
    add(ops.with_name("end"), "CacheDataset", mapped.handle, "")
    assert findings(ops.graph) == expected


@pytest.mark.parametrize(
    ("choices", "is_wrong"), [([0, 2], True), ([-1], True), ([0, 1], False), ([0, 0, 0, 2], False)]
)
def test_a_selector_names_datasets_that_exist(ops, choices, is_wrong):
    selector = ops.data.from_tensor_slices(np.int64(choices)).repeat(2)
    chosen = ops.data.choose_from_datasets([ops.data.range(2), ops.data.range(2)], selector)
    assert [code for code, _ in findings(ops.graph)] == ["GD302"] * is_wrong
    assert ("INVALID_ARGUMENT" in elements(chosen.handle)) == is_wrong
