"""Ops that call Python. A token stands for the callback, so a saved graph holds no code."""

from __future__ import annotations

from graphdsl.ops_defs.attributes import Bool, String, TypeList
from graphdsl.ops_defs.context import RuleContext
from graphdsl.ops_defs.declaration import Args, AttrSpecs, Effect, op
from graphdsl.ops_defs.traits import OnlyChecked

CALLBACK_OPS = ("PyFunc", "PyFuncStateless", "EagerPyFunc")

_INPUTS: Args = {"input": "Tin"}
_OUTPUTS: Args = {"output": "Tout"}
_ATTRS: AttrSpecs = {"token": String(), "Tin": TypeList(), "Tout": TypeList()}


@op("PyFunc", inputs=_INPUTS, outputs=_OUTPUTS, attrs=_ATTRS, effect=Effect.MUTATES)
@op("PyFuncStateless", inputs=_INPUTS, outputs=_OUTPUTS, attrs=_ATTRS)
@op(
    "EagerPyFunc",
    inputs=_INPUTS,
    outputs=_OUTPUTS,
    attrs={**_ATTRS, "is_async": Bool(False)},
    effect=Effect.MUTATES,
    traits=[OnlyChecked],
)
def py_func(c: RuleContext) -> None:
    """Calls Python. `Dataset.map_python` and `ops.data.from_generator` build it."""
