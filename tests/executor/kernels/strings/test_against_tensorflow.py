"""The text ops give TensorFlow's and tensorflow-text's values, shapes and status codes."""

import itertools
import random
import unicodedata

import numpy as np
import pytest

import graphdsl as gd
from tests import texts
from tests.peer import TensorFlowSession, assert_same
from tests.support import add
from tests.texts import PIECES, mixed_lines
from tools.fuzz import text_models as models
from tools.fuzz.messages import descriptors, proto_fields

pytestmark = pytest.mark.peer
LINES = mixed_lines(1500)


@pytest.fixture(autouse=True)
def text():
    return pytest.importorskip("tensorflow_text")


def agree(op, *inputs, ops=None, **attrs):
    """Arrays are fed, so that neither side works on constants. Returns our status code, if any."""
    ops, feeds = ops or gd.Ops(), {}

    def fed(value):
        if not isinstance(value, np.ndarray):
            return list(map(fed, value)) if isinstance(value, list) else value
        dtype = gd.string if value.dtype == object else getattr(gd, value.dtype.name)
        feeds[operand := ops.placeholder(dtype, value.shape)] = value
        return operand

    outputs = list(add(ops, op, *map(fed, inputs), **attrs).outputs)
    peer = TensorFlowSession(ops.graph)
    for output in outputs:
        theirs = peer.graph.get_tensor_by_name(output.name).shape
        assert theirs.rank is None or output.shape.merge(gd.Shape(theirs.as_list())) == output.shape
    with gd.Session(ops.graph) as session:
        try:
            expected = peer.run(outputs, feeds)
        except peer.tf.errors.OpError as error:
            with pytest.raises(getattr(gd.errors, type(error).__name__)) as caught:
                session.run(outputs, feeds)
            return caught.value.code
        assert_same(session.run(outputs, feeds), expected)
    return None


def strings(items):
    return np.array(items, object)


def splits(count, seed=0, dtype=np.int64):
    cuts = np.random.default_rng(seed).integers(count + 1, size=count // 3)
    return np.array([0, *sorted(cuts), count], dtype)


def noise(count, alphabet, most=9, seed=0):
    rng = random.Random(seed)
    return strings([b"".join(rng.choices(alphabet, k=rng.randrange(most))) for _ in range(count)])


BYTES = [
    bytes([byte]) for byte in b"\0\0\0\1a\x10\x11\x80\x90\xa0\xc2\xd8\xdc\xe0\xed\xf0\xf4\xfe\xff"
]


@pytest.mark.parametrize("errors", ["replace", "ignore", "strict"])
@pytest.mark.parametrize(
    "encoding", ["UTF-8", "UTF-16", "UTF-16-LE", "utf16be", "UTF-32", "latin1", "windows-1252"]
)
def test_decoding(encoding, errors):
    # TensorFlow carries a byte order over from one string of a tensor to the next; we do not.
    marked = [b"\xfe\xff", b"\xff\xfea\0b", b"\xff\xfe\0\0a\0\0\0"]
    unmarked = [x for x in noise(3000, BYTES) if x[:2] not in (b"\xfe\xff", b"\xff\xfe")]
    tensors = [strings(unmarked), strings([b"\1a"]), *(strings([each]) for each in marked)]
    for controls, items in itertools.product([False, True], tensors):
        how = {"input_encoding": encoding, "errors": errors, "replace_control_characters": controls}
        agree("UnicodeDecodeWithOffsets", items, **how)
        agree("UnicodeTranscode", items, output_encoding="UTF-16-BE", replacement_char=63, **how)


@pytest.mark.parametrize("encoding", ["shift_jis", "euc-jp", "gb18030", "big5", "euc_kr"])
def test_older_encodings(encoding):
    items = strings([each.encode(encoding) for each in ["a世界~b", "", "日本 1"]])
    agree("UnicodeDecodeWithOffsets", items, input_encoding=encoding)


@pytest.mark.parametrize("errors", ["replace", "ignore", "strict"])
@pytest.mark.parametrize("encoding", ["UTF-8", "UTF-16-BE", "UTF-32-BE"])
def test_encoding(encoding, errors):
    codes = np.arange(-3, 0x110003, 7, np.int32)
    agree("UnicodeEncode", codes, splits(len(codes)), output_encoding=encoding, errors=errors)


def test_scripts_of_all_code_points():
    codes = np.arange(-2, 0x110002, dtype=np.int32)
    agree("UnicodeScript", codes)
    rng = np.random.default_rng(0)
    mixed = rng.choice([*b" \t.1ab", 0x1680, 0x3000, 0x43C, 0x4E16, -1, 0x1E030], 5000)
    for values, keep in itertools.product([codes, mixed.astype(np.int32)], [False, True]):
        rows = splits(len(values), dtype=np.int32)
        agree("UnicodeScriptTokenizeWithOffsets", values, rows, keep_whitespace=keep)


@pytest.mark.parametrize("form", ["NFC", "nfd", "NFKC", "NFKD", None])
def test_normal_forms(form):
    known = [each for each in map(chr, range(0x30000)) if unicodedata.category(each)[0] != "C"]
    changing = [c for c in known if unicodedata.decomposition(c) or unicodedata.combining(c)]
    parts = [part for each in changing for part in unicodedata.normalize("NFD", each)]
    alphabet = [each.encode() for each in (*changing, *parts, *"가\u1161\u11a8\u1100\n\xad" * 200)]
    items = strings([*LINES, *(each.encode() for each in known), *noise(30000, alphabet)])
    attrs = {"normalization_form": form} if form else {}
    agree("NormalizeUTF8" if form else "CaseFoldUTF8", items, **attrs)


@pytest.mark.parametrize(
    ("delimiter", "kept"),
    [
        (r"(\s+|\p{P})", r"(\p{P})"),
        (r"(\[unused\d+\]|[^a-z])", "()"),
        (r"(\s)", ""),
        (r"\s", r"\s"),
        (r"o(\w)\w|(?:$^)x", "."),
        (r"(^.|\b )", "(.*)"),
    ],
)
def test_regex_split(delimiter, kept):
    agree("RegexSplitWithOffsets", strings(LINES), delimiter, kept)


def test_whitespace(text):
    config = text.WhitespaceTokenizer()._config
    agree("TFText>WhitespaceTokenizeWithOffsetsV2", strings(LINES), config)


WORDS = noise(4000, [*(each.encode() for each in [*"aabbcdel#é世мир.", "##", "un"]), b"\xc3"], 7)


@pytest.mark.parametrize("uses_unknown", [False, True])
@pytest.mark.parametrize("splits_unknown", [False, True])
@pytest.mark.parametrize(("suffix", "most", "rows"), [("##", 0, "splits"), ("", 2, "lengths")])
def test_wordpiece(ops, uses_unknown, splits_unknown, suffix, most, rows):
    table = ops.lookup.static_table(PIECES, [*range(len(PIECES) - 1), -1], -1)
    agree(
        "WordpieceTokenizeWithOffsets",
        WORDS,
        table.handle,
        ops=ops,
        suffix_indicator=suffix,
        max_bytes_per_word=8,
        max_chars_per_token=most,
        use_unknown_token=uses_unknown,
        unknown_token="[UNK]",
        split_unknown_characters=splits_unknown,
        output_row_partition_type=f"row_{rows}",
    )


# With no suffix indicator, tensorflow-text loses the word before an unknown one; we keep it.
@pytest.mark.parametrize(
    ("only_words", "suffix", "most"),
    [*itertools.product([False, True], ["##"], [5, 100]), (True, "", 100), (True, "#", 7)],
)
def test_fast_wordpiece(text, only_words, suffix, most):
    built = text.FastWordpieceTokenizer(PIECES, suffix, most, no_pretokenization=only_words)
    items = strings([*LINES, *WORDS, *map(b" ".join, WORDS.reshape(-1, 4))])
    agree("FastWordpieceTokenizeWithOffsets", items, np.asarray(built._model))


@pytest.mark.parametrize("finds_words", [False, True])
def test_our_made_up_models_mean_the_same_there(finds_words):
    items = noise(500, [b"a", b"b", b"c", b" ", b"."])
    agree("FastWordpieceTokenizeWithOffsets", items, models.wordpiece_model(finds_words))
    agree("FastBertNormalize", items, models.normalizer_model({"a": "xy"}), get_offsets=finds_words)


@pytest.mark.parametrize("lower", [False, True])
@pytest.mark.parametrize("offsets", [False, True])
def test_fast_normalizer(text, lower, offsets):
    model = np.asarray(text.FastBertNormalizer(lower)._model)
    agree("FastBertNormalize", strings(LINES), model, get_offsets=offsets)


@pytest.mark.parametrize("out_type", [gd.int32, gd.string])
@pytest.mark.parametrize("marks", [(False, False, False), (True, True, True), (False, True, False)])
@pytest.mark.parametrize("options", [{}, {"model_type": "bpe"}, {"bos_id": -1}])
def test_sentencepiece(ops, out_type, marks, options):
    model = add(ops, "SentencepieceOp", model=texts.sentencepiece_model(**options)).output
    lines = strings([b"the cat sat", *LINES[:200]])
    for items, size, best in [(lines, 1, False), (lines[:2], 0, False), (lines[:1], 3, True)]:
        how = {"out_type": out_type, "return_nbest": best, "Tsplits": gd.int32}
        agree("SentencepieceTokenizeOp", model, items, size, 1.0, *marks, ops=ops, **how)
    ids = np.random.default_rng(0).integers(18, size=60, dtype=np.int32)
    pieces = strings([each.encode() for each in ["▁the", "a", "</s>", "<unk>", "zz", "▁"] * 10])
    tokens = pieces if out_type is gd.string else ids
    agree("SentencepieceDetokenizeOp", model, tokens, splits(60), *marks, ops=ops)
    agree("SentencepieceDetokenizeOp", model, ids + 20, splits(60), *marks, ops=ops)
    agree("SentencepieceVocabSizeOp", model, ops=ops)
    agree("SentencepieceStringToIdOp", model, pieces, ops=ops)
    agree("SentencepieceIdToStringOp", model, ids, ops=ops)


@pytest.mark.parametrize("model", [b"", b"no model"])
def test_a_bad_sentencepiece_model(ops, model):
    handle = add(ops, "SentencepieceOp", model=model).output
    assert agree("SentencepieceVocabSizeOp", handle, ops=ops)


@pytest.mark.parametrize("length", [-1, 0, 1, 4, 7, 100])
@pytest.mark.parametrize("count", [1, 2, 4])
def test_round_robin_trim(length, count):
    rows = [splits(300, seed) for seed in range(count)]
    agree("TFText>RoundRobinTrim", length, [np.arange(300)] * count, rows)


@pytest.mark.parametrize("widths", [[], [1], [3, 2], [7]])
@pytest.mark.parametrize("pad", [-1, 0, 1, 3])
@pytest.mark.parametrize("short", [False, True])
def test_ngrams(widths, pad, short):
    attrs = {"separator": "|", "left_pad": "<<", "right_pad": ">", "pad_width": pad}
    attrs |= {"ngram_widths": widths, "preserve_short_sequences": short}
    agree("StringNGrams", WORDS[:90], splits(90), **attrs)
    agree("StringNGrams", WORDS[:0], np.zeros(3, np.int32), **attrs)


@pytest.mark.parametrize("width", [1, 3, 9])
def test_ngrams_string_join(width):
    """Only on ragged tensors: on some dense ones tensorflow-text crashes."""
    attrs = {"width": width, "axis": -1, "string_separator": "+"}
    words = strings([b"%d" % number for number in range(90)])
    agree("TFText>NgramsStringJoin", words, [splits(90)], **attrs)
    agree("TFText>NgramsStringJoin", words, [splits(31), splits(90)], **attrs)


def test_segment_join():
    ids = np.random.default_rng(0).integers(40, size=(10, 8))
    for shape in (10, 8), (10, 8, 3):
        agree("UnsortedSegmentJoin", np.resize(WORDS, shape), ids, 41, separator=", ")
    assert agree("UnsortedSegmentJoin", WORDS[:8], ids[0], 3)


TENSORS = [
    np.array([1.5, 1e-7, 123456789, np.nan, -np.inf, -0.0, 1 / 3, 1e5, 1e6, 3e38], np.float32),
    np.array([1 / 3, 1e22, 0.1, 1e-300, 1e15]),
    np.array([0.1, 65504], np.float16),
    np.arange(-60, 60, dtype=np.int8).reshape(2, 3, 4, 5),
    np.array([[2**64 - 1]], np.uint64),
    np.array([True, False]),
    np.array(7),
    np.ones((2, 2), np.complex64),
    np.zeros((0, 2)),
    np.zeros((2, 0)),
    strings(b'a"b'),
    strings([b"\0\1'\n\x7f\xff\\1", "é".encode(), b""]),
    WORDS[:12].reshape(4, 3),
]


@pytest.mark.parametrize("summarize", [-1, 0, 1, 3])
def test_format_and_print(summarize, capfd):
    for tensor in TENSORS:
        agree("StringFormat", [tensor], template="<%s>", summarize=summarize)
        if tensor.dtype != object:
            capfd.readouterr()
            agree("Print", 0, [tensor, 1], message="shown: ", summarize=summarize)
            theirs, ours = (x for x in capfd.readouterr().err.splitlines() if "shown: " in x)
            assert ours == theirs


def test_print_to_a_file(ops, tmp_path):
    stream = f"file://{tmp_path}/log"
    printed = ops.strings.print(b"a\x1b\xff", output_stream=stream, end="|")
    TensorFlowSession(ops.graph).run(printed)
    with gd.Session(ops.graph) as session:
        session.run(printed)
    assert (tmp_path / "log").read_bytes() == b"a\x1b\xff|" * 2


def test_fingerprint():
    for tensor in [*TENSORS, WORDS[:4, np.newaxis]]:
        if tensor.ndim:
            agree("Fingerprint", tensor, "farmhash64")


@pytest.mark.parametrize("wide", [False, True])
def test_protos(ops, wide):
    rng, (names, dtypes) = (
        np.random.default_rng(0),
        zip(*proto_fields(wide).items(), strict=True),
    )
    kind = {"message_type": "t.M", "descriptor_source": descriptors(), "field_names": names}
    values = [
        rng.choice(strings([b"", b"\x08\x01", b"\x08\x7f"]), (50, 3))
        if dtype is gd.string
        else (rng.integers(-(2**63), 2**63, (50, 3)) >> rng.integers(64)).astype(dtype.numpy)
        for dtype in dtypes
    ]
    if wide:  # TensorFlow loses the sign of a packed int32 that it widens; we keep it
        values[names.index("int32_packed")] &= 0x7FFFFFFF
    sizes = rng.integers(4, size=(50, len(names)), dtype=np.int32)
    agree("EncodeProto", sizes, values, **kind)
    assert agree("EncodeProto", sizes + 1, values, **kind)
    with gd.Session(ops.graph) as session:
        messages = session.run(add(ops, "EncodeProto", sizes, values, **kind).output)
    agree("DecodeProtoV2", messages.reshape(5, 10), output_types=dtypes, **kind)
    agree("DecodeProtoV2", messages, output_types=dtypes, sanitize=True, **kind)
    for end in range(0, 120, 3):
        agree("DecodeProtoV2", strings(messages[0][:end]), output_types=dtypes, **kind)
    for written in b"int32: 5 strings: 'a' strings: 'b' message { bool: true }", b"nonsense":
        agree("DecodeProtoV2", strings(written), output_types=dtypes, message_format="text", **kind)
