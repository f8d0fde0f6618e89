"""A call of each op whose inputs must fit each other too well for chance to find one."""

import numpy as np

import graphdsl as gd
from graphdsl.ops_defs.types import TensorType
from tests.images import floats, picture, saved
from tests.records import example, sequence
from tests.support import add, traced
from tests.texts import sentencepiece_model
from tools.fuzz.text_models import normalizer_model, wordpiece_model

IMAGES = floats(1, 5, 6, 2)
WINDOW = {"strides": [1, 1, 1, 1], "padding": "SAME"}
WARP = IMAGES, np.float32([[1, 0.2, 0, 0.1, 1, 0, 0, 0]]), np.int32([4, 5])
BOXES = np.int32([40, 30, 3]), np.float32([[[0.1, 0.2, 0.8, 0.9]]]), np.float32(0.1)
KEYED = np.int32([3]), np.uint64([7]), np.uint64([1, 2]), np.int32(1)
SPARSE = np.int64([[0, 1], [1, 0], [1, 2]]), np.float32([1, 2, 3]), np.int64([2, 3])
SETS = SPARSE[0], np.int64([3, 1, 2]), SPARSE[2]
CROSSED = [SETS[0]], [SETS[1]], [SETS[2]], [np.int64([[4], [5]])]
HASHED = {"hashed_output": True, "num_buckets": 9, "hash_key": 1}
SPLITS, WORDS = np.int64([0, 2, 2, 3]), ["ash", "né", "oaks"]
EXAMPLE = example(n=[3], words=[b"a", b"bc"])
SEQUENCE = sequence({"n": [3]}, steps=[[1.0], [2.0]])
ZERO, ONE, TWO = np.int64([0, 1, 2])
MESSAGE = {"message_type": "tensorflow.Int64List", "field_names": ["value"]}


def raw(*inputs, **attrs):
    """The op on these inputs, of which a function is first called with the builders."""
    return lambda ops, op: add(ops, op, *[x(ops) if callable(x) else x for x in inputs], **attrs)


def on_dataset(*inputs, body=None, role="f", **attrs):
    def build(ops, op):
        numbers = ops.data.from_tensor_slices(np.arange(5)).handle
        stated = {"output_types": [gd.int64], "output_shapes": [None]} | attrs
        if body is None:
            return add(ops, op, numbers, *inputs, **stated)
        _, function = traced(ops, numbers, lambda n: body(ops, n))
        return add(ops, op, numbers, [], *inputs, **{role: function}, **stated)

    return build


def with_functions(inputs, **bodies):
    """The op on `inputs` and a number, with functions of that number as attrs."""

    def build(ops, op):
        types = [TensorType(gd.int64, gd.Shape([]))]

        def function(body):
            return list(map(function, body)) if type(body) is list else traced(ops, types, body)[1]

        results = {} if "body" in bodies else {"Tout": [gd.int64]}
        add(ops, op, *inputs, [TWO], **{k: function(v) for k, v in bodies.items()}, **results)

    return build


def words_table(ops):
    return ops.lookup.static_table(["ash", "oak", "##s", "a"], [0, 1, 2, 3], default=-1).handle


def pieces(ops):
    return add(ops, "SentencepieceOp", model=sentencepiece_model()).output


def packed_rows(ops):
    return add(
        ops, "RaggedTensorToVariant", [SPLITS], np.int32([1, 2, 3]), batched_input=False
    ).outputs[0]


_CALLS = {
    "BatchDataset": on_dataset(TWO),
    "BatchDatasetV2": on_dataset(TWO, False),
    "Case StatelessCase": with_functions(
        [np.int32(1)], branches=[lambda n: n + 1, lambda n: 6 // n]
    ),
    "Conv2D DepthwiseConv2dNative": raw(IMAGES, floats(3, 3, 2, 1), **WINDOW),
    "DecodeImage": raw(saved(picture(8, 8), "PNG"), expand_animations=False),
    "DecodeJpeg DecodePng": raw(saved(picture(8, 8), "PNG")),
    "DecodeJSONExample": raw(['{"features": {"feature": {"n": {"int64List": {"value": [3]}}}}}']),
    "DecodeProtoV2": raw(b"\x08\x03", output_types=[gd.int64], **MESSAGE),
    "DenseToSparseSetOperation": raw(np.int64([[3, 4], [2, 2]]), *SETS, set_operation="union"),
    "DeserializeSparse": raw(
        lambda ops: add(ops, "SerializeSparse", *SPARSE, out_type=gd.variant).outputs[0],
        dtype=gd.float32,
    ),
    "Einsum": raw([floats(2, 3), floats(3, 2)], equation="ab,bc->ac"),
    "EncodeProto": raw(np.int32([[1], [2]]), [np.int64([[3, 0], [4, 5]])], **MESSAGE),
    "ExtractImagePatches": raw(IMAGES, ksizes=[1, 2, 2, 1], rates=[1, 1, 1, 1], **WINDOW),
    "FastBertNormalize": raw(WORDS, normalizer_model({"a": ""})),
    "FastWordpieceTokenizeWithOffsets": raw(WORDS, wordpiece_model(True)),
    "FilterDataset": on_dataset(body=lambda ops, n: n > 1, role="predicate"),
    "Fingerprint": raw(WORDS, "farmhash64"),
    "FlatMapDataset": on_dataset(body=lambda ops, n: ops.data.range(n).handle),
    "If StatelessIf": with_functions(
        [True], then_branch=lambda n: n + 1, else_branch=lambda n: 6 // n
    ),
    "ImageProjectiveTransformV2": raw(*WARP, interpolation="NEAREST"),
    "ImageProjectiveTransformV3": raw(*WARP, np.float32(0.5), interpolation="BILINEAR"),
    "LookupTableFindV2": raw(words_table, WORDS, np.int64(-1)),
    "MapDataset": on_dataset(body=lambda ops, n: n * 2),
    "MatrixDiagV3": raw(floats(3), *np.int32([0, -1, -1]), np.float32(0)),
    "MaxPool": raw(IMAGES, ksize=[1, 2, 2, 1], **WINDOW),
    "Mfcc": raw(floats(1, 2, 129), np.int32(16_000)),
    "NormalizeUTF8": raw(WORDS, normalization_form="NFD"),
    "ParallelMapDataset": on_dataset(np.int32(2), body=lambda ops, n: n * 2),
    "ParallelMapDatasetV2": on_dataset(TWO, body=lambda ops, n: n * 2),
    "ParseExample": raw(
        [EXAMPLE] * 2,
        np.array([], bytes),
        ["words"],
        ["n"],
        [ZERO],
        sparse_types=[gd.string],
        dense_shapes=[[]],
    ),
    "ParseExampleV2": lambda ops, op: ops.io.parse_features(
        EXAMPLE, {"n": gd.Fixed(gd.int64), "words": gd.Ragged(gd.string)}
    ),
    "ParseSequenceExample": raw(
        [SEQUENCE] * 2,
        np.array([], bytes),
        [ZERO],
        feature_list_dense_missing_assumed_empty=[],
        context_sparse_keys=[],
        context_dense_keys=["n"],
        context_dense_shapes=[[]],
        Ncontext_dense=1,
        feature_list_sparse_keys=["steps"],
        feature_list_sparse_types=[gd.float32],
        Nfeature_list_sparse=1,
        feature_list_dense_keys=[],
    ),
    "ParseSequenceExampleV2": lambda ops, op: ops.io.parse_sequence_features(
        SEQUENCE, {"n": gd.Fixed(gd.int64)}, {"steps": gd.Fixed(gd.float32)}
    ),
    "ParseSingleExample": raw(
        EXAMPLE,
        [ZERO],
        num_sparse=1,
        sparse_keys=["words"],
        sparse_types=[gd.string],
        dense_keys=["n"],
        dense_shapes=[[]],
    ),
    "ParseSingleSequenceExample": raw(
        SEQUENCE,
        np.array([], bytes),
        [],
        ["n"],
        [],
        ["steps"],
        [ZERO],
        "",
        context_dense_shapes=[[]],
        feature_list_dense_types=[gd.float32],
        feature_list_dense_shapes=[[]],
    ),
    "PartitionedCall StatefulPartitionedCall": with_functions([], f=lambda n: 6 // n),
    "RaggedBincount": raw(SPLITS, SETS[1], np.int64(4), np.float32([])),
    "RaggedCross": raw(
        [SETS[1]],
        [SPLITS],
        [],
        [],
        [],
        [np.int64([[4], [5], [6]])],
        input_order="RD",
        out_values_type=gd.int64,
        out_row_splits_type=gd.int64,
        **HASHED,
    ),
    "RaggedGather": raw([SPLITS], WORDS, np.int32([2, 0]), OUTPUT_RAGGED_RANK=1),
    "RaggedTensorFromVariant": raw(
        packed_rows, input_ragged_rank=1, output_ragged_rank=1, Tvalues=gd.int32
    ),
    "RaggedTensorToTensor": raw(
        np.int64(-1), WORDS, "", [SPLITS], row_partition_types=["ROW_SPLITS"]
    ),
    "SampleDistortedBoundingBoxV2": raw(*BOXES),
    "ScaleAndTranslate": raw(IMAGES, np.int32([3, 4]), np.float32([0.6, 0.7]), np.float32([0, 0])),
    "SentencepieceDetokenizeOp": raw(pieces, np.int32([3, 4, 5]), SPLITS, False, False, False),
    "SentencepieceIdToStringOp": raw(pieces, np.int32([3, 4, 5])),
    "SentencepieceStringToIdOp": raw(pieces, WORDS),
    "SentencepieceTokenizeOp": raw(pieces, WORDS, np.int32(0), np.float32(1), False, True, False),
    "SerializeManySparse SerializeSparse": raw(*SPARSE, out_type=gd.variant),
    "SetSize": raw(*SETS),
    "SkipDataset TakeDataset": on_dataset(TWO),
    "SparseAdd": raw(*SPARSE, *SPARSE, np.float32(0)),
    "SparseBincount": raw(*SETS, np.int64(4), np.float32([])),
    "SparseConcat": raw(*([part] * 2 for part in SPARSE), concat_dim=1),
    "SparseCross": raw(*CROSSED, out_type=gd.int64, internal_type=gd.int64, **HASHED),
    "SparseCrossHashed": raw(*CROSSED, np.int64(9), False, np.int64([1, 2])),
    "SparseCrossV2": raw(*CROSSED, "_"),
    "SparseFillEmptyRows": raw(*SPARSE[:2], np.int64([4, 3]), np.float32(7)),
    "SparseReduceMax SparseReduceSum": raw(*SPARSE, np.int32([1])),
    "SparseSplit": raw(ONE, *SPARSE, num_split=2),
    "SparseTensorDenseMatMul": raw(*SPARSE, floats(3, 2)),
    "SparseToDense": raw(SPARSE[0], SPARSE[2], SPARSE[1], np.float32(0)),
    "SparseToSparseSetOperation": raw(*SETS, *SETS, set_operation="intersection"),
    "StatelessRandomNormalV2 StatelessRandomUniformFullIntV2 StatelessRandomUniformV2": raw(*KEYED),
    "StatelessTruncatedNormalV2": raw(*KEYED),
    "StatelessRandomUniformIntV2": raw(*KEYED, ZERO, np.int64(9)),
    "StatelessSampleDistortedBoundingBox": raw(*BOXES, np.int64([1, 2])),
    "TFText>NgramsStringJoin": raw(WORDS, [SPLITS], width=2, axis=-1, string_separator=" "),
    "TFText>RoundRobinTrim": raw(np.int32(2), [np.int32([1, 2, 3])] * 2, [SPLITS] * 2),
    "UnicodeDecode UnicodeDecodeWithOffsets": raw(WORDS, input_encoding="UTF-8"),
    "UnicodeTranscode": raw(WORDS, input_encoding="UTF-8", output_encoding="UTF-16-BE"),
    "While StatelessWhile": with_functions([], cond=lambda n: n < 9, body=lambda n: n + 3),
    "WindowDataset": on_dataset(
        TWO, ONE, ONE, False, output_types=[gd.variant], output_shapes=[[]]
    ),
    "WordpieceTokenizeWithOffsets": raw(
        WORDS,
        words_table,
        suffix_indicator="##",
        max_bytes_per_word=9,
        use_unknown_token=True,
        unknown_token="?",
    ),
    "ZipDataset": lambda ops, op: ops.data.zip(ops.data.range(3), ops.data.range(4)),
}
STATED = {op: build for names, build in _CALLS.items() for op in names.split()}
