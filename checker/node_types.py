"""The types of one node's outputs. Builders and the inference pass share this."""

from __future__ import annotations

from typing import Any

import numpy as np

from graphdsl.ops_defs import errors, mistakes
from graphdsl.ops_defs.context import RuleContext, Surroundings
from graphdsl.ops_defs.declaration import RuleResult
from graphdsl.ops_defs.folding import folding_kernel
from graphdsl.ops_defs.ir import Node
from graphdsl.ops_defs.limits import MAX_FOLDED_SIZE
from graphdsl.ops_defs.mistakes import Fault
from graphdsl.ops_defs.shapes import Shape, ShapeError
from graphdsl.ops_defs.signature import Signature
from graphdsl.ops_defs.traits import Folds
from graphdsl.ops_defs.types import TensorType, Types


def infer_node(node: Node, signature: Signature, inputs: Types, around: Surroundings) -> Types:
    """Checks the inputs, applies the op's rule and folds constants. A mistake raises `Fault`."""
    outputs = signature.known_results.get(inputs)
    if outputs is None:
        context = RuleContext(node, signature, inputs, around)
        outputs = _folded(signature, inputs, _typed(_apply_rule(signature, context), signature))
        if context.is_reusable:
            signature.known_results[inputs] = outputs
    return outputs


def derive_attrs(
    node: Node, draft: Signature, inputs: Types, around: Surroundings
) -> dict[str, Any]:
    """The attrs that a builder left for the op's rule to fill in."""
    context = RuleContext(node, draft, inputs, around)
    _apply_rule(draft, context)
    return context.derived


def _apply_rule(signature: Signature, context: RuleContext) -> RuleResult:
    signature.check_inputs(context.inputs)
    try:
        return signature.op.rule(context)
    except errors.OpError as error:
        raise _as_fault(error) from None


def _as_fault(error: errors.OpError) -> Fault:
    kind = mistakes.SHAPE if isinstance(error, ShapeError) else mistakes.BAD_VALUE
    return Fault(kind, error.message)


def _typed(result: RuleResult, signature: Signature) -> Types:
    if result is None:
        return signature.unknown_outputs
    entries = (result,) if isinstance(result, (Shape, TensorType)) else result
    return tuple(
        TensorType(dtype, entry) if isinstance(entry, Shape) else _retyped(entry, dtype)
        for dtype, entry in zip(signature.outputs.dtypes, entries, strict=True)
    )


def _retyped(found: TensorType, dtype: Any) -> TensorType:
    """A rule may pass on an input whose dtype is unknown; the declaration knows it."""
    return found if found.dtype is dtype else TensorType(dtype, found.shape)


def _folded(signature: Signature, inputs: Types, outputs: Types) -> Types:
    if not inputs or any(each.value is None for each in inputs) or not signature.op.trait(Folds):
        return outputs
    sizes = [each.shape.size for each in outputs]
    if any(size is None or size > MAX_FOLDED_SIZE for size in sizes):
        return outputs
    if any(each.dtype.is_handle or each.handle for each in outputs):
        return outputs
    arguments = signature.inputs.grouped([each.value for each in inputs])
    try:
        with np.errstate(all="ignore"):
            result = folding_kernel(signature.op, signature.attrs)(*arguments)
    except errors.UnimplementedError:
        return outputs
    except Exception as error:
        raise _as_fault(errors.as_op_error(error)) from None
    return tuple(map(TensorType.of, signature.outputs.flattened(result)))
