"""Rules that need the whole graph, by family. What one node shows belongs in its type rule."""

from __future__ import annotations

import importlib
import pkgutil
from collections.abc import Callable, Iterable
from functools import cache
from typing import TypeAlias

from graphdsl.checker.diagnostics import Diagnostic
from graphdsl.checker.typed_graph import TypedGraph
from graphdsl.ops_defs.catalog import declared_ops
from graphdsl.ops_defs.mistakes import MISTAKES, Mistake

GraphRule: TypeAlias = Callable[[TypedGraph], Iterable[Diagnostic]]

_RULES: list[GraphRule] = []


def rule(function: GraphRule) -> GraphRule:
    """Makes `check` apply a rule."""
    _RULES.append(function)
    return function


@cache
def all_rules() -> list[GraphRule]:
    for module in pkgutil.iter_modules(__path__, f"{__name__}."):
        importlib.import_module(module.name)
    return _RULES


def all_mistakes() -> dict[str, Mistake]:
    """Every kind of mistake, in the order of their codes."""
    declared_ops()
    importlib.import_module("graphdsl.checker.report")  # the passes have kinds of their own
    all_rules()
    return dict(sorted(MISTAKES.items()))
