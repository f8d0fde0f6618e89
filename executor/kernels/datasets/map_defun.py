"""A map over the rows of tensors, with no dataset around it."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from graphdsl.executor.blocks.block import Block
from graphdsl.executor.pipeline.declared_types import Declared
from graphdsl.executor.plan.functions import Closure, Routine
from graphdsl.executor.plan.runtime import Runtime
from graphdsl.executor.registry import kernel
from graphdsl.executor.scheduling.deadlines import check_deadline
from graphdsl.ops_defs import tensors
from graphdsl.ops_defs.dtypes import DType
from graphdsl.ops_defs.families.datasets.rebatching import row_count
from graphdsl.ops_defs.shapes import Shape
from graphdsl.ops_defs.tensors import Tensor


def _applied(function: Closure, rows: Block, *, at_once: bool) -> Block:
    if at_once and function.is_pure and not function.routine.draws:
        block, failures = function.on_block(rows)
        if failures:
            raise failures[min(failures)]
        return block
    results = []
    for row in rows:
        check_deadline()
        results.append(function(*row))
    return Block.of(results)


@kernel("MapDefun")
def map_defun(
    arguments: Sequence[Tensor],
    captured_inputs: Sequence[Tensor],
    *,
    f: Routine,
    output_types: Sequence[DType[Any]],
    output_shapes: Sequence[Shape],
    runtime: Runtime,
) -> Sequence[Tensor]:
    if not row_count([Shape(each.shape) for each in arguments]):
        return [
            tensors.zeros([0, *(size or 0 for size in shape.dims or ())], dtype)
            for dtype, shape in zip(output_types, output_shapes, strict=True)
        ]
    function, rows = Closure(f, captured_inputs), Block.of_rows(arguments)
    results = _applied(function, rows, at_once=runtime.tuning.whole_blocks)
    Declared(output_types, output_shapes).verified(results.at(0), "the result for a row")
    return [column.stacked() for column in results.columns]
