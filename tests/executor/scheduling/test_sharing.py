import threading

import numpy as np
import pytest

import graphdsl as gd
from graphdsl.executor.scheduling.sharing import results_of_all
from tests.children import PATIENCE
from tests.support import TUNINGS, outcomes


def test_calls_run_side_by_side_and_keep_their_order():
    together = threading.Barrier(3, timeout=PATIENCE)
    calls = [lambda n=n: (n, together.wait())[0] for n in range(6)]
    assert results_of_all(calls, cores=99) == list(range(6))


def test_a_call_that_fails_elsewhere_fails_here():
    here, has_begun = threading.current_thread(), threading.Event()

    def fail():
        has_begun.set()
        raise ValueError(threading.current_thread() is here)

    with pytest.raises(ValueError, match="True"):
        results_of_all([lambda: has_begun.wait(PATIENCE), fail, fail], cores=99)


@pytest.mark.parametrize("bad", [-1, 13])
@pytest.mark.parametrize("tuning", [gd.Tuning(cores=4), *TUNINGS])
def test_an_inner_map_of_large_values_gives_each_element_in_its_place(ops, tuning, bad):
    def total(n):
        return ops.math.reduce_sum(ops.fill([100, 100], n) + np.int64(1)) + 0 // (n - bad)

    dataset = ops.data.range(40).batch(10)
    dataset = dataset.flat_map(lambda rows: ops.data.from_tensor_slices(rows).map(total))
    expected = ["INVALID_ARGUMENT" if n == bad else 10_000 * (n + 1) for n in range(40)]
    assert list(outcomes(iter(dataset.with_options(tuning)))) == expected
