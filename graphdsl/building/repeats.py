"""Large graphs repeat a few calls on tensors of the same types. Each is checked only once."""

from __future__ import annotations

from collections.abc import Hashable, Mapping, Sequence
from typing import Any, NamedTuple

from graphdsl.building.frames import Frame
from graphdsl.building.operands import Operand
from graphdsl.ops_defs.declaration import Effect
from graphdsl.ops_defs.dtypes import DType
from graphdsl.ops_defs.ir import Attrs
from graphdsl.ops_defs.signature import Layout
from graphdsl.ops_defs.types import Types

_EXACT_KINDS = frozenset({int, bool, str, bytes, type(None), DType})


class Checked(NamedTuple):
    """What the checks found for a node. It holds for any other with equal attrs and input types."""

    op: str
    attrs: Attrs
    input_dtypes: Sequence[DType[Any]]
    layout: Layout
    types: Types
    effect: Effect
    is_reusable: bool


def call_key(
    op: str, inputs: Sequence[Any], attrs: Mapping[str, Any], frame: Frame
) -> Hashable | None:
    """A key that is equal for calls which the checker treats alike.

    It is None unless each argument is a Python scalar or an operand of this frame.
    """
    key: list[object] = [op, *attrs]
    for value in (*inputs, *attrs.values()):
        kind = type(value)
        if kind is Operand and value.frame is frame:
            key.append(value.type)
        elif kind in _EXACT_KINDS:
            key += kind, value  # as 1 == True
        elif kind is float:
            key += kind, value.hex()  # as 0.0 == -0.0
        else:
            return None
    return tuple(key)
