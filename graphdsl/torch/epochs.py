"""Counts the passes of a loader, whose workers each hold a copy of the dataset and never meet."""

from __future__ import annotations

from typing import Any, NamedTuple

import torch

from graphdsl.ops_defs import errors

MAX_WORKERS = 1024
# The rows of the count, each a ticket: that of the last choice, and that of the pass after the last
# one that gave an element.
_CHOSEN, _NEXT = range(2)
# The cells of a ticket. A worker's has a stamp too: the key of its pass above a serial number.
_EPOCH, _DEAL, _CHOICE, _STAMP = range(4)
_BITS = 31
_MASK = (1 << _BITS) - 1


class Ticket(NamedTuple):
    """What the workers of one pass must agree on.

    Attributes:
        deal: the epoch that was last chosen, by which files are dealt to the ranks.
        choice: the number of the choice that the pass follows.
    """

    epoch: int
    deal: int
    choice: int


class EpochCounter:
    """It lives in shared memory. The first worker to begin a pass takes the next epoch, and the
    others find that worker's ticket.

    It has no lock, since a loader may kill its workers. So the order of reads and writes matters.
    """

    def __init__(self) -> None:
        self._count = torch.zeros((2, _STAMP), dtype=torch.int64).share_memory_()
        self._tickets = torch.zeros((_STAMP + 1, MAX_WORKERS), dtype=torch.int64).share_memory_()
        self._passes_in_worker = 0

    def __setstate__(self, state: dict[str, Any]) -> None:
        """Only the pickles that start a worker keep tensors in shared memory."""
        vars(self).update(state)
        self._count.share_memory_()
        self._tickets.share_memory_()

    def choose(self, epoch: int, deal: int) -> None:
        self._count[_CHOSEN, :_CHOICE] = torch.tensor([epoch, deal])
        self._count[_CHOSEN, _CHOICE] += 1

    @property
    def unused_choice(self) -> int | None:
        """The epoch that was chosen, until a pass gives an element."""
        is_used = bool(self._count[_NEXT, _CHOICE] == self._count[_CHOSEN, _CHOICE])
        return None if is_used else int(self._count[_CHOSEN, _EPOCH])

    @property
    def next(self) -> Ticket:
        row = _NEXT if self.unused_choice is None else _CHOSEN
        return Ticket(*self._count[row].tolist())

    def count(self, ticket: Ticket) -> None:
        """Makes the next pass the epoch after this one, unless another has been chosen since."""
        self._count[_NEXT, :_CHOICE] = torch.tensor([ticket.epoch + 1, ticket.deal])
        self._count[_NEXT, _CHOICE] = ticket.choice

    def begin(self, own: Ticket) -> Ticket:
        """The ticket of a pass that begins in this process: this one, or an earlier worker's."""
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
        self._tickets[:_STAMP, worker.id] = torch.tensor(own)
        self._tickets[_STAMP, worker.id] = stamp
        self._passes_in_worker += 1
        return own
