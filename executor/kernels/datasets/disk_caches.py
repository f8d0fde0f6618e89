"""A cache on disk: when its file is read, and when it is written."""

from __future__ import annotations

import logging
import os
import secrets
import weakref
from collections.abc import Callable, Sequence
from functools import cached_property

from graphdsl.executor.blocks.block import Block
from graphdsl.executor.kernels.datasets.cache_files import CacheReader, CacheWriter, Maker
from graphdsl.executor.kernels.datasets.cache_passes import Filling
from graphdsl.executor.pipeline.feeds import Mark
from graphdsl.executor.pipeline.stages import Cursor, Stage
from graphdsl.executor.pipeline.state import to_plain
from graphdsl.executor.plan.runtime import Runtime
from graphdsl.executor.provenance.ledgers import Inputs
from graphdsl.executor.provenance.recipes import Recipe
from graphdsl.executor.scheduling.deadlines import INTERRUPTIONS
from graphdsl.ops_defs import errors
from graphdsl.ops_defs.filesystem import files
from graphdsl.ops_defs.ir import Site

# The cache files that are being written, by process and path.
_WRITERS: weakref.WeakValueDictionary[tuple[int, bytes], CacheWriter] = (
    weakref.WeakValueDictionary()
)


class Disk:
    """A cache file, which is written anew if its pipeline or its files have changed.

    Args:
        is_remembered: whether a pass would now come from a cache in memory, and open no file.
    """

    def __init__(
        self,
        source: Stage,
        path: bytes,
        site: Site,
        runtime: Runtime,
        is_remembered: Callable[[], bool],
    ) -> None:
        self.source = source
        self.path = path
        self._site = site
        self._is_remembered = is_remembered
        self._own_digest = secrets.token_hex(8)  # for a file that no other stage may trust
        self._inputs = Inputs.of(runtime.resources)
        feeds = {} if site.function else self._inputs.feeds
        self.recipe = Recipe(source, runtime.graph, site.node.inputs[0], feeds, site.function)

    @cached_property
    def maker(self) -> Maker:
        digest, _, unknowns = self.recipe.pipeline
        if unknowns and unknowns - self.recipe.fingerprint_of(self._site.node.inputs[1]).unknowns:
            digest = self._own_digest  # neither the file's name nor its header tells those values
        return Maker(digest, self.recipe.callbacks(with_values=True))

    def next_maker(self) -> Maker:
        """For a pass that starts now. One from memory cannot tell what its files then were."""
        is_blind = self._inputs.calls and self._is_remembered()
        return self.maker._replace(pipeline=self._own_digest) if is_blind else self.maker

    def _why_stale(self, reader: CacheReader) -> str | None:
        is_own = reader.pipeline == self._own_digest
        return reader.why_stale(
            self.maker._replace(pipeline=self._own_digest) if is_own else self.maker
        )

    def open(self) -> Cursor:
        if files.exists(self.path):
            reader = CacheReader(self.path, self.source)
            if (reason := self._why_stale(reader)) is None:
                return self._standing_in(reader)
            said = errors.printable(f"{files.display_path(self.path)} is made anew: {reason}")
            logging.getLogger("graphdsl").info("%s", said)
        return self.filling()

    def filling(self) -> Filling:
        return DiskFilling(self)

    def reader(self) -> Cursor:
        reader = CacheReader(self.path, self.source)
        if (reason := self._why_stale(reader)) is not None:
            raise errors.FailedPreconditionError(
                f"{files.display_path(self.path)}: the state was saved while this cache was read, "
                f"but it is stale now, as {reason}; undo that, or start an epoch with set_epoch"
            )
        return self._standing_in(reader)

    def _standing_in(self, reader: CacheReader) -> Cursor:
        for ledger in self._inputs.ledgers():
            ledger.adopt(self._site, reader.stamps)
        return reader


class DiskFilling(Filling):
    """Each writer has a draft of its own, so other processes may fill the same cache meanwhile."""

    def __init__(self, disk: Disk) -> None:
        self._ledger = disk.recipe.open_ledger(is_complete=True)
        self._maker = disk.next_maker()
        super().__init__(disk.source)
        self._disk = disk
        self._writer: CacheWriter | None = None
        self._has_begun = False

    def read(self, limit: int) -> Block:
        if not self._has_begun:
            key = os.getpid(), self._disk.path
            if (other := _WRITERS.get(key)) is not None and other.is_open:
                raise errors.AlreadyExistsError(
                    f"another iterator is still filling {files.display_path(self._disk.path)}; "
                    "finish or drop that one, or give each its own file"
                )
            self._writer = _WRITERS[key] = self._new_writer()
            self._has_begun = True
        try:
            return super().read(limit)
        except INTERRUPTIONS:
            raise
        except BaseException:  # its traceback would keep the draft open
            self._drop_writer()
            raise

    def _drop_writer(self) -> None:
        writer, self._writer = self._writer, None
        if writer is not None:
            writer.discard()

    def _new_writer(self) -> CacheWriter:
        return CacheWriter(self._disk.path, self._disk.source, self._maker)

    def _keep(self, block: Block) -> None:
        """After an error or a failure to write, the pass can go on, but keeps nothing."""
        if self._faults or self._writer is None:
            self._drop_writer()
        elif block.count:
            self._writer.add(block)
        else:
            self._writer.finish(
                self._ledger.stamps(), to_plain(Mark({}, self._epochs, draws=self._draws))
            )
            self._writer = None

    def _start_over(self, kept: Sequence[Block] | None) -> None:
        self._writer = None if kept is None else self._new_writer()
        self._has_begun = True
