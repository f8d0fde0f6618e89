"""Tells whether a file still is what it was, without reading much of it."""

from __future__ import annotations

import hashlib
import os
from collections.abc import Callable, Sequence
from typing import NamedTuple, TypeVar

from graphdsl.ops_defs import errors
from graphdsl.ops_defs.filesystem import files

ItemT = TypeVar("ItemT")
ResultT = TypeVar("ResultT")

MISSING = -1  # as a size
_MATCHES = "matches:"

# States hold the digests, so these must never change. For local files, and then for remote ones:
_WHOLE_BYTES = (1 << 20, 1 << 16)
_SAMPLES = (32, 3)
_SAMPLE_BYTES = 1 << 12
_CHUNK_BYTES = 1 << 20
_REQUESTS_AT_ONCE = 16


class Stamp(NamedTuple):
    """A file at one moment, or the matches of a pattern.

    Attributes:
        size: None for a pipe or a folder, and where a server does not say. Of a
            pattern, the number of its matches.
        version: its time of change, or its store's tag.
        digest: `all:` and a hash of its bytes, or `some:` and a hash of samples; or else empty.
            Of a pattern, `matches:` and a hash of their paths.
    """

    path: str
    size: int | None
    version: str | None = None
    digest: str = ""

    @classmethod
    def of(cls, path: bytes) -> Stamp:
        try:
            found = files.stat(path)
        except errors.NotFoundError:
            return cls(os.fsdecode(path), MISSING)
        return cls(os.fsdecode(path), found.size, found.version)

    @classmethod
    def of_pattern(cls, pattern: bytes) -> Stamp:
        found = files.matching_files(pattern)
        digest = hashlib.sha256(b"\0".join(found)).hexdigest()[:16]
        return cls(os.fsdecode(pattern), len(found) or MISSING, None, _MATCHES + digest)

    @property
    def is_pattern(self) -> bool:
        return self.digest.startswith(_MATCHES)

    @property
    def name(self) -> str:
        return files.display_path(os.fsencode(self.path))

    @property
    def has_content(self) -> bool:
        return self.size not in (None, MISSING)

    def now(self) -> Stamp:
        return (Stamp.of_pattern if self.is_pattern else Stamp.of)(os.fsencode(self.path))

    def with_digest(self, *, whole: bool) -> Stamp:
        """It has none if the file has changed since, as the bytes of that moment are gone."""
        is_intact = self.has_content and self.now() == self
        return self._replace(digest=self._digest(whole)) if is_intact else self

    def change(self, *, trusts_samples: bool) -> str | None:
        """How the file differs now, if it does. Samples alone can miss an edit in place."""
        if self.is_pattern:
            return None if self.now() == self else "has other matches"
        if (now := self.now()).size != self.size:
            if MISSING in (now.size, self.size):
                return "is gone" if now.size == MISSING else "was missing"
            return f"had {self.size} bytes, and has {now.size}"
        is_whole = self.digest.startswith("all:")
        if self.digest and now._digest(is_whole) != self.digest:
            return "has other contents"
        is_vouched = is_whole or (trusts_samples and self.digest)
        return None if is_vouched or now.version == self.version else "was written again"

    def _digest(self, whole: bool) -> str:
        path, size, digest = os.fsencode(self.path), self.size or 0, hashlib.sha256()
        is_remote = files.is_remote(path)
        if whole := whole or size <= _WHOLE_BYTES[is_remote]:
            starts, length = range(0, size, _CHUNK_BYTES), _CHUNK_BYTES
        else:
            step = (size - _SAMPLE_BYTES) // (_SAMPLES[is_remote] - 1)
            first = (size - _SAMPLE_BYTES) % step  # so that the last sample ends with the file
            starts, length = range(first, size - _SAMPLE_BYTES + 1, step), _SAMPLE_BYTES
        with files.open_file(path) as file:
            for start in starts:
                digest.update(file.read_range(start if start != starts[0] else 0, length))
        return f"{'all' if whole else 'some'}:{digest.hexdigest()[:16]}"


def for_each_file(
    work: Callable[[ItemT], ResultT], items: Sequence[ItemT], paths: Sequence[bytes]
) -> list[ResultT]:
    """Remote files are asked several at a time."""
    if len(items) < 2 or not any(map(files.is_remote, paths)):
        return list(map(work, items))
    from concurrent.futures import ThreadPoolExecutor

    with ThreadPoolExecutor(_REQUESTS_AT_ONCE) as pool:
        return list(pool.map(work, items))


def changes(stamps: Sequence[Stamp], *, trusts_samples: bool) -> list[tuple[Stamp, str]]:
    """The files that differ now, each with how."""
    paths = [os.fsencode(each.path) for each in stamps]
    found = for_each_file(lambda each: each.change(trusts_samples=trusts_samples), stamps, paths)
    return [(stamp, change) for stamp, change in zip(stamps, found, strict=True) if change]
