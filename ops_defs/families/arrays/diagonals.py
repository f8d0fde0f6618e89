"""Ops on the diagonals of the matrices in the last two axes.

Diagonal 0 is the main one, and those above it count up. `k` names one, or the lowest and highest
of a band, which is held as one row for each diagonal, the highest first.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from graphdsl.ops_defs.attributes import String, Type
from graphdsl.ops_defs.context import RuleContext
from graphdsl.ops_defs.declaration import op
from graphdsl.ops_defs.dtypes import BOOL, INDICES, INT32, INT64, NUMBERS
from graphdsl.ops_defs.errors import InvalidArgumentError
from graphdsl.ops_defs.families.arrays.partial_values import lenient_entries
from graphdsl.ops_defs.shapes import UNKNOWN, Dim, Shape, ShapeError
from graphdsl.ops_defs.traits import Folds

_ENTRIES = Type(allowed=(*NUMBERS, BOOL))
_ALIGNMENTS = (b"LEFT_RIGHT", b"RIGHT_LEFT", b"LEFT_LEFT", b"RIGHT_RIGHT")
_ATTRS = {"T": _ENTRIES, "align": String(b"RIGHT_LEFT", allowed=_ALIGNMENTS)}


class Band(NamedTuple):
    """The diagonals from `lowest` to `highest`."""

    lowest: int
    highest: int

    @classmethod
    def of(cls, k: Sequence[int]) -> Band:
        if len(k) not in (1, 2) or k[0] > k[-1]:
            raise InvalidArgumentError(
                f"k must be one diagonal, or the lowest and the highest, but is {list(k)}"
            )
        return cls(k[0], k[-1])

    @property
    def rows(self) -> Shape:
        """The axis that holds the diagonals, which a lone one does without."""
        return Shape([self.highest - self.lowest + 1] if self.highest > self.lowest else [])

    def shape_in(self, matrices: Shape) -> Shape:
        """The shape of these diagonals of the matrices."""
        rows, columns = matrices.with_rank_between(2, None, "input")[-2], matrices[-1]
        if rows is None or columns is None:
            return matrices[:-2] + self.rows + Shape([None])
        for each in self:
            if each and not -rows < each < columns:
                raise ShapeError(f"a matrix of shape {matrices[-2:]} has no diagonal {each}")
        longest = min(rows + min(self.highest, 0), columns - max(self.lowest, 0))
        return matrices[:-2] + self.rows + Shape([longest])

    def matrices_around(self, diagonals: Shape, rows: Dim, columns: Dim) -> Shape:
        """The shape of the matrices with these diagonals. A size of -1 is left to them."""
        rank = 1 + (self.highest > self.lowest)
        diagonals.with_rank_between(rank, None, "diagonal")
        diagonals[-rank:-1].merge(self.rows, "the numbers of diagonals given and named by k")
        if (longest := diagonals[-1]) is None or rows is None or columns is None:
            return diagonals[:-rank] + Shape(None if n == -1 else n for n in (rows, columns))
        least_rows, least_columns = longest - min(self.highest, 0), longest + max(self.lowest, 0)
        if rows == columns == -1:
            rows = columns = max(least_rows, least_columns)
        rows = least_rows if rows == -1 else rows
        columns = least_columns if columns == -1 else columns
        if min(rows - least_rows, columns - least_columns):
            raise ShapeError(
                f"diagonals of length {longest} do not fit a matrix of shape [{rows}, {columns}]"
            )
        return diagonals[:-rank] + Shape([rows, columns])


def _band(c: RuleContext) -> Band | None:
    k = Shape(lenient_entries(c, "k")).known_dims
    return None if k is None else Band.of(k)


@op(
    "MatrixDiagV3",
    inputs={
        "diagonal": "T",
        "k": INT32,
        "num_rows": INT32,
        "num_cols": INT32,
        "padding_value": "T",
    },
    outputs={"output": "T"},
    attrs=_ATTRS,
    traits=[Folds],
)
def matrix_diag(c: RuleContext) -> Shape:
    """Matrices with these diagonals `k`, and `padding_value` elsewhere."""
    c.expect_scalars("padding_value")
    diagonal, sizes = c.expect_rank_between("diagonal", 1), map(c.scalar, ("num_rows", "num_cols"))
    return band.matrices_around(diagonal, *sizes) if (band := _band(c)) else UNKNOWN


@op(
    "MatrixDiagPartV3",
    inputs={"input": "T", "k": INT32, "padding_value": "T"},
    outputs={"diagonal": "T"},
    attrs=_ATTRS,
    traits=[Folds],
)
def matrix_diag_part(c: RuleContext) -> Shape:
    """The diagonals `k` of each matrix. `padding_value` fills up the shorter ones."""
    c.expect_scalars("padding_value")
    matrices = c.expect_rank_between("input", 2)
    return band.shape_in(matrices) if (band := _band(c)) else UNKNOWN


@op(
    "MatrixSetDiagV3",
    inputs={"input": "T", "diagonal": "T", "k": INT32},
    outputs={"output": "T"},
    attrs=_ATTRS,
    traits=[Folds],
)
def matrix_set_diag(c: RuleContext) -> Shape:
    """A copy of each matrix with other values on its diagonals `k`."""
    matrices, diagonal = c.expect_rank_between("input", 2), c.expect_rank_between("diagonal", 1)
    return with_diagonals(matrices, diagonal, band) if (band := _band(c)) else matrices


def with_diagonals(matrices: Shape, diagonal: Shape, band: Band) -> Shape:
    band.shape_in(matrices).merge(diagonal, "the shapes of the input's diagonals and of diagonal")
    return matrices.merge(band.matrices_around(diagonal, None, None))


@op(
    "MatrixBandPart",
    inputs={"input": "T", "num_lower": "Tindex", "num_upper": "Tindex"},
    outputs={"band": "T"},
    attrs={"T": _ENTRIES, "Tindex": Type(INT64, allowed=INDICES)},
    traits=[Folds],
    builder="linalg.band_part",
)
def matrix_band_part(c: RuleContext) -> Shape:
    """Keeps the main diagonal with so many below and above it, and zeroes the rest.

    A negative number keeps all on its side.
    """
    c.expect_scalars("num_lower", "num_upper")
    return c.expect_rank_between("input", 2)
