"""Random numbers and orders that depend only on a `seed`, or on a `key` and a `counter`."""

from __future__ import annotations

from collections.abc import Callable

from graphdsl.ops_defs.attributes import Type
from graphdsl.ops_defs.context import RuleContext
from graphdsl.ops_defs.declaration import Args, Rule, op
from graphdsl.ops_defs.dtypes import FLOAT32, FLOATS, INDICES, INT32, INT64, REALS, UINT32, UINT64
from graphdsl.ops_defs.families.arrays.partial_values import sizes_from
from graphdsl.ops_defs.families.arrays.shapes import INDEX_TYPE
from graphdsl.ops_defs.families.random.seeded import (
    GAMMA_DTYPES,
    NORMAL,
    TRUNCATED,
    UNIFORM,
    multinomial,
    random_uniform_int,
)
from graphdsl.ops_defs.shapes import SCALAR, Shape, ShapeError
from graphdsl.ops_defs.traits import DrawsBySeed, Folds

# The values of `alg`. Only TensorFlow's compiler has ThreeFry.
PHILOX, THREEFRY, AUTO_SELECT = 1, 2, 3

_SEED_TYPE = Type(INT64, allowed=INDICES)
_WORDS = (INT32, INT64, UINT32, UINT64)
_KEYED: Args = {"key": UINT64, "counter": UINT64, "alg": INT32}
_BY_KEY = DrawsBySeed(("key", "counter"))
_KEYING = "The result depends only on the inputs. `alg` is 1 or 3, which both mean Philox."


def expect_seed_pair(shape: Shape) -> None:
    if not shape.is_compatible_with(Shape([2])):
        raise ShapeError(f"seed must be a vector of two integers, but has shape {shape}")


@op(
    "StatelessRandomUniform",
    inputs={"shape": "T", "seed": "Tseed"},
    outputs={"output": "dtype"},
    attrs={
        "dtype": Type(FLOAT32, allowed=FLOATS),
        "T": INDEX_TYPE,
        "Tseed": _SEED_TYPE,
    },
    traits=[DrawsBySeed],
    builder="random.stateless_random_uniform",
)
def stateless_random_uniform(c: RuleContext) -> Shape:
    """Floats from 0 up to but not including 1, which depend only on `seed`, two integers."""
    expect_seed_pair(c.shape("seed"))
    return sizes_from(c, "shape")


@op(
    "StatelessMultinomial",
    inputs={"logits": "T", "num_samples": INT32, "seed": "Tseed"},
    outputs={"output": "output_dtype"},
    attrs={
        "T": Type(allowed=REALS),
        "Tseed": _SEED_TYPE,
        "output_dtype": Type(INT64, allowed=INDICES),
    },
    traits=[DrawsBySeed],
    builder="random.stateless_multinomial",
)
def stateless_multinomial(c: RuleContext) -> Shape:
    """For each row of `logits`, `num_samples` columns drawn with odds of `exp(logits)`.

    The result depends only on the inputs. `seed` is two integers.
    """
    expect_seed_pair(c.shape("seed"))
    return multinomial(c)


@op(
    "StatelessRandomGetKeyCounter",
    inputs={"seed": "Tseed"},
    outputs={"key": UINT64, "counter": UINT64},
    attrs={"Tseed": _SEED_TYPE},
    traits=[Folds],
    builder="random.stateless_random_get_key_counter",
)
def get_key_counter(c: RuleContext) -> list[Shape]:
    """Scrambles a `seed` of two integers into the `key` and `counter` of the stateless ops."""
    expect_seed_pair(c.shape("seed"))
    return [Shape([1]), Shape([2])]


@op(
    "StatelessRandomGetKeyCounterAlg",
    inputs={"seed": "Tseed"},
    outputs=_KEYED,
    attrs={"Tseed": _SEED_TYPE},
    traits=[Folds],
    builder="random.stateless_random_get_key_counter_alg",
)
def get_key_counter_alg(c: RuleContext) -> list[Shape]:
    """The `key`, `counter` and `alg` of the stateless ops, for a `seed` of two integers."""
    return [*get_key_counter(c), SCALAR]


@op("StatelessRandomGetAlg", outputs={"alg": INT32}, builder="random.stateless_random_get_alg")
def get_alg(c: RuleContext) -> Shape:
    """The `alg` that the stateless ops choose on a CPU: 1, for Philox."""
    return SCALAR


def expect_key(key: Shape, counter: Shape, alg: Shape) -> None:
    if not key.is_compatible_with(Shape([1])):
        raise ShapeError(f"key must be a vector of one integer, but has shape {key}")
    counter.with_rank(1, "counter")
    alg.with_rank(0, "alg")


def _expect_key(c: RuleContext) -> None:
    expect_key(*map(c.shape, _KEYED))


def _numbers(
    name: str, method: str, dtype: Type, what: str, draws: DrawsBySeed = _BY_KEY
) -> Callable[[Rule], Rule]:
    return op(
        name,
        inputs={"shape": "Tshape", **_KEYED},
        outputs={"output": "dtype"},
        attrs={"dtype": dtype, "Tshape": INDEX_TYPE},
        traits=[draws],
        builder=f"random.{method}",
        doc=f"{what}. {_KEYING}",
    )


_FLOAT_TYPE = Type(FLOAT32, allowed=FLOATS)


@_numbers("StatelessRandomUniformV2", "stateless_random_uniform_v2", _FLOAT_TYPE, UNIFORM)
@_numbers("StatelessRandomNormalV2", "stateless_random_normal_v2", _FLOAT_TYPE, NORMAL)
@_numbers("StatelessTruncatedNormalV2", "stateless_truncated_normal_v2", _FLOAT_TYPE, TRUNCATED)
@_numbers(
    "StatelessRandomUniformFullIntV2",
    "stateless_random_uniform_full_int_v2",
    Type(UINT64, allowed=_WORDS),
    "Integers from the whole range of `dtype`",
    DrawsBySeed(_BY_KEY.inputs, makes_seeds=True),
)
def keyed_numbers(c: RuleContext) -> Shape:
    _expect_key(c)
    return sizes_from(c, "shape")


@op(
    "StatelessRandomUniformIntV2",
    inputs={"shape": "Tshape", **_KEYED, "minval": "dtype", "maxval": "dtype"},
    outputs={"output": "dtype"},
    attrs={"dtype": Type(allowed=_WORDS), "Tshape": INDEX_TYPE},
    traits=[_BY_KEY],
    builder="random.stateless_random_uniform_int_v2",
    doc=f"Integers from `minval` up to but not including `maxval`. {_KEYING}",
)
def keyed_integers(c: RuleContext) -> Shape:
    _expect_key(c)
    return random_uniform_int(c)


def expect_alpha(shape: Shape, alpha: Shape) -> None:
    if alpha.rank:
        shape[-alpha.rank :].merge(alpha, "the last sizes in shape and the shape of alpha")


@op(
    "StatelessRandomGammaV3",
    inputs={"shape": "shape_dtype", **_KEYED, "alpha": "dtype"},
    outputs={"output": "dtype"},
    attrs={"dtype": Type(allowed=GAMMA_DTYPES), "shape_dtype": INDEX_TYPE},
    traits=[_BY_KEY],
    builder="random.stateless_random_gamma_v3",
    doc=f"Draws from the gamma distribution of each `alpha`, whose shape ends `shape`. {_KEYING}",
)
def keyed_gamma(c: RuleContext) -> Shape:
    _expect_key(c)
    if (shape := sizes_from(c, "shape")).size:  # an empty result takes any alpha
        expect_alpha(shape, c.shape("alpha"))
    return shape


@op(
    "StatelessShuffle",
    inputs={"value": "T", **_KEYED},
    outputs={"output": "T"},
    attrs={"T": Type()},
    traits=[_BY_KEY],
    builder="random.stateless_random_shuffle",
    doc=f"The rows of a tensor in a random order. {_KEYING}",
)
def keyed_shuffle(c: RuleContext) -> Shape:
    _expect_key(c)
    return c.shape("value")
