import gzip
import pickle

import pytest

import graphdsl as gd
from tests.support import evaluate, fails, plain

WORDS = ["tea", "café", "hot milk"]
CLEAN = "\n".join(WORDS) + "\n"


@pytest.fixture
def write(tmp_path):
    def write(content):
        path = tmp_path / "my wörds [1]*.txt"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return write


def asks_for_more(graph):
    return any(name.startswith("_graphdsl_") for node in graph.nodes for name in node.attrs)


@pytest.mark.parametrize(
    ("content", "options", "is_plain"),
    [
        (CLEAN, {}, True),
        (CLEAN, {"strip": True, "encoding": "utf-8"}, True),
        (CLEAN[:-1], {}, True),
        (CLEAN.replace("\n", "\r\n"), {}, True),
        (CLEAN.replace("\n", "\r"), {}, False),
        ("\n" + CLEAN.replace("\n", "\r\n\r\n"), {"blank_lines": "skip"}, False),
        (CLEAN + "\n\n", {}, False),
        (CLEAN.replace("\n", "\u00a0\n"), {"strip": True}, False),
        (CLEAN.replace("\n", "\t12\n"), {"column": 0}, True),
        ("9 ; tea\n8 ; café\n7 ; hot milk", {"column": 1, "delimiter": ";", "strip": True}, False),
        ("hot milk,2\ntea,0\n\ncafé,1\n", {"column": 0, "id_column": 1}, False),
        (CLEAN.encode("utf-8-sig"), {}, False),
        (CLEAN.replace("\n", "\r\n").encode("utf-16"), {}, False),
        (("\ufeff" + CLEAN).encode("utf-16-be"), {}, False),
        (CLEAN.encode("utf-32"), {}, False),
        (CLEAN.encode("cp1252"), {"encoding": "cp1252"}, False),
        (CLEAN.replace("\n", " \n\t\n"), {"strip": True, "blank_lines": "skip"}, False),
    ],
)
def test_everyday_files_give_the_clean_result(ops, write, content, options, is_plain):
    words = ops.lookup.vocabulary(write(content), **options)
    ids = words.lookup([*WORDS, ""])
    saved = gd.Graph.from_bytes(ops.graph.to_bytes())
    assert gd.Session(saved).run(ids.name).tolist() == [0, 1, 2, -1]
    assert asks_for_more(saved) is not is_plain


@pytest.mark.filterwarnings("error")
def test_lone_bytes_and_a_space_are_words(ops, write):
    words = [b"\xff", b" ", b"\0", b"\x85", b"a"]
    table = ops.lookup.vocabulary(write(b"\r\n".join(words)))
    assert evaluate(table.lookup(words)).tolist() == [0, 1, 2, 3, 4]
    assert not asks_for_more(ops.graph)


def test_spaces_and_numbers_may_be_part_of_words(ops, write):
    words = ["tea 1", "tea 1 "]
    table = ops.lookup.vocabulary(write("\n".join(words)), strip=False, column="line")
    assert evaluate(table.lookup(words)).tolist() == [0, 1]


def test_blank_lines_that_count_keep_their_ids_from_the_buckets(ops, write):
    table = ops.lookup.vocabulary(write("\na\n\n\nb\n\n"), 1, blank_lines="count")
    assert evaluate(table.lookup(["", "a", "b", "x"])).tolist() == [0, 1, 4, 5]


@pytest.mark.parametrize(("unknown", "expected"), [("café", 1), (7, 7), (0, 0)])
def test_the_id_of_unknown_words(ops, write, unknown, expected):
    assert evaluate(ops.lookup.vocabulary(write(CLEAN), unknown=unknown).lookup("x")) == expected


@pytest.mark.parametrize(
    ("content", "options", "message"),
    [
        ("a\n\nb\n", {}, "line 2 is blank.*blank_lines='count'"),
        ("a\nb \n", {}, "line 2: 'b ' has space.*strip=True"),
        ("a\nb\u00a0\n", {}, "line 2: .* has space"),
        ("<s>\na 9\nb 7\n", {}, "line 2: 'a 9' .*column=0 .*id_column=1"),
        ("a\t-1.5\nb\t-2e3\n", {}, "column=0"),
        ("word,n\na,9\nb,7\n", {"column": 0}, "line 1: .*header"),
        ("9 a\n7 b\n", {}, "column=1"),
        ("a 9\nb c 8\nd 7\n", {"column": 0}, "line 2: wanted 2 columns"),
        ("a 1\n\nb x\n", {"column": 0, "id_column": 1}, "line 3: wanted int64"),
        ("a 1\nb 2\n", {"column": 0, "id_column": 1, "oov_buckets": 1}, "start at id 2"),
        (CLEAN, {"unknown": "x"}, "the file lacks"),
        (CLEAN, {"unknown": 0, "oov_buckets": 1}, "pass one"),
        (CLEAN, {"id_column": 1}, "id_column must be"),
        (
            "a\n\nb\na\nb\na\n",
            {"blank_lines": "skip"},
            "'a' is on lines 1, 4 and 6; 'b' is on lines 3 and 5",
        ),
        ("a\n" * 9, {}, "lines 1, 2, 3, 4 and 5 more"),
        ("\n\n", {}, "no words"),
        ("a\rb\nc\n", {}, "line 1: .* holds a carriage return"),
        (CLEAN.encode("cp1252"), {}, "line 2: .* encoding='cp1252'"),
        (CLEAN.encode("utf-16-le"), {}, "line 1: .* encoding='utf-16-le'"),
        (CLEAN.encode("utf-16")[:-1], {}, "is not utf-16"),
        (gzip.compress(CLEAN.encode(), mtime=0), {}, "gzip"),
        (CLEAN, {"encoding": "hex"}, "wanted an encoding"),
        (CLEAN, {"oov_buckets": -1}, "oov_buckets"),
    ],
)
def test_a_doubtful_file_is_refused_with_the_cause(ops, write, content, options, message):
    with fails("INVALID_ARGUMENT", message):
        ops.lookup.vocabulary(write(content), **options)
    assert not ops.graph.nodes


def test_a_missing_file_raises_on_that_line(ops, tmp_path):
    with fails("NOT_FOUND", "none.txt") as caught:
        ops.lookup.vocabulary(tmp_path / "none.txt")
    assert caught.value.source.startswith(__file__)


def test_unknown_words_are_hashed_behind_the_known(ops, write):
    words = ops.lookup.vocabulary(write(CLEAN), oov_buckets=10)
    buckets = ops.strings.string_to_hash_bucket_fast(["x", "y"], 10)
    ids, size, hashed = evaluate([words.lookup(["café", "x", "y"]), words.size(), buckets])
    assert (ids.tolist(), size) == ([1, *(hashed + 3)], 13)


def test_one_made_in_a_callback_is_filled_once_and_pickles(ops, write):
    path = write(CLEAN + "\n")
    words = ops.data.from_tensor_slices(["café", "x"])
    ids = words.map(lambda word: ops.lookup.vocabulary(path).lookup(word))
    assert [node.op for node in ops.graph.nodes].count("InitializeTableFromTextFileV2") == 1
    assert plain(list(ids)) == plain(list(pickle.loads(pickle.dumps(ids)))) == [1, -1]
