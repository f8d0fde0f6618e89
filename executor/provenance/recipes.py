"""All that decides the elements of a dataset, other than what its files hold."""

from __future__ import annotations

import sys
from collections.abc import Mapping
from functools import cached_property
from typing import Any

from graphdsl.executor.initializers import initializers_for
from graphdsl.executor.pipeline.stages import Stage
from graphdsl.executor.provenance.callbacks import callback_digest
from graphdsl.executor.provenance.ledgers import Inputs, Ledger
from graphdsl.ops_defs.fingerprints import Fingerprint, fingerprint
from graphdsl.ops_defs.graph import Graph
from graphdsl.ops_defs.ir import Node, Site, node_name
from graphdsl.ops_defs.tensors import Tensor

# Bytecode differs between these, so callbacks can only be compared within one.
PYTHON = sys.implementation.cache_tag


class Recipe:
    """A stage, with the tensor and the feeds that it was computed from.

    Args:
        function: the function whose tensor it is, if it is not at the top level.
    """

    def __init__(
        self,
        stage: Stage,
        graph: Graph,
        tensor: str,
        feeds: Mapping[str, Tensor],
        function: str = "",
    ) -> None:
        self.graph = graph
        self.tensor = tensor
        self.stage = stage
        self._feeds = feeds
        self._function = function

    @cached_property
    def pipeline(self) -> Fingerprint:
        """Of its ops and constants, what fills its tables, what was fed, and what was listed."""
        return self.fingerprint_of(self.tensor)

    def fingerprint_of(self, tensor: str) -> Fingerprint:
        values = {f"{k}:0": v for each in self._sessions for k, v in each.listings.copy().items()}
        values |= self._feeds
        return fingerprint(self.graph, tensor, self._initializers, values, self._function)

    def callbacks(self, *, with_values: bool) -> str | None:
        """A digest of its Python functions, if it has any."""
        known = self.graph.callbacks
        found = [known[token] for token in self.pipeline.tokens if token in known]
        return callback_digest(found, with_values=with_values) if found else None

    @cached_property
    def code_of_callbacks(self) -> str | None:
        return self.callbacks(with_values=False)

    def open_ledger(self, *, is_complete: bool) -> Ledger:
        """One for a pass that starts now."""
        sessions = [each for each in self._sessions if each.calls]
        if not sessions:
            return Ledger((), bool, bool, is_complete=is_complete)
        own = self.graph.pruned([] if self._function else [self.tensor, *self._initializers])
        initializing = self.graph.pruned(self._initializers).functions
        functions, library = self._functions(own), self.graph.functions

        def is_own(site: Site) -> bool:
            if site.function:  # one that the library lacks was made by a rewrite
                return site.function in functions or site.function not in library
            return own.node(site.node.name) is not None

        def is_setup(site: Site) -> bool:
            return site.function in initializing if site.function else is_own(site)

        return Ledger(
            sessions, is_own, is_setup, is_complete=is_complete, is_in_function=bool(self._function)
        )

    def _functions(self, own: Graph) -> set[str]:
        if not self._function:
            return set(own.functions)
        body: list[Node] = self.graph.functions[self._function].nodes
        return {self._function, *(each.name for each in self.graph.functions_of(body))}

    @cached_property
    def _initializers(self) -> list[str]:
        return [] if self._function else initializers_for(self.graph, node_name(self.tensor))

    @cached_property
    def _sessions(self) -> list[Inputs]:
        runtimes: set[Any] = {stage.attrs.get("runtime") for stage in self.stage.upstream()}
        return [Inputs.of(each.resources) for each in runtimes if each is not None]
