"""Ops that put the entries of one sparse tensor in other places."""

from __future__ import annotations

from collections.abc import Sequence

from graphdsl.ops_defs.attributes import Bool, Type
from graphdsl.ops_defs.context import RuleContext
from graphdsl.ops_defs.declaration import op
from graphdsl.ops_defs.dtypes import BOOL, INDICES, INT64
from graphdsl.ops_defs.families.sparse.parts import count_and_rank, dense_dims
from graphdsl.ops_defs.limits import MAX_FOLDED_SIZE
from graphdsl.ops_defs.shapes import UNKNOWN, VECTOR, Dim, Shape, ShapeError, merge_dims
from graphdsl.ops_defs.traits import Folds
from graphdsl.ops_defs.types import TensorType


def entries_and_rank(indices: Shape, output_shape: Shape, values: Shape) -> tuple[Dim, Dim]:
    dims = indices.with_rank_between(0, 2, "sparse_indices").dims
    count, rank = (None, None) if dims is None else (*dims, 1, 1)[:2]
    length = output_shape.with_rank(1, "output_shape")[0]
    rank = merge_dims(rank, length, "the lengths of an index and of output_shape")
    if values.with_rank_between(0, 1, "sparse_values").rank == 1:
        count = merge_dims(count, values[0], "the numbers of indices and of values")
    return count, rank


@op(
    "SparseToDense",
    inputs={
        "sparse_indices": "Tindices",
        "output_shape": "Tindices",
        "sparse_values": "T",
        "default_value": "T",
    },
    outputs={"dense": "T"},
    attrs={"validate_indices": Bool(True), "T": Type(), "Tindices": Type(allowed=INDICES)},
    traits=[Folds],
    builder="sparse.sparse_to_dense",
)
def sparse_to_dense(c: RuleContext) -> Shape:
    """A tensor of `default_value`, with `sparse_values`, or that one scalar, at the indices.

    With `validate_indices`, they must be in row order and none may repeat.
    """
    _, rank = entries_and_rank(*c.shapes("sparse_indices", "output_shape", "sparse_values"))
    c.expect_scalars("default_value")
    sizes = c.entries("output_shape")
    if sizes is None:
        return Shape.of_rank(rank) if rank is None or rank <= MAX_FOLDED_SIZE else UNKNOWN
    return dense_dims(sizes, "output_shape")


@op(
    "SparseReorder",
    inputs={"input_indices": INT64, "input_values": "T", "input_shape": INT64},
    outputs={"output_indices": INT64, "output_values": "T"},
    attrs={"T": Type()},
    traits=[Folds],
    builder="sparse.sparse_reorder",
)
def sparse_reorder(c: RuleContext) -> list[Shape]:
    """The entries of a sparse tensor, sorted into row order."""
    count, rank = count_and_rank(*c.shapes("input_indices", "input_values", "input_shape"))
    return [Shape((count, rank)), Shape((count,))]


def reshaped_dims(size: int | None, wanted: Sequence[Dim]) -> tuple[Dim, ...]:
    """`wanted` with its -1 filled in, as far as that is known."""
    if wanted.count(-1) > 1:
        raise ShapeError(f"only one size may be -1, but new_shape is {list(wanted)}")
    given = dense_dims([dim for dim in wanted if dim != -1], "new_shape, apart from a -1,").size
    if given == 0 and -1 in wanted:
        raise ShapeError(f"a -1 cannot stand beside a 0, but new_shape is {list(wanted)}")
    if size is None or given is None:
        return tuple(None if dim == -1 else dim for dim in wanted)
    if size % given if -1 in wanted else size != given:
        raise ShapeError(f"a sparse tensor of size {size} cannot have the shape {list(wanted)}")
    return tuple(size // given if dim == -1 else dim for dim in wanted)


@op(
    "SparseReshape",
    inputs={"input_indices": INT64, "input_shape": INT64, "new_shape": INT64},
    outputs={"output_indices": INT64, "output_shape": INT64},
    traits=[Folds],
    builder="sparse.sparse_reshape",
)
def sparse_reshape(c: RuleContext) -> list[Shape | TensorType]:
    """The indices of the same entries in another dense shape, of which one size may be -1."""
    count, shape = c.expect_rank("input_indices", 2)[0], c.expect_rank("new_shape", 1)
    c.expect_rank("input_shape", 1)
    size, wanted = dense_dims(c.entries("input_shape"), "input_shape").size, c.entries("new_shape")
    dims = None if wanted is None else reshaped_dims(size, wanted)
    return [Shape((count, shape[0])), TensorType(INT64, shape, entries=dims)]


def fillable(indices: Shape, values: Shape, dense_shape: Shape, default: Shape) -> tuple[Dim, Dim]:
    default.with_rank(0, "default_value")
    count, rank = count_and_rank(indices, values, dense_shape)
    if rank == 0:
        raise ShapeError("a sparse tensor of rank 0 has no rows to fill")
    return count, rank


@op(
    "SparseFillEmptyRows",
    inputs={"indices": INT64, "values": "T", "dense_shape": INT64, "default_value": "T"},
    outputs={
        "output_indices": INT64,
        "output_values": "T",
        "empty_row_indicator": BOOL,
        "reverse_index_map": INT64,
    },
    attrs={"T": Type()},
    traits=[Folds],
    builder="sparse.sparse_fill_empty_rows",
)
def sparse_fill_empty_rows(c: RuleContext) -> list[Shape]:
    """Puts `default_value` at the start of each row that has no entry.

    It also gives which rows those were, and the new place of each old entry.
    """
    count, rank = fillable(*c.shapes("indices", "values", "dense_shape", "default_value"))
    rows = dense_dims((c.entries("dense_shape") or (None,))[:1], "dense_shape")
    return [Shape((None, rank)), VECTOR, rows, Shape((count,))]
