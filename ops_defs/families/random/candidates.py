"""Draws the classes that a sampled loss compares with the true ones."""

from __future__ import annotations

from collections.abc import Callable

from graphdsl.ops_defs.attributes import Bool, Int
from graphdsl.ops_defs.context import RuleContext
from graphdsl.ops_defs.declaration import Rule, op
from graphdsl.ops_defs.dtypes import FLOAT32, INT64
from graphdsl.ops_defs.errors import InvalidArgumentError
from graphdsl.ops_defs.families.random.seeded import SEEDING, SEEDS
from graphdsl.ops_defs.shapes import Shape, merge_dims
from graphdsl.ops_defs.traits import Draws


def _sampler(name: str, method: str, odds: str) -> Callable[[Rule], Rule]:
    return op(
        name,
        inputs={"true_classes": INT64},
        outputs={
            "sampled_candidates": INT64,
            "true_expected_count": FLOAT32,
            "sampled_expected_count": FLOAT32,
        },
        attrs={
            "num_true": Int(minimum=1),
            "num_sampled": Int(minimum=1),
            "unique": Bool(),
            "range_max": Int(minimum=1),
            **SEEDS,
        },
        traits=[Draws],
        builder=f"random.{method}",
        doc=f"`num_sampled` classes below `range_max`, {odds}. It also gives how often each of "
        f"them, and each of `true_classes`, is expected among them. {SEEDING}",
    )


def true_shape(shape: Shape, num_true: int) -> Shape:
    columns = shape.with_rank(2, "true_classes")[1]
    return Shape([shape[0], merge_dims(columns, num_true, "true_classes' columns and num_true")])


@_sampler("UniformCandidateSampler", "uniform_candidates", "all equally likely")
@_sampler("LogUniformCandidateSampler", "log_uniform_candidates", "by Zipf's law")
def candidate_sampler(c: RuleContext) -> list[Shape]:
    count, limit = c.attrs["num_sampled"], c.attrs["range_max"]
    if c.attrs["unique"] and count > limit:
        raise InvalidArgumentError(
            f"cannot draw {count} unique classes of {limit}; lower num_sampled or raise range_max"
        )
    sampled = Shape([count])
    return [sampled, true_shape(c.shape("true_classes"), c.attrs["num_true"]), sampled]
