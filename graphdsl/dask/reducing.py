"""Reduces each shard on a worker, and the shards' results on the client."""

from __future__ import annotations

import functools
import pickle
from collections.abc import Callable
from typing import Any, TypeVar

from distributed import Client

from graphdsl.dask.jobs import Job, Shard, pickled
from graphdsl.data.dataset import Dataset
from graphdsl.ops_defs import errors

ResultT = TypeVar("ResultT")


def reduce(
    dataset: Dataset,
    map_func: Callable[[Any], ResultT],
    combine_func: Callable[[ResultT, ResultT], ResultT],
    *,
    shards: int | None = None,
    client: Client | None = None,
) -> ResultT:
    """All elements' `map_func(element)`, combined in pairs. Both functions are plain Python.

    Args:
        combine_func: must not depend on order or grouping, as a sum or a maximum does not.
        shards: by default, one for each thread of the cluster.
    """
    job = Job(dataset, shards, client)
    job.expect_end()
    functions = pickled((map_func, combine_func), "a function")
    with job.running():
        futures = [job.submit(_reduce_shard, number, functions) for number in range(job.shards)]
        results: list[ResultT] = [each for found in job.client.gather(futures) for each in found]
    if not results:
        raise errors.OutOfRangeError(f"{dataset!r} has no element, so there is nothing to reduce")
    return functools.reduce(combine_func, results)


def _reduce_shard(shard: Shard, functions: bytes) -> list[Any]:
    """One result, or none for an empty shard."""
    map_func, combine_func = pickle.loads(functions)
    with iter(shard.build()) as elements:
        values = map(map_func, elements)
        for first in values:
            return [functools.reduce(combine_func, values, first)]
    return []
