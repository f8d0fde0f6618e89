"""Ops that read, write and find whole files."""

from __future__ import annotations

from graphdsl.executor.origins import Origins
from graphdsl.executor.plan.runtime import Runtime
from graphdsl.executor.registry import kernel
from graphdsl.ops_defs.filesystem import files
from graphdsl.ops_defs.shapes import Shape
from graphdsl.ops_defs.strings import Strings
from graphdsl.ops_defs.tensors import Tensor, scalar


def _sharded(basename: Strings, shard: bytes, num_shards: Tensor) -> Strings:
    parts = scalar(basename, "basename"), shard, scalar(num_shards, "num_shards")
    return Strings.scalar(b"%s-%s-of-%05d" % parts)


@kernel("ShardedFilename")
def _sharded_filename(basename: Strings, shard: Tensor, num_shards: Tensor) -> Strings:
    return _sharded(basename, b"%05d" % scalar(shard, "shard"), num_shards)


@kernel("ShardedFilespec")
def _sharded_filespec(basename: Strings, num_shards: Tensor) -> Strings:
    return _sharded(basename, b"?????", num_shards)


@kernel("ReadFile")
def read_file(filename: Strings, *, runtime: Runtime) -> Strings:
    content = files.read_file(path := scalar(filename, "filename"))
    Origins.of(runtime.resources).remember_file(content, path)
    return Strings.scalar(content)


@kernel("WriteFile")
def write_file(filename: Strings, contents: Strings) -> None:
    data = scalar(contents, "contents")
    with files.written_whole(scalar(filename, "filename")) as file:
        file.write(data)


def listed_paths(paths: Strings, what: str) -> list[bytes]:
    """The paths or patterns in a scalar or a vector."""
    Shape(paths.shape).with_rank_between(0, 1, what)
    return paths.items()


@kernel("MatchingFiles")
def matching_files(pattern: Strings) -> Strings:
    patterns = listed_paths(pattern, "pattern")
    return Strings.of(sorted(path for each in patterns for path in files.matching_files(each)))
