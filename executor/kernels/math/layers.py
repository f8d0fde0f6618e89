"""The ops of a dense layer."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from graphdsl.executor.blocks.columns import Column, Dense
from graphdsl.executor.blocks.rules import Batched, broadcasting, is_uniform
from graphdsl.executor.kernels.math.axes import along_last_axes, element_shape, on_stacks
from graphdsl.executor.kernels.math.products import product
from graphdsl.executor.registry import Kernel, block_rule, kernel
from graphdsl.ops_defs.dtypes import (
    DType,
)
from graphdsl.ops_defs.families.math.layers import biased_shape, product_shape, products_shape
from graphdsl.ops_defs.shapes import Shape
from graphdsl.ops_defs.tensors import Array, Tensor, numpy_dtype, widened


@kernel("MatMul")
def _matmul(a: Array, b: Array, *, transpose_a: bool, transpose_b: bool) -> Tensor:
    product_shape(Shape(a.shape), Shape(b.shape), transpose_a, transpose_b)
    return product(a.T if transpose_a else a, b.T if transpose_b else b)


def _batch_matmul(*, broadcasts: bool) -> Callable[..., Tensor]:
    def evaluate(
        x: Array, y: Array, *, adj_x: bool, adj_y: bool, Tout: DType[Any] | None = None
    ) -> Tensor:
        products_shape(Shape(x.shape), Shape(y.shape), adj_x, adj_y, broadcasts)
        if Tout is not None:
            x, y = x.astype(numpy_dtype(Tout)), y.astype(numpy_dtype(Tout))
        return product(x.conj().mT if adj_x else x, y.conj().mT if adj_y else y)

    return evaluate


kernel("BatchMatMul")(_batch_matmul(broadcasts=False))


kernel("BatchMatMulV2", "BatchMatMulV3")(_batch_matmul(broadcasts=True))


@kernel("BiasAdd")
def _bias_add(value: Array, bias: Array, *, data_format: bytes) -> Tensor:
    biased_shape(Shape(value.shape), Shape(bias.shape), data_format)
    trailing = value.ndim - 2 if data_format == b"NCHW" else 0
    return value + bias.reshape(bias.shape + (1,) * trailing)


def _below_greatest(logits: Array) -> Tensor:
    Shape(logits.shape).with_rank_between(1, None, "logits")
    logits = widened(logits)
    return logits - logits.max(-1, keepdims=True, initial=-np.inf)


@kernel("Softmax")
def _softmax(logits: Array) -> Tensor:
    weights = np.exp(_below_greatest(logits))
    return (weights / weights.sum(-1, keepdims=True)).astype(logits.dtype, copy=False)


@kernel("LogSoftmax")
def _log_softmax(logits: Array) -> Tensor:
    shifted = _below_greatest(logits)
    shifted -= np.log(np.exp(shifted).sum(-1, keepdims=True))
    return shifted.astype(logits.dtype, copy=False)


block_rule("Softmax", "LogSoftmax")(along_last_axes(1))


@block_rule("MatMul")
def _matmul_on_block(
    run: Kernel, a: Batched, b: Batched, *, transpose_a: bool, transpose_b: bool
) -> Column | None:
    if any(len(element_shape(each) or ()) != 2 for each in (a, b)):
        return None

    def multiply(left: Array, right: Array) -> Tensor:
        return product(left.mT if transpose_a else left, right.mT if transpose_b else right)

    if not isinstance(b, Column):
        return on_stacks(a, lambda stack: multiply(stack, b))
    if not isinstance(a, Column):
        return on_stacks(b, lambda stack: multiply(a, stack))
    if isinstance(a, Dense) and isinstance(b, Dense):
        return Dense(multiply(a.tensor, b.tensor))
    return None


@block_rule("BatchMatMulV2", "BatchMatMulV3")
def _batch_matmul_on_block(run: Kernel, x: Batched, y: Batched) -> Column | None:
    shapes = [element_shape(each) or () for each in (x, y)]
    if any(len(shape) < 2 or None in shape for shape in shapes):
        return None
    return broadcasting(run, x, y)


@block_rule("BiasAdd")
def _bias_add_on_block(
    run: Kernel, value: Batched, bias: Batched, *, data_format: bytes
) -> Column | None:
    if data_format != b"NHWC" or not is_uniform(bias) or len(element_shape(value) or ()) < 2:
        return None
    return on_stacks(value, lambda stack: run(stack, bias))
