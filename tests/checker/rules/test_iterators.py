import pytest

import graphdsl as gd
from graphdsl.ops_defs.codec.models import ModelInfo, SignatureInfo, TensorInfo
from tests.support import findings, traced


def read_iterator(ops, **attrs):
    iterator = ops.with_name("it").data.iterator(output_types=[gd.int64], **attrs)
    return iterator, ops.data.iterator_get_next(iterator)[0]


def initialise(ops, iterator):
    return ops.data.make_iterator(ops.data.range(3).handle, iterator)


def test_an_iterator_that_nothing_initialises(ops):
    iterator, value = read_iterator(ops)
    initialise(ops, ops.data.iterator(output_types=[gd.int64]))
    assert findings(ops.graph) == [("GD550", "it")]
    assert not gd.check(ops.graph, [value]).diagnostics
    initialise(ops, iterator)
    assert findings(ops.graph) == []


def test_an_initialiser_may_stand_in_a_function(ops):
    iterator, _ = read_iterator(ops)
    captured, function = traced(ops, [], lambda: (initialise(ops, iterator), 0)[1])
    ops.call(captured, function)
    assert findings(ops.graph) == []


def test_an_initialiser_may_go_by_shared_name(ops):
    read_iterator(ops, shared_name="shared")
    initialise(ops, ops.data.iterator(output_types=[gd.int64], shared_name="shared"))
    assert findings(ops.graph) == []


def test_an_initialiser_of_a_fed_handle_may_be_anyones(ops):
    read_iterator(ops)
    initialise(ops, ops.data.iterator_from_string_handle(ops.placeholder(gd.string, [])))
    assert findings(ops.graph) == []


def test_fed_and_one_shot_iterators_need_none(ops):
    fed = ops.placeholder(gd.string, [])
    ops.data.iterator_get_next(ops.data.iterator_from_string_handle(fed, output_types=[gd.int64]))
    _, factory = traced(ops, [], lambda: ops.data.range(3).handle)
    ops.data.iterator_get_next(ops.data.one_shot_iterator(factory))
    assert findings(ops.graph) == []


@pytest.mark.parametrize(
    ("is_served", "is_in_init_op", "expected"),
    [(True, False, ["GD551"]), (True, True, []), (False, False, [])],
)
def test_a_models_init_op_must_reach_the_initialiser(ops, is_served, is_in_init_op, expected):
    iterator, value = read_iterator(ops)
    start = initialise(ops, iterator)
    main = ops.with_control_dependencies([start] if is_in_init_op else []).no_op()
    output = value if is_served else ops.constant(1)
    outputs = {"y": TensorInfo("dense", (output.name,), output.dtype, output.shape)}
    signatures = {"serving_default": SignatureInfo({}, outputs)}
    ops.graph.model = ModelInfo(frozenset(), signatures, {}, {}, main.name, "", "")
    assert [each.code for each in gd.check(ops.graph).diagnostics] == expected


@pytest.mark.parametrize(("widths", "expected"), [([2], [("GD540", "next")]), ([2, 3], [])])
def test_a_read_must_fit_some_dataset_of_an_open_iterator(ops, widths, expected):
    iterator = ops.data.iterator(output_types=[gd.int64], output_shapes=[[None]])
    for width in widths:
        ops.data.make_iterator(ops.data.range(9).batch(width, True).handle, iterator)
    ops.with_name("next").data.iterator_get_next(iterator, output_shapes=[[3]])
    assert findings(ops.graph) == expected
