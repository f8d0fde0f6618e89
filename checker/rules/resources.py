"""Nodes that share a table, queue, reader, iterator or variable, but describe it differently."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import Any

from graphdsl.checker.diagnostics import Diagnostic
from graphdsl.checker.rules import rule
from graphdsl.checker.typed_graph import TypedGraph, TypedNode
from graphdsl.ops_defs.devices import parse_device
from graphdsl.ops_defs.errors import quote
from graphdsl.ops_defs.mistakes import Fault, Mistake, Severity
from graphdsl.ops_defs.shapes import Shape
from graphdsl.ops_defs.sharing import SharedName, can_share, shared_name_of
from graphdsl.ops_defs.types import show

SHARED_NAME_CONFLICT = Mistake(
    "GD620",
    "shared-name-conflict",
    """Two nodes have one `shared_name`, but ask for resources that cannot be the same.

    Whichever runs second fails. Give them the same attrs if they are meant to be one table, queue,
    iterator or variable, and different names if not.""",
)
SHARED_NAME_MISMATCH = Mistake(
    "GD621",
    "shared-name-mismatch",
    """Two nodes have one `shared_name` and differ in an attr that nothing compares.

    Whichever runs first makes the resource, and the other's attr is ignored without a word. Give
    them the same attrs, or different names.""",
    severity=Severity.WARNING,
)

_NAMING = ("container", "shared_name", "use_node_name_sharing")
# What a run compares, for each kind of resource. "op" stands for the op without its version.
_COMPARED: Mapping[str, tuple[str, ...]] = {
    "table": ("key_dtype", "value_dtype"),
    "queue": ("op", "component_types", "shapes", "capacity", "min_after_dequeue"),
    "iterator": ("output_types", "output_shapes"),
    "multi-device iterator": ("output_types", "output_shapes"),
    "variable": ("dtype",),
}
_WITHOUT_EFFECT = ("debug_name", "allowed_devices", "initial_num_buckets", "max_load_factor")


@rule
def shared_names(graph: TypedGraph) -> Iterator[Diagnostic]:
    owners: dict[SharedName, list[TypedNode]] = {}
    for node in graph.nodes(*filter(can_share, graph.op_names)):
        if shared := shared_name_of(node.site.node):
            earlier = owners.setdefault(shared, [])
            first = next((each for each in earlier if _may_meet(each, node)), None)
            if first is None:
                earlier.append(node)
            elif finding := _compare(shared, first, node):
                yield finding


def _may_meet(a: TypedNode, b: TypedNode) -> bool:
    """In TensorFlow, each device has its own names, and so have the two kinds of variable."""
    if (a.op == "VarHandleOp") != (b.op == "VarHandleOp"):
        return False
    with suppress(Fault):  # a malformed device is reported by itself
        return parse_device(a.site.node.device).is_compatible_with(parse_device(b.site.node.device))
    return False


def _settings(node: TypedNode) -> dict[str, Any]:
    names = [name for name in node.signature.op.attrs if name not in _NAMING + _WITHOUT_EFFECT]
    return {"op": node.op.removesuffix("V2"), **{name: node.attrs[name] for name in names}}


def _agree(name: str, a: Any, b: Any) -> bool:
    if name == "capacity":
        return bool(max(a, -1) == max(b, -1))  # any negative one means no limit
    if name in ("shapes", "output_shapes"):
        return len(a) == len(b) and all(map(Shape.is_compatible_with, a, b))
    return bool(a.is_compatible_with(b) if name == "shape" else a == b)


def _compare(shared: SharedName, first: TypedNode, second: TypedNode) -> Diagnostic | None:
    theirs, ours = _settings(first), _settings(second)
    common = [name for name in ours if name in theirs]
    differing = [name for name in common if not _agree(name, theirs[name], ours[name])]
    fatal = [name for name in differing if name in _COMPARED.get(shared.kind, ())]
    # A shuffling queue accepts a node without seeds, but none with other seeds.
    if all(each.get("seed") or each.get("seed2") for each in (theirs, ours)):
        fatal += [name for name in differing if name in ("seed", "seed2")]
    if not differing:
        return None
    name = (fatal or differing)[0]
    prefix = "Conflicting key/value dtypes: " if fatal and shared.kind == "table" else ""
    return Diagnostic(
        SHARED_NAME_CONFLICT if fatal else SHARED_NAME_MISMATCH,
        second.site,
        f"{prefix}the {shared.kind} {quote(shared.name)} has {name} {_shown(ours[name])} here, "
        f"but {_shown(theirs[name])} at {first.site.name}",
        help=f"give both the same {name}, or different shared names",
        notes={first.site: f"has {name} {_shown(theirs[name])}"},
    )


def _shown(value: Any) -> str:
    if isinstance(value, bytes):
        return quote(value)
    return show(value) if isinstance(value, tuple) else str(value)
