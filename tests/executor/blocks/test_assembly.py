"""Large elements go into their batch as they come, whose memory later batches use again."""

import json
import weakref

import numpy as np
import pytest

import graphdsl as gd
from graphdsl.executor.blocks import recycling
from tests.support import TUNINGS, fails, outcomes

SIDE = 100  # an element has 40 KB
PIECEMEAL = gd.Tuning(block_bytes=100_000)


def pictures(ops, count, side=lambda n: SIDE):
    return ops.data.range(count).map(
        lambda n: (ops.fill([side(n), SIDE], ops.cast(n, gd.float32)), n)
    )


def numbers_in(batch):
    images, numbers = batch
    assert (images == numbers[:, None, None]).all()
    return numbers.tolist()


@pytest.mark.parametrize("tuning", [PIECEMEAL, *TUNINGS])
def test_batches_resume_from_any_place(ops, tuning):
    dataset = pictures(ops, 31).batch(7).with_options(tuning)
    expected = [list(range(start, min(start + 7, 31))) for start in range(0, 31, 7)]
    iterator = iter(dataset)
    for done in range(len(expected)):
        resumed = iter(dataset)
        resumed.set_state(json.loads(json.dumps(iterator.get_state())))
        assert list(map(numbers_in, resumed)) == expected[done:]
        next(iterator)


@pytest.mark.parametrize("side", [1, SIDE + 1])
def test_an_element_of_another_shape_costs_only_its_batch(ops, side):
    odd = pictures(ops, 21, lambda n: ops.select(n == 10, side, SIDE))
    iterator = iter(odd.batch(7).with_options(PIECEMEAL))
    assert numbers_in(next(iterator)) == list(range(7))
    with fails("INVALID_ARGUMENT", f"element 3 has \\[{side}, {SIDE}\\]"):
        next(iterator)
    assert numbers_in(next(iterator)) == list(range(14, 21))


def test_an_error_drops_the_unfinished_batch(ops):
    checked = pictures(ops, 14).map(lambda image, n: (image, n + 0 // (n - 4)))
    numbers = checked.batch(7).map(lambda _, n: n).with_options(PIECEMEAL)
    assert list(outcomes(iter(numbers))) == ["INVALID_ARGUMENT", list(range(5, 12)), [12, 13]]


def test_a_timeout_in_the_middle_of_a_batch_loses_nothing(ops):
    queue = ops.io.queue(gd.TensorSpec(gd.int64, []))
    taken = ops.data.range(99).map(lambda _: queue.dequeue())
    batches = taken.map(lambda n: (ops.fill([SIDE, SIDE], n), n)).batch(7)
    iterator = ops.data.iterator(output_types=[gd.int64] * 2, output_shapes=[None] * 2)
    batch = list(ops.data.iterator_get_next(iterator))
    with gd.Session(ops.graph) as session:
        session.run(ops.data.make_iterator(batches.handle, iterator))
        session.run(queue.enqueue_many(np.arange(3)))
        with fails("DEADLINE_EXCEEDED"):
            session.run(batch, timeout=0.2)
        session.run(queue.enqueue_many(np.arange(3, 7)))
        assert numbers_in(session.run(batch)) == list(range(7))


@pytest.mark.parametrize("is_cached", [False, True])
def test_memory_is_used_again_only_once_no_view_of_it_is_left(ops, is_cached):
    dataset = pictures(ops, 3000).batch(500)
    kept, places = [], []
    for number, (images, _) in enumerate(dataset.cache() if is_cached else dataset):
        places.append(images.ctypes.data)
        kept += [images[-1, 3:]] if number < 2 else []
        images[:-1] = -1
    assert [set(each.ravel()) for each in kept] == [{499}, {999}]
    assert len(set(places[:2]) - set(places[2:])) == 2


def test_spares_serve_while_they_are_held_and_are_then_freed():
    spares = recycling.held_spares()
    spares.buffers.clear()
    first = recycling.recycled([1 << 25], np.dtype(np.uint8))
    place = first.ctypes.data
    del first
    [spare] = map(weakref.ref, spares.buffers)
    assert recycling.recycled([1 << 23], np.dtype(np.float32)).ctypes.data == place
    recycling.recycled([1 << 26], np.dtype(np.uint8))
    assert spare() is None
