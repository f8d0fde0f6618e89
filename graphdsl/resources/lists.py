"""Tensor lists as objects, which loops, branches and datasets can carry."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, Generic, NoReturn, Self

import attrs

from graphdsl.building.operands import Operand, OperandUseError, T
from graphdsl.dense_ops.ops import DenseOps, ops_of
from graphdsl.executor.tensor_lists import ListKind, ListValue, list_of
from graphdsl.ops_defs import tensors
from graphdsl.ops_defs.context import held
from graphdsl.ops_defs.dtypes import INT32, VARIANT, DType, TInt32, TVariant, as_dtype
from graphdsl.ops_defs.errors import InvalidArgumentError
from graphdsl.ops_defs.families.lists.handles import ListType, dtype_misfit
from graphdsl.ops_defs.graph import Graph
from graphdsl.ops_defs.mistakes import Fault
from graphdsl.ops_defs.shapes import SCALAR, UNKNOWN, Dim, Shape, ShapeLike, as_shape
from graphdsl.values.ragged.values import spelled
from graphdsl.values.specs import CompositeOperand, Spec

if TYPE_CHECKING:
    from graphdsl.building.hints import IntLike, TensorLike
    from graphdsl.generated.groups import ListsBuilders


def spelt(shape: Shape) -> Any:
    """A shape as the list ops take it."""
    return tensors.from_python(spelled(shape), INT32)


class TensorList(CompositeOperand, Generic[T]):
    """Tensors of one dtype, whose number may change as the graph runs. `ops.lists` makes one.

    It is a value: each change gives a new list and leaves this one as it is. A fetch gives a Python
    list, with None for an element that is not set. `handle` may also be a batch of lists, as it is
    after `Dataset.batch`; `unbatch` gives each of them.

    `dtype` and `element_shape` are needed only where the graph does not tell what `handle` holds.
    """

    __slots__ = ("dtype", "element_shape", "handle")

    def __init__(
        self,
        handle: Operand[TVariant],
        dtype: DType[T] | None = None,
        element_shape: ShapeLike = None,
    ) -> None:
        if not isinstance(handle, Operand) or handle.dtype is not VARIANT:
            raise InvalidArgumentError(
                f"wanted the variant operand of a list, found {handle!r:.80}; "
                "ops.lists.from_tensor makes a list"
            )
        self.handle = handle
        with handle.op.scope.builder.transaction():
            known = _held_by(handle)
            self.dtype: DType[T] = _dtype_of(known, dtype)
            inferred = UNKNOWN if known is None else known.shape
            self.element_shape = inferred.merge(as_shape(element_shape), "the element shapes")

    @property
    def graph(self) -> Graph:
        return self.handle.graph

    @property
    def _lists(self) -> ListsBuilders:
        return ops_of(self.handle).lists

    def _with_handle(self, handle: Operand[TVariant]) -> TensorList[T]:
        return TensorList(handle, self.dtype, self.element_shape)

    def _changed(self, op: str, *inputs: Any, **attrs: Any) -> TensorList[T]:
        """The list that an op makes of this one. Python values take the list's dtype."""
        scope = self._lists.scope
        attrs["element_dtype"] = self.dtype
        return self._with_handle(scope.builder.add(scope, op, [self.handle, *inputs], attrs).output)

    def push(self, value: Operand[T] | TensorLike) -> TensorList[T]:
        """The list with one more element. Each list of a batch gets its row of `value`."""
        is_batch = bool(self.handle.shape.rank)
        return self._changed("TensorListPushBackBatch" if is_batch else "TensorListPushBack", value)

    def pop(self) -> tuple[TensorList[T], Operand[T]]:
        """The list without its last element, and that element."""
        rest, last = self._lists.tensor_list_pop_back(
            self.handle, spelt(self.element_shape), element_dtype=self.dtype
        )
        return self._with_handle(rest), last

    def set(
        self, index: Operand[TInt32] | int, value: Operand[T] | TensorLike, *, grow: bool = False
    ) -> TensorList[T]:
        """The list with another element at `index`. With `grow`, that may lie beyond its end."""
        return self._changed("TensorListSetItem", index, value, resize_if_index_out_of_bounds=grow)

    def scatter(
        self, indices: Operand[TInt32] | IntLike, rows: Operand[T] | TensorLike
    ) -> TensorList[T]:
        """The list with `rows[i]` at `indices[i]`. It grows to reach those."""
        return self._changed("TensorListScatterIntoExistingList", rows, indices)

    def resize(self, length: Operand[TInt32] | int) -> TensorList[T]:
        """The list cut to this length, or filled up with elements that are not set."""
        return self._with_handle(self._lists.tensor_list_resize(self.handle, length))

    def extend(self, other: TensorList[T]) -> TensorList[T]:
        """The list followed by another that was made with the same element shape."""
        if not isinstance(other, TensorList):
            with self._lists.scope.builder.transaction():
                raise InvalidArgumentError(
                    f"wanted a TensorList, found {other!r:.80}; use ops.lists.from_tensor"
                )
        return self._changed("TensorListConcatLists", other.handle)

    def length(self) -> Operand[TInt32]:
        """The number of elements."""
        return self._lists.tensor_list_length(self.handle)

    def get(self, index: Operand[TInt32] | int) -> Operand[T]:
        """The element at `index`, counted from 0. One that is not set is zeros."""
        return self._lists.tensor_list_get_item(
            self.handle, index, spelt(self.element_shape), element_dtype=self.dtype
        )

    __getitem__ = get

    def __iter__(self) -> NoReturn:
        with self._lists.scope.builder.transaction():
            raise OperandUseError(
                f"{self!r} has no elements until the graph runs; use ops.while_loop or stack()"
            )

    def gather(self, indices: Operand[TInt32] | IntLike) -> Operand[T]:
        """A tensor whose rows are the elements at `indices`."""
        return self._lists.tensor_list_gather(
            self.handle, indices, spelt(self.element_shape), element_dtype=self.dtype
        )

    def stack(self) -> Operand[T]:
        """A tensor whose rows are the elements, which must have one shape."""
        return self._lists.tensor_list_stack(
            self.handle, spelt(self.element_shape), element_dtype=self.dtype
        )

    def concat(self) -> Operand[T]:
        """The elements joined along their first axis, in which they may differ."""
        return self._lists.tensor_list_concat(
            self.handle, spelt(self.element_shape), [], element_dtype=self.dtype
        ).tensor

    def unbatch(self, count: int | None = None) -> list[TensorList[T]]:
        """The lists of a batch. `count` is needed where the batch's size is not known."""
        handles = ops_of(self.handle).unstack(self.handle, count)
        return list(map(self._with_handle, handles))

    @property
    def spec(self) -> TensorListSpec:
        return TensorListSpec(self.dtype, self.element_shape, self.handle.shape)

    def parts(self) -> Sequence[Operand[Any]]:
        return (self.handle,)

    def with_parts(self, parts: Sequence[Any]) -> Self:
        """Another branch or round may give a list of another element shape."""
        return type(self)(parts[0], self.dtype)

    def value_from(self, values: Sequence[Any]) -> list[Any]:
        (handle,) = values
        if handle.ndim:
            return [self.value_from([each]) for each in handle]
        return list(map(tensors.to_python, list_of(self.dtype, handle, "the list").iterate()))

    def parts_of(self, value: Any) -> Sequence[Any]:
        if self.handle.shape.rank or not isinstance(value, (list, tuple)):
            raise InvalidArgumentError(
                f"only one list can be fed, with a Python list, but {self!r} gets {value!r:.80}"
            )
        kind = ListKind(self.dtype, self.element_shape)
        items = [None if each is None else tensors.from_python(each, self.dtype) for each in value]
        for index, item in enumerate(items):
            if item is not None:
                kind.expect_shape(item.shape, f"the shape of element {index}")
        return (ListValue.of(kind, items),)

    def __repr__(self) -> str:
        return f"<TensorList {self.handle.name} {self.spec}>"


def _held_by(handle: Operand[TVariant]) -> ListType | None:
    try:
        return held(handle.type, ListType, "the handle")
    except Fault as fault:
        raise InvalidArgumentError(fault.message) from None


def _dtype_of(known: ListType | None, stated: DType[Any] | None) -> DType[Any]:
    if stated is None:
        if known is None:
            raise InvalidArgumentError("the graph does not tell what the list holds; pass dtype")
        return known.dtype
    if known is not None and known.dtype is not as_dtype(stated):
        raise InvalidArgumentError(dtype_misfit("the list", stated, known.dtype))
    return as_dtype(stated)


@attrs.frozen(repr=False)
class TensorListSpec(Spec):
    """A tensor list of a dtype and an element shape, or a batch of them with the sizes `shape`."""

    dtype: DType[Any] = attrs.field(converter=as_dtype)
    element_shape: Shape = attrs.field(default=UNKNOWN, converter=as_shape)
    shape: Shape = attrs.field(default=SCALAR, converter=as_shape)

    def encode(self, ops: DenseOps, value: TensorList[Any]) -> Operand[Any]:
        return value.handle

    def encode_rows(self, ops: DenseOps, value: TensorList[Any]) -> Operand[Any]:
        return value.handle

    def decode(self, ops: DenseOps, encoded: Operand[Any]) -> TensorList[Any]:
        return TensorList(encoded, self.dtype, self.element_shape)

    def batched(self, size: Dim) -> TensorListSpec:
        return attrs.evolve(self, shape=self.shape.prepend(size))

    def unbatched(self) -> TensorListSpec:
        return attrs.evolve(
            self, shape=self.shape.with_rank_between(1, None, "a batch of lists")[1:]
        )

    def relax(self, other: TensorListSpec) -> TensorListSpec | None:
        if self.dtype is not other.dtype:
            return None
        shapes = self.element_shape.relax(other.element_shape), self.shape.relax(other.shape)
        return TensorListSpec(self.dtype, *shapes)

    def __repr__(self) -> str:
        batch = "" if self.shape == SCALAR else self.shape
        return f"list{batch} of {self.dtype}{self.element_shape}"
