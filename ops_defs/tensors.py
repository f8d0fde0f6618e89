"""The values that flow along edges, and the few operations that serve every dtype.

Numbers and bools are numpy arrays or scalars, strings are `Strings`, a scalar resource or variant
is an `Opaque` object, and one of higher rank is an object array of those. A value is never changed
in place once it is made.
"""

from __future__ import annotations

import os
from collections.abc import Callable, Sequence
from typing import Any, ClassVar, TypeAlias, TypeVar

import numpy as np
from numpy.typing import NDArray

from graphdsl.ops_defs.dtypes import (
    FLOAT32,
    FLOAT64,
    INT32,
    INT64,
    STRING,
    VARIANT,
    DType,
    as_dtype,
    is_bfloat16,
    kind_of,
)
from graphdsl.ops_defs.errors import InvalidArgumentError, UnimplementedError
from graphdsl.ops_defs.shapes import Shape, ShapeError
from graphdsl.ops_defs.strings import Strings, share_buffer

Array: TypeAlias = NDArray[Any]
Tensor: TypeAlias = Any  # any of the forms above; a kernel names the form where it knows it

_FLOAT32_WHOLE = 1 << 24  # from here on, float32 skips whole numbers
_FLOAT32_LEAST = 1e-37
CHANCE_MERGES = 0.01  # among very many floats, a few are neighbours by chance


class Opaque:
    """A scalar of dtype variant or resource: a dataset, a list, a table and so on."""

    __slots__ = ()
    dtype: ClassVar[DType[Any]] = VARIANT
    noun: ClassVar[str] = "a handle"  # how messages speak of it
    shape: ClassVar[tuple[int, ...]] = ()
    ndim: ClassVar[int] = 0
    size: ClassVar[int] = 1
    nbytes: ClassVar[int] = 8


OpaqueT = TypeVar("OpaqueT", bound=Opaque)


def dtype_of(tensor: Tensor) -> DType[Any]:
    if isinstance(tensor, Strings):
        return STRING
    if isinstance(tensor, Opaque):
        return tensor.dtype
    if tensor.dtype.kind == "O":
        return dtype_of(tensor.flat[0]) if tensor.size else VARIANT
    return as_dtype(tensor.dtype)


def describe(tensor: Tensor) -> str:
    """A value's type, for a message: `int32[2, 3]` or `a queue`."""
    if isinstance(tensor, Opaque):
        return tensor.noun
    return f"{dtype_of(tensor)}{Shape(tensor.shape)}"


def expect(tensor: Tensor, kind: type[OpaqueT], what: str) -> OpaqueT:
    """The object in a scalar resource or variant, which must be of this kind."""
    if not isinstance(tensor, kind):
        raise InvalidArgumentError(f"{what} must be {kind.noun}, but is {describe(tensor)}")
    return tensor


def scalar(tensor: Tensor, what: str) -> Any:
    """The Python number, bool or `bytes` in a tensor of rank 0."""
    if tensor.ndim:
        raise ShapeError(f"{what} must be a scalar, but has shape {Shape(tensor.shape)}")
    return tensor.item()


def _bare(array: Tensor) -> Tensor:
    if isinstance(array, np.ndarray) and not array.ndim and array.dtype.kind == "O":
        return array.item()
    return array


def rearrange(tensor: Tensor, move: Callable[[Array], Array]) -> Tensor:
    """Applies a numpy function that only moves, drops or repeats elements."""
    if isinstance(tensor, Strings):
        return tensor.rearrange(move)
    return _bare(move(np.asarray(tensor)))


def combine(tensors: Sequence[Tensor], mix: Callable[[Sequence[Array]], Array]) -> Tensor:
    """Like `rearrange`, for a function that takes its elements from several tensors."""
    if isinstance(tensors[0], Strings):
        shared = share_buffer(tensors)
        starts, ends = mix([s.starts for s in shared]), mix([s.ends for s in shared])
        return Strings(shared[0].data, starts, ends)
    return _bare(mix([np.asarray(tensor) for tensor in tensors]))


def reshape(tensor: Tensor, dims: Sequence[int]) -> Tensor:
    return rearrange(tensor, lambda array: array.reshape(dims))


def concatenate(tensors: Sequence[Tensor], axis: int = 0) -> Tensor:
    return combine(tensors, lambda arrays: np.concatenate(arrays, axis))


def stack(tensors: Sequence[Tensor]) -> Tensor:
    """Joins tensors of one shape along a new first axis."""
    if isinstance(tensors[0], Opaque):
        return np.fromiter(tensors, object, len(tensors))
    if isinstance(tensors[0], Strings) and not tensors[0].ndim:
        return Strings.of([tensor.item() for tensor in tensors])
    return combine(tensors, np.array) if isinstance(tensors[0], Strings) else np.array(tensors)


def zeros(dims: Sequence[int], dtype: DType[Any]) -> Tensor:
    """Zeros, `False`s or empty strings."""
    if dtype is STRING:
        return Strings.scalar(b"").rearrange(lambda array: np.broadcast_to(array, dims))
    return np.zeros(dims, numpy_dtype(dtype))


def numpy_dtype(dtype: DType[Any]) -> np.dtype[Any]:
    if not dtype.has_values:
        raise UnimplementedError(f"graphdsl cannot hold values of dtype {dtype}")
    return dtype.numpy


def widened(numbers: Tensor) -> Tensor:
    """bfloat16 as float32, in which TensorFlow computes with it. Other numbers stay as they are."""
    return numbers.astype(np.float32) if is_bfloat16(numbers.dtype) else numbers


def to_python(tensor: Tensor) -> Any:
    """A value as users get it: numpy that they own, with strings as `bytes`."""
    if isinstance(tensor, Strings):
        return tensor.to_objects() if tensor.ndim else tensor.item()
    if isinstance(tensor, np.ndarray):
        return tensor.copy() if tensor.ndim else tensor[()]
    return tensor


def from_python(value: Any, dtype: DType[Any] | None = None) -> Tensor:
    """A tensor with its own copy of a user's value. No conversion may change a number's kind."""
    if isinstance(value, (Strings, Opaque)):
        if dtype not in (None, dtype_of(value)):
            raise InvalidArgumentError(f"wanted {dtype}, found {describe(value)}")
        return value
    typed = isinstance(value, (np.ndarray, np.generic))
    if dtype is STRING or (dtype is None and _holds_text(value)):
        return _strings_from(value)
    try:
        array = np.asarray(value)
    except ValueError:
        raise InvalidArgumentError("wanted a tensor, found lists of unequal lengths") from None
    if dtype is None:
        dtype = as_dtype(array.dtype) if typed else _default_dtype(array)
    if dtype.is_handle and array.dtype.kind == "O":
        if not all(isinstance(each, Opaque) for each in array.flat):
            fix = "; pass its .handle" if hasattr(value, "handle") else ""
            raise InvalidArgumentError(f"wanted {dtype}, found {value!r:.60}{fix}")
        return _bare(array.copy())
    return _converted(array, dtype, value)


def _holds_text(value: Any) -> bool:
    while isinstance(value, (list, tuple)) and value:
        value = value[0]
    if isinstance(value, np.ndarray):
        return value.dtype.kind in "OSUT"
    return isinstance(value, (bytes, str, os.PathLike))


def _strings_from(value: Any) -> Strings:
    if isinstance(value, bytes):
        return Strings.scalar(value)
    objects = np.asarray(value, object)
    items = objects.ravel()
    try:
        return Strings.of(items, objects.shape)
    except TypeError:
        return Strings.of(map(to_bytes, items), objects.shape)


def to_bytes(text: object) -> bytes:
    """A string element or attr: `str` counts as UTF-8, and a path as the file system spells it."""
    if isinstance(text, (bytes, bytearray)):
        return bytes(text)
    if isinstance(text, str):
        return text.encode(errors="surrogateescape")
    if isinstance(text, os.PathLike):
        return os.fsencode(text)
    raise InvalidArgumentError(f"wanted a string, found {type(text).__name__} {text!r:.60}")


def _default_dtype(array: Array) -> DType[Any]:
    if array.dtype.kind == "i":
        return INT32 if (array.astype(np.int32) == array).all() else INT64
    if array.dtype == np.float64 and not _fits_float32(array):
        return FLOAT64
    return FLOAT32 if array.dtype.kind in "fOSU" else as_dtype(array.dtype)


def _fits_float32(array: Array) -> bool:
    """Whether float32 would cost only last decimals: no whole digit, and no value's identity."""
    if array.size == 1 and _FLOAT32_LEAST < abs(array.item()) < _FLOAT32_WHOLE:
        return True
    with np.errstate(over="ignore", under="ignore"):
        exact = np.unique(array[np.isfinite(array)])
        narrow = exact.astype(np.float32)
    at_risk = (narrow != exact) & ((abs(exact) >= _FLOAT32_WHOLE) | (narrow == 0))
    # A round number such as 1e30 is not exact, but keeps every digit that was written.
    if any(float(str(narrow[at])) != exact[at] for at in np.flatnonzero(at_risk)):
        return False
    return bool(np.count_nonzero(narrow[1:] == narrow[:-1]) <= CHANCE_MERGES * len(exact))


# For the kind of a numpy target, the kinds that may be converted to it.
_SOURCE_KINDS = {"b": "b", "i": "iu", "u": "iu", "f": "iuf", "c": "iufc", "O": ""}


def _converted(array: Array, dtype: DType[Any], value: Any) -> Array:
    target = numpy_dtype(dtype)
    if array.dtype == target:
        return array.copy()
    if array.size and kind_of(array.dtype) not in _SOURCE_KINDS[kind_of(target)]:
        raise InvalidArgumentError(f"wanted {dtype}, found {type(value).__name__} {value!r:.60}")
    with np.errstate(over="ignore"):
        result = array.astype(target)
    if dtype.is_integer and (result != array).any():
        raise InvalidArgumentError(f"{array[result != array].flat[0]} does not fit in {dtype}")
    return result
