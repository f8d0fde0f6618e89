"""What the functions of `ops.image` are built with."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any, TypeAlias, TypeVar, cast

from graphdsl.building.hints import NumberLike
from graphdsl.building.operands import Operand
from graphdsl.generated.groups import ImageBuilders
from graphdsl.groups.axes import Size, size_of
from graphdsl.groups.base import Group
from graphdsl.ops_defs.dtypes import FLOAT32, INT32
from graphdsl.ops_defs.errors import InvalidArgumentError
from graphdsl.ops_defs.shapes import Dim, Shape

Tensor: TypeAlias = Operand[Any]
Image: TypeAlias = Operand[Any] | NumberLike
Amount: TypeAlias = Operand[Any] | float
MethodT = TypeVar("MethodT", bound=Callable[..., Tensor])


def composed(method: MethodT) -> MethodT:
    """Makes a function of many nodes act as a builder: a mistake leaves none, and one is named."""

    @functools.wraps(method)
    def build(self: ImageGroup, *args: Any, **kwargs: Any) -> Tensor:
        with self.scope.builder.transaction():
            result = method(type(self)(self.scope.for_inputs()), *args, **kwargs)
            return self._ops.identity(result) if self.scope.op_name else result

    return cast(MethodT, build)


class ImageGroup(ImageBuilders, Group):
    """The last three axes of an image are height, width and channels. Any before are a batch."""

    def _image(self, value: Image) -> Tensor:
        image = self._operand(value)
        if image.shape.rank is not None and image.shape.rank < 3:
            raise InvalidArgumentError(
                f"an image has a height, a width and channels, but the shape is {image.shape}; "
                "add an axis with image[..., None]"
            )
        return image

    def _size(self, value: Size) -> Size:
        return self._cast(value, INT32) if isinstance(value, Operand) else value

    def _float(self, value: Any) -> Tensor:
        return self._cast(value, FLOAT32)

    def _cast(self, value: Any, dtype: Any) -> Tensor:
        is_done = isinstance(value, Operand) and value.dtype is dtype
        return cast(Tensor, value) if is_done else self._ops.cast(value, dtype)

    def _sides(self, image: Tensor) -> tuple[Size, Size]:
        """The height and the width, each a number if it is known."""
        return size_of(self._ops, image, -3), size_of(self._ops, image, -2)

    def _as_batch(self, image: Tensor, change: Callable[[Tensor], Tensor]) -> Tensor:
        """Applies a function that changes the height and width of a batch with one axis."""
        ops = self._ops
        if image.shape.rank == 4:
            return change(image)
        if image.shape.rank == 3:
            return ops.squeeze(change(ops.expand_dims(image, 0)), [0])
        shape = ops.shape(image)
        count = ops.math.reduce_prod(shape[:-3])
        changed = change(ops.reshape(image, [count, shape[-3], shape[-2], shape[-1]]))
        result = ops.reshape(changed, ops.concat([shape[:-3], ops.shape(changed)[1:]], 0))
        result.set_shape(image.shape[:-3] + changed.shape[1:])
        return result

    @staticmethod
    def _with_sides(result: Tensor, like: Tensor, height: Size, width: Size) -> Tensor:
        """States that the result is `like` with these sides, which inference may not tell."""
        sides: list[Dim] = [None if isinstance(each, Operand) else each for each in (height, width)]
        result.set_shape(like.shape[:-3] + Shape([*sides, like.shape[-1]]))
        return result
