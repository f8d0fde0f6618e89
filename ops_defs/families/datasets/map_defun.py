"""A map over the rows of tensors, with no dataset around it."""

from __future__ import annotations

from graphdsl.ops_defs.attributes import Func, Int, TypeList
from graphdsl.ops_defs.context import RuleContext
from graphdsl.ops_defs.declaration import op
from graphdsl.ops_defs.families.datasets.batches import stacked_types
from graphdsl.ops_defs.families.datasets.handles import ELEMENT_ATTRS
from graphdsl.ops_defs.families.datasets.rebatching import row_count
from graphdsl.ops_defs.types import Types


@op(
    "MapDefun",
    inputs={"arguments": "Targuments", "captured_inputs": "Tcaptured"},
    outputs={"output": "output_types"},
    attrs={
        "Targuments": TypeList(minimum=1),
        "Tcaptured": TypeList(()),
        **ELEMENT_ATTRS,
        "f": Func(),
        "max_intra_op_parallelism": Int(1),
    },
    builder="data.map_defun",
)
def map_defun(c: RuleContext) -> Types:
    """Stacks what `f` returns for each row of `arguments`. `output_shapes` are those of one row."""
    arguments = c.input_list("arguments")
    count = row_count([each.shape for each in arguments])
    rows = tuple(each.with_shape(each.shape[1:]) for each in arguments)
    results = c.call(c.attrs["f"], rows + c.input_list("captured_inputs"), trial=count == 0)
    return stacked_types(c.declared_elements(results), count)
