"""Takes over a live `tf.data.Dataset`. No other module of graphdsl imports TensorFlow."""

from __future__ import annotations

import inspect
import sys
from collections.abc import Mapping
from typing import Any

from graphdsl.data.dataset import Dataset
from graphdsl.data.elements import DatasetSpec, tuple_like
from graphdsl.data.exchange.graphs import refuse_callbacks
from graphdsl.data.exchange.loading import IN_PYTHON, dataset_in
from graphdsl.ops_defs import dtypes, errors
from graphdsl.ops_defs.graph import Graph
from graphdsl.ops_defs.shapes import Shape
from graphdsl.values.ragged import RaggedSpec
from graphdsl.values.sparse import SparseSpec
from graphdsl.values.specs import TensorSpec


def from_tensorflow(dataset: Any) -> Dataset[Any]:
    """A `tf.data.Dataset` as one of ours, with the same nest, and copies of its tables.

    It starts at the first epoch, and needs TensorFlow no more. A Python callback in it is refused.
    """
    tf: Any = sys.modules.get("tensorflow")  # whoever has such a dataset has imported it
    if tf is None or not isinstance(dataset, tf.data.Dataset):
        raise errors.InvalidArgumentError(f"wanted a tf.data.Dataset, found {dataset!r:.80}")
    element_spec = _spec_of(tf, dataset.element_spec, "element")
    graph = Graph.from_bytes(_serialized(tf, dataset))
    refuse_callbacks(graph, _function_of, IN_PYTHON)
    return dataset_in(graph, element_spec)


def _serialized(tf: Any, dataset: Any) -> bytes:
    if not tf.executing_eagerly() or not hasattr(dataset._variant_tensor, "numpy"):
        raise errors.FailedPreconditionError(
            "wanted a dataset of eager TensorFlow, found one of a tf.function or a tf.Graph; "
            "build and pass it outside those"
        )
    try:
        serialized = dataset._as_serialized_graph(
            strip_device_assignment=True,
            external_state_policy=tf.data.experimental.ExternalStatePolicy.IGNORE,
        )
    except tf.errors.OpError as error:
        raise errors.FailedPreconditionError(
            f"TensorFlow cannot serialise the dataset: {error.message}; take the pipeline up to "
            "that stage, and add the rest with graphdsl's methods"
        ) from None
    return bytes(serialized.numpy())


def _function_of(token: bytes) -> Any:
    """The user's function or generator behind a token. TensorFlow's own helpers give None."""
    registry = sys.modules["tensorflow.python.ops.script_ops"]._py_funcs._funcs
    found = registry.get(token.decode(errors="replace"))
    found = inspect.unwrap(getattr(found, "_func", found))
    found = getattr(getattr(found, "__self__", None), "_generator", found)
    return None if getattr(found, "__module__", "").startswith("tensorflow.") else found


def _spec_of(tf: Any, spec: Any, path: str) -> Any:
    if isinstance(spec, Mapping):
        return {key: _spec_of(tf, item, f"{path}[{key!r}]") for key, item in spec.items()}
    if isinstance(spec, (tuple, list)):
        items = [_spec_of(tf, item, f"{path}[{index}]") for index, item in enumerate(spec)]
        return tuple_like(spec, items)
    if isinstance(spec, tf.data.DatasetSpec) and spec._dataset_shape.rank == 0:
        return DatasetSpec(_spec_of(tf, spec.element_spec, path))
    if isinstance(spec, tf.RaggedTensorSpec):
        return RaggedSpec(*_typed(spec), spec.ragged_rank, _dtype(spec.row_splits_dtype))
    if isinstance(spec, tf.SparseTensorSpec):
        return SparseSpec(*_typed(spec))
    if isinstance(spec, tf.TensorSpec):
        return TensorSpec(*_typed(spec))
    raise errors.UnimplementedError(
        f"{path} is {spec!r:.200}, but graphdsl's elements are dense, sparse and ragged tensors "
        "and single datasets, in tuples and dicts; drop or convert it in a map first"
    )


def _dtype(dtype: Any) -> dtypes.DType[Any]:
    return dtypes.from_number(dtype.as_datatype_enum)


def _typed(spec: Any) -> tuple[dtypes.DType[Any], Shape]:
    return _dtype(spec.dtype), Shape(None if spec.shape.rank is None else spec.shape.as_list())
