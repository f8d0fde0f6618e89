"""Switches for the executor's rewrites. None of them changes a result or an error."""

from __future__ import annotations

import os
from typing import Any

import attrs

from graphdsl.ops_defs.errors import InvalidArgumentError

VARIABLE = "GRAPHDSL_TUNING"


@attrs.frozen(kw_only=True)
class Tuning:
    """How datasets are run.

    Attributes:
        block_size: the most elements that one stage asks of the next at a time.
        block_bytes: about how large a block may be, however few elements that makes.
        whole_blocks: whether a pure function runs once on a block, rather than on each element.
        folding: whether ops on constants run once, when a graph is planned.
        simplify: whether functions are inlined, and work that they repeat is done once.
        fuse: whether chains of entrywise ops, and the steps of a spectrum, run as one loop.
        native_ops: whether common ops, and the branches and loops around them, run without Python.
        inner_blocks: whether the small datasets of a `flat_map` are made together, as columns.
        hold_repeats: whether a short pass that is repeated is read once for each block.
        threads: whether stages may work ahead on other threads.
        cores: how many threads may compute at once; by default, one for each usable core.
        always_threads: uses threads wherever they may be used, whether that pays or not.
        strict_rules: makes it an error if a block rule raises where its kernel does not.
    """

    block_size: int = 1 << 14
    block_bytes: int = 1 << 22
    whole_blocks: bool = True
    folding: bool = True
    simplify: bool = True
    fuse: bool = True
    native_ops: bool = True
    inner_blocks: bool = True
    hold_repeats: bool = True
    threads: bool = True
    cores: int | None = None
    always_threads: bool = False
    strict_rules: bool = False

    def __attrs_post_init__(self) -> None:
        if min(self.block_size, self.block_bytes, 1 if self.cores is None else self.cores) < 1:
            raise InvalidArgumentError(f"block sizes and cores must be above 0, found {self}")


def default_tuning() -> Tuning:
    """What a session without one uses: the defaults, and any `name=number` in GRAPHDSL_TUNING."""
    fields, stated = attrs.fields_dict(Tuning), dict[str, Any]()
    for item in os.environ.get(VARIABLE, "").replace(",", " ").split():
        name, _, number = item.partition("=")
        if name not in fields or not number.isdecimal():
            raise InvalidArgumentError(
                f"{VARIABLE} takes name=number, with 0 or 1 for a switch, for any of "
                f"{', '.join(fields)}; found {item!r:.60}"
            )
        stated[name] = bool(int(number)) if isinstance(fields[name].default, bool) else int(number)
    return Tuning(**stated)


def portion(limit: int, fitting: int) -> int:
    """How many of `limit` elements to give at once, if only `fitting` fit in a block.

    A batch that spans two blocks must be copied. So it gives fewer by a multiple of a large power
    of two, which most batch sizes divide.
    """
    if limit <= fitting:
        return limit
    return fitting - (fitting - limit) % (1 << max(0, fitting.bit_length() - 2))
