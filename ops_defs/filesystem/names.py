"""How paths and URLs are spelled. Nothing here touches a file."""

from __future__ import annotations

import os
import posixpath
import re
from typing import Any, AnyStr

from graphdsl.ops_defs.errors import InvalidArgumentError

# fsspec chains file systems with `::`, as in `simplecache::s3://`.
SCHEME = re.compile(rb"(?:\w+::)*[A-Za-z][A-Za-z0-9+.-]+://")
_FILE_NAME = re.compile(rb"[^\x00-\x1f<>]{1,4096}\.[A-Za-z]{3,4}")

ONE_PATH = (str, bytes, os.PathLike)


def user_path(path: Any, wanted: str = "a path") -> bytes:
    """A path that a user gave, with a leading `~` as the home folder."""
    if not isinstance(path, ONE_PATH):
        raise InvalidArgumentError(f"wanted {wanted}, found {path!r:.80}")
    return os.path.expanduser(os.fsencode(path))


def path_input(path: Any) -> Any:
    """`user_path` for an input of an op, which may be an operand too."""
    return user_path(path) if isinstance(path, ONE_PATH) else path


def display_path(path: bytes) -> str:
    return path.decode(errors="backslashreplace")


def is_remote(path: bytes) -> bool:
    return SCHEME.match(path) is not None


def is_web(path: bytes) -> bool:
    return path.startswith((b"http://", b"https://"))


def has_query(path: bytes) -> bool:
    return is_web(path) and b"?" in path


def join(folder: AnyStr, *names: AnyStr) -> AnyStr:
    """`os.path.join`, but a URL gets slashes on Windows too."""
    return (posixpath if is_remote(os.fsencode(folder)) else os.path).join(folder, *names)  # type: ignore[no-any-return]


def reading_fix(data: bytes) -> str | None:
    """What to tell one who gave a decoder a file's name in place of its bytes."""
    if _FILE_NAME.fullmatch(data):
        return "that looks like a file's name, so call ops.io.read_file on it first"
    return None


def draft_name() -> str:
    return f".{os.urandom(8).hex()}.partial"
