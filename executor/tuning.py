"""Switches for the executor's rewrites. None of them changes a result or an error."""

from __future__ import annotations

import attrs

from graphdsl.ops_defs.errors import InvalidArgumentError


@attrs.frozen(kw_only=True)
class Tuning:
    """How datasets are run.

    Attributes:
        block_size: the most elements that one stage asks of the next at a time.
        block_bytes: about how large a block may be, however few elements that makes.
        whole_blocks: whether a pure function runs once on a block, rather than on each element.
        folding: whether ops on constants run once, when a graph is planned.
        threads: whether stages may work ahead on another thread.
    """

    block_size: int = 1 << 14
    block_bytes: int = 1 << 22
    whole_blocks: bool = True
    folding: bool = True
    threads: bool = True

    def __attrs_post_init__(self) -> None:
        if min(self.block_size, self.block_bytes) < 1:
            raise InvalidArgumentError(f"block sizes must be above 0, found {self}")


def portion(limit: int, fitting: int) -> int:
    """How many of `limit` elements to give at once, if only `fitting` fit in a block.

    A batch that spans two blocks must be copied. So it gives fewer by a multiple of a large power
    of two, which most batch sizes divide.
    """
    if limit <= fitting:
        return limit
    return fitting - (fitting - limit) % (1 << max(0, fitting.bit_length() - 2))
