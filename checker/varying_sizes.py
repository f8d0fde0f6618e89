"""Follows a component of a dataset back to a node that gives each element a size of its own.

An unknown size is no such evidence. The search only goes through ops that cannot even sizes out.
"""

from __future__ import annotations

from typing import NamedTuple

from graphdsl.checker.inference import Instance
from graphdsl.checker.pipelines import MAPS, Pipelines
from graphdsl.checker.typed_graph import TypedGraph, TypedNode
from graphdsl.checker.wiring import Edge
from graphdsl.ops_defs import traits
from graphdsl.ops_defs.catalog import names_with
from graphdsl.ops_defs.families.datasets.handles import DatasetType
from graphdsl.ops_defs.ir import Site
from graphdsl.ops_defs.types import TensorType

# They may leave nothing of one of two concatenated datasets.
_THINNING = names_with(traits.Drops)
_PASSING_ON = {*_THINNING, *names_with(traits.PassesOn), *names_with(traits.Repeats)}

_ENTRYWISE_FAMILIES = ("math.entrywise", "strings.conversions", "strings.patterns")
# A result of these varies if their one input of unknown size does.
_SIZE_KEEPING = frozenset(
    {
        "Bucketize",
        "Cast",
        "ConcatV2",
        "ExpandDims",
        "Identity",
        "OneHot",
        "OnesLike",
        "ReverseV2",
        "StringLength",
        "StringLower",
        "StringStrip",
        "StringUpper",
        "ZerosLike",
    }
)
# A result of these varies if this input does.
_SIZED_BY = {
    "LookupTableFind": "keys",
    "LookupTableFindV2": "keys",
    "GatherV2": "indices",
    "Select": "condition",
    "SelectV2": "condition",
}
# Splitting at anything else, such as a comma, mostly gives a fixed number of fields.
_WORD_SEPARATORS = (b"", b" ")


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
        elif node.op == "ConcatenateDataset":
            return node.site if not is_thinned and _has_clashing_sources(node, index) else None
        elif node.op not in _PASSING_ON:
            return None
        dataset = node.input("input_dataset")
    return None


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
    return _Search(callee, components).follow(callee.body.results()[index])


def _has_clashing_sources(node: TypedNode, index: int) -> bool:
    first, second = (each.handle for each in node.inputs)
    if not isinstance(first, DatasetType) or not isinstance(second, DatasetType):
        return False
    if 0 in (first.cardinality, second.cardinality):
        return False
    return not first.elements[index].shape.is_compatible_with(second.elements[index].shape)


class _Search(NamedTuple):
    """A function, of whose arguments the first `components` are an element's."""

    instance: Instance
    components: int

    def follow(self, edge: Edge | None) -> Site | int | None:
        while edge is not None and not self._has_known_size(edge):
            if (node := self._node(edge)) is None:
                return self._component(edge)
            if self._sizes_by_data(node):
                return node.site
            edge = self._sized_by(node)
        return None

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
        if node.op == "StridedSlice":  # a constant end may cut all elements to one size
            is_open = node.attrs["end_mask"] & 1 or node.input("end").value is None
            return node.edge("input") if is_open and not node.attrs["shrink_axis_mask"] else None
        if node.op in _SIZE_KEEPING or node.signature.op.family in _ENTRYWISE_FAMILIES:
            unknown = [edge for edge in node.wired.inputs if not self._has_known_size(edge)]
            return unknown[0] if len(set(unknown)) == 1 else None
        return None
