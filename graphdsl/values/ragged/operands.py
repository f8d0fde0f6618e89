"""A ragged tensor of a graph, and its type."""

from __future__ import annotations

import operator
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any, Generic, NoReturn, Self

import attrs

from graphdsl.building.operands import NUMPY_FIX, Operand, OperandUseError, T
from graphdsl.dense_ops.ops import DenseOps, ops_of
from graphdsl.ops_defs.dtypes import INDICES, INT64, DType, as_dtype
from graphdsl.ops_defs.errors import InvalidArgumentError
from graphdsl.ops_defs.families.ragged.splits import row_count
from graphdsl.ops_defs.graph import Graph
from graphdsl.ops_defs.rows import check_splits
from graphdsl.ops_defs.shapes import UNKNOWN, Dim, Shape, ShapeLike, as_shape
from graphdsl.values.ragged.values import RaggedValue, spelled
from graphdsl.values.sparse import SparseOperand, zero_of
from graphdsl.values.specs import CompositeOperand, Spec, as_symbolic

if TYPE_CHECKING:
    from graphdsl.building.hints import TensorLike


def _lifted(
    apply: Callable[[Any, Any], Any], *, reflected: bool = False
) -> Callable[[RaggedOperand[Any], Any], RaggedOperand[Any]]:
    """An operator of operands, as one that works on the flat values."""

    def method(self: RaggedOperand[Any], other: Any) -> RaggedOperand[Any]:
        from graphdsl.values.ragged.broadcasting import flattened

        if other is None:
            return NotImplemented  # type: ignore[no-any-return]
        with self._ops.scope.builder.transaction():
            rows, pair = flattened(self._ops, [self, other])
            return rows.with_flat_values(apply(*reversed(pair) if reflected else pair))

    return method


class RaggedOperand(CompositeOperand, Generic[T]):
    """Rows of different lengths: row `i` is `values[row_splits[i]:row_splits[i + 1]]`.

    `values` may be ragged again. `shape` may state more than was inferred, such as a length that
    all rows have.
    """

    __slots__ = ("row_splits", "shape", "values")
    _as_dense = RaggedValue._as_dense
    __array_priority__ = 100  # so that `array + ragged` comes here, too

    def __init__(
        self,
        values: Operand[T] | RaggedOperand[T],
        row_splits: Operand[Any],
        shape: ShapeLike = None,
    ) -> None:
        if not isinstance(values, Operand | RaggedOperand) or not isinstance(row_splits, Operand):
            raise InvalidArgumentError(
                "the parts of a ragged tensor are operands; "
                "ops.ragged.from_row_splits takes Python values"
            )
        self.values, self.row_splits = values, row_splits
        with self._ops.scope.builder.transaction():
            allowed = (values.row_splits.dtype,) if isinstance(values, RaggedOperand) else INDICES
            if row_splits.dtype not in allowed:
                wanted = " or ".join(map(str, allowed))
                raise InvalidArgumentError(f"row_splits must be {wanted}, found {row_splits.dtype}")
            inner = values.shape.with_rank_between(1, None, "the values")
            if row_splits.type.value is not None:
                check_splits(row_splits.type.value, inner[0])
            inferred = Shape((row_count(row_splits.shape), None)) + inner[1:]
            self.shape: Shape = inferred.merge(as_shape(shape), "the parts' and the stated shape")

    @classmethod
    def nested(
        cls,
        flat_values: Operand[T],
        nested_row_splits: Sequence[Operand[Any]],
        shape: ShapeLike = None,
    ) -> RaggedOperand[T]:
        """From the splits of each ragged axis, the outermost first."""
        outer, *inner = nested_row_splits
        if not inner:
            return cls(flat_values, outer, shape)
        return cls(cls.nested(flat_values, inner, as_shape(shape)[2:].prepend(None)), outer, shape)

    @property
    def graph(self) -> Graph:
        return self.row_splits.graph

    @property
    def _ops(self) -> DenseOps:
        return ops_of(self.row_splits)

    @property
    def dtype(self) -> DType[T]:
        return self.values.dtype

    @property
    def flat_values(self) -> Operand[T]:
        return self.values.flat_values if isinstance(self.values, RaggedOperand) else self.values

    @property
    def nested_row_splits(self) -> tuple[Operand[Any], ...]:
        inner = self.values.nested_row_splits if isinstance(self.values, RaggedOperand) else ()
        return (self.row_splits, *inner)

    @property
    def ragged_rank(self) -> int:
        return len(self.nested_row_splits)

    def nrows(self) -> Operand[Any]:
        return self._ops.size(self.row_splits, out_type=self.row_splits.dtype) - 1

    def row_starts(self) -> Operand[Any]:
        return self.row_splits[:-1]

    def row_limits(self) -> Operand[Any]:
        return self.row_splits[1:]

    def row_lengths(self) -> Operand[Any]:
        return self.row_limits() - self.row_starts()

    def value_rowids(self) -> Operand[Any]:
        """The row of each of `values`."""
        ops, splits = self._ops, self.row_splits
        entries = ops.ragged.ragged_tensor_to_sparse([splits], ops.range(0, splits[-1], 1))
        rows = entries.sparse_indices[:, 0]
        return rows if splits.dtype is INT64 else ops.cast(rows, splits.dtype)

    def bounding_shape(self) -> Operand[Any]:
        """The smallest dense shape that holds every row."""
        return self.to_sparse().dense_shape

    def with_values(
        self, values: Operand[Any] | RaggedOperand[Any] | TensorLike
    ) -> RaggedOperand[Any]:
        """The same outer rows over other `values`."""
        with self._ops.scope.builder.transaction():
            new = as_symbolic(self._ops, values)
            self.values.shape[:1].merge(new.shape[:1], "the numbers of old and new values")
            return RaggedOperand(new, self.row_splits, self.shape[:2] + new.shape[1:])

    def with_flat_values(
        self, flat_values: Operand[Any] | RaggedOperand[Any] | TensorLike
    ) -> RaggedOperand[Any]:
        """The same rows at every depth over other values, such as the result of a lookup."""
        if isinstance(self.values, RaggedOperand):
            flat_values = self.values.with_flat_values(flat_values)
        return self.with_values(flat_values)

    def merge_dims(self, outer_axis: int, inner_axis: int) -> Any:
        """The same values, with the axes from `outer_axis` to `inner_axis` made one."""
        from graphdsl.values.ragged.merging import merged

        with self._ops.scope.builder.transaction():
            return merged(self._ops, self, outer_axis, inner_axis)

    def to_tensor(
        self, default_value: Operand[T] | TensorLike | None = None, shape: ShapeLike = None
    ) -> Operand[T]:
        """A tensor in which rows are padded with `default_value`, or zero, or cut to `shape`."""
        with self._ops.scope.builder.transaction():
            return padded(self._ops, self, default_value, shape)

    def to_sparse(self) -> SparseOperand[T]:
        with self._ops.scope.builder.transaction():
            return as_sparse(self._ops, self)

    def __getitem__(self, index: Any) -> Any:
        """Indexes as nested lists would be. A ragged axis takes only slices, unless of one row."""
        from graphdsl.values.ragged.slicing import sliced

        with self._ops.scope.builder.transaction():
            return sliced(self._ops, self, index if isinstance(index, tuple) else (index,))

    __add__, __radd__ = _lifted(operator.add), _lifted(operator.add, reflected=True)
    __sub__, __rsub__ = _lifted(operator.sub), _lifted(operator.sub, reflected=True)
    __mul__, __rmul__ = _lifted(operator.mul), _lifted(operator.mul, reflected=True)
    __mod__, __rmod__ = _lifted(operator.mod), _lifted(operator.mod, reflected=True)
    __pow__, __rpow__ = _lifted(operator.pow), _lifted(operator.pow, reflected=True)
    __truediv__ = _lifted(operator.truediv)
    __rtruediv__ = _lifted(operator.truediv, reflected=True)
    __floordiv__ = _lifted(operator.floordiv)
    __rfloordiv__ = _lifted(operator.floordiv, reflected=True)
    __lt__, __le__ = _lifted(operator.lt), _lifted(operator.le)
    __gt__, __ge__ = _lifted(operator.gt), _lifted(operator.ge)
    __eq__ = _lifted(operator.eq)  # type: ignore[assignment]
    __ne__ = _lifted(operator.ne)  # type: ignore[assignment]
    __and__ = __rand__ = _lifted(operator.and_)
    __or__ = __ror__ = _lifted(operator.or_)
    __xor__ = __rxor__ = _lifted(operator.xor)
    __hash__ = object.__hash__  # by identity, so that it can be the key of a feed

    def __neg__(self: RaggedOperand[Any]) -> RaggedOperand[Any]:
        return self.with_flat_values(-self.flat_values)

    def __abs__(self: RaggedOperand[Any]) -> RaggedOperand[Any]:
        return self.with_flat_values(abs(self.flat_values))

    def __invert__(self: RaggedOperand[Any]) -> RaggedOperand[Any]:
        return self.with_flat_values(~self.flat_values)

    def __bool__(self) -> NoReturn:
        raise OperandUseError(f"{self!r} is no bool; use & | ~ for and, or, not")

    if not TYPE_CHECKING:  # a type checker would take an operand for an array

        def __array__(self, *args: Any, **kwargs: Any) -> NoReturn:
            raise OperandUseError(f"{self!r} is no numpy array until the graph runs; {NUMPY_FIX}")

    def __iter__(self) -> NoReturn:
        raise OperandUseError(f"{self!r} has no rows until the graph runs; fetch it, or index it")

    @property
    def spec(self) -> RaggedSpec:
        return RaggedSpec(self.dtype, self.shape, self.ragged_rank, self.row_splits.dtype)

    def parts(self) -> Sequence[Any]:
        return self.values, self.row_splits

    def with_parts(self, parts: Sequence[Any]) -> Self:
        return type(self)(*parts)

    def value_from(self, values: Sequence[Any]) -> RaggedValue:
        return RaggedValue(*values)

    def parts_of(self, value: Any) -> Sequence[Any]:
        if not isinstance(value, RaggedValue):
            value = RaggedValue.from_list(value, self.dtype, self.ragged_rank)
        if value.ragged_rank != self.ragged_rank:
            raise InvalidArgumentError(
                f"{self!r} has ragged rank {self.ragged_rank}, but is fed {value.ragged_rank}"
            )
        inner_shape = self.flat_values.shape[1:].known_dims
        if value.values.shape == (0,) and inner_shape:  # an empty list cannot show it
            return value.flat_values.reshape(0, *inner_shape), value.row_splits
        return value.values, value.row_splits

    def __repr__(self) -> str:
        return f"<RaggedOperand {self.flat_values.name} {self.dtype}{self.shape}>"


def padded(
    ops: DenseOps, ragged: RaggedOperand[T], default_value: Any, shape: Operand[Any] | ShapeLike
) -> Operand[T]:
    if not isinstance(shape, Operand):
        wanted, own = as_shape(shape), ragged.shape
        if wanted.dims is not None and own.dims is not None:
            wanted.with_rank(len(own.dims), "the padded tensor")
            pairs = zip(wanted.dims, own.dims, strict=True)
            wanted = Shape(known if size is None else size for size, known in pairs)
        shape = as_symbolic(ops, spelled(own if shape is None else wanted), INT64)
    return ops.ragged.ragged_tensor_to_tensor(
        shape,
        ragged.flat_values,
        zero_of(ragged.dtype) if default_value is None else default_value,
        ragged.nested_row_splits,
        ["ROW_SPLITS"] * ragged.ragged_rank,
    )


def as_sparse(ops: DenseOps, ragged: RaggedOperand[T]) -> SparseOperand[T]:
    parts = ops.ragged.ragged_tensor_to_sparse(ragged.nested_row_splits, ragged.flat_values)
    return SparseOperand(*parts, Shape.of_rank(ragged.shape.rank))


@attrs.frozen(repr=False)
class RaggedSpec(Spec):
    """A ragged tensor's dtype and shape. It travels as one variant.

    Unless `ragged_rank` says, all axes but the first are ragged. With a ragged rank of 0 it is a
    dense tensor whose batches are ragged.
    """

    dtype: DType[Any] = attrs.field(converter=as_dtype)
    shape: Shape = attrs.field(default=UNKNOWN, converter=as_shape)
    ragged_rank: int = attrs.field()
    row_splits_dtype: DType[Any] = attrs.field(default=INT64, converter=as_dtype)

    @ragged_rank.default
    def _all_but_the_first_axis(self) -> int:
        return 1 if self.shape.rank is None else max(0, self.shape.rank - 1)

    def __attrs_post_init__(self) -> None:
        if self.ragged_rank < 0:
            raise InvalidArgumentError(f"ragged_rank cannot be {self.ragged_rank}")
        if self.ragged_rank:
            what = f"a tensor of ragged rank {self.ragged_rank}"
            self.shape.with_rank_between(self.ragged_rank + 1, None, what)

    def encode(self, ops: DenseOps, value: RaggedOperand[Any] | Operand[Any]) -> Operand[Any]:
        return ops.ragged.ragged_tensor_to_variant(*_splits_and_values(value), False)

    def encode_rows(self, ops: DenseOps, value: RaggedOperand[Any] | Operand[Any]) -> Operand[Any]:
        return ops.ragged.ragged_tensor_to_variant(*_splits_and_values(value), True)

    def decode(self, ops: DenseOps, encoded: Operand[Any]) -> RaggedOperand[Any] | Operand[Any]:
        splits, values = ops.ragged.ragged_tensor_from_variant(
            encoded, -1, self.ragged_rank, self.dtype, splits_type=self.row_splits_dtype
        )
        values.set_shape(self.values_shape)
        return RaggedOperand.nested(values, splits, self.shape) if splits else values

    @property
    def values_shape(self) -> Shape:
        """The shape of the flat values."""
        return self.shape[self.ragged_rank + 1 :].prepend(None) if self.ragged_rank else self.shape

    def batched(self, size: Dim) -> RaggedSpec:
        return attrs.evolve(self, shape=self.shape.prepend(size), ragged_rank=self.ragged_rank + 1)

    def unbatched(self) -> RaggedSpec:
        shape = self.shape.with_rank_between(1, None, "a component")[1:]
        return attrs.evolve(self, shape=shape, ragged_rank=max(0, self.ragged_rank - 1))

    def relax(self, other: RaggedSpec) -> RaggedSpec | None:
        if attrs.evolve(self, shape=UNKNOWN) != attrs.evolve(other, shape=UNKNOWN):
            return None
        return attrs.evolve(self, shape=self.shape.relax(other.shape))

    def __repr__(self) -> str:
        return f"ragged {self.dtype}{self.shape}"


def _splits_and_values(
    value: RaggedOperand[Any] | Operand[Any],
) -> tuple[Sequence[Operand[Any]], Operand[Any]]:
    if isinstance(value, RaggedOperand):
        return value.nested_row_splits, value.flat_values
    return (), value
