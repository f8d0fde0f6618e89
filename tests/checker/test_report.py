import pytest

import graphdsl as gd
from graphdsl.ops_defs.ir import Node
from graphdsl.ops_defs.shapes import Shape
from tests.checker.twins import requeued_batch
from tests.support import fails


def test_a_finding_has_the_line_the_other_end_and_a_fix(ops):
    queue = ops.with_name("queue").io.fifo_queue([gd.int32], shapes=[[]])
    ops.with_name("put").io.queue_enqueue(queue, [1])
    queue.op.node.set_attr("shapes", (Shape([2]),))
    report = gd.check(ops.graph)
    [found] = report.errors
    assert (found.code, found.severity, found.node) == ("GD702", "error", "put")
    assert found.source.file == __file__
    assert [site.name for site in found.notes] == ["queue"]
    assert "reshape" in found.help
    assert repr(report) == f"error GD702 put: {found.message}"


def test_independent_mistakes_are_all_found_once(ops):
    for name in "ab":
        ops.graph.add(Node(name, "Neg", ("lost",), {"T": gd.int32}))
    ops.graph.add(Node("sum", "AddV2", ("a", "b"), {"T": gd.int32}))
    assert [each.node for each in gd.check(ops.graph).diagnostics] == ["a", "b"]


@pytest.mark.parametrize("fetch", ["lost", "x:1", "x:y", ""])
def test_a_bad_fetch_is_a_finding_but_a_bad_name_for_a_type_raises(ops, fetch):
    ops.with_name("x").constant(1)
    report = gd.check(ops.graph, fetch)
    assert [each.code for each in report.errors] == ["GD101"]
    with fails("NOT_FOUND"):
        report.type_of(fetch)


def test_a_step_tells_whether_a_dequeues_count_is_fed(ops):
    requeued_batch(ops, wrong=True)
    enqueue, dequeue = ops.graph.nodes[-1], ops.graph.nodes[-3]
    assert [each.code for each in gd.check(ops.graph).diagnostics] == ["GD708"]
    assert [each.code for each in gd.check(ops.graph, [enqueue.name]).errors] == ["GD702"]
    assert not gd.check(ops.graph, [enqueue.name], [dequeue.inputs[1]]).diagnostics


def test_a_misfit_that_no_count_can_mend_stays_an_error(ops):
    requeued_batch(ops, wrong=False)
    ops.graph.nodes[-2].set_attr("shapes", (Shape([2, 5]),))
    assert [each.code for each in gd.check(ops.graph).diagnostics] == ["GD702"]


def test_only_a_graph_is_checked(ops):
    with fails("INVALID_ARGUMENT", r"dataset\.graph, found Dataset"):
        gd.check(ops.data.range(3))
