"""Turns the paths, folders and patterns that a source is given into the files that it reads."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable, Sequence
from typing import TypeAlias

from graphdsl.building.hints import Text
from graphdsl.data import shard_names
from graphdsl.ops_defs import errors
from graphdsl.ops_defs.filesystem import files, patterns
from graphdsl.ops_defs.filesystem.names import ONE_PATH

OnePath: TypeAlias = Text | os.PathLike[str]
Paths: TypeAlias = OnePath | Iterable[OnePath]

# What marks a name as no data. A leading `_` alone does not: `_old.csv` may well hold rows.
_SIDE_FILE = re.compile(
    rb"""
      ^\. | ^~\$ | ~$ | \.graphdsl-cache             # hidden files, drafts, locks and backups
    | ^_(?= (?: [A-Z_]+ | (?:common_|spark_)?metadata | temporary | logs | delta_log ) $
          | SUCCESS | (?:started|committed)_ | _pycache__ )  # left by jobs
    | _\$folder\$$ | ^beam-temp- | ^(?: Thumbs\.db | desktop\.ini | lock\.mdb | Icon\r )$
    """,
    re.VERBOSE,
)
_SPLIT = re.compile(rb"(?<![a-z])(train|test|val|dev|eval)(?:ing|id|idation|uation)?(?![a-z])")
_EXTENSION = re.compile(rb"(?:\.(?!gz$|zlib$|z$)([a-z]+?)s?)?(?:\.gz|\.zlib|\.z)?$")


def expand(paths: Paths, *, with_folders: bool = False) -> list[bytes]:
    """The files that each path, folder, pattern or `NAME@N` stands for, sorted within each.

    Args:
        with_folders: a folder stands for itself, and not for its files.
    """
    listed = [paths] if isinstance(paths, ONE_PATH) or not isinstance(paths, Iterable) else paths
    given = list(listed)
    for path in given:
        if not isinstance(path, ONE_PATH):
            raise errors.InvalidArgumentError(
                f"wanted a path, a pattern or a list of them, found {path!r:.80}"
            )
    if not given:
        raise errors.InvalidArgumentError("wanted at least one path, found an empty list")
    names = [os.fsencode(path) for path in given]
    if isinstance(paths, (set, frozenset)):
        names.sort()
    found = [each for name in names for each in _files_of(name, with_folders)]
    if not with_folders and found != names and all(files.size_of(each) == 0 for each in found):
        raise errors.NotFoundError(
            f"{files.display_path(names[0])}: wanted data, found only empty files; "
            "check the job that wrote them, or list them by name if that is meant"
        )
    return found


def _files_of(path: bytes, with_folders: bool) -> list[bytes]:
    if not (exists := files.exists(path)) and path.startswith(b"~"):
        exists = files.exists(path := os.path.expanduser(path))
    if exists:
        return [path] if with_folders or not files.is_folder(path) else _files_in(path)
    for pattern in (path, *shard_names.patterns_for(path)):
        matches = _matches(pattern) if patterns.has_wildcard(path) else []
        if found := [each for each in matches if with_folders or not files.is_folder(each)]:
            shard_names.expect_whole_sets(found, os.path.basename(pattern))
            return found
        if matches:
            raise errors.NotFoundError(
                f"{files.display_path(path)}: no file matches this pattern, only folders; "
                f"pass {errors.quote(path + b'/*', 200)} for the files in them"
            )
    if shards := shard_names.counted_shards(path):
        return shards
    problem = "no file matches this pattern" if patterns.has_wildcard(path) else "no such file"
    is_relative = not (os.path.isabs(path) or files.is_remote(path))
    where = f", which starts at {os.getcwd()}" if is_relative else ""
    raise errors.NotFoundError(f"{files.display_path(path)}: {problem}; check the path{where}")


def _matches(pattern: bytes) -> list[bytes]:
    """Leaves out side files, and all in side folders, unless the pattern spells their mark."""

    def is_wanted(name: bytes, part: bytes) -> bool:
        if (mark := _SIDE_FILE.search(name)) is None:
            return True
        return mark[0] in part if mark.start() else part.startswith(mark[0])

    parts = patterns.split(pattern)[1][::-1]
    return [
        path
        for path in files.matching_files(_with_literal_folder(pattern))
        if all(map(is_wanted, patterns.split(path)[1][::-1], parts))
    ]


def _with_literal_folder(pattern: bytes) -> bytes:
    """A folder that exists is literal too, as in `data [2024]/*.csv`."""
    folder = os.path.dirname(pattern)
    while patterns.has_wildcard(folder):
        if files.exists(folder):
            return patterns.escape(folder) + pattern[len(folder) :]
        folder = os.path.dirname(folder)
    return pattern


def _files_in(folder: bytes) -> list[bytes]:
    start = folder if folder.endswith(b"/") else folder + b"/"
    names = sorted(name for name in files.names_in(folder) if not _SIDE_FILE.search(name))
    shown, found = files.display_path(start), [start + name for name in names]
    if not found:
        raise errors.NotFoundError(f"{shown}: the folder holds no data file; check the path")
    if b"dataset_info.json" in names and b"features.json" in names:
        raise errors.InvalidArgumentError(
            f"{shown}: the folder is a prepared TFDS dataset; read it with ops.data.from_tfds"
        )
    if inner := next(filter(files.is_folder, found), None):
        raise errors.FailedPreconditionError(
            f"{shown}: wanted a folder of files, found a folder in it, {errors.quote(inner, 200)}; "
            f"pass that folder, or a pattern such as {shown + '*'!r} or {shown + '*/*'!r}"
        )
    _expect_one_dataset(shown, names)
    shard_names.expect_whole_sets(found, b"*")
    return found


def _expect_one_dataset(folder: str, names: Sequence[bytes]) -> None:
    """Reading all of a folder must not mix training with test data, or data with notes."""

    def kind(name: bytes) -> object:
        shard = shard_names.Shard.of(name)
        rest = (shard.stem + shard.suffix if shard else name).lower()
        return shard and shard.stem, _SPLIT.findall(rest), _EXTENSION.findall(rest)[0]

    first = kind(names[0])
    if other := next((name for name in names if kind(name) != first), None):
        raise errors.InvalidArgumentError(
            f"{folder}: wanted the files of one dataset, found {errors.quote(names[0])} and "
            f"{errors.quote(other)}, which differ in split, set of shards or format; "
            f"pass a pattern for those to read, or {folder + '*'!r} for all"
        )
