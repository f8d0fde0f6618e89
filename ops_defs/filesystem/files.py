"""The one place where paths meet a file system. A path with a `scheme://` goes through fsspec."""

from __future__ import annotations

import errno
import io
import os
import shutil
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from stat import S_ISDIR, S_ISREG
from typing import Any

from graphdsl.ops_defs import errors
from graphdsl.ops_defs.filesystem import patterns, remote
from graphdsl.ops_defs.filesystem.drafts import LocalDraft, RemoteDraft
from graphdsl.ops_defs.filesystem.failures import StoreError, reaching
from graphdsl.ops_defs.filesystem.names import display_path as display_path
from graphdsl.ops_defs.filesystem.names import draft_name, has_query
from graphdsl.ops_defs.filesystem.names import is_remote as is_remote
from graphdsl.ops_defs.filesystem.names import join as join
from graphdsl.ops_defs.filesystem.stores import Stat as Stat

_NO_SUCH_PATH = (errno.ENOENT, errno.ENOTDIR, errno.ENAMETOOLONG, errno.ELOOP, errno.EINVAL)
_REQUESTS_AT_ONCE = 16


class File(io.RawIOBase):
    """An open binary file that raises only `OpError`s, and closes when it is dropped."""

    def __init__(self, path: bytes, inner: Any, *, writes: bool = False) -> None:
        self._path = path
        self._inner = inner
        self._writes = writes
        self._seeking = threading.Lock()

    def readable(self) -> bool:
        return not self._writes

    def writable(self) -> bool:
        return self._writes

    def seekable(self) -> bool:
        return bool(self._inner.seekable())

    def readinto(self, target: Any) -> int:
        with reaching(self._path):
            return int(self._inner.readinto(target) or 0)

    def readall(self) -> bytes:
        with reaching(self._path):
            return bytes(self._inner.read())

    def read_range(self, start: int, count: int) -> bytes:
        """`count` bytes from `start`, or fewer at the end. Several threads may call this at once.

        It keeps the position, and fetches no more of a remote file than is asked for.
        """
        with reaching(self._path):
            if isinstance(self._inner, remote.RemoteFile):
                return self._inner.read_range(start, count)
            pieces, end = [], min(start + count, os.fstat(self._inner.fileno()).st_size)
            while start < end and (piece := self._read_at(start, end - start)):
                pieces.append(piece)
                start += len(piece)
            return b"".join(pieces)

    def read_ranges(self, ranges: Sequence[tuple[int, int]], target: memoryview) -> int:
        """Puts what `read_range` gives for each start and count end to end, and says how much.

        It stops at a range that is cut short. A remote file's ranges are fetched several at a time.
        """
        filled = 0
        with reaching(self._path):
            if isinstance(self._inner, remote.RemoteFile):
                from concurrent.futures import ThreadPoolExecutor

                with ThreadPoolExecutor(_REQUESTS_AT_ONCE) as pool:
                    pieces = list(pool.map(lambda each: self.read_range(*each), ranges))
                for piece, (_, count) in zip(pieces, ranges, strict=True):
                    target[filled : (filled := filled + len(piece))] = piece
                    if len(piece) < count:
                        break
                return filled
            with self._seeking:
                position = self._inner.tell()
                for start, count in ranges:
                    self._inner.seek(start)
                    filled += (found := self._inner.readinto(target[filled : filled + count]))
                    if found < count:
                        break
                self._inner.seek(position)
        return filled

    def _read_at(self, start: int, count: int) -> bytes:
        if hasattr(os, "pread"):
            return os.pread(self._inner.fileno(), count, start)
        with self._seeking:  # Windows
            position = self._inner.tell()
            try:
                self._inner.seek(start)
                return bytes(self._inner.read(count))
            finally:
                self._inner.seek(position)

    def write(self, data: Any) -> int:
        with reaching(self._path):
            return int(self._inner.write(data))

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        with reaching(self._path):
            return int(self._inner.seek(offset, whence))

    def close(self) -> None:
        super().close()
        if not self._writes:  # `written_whole` ends its own file
            self._inner.close()


def open_file(path: bytes) -> File:
    """Opens a file to read. A local one is unbuffered, and a remote one outlasts passing faults."""
    with reaching(path):
        return File(path, remote.RemoteFile(path) if is_remote(path) else io.FileIO(path))


def read_file(path: bytes) -> bytes:
    """A whole file. It stands for one element, so its failure is no `StoreError`."""
    try:
        with open_file(path) as file:
            return file.readall()
    except StoreError as error:
        plain = next(kind for kind in type(error).__bases__ if kind is not StoreError)
        raise plain(error.message) from None


def stat(path: bytes) -> Stat:
    """The size and version of a file. Only a path that is surely absent is `NOT_FOUND`."""
    if is_remote(path):
        return remote.ask(path, lambda location: location.stat())
    with reaching(path):
        try:
            found = os.stat(path)
        except OSError as error:
            if error.errno in _NO_SUCH_PATH:
                raise FileNotFoundError(error.errno, error.strerror) from None
            raise
    if not S_ISREG(found.st_mode):
        return Stat(None, None, S_ISDIR(found.st_mode))
    return Stat(found.st_size, str(found.st_mtime_ns))


def _stat_if_any(path: bytes) -> Stat | None:
    try:
        return stat(path)
    except errors.NotFoundError:
        return None


def _stat_unless_pattern(path: bytes) -> Stat | None:
    """A store may refuse a name with a star. Matching it as a pattern meets any real refusal."""
    try:
        return _stat_if_any(path)
    except (errors.PermissionDeniedError, errors.InvalidArgumentError):
        if is_remote(path) and b"*" in path:
            return None
        raise


def append_to_file(path: bytes, data: bytes) -> None:
    """Adds to a local file, or makes it."""
    with reaching(path), open(path, "ab") as file:
        file.write(data)


def exists(path: bytes) -> bool:
    """Whether a file or a folder has exactly this path. A refusal to say is an error."""
    return _stat_unless_pattern(path) is not None


def is_folder(path: bytes) -> bool:
    found = _stat_unless_pattern(path)
    return found is not None and found.is_folder


def size_of(path: bytes) -> int | None:
    """The bytes of a file, or None if it is missing or `stat` does not know."""
    found = _stat_if_any(path)
    return None if found is None else found.size


def names_in(folder: bytes) -> list[bytes]:
    """What a folder holds; nothing, if it is missing or is a file."""
    if is_remote(folder):
        with suppress(errors.NotFoundError):
            return list(map(os.fsencode, remote.ask(folder, lambda location: location.names())))
        return []
    with reaching(folder), suppress(FileNotFoundError, NotADirectoryError):
        return os.listdir(folder)
    return []


def matching_files(pattern: bytes) -> list[bytes]:
    """The sorted paths of the files and folders that match; `patterns` gives the rules.

    A folder that might hold a match and cannot be read is an error.
    """
    if has_query(pattern) or not patterns.has_wildcard(pattern):
        return [pattern] if _stat_if_any(pattern) else []
    start, parts, separator = patterns.split(pattern)
    paths = [start or (b"." + separator if patterns.has_wildcard(parts[0]) else b"")]
    for depth, part in enumerate(parts):
        folders = [path + separator for path in paths if _may_hold_data(path)] if depth else paths
        if patterns.has_wildcard(part):
            matches = patterns.name_matcher(part)
            paths = [at + name for at in folders for name in names_in(at) if matches(name)]
        else:
            paths = [folder + part for folder in folders]
    return sorted(paths if patterns.has_wildcard(parts[-1]) else filter(_stat_if_any, paths))


def _may_hold_data(folder: bytes) -> bool:
    """The top of a disk has a folder of the system's, which users may not read."""
    return not folder.endswith(b"/lost+found") or os.access(folder, os.R_OK)


@contextmanager
def written_whole(path: bytes) -> Iterator[File]:
    """A file to write, which takes the place of `path` only if the block ends without an error.

    Missing folders are made. A killed process leaves at most a hidden `.partial` file beside it.
    """
    with reaching(path):
        draft = RemoteDraft(path) if is_remote(path) else LocalDraft(path)
    try:
        with File(path, draft.file, writes=True) as file:
            yield file
        with reaching(path):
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
    `.partial` folder, which goes with all that a killed writer left in it. All earlier files go
    before the first new one comes, so a stop in between leaves a gap and never a mix. The folder
    then stays, with the files that are missing.
    """
    drafts_folder = join(os.path.dirname(paths[0]), os.fsencode(draft_name()))
    drafts = [join(drafts_folder, os.path.basename(path)) for path in paths]
    for path in paths:
        if is_remote(path):
            remote.ask(path, lambda location: location.expect_writable())
        elif is_folder(path):
            raise errors.FailedPreconditionError(f"{display_path(path)}: Is a directory")
    with reaching(paths[0]):
        if not is_remote(drafts_folder):
            os.makedirs(drafts_folder)
    try:
        yield drafts
    except BaseException:
        with suppress(Exception):
            _remove_drafts(drafts_folder, drafts)
        raise
    try:
        for path in paths if len(paths) > 1 else ():
            _remove(path)
        for draft, path in zip(drafts, paths, strict=True):
            _move(draft, path)
    except errors.OpError as error:
        fix = f"write again, or move the files in {display_path(drafts_folder)} up by one folder"
        raise type(error)(f"{error.message}; {fix}") from None
    with suppress(Exception):
        _remove_drafts(drafts_folder, drafts)


def _remove(path: bytes) -> None:
    if not is_remote(path):
        with reaching(path), suppress(FileNotFoundError):
            os.remove(path)
        return
    with suppress(errors.NotFoundError):
        remote.ask(path, lambda location: location.system.rm_file(location.inner))


def _move(source: bytes, target: bytes) -> None:
    if is_remote(target):
        remote.ask(target, lambda location: location.take_from(remote.locate(source).inner))
        return
    with reaching(target):
        os.replace(source, target)


def _remove_drafts(folder: bytes, drafts: Sequence[bytes]) -> None:
    if not is_remote(folder):
        shutil.rmtree(folder)
        return
    known = [os.fsdecode(os.path.basename(draft)) for draft in drafts]
    remote.ask(folder, lambda location: location.remove_folder(known))
