"""Reading and writing the diagonals of matrices."""

from __future__ import annotations

import numpy as np

from graphdsl.executor.blocks.columns import Column
from graphdsl.executor.blocks.rules import Batched, is_uniform
from graphdsl.executor.kernels.arrays.views import first_of, frame_of
from graphdsl.executor.kernels.math.axes import along_last_axes
from graphdsl.executor.registry import Kernel, block_rule, kernel
from graphdsl.ops_defs.errors import InvalidArgumentError
from graphdsl.ops_defs.families.arrays.diagonals import Band, with_diagonals
from graphdsl.ops_defs.shapes import Shape
from graphdsl.ops_defs.tensors import Array, scalar


def _band(k: Array) -> Band:
    Shape(k.shape).with_rank_between(0, 1, "k")
    return Band.of(k.ravel().tolist())


def _places(band: Band, matrices: Array, longest: int, align: bytes) -> tuple[Array, Array, Array]:
    """Which entries of the band's rows are no padding, and their rows and columns in a matrix."""
    k = np.arange(band.highest, band.lowest - 1, -1).reshape(*band.rows.known_dims or (), 1)
    first_rows, first_columns = np.maximum(-k, 0), np.maximum(k, 0)
    lengths = np.minimum(matrices.shape[-2] - first_rows, matrices.shape[-1] - first_columns)
    is_left = ((k >= 0) & align.startswith(b"LEFT")) | ((k <= 0) & align.endswith(b"LEFT"))
    steps = np.arange(longest) - np.where(is_left, 0, longest - lengths)
    is_used = (steps >= 0) & (steps < lengths)
    return is_used, (first_rows + steps)[is_used], (first_columns + steps)[is_used]


def _written(matrices: Array, diagonal: Array, band: Band, align: bytes) -> Array:
    is_used, rows, columns = _places(band, matrices, diagonal.shape[-1], align)
    matrices[..., rows, columns] = diagonal[..., is_used]
    return matrices


@kernel("MatrixDiagV3")
def _matrix_diag(
    diagonal: Array, k: Array, num_rows: Array, num_cols: Array, padding: Array, *, align: bytes
) -> Array:
    band, sizes = _band(k), (scalar(num_rows, "num_rows"), scalar(num_cols, "num_cols"))
    dims = band.matrices_around(Shape(diagonal.shape), *sizes).known_dims or ()
    matrices = np.full(dims, scalar(padding, "padding_value"), diagonal.dtype)
    return _written(matrices, diagonal, band, align)


@kernel("MatrixSetDiagV3")
def _matrix_set_diag(input: Array, diagonal: Array, k: Array, *, align: bytes) -> Array:
    with_diagonals(Shape(input.shape), Shape(diagonal.shape), band := _band(k))
    return _written(input.copy(), diagonal, band, align)


@kernel("MatrixDiagPartV3")
def _matrix_diag_part(input: Array, k: Array, padding: Array, *, align: bytes) -> Array:
    dims = (band := _band(k)).shape_in(Shape(input.shape)).known_dims or ()
    diagonals = np.full(dims, scalar(padding, "padding_value"), input.dtype)
    is_used, rows, columns = _places(band, input, diagonals.shape[-1], align)
    diagonals[..., is_used] = input[..., rows, columns]
    return diagonals


@kernel("MatrixBandPart")
def _matrix_band_part(input: Array, num_lower: Array, num_upper: Array) -> Array:
    Shape(input.shape).with_rank_between(2, None, "input")
    rows, columns = input.shape[-2:]
    below, above = scalar(num_lower, "num_lower"), scalar(num_upper, "num_upper")
    if below > rows or above > columns:
        raise InvalidArgumentError(
            f"num_lower and num_upper may be at most {rows} and {columns}, the sizes of a matrix, "
            f"but are {below} and {above}"
        )
    k = np.arange(columns) - np.arange(rows)[:, np.newaxis]
    is_kept = ((below < 0) | (-k <= below)) & ((above < 0) | (k <= above))
    return np.where(is_kept, input, input.dtype.type(0))


block_rule("MatrixBandPart", "MatrixDiagPartV3")(along_last_axes(2))


@block_rule("MatrixDiagV3")
def _matrix_diag_on_block(run: Kernel, diagonal: Batched, k: Batched, *others: Batched) -> Batched:
    if isinstance(k, Column):
        return None
    return along_last_axes(2 if _band(k).rows.rank else 1)(run, diagonal, k, *others)


@block_rule("MatrixSetDiagV3")
def _matrix_set_diag_on_block(
    run: Kernel, input: Batched, diagonal: Batched, k: Batched
) -> Column | None:
    rank = first_of(input).ndim
    frame = frame_of([input, diagonal], keeps_rows=rank > 2) if is_uniform(k) else None
    return None if frame is None or rank < 2 else frame.column(run(*frame.tensors, k))
