from collections.abc import Callable, Sequence
from typing import Any

from graphdsl.executor.blocks.rules import Batched
from graphdsl.executor.plan.programs import Program, Step
from graphdsl.ops_defs.tensors import Tensor

# For each op with a native form: its number, the attrs that it reads, the dtypes that its first
# input may have, and whether it works entry by entry.
NATIVE: dict[str, tuple[int, list[str], set[int], bool]]
FLOWS: dict[str, int]
MOST_CHAIN_INPUTS: int

class Interpreter:
    needs_kernels: bool  # whether most elements of a call of `on_each` did

    def __init__(self, program: Program, form_of: Callable[[Step], tuple[Any, ...]]) -> None: ...
    def __call__(self, *arguments: Tensor) -> tuple[Tensor, ...]: ...
    def loop(self, cond: Interpreter, state: Sequence[Tensor]) -> tuple[Tensor, ...]: ...
    def on_each(
        self, count: int, arguments: Sequence[Batched], room: int | None, stays_apart: bool
    ) -> tuple[list[Batched], dict[int, Exception], int]:
        """The results of the elements that do not fail, the others' errors, and the kernels' calls.

        The results may take `room` bytes. With `stays_apart`, they are not joined.
        """
