"""The table that says how each op treats ranges. An op without an entry gives unknown values."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, TypeAlias

from graphdsl.checker.ranges.values import ROW, Range, mixed
from graphdsl.checker.typed_graph import TypedNode

if TYPE_CHECKING:
    from graphdsl.checker.ranges.analysis import Frame

# One range for every output, a range for each, or some of them by the outputs' names.
Outputs: TypeAlias = Range | Sequence[Range] | Mapping[str, Range]
Transfer: TypeAlias = Callable[["Step"], Outputs]

TRANSFERS: dict[str, Transfer] = {}


def transfer(*ops: str) -> Callable[[Transfer], Transfer]:
    """Enters a function in the table. A later entry for an op replaces one made for its trait."""

    def enter(function: Transfer) -> Transfer:
        TRANSFERS.update(dict.fromkeys(ops, function))
        return function

    return enter


class Step:
    """A node with the ranges of its inputs, which `step[name]` gives."""

    def __init__(self, frame: Frame, node: TypedNode) -> None:
        self.frame = frame
        self.analysis = frame.analysis
        self.node = node
        self.site = node.site
        self.inputs = [frame.range_of(edge) for edge in node.wired.inputs]

    def __getitem__(self, name: str) -> Range:
        return self.listed(name)[0]

    def listed(self, name: str) -> list[Range]:
        """The tensors of an input, of which there are none if the op lacks it."""
        place = self.node.signature.inputs.places.get(name, slice(0))
        return self.inputs[place] if isinstance(place, slice) else [self.inputs[place]]

    @cached_property
    def unknown(self) -> Range:
        return mixed(self.inputs)

    def call(self, attr: str, arguments: Sequence[Range]) -> list[Range] | None:
        """What the function in an attr returns, unless that is unknown or it never runs."""
        return self.frame.call(self.node, self.node.attrs[attr].name, arguments)

    def column(self) -> Range:
        """Data that comes from outside."""
        return self.unknown.but(causes=self.analysis.cause() | ROW, is_open=True)

    def chosen(self, result: Range) -> Range:
        """A result that varies in its own right, as a hash does, whatever the inputs reach.

        The same op on the same data has the same cause, so a filter on one result guards the next.
        """
        cause = self.analysis.cause((self.node.op, self.unknown.causes))
        return (result.doubted() if cause & self.unknown.guards else result).but(causes=cause)
