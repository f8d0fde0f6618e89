"""HTTP as a read-only file system, on fsspec's session and with its options.

fsspec's own calls report a busy or refusing server as a missing file, and cannot resume a download.
"""

from __future__ import annotations

import re
from collections.abc import Awaitable, Callable
from contextlib import suppress
from html.parser import HTMLParser
from typing import Any, TypeVar
from urllib.parse import unquote, urljoin, urlsplit

from graphdsl.ops_defs import errors
from graphdsl.ops_defs.filesystem.failures import file_changed
from graphdsl.ops_defs.filesystem.stores import Connection, Location, Stat

ResultT = TypeVar("ResultT")

_SILENT_SECONDS = 30
_PIECE_BYTES = 1 << 20
_PARTIAL, _NOT_FOUND, _PAST_THE_END = 206, 404, 416
_CONTENT_RANGE = re.compile(r"bytes (?:(\d+)-\d+|\*)/(?:(\d+)|\*)")


class WebLocation(Location):
    def stat(self) -> Stat:
        return self.run(self._stat)

    def names(self) -> list[str]:
        return self.run(self._names)

    def connect(self) -> Connection:
        return _Download(self)

    def expect_writable(self) -> None:
        raise errors.UnimplementedError(f"{self.inner}: HTTP is read-only; write to another path")

    def run(self, work: Callable[..., Awaitable[ResultT]], *arguments: Any) -> ResultT:
        from fsspec.asyn import sync  # type: ignore[import-untyped]

        result: ResultT = sync(self.system.loop, work, *arguments)
        return result

    async def request(self, method: str, span: str = "", url: str = "") -> Any:
        from aiohttp import ClientTimeout

        options = {"allow_redirects": True, **self.system.kwargs}
        options["headers"] = {**options.get("headers", {}), "Accept-Encoding": "identity"}
        if span:
            options["headers"]["Range"] = f"bytes={span}"
        if "timeout" not in self.system.client_kwargs:  # by default a download ends in 5 minutes
            silence = ClientTimeout(sock_connect=_SILENT_SECONDS, sock_read=_SILENT_SECONDS)
            options.setdefault("timeout", silence)
        session = await self.system.set_session()
        target = self.system.encode_url(url or self.inner)
        response = await session.request(method, target, **options)
        if response.status != _PAST_THE_END:
            response.raise_for_status()
        return response

    async def _stat(self) -> Stat:
        from aiohttp import ClientResponseError, ServerDisconnectedError

        span = ""
        try:
            async with await self.request("HEAD") as response:
                if (found := _stat_of(response)).size:
                    return found
        except (ClientResponseError, ServerDisconnectedError) as error:
            # Some servers, and all signed URLs, answer only GET.
            span = "" if getattr(error, "status", None) == _NOT_FOUND else "0-0"
        async with await self.request("GET", span) as response:
            return _stat_of(response)

    async def _names(self) -> list[str]:
        """The links of the folder's page that lead to something right inside it."""
        async with await self.request("GET", url=self.inner.rstrip("/") + "/") as response:
            if "html" not in response.headers.get("Content-Type", "html"):
                return []
            page, base = _Links(), str(response.url.with_query(None)).rstrip("/") + "/"
            page.feed(await response.text(errors="replace"))
        here, names = urlsplit(base), set()
        for link in page.links:
            with suppress(ValueError):  # a malformed link leads nowhere
                there = urlsplit(urljoin(base, link))
                folder, _, name = there.path.rstrip("/").rpartition("/")
                if there.hostname == here.hostname and unquote(f"{folder}/") == unquote(here.path):
                    names.add(name)
        return list(names - {""})


class _Links(HTMLParser):
    def __init__(self) -> None:
        super().__init__()
        self.links: list[str] = []

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        if tag == "a" and (link := dict(attrs).get("href")):
            self.links.append(link)


def _is_encoded(response: Any) -> bool:
    """The client unpacks such a body, so the server's sizes and ranges are of other bytes."""
    return response.headers.get("Content-Encoding", "") not in ("", "identity")


def _stat_of(response: Any) -> Stat:
    headers, size = response.headers, response.content_length
    if response.status in (_PARTIAL, _PAST_THE_END):
        span = _CONTENT_RANGE.match(headers.get("Content-Range", ""))
        size = int(span[2]) if span and span[2] else None
    version = headers.get("ETag", "").removeprefix("W/") or headers.get("Last-Modified")
    # A server sends a folder's URL on to one with a slash.
    is_folder = response.url.path.endswith("/") and not response.url.query_string
    return Stat(None if _is_encoded(response) else size, version, is_folder)


class _Download:
    """Asks for ranges. Where the whole file comes instead, it reads on in that one reply."""

    def __init__(self, location: WebLocation) -> None:
        self._location = location
        self._response: Any = None
        self._at = 0
        self.stat = location.stat()._replace(is_folder=False)  # a folder's page can be read

    def fetch(self, start: int, count: int) -> bytes:
        return self._location.run(self._fetch, start, count)

    async def _fetch(self, start: int, count: int) -> bytes:
        from aiohttp import ClientError

        if self._response is None or start < self._at or self._response.status == _PARTIAL:
            await self._ask(start, count)
        pieces, end = [], start + count
        try:
            while self._at < end and self._response.status != _PAST_THE_END:
                wanted = (start if self._at < start else end) - self._at
                if not (piece := await self._response.content.read(min(wanted, _PIECE_BYTES))):
                    break
                if self._at >= start:
                    pieces.append(piece)
                self._at += len(piece)
        except (ClientError, OSError):
            self._hang_up()
            if not pieces:  # or else the next fetch goes on after them
                raise
        return b"".join(pieces)

    async def _ask(self, start: int, count: int) -> None:
        self._hang_up()
        span = "" if self.stat.size is None else f"{start}-{start + count - 1}"
        response = self._response = await self._location.request("GET", span)
        if response.status == _PARTIAL and _is_encoded(response):
            self._hang_up()
            response = self._response = await self._location.request("GET")
        sent = _CONTENT_RANGE.match(response.headers.get("Content-Range", ""))
        self._at = int(sent[1]) if sent and sent[1] else start if response.status == _PARTIAL else 0
        if self._at > start:
            raise ValueError(f"asked for byte {start}, but the server began at {self._at}")
        now = _stat_of(response)
        # A page that is made for each request has a new version each time, but its start is safe.
        pairs = [(now.size, self.stat.size), (now.version if start else None, self.stat.version)]
        if any(None not in pair and pair[0] != pair[1] for pair in pairs):
            raise file_changed(self._location.path)

    def _hang_up(self) -> None:
        response, self._response = self._response, None
        if response is not None:
            response.close()

    def close(self) -> None:
        self._location.system.loop.call_soon_threadsafe(self._hang_up)
