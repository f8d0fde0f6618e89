"""`ops.lists`."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from graphdsl.building.hints import IntLike, TensorLike
from graphdsl.building.operands import Operand
from graphdsl.generated.groups import ListsBuilders
from graphdsl.groups.base import Group
from graphdsl.ops_defs.dtypes import DType, TInt32, TInt64
from graphdsl.ops_defs.errors import InvalidArgumentError
from graphdsl.ops_defs.shapes import ShapeLike, as_shape
from graphdsl.resources.lists import TensorList, spelt
from graphdsl.values.specs import as_symbolic

if TYPE_CHECKING:
    from graphdsl.building.hints import AnyT


class ListsOps(ListsBuilders, Group):
    """Tensor lists. In an `element_shape`, None is a size that may vary, and bare any shape."""

    def empty(
        self,
        dtype: DType[AnyT],
        element_shape: ShapeLike = None,
        *,
        max_length: Operand[TInt32] | int | None = None,
    ) -> TensorList[AnyT]:
        """A list with no elements. Pushing more than `max_length` of them fails."""
        with self.scope.builder.transaction():
            limit = -1 if max_length is None else max_length
            return TensorList(self.empty_tensor_list(spelt(as_shape(element_shape)), limit, dtype))

    def reserve(
        self, dtype: DType[AnyT], length: Operand[TInt32] | int, element_shape: ShapeLike = None
    ) -> TensorList[AnyT]:
        """A list of so many elements that are not set yet, and read as zeros."""
        with self.scope.builder.transaction():
            shape = spelt(as_shape(element_shape))
            return TensorList(self.tensor_list_reserve(shape, length, dtype))

    def from_tensor(
        self, tensor: Operand[AnyT] | TensorLike, element_shape: ShapeLike = None
    ) -> TensorList[AnyT]:
        """A list of the rows of a tensor, for elements of their shape unless another is given."""
        with self.scope.builder.transaction():
            rows = as_symbolic(self._inner, tensor)
            shape = rows.shape[1:] if element_shape is None else as_shape(element_shape)
            return TensorList(self.tensor_list_from_tensor(rows, spelt(shape)))

    def split(
        self, tensor: Operand[AnyT] | TensorLike, lengths: Operand[TInt64] | IntLike
    ) -> TensorList[AnyT]:
        """A list whose element `i` is the next `lengths[i]` rows of a tensor."""
        with self.scope.builder.transaction():
            rows = as_symbolic(self._inner, tensor)
            shape = spelt(rows.shape[1:].prepend(None))
            return TensorList(self.tensor_list_split(rows, shape, lengths))

    def batch(self, lists: Sequence[TensorList[AnyT]]) -> TensorList[AnyT]:
        """These lists of one dtype as a batch, which `push` and `extend` treat list by list."""
        with self.scope.builder.transaction():
            items: Sequence[Any] = lists if isinstance(lists, (list, tuple)) else ()
            if not items or not all(isinstance(each, TensorList) for each in items):
                raise InvalidArgumentError(f"wanted a list of TensorLists, found {lists!r:.80}")
            for index, each in enumerate(lists):
                if each.dtype is not lists[0].dtype:
                    raise InvalidArgumentError(
                        f"the list at index {index} holds {each.dtype}, "
                        f"but the first holds {lists[0].dtype}"
                    )
            return TensorList(self._ops.stack([each.handle for each in lists]), lists[0].dtype)
