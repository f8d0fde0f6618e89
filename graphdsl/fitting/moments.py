"""`fit_moments`."""

from __future__ import annotations

from numbers import Integral
from typing import Any, overload

import attrs
import numpy as np

from graphdsl.building.operands import Operand
from graphdsl.data import elements
from graphdsl.data.dataset import Dataset
from graphdsl.dense_ops.ops import ops_of
from graphdsl.fitting.passes import chunks, components
from graphdsl.ops_defs import nest
from graphdsl.ops_defs.catalog import ops_with
from graphdsl.ops_defs.dtypes import BOOL, FLOAT32, FLOAT64
from graphdsl.ops_defs.errors import InvalidArgumentError
from graphdsl.ops_defs.ir import Node, node_name
from graphdsl.ops_defs.shapes import normalize_axis
from graphdsl.ops_defs.tensors import Array
from graphdsl.ops_defs.traits import Batches, Rebatches
from graphdsl.values.ragged import RaggedOperand, RaggedSpec
from graphdsl.values.sparse import SparseSpec

_LEAST_DEVIATION = 1e-7  # as in Keras, so that a constant feature becomes 0 and not NaN


@attrs.frozen(eq=False)
class Moments:
    """What `fit_moments` found. The arrays are float64, and broadcast against an element.

    Attributes:
        count: the number of values behind each mean.
        mean: their mean.
        variance: their mean squared distance from it.
    """

    count: int
    mean: Array
    variance: Array

    @overload
    def normalize(self, values: Operand[Any]) -> Operand[Any]: ...
    @overload
    def normalize(self, values: RaggedOperand[Any]) -> RaggedOperand[Any]: ...
    def normalize(self, values: Any) -> Any:
        """`(values - mean) / sqrt(variance)` as float32, or as float64 if the values are."""
        if isinstance(values, RaggedOperand):
            return values.with_flat_values(self.normalize(values.flat_values))
        if not isinstance(values, Operand):
            raise InvalidArgumentError(
                f"wanted an operand, found {values!r:.80}; for an array, use mean and variance"
            )
        ops = ops_of(values)
        with ops.scope.builder.transaction():
            # float32 would lose the last digits of a wide integer, such as a time stamp.
            is_wide = values.dtype is not FLOAT32 and values.dtype.numpy.itemsize >= 4
            working: Any = FLOAT64 if is_wide else FLOAT32
            deviation = np.maximum(np.sqrt(self.variance), _LEAST_DEVIATION)
            mean, scale = (ops.constant(each, working) for each in (self.mean, deviation))
            scaled = (ops.cast(values, working) - mean) / scale
            return scaled if values.dtype is FLOAT64 else ops.cast(scaled, FLOAT32)


def fit_moments(dataset: Dataset, axis: int | None = -1) -> Any:
    """Reads a dataset of numbers now, and gives their mean and variance as `Moments`.

    Elements may be dense or ragged, and batched or not. For tuples and dicts the result is nested
    alike, with the moments of each component.

    Args:
        axis: the axis of an element that is kept, with a mean for each of its entries. None gives
            one mean in all, and so does the default for scalars, their batches and ragged rows.
    """
    components(dataset)
    if not isinstance(axis, Integral | None):
        raise InvalidArgumentError(f"axis must be one int or None, but is {axis!r:.80}")
    with dataset.scope.builder.transaction():
        specs, is_batched = dataset.element_spec, _is_batched(dataset)
        totals = elements.map_named(lambda spec: _Totals(_kept(spec, axis, is_batched)), specs)
        for chunk in chunks(dataset):
            for total, vector in zip(totals, chunk, strict=True):
                total.add(vector)
        return nest.pack(specs, elements.map_named(lambda _, each: each.moments(), specs, totals))


def _is_batched(dataset: Dataset) -> bool:
    """Whether the last stage that joined or split elements joined them."""
    node: Node | None = dataset.handle.op.node
    while node is not None and node.inputs:
        if node.op in ops_with(Batches) or node.op in ops_with(Rebatches):
            return not node.op.endswith("UnbatchDataset")
        node = dataset.graph.node(node_name(node.inputs[0]))
    return False


def _kept(spec: Any, axis: int | None, is_batched: bool) -> tuple[int, ...]:
    """The sizes from the kept axis on, or none if no axis is kept."""
    if isinstance(spec, SparseSpec) or not (
        spec.dtype.is_integer or spec.dtype.is_floating or spec.dtype is BOOL
    ):
        raise InvalidArgumentError(
            f"wanted dense or ragged numbers, found {spec}; convert it, or leave it out in a map"
        )
    shape = spec.values_shape if isinstance(spec, RaggedSpec) else spec.shape
    is_series = shape.rank == 1 and (is_batched or shape[0] is None)
    if axis is None or (axis == -1 and (shape.rank == 0 or is_series)):
        return ()
    rank = spec.shape.rank
    sizes: tuple[int, ...] | None = (
        None if rank is None else spec.shape[normalize_axis(axis, rank) :].known_dims
    )
    if sizes is None:
        raise InvalidArgumentError(
            f"to keep axis {axis} of {spec}, the sizes from there on must be known; "
            "state them with ensure_shape, or pass axis=None for one mean in all"
        )
    return sizes


class _Totals:
    """Merges chunks by their means, since a sum of squares would lose a small variance."""

    def __init__(self, sizes: tuple[int, ...]) -> None:
        self._sizes = sizes
        self._count = 0
        self._mean = self._squares = np.zeros(sizes[:1])

    def add(self, vector: Array) -> None:
        if not vector.size:
            return
        values = vector.astype(np.float64).reshape(-1, *self._sizes)
        axes = tuple(each for each in range(values.ndim) if each != 1)
        with np.errstate(all="ignore"):  # `moments` reports it
            mean, count = values.mean(axes), values.size // self._mean.size
            shift, share = mean - self._mean, count / (self._count + count)
            self._squares = (
                self._squares + values.var(axes) * count + shift**2 * self._count * share
            )
            self._mean = self._mean + shift * share
        self._count += count

    def moments(self) -> Moments:
        if not self._count:
            raise InvalidArgumentError("the dataset holds no number; check its files and filters")
        if not np.isfinite(self._squares).all():
            raise InvalidArgumentError(
                "some values are NaN or infinite; filter them out or replace them first"
            )
        shape = (*self._sizes[:1], *[1] * (len(self._sizes) - 1))
        mean, variance = (
            np.reshape(self._mean, shape),
            np.reshape(self._squares / self._count, shape),
        )
        return Moments(self._count, mean, variance)
