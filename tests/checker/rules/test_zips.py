import pytest

import graphdsl as gd
from tests.support import findings


def fails_at_three(ops):
    return lambda n: n + 0 // (n - 3)


@pytest.mark.parametrize(
    ("sides", "lines_up"),
    [
        pytest.param(lambda o, a, b: (a.shuffle(20), b), False, id="one-shuffled"),
        pytest.param(lambda o, a, b: (a, b.shuffle(20, 1, False)), False, id="shuffled-once"),
        pytest.param(lambda o, a, b: (a.shuffle(20), b.shuffle(20)), False, id="unseeded"),
        pytest.param(lambda o, a, b: (a.shuffle(20, 1), b.shuffle(9, 1)), False, id="buffers"),
        pytest.param(lambda o, a, b: (a.shuffle(20, 1), b.shuffle(20, 1)), True, id="one-seed"),
        pytest.param(lambda o, a, b: (s := a.shuffle(20, 1), s.map(abs)), False, id="shared"),
        pytest.param(lambda o, a, b: (s := a.shuffle(20, 1, False), s.map(abs)), True, id="fixed"),
        pytest.param(
            lambda o, a, b: (s := a.map(lambda _: o.random.uniform([])), s.map(abs)),
            False,
            id="shared-draw",
        ),
        pytest.param(lambda o, a, b: (a.filter(lambda n: n != 3), b), False, id="filtered"),
        pytest.param(
            lambda o, a, b: (s := a.filter(lambda n: n != 3), s.map(abs)), True, id="shared-filter"
        ),
        pytest.param(
            lambda o, a, b: (a.map(fails_at_three(o)).ignore_errors(), b), False, id="errors"
        ),
        pytest.param(
            lambda o, a, b: (o.data.range(1).flat_map(lambda _: a.shuffle(20)), b),
            False,
            id="inner",
        ),
    ],
)
def test_sides_that_should_line_up(ops, sides, lines_up):
    pairs = ops.data.zip(*sides(ops, ops.data.range(20), ops.data.range(20)))
    assert [code for code, _ in findings(ops.graph)] == ["GD564"] * (not lines_up)
    assert all(one == other for one, other in pairs) == lines_up


@pytest.mark.parametrize(
    "build",
    [
        pytest.param(lambda o, d: d.shuffle(9).enumerate(), id="counter"),
        pytest.param(lambda o, d: d.shuffle(9).zip(o.data.random().batch(2)), id="seeds"),
        pytest.param(lambda o, d: d.shuffle(9).zip(o.data.from_tensors(1).repeat()), id="constant"),
        pytest.param(lambda o, d: d.shuffle(9).batch(2).zip(d.shuffle(9).batch(2)), id="mixup"),
        pytest.param(lambda o, d: d.zip(d.shuffle(9)), id="negative-pairs"),
        pytest.param(lambda o, d: d.shuffle(9).zip(o.data.range(7).shuffle(7)), id="two-lengths"),
        pytest.param(
            lambda o, d: d.filter(lambda n: n < 3).zip(d.filter(lambda n: n > 3)), id="two-classes"
        ),
    ],
)
def test_sides_that_need_not(ops, build):
    build(ops, ops.data.range(9))
    assert findings(ops.graph) == []


def test_the_finding_names_the_stage_and_the_other_side(ops):
    numbers = ops.data.range(9)
    ops.data.zip(numbers.map(abs, name="labels"), numbers.shuffle(9, name="mix"))
    [found] = gd.check(ops.graph).diagnostics
    assert {site.name for site in found.notes} == {"labels", "mix"}
