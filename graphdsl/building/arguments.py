"""Turns what users pass to a builder into attrs and typed inputs."""

from __future__ import annotations

import numbers
import operator
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from typing import Any

import numpy as np

from graphdsl.building.operands import Operand
from graphdsl.ops_defs.attributes import AttrSpec
from graphdsl.ops_defs.declaration import Arg, OpDef, Ref, Repeated
from graphdsl.ops_defs.dtypes import COMPLEX128, FLOAT32, FLOAT64, INT64, DType, as_dtype
from graphdsl.ops_defs.errors import InvalidArgumentError, OpError
from graphdsl.ops_defs.families.lists.handles import ListType
from graphdsl.ops_defs.families.queues import QueueType
from graphdsl.ops_defs.families.tables.handles import TableType
from graphdsl.ops_defs.families.variables import VariableType
from graphdsl.ops_defs.ir import Constant, FunctionRef
from graphdsl.ops_defs.shapes import Shape, as_shape
from graphdsl.ops_defs.tensors import dtype_of, from_python, to_bytes


def _only(kinds: Any, convert: Callable[[Any], Any]) -> Callable[[Any], Any]:
    def checked(value: Any) -> Any:
        if not isinstance(value, kinds):
            raise TypeError
        return convert(value)

    return checked


_ITEM_CONVERTERS: dict[type, Callable[[Any], Any]] = {
    int: operator.index,
    float: _only(numbers.Real, lambda number: float(np.float32(number))),
    bool: _only((bool, np.bool), bool),
    bytes: to_bytes,
    DType: as_dtype,
    Shape: as_shape,
    Constant: lambda value: Constant.of(from_python(value)),
    FunctionRef: _only(FunctionRef, lambda reference: reference),
}


def convert_attrs(declared: OpDef, given: Mapping[str, Any]) -> dict[str, Any]:
    """None leaves an attr out. One that the op does not declare must be converted already."""
    return {
        name: _convert_attr(name, declared.attrs[name], value) if name in declared.attrs else value
        for name, value in given.items()
        if value is not None or _is_bare_shape(declared.attrs.get(name))
    }


def _is_bare_shape(spec: AttrSpec | None) -> bool:
    """For a required shape, None means any rank."""
    return spec is not None and spec.item_type is Shape and not spec.is_list and spec.is_required


def _convert_attr(name: str, spec: AttrSpec, value: Any) -> Any:
    if type(value) is spec.item_type and not spec.is_list and spec.item_type is not float:
        return value
    convert = _ITEM_CONVERTERS[spec.item_type]
    try:
        if not spec.is_list:
            return convert(value)
        if not isinstance(value, (str, bytes)):
            return tuple(map(convert, value))
    except TypeError:
        pass
    except OpError as error:
        raise InvalidArgumentError(f"{name}: {error.message}") from None
    raise InvalidArgumentError(f"{name} must be {spec.noun}, but is {value!r:.80}")


def group_inputs(declared: OpDef, inputs: Sequence[Any]) -> list[tuple[str, Arg, list[Any]]]:
    """Each declared input with its values, of which only a list input has several."""
    groups = []
    for (name, arg), value in zip(declared.inputs.items(), inputs, strict=True):
        if not declared.is_list(arg):
            groups.append((name, arg, [value]))
        elif isinstance(value, (list, tuple, np.ndarray)):
            groups.append((name, arg, list(value)))
        else:
            raise InvalidArgumentError(f"{name} must be a list of tensors, but is {value!r:.80}")
    for name, _, values in groups:
        for value in values:
            if type(value) is not Operand:
                expect_dense(value, f"the argument {name!r}")
    return groups


def expect_dense(value: Any, what: str) -> None:
    """Refuses a sparse or ragged tensor, alone or at the head of a list. `_as_dense` is its fix."""
    while isinstance(value, (list, tuple)) and value:
        value = value[0]
    if (fix := getattr(value, "_as_dense", None)) is not None:
        raise InvalidArgumentError(f"{what} must be a dense tensor, but is {value!r:.80}; {fix}")


def infer_attrs(
    declared: OpDef, groups: Sequence[tuple[str, Arg, list[Any]]], attrs: dict[str, Any]
) -> None:
    """Fills in the counts and dtypes that the inputs tell.

    Python values take the dtype of an operand beside them, else of the handle that they go into.
    """
    held = _held_dtypes(groups[0][2]) if groups else {}
    undecided: dict[str, list[Any]] = {}
    for _, arg, values in groups:
        if isinstance(arg, Repeated):
            attrs.setdefault(arg.length, len(values))
        name = arg.dtype if isinstance(arg, (Repeated, Ref)) else arg
        if not isinstance(name, str) or name in attrs:
            continue
        spec = declared.attrs[name]
        if spec.is_list:
            attrs[name] = tuple(
                _operand_dtype([value]) or dtype or _fitting_dtype([value], spec)
                for value, dtype in zip(values, wanted_dtypes(name, held, len(values)), strict=True)
            )
        elif (dtype := _operand_dtype(values)) is not None:
            attrs[name] = dtype
        else:
            undecided.setdefault(name, []).extend(values)
    for name, values in undecided.items():
        if name not in attrs and values:
            is_double = any(each is FLOAT64 or each is COMPLEX128 for each in attrs.values())
            attrs[name] = held.get(name) or _fitting_dtype(values, declared.attrs[name], is_double)


def _held_dtypes(first_input: Sequence[Any]) -> Mapping[str, Any]:
    """What a handle holds, by the attrs that its ops give the dtypes in."""
    match [each.type.handle for each in first_input if isinstance(each, Operand)]:
        case [TableType(spec=spec)]:
            keys, values = spec.key_dtype, spec.value_dtype
            return {"Tin": keys, "Tkey": keys, "Tout": values, "Tval": values}
        case [QueueType(dtypes=dtypes)]:
            return {"Tcomponents": tuple(dtypes)}
        case [ListType(dtype=dtype)]:
            return {"element_dtype": dtype}
        case [VariableType(dtype=dtype)]:
            return {"dtype": dtype}
    return {}


def wanted_dtypes(arg: Arg, attrs: Mapping[str, Any], count: int) -> Sequence[DType[Any] | None]:
    wanted = arg.dtype if isinstance(arg, (Repeated, Ref)) else arg
    found = attrs.get(wanted) if isinstance(wanted, str) else wanted
    if not isinstance(found, tuple):
        return [found] * count
    return [*found, *[None] * count][:count]


def _operand_dtype(values: Iterable[Any]) -> DType[Any] | None:
    for value in values:
        if isinstance(value, Operand):
            return value.type.dtype
        if isinstance(value, (list, tuple)) and (dtype := _operand_dtype(value)) is not None:
            return dtype
    return None


def holds_operand(value: Any) -> bool:
    return _operand_dtype([value]) is not None


def _fitting_dtype(values: Sequence[Any], spec: AttrSpec, is_double: bool = False) -> DType[Any]:
    """The values' own dtype if the op takes it, and else one that they can be converted to.

    Args:
        is_double: the op works in float64, so a Python float must not be rounded on its way in.
    """
    own = [dtype_of(from_python(value)) for value in values]
    typed = [d for d, v in zip(own, values, strict=True) if isinstance(v, (np.ndarray, np.generic))]
    if FLOAT64 in own or (is_double and FLOAT32 in own and any(map(_is_rounded, values))):
        own.insert(0, FLOAT64)
    default = [spec.default] if isinstance(spec.default, DType) else []
    is_index = bool(default) and default[0].is_integer  # so that `axis=[]` is no float
    for dtype in (*typed, *(default if is_index else ()), *own, INT64, FLOAT32, *spec.allowed):
        if not spec.allowed or dtype in spec.allowed:
            with suppress(OpError):
                for value in values:
                    from_python(value, dtype)
                return dtype
    return own[0]


def _is_rounded(value: Any) -> bool:
    tensor = from_python(value)
    return dtype_of(tensor) is FLOAT32 and not np.array_equal(tensor, value, equal_nan=True)
