"""The ops of a dense layer, with which a graph projects or scores its features."""

from __future__ import annotations

from graphdsl.ops_defs.attributes import Bool, String, Type
from graphdsl.ops_defs.context import RuleContext
from graphdsl.ops_defs.declaration import op
from graphdsl.ops_defs.dtypes import (
    COMPLEXES,
    FLOATS,
    INDICES,
    INT16,
    NUMBERS,
    QUANTIZED,
    UNSIGNED,
)
from graphdsl.ops_defs.shapes import Shape, merge_dims
from graphdsl.ops_defs.traits import Folds


@op(
    "MatMul",
    inputs={"a": "T", "b": "T"},
    outputs={"product": "T"},
    attrs={
        "transpose_a": Bool(False),
        "transpose_b": Bool(False),
        "T": Type(allowed=FLOATS + INDICES + UNSIGNED + COMPLEXES),
        "grad_a": Bool(False),
        "grad_b": Bool(False),
    },
    traits=[Folds],
    builder="math.matmul",
)
def matmul(c: RuleContext) -> Shape:
    """The product of two matrices, either of which may be transposed first."""
    a, b = c.shape("a"), c.shape("b")
    return product_shape(a, b, c.attrs["transpose_a"], c.attrs["transpose_b"])


def product_shape(a: Shape, b: Shape, transpose_a: bool, transpose_b: bool) -> Shape:
    left = a.with_rank(2, "a")[:: -1 if transpose_a else 1]
    right = b.with_rank(2, "b")[:: -1 if transpose_b else 1]
    merge_dims(left[1], right[0], f"the inner sizes of {left} times {right}")
    return Shape([left[0], right[1]])


_BATCH_FLAGS = dict.fromkeys(("adj_x", "adj_y", "grad_x", "grad_y"), Bool(False))


@op(
    "BatchMatMul",
    inputs={"x": "T", "y": "T"},
    outputs={"output": "T"},
    attrs={"T": Type(allowed=FLOATS + INDICES + COMPLEXES), **_BATCH_FLAGS},
    traits=[Folds],
    doc="The first form of `BatchMatMulV2`, in which the leading axes must be equal.",
)
@op(
    "BatchMatMulV2",
    inputs={"x": "T", "y": "T"},
    outputs={"output": "T"},
    attrs={"T": Type(allowed=(*FLOATS, INT16, *INDICES, *UNSIGNED, *COMPLEXES)), **_BATCH_FLAGS},
    traits=[Folds],
    builder="math.batch_matmul",
)
@op(
    "BatchMatMulV3",
    inputs={"x": "Ta", "y": "Tb"},
    outputs={"output": "Tout"},
    attrs={**dict.fromkeys(("Ta", "Tb", "Tout"), Type(allowed=NUMBERS)), **_BATCH_FLAGS},
    traits=[Folds],
    doc="`BatchMatMulV2`, with both inputs first cast to `Tout`.",
)
def batch_matmul(c: RuleContext) -> Shape:
    """The products of the matrices in the last two axes. The axes before them broadcast.

    `adj_x` and `adj_y` take the conjugate transpose of each matrix first.
    """
    x, y, broadcasts = c.shape("x"), c.shape("y"), c.op_name != "BatchMatMul"
    return products_shape(x, y, c.attrs["adj_x"], c.attrs["adj_y"], broadcasts)


def products_shape(x: Shape, y: Shape, adj_x: bool, adj_y: bool, broadcasts: bool) -> Shape:
    x, y = x.with_rank_between(2, None, "x"), y.with_rank_between(2, None, "y")
    batch = x[:-2].broadcast(y[:-2]) if broadcasts else x[:-2].merge(y[:-2], "the leading axes")
    return batch + product_shape(x[-2:], y[-2:], adj_x, adj_y)


@op(
    "BiasAdd",
    inputs={"value": "T", "bias": "T"},
    outputs={"output": "T"},
    attrs={
        "T": Type(allowed=NUMBERS + QUANTIZED),
        "data_format": String(b"NHWC", allowed=(b"NHWC", b"NCHW")),
    },
    traits=[Folds],
    builder="math.bias_add",
)
def bias_add(c: RuleContext) -> Shape:
    """Adds a vector along the last axis, or along axis 1 if `data_format` is `NCHW`."""
    return biased_shape(c.shape("value"), c.shape("bias"), c.attrs["data_format"])


def biased_shape(value: Shape, bias: Shape, data_format: bytes) -> Shape:
    size = bias.with_rank(1, "bias")[0]
    if value.with_rank_between(2, None, "value").dims is None:
        return value
    dims, axis = list(value.dims or ()), 1 if data_format == b"NCHW" else -1
    dims[axis] = merge_dims(dims[axis], size, "the numbers of channels and of biases")
    return Shape(dims)


@op(
    "Softmax",
    inputs={"logits": "T"},
    outputs={"softmax": "T"},
    attrs={"T": Type(allowed=FLOATS)},
    traits=[Folds],
    builder="math.softmax",
)
@op(
    "LogSoftmax",
    inputs={"logits": "T"},
    outputs={"logsoftmax": "T"},
    attrs={"T": Type(allowed=FLOATS)},
    traits=[Folds],
    builder="math.log_softmax",
    doc="The logarithm of `softmax`, precise for small shares too.",
)
def softmax(c: RuleContext) -> Shape:
    """`exp(logits)`, scaled to sum to 1 along the last axis."""
    return c.expect_rank_between("logits", 1)
