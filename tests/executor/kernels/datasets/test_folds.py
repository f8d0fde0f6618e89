import numpy as np
import pytest

import graphdsl as gd
from graphdsl.ops_defs.shapes import SCALAR, VECTOR
from graphdsl.ops_defs.types import TensorType
from tests.executor.kernels.datasets.batch_inputs import BAD, hidden
from tests.support import elements, evaluate, fails, traced

NUMBER = TensorType(gd.int64, SCALAR)
ZERO = np.int64(0)


def test_scan_keeps_its_state_past_an_error(ops):
    sums = ops.data.range(5).scan(ZERO, lambda total, x: (total + x, total * (x - 2) // (x - 2)))
    assert elements(sums.handle) == [(0,), (0,), BAD, (1,), (4,)]


def test_a_state_may_grow(ops):
    _, step = traced(
        ops,
        [TensorType(gd.int64, VECTOR), NUMBER],
        lambda seen, x: (ops.concat([seen, ops.stack([x])], 0), seen),
    )
    scanned = ops.data.scan_dataset(ops.data.range(3).handle, [np.zeros(0, np.int64)], [], step)
    assert scanned.type.handle.elements[0].shape.dims == (None,)
    assert elements(scanned) == [([],), ([0],), ([0, 1],)]


def test_a_scan_with_effects_never_runs_ahead(ops):
    counter = ops.data.iterator(output_types=[gd.int64])
    ops.with_init_scope().data.make_iterator(ops.data.range(9).handle, counter)
    scanned = ops.data.range(9).scan(ZERO, lambda s, x: (s, ops.data.iterator_get_next(counter)[0]))
    reader = ops.data.iterator(output_types=[gd.int64])
    with gd.Session(ops.graph) as session:
        session.run(ops.data.make_iterator(scanned.handle, reader))
        steps = [ops.data.iterator_get_next(each) for each in (reader, reader, reader, counter)]
        assert [session.run(step)[0] for step in steps] == [0, 1, 2, 3]


@pytest.mark.parametrize(("count", "expected"), [(0, 0), (1, 0), (5000, 12497500)])
def test_reduce(ops, count, expected):
    assert evaluate(ops.data.range(count).reduce(ZERO, lambda total, x: total + x)) == expected


def test_an_endless_reduce_times_out(ops):
    total = ops.data.range(3).repeat(hidden(ops, -1)).reduce(ZERO, lambda total, x: total + x)
    with gd.Session(ops.graph) as session, fails("DEADLINE_EXCEEDED"):
        session.run(total, timeout=0.02)


@pytest.mark.parametrize(
    ("method", "body"),
    [
        ("reduce_dataset", lambda total, x: (total, x)),
        ("reduce_dataset", lambda total, x: total > x),
        ("scan_dataset", lambda total, x: total),
        ("scan_dataset", lambda total, x: (total > x, x)),
    ],
)
def test_the_function_must_return_the_next_state(ops, method, body):
    _, step = traced(ops, [NUMBER, NUMBER], body)
    with fails(BAD, r"must return the next state \(int64\)"):
        getattr(ops.data, method)(ops.data.range(3).handle, [ZERO], [], step)


@pytest.mark.parametrize(("count", "message"), [(0, "it is empty"), (2, "it has more")])
def test_single_element(ops, count, message):
    assert evaluate(ops.data.range(7, 8).get_single_element()) == 7
    with fails(BAD, "GD543"):
        ops.data.range(count).get_single_element()
    with fails(BAD, message):
        evaluate(ops.data.range(hidden(ops, count)).get_single_element())
