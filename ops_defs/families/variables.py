"""Variables: those behind a resource handle, and the older kind, which is only checked."""

from __future__ import annotations

from typing import Any, ClassVar

import attrs

from graphdsl.ops_defs.attributes import DERIVED, Bool, ShapeAttr, String, StringList, Type
from graphdsl.ops_defs.context import RuleContext
from graphdsl.ops_defs.declaration import Args, Effect, Ref, op
from graphdsl.ops_defs.dtypes import BOOL, NUMBERS, QUANTIZED, RESOURCE, DType
from graphdsl.ops_defs.mistakes import Fault, Mistake
from graphdsl.ops_defs.shapes import SCALAR, UNKNOWN, Shape
from graphdsl.ops_defs.traits import OnlyChecked
from graphdsl.ops_defs.types import HandleType, TensorType

VARIABLE_MISMATCH = Mistake(
    "GD311",
    "variable-mismatch",
    """An op reads or assigns another dtype or shape than its variable was declared with.

    Cast or reshape the value. For a variable whose size changes, leave that size unknown.""",
)

_NAME_ATTRS = {"container": String(b""), "shared_name": String(b"")}
_ASSIGNMENT_INPUTS: Args = {"resource": RESOURCE, "value": "dtype"}


@attrs.frozen
class VariableType(HandleType):
    noun: ClassVar[str] = "a variable"
    dtype: DType[Any]
    shape: Shape


@op(
    "VarHandleOp",
    outputs={"resource": RESOURCE},
    attrs={
        **_NAME_ATTRS,
        "debug_name": String(b""),
        "dtype": Type(),
        "shape": ShapeAttr(),
        "allowed_devices": StringList(()),
    },
    effect=Effect.MUTATES,
    builder="var_handle",
)
def var_handle(c: RuleContext) -> TensorType:
    """A handle to a variable, which has no value until it is assigned one.

    Handles with one `shared_name`, even the empty one, stand for the same variable.
    """
    variable = VariableType(c.attrs["dtype"], c.attrs["shape"], origin=c.site)
    return TensorType(RESOURCE, SCALAR, handle=variable)


def _variable(c: RuleContext, shape: Shape = UNKNOWN) -> VariableType | None:
    """The node's variable, which must have the node's dtype and this shape."""
    variable = c.handle("resource", VariableType)
    dtype = c.declared("dtype", variable and variable.dtype)
    if variable and not (dtype is variable.dtype and shape.is_compatible_with(variable.shape)):
        held = TensorType(variable.dtype, variable.shape)
        raise Fault(
            VARIABLE_MISMATCH,
            f"{variable.origin.name} holds {held}, but is used as {TensorType(dtype, shape)}",
            help=f"use it as {held}",
            notes={variable.origin: f"declares {held}"},
        )
    return variable


@op(
    "ReadVariableOp",
    inputs={"resource": RESOURCE},
    outputs={"value": "dtype"},
    attrs={"dtype": Type(DERIVED)},
    effect=Effect.MUTATES,
    builder="read_variable",
)
def read_variable(c: RuleContext) -> Shape:
    """A variable's value now. Later assignments do not change the result."""
    variable = _variable(c)
    return variable.shape if variable else UNKNOWN


@op(
    "AssignVariableOp",
    inputs=_ASSIGNMENT_INPUTS,
    attrs={"dtype": Type(), "validate_shape": Bool(False)},
    effect=Effect.MUTATES,
    builder="assign_variable",
    doc="Gives a variable a new value. With `validate_shape`, that must keep the old one's shape.",
)
@op(
    "AssignAddVariableOp",
    inputs=_ASSIGNMENT_INPUTS,
    attrs={"dtype": Type(allowed=NUMBERS + QUANTIZED)},
    effect=Effect.MUTATES,
    builder="assign_add_variable",
    doc="Adds a value of the same shape to a variable, in one atomic step.",
)
@op(
    "AssignSubVariableOp",
    inputs=_ASSIGNMENT_INPUTS,
    attrs={"dtype": Type(allowed=NUMBERS + QUANTIZED)},
    effect=Effect.MUTATES,
    builder="assign_sub_variable",
    doc="Subtracts a value of the same shape from a variable, in one atomic step.",
)
def assign_variable(c: RuleContext) -> None:
    _variable(c, c.shape("value"))


@op(
    "VarIsInitializedOp",
    inputs={"resource": RESOURCE},
    outputs={"is_initialized": BOOL},
    effect=Effect.MUTATES,
    builder="var_is_initialized",
)
def var_is_initialized(c: RuleContext) -> Shape:
    """Whether a variable has a value."""
    return SCALAR


@op(
    "DestroyResourceOp",
    inputs={"resource": RESOURCE},
    attrs={"ignore_lookup_error": Bool(True)},
    effect=Effect.MUTATES,
    builder="destroy_resource",
)
def destroy_resource(c: RuleContext) -> None:
    """Frees a variable or another resource. `ignore_lookup_error` excuses one that is gone."""


@op(
    "Variable",
    outputs={"ref": Ref("dtype")},
    attrs={"shape": ShapeAttr(), "dtype": Type(), **_NAME_ATTRS},
    effect=Effect.MUTATES,
    doc="The first form of `VariableV2`, in which a shape with no sizes stands for any shape.",
    traits=[OnlyChecked],
)
@op(
    "VariableV2",
    outputs={"ref": Ref("dtype")},
    attrs={"shape": ShapeAttr(), "dtype": Type(), **_NAME_ATTRS},
    effect=Effect.MUTATES,
    traits=[OnlyChecked],
)
def ref_variable(c: RuleContext) -> Shape:
    """A TensorFlow 1 variable. graphdsl checks it, but cannot run it."""
    shape: Shape = c.attrs["shape"]
    return UNKNOWN if c.op_name == "Variable" and shape == SCALAR else shape


_REF_INPUTS: Args = {"ref": Ref("T"), "value": "T"}
_REF_UPDATE_ATTRS = {"T": Type(allowed=NUMBERS + QUANTIZED), "use_locking": Bool(False)}


@op(
    "Assign",
    inputs=_REF_INPUTS,
    outputs={"output_ref": Ref("T")},
    attrs={"T": Type(), "validate_shape": Bool(True), "use_locking": Bool(True)},
    effect=Effect.MUTATES,
    traits=[OnlyChecked],
)
@op(
    "AssignAdd",
    inputs=_REF_INPUTS,
    outputs={"output_ref": Ref("T")},
    attrs=_REF_UPDATE_ATTRS,
    effect=Effect.MUTATES,
    traits=[OnlyChecked],
)
@op(
    "AssignSub",
    inputs=_REF_INPUTS,
    outputs={"output_ref": Ref("T")},
    attrs=_REF_UPDATE_ATTRS,
    effect=Effect.MUTATES,
    traits=[OnlyChecked],
)
def assign_ref(c: RuleContext) -> Shape:
    """Changes a TensorFlow 1 variable. graphdsl checks it, but cannot run it."""
    if not c.attrs.get("validate_shape", True):
        return c.shape("value")
    return c.shape("ref").merge(c.shape("value"), "the shapes of the variable and the value")
