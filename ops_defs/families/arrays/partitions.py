"""Ops that deal a tensor's slices out to several tensors, and bring them back together."""

from __future__ import annotations

from collections.abc import Sequence

from graphdsl.ops_defs.attributes import Int, Type
from graphdsl.ops_defs.context import RuleContext
from graphdsl.ops_defs.declaration import Repeated, op
from graphdsl.ops_defs.dtypes import INT32
from graphdsl.ops_defs.errors import InvalidArgumentError
from graphdsl.ops_defs.shapes import UNKNOWN, Shape, ShapeError
from graphdsl.ops_defs.tensors import Array
from graphdsl.ops_defs.traits import Folds


@op(
    "DynamicPartition",
    inputs={"data": "T", "partitions": INT32},
    outputs={"outputs": Repeated("num_partitions", "T")},
    attrs={"num_partitions": Int(minimum=1), "T": Type()},
    traits=[Folds],
    builder="dynamic_partition",
)
def dynamic_partition(c: RuleContext) -> list[Shape]:
    """Output `i` holds, in order, the slices of `data` at which `partitions` is `i`."""
    inner = slice_shape(c.shape("data"), c.shape("partitions"), "partitions")
    return [inner.prepend(None)] * int(c.attrs["num_partitions"])


def slice_shape(data: Shape, keys: Shape, what: str) -> Shape:
    """The shape of the slice of `data` that belongs to each key."""
    if keys.rank is None:
        return UNKNOWN
    if not data[: keys.rank].is_compatible_with(keys):
        raise ShapeError(f"the shape of data, {data}, must start with that of {what}, {keys}")
    return data[keys.rank :]


@op(
    "DynamicStitch",
    inputs={"indices": Repeated("N", INT32), "data": Repeated("N", "T")},
    outputs={"merged": "T"},
    attrs={"N": Int(minimum=1), "T": Type()},
    traits=[Folds],
    builder="dynamic_stitch",
)
def dynamic_stitch(c: RuleContext) -> Shape:
    """A tensor whose row `indices[m][i]` is `data[m][i]`.

    Of two slices for one row, the later counts. A row without any holds zeros.
    """
    indices, data = c.input_list("indices"), c.input_list("data")
    inner = stitched_slice([each.shape for each in indices], [each.shape for each in data])
    known = [each.value for each in indices if each.value is not None]
    count = stitched_count(known)
    return inner.prepend(count if len(known) == len(indices) else None)


def stitched_slice(indices: Sequence[Shape], data: Sequence[Shape]) -> Shape:
    inner = UNKNOWN
    for keys, values in zip(indices, data, strict=True):
        inner = inner.merge(slice_shape(values, keys, "indices"), "the shapes of the slices")
    return inner


def stitched_count(indices: Sequence[Array]) -> int:
    if (least := min((each.min(initial=0) for each in indices), default=0)) < 0:
        raise InvalidArgumentError(f"indices cannot be negative, but hold {least}")
    return max((int(each.max(initial=-1)) for each in indices), default=-1) + 1
