"""Which deal of the files to the shares a pass starts with.

Only `set_epoch` moves it. Ranks cannot see each other's passes, so a deal that followed their count
would lose and double records once one rank made a pass of its own.
"""

from __future__ import annotations

from graphdsl.executor.pipeline.epochs import _PASSES_PER_EPOCH, epochs_of
from graphdsl.executor.pipeline.stages import Stage


def rewind_deals(dataset: Stage) -> None:
    """Goes back to the first deal of the chosen epoch, however far a repeat has read."""
    for each in epochs_of(dataset):
        if each.deal is not None:
            each.deal -= each.deal % _PASSES_PER_EPOCH


def deal_as_in(dataset: Stage, epoch: int) -> None:
    """Chooses that epoch's deal, and leaves the orders and the draws as they are."""
    for each in epochs_of(dataset):
        each.deal = epoch * _PASSES_PER_EPOCH
