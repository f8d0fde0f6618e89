"""Tells users' Python functions apart, as far as their code and the values it names show."""

from __future__ import annotations

import dis
import hashlib
import os
from collections.abc import Iterable, Iterator
from contextlib import suppress
from enum import Enum
from functools import partial
from types import CodeType, FunctionType, MethodType
from typing import Any

import numpy as np

_PLAIN = (type(None), int, float, complex, str, bytes, range, os.PathLike, Enum, np.generic)
_STORES = ("STORE_DEREF", "STORE_GLOBAL", "STORE_ATTR")
_MUTATORS = {"append", "extend", "insert", "pop", "add", "update", "setdefault", "remove", "clear"}
_DEEPEST = 8


def callback_digest(callbacks: Iterable[Any], *, with_values: bool) -> str:
    """A digest of the functions' code, and of the functions of their modules that they name.

    It depends on Python's version, and not on comments, docstrings or lines.

    Args:
        with_values: also of their defaults, and of the numbers, texts, arrays and containers that
            they name, but for those that they may change themselves, such as a count of calls.
    """
    walk = _Walk(with_values)
    found = [walk.of(getattr(each, "function", each), 0) for each in callbacks]
    return hashlib.sha256(repr(found).encode()).hexdigest()[:16]


class _Walk:
    def __init__(self, with_values: bool) -> None:
        self._with_values = with_values
        self._seen: set[FunctionType] = set()

    def of(self, value: Any, depth: int) -> Any:
        if depth > _DEEPEST:
            return None
        if isinstance(value, partial):
            given = [*value.args, *value.keywords.values()]
            return self.of(value.func, depth + 1), [self._named(x, depth, set()) for x in given]
        if isinstance(value, MethodType):
            return self._function(value.__func__, depth, value.__self__)
        if isinstance(value, FunctionType):
            return self._function(value, depth)
        if isinstance(call := type(value).__call__, FunctionType):
            return self._function(call, depth, value)
        return getattr(value, "__name__", type(value).__name__)

    def _function(self, function: Any, depth: int, owner: Any = None) -> Any:
        if not isinstance(function, FunctionType) or function in self._seen:
            return getattr(function, "__name__", None)
        self._seen.add(function)
        codes = list(_with_inner(function.__code__))
        steps = [step for code in codes for step in dis.get_instructions(code)]
        names = {name for code in codes for name in code.co_names}
        named = {name: function.__globals__.get(name) for name in names}
        named |= {k: v for k, v in getattr(owner, "__dict__", {}).items() if k in names}
        cells = function.__closure__ or ()
        for name, cell in zip(function.__code__.co_freevars, cells, strict=True):
            with suppress(ValueError):  # it is not set yet
                named[name] = cell.cell_contents
        named["<defaults>"] = function.__defaults__, function.__kwdefaults__
        stored = {step.argval for step in steps if step.opname in _STORES}
        uses = names | {step.opname for step in steps}
        values = [
            (name, found)
            for name, value in sorted(named.items())
            if name not in stored and not _is_foreign(value, function)
            if (found := self._named(value, depth, uses)) is not None
        ]
        return [_meaning(step) for step in steps if step.opname != "NOP"], values

    def _named(self, value: Any, depth: int, uses: set[str]) -> Any:
        if isinstance(value, (FunctionType, MethodType, partial)):
            return self.of(value, depth + 1)
        may_mutate = "STORE_SUBSCR" in uses or not _MUTATORS.isdisjoint(uses)
        return _content(value, may_mutate, depth) if self._with_values else None


def _is_foreign(value: Any, user: FunctionType) -> bool:
    """A library's function, whose upgrade is no change of the pipeline."""
    is_global = isinstance(value, FunctionType) and user.__globals__.get(value.__name__) is value
    return is_global and value.__module__ != user.__module__


def _with_inner(code: CodeType) -> Iterator[CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _with_inner(constant)


def _meaning(step: dis.Instruction) -> tuple[str, Any]:
    if isinstance(step.argval, CodeType) or step.opcode in dis.hasjrel:
        return step.opname, None
    if step.opcode in dis.hasconst:
        return step.opname, _content(step.argval, False, 0)
    return step.opname, step.arg if step.opcode in dis.haslocal else step.argrepr


def _content(value: Any, may_mutate: bool, depth: int) -> Any:
    if isinstance(value, _PLAIN):
        return repr(value)
    if depth > _DEEPEST or (may_mutate and not isinstance(value, (tuple, frozenset))):
        return None
    inner = partial(_content, may_mutate=may_mutate, depth=depth + 1)
    if isinstance(value, np.ndarray):
        is_boxed = value.dtype.hasobject
        data = inner(value.tolist()) if is_boxed else hashlib.sha256(value.tobytes()).hexdigest()
        return value.shape, value.dtype.str, data
    if isinstance(value, (set, frozenset)):
        return sorted(repr(inner(item)) for item in value)
    if isinstance(value, dict):
        return [(inner(key), inner(item)) for key, item in value.items()]
    return list(map(inner, value)) if isinstance(value, (tuple, list)) else None
