"""What errors call the components of an element."""

from __future__ import annotations

from graphdsl.ops_defs.ir import Attrs

# A note for messages alone. It lacks our prefix, so that no release's fingerprint counts it.
COMPONENT_NAMES = "_component_names"


def component_name(attrs: Attrs, index: int) -> str:
    """Such as `element['image']` where the node knows it, and else `component 0`."""
    names = attrs.get(COMPONENT_NAMES)
    name = names[index] if isinstance(names, tuple) and index < len(names) else None
    text = name.decode(errors="replace") if isinstance(name, bytes) else ""
    return text if text and text.isprintable() else f"component {index}"
