"""The checker against the executor, on the twins' graphs after random edits."""

import itertools
import time
from contextlib import suppress
from functools import cache
from random import Random
from types import SimpleNamespace

import numpy as np
import pytest

import graphdsl as gd
from graphdsl.executor.scheduling import deadlines
from graphdsl.ops_defs.tensors import dtype_of, from_python
from tests.checker.mutations import DAMAGE, DTYPES, SLIPS, filled, mutated
from tests.checker.twins import TWINS


@pytest.fixture(autouse=True)
def empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@cache
def sound_graphs():
    graphs = []
    for _, build in TWINS:
        build(ops := gd.Ops(), False)
        graphs.append(ops.graph)
    return [graph for graph in graphs if len(graph.functions) < 9]


def damaged_graph(random):
    graph = random.choice(sound_graphs())
    for _ in range(random.choice([1, 1, 2, 4])):
        with suppress(gd.errors.OpError):  # some edits cannot be stored
            edited = mutated(graph, random, [*SLIPS, *DAMAGE]) or graph
            graph = gd.Graph.from_bytes(edited.to_bytes())
    return graph


@pytest.mark.parametrize("count", [600, pytest.param(30_000, marks=pytest.mark.slow)])
def test_check_never_raises(count):
    flagged = sum(bool(gd.check(damaged_graph(Random(seed))).diagnostics) for seed in range(count))
    assert count // 2 < flagged < count


def small(random, low=-2, high=3):
    return random.randint(low, high)


def smalls(random, low=-1, high=3):
    return [small(random, low, high) for _ in range(small(random, 0, 3))]


def through_dataset(ops, random, x, y):
    rows = ops.data.from_tensor_slices(x).skip(small(random, 0, 1))
    return rows.batch(small(random, 1, 3), random.random() < 0.5).take(1).get_single_element()


def through_loop(ops, random, x, y):
    rounds = small(random, 0, 2)
    return ops.while_loop(lambda n, _: n < rounds, lambda n, _: (n + 1, y), (0, x))[1]


STEPS = [
    lambda ops, r, x, y: x + y,
    lambda ops, r, x, y: x * y,
    lambda ops, r, x, y: x < y,
    lambda ops, r, x, y: x[small(r)],
    lambda ops, r, x, y: x[small(r) : small(r) : r.choice([1, 2, -1])],
    lambda ops, r, x, y: x[..., None, small(r) :],
    lambda ops, r, x, y: ops.shape(x),
    lambda ops, r, x, y: ops.size(x),
    lambda ops, r, x, y: ops.cast(x, r.choice(DTYPES)),
    lambda ops, r, x, y: ops.reshape(x, smalls(r)),
    lambda ops, r, x, y: ops.reshape(x, ops.shape(y)),
    lambda ops, r, x, y: ops.fill(ops.shape(x)[small(r) :], y),
    lambda ops, r, x, y: ops.expand_dims(x, small(r)),
    lambda ops, r, x, y: ops.squeeze(x),
    lambda ops, r, x, y: ops.concat([x, y], small(r)),
    lambda ops, r, x, y: ops.stack([x, y], axis=small(r)),
    lambda ops, r, x, y: ops.tile(x, smalls(r, 0, 2)),
    lambda ops, r, x, y: ops.gather(x, y),
    lambda ops, r, x, y: ops.range(ops.size(x)),
    lambda ops, r, x, y: ops.unique(x)[0],
    lambda ops, r, x, y: ops.select(x == y, x, y),
    lambda ops, r, x, y: ops.math.reduce_sum(x, axis=small(r)),
    lambda ops, r, x, y: ops.strings.as_string(x),
    lambda ops, r, x, y: ops.strings.join([x, y]),
    lambda ops, r, x, y: ops.strings.split(ops.reshape(x, [-1])).values,
    lambda ops, r, x, y: ops.cond(ops.size(x) > 1, lambda: x, lambda: y),
    lambda ops, r, x, y: ops.lists.from_tensor(x).push(y).stack(),
    through_dataset,
    through_loop,
]


def random_graph(random):
    """A graph of whatever the builders take, with values for its partly known placeholders."""
    ops, feeds = gd.Ops(), {}
    for dtype in (gd.int32, gd.int32, random.choice(DTYPES)):
        dims = smalls(random, random.choice([0, 1, 1]), 3)
        declared = [random.choice([size, None]) for size in dims]
        shape = random.choice([declared, declared, None])
        feeds[ops.placeholder(dtype, shape)] = filled(random, dtype, dims)
    made = [*feeds, ops.constant(filled(random, gd.int32, smalls(random, 1)))]
    for _ in range(14):
        with suppress(gd.errors.OpError):
            made.append(random.choice(STEPS)(ops, random, *random.choices(made, k=2)))
    return ops.graph, [each.name for each in made], {k.name: v for k, v in feeds.items()}


def values_that_run(graph, fetches, feeds):
    with gd.Session(graph, tuning=gd.Tuning(folding=False)) as session:
        for name in fetches:
            with suppress(gd.errors.OpError):
                yield name, session.run(name, feeds, timeout=0.2)


@pytest.mark.parametrize("count", [120, pytest.param(3000, marks=pytest.mark.slow)])
def test_what_runs_has_no_error_and_fits_its_inferred_type(count, monkeypatch):
    looks = itertools.count()  # an endless loop ends after so many looks at the clock
    clock = SimpleNamespace(monotonic=lambda: next(looks) / 200, sleep=time.sleep)
    monkeypatch.setattr(deadlines, "time", clock)
    ran = flagged = 0
    for random in map(Random, range(count)):
        built, fetches, feeds = random_graph(random)
        for graph in filter(None, [built, mutated(built, random, SLIPS)]):
            flagged += bool(gd.check(graph).diagnostics)
            if graph is not built and any("output_shapes" in n.edited_attrs for n in graph.nodes):
                continue  # it may state a false shape where none can be inferred to refute it
            for name, value in itertools.islice(
                values_that_run(graph, fetches, feeds), len(feeds), None
            ):
                report = gd.check(graph, [name], feeds)
                assert [each for each in report.diagnostics if each.severity == "error"] == []
                inferred = report.type_of(name)
                assert dtype_of(from_python(value)) is inferred.dtype
                assert inferred.shape.admits(np.shape(value))
                ran += 1
    assert ran > 5 * count and flagged > count // 10
