"""Lets type rules and the checker run the kernels of ops that have the trait `Folds`.

Kernels live in the executor, which hands its lookup to `use_kernels` when it is imported.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import Any, TypeAlias

from graphdsl.ops_defs.declaration import OpDef

KernelLookup: TypeAlias = Callable[[OpDef, Mapping[str, Any]], Callable[..., Any]]

_lookup: KernelLookup


def use_kernels(lookup: KernelLookup) -> None:
    global _lookup
    _lookup = lookup


def folding_kernel(declared: OpDef, attrs: Mapping[str, Any]) -> Callable[..., Any]:
    """The op's kernel with these attrs. It takes one argument for each declared input."""
    return _lookup(declared, attrs)
