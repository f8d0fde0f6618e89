"""Shuffles that permute indices, and so need no buffer."""

from __future__ import annotations

from graphdsl.ops_defs.attributes import Bool, Int, Type
from graphdsl.ops_defs.context import RuleContext
from graphdsl.ops_defs.declaration import Effect, op
from graphdsl.ops_defs.dtypes import INT32, INT64, RESOURCE, UINT32, UINT64, VARIANT
from graphdsl.ops_defs.errors import FailedPreconditionError, InvalidArgumentError
from graphdsl.ops_defs.families.datasets.handles import INFINITE, dataset_op, same_elements
from graphdsl.ops_defs.shapes import SCALAR, UNKNOWN, Shape
from graphdsl.ops_defs.traits import PassesOn, Shuffles
from graphdsl.ops_defs.types import TensorType

BEFORE_IT = "call global_shuffle before it"

_WORDS = Type(allowed=(INT32, UINT32, INT64, UINT64))
_MOST_ROUNDS = 1 << 10


def no_index(what: str, fix: str) -> FailedPreconditionError:
    return FailedPreconditionError(
        f"global_shuffle reads elements by their index, which {what} cannot give; {fix}, "
        "put cache() after it if the data fits in memory, or use shuffle"
    )


def check_finite(count: int) -> int:
    if count == INFINITE:
        raise InvalidArgumentError(
            "global_shuffle needs a dataset that ends, but this one is endless; "
            "call repeat after global_shuffle"
        )
    return count


@dataset_op(
    "GlobalShuffleDataset",
    inputs={"input_dataset": VARIANT, "seed": INT64, "seed2": INT64, "seed_generator": RESOURCE},
    attrs={"reshuffle_each_iteration": Bool(True)},
    effect=Effect.MUTATES,
    traits=[Shuffles, PassesOn],
    builder="data.global_shuffle_dataset",
)
def global_shuffle_dataset(c: RuleContext) -> TensorType:
    """All elements in a random order, read by their indices. Each stage before it must keep one.

    If both seeds are 0, fresh ones are drawn. With `reshuffle_each_iteration`, each pass has
    another order.
    """
    c.expect_scalars("seed", "seed2")
    return same_elements(c, check_finite)


def check_rounds(rounds: int) -> None:
    if rounds % 2 or not 4 <= rounds <= _MOST_ROUNDS:
        raise InvalidArgumentError(
            f"rounds must be even and from 4 to {_MOST_ROUNDS}, but is {rounds}"
        )


def shuffled_shape(index: Shape, seed: Shape, max_index: Shape) -> Shape:
    seed = seed.with_rank_between(1, 2, "seed")
    if seed.rank is not None:
        seed[-1:].merge(Shape([3]), "the last size of seed and the three words of a key")
        seed = seed[:-1]
    shapes = [index.with_rank_between(0, 1, "index"), seed]
    shapes.append(max_index.with_rank_between(0, 1, "max_index"))
    vectors = [shape for shape in shapes if shape.rank == 1]
    for shape in vectors[1:]:
        vectors[0] = vectors[0].merge(shape, "the lengths of index, seed and max_index")
    return vectors[0] if vectors else SCALAR if all(x.rank == 0 for x in shapes) else UNKNOWN


@op(
    "RandomIndexShuffle",
    inputs={"index": "dtype", "seed": "Tseed", "max_index": "dtype"},
    outputs={"output": "dtype"},
    attrs={"rounds": Int(4), "dtype": _WORDS, "Tseed": _WORDS},
    builder="random.random_index_shuffle",
)
def random_index_shuffle(c: RuleContext) -> Shape:
    """Where the permutation of 0 to `max_index` that a seed of three words chooses sends `index`.

    Each input may also hold one such value for each entry of a vector.
    """
    check_rounds(c.attrs["rounds"])
    return shuffled_shape(c.shape("index"), c.shape("seed"), c.shape("max_index"))
