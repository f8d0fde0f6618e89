"""Random numbers and orders. For the same seeds they equal TensorFlow's."""

from __future__ import annotations

from graphdsl.ops_defs.attributes import Int, Type
from graphdsl.ops_defs.context import RuleContext
from graphdsl.ops_defs.declaration import op
from graphdsl.ops_defs.dtypes import FLOAT32, FLOATS, INDICES, INT32, INT64, REALS
from graphdsl.ops_defs.errors import InvalidArgumentError
from graphdsl.ops_defs.families.arrays.partial_values import sizes_from
from graphdsl.ops_defs.shapes import Dim, Shape, ShapeError
from graphdsl.ops_defs.traits import Draws

_SEEDS = {"seed": Int(0), "seed2": Int(0)}
_SEED_TYPE = Type(INT64, allowed=INDICES)
_SEEDING = "Each run draws anew. Unless both seeds are 0, every session draws the same series."


def expect_seed_pair(shape: Shape) -> None:
    if not shape.is_compatible_with(Shape([2])):
        raise ShapeError(f"seed must be a vector of two integers, but has shape {shape}")


@op(
    "RandomUniform",
    inputs={"shape": "T"},
    outputs={"output": "dtype"},
    attrs={**_SEEDS, "dtype": Type(allowed=FLOATS), "T": Type(allowed=INDICES)},
    traits=[Draws],
    builder="random.random_uniform",
    doc=f"Floats from 0 up to but not including 1. {_SEEDING}",
)
def random_uniform(c: RuleContext) -> Shape:
    return sizes_from(c, "shape")


@op(
    "RandomUniformInt",
    inputs={"shape": "T", "minval": "Tout", "maxval": "Tout"},
    outputs={"output": "Tout"},
    attrs={**_SEEDS, "Tout": Type(allowed=INDICES), "T": Type(allowed=INDICES)},
    traits=[Draws],
    builder="random.random_uniform_int",
    doc=f"Integers from `minval` up to but not including `maxval`. {_SEEDING}",
)
def random_uniform_int(c: RuleContext) -> Shape:
    shape, low, high = random_uniform(c), c.scalar("minval"), c.scalar("maxval")
    if shape.size and None not in (low, high) and low >= high:
        raise InvalidArgumentError(f"minval must be below maxval, but {low} >= {high}")
    return shape


@op(
    "RandomShuffle",
    inputs={"value": "T"},
    outputs={"output": "T"},
    attrs={**_SEEDS, "T": Type()},
    traits=[Draws],
    builder="random.random_shuffle",
    doc=f"The rows of a tensor in a random order. {_SEEDING}",
)
def random_shuffle(c: RuleContext) -> Shape:
    return c.shape("value")


@op(
    "StatelessRandomUniform",
    inputs={"shape": "T", "seed": "Tseed"},
    outputs={"output": "dtype"},
    attrs={
        "dtype": Type(FLOAT32, allowed=FLOATS),
        "T": Type(INT32, allowed=INDICES),
        "Tseed": _SEED_TYPE,
    },
    builder="random.stateless_random_uniform",
)
def stateless_random_uniform(c: RuleContext) -> Shape:
    """Floats from 0 up to but not including 1, which depend only on `seed`, two integers."""
    expect_seed_pair(c.shape("seed"))
    return random_uniform(c)


@op(
    "StatelessMultinomial",
    inputs={"logits": "T", "num_samples": INT32, "seed": "Tseed"},
    outputs={"output": "output_dtype"},
    attrs={
        "T": Type(allowed=REALS),
        "Tseed": _SEED_TYPE,
        "output_dtype": Type(INT64, allowed=INDICES),
    },
    builder="random.stateless_multinomial",
)
def stateless_multinomial(c: RuleContext) -> Shape:
    """For each row of `logits`, `num_samples` columns drawn with odds of `exp(logits)`.

    The result depends only on the inputs. `seed` is two integers.
    """
    expect_seed_pair(c.shape("seed"))
    return samples_shape(c.shape("logits"), c.scalar("num_samples"))


def samples_shape(logits: Shape, count: Dim) -> Shape:
    if logits.with_rank(2, "logits")[1] == 0:
        raise ShapeError(f"logits must have a column for each class, but has shape {logits}")
    if count is not None and count < 0:
        raise InvalidArgumentError(f"num_samples cannot be negative, but is {count}")
    return Shape([logits[0], count])
