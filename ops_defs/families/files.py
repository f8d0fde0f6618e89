"""Ops that read, write, find and name whole files."""

from __future__ import annotations

from graphdsl.ops_defs.context import RuleContext
from graphdsl.ops_defs.declaration import Effect, op
from graphdsl.ops_defs.dtypes import INT32, STRING
from graphdsl.ops_defs.shapes import SCALAR, VECTOR, Shape
from graphdsl.ops_defs.traits import Folds, ListsFiles, ReadsFiles, WritesFiles


@op(
    "ReadFile",
    inputs={"filename": STRING},
    outputs={"contents": STRING},
    effect=Effect.READS_FILE,
    traits=[ReadsFiles("filename")],
    builder="io.read_file",
)
def read_file(c: RuleContext) -> Shape:
    """All bytes of a file, as one string."""
    return c.expect_rank("filename", 0)


@op(
    "WriteFile",
    inputs={"filename": STRING, "contents": STRING},
    effect=Effect.MUTATES,
    traits=[WritesFiles("filename")],
    builder="io.write_file",
)
def write_file(c: RuleContext) -> None:
    """Writes a file, whole or not at all, in place of any earlier one. It makes missing folders."""
    c.expect_scalars("filename", "contents")


@op(
    "MatchingFiles",
    inputs={"pattern": STRING},
    outputs={"filenames": STRING},
    effect=Effect.READS_FILE,
    traits=[ListsFiles("pattern")],
    builder="io.matching_files",
)
def matching_files(c: RuleContext) -> Shape:
    """The sorted paths of the files and folders that match one or more patterns.

    Within one name, `*` is any run of characters, `?` is one, and `[a-c]` is one of a set.
    """
    c.expect_rank_between("pattern", 0, 1)
    return VECTOR


@op(
    "ShardedFilename",
    inputs={"basename": STRING, "shard": INT32, "num_shards": INT32},
    outputs={"filename": STRING},
    traits=[Folds],
    builder="io.sharded_filename",
    doc="The name of one shard, such as `rides-00002-of-00010`.",
)
@op(
    "ShardedFilespec",
    inputs={"basename": STRING, "num_shards": INT32},
    outputs={"filename": STRING},
    traits=[Folds],
    builder="io.sharded_filespec",
    doc="The pattern that matches all shards, such as `rides-?????-of-00010`.",
)
def sharded_name(c: RuleContext) -> Shape:
    c.expect_scalars("basename", "shard", "num_shards")
    return SCALAR
