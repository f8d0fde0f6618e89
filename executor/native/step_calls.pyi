from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from graphdsl.executor.scheduling.deadlines import Lifetime
from graphdsl.ops_defs.tensors import Tensor

class Converter:
    def __init__(
        self, dtype: np.dtype[Any] | None, dims: object, convert: Callable[[Any], Tensor]
    ) -> None: ...

class StepCall:
    """A plan for flat fetches and feeds, with the conversions around it.

    Args:
        givers: each turns a fetched tensor into what the user gets.
        is_tensor: for each of `fetches`; an op gives None.
        prepare: is called before each step that a user runs.
    """

    def __init__(
        self,
        lifetime: Lifetime,
        run: Callable[..., tuple[Tensor, ...]],
        converters: list[Converter],
        givers: Sequence[Callable[[Tensor], Any]],
        is_tensor: list[bool],
        fetches: Sequence[str],
        prepare: Callable[[], None],
    ) -> None: ...
    def __call__(self, *values: Any) -> list[Any]: ...
    def execute(self, values: tuple[Any, ...]) -> tuple[Tensor, ...]:
        """The fetched tensors as kernels see them."""
