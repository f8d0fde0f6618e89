"""`ops.linalg`."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from graphdsl.building.hints import IntLike, TensorLike, Text
from graphdsl.building.operands import Operand
from graphdsl.generated.groups import LinalgBuilders
from graphdsl.ops_defs.tensors import to_bytes, zeros

if TYPE_CHECKING:
    from graphdsl.building.hints import AnyT, NumberT


class LinalgOps(LinalgBuilders):
    """Linear algebra on the matrices in the last two axes.

    Diagonal 0 is the main one, and those above it count up. `k` names one, or the lowest and the
    highest of a band, which has a row for each diagonal, the highest first. `align` says to which
    side the shorter ones are moved, above and below the main one.
    """

    def _padded(
        self, op: str, tensor: Any, *sizes: Any, padding_value: Any, align: Text
    ) -> Operand[Any]:
        with self.scope.builder.transaction():
            tensor = self._operand(tensor)
            padding = zeros((), tensor.dtype) if padding_value is None else padding_value
            return self._add(op, [tensor, *sizes, padding], {"align": align}).output

    def diag(
        self,
        diagonal: Operand[AnyT] | TensorLike,
        *,
        k: Operand[Any] | IntLike = 0,
        num_rows: Operand[Any] | int = -1,
        num_cols: Operand[Any] | int = -1,
        padding_value: Operand[AnyT] | TensorLike | None = None,
        align: Text = "RIGHT_LEFT",
    ) -> Operand[AnyT]:
        """Matrices with these diagonals, and zeros or `padding_value` elsewhere."""
        inputs = diagonal, k, num_rows, num_cols
        return self._padded("MatrixDiagV3", *inputs, padding_value=padding_value, align=align)

    def diag_part(
        self,
        input: Operand[AnyT] | TensorLike,
        *,
        k: Operand[Any] | IntLike = 0,
        padding_value: Operand[AnyT] | TensorLike | None = None,
        align: Text = "RIGHT_LEFT",
    ) -> Operand[AnyT]:
        """The diagonals of each matrix. Zeros or `padding_value` fill up the shorter ones."""
        return self._padded("MatrixDiagPartV3", input, k, padding_value=padding_value, align=align)

    def set_diag(
        self,
        input: Operand[AnyT] | TensorLike,
        diagonal: Operand[AnyT] | TensorLike,
        *,
        k: Operand[Any] | IntLike = 0,
        align: Text = "RIGHT_LEFT",
    ) -> Operand[AnyT]:
        """A copy of each matrix with other values on these diagonals."""
        return self._add("MatrixSetDiagV3", [input, diagonal, k], {"align": align}).output

    def einsum(self, equation: Text, *inputs: Operand[NumberT] | TensorLike) -> Operand[NumberT]:
        """Multiplies one or two tensors along the axes with equal labels, as in `ij,jk->ik`.

        It sums over the labels that the output lacks. Only the axes under `...` broadcast.
        """
        attrs = {"equation": to_bytes(equation).replace(b" ", b"")}
        return self._add("Einsum", [list(inputs)], attrs).output
