"""Block rules that many ops share. `graphdsl.executor.registry.block_rule` has the contract."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from typing import Any, TypeAlias

import numpy as np

from graphdsl.executor.blocks.columns import Column, Dense, Jagged, as_dense
from graphdsl.ops_defs.rows import row_ids
from graphdsl.ops_defs.tensors import Tensor

# What a value is while a function runs on a block: a plain tensor is the same for every element.
Batched: TypeAlias = Column | Tensor
_Run: TypeAlias = Callable[..., Any]


def is_uniform(value: Batched | Sequence[Batched]) -> bool:
    """Whether an input, or each tensor of a list input, is the same for every element."""
    if isinstance(value, list):
        return not any(isinstance(item, Column) for item in value)
    return not isinstance(value, Column)


def count_of(values: Iterable[Batched]) -> int:
    """The number of elements in a block, from a rule's inputs."""
    return next(len(each) for each in values if isinstance(each, Column))


def as_column(value: Batched, count: int) -> Column:
    return value if isinstance(value, Column) else Dense.repeated(value, count)


def _wrapped(result: Any, wrap: Callable[[Tensor], Column]) -> Any:
    if isinstance(result, (list, tuple)):
        return type(result)(_wrapped(each, wrap) for each in result)
    return wrap(result)


def by_entry(position: int = 0) -> _Run:
    """The rule of an op that treats each entry of one input on its own, whatever its shape.

    Every output's shape must start with that input's, and the other inputs must be uniform.
    """

    def rule(run: _Run, *inputs: Batched) -> Any:
        before, column, after = inputs[:position], inputs[position], inputs[position + 1 :]
        if not all(map(is_uniform, before + after)):
            return None
        if isinstance(column, Dense):
            return _wrapped(run(*before, column.tensor, *after), Dense)
        if isinstance(column, Jagged):
            result = run(*before, column.values, *after)
            return _wrapped(result, lambda values: Jagged(values, column.splits))
        return None

    return rule


def broadcasting(run: _Run, *inputs: Any) -> Column | None:
    """The rule of an op that works entry by entry on inputs that broadcast."""
    jagged = next((each for each in inputs if isinstance(each, Jagged)), None)
    if jagged is not None:
        rows = [_per_row(each, jagged) for each in inputs]
        if all(each is not None for each in rows):
            return Jagged(run(*rows), jagged.splits)
        inputs = tuple(as_dense(x) or x if isinstance(x, Jagged) else x for x in inputs)
    if any(isinstance(each, Column) and not isinstance(each, Dense) for each in inputs):
        return None
    rank = max(each.tensor.ndim - 1 if isinstance(each, Dense) else each.ndim for each in inputs)
    return Dense(
        run(*[_of_rank(each, rank) if isinstance(each, Dense) else each for each in inputs])
    )


def _of_rank(column: Dense, rank: int) -> Tensor:
    """The column's tensor, with sizes of 1 put in to give each element this rank."""
    shape = column.element_shape
    if len(shape) == rank:
        return column.tensor
    return column.tensor.reshape((len(column), *(1,) * (rank - len(shape)), *shape))


def _per_row(value: Batched, like: Jagged) -> Tensor | None:
    """A tensor that broadcasts against `like.values` as the value does against each element."""
    rank = like.values.ndim
    if isinstance(value, Jagged):
        same_rows = value.splits is like.splits or np.array_equal(value.splits, like.splits)
        return value.values if same_rows and value.values.ndim == rank else None
    if isinstance(value, Dense) and _has_one_row(value.element_shape, rank):
        return _of_rank(value, rank)[row_ids(like.lengths), 0]
    return value if not isinstance(value, Column) and _has_one_row(value.shape, rank) else None


def _has_one_row(shape: tuple[int, ...], rank: int) -> bool:
    """Whether a tensor has a first size of 1 once it is broadcast to this rank."""
    return len(shape) < rank or (len(shape) == rank and shape[0] == 1)
