"""Moves the counter in a generator's variable."""

from __future__ import annotations

import numpy as np

from graphdsl.executor.kernels.random.stateless import expect_philox
from graphdsl.executor.kernels.variables import Variable
from graphdsl.executor.registry import kernel
from graphdsl.ops_defs import errors
from graphdsl.ops_defs.dtypes import INT64
from graphdsl.ops_defs.families.random.generators import STATE_SIZE
from graphdsl.ops_defs.families.random.stateless import THREEFRY
from graphdsl.ops_defs.tensors import Array, Tensor, dtype_of, expect, scalar

_STEPS_PER_NUMBER = 256
_WORD = 1 << 64


@kernel("RngReadAndSkip")
def _read_and_skip(resource: Tensor, alg: Array, delta: Array) -> Array:
    if scalar(alg, "alg") == THREEFRY:
        raise errors.UnimplementedError("ThreeFry needs TensorFlow's compiler; use Philox, alg 1")
    expect_philox(alg)
    steps = scalar(delta, "delta") * _STEPS_PER_NUMBER % _WORD
    variable = expect(resource, Variable, "resource")
    with variable.lock:
        if variable.value is None:
            raise variable.missing(errors.NotFoundError)
        old: Array = variable.value
        if dtype_of(old) is not INT64 or old.ndim != 1 or len(old) < STATE_SIZE:
            raise variable.mismatch(f"a generator's state, which is int64[{STATE_SIZE}]")
        low, high, *rest = old.astype(np.uint64).tolist()
        carry, low = divmod(low + steps, _WORD)
        variable.value = np.array([low, (high + carry) % _WORD, *rest], np.uint64).view(np.int64)
    return old[:STATE_SIZE]
