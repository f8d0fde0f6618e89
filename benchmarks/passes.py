"""A pass is an iterator of elements. Preparing it is not timed; exhausting it is."""

from __future__ import annotations

import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack
from itertools import chain, islice, starmap
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np

from benchmarks.specs import Request, Spec, Step

Element: TypeAlias = Sequence[Any]  # of plain numpy values
Pass: TypeAlias = Iterator[Element]
MakeCallable: TypeAlias = Callable[[list[str], list[str]], Callable[..., Element]]
TypeOf: TypeAlias = Callable[[str], tuple[str, Any]]  # a tensor's dtype and sizes, by its name


class Engine:
    """One side's way to do each kind of work. It keeps in `stack` what must outlast the clock."""

    def dataset(self, spec: Spec, form: str, stack: ExitStack) -> Pass:
        raise NotImplementedError

    def session(self, form: str, stack: ExitStack) -> MakeCallable:
        raise NotImplementedError

    def load(self, data: bytes) -> TypeOf:
        raise NotImplementedError

    def build_chain(self, length: int, form: str) -> Any:
        """The last of so many additions to a float32 placeholder of shape `[None, 8]`."""
        raise NotImplementedError


def lazily(start: Callable[[], Iterable[Element]]) -> Pass:
    """Starting an iterator belongs to the timed part."""
    yield from start()


def _dataset(engine: Engine, spec: Spec, request: Request, stack: ExitStack) -> Pass:
    return engine.dataset(spec, request["form"], stack)


def _first_element(engine: Engine, spec: Spec, request: Request, stack: ExitStack) -> Pass:
    return islice(_dataset(engine, spec, request, stack), 1)


def _load(engine: Engine, spec: Spec, request: Request, stack: ExitStack) -> Pass:
    data = Path("graph.pb").read_bytes()
    probes = spec["probes"] if request["verify"] else spec["probes"][-3:]

    def types() -> Pass:
        type_of = engine.load(data)
        stack.callback(lambda: type_of)  # the graph is freed after the clock stops
        yield [repr(type_of(name)).encode() for name in probes]

    return types()


def _build(engine: Engine, spec: Spec, request: Request, stack: ExitStack) -> Pass:
    last = engine.build_chain(spec["items"], request["form"])
    stack.callback(lambda: last)
    number = last.op.name.rpartition("_")[2]  # which tells how many nodes came before it
    yield [repr((number, last.dtype.name, list(last.shape))).encode()]


def _arguments(step: Step) -> list[tuple[Any, ...]]:
    """The feeds of each call. Strings are new objects in every pass, so no hash is cached."""
    arrays = [np.load(name.split(":")[0] + ".npy") for name in step["feeds"]]
    arrays = [each.astype(object) if each.dtype.kind == "S" else each for each in arrays]
    calls = len(arrays[0]) if arrays else 1
    return [tuple(each[call, ...] for each in arrays) for call in range(calls)]


def _callables(
    engine: Engine, spec: Spec, request: Request, stack: ExitStack
) -> list[tuple[Callable[..., Element], list[tuple[Any, ...]]]]:
    make = engine.session(request["form"], stack)
    for name in spec["setup"]:
        make([name], [])()
    return [(make(step["fetches"], step["feeds"]), _arguments(step)) for step in spec["steps"]]


def _steps(engine: Engine, spec: Spec, request: Request, stack: ExitStack) -> Pass:
    calls = [starmap(*each) for each in _callables(engine, spec, request, stack)]
    return chain.from_iterable(zip(*calls, strict=True))


def _queue(engine: Engine, spec: Spec, request: Request, stack: ExitStack) -> Pass:
    producer, (dequeue, _) = _callables(engine, spec, request, stack)

    def batches() -> Pass:
        thread = threading.Thread(target=list, args=[starmap(*producer)], daemon=True)
        thread.start()
        left = spec["items"]
        while left:
            batch = dequeue()
            left -= len(batch[0])
            yield batch
        thread.join()

    return batches()


PASSES: dict[str, Callable[[Engine, Spec, Request, ExitStack], Pass]] = {
    "dataset": _dataset,
    "loader": _dataset,
    "cold": _first_element,
    "load": _load,
    "build": _build,
    "steps": _steps,
    "queue": _queue,
}
