"""A `Dataset` as PyTorch's `IterableDataset`: its shares, its passes and its state."""

from __future__ import annotations

import os
import sys
from collections.abc import Callable, Iterator, Mapping
from enum import IntEnum
from functools import partial
from typing import Any, Self

import numpy as np
import torch

from graphdsl.building.python_numbers import whole_number
from graphdsl.data.dataset import Dataset
from graphdsl.data.iterators import DatasetIterator
from graphdsl.data.sharding import shares
from graphdsl.data.sharding.deals import deal_as_in
from graphdsl.data.sharding.wishes import Split
from graphdsl.executor.scheduling.pool import POOL
from graphdsl.ops_defs import errors, nest
from graphdsl.ops_defs.dtypes import BFLOAT16, is_bfloat16
from graphdsl.torch import callers
from graphdsl.torch.epochs import EpochCounter, Ticket

_STATE_VERSION = 2
_USE_TORCHDATA = (
    "a DataLoader does not carry positions to or from its workers; use torchdata's "
    "StatefulDataLoader and the state of that loader, or num_workers=0"
)


class _Position(IntEnum):
    """Where the position within the epoch is known."""

    HERE = 0
    IN_WORKERS = 1
    LOADED_HERE = 2  # and no pass has begun from it yet


class _Pass:
    """One epoch of one worker. It counts once it is read, since loaders also open spare ones."""

    def __init__(
        self,
        ticket: Ticket,
        elements: DatasetIterator,
        count: Callable[[], None] | None,
        is_new: bool,
    ) -> None:
        self.ticket = ticket
        self.elements = elements
        self.has_ended = False
        self._count = count
        self._is_new = is_new

    def __iter__(self) -> Self:
        return self

    def __next__(self) -> Any:
        try:
            return next(self.elements)
        except StopIteration:
            self.has_ended = True
            raise
        finally:
            if self._count is not None and (self._is_new or not self.has_ended):
                self._count()
                self._count = None


class IterableDataset(torch.utils.data.IterableDataset[Any]):
    """A pipeline that splits itself over ranks, and then over the workers of each rank's loader.

    Each pass is the next epoch. If the pipeline batches, give the loader `batch_size=None`. In a
    loader that Accelerate has prepared, it leaves the split over ranks to Accelerate.

    Args:
        rank: this process's number. By default it is that of `torch.distributed`, if that is
            initialised when a pass begins, and else 0.
        world_size: the number of ranks, with a default from the same place.
        by_record: see `Dataset.auto_shard`.
        steps: how many elements each rank gives in a pass, so that none waits for another. A share
            that is longer is cut short, and one that is shorter starts again.
    """

    def __init__(
        self,
        dataset: Dataset,
        *,
        rank: int | None = None,
        world_size: int | None = None,
        by_record: bool = False,
        steps: int | None = None,
    ) -> None:
        if not isinstance(dataset, Dataset):
            raise errors.InvalidArgumentError(f"wanted a graphdsl Dataset, found {dataset!r:.80}")
        self._whole = dataset
        self._stated = _checked_rank(rank, world_size)
        self._by_record = by_record
        self._steps = None if steps is None else whole_number(steps, "steps", 1)
        self._epochs = EpochCounter()
        # In shared memory, since a persistent worker keeps its copy of this object.
        self._position = torch.zeros((), dtype=torch.int64).share_memory_()
        # What the process that pickled it knew, which a spawned worker cannot see.
        self._sent_rank = 0, 1
        self._sent_splitter: callers.Splitter | None = None
        self._of_rank: dict[tuple[int, int], Dataset] = {}
        self._of_worker: dict[tuple[int, ...], Dataset] = {}  # kept, so that its caches last
        self._loaded: dict[str, Any] | None = None
        self._is_restarted = False  # whether the next pass takes the place of a loaded state
        self._pass: tuple[_Pass, dict[str, int]] | None = None  # with its place
        if self._stated or "accelerate" not in sys.modules:  # so that a refusal names this line
            self._rank_share(*self._rank())

    def set_epoch(self, epoch: int) -> None:
        """Makes the next pass that epoch. It drops a loaded state of any other."""
        epoch = whole_number(epoch, "epoch", 0)
        if not callers.is_accelerate_starting_a_pass():  # it counts from 0, whatever was resumed
            self._choose(epoch, deal=epoch)

    def _choose(self, epoch: int, deal: int) -> None:
        self._epochs.choose(epoch, deal)
        if self._loaded is None or self._loaded["epoch"] != epoch:
            self._loaded = self._pass = None
            self._position.fill_(_Position.HERE)
        else:
            self._loaded["has_ended"] = False  # the rest of it is what is asked for

    def __iter__(self) -> Iterator[Any]:
        if (worker := torch.utils.data.get_worker_info()) is None:
            self._position.fill_(_Position.HERE)
        elif int(self._position) == _Position.LOADED_HERE:
            raise errors.FailedPreconditionError(f"cannot resume: {_USE_TORCHDATA}")
        else:
            self._position.fill_(_Position.IN_WORKERS)
        ranks_here = int(os.environ.get("LOCAL_WORLD_SIZE", "1"))  # as torchrun sets it
        POOL.share_cores(ranks_here * (1 if worker is None else worker.num_workers))
        loaded, self._loaded = self._loaded, None
        is_restarted, self._is_restarted = self._is_restarted, False
        ticket = self._epochs.next
        if loaded is not None:
            ticket = Ticket(loaded["epoch"] + loaded["has_ended"], loaded["deal"], ticket.choice)
        state = None if loaded is None or loaded["has_ended"] else loaded["iterator"]
        ticket, place = self._epochs.begin(ticket), self._place()
        if state is not None:
            _check_place(loaded, place)
        share = self._worker_share(**place)
        share.set_epoch(ticket.epoch)
        if place["world_size"] > 1:  # workers count their passes together, but ranks do not
            deal_as_in(share._stage(), ticket.deal)
        self._pass = None  # which frees a cache file that it was filling
        elements = iter(share)
        if state is not None:
            elements.set_state(state)
            if self._epochs.unused_choice != ticket.epoch:  # the rest may be empty
                self._epochs.count(ticket)
        # torchdata reads ahead in the pass after a finished state, and then opens another.
        count = None if is_restarted else partial(self._epochs.count, ticket)
        self._pass = _Pass(ticket, elements, count, is_new=state is None), place
        if any(each.dtype is BFLOAT16 for each in nest.flatten(share.element_spec)):
            return map(partial(nest.map_leaves, _for_torch), self._pass[0])
        return self._pass[0]

    # ---- Shares

    def _splitter(self) -> callers.Splitter | None:
        in_worker = torch.utils.data.get_worker_info() is not None
        return callers.accelerate_splitter() or (self._sent_splitter if in_worker else None)

    def _rank(self) -> tuple[int, int]:
        if self._stated is not None:
            return self._stated
        if torch.distributed.is_available() and torch.distributed.is_initialized():
            return torch.distributed.get_rank(), torch.distributed.get_world_size()
        return self._sent_rank

    def _place(self) -> dict[str, int]:
        """The share of a pass that begins in this process now."""
        rank, world_size = self._rank()
        if world_size > 1 and (splitter := self._splitter()) is not None:
            if self._stated is not None:
                raise errors.FailedPreconditionError(
                    "this loader is split over the ranks twice, so records would be lost; leave "
                    "out rank and world_size, or do not prepare the loader with Accelerate"
                )
            fix = "give Accelerate's loader the whole dataset"
            shares.expect_no_share(self._whole, fix)
            shares.expect_not_split_by_hand(self._whole, Split(world_size, rank), fix)
            if splitter is callers.Splitter.PICKS:
                shares.expect_one_order(self._whole)
            rank, world_size = 0, 1
        info = torch.utils.data.get_worker_info()
        worker, workers = (0, 1) if info is None else (info.id, info.num_workers)
        return {"rank": rank, "world_size": world_size, "worker": worker, "num_workers": workers}

    def _rank_share(self, rank: int, world_size: int) -> Dataset:
        if (rank, world_size) not in self._of_rank:
            split = Split(world_size, rank, self._by_record)
            if world_size > 1:
                fix = "give IterableDataset the whole dataset, or rank=0 and world_size=1"
                shares.expect_no_share(self._whole, fix)
                shares.expect_not_split_by_hand(self._whole, split, fix)
            self._of_rank[rank, world_size] = shares.share_of(self._whole, split)
        return self._of_rank[rank, world_size]

    def _worker_share(self, rank: int, world_size: int, worker: int, num_workers: int) -> Dataset:
        if (key := (rank, world_size, worker, num_workers)) not in self._of_worker:
            split = Split(num_workers, worker, self._by_record, is_of_one_copy=True)
            share = shares.share_of(self._rank_share(rank, world_size), split)
            if self._steps is not None:
                steps = len(range(worker, self._steps, num_workers))
                # The assertion fails in an empty share, which would leave the others waiting.
                share = share.repeat().take(steps).assert_cardinality(steps, name="steps")
            self._of_worker[key] = share
        return self._of_worker[key]

    # ---- State

    def state_dict(self) -> dict[str, Any]:
        """The epoch and this process's position in the latest pass, as data that `json` stores."""
        is_main = torch.utils.data.get_worker_info() is None
        if is_main and int(self._position) == _Position.IN_WORKERS:
            raise errors.FailedPreconditionError(f"the position is not known: {_USE_TORCHDATA}")
        if self._loaded is not None:
            return dict(self._loaded)
        latest, place = self._pass or (None, self._place())
        ticket = self._epochs.next if latest is None else latest.ticket
        return {
            "version": _STATE_VERSION,
            "epoch": ticket.epoch,
            "deal": ticket.deal,
            "has_ended": latest is not None and latest.has_ended,
            "shard": place,
            "iterator": latest and latest.elements.get_state(),
        }

    def load_state_dict(self, state: Mapping[str, Any]) -> None:
        """Makes the next pass go on from where `state_dict` was called.

        After a pass that had ended, that is the next epoch.
        """
        loaded = _of_this_version(state)
        if callers.is_torchdata_restoring():
            loaded["has_ended"] = False  # it opens the next pass itself, when all workers had ended
            # It hands the state over when the pass begins, and so after the user's `set_epoch`.
            if (self._epochs.unused_choice or 0) > loaded["epoch"]:
                self._loaded, self._is_restarted = None, True
                callers.let_torchdata_read_on()
                return
        elif loaded["iterator"] is None:  # the start of an epoch, which is the same for all
            self._loaded = None
            self._choose(loaded["epoch"], loaded["deal"])
            return
        elif "accelerate" not in sys.modules or self._stated:  # or else the pass will tell
            _check_place(loaded, self._place())
        self._loaded = loaded
        if torch.utils.data.get_worker_info() is None:
            self._position.fill_(_Position.LOADED_HERE)

    def __getstate__(self) -> dict[str, Any]:
        sent = {"_sent_rank": self._rank(), "_sent_splitter": callers.accelerate_splitter()}
        return {**vars(self), **sent, "_of_rank": {}, "_of_worker": {}, "_pass": None}

    def __setstate__(self, state: dict[str, Any]) -> None:
        """Only the pickles that start a worker keep tensors in shared memory."""
        self.__dict__.update(state)
        self._position.share_memory_()


def _for_torch(value: Any) -> Any:
    """A loader turns arrays into tensors itself, but knows no array of bfloat16."""
    if not isinstance(value, (np.ndarray, np.generic)) or not is_bfloat16(value.dtype):
        return value
    return torch.from_numpy(np.asarray(value).view(np.int16)).view(torch.bfloat16)


def _checked_rank(rank: int | None, world_size: int | None) -> tuple[int, int] | None:
    if rank is None and world_size is None:
        return None
    if rank is None or world_size is None:
        raise errors.InvalidArgumentError("give both rank and world_size, or neither")
    rank, world_size = whole_number(rank, "rank", 0), whole_number(world_size, "world_size", 1)
    if rank >= world_size:
        raise errors.InvalidArgumentError(f"rank must be below {world_size}, but is {rank}")
    return rank, world_size


def _check_place(state: Any, place: dict[str, int]) -> None:
    if state["shard"] != place:
        raise errors.InvalidArgumentError(
            f"the state is of {state['shard']!r:.200}, but this is {place}; "
            "resume with the same ranks and workers, or start an epoch with set_epoch"
        )


def _of_this_version(state: Mapping[str, Any]) -> dict[str, Any]:
    """Version 1 did not say whether its pass had ended, and knew no deals."""
    if not isinstance(state, Mapping) or not {"version", "epoch", "shard", "iterator"} <= set(
        state
    ):
        raise errors.InvalidArgumentError(f"wanted what state_dict gave, found {state!r:.80}")
    if state["version"] not in (1, _STATE_VERSION):
        raise errors.InvalidArgumentError(
            f"the state has version {state['version']!r:.20}, but this graphdsl reads up to "
            f"{_STATE_VERSION}; upgrade graphdsl"
        )
    whole_number(state["epoch"], "the state's epoch", 0)
    deal = whole_number(state.get("deal", 0), "the state's deal", 0)
    has_ended = bool(state.get("has_ended"))
    return {**state, "version": _STATE_VERSION, "deal": deal, "has_ended": has_ended}
