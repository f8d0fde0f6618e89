"""The kinds of attr that an op can declare."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, ClassVar

from graphdsl.ops_defs.dtypes import DType
from graphdsl.ops_defs.ir import Constant, FunctionRef
from graphdsl.ops_defs.shapes import Shape

REQUIRED: Any = object()
# No default, but a builder may leave the attr out: the type rule then supplies it.
DERIVED: Any = object()


class AttrSpec:
    """An attr's type, default and bounds. `minimum` bounds an int, or a list's length."""

    item_type: ClassVar[type]
    is_list: ClassVar[bool] = False
    noun: ClassVar[str]

    def __init__(
        self, default: Any = REQUIRED, *, allowed: Sequence[Any] = (), minimum: int | None = None
    ) -> None:
        self.default = default
        self.allowed = tuple(allowed)
        self.minimum = minimum

    @property
    def has_default(self) -> bool:
        return self.default is not REQUIRED and self.default is not DERIVED

    @property
    def is_required(self) -> bool:
        return self.default is REQUIRED

    def has_type_of(self, value: object) -> bool:
        if self.is_list:
            return isinstance(value, tuple) and all(type(v) is self.item_type for v in value)
        return type(value) is self.item_type


class Int(AttrSpec):
    item_type, noun = int, "an int"


class Float(AttrSpec):
    item_type, noun = float, "a float"


class Bool(AttrSpec):
    item_type, noun = bool, "a bool"


class String(AttrSpec):
    item_type, noun = bytes, "a string"


class Type(AttrSpec):
    item_type, noun = DType, "a dtype"


class ShapeAttr(AttrSpec):
    item_type, noun = Shape, "a shape"


class TensorAttr(AttrSpec):
    item_type, noun = Constant, "a tensor"


class Func(AttrSpec):
    item_type, noun = FunctionRef, "a function"


class IntList(AttrSpec):
    item_type, noun, is_list = int, "a list of ints", True


class FloatList(AttrSpec):
    item_type, noun, is_list = float, "a list of floats", True


class StringList(AttrSpec):
    item_type, noun, is_list = bytes, "a list of strings", True


class TypeList(AttrSpec):
    item_type, noun, is_list = DType, "a list of dtypes", True


class ShapeList(AttrSpec):
    item_type, noun, is_list = Shape, "a list of shapes", True


class FuncList(AttrSpec):
    item_type, noun, is_list = FunctionRef, "a list of functions", True
