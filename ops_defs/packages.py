"""Imports the packages that only some files need."""

from __future__ import annotations

import importlib
from typing import Any

from graphdsl.ops_defs.errors import UnimplementedError


def optional_package(module: str, purpose: str, requirement: str, extra: str = "") -> Any:
    """A module, or an error that says what needs it and how to install it."""
    try:
        return importlib.import_module(module)
    except ImportError:
        by_extra = f", or install graphdsl with its extra `{extra}`" if extra else ""
        raise UnimplementedError(
            f"{purpose} needs a package that is missing; run `pip install {requirement}`{by_extra}"
        ) from None
