"""Local copies of remote files, for libraries that open a path themselves."""

from __future__ import annotations

import os
import shutil
import tempfile
import weakref

from graphdsl.ops_defs.filesystem import files
from graphdsl.ops_defs.filesystem.names import has_query

_PIECE_BYTES = 1 << 22


class LocalCopy:
    """`path` names the file on this machine for as long as this object lives."""

    def __init__(self, original: bytes) -> None:
        self.path = self._original = original
        if not files.is_remote(original):
            return
        folder = os.fsencode(tempfile.mkdtemp(prefix="graphdsl-"))
        weakref.finalize(self, _remove, folder, os.getpid())
        self.path = os.path.join(folder, b"copy")
        _copy(original, self.path)

    def add_sibling(self, suffix: bytes) -> None:
        """Also copies the file whose name is the original's and `suffix`, if there is one."""
        path, mark, query = self._original, b"", b""
        if has_query(path):
            path, mark, query = path.partition(b"?")
        if files.exists(sibling := path + suffix + mark + query):
            _copy(sibling, self.path + suffix)


def _copy(original: bytes, path: bytes) -> None:
    with files.open_file(original) as source, files.written_whole(path) as target:
        shutil.copyfileobj(source, target, _PIECE_BYTES)


def _remove(folder: bytes, owner: int) -> None:
    if os.getpid() == owner:  # a forked worker must leave its parent's copy
        shutil.rmtree(folder, ignore_errors=True)
