"""How paths and URLs are spelled. Nothing here touches a file."""

from __future__ import annotations

import os
import posixpath
import re
from typing import AnyStr

# fsspec chains file systems with `::`, as in `simplecache::s3://`.
SCHEME = re.compile(rb"(?:\w+::)*[A-Za-z][A-Za-z0-9+.-]+://")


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


def draft_name() -> str:
    return f".{os.urandom(8).hex()}.partial"
