"""Feeds a `Dataset` to PyTorch's `DataLoader`."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from enum import IntEnum
from functools import partial
from typing import Any

import numpy as np

from graphdsl.data.base import whole_number
from graphdsl.data.dataset import Dataset
from graphdsl.data.iterators import DatasetIterator
from graphdsl.executor.pipeline.iteration import check_version
from graphdsl.ops_defs import errors, nest
from graphdsl.ops_defs.dtypes import BFLOAT16, is_bfloat16

try:
    import torch
except ImportError as error:
    raise ImportError("graphdsl.torch needs PyTorch; run `pip install torch`") from error

__all__ = ["IterableDataset"]

_STATE_VERSION = 1
_USE_TORCHDATA = (
    "a DataLoader does not carry positions to or from its workers; use torchdata's "
    "StatefulDataLoader and the state of that loader, or num_workers=0"
)


class _Position(IntEnum):
    """Where the position within the epoch is known."""

    HERE = 0
    IN_WORKERS = 1
    LOADED_HERE = 2  # and no pass has begun from it yet


class IterableDataset(torch.utils.data.IterableDataset[Any]):
    """A pipeline that splits itself over ranks, and then over the workers of each rank's loader.

    If the pipeline batches, give the loader `batch_size=None`.

    Args:
        rank: this process's number. By default it is that of `torch.distributed`, if that is
            initialised by now, and else 0.
        world_size: the number of ranks, with a default from the same place.
        by_record: see `Dataset.auto_shard`.
    """

    def __init__(
        self,
        dataset: Dataset,
        *,
        rank: int | None = None,
        world_size: int | None = None,
        by_record: bool = False,
    ) -> None:
        if not isinstance(dataset, Dataset):
            raise errors.InvalidArgumentError(f"wanted a graphdsl Dataset, found {dataset!r:.80}")
        self._rank, self._world_size = _rank_and_size(rank, world_size)
        self._dataset = dataset.auto_shard(self._world_size, self._rank, by_record=by_record)
        self._by_record = by_record
        # In shared memory, since a persistent worker keeps its copy of this object.
        self._epoch = torch.zeros((), dtype=torch.int64).share_memory_()
        self._position = torch.zeros((), dtype=torch.int64).share_memory_()
        self._shards: dict[tuple[int, int], Dataset] = {}
        self._loaded: dict[str, Any] | None = None
        self._pass: tuple[int, DatasetIterator] | None = None  # with its epoch

    def set_epoch(self, epoch: int) -> None:
        """Chooses the order of the passes from now on. Call it on every rank before each epoch.

        It drops a loaded state of any other epoch.
        """
        self._epoch.fill_(whole_number(epoch, "epoch", 0))
        if self._loaded is None or self._loaded["epoch"] != epoch:
            self._loaded = self._pass = None
            self._position.fill_(_Position.HERE)

    def __iter__(self) -> Iterator[Any]:
        if torch.utils.data.get_worker_info() is None:
            self._position.fill_(_Position.HERE)
        elif int(self._position) == _Position.LOADED_HERE:
            raise errors.FailedPreconditionError(f"cannot resume: {_USE_TORCHDATA}")
        else:
            self._position.fill_(_Position.IN_WORKERS)
        loaded, self._loaded = self._loaded, None
        epoch = int(self._epoch) if loaded is None else loaded["epoch"]
        shard = self._own_shard()
        shard.set_epoch(epoch)
        self._pass = None  # which frees a cache file that it was filling
        iterator = iter(shard)
        if loaded is not None:
            iterator.set_state(loaded["iterator"])
        self._pass = epoch, iterator
        has_bfloat16 = any(each.dtype is BFLOAT16 for each in nest.flatten(shard.element_spec))
        return map(partial(nest.map_leaves, _for_torch), iterator) if has_bfloat16 else iterator

    def _own_shard(self) -> Dataset:
        """It is kept, so that its caches last."""
        worker, workers = key = _worker_and_count()
        if key not in self._shards:
            self._shards[key] = self._dataset.auto_shard(workers, worker, by_record=self._by_record)
        return self._shards[key]

    # ---- State

    def state_dict(self) -> dict[str, Any]:
        """The epoch and this process's position in the latest pass, as data that `json` stores."""
        is_main = torch.utils.data.get_worker_info() is None
        if is_main and int(self._position) == _Position.IN_WORKERS:
            raise errors.FailedPreconditionError(f"the position is not known: {_USE_TORCHDATA}")
        if self._loaded is not None:
            return dict(self._loaded)
        epoch, iterator = self._pass or (int(self._epoch), None)
        return {
            "version": _STATE_VERSION,
            "epoch": epoch,
            "shard": self._place(),
            "iterator": iterator and iterator.get_state(),
        }

    def load_state_dict(self, state: Mapping[str, Any]) -> None:
        """Makes the next pass go on from where `state_dict` was called."""
        _check_form(state)
        if state["iterator"] is None:  # the start of an epoch, which is the same for all
            self._loaded = None
            self.set_epoch(state["epoch"])
            return
        if state["shard"] != self._place():
            raise errors.InvalidArgumentError(
                f"the state is of {state['shard']!r:.200}, but this is {self._place()}; "
                "resume with the same ranks and workers, or start an epoch with set_epoch"
            )
        self._loaded = dict(state)
        if torch.utils.data.get_worker_info() is None:
            self._position.fill_(_Position.LOADED_HERE)

    def _place(self) -> dict[str, int]:
        worker, workers = _worker_and_count()
        ranks = {"rank": self._rank, "world_size": self._world_size}
        return {**ranks, "worker": worker, "num_workers": workers}

    def __getstate__(self) -> dict[str, Any]:
        return {**vars(self), "_shards": {}, "_pass": None}

    def __setstate__(self, state: dict[str, Any]) -> None:
        """Only the pickles that start a worker keep tensors in shared memory."""
        self.__dict__.update(state)
        self._epoch.share_memory_()
        self._position.share_memory_()


def _for_torch(value: Any) -> Any:
    """A loader turns arrays into tensors itself, but knows no array of bfloat16."""
    if not isinstance(value, (np.ndarray, np.generic)) or not is_bfloat16(value.dtype):
        return value
    return torch.from_numpy(np.asarray(value).view(np.int16)).view(torch.bfloat16)


def _rank_and_size(rank: int | None, world_size: int | None) -> tuple[int, int]:
    if rank is None and world_size is None:
        if torch.distributed.is_available() and torch.distributed.is_initialized():
            return torch.distributed.get_rank(), torch.distributed.get_world_size()
        return 0, 1
    if rank is None or world_size is None:
        raise errors.InvalidArgumentError("give both rank and world_size, or neither")
    rank, world_size = whole_number(rank, "rank", 0), whole_number(world_size, "world_size", 1)
    if rank >= world_size:
        raise errors.InvalidArgumentError(f"rank must be below {world_size}, but is {rank}")
    return rank, world_size


def _worker_and_count() -> tuple[int, int]:
    worker = torch.utils.data.get_worker_info()
    return (0, 1) if worker is None else (worker.id, worker.num_workers)


def _check_form(state: Mapping[str, Any]) -> None:
    check_version(state, _STATE_VERSION, "state_dict")
    if not {"epoch", "shard", "iterator"} <= set(state):
        raise errors.InvalidArgumentError(f"wanted what state_dict gave, found {state!r:.80}")
    whole_number(state["epoch"], "the state's epoch", 0)
