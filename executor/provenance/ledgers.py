"""Keeps track of the files that a pass depends on.

Kernels run on any thread and serve every pass, so they report to their session's `Inputs`, by
node. That tells each open ledger, which keeps what its own pipeline's nodes read.
"""

from __future__ import annotations

import os
import sys
import threading
import weakref
from collections import OrderedDict
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from contextlib import suppress
from typing import Any, NamedTuple

from graphdsl.executor.provenance.stamps import Stamp, for_each_file
from graphdsl.executor.resources import Resource, Resources
from graphdsl.ops_defs import errors
from graphdsl.ops_defs.catalog import declared_ops
from graphdsl.ops_defs.filesystem import files, names
from graphdsl.ops_defs.ir import Site
from graphdsl.ops_defs.strings import Strings
from graphdsl.ops_defs.tensors import Tensor
from graphdsl.ops_defs.traits import Caches, ListsFiles, ReadsFiles, Source

_KEY = (b"_graphdsl", b"inputs")
# A state names this many files of records at most, and as many that are read whole. A cache names
# all its files, and has digests of them if they are no more than this.
MOST_FILES = 256
_QUICKLY_READ = 1 << 20  # bytes


class _Entry:
    """A file, whose stamp is taken when it is first asked for unless `is_urgent`."""

    __slots__ = ("digested", "is_read_whole", "path", "seen")

    def __init__(self, path: bytes, *, is_urgent: bool, is_read_whole: bool = False) -> None:
        self.path = path
        self.is_read_whole = is_read_whole
        self.seen: Stamp | None = None
        self.digested: Stamp | None = None
        if is_urgent:
            with suppress(errors.OpError):  # the read itself reports that
                self.seen = Stamp.of(path)

    def stamp(self) -> Stamp:
        if self.digested is None:
            try:
                self.digested = (self.seen or Stamp.of(self.path)).with_digest(
                    whole=self.is_read_whole
                )
            except (errors.PermissionDeniedError, errors.InvalidArgumentError):
                self.digested = Stamp(os.fsdecode(self.path), None)  # no pass can read it either
        return self.digested


class _Call(NamedTuple):
    """The files that a node was last given, or the patterns."""

    paths: Sequence[bytes]
    is_dataset: bool = True
    entries: Sequence[_Entry] = ()  # of a top-level node, as they were when it read them
    is_search: bool = False


class Inputs(Resource):
    """What a session's nodes took from outside the graph.

    Attributes:
        listings: the paths that each top-level node that lists files has found.
        wants_feeds: whether a cache asks for `feeds`, which steps then keep up to date.
    """

    def __init__(self) -> None:
        self.calls: dict[Site, _Call] = {}
        self.listings: dict[str, Tensor] = {}
        self.wants_feeds = False
        self._step = threading.local()
        self._ledgers: list[weakref.ref[Ledger]] = []
        self._lock = threading.RLock()

    @classmethod
    def of(cls, resources: Resources) -> Inputs:
        return resources.get_or_create(_KEY, cls, cls)

    @property
    def feeds(self) -> Mapping[str, Tensor]:
        """What was fed to the step that this thread is running."""
        return getattr(self._step, "feeds", {})

    def with_feeds(self, names: Sequence[str], run: Callable[..., Any], *values: Tensor) -> Any:
        outer, self._step.feeds = self.feeds, dict(zip(names, values, strict=True))
        try:
            return run(*values)
        finally:
            self._step.feeds = outer

    def add(self, ledger: Ledger) -> None:
        with self._lock:  # the list is replaced, so that readers need no lock
            self._ledgers = [*map(weakref.ref, self.ledgers()), weakref.ref(ledger)]

    def ledgers(self) -> list[Ledger]:
        return [ledger for each in self._ledgers if (ledger := each()) is not None]

    def named(self, site: Site, paths: Sequence[bytes], is_dataset: bool) -> None:
        """A node is about to read these files, or to make a dataset of them."""
        if not site.function:
            self.calls[site] = _Call(paths, is_dataset, () if is_dataset else _read_whole(paths))
            return
        self.calls[site] = _Call(paths, is_dataset)
        for ledger in self.ledgers():
            ledger.named(site, paths, is_dataset)

    def searched(self, site: Site, patterns: Sequence[bytes]) -> None:
        """A node is about to list the matches of these patterns, or to make a dataset of them."""
        self.calls[site] = _Call(patterns, is_search=True)
        for ledger in self.ledgers() if site.function else ():
            ledger.searched(site, patterns)

    def opened(self, path: bytes) -> None:
        """A dataset is about to open one of its files."""
        for ledger in self.ledgers():
            ledger.opened(path)


def _read_whole(paths: Sequence[bytes]) -> list[_Entry]:
    return [_Entry(each, is_urgent=not files.is_remote(each), is_read_whole=True) for each in paths]


def reporting(kernel: Callable[..., Any], keywords: Mapping[str, Any]) -> Callable[..., Any]:
    """A node's kernel, which now tells the session of the files that it reads or lists.

    A cache asks the session what was fed.
    """
    site: Site | None = keywords.get("site")
    if site is None or (declared := declared_ops().get(site.node.op)) is None:
        return kernel
    reads, lists = declared.trait(ReadsFiles), declared.trait(ListsFiles)
    if (trait := reads or lists) is None and not declared.trait(Caches):
        return kernel
    inputs = Inputs.of(keywords["runtime"].resources)
    if trait is None:
        inputs.wants_feeds = True
        return kernel

    def listing(*arguments: Any) -> Any:
        found = inputs.listings[site.node.name] = kernel(*arguments)
        return found

    place, is_dataset = list(declared.inputs).index(trait.input), bool(declared.trait(Source))
    if lists and not is_dataset and not site.function:  # its result is part of the pipeline
        return listing
    inputs.calls.setdefault(site, _Call(()))

    def reading(*arguments: Any) -> Any:
        if isinstance(paths := arguments[place], Strings):
            given = paths.items() if paths.ndim else [paths.item()]
            if lists:
                inputs.searched(site, given)
            else:
                inputs.named(site, given, is_dataset)
        return kernel(*arguments)

    return reading


class Ledger:
    """The files of one pass, each as it was when the pass first came to it.

    Args:
        is_own: whether a node is part of the pipeline.
        is_setup: whether it ran before the pass, as a table's initialiser does.
        is_complete: whether to keep every file, as a cache must, or only the latest.
        is_in_function: whether a function made the pipeline. Each call names other files at the
            same nodes, so any file that is opened may be its own.
    """

    def __init__(
        self,
        sessions: Iterable[Inputs],
        is_own: Callable[[Site], bool],
        is_setup: Callable[[Site], bool],
        *,
        is_complete: bool,
        is_in_function: bool = False,
    ) -> None:
        self._is_own = is_own
        self._is_complete = is_complete
        self._is_in_function = is_in_function
        self._most = sys.maxsize if is_complete else MOST_FILES
        self._setup: list[_Entry] = []
        self._listed: set[bytes] = set()
        self._of_datasets: OrderedDict[bytes, _Entry] = OrderedDict()
        self._read_whole: OrderedDict[bytes, _Entry] = OrderedDict()
        self._adopted: dict[str, Stamp] = {}
        self._patterns: dict[bytes, Stamp] = {}
        for inputs in sessions:
            inputs.add(self)
            for site, call in inputs.calls.copy().items():
                if is_setup(site) and call.is_search:
                    self._search(call.paths)
                elif is_setup(site) and call.is_dataset:
                    self._list(call.paths)
                elif is_setup(site):
                    self._setup += call.entries or _read_whole(call.paths)
        for entry in self._setup:  # while it can, in case the file is written again unchanged
            if entry.seen is not None and (entry.seen.size or 0) <= _QUICKLY_READ:
                entry.stamp()

    def _list(self, paths: Collection[bytes]) -> None:
        self._listed.update(paths)
        for path, _ in zip(paths, range(self._most), strict=False):
            self._keep(self._of_datasets, path, is_urgent=False)

    def named(self, site: Site, paths: Sequence[bytes], is_dataset: bool) -> None:
        if self._is_own(site):
            entries = self._of_datasets if is_dataset else self._read_whole
            for path in paths[: self._most]:
                self._keep(entries, path, is_urgent=self._is_complete)

    def searched(self, site: Site, patterns: Sequence[bytes]) -> None:
        if self._is_own(site):
            self._search(patterns)

    def _search(self, patterns: Sequence[bytes]) -> None:
        """It lists before the node does, so a file that comes in between makes the cache stale."""
        for pattern in patterns if self._is_complete else ():
            if pattern not in self._patterns and not names.has_query(pattern):
                with suppress(errors.PermissionDeniedError, errors.InvalidArgumentError):
                    self._patterns[pattern] = Stamp.of_pattern(pattern)

    def opened(self, path: bytes) -> None:
        if self._is_in_function or path in self._listed or path in self._of_datasets:
            is_urgent = self._is_complete or not files.is_remote(path)
            self._keep(self._of_datasets, path, is_urgent=is_urgent)

    def adopt(self, site: Site, stamps: Iterable[Stamp]) -> None:
        """Takes on the files of a cache that stands in for them."""
        if self._is_complete and self._is_own(site):
            for each in stamps:
                if each.is_pattern:
                    self._patterns[os.fsencode(each.path)] = each
                else:
                    self._adopted[each.path] = each

    def _keep(self, entries: OrderedDict[bytes, _Entry], path: bytes, *, is_urgent: bool) -> None:
        if (entry := entries.get(path)) is None or (is_urgent and entry.seen is None):
            entries[path] = _Entry(path, is_urgent=is_urgent)
        if entry is not None:
            with suppress(KeyError):  # another thread has pushed it out
                entries.move_to_end(path)
        elif len(entries) > self._most:
            entries.popitem(last=False)

    def stamps(self) -> list[Stamp]:
        """Files and then patterns, sorted. A URL with a query may hold a secret, so is left out."""
        entries = [*self._of_datasets.values(), *self._read_whole.values(), *self._setup]
        by_path = {each.path: each for each in entries if not names.has_query(each.path)}
        kept = [by_path[path] for path in sorted(by_path)]
        is_many = self._is_complete and len(kept) > MOST_FILES
        found = [each.digested or (each.seen if is_many else None) for each in kept]
        due = [each for each, stamp in zip(kept, found, strict=True) if stamp is None]
        for_each_file(_Entry.stamp, due, [each.path for each in due])
        own = [stamp or each.stamp() for each, stamp in zip(kept, found, strict=True)]
        of_files = {each.path: each for each in own} | self._adopted
        return [*of_files.values(), *sorted(self._patterns.values())]
