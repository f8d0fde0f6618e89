"""Follows a component of a dataset back to a node that gives each element a size of its own.

An unknown size is no such evidence. The search only goes through ops that cannot even sizes out.
"""

from __future__ import annotations

from typing import NamedTuple

from graphdsl.checker.inference import Instance
from graphdsl.checker.pipelines import BATCHES, INTERLEAVES, MAPS, UNCHANGING, Pipelines, source_of
from graphdsl.checker.typed_graph import TypedGraph, TypedNode
from graphdsl.checker.wiring import Edge
from graphdsl.ops_defs import traits
from graphdsl.ops_defs.catalog import declared_ops, names_with
from graphdsl.ops_defs.families.datasets.handles import INFINITE, DatasetType
from graphdsl.ops_defs.ir import Site
from graphdsl.ops_defs.types import TensorType

# They may leave nothing of one of two concatenated datasets.
_THINNING = names_with(traits.Drops)

_ENTRYWISE_FAMILIES = ("images.colors", "math.entrywise", "strings.conversions", "strings.patterns")
# A result of these varies if their one input of unknown size does.
_SIZE_KEEPING = frozenset(
    {
        "Bucketize",
        "Cast",
        "ConcatV2",
        "EnsureShape",
        "ExpandDims",
        "Identity",
        "OneHot",
        "OnesLike",
        "ReverseV2",
        "Squeeze",
        "StringLength",
        "StringLower",
        "StringStrip",
        "StringUpper",
        "Transpose",
        "ZerosLike",
    }
)
# A result of these varies if this input does.
_SIZED_BY = {
    "LookupTableFind": "keys",
    "LookupTableFindV2": "keys",
    "GatherV2": "indices",
}
# Splitting at anything else, such as a comma, mostly gives a fixed number of fields.
_WORD_SEPARATORS = (b"", b" ")
_MAX_DEPTH = 6  # of calls and branches that are followed


def varying_size(pipelines: Pipelines, dataset: TensorType, index: int) -> Site | None:
    """The node that makes the size of a component differ between elements, if there is one."""
    is_thinned = False
    while (node := pipelines.maker(dataset)) is not None:
        is_thinned = is_thinned or node.op in _THINNING
        if node.op in MAPS:
            found = _in_function(pipelines.typed, node, index)
            if not isinstance(found, int):
                return found
            index = found
        elif node.op == "ZipDataset":
            if (zipped := _zipped_source(node, index)) is None:
                return None
            dataset, index = zipped
            is_thinned = True  # a zip ends with its shortest source
            continue
        elif node.op in INTERLEAVES:
            results = (each for callee in pipelines.typed.callees(node) for each in callee.results)
            if (inner := next(results, None)) is None:
                return None
            dataset = inner
            continue
        elif node.op in BATCHES:
            window = pipelines.window_of(source_of(node))
            return window.site if window and _keeps_short_windows(window, node) else None
        elif node.op == "ConcatenateDataset":
            return node.site if not is_thinned and _has_clashing_sources(node, index) else None
        elif node.op not in UNCHANGING:
            return None
        dataset = node.input("input_dataset")
    return None


def _keeps_short_windows(window: TypedNode, batch: TypedNode) -> bool:
    """Whether a stage that makes one batch of each window passes on the short ones at the end."""
    source, size = source_of(window), window.scalar("size")
    if source is None or source.cardinality == INFINITE or size in (None, 1):
        return False
    keeps = window.scalar("drop_remainder") is False and not batch.scalar("drop_remainder")
    return keeps and (batch.scalar("batch_size") or 0) >= size


def decodes_image(op: str) -> bool:
    """Whether an op gives an image the size that its file has."""
    declared = declared_ops().get(op)
    return bool(
        declared and declared.family == "images.files" and [*declared.inputs] == ["contents"]
    )


def _zipped_source(node: TypedNode, index: int) -> tuple[TensorType, int] | None:
    """The dataset that a component of a zip is from, and its place there."""
    for source in node.inputs:
        if not isinstance(source.handle, DatasetType):
            break
        if index < len(source.handle.elements):
            return source, index
        index -= len(source.handle.elements)
    return None


def _in_function(typed: TypedGraph, node: TypedNode, index: int) -> Site | int | None:
    """The culprit in a map's function, or the component of its source that the size is from."""
    callee = next(iter(typed.callees(node)), None)
    if callee is None or callee.findings:
        return None
    components = len(callee.body.arguments) - len(node.input_list("other_arguments"))
    return _Search(typed, callee, components).follow(callee.body.results()[index])


def _has_clashing_sources(node: TypedNode, index: int) -> bool:
    first, second = (each.handle for each in node.inputs)
    if not isinstance(first, DatasetType) or not isinstance(second, DatasetType):
        return False
    if 0 in (first.cardinality, second.cardinality):
        return False
    return not first.elements[index].shape.is_compatible_with(second.elements[index].shape)


def _is_open_ended(node: TypedNode) -> bool:
    """Whether a slice leaves sizes unequal. `[:5]` and `[-5:]` may cut all elements to one."""
    begin, end = (node.input(name).value for name in ("begin", "end"))
    if node.attrs["shrink_axis_mask"] or (begin is not None and begin.size and begin.item(0) < 0):
        return False
    return bool(node.attrs["end_mask"] & 1 or end is None or (end.size and end.item(0) < 0))


class _Search(NamedTuple):
    """A function, of whose arguments the first `components` are an element's."""

    typed: TypedGraph
    instance: Instance
    components: int
    depth: int = 0

    def follow(self, edge: Edge | None) -> Site | int | None:
        while edge is not None and not self._has_known_size(edge):
            if (node := self._node(edge)) is None:
                return self._component(edge)
            if self._sizes_by_data(node):
                return node.site
            if not self.typed.callees(node):
                edge = self._sized_by(node)
            elif isinstance(found := self._in_callees(node, edge.output), Edge):
                edge = found
            else:
                return found
        return None

    def _in_callees(self, node: TypedNode, output: int) -> Site | Edge | None:
        """The culprit in a call or a branch, or the input that all branches take the size from."""
        callees, given = self.typed.callees(node), node.wired.inputs[node.is_branch :]
        is_call = node.is_branch or node.is_call
        if not is_call or self.depth >= _MAX_DEPTH or any(each.findings for each in callees):
            return None
        found: list[Site | Edge | None] = []
        for callee in callees:
            search = _Search(self.typed, callee, len(given), self.depth + 1)
            inner = search.follow(callee.body.results()[output])
            found.append(given[inner] if isinstance(inner, int) else inner)
        agree = len(set(found)) == 1 or all(isinstance(each, Site) for each in found)
        return found[0] if agree else None

    def _node(self, edge: Edge) -> TypedNode | None:
        signature = edge.source.signature
        return None if signature is None else TypedNode(edge.source, signature, self.instance)

    def _component(self, edge: Edge) -> int | None:
        own = self.instance.body.arguments[: self.components]
        return own.index(edge.source) if edge.source in own else None

    def _has_known_size(self, edge: Edge) -> bool:
        return self.instance.type_of(edge).shape.known_dims is not None

    def _sizes_by_data(self, node: TypedNode) -> bool:
        if node.op in ("StringSplit", "StringSplitV2"):
            separator = node.inputs[1].value
            return separator is not None and separator.item() in _WORD_SEPARATORS
        if node.signature.op.family == "parsing.examples":
            return node.inputs[0].shape.known_dims is not None
        if decodes_image(node.op):
            return node.input("contents").value is None
        if node.op == "Range":
            return node.inputs[0].value is not None and self._is_data(node.edge("limit"))
        if node.op == "Fill":
            return self._is_data(node.edge("dims"))
        return node.op == "Unique"

    def _is_data(self, edge: Edge) -> bool:
        """Whether a number is a component of the element, but for casts and constant terms."""
        while (node := self._node(edge)) is not None:
            open_inputs = [e for e in node.wired.inputs if self.instance.type_of(e).value is None]
            if len(open_inputs) != 1 or node.op not in ("Cast", "Pack", "Identity", "Add", "AddV2"):
                return False
            edge = open_inputs[0]
        return self._component(edge) is not None and self.instance.type_of(edge).value is None

    def _sized_by(self, node: TypedNode) -> Edge | None:
        if node.op in _SIZED_BY:
            return node.edge(_SIZED_BY[node.op])
        if node.op == "SparseToDense":
            values, shape = node.edge("sparse_values"), node.edge("output_shape")
            return values if values.source is shape.source else None
        if node.op == "StridedSlice":
            return node.edge("input") if _is_open_ended(node) else None
        if node.op in ("Select", "SelectV2"):
            is_entrywise = not self._has_known_size(node.edge("condition"))
            return node.edge("condition" if is_entrywise else "t")
        if node.op in _SIZE_KEEPING or node.signature.op.family in _ENTRYWISE_FAMILIES:
            unknown = [edge for edge in node.wired.inputs if not self._has_known_size(edge)]
            return unknown[0] if len(set(unknown)) == 1 else None
        return None
