"""The endless sources, which some methods of a dataset need too. `kind` is the class to make."""

from __future__ import annotations

from typing import Any, TypeVar

from graphdsl.data import elements
from graphdsl.data.selecting import Count, Selecting, seed_pair
from graphdsl.dense_ops.ops import DenseOps
from graphdsl.ops_defs.dtypes import INT64, DType
from graphdsl.values.specs import TensorSpec

DatasetT = TypeVar("DatasetT", bound=Selecting)

_LARGEST, _SMALLEST = 2**63 - 1, -(2**63)
_INT64_ELEMENTS = elements.element_attrs(TensorSpec(INT64))


def counter(
    kind: type[DatasetT], ops: DenseOps, start: Count, step: int = 1, dtype: DType[Any] = INT64
) -> DatasetT:
    inner, stop = DenseOps(ops.scope.for_inputs()), _LARGEST if step > 0 else _SMALLEST
    numbers = kind(inner.data.range_dataset(start, stop, step, output_types=[dtype]))
    return numbers.repeat(name=ops.scope.op_name)  # so that its cardinality is infinite


def random(kind: type[DatasetT], ops: DenseOps, seed: Count | None, rerandomize: bool) -> DatasetT:
    if not rerandomize:
        return kind(ops._add("RandomDataset", seed_pair(seed), _INT64_ELEMENTS).output)
    inputs = [*seed_pair(seed), DenseOps(ops.scope.for_inputs()).data.dummy_seed_generator()]
    attrs = {"rerandomize_each_iteration": True, **_INT64_ELEMENTS}
    return kind(ops._add("RandomDatasetV2", inputs, attrs).output)
