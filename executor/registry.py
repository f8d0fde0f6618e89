"""How kernels are registered and found.

A kernel takes one argument for each declared input (a list for a list) and returns one value for
each declared output, in a tuple if there are several. By keyword it asks for any attrs, among
which a function comes compiled, for `runtime`, `site`, `draws` if it has that trait, or for all of
these as `keywords`. It never changes an input, and may run on several threads at once.
"""

from __future__ import annotations

import importlib
import importlib.util
from collections.abc import Callable, Mapping
from enum import IntEnum
from functools import cache
from typing import Any, NamedTuple, TypeAlias

from graphdsl.executor.blocks.rules import broadcasting, by_entry
from graphdsl.executor.provenance.ledgers import reporting
from graphdsl.ops_defs.declaration import CallableT, OpDef, bind_attrs
from graphdsl.ops_defs.folding import use_kernels
from graphdsl.ops_defs.traits import Broadcasts, Entrywise

Kernel: TypeAlias = Callable[..., Any]


class Waits(IntEnum):
    """What an op may block for. A plan runs ops in this order, as far as its edges allow."""

    NEVER = 0
    FOR_ROOM = 1
    FOR_ELEMENTS = 2


class Implementation(NamedTuple):
    """With `gives_new`, nothing else holds the results, so a user may get them without a copy."""

    function: Kernel
    is_factory: bool = False
    waits: Waits = Waits.NEVER
    gives_new: bool = False

    def bind(self, keywords: Mapping[str, Any]) -> Kernel:
        bound = bind_attrs(self.function, keywords)
        return reporting(bound() if self.is_factory else bound, keywords)


_KERNELS: dict[str, Implementation] = {}
_BLOCK_RULES: dict[str, Kernel] = {}


def _register(
    names: tuple[str, ...], is_factory: bool, waits: Waits, gives_new: bool
) -> Callable[[CallableT], CallableT]:
    def register(function: CallableT) -> CallableT:
        for name in names:
            if name in _KERNELS:
                raise ValueError(f"{name} has two kernels")
            _KERNELS[name] = Implementation(function, is_factory, waits, gives_new)
        return function

    return register


def kernel(
    *names: str, waits: Waits = Waits.NEVER, gives_new: bool = False
) -> Callable[[CallableT], CallableT]:
    """Marks the kernel of these ops."""
    return _register(names, False, waits, gives_new)


def kernel_factory(
    *names: str, waits: Waits = Waits.NEVER, gives_new: bool = False
) -> Callable[[CallableT], CallableT]:
    """Marks a function that takes only the keywords, once for each node, and returns the kernel."""
    return _register(names, True, waits, gives_new)


def block_rule(*names: str) -> Callable[[CallableT], CallableT]:
    """Marks how pure ops run once for a whole block of elements.

    The rule takes the node's kernel, then its inputs, then keywords as a kernel does. An input is a
    `Column` if it differs between elements, which at least one does, and otherwise a plain tensor.
    Each output may be either. Returning None declines, and the kernel then runs on each element.
    It gives bit for bit what the kernel would. It may raise only if the kernel would for some
    element: the block is then halved until that is found, so only the kernel's errors are seen.
    A rule of an op that draws gets its first input as a column, and reserves once, last of all.
    """

    def register(function: CallableT) -> CallableT:
        _BLOCK_RULES.update(dict.fromkeys(names, function))
        return function

    return register


@cache
def _import_family(family: str) -> None:
    """Kernels are imported when a graph first needs them, which keeps a cold start short."""
    module = f"graphdsl.executor.kernels.{family}"
    package = module.rpartition(".")[0]
    if importlib.util.find_spec(package) and importlib.util.find_spec(module):
        importlib.import_module(module)


def implementation_of(declared: OpDef) -> Implementation | None:
    _import_family(declared.family)
    return _KERNELS.get(declared.name)


def block_rule_of(declared: OpDef) -> Kernel | None:
    """The op's own rule, or else the one that its traits imply."""
    _import_family(declared.family)
    if declared.name in _BLOCK_RULES:
        return _BLOCK_RULES[declared.name]
    if entrywise := declared.trait(Entrywise):
        return by_entry(list(declared.inputs).index(entrywise.input) if entrywise.input else 0)
    return broadcasting if declared.trait(Broadcasts) else None


def _bound_kernel(declared: OpDef, attrs: Mapping[str, Any]) -> Kernel:
    _import_family(declared.family)
    return _KERNELS[declared.name].bind({**attrs, "keywords": attrs})


use_kernels(_bound_kernel)
