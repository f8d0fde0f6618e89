"""The loops and branches of TensorFlow 1, and lowered functions. They are checked, but not run."""

from __future__ import annotations

from functools import reduce

from graphdsl.ops_defs.attributes import Bool, Int, String, Type
from graphdsl.ops_defs.context import RuleContext
from graphdsl.ops_defs.declaration import Repeated, op
from graphdsl.ops_defs.dtypes import BOOL, INT32
from graphdsl.ops_defs.shapes import SCALAR, Shape
from graphdsl.ops_defs.traits import OnlyChecked
from graphdsl.ops_defs.types import TensorType


@op(
    "Enter",
    inputs={"data": "T"},
    outputs={"output": "T"},
    attrs={
        "T": Type(),
        "frame_name": String(),
        "is_constant": Bool(False),
        "parallel_iterations": Int(10),
    },
    doc="Passes a tensor into a TensorFlow 1 loop.",
    traits=[OnlyChecked],
)
@op(
    "Exit",
    inputs={"data": "T"},
    outputs={"output": "T"},
    attrs={"T": Type()},
    doc="Passes a tensor out of a TensorFlow 1 loop.",
    traits=[OnlyChecked],
)
@op(
    "NextIteration",
    inputs={"data": "T"},
    outputs={"output": "T"},
    attrs={"T": Type()},
    doc="Passes a tensor on to the next round of a TensorFlow 1 loop.",
    traits=[OnlyChecked],
)
def passed_on(c: RuleContext) -> TensorType:
    return c.input("data")


@op(
    "Merge",
    inputs={"inputs": Repeated("N", "T")},
    outputs={"output": "T", "value_index": INT32},
    attrs={"T": Type(), "N": Int(minimum=1)},
    traits=[OnlyChecked],
)
def merge(c: RuleContext) -> list[TensorType | Shape]:
    """Whichever input arrives, and its index."""
    # A loop's back edge is not inferred yet, so it is unknown, and so is all that it could change.
    return [reduce(TensorType.relax, c.inputs), SCALAR]


@op(
    "Switch",
    inputs={"data": "T", "pred": BOOL},
    outputs={"output_false": "T", "output_true": "T"},
    attrs={"T": Type()},
    traits=[OnlyChecked],
)
def switch(c: RuleContext) -> list[TensorType]:
    """Passes `data` to the output that `pred` chooses. What follows the other does not run."""
    c.expect_rank("pred", 0)
    # No value is passed on, since the branch may be there to guard against that very value.
    return [c.input("data").with_shape(c.shape("data"))] * 2


@op("LoopCond", inputs={"input": BOOL}, outputs={"output": BOOL}, traits=[OnlyChecked])
def loop_cond(c: RuleContext) -> Shape:
    """Marks the condition of a TensorFlow 1 loop."""
    return c.expect_rank("input", 0)


@op(
    "_Arg",
    outputs={"output": "T"},
    attrs={"T": Type(), "index": Int(minimum=0)},
    doc="An argument of a function that was written out as a graph.",
    traits=[OnlyChecked],
)
@op(
    "_Retval",
    inputs={"input": "T"},
    attrs={"T": Type(), "index": Int(minimum=0)},
    doc="A result of a function that was written out as a graph.",
    traits=[OnlyChecked],
)
def function_boundary(c: RuleContext) -> None:
    return None
