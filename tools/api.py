"""Writes docs/api.txt, the list of what graphdsl promises: `python -m tools.api`.

`make generate` leaves it alone, so that a change to the API is always made on purpose.
"""

from __future__ import annotations

import argparse
import inspect
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import graphdsl as gd
from graphdsl import cli, dask
from tools.generate import groups

PAGE = Path(__file__).resolve().parent.parent / "docs" / "api.txt"
_HEADING = """\
# What graphdsl promises to keep, with graphdsl.torch.IterableDataset as loading.md describes it.
# All else is internal, with or without an underscore. That includes the parameters of a class that
# has none listed: a builder or a function makes it, or, for Graph and Scope, a call with none.
"""
# The packages share these with each other, so they have no underscore.
_INTERNAL_EVERYWHERE = "parts parts_of with_parts value_from encode encode_rows decode relax"
_INTERNAL = {
    "Dataset": "spec",
    "Diagnostic": "mistake of site to_error",
    "Entries": "count index",
    "Fixed": "default_tensor",
    "Graph": (
        "add all_nodes builder callbacks folder functions functions_of model node nodes producer"
        " truncate"
    ),
    "Operand": "frame reference type",
    "Operation": "frame grouped_outputs node reference",
    "OpError": "add_note args at with_traceback",
    "Report": "add",
    "Scope": "builder for_inputs for_methods is_plain",
    "Session": "asset_feeds compute compute_all run_once",
    "Shape": "admits broadcast merge of_rank prepend with_rank with_rank_between",
}
_MADE_BY_USERS = re.compile(
    r"Dataset|Fixed|Ops|Ragged|Session|Shape|Sparse|Tuning|\w+Spec|(Sparse|Ragged)(Value|Operand)"
)
_ATTRIBUTES = re.compile(r"^Attributes:\n((?: .*\n?)+)", re.MULTILINE)


def _parameters(function: Any) -> str:
    found = inspect.signature(function).parameters.values()
    bare = [each.replace(annotation=each.empty) for each in found if each.name != "self"]
    return re.sub(r"<function .*? at \w+>|NOTHING", "...", str(inspect.Signature(bare)))


def _members(name: str, kind: type) -> Iterator[str]:
    hidden = f"{_INTERNAL_EVERYWHERE} {_INTERNAL.get(kind.__name__, '')}".split()
    documented = "".join(_ATTRIBUTES.findall(inspect.getdoc(kind) or ""))
    for member in sorted({*dir(kind), *re.findall(r"^    (\w+):", documented, re.MULTILINE)}):
        if not member.startswith("_") and member not in hidden:
            value = getattr(kind, member, None)
            yield f"{name}.{member}{_parameters(value) if callable(value) else ''}"


def _exported(name: str, value: Any) -> Iterator[str]:
    if inspect.ismodule(value):
        for each in sorted(value.__all__):
            yield from _exported(f"{name}.{each}", getattr(value, each))
    elif inspect.isclass(value):
        yield name + (_parameters(value) if _MADE_BY_USERS.fullmatch(value.__name__) else "")
        if value is gd.errors.OpError or not issubclass(value, (BaseException, str)):
            yield from _members(name, value)
    else:
        yield name + (_parameters(value) if inspect.isfunction(value) else "")


def _commands(name: str, parser: argparse.ArgumentParser) -> Iterator[str]:
    flags = sorted(flag for action in parser._actions for flag in action.option_strings)
    yield " ".join(["$", name, *flags])
    for action in parser._actions:
        if isinstance(action, argparse._SubParsersAction):
            for command, inner in action.choices.items():
                yield from _commands(f"{name} {command}", inner)


def listing() -> str:
    lines, ops = [*_exported("gd", gd), *_exported("graphdsl.dask", dask)], gd.Ops()
    for group in groups():
        lines += _members(f"ops.{group}", type(getattr(ops, group)))
    return _HEADING + "".join(
        f"{line}\n" for line in [*lines, *_commands("graphdsl", cli._parser())]
    )


if __name__ == "__main__":
    PAGE.write_text(listing(), encoding="utf-8")
