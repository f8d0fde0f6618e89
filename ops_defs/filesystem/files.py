"""The one place where paths meet a file system. A path with a `scheme://` goes through fsspec."""

from __future__ import annotations

import errno
import io
import os
import re
import shutil
import stat
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import Any

from graphdsl.ops_defs import errors
from graphdsl.ops_defs.filesystem import patterns, web

_SCHEME = re.compile(rb"[A-Za-z][A-Za-z0-9+.-]+://")
_URL_WITH_QUERY = re.compile(rb"https?://.*\?")
_FSSPEC_EXTRAS = {
    "gs": "gcs",
    "gcs": "gcs",
    "s3": "s3",
    "s3a": "s3",
    "az": "abfs",
    "abfs": "abfs",
    "http": "http",
    "https": "http",
}
_EXHAUSTED = {errno.ENOSPC, errno.EDQUOT, errno.EFBIG, errno.EMFILE, errno.ENFILE, errno.ENOMEM}


def display_path(path: bytes) -> str:
    return path.decode(errors="backslashreplace")


def is_remote(path: bytes) -> bool:
    return _SCHEME.match(path) is not None


@contextmanager
def _reaching(path: bytes) -> Iterator[None]:
    """Turns whatever a file system raises into an `OpError` that names the path."""
    if b"\0" in path:
        raise errors.InvalidArgumentError(f"the path {errors.quote(path)} holds a NUL byte")
    name = display_path(path)
    try:
        yield
    except errors.OpError:
        raise
    except MemoryError:
        raise errors.ResourceExhaustedError(f"{name}: the file does not fit in memory") from None
    except Exception as error:
        if is_remote(path):
            raise _remote_error(error, name) from None
        if isinstance(error, OSError):
            raise _os_error(error, name) from None
        raise


def _os_error(error: OSError, name: str) -> errors.OpError:
    if error.errno in _EXHAUSTED:
        return errors.ResourceExhaustedError(f"{name}: {error.strerror}")
    return errors.from_os_error(error, name)


def _remote_error(error: Exception, name: str) -> errors.OpError:
    """Each of fsspec's file systems lets its own client's exceptions through."""
    if isinstance(error, FileNotFoundError):
        # Over HTTP, fsspec calls every failure a missing file, and gives the real one as its cause.
        cause = error.__cause__
        if not isinstance(cause, Exception) or not name.startswith("http"):
            return errors.NotFoundError(f"{name}: No such file or directory")
        error = cause
    if isinstance(error, NotImplementedError):
        return errors.UnimplementedError(f"{name}: this file system does not support the operation")
    by_http_status: dict[object, type[errors.OpError]] = {
        401: errors.UnauthenticatedError,
        403: errors.PermissionDeniedError,
        404: errors.NotFoundError,
    }
    if kind := by_http_status.get(getattr(error, "status", None)):
        return kind(f"{name}: {error}")
    if isinstance(error, OSError):
        known = _os_error(error, name)
        if not isinstance(known, errors.UnknownError):
            return known
    return errors.UnavailableError(f"{name}: {type(error).__name__}: {error}")


def _file_system(path: bytes) -> tuple[Any, str]:
    """fsspec's file system for a path, and the path as that spells it."""
    name = display_path(path)
    extra = _FSSPEC_EXTRAS.get(name.partition(":")[0])
    install = f"pip install 'fsspec[{extra}]'" if extra else "pip install 'fsspec'"
    try:
        from fsspec.core import url_to_fs  # type: ignore[import-untyped]
    except ImportError:
        raise errors.UnimplementedError(
            f"{name}: a path with a scheme needs fsspec; run `{install}`"
        ) from None
    try:
        system, inner = url_to_fs(os.fsdecode(path))
    except (ImportError, ValueError) as error:
        fix = f"; run `{install}`" if isinstance(error, ImportError) and extra else ""
        raise errors.UnimplementedError(f"{name}: fsspec cannot serve it: {error}{fix}") from None
    system.invalidate_cache()  # other processes write files too
    return system, inner


class File(io.RawIOBase):
    """An open binary file that raises only `OpError`s, and closes when it is dropped."""

    def __init__(self, path: bytes, inner: Any, *, writes: bool = False) -> None:
        self._path = path
        self._inner = inner
        self._writes = writes

    def readable(self) -> bool:
        return not self._writes

    def writable(self) -> bool:
        return self._writes

    def seekable(self) -> bool:
        return bool(self._inner.seekable())

    def readinto(self, target: Any) -> int:
        with _reaching(self._path):
            return int(self._inner.readinto(target) or 0)

    def readall(self) -> bytes:
        with _reaching(self._path):
            return bytes(self._inner.read())

    def write(self, data: Any) -> int:
        with _reaching(self._path):
            return int(self._inner.write(data))

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        with _reaching(self._path):
            return int(self._inner.seek(offset, whence))

    def close(self) -> None:
        super().close()
        if not self._writes:  # `written_whole` ends its own file
            self._inner.close()


def open_file(path: bytes) -> File:
    """Opens a file to read. A local one is unbuffered."""
    with _reaching(path):
        if not is_remote(path):
            return File(path, io.FileIO(path))
        system, inner = _file_system(path)
        file = web.open_url(system, inner) if web.is_web(path) else system.open(inner, "rb")
        # The memory file system gives all its readers one object, and so one position.
        return File(path, io.BytesIO(file.getvalue()) if isinstance(file, io.BytesIO) else file)


def read_file(path: bytes) -> bytes:
    with open_file(path) as file:
        return file.readall()


def exists(path: bytes) -> bool:
    """Whether a file or a folder has exactly this path."""
    with _reaching(path):
        if not is_remote(path):
            return os.path.exists(path)
        system, inner = _file_system(path)
        return bool(system.exists(inner))


def is_folder(path: bytes) -> bool:
    with _reaching(path):
        if not is_remote(path):
            return os.path.isdir(path)
        system, inner = _file_system(path)
        return web.is_folder(system, inner) if web.is_web(path) else bool(system.isdir(inner))


def size_of(path: bytes) -> int | None:
    """The bytes of a file, or None for a pipe, or where a server does not say."""
    with _reaching(path):
        if not is_remote(path):
            return os.path.getsize(path) if os.path.isfile(path) else None
        system, inner = _file_system(path)
        size: int | None = system.size(inner)
        return size


def names_in(folder: bytes) -> list[bytes]:
    """What a folder holds; nothing, if it is missing, is a file or may not be read."""
    with _reaching(folder), suppress(FileNotFoundError, NotADirectoryError, PermissionError):
        if not is_remote(folder):
            return os.listdir(folder)
        system, inner = _file_system(folder)
        # Listing a file gives the file itself.
        paths = {path.rstrip("/") for path in system.ls(inner, detail=False)} - {inner.rstrip("/")}
        return [os.fsencode(path.rpartition("/")[2]) for path in paths]
    return []


def matching_files(pattern: bytes) -> list[bytes]:
    """The sorted paths of the files and folders that match; `patterns` gives the rules."""
    if _URL_WITH_QUERY.match(pattern) or not patterns.has_wildcard(pattern):
        return [pattern] if exists(pattern) else []
    root = _SCHEME.match(pattern) or re.match(rb"/", pattern)
    start = root[0] if root else b""
    parts = pattern[len(start) :].split(b"/")
    paths = [start or (b"./" if patterns.has_wildcard(parts[0]) else b"")]
    for depth, part in enumerate(parts):
        folders = [path + b"/" for path in paths] if depth else paths
        if patterns.has_wildcard(part):
            matches = patterns.name_matcher(part)
            paths = [at + name for at in folders for name in names_in(at) if matches(name)]
        else:
            paths = [folder + part for folder in folders]
    return sorted(paths if patterns.has_wildcard(parts[-1]) else filter(exists, paths))


@contextmanager
def written_whole(path: bytes) -> Iterator[File]:
    """A file to write, which takes the place of `path` only if the block ends without an error.

    Missing folders are made. A killed process leaves at most a hidden `.partial` file beside it.
    """
    with _reaching(path):
        draft = _RemoteDraft(path) if is_remote(path) else _LocalDraft(path)
    try:
        with File(path, draft.file, writes=True) as file:
            yield file
        with _reaching(path):
            draft.publish()
    except BaseException:
        # Tidying up must not hide the error that matters.
        with suppress(Exception):
            draft.file.close()
        with suppress(Exception):
            draft.remove()
        raise


@contextmanager
def written_together(paths: Sequence[bytes]) -> Iterator[list[bytes]]:
    """A draft's path for each of these files of one folder, which any process may write.

    The drafts take the files' places only if the block ends without an error. They lie in a hidden
    `.partial` folder, which goes with all that a killed writer left in it.
    """
    drafts_folder = os.path.join(os.path.dirname(paths[0]), os.fsencode(_draft_name()))
    drafts = [os.path.join(drafts_folder, os.path.basename(path)) for path in paths]
    for path in paths:
        if is_folder(path):
            raise errors.FailedPreconditionError(f"{display_path(path)}: Is a directory")
    with _reaching(paths[0]):
        if not is_remote(drafts_folder):
            os.makedirs(drafts_folder)
    try:
        yield drafts
        for draft, path in zip(drafts, paths, strict=True):
            _move(draft, path)
    finally:
        with suppress(Exception):
            _remove_folder(drafts_folder)


def _move(source: bytes, target: bytes) -> None:
    with _reaching(target):
        if not is_remote(target):
            os.replace(source, target)
            return
        system, inner = _file_system(source)
        system.mv(inner, _file_system(target)[1])


def _remove_folder(folder: bytes) -> None:
    if not is_remote(folder):
        shutil.rmtree(folder)
        return
    system, inner = _file_system(folder)
    system.rm(inner, recursive=True)


def _draft_name() -> str:
    return f".{os.urandom(8).hex()}.partial"


class _LocalDraft:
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
        self._draft = os.path.join(folder, _draft_name())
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


class _RemoteDraft:
    def __init__(self, path: bytes) -> None:
        self._system, self._target = _file_system(path)
        folder = self._target.rpartition("/")[0]
        self._system.makedirs(folder, exist_ok=True)
        self._draft = f"{folder}/{_draft_name()}"
        self.file = self._system.open(self._draft, "wb")

    def publish(self) -> None:
        self.file.close()
        if self._system.isdir(self._target):  # `mv` would move the draft into it
            raise IsADirectoryError(errno.EISDIR, os.strerror(errno.EISDIR))
        self._system.mv(self._draft, self._target)

    def remove(self) -> None:
        self._system.rm_file(self._draft)
