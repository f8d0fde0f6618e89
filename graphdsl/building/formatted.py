"""Refuses text that Python made of an operand, which holds its name and not its value."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from graphdsl.building.frames import Frame
from graphdsl.building.operands import FORMATTING_FIX, Operand
from graphdsl.ops_defs.declaration import Effect, OpDef
from graphdsl.ops_defs.errors import InvalidArgumentError, quote
from graphdsl.ops_defs.ir import Node
from graphdsl.ops_defs.strings import Strings

_OPERAND = re.compile(rb"<(?:Ragged|Sparse)?Operand ([\w./-]+):\d+ ")


def expect_no_formatted_operand(
    declared: OpDef, operands: Sequence[Operand[Any]], attrs: Mapping[str, Any], frame: Frame
) -> None:
    """A message to be printed or raised may name an operand."""
    if declared.effect is Effect.CHECKS or declared.family == "strings.printing":
        return
    for text in _texts(operands, attrs):
        if (match := _OPERAND.search(text)) and (node := _node_named(match[1].decode(), frame)):
            made = f", made at {node.source}," if node.source else ""
            raise InvalidArgumentError(
                f"the text {quote(text)} holds the name of the operand {node.name}{made} where its "
                f"value was meant, which is unknown until the graph runs; {FORMATTING_FIX}"
            )


def _texts(operands: Sequence[Operand[Any]], attrs: Mapping[str, Any]) -> Iterator[bytes]:
    for each in operands:
        if isinstance(each.type.value, Strings):
            yield from each.type.value.items()
    yield from (value for value in attrs.values() if isinstance(value, bytes))


def _node_named(name: str, frame: Frame) -> Node | None:
    nodes = (*(each.op.node for each in frame.arguments), *frame.nodes)
    found = next((node for node in nodes if node.name == name), None)
    return found if found or frame.parent is None else _node_named(name, frame.parent)
