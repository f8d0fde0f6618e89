import numpy as np
import pytest

import graphdsl as gd
from graphdsl.ops_defs.ir import Node
from tests.support import findings


def codes(ops):
    return [code for code, _ in findings(ops.graph)]


def noisy(ops):
    return lambda n: n + ops.random.uniform([], 0, 1 << 30, gd.int64)


def keyed(ops, seed):
    return ops.random.stateless_uniform([], seed, 0, 1 << 30, gd.int64)


def in_a_branch(ops, function):
    return lambda n: ops.cond(n >= 0, lambda: function(n), lambda: n)


@pytest.mark.parametrize(
    "stage",
    [
        pytest.param(lambda o, d: d.shuffle(30), id="shuffle"),
        pytest.param(lambda o, d: d.shuffle(30, 1).map(abs).batch(2).unbatch(), id="stages"),
        pytest.param(lambda o, d: d.map(noisy(o)), id="draw"),
        pytest.param(lambda o, d: d.map(in_a_branch(o, noisy(o))), id="branch"),
        pytest.param(lambda o, d: d.filter(lambda _: o.random.uniform([]) < 0.5), id="filter"),
        pytest.param(lambda o, d: d.flat_map(lambda _: d.shuffle(30)), id="inner-shuffle"),
        pytest.param(lambda o, d: d.interleave(lambda _: d.map(noisy(o)), 2), id="inner-draw"),
        pytest.param(lambda o, d: d.concatenate(d.map(noisy(o))), id="joined"),
    ],
)
def test_a_cache_freezes_what_is_drawn_before_it(stage):
    for is_early in (True, False):
        ops = gd.Ops()
        numbers = ops.data.range(30)
        dataset = stage(ops, numbers).cache() if is_early else stage(ops, numbers.cache())
        assert codes(ops) == ["GD560"] * is_early
        assert (list(dataset) == list(dataset)) == is_early


@pytest.mark.parametrize(
    "build",
    [
        pytest.param(lambda o, d: d.shuffle(9, 1, False).cache(), id="one-order"),
        pytest.param(lambda o, d: d.shuffle(9).cache().map(abs).shuffle(9), id="shuffled-again"),
        pytest.param(lambda o, d: d.shuffle(9).take(3).cache(), id="a-sample"),
        pytest.param(lambda o, d: d.shuffle(9).cache().skip(3), id="a-split"),
        pytest.param(lambda o, d: d.repeat(5).map(noisy(o)).cache(), id="stored-epochs"),
        pytest.param(lambda o, d: d.map(lambda n: keyed(o, [n, n])).cache(), id="stateless"),
        pytest.param(lambda o, d: d.flat_map(lambda _: d.shuffle(9).cache()), id="read-once"),
        pytest.param(
            lambda o, d: o.data.from_tensor_slices(o.random.normal([9])).cache(), id="drawn-once"
        ),
    ],
)
def test_what_is_frozen_on_purpose(ops, build):
    build(ops, ops.data.range(9))
    assert codes(ops) == []


def test_a_later_shuffle_does_not_excuse_a_draw(ops):
    ops.data.range(9).shuffle(9).map(noisy(ops)).cache().cache().shuffle(9)
    [found] = gd.check(ops.graph).diagnostics
    assert [site.node.op for site in found.notes] == ["RandomUniformInt"]


def folded(ops, n):
    return keyed(ops, ops.stack([keyed(ops, [1, 2]), n]))


@pytest.mark.parametrize(
    ("draw", "is_fixed"),
    [
        pytest.param(lambda o, n, _: keyed(o, [1, 2]), True, id="constant"),
        pytest.param(lambda o, n, outer: keyed(o, outer + 1), True, id="captured"),
        pytest.param(lambda o, n, _: in_a_branch(o, lambda _: keyed(o, [1, 2]))(n), True, id="if"),
        pytest.param(lambda o, n, _: keyed(o, [keyed(o, [1, 2]), 0]), True, id="split"),
        pytest.param(lambda o, n, _: keyed(o, [n, n]), False, id="the-element"),
        pytest.param(lambda o, n, _: folded(o, n), False, id="folded-in"),
        pytest.param(lambda o, n, outer: keyed(o, noisy(o)(outer)), False, id="drawn"),
    ],
)
def test_one_seed_for_all_elements(ops, draw, is_fixed):
    outer = ops.random.uniform([2], 0, 9, gd.int64)
    dataset = ops.data.range(5).map(lambda n: draw(ops, n, outer))
    assert codes(ops) == ["GD561"] * is_fixed
    assert (len(set(dataset)) == 1) == is_fixed


def test_one_seed_for_the_frames_of_a_clip_is_meant(ops):
    ops.data.range(5).flat_map(lambda n: ops.data.range(3).map(lambda _: keyed(ops, [n, n])))
    assert codes(ops) == []


def crop(ops, image, seed=None):
    return ops.image.random_crop(image, [4, 4, image.shape[-1]], seed)


def keyed_flip(ops, image, seed):
    return ops.image.stateless_random_flip_up_down(image, seed)


def joined(ops, image, mask):
    both = crop(ops, ops.concat([image, mask], -1))
    return both[..., :3], both[..., 3:]


def one_choice(ops, *pair):
    flipped = tuple(map(ops.image.flip_up_down, pair))
    return ops.cond(ops.random.uniform([]) < 0.5, lambda: flipped, lambda: pair)


@pytest.mark.parametrize(
    ("augment", "matches"),
    [
        pytest.param(lambda o, n, a, b: (crop(o, a), crop(o, b)), False, id="crops"),
        pytest.param(lambda o, n, a, b: (crop(o, a, 1), crop(o, b, 2)), False, id="two-seeds"),
        pytest.param(lambda o, n, a, b: (crop(o, a, 1), crop(o, b, 1)), True, id="one-seed"),
        pytest.param(lambda o, n, a, b: joined(o, a, b), True, id="joined"),
        pytest.param(lambda o, n, a, b: one_choice(o, a, b), True, id="one-choice"),
        pytest.param(
            lambda o, n, a, b: tuple(map(o.image.random_flip_left_right, joined(o, a, b))),
            False,
            id="parted-again",
        ),
        pytest.param(
            lambda o, n, a, b: (keyed_flip(o, a, [n, n]), keyed_flip(o, b, [n, n])),
            True,
            id="one-stateless-seed",
        ),
        pytest.param(
            lambda o, n, a, b: (keyed_flip(o, a, [n, n]), keyed_flip(o, b, [n, n + 1])),
            False,
            id="two-stateless-seeds",
        ),
    ],
)
def test_an_image_and_its_mask(ops, augment, matches):
    masks = np.arange(20 * 64, dtype=np.float32).reshape(20, 8, 8, 1)
    rows = ops.data.from_tensor_slices((np.arange(20), masks.repeat(3, -1), masks))
    pairs = rows.map(lambda *row: augment(ops, *row)).prefetch(1)
    assert codes(ops) == ["GD563"] * (not matches)
    assert all((image == mask).all() for image, mask in pairs) == matches


@pytest.mark.parametrize(
    ("build", "expected"),
    [
        pytest.param(lambda f, a, b: a.map(f).zip(b.map(f)), ["GD563"], id="zipped"),
        pytest.param(
            lambda f, a, b: a.zip(b).map(lambda x, y: (f(x), y)).map(lambda x, y: (x, f(y))),
            ["GD563"],
            id="two-maps",
        ),
        pytest.param(lambda f, a, b: b.map(lambda x: (f(x), f(x))), [], id="two-views"),
        pytest.param(lambda f, a, b: a.map(f).zip(a.map(f)), [], id="two-photos"),
    ],
)
def test_moves_are_followed_through_stages(ops, build, expected):
    images, masks = (ops.data.from_tensor_slices(np.ones((2, 8, 8, depth))) for depth in (3, 1))
    build(ops.image.random_flip_up_down, images, masks)
    assert codes(ops) == expected


def test_noise_and_colour_move_nothing(ops):
    def augment(image, mask):
        image = ops.image.random_brightness(image, 0.1) + ops.random.normal([8, 8, 3])
        return crop(ops, image, 1), crop(ops, mask + ops.random.normal([8, 8, 1]), 1)

    pair = np.ones((2, 8, 8, 3), np.float32), np.ones((2, 8, 8, 1), np.float32)
    ops.data.from_tensor_slices(pair).map(augment)
    assert codes(ops) == []


def test_a_broken_function_does_not_stop_the_rules(ops):
    ops.data.range(3).map(noisy(ops)).cache()
    [function] = ops.graph.functions.values()
    function.nodes.append(Node("lost", "Neg", ("nowhere",), {"T": gd.int64}))
    assert codes(ops) == ["GD101", "GD560"]
