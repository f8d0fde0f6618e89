import random
import subprocess
import sys
from functools import partial

import numpy as np
import pytest

import graphdsl as gd
from tests.support import findings

GLOBAL = np.random.default_rng(0)


class Jitter:
    def __init__(self):
        self.generator = random.Random(0)

    def __call__(self, n):
        return n + self.amount()

    def amount(self):
        return self.generator.randrange(9)


def helper():
    return GLOBAL.integers(9)


def closing_over(draw):
    return lambda n: n + draw(9)


@pytest.mark.parametrize(
    ("function", "generator"),
    [
        pytest.param(lambda n: n + random.randrange(9), "from random", id="random"),
        pytest.param(lambda n: n + np.random.randint(9), "numpy.random", id="numpy"),
        pytest.param(lambda n: n if np.random.rand() < 0.5 else -n, "numpy.random", id="if"),
        pytest.param(lambda n: n + helper(), "Generator", id="helper"),
        pytest.param(closing_over(np.random.default_rng(0).integers), "Generator", id="closure"),
        pytest.param(closing_over(np.random.RandomState(0).randint), "RandomState", id="legacy"),
        pytest.param(lambda n, g=GLOBAL: n + g.integers(9), "Generator", id="default"),
        pytest.param(partial(lambda g, n: n + g.integers(9), GLOBAL), "Generator", id="partial"),
        pytest.param(Jitter(), "random.Random", id="object"),
        pytest.param(Jitter().__call__, "random.Random", id="method"),
    ],
)
def test_a_draw_while_tracing_is_found_in_the_saved_graph(ops, function, generator):
    ops.data.range(3).map(function, name="jitter")
    [found] = gd.check(gd.Graph.from_bytes(ops.graph.to_bytes())).diagnostics
    assert (found.code, found.node) == ("GD562", "jitter")
    assert generator in found.message


def test_a_draw_in_an_inner_function_is_one_finding(ops):
    numbers = ops.data.range(3)
    numbers.flat_map(lambda _: numbers.map(lambda n: n + helper()), name="outer")
    assert findings(ops.graph) == [("GD562", "outer")]


def test_a_generator_that_is_only_in_reach_is_no_mistake(ops):
    offset = helper()
    ops.data.range(3).map(lambda n: n + offset if GLOBAL else n)
    ops.data.range(3).map_python(lambda n: n + helper(), gd.TensorSpec(gd.int64))
    assert "GD562" not in dict(findings(ops.graph))


def test_a_state_opens_whether_or_not_the_draw_was_noted():
    def start(draw):
        return iter(gd.Ops().data.range(5).map(lambda n: n + draw(1)))

    next(first := start(lambda _: helper() * 0))
    (second := start(lambda _: np.int64(0))).set_state(first.get_state())
    assert list(second) == [1, 2, 3, 4]


def test_the_first_use_of_numpys_generator_may_be_in_the_function():
    program = """
import graphdsl as gd, numpy as np
ops = gd.Ops()
ops.data.range(3).map(lambda n: n + np.random.randint(9))
print(gd.check(ops.graph))"""
    assert "GD562" in subprocess.check_output([sys.executable, "-c", program], text=True)
