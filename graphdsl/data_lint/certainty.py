"""Decides whether a fault in the data is certain to fail the run, which makes it an error."""

from __future__ import annotations

from typing import NamedTuple

import attrs

from graphdsl.checker.diagnostics import Diagnostic
from graphdsl.checker.rules.data import AVOIDABLE_FAULT
from graphdsl.checker.wiring import Body, Wired
from graphdsl.data_lint.values import Reach, op_of
from graphdsl.ops_defs import traits
from graphdsl.ops_defs.catalog import names_with
from graphdsl.ops_defs.graph import Graph
from graphdsl.ops_defs.ir import Node
from graphdsl.ops_defs.mistakes import Mistake, Severity

# What these stages leave of a fault that lies before them.
_LATER_STAGES = {
    **dict.fromkeys(names_with(traits.EndsEarly), Reach.SOME),
    "IgnoreErrorsDataset": Reach.CHOSEN,
}


class Problem(NamedTuple):
    """A fault in one file.

    Attributes:
        is_at_start: whether it comes before the file's first element.
        spares_other_rows: whether it is one bad row among sound ones.
        may_go_unread: whether it is in a column that is read only if a later stage uses it.
    """

    mistake: Mistake
    message: str
    help: str = ""
    is_at_start: bool = True
    spares_other_rows: bool = False
    may_go_unread: bool = False

    @classmethod
    def of(cls, mistake: Mistake, text: str) -> Problem:
        """From the text of an executor's error, which ends with its fix."""
        message, _, fix = text.rpartition("; ")
        is_split = message and not fix.endswith(("'", '"'))  # or else it was a quoted `;`
        return cls(mistake, message, fix) if is_split else cls(mistake, text)


class Exposure:
    """How far the faults of each node are felt, given the stages that come after it."""

    def __init__(self, graph: Graph, bodies: set[Body]) -> None:
        self._reach: dict[Node, Reach] = {}
        for op, reach in _LATER_STAGES.items():
            for body in bodies:
                stages = [w for node in body.nodes if op_of(w := body.wired(node.name)) == op]
                before = [wired.node for wired in body.ordered(stages)]
                before += [node for each in graph.functions_of(before) for node in each.nodes]
                self._reach |= dict.fromkeys(before, reach)

    def at(self, wired: Wired) -> Reach:
        return self._reach.get(wired.node, Reach.ALL)


def judged(found: Diagnostic, reach: Reach, *, is_unavoidable: bool) -> Diagnostic:
    """Lowers an error to a warning, unless the run is certain to meet the faulty data."""
    is_certain = reach is Reach.ALL or (reach is Reach.SOME and is_unavoidable)
    if is_certain or found.severity is Severity.WARNING:
        return found
    return attrs.evolve(
        found,
        mistake=AVOIDABLE_FAULT,
        message=f"{found.message} ({found.code}, unless a stage drops it)",
        help=found.help or " ".join(found.mistake.page.partition("\n\n")[2].split()),
    )
