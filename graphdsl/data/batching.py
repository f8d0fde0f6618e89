"""The methods that join elements into batches and windows, and split them again."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from graphdsl.building.operands import Operand
from graphdsl.data import elements
from graphdsl.data.base import all_or_nothing
from graphdsl.data.functions import ElementFunction, with_dtypes
from graphdsl.data.hints import ElementT, ResultT
from graphdsl.data.mapping import Applying, expect_dataset
from graphdsl.data.selecting import Count
from graphdsl.ops_defs import nest
from graphdsl.ops_defs.dtypes import INT64, VARIANT, DType
from graphdsl.ops_defs.errors import InvalidArgumentError
from graphdsl.ops_defs.shapes import Shape, as_shape
from graphdsl.values.ragged import RaggedSpec
from graphdsl.values.sparse import SparseSpec, zero_of
from graphdsl.values.specs import Spec, TensorSpec, as_symbolic, spec_of

if TYPE_CHECKING:
    from graphdsl.data.dataset import Dataset


class Batching(Applying[ElementT]):
    @property
    def _names(self) -> dict[str, Any]:
        return elements.name_attrs(self.element_spec)

    def _batched_spec(self, size: Count, drop_remainder: Any) -> Any:
        known = size if drop_remainder is True and isinstance(size, int) else None
        return nest.map_leaves(lambda spec: spec.batched(known), self.element_spec)

    @all_or_nothing
    def batch(
        self,
        batch_size: Count,
        drop_remainder: bool = False,
        num_parallel_calls: Count | None = None,
        deterministic: bool | None = None,
        name: str | None = None,
    ) -> Self:
        """Stacks `batch_size` elements at a time. The two options of parallelism are ignored."""
        spec = self._batched_spec(batch_size, drop_remainder)
        return self._then(
            "BatchDatasetV2", batch_size, drop_remainder, spec=spec, name=name, **self._names
        )

    @all_or_nothing
    def padded_batch(
        self,
        batch_size: Count,
        padded_shapes: Any = None,
        padding_values: Any = None,
        drop_remainder: bool = False,
        name: str | None = None,
    ) -> Self:
        """Like `batch`, after padding each component to its shape in `padded_shapes`.

        A size of None, the default, pads to the longest in the batch. `padding_values` is one value
        for all components or a nest of them, and defaults to zeros and empty strings.
        """
        specs = nest.flatten(self.element_spec)
        if (plain := nest.map_leaves(_as_plain_row, self.element_spec)) != self.element_spec:
            rows = self._reencoded(plain, lambda spec, leaf: spec.encode(self._ops, leaf))
            return rows.padded_batch(
                batch_size, padded_shapes, padding_values, drop_remainder, name
            )
        if not elements.is_dense(specs):
            raise InvalidArgumentError(
                f"padded_batch takes dense components, but an element is {self.element_spec}; "
                "use batch, or make them dense first"
            )
        shapes = [spec.shape for spec in specs]
        if padded_shapes is not None:
            shapes = nest.flatten_like(self.element_spec, padded_shapes, "padded_shapes")
        values = [padding_values] * len(specs)
        if isinstance(padding_values, (Mapping, tuple, list)):
            values = nest.flatten_like(self.element_spec, padding_values, "padding_values")
        return self._then(
            "PaddedBatchDatasetV2",
            batch_size,
            elements.map_named(_padded_shape, self.element_spec, shapes),
            elements.map_named(self._padding, self.element_spec, values),
            drop_remainder,
            spec=nest.map_leaves(lambda spec: TensorSpec(spec.dtype, None), self.element_spec),
            name=name,
            **self._names,
        )

    def _padding(self, spec: TensorSpec, value: Any) -> Any:
        filler = zero_of(spec.dtype) if value is None else value
        return as_symbolic(self._ops, filler, spec.dtype)

    @all_or_nothing
    def ragged_batch(
        self,
        batch_size: Count,
        drop_remainder: bool = False,
        row_splits_dtype: DType[Any] = INT64,
        name: str | None = None,
    ) -> Dataset:
        """Like `batch`, with a ragged value for each component whose shape is not fully known."""
        specs = nest.map_leaves(
            lambda spec: elements.as_ragged(spec, row_splits_dtype), self.element_spec
        )
        encoded = self._open._reencoded(specs, lambda spec, leaf: spec.encode(self._ops, leaf))
        return encoded.batch(batch_size, drop_remainder, name=name)

    @all_or_nothing
    def sparse_batch(self, batch_size: Count, row_shape: Any, name: str | None = None) -> Dataset:
        """Joins dense elements of different sizes, within `row_shape`, into one sparse value."""
        if not isinstance(self.element_spec, TensorSpec):
            raise InvalidArgumentError(
                f"sparse_batch takes one dense component, but an element is {self.element_spec}"
            )
        rows = _padded_shape(self.element_spec, row_shape)
        is_fixed = isinstance(rows, np.ndarray)
        row = as_shape(rows.tolist()) if is_fixed else Shape.of_rank(self.element_spec.shape.rank)
        spec = SparseSpec(self.element_spec.dtype, row.prepend(None))
        attrs: dict[str, Any] = {"output_types": [VARIANT], "output_shapes": [None]}
        return self._open._then(
            "DenseToSparseBatchDataset", batch_size, rows, spec=spec, name=name, **attrs
        )

    def _reencoded(self, specs: Any, encode: Callable[[Spec, Any], Operand[Any]]) -> Self:
        """The same elements under other specs. `encode` makes the tensor for each spec and leaf."""

        def reencode(*element: Any) -> Any:
            return tuple(map(encode, nest.flatten(specs), nest.flatten(element)))

        return self._derived(self._open.map(reencode).handle, specs)

    @all_or_nothing
    def unbatch(self, name: str | None = None) -> Dataset:
        """One element for each row. All components must have equally many."""
        spec = elements.unbatched(self.element_spec)
        rows = self._open
        if not elements.is_dense(spec):
            rows = rows._reencoded(
                self.element_spec, lambda _, leaf: spec_of(leaf).encode_rows(self._ops, leaf)
            )
        return rows._then("UnbatchDataset", spec=spec, name=name, **self._names)

    @all_or_nothing
    def rebatch(
        self, batch_size: int | Sequence[int], drop_remainder: bool = False, name: str | None = None
    ) -> Dataset[ElementT]:
        """Cuts the rows of the batches into batches of another size, or of these sizes in turn."""
        sizes = list(batch_size) if isinstance(batch_size, Sequence) else [batch_size]
        if not elements.is_dense(self.element_spec):
            if len(sizes) != 1:
                raise InvalidArgumentError("sparse and ragged components take one batch size")
            return self.unbatch().batch(sizes[0], drop_remainder, name=name)
        spec = nest.map_leaves(
            lambda each: each.batched(None), elements.unbatched(self.element_spec)
        )
        return self._open._then(
            "RebatchDatasetV2", sizes, drop_remainder, spec=spec, name=name, **self._names
        )

    @all_or_nothing
    def window(
        self,
        size: Count,
        shift: Count | None = None,
        stride: Count = 1,
        drop_remainder: bool = False,
        name: str | None = None,
    ) -> Dataset:
        """Each component becomes a dataset of `size` of its values, `stride` apart.

        A window starts every `shift` elements, by default where the last one ended.
        """
        spec = nest.map_leaves(elements.DatasetSpec, self.element_spec)
        steps = size if shift is None else shift, stride
        return self._open._then("WindowDataset", size, *steps, drop_remainder, spec=spec, name=name)

    @all_or_nothing
    def group_by_window(
        self,
        key_func: Callable[..., Any],
        reduce_func: Callable[[Any, Dataset[ElementT]], Dataset[ResultT]],
        window_size: Count | None = None,
        window_size_func: Callable[[Any], Any] | None = None,
        name: str | None = None,
    ) -> Dataset[ResultT]:
        """Gathers elements by an int64 key, and gives those of `reduce_func(key, window)`."""
        if (window_size is None) == (window_size_func is None):
            raise InvalidArgumentError("give either window_size or window_size_func")
        key = TensorSpec(INT64)
        functions = {
            "key_func": self._function("key", key_func, self._as_key),
            "reduce_func": ElementFunction(
                self.scope, "reduce", reduce_func, (key, self.spec), adapt=expect_dataset
            ),
            "window_size_func": ElementFunction(
                self.scope,
                "size",
                window_size_func or (lambda _: window_size),
                (key,),
                adapt=self._as_key,
            ),
        }
        spec = functions["reduce_func"].result_spec.element_spec
        return self._grouped("GroupByWindowDataset", functions, spec, name)

    def _as_key(self, returned: Any) -> Any:
        key = with_dtypes(self.scope, TensorSpec(INT64), returned, "the key")
        is_narrow = isinstance(key, Operand) and key.dtype.is_integer and key.dtype is not INT64
        return self._ops.cast(key, INT64) if is_narrow else key

    def _grouped(
        self, op: str, functions: Mapping[str, ElementFunction], spec: Any, name: str | None
    ) -> Dataset:
        attrs = {attr: function.reference for attr, function in functions.items()}
        return self._open._then(
            op,
            *[function.captured for function in functions.values()],
            spec=spec,
            name=name,
            functions=list(functions.values()),
            **attrs,
            **elements.element_attrs(spec),
        )

    @all_or_nothing
    def bucket_by_sequence_length(
        self,
        element_length_func: Callable[..., Any],
        bucket_boundaries: Sequence[int],
        bucket_batch_sizes: Sequence[int],
        padded_shapes: Any = None,
        padding_values: Any = None,
        pad_to_bucket_boundary: bool = False,
        no_padding: bool = False,
        drop_remainder: bool = False,
        name: str | None = None,
    ) -> Dataset[ElementT]:
        """Batches elements of similar length. A bucket holds the lengths below its boundary."""
        if len(bucket_batch_sizes) != len(bucket_boundaries) + 1:
            raise InvalidArgumentError(
                f"{len(bucket_boundaries)} boundaries make {len(bucket_boundaries) + 1} buckets, "
                f"but there are {len(bucket_batch_sizes)} batch sizes"
            )
        ops = self._ops
        sizes, boundaries = (
            np.array(bucket_batch_sizes, np.int64),
            np.array(bucket_boundaries, np.int64),
        )

        def bucket(*element: Any) -> Operand[Any]:
            length = ops.cast(element_length_func(*element), INT64)
            key = ops.math.reduce_sum(ops.cast(length >= boundaries, INT64))
            if pad_to_bucket_boundary and not no_padding:
                message = (
                    "with pad_to_bucket_boundary, a length must be below the last boundary in "
                    f"{boundaries.tolist()}; add a boundary, or cut the element whose length is"
                )
                ops.assert_that(key < len(boundaries), [message, length])
            return key

        def batch(key: Operand[Any], window: Dataset[ElementT]) -> Dataset[ElementT]:
            if no_padding:
                return window.batch(ops.gather(sizes, key), drop_remainder)
            shapes = padded_shapes
            if pad_to_bucket_boundary:
                shapes = window._filled_shapes(shapes, ops.gather(boundaries, key) - 1)
            return window.padded_batch(
                ops.gather(sizes, key), shapes, padding_values, drop_remainder
            )

        return self.group_by_window(bucket, batch, None, lambda key: ops.gather(sizes, key), name)

    def _filled_shapes(self, shapes: Any, size: Operand[Any]) -> Any:
        """Padded shapes with `size` for each unknown size."""
        flat = [spec.shape for spec in nest.flatten(self.element_spec)]
        if shapes is not None:
            flat = list(
                map(as_shape, nest.flatten_like(self.element_spec, shapes, "padded_shapes"))
            )
        filled = [[size if dim is None else dim for dim in shape.dims or ()] for shape in flat]
        return nest.pack(self.element_spec, filled)


def _padded_shape(spec: TensorSpec, shape: Any) -> Any:
    """A shape as the op takes it: a vector, with -1 for an unknown size."""
    if isinstance(shape, Operand):
        return shape
    if isinstance(shape, (list, tuple)) and any(isinstance(dim, Operand) for dim in shape):
        return [-1 if dim is None else dim for dim in shape]
    stated = spec.shape if shape is None else as_shape([shape] if isinstance(shape, int) else shape)
    if stated.dims is None:
        raise InvalidArgumentError(
            f"a component of type {spec} has an unknown rank; give its padded shape"
        )
    return np.array([-1 if dim is None else dim for dim in stated.dims], np.int64)


def _as_plain_row(spec: Spec) -> Spec:
    """A row of a ragged batch is dense, though it travels as a ragged value."""
    if isinstance(spec, RaggedSpec) and not spec.ragged_rank:
        return TensorSpec(spec.dtype, spec.shape)
    return spec
