"""Computes file names from constants. The checker's values won't do: assets replace some."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from graphdsl.checker.node_types import infer_node
from graphdsl.checker.wiring import Wired
from graphdsl.data_lint.values import Value, Values, is_constant, op_of
from graphdsl.executor.registry import implementation_of
from graphdsl.ops_defs.context import Surroundings
from graphdsl.ops_defs.dtypes import STRING
from graphdsl.ops_defs.errors import OpError
from graphdsl.ops_defs.ir import Constant
from graphdsl.ops_defs.limits import MAX_FOLDED_SIZE, MAX_FOLDED_TEXT
from graphdsl.ops_defs.mistakes import Fault
from graphdsl.ops_defs.traits import Folds
from graphdsl.ops_defs.types import TensorType

_MAX_NAMES = 1 << 20  # in one constant
# The checker folds none of these. Each gives little more than it takes.
_STRING_OPS = ("StringJoin", "StaticRegexFullMatch", "RegexFullMatch")


def constant_of(constant: Constant) -> Value:
    most = _MAX_NAMES if constant.dtype is STRING else MAX_FOLDED_SIZE
    if constant.dtype.is_handle or constant.shape.size is None or constant.shape.size > most:
        return None
    try:
        return constant.value
    except OpError:
        return None


def folded(wired: Wired, inputs: Sequence[Any], around: Surroundings) -> Values:
    """The results of a pure op on constants, if they are small and it does not fail."""
    signature = wired.signature
    assert signature is not None
    if not inputs or not all(map(is_constant, inputs)):
        return ()
    try:
        if op_of(wired) in _STRING_OPS:
            signature.check_inputs(list(map(TensorType.of, inputs)))
            is_small = max(each.size for each in inputs) <= MAX_FOLDED_SIZE
            if not is_small or sum(each.nbytes for each in inputs) > MAX_FOLDED_TEXT:
                return ()
            implementation = implementation_of(signature.op)
            assert implementation is not None
            return [implementation.bind(signature.attrs)(*signature.inputs.grouped(inputs))]
        if not signature.op.trait(Folds):
            return ()
        types = infer_node(wired.node, signature, tuple(map(TensorType.of, inputs)), around)
    except (Fault, OpError, ValueError):  # what is wrong with the node is the checker's to report
        return ()
    return [each.value for each in types] if all(each.value is not None for each in types) else ()
