"""Iterates over a dataset from Python, and saves and restores the position."""

from __future__ import annotations

import hashlib
import json
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from typing import Any

from graphdsl.checker.report import name_of
from graphdsl.executor.blocks.block import Block
from graphdsl.executor.initializers import initializers_for
from graphdsl.executor.pipeline.cycles import restore_cycles, saved_cycles
from graphdsl.executor.pipeline.progress import Pass
from graphdsl.executor.pipeline.stages import Stage, as_stage
from graphdsl.executor.pipeline.state import from_plain, to_plain
from graphdsl.executor.provenance.recipes import PYTHON, Recipe
from graphdsl.executor.provenance.stamps import Stamp, changes
from graphdsl.executor.session import Session
from graphdsl.executor.tuning import Tuning
from graphdsl.ops_defs import errors
from graphdsl.ops_defs.fingerprints import first_fingerprint
from graphdsl.ops_defs.graph import Graph
from graphdsl.ops_defs.nest import Packer

STATE_VERSION = 2


class Elements(Pass):
    """An iterator of flat tuples of numpy values, or of what `pack` makes of those.

    After an error it can go on, and threads may share it.
    """

    def __init__(self, recipe: Recipe, pack: Packer | None = None) -> None:
        self._recipe = recipe
        self._ledger = recipe.open_ledger(is_complete=False)
        super().__init__(recipe.stage, partial(_as_python, pack))

    def get_state(self) -> dict[str, Any]:
        """The position and the epoch, as data that `json` can store. It restores in any process.

        It is exact after an interrupt, and also in a signal handler or another thread.
        """
        stages = to_plain(self._position())
        stamps = [each for each in self._ledger.stamps() if each.has_content]
        state = {
            "version": STATE_VERSION,
            "pipeline": self._recipe.pipeline.digest,
            "callbacks": dict(self._callbacks),
            "files": [[each.path, each.size, each.digest] for each in stamps],
            "stages": stages,
            **saved_cycles(self._stage),
        }
        return {**state, "checksum": checksum_of(state)}

    def set_state(self, state: Mapping[str, Any]) -> None:
        """Goes on from where an iterator of an equal pipeline and files gave this state."""
        self._open_progress()
        check_version(state, STATE_VERSION, "get_state")
        if "pipeline" not in state:
            raise errors.InvalidArgumentError(f"wanted what get_state gave, found {state!r:.80}")
        if (recipe := self._recipe_of(state)) is None:
            raise errors.InvalidArgumentError(
                "the state is from another pipeline; build the dataset as it was when it was "
                "saved, with the same paths, tables, sizes, seeds and shard"
            )
        if state.get("checksum") != checksum_of(state):
            raise errors.DataLossError(
                "the state does not match its checksum, so it is damaged; use an earlier one"
            )
        before = self._recipe, self._stage, self._ledger
        if recipe is not self._recipe:
            self._recipe, self._stage = recipe, recipe.stage
            self._ledger = recipe.open_ledger(is_complete=False)
        try:
            self._restore(state)
        except errors.OpError:
            self._recipe, self._stage, self._ledger = before
            raise

    def _recipe_of(self, state: Mapping[str, Any]) -> Recipe | None:
        """The pipeline in which the state is a position."""
        return self._recipe if is_state_of(self._recipe, state) else None

    def _restore(self, state: Mapping[str, Any]) -> None:
        try:
            if state["version"] > 1:
                self._expect_own_callbacks(state["callbacks"])
                _expect_same_files(state["files"])
            restore_cycles(self._stage, state)
            self._go_to(from_plain(state["stages"]))
        except errors.OpError:
            raise
        except Exception as error:
            raise errors.DataLossError(f"the state is damaged ({error!r:.100})") from None

    def _expect_own_callbacks(self, saved: Mapping[str, str]) -> None:
        if PYTHON in saved and saved != self._callbacks:
            raise errors.InvalidArgumentError(
                "the state is from another pipeline, whose Python functions had other code; "
                "resume with those as they were, or start an epoch with set_epoch"
            )

    @property
    def _callbacks(self) -> dict[str, str]:
        digest = self._recipe.code_of_callbacks
        return {} if digest is None else {PYTHON: digest}


def is_state_of(recipe: Recipe, state: Mapping[str, Any]) -> bool:
    if state["version"] == 1:
        return bool(state["pipeline"] == first_fingerprint(recipe.graph, recipe.tensor))
    return bool(state["pipeline"] == recipe.pipeline.digest)


def _as_python(pack: Callable[[Sequence[Any]], Any] | None, block: Block) -> Iterator[Any]:
    return block.to_python() if pack is None else map(pack, block.to_python())


def _expect_same_files(saved: Sequence[Sequence[Any]]) -> None:
    stamps = [Stamp(path, size, None, digest) for path, size, digest in saved]
    if changed := changes(stamps, trusts_samples=True):
        (stamp, change), more = changed[0], len(changed) - 1
        others = f" ({more} more have changed)" if more else ""
        raise errors.FailedPreconditionError(
            f"{stamp.name}: the state was saved while this file was read, but it {change}{others}; "
            "restore the file, or start an epoch with set_epoch"
        )


def check_version(state: object, newest: int, maker: str) -> None:
    if not isinstance(state, Mapping) or "version" not in state:
        raise errors.InvalidArgumentError(f"wanted what {maker} gave, found {state!r:.80}")
    if state["version"] not in range(1, newest + 1):
        raise errors.InvalidArgumentError(
            f"the state has version {state['version']!r:.20}, but this graphdsl reads {newest}; "
            "upgrade graphdsl"
        )


def checksum_of(state: Mapping[str, Any]) -> str:
    covered = state.get("stages")
    if state["version"] > 1:
        covered = [covered, state.get("callbacks"), state.get("files")]
        covered += [state["cycles"]] if "cycles" in state else []
    text = json.dumps(covered, sort_keys=True, default=repr)
    return hashlib.sha256(text.encode()).hexdigest()[:16]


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
    session = Session(graph, tuning=tuning)
    [stage] = make_stages(session, [name], feeds)
    given = {name_of(key): value for key, value in (feeds or {}).items()}
    values = session.compute_all(list(given), given) if given else ()  # as tensors
    return Elements(Recipe(stage, graph, name, dict(zip(given, values, strict=True))))
