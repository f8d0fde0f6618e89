import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import pytest

import graphdsl as gd
from tests.children import PATIENCE
from tests.support import add, fails, traced

BAD = "INVALID_ARGUMENT"
NUMBERS = {"output_types": [gd.int64], "output_shapes": [[]]}
DEVICES = {"devices": ["/cpu:0", "/cpu:1"], **NUMBERS}


@pytest.fixture
def session(ops):
    with gd.Session(ops.graph) as session:
        yield session


def started(ops, session, dataset):
    iterator = ops.data.iterator(**NUMBERS)
    session.run(ops.data.make_iterator(dataset.handle, iterator))
    return iterator


def drain(session, fetch, feeds=None):
    found = []
    with suppress(gd.errors.OutOfRangeError):
        while True:
            found += session.run(fetch, feeds)
    return found


@pytest.mark.parametrize("maker", ["Iterator", "IteratorV2"])
@pytest.mark.parametrize("reader", ["IteratorGetNext", "IteratorGetNextSync"])
def test_an_iterator_starts_anew_with_each_initialiser(ops, session, maker, reader):
    iterator = add(ops, maker, **NUMBERS).output
    step = add(ops, reader, iterator).outputs
    with fails("FAILED_PRECONDITION", "not initialised"):
        session.run(step)
    for count in (3, 0, 2):
        session.run(ops.data.make_iterator(ops.data.range(count).handle, iterator))
        assert drain(session, step) == list(range(count))
        assert drain(session, step) == []


def test_a_one_shot_iterator_needs_no_initialiser(ops, session):
    _, factory = traced(ops, [], lambda: ops.data.range(3).handle)
    step = ops.data.iterator_get_next(ops.data.one_shot_iterator(factory))
    assert drain(session, step) == [0, 1, 2]
    assert drain(session, step) == []


@pytest.mark.parametrize("op", ["AnonymousIterator", "AnonymousIteratorV2", "AnonymousIteratorV3"])
def test_an_anonymous_iterator_is_new_in_each_step(ops, session, op):
    iterator = add(ops, op, **NUMBERS).outputs[0]
    start = ops.data.make_iterator(ops.data.range(3).handle, iterator)
    step = ops.with_control_dependencies([start]).data.iterator_get_next(iterator)
    assert [session.run(step), session.run(step)] == [[0], [0]]


def test_optionals_end_empty(ops, session):
    optional = ops.data.iterator_get_next_as_optional(started(ops, session, ops.data.range(4, 5)))
    assert session.run(ops.data.optional_get_value(optional)) == [4]
    assert not session.run(ops.data.optional_has_value(optional))


def test_it_goes_on_after_an_error(ops, session):
    step = ops.data.iterator_get_next(
        started(ops, session, ops.data.range(3).map(lambda x: 2 // x))
    )
    with fails(BAD):
        session.run(step)
    assert drain(session, step) == [2, 1]


def test_threads_share_the_elements(ops, session):
    step = ops.data.iterator_get_next(started(ops, session, ops.data.range(5000)))
    with ThreadPoolExecutor(4) as pool:
        shares = list(pool.map(lambda _: drain(session, step), range(4)))
    assert sorted(x for share in shares for x in share) == list(range(5000))


def test_a_step_that_waits_for_another_times_out_and_loses_nothing(ops, session):
    has_begun, may_go_on = threading.Event(), threading.Event()

    def slowly():
        has_begun.set()
        may_go_on.wait(PATIENCE)
        yield from (1, 2)

    numbers = ops.data.from_generator(slowly, output_signature=gd.TensorSpec(gd.int64, []))
    step = ops.data.iterator_get_next(started(ops, session, numbers))
    with ThreadPoolExecutor(1) as pool:
        waiting = pool.submit(session.run, step)
        has_begun.wait(PATIENCE)
        with fails("DEADLINE_EXCEEDED", "another step"):
            session.run(step, timeout=0.01)
        may_go_on.set()
        assert waiting.result() == [1]
    assert drain(session, step) == [2]


def test_a_dataset_must_fit_its_iterator(ops, session):
    iterator, pairs = started(ops, session, ops.data.range(1)), ops.data.range(4).batch(2).handle
    with fails(BAD, "GD540"):
        ops.data.make_iterator(pairs, iterator)
    with fails(BAD, r"wanted elements of \(int64\[\]\)"):
        session.run(ops.data.make_iterator(ops.placeholder_with_default(pairs, None), iterator))
    assert drain(session, ops.data.iterator_get_next(iterator)) == [0]


def test_an_element_must_have_the_declared_shape(ops, session):
    iterator = ops.data.iterator(output_types=[gd.int64])
    session.run(ops.data.make_iterator(ops.data.range(3).batch(2).handle, iterator))
    step = ops.data.iterator_get_next(iterator, output_shapes=[[2]])
    assert session.run(step)[0].tolist() == [0, 1]
    with fails(BAD, r"wanted \(int64\[2\]\), but the element is \(int64\[1\]\)"):
        session.run(step)


def test_nodes_with_one_shared_name_are_one_iterator(ops, session):
    first, second = (ops.data.iterator(shared_name="it", **NUMBERS) for _ in range(2))
    session.run(ops.data.make_iterator(ops.data.range(2).handle, first))
    assert drain(session, ops.data.iterator_get_next(second)) == [0, 1]
    other = ops.data.iterator(shared_name="it", output_types=[gd.string])
    with fails(BAD, "wanted elements of"):
        session.run(ops.data.iterator_get_next(other))


def test_a_deleted_iterator_is_not_found(ops, session):
    iterator = started(ops, session, ops.data.range(2))
    session.run(ops.data.delete_iterator(iterator, ops.data.optional_none()))
    with fails("NOT_FOUND"):
        session.run(ops.data.iterator_get_next(iterator))


@pytest.mark.parametrize("op", ["IteratorFromStringHandle", "IteratorFromStringHandleV2"])
def test_a_fed_string_picks_the_iterator(ops, session, op):
    iterators = [started(ops, session, ops.data.range(n, n + 2)) for n in (0, 5)]
    handles = session.run([ops.data.iterator_to_string_handle(each) for each in iterators])
    fed = ops.placeholder(gd.string, [])
    step = ops.data.iterator_get_next(add(ops, op, fed, **NUMBERS).output)
    assert [drain(session, step, {fed: handle}) for handle in handles] == [[0, 1], [5, 6]]
    with fails(BAD, "iterator_to_string_handle"):
        session.run(step, {fed: "junk"})
    with fails(BAD, "wanted elements of"):
        session.run(add(ops, op, fed, output_types=[gd.string]), {fed: handles[0]})
    with gd.Session(ops.graph) as other, fails("NOT_FOUND"):
        other.run(step, {fed: handles[0]})


def test_shards_get_elements_and_errors_in_turn(ops, session):
    made = ops.data.multi_device_iterator(**DEVICES)
    numbers = ops.data.range(5).map(lambda x: x * (x - 2) // (x - 2))
    start = ops.data.multi_device_iterator_init(numbers.handle, made, 1)
    text = ops.data.multi_device_iterator_to_string_handle(made)
    iterator = ops.data.multi_device_iterator_from_string_handle(text)
    number = session.run(start)
    even, odd = (
        ops.data.multi_device_iterator_get_next_from_shard(iterator, shard, number)
        for shard in (0, 1)
    )
    assert drain(session, odd) == [1, 3]
    assert session.run(even) == [0]
    with fails(BAD):
        session.run(even)
    assert drain(session, even) == [4]
    session.run(start)
    with fails(BAD, "incarnation_id is 1"):
        session.run(even)
    with fails(BAD, "shard_num must be from 0 to 1"):
        ops.data.multi_device_iterator_get_next_from_shard(iterator, 2, number)


def test_an_anonymous_iterator_outlives_its_deletion(ops, session):
    iterator, deleter = add(ops, "AnonymousMultiDeviceIterator", **DEVICES).outputs
    number = ops.data.multi_device_iterator_init(ops.data.range(4).handle, iterator, 1)
    deleted = ops.with_control_dependencies([number.op]).data.delete_multi_device_iterator(
        iterator, [], deleter
    )
    after = ops.with_control_dependencies([deleted])
    assert session.run(
        after.data.multi_device_iterator_get_next_from_shard(iterator, 1, number)
    ) == [1]
