"""What a type rule can see and say."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, Protocol, TypeVar

from graphdsl.ops_defs import mistakes
from graphdsl.ops_defs.dtypes import DType
from graphdsl.ops_defs.ir import Function, FunctionRef, Node, Site
from graphdsl.ops_defs.limits import MAX_FOLDED_SIZE
from graphdsl.ops_defs.mistakes import Fault, Mistake
from graphdsl.ops_defs.shapes import UNKNOWN, Dim, Shape, ShapeError
from graphdsl.ops_defs.signature import Signature
from graphdsl.ops_defs.types import HandleType, TensorType, Types, dtypes_agree, show

HandleT = TypeVar("HandleT", bound=HandleType)


class Surroundings(Protocol):
    """The graph or function around a node. The checker implements it."""

    @property
    def function_name(self) -> str: ...
    @property
    def producer(self) -> int: ...
    def function(self, name: str) -> Function | None: ...
    def infer_call(self, caller: Node, function: Function, args: Types, trial: bool) -> Types: ...


class RuleContext:
    """One node, as its rule sees it. Arity, dtypes and attrs are checked before the rule runs.

    A rule reports a mistake by raising `Fault`, or by letting a `ShapeError` pass. It must treat
    whatever is unknown as right.
    """

    def __init__(
        self, node: Node, signature: Signature, inputs: Types, surroundings: Surroundings
    ) -> None:
        self.attrs = signature.attrs
        self.op_name = signature.op.name
        self.inputs = inputs
        self.derived: dict[str, Any] = {}
        self.is_reusable = True  # whether the result holds for any node with these attrs and inputs
        self._node = node
        self._signature = signature
        self._surroundings = surroundings

    # ---- Inputs

    def has_input(self, name: str) -> bool:
        """Whether this form of the op has the input."""
        return name in self._signature.inputs.places

    def input(self, name: str) -> TensorType:
        place = self._signature.inputs.places[name]
        assert isinstance(place, int)
        return self.inputs[place]

    def input_list(self, name: str) -> Types:
        place = self._signature.inputs.places[name]
        assert isinstance(place, slice)
        return self.inputs[place]

    def shape(self, name: str) -> Shape:
        return self.input(name).shape

    def shapes(self, *names: str) -> list[Shape]:
        return list(map(self.shape, names))

    def expect_rank(self, name: str, rank: int) -> Shape:
        return self.shape(name).with_rank(rank, name)

    def expect_rank_between(self, name: str, least: int, most: int | None = None) -> Shape:
        return self.shape(name).with_rank_between(least, most, name)

    def expect_scalars(self, *names: str) -> None:
        """Each of these inputs that this form of the op has must have rank 0."""
        for name in filter(self.has_input, names):
            self.expect_rank(name, 0)

    def scalar(self, name: str) -> Any:
        """The Python value of an input that must have rank 0, or None if it is no constant."""
        self.expect_rank(name, 0)
        value = self.input(name).value
        return None if value is None else value.item()

    def entries(self, name: str) -> tuple[Dim, ...] | None:
        """What is known of each entry of an integer input, or None if even its size is unknown."""
        found = self.input(name)
        if found.value is not None:
            return tuple(found.value.ravel().tolist())
        if found.entries is not None:
            return found.entries
        size = found.shape.size
        return None if size is None or size > MAX_FOLDED_SIZE else (None,) * size

    def shape_from(self, name: str) -> Shape:
        """The shape that an input spells: -1 is an unknown size, and a scalar an unknown rank."""
        entries = self.entries(name)
        if self.expect_rank_between(name, 0, 1).rank != 1 or entries is None:
            return UNKNOWN
        if any(entry is not None and entry < -1 for entry in entries):
            raise ShapeError(f"{name} cannot have negative sizes, but is {list(entries)}")
        return Shape(None if entry == -1 else entry for entry in entries)

    def handle(self, name: str, kind: type[HandleT]) -> HandleT | None:
        """What a handle holds, which must be of this kind; None if that is not known."""
        return held(self.input(name), kind, name)

    # ---- The node

    def has_attr(self, name: str) -> bool:
        """Whether this form of the op has the attr."""
        return name in self._signature.op.attrs

    @property
    def site(self) -> Site:
        """This node, as the `origin` of a handle that it makes."""
        self.is_reusable = False
        return Site(self._node, self._surroundings.function_name)

    @property
    def producer(self) -> int:
        """The GraphDef version of the program that wrote the graph."""
        return self._surroundings.producer

    @property
    def output_dtypes(self) -> Sequence[DType[Any]]:
        return self._signature.outputs.dtypes

    # ---- Attrs that restate what the inputs tell

    def declared(self, attr: str, inferred: Any) -> Any:
        """A `DERIVED` attr. If a builder left it out, it becomes `inferred`, if that is known."""
        if attr in self.attrs or attr in self.derived:
            return self.attrs.get(attr, self.derived.get(attr))
        if inferred is None:
            raise Fault(
                mistakes.MISSING_ATTR,
                f"{attr} cannot be told from the inputs of {self.op_name}",
                help=f"pass {attr}",
            )
        self.derived[attr] = inferred
        return inferred

    def declared_dtypes(
        self,
        attr: str,
        inferred: Sequence[DType[Any]] | None,
        origin: Site | None = None,
        mistake: Mistake = mistakes.DECLARED_DTYPES,
    ) -> tuple[DType[Any], ...]:
        """A list of dtypes that must equal the inferred ones, which `origin` gave rise to."""
        declared: tuple[DType[Any], ...]
        declared = self.declared(attr, None if inferred is None else tuple(inferred))
        if inferred is not None and not all_agree(declared, inferred):
            raise Fault(
                mistake,
                f"{attr} is {show(declared)}, but {_giver(origin)} {show(inferred)}",
                help=f"set {attr} to {show(inferred)}",
                notes={origin: f"gives {show(inferred)}"} if origin else None,
            )
        return tuple(declared)

    def declared_elements(
        self,
        inferred: Sequence[TensorType] | None,
        origin: Site | None = None,
        types_attr: str = "output_types",
        shapes_attr: str = "output_shapes",
    ) -> Types:
        """Compares `output_types` and `output_shapes` with the inferred types, and merges them."""
        found = None if inferred is None else [each.dtype for each in inferred]
        dtypes = self.declared_dtypes(types_attr, found, origin)
        if inferred is None:
            inferred = [TensorType(dtype) for dtype in dtypes]
        shapes = self.declared(shapes_attr, tuple(each.shape for each in inferred))
        if len(shapes) != len(dtypes):
            raise Fault(
                mistakes.ATTR_VALUE,
                f"{shapes_attr} has {len(shapes)} entries, but {types_attr} has {len(dtypes)}",
            )
        for index, (shape, each) in enumerate(zip(shapes, inferred, strict=True)):
            if not shape.is_compatible_with(each.shape):
                raise Fault(
                    mistakes.DECLARED_SHAPES,
                    f"{shapes_attr}[{index}] is {shape}, but {_giver(origin)} {each.shape}",
                    help=f"set {shapes_attr}[{index}] to {each.shape}",
                    notes={origin: f"gives {show(inferred)}"} if origin else None,
                )
        return tuple(
            TensorType(dtype, each.shape.merge(shape), handle=each.handle)
            for dtype, shape, each in zip(dtypes, shapes, inferred, strict=True)
        )

    # ---- Functions

    def function(self, reference: FunctionRef) -> Function:
        function = self._surroundings.function(reference.name)
        if function is None:
            raise Fault(mistakes.MISSING_FUNCTION, f"the graph has no function {reference.name}")
        return function

    def call(
        self, reference: FunctionRef, args: Sequence[TensorType], *, trial: bool = False
    ) -> Types:
        """The types that a function returns for these arguments.

        Mistakes in its body are reported there, unless this is a `trial`, such as one round of the
        search for a loop's types.
        """
        self.is_reusable = False
        function = self.function(reference)
        wanted, found = [a.dtype for a in function.arguments], [a.dtype for a in args]
        if not all_agree(wanted, found):
            raise Fault(
                mistakes.FUNCTION_SIGNATURE,
                f"function {function.name} takes {show(wanted)}, but is given {show(found)}",
            )
        return self._surroundings.infer_call(self._node, function, tuple(args), trial)


def held(tensor: TensorType, kind: type[HandleT], what: str) -> HandleT | None:
    """What a handle holds, which must be of this kind; None if that is not known."""
    handle = tensor.handle
    if handle is None or isinstance(handle, kind):
        return handle
    raise Fault(
        mistakes.WRONG_HANDLE,
        f"{what} must be {kind.noun}, but {handle.origin.name} is {handle.noun}",
        notes={handle.origin: f"makes {handle.noun}"},
    )


def all_agree(a: Sequence[DType[Any]], b: Sequence[DType[Any]]) -> bool:
    return len(a) == len(b) and all(map(dtypes_agree, a, b))


def _giver(origin: Site | None) -> str:
    return f"{origin.name} gives" if origin else "the op gives"
