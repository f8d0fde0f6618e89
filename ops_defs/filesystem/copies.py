"""Local copies of remote files, for libraries that open a path themselves."""

from __future__ import annotations

import os
import shutil
import tempfile
import weakref

from graphdsl.ops_defs.filesystem import files

_PIECE_BYTES = 1 << 22


class LocalCopy:
    """`path` names the file on this machine for as long as this object lives."""

    def __init__(self, original: bytes) -> None:
        self.path = original
        if not files.is_remote(original):
            return
        with files.open_file(original) as source:
            folder = os.fsencode(tempfile.mkdtemp(prefix="graphdsl-"))
            weakref.finalize(self, _remove, folder, os.getpid())
            self.path = os.path.join(folder, b"copy")
            with files.written_whole(self.path) as target:
                shutil.copyfileobj(source, target, _PIECE_BYTES)


def _remove(folder: bytes, owner: int) -> None:
    if os.getpid() == owner:  # a forked worker must leave its parent's copy
        shutil.rmtree(folder, ignore_errors=True)
