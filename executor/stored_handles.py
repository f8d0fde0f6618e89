"""Turns the resources and variants that a graph holds as constants into the kernels' own."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from graphdsl.executor.blocks.packed_columns import EncodedRagged, SparsePart
from graphdsl.executor.kernels.datasets.caches import NoMemoryCache
from graphdsl.executor.kernels.datasets.shuffles import NoSeedGenerator
from graphdsl.executor.kernels.optionals import Optional
from graphdsl.executor.tensor_lists import ListValue
from graphdsl.ops_defs.codec.constants import RAGGED, SPARSE_PART, StoredHandle
from graphdsl.ops_defs.tensors import Opaque

_MAKERS: dict[str, Callable[[Any], Opaque]] = {
    "seed generator": lambda _: NoSeedGenerator(),
    "memory cache": lambda _: NoMemoryCache(),
    SPARSE_PART: SparsePart,
    RAGGED: EncodedRagged,
    "optional": Optional,
    "list": ListValue.from_state,
}


def revived(value: Any) -> Any:
    """A constant's value, with a live object for each stored handle in it."""
    if isinstance(value, StoredHandle):
        return _MAKERS[value.kind](revived(value.content))
    if isinstance(value, (list, tuple)):
        return type(value)(map(revived, value))
    if isinstance(value, np.ndarray) and value.dtype.kind == "O":
        return np.fromiter(map(revived, value.flat), object, value.size).reshape(value.shape)
    return value
