import graphdsl as gd
from tests.support import evaluate, fails, findings


def test_a_variable_keeps_its_value_within_a_session(ops):
    total = ops.variable(10, gd.float32)
    step = total.assign_add(1)
    for _ in range(2):
        with gd.Session(ops.graph) as session:
            assert [session.run(step), session.run(step)] == [11, 12]
            assert session.run(total.assign_sub(step * 0 + 3)) == 10
            assert session.run(total.read()) == 10


def test_variables_stay_apart_after_a_round_trip(ops):
    named = ops.with_name("v")
    first, second = named.variable("a"), named.variable(ops.constant("b") + "c")
    names = [first.read().name, second.read().name]
    assert repr(second) == "<Variable v_1 string[]>"
    assert findings(ops.graph) == []
    with gd.Session(gd.Graph.from_bytes(ops.graph.to_bytes())) as session:
        assert session.run(names) == [b"a", b"bc"]


def test_only_an_open_size_may_change(ops):
    assert evaluate(ops.variable([1], shape=[None]).assign([1, 2])).tolist() == [1, 2]
    fixed = ops.variable([1])
    count = len(ops.graph.nodes)
    with fails("INVALID_ARGUMENT", r"holds int32\[1\]"):
        fixed.assign([1, 2])
    with fails("INVALID_ARGUMENT", r"holds int32\[2\]"):
        ops.variable([1], shape=[2])
    assert len(ops.graph.nodes) == count


def test_a_callback_updates_it_once_for_each_element(ops):
    total = ops.variable(0, gd.int64)
    assert list(ops.data.range(1, 5).map(total.assign_add)) == [1, 3, 6, 10]
