"""The sources that other sources and methods need too. `kind` is the class to make."""

from __future__ import annotations

from typing import Any, TypeVar

from graphdsl.building.seeds import seed_pair
from graphdsl.data import elements
from graphdsl.data.selecting import Count, Selecting
from graphdsl.dense_ops.ops import DenseOps
from graphdsl.ops_defs import nest
from graphdsl.ops_defs.dtypes import INT64, DType
from graphdsl.ops_defs.families.datasets.rebatching import row_count
from graphdsl.values.specs import TensorSpec, spec_of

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


def slices(kind: type[DatasetT], ops: DenseOps, tensors: Any) -> DatasetT:
    inner = DenseOps(ops.scope.for_inputs())
    rows = elements.as_element(inner, tensors)
    spec = elements.unbatched(elements.specs_of(rows))
    encoded = [spec_of(leaf).encode_rows(inner, leaf) for leaf in nest.flatten(rows)]
    row_count([each.shape for each in encoded], elements.name_attrs(spec))
    return kind(ops.data.tensor_slice_dataset(encoded), spec)
