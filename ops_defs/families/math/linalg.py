"""Linear algebra beyond the products of a dense layer."""

from __future__ import annotations

from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple, TypeAlias

from graphdsl.ops_defs.attributes import Bool, Int, String, Type
from graphdsl.ops_defs.context import RuleContext
from graphdsl.ops_defs.declaration import Repeated, op
from graphdsl.ops_defs.dtypes import COMPLEXES, FLOAT16, FLOAT32, FLOAT64, NUMBERS, REALS
from graphdsl.ops_defs.errors import InvalidArgumentError, quote
from graphdsl.ops_defs.shapes import SCALAR, UNKNOWN, Dim, Shape, ShapeError, merge_dims
from graphdsl.ops_defs.traits import Folds

_SOLVING = {"adjoint": Bool(False), "T": Type(allowed=(FLOAT16, FLOAT32, FLOAT64, *COMPLEXES))}


@op(
    "Cross",
    inputs={"a": "T", "b": "T"},
    outputs={"product": "T"},
    attrs={"T": Type(allowed=REALS)},
    traits=[Folds],
    builder="linalg.cross",
)
def cross(c: RuleContext) -> Shape:
    """The cross products of the vectors of three along the last axis. Both have one shape."""
    return cross_shape(c.shape("a"), c.shape("b"))


def cross_shape(a: Shape, b: Shape) -> Shape:
    shape = a.merge(b, "the shapes of a and b").with_rank_between(1, None, "a")
    return shape[:-1] + Shape([merge_dims(shape[-1], 3, "the last size and 3")])


@op(
    "MatrixInverse",
    inputs={"input": "T"},
    outputs={"output": "T"},
    attrs=_SOLVING,
    traits=[Folds],
    builder="linalg.inv",
)
def matrix_inverse(c: RuleContext) -> Shape:
    """The inverse of each square matrix, or with `adjoint` that of its conjugate transpose."""
    return square_shape(c.shape("input"), "input")


def square_shape(shape: Shape, what: str) -> Shape:
    shape.with_rank_between(2, None, what)
    size = merge_dims(shape[-2], shape[-1], f"the numbers of rows and columns of {what}")
    return shape[:-2] + Shape([size, size])


@op(
    "MatrixSolve",
    inputs={"matrix": "T", "rhs": "T"},
    outputs={"output": "T"},
    attrs=_SOLVING,
    traits=[Folds],
    builder="linalg.solve",
)
def matrix_solve(c: RuleContext) -> Shape:
    """The `x` with `matrix @ x == rhs`, for each square matrix in the last two axes.

    `adjoint` takes the conjugate transpose of each matrix first.
    """
    return solution_shape(c.shape("matrix"), c.shape("rhs"))


def solution_shape(matrix: Shape, rhs: Shape) -> Shape:
    rows = square_shape(matrix, "matrix")[:-1]
    rhs.with_rank_between(2, None, "rhs")
    return rows.merge(rhs[:-1], "the leading sizes of matrix and rhs") + Shape([rhs[-1]])


ELLIPSIS = "."
# A letter, or for an axis under an ellipsis its place from the end of that: -1 is the last.
Label: TypeAlias = str | int


class Equation(NamedTuple):
    """The subscripts of an `Einsum`, in which one `ELLIPSIS` stands for three dots."""

    inputs: tuple[str, ...]
    output: str


@lru_cache
def parse_equation(equation: bytes) -> Equation:
    left, *right = equation.decode("latin-1").split("->")
    terms = [*left.split(","), *right]
    if len(right) != 1 or len(terms) > 3 or any("." in t.replace("...", "", 1) for t in terms):
        raise InvalidArgumentError(
            f"wanted an equation with one or two inputs, such as '...ij,jk->...ik', "
            f"found {quote(equation)}"
        )
    *inputs, output = [term.replace("...", ELLIPSIS) for term in terms]
    if unknown := set(output) - set(left) - {ELLIPSIS}:
        raise InvalidArgumentError(f"no input of {quote(equation)} has the label {min(unknown)!r}")
    return Equation(tuple(inputs), output)


def labels_of(term: str, spare: int) -> list[Label]:
    """A label for each axis, where an ellipsis stands for `spare` of them."""
    before, dots, after = term.partition(ELLIPSIS)
    return [*before, *range(-spare if dots else 0, 0), *after]


@op(
    "Einsum",
    inputs={"inputs": Repeated("N", "T")},
    outputs={"output": "T"},
    attrs={"equation": String(), "N": Int(minimum=1), "T": Type(allowed=NUMBERS)},
    traits=[Folds],
)
def einsum(c: RuleContext) -> Shape:
    """Multiplies one or two tensors along the axes with equal labels, as in `ij,jk->ik`.

    It sums over the labels that the output lacks. Only the axes under `...` broadcast.
    """
    return einsum_shape(parse_equation(c.attrs["equation"]), [each.shape for each in c.inputs])


def einsum_shape(equation: Equation, shapes: Sequence[Shape]) -> Shape:
    if len(shapes) != len(equation.inputs):
        raise ShapeError(f"the equation has {len(equation.inputs)} inputs, but got {len(shapes)}")
    sizes: dict[str, Dim] = {}
    spare = SCALAR
    for term, shape in zip(equation.inputs, shapes, strict=True):
        before, dots, after = term.partition(ELLIPSIS)
        named = len(before) + len(after)
        shape = shape.with_rank_between(named, None if dots else named, f"the input {term!r}")
        places = [*range(len(before)), *range(-len(after), 0)]
        for label, place in zip(before + after, places, strict=True):
            sizes[label] = merge_dims(sizes.get(label), shape[place], f"the sizes of {label!r}")
        if dots:
            spare = spare.broadcast(shape[len(before) : -len(after) or None])
    before, dots, after = equation.output.partition(ELLIPSIS)
    if not dots and spare.rank:
        raise ShapeError(f"the output needs a '...' for the inputs' other axes, {spare}")
    if dots and spare.rank is None:
        return UNKNOWN
    return Shape([*map(sizes.get, before), *(spare.dims or ()), *map(sizes.get, after)])
