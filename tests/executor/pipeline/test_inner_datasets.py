"""A `flat_map` gives and saves the same, whether or not its datasets are made together."""

from unittest import mock

import numpy as np
import pytest

import graphdsl as gd
from graphdsl.executor.kernels.datasets.flat_map_cursor import FlatMap
from tests.support import assert_resumes, elements


def slices(ops, x):
    return ops.data.from_tensor_slices(ops.range(x % 6) + x)


def pairs(ops, x):
    return ops.data.from_tensor_slices((ops.range(x % 6), ops.range(x % 6) * x))


INNER = {
    "slices": slices,
    "range": lambda ops, x: ops.data.range(x % 3, x % 7, 2),
    "tensors": lambda ops, x: ops.data.from_tensors((x, [x, x])),
    "zip": lambda ops, x: slices(ops, x).zip(ops.data.range(x % 4)),
    "take-skip": lambda ops, x: slices(ops, x).skip(x % 3).take(x % 4 - 1),
    "batch": lambda ops, x: slices(ops, x).batch(2),
    "whole-batches": lambda ops, x: pairs(ops, x).batch(2, drop_remainder=True),
    "map": lambda ops, x: slices(ops, x).map(lambda y: y * x),
    "filter": lambda ops, x: slices(ops, x).filter(lambda y: (x + y) % 3 > 0),
    "nested": lambda ops, x: slices(ops, x).flat_map(lambda y: ops.data.range(y % 3)),
    "windows": lambda ops, x: slices(ops, x).window(3, 2).flat_map(lambda w: w.batch(3)),
    "strided-windows": lambda ops, x: (
        pairs(ops, x).window(2, 1, 2, True).flat_map(lambda a, b: a.zip(b).batch(2, True))
    ),
}
NOT_TOGETHER = {
    "failing": lambda ops, x: slices(ops, x).map(lambda y: 99 // (y - 9)),
    "uneven": lambda ops, x: ops.data.from_tensor_slices((ops.range(x % 3), ops.range(x % 2))),
    "repeat": lambda ops, x: slices(ops, x).repeat(2),
}


def flat_mapped(ops, name):
    inner = (INNER | NOT_TOGETHER)[name]
    return ops.data.range(1, 20).flat_map(lambda x: inner(ops, x))


@pytest.mark.parametrize("name", INNER | NOT_TOGETHER)
def test_it_gives_and_resumes_the_same(ops, name):
    assert_resumes(flat_mapped(ops, name).handle, limit=12)
    assert len(elements(flat_mapped(ops, name).handle)) >= 12


@pytest.mark.parametrize("name", INNER)
def test_no_dataset_is_opened_alone(ops, name):
    with mock.patch.object(FlatMap, "_open", side_effect=AssertionError):
        assert list(flat_mapped(ops, name))


@pytest.mark.parametrize("stride", [1, 2])
def test_windows_become_batches_together(ops, stride):
    windows = ops.data.range(300).window(3, 1, stride, drop_remainder=True)
    with mock.patch.object(FlatMap, "_open", side_effect=AssertionError):
        found = np.array(list(windows.flat_map(lambda window: window.batch(3))))
    assert (found == np.arange(300 - 2 * stride)[:, None] + np.arange(3) * stride).all()


def test_a_dataset_too_large_to_make_at_once_is_read_in_turn(ops):
    huge = ops.data.range(9).flat_map(lambda x: ops.data.range(x * 2**60))
    assert list(huge.take(3).with_options(gd.Tuning(strict_rules=True))) == [0, 1, 2]
