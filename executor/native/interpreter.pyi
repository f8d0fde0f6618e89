from collections.abc import Callable, Sequence
from typing import Any

from graphdsl.executor.plan.programs import Program, Step
from graphdsl.ops_defs.tensors import Tensor

SMALL: dict[str, tuple[int, list[str]]]  # for each op with a native form, its number and attrs
FLOWS: dict[str, int]

class Interpreter:
    def __init__(
        self, program: Program, arguments: Sequence[int], form_of: Callable[[Step], tuple[Any, ...]]
    ) -> None: ...
    def __call__(self, *arguments: Tensor) -> tuple[Tensor, ...]: ...
    def loop(self, cond: Interpreter, state: Sequence[Tensor]) -> tuple[Tensor, ...]: ...
