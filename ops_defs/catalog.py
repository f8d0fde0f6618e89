"""Finds what an op's name stands for: a declared op, a library function or one we only know of."""

from __future__ import annotations

import importlib
import pkgutil
from functools import cache
from pathlib import Path
from typing import Any

from graphdsl.ops_defs import families
from graphdsl.ops_defs.context import RuleContext
from graphdsl.ops_defs.declaration import OPS, OpDef, TraitT
from graphdsl.ops_defs.ir import Function, FunctionRef
from graphdsl.ops_defs.traits import Trait
from graphdsl.ops_defs.types import Types

_BY_TRAIT: dict[type, dict[str, Any]] = {}


@cache
def declared_ops() -> dict[str, OpDef]:
    """Every declared op by name, aliases included."""
    for module in pkgutil.walk_packages(families.__path__, f"{families.__name__}."):
        importlib.import_module(module.name)
    return OPS


def ops_with(kind: type[TraitT]) -> dict[str, TraitT]:
    """The ops that have a trait of this kind, by name, aliases included."""
    if kind not in _BY_TRAIT:
        found = {name: declared.trait(kind) for name, declared in declared_ops().items()}
        _BY_TRAIT[kind] = {name: trait for name, trait in found.items() if trait is not None}
    return _BY_TRAIT[kind]


def names_with(*kinds: type[Trait]) -> tuple[str, ...]:
    """The declared names of the ops that have all these traits, sorted and without aliases."""
    names = {declared_ops()[name].name for name in ops_with(kinds[0])}
    return tuple(sorted(names.intersection(*map(ops_with, kinds))))


@cache
def tensorflow_op_names() -> frozenset[str]:
    return frozenset(Path(__file__).with_name("tensorflow_ops.txt").read_text().split())


def declare_call(function: Function) -> OpDef:
    """The op of a node whose op is the name of a library function."""

    def call(c: RuleContext) -> Types:
        return c.call(FunctionRef(function.name), c.inputs)

    inputs = {argument.name: argument.dtype for argument in function.arguments}
    outputs = {result.name: result.dtype for result in function.results}
    return OpDef(function.name, inputs, outputs, {}, call, callee=function.name)
