"""The state of a `tf.random.Generator`: a variable of three int64, its counter and then its key."""

from __future__ import annotations

from graphdsl.ops_defs.context import RuleContext
from graphdsl.ops_defs.declaration import Effect, op
from graphdsl.ops_defs.dtypes import INT32, INT64, RESOURCE, UINT64
from graphdsl.ops_defs.families.variables import VariableType
from graphdsl.ops_defs.shapes import Shape

STATE_SIZE = 3


@op(
    "RngReadAndSkip",
    inputs={"resource": RESOURCE, "alg": INT32, "delta": UINT64},
    outputs={"value": INT64},
    effect=Effect.MUTATES,
    builder="random.rng_read_and_skip",
)
def rng_read_and_skip(c: RuleContext) -> Shape:
    """Gives a generator's counter and key, and moves the counter past `delta` numbers."""
    c.handle("resource", VariableType)
    c.expect_scalars("alg", "delta")
    return Shape([STATE_SIZE])
