"""Runs a program's steps once for a whole block. An element that fails drops out of the block."""

from __future__ import annotations

import threading
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from itertools import accumulate, repeat, starmap
from typing import TYPE_CHECKING, Any, TypeAlias, cast

import numpy as np

from graphdsl.executor.blocks.block_sizing import (
    NO_FAULT_OF_AN_ELEMENT,
    ROOM,
    TooLargeError,
    expect_room,
)
from graphdsl.executor.blocks.columns import (
    LARGE_ARRAY_BYTES,
    Column,
    Dense,
    column_of,
    join_columns,
)
from graphdsl.executor.blocks.rules import Batched, as_column
from graphdsl.executor.draws import DrawSource, current_turn
from graphdsl.executor.plan.programs import Program, Step
from graphdsl.executor.profiling import current_recorder
from graphdsl.executor.scheduling.deadlines import deadline_checker
from graphdsl.ops_defs import errors
from graphdsl.ops_defs.ir import Site
from graphdsl.ops_defs.strings import Offsets
from graphdsl.ops_defs.tensors import Array, Tensor

if TYPE_CHECKING:
    from graphdsl.executor.native.interpreter.programs import Interpreter

Failures: TypeAlias = dict[int, errors.OpError]  # by the element's place in its block

FEWEST_FOR_RULES = 8  # a block rule costs about as much as this many calls of a kernel
# Seconds. A call that takes longer is in a native loop, which lets other threads run.
_LONG_RULE = 2e-4
_LONG_KERNEL = 4e-5


class SomeFailedError(Exception):
    """Some elements of a block failed. `results` has the values of the others, if there are any."""

    def __init__(self, results: Sequence[Batched], failures: Failures) -> None:
        super().__init__()
        self.results = results
        self.failures = failures


class Meter:
    """What was seen while a function ran on one block.

    Attributes:
        cores: how many threads the function's inner datasets may use.
        largest: the bytes of the largest value.
        large_steps: those that took or made a large array for each element, if that is wanted.
        long_seconds: the time in calls that are long enough to gain from another thread.
    """

    def __init__(
        self, *, is_strict: bool = False, cores: int = 1, finds_large_steps: bool = False
    ) -> None:
        self.is_strict = is_strict
        self.cores = cores
        self._recorder = current_recorder()
        self.largest = 0
        self.large_steps: set[Site] | None = set() if finds_large_steps else None
        self.long_seconds = 0.0

    @property
    def is_read(self) -> bool:
        """Whether a profile wants the time of each step."""
        return self._recorder is not None

    def note(self, step: Step, seconds: float, looped: int) -> None:
        """Takes a step's time, and the calls of kernels if it looped over the elements."""
        if self._recorder is not None:
            self._recorder.note_op(step.site, seconds, loops=looped > 1)
        if not step.bound.routines and seconds > (looped * _LONG_KERNEL or _LONG_RULE):
            self.long_seconds += seconds


class _Current(threading.local):
    def __init__(self) -> None:
        self.meter = Meter()


_current = _Current()


def current_meter() -> Meter:
    return _current.meter


def metered(meter: Meter, room: int | None, run: Callable[..., Any], *arguments: Any) -> Any:
    """Makes a call in which blocks report to this meter, and no value may outgrow `room` bytes."""
    outer = _current.meter, ROOM.nbytes
    _current.meter, ROOM.nbytes = meter, room
    try:
        return run(*arguments)
    finally:
        _current.meter, ROOM.nbytes = outer


def narrowed(values: Iterable[Batched], rows: Offsets | slice) -> list[Batched]:
    return [each.select(rows) if isinstance(each, Column) else each for each in values]


def survivors(count: int, failures: Failures) -> Offsets:
    return np.delete(np.arange(count), list(failures))


class Parts:
    """Gathers the results for a block from runs on some of its elements each."""

    def __init__(self) -> None:
        self._failures: Failures = {}
        self._rows: list[Offsets] = []
        self._results: list[Sequence[Batched]] = []

    def run(
        self,
        function: Callable[[int, Sequence[Batched]], Sequence[Batched]],
        rows: Offsets,
        inputs: Sequence[Batched],
    ) -> tuple[Offsets | None, Sequence[Batched]]:
        """The results for these rows. If some failed, also which of them are left."""
        try:
            return None, function(len(rows), inputs)
        except SomeFailedError as some:
            self._failures |= {int(rows[at]): error for at, error in some.failures.items()}
            return survivors(len(rows), some.failures), some.results

    def add(self, rows: Offsets, results: Sequence[Batched]) -> None:
        if len(rows):
            self._rows.append(rows)
            self._results.append(results)

    def run_and_add(
        self,
        function: Callable[[int, Sequence[Batched]], Sequence[Batched]],
        rows: Offsets,
        inputs: Sequence[Batched],
    ) -> None:
        left, results = self.run(function, rows, inputs)
        self.add(rows if left is None else rows[left], results)

    def joined(self) -> Sequence[Batched]:
        """The results in the order of the block."""
        results = self._results[0] if self._results else []
        if len(self._results) > 1:
            order = np.argsort(np.concatenate(self._rows), kind="stable")
            results = [self._join(each, order) for each in zip(*self._results, strict=True)]
        if self._failures:
            raise SomeFailedError(results, self._failures)
        return results

    def _join(self, parts: Sequence[Batched], order: Offsets) -> Batched:
        if not isinstance(parts[0], Column) and all(each is parts[0] for each in parts):
            return parts[0]
        columns = list(map(as_column, parts, map(len, self._rows)))
        arrays = [x.tensor for x in columns if type(x) is Dense and type(x.tensor) is np.ndarray]
        if len(arrays) == len(columns) and len({x.shape[1:] for x in arrays}) == 1:
            return Dense(_scattered(arrays, order))
        return join_columns(columns, keeps_form=True).select(order)


def _scattered(parts: Sequence[Array], order: Offsets) -> Array:
    """The rows of all parts in this order, with one copy of each."""
    result, places = np.empty((len(order), *parts[0].shape[1:]), parts[0].dtype), order.argsort()
    for part, stop in zip(parts, accumulate(map(len, parts)), strict=True):
        result[places[stop - len(part) : stop]] = part
    return result


def run_program(
    program: Program,
    count: int,
    arguments: Sequence[Batched],
    run: Callable[[Step, int, Sequence[Batched]], Sequence[Batched]] | None = None,
) -> list[Batched]:
    """The results for `count` elements. Raises `SomeFailedError` if any of them fails."""
    values: dict[int, Batched] = {**program.constants, **dict(enumerate(arguments))}
    meter, turn = _current.meter, current_turn()
    failures: Failures = {}
    rows = None  # the places of the elements that are left, once one has failed
    for step, dying in zip(program.steps, program.last_uses, strict=True):
        try:
            outputs = (run or run_step)(step, count, [values[number] for number in step.inputs])
        except SomeFailedError as some:
            rows = np.arange(count) if rows is None else rows
            failures |= {int(rows[at]): error for at, error in some.failures.items()}
            left = survivors(count, some.failures)
            rows, count, outputs = rows[left], len(left), some.results
            if not count:
                raise SomeFailedError([], failures) from None
            values = dict(zip(values, narrowed(values.values(), left), strict=True))
        if turn is not None and step.bound.draws:
            turn.passed(step.bound.draws)
        for number, value in zip(step.outputs, outputs, strict=True):
            values[number] = value
            if isinstance(value, Column) and (nbytes := value.nbytes) > meter.largest:
                meter.largest = nbytes
                expect_room(nbytes)
        if meter.large_steps is not None:
            used = [values[number] for number in (*step.inputs, *step.outputs)]
            meter.large_steps.update([step.site] if any(map(_has_large_arrays, used)) else [])
        for number in dying:
            del values[number]
    results = [values[number] for number in program.results]
    if failures:
        raise SomeFailedError(results, failures)
    return results


def _has_large_arrays(value: Batched) -> bool:
    is_numeric = isinstance(value, Column) and not value.dtype.numpy.hasobject
    return is_numeric and value.nbytes >= LARGE_ARRAY_BYTES * len(value)


def run_step(
    step: Step, count: int, inputs: Sequence[Batched], *, is_half: bool = False
) -> Sequence[Batched]:
    if step.bound.draws and inputs:  # each element draws anew, though its inputs be the same
        inputs = [as_column(inputs[0], count), *inputs[1:]]
    for each in inputs:
        if isinstance(each, Column):
            break
    else:
        return (
            _run_by_element(step, count, inputs) if step.bound.draws else _once(step, count, inputs)
        )
    if (rule := step.bound.block_rule) is None:
        return _run_by_element(step, count, inputs)
    start = time.perf_counter()
    try:
        if step.bound.draws_itself and not is_half:
            rule = partial(_reserving_once, step.bound.draws[0], rule)
        result = rule(step.bound.kernel, *step.signature.inputs.grouped(inputs))
    except (*NO_FAULT_OF_AN_ELEMENT, SomeFailedError):
        raise
    except Exception as error:
        outputs = _run_in_halves(step, count, inputs)
        if _current.meter.is_strict and not isinstance(error, MemoryError):
            raise AssertionError(f"only the block rule of {step.site.name} raises") from error
        return outputs
    if result is None:
        return _run_by_element(step, count, inputs)
    _current.meter.note(step, time.perf_counter() - start, 0)
    return step.signature.outputs.flattened(result)


def _reserving_once(source: DrawSource, rule: Callable[..., Any], *arguments: Any) -> Any:
    if (turn := current_turn()) is None:
        return rule(*arguments)
    turn.reserves_once = source
    try:
        return rule(*arguments)
    finally:
        turn.reserves_once = None


def _once(step: Step, count: int, inputs: Sequence[Tensor]) -> Sequence[Tensor]:
    signature = step.signature
    try:
        return signature.outputs.flattened(step.bound.kernel(*signature.inputs.grouped(inputs)))
    except NO_FAULT_OF_AN_ELEMENT:
        raise
    except Exception as error:
        raise SomeFailedError([], dict.fromkeys(range(count), _blamed(step, error))) from None


def _run_in_halves(step: Step, count: int, inputs: Sequence[Batched]) -> Sequence[Batched]:
    """Finds the elements that made a rule raise, while the others still run as blocks."""
    if count < FEWEST_FOR_RULES:
        return _run_by_element(step, count, inputs)
    parts = Parts()
    for start, stop in ((0, count // 2), (count // 2, count)):
        own = narrowed(inputs, slice(start, stop))
        parts.run_and_add(
            lambda *half: run_step(step, *half, is_half=True), np.arange(start, stop), own
        )
    return parts.joined()


def _run_by_element(step: Step, count: int, inputs: Sequence[Batched]) -> Sequence[Batched]:
    start, outputs = time.perf_counter(), step.signature.outputs
    arguments = [
        _lists(each, count) if isinstance(each, list) else each
        for each in step.signature.inputs.grouped(streams_of(inputs, count))
    ]
    kernel = step.bound.kernel
    calls = map(kernel, *arguments) if arguments else starmap(kernel, repeat((), count))
    is_lone = list(outputs.places.values()) == [0]
    try:
        return gather(zip(calls) if is_lone else map(outputs.flattened, calls), count, step)
    finally:
        _current.meter.note(step, time.perf_counter() - start, count)


def streams_of(inputs: Sequence[Batched], count: int) -> list[Iterable[Tensor]]:
    return [each if isinstance(each, Column) else repeat(each, count) for each in inputs]


def rows_of(inputs: Sequence[Batched], count: int) -> Iterable[tuple[Tensor, ...]]:
    """The inputs of each element."""
    return zip(*streams_of(inputs, count), strict=True) if inputs else repeat((), count)


def run_on_each(
    step: Step, count: int, inputs: Sequence[Batched], *, stays_apart: bool
) -> Sequence[Batched]:
    """For a step whose kernel is an `Interpreter`, which loops over the elements itself."""
    start, run = time.perf_counter(), cast("Interpreter", step.bound.kernel)
    results, failures, calls = run.on_each(count, inputs, ROOM.nbytes, stays_apart)
    _current.meter.note(step, time.perf_counter() - start, calls)
    if failures:
        raise SomeFailedError(results, {at: _blamed(None, x) for at, x in failures.items()})
    return results


def gather(calls: Iterator[Sequence[Tensor]], count: int, step: Step | None = None) -> list[Column]:
    """The columns of what each of `count` calls gives. The iterator must go on after an error."""
    rows: list[Sequence[Tensor]] = []
    failures: Failures = {}
    room, check = ROOM.nbytes, deadline_checker()
    for index in range(count):
        check()
        try:
            rows.append(row := next(calls))
        except NO_FAULT_OF_AN_ELEMENT:
            raise
        except Exception as error:
            failures[index] = _blamed(step, error)
            continue
        if room is not None:
            for each in row:
                room -= each.nbytes
            if room < 0:
                raise TooLargeError
    columns = list(map(column_of, zip(*rows, strict=True)))
    if failures:
        raise SomeFailedError(columns, failures)
    return columns


def _blamed(step: Step | None, error: Exception) -> errors.OpError:
    """It drops the traceback, which would keep the whole block alive."""
    failure = errors.as_op_error(error).with_traceback(None)
    failure.__context__ = None
    return failure if step is None else failure.at(step.site.name, step.site.node.source)


def _lists(streams: Sequence[Iterable[Tensor]], count: int) -> Iterable[list[Tensor]]:
    """What a list input is for each element."""
    return map(list, zip(*streams, strict=True)) if streams else repeat([], count)
