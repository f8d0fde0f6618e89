"""Lint's settings: `[tool.graphdsl]` of the nearest pyproject.toml, under the command line's."""

from __future__ import annotations

import argparse
import tomllib
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import attrs

from graphdsl.checker.rules import all_mistakes
from graphdsl.ops_defs import errors
from graphdsl.ops_defs.mistakes import Mistake

FORMATS = ("text", "json", "github", "sarif")


@attrs.frozen
class Settings:
    """`select` and `ignore` hold codes, starts of codes such as `GD6`, or names of rules."""

    select: Sequence[str] = ("GD",)
    ignore: Sequence[str] = ()
    strict: bool = False
    data: bool = False
    format: str = "text"

    def reports(self, mistake: Mistake) -> bool:
        """Whether to report a mistake. The more specific entry decides, and `ignore` wins a tie."""
        return _specificity(self.select, mistake) > _specificity(self.ignore, mistake)


def _specificity(entries: Sequence[str], mistake: Mistake) -> int:
    codes = [mistake.code if entry == mistake.name else entry.upper() for entry in entries]
    return max((len(code) for code in codes if mistake.code.startswith(code)), default=0)


def read_settings(arguments: argparse.Namespace) -> Settings:
    stored = _stored_settings()
    given = {name: getattr(arguments, name) for name in attrs.fields_dict(Settings)}
    given["ignore"] = [*stored.get("ignore", ()), *(given["ignore"] or ())]
    settings = Settings(**stored | {k: v for k, v in given.items() if v is not None})
    if not settings.select:
        raise errors.InvalidArgumentError("select is empty, so nothing would be checked")
    for entry in (*settings.select, *settings.ignore):
        if not any(_specificity([entry], mistake) for mistake in all_mistakes().values()):
            raise errors.InvalidArgumentError(
                f"no rule has the code or name {errors.quote(entry)}; `graphdsl explain` lists them"
            )
    return settings


def _stored_settings() -> dict[str, Any]:
    candidates = (folder / "pyproject.toml" for folder in (Path.cwd(), *Path.cwd().parents))
    if (file := next(filter(Path.is_file, candidates), None)) is None:
        return {}
    try:
        table = tomllib.loads(file.read_text(encoding="utf-8-sig"))
    except (OSError, ValueError) as error:
        raise errors.InvalidArgumentError(f"{file}: {error}") from None
    tools = table.get("tool", {})
    stored = tools.get("graphdsl", {}) if isinstance(tools, dict) else {}
    if not isinstance(stored, dict):
        raise errors.InvalidArgumentError(f"{file}: wanted [tool.graphdsl] to be a table")
    for name, value in stored.items():
        if (wanted := _wanted(name, value)) is not None:
            raise errors.InvalidArgumentError(
                f"{file}: [tool.graphdsl] has {name} = {value!r:.80}, but wanted {wanted}"
            )
    return stored


def _wanted(name: str, value: Any) -> str | None:
    """What a stored setting should have been, if it is wrong."""
    if name in ("select", "ignore"):
        is_list = isinstance(value, list) and all(isinstance(each, str) for each in value)
        return None if is_list else 'a list such as ["GD402"]'
    if name in ("strict", "data"):
        return None if isinstance(value, bool) else "true or false"
    if name == "format":
        return None if value in FORMATS else f"one of {', '.join(FORMATS)}"
    return f"one of the settings {', '.join(attrs.fields_dict(Settings))}"
