"""Bounds hold every value, and a value that is said to be reached occurs."""

import random

import numpy as np
import pytest

import graphdsl as gd
from graphdsl.checker.ranges.transfers import TRANSFERS
from graphdsl.ops_defs.catalog import declared_ops
from tests.support import elements, evaluate, inferred_ranges

DTYPES = [gd.uint8, gd.int8, gd.int32, gd.int64, gd.float16, gd.float32, gd.float64]


def random_step(ops, rng, x, y):
    math, k = ops.math, rng.choice([1, 2, 3, 7, 100])
    steps = [
        lambda: x + k,
        lambda: k - x,
        lambda: x * k,
        lambda: x // k,
        lambda: x % k,
        lambda: x + y,
        lambda: x - y,
        lambda: x * y,
        lambda: math.maximum(x, k),
        lambda: math.minimum(x, y),
        lambda: math.square(x),
        lambda: ops.select(x > k, x, y),
        lambda: ops.select(math.logical_not(math.logical_or(x < 1, x > k)), x, y),
        lambda: ops.cast(x >= k, x.dtype),
        lambda: ops.cast(x, rng.choice(DTYPES)),
        lambda: ops.cond(x < k, lambda: x + 1, lambda: x // 2),
        lambda: math.reduce_max(ops.stack([x, y])),
        lambda: math.reduce_sum(ops.stack([x, y])),
        lambda: math.reduce_mean(ops.stack([x, y])),
        lambda: ops.while_loop(lambda n, _: n < 2, lambda n, v: (n + 1, v + y), [0, x])[1],
    ]
    if x.dtype is not gd.uint8:
        steps += [lambda: -x, lambda: math.abs(x)]
    if x.dtype.is_floating:
        steps += [lambda: x / k, lambda: k / x, lambda: x / y]
        steps += [lambda: rng.choice([math.sqrt, math.log, math.exp, math.tanh, math.floor])(x)]
    return rng.choice(steps)()


def random_numbers(ops, rng):
    def compute(n):
        made = [ops.cast(n, rng.choice(DTYPES))]
        for _ in range(rng.randint(1, 5)):
            other = ops.cast(rng.choice(made), made[-1].dtype)
            made.append(random_step(ops, rng, made[-1], other))
        return tuple(made)

    start = rng.choice([-20, 0, 0, 90])
    return ops.data.range(start, start + rng.choice([5, 40])).map(compute)


@pytest.mark.parametrize("seed", range(60))
def test_random_arithmetic(ops, seed):
    dataset = random_numbers(ops, random.Random(seed))
    inferred = inferred_ranges(ops.graph)(dataset.handle).held
    columns = zip(*gd.iterate(ops.graph, dataset.handle), strict=True)
    for bounds, column in zip(inferred, map(np.array, columns), strict=True):
        numbers = column[column == column]
        assert bounds.may_be_nan or numbers.size == column.size
        assert all(bounds.low <= each <= bounds.high for each in numbers.tolist())
        if column.dtype.kind != "f":
            assert set(bounds.reached.tolist()) <= set(column.tolist())


def test_the_state_of_a_scan_is_not_held_to_its_start(ops):
    sums = ops.data.range(5).scan(np.int64(0), lambda total, n: (total + n, total + n))
    assert elements(sums.handle) == [(0,), (1,), (3,), (6,), (10,)]


def test_a_mutable_table_is_not_held_to_its_default(ops):
    table = ops.lookup.mutable_table(gd.string, gd.int64, 0)
    filled = table.with_control_dependencies([table.insert(["a"], np.int64([9]))])
    assert evaluate(filled.lookup(["a", "b"])).tolist() == [9, 0]


def test_unknown_words_lie_in_their_buckets(ops, tmp_path):
    (tmp_path / "words").write_text("ash\nelm\n")
    ids = ops.lookup.vocabulary(tmp_path / "words", oov_buckets=2).lookup(["elm", "yew"])
    assert inferred_ranges(ops.graph)(ids).low == 0
    assert evaluate(ids)[0] == 1


def test_the_table_names_only_declared_ops():
    assert set(TRANSFERS) <= {each.name for each in declared_ops().values()}


def test_the_result_of_an_unknown_op_is_held_to_the_dtype_of_its_use(ops):
    limit = ops.placeholder(gd.int32, [])
    drawn = ops.random.uniform([], 0, limit, gd.int32)
    limit.op.node.op = "Custom"
    inferred = inferred_ranges(ops.graph)(drawn)
    assert (inferred.low, inferred.high) == (0, 2**31 - 2)
