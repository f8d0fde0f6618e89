"""Views, slabs and blocks of large tensors give the bits that the kernels give."""

import numpy as np
import pytest

import graphdsl as gd
from graphdsl.executor.plan.runtime import Runtime

SHAPES = [(70, 61, 3), (9000,), (3, 5000), (5000, 2), (2, 3, 40, 50), (33, 1, 200)]
DTYPES = [gd.float32, gd.float32, gd.float64, gd.int32, gd.int64, gd.uint8]


def changes(ops, x, rng):
    """Ways to go on from a tensor of a known shape."""
    dims, dtype = x.shape.dims, x.dtype.numpy
    axis = int(rng.integers(len(dims)))
    before = (slice(None),) * axis
    other = rng.integers(1, 9, [rng.choice([1, size]) for size in dims[axis:]]).astype(dtype)
    frames = np.arange(dims[axis] // 2 or 1)[:, None] + np.arange(min(2, dims[axis]))
    return [
        lambda: ops.reverse(x, [axis]),
        lambda: ops.transpose(x, rng.permutation(len(dims))),
        lambda: x[(*before, slice(dims[axis] // 9, None))],
        lambda: x[(*before, slice(None, None, -2))],
        lambda: ops.squeeze(ops.stack([x], axis), [axis]),
        lambda: ops.reshape(x, dims[::-1]),
        lambda: ops.unstack(ops.stack([x + x, x], axis), axis=axis)[1],
        lambda: ops.concat([x, other + x], axis),
        lambda: ops.pad(x, rng.integers(0, 3, (len(dims), 2))),
        lambda: ops.tile(x, [1 + (each == axis) for each in range(len(dims))]),
        lambda: ops.gather(x, rng.integers(0, dims[axis], dims[axis]), axis=axis),
        lambda: ops.reshape(ops.gather(x, frames, axis=axis), [*dims[:axis], len(frames), -1]),
        lambda: ops.broadcast_to(other, dims),
        lambda: x - ops.math.reduce_max(x, axis, keepdims=True),
        lambda: other - x * x,
        lambda: ops.math.minimum(ops.math.maximum(x * other, 3), 200),
        lambda: ops.select(x > other, x, other),
        lambda: ops.select(other >= 4, dtype.type(7), x),
        lambda: ops.cast(x, DTYPES[rng.integers(len(DTYPES))]),
        lambda: x - ops.math.reduce_mean(x, axis, keepdims=True),
        lambda: ops.bitcast(ops.bitcast(x, gd.uint8), x.dtype),  # through kernels, and back
    ]


def changed(ops, x, rng):
    for _ in range(5):
        choices = changes(ops, x, rng)
        x = choices[rng.integers(len(choices))]()
    return x


def bits(array):
    return array.dtype, array.shape, array.tobytes()


@pytest.mark.parametrize("seed", range(120))
def test_random_steps(ops, seed):
    rng = np.random.default_rng(seed)
    shape, dtype = SHAPES[seed % len(SHAPES)], DTYPES[rng.integers(len(DTYPES))]
    array = (rng.random((2, 2, *shape)) * 20).astype(dtype.numpy)
    rows = array[:, 0] if seed % 2 else array[:, 1, ::-1]
    fed = ops.placeholder(dtype, rows.shape)
    mapped = ops.data.from_tensor_slices(fed).map(lambda x: changed(ops, x, rng))

    def found(**tuning):
        elements = gd.iterate(ops.graph, mapped.handle, {fed: rows}, tuning=gd.Tuning(**tuning))
        return [bits(each) for [each] in elements]

    plain = found(native_ops=False, whole_blocks=False)
    assert found(whole_blocks=False) == found(strict_rules=True) == plain


@pytest.mark.parametrize("seed", range(12))
def test_blocks_of_elements_of_some_kilobytes(ops, seed):
    """They may differ in length, and some of them fail."""
    table = ops.constant(np.random.default_rng(0).random((60, 24, 3), np.float32))

    def prepare(n):
        rng = np.random.default_rng(seed)
        image = table[: 30 + n % (1 + seed % 2 * 4)] + ops.random.uniform([], seed=1)
        fixed = changed(ops, ops.reshape(image[:30], [30, 24, 3]), rng)
        picked = ops.gather(image, n % 37)
        return ops.reverse(image, [1]) * 2.0 - picked, fixed, ops.shape(image)

    def found(**tuning):
        dataset = ops.data.range(300).map(prepare).with_options(gd.Tuning(**tuning))
        return [tuple(map(bits, each)) for each in dataset.ignore_errors()]

    plain = found(native_ops=False, block_size=1)
    assert 200 < len(plain) < 300
    for tuning in {"strict_rules": True}, {"always_threads": True, "block_size": 40}:
        assert found(**tuning) == plain


@pytest.mark.parametrize("tuning", [{"strict_rules": True}, {"always_threads": True, "cores": 3}])
def test_branches_that_draw_on_large_values_keep_the_order_of_draws(ops, tuning):
    def prepare(n):
        image = ops.fill([120, 120], ops.cast(n, gd.float32))
        noisy = ops.cond(
            ops.random.uniform([], seed=1) < 0.5,
            lambda: image + ops.random.normal([120, 120], seed=2),
            lambda: image,
        )
        return ops.gather(noisy[7], n % 125) + ops.random.uniform([], seed=3)

    dataset = ops.data.range(200).map(prepare).ignore_errors()
    plain = list(dataset.with_options(gd.Tuning(block_size=1, native_ops=False)))
    assert len(plain) == 195
    assert list(dataset.with_options(gd.Tuning(**tuning))) == plain


def test_a_large_result_outlives_its_run_and_shares_no_memory_with_a_later_one(ops):
    fed = ops.placeholder(gd.float32, [300, 300])
    run = Runtime(ops.graph).plan([(fed + 1.0)[::-1, 5:].name], [fed.name]).run
    [first], [second] = (run(np.full((300, 300), n, np.float32)) for n in (1, 2))
    del run
    assert (first == 2).all()
    assert (second == 3).all()
