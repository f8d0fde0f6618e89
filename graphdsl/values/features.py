"""What to take from an Example: the specs of `ops.io.parse_features`."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np

from graphdsl.ops_defs import tensors
from graphdsl.ops_defs.dtypes import FLOAT32, INT64, DType, as_dtype
from graphdsl.ops_defs.errors import InvalidArgumentError, ResourceExhaustedError
from graphdsl.ops_defs.families.parsing.features import FEATURE_DTYPES, is_padded
from graphdsl.ops_defs.limits import MAX_MESSAGE_BYTES
from graphdsl.ops_defs.shapes import Shape, ShapeError, ShapeLike, as_shape
from graphdsl.ops_defs.tensors import Tensor

if TYPE_CHECKING:
    from graphdsl.building.hints import TensorLike


class _Feature:
    """Specs compare by value, and their `repr` is code that runs after `import graphdsl as gd`."""

    __slots__ = ("dtype",)

    def __init__(self, dtype: DType[Any]) -> None:
        self.dtype = as_dtype(dtype)
        if self.dtype not in FEATURE_DTYPES:
            stored = FLOAT32 if self.dtype.is_floating else INT64
            raise InvalidArgumentError(
                f"an Example holds float32, int64 or string, not {self.dtype}; "
                f"parse it as {stored} and cast it"
            )

    def _arguments(self) -> list[str]:
        return [f"gd.{self.dtype}"]

    def __repr__(self) -> str:
        return f"gd.{type(self).__name__}({', '.join(self._arguments())})"

    def __eq__(self, other: object) -> bool:
        return isinstance(other, _Feature) and repr(self) == repr(other)

    def __hash__(self) -> int:
        return hash(repr(self))


class Sparse(_Feature):
    """Any number of values, or none, as a sparse tensor. It is TensorFlow's `VarLenFeature`."""

    __slots__ = ()


class Ragged(_Feature):
    """Any number of values, or none: a vector for one record, and a ragged tensor for a batch."""

    __slots__ = ()


class Fixed(_Feature):
    """A dense feature, whose values fill `shape`. With no default it is required.

    A default has that shape, or is one value for every entry. If the shape starts with None, a
    record may have any number of rows, or none, and a batch is padded with the default, or else
    with zeros or empty strings.
    """

    __slots__ = ("default", "shape")

    def __init__(
        self, dtype: DType[Any], shape: ShapeLike = (), default: TensorLike | None = None
    ) -> None:
        super().__init__(dtype)
        self.shape = as_shape(shape)
        if self.shape[1:].known_dims is None:
            raise ShapeError(
                f"only the first size of a Fixed feature may be None, but the shape is {self.shape}"
            )
        self.default = None if default is None else tensors.to_python(self._checked(default))

    def _checked(self, default: TensorLike) -> Tensor:
        try:
            value = tensors.from_python(default, self.dtype)
        except InvalidArgumentError as error:
            raise InvalidArgumentError(f"the default: {error.message}") from None
        if value.size == 1:
            return value.reshape(())
        if is_padded(self.shape):
            wanted = "one value to pad with"
        elif value.shape in (self.shape.dims, (self.shape.size,)):
            return value.reshape(self.shape.dims)
        else:
            wanted = "one value" + (f", or of shape {self.shape}" if self.shape.rank else "")
        raise ShapeError(f"the default must be {wanted}, but has shape {Shape(value.shape)}")

    def default_tensor(self) -> Tensor:
        """The default as the parsing ops take it."""
        if self.default is None:
            return tensors.zeros(() if is_padded(self.shape) else (0,), self.dtype)
        value, dims = tensors.from_python(self.default, self.dtype), self.shape.known_dims or ()
        if math.prod(dims) * self.dtype.numpy.itemsize > MAX_MESSAGE_BYTES:
            raise ResourceExhaustedError(
                f"a default for shape {self.shape} passes the {MAX_MESSAGE_BYTES:,} bytes that a "
                "stored tensor may have; correct the shape, or parse the feature as Ragged"
            )
        return tensors.rearrange(value, lambda array: np.broadcast_to(array, dims))

    def _arguments(self) -> list[str]:
        arguments = super()._arguments()
        if self.shape.dims:
            arguments.append(repr(list(self.shape.dims)))
        if self.default is not None:
            arguments.append(f"default={_literal(self.default)}")
        return arguments


def _literal(value: Any) -> str:
    if isinstance(value, np.ndarray):
        return f"[{', '.join(map(_literal, value))}]"
    if isinstance(value, bytes):
        return repr(value)
    return str(value) if math.isfinite(value) else f"float('{value}')"


Feature: TypeAlias = Fixed | Sparse | Ragged
