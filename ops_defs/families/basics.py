"""Constants, placeholders, and ops that pass a tensor on or only check it."""

from __future__ import annotations

from graphdsl.ops_defs import mistakes
from graphdsl.ops_defs.attributes import Int, ShapeAttr, String, TensorAttr, Type, TypeList
from graphdsl.ops_defs.context import RuleContext
from graphdsl.ops_defs.declaration import Effect, op
from graphdsl.ops_defs.dtypes import BOOL, FLOATS, VARIANT
from graphdsl.ops_defs.families.stored_variants import held_by
from graphdsl.ops_defs.limits import MAX_FOLDED_SIZE
from graphdsl.ops_defs.mistakes import Fault
from graphdsl.ops_defs.shapes import SCALAR, UNKNOWN, Shape, ShapeError
from graphdsl.ops_defs.traits import Entrywise, Folds
from graphdsl.ops_defs.types import TensorType, Types

# Before this GraphDef version, a placeholder with no sizes had any shape.
_SCALAR_PLACEHOLDERS_SINCE = 22
# On an `Identity` of labels: how many classes the data is said to have. Only the checker reads it.
CLASSES_ATTR = "_graphdsl_classes"


@op("Const", outputs={"output": "dtype"}, attrs={"value": TensorAttr(), "dtype": Type()})
def const(c: RuleContext) -> Shape | TensorType:
    """A tensor that is stored in the graph."""
    stored, dtype = c.attrs["value"], c.attrs["dtype"]
    if stored.dtype is not dtype:
        raise Fault(mistakes.ATTR_VALUE, f"dtype is {dtype}, but the value is {stored.dtype}")
    if dtype is VARIANT:
        return TensorType(dtype, stored.shape, handle=held_by(stored, c.site))
    size = stored.shape.size
    if size is None or size > MAX_FOLDED_SIZE or dtype.is_handle or not dtype.has_values:
        return Shape(stored.shape.dims)
    return TensorType.of(stored.value)


def placeholder_shape(shape: Shape, producer: int) -> Shape:
    return UNKNOWN if shape == SCALAR and producer < _SCALAR_PLACEHOLDERS_SINCE else shape


@op(
    "Placeholder",
    outputs={"output": "dtype"},
    attrs={"dtype": Type(), "shape": ShapeAttr(UNKNOWN)},
    builder="placeholder",
    positional=("dtype", "shape"),
)
def placeholder(c: RuleContext) -> Shape:
    """A tensor that must be fed whenever a step needs it."""
    return placeholder_shape(c.attrs["shape"], c.producer)


@op(
    "PlaceholderWithDefault",
    inputs={"input": "dtype"},
    outputs={"output": "dtype"},
    attrs={"dtype": Type(), "shape": ShapeAttr()},
    builder="placeholder_with_default",
)
def placeholder_with_default(c: RuleContext) -> TensorType:
    """A tensor that may be fed, and otherwise is `input`."""
    c.shape("input").merge(c.attrs["shape"], "the default's shape and the stated shape")
    return TensorType(c.attrs["dtype"], c.attrs["shape"])


@op(
    "Identity",
    inputs={"input": "T"},
    outputs={"output": "T"},
    attrs={"T": Type()},
    builder="identity",
)
@op(
    "StopGradient",
    inputs={"input": "T"},
    outputs={"output": "T"},
    attrs={"T": Type()},
    builder="stop_gradient",
)
@op(
    "IdentityN",
    inputs={"input": "T"},
    outputs={"output": "T"},
    attrs={"T": TypeList(minimum=1)},
    builder="identity_n",
)
def identity(c: RuleContext) -> Types:
    """The input itself, under a new name and after any control dependencies."""
    return c.inputs


@op("NoOp", builder="no_op")
def no_op(c: RuleContext) -> None:
    """Does nothing. Running it runs its control dependencies."""


@op(
    "Assert",
    inputs={"condition": BOOL, "data": "T"},
    attrs={"T": TypeList(minimum=1), "summarize": Int(3)},
    effect=Effect.CHECKS,
    builder="assert_that",
)
def assert_that(c: RuleContext) -> None:
    """Fails with the first `summarize` entries of each of `data`, unless `condition` holds."""
    c.expect_rank("condition", 0)


@op(
    "CheckNumerics",
    inputs={"tensor": "T"},
    outputs={"output": "T"},
    attrs={"T": Type(allowed=FLOATS), "message": String()},
    traits=[Folds, Entrywise],
    builder="check_numerics",
)
def check_numerics(c: RuleContext) -> Shape:
    """The tensor itself. It fails with `message` if an entry is NaN or infinite."""
    return c.shape("tensor")


@op(
    "EnsureShape",
    inputs={"input": "T"},
    outputs={"output": "T"},
    attrs={"shape": ShapeAttr(), "T": Type()},
    traits=[Folds],
    builder="ensure_shape",
)
def ensure_shape(c: RuleContext) -> TensorType:
    """The tensor itself. It fails when it runs, if the tensor does not have this shape."""
    if c.attrs["shape"].rank is None and c.shape("input").rank is not None:
        raise ShapeError("the stated shape has no rank, and TensorFlow cannot import such a node")
    c.shape("input").merge(c.attrs["shape"], "the input's shape and the stated shape")
    return c.input("input").refined(c.attrs["shape"])


@op(
    "Snapshot",
    inputs={"input": "T"},
    outputs={"output": "T"},
    attrs={"T": Type()},
    traits=[Folds, Entrywise],
    builder="snapshot",
)
def snapshot(c: RuleContext) -> TensorType:
    """The same value. No tensor changes once it is made, so it needs no copy."""
    return c.input("input")


@op(
    "ToBool",
    inputs={"input": "T"},
    outputs={"output": BOOL},
    attrs={"T": Type()},
    traits=[Folds],
    builder="to_bool",
)
def to_bool(c: RuleContext) -> Shape:
    """Whether a scalar is other than zero or the empty string, or another tensor has entries."""
    return SCALAR
