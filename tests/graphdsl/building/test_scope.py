import pytest

import graphdsl as gd
from tests.support import evaluate, fails, findings


def test_names_are_made_unique(ops):
    names = [ops.with_name(name).constant(0).op.name for name in ("a", "a", "a_1")]
    assert names == ["a", "a_1", "a_1_1"]
    scoped = [ops.with_sub_scope("s").with_name("x").constant(0).name for _ in range(2)]
    assert scoped == ["s/x:0", "s_1/x:0"]


def test_with_name_names_the_op_and_not_its_constants(ops):
    total = ops.with_name("total").math.add(1, 2)
    assert total.op.name == "total"
    assert [node.name for node in ops.graph.nodes] == ["Const", "Const_1", "total"]


@pytest.mark.parametrize("name", ["", "a b", "_x", "a:0", "^a", 3])
def test_a_bad_name_is_refused(ops, name):
    with fails("INVALID_ARGUMENT", "a name is made of"):
        ops.with_name(name)


def test_a_later_device_or_dependency_replaces_the_earlier(ops):
    first, second = ops.no_op(), ops.no_op()
    outer = ops.with_device("/device:CPU:0").with_control_dependencies([first])
    node = outer.with_device("/job:a").with_control_dependencies([second]).no_op().node
    assert (node.device, node.inputs) == ("/job:a", (f"^{second.name}",))
    assert outer.no_op().node.device == "/device:CPU:0"
    assert ops.no_op().node.device == ""


def test_a_malformed_device_raises_at_once(ops):
    with fails("INVALID_ARGUMENT", "device"):
        ops.with_device("/cpu:zero")


def test_colocation_is_saved_as_tensorflow_does(ops):
    anchor = ops.constant(1)
    assert ops.colocate_with(anchor).no_op().node.attrs["_class"] == (b"loc:@Const",)


def test_init_scope_ops_run_once_before_the_first_step(ops):
    queue = ops.io.fifo_queue([gd.int32], shapes=[[]])
    ops.with_init_scope().io.queue_enqueue(queue, [7])
    size = ops.io.queue_size(queue)
    with gd.Session(gd.Graph.from_bytes(ops.graph.to_bytes())) as session:
        assert [session.run(size.name) for _ in range(2)] == [1, 1]


def test_a_wrong_dtype_raises_on_its_line_and_adds_nothing(ops):
    queue = ops.io.fifo_queue([gd.int32], capacity=8, shapes=[[]])
    before = ops.graph.to_bytes()
    with fails("INVALID_ARGUMENT", "int64.*int32") as caught:
        ops.io.queue_dequeue_many(queue, 2, [gd.int64])
    assert caught.value.source == f"{__file__}:{caught.tb.tb_next.tb_lineno}"
    assert ops.graph.to_bytes() == before
    assert ops.io.queue_dequeue_many(queue, 2)[0].name == "QueueDequeueManyV2:0"


def test_set_shape_is_checked_and_survives_saving(ops):
    x = ops.identity(ops.placeholder(gd.float32, [None, 3]))
    with fails("INVALID_ARGUMENT", r"\[\?, 3\] and \[2, 4\]"):
        x.set_shape([2, 4])
    x.set_shape([2, None])
    assert repr(x) == "<Operand Identity:0 float32[2, 3]>"
    saved = gd.Graph.from_bytes(ops.graph.to_bytes())
    assert gd.check(saved).type_of(x.name).shape.dims == (2, 3)


def test_an_operand_is_no_bool_and_stays_in_its_graph(ops):
    x = ops.constant(True)
    with fails("INVALID_ARGUMENT", "ops.cond"):
        bool(x)
    with fails("INVALID_ARGUMENT", "another graph"):
        gd.Ops().identity(x)


def test_building_goes_on_in_a_loaded_graph(ops):
    ops.with_name("x").constant([1, 2])
    loaded = gd.Ops(gd.Graph.from_bytes(ops.graph.to_bytes()))
    doubled = loaded.with_name("x").math.add(loaded.operand("x:0"), loaded.operand("x"))
    assert (doubled.name, evaluate(doubled).tolist()) == ("x_1:0", [2, 4])
    assert findings(loaded.graph) == []
