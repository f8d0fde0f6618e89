"""What builders return: ops, and their outputs with static types."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any, Generic, NoReturn, TypeVar, overload

from graphdsl.ops_defs.codec.graphs import OUTPUT_SHAPES
from graphdsl.ops_defs.dtypes import (
    COMPLEXES,
    FLOAT32,
    FLOAT64,
    STRING,
    DType,
    TBool,
    TComplex,
    TNumber,
    TString,
    TType,
)
from graphdsl.ops_defs.errors import InvalidArgumentError, ResourceExhaustedError
from graphdsl.ops_defs.families.datasets.handles import DatasetType
from graphdsl.ops_defs.families.math.complex_numbers import real_of
from graphdsl.ops_defs.graph import Graph
from graphdsl.ops_defs.ir import Node
from graphdsl.ops_defs.limits import MAX_LIST_LENGTH
from graphdsl.ops_defs.nest import Composite
from graphdsl.ops_defs.shapes import Shape, ShapeLike, as_shape
from graphdsl.ops_defs.signature import Layout
from graphdsl.ops_defs.types import TensorType, Types

if TYPE_CHECKING:
    from graphdsl.building.frames import Frame
    from graphdsl.building.hints import BoolLike, NumberLike, TensorLike
    from graphdsl.building.scope import Scope

T = TypeVar("T", bound=TType)
T_co = TypeVar("T_co", bound=TType, covariant=True)

FORMATTING_FIX = "build the text with + or ops.strings.join, and numbers with ops.strings.as_string"
NUMPY_FIX = "use builders such as ops.stack and ops.math.log, or call numpy in Dataset.map_python"


class Operation:
    """A node that was built. A builder returns it for an op that has no outputs."""

    __slots__ = ("_layout", "frame", "node", "outputs", "scope")

    def __init__(
        self, scope: Scope, frame: Frame, node: Node, layout: Layout | None, types: Types
    ) -> None:
        self.scope = scope
        self.frame = frame
        self.node = node
        self._layout = layout
        self.outputs: list[Operand[Any]] = []
        for index, found in enumerate(types):
            self.outputs.append(Operand(self, index, found))

    @property
    def name(self) -> str:
        return self.node.name

    @property
    def graph(self) -> Graph:
        return self.scope.graph

    @property
    def output(self) -> Operand[Any]:
        return self.outputs[0]

    def grouped_outputs(self) -> list[Any]:
        """An operand or a list of them for each output that the op declares."""
        assert self._layout is not None
        return self._layout.grouped(self.outputs)

    def reference(self, index: int) -> str:
        """How an input in the same frame names one of its outputs."""
        if self._layout is None or self.frame.parent is None:
            return f"{self.node.name}:{index}" if index else self.node.name
        output, offset = self._layout.locate(index)
        return f"{self.node.name}:{output}:{offset}"

    def __repr__(self) -> str:
        return f"<Operation {self.name}: {self.node.op}>"


class _Of(Generic[T_co]):
    """A covariant base of `Operand`, so that an operator can ask for numbers as its `self`."""

    __slots__ = ()

    if TYPE_CHECKING:

        def _apply(self, op: str, *inputs: Any) -> Operand[Any]: ...
        def _plus(self, *pair: Any) -> Operand[Any]: ...
        def _divide(self, *pair: Any) -> Operand[Any]: ...


class Operand(_Of[T]):
    """A tensor of a graph. It has a type now, and a value only when a session runs it."""

    __slots__ = ("frame", "index", "op", "type")
    __array_priority__ = 100  # so that `array + operand` comes here, too

    def __init__(self, op: Operation, index: int, found: TensorType) -> None:
        self.op = op
        self.frame = op.frame
        self.index = index
        self.type = found

    @property
    def name(self) -> str:
        """`node:index`."""
        return f"{self.op.name}:{self.index}"

    @property
    def dtype(self) -> DType[T]:
        return self.type.dtype

    @property
    def shape(self) -> Shape:
        return self.type.shape

    @property
    def graph(self) -> Graph:
        return self.op.graph

    @property
    def reference(self) -> str:
        return self.op.reference(self.index)

    def set_shape(self, shape: ShapeLike) -> None:
        """States more of the shape than was inferred. It is saved, but not checked at run time."""
        with self.op.scope.builder.transaction():
            self.shape.merge(as_shape(shape), f"the shape of {self.name} and the one to set")
        self.type = self.type.refined(as_shape(shape))
        self.op.node.set_attr(OUTPUT_SHAPES, tuple(each.shape for each in self.op.outputs))

    def __repr__(self) -> str:
        return f"<Operand {self.name} {self.type}>"

    def __format__(self, spec: str) -> str:
        if spec:
            self._refuse("has no value to format", FORMATTING_FIX)
        return repr(self)

    def __bool__(self) -> NoReturn:
        self._refuse("is no bool", "use ops.cond or ops.select, and & | ~ for and, or, not")

    def __index__(self) -> NoReturn:
        self._refuse("is no Python number", "fetch it with a session")

    if not TYPE_CHECKING:  # a type checker would take an operand for an array

        def __array__(self, *args: Any, **kwargs: Any) -> NoReturn:
            self._refuse("is no numpy array", NUMPY_FIX)

    def __iter__(self) -> Iterator[Operand[T]]:
        if isinstance(self.type.handle, DatasetType):
            self._refuse("has no elements", "iterate over gd.Dataset(operand)")
        if not self.shape.rank or (rows := self.shape[0]) is None:
            self._refuse("has no known number of rows", "use a dataset or ops.while_loop")
        if rows > MAX_LIST_LENGTH:
            with self.op.scope.builder.transaction():
                raise ResourceExhaustedError(
                    f"{self!r} has more than {MAX_LIST_LENGTH:,} rows, and each would be a node; "
                    "use a dataset or ops.while_loop"
                )
        return iter([self[row] for row in range(rows)])

    def _refuse(self, problem: str, fix: str) -> NoReturn:
        with self.op.scope.builder.transaction():
            raise OperandUseError(f"{self!r} {problem} until the graph runs; {fix}")

    def _apply(self, op: str, *inputs: Any) -> Operand[Any]:
        if isinstance(inputs[-1], Composite):  # a ragged value has operators of its own
            return NotImplemented  # type: ignore[no-any-return]
        scope = self.op.scope.for_methods
        return scope.builder.add(scope, op, inputs, {}).outputs[0]

    def __getitem__(self, index: Any) -> Operand[T]:
        from graphdsl.building.slicing import sliced

        return sliced(self.op.scope.for_methods, self, index)

    def __add__(self: _Of[TNumber | TString], other: Operand[T] | TensorLike) -> Operand[T]:
        return self._plus(self, other)

    def __radd__(self: _Of[TNumber | TString], other: TensorLike) -> Operand[T]:
        return self._plus(other, self)

    def _plus(self, *pair: Any) -> Operand[Any]:
        return self._apply("Add" if self.type.dtype is STRING else "AddV2", *pair)

    def __sub__(self: _Of[TNumber], other: Operand[T] | NumberLike) -> Operand[T]:
        return self._apply("Sub", self, other)

    def __rsub__(self: _Of[TNumber], other: NumberLike) -> Operand[T]:
        return self._apply("Sub", other, self)

    def __mul__(self: _Of[TNumber], other: Operand[T] | NumberLike) -> Operand[T]:
        return self._apply("Mul", self, other)

    def __rmul__(self: _Of[TNumber], other: NumberLike) -> Operand[T]:
        return self._apply("Mul", other, self)

    def __floordiv__(self: _Of[TNumber], other: Operand[T] | NumberLike) -> Operand[T]:
        return self._apply("FloorDiv", self, other)

    def __rfloordiv__(self: _Of[TNumber], other: NumberLike) -> Operand[T]:
        return self._apply("FloorDiv", other, self)

    def __mod__(self: _Of[TNumber], other: Operand[T] | NumberLike) -> Operand[T]:
        return self._apply("FloorMod", self, other)

    def __rmod__(self: _Of[TNumber], other: NumberLike) -> Operand[T]:
        return self._apply("FloorMod", other, self)

    def __pow__(self: _Of[TNumber], other: Operand[T] | NumberLike) -> Operand[T]:
        return self._apply("Pow", self, other)

    def __rpow__(self: _Of[TNumber], other: NumberLike) -> Operand[T]:
        return self._apply("Pow", other, self)

    def __matmul__(self: _Of[TNumber], other: Operand[T] | NumberLike) -> Operand[T]:
        return self._apply("MatMul", self, other)

    def __rmatmul__(self: _Of[TNumber], other: NumberLike) -> Operand[T]:
        return self._apply("MatMul", other, self)

    def __truediv__(self: _Of[TNumber], other: Operand[T] | NumberLike) -> Operand[Any]:
        return self._divide(self, other)

    def __rtruediv__(self: _Of[TNumber], other: NumberLike) -> Operand[Any]:
        return self._divide(other, self)

    def _divide(self, *pair: Any) -> Operand[Any]:
        """As in TensorFlow, integers are divided as floats wide enough to hold them."""
        if not self.type.dtype.is_integer or isinstance(pair[-1], Composite):
            return self._apply("RealDiv", *pair)
        scope = self.op.scope.for_methods
        wide = {"DstT": FLOAT32 if self.type.dtype.numpy.itemsize < 4 else FLOAT64}
        with scope.builder.transaction():
            floats = [
                scope.builder.add(scope, "Cast", [each], wide).output
                if isinstance(each, Operand) and each.dtype is self.dtype
                else each
                for each in pair
            ]
            return self._apply("RealDiv", *floats)

    def __neg__(self: _Of[TNumber]) -> Operand[T]:
        return self._apply("Neg", self)

    def __pos__(self) -> Operand[T]:
        return self

    @overload
    def __abs__(self: _Of[TComplex]) -> Operand[Any]: ...
    @overload
    def __abs__(self: _Of[TNumber]) -> Operand[T]: ...
    def __abs__(self: Any) -> Operand[Any]:
        scope, is_complex = self.op.scope.for_methods, self.dtype in COMPLEXES
        op, attrs = ("ComplexAbs", {"Tout": real_of(self.dtype)}) if is_complex else ("Abs", {})
        result: Operand[Any] = scope.builder.add(scope, op, [self], attrs).output
        return result

    def __lt__(self: _Of[TNumber], other: Operand[T] | NumberLike) -> Operand[TBool]:
        return self._apply("Less", self, other)

    def __le__(self: _Of[TNumber], other: Operand[T] | NumberLike) -> Operand[TBool]:
        return self._apply("LessEqual", self, other)

    def __gt__(self: _Of[TNumber], other: Operand[T] | NumberLike) -> Operand[TBool]:
        return self._apply("Greater", self, other)

    def __ge__(self: _Of[TNumber], other: Operand[T] | NumberLike) -> Operand[TBool]:
        return self._apply("GreaterEqual", self, other)

    def __eq__(self, other: Operand[T] | TensorLike) -> Operand[TBool]:  # type: ignore[override]
        return NotImplemented if other is None else self._apply("Equal", self, other)

    def __ne__(self, other: Operand[T] | TensorLike) -> Operand[TBool]:  # type: ignore[override]
        return NotImplemented if other is None else self._apply("NotEqual", self, other)

    __hash__ = object.__hash__  # by identity, so that an operand can be the key of a feed

    def __and__(self: Operand[TBool], other: Operand[TBool] | BoolLike) -> Operand[TBool]:
        return self._apply("LogicalAnd", self, other)

    def __rand__(self: Operand[TBool], other: BoolLike) -> Operand[TBool]:
        return self._apply("LogicalAnd", other, self)

    def __or__(self: Operand[TBool], other: Operand[TBool] | BoolLike) -> Operand[TBool]:
        return self._apply("LogicalOr", self, other)

    def __ror__(self: Operand[TBool], other: BoolLike) -> Operand[TBool]:
        return self._apply("LogicalOr", other, self)

    def __xor__(self: Operand[TBool], other: Operand[TBool] | BoolLike) -> Operand[TBool]:
        return self._apply("NotEqual", self, other)

    def __rxor__(self: Operand[TBool], other: BoolLike) -> Operand[TBool]:
        return self._apply("NotEqual", other, self)

    def __invert__(self: Operand[TBool]) -> Operand[TBool]:
        return self._apply("LogicalNot", self)


class OperandUseError(InvalidArgumentError, TypeError):
    """Python asked an operand for a value. Its protocols expect a `TypeError`."""
