"""Ops that carry a state from each element of a dataset to the next."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from graphdsl.executor.blocks.block import EMPTY_BLOCK, Block, Element
from graphdsl.executor.blocks.block_sizing import Pace
from graphdsl.executor.pipeline.declared_types import Declared
from graphdsl.executor.pipeline.feeds import Feed
from graphdsl.executor.pipeline.registration import dataset_kernel
from graphdsl.executor.pipeline.stages import Cursor, Stage, as_stage
from graphdsl.executor.plan.functions import Closure, Routine
from graphdsl.executor.registry import Waits, kernel
from graphdsl.executor.scheduling.deadlines import INTERRUPTIONS, check_deadline
from graphdsl.ops_defs import errors
from graphdsl.ops_defs.dtypes import DType
from graphdsl.ops_defs.families.datasets.handles import UNCOUNTED
from graphdsl.ops_defs.shapes import Shape
from graphdsl.ops_defs.tensors import Tensor


class Scan(Cursor):
    saved = ("source", "state")

    def __init__(
        self, source: Stage, state: Sequence[Tensor], function: Closure, preserves_cardinality: bool
    ) -> None:
        self.source = Feed(source)
        self.state = state
        self._function = function
        self._preserves_cardinality = preserves_cardinality
        self._pace = Pace(source.tuning)

    def read(self, limit: int) -> Block:
        count = min(limit, self._pace.count) if self._function.is_pure else 1
        block = self.source.peek(limit).between(0, count)
        try:
            return self._pace.measured(self._scanned(block))
        except errors.OutOfRangeError as error:
            if self._preserves_cardinality:
                message = f"the function ran out of elements: {error.message}"
                raise errors.InvalidArgumentError(message) from None
            return EMPTY_BLOCK

    def _scanned(self, block: Block) -> Block:
        """The results up to the first error. The element that raised stays for the next read."""
        function, state, width = self._function, self.state, len(self.state)
        outputs: list[Element] = []
        for element in block:
            try:
                results = function(*state, *element)
            except errors.OpError as error:
                if outputs:
                    break
                if not isinstance(error, INTERRUPTIONS):
                    self.source.advance(1)
                raise
            state = results[:width]
            outputs.append(results[width:])
        self.state = state
        self.source.advance(len(outputs))
        return Block.of(outputs)


@dataset_kernel("ScanDataset")
def scan_dataset(
    input_dataset: Tensor,
    initial_state: Sequence[Tensor],
    other_arguments: Sequence[Tensor],
    *,
    f: Routine,
    preserve_cardinality: bool,
) -> Stage:
    source, function = as_stage(input_dataset), Closure(f, other_arguments)
    return Stage(
        lambda: Scan(source, initial_state, function, preserve_cardinality),
        source.cardinality if preserve_cardinality else UNCOUNTED,
    )


@kernel("ReduceDataset", waits=Waits.FOR_ELEMENTS)
def reduce_dataset(
    input_dataset: Tensor,
    state: Sequence[Tensor],
    other_arguments: Sequence[Tensor],
    *,
    f: Routine,
    output_types: Sequence[DType[Any]],
    output_shapes: Sequence[Shape],
) -> Sequence[Tensor]:
    source, function = Feed(input_dataset), Closure(f, other_arguments)
    while block := source.read(source.block_size):
        for element in block:
            check_deadline()
            state = function(*state, *element)
    return Declared(output_types, output_shapes).verified(state, "the last state")


@kernel("DatasetToSingleElement", waits=Waits.FOR_ELEMENTS)
def dataset_to_single_element(
    dataset: Tensor, *, output_types: Sequence[DType[Any]], output_shapes: Sequence[Shape]
) -> Sequence[Tensor]:
    source = Feed(as_stage(dataset, "dataset"))
    if not (block := source.read(1)):
        raise errors.InvalidArgumentError("wanted a dataset of one element, but it is empty")
    element = Declared(output_types, output_shapes).verified(block.at(0))
    if source.read(1):
        raise errors.InvalidArgumentError(
            "wanted a dataset of one element, but it has more; take(1) or batch it first"
        )
    return element
