"""Ops that ask a dataset for its length or for one element, without a pass over it."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from graphdsl.executor.pipeline.declared_types import Declared
from graphdsl.executor.pipeline.stages import as_stage
from graphdsl.executor.registry import kernel
from graphdsl.ops_defs.dtypes import DType
from graphdsl.ops_defs.shapes import Shape
from graphdsl.ops_defs.tensors import Tensor, scalar

_LARGEST_COUNT = 2**63 - 1
_MODERATE_EFFORT = b"\x08\x02"  # a `CardinalityOptions` whose only field has this value


@kernel("DatasetCardinality")
def dataset_cardinality(input_dataset: Tensor, *, cardinality_options: bytes) -> Tensor:
    stage = as_stage(input_dataset)
    count = stage.count_slowly() if cardinality_options == _MODERATE_EFFORT else stage.cardinality
    return np.int64(min(count, _LARGEST_COUNT))


@kernel("GetElementAtIndex")
def get_element_at_index(
    dataset: Tensor,
    index: Tensor,
    *,
    output_types: Sequence[DType[Any]],
    output_shapes: Sequence[Shape],
) -> Sequence[Tensor]:
    element = as_stage(dataset, "dataset").get(scalar(index, "index"))
    return list(Declared(output_types, output_shapes).verified(element))
