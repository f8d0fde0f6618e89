"""Ops that draw new numbers and orders at each run, from a stream that their seeds start."""

from __future__ import annotations

from collections.abc import Callable

from graphdsl.ops_defs.attributes import Int, Type
from graphdsl.ops_defs.context import RuleContext
from graphdsl.ops_defs.declaration import Rule, op
from graphdsl.ops_defs.dtypes import FLOAT16, FLOAT32, FLOAT64, FLOATS, INDICES, INT32, INT64, REALS
from graphdsl.ops_defs.errors import InvalidArgumentError
from graphdsl.ops_defs.families.arrays.partial_values import sizes_from
from graphdsl.ops_defs.shapes import Dim, Shape, ShapeError, expect_count
from graphdsl.ops_defs.traits import Draws

SEEDS = {"seed": Int(0), "seed2": Int(0)}
SEEDING = "Each run draws anew. Unless both seeds are 0, every session draws the same series."
UNIFORM = "Floats from 0 up to but not including 1"
NORMAL = "Floats from the normal distribution with mean 0 and standard deviation 1"
TRUNCATED = f"{NORMAL}, but only those between -2 and 2"
GAMMA_DTYPES = (FLOAT16, FLOAT32, FLOAT64)


def _floats(name: str, method: str, what: str) -> Callable[[Rule], Rule]:
    return op(
        name,
        inputs={"shape": "T"},
        outputs={"output": "dtype"},
        attrs={**SEEDS, "dtype": Type(allowed=FLOATS), "T": Type(allowed=INDICES)},
        traits=[Draws],
        builder=f"random.{method}",
        doc=f"{what}. {SEEDING}",
    )


@_floats("RandomUniform", "random_uniform", UNIFORM)
@_floats("RandomStandardNormal", "random_standard_normal", NORMAL)
@_floats("TruncatedNormal", "random_truncated_normal", TRUNCATED)
def random_uniform(c: RuleContext) -> Shape:
    return sizes_from(c, "shape")


@op(
    "RandomUniformInt",
    inputs={"shape": "T", "minval": "Tout", "maxval": "Tout"},
    outputs={"output": "Tout"},
    attrs={**SEEDS, "Tout": Type(allowed=INDICES), "T": Type(allowed=INDICES)},
    traits=[Draws],
    builder="random.random_uniform_int",
    doc=f"Integers from `minval` up to but not including `maxval`. {SEEDING}",
)
def random_uniform_int(c: RuleContext) -> Shape:
    shape, low, high = sizes_from(c, "shape"), c.scalar("minval"), c.scalar("maxval")
    if shape.size and None not in (low, high):
        expect_range(low, high)
    return shape


def expect_range(low: int, high: int) -> None:
    if low >= high:
        raise InvalidArgumentError(f"minval must be below maxval, but {low} >= {high}")


@op(
    "RandomShuffle",
    inputs={"value": "T"},
    outputs={"output": "T"},
    attrs={**SEEDS, "T": Type()},
    traits=[Draws],
    builder="random.random_shuffle",
    doc=f"The rows of a tensor in a random order. {SEEDING}",
)
def random_shuffle(c: RuleContext) -> Shape:
    return c.shape("value")


@op(
    "RandomGamma",
    inputs={"shape": "S", "alpha": "T"},
    outputs={"output": "T"},
    attrs={**SEEDS, "S": Type(allowed=INDICES), "T": Type(allowed=GAMMA_DTYPES)},
    traits=[Draws],
    builder="random.random_gamma",
    doc=f"Draws from the gamma distribution of each `alpha`, whose axes come last. {SEEDING}",
)
def random_gamma(c: RuleContext) -> Shape:
    return sizes_from(c, "shape") + c.shape("alpha")


@op(
    "Multinomial",
    inputs={"logits": "T", "num_samples": INT32},
    outputs={"output": "output_dtype"},
    attrs={**SEEDS, "T": Type(allowed=REALS), "output_dtype": Type(INT64, allowed=INDICES)},
    traits=[Draws],
    builder="random.multinomial",
    doc=f"For each row of `logits`, `num_samples` columns with odds of `exp(logits)`. {SEEDING}",
)
def multinomial(c: RuleContext) -> Shape:
    return samples_shape(c.shape("logits"), c.scalar("num_samples"))


def samples_shape(logits: Shape, count: Dim) -> Shape:
    if logits.with_rank(2, "logits")[1] == 0:
        raise ShapeError(f"logits must have a column for each class, but has shape {logits}")
    return Shape([logits[0], expect_count(count, "num_samples")])
