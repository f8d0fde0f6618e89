"""Tells a GraphDef, a MetaGraph and a SavedModel apart by content, and reads what they add."""

from __future__ import annotations

import os
import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import PureWindowsPath
from types import MappingProxyType
from typing import Any, NamedTuple

from graphdsl.ops_defs import dtypes
from graphdsl.ops_defs.codec import schema
from graphdsl.ops_defs.codec.schema import Message
from graphdsl.ops_defs.codec.tensors import decode_shape, decode_tensor
from graphdsl.ops_defs.dtypes import DType
from graphdsl.ops_defs.errors import DataLossError, InvalidArgumentError, quote
from graphdsl.ops_defs.filesystem.names import join
from graphdsl.ops_defs.ir import node_name
from graphdsl.ops_defs.shapes import UNKNOWN, Shape
from graphdsl.ops_defs.tensors import Tensor

_INIT_SIGNATURE = "__saved_model_init_op"
_INIT_COLLECTIONS = ("saved_model_main_op", "legacy_init_op")
_TRANSFORM_SIGNATURE = "transform_signature"  # as tf.Transform calls it in TensorFlow 1
_LAYOUTS = {1: "sparse", 3: "ragged"}  # by the number of a type spec's class


class TensorInfo(NamedTuple):
    """An input or output of a signature.

    A sparse one has indices, values and a dense shape; a ragged one its flat values and then its
    row splits, the outermost first.
    """

    layout: str  # "dense", "sparse", "ragged", or "composite" for any other kind
    tensors: tuple[str, ...]
    dtype: DType[Any]
    shape: Shape
    splits_dtype: DType[Any] = dtypes.INT64


class SignatureInfo(NamedTuple):
    inputs: Mapping[str, TensorInfo]
    outputs: Mapping[str, TensorInfo]
    defaults: Mapping[str, Tensor] = MappingProxyType({})

    @property
    def feeds(self) -> list[str]:
        return [name for info in self.inputs.values() for name in info.tensors]

    @property
    def fetches(self) -> list[str]:
        return [name for info in self.outputs.values() for name in info.tensors]


class ModelInfo(NamedTuple):
    """What a MetaGraph says beside its graph."""

    tags: frozenset[str]
    signatures: Mapping[str, SignatureInfo]
    assets: Mapping[str, str]  # for each tensor to feed, a file of the `assets` folder
    collections: Mapping[str, tuple[str, ...]]
    init_op: str | None
    restore_op: str
    checkpoint_tensor: str


def asset_path(folder: str | os.PathLike[str], name: str) -> str:
    """Where a model's asset is. The model chooses the name, so it must not lead elsewhere."""
    spelled = PureWindowsPath(name)  # it knows the separators and roots of every system
    if spelled.anchor or ".." in spelled.parts:
        raise InvalidArgumentError(
            f"{folder}: wanted the name of a file in `assets`, found {quote(name)}, which leads "
            "out of it; export the model again"
        )
    return join(os.fspath(folder), "assets", name)


class StoredGraph(NamedTuple):
    graph_def: bytes
    model: ModelInfo | None


def read_graphs(data: bytes) -> list[StoredGraph]:
    """The graphs in a file: one, unless it is a SavedModel with several MetaGraphs."""
    for kind in ("SavedModel", "MetaGraphDef"):
        with suppress(DataLossError):
            metas = _meta_graphs(kind, schema.parse(kind, data))
            # Read as the wrong message, a file may parse, but then its nodes have no ops.
            if metas and all(meta.graph_def.node and meta.graph_def.node[0].op for meta in metas):
                return list(map(_stored_graph, metas))
    with suppress(DataLossError):
        graph = schema.parse("GraphDef", data)
        if graph.node or graph.library.function or graph.HasField("versions"):
            return [StoredGraph(data, None)]
    return _read_text(data)


def _meta_graphs(kind: str, message: Message) -> list[Message]:
    return list(message.meta_graphs) if kind == "SavedModel" else [message]


def _read_text(data: bytes) -> list[StoredGraph]:
    from graphdsl.ops_defs.codec.text import decode, parse_text

    text = decode(data)
    first_field = re.search(r"^[ \t]*(\w+)", text, re.MULTILINE)
    if not data.strip():
        raise InvalidArgumentError("the file is empty")
    if first_field is None or re.search(r"[\x00-\x08]", text):
        raise DataLossError(
            "not a GraphDef, MetaGraph or SavedModel, in binary form or as UTF-8 text; "
            "if it was one, it is cut or damaged"
        )
    for kind in ("SavedModel", "MetaGraphDef"):
        if first_field[1] in schema.message_class(kind).DESCRIPTOR.fields_by_name:
            message = parse_text(kind, text, skip_unknown=True)
            return list(map(_stored_graph, _meta_graphs(kind, message)))
    return [StoredGraph(schema.serialize(parse_text("GraphDef", text)), None)]


def _stored_graph(meta: Message) -> StoredGraph:
    signatures = {name: _signature(proto) for name, proto in sorted(meta.signature_def.items())}
    if (flat := signatures.get("serving_default")) and (
        features := _transform_inputs(meta.object_graph_def, flat.inputs)
    ):
        signatures.setdefault(_TRANSFORM_SIGNATURE, SignatureInfo(features, flat.outputs))
    collections = {name: tuple(c.node_list.value) for name, c in meta.collection_def.items()}
    init_ops = [name for key in _INIT_COLLECTIONS for name in collections.get(key, ())]
    if init := signatures.pop(_INIT_SIGNATURE, None):
        init_ops = init.fetches
    assets = meta.asset_file_def or [
        schema.parse("AssetFileDef", packed.value)
        for packed in meta.collection_def["saved_model_assets"].any_list.value
    ]
    model = ModelInfo(
        frozenset(meta.meta_info_def.tags),
        signatures,
        {asset.tensor_info.name: asset.filename for asset in assets},
        collections,
        node_name(init_ops[0]) if init_ops else None,
        meta.saver_def.restore_op_name,
        meta.saver_def.filename_tensor_name,
    )
    return StoredGraph(schema.serialize(meta.graph_def), model)


def _signature(proto: Message) -> SignatureInfo:
    defaults = {name: decode_tensor(tensor) for name, tensor in proto.defaults.items()}
    return SignatureInfo(_tensor_infos(proto.inputs), _tensor_infos(proto.outputs), defaults)


def _tensor_infos(protos: Message) -> dict[str, TensorInfo]:
    return {name: _tensor_info(proto) for name, proto in sorted(protos.items())}


def _tensor_info(proto: Message) -> TensorInfo:
    if proto.HasField("composite_tensor"):
        composite = proto.composite_tensor
        return _composite(composite.type_spec, list(map(_tensor_info, composite.components)))
    layout, tensors = "dense", [proto.name]
    if proto.HasField("coo_sparse"):
        parts = proto.coo_sparse
        layout = "sparse"
        tensors = [parts.indices_tensor_name, parts.values_tensor_name]
        tensors.append(parts.dense_shape_tensor_name)
    dtype, shape = dtypes.from_number(proto.dtype), decode_shape(proto.tensor_shape)
    return TensorInfo(layout, tuple(tensors), dtype, shape)


def _composite(spec: Message, parts: Sequence[TensorInfo]) -> TensorInfo:
    tensors = tuple(name for part in parts for name in part.tensors)
    state, layout = spec.type_state.tuple_value.values, _LAYOUTS.get(spec.type_spec_class)
    if layout is None or not state or len(parts) != _part_count(spec) or len(parts) < 2:
        return TensorInfo("composite", tensors, dtypes.UNKNOWN_DTYPE, UNKNOWN)
    values = parts[1 if layout == "sparse" else 0]
    shape = decode_shape(state[0].tensor_shape_value)
    return TensorInfo(layout, tensors, values.dtype, shape, parts[-1].dtype)


def _part_count(spec: Message) -> int:
    """How many tensors a sparse or ragged value has. The third of its state is the ragged rank."""
    if _LAYOUTS.get(spec.type_spec_class) == "sparse":
        return 3
    return 1 + sum(each.int64_value for each in spec.type_state.tuple_value.values[2:3])


def _transform_inputs(objects: Message, flat: Mapping[str, TensorInfo]) -> dict[str, TensorInfo]:
    """The features of a tf.Transform function that TensorFlow 2 saved; none for another model.

    Its signature only numbers their parts, as `inputs`, `inputs_1` and so on. Their names are the
    keys of the dict that the object `transform_fn` takes.
    """
    children = [child for root in objects.nodes[:1] for child in root.children]
    at = next((each.node_id for each in children if each.local_name == "transform_fn"), -1)
    if not 0 <= at < len(objects.nodes):
        return {}
    function = objects.nodes[at].bare_concrete_function
    if sorted(function.argument_keywords) != sorted(flat):
        return {}
    taken = objects.concrete_functions[function.concrete_function_name]
    argument = taken.canonicalized_input_signature
    while argument.tuple_value.values:  # ((features,), {})
        argument = argument.tuple_value.values[0]
    parts, features = [flat[keyword] for keyword in function.argument_keywords], {}
    for name, value in sorted(argument.dict_value.fields.items()):
        is_composite = value.HasField("type_spec_value")
        count = _part_count(value.type_spec_value) if is_composite else 1
        own, parts = parts[:count], parts[count:]
        if not own:
            return {}
        features[name] = _composite(value.type_spec_value, own) if is_composite else own[0]
    return {} if parts else features
