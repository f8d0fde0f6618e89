"""Iterates over a dataset from Python."""

from __future__ import annotations

import hashlib
import json
import os
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from typing import Any, Self

import numpy as np

from graphdsl.checker.report import name_of
from graphdsl.executor.initializers import initializers_for
from graphdsl.executor.pipeline.feeds import Feed
from graphdsl.executor.pipeline.stages import Stage, as_stage
from graphdsl.executor.pipeline.state import from_plain, to_plain
from graphdsl.executor.session import Session
from graphdsl.executor.tuning import Tuning
from graphdsl.ops_defs import errors
from graphdsl.ops_defs.fingerprints import fingerprint
from graphdsl.ops_defs.graph import Graph

STATE_VERSION = 1


class Elements:
    """An iterator of flat tuples of numpy values. After an error it can go on."""

    def __init__(self, stage: Stage, graph: Graph, tensor: str) -> None:
        self._stage = stage
        self._graph = graph
        self._tensor = tensor
        self._feed: Feed | None = Feed(stage)
        self._rows: Iterator[tuple[Any, ...]] = iter(())
        self._given = 0  # of the block at the front of the feed
        self._process = os.getpid()

    def __iter__(self) -> Self:
        return self

    def __next__(self) -> tuple[Any, ...]:
        row = next(self._rows, None)
        if row is None:
            if self._process != os.getpid():  # a child shares the offsets of open files
                self.set_state(self.get_state())
            feed = self._settled_feed()
            with np.errstate(all="ignore"):
                block = feed.peek(feed.block_size)
            self._rows = zip(*[column.to_python() for column in block.columns], strict=True)
            row = next(self._rows)
        self._given += 1
        return row

    def _settled_feed(self) -> Feed:
        if self._feed is None:
            raise errors.CancelledError("the iterator is closed")
        self._feed.advance(self._given)
        self._given = 0
        return self._feed

    def get_state(self) -> dict[str, Any]:
        """The position, as data that `json` can store. It restores in any process."""
        stages = to_plain(self._settled_feed().get_state())
        state = {"version": STATE_VERSION, "pipeline": self._pipeline, "stages": stages}
        return {**state, "checksum": _digest(stages)}

    def set_state(self, state: Mapping[str, Any]) -> None:
        """Goes on from where an iterator of an equal pipeline gave this state."""
        self._settled_feed()
        self._check(state)
        epochs = [each.get_state() for each in self._stage.shared]
        try:
            with np.errstate(all="ignore"):
                feed = Feed(self._stage)
                feed.set_state(from_plain(state["stages"]))
        except Exception as error:
            for each, before in zip(self._stage.shared, epochs, strict=True):
                each.set_state(before)
            if isinstance(error, errors.OpError):
                raise
            raise errors.DataLossError(f"the state is damaged ({error!r:.100})") from None
        self._feed, self._rows, self._process = feed, iter(()), os.getpid()

    def _check(self, state: Mapping[str, Any]) -> None:
        check_version(state, STATE_VERSION, "get_state")
        if "pipeline" not in state:
            raise errors.InvalidArgumentError(f"wanted what get_state gave, found {state!r:.80}")
        if state["pipeline"] != self._pipeline:
            raise errors.InvalidArgumentError(
                "the state is from another pipeline; build the dataset as it was when it was "
                "saved, with the same paths, sizes, seeds and shard"
            )
        if state.get("checksum") != _digest(state.get("stages")):
            raise errors.DataLossError(
                "the state does not match its checksum, so it is damaged; use an earlier one"
            )

    @cached_property
    def _pipeline(self) -> str:
        return fingerprint(self._graph, self._tensor)

    def close(self) -> None:
        """Frees its files and threads now, rather than when it is dropped."""
        self._feed, self._rows = None, iter(())


def check_version(state: object, known: int, maker: str) -> None:
    if not isinstance(state, Mapping) or "version" not in state:
        raise errors.InvalidArgumentError(f"wanted what {maker} gave, found {state!r:.80}")
    if state["version"] != known:
        raise errors.InvalidArgumentError(
            f"the state has version {state['version']!r:.20}, but this graphdsl reads {known}; "
            "upgrade graphdsl"
        )


def _digest(data: Any) -> str:
    return hashlib.sha256(json.dumps(data, sort_keys=True, default=repr).encode()).hexdigest()[:16]


def make_stages(
    session: Session, tensors: Sequence[str], feeds: Mapping[Any, Any] | None = None
) -> list[Stage]:
    """Computes a dataset tensor and any that it is made from, after the initialisers it needs."""
    fed = {**session.asset_feeds(), **{name_of(k): v for k, v in (feeds or {}).items()}}
    session.run_once(initializers_for(session.graph, tensors[0]), fed)
    return list(map(as_stage, session.compute_all(tensors, fed), tensors))


def iterate(
    graph: Graph,
    tensor: Any,
    feeds: Mapping[Any, Any] | None = None,
    *,
    tuning: Tuning | None = None,
) -> Elements:
    """The elements of a dataset tensor, as tuples. It first fills the tables that it needs."""
    name = name_of(tensor)
    name = name if ":" in name else f"{name}:0"
    [stage] = make_stages(Session(graph, tuning=tuning), [name], feeds)
    return Elements(stage, graph, name)
