"""The ranges of lookups, from what fills each immutable table."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Hashable, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from graphdsl.checker.ranges.transfers import Outputs, Step, transfer
from graphdsl.checker.ranges.values import (
    MAX_COUNT,
    POSITION,
    ROW,
    UNKNOWN,
    Origin,
    Range,
    between,
    either,
    of_constant,
    of_integers,
    shown,
)
from graphdsl.checker.typed_graph import TypedNode
from graphdsl.ops_defs.families.tables.filling import IMPORTS, INITIALIZERS, LINE_NUMBER
from graphdsl.ops_defs.families.tables.handles import TableKind, TableType
from graphdsl.ops_defs.sharing import resource_of
from graphdsl.ops_defs.strings import Strings
from graphdsl.ops_defs.tensors import Tensor

if TYPE_CHECKING:
    from graphdsl.checker.ranges.analysis import Analysis

_MAX_COMPARED = 1 << 20  # keys


class Entries(NamedTuple):
    keys: Tensor
    values: Tensor


class Contents(NamedTuple):
    """What a table holds, with its keys or their number if that is known."""

    values: Range = UNKNOWN
    keys: Tensor | None = None
    size: int | None = None


class Tables:
    """Finds the initialisers of each table, wherever in the graph they are."""

    def __init__(self, analysis: Analysis) -> None:
        self._analysis = analysis
        self._contents: dict[Hashable, Contents] = {}

    @cached_property
    def _fills(self) -> dict[Hashable, list[TypedNode]]:
        found = defaultdict(list)
        for node in self._analysis.typed.nodes(*INITIALIZERS, *IMPORTS):
            if table := node.handle("table_handle", TableType):
                found[resource_of(table.origin.node)].append(node)
            elif node.instance is self._analysis.top.instance or self._is_called(node):
                return {}  # it may fill any table
        return found

    def _is_called(self, node: TypedNode) -> bool:
        instances = self._analysis.typed.instances
        return any(callee is node.instance for each in instances for _, callee in each.calls)

    def contents(self, node: TypedNode) -> Contents | None:
        """Of the table that a node reads, if it is immutable."""
        table = node.handle("table_handle", TableType)
        if table is None or table.spec.kind is not TableKind.STATIC:
            return None
        if (resource := resource_of(table.origin.node)) not in self._contents:
            self._contents[resource] = Contents()  # it may be filled from its own lookups
            fills = [self._filled_by(each) for each in self._fills.get(resource, ())]
            whole = fills[0] if len(fills) == 1 else Contents(either([f.values for f in fills]))
            if ends := whole.values.ends:
                origin = Origin(table.origin, f"holds {between(*ends)}")
                whole = whole._replace(values=whole.values.but(origins=(origin,), is_even=True))
            self._contents[resource] = whole
        return self._contents[resource]

    def _filled_by(self, node: TypedNode) -> Contents:
        frame = self._analysis.general(node.instance)
        if entries := self._analysis.samples.tables.get(node.site.name):
            return Contents(of_constant(entries.values, node.site), entries.keys)
        if node.has_input("values"):
            edges = node.edge("keys"), node.edge("values")
            keys, values = map(frame.range_of, edges)
            # `among` may have more entries, unless it comes straight from a constant.
            is_whole = node.input("keys").value is not None or edges[0].source.node.op == "Const"
            return Contents(values, keys.among if is_whole else None)
        if node.has_input("dataset"):
            held = frame.range_of(node.edge("dataset")).held
            return Contents(held[1]) if held and len(held) == 2 else Contents()
        first, size = node.attrs["offset"], node.attrs["vocab_size"]
        if node.attrs["value_index"] != LINE_NUMBER:
            return Contents()
        if size > 0:
            return Contents(of_integers(first, first + size - 1, node.site), size=size)
        return Contents(of_integers(first, first, node.site).but(high=first + MAX_COUNT))


def _listed(tensor: Tensor) -> Sequence[object]:
    return tensor.items() if isinstance(tensor, Strings) else np.ravel(tensor).tolist()


def _has_all(known: Tensor, keys: Range) -> bool:
    """Whether a table is seen to have every key that it is asked for."""
    low, high = keys.ends if keys.is_dense and keys.ends else (keys.low, keys.high)
    if keys.among is not None and keys.among.size <= _MAX_COMPARED:
        return set(_listed(known)).issuperset(_listed(keys.among))
    is_short = isinstance(low, int) and high - low < known.size
    return is_short and set(_listed(known)).issuperset(range(int(low), int(high) + 1))


@transfer("LookupTableFind", "LookupTableFindV2")
def _looked_up(step: Step) -> Range:
    """Each of a table's values counts as reached, and its default unless no key is missing."""
    if (contents := step.analysis.tables.contents(step.node)) is None:
        return step.unknown
    keys, default = step["keys"], step["default_value"]
    if contents.keys is not None and _has_all(contents.keys, keys):
        default = default.doubted()
    elif default.only is not None:
        note = f"gives {shown(default.low)} for a key that the table lacks"
        default = default.but(origins=(Origin(step.site, note),))
    found = either([contents.values, default])
    are_filtered = keys.guards & keys.causes & ~(ROW | POSITION)
    return step.chosen(found.doubted() if are_filtered else found)


@transfer("LookupTableSize", "LookupTableSizeV2")
def _size(step: Step) -> Outputs:
    contents = step.analysis.tables.contents(step.node) or Contents()
    size = contents.size
    if contents.keys is not None:
        size = len(set(_listed(contents.keys)))
    # It is 0 until the table is filled.
    return (
        Range(0, MAX_COUNT)
        if size is None
        else of_integers(size, size, step.site).but(low=0, origins=())
    )
