"""Cross products, inverses and sums over labelled axes."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence

import numpy as np

from graphdsl.executor.blocks.columns import Column, Dense
from graphdsl.executor.blocks.rules import Batched, count_of
from graphdsl.executor.kernels.arrays.views import first_of, frame_of, side_by_side
from graphdsl.executor.kernels.math.axes import along_last_axes
from graphdsl.executor.kernels.math.products import product
from graphdsl.executor.registry import Kernel, block_rule, kernel
from graphdsl.ops_defs.errors import FailedPreconditionError, InvalidArgumentError
from graphdsl.ops_defs.families.math.linalg import (
    ELLIPSIS,
    Equation,
    Label,
    cross_shape,
    einsum_shape,
    labels_of,
    parse_equation,
    solution_shape,
    square_shape,
)
from graphdsl.ops_defs.shapes import Shape
from graphdsl.ops_defs.tensors import Array, Tensor, widened

_NEXT, _PREVIOUS = [1, 2, 0], [2, 0, 1]
_ELEMENTS = "elements"  # the label of a block's first axis, which no equation can spell


@kernel("Cross")
def _cross(a: Array, b: Array) -> Tensor:
    if a.shape == b.shape and a.shape[-1:] not in ((), (3,)):
        raise FailedPreconditionError(f"wanted vectors of three, found shape {Shape(a.shape)}")
    cross_shape(Shape(a.shape), Shape(b.shape))
    return a[..., _NEXT] * b[..., _PREVIOUS] - a[..., _PREVIOUS] * b[..., _NEXT]


def _solved(solve: Callable[..., Array], matrix: Array, *rhs: Array, adjoint: bool) -> Array:
    wide = np.promote_types(matrix.dtype, np.float32)
    arguments = [matrix.conj().mT if adjoint else matrix, *rhs]
    try:
        return solve(*[each.astype(wide) for each in arguments]).astype(matrix.dtype)
    except np.linalg.LinAlgError:
        raise InvalidArgumentError("the matrix is not invertible") from None


@kernel("MatrixInverse")
def _matrix_inverse(input: Array, *, adjoint: bool) -> Array:
    square_shape(Shape(input.shape), "input")
    return _solved(np.linalg.inv, input, adjoint=adjoint)


@kernel("MatrixSolve")
def _matrix_solve(matrix: Array, rhs: Array, *, adjoint: bool) -> Array:
    solution_shape(Shape(matrix.shape), Shape(rhs.shape))
    return _solved(np.linalg.solve, matrix, rhs, adjoint=adjoint) if rhs.size else rhs


def _on_pairs(rank: int) -> Kernel:
    """The rule of an op on the vectors or matrices of two inputs with the same leading axes."""

    def rule(run: Kernel, a: Batched, b: Batched) -> Column | None:
        least = min(first_of(a).ndim, first_of(b).ndim)
        frame = frame_of([a, b], keeps_rows=least > rank)
        return None if frame is None or least < rank else frame.column(run(*frame.tensors))

    return rule


block_rule("Cross")(_on_pairs(1))
block_rule("MatrixSolve")(_on_pairs(2))
block_rule("MatrixInverse")(along_last_axes(2))


def _labelled(equation: Equation, inputs: Sequence[Array]) -> tuple[list[list[Label]], list[Label]]:
    """The labels of each input's axes, and of the output's."""
    einsum_shape(equation, [Shape(each.shape) for each in inputs])
    terms = equation.inputs
    spares = [x.ndim - len(t.replace(ELLIPSIS, "")) for t, x in zip(terms, inputs, strict=True)]
    return list(map(labels_of, terms, spares)), labels_of(equation.output, max(spares))


def _grouped(x: Array, labels: list[Label], batch: list[Label], *groups: list[Label]) -> Array:
    """`x` with the batch axes and one axis for each group, summed over all other labels."""
    kept = [label for group in (batch, *groups) for label in group]
    order = [label for label in dict.fromkeys(kept + labels) if label in labels]
    sizes = dict(zip(labels, x.shape, strict=True))
    x = np.einsum(x, list(map(order.index, labels)), list(range(len(order))))  # sums nothing
    dims = [sizes.get(label, 1) for label in batch]
    dims += [math.prod(sizes[label] for label in group) for group in groups]
    summed = math.prod(sizes[label] for label in order if label not in kept)
    # One layout makes floats add up in one order, whichever block an element is in.
    x = np.ascontiguousarray(x).reshape(*dims, summed)
    return x[..., 0] if summed == 1 else np.asarray(x.sum(-1, x.dtype))


def _contracted(inputs: Sequence[Array], terms: list[list[Label]], output: list[Label]) -> Array:
    distinct = list(dict.fromkeys(output))
    if len(inputs) == 1:
        result = _grouped(inputs[0], terms[0], distinct)
    else:
        (x, y), (left, right) = inputs, terms
        shared = [label for label in dict.fromkeys(left) if label in right]
        batch = [label for label in distinct if label in shared]
        inner = [label for label in shared if label not in batch]
        rows, columns = ([a for a in distinct if a in term and a not in batch] for term in terms)
        sums = product(
            _grouped(x, left, batch, rows, inner), _grouped(y, right, batch, inner, columns)
        )
        sizes = dict(zip(left + right, x.shape + y.shape, strict=True))
        result = sums.reshape((*sums.shape[:-2], *[sizes[a] for a in rows + columns]))
        result = result.transpose([(batch + rows + columns).index(label) for label in distinct])
    if len(distinct) == len(output):
        return result
    # A label that the output repeats puts the values on a diagonal.
    axes = list(map(distinct.index, output))
    inflated = np.zeros([result.shape[axis] for axis in axes], result.dtype)
    np.einsum(inflated, axes, list(range(result.ndim)))[...] = result
    return inflated


def _evaluated(inputs: Sequence[Array], terms: list[list[Label]], output: list[Label]) -> Array:
    result = _contracted(list(map(widened, inputs)), terms, output)
    return result.astype(inputs[0].dtype, copy=False)


@kernel("Einsum")
def _einsum(inputs: Sequence[Array], *, equation: bytes) -> Array:
    return _evaluated(inputs, *_labelled(parse_equation(equation), inputs))


@block_rule("Einsum")
def _einsum_on_block(run: Kernel, inputs: list[Batched], *, equation: bytes) -> Column | None:
    count = count_of(inputs)
    stacks = [side_by_side(x, count) if isinstance(x, Column) else x[np.newaxis] for x in inputs]
    arrays = [each for each in stacks if each is not None]
    if len(arrays) < len(inputs):
        return None
    terms, output = _labelled(parse_equation(equation), list(map(first_of, inputs)))
    return Dense(_evaluated(arrays, [[_ELEMENTS, *term] for term in terms], [_ELEMENTS, *output]))
