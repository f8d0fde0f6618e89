"""The expected values are TensorFlow's, for the seeds 7 and 11 unless others are given."""

import json

import attrs
import numpy as np
import pytest

from graphdsl.executor.random import RESERVED_PER_OUTPUT, RandomStream, SeedGenerator
from graphdsl.ops_defs.errors import InvalidArgumentError


def shuffled(stream, size, buffer_size, step):
    order, waiting = [], np.arange(0)
    for start in range(0, 2 * size, step):
        waiting = np.concatenate([waiting, np.arange(start, min(start + step, size))])
        chosen, waiting = stream.shuffle(waiting, step, buffer_size, start + step >= size)
        order += chosen.tolist()
    return order


@pytest.mark.parametrize("step", [1, 3, 10])
@pytest.mark.parametrize(
    ("buffer_size", "reshuffle", "epochs"),
    [
        (1, True, ["0123456789", "0123456789"]),
        (4, True, ["2406175839", "2406319875"]),
        (50, True, ["2407635819", "4063259871"]),
        (-2, True, ["2407635819", "4063259871"]),
        (4, False, ["1354706982", "1354706982"]),
    ],
)
def test_shuffle_dataset(buffer_size, reshuffle, epochs, step):
    seeds = SeedGenerator.seeded(7, 11, reshuffle)
    for expected in epochs:
        assert shuffled(seeds.next_stream(), 10, buffer_size, step) == list(map(int, expected))


@pytest.mark.parametrize(
    ("seeds", "reshuffle", "expected"),
    [
        ((7, 11), True, [2334064894, 2893091511, 401059324]),
        ((7, 11), False, [3095590853, 1250737154, 3829979427]),
        ((-3, 2**40), True, [1855352057, 2077108401, 2097397227]),
    ],
)
def test_second_pass_of_random_dataset(seeds, reshuffle, expected):
    assert SeedGenerator.seeded(*seeds, reshuffle).stream(1).samples(3).tolist() == expected


@pytest.mark.parametrize(
    ("dtype", "expected"),
    [
        ("float16", [0.8359375, 0.2568359375, 0.4931640625]),
        ("float32", [0.7791547775268555, 0.6328438520431519, 0.9757682085037231]),
        ("float64", [0.23323867774166884, 0.8061458074835286, 0.3050805231789617]),
    ],
)
def test_second_run_of_random_uniform(dtype, expected):
    stream = RandomStream.seeded(7, 11)
    stream.split_off(3 * RESERVED_PER_OUTPUT)
    numbers = stream.split_off(3 * RESERVED_PER_OUTPUT).uniform(3, dtype)
    assert (numbers.dtype, numbers.tolist()) == (dtype, expected)


@pytest.mark.parametrize(
    ("dtype", "low", "high", "expected"),
    [
        ("int32", -5, 100, [63, 39, 52]),
        ("int32", -(2**31), 2**31 - 1, [948107205, -896746494, 1682495779]),
        ("int64", -5, 100, [92, 64, 64]),
        ("int64", -(2**63), 2**63 - 1, [-3851496861437069371, 5641541376505600291]),
    ],
)
def test_random_uniform_int(dtype, low, high, expected):
    numbers = RandomStream.seeded(7, 11).integers(len(expected), low, high, dtype)
    assert (numbers.dtype, numbers.tolist()) == (dtype, expected)


def test_an_empty_range_is_refused():
    with pytest.raises(InvalidArgumentError, match="3 >= 3"):
        RandomStream(7, 11).integers(1, 3, 3, "int32")


def test_stateless_random_uniform():
    numbers = RandomStream.stateless(-3, 11).uniform(3, "float32")
    assert numbers.tolist() == [0.0881582498550415, 0.45390868186950684, 0.16022253036499023]


def test_two_runs_of_random_shuffle():
    stream = RandomStream.seeded(7, 11)
    assert stream.permutation(7).tolist() == [5, 3, 4, 2, 6, 0, 1]
    assert stream.permutation(7).tolist() == [5, 0, 4, 3, 2, 6, 1]


def test_random_shuffle_queue():
    stream = RandomStream.seeded(7, 11)
    first, held = stream.dequeue(np.arange(6), 4)
    second, held = stream.dequeue(np.concatenate([held, [6, 7, 8]]), 4)
    assert (first.tolist(), second.tolist(), held.tolist()) == ([5, 4, 3, 0], [6, 8, 1, 2], [7])


@pytest.mark.parametrize("drawn", range(6))
def test_a_stream_resumes_from_plain_data(drawn):
    stream = RandomStream.seeded(np.int64(7), np.int64(11))
    stream.samples(drawn)
    resumed = RandomStream(**json.loads(json.dumps(attrs.asdict(stream))))
    assert resumed.samples(9).tolist() == RandomStream(7, 11).samples(drawn + 9)[drawn:].tolist()


def test_zero_seeds_are_replaced_once():
    assert RandomStream.seeded(0, 0) != RandomStream.seeded(0, 0)
    seeds = SeedGenerator.seeded(0, 0, reshuffle=False)
    assert seeds.next_stream() == seeds.next_stream() != RandomStream(0, 0)
