"""The array ops of `Ops` itself."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, overload

import numpy as np

from graphdsl.building.hints import BoolLike, IntLike, NumberLike, TensorLike
from graphdsl.building.operands import Operand
from graphdsl.dense_ops.scoping import Scoping
from graphdsl.generated.groups import CoreBuilders
from graphdsl.ops_defs import tensors
from graphdsl.ops_defs.dtypes import BOOL, FLOAT32, STRING, DType, TBool, TFloat32, TInt32, as_dtype
from graphdsl.ops_defs.errors import InvalidArgumentError
from graphdsl.ops_defs.shapes import Shape, ShapeError, normalize_axis

if TYPE_CHECKING:
    from graphdsl.building.hints import AnyT, IntT, IntU, NumberT


class ArrayOps(CoreBuilders, Scoping):
    """Conveniences over the generated array builders."""

    @property
    def _inner(self) -> ArrayOps:
        """For the nodes that a convenience makes on the way."""
        return ArrayOps(self.scope.for_inputs())

    @overload
    def zeros(self, shape: Operand[IntT] | IntLike) -> Operand[TFloat32]: ...
    @overload
    def zeros(self, shape: Operand[IntT] | IntLike, dtype: DType[AnyT]) -> Operand[AnyT]: ...
    def zeros(self, shape: Any, dtype: DType[Any] = FLOAT32) -> Operand[Any]:
        """Zeros, `False`s or empty strings."""
        with self.scope.builder.transaction():
            return self.fill(shape, self._operand(_zero(dtype), as_dtype(dtype)))

    @overload
    def ones(self, shape: Operand[IntT] | IntLike) -> Operand[TFloat32]: ...
    @overload
    def ones(self, shape: Operand[IntT] | IntLike, dtype: DType[AnyT]) -> Operand[AnyT]: ...
    def ones(self, shape: Any, dtype: DType[Any] = FLOAT32) -> Operand[Any]:
        """Ones or `True`s."""
        with self.scope.builder.transaction():
            return self.fill(shape, self._operand(_one(dtype), as_dtype(dtype)))

    def range(
        self,
        start: Operand[NumberT] | NumberLike,
        limit: Operand[NumberT] | NumberLike | None = None,
        delta: Operand[NumberT] | NumberLike = 1,
        *,
        dtype: DType[NumberT] | None = None,
    ) -> Operand[NumberT]:
        """The numbers from `start` up to `limit`, which is left out, in steps of `delta`.

        With one argument they run from 0 up to that. With `dtype`, the bounds are cast to it.
        """
        bounds = [0, start, delta] if limit is None else [start, limit, delta]
        with self.scope.builder.transaction():
            if dtype is not None:
                bounds = [
                    self._inner.cast(each, dtype)
                    if isinstance(each, Operand) and each.dtype is not dtype
                    else each
                    for each in bounds
                ]
            return self._add("Range", bounds, {"Tidx": dtype}).output

    def one_hot(
        self,
        indices: Operand[IntT] | IntLike,
        depth: Operand[TInt32] | IntLike,
        on_value: Operand[AnyT] | TensorLike | None = None,
        off_value: Operand[AnyT] | TensorLike | None = None,
        *,
        axis: int = -1,
        dtype: DType[AnyT] | None = None,
    ) -> Operand[AnyT]:
        """For each index, `depth` values along a new `axis`: `on_value` there, else `off_value`.

        They are 1 and 0 unless given, and float32 unless they or `dtype` say otherwise. An index
        that is out of range has `off_value` throughout.
        """
        with self.scope.builder.transaction():
            if on_value is None or off_value is None:
                given = off_value if on_value is None else on_value
                kind = dtype or (FLOAT32 if given is None else _dtype_of(given))
                on_value = _one(kind) if on_value is None else on_value
                off_value = _zero(kind) if off_value is None else off_value
            inputs = [indices, depth, on_value, off_value]
            return self._add("OneHot", inputs, {"axis": axis, "T": dtype}).output

    def fill(
        self, dims: Operand[IntT] | IntLike, value: Operand[AnyT] | TensorLike
    ) -> Operand[AnyT]:
        """A tensor with the sizes `dims`, each of whose elements is the scalar `value`."""
        return super().fill(_as_vector(dims), value)

    def reshape(
        self, tensor: Operand[AnyT] | TensorLike, shape: Operand[IntT] | IntLike
    ) -> Operand[AnyT]:
        """The same elements in the same order, with another shape.

        One size may be -1, which stands for whatever makes the elements fit.
        """
        return super().reshape(tensor, _as_vector(shape))

    def expand_dims(
        self, input: Operand[AnyT] | TensorLike, axis: Operand[IntT] | IntLike
    ) -> Operand[AnyT]:
        """The tensor with a new axis of size 1, which has position `axis` in the result."""
        return self._add("ExpandDims", [input, axis], {}).output

    def squeeze(
        self, input: Operand[AnyT] | TensorLike, axis: int | Sequence[int] | None = None
    ) -> Operand[AnyT]:
        """The tensor without these axes, which must have size 1, or without all of that size."""
        return self._add("Squeeze", [input], {"squeeze_dims": _as_vector(axis)}).output

    def transpose(
        self, x: Operand[AnyT] | TensorLike, perm: Operand[IntT] | IntLike | None = None
    ) -> Operand[AnyT]:
        """The tensor with axis `perm[i]` as its axis `i`, or with its axes in reverse order."""
        with self.scope.builder.transaction():
            source = self._operand(x)
            if perm is None and source.shape.rank is None:
                return super().transpose(
                    source, self._inner.range(self._inner.rank(source) - 1, -1, -1)
                )
            reverse = list(reversed(range(source.shape.rank or 0)))
            return super().transpose(source, reverse if perm is None else perm)

    def reverse(
        self, tensor: Operand[AnyT] | TensorLike, axis: Operand[IntT] | IntLike
    ) -> Operand[AnyT]:
        """The tensor with its elements in the opposite order along one axis, or several."""
        return super().reverse(tensor, _as_vector(axis))

    def concat(
        self, values: Sequence[Operand[AnyT] | TensorLike], axis: Operand[IntT] | IntLike = 0
    ) -> Operand[AnyT]:
        """Joins tensors along an axis that they have. All their other sizes must be equal."""
        if isinstance(values, (list, tuple)) and len(values) == 1:
            return self.identity(values[0])
        return super().concat(values, axis)

    def split(
        self,
        value: Operand[AnyT] | TensorLike,
        num_or_size_splits: Operand[IntT] | IntLike,
        axis: Operand[TInt32] | int = 0,
        num: int | None = None,
    ) -> list[Operand[AnyT]]:
        """Cuts a tensor along an axis into so many equal parts, or into parts of these sizes.

        One size may be -1 for the rest. `num` is needed where the number of sizes is not known.
        """
        if isinstance(num_or_size_splits, (int, np.integer)):
            return self._add("Split", [axis, value], {"num_split": num_or_size_splits}).outputs
        return self._add("SplitV", [value, num_or_size_splits, axis], {"num_split": num}).outputs

    def pad(
        self,
        tensor: Operand[AnyT] | TensorLike,
        paddings: Operand[IntT] | IntLike,
        constant_values: Operand[AnyT] | TensorLike | None = None,
    ) -> Operand[AnyT]:
        """Adds `paddings[i][0]` entries before axis `i`, and `paddings[i][1]` after it.

        They are zeros, `False`s or empty strings, unless `constant_values` gives another scalar.
        """
        if constant_values is None:
            return self._add("Pad", [tensor, paddings], {}).output
        return self._add("PadV2", [tensor, paddings, constant_values], {}).output

    def gather(
        self,
        params: Operand[AnyT] | TensorLike,
        indices: Operand[IntT] | IntLike,
        axis: Operand[IntU] | IntLike | None = None,
        *,
        batch_dims: int = 0,
    ) -> Operand[AnyT]:
        """The slices of `params` at `indices` along an axis. A negative index is out of range.

        Both tensors share their first `batch_dims` axes, along which each has indices of its own.
        The axis is the first after those, unless another is given.
        """
        with self.scope.builder.transaction():
            if axis is None and batch_dims < 0:
                raise InvalidArgumentError("a negative batch_dims needs an axis; pass one")
            along = batch_dims if axis is None else axis
            return super().gather(params, indices, along, batch_dims=batch_dims)

    def boolean_mask(
        self, tensor: Operand[AnyT] | TensorLike, mask: Operand[TBool] | BoolLike, axis: int = 0
    ) -> Operand[AnyT]:
        """The slices of a tensor where a mask holds, like numpy's `tensor[mask]`.

        The mask has the sizes of the tensor's axes from `axis` on, and those become one axis.
        """
        with self.scope.builder.transaction():
            inner, source, keep = self._inner, self._operand(tensor), self._operand(mask, BOOL)
            if keep.dtype is not BOOL or not (covered := keep.shape.rank):
                raise ShapeError(
                    f"mask must be bools of a known rank above 0, but is {keep.type}; "
                    "compare to get bools, and state the rank with set_shape"
                )
            if axis < 0 or source.shape.rank is not None:
                axis = normalize_axis(axis, source.shape.rank or 0)
            masked = source.shape[axis : axis + covered]
            masked.merge(keep.shape, "the sizes of the masked axes and of the mask")
            if masked.known_dims is None or keep.shape.known_dims is None:
                keep = self._of_sizes(keep, inner.shape(source)[axis : axis + covered])
            if covered > 1:
                sizes = inner.shape(source)
                merged: list[Any] = [sizes[:axis], [inner.size(keep)], sizes[axis + covered :]]
                source, keep = inner.reshape(source, inner.concat(merged)), inner.reshape(keep, -1)
            return self.gather(source, inner.squeeze(inner.where(keep), 1), axis)

    def _of_sizes(self, mask: Operand[TBool], sizes: Operand[TInt32]) -> Operand[TBool]:
        """The mask, checked by a reshape to have these sizes.

        A short one would drop rows unseen.
        """
        return self._inner.with_name("mask_must_fit").reshape(mask, sizes)


def _as_vector(sizes: Any) -> Any:
    """A lone size or axis stands for a list of one."""
    if isinstance(sizes, Shape):
        return sizes.dims
    is_lone = sizes.shape.rank == 0 if isinstance(sizes, Operand) else np.isscalar(sizes)
    return [sizes] if is_lone else sizes


def _dtype_of(value: Any) -> DType[Any]:
    return (
        value.dtype if isinstance(value, Operand) else tensors.dtype_of(tensors.from_python(value))
    )


def _zero(dtype: DType[Any]) -> Any:
    return b"" if as_dtype(dtype) is STRING else _number(0, dtype)


def _one(dtype: DType[Any]) -> Any:
    return _number(1, dtype)


def _number(value: int, dtype: DType[Any]) -> Any:
    kind = tensors.numpy_dtype(as_dtype(dtype))
    if kind.kind == "O":
        raise InvalidArgumentError(f"{dtype} has no {value}; use ops.fill, or give the value")
    return kind.type(value)
