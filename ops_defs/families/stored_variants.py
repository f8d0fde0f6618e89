"""What the checker knows of the sparse and ragged tensors that a graph holds as constants."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from graphdsl.ops_defs import errors
from graphdsl.ops_defs.codec.constants import RAGGED, SPARSE_PART
from graphdsl.ops_defs.families.ragged.variants import RaggedType
from graphdsl.ops_defs.families.sparse.parts import SparseType
from graphdsl.ops_defs.ir import Constant, Site
from graphdsl.ops_defs.shapes import Shape
from graphdsl.ops_defs.tensors import Tensor, dtype_of
from graphdsl.ops_defs.types import HandleType


def held_by(constant: Constant, origin: Site) -> HandleType | None:
    """What all the variants of a constant hold, if they agree."""
    try:
        handles = np.ravel(constant.value).tolist()
    except errors.OpError:  # which a rule of its own reports
        return None
    kinds, contents = {each.kind for each in handles}, [each.content for each in handles]
    found: set[HandleType] = set()
    if kinds == {RAGGED}:
        found = {_ragged(parts, origin) for parts in contents}
    elif kinds == {SPARSE_PART} and constant.shape[-1:] == Shape([3]):
        pairs = zip(contents[1::3], contents[2::3], strict=True)
        found = {SparseType(dtype_of(values), dims.size, origin=origin) for values, dims in pairs}
    return found.pop() if len(found) == 1 else None


def _ragged(parts: Sequence[Tensor], origin: Site) -> RaggedType:
    *lengths, values = parts
    shape = Shape((None, *values.shape[1:]) if values.ndim else ())
    splits_dtype = dtype_of(lengths[0]) if lengths else None
    return RaggedType(dtype_of(values), len(lengths), splits_dtype, shape, origin=origin)
