"""The names and the compression of the files that a writer makes."""

from __future__ import annotations

import os
import re
from numbers import Integral

from graphdsl.building.hints import Text
from graphdsl.data import shard_names
from graphdsl.data.paths import OnePath
from graphdsl.ops_defs import errors
from graphdsl.ops_defs.families.datasets.files import check_compression
from graphdsl.ops_defs.filesystem import files
from graphdsl.ops_defs.filesystem.names import user_path
from graphdsl.ops_defs.limits import MAX_LIST_LENGTH
from graphdsl.ops_defs.tensors import to_bytes


def target_path(path: OnePath) -> bytes:
    target = user_path(path, "the path to write first")
    if not os.path.basename(target):
        raise errors.InvalidArgumentError(
            f"{errors.quote(target)} names no file; add a name, as in 'out/train.tfrecord'"
        )
    return target


def compression_for(path: bytes, compression_type: Text | None) -> bytes:
    if compression_type is None:
        return b"GZIP" if path.lower().endswith(b".gz") else b""
    compression = to_bytes(compression_type).upper()
    check_compression(compression)
    return compression


def check_count(name: str, count: object) -> None:
    if not isinstance(count, Integral) or isinstance(count, bool) or int(count) < 1:
        raise errors.InvalidArgumentError(
            f"{name} must be a whole number of 1 or more, found {count!r:.80}"
        )


def shard_paths(path: bytes, shards: int) -> list[bytes]:
    """`train.tfrecord.gz` gives `train-00000-of-00004.tfrecord.gz` and the rest."""
    check_count("shards", shards)
    if shards > MAX_LIST_LENGTH:
        raise errors.ResourceExhaustedError(
            f"shards may be at most {MAX_LIST_LENGTH:,}, found {shards:,}; write fewer files"
        )
    stem, suffixes = shard_names.split_extensions(path)
    _refuse_other_set(stem, suffixes, shards)
    return shard_names.shard_paths(stem, shards, suffixes)


def _refuse_other_set(stem: bytes, suffixes: bytes, shards: int) -> None:
    """Raises if shards of another count exist, since a pattern would read both sets."""
    folder, name = os.path.split(stem)
    shard_name = re.compile(rb"%s-\d{5,}-of-(\d{5,})%s" % (re.escape(name), re.escape(suffixes)))
    try:
        names = files.names_in(folder or b".")
    except errors.PermissionDeniedError:  # writing needs no right to list
        return
    for found in map(shard_name.fullmatch, names):
        if found and int(found[1]) != shards:
            raise errors.AlreadyExistsError(
                f"{files.display_path(files.join(folder, found[0]))} is one of {int(found[1])} "
                f"earlier shards, which {shards} new ones would not replace; "
                "remove them, or choose another name"
            )
