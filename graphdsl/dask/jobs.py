"""A checked pipeline on its way to a cluster."""

from __future__ import annotations

import pickle
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from typing import Any, NamedTuple

import cloudpickle
import dask.config
import distributed
from dask.system import CPU_COUNT

from graphdsl.building.python_numbers import whole_number
from graphdsl.checker.report import check
from graphdsl.data.dataset import Dataset
from graphdsl.data.sharding.shares import share_of
from graphdsl.data.sharding.wishes import Split
from graphdsl.ops_defs import errors
from graphdsl.ops_defs.families.datasets.handles import INFINITE, DatasetType

_LOOPBACK = "127.0.0.1"
# With Dask's setting, glibc returns each block's arrays to the system, and faults them in again.
_KEEP_FREED_MEMORY = {"distributed.nanny.pre-spawn-environ.MALLOC_TRIM_THRESHOLD_": None}


class Shard(NamedTuple):
    """Each task builds its own dataset, so the threads of a worker share nothing."""

    pipeline: bytes
    shards: int
    number: int

    def build(self) -> Dataset:
        dataset: Dataset = pickle.loads(self.pipeline)
        return share_of(dataset, Split(self.shards, self.number, is_of_one_copy=True))


class Job:
    """Making one raises every error that can be known without a cluster."""

    def __init__(self, dataset: Dataset, shards: int | None, client: Any) -> None:
        if not isinstance(dataset, Dataset):
            raise errors.InvalidArgumentError(f"wanted a Dataset, found {dataset!r:.80}")
        if client is None:
            with suppress(ValueError):
                client = distributed.default_client()
        elif not isinstance(client, distributed.Client):
            raise errors.InvalidArgumentError(
                f"client must be a distributed.Client, found {client!r:.80}"
            )
        self._dataset = dataset
        self.client: Any = client
        self.threads = CPU_COUNT if client is None else max(1, sum(client.nthreads().values()))
        self.shards = self.threads if shards is None else whole_number(shards, "shards", 1)
        for finding in check(dataset.graph, [dataset.handle]).errors:
            raise finding.to_error()
        self._pipeline = pickled(dataset, "the pipeline")
        with self._blaming():
            Shard(self._pipeline, self.shards, 0).build()

    def expect_end(self) -> None:
        held = self._dataset.handle.type.handle
        if isinstance(held, DatasetType) and held.cardinality == INFINITE:
            raise errors.InvalidArgumentError(
                f"{self._dataset!r} never ends; give repeat a count, or add take"
            )

    @contextmanager
    def running(self) -> Iterator[None]:
        """Has a cluster for the block, and at its end cancels the tasks that are left."""
        with ExitStack() as stack:
            if self.client is None:
                cluster = stack.enter_context(local_cluster(min(self.threads, self.shards)))
                self.client = stack.enter_context(distributed.Client(cluster, set_as_default=False))
            # As a task, and not scattered data, the pipeline outlives the worker that holds it.
            self._sent = self.client.submit(bytes, self._pipeline, pure=False)
            stack.callback(self._sent.cancel)  # and with it all that depend on it
            with self._blaming():
                yield

    def submit(self, task: Callable[..., Any], number: int, *arguments: Any, **where: Any) -> Any:
        """The future of `task(shard, *arguments)`."""
        call = _call, task, self._sent, self.shards, number, *arguments
        return self.client.submit(*call, pure=False, **where)

    @contextmanager
    def _blaming(self) -> Iterator[None]:
        """Explains a dead worker, and adds to a worker's error the line that built the node."""
        try:
            yield
        except distributed.KilledWorker as error:
            raise errors.AbortedError(
                f"a shard was given up after {error.allowed_failures + 1} workers died while "
                "running it; see their logs, and give them more memory if they ran out of it"
            ) from None
        except errors.OpError as error:
            graph = self._dataset.graph
            sources = {node.name: node.source for node in graph.nodes}
            for name, function in graph.functions.items():
                sources |= {f"{name}/{node.name}": node.source for node in function.nodes}
            if error.source is None and (source := sources.get(error.node or "")):
                error.source = str(source)
            raise


def _call(
    task: Callable[..., Any], pipeline: bytes, shards: int, number: int, *arguments: Any
) -> Any:
    return task(Shard(pipeline, shards, number), *arguments)


def pickled(value: object, what: str) -> bytes:
    try:
        return bytes(cloudpickle.dumps(value))
    except (TypeError, ValueError, AttributeError, pickle.PicklingError) as error:
        raise errors.InvalidArgumentError(
            f"{what} cannot be sent to a worker: {error}; make that object inside the function"
        ) from None


def local_cluster(workers: int) -> Any:
    """A cluster on loopback, with a process for each worker since callbacks hold the GIL."""
    with dask.config.set(_KEEP_FREED_MEMORY):
        return distributed.LocalCluster(
            n_workers=workers,
            threads_per_worker=1,
            processes=True,
            host=_LOOPBACK,
            dashboard_address=f"{_LOOPBACK}:0",
            worker_dashboard_address=f"{_LOOPBACK}:0",
        )
