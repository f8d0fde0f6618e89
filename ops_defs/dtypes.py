"""Element types, under TensorFlow's names and numbers."""

from __future__ import annotations

from functools import cached_property
from typing import Any, Generic, TypeVar

import numpy as np

from graphdsl.ops_defs.errors import InvalidArgumentError


# These classes are never instantiated. They let mypy tell `Operand[TString]` from a number.
class TType: ...


class TNumber(TType): ...


class TIntegral(TNumber): ...


class TFloating(TNumber): ...


class TComplex(TNumber): ...


class TInt32(TIntegral): ...


class TInt64(TIntegral): ...


class TFloat32(TFloating): ...


class TFloat64(TFloating): ...


class TBool(TType): ...


class TString(TType): ...


class TResource(TType): ...


class TVariant(TType): ...


T = TypeVar("T", bound=TType)

_BY_NUMBER: dict[int, DType[Any]] = {}
_REF_OFFSET = 100


class DType(Generic[T]):
    """An element type. There is one object for each, so `is` compares them."""

    def __init__(self, name: str, number: int, proto_name: str, numpy: str | None = None) -> None:
        self.name = name
        self.number = number
        self.proto_name = proto_name
        self.has_values = numpy is not None  # False for types that only graphs can name
        self._code = numpy or "O"
        _BY_NUMBER[number] = self

    @cached_property
    def numpy(self) -> np.dtype[Any]:
        if self is not BFLOAT16:
            return np.dtype(self._code)
        import ml_dtypes  # only programs that use it wait for it

        found: np.dtype[Any] = np.dtype(ml_dtypes.bfloat16)
        return found

    @property
    def is_integer(self) -> bool:
        return self in INTEGERS

    @property
    def is_floating(self) -> bool:
        return self in FLOATS

    @property
    def is_handle(self) -> bool:
        return self.name in ("resource", "variant")

    def __repr__(self) -> str:
        return self.name

    def __reduce__(self) -> tuple[Any, ...]:
        return from_number, (self.number,)


FLOAT16: DType[TFloating] = DType("float16", 19, "HALF", "f2")
FLOAT32: DType[TFloat32] = DType("float32", 1, "FLOAT", "f4")
FLOAT64: DType[TFloat64] = DType("float64", 2, "DOUBLE", "f8")
INT8: DType[TIntegral] = DType("int8", 6, "INT8", "i1")
INT16: DType[TIntegral] = DType("int16", 5, "INT16", "i2")
INT32: DType[TInt32] = DType("int32", 3, "INT32", "i4")
INT64: DType[TInt64] = DType("int64", 9, "INT64", "i8")
UINT8: DType[TIntegral] = DType("uint8", 4, "UINT8", "u1")
UINT16: DType[TIntegral] = DType("uint16", 17, "UINT16", "u2")
UINT32: DType[TIntegral] = DType("uint32", 22, "UINT32", "u4")
UINT64: DType[TIntegral] = DType("uint64", 23, "UINT64", "u8")
COMPLEX64: DType[TComplex] = DType("complex64", 8, "COMPLEX64", "c8")
COMPLEX128: DType[TComplex] = DType("complex128", 18, "COMPLEX128", "c16")
BOOL: DType[TBool] = DType("bool", 10, "BOOL", "?")
STRING: DType[TString] = DType("string", 7, "STRING", "O")
RESOURCE: DType[TResource] = DType("resource", 20, "RESOURCE", "O")
VARIANT: DType[TVariant] = DType("variant", 21, "VARIANT", "O")
BFLOAT16: DType[TFloating] = DType("bfloat16", 14, "BFLOAT16", "bfloat16")
UNKNOWN_DTYPE: DType[Any] = DType("unknown", 0, "INVALID")


def _without_values(names: dict[int, str]) -> tuple[DType[Any], ...]:
    return tuple(DType(name, number, name.upper()) for number, name in names.items())


QUANTIZED = _without_values({11: "qint8", 12: "quint8", 13: "qint32", 15: "qint16", 16: "quint16"})
# No op takes these by name, but a graph may still hold them.
_without_values(
    {
        24: "float8_e5m2",
        25: "float8_e4m3fn",
        26: "float8_e4m3fnuz",
        27: "float8_e4m3b11fnuz",
        28: "float8_e5m2fnuz",
        29: "int4",
        30: "uint4",
        31: "int2",
        32: "uint2",
        33: "float4_e2m1fn",
    }
)
ALL_DTYPES = tuple(_BY_NUMBER.values())

DTypes = tuple[DType[Any], ...]
INDICES: DTypes = (INT32, INT64)
SIGNED: DTypes = (INT8, INT16, INT32, INT64)
UNSIGNED: DTypes = (UINT8, UINT16, UINT32, UINT64)
INTEGERS: DTypes = SIGNED + UNSIGNED
FLOATS: DTypes = (BFLOAT16, FLOAT16, FLOAT32, FLOAT64)
COMPLEXES: DTypes = (COMPLEX64, COMPLEX128)
REALS: DTypes = FLOATS + INTEGERS
NUMBERS: DTypes = REALS + COMPLEXES

_BY_NUMPY = {dtype.numpy: dtype for dtype in (*NUMBERS, BOOL) if dtype is not BFLOAT16}
_BY_NAME = {dtype.name: dtype for dtype in ALL_DTYPES}


def from_number(number: int) -> DType[Any]:
    """The dtype of a `DataType` number. A reference type gives the type that it refers to."""
    return _BY_NUMBER.get(number % _REF_OFFSET, UNKNOWN_DTYPE)


def as_dtype(dtype: Any) -> DType[Any]:
    """One of our dtypes, given itself, its name or the numpy type."""
    if isinstance(dtype, DType):
        return dtype
    if isinstance(dtype, type) and issubclass(dtype, np.generic):
        dtype = np.dtype(dtype)
    if isinstance(dtype, np.dtype):
        found = STRING if dtype.kind in "OSUT" else _BY_NUMPY.get(dtype.newbyteorder("="))
        found = BFLOAT16 if is_bfloat16(dtype) else found
    else:
        found = _BY_NAME.get(dtype) if isinstance(dtype, str) else None
    if found is None:
        raise InvalidArgumentError(f"wanted a dtype such as graphdsl.float32, found {dtype!r}")
    return found


def is_bfloat16(dtype: np.dtype[Any]) -> bool:
    return dtype.kind == "V" and dtype.name == "bfloat16"


def kind_of(dtype: np.dtype[Any]) -> str:
    """numpy's letter for the kind of a dtype, but `f` for bfloat16, which numpy does not know."""
    return "f" if is_bfloat16(dtype) else dtype.kind


def float_info(dtype: np.dtype[Any]) -> np.finfo[Any]:
    """`np.finfo`, for bfloat16 too."""
    if not is_bfloat16(dtype):
        return np.finfo(dtype)
    import ml_dtypes

    return ml_dtypes.finfo(dtype)  # type: ignore[no-untyped-call]


def finite_range(dtype: np.dtype[Any]) -> tuple[Any, Any]:
    """The least and the greatest finite number of a real numpy dtype."""
    bounds = np.iinfo(dtype) if dtype.kind in "iu" else float_info(dtype)
    return bounds.min, bounds.max
