from collections.abc import Sequence
from typing import Any

from numpy.typing import NDArray

def run(
    values: NDArray[Any],
    instructions: Sequence[str],
    operands: Sequence[NDArray[Any]],
    repeats: Sequence[int | None],
    result: NDArray[Any],
) -> None:
    """Fills `result` with the values after all instructions. Both are float32 or uint8 vectors.

    Each instruction with a second input takes the next operand, a float32 vector. Entry `i` meets
    that one's entry `i // repeats % len(operand)`.
    """
