"""Which nodes stand for the same table, queue, reader, iterator or variable."""

from __future__ import annotations

from collections.abc import Hashable
from typing import NamedTuple

from graphdsl.ops_defs.catalog import declared_ops
from graphdsl.ops_defs.ir import Node
from graphdsl.ops_defs.tensors import to_bytes

# The shared name by which TensorFlow means a new resource on every run.
ANONYMOUS = b"cd2c89b7-88b7-44c8-ad83-06c2a9158347"
# Each kind of resource has its own names. An attr that only its ops have tells the kind.
_KINDS = {
    "key_dtype": "table",
    "component_types": "queue",
    "devices": "multi-device iterator",
    "output_types": "iterator",
    "dtype": "variable",
}


class SharedName(NamedTuple):
    kind: str
    container: bytes
    name: bytes


def can_share(op_name: str) -> bool:
    """Whether the op gives a handle to a resource that outlives a step."""
    declared = declared_ops().get(op_name)
    return declared is not None and "shared_name" in declared.attrs


def shared_name_of(node: Node) -> SharedName | None:
    """The name by which other nodes reach this node's resource, if they can."""
    if not can_share(node.op):
        return None
    container, name = node.attrs.get("container", b""), node.attrs.get("shared_name", b"")
    if not name and node.attrs.get("use_node_name_sharing"):
        name = to_bytes(node.name)
    if not name or name == ANONYMOUS or not isinstance(name, bytes):
        return None
    attrs = declared_ops()[node.op].attrs
    kind = next((kind for attr, kind in _KINDS.items() if attr in attrs), "reader")
    return SharedName(kind, container or b"localhost", name)


def resource_of(node: Node) -> Hashable:
    """A value that is equal for nodes that give the same resource."""
    return shared_name_of(node) or node
