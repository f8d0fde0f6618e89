"""Sets of files that are named as in `train-00002-of-00008.gz`."""

from __future__ import annotations

import os
import re
from collections import defaultdict
from collections.abc import Sequence
from itertools import islice
from typing import NamedTuple

from graphdsl.ops_defs import errors
from graphdsl.ops_defs.filesystem import files, patterns

_SHARD = re.compile(rb"(.*?)(?<!\d)(\d{1,6})([-_]of[-_])(\d{1,6})(?!\d)([^/]*)", re.DOTALL)
_COUNTED = re.compile(rb"(.*[^/])@0*([1-9]\d{0,5})((?:[.?][^/]*)?)", re.DOTALL)
_EXTENSIONS = re.compile(rb"(?<=[^/])(?:\.[A-Za-z][A-Za-z0-9]*)*\Z")
_SHOWN = 3  # of the missing shards


class Shard(NamedTuple):
    """The parts of a shard's path, with the numbers as they are written."""

    stem: bytes
    number: bytes
    joint: bytes
    total: bytes
    suffix: bytes

    @classmethod
    def of(cls, path: bytes) -> Shard | None:
        found = _SHARD.fullmatch(path)
        return cls(*found.groups()) if found else None

    @property
    def path(self) -> bytes:
        return b"".join(self)


def split_extensions(path: bytes) -> tuple[bytes, bytes]:
    """`train.tfrecord.gz` gives `train` and `.tfrecord.gz`."""
    stem = _EXTENSIONS.sub(b"", path, count=1)
    return stem, path[len(stem) :]


def shard_paths(stem: bytes, count: int, suffix: bytes) -> list[bytes]:
    return [b"%s-%05d-of-%05d%s" % (stem, number, count, suffix) for number in range(count)]


def _readings(path: bytes) -> list[tuple[bytes, int, bytes]]:
    """The numbers of `a.rec@2` stand in the place of the `@`, or where our writer puts them."""
    if not (found := _COUNTED.fullmatch(path)):
        return []
    name, count, suffix = found[1], int(found[2]), found[3]
    stem, extensions = split_extensions(name)
    return list(dict.fromkeys([(name, count, suffix), (stem, count, extensions + suffix)]))


def patterns_for(path: bytes) -> list[bytes]:
    """Patterns for the shards of a `NAME@N` whose name is itself a pattern."""
    return [b"%s-[0-9]*-of-%05d%s" % reading for reading in _readings(path)]


def counted_shards(path: bytes) -> list[bytes]:
    """The files that `NAME@N` stands for, if any is there. No folder is listed."""
    for reading in _readings(path):
        paths = shard_paths(*reading)
        if any(map(files.exists, [*paths[:_SHOWN], paths[-1]])):
            absent = (each for each in paths if not files.exists(each))
            _expect_none_missing(list(islice(absent, _SHOWN + 1)), len(paths))
            return paths
    return []


def expect_whole_sets(paths: Sequence[bytes], pattern: bytes) -> None:
    """Refuses two sets of one name, and a set that lacks a file whose name `pattern` matches."""
    sets = defaultdict(list)
    for shard in filter(None, map(Shard.of, paths)):
        sets[shard.stem].append(shard)
    matches = patterns.name_matcher(pattern)
    for shards in sets.values():
        first, count = shards[0], int(shards[0].total)
        by_number: dict[int, Shard] = {}
        for shard in shards:
            twin = by_number.setdefault(int(shard.number), shard)
            if twin is not shard or int(shard.total) != count:
                one, other = (first if twin is shard else twin).path, shard.path
                raise errors.InvalidArgumentError(
                    f"{files.display_path(one)} and {files.display_path(other)} belong to two sets "
                    "of shards, so records may come twice; remove the older set, narrow the "
                    "pattern, or pass a list of the files if both are meant"
                )
        start = int(count in by_number and 0 not in by_number)  # some writers count from 1
        width = min(len(shard.number) for shard in shards)
        numbers = (each for each in range(start, start + count) if each not in by_number)
        absent = (first._replace(number=b"%0*d" % (width, each)).path for each in numbers)
        wanted = (path for path in absent if matches(os.path.basename(path)))
        _expect_none_missing(list(islice(wanted, _SHOWN + 1)), count)


def _expect_none_missing(missing: Sequence[bytes], count: int) -> None:
    if missing:
        shown = ", ".join(map(files.display_path, missing[:_SHOWN]))
        more = " and more" if len(missing) > _SHOWN else ""
        raise errors.NotFoundError(
            f"{shown}{more}: missing from a set of {count} shards; copy or write the set again, "
            "or pass a list of the files that are there if a part is meant"
        )
