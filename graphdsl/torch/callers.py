"""Recognises the loaders of Accelerate and torchdata, which tell a dataset nothing of themselves.

They are found on the stack, which a forked worker inherits.
"""

from __future__ import annotations

import sys
import traceback
from collections.abc import Iterator
from enum import Enum, auto
from types import FrameType


class Splitter(Enum):
    """How Accelerate splits a loader's elements over the ranks."""

    DISPATCHES = auto()  # one rank reads them all
    PICKS = auto()  # every rank reads them all, and keeps its own


_SPLITTERS = {"DataLoaderDispatcher": Splitter.DISPATCHES, "IterableDatasetShard": Splitter.PICKS}


def _frames_in(module: str, function: str | None = None) -> Iterator[FrameType]:
    if module in sys.modules:
        for frame, _ in traceback.walk_stack(sys._getframe()):
            if frame.f_globals.get("__name__") == module and function in (
                None,
                frame.f_code.co_name,
            ):
                yield frame


def accelerate_splitter() -> Splitter | None:
    """How the Accelerate loader that is calling splits, if one is."""
    owners = (type(each.f_locals.get("self")) for each in _frames_in("accelerate.data_loader"))
    names = (kind.__name__ for owner in owners for kind in owner.__mro__)
    return next((_SPLITTERS[name] for name in names if name in _SPLITTERS), None)


def is_accelerate_starting_a_pass() -> bool:
    return any(_frames_in("accelerate.data_loader", "__iter__"))


def is_torchdata_restoring() -> bool:
    package = "torchdata.stateful_dataloader"
    return any(_frames_in(f"{package}.worker", "try_to_deserialize"))


def let_torchdata_read_on() -> None:
    """Without workers, a loader that was saved after a short last batch would ask for no more."""
    for frame in _frames_in("torchdata.stateful_dataloader.stateful_dataloader", "load_state_dict"):
        if fetcher := frame.f_locals["state_dict"].get("fetcher_state"):
            fetcher["fetcher_ended"] = False
