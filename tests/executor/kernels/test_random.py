"""The expected values are TensorFlow's."""

import numpy as np
import pytest

import graphdsl as gd
from tests.executor.kernels.math.support import (
    assert_as_in_tensorflow,
    assert_gives,
    assert_refuses,
)
from tests.support import assert_runs_on_blocks, elements, evaluate, fails, plain

KEYED = np.uint64([5]), np.uint64([2**64 - 2, 9]), 1


def two_runs(operand):
    with gd.Session(operand.graph) as session:
        return [session.run(operand).tolist() for _ in range(2)]


def test_seeded_floats(ops):
    first, second = two_runs(ops.random.uniform([3], seed=7))
    assert first == [0.4839409589767456, 0.5062030553817749, 0.25514376163482666]
    assert second == [0.8793959617614746, 0.07022583484649658, 0.9375956058502197]
    scaled = two_runs(ops.random.uniform([3], 2, 5, gd.float64, seed=-7))[0]
    assert scaled == [4.280331049795909, 3.123535689699561, 3.842240328771142]


def test_seeded_integers(ops):
    drawn = ops.random.uniform([4], -3, 90, gd.int64, seed=0)
    assert two_runs(drawn) == [[49, -2, 10, 3], [83, 77, 44, 54]]


def test_seeded_shuffle(ops):
    assert two_runs(ops.random.shuffle([0, 1, 2, 3], seed=7)) == [[3, 2, 0, 1], [0, 3, 2, 1]]
    assert two_runs(ops.random.shuffle(list("abcd"), seed=7))[0] == [b"d", b"c", b"a", b"b"]
    assert_gives("RandomShuffle", [5], 5)


def test_without_a_seed_sessions_differ(ops):
    drawn = ops.random.uniform([8])
    assert two_runs(drawn) != two_runs(drawn)


def test_stateless_ops():
    assert_gives("StatelessRandomUniform", [[2], [1, 2]], [0.84406042, 0.19204533])
    logits = [[0.0, 1.0, 2.0], [1.0, -np.inf, 1.0]]
    assert_gives("StatelessMultinomial", [logits, 5, [3, 4]], [[2, 2, 1, 2, 2], [2, 0, 0, 2, 0]])


def test_an_empty_range_serves_an_empty_shape():
    assert_gives("RandomUniformInt", [[0], 1, 1], [])


@pytest.mark.parametrize(
    ("op", "inputs", "match"),
    [
        ("RandomUniformInt", [[1], 1, 1], "below maxval"),
        ("RandomUniformInt", [[1], [0], 1], "scalar"),
        ("StatelessRandomUniform", [[-1], [1, 2]], "negative"),
        ("StatelessRandomUniform", [3, [1, 2]], "vector"),
        ("StatelessRandomUniform", [[1], [1]], "two integers"),
        ("StatelessMultinomial", [np.zeros((1, 0)), 1, [1, 2]], "each class"),
        ("StatelessMultinomial", [[[1.0]], -1, [1, 2]], "negative"),
        ("Multinomial", [[1.0], 1], "rank 2"),
        ("StatelessRandomGetKeyCounter", [[1, 2, 3]], "two integers"),
        ("StatelessRandomNormalV2", [[1], *KEYED[:2], 2], "Philox"),
        ("StatelessRandomNormalV2", [[1], KEYED[1], KEYED[1], 1], "one integer"),
        ("StatelessRandomNormalV2", [[1], KEYED[0], KEYED[0], 1], "two integers"),
        ("StatelessRandomUniformIntV2", [[1], *KEYED, 3, 3], "below maxval"),
        ("StatelessRandomGammaV3", [[2, 3], *KEYED, [1.0, 2.0]], "shape of alpha"),
    ],
)
def test_errors(op, inputs, match):
    assert_refuses(op, inputs, match)


@pytest.mark.parametrize("arguments", [{"dtype": gd.int32}, {"seed": 1.5}, {"maxval": "1"}])
def test_a_bad_argument_adds_nothing(ops, arguments):
    with pytest.raises(gd.errors.InvalidArgumentError):
        ops.random.uniform([1], **arguments)
    assert not ops.graph.nodes


# Each takes `tf.random` or `ops.random`, and the module that has the dtypes.
CALLS = {
    "normal": lambda r, m: r.normal([3], 1.0, 2.0, seed=7),
    "truncated": lambda r, m: r.truncated_normal([3], dtype=m.float64, seed=7),
    "gamma": lambda r, m: r.gamma([], [0.3, 1.0, 4.0], 2.0, seed=7),
    "categorical": lambda r, m: r.categorical([[0.0, 1.0, 0.5]], 5, seed=7),
    "uniform classes": lambda r, m: r.uniform_candidate_sampler([[1]], 1, 3, True, 5, seed=7)[0],
    "zipf classes": lambda r, m: r.log_uniform_candidate_sampler([[1]], 1, 4, True, 9, seed=7)[0],
    "zipf counts": lambda r, m: r.log_uniform_candidate_sampler([[1]], 1, 4, True, 9, seed=7)[1],
    "keyed floats": lambda r, m: r.stateless_uniform([3], [1, -2], 2, 5),
    "keyed halves": lambda r, m: r.stateless_uniform([3], [1, 2], dtype=m.bfloat16, alg="philox"),
    "keyed integers": lambda r, m: r.stateless_uniform([3], [1, 2], -5, 50, m.int64),
    "keyed normal": lambda r, m: r.stateless_normal([3], [1, 2], 1.0, 2.0),
    "keyed truncated": lambda r, m: r.stateless_truncated_normal([5], [1, 2]),
    "keyed gamma": lambda r, m: r.stateless_gamma([2, 2], [1, 2], 0.5, [1.0, 2.0]),
    "keyed categorical": lambda r, m: r.stateless_categorical([[0.0, 1.0, 0.5]], 5, [1, 2]),
    "split": lambda r, m: r.split([1, 2], 2),
    "fold in": lambda r, m: r.fold_in([1, 2], 3),
}
SECOND_RUNS = {
    "normal": [1.4330341, 1.9168651, 1.4849368],
    "truncated": [-0.012446958, -0.47904842, 0.19639457],
    "gamma": [0.001475835, 0.017289704, 1.7498809],
    "categorical": [[2, 1, 1, 2, 2]],
    "uniform classes": [2, 1, 4],
    "zipf classes": [1, 6, 7, 0],
    "zipf counts": [[0.70436502]],
    "keyed floats": [4.243041, 4.269877, 4.5299311],
    "keyed halves": [0.34375, 0.8828125, 0.484375],
    "keyed integers": [19, -2, 47],
    "keyed normal": [2.0882201, 1.4147606, 1.1471286],
    "keyed truncated": [0.54411012, 0.20738031, 0.073564321, 0.046434551, 0.16820592],
    "keyed gamma": [[0.066953614, 0.090683661], [0.62823546, 0.02379496]],
    "keyed categorical": [[2, 2, 0, 2, 1]],
    "split": [[1105988140, 1738052849], [-335576002, 370444179]],
    "fold in": [1105988140, 3],
}


@pytest.mark.parametrize("name", CALLS)
def test_the_functions_draw_tensorflows_numbers(ops, name):
    found = np.array(two_runs(CALLS[name](ops.random, gd))[1], float)
    np.testing.assert_allclose(found, SECOND_RUNS[name], rtol=1e-6)


@pytest.mark.peer
def test_the_numbers_above_are_tensorflows():
    tf = pytest.importorskip("tensorflow")
    with tf.Graph().as_default(), tf.compat.v1.Session() as session:
        drawn = {name: call(tf.random, tf) for name, call in CALLS.items()}
        session.run(drawn)
        for name, value in session.run(drawn).items():
            np.testing.assert_allclose(value.astype(float), SECOND_RUNS[name], rtol=1e-6)


def test_keys_and_orders(ops):
    key, counter, alg = evaluate(list(ops.random.stateless_random_get_key_counter_alg([1, 2])))
    assert alg == evaluate(ops.random.stateless_random_get_alg()) == 1
    assert_gives("StatelessRandomUniformV2", [[2], key, counter, alg], [0.84406042, 0.19204533])
    assert plain(evaluate(ops.random.stateless_shuffle([0, 1, 2, 3, 4], [1, 2]))) == [0, 2, 1, 4, 3]


def test_only_integers_fold_into_a_seed(ops):
    with fails("INVALID_ARGUMENT", "must be an integer"):
        ops.random.fold_in([1, 2], 1.5)


def test_a_generator_carries_into_the_high_word(ops):
    state = ops.variable(np.int64([-256, 4, 7]))
    read = ops.random.rng_read_and_skip(state.handle, 1, np.uint64(2))
    assert two_runs(read) == [[-256, 4, 7], [256, 5, 7]]
    with fails("UNIMPLEMENTED", "ThreeFry"):
        evaluate(ops.random.rng_read_and_skip(state.handle, 2, np.uint64(2)))
    with fails("INVALID_ARGUMENT", "generator's state"):
        evaluate(ops.random.rng_read_and_skip(ops.variable([1.0]).handle, 1, np.uint64(2)))


def test_a_sampler_refuses_what_it_cannot_draw(ops):
    with fails("INVALID_ARGUMENT", "4 unique classes of 3"):
        ops.random.uniform_candidate_sampler([[1]], 1, 4, True, 3)
    with fails("INVALID_ARGUMENT", "one is 3"):
        evaluate(ops.random.uniform_candidate_sampler([[3]], 1, 2, True, 3)[0])


def test_each_element_of_a_block_has_its_own_seed(ops):
    def body(seed, size, row):
        seed, random = ops.random.fold_in(ops.random.split(seed)[1], size), ops.random
        return [
            random.stateless_uniform([size, 2], seed, dtype=gd.float16),
            random.stateless_uniform([size], seed, 0, size + 1, gd.int32),
            random.stateless_normal([size], seed),
            random.stateless_truncated_normal([size], seed, dtype=gd.float64),
            random.stateless_gamma([size, 2], seed, [0.5, 3.0]),
            random.stateless_categorical([[0.0, 1.0], [2.0, 1.0]], 3, seed),
            random.stateless_shuffle(row, seed),
            *random.stateless_random_get_key_counter_alg(seed),
        ]

    rows = [["a", "b", "c"], ["d"], ["e", "f", "g", "h"]]
    assert_runs_on_blocks(ops, body, [[1, 2], [-3, 4], [5, 6]], [5, 0, 3], rows)


def test_a_block_draws_what_its_elements_would(ops):
    def body(size):
        alpha, random = ops.cast(size, gd.float32) / 2 + 0.5, ops.random
        return (
            random.normal([size], seed=1),
            random.truncated_normal([size, 3], seed=2),
            random.gamma([size], [alpha, 2.0], seed=3),
            random.categorical([[alpha, 1.0], [0.0, 1.0]], 3, seed=4),
            *random.log_uniform_candidate_sampler(ops.range(size)[:, None], 1, 4, True, 9, seed=5),
            *random.uniform_candidate_sampler([[size]], 1, 4, False, 9, seed=6),
        )

    drawn = elements(ops.data.range(9).map(body).handle)  # the same for every tuning
    assert [len(each[0]) for each in drawn] == list(range(9))


@pytest.mark.peer
def test_as_in_tensorflow():
    floats, cases = [gd.bfloat16, gd.float16, gd.float32, gd.float64], []
    for shape in [[], [0], [7], [3, 41], [-1]]:
        shape = np.int32(shape)
        for dtype in floats:
            for op in "RandomUniform", "RandomStandardNormal", "TruncatedNormal":
                cases.append((op, [shape], {"dtype": dtype, "seed": 3, "seed2": len(cases)}))
            for op in "RandomUniform", "RandomNormal", "TruncatedNormal":
                cases.append((f"Stateless{op}V2", [shape, *KEYED], {"dtype": dtype}))
        for dtype in gd.int32, gd.int64, gd.uint32, gd.uint64:
            cases.append(("StatelessRandomUniformFullIntV2", [shape, *KEYED], {"dtype": dtype}))
        for dtype in gd.int32, gd.int64:  # TensorFlow has no CPU kernel for unsigned bounds
            for bounds in np.array([[3, 1000], [4, 4]], dtype.numpy):
                cases.append(("StatelessRandomUniformIntV2", [shape, *KEYED, *bounds], {}))
        cases.append(("StatelessRandomUniformV2", [shape, *KEYED[:2], 2], {}))
        for dtype in floats[1:]:
            alpha = np.array([0.01, 0.5, 1, 1.5, 30, 0, -1], dtype.numpy)
            cases.append(("RandomGamma", [shape, alpha], {"seed": len(cases)}))
            cases.append(("StatelessRandomGammaV3", [np.int32([*shape, 7]), *KEYED, alpha], {}))
            cases.append(("StatelessRandomGammaV3", [shape, *KEYED, alpha], {}))
    for dtype in floats:
        logits = np.array([[0, 1, -np.inf], [3, np.nan, 2]], dtype.numpy)
        cases += [("Multinomial", [logits, n], {"seed": len(cases) + n}) for n in (0, 9, -1)]
    for op in "UniformCandidateSampler", "LogUniformCandidateSampler":
        for limit in 3, 8, 1000, 2**62 + 1:
            for unique in False, True:
                attrs = {"num_true": 2, "num_sampled": 3, "unique": unique, "range_max": limit}
                cases.append((op, [np.int64([[0, 2], [3, 1]])], {**attrs, "seed": limit}))
    for value in 3, [1], np.zeros((3, 0)), np.arange(20).reshape(10, 2), list("abcde"):
        cases.append(("StatelessShuffle", [value, *KEYED], {}))
    for seed in [1, -2], np.int64([-(2**63), 7]), [1]:
        cases += [(f"StatelessRandomGetKeyCounter{end}", [seed], {}) for end in ("", "Alg")]
    assert_as_in_tensorflow([*cases, ("StatelessRandomGetAlg", [], {})])
