import numpy as np

import graphdsl as gd
from graphdsl.executor.pipeline.feeds import Feed
from graphdsl.executor.pipeline.map_runner import Applier
from graphdsl.executor.plan.functions import Closure
from tests.support import add, fails, traced


def applier_of(ops, count, body, **tuning):
    source = ops.data.range_dataset(0, count, 1)
    _, function = traced(ops, source, body)
    runtime = gd.Session(ops.graph, tuning=gd.Tuning(**tuning)).runtime
    [stage] = runtime.plan([source.name]).run()
    return Applier(Feed(stage), Closure(runtime.routine(function.name), []))


def reads(applier, limit=4096):
    """The results of each read, until the end."""
    while (results := applier.read(limit)[1]).count:
        yield [each.tolist() for each in results.columns[0]]


def test_each_block_comes_with_its_results(ops):
    block, results = applier_of(ops, 5, lambda x: x * x).read(3)
    assert (list(block), list(results)) == ([(0,), (1,), (2,)], [(0,), (1,), (4,)])


def test_blocks_grow_from_a_short_first_one(ops):
    sizes = [len(each) for each in reads(applier_of(ops, 3000, lambda x: x + 1))]
    assert sizes == sorted(sizes)
    assert (sum(sizes), len(sizes)) == (3000, 3)


def test_large_results_keep_blocks_short(ops):
    applier = applier_of(ops, 100, lambda x: x + np.arange(100), block_bytes=4 * 800)
    assert max(len(each) for each in list(reads(applier))[1:]) == 4


def test_an_error_comes_in_its_element_s_place(ops):
    applier = applier_of(ops, 6, lambda x: 12 // (3 - x))
    assert next(reads(applier)) == [4, 6, 12]
    with fails("INVALID_ARGUMENT"):
        applier.read(4096)
    assert list(reads(applier)) == [[-12, -6]]


def test_a_function_with_effects_never_runs_ahead(ops):
    applier = applier_of(ops, 3, lambda x: add(ops, "RandomUniform", [1], dtype=gd.float32).output)
    assert [len(each) for each in reads(applier)] == [1, 1, 1]


def test_a_lone_batch_of_variants_stays_packed(ops):
    def rows(x):
        return ops.ragged.ragged_tensor_to_variant([[0, 1, 3]], x + np.arange(3), True)

    assert applier_of(ops, 1, rows).read(1)[1].columns[0].is_packed
