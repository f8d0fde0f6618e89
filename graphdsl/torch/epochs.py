"""Counts the passes of a loader, whose workers each hold a copy of the dataset and never meet."""

from __future__ import annotations

from typing import Any, NamedTuple

import torch

from graphdsl.ops_defs import errors

MAX_WORKERS = 1024
# The cells of the count: the epoch that was last chosen and the number of that choice, then the
# epoch after the last one that gave an element and the choice that it followed.
_CHOSEN, _CHOICE, _NEXT, _NEXT_CHOICE = range(4)
# The cells of a worker's ticket. The last holds the key of its pass above a serial number.
_EPOCH, _FOLLOWS, _STAMP = range(3)
_BITS = 31
_MASK = (1 << _BITS) - 1


class Ticket(NamedTuple):
    """The epoch of a pass, and the number of the choice that it follows."""

    epoch: int
    choice: int


class EpochCounter:
    """It lives in shared memory. The first worker to begin a pass takes the next epoch, and the
    others find that worker's ticket.

    It has no lock, since a loader may kill its workers. So the order of reads and writes matters.
    """

    def __init__(self) -> None:
        self._count = torch.zeros(4, dtype=torch.int64).share_memory_()
        self._tickets = torch.zeros((3, MAX_WORKERS), dtype=torch.int64).share_memory_()
        self._passes_in_worker = 0

    def __setstate__(self, state: dict[str, Any]) -> None:
        """Only the pickles that start a worker keep tensors in shared memory."""
        vars(self).update(state)
        self._count.share_memory_()
        self._tickets.share_memory_()

    def choose(self, epoch: int) -> None:
        self._count[_CHOSEN] = epoch
        self._count[_CHOICE] += 1

    @property
    def unused_choice(self) -> int | None:
        """The epoch that was chosen, until a pass gives an element."""
        is_used = bool(self._count[_NEXT_CHOICE] == self._count[_CHOICE])
        return None if is_used else int(self._count[_CHOSEN])

    @property
    def next(self) -> Ticket:
        chosen = self.unused_choice
        return Ticket(
            int(self._count[_NEXT]) if chosen is None else chosen, int(self._count[_CHOICE])
        )

    def count(self, ticket: Ticket) -> None:
        """Makes the next pass the epoch after this one, unless another has been chosen since."""
        self._count[_NEXT] = ticket.epoch + 1
        self._count[_NEXT_CHOICE] = ticket.choice

    def begin(self, epoch: int | None) -> Ticket:
        """The ticket of a pass that begins in this process, with this epoch or else the next."""
        own = self.next if epoch is None else self.next._replace(epoch=epoch)
        if (worker := torch.utils.data.get_worker_info()) is None:
            return own
        if worker.num_workers > MAX_WORKERS:
            raise errors.InvalidArgumentError(
                f"a loader may have {MAX_WORKERS} workers, but this has {worker.num_workers}"
            )
        # A loader draws one seed for the workers that it starts, and persistent ones keep it.
        key = hash((worker.seed - worker.id, worker.num_workers, self._passes_in_worker)) & _MASK
        stamps: list[int] = self._tickets[_STAMP].tolist()
        stamp = key << _BITS | 1 + max(each & _MASK for each in stamps)
        # A program that seeds torch alike before each pass gives them all one key.
        held = 0 if self._passes_in_worker else stamps[worker.id] & _MASK
        for number, other in enumerate(stamps[: worker.num_workers]):
            if other >> _BITS == key and other & _MASK > held:
                own, stamp = Ticket(*self._tickets[:_STAMP, number].tolist()), other
        self._tickets[_EPOCH, worker.id], self._tickets[_FOLLOWS, worker.id] = own
        self._tickets[_STAMP, worker.id] = stamp
        self._passes_in_worker += 1
        return own
