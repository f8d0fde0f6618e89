"""An op with the attrs of one node: the checks and the layout that follow from a declaration."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any, TypeVar

from graphdsl.ops_defs import mistakes
from graphdsl.ops_defs.attributes import DERIVED, AttrSpec
from graphdsl.ops_defs.declaration import Arg, OpDef, Ref, Repeated
from graphdsl.ops_defs.dtypes import FLOATS, DType
from graphdsl.ops_defs.ir import Attrs
from graphdsl.ops_defs.limits import MAX_LIST_LENGTH
from graphdsl.ops_defs.mistakes import Fault
from graphdsl.ops_defs.types import TensorType, Types, dtypes_agree, show

Item = TypeVar("Item")


class Layout:
    """Where each named input or output lies in a node's flat list of tensors."""

    def __init__(self, declared: OpDef, args: Mapping[str, Arg], attrs: Attrs) -> None:
        self.places: dict[str, int | slice] = {}
        self.dtypes: list[DType[Any]] = []
        self.refs: set[int] = set()
        for name, arg in args.items():
            start = len(self.dtypes)
            self.dtypes += _dtypes_of(arg, attrs)
            self.places[name] = slice(start, len(self.dtypes)) if declared.is_list(arg) else start
            if isinstance(arg, Ref):
                self.refs.add(start)

    def grouped(self, flat: Sequence[Item]) -> list[Item | Sequence[Item]]:
        """One entry for each named input or output: a tensor or a list of them."""
        return [flat[place] for place in self.places.values()]

    def flattened(self, result: Any) -> list[Any]:
        """The flat list of what a kernel returned for these outputs."""
        groups = [result] if len(self.places) == 1 else result or ()
        flat: list[Any] = []
        for place, group in zip(self.places.values(), groups, strict=True):
            flat += group if isinstance(place, slice) else [group]
        return flat

    def locate(self, index: int) -> tuple[str, int]:
        """The name of the input or output that holds a tensor, and the tensor's place in it."""
        for name, place in self.places.items():
            if place == index:
                return name, 0
            if isinstance(place, slice) and place.start <= index < place.stop:
                return name, index - place.start
        raise IndexError(index)

    def label(self, index: int) -> str:
        name, offset = self.locate(index)
        return f"{name}[{offset}]" if isinstance(self.places[name], slice) else name


def _dtypes_of(arg: Arg, attrs: Attrs) -> Sequence[DType[Any]]:
    if isinstance(arg, Repeated):
        if (count := attrs[arg.length]) > MAX_LIST_LENGTH:
            raise Fault(
                mistakes.ATTR_VALUE, f"attr {arg.length} is {count}; the limit is {MAX_LIST_LENGTH}"
            )
        return [*_dtypes_of(arg.dtype, attrs)] * count
    if isinstance(arg, Ref):
        return _dtypes_of(arg.dtype, attrs)
    found = attrs[arg] if isinstance(arg, str) else arg
    return found if isinstance(found, tuple) else [found]


class Signature:
    """An op's declaration applied to checked attrs. Nodes with equal attrs share one.

    A `draft` is a builder's first look at a node whose derived attrs are still missing; it has no
    outputs yet.
    """

    def __init__(self, declared: OpDef, given: Attrs, *, draft: bool = False) -> None:
        self.op = declared
        self.attrs: dict[str, Any] = dict(given)
        for name, spec in declared.attrs.items():
            if name in given:
                _check_attr(name, spec, given[name])
            elif spec.has_default:
                self.attrs[name] = spec.default
            elif not (draft and spec.default is DERIVED):
                raise Fault(mistakes.MISSING_ATTR, f"{declared.name} needs the attr {name}")
        self.inputs = Layout(declared, declared.inputs, self.attrs)
        self.outputs = Layout(declared, {} if draft else declared.outputs, self.attrs)
        self.unknown_outputs: Types = tuple(map(TensorType, self.outputs.dtypes))
        # The rule's results by input types, wherever they depend on nothing else.
        self.known_results: dict[Types, Types] = {}

    def check_inputs(self, inputs: Sequence[TensorType]) -> None:
        wanted = self.inputs.dtypes
        if len(inputs) != len(wanted):
            raise Fault(
                mistakes.INPUT_COUNT,
                f"{self.op.name} takes {len(wanted)} inputs {show(wanted)}, but has {len(inputs)}",
            )
        for index, (dtype, found) in enumerate(zip(wanted, inputs, strict=True)):
            if not dtypes_agree(dtype, found.dtype):
                raise Fault(
                    mistakes.INPUT_DTYPE,
                    f"input {self.inputs.label(index)} of {self.op.name} must be {dtype}, "
                    f"but is {found.dtype}",
                    help=_how_to_cast(found.dtype, dtype),
                )


def _how_to_cast(found: DType[Any], wanted: DType[Any]) -> str:
    if "O" in (found.numpy.kind, wanted.numpy.kind):
        return ""
    if found in FLOATS and wanted.is_integer:
        return f"cast the integers that it is combined with to {found}, or round it before a cast"
    return f"cast it to {wanted}"


def _check_attr(name: str, spec: AttrSpec, value: Any) -> None:
    if not spec.has_type_of(value):
        raise Fault(mistakes.ATTR_TYPE, f"attr {name} must be {spec.noun}, but is {value!r:.80}")
    if spec.minimum is not None:
        size, unit = (len(value), " entries") if spec.is_list else (value, "")
        if size < spec.minimum:
            raise Fault(
                mistakes.ATTR_VALUE,
                f"attr {name} must be at least {spec.minimum}{unit}, but is {size}{unit}",
            )
    for item in value if spec.is_list else (value,):
        if spec.allowed and item not in spec.allowed:
            choices = [each for each in spec.allowed if getattr(each, "has_values", True)]
            raise Fault(
                mistakes.ATTR_VALUE,
                f"attr {name} must be one of {show(choices)}, but is {item!r:.80}",
            )
