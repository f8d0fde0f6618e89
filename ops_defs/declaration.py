"""How an op is declared: its inputs, outputs and attrs, its effect, and its type rule."""

from __future__ import annotations

import inspect
from collections.abc import Callable, Mapping, Sequence
from enum import IntEnum
from functools import partial
from typing import TYPE_CHECKING, Any, NamedTuple, TypeAlias, TypeVar

import attrs

from graphdsl.ops_defs.attributes import AttrSpec
from graphdsl.ops_defs.dtypes import DType
from graphdsl.ops_defs.shapes import Shape
from graphdsl.ops_defs.traits import Draws, Trait
from graphdsl.ops_defs.types import TensorType

if TYPE_CHECKING:
    from graphdsl.ops_defs.context import RuleContext


class Effect(IntEnum):
    """What an op does besides computing its results."""

    PURE = 0  # it may still raise
    CHECKS = 1  # pure, and there only to raise: a function runs it though no result needs it
    READS_TABLE = 2  # pure, as long as the table is immutable and filled
    READS_FILE = 3
    DRAWS = 4  # follows from the trait `Draws`: its stream is all the state that it changes
    MUTATES = 5  # reads or writes state that changes: never run ahead, twice or on a whole block


class Repeated(NamedTuple):
    """A list of tensors of one dtype, as long as the int attr `length` says."""

    length: str
    dtype: DType[Any] | str


class Ref(NamedTuple):
    """An old-style reference to a variable, or the `string[2]` handle of a table or queue."""

    dtype: DType[Any] | str


# A string names an attr: a `Type` for one tensor, or a `TypeList` for a list of them.
Arg: TypeAlias = DType[Any] | str | Repeated | Ref
Args: TypeAlias = Mapping[str, Arg]
AttrSpecs: TypeAlias = Mapping[str, AttrSpec]

# One entry for each output tensor, or a lone entry for a lone tensor. None knows nothing more than
# the declared dtypes.
RuleResult: TypeAlias = Shape | TensorType | Sequence[Shape | TensorType] | None
Rule: TypeAlias = Callable[["RuleContext"], RuleResult]
RuleT = TypeVar("RuleT", bound=Rule)
TraitT = TypeVar("TraitT", bound=Trait)
CallableT = TypeVar("CallableT", bound=Callable[..., Any])


@attrs.define(eq=False)
class OpDef:
    """A declared op. See `op` for the fields."""

    name: str
    inputs: Mapping[str, Arg]
    outputs: Mapping[str, Arg]
    attrs: Mapping[str, AttrSpec]
    rule: Rule
    effect: Effect = Effect.PURE
    builder: str | None = None
    positional: Sequence[str] | None = None
    doc: str = ""
    traits: Sequence[Trait] = ()
    callee: str | None = None  # for the op that a library function's name stands for

    @property
    def family(self) -> str:
        """The module in `families` that declares it. That of its kernel has the same name."""
        return self.rule.__module__.removeprefix("graphdsl.ops_defs.families.")

    def trait(self, kind: type[TraitT]) -> TraitT | None:
        """The op's trait of this kind, if it has one."""
        for each in self.traits:
            if isinstance(each, kind):
                return each
        return None

    def is_list(self, arg: Arg) -> bool:
        return isinstance(arg, Repeated) or (isinstance(arg, str) and self.attrs[arg].is_list)


OPS: dict[str, OpDef] = {}


def op(
    name: str,
    *,
    inputs: Mapping[str, Arg] | None = None,
    outputs: Mapping[str, Arg] | None = None,
    attrs: Mapping[str, AttrSpec] | None = None,
    effect: Effect = Effect.PURE,
    traits: Sequence[Trait | type[Trait]] = (),
    builder: str | None = None,
    positional: Sequence[str] | None = None,
    aliases: Sequence[str] = (),
    doc: str | None = None,
) -> Callable[[RuleT], RuleT]:
    """Declares an op, with the decorated function as its type rule. Stack it for older forms.

    Args:
        name: TensorFlow's name. The names of inputs, outputs and attrs are TensorFlow's too.
        traits: the facts from which block rules, passes and lint rules know it.
        builder: the method that is generated for it, as `group.method` or a bare `method` of `Ops`.
            Only the newest form of an op has one.
        positional: the builder's positional parameters, if they are not the inputs followed by
            the required attrs.
        aliases: other names for exactly this op.
        doc: what the op does, if the rule's docstring does not say.
    """

    def declare(rule: RuleT) -> RuleT:
        text = doc or inspect.cleandoc(rule.__doc__ or "")
        signature = inputs or {}, outputs or {}, attrs or {}
        facts = [each() if isinstance(each, type) else each for each in traits]
        own = Effect.DRAWS if Draws() in facts else effect
        declared = OpDef(name, *signature, rule, own, builder, positional, text, facts)
        for each in (name, *aliases):
            if OPS.setdefault(each, declared) is not declared:
                raise ValueError(f"{each} is declared twice")
        return rule

    return declare


def _keyword_names(function: Callable[..., Any]) -> tuple[str, ...]:
    """The keyword-only parameters of a function: the attrs that it asks for."""
    code = getattr(function, "__code__", None)
    if code is None:
        return ()
    names: tuple[str, ...] = code.co_varnames
    return names[code.co_argcount : code.co_argcount + code.co_kwonlyargcount]


def bind_attrs(function: Callable[..., Any], values: Mapping[str, Any]) -> Callable[..., Any]:
    """Gives a function the attrs that it asks for. One that this form lacks keeps its default."""
    bound = {name: values[name] for name in _keyword_names(function) if name in values}
    return partial(function, **bound) if bound else function
