"""A file that is being written, and takes its place only once it is whole."""

from __future__ import annotations

import errno
import io
import os
import stat
import tempfile
from contextlib import suppress

from graphdsl.ops_defs.filesystem import remote
from graphdsl.ops_defs.filesystem.names import draft_name


class LocalDraft:
    """A temporary sibling. A device or a pipe cannot be replaced, so it is written in place."""

    def __init__(self, path: bytes) -> None:
        name = os.fsdecode(path)
        self._draft: str | None = None
        self._mode: int | None = None
        with suppress(FileNotFoundError):
            self._mode = os.stat(name).st_mode
        is_special = self._mode is not None and not stat.S_ISREG(self._mode)
        if is_special or not os.path.basename(name):
            self.file = io.BufferedWriter(io.FileIO(name, "w"))
            return
        if self._mode is not None and not os.access(name, os.W_OK):
            raise PermissionError(errno.EACCES, os.strerror(errno.EACCES))
        self._target = os.path.realpath(name)  # a link stays a link
        folder = os.path.dirname(self._target)
        os.makedirs(folder, exist_ok=True)
        self._draft = os.path.join(folder, draft_name())
        self.file = io.BufferedWriter(io.FileIO(self._draft, "x"))
        if self._mode is not None:
            with suppress(PermissionError):  # some mounts have no modes
                os.chmod(self._draft, stat.S_IMODE(self._mode))

    def publish(self) -> None:
        if self._draft is None:
            self.file.close()
            return
        self.file.flush()
        os.fsync(self.file.fileno())
        self.file.close()
        os.replace(self._draft, self._target)

    def remove(self) -> None:
        if self._draft is not None:
            os.remove(self._draft)


class RemoteDraft:
    """A temporary file on this machine, so that an upload that fails can be made again."""

    def __init__(self, path: bytes) -> None:
        self._path = path
        remote.ask(path, lambda location: location.expect_writable())
        descriptor, self._draft = tempfile.mkstemp(prefix="graphdsl-", suffix=".partial")
        self.file = io.BufferedWriter(io.FileIO(descriptor, "w"))

    def publish(self) -> None:
        self.file.close()
        remote.ask(self._path, lambda location: location.upload(self._draft))
        self.remove()

    def remove(self) -> None:
        os.remove(self._draft)
