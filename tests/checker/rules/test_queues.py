import pytest

import graphdsl as gd
from graphdsl.ops_defs.ir import Node
from tests.support import add, findings


def queue_named(ops, name, **attrs):
    return ops.with_name(name).io.fifo_queue([gd.int32], shapes=[[]], **attrs)


def take(ops, queue, name="take"):
    return ops.with_name(name).io.queue_dequeue(queue)[0]


def test_a_dequeue_that_nothing_feeds(ops):
    queue, other = queue_named(ops, "queue"), queue_named(ops, "other")
    take(ops, queue)
    ops.io.queue_enqueue(other, [1])
    assert findings(ops.graph) == [("GD704", "take")]
    assert not gd.check(ops.graph, ["take:0"]).diagnostics  # the rest of the graph is not seen
    ops.io.queue_enqueue_many(queue, [[1]])
    assert findings(ops.graph) == []


def test_a_reader_without_work(ops):
    queue = ops.io.queue(gd.string)
    ops.with_name("read").io.reader_read(ops.io.lmdb_reader(), queue.handle)
    assert findings(ops.graph) == [("GD704", "read")]
    queue.enqueue("a")
    assert findings(ops.graph) == []


def test_only_the_first_of_a_chain_of_queues_is_blamed(ops):
    first, second = queue_named(ops, "first"), queue_named(ops, "second")
    take(ops, second, "later")
    ops.io.queue_enqueue(second, [take(ops, first)])
    assert findings(ops.graph) == [("GD704", "take")]


def test_queues_that_only_feed_each_other(ops):
    behind, first, second = (queue_named(ops, name) for name in ("behind", "first", "second"))
    take(ops, behind, "later")
    value = take(ops, first)
    ops.io.queue_enqueue(behind, [value])
    ops.io.queue_enqueue(second, [value + 1])
    ops.io.queue_enqueue(first, [take(ops, second, "back")])
    assert findings(ops.graph) == [("GD704", "take")]
    ops.io.queue_enqueue(second, [0])
    assert findings(ops.graph) == []


def test_handles_are_followed_into_functions(ops):
    queue = queue_named(ops, "queue")
    ops.io.queue_enqueue(queue, [ops.function(lambda: take(ops, queue))()])
    [(code, node)] = findings(ops.graph)
    assert (code, node.rpartition("/")[2]) == ("GD704", "take")

    def fill():
        ops.io.queue_enqueue(queue, [1])
        return 0

    ops.function(fill)()
    assert findings(ops.graph) == []


@pytest.mark.parametrize(
    "may_fill",
    [
        lambda ops: ops.io.queue_enqueue(queue_named(ops, "twin", shared_name="q"), [1]),
        lambda ops: ops.io.queue_enqueue(ops.placeholder(gd.resource), [1]),
        lambda ops: ops.graph.add(Node("custom", "CustomFiller", ("queue",))),
    ],
)
def test_whatever_may_fill_a_queue_counts(ops, may_fill):
    take(ops, queue_named(ops, "queue", shared_name="q"))
    ops.io.queue_enqueue(ops.placeholder(gd.resource), ["of another dtype"])
    assert findings(ops.graph) == [("GD704", "take")]
    may_fill(ops)
    assert ("GD704", "take") not in findings(ops.graph)


@pytest.mark.parametrize(("name", "expected"), [("v/Assign", ["GD705"]), ("update", [])])
def test_a_variable_whose_first_value_comes_from_a_queue(ops, name, expected):
    queue = queue_named(ops, "queue")
    ops.io.queue_enqueue(queue, [1])
    add(ops.with_name("v"), "VariableV2", dtype=gd.int32, shape=[])
    value = take(ops, queue) + 1
    ops.graph.add(Node(name, "Assign", ("v", value.name), {"T": gd.int32}))
    assert findings(ops.graph) == [(code, name) for code in expected]


def test_an_init_scope_that_waits_for_a_queue_which_it_does_not_fill():
    for fills_early, expected in [(False, [("GD705", "take")]), (True, [])]:
        ops = gd.Ops()
        queue, early = queue_named(ops, "queue"), ops.with_init_scope()
        (early if fills_early else ops).io.queue_enqueue(queue, [1])
        take(early, queue)
        assert findings(ops.graph) == expected


@pytest.mark.parametrize(("timeout_ms", "expected"), [(5, [("GD706", "put")]), (-1, [])])
def test_a_time_out_that_tensorflow_refuses(ops, timeout_ms, expected):
    ops.with_name("put").io.queue_enqueue(queue_named(ops, "queue"), [1], timeout_ms=timeout_ms)
    assert findings(ops.graph) == expected


def test_a_priority_queue_that_drops_its_last_batch(ops):
    queue = ops.io.sorted_queue(gd.int32)
    queue.enqueue((1, 1))
    queue.dequeue_many(2)
    queue.dequeue_up_to(2)
    assert findings(ops.graph) == []
    ops.with_name("raw").io.queue_dequeue_up_to(queue.handle, 2)
    assert findings(ops.graph) == [("GD707", "raw")]
