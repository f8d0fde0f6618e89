"""The messages that we read and write, in a descriptor pool of our own.

Generated `_pb2` modules would clash with TensorFlow's when both are imported in one process.
"""

from __future__ import annotations

from functools import cache
from typing import Any

from google.protobuf import descriptor_pb2, descriptor_pool, message_factory
from google.protobuf.message import DecodeError, EncodeError

from graphdsl.ops_defs.dtypes import ALL_DTYPES
from graphdsl.ops_defs.errors import DataLossError, ResourceExhaustedError
from graphdsl.ops_defs.limits import MAX_MESSAGE_BYTES, MAX_MESSAGE_DEPTH

Message = Any  # the classes are made at run time, so mypy cannot know their fields

# Each field is "number name type". A type is `T`, `T*` for a list, `K>V` for a map, or `T?` for a
# member of the message's one `oneof`.
_MESSAGES = {
    "GraphDef": "1 node NodeDef*, 2 library FunctionDefLibrary, 3 version int32,"
    "4 versions VersionDef, 5 debug_info GraphDebugInfo",
    "VersionDef": "1 producer int32, 2 min_consumer int32, 3 bad_consumers int32*",
    "NodeDef": "1 name string, 2 op string, 3 input string*, 4 device string,"
    "5 attr string>AttrValue, 6 experimental_debug_info NodeDebugInfo,"
    "7 experimental_type FullTypeDef",
    "NodeDebugInfo": "1 original_node_names string*, 2 original_func_names string*",
    "FullTypeDef": "1 type_id FullTypeId, 2 args FullTypeDef*, 3 s string?, 4 i int64?",
    "AttrValue": "1 list ListValue?, 2 s bytes?, 3 i int64?, 4 f float?, 5 b bool?,"
    "6 type DataType?, 7 shape TensorShapeProto?, 8 tensor TensorProto?, 9 placeholder string?,"
    "10 func NameAttrList?",
    "ListValue": "2 s bytes*, 3 i int64*, 4 f float*, 5 b bool*, 6 type DataType*,"
    "7 shape TensorShapeProto*, 8 tensor TensorProto*, 9 func NameAttrList*",
    "NameAttrList": "1 name string, 2 attr string>AttrValue",
    "TensorShapeProto": "2 dim Dim*, 3 unknown_rank bool",
    "Dim": "1 size int64, 2 name string",
    "TensorProto": "1 dtype DataType, 2 tensor_shape TensorShapeProto, 3 version_number int32,"
    "4 tensor_content bytes, 5 float_val float*, 6 double_val double*, 7 int_val int32*,"
    "8 string_val bytes*, 9 scomplex_val float*, 10 int64_val int64*, 11 bool_val bool*,"
    "12 dcomplex_val double*, 13 half_val int32*, 14 resource_handle_val ResourceHandleProto*,"
    "15 variant_val VariantTensorDataProto*, 16 uint32_val uint32*, 17 uint64_val uint64*,"
    "18 float8_val bytes",
    "ResourceHandleProto": "1 device string, 2 container string, 3 name string,"
    "4 hash_code uint64, 5 maybe_type_name string, 6 dtypes_and_shapes DtypeAndShape*",
    "DtypeAndShape": "1 dtype DataType, 2 shape TensorShapeProto",
    "VariantTensorDataProto": "1 type_name string, 2 metadata bytes, 3 tensors TensorProto*",
    # Functions
    "FunctionDefLibrary": "1 function FunctionDef*, 2 gradient GradientDef*,"
    "3 registered_gradients RegisteredGradient*",
    "GradientDef": "1 function_name string, 2 gradient_func string",
    "RegisteredGradient": "1 gradient_func string, 2 registered_op_type string",
    "FunctionDef": "1 signature OpDef, 3 node_def NodeDef*, 4 ret string>string,"
    "5 attr string>AttrValue, 6 control_ret string>string, 7 arg_attr uint32>ArgAttrs,"
    "8 resource_arg_unique_id uint32>uint32",
    "ArgAttrs": "1 attr string>AttrValue",
    "OpDef": "1 name string, 2 input_arg ArgDef*, 3 output_arg ArgDef*, 4 attr AttrDef*,"
    "5 summary string, 6 description string, 16 is_aggregate bool, 17 is_stateful bool,"
    "18 is_commutative bool, 19 allows_uninitialized_input bool, 20 control_output string*,"
    "21 is_distributed_communication bool",
    "ArgDef": "1 name string, 2 description string, 3 type DataType, 4 type_attr string,"
    "5 number_attr string, 6 type_list_attr string, 7 handle_data DtypeAndShape*,"
    "16 is_ref bool, 17 experimental_full_type FullTypeDef",
    "AttrDef": "1 name string, 2 type string, 3 default_value AttrValue, 4 description string,"
    "5 has_minimum bool, 6 minimum int64, 7 allowed_values AttrValue",
    # Stack traces
    "GraphDebugInfo": "1 files string*, 2 traces string>StackTrace,"
    "4 frames_by_id fixed64>FileLineCol, 5 name_to_trace_id string>fixed64,"
    "6 traces_by_id fixed64>StackTrace",
    "StackTrace": "1 file_line_cols FileLineCol*, 2 frame_id fixed64*",
    "FileLineCol": "1 file_index int32, 2 line int32, 3 col int32, 4 func string, 5 code string",
    # Saved models, as far as we use them
    "SavedModel": "1 saved_model_schema_version int64, 2 meta_graphs MetaGraphDef*",
    "MetaGraphDef": "1 meta_info_def MetaInfoDef, 2 graph_def GraphDef, 3 saver_def SaverDef,"
    "4 collection_def string>CollectionDef, 5 signature_def string>SignatureDef,"
    "6 asset_file_def AssetFileDef*, 7 object_graph_def SavedObjectGraph",
    "MetaInfoDef": "4 tags string*",
    "SaverDef": "1 filename_tensor_name string, 3 restore_op_name string",
    "CollectionDef": "1 node_list NodeList?, 5 any_list AnyList?",
    "NodeList": "1 value string*",
    "AnyList": "1 value Packed*",
    "Packed": "1 type_url string, 2 value bytes",
    "SignatureDef": "1 inputs string>TensorInfo, 2 outputs string>TensorInfo,"
    "3 method_name string, 4 defaults string>TensorProto",
    "TensorInfo": "1 name string?, 2 dtype DataType, 3 tensor_shape TensorShapeProto,"
    "4 coo_sparse CooSparse?, 5 composite_tensor CompositeTensor?",
    "CooSparse": "1 values_tensor_name string, 2 indices_tensor_name string,"
    "3 dense_shape_tensor_name string",
    "CompositeTensor": "1 type_spec TypeSpecProto, 2 components TensorInfo*",
    "TypeSpecProto": "1 type_spec_class TypeSpecClass, 2 type_state StructuredValue,"
    "3 type_spec_class_name string",
    "StructuredValue": "12 int64_value sint64?, 31 tensor_shape_value TensorShapeProto?,"
    "34 type_spec_value TypeSpecProto?, 52 tuple_value TupleValue?, 53 dict_value DictValue?",
    "TupleValue": "1 values StructuredValue*",
    "DictValue": "1 fields string>StructuredValue",
    "SavedObjectGraph": "1 nodes SavedObject*, 2 concrete_functions string>SavedConcreteFunction",
    "SavedObject": "1 children ObjectReference*, 8 bare_concrete_function BareConcreteFunction",
    "ObjectReference": "1 node_id int32, 2 local_name string",
    "BareConcreteFunction": "1 concrete_function_name string, 2 argument_keywords string*",
    "SavedConcreteFunction": "3 canonicalized_input_signature StructuredValue",
    "AssetFileDef": "1 tensor_info TensorInfo, 2 filename string",
    # Examples
    "Example": "1 features Features",
    "SequenceExample": "1 context Features, 2 feature_lists FeatureLists",
    "Features": "1 feature string>Feature",
    "FeatureLists": "1 feature_list string>FeatureList",
    "FeatureList": "1 feature Feature*",
    "Feature": "1 bytes_list BytesList?, 2 float_list FloatList?, 3 int64_list Int64List?",
    "BytesList": "1 value bytes*",
    "FloatList": "1 value float*",
    "Int64List": "1 value int64*",
    # Checkpoints
    "BundleHeaderProto": "1 num_shards int32, 2 endianness int32, 3 version VersionDef",
    "BundleEntryProto": "1 dtype DataType, 2 shape TensorShapeProto, 3 shard_id int32,"
    "4 offset int64, 5 size int64, 6 crc32c fixed32, 7 slices TensorSliceProto*",
    "TensorSliceProto": "1 extent Extent*",
    "Extent": "1 start int64, 2 length int64?",
    # Readers. The state's fields from 5 on are ours: the place in the current unit of work.
    "ReaderBaseState": "1 work_started int64, 2 work_finished int64,"
    "3 num_records_produced int64, 4 current_work bytes, 5 offset int64, 6 record int64,"
    "7 kind string",
    "BigQueryTablePartition": "1 start_index int64, 2 end_index int64",
    # SentencePiece. A flag that is true when it is absent is read as a list.
    "PieceModel": "1 pieces Piece*, 2 trainer_spec PieceTrainer, 3 normalizer_spec PieceNormalizer",
    "Piece": "1 piece bytes, 2 score float, 3 type int32",
    "PieceTrainer": "3 model_type int32, 24 space_is_suffix bool",
    "PieceNormalizer": "2 precompiled_charsmap bytes, 3 add_dummy_prefix bool*,"
    "4 remove_extra_whitespaces bool*, 5 escape_whitespaces bool*",
    # Views of the messages above that leave their parts as bytes, so equal parts are decoded once.
    "ShallowGraph": "1 node bytes*, 2 library ShallowLibrary, 4 versions VersionDef",
    "ShallowLibrary": "1 function bytes*",
    "ShallowFunction": "3 node_def bytes*",
    "ShallowNode": "1 name string, 2 op string, 3 input string*, 4 device string, 5 attr bytes*",
    "AttrEntry": "1 key string, 2 value AttrValue",
}

_FULL_TYPES = {
    0: "UNSET VAR ANY PRODUCT NAMED",
    20: "FOR_EACH",
    100: "CALLABLE",
    200: "BOOL UINT8 UINT16 UINT32 UINT64 INT8 INT16 INT32 INT64 HALF FLOAT DOUBLE COMPLEX64 "
    "COMPLEX128 STRING BFLOAT16",
    1000: "TENSOR ARRAY OPTIONAL LITERAL ENCODED SHAPE_TENSOR",
    10102: "DATASET RAGGED ITERATOR",
    10202: "MUTEX_LOCK LEGACY_VARIANT",
}

_TYPE_SPECS = (
    "SPARSE_TENSOR INDEXED_SLICES RAGGED_TENSOR TENSOR_ARRAY DATA_DATASET DATA_ITERATOR OPTIONAL "
    "PER_REPLICA VARIABLE ROW_PARTITION NDARRAY REGISTERED_TYPE EXTENSION_TYPE"
)

_ENUMS = {
    "TypeSpecClass": {"UNKNOWN": 0}
    | {f"{name}_SPEC": number for number, name in enumerate(_TYPE_SPECS.split(), 1)},
    "DataType": {f"DT_{d.proto_name}": d.number for d in sorted(ALL_DTYPES, key=lambda d: d.number)}
    | {f"DT_{d.proto_name}_REF": d.number + 100 for d in ALL_DTYPES if d.number},
    "FullTypeId": {
        f"TFT_{name}": number
        for first, names in _FULL_TYPES.items()
        for number, name in enumerate(names.split(), first)
    },
}

_Field = descriptor_pb2.FieldDescriptorProto


def _add_field(message: Message, number: int, name: str, kind: str) -> None:
    field = message.field.add(name=name, number=number, label=_Field.LABEL_OPTIONAL)
    if ">" in kind:
        entry = message.nested_type.add(name=f"{name.title().replace('_', '')}Entry")
        entry.options.map_entry = True
        key, value = kind.split(">")
        _add_field(entry, 1, "key", key)
        _add_field(entry, 2, "value", value)
        kind = f"{message.name}.{entry.name}*"
    if kind.endswith("*"):
        field.label = _Field.LABEL_REPEATED
    elif kind.endswith("?"):
        if not message.oneof_decl:
            message.oneof_decl.add(name="kind")
        field.oneof_index = 0
    kind = kind.rstrip("*?")
    if kind.islower():
        field.type = _Field.Type.Value(f"TYPE_{kind.upper()}")
    else:
        field.type = _Field.TYPE_ENUM if kind in _ENUMS else _Field.TYPE_MESSAGE
        field.type_name = f".tensorflow.{kind}"


@cache
def _pool() -> Any:
    file = descriptor_pb2.FileDescriptorProto(
        name="graphdsl.proto", package="tensorflow", syntax="proto3"
    )
    for name, values in _ENUMS.items():
        enum = file.enum_type.add(name=name)
        for label, number in values.items():
            enum.value.add(name=label, number=number)
    for name, fields in _MESSAGES.items():
        message = file.message_type.add(name=name)
        for digits, label, kind in map(str.split, fields.split(",")):
            _add_field(message, int(digits), label, kind)
    pool = descriptor_pool.DescriptorPool()
    pool.AddSerializedFile(file.SerializeToString())
    return pool


@cache
def message_class(name: str) -> Any:
    return message_factory.GetMessageClass(_pool().FindMessageTypeByName(f"tensorflow.{name}"))


def check_size(byte_count: int) -> None:
    if byte_count > MAX_MESSAGE_BYTES:
        raise _too_large()


def _too_large() -> ResourceExhaustedError:
    return ResourceExhaustedError(
        f"a graph or a tensor may take {MAX_MESSAGE_BYTES} bytes, but this takes more; "
        "keep large data in files of records, not in constants"
    )


def too_deep() -> ResourceExhaustedError:
    return ResourceExhaustedError(
        f"messages may be nested {MAX_MESSAGE_DEPTH} deep, but these go deeper; "
        "look for an attr that holds attrs, and flatten it"
    )


def parse(name: str, data: bytes) -> Message:
    """Decodes one binary message."""
    check_size(len(data))
    try:
        return message_class(name).FromString(data)
    except (DecodeError, UnicodeDecodeError) as error:
        if "MaxDepth" in str(error):
            raise too_deep() from None
        raise DataLossError("the data is cut or damaged, or is no protobuf of this kind") from None


def serialize(message: Message) -> bytes:
    """Encodes a message with its maps sorted, so that equal messages give equal bytes."""
    try:
        data: bytes = message.SerializeToString(deterministic=True)
    except EncodeError:
        raise _too_large() from None
    check_size(len(data))
    return data
