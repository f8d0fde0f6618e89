"""A path on one of fsspec's file systems. Each method is one try; `retries` repeats it."""

from __future__ import annotations

import errno
import io
import os
from contextlib import suppress
from typing import Any, NamedTuple, Protocol

from graphdsl.ops_defs import errors
from graphdsl.ops_defs.filesystem.names import display_path, draft_name

# These have no folders, and an upload appears whole or not at all. Each has its extra of fsspec.
_OBJECT_STORES = {
    "gs": "gcs",
    "gcs": "gcs",
    "s3": "s3",
    "s3a": "s3",
    "az": "abfs",
    "abfs": "abfs",
    "abfss": "abfs",
}
_FSSPEC_EXTRAS = {**_OBJECT_STORES, "http": "http", "https": "http"}
# What file systems call a file's version, the most exact first.
_VERSION_KEYS = ("ETag", "etag", "generation", "mtime", "LastModified", "last_modified", "created")


class Stat(NamedTuple):
    """What is known of a file without reading it.

    Attributes:
        size: its bytes; None for a folder or a pipe, or where a server does not say.
        version: a text that changes when the file is written again, if the store has one.
    """

    size: int | None
    version: str | None
    is_folder: bool = False


class Connection(Protocol):
    """One thread's way to the bytes of a file, as it was when `stat` was taken."""

    stat: Stat

    def fetch(self, start: int, count: int) -> bytes:
        """Up to `count` bytes; none at the end."""

    def close(self) -> None: ...


class Location:
    """No name is ever taken for a pattern, as fsspec's `mv`, `copy` and `rm` would take it."""

    def __init__(self, path: bytes) -> None:
        name = display_path(path)
        scheme = name.partition("://")[0].rpartition("::")[2]
        extra = _FSSPEC_EXTRAS.get(scheme)
        install = f"pip install 'fsspec[{extra}]'" if extra else "pip install 'fsspec'"
        try:
            from fsspec.core import url_to_fs  # type: ignore[import-untyped]
        except ImportError:
            raise errors.UnimplementedError(
                f"{name}: a path with a scheme needs fsspec; run `{install}`"
            ) from None
        try:
            self.system, self.inner = url_to_fs(os.fsdecode(path))
        except (ImportError, ValueError) as error:
            fix = f"; run `{install}`" if isinstance(error, ImportError) and extra else ""
            raise errors.UnimplementedError(
                f"{name}: fsspec cannot serve it: {error}{fix}"
            ) from None
        self.system.invalidate_cache()  # other processes write files too
        self.path = path
        self._has_folders = scheme not in _OBJECT_STORES

    def stat(self) -> Stat:
        return _stat_of(self.system.info(self.inner))

    def names(self) -> list[str]:
        paths = {path.rstrip("/") for path in self.system.ls(self.inner, detail=False)}
        # Listing a file gives the file itself.
        return [path.rpartition("/")[2] for path in paths - {self.inner.rstrip("/")}]

    def connect(self) -> Connection:
        return _OpenFile(self.system, self.inner)

    def expect_writable(self) -> None:
        if b"::" in self.path.partition(b"://")[0]:
            raise errors.UnimplementedError(
                f"{display_path(self.path)}: a URL chained with `::` can only be read; "
                "write to the store's own URL"
            )
        with suppress(PermissionError):  # a writer may lack the right to list
            if self.system.isdir(self.inner):
                raise IsADirectoryError(errno.EISDIR, os.strerror(errno.EISDIR))

    def upload(self, local: str) -> None:
        """Puts a local file here, whole or not at all."""
        if not self._has_folders:  # and `makedirs` would make the bucket
            self.system.put_file(local, self.inner)
            return
        folder = self.inner.rpartition("/")[0]
        draft = f"{folder}/{draft_name()}"
        self.system.makedirs(folder, exist_ok=True)
        try:
            self.system.put_file(local, draft)
            self.take_from(draft)
        finally:
            with suppress(Exception):
                self.system.rm_file(draft)

    def take_from(self, source: str) -> None:
        """Renames a file of this file system to here, or copies it where there is no renaming."""
        from fsspec import AbstractFileSystem  # type: ignore[import-untyped]

        if self._has_folders and type(self.system).mv is not AbstractFileSystem.mv:
            self.system.mv(source, self.inner)
        else:
            self.system.cp_file(source, self.inner)

    def remove_folder(self, known: list[str]) -> None:
        """Removes a folder of files. The `known` ones go even if it may not be listed."""
        with suppress(PermissionError):
            known = self.names()
        for name in known:
            self.system.rm_file(f"{self.inner}/{name}")
        if self._has_folders:
            self.system.rmdir(self.inner)


def _stat_of(info: dict[str, Any]) -> Stat:
    if info["type"] == "directory":
        return Stat(None, None, is_folder=True)
    version = next((str(info[key]) for key in _VERSION_KEYS if info.get(key)), None)
    return Stat(info.get("size"), version)


class _OpenFile:
    def __init__(self, system: Any, inner: str) -> None:
        file = system.open(inner, "rb", cache_type="none")  # or it would fetch tens of megabytes
        self.stat = _stat_of(getattr(file, "details", None) or system.info(inner))
        # The memory file system gives all its readers one object, and so one position.
        self._file = io.BytesIO(file.getvalue()) if isinstance(file, io.BytesIO) else file

    def fetch(self, start: int, count: int) -> bytes:
        if self._file.tell() != start:
            self._file.seek(start)
        return bytes(self._file.read(count))

    def close(self) -> None:
        self._file.close()
