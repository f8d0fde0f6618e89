"""Turns the paths and patterns that a source is given into the files that it reads."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable
from typing import TypeAlias

from graphdsl.building.hints import Text
from graphdsl.ops_defs import errors
from graphdsl.ops_defs.filesystem import files, patterns

OnePath: TypeAlias = Text | os.PathLike[str]
Paths: TypeAlias = OnePath | Iterable[OnePath]

_ONE_PATH = (str, bytes, os.PathLike)


def expand(paths: Paths, *, with_folders: bool = False) -> list[bytes]:
    """A path that exists stands for itself, and any other for its sorted matches."""
    listed = [paths] if isinstance(paths, _ONE_PATH) or not isinstance(paths, Iterable) else paths
    given = list(listed)
    for path in given:
        if not isinstance(path, _ONE_PATH):
            raise errors.InvalidArgumentError(
                f"wanted a path, a pattern or a list of them, found {path!r:.80}"
            )
    if not given:
        raise errors.InvalidArgumentError("wanted at least one path, found an empty list")
    names = [os.fsencode(path) for path in given]
    if isinstance(paths, (set, frozenset)):
        names.sort()
    return [found for name in names for found in _matches(name, with_folders)]


def _matches(path: bytes, with_folders: bool) -> list[bytes]:
    if not files.exists(path):
        path = os.path.expanduser(path)
    name = files.display_path(path)
    if files.exists(path):
        if not with_folders and files.is_folder(path):
            pattern = f"{name.rstrip('/')}/*"
            raise errors.FailedPreconditionError(
                f"{name}: wanted a file, found a folder; pass a pattern, such as {pattern!r}"
            )
        return [path]
    matches = files.matching_files(_with_literal_folder(path))
    if found := [each for each in matches if with_folders or not files.is_folder(each)]:
        return found
    problem = "no file matches this pattern" if patterns.has_wildcard(path) else "no such file"
    is_relative = not (os.path.isabs(path) or files.is_remote(path))
    where = f", which starts at {os.getcwd()}" if is_relative else ""
    raise errors.NotFoundError(f"{name}: {problem}; check the path{where}")


def _with_literal_folder(pattern: bytes) -> bytes:
    """A folder that exists is literal too, as in `data [2024]/*.csv`."""
    folder = os.path.dirname(pattern)
    while patterns.has_wildcard(folder):
        if files.exists(folder):
            return re.sub(rb"([*?\[\\])", rb"\\\1", folder) + pattern[len(folder) :]
        folder = os.path.dirname(folder)
    return pattern
