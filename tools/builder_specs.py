"""What an op's builder looks like: its parameters and result, as Python source."""

from __future__ import annotations

import keyword
from collections import Counter
from collections.abc import Iterator
from typing import Any, NamedTuple

from graphdsl.ops_defs import dtypes
from graphdsl.ops_defs.attributes import AttrSpec
from graphdsl.ops_defs.catalog import declared_ops
from graphdsl.ops_defs.declaration import Arg, OpDef, Ref, Repeated
from graphdsl.ops_defs.dtypes import DType
from graphdsl.ops_defs.ir import Constant, FunctionRef
from graphdsl.ops_defs.shapes import Shape
from graphdsl.ops_defs.traits import Broadcasts, Entrywise

# TensorFlow's capitalised attrs, where lower case alone would not make a fair parameter.
_PARAMETER_NAMES = {"DstT": "dtype", "T": "dtype", "Tout": "output_types", "Tsplits": "splits_type"}

# For a fixed dtype: its static type, and the Python values that may stand for it.
_FIXED_TYPES: dict[DType[Any], tuple[str, str]] = {
    dtypes.BOOL: ("TBool", "BoolLike"),
    dtypes.INT32: ("TInt32", "IntLike"),
    dtypes.INT64: ("TInt64", "IntLike"),
    dtypes.FLOAT32: ("TFloat32", "NumberLike"),
    dtypes.FLOAT64: ("TFloat64", "NumberLike"),
    dtypes.STRING: ("TString", "TextLike"),
    dtypes.RESOURCE: ("TResource", ""),
    dtypes.VARIANT: ("TVariant", ""),
}
# For a dtype attr, the narrowest of these that holds all that it allows: the type variables that
# `graphdsl.building.hints` has for it, and the Python values.
_BOUNDS = (
    (dtypes.INTEGERS, ("IntT", "IntU", "IntV"), "IntLike"),
    (dtypes.FLOATS, ("FloatT", "FloatU"), "NumberLike"),
    (dtypes.NUMBERS, ("NumberT", "NumberU"), "NumberLike"),
    (dtypes.ALL_DTYPES, ("AnyT", "AnyU"), "TensorLike"),
)
_ATTR_TYPES: dict[type, str] = {
    int: "int",
    float: "float",
    bool: "bool",
    bytes: "Text",
    DType: "DType[Any]",
    Shape: "ShapeLike",
    Constant: "TensorLike",
    FunctionRef: "FunctionRef",
}


class Parameter(NamedTuple):
    name: str
    annotation: str
    default: str | None


def ops_with_builders() -> list[OpDef]:
    unique = {declared.name: declared for declared in declared_ops().values() if declared.builder}
    return sorted(unique.values(), key=lambda declared: declared.builder or "")


def parameter_name(name: str) -> str:
    lower = _PARAMETER_NAMES.get(name, name.lower())
    return f"{lower}_" if keyword.iskeyword(lower) else lower


class BuilderSpec:
    def __init__(self, declared: OpDef) -> None:
        assert declared.builder is not None
        self.op = declared
        self.group, _, self.method = declared.builder.rpartition(".")
        told_by_inputs = {name for arg in declared.inputs.values() for name in _attrs_in(arg)}
        self.attrs = [name for name in declared.attrs if name not in told_by_inputs]
        self._variables = self._type_variables()
        required = [name for name in self.attrs if declared.attrs[name].is_required]
        positional = declared.positional or [*declared.inputs, *required]
        self.attrs += [name for name in positional if name in told_by_inputs]
        self.positional = _with_trailing_defaults([self._parameter(name) for name in positional])
        self.keywords = [self._parameter(name) for name in self.attrs if name not in positional]

    def _type_variables(self) -> dict[str, tuple[str, str]]:
        found: dict[str, tuple[str, str]] = {}
        used: Counter[tuple[str, ...]] = Counter()
        for name, spec in self.op.attrs.items():
            if spec.item_type is DType and not spec.is_list:
                allowed = {each for each in spec.allowed or dtypes.ALL_DTYPES if each.has_values}
                variables, values = next(b[1:] for b in _BOUNDS if allowed <= set(b[0]))
                # Nothing ties the variable to a dtype that is left at its default.
                is_open = name in self.attrs and not spec.is_required
                found[name] = (*variables, "Any")[min(used[variables], len(variables))], values
                if is_open:
                    found[name] = "Any", values
                used[variables] += not is_open
        return found

    def _element(self, arg: Arg) -> tuple[str, str]:
        dtype = arg.dtype if isinstance(arg, (Repeated, Ref)) else arg
        if isinstance(dtype, str):
            return self._variables.get(dtype, ("Any", "TensorLike"))
        return _FIXED_TYPES.get(dtype, ("Any", "NumberLike"))

    def _parameter(self, name: str) -> Parameter:
        if name in self.op.inputs:
            arg = self.op.inputs[name]
            static, values = self._element(arg)
            annotation = f"Operand[{static}] | {values}" if values else f"Operand[{static}]"
            annotation = f"Sequence[{annotation}]" if self.op.is_list(arg) else annotation
            return Parameter(parameter_name(name), annotation, None)
        spec = self.op.attrs[name]
        annotation = _ATTR_TYPES[spec.item_type]
        if name in self._variables:
            annotation = f"DType[{self._variables[name][0]}]"
        annotation = f"Sequence[{annotation}]" if spec.is_list else annotation
        if spec.is_required or spec.has_default:
            default = None if spec.is_required else _literal(spec.default, spec)
            return Parameter(parameter_name(name), annotation, default)
        return Parameter(parameter_name(name), f"{annotation} | None", "None")

    def entrywise_inputs(self) -> int:
        """How many of its first parameters it treats entry by entry, so that they may be ragged."""
        inputs, arguments = (
            list(self.op.inputs),
            [*self.op.inputs.values(), *self.op.outputs.values()],
        )
        if len(self.op.outputs) != 1 or any(map(self.op.is_list, arguments)):
            return 0
        if trait := self.op.trait(Entrywise):
            inputs = [trait.input or inputs[0]]
        elif not self.op.trait(Broadcasts):
            return 0
        leading = [each.name for each in self.positional[: len(inputs)]]
        return len(inputs) if leading == list(map(parameter_name, inputs)) else 0

    def output_types(self, *, with_variables: bool) -> dict[str, str]:
        types = {}
        for name, arg in self.op.outputs.items():
            static = self._element(arg)[0]
            is_fixed = static.startswith("T")
            operand = f"Operand[{static if with_variables or is_fixed else 'Any'}]"
            types[parameter_name(name)] = f"list[{operand}]" if self.op.is_list(arg) else operand
        return types


def _attrs_in(arg: Arg) -> Iterator[str]:
    for part in arg if isinstance(arg, (Repeated, Ref)) else (arg,):
        if isinstance(part, str):
            yield part


def _with_trailing_defaults(parameters: list[Parameter]) -> list[Parameter]:
    """Python lets no parameter with a default stand before one without."""
    last_required = max(
        (i for i, each in enumerate(parameters) if each.default is None), default=-1
    )
    return [
        each._replace(default=None) if index < last_required else each
        for index, each in enumerate(parameters)
    ]


def _literal(value: Any, spec: AttrSpec) -> str:
    if isinstance(value, tuple):
        return f"({''.join(f'{_literal(item, spec)},' for item in value)})"
    if isinstance(value, DType):
        return f"dtypes.{value.name.upper()}"
    if isinstance(value, Shape):
        return repr(value.dims)
    return repr(value.decode() if isinstance(value, bytes) else value)
