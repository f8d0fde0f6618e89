"""Ops that write slices into a tensor at given coordinates."""

from __future__ import annotations

import numpy as np

from graphdsl.ops_defs.attributes import AttrSpec, String, Type
from graphdsl.ops_defs.context import RuleContext
from graphdsl.ops_defs.declaration import op
from graphdsl.ops_defs.dtypes import INDICES, INT16, NUMBERS, REALS, UINT16, DTypes
from graphdsl.ops_defs.families.arrays.gathers import expect_in_range
from graphdsl.ops_defs.families.arrays.partial_values import sizes_from
from graphdsl.ops_defs.shapes import Shape, ShapeError
from graphdsl.ops_defs.traits import Folds

_BAD_INDICES = "An index that is out of range fails, unless `bad_indices_policy` is `IGNORE`."


def _attrs(dtypes: DTypes, index_dtypes: DTypes) -> dict[str, AttrSpec]:
    return {
        "T": Type(allowed=dtypes),
        "Tindices": Type(allowed=index_dtypes),
        "bad_indices_policy": String(b"", allowed=(b"", b"DEFAULT", b"ERROR", b"IGNORE")),
    }


@op(
    "ScatterNd",
    inputs={"indices": "Tindices", "updates": "T", "shape": "Tindices"},
    outputs={"output": "T"},
    attrs=_attrs((), (INT16, *INDICES)),
    traits=[Folds],
    builder="scatter_nd",
    doc="Zeros of this shape, with each of `updates` added at its coordinates in `indices`.\n\n"
    + _BAD_INDICES,
)
def scatter(c: RuleContext) -> Shape:
    shape = c.shape("tensor") if c.has_input("tensor") else sizes_from(c, "shape")
    indices = c.input("indices")
    expect_scatter(shape, indices.shape, c.shape("updates"))
    is_strict = c.attrs["bad_indices_policy"] != b"IGNORE"
    if is_strict and indices.value is not None and (sizes := shape[: indices.shape[-1]].known_dims):
        expect_in_range(indices.value, np.array(sizes))
    return shape


def expect_scatter(tensor: Shape, indices: Shape, updates: Shape) -> None:
    depth = indices.with_rank_between(2 if indices.size else 1, None, "indices")[-1]
    updates.with_rank_between(1, None, "updates")
    tensor.with_rank_between(depth or 1, None, "the tensor")
    if (indices.size or updates.size) and 0 in (tensor.size, indices.size, updates.size):
        raise ShapeError(
            f"cannot write updates of shape {updates} at indices of shape {indices} "
            f"into a tensor of shape {tensor}, since one of them is empty"
        )
    if depth is None or indices.rank is None:
        return
    outer, inner = updates[: indices.rank - 1], updates[indices.rank - 1 :]
    if not (outer.is_compatible_with(indices[:-1]) and inner.is_compatible_with(tensor[depth:])):
        raise ShapeError(
            f"updates must have the sizes {indices[:-1]} of indices and then the sizes "
            f"{tensor[depth:]} of a slice, but has shape {updates}"
        )


_UPDATES: dict[str, tuple[DTypes, str]] = {
    "Update": ((), "replaced by its update; of several, the last counts"),
    "Add": (NUMBERS, "raised by its updates"),
    "Sub": (NUMBERS, "lowered by its updates"),
    "Max": (REALS, "replaced by the greatest of itself and its updates"),
    "Min": (REALS, "replaced by the least of itself and its updates"),
}
for _name, (_dtypes, _change) in _UPDATES.items():
    op(
        f"TensorScatter{_name}",
        inputs={"tensor": "T", "indices": "Tindices", "updates": "T"},
        outputs={"output": "T"},
        attrs=_attrs(_dtypes, INDICES if _dtypes else (INT16, UINT16, *INDICES)),
        traits=[Folds],
        builder=f"tensor_scatter_nd_{_name.lower()}",
        doc=f"A copy of `tensor`, with each slice at `indices` {_change}.\n\n{_BAD_INDICES}",
    )(scatter)
