"""A draw belongs to a position: to the seed, the epoch, the share and the element."""

import itertools
import json
import threading
from itertools import islice

import numpy as np
import pytest

import graphdsl as gd
from graphdsl.executor.random import RandomStream
from tests.children import PATIENCE
from tests.support import TUNINGS, assert_resumes, assert_runs_on_blocks, elements, outcomes


def noise(ops, seed):
    return lambda x: x * 1000 + ops.random.uniform([], 0, 1000, gd.int64, seed=seed)


def in_a_loop(ops, seed):
    def looped(x):
        step = lambda i, total: (i + 1, total + noise(ops, seed)(i))  # noqa: E731
        return ops.while_loop(lambda i, _: i < x % 3, step, (x * 0, x))[1]

    return ops.data.range(30).map(looped)


def shared_by_two(ops, seed):
    drawn = ops.data.range(9).map(noise(ops, seed))
    return drawn.zip(drawn.skip(2))


def inner(ops, seed):
    return lambda x: ops.data.range(x % 4 + 1).map(noise(ops, seed))


PIPELINES = {
    "map": lambda ops, seed: ops.data.range(30).map(noise(ops, seed)).shuffle(7, seed=1),
    "filter": lambda ops, seed: ops.data.range(50).filter(lambda x: noise(ops, seed)(x) % 2 > 0),
    "branch": lambda ops, seed: ops.data.range(30).map(
        lambda x: ops.cond(x % 3 > 0, lambda: noise(ops, seed)(x), lambda: x)
    ),
    "loop": in_a_loop,
    "failures": lambda ops, seed: ops.data.range(30).map(
        lambda x: noise(ops, seed)(9 // (x % 7)) + 9 // (x % 5)
    ),
    "lengths": lambda ops, seed: ops.data.range(30).map(
        lambda x: ops.random.shuffle(ops.random.uniform([x % 5], seed=seed), seed=seed)
    ),
    "repeat": lambda ops, seed: ops.data.range(9).map(noise(ops, seed)).repeat(3),
    "cut-repeat": lambda ops, seed: (
        ops.data.range(30).map(noise(ops, seed)).shuffle(4, seed=1).take(5).repeat(3)
    ),
    "concatenate": lambda ops, seed: (
        ops.data.range(5).map(noise(ops, seed)).concatenate(ops.data.range(4)).repeat(3)
    ),
    "shared": shared_by_two,
    "flat_map": lambda ops, seed: ops.data.range(9).flat_map(inner(ops, seed)),
    "interleave": lambda ops, seed: ops.data.range(9).interleave(inner(ops, seed), 3),
    "drawn-length": lambda ops, seed: ops.data.range(9).interleave(
        lambda x: ops.data.range(noise(ops, seed)(x) % 5), 2
    ),
    "inner-shuffle": lambda ops, seed: (
        ops.data.range(6)
        .interleave(lambda x: ops.data.range(x, x + 4).shuffle(4, seed=seed), 2)
        .shuffle(5, seed=1)
    ),
    "shuffle-in-a-map": lambda ops, seed: ops.data.range(12).map(
        lambda _: ops.data.range(9).shuffle(9, seed=seed).batch(9).get_single_element()
    ),
    "scan": lambda ops, seed: ops.data.range(20).scan(
        np.int64(0), lambda total, x: (total + noise(ops, seed)(x), total)
    ),
}


@pytest.mark.parametrize("name", PIPELINES)
def test_seeded_draws_are_the_same_in_any_tuning_and_after_a_resume(ops, name):
    assert_resumes(PIPELINES[name](ops, 7).handle, limit=20)


@pytest.mark.parametrize("name", PIPELINES)
def test_unseeded_draws_go_on_exactly_after_a_resume(ops, name):
    handle = PIPELINES[name](ops, None).handle
    iterator = gd.iterate(ops.graph, handle, tuning=TUNINGS[1])
    states = [json.dumps(iterator.get_state())]
    found = []
    for each in outcomes(iterator):
        found.append(each)
        states.append(json.dumps(iterator.get_state()))
    for position in range(0, len(states), 3):
        resumed = gd.iterate(ops.graph, handle, tuning=TUNINGS[position % 2 * 2])
        resumed.set_state(json.loads(states[position]))
        assert list(outcomes(resumed)) == found[position:], states[position]  # it has the seeds


@pytest.mark.peer
# TensorFlow may draw before or after an op beside the draw fails, and reads a zip's sides apart.
@pytest.mark.parametrize("name", sorted(set(PIPELINES) - {"failures", "shared"}))
def test_the_first_epoch_draws_tensorflows_numbers(ops, name):
    pytest.importorskip("tensorflow")
    from tests.executor.kernels.datasets.in_tensorflow import tensorflow_outcomes

    handle = PIPELINES[name](ops, 7).handle
    assert elements(handle) == tensorflow_outcomes(handle, 1000)


@pytest.mark.parametrize("seed", [None, 1])
def test_no_epoch_share_or_repetition_repeats_anothers_draws(ops, seed):
    drawn = ops.data.range(8).map(lambda _: ops.random.uniform([], dtype=gd.float64, seed=seed))
    found = [x for _ in range(2) for x in drawn.take(4).repeat(2)]
    for index in range(2):
        share = drawn.auto_shard(2, index)
        found += [*share, *share]
    assert len(found) == len(set(found)) == 32


def test_an_epoch_can_be_chosen_and_a_resume_goes_on_to_the_next(ops):
    drawn = ops.data.range(8).map(noise(ops, 1))
    epochs = [list(drawn) for _ in range(3)]
    drawn.set_epoch(1)
    state = iter(drawn).get_state()
    drawn.set_epoch(0)
    resumed = iter(drawn)
    resumed.set_state(state)
    assert [list(resumed), list(drawn)] == epochs[1:]


def test_two_passes_at_once_do_not_disturb_each_other(ops):
    drawn = ops.data.range(500).map(noise(ops, 1)).with_options(TUNINGS[1])
    expected = list(zip(list(drawn), list(drawn), strict=True))
    drawn.set_epoch(0)
    assert list(zip(drawn, drawn, strict=True)) == expected


def test_the_state_after_a_draw_holds_no_elements(ops):
    images = ops.data.range(5000).map(lambda _: ops.random.uniform([750]))
    iterator = iter(images.shuffle(1000).batch(8))
    list(islice(iterator, 20))
    assert len(json.dumps(iterator.get_state())) < 30_000


def test_stateless_draws_run_on_blocks(ops):
    def body(seed, length):
        logits = ops.math.log([[0.2, 0.5, 0.0, 0.3]])
        return [
            ops.random.stateless_random_uniform([length], seed),
            ops.random.stateless_multinomial(logits, 3, seed),
            ops.random.stateless_multinomial(logits * ops.cast(length, gd.float32), 3, seed),
        ]

    assert_runs_on_blocks(ops, body, [[n, -n] for n in range(9)], [n % 4 + 1 for n in range(9)])


def test_jobs_make_their_large_draws_side_by_side(ops, monkeypatch):
    noise = ops.data.range(60).map(lambda _: ops.random.truncated_normal([400, 400], seed=1))
    expected = [each[0, 0] for each in noise.with_options(gd.Tuning(block_size=1))]
    starts, together, calls = RandomStream.starts, threading.Barrier(2), itertools.count()

    def meeting(stream, strides):
        """Two jobs in the middle wait for each other, after they have reserved."""
        if len(strides) > 1 and next(calls) in (6, 7):
            together.wait(PATIENCE)
        return starts(stream, strides)

    monkeypatch.setattr(RandomStream, "starts", meeting)
    threaded = noise.with_options(gd.Tuning(always_threads=True, cores=4))
    assert [each[0, 0] for each in threaded] == expected
    assert next(calls) > 7
    assert not together.broken
