import numpy as np
import pytest

import graphdsl as gd
from graphdsl.ops_defs.ir import Node
from tests.support import fails, plain


def test_fetches_keep_their_nesting_and_an_op_gives_none(ops):
    x = ops.constant([1, 2])
    with gd.Session(ops.graph) as session:
        result = session.run({"a": (x, "Const:0"), "b": [ops.no_op(), "Const"]})
    assert plain(result) == {"a": ([1, 2], [1, 2]), "b": [None, None]}


def test_values_are_numpy_that_the_caller_owns(ops):
    numbers, texts, text = ops.constant([1.5]), ops.constant(["é", "a\0"]), ops.constant("a")
    with gd.Session(ops.graph) as session:
        session.run(numbers)[0] = 0
        values = session.run([numbers, texts, text])
    assert (values[0].dtype, values[0].tolist()) == (np.float32, [1.5])
    assert (values[1].dtype, values[1].tolist()) == (object, ["é".encode(), b"a\0"])
    assert type(values[2]) is bytes


def test_any_tensor_can_be_fed_and_what_lies_before_it_does_not_run(ops):
    middle = ops.placeholder(gd.int32) + 1
    with gd.Session(ops.graph) as session:
        assert session.make_callable(middle * 2, [middle])(4) == 8
        assert session.run(ops.constant(3) * 2, {"Const_2:0": 5}) == 10


@pytest.mark.parametrize(
    ("feeds", "match"),
    [({}, "feed it a int32"), ({"x:0": [1.5]}, "wanted int32"), ({"x:0": [[1]]}, r"wanted shape")],
)
def test_a_bad_feed_names_the_placeholder(ops, feeds, match):
    x = ops.with_name("x").placeholder(gd.int32, [None])
    with gd.Session(ops.graph) as session, fails("INVALID_ARGUMENT", match) as caught:
        session.run(x, feeds)
    assert caught.value.node.startswith("x")


def test_a_kernel_error_names_node_and_line_and_leaves_the_session_usable(ops):
    x = ops.placeholder(gd.int32)
    quotient = ops.with_name("quotient").math.floor_div(6, x)
    with gd.Session(ops.graph) as session:
        with fails("INVALID_ARGUMENT") as caught:
            session.run(quotient, {x: 0})
        assert session.run(quotient, {x: 2}) == 3
    assert (caught.value.node, caught.value.source) == ("quotient", str(quotient.op.node.source))


def test_an_op_without_a_kernel_is_refused_before_the_step_starts(ops):
    queue = ops.io.fifo_queue([gd.int32], shapes=[[]])
    fill, size = ops.io.queue_enqueue(queue, [1]), ops.io.queue_size(queue)
    ops.graph.add(Node("conv", "Conv3D", (f"^{fill.name}",)))
    with gd.Session(ops.graph) as session:
        with fails("UNIMPLEMENTED", "Conv3D"):
            session.run("conv")
        assert session.run(size) == 0


def test_unknown_names_and_closed_sessions(ops):
    x = ops.constant(1)
    with gd.Session(ops.graph) as session:
        step = session.make_callable([x])
        with fails("NOT_FOUND", "nothing"):
            session.run("nothing:0")
    with fails("CANCELLED"):
        step()


def test_a_chain_longer_than_one_chunk_runs_and_blames_the_right_node(ops):
    total = x = ops.placeholder(gd.int32, [])
    for _ in range(2500):
        total = total + x
    last = 1 // (total - 2501)
    with gd.Session(ops.graph) as session:
        assert session.run(total, {x: 2}) == 5002
        with fails("INVALID_ARGUMENT") as caught:
            session.run(last, {x: 1})
    assert caught.value.node == last.op.name


def test_an_odd_node_name_stays_text_in_a_plan(ops):
    x = ops.placeholder(gd.int32, [])
    name = "a\n'); raise SystemExit #"
    ops.graph.add(Node(name, "Neg", (x.op.name,), {"T": gd.int32}))
    with gd.Session(ops.graph) as session:
        assert session.run(f"{name}:0", {x: 2}) == -2


def test_a_fetched_batch_shares_no_memory_with_what_the_session_keeps(ops):
    first, second = (ops.io.fifo_queue([gd.int32], shapes=[shape]) for shape in ([], [2]))
    [batch] = ops.io.queue_dequeue_many(first, 2)
    with gd.Session(ops.graph) as session:
        session.run(ops.io.queue_enqueue_many(first, [[1, 2, 3, 4]]))
        fetched, _ = session.run([batch, ops.io.queue_enqueue(second, [batch])])
        once, again = session.run([batch, batch])
        fetched[:] = once[:] = 0
        assert session.run(ops.io.queue_dequeue(second))[0].tolist() == [1, 2]
        assert again.tolist() == [3, 4]
