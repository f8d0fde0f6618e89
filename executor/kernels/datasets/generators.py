"""The dataset whose elements come from calling a function again and again."""

from __future__ import annotations

import weakref
from collections.abc import Sequence
from contextlib import suppress

import attrs
import numpy as np

from graphdsl.executor.blocks.block import Element
from graphdsl.executor.pipeline.registration import dataset_kernel
from graphdsl.executor.pipeline.stages import ElementCursor, Stage, State
from graphdsl.executor.plan.functions import Closure, Routine
from graphdsl.executor.scheduling.deadlines import INTERRUPTIONS, check_deadline
from graphdsl.ops_defs import errors
from graphdsl.ops_defs.tensors import Tensor


@attrs.frozen
class _Functions:
    start: Closure
    next: Closure
    finish: Closure


class Generator(ElementCursor):
    """Its state is a count of calls. Restoring starts anew, and makes those calls again."""

    def __init__(self, functions: _Functions) -> None:
        self._functions = functions
        self._started: Element = ()
        self._finish_when_dropped: weakref.finalize[..., Generator] | None = None
        self._calls = 0
        self._calls_to_redo = 0

    def next(self) -> Element | None:
        if self._finish_when_dropped is None:
            self._started = self._functions.start()
            finish = self._functions.finish
            self._finish_when_dropped = weakref.finalize(self, _quietly, finish, self._started)
        while self._calls < self._calls_to_redo and self._finish_when_dropped.alive:
            check_deadline()
            try:
                self._call()
            except INTERRUPTIONS:
                raise
            except errors.OpError:
                continue  # it came out before the state was saved
        return self._call() if self._finish_when_dropped.alive else None

    def _call(self) -> Element | None:
        assert self._finish_when_dropped is not None
        self._calls += 1
        try:
            return self._functions.next(*self._started)
        except INTERRUPTIONS:
            self._calls -= 1
            raise
        except errors.OutOfRangeError:
            self._finish_when_dropped.detach()
        self._functions.finish(*self._started)
        return None

    def get_state(self) -> State:
        return {"calls": max(self._calls, self._calls_to_redo)}

    def set_state(self, state: State) -> None:
        if self._finish_when_dropped is not None:
            self._finish_when_dropped()
        self._finish_when_dropped, self._calls, self._calls_to_redo = None, 0, state["calls"]


def _quietly(finish: Closure, started: Element) -> None:
    """No caller is left to take an error."""
    with suppress(errors.OpError), np.errstate(all="ignore"):
        finish(*started)


@dataset_kernel("GeneratorDataset")
def generator_dataset(
    *captured: Sequence[Tensor], init_func: Routine, next_func: Routine, finalize_func: Routine
) -> Stage:
    functions = _Functions(*map(Closure, (init_func, next_func, finalize_func), captured))
    return Stage(lambda: Generator(functions), is_replayable=False)
