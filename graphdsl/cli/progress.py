"""A progress bar over record files, which only a terminal shows."""

from __future__ import annotations

import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from graphdsl.ops_defs.filesystem.files import display_path, size_of
from graphdsl.ops_defs.strings import Strings
from graphdsl.records.opening import AnyReader
from graphdsl.records.survey import BlockSource, blocks_of


@contextmanager
def reading_with_progress(paths: Sequence[bytes]) -> Iterator[BlockSource]:
    """`blocks_of`, for readers of these files."""
    if not sys.stderr.isatty():
        yield blocks_of
        return
    from rich import console, progress

    sizes = [(display_path(path), size_of(path)) for path in paths]
    size_by_name = dict(sizes)
    bar = progress.Progress(
        progress.BarColumn(),
        progress.DownloadColumn(),
        progress.TransferSpeedColumn(),
        progress.TimeRemainingColumn(),
        console=console.Console(stderr=True, soft_wrap=True),
        transient=True,
        redirect_stdout=sys.stdout.isatty(),  # above the bar; a pipe gets its lines directly
    )
    task = bar.add_task("", total=sum(size or 0 for _, size in sizes) or None)

    def blocks(reader: AnyReader, limit: int | None) -> Iterator[Strings]:
        before, size = bar.tasks[0].completed, size_by_name[reader.name]
        for block in blocks_of(reader, limit):
            read = reader.stored_offset() if size else reader.get_position().offset
            bar.update(task, completed=before + read)
            yield block

    with bar:
        yield blocks
