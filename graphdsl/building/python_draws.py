"""Tells whether a callback drew from Python's or numpy's random generators while it ran."""

from __future__ import annotations

import random
import sys
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from types import BuiltinMethodType, CodeType, FunctionType, MethodType, ModuleType
from typing import Any

_MAX_OBJECTS = 100  # that are searched for generators
_MAX_MEMBERS = 16  # of a container that is searched
_PLAIN = (int, float, str, bytes, type(None), type, ModuleType)


class DrawWatch:
    """The states of the global generators, and of those in a callback's reach, before it ran."""

    def __init__(self, callback: Callable[..., Any]) -> None:
        self._numpy = sys.modules.get("numpy.random")  # numpy loads it on first use
        self._readers: list[tuple[str, Callable[[], object]]] = [("random", random.getstate)]
        if self._numpy:
            self._readers.append(("numpy.random", partial(_numpy_state, self._numpy)))
        self._readers += filter(None, map(_reader_of, _reachable(callback)))
        self._states = [read() for _, read in self._readers]

    def drawn_from(self) -> str | None:
        """The name of a generator that has moved on since."""
        for (name, read), before in zip(self._readers, self._states, strict=True):
            if read() != before:
                return name
        if self._numpy or not (loaded := sys.modules.get("numpy.random")):
            return None
        # A generator that has never drawn is at the position of a new one.
        has_drawn = loaded.get_state()[2] != loaded.RandomState().get_state()[2]
        return "numpy.random" if has_drawn else None


def _numpy_state(generator: Any) -> object:
    return _comparable(generator.get_state(legacy=False))


def _comparable(state: Any) -> object:
    if isinstance(state, dict):
        return list(map(_comparable, state.values()))
    return state.tobytes() if hasattr(state, "tobytes") else state


def _reader_of(value: Any) -> tuple[str, Callable[[], object]] | None:
    kind = type(value)
    if issubclass(kind, random.Random) and not issubclass(kind, random.SystemRandom):
        return "a random.Random", value.getstate
    if (module := sys.modules.get("numpy.random")) is None:
        return None
    if issubclass(kind, module.RandomState):
        return "a numpy RandomState", partial(_numpy_state, value)
    if issubclass(kind, module.Generator):
        return "a numpy Generator", lambda: _comparable(value.bit_generator.state)
    return None


def _reachable(callback: object) -> list[object]:
    """The objects that a callback holds or names, and those that they do, the nearest first."""
    found, seen = [callback], {id(callback)}
    for value in found:
        for each in _held_by(value):
            is_new = id(each) not in seen and not issubclass(type(each), _PLAIN)
            if is_new and len(found) < _MAX_OBJECTS:
                seen.add(id(each))
                found.append(each)
    return found


def _held_by(value: Any) -> Iterator[object]:
    kind = type(value)
    if kind is FunctionType:
        for cell in value.__closure__ or ():
            with suppress(ValueError):  # a variable that has no value yet
                yield cell.cell_contents
        if not _is_ours(value):
            yield from map(value.__globals__.get, _names_in(value.__code__))
            yield from (value.__defaults__, value.__kwdefaults__)
    elif kind is MethodType:
        yield from (value.__func__, value.__self__)
    elif kind is BuiltinMethodType:
        yield value.__self__
    elif kind is partial:
        yield from (value.func, value.args, value.keywords)
    elif kind in (tuple, list, dict):
        if len(value) <= _MAX_MEMBERS:
            yield from value.values() if kind is dict else value
    elif not _is_ours(kind):
        yield vars(kind).get("__call__")
        with suppress(AttributeError):  # the user's own `__getattr__` must not run
            yield from object.__getattribute__(value, "__dict__").values()


def _is_ours(value: Any) -> bool:
    return str(value.__module__).startswith("graphdsl.")


def _names_in(code: CodeType) -> list[str]:
    inner = (each for each in code.co_consts if isinstance(each, CodeType))
    return [*code.co_names, *(name for each in inner for name in _names_in(each))]
