"""Parquet, Arrow tables and ArrayRecord."""

import datetime
import pickle
from decimal import Decimal
from pathlib import Path

import numpy as np
import pytest

import graphdsl as gd
from graphdsl.cli import main
from graphdsl.data_lint.report import check_data
from tests.indexed_files import write_array_records, write_parquet
from tests.records import example
from tests.support import assert_resumes, fails, outcomes

pa = pytest.importorskip("pyarrow")

from graphdsl.executor.formats.indexed import parquet  # noqa: E402

ROWS = {"n": list(range(10)), "ids": [[n] * (n % 3) for n in range(10)], "bad": [None] * 9 + ["x"]}
RECORDS = [example(n=[n]) for n in range(10)]


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_parquet("t.parquet", ROWS, row_group_size=3)
    write_array_records("r", RECORDS)


def listed(value):
    if isinstance(value, dict):
        return {key: listed(item) for key, item in value.items()}
    if isinstance(value, gd.RaggedValue):
        return value.to_list()
    return value.tolist() if hasattr(value, "tolist") else value


def flip(path, offset):
    content = bytearray(Path(path).read_bytes())
    content[offset] ^= 0xFF
    Path(path).write_bytes(content)


MOMENT = datetime.datetime(1970, 1, 2)
KINDS = [
    (pa.array([True, False]), "bool[]", [True, False]),
    (pa.array([2**64 - 1, 0], pa.uint64()), "uint64[]", [2**64 - 1, 0]),
    (pa.array(np.array([1.5, 2], np.float16)), "float16[]", [1.5, 2]),
    (pa.array(["é\0", ""]), "string[]", ["é\0".encode(), b""]),
    (pa.array(["", ""], pa.large_string()), "string[]", [b"", b""]),
    (pa.array([b"ab", b"cd"], pa.binary(2)), "string[]", [b"ab", b"cd"]),
    (pa.array(["b", "a"]).dictionary_encode(), "string[]", [b"b", b"a"]),
    (pa.array([MOMENT.date()] * 2), "int32[]", [1, 1]),
    (pa.array([MOMENT.date()] * 2, pa.date64()), "int32[]", [1, 1]),
    (pa.array([MOMENT] * 2, pa.timestamp("ms", "Asia/Tokyo")), "int64[]", [86_400_000] * 2),
    (pa.array([Decimal("0.07"), Decimal("-1.10")]), "float64[]", [0.07, -1.1]),
    (pa.array([Decimal("1.5")] * 2, pa.decimal128(38, 2)), "string[]", [b"1.50"] * 2),
    (pa.array([["a"], []]), "string[?]", [[b"a"], []]),
    (pa.array([[1, 2], [3, 4]], pa.list_(pa.int8(), 2)), "int8[2]", [[1, 2], [3, 4]]),
    (pa.array([[[1, 2]], []], pa.list_(pa.list_(pa.int8(), 2))), "int8[?, 2]", [[[1, 2]], []]),
    (pa.array([[[1], []], [[2, 3]]]), "ragged int64[?, ?]", [[[1], []], [[2, 3]]]),
    (pa.array([[[[1]], []], []]), "ragged int64[?, ?, ?]", [[[[1]], []], []]),
    (pa.array([{"a": {"b": 1}}] * 2), "{'a': {'b': int64[]}}", [{"a": {"b": 1}}] * 2),
    (pa.array([[{"a": 1}, {"a": 2}], []]), "{'a': int64[?]}", [{"a": [1, 2]}, {"a": []}]),
    (
        pa.array([[(1, 2)], []], pa.map_(pa.int8(), pa.int8())),
        "{'key': int8[?], 'value': int8[?]}",
        [{"key": [1], "value": [2]}, {"key": [], "value": []}],
    ),
]


@pytest.mark.parametrize(("column", "spec", "expected"), KINDS, ids=[str(x[0].type) for x in KINDS])
def test_each_kind_of_column(ops, column, spec, expected):
    write_parquet("k", {"z": column, "a.b": [0, 1]})
    rows = ops.data.from_parquet("k")
    assert (str(rows.element_spec["z"]), len(rows)) == (spec, 2)
    assert [listed(row["z"]) for row in rows] == expected
    assert {x["a.b"]: listed(x["z"]) for x in rows.global_shuffle()} == dict(enumerate(expected))
    assert list(rows.map(lambda row: row["a.b"])) == [0, 1]
    sliced = pa.table({"z": pa.chunked_array([column, column])}).slice(1, 2)
    assert [listed(row["z"]) for row in ops.data.from_tensor_slices(sliced)] == expected[::-1]


@pytest.mark.parametrize("words", [["a", "bc", ""], ["a", None]])
def test_strings_that_repeat_are_read_from_their_dictionary(ops, words, monkeypatch):
    write_parquet("k", {"word": words * 200 + ["new"]}, row_group_size=150)
    expected = [b"-" if each is None else each.encode() for each in words * 200 + ["new"]]
    rows = ops.data.from_parquet("k", defaults={"word": "-"}).map(lambda row: row["word"])
    assert list(rows) == expected
    monkeypatch.setattr(parquet, "_KEPT_BYTES", 0)
    rows = ops.data.from_parquet("k", defaults={"word": "-"}).map(lambda row: row["word"])
    assert dict(rows.enumerate().global_shuffle()) == dict(enumerate(expected))


def test_a_null_is_nan_a_default_or_an_error_in_its_row(ops):
    pairs = pa.array([[1, 2], [None, 3], [4, 5]], pa.list_(pa.int64(), 2))
    columns = {"f": [1.0, None, 2.0], "s": [{"n": 1}, None, {"n": 3}], "pair": pairs}
    write_parquet("k", columns | {"ids": [[1], None, [None, 2]]})

    def read(name, **defaults):
        rows = ops.data.from_parquet("k", select=[name], defaults=defaults)
        return list(outcomes(iter(rows.map(lambda row: gd.ops_defs.nest.flatten(row)[0]))))

    assert str(read("f")) == "[1.0, nan, 2.0]"
    assert read("s") == [1, "INVALID_ARGUMENT", 3]
    assert read("s.n", s=-1) == [1, -1, 3]
    assert read("pair") == [[1, 2], "INVALID_ARGUMENT", [4, 5]]
    assert read("ids") == [[1], "INVALID_ARGUMENT", "INVALID_ARGUMENT"]
    assert read("ids", ids=[]) == [[1], [], "INVALID_ARGUMENT"]
    assert read("ids", ids=0) == [[1], [], [0, 2]]
    for rows in (whole := ops.data.from_parquet("k", select=["s"]), whole.global_shuffle()):
        with fails("INVALID_ARGUMENT", "k: row 1: column 's.n'.*defaults="):
            list(rows)
    with fails("INVALID_ARGUMENT", "the default of 's.n'"):
        read("s", s=0.5)


@pytest.mark.parametrize(
    "between",
    [
        lambda rows: rows,
        lambda rows: rows.shuffle(4).repeat(1).skip(0).prefetch(),
        lambda rows: rows.global_shuffle(1).batch(4),
        lambda rows: rows.filter(lambda row: row["n"] >= 0),
    ],
)
def test_it_reads_only_the_columns_that_a_map_uses(ops, between, monkeypatch):
    read, batches = set(), parquet.Footer.batches

    def noted(footer, group, leaves):
        for batch in batches(footer, group, leaves):
            read.update(batch.schema.names)
            yield batch

    monkeypatch.setattr(parquet.Footer, "batches", noted)
    picked = between(ops.data.from_parquet("t.parquet")).map(lambda row: row["n"] * 2)
    assert sorted(np.hstack(list(picked))) == list(range(0, 20, 2))
    assert read == {"n"}


def test_a_filter_and_a_cache_get_their_columns(ops):
    rows = ops.data.from_parquet("t.parquet", defaults={"bad": "-"})
    assert list(rows.filter(lambda x: ops.math.equal(x["bad"], "x")).map(lambda x: x["n"])) == [9]
    cached = rows.cache()
    assert list(cached.map(lambda x: x["n"])) == ROWS["n"]
    assert list(cached.map(lambda x: x["bad"]))[-2:] == [b"-", b"x"]


def test_files_must_agree_but_for_columns_of_nulls(ops):
    write_parquet("nulls", {"n": [10], "ids": [[]], "bad": [None]})
    both = ops.data.from_parquet(["nulls", "t.parquet"], defaults={"bad": "-"})
    assert listed(next(iter(both))) == {"n": 10, "ids": [], "bad": b"-"}
    write_parquet("other", {"n": [1.5], "ids": [[1]]})
    with fails("INVALID_ARGUMENT", r"other: wanted a column 'n' of int64\[\], found float64"):
        ops.data.from_parquet(["t.parquet", "other"])
    assert len(ops.data.from_parquet(["t.parquet", "other"], select=["ids"])) == 11
    with fails("INVALID_ARGUMENT", "did you mean 'ids'"):
        ops.data.from_parquet("t.parquet", select=["id"])


def parquet_numbers(ops, path="t.parquet"):
    return ops.data.from_parquet(path).map(lambda row: row["n"])


def array_numbers(ops, path="r"):
    specs = {"n": gd.Fixed(gd.int64)}
    return ops.data.from_array_records(path).map(lambda x: ops.io.parse_features(x, specs)["n"])


BOTH = pytest.mark.parametrize(
    ("numbers", "name"), [(parquet_numbers, "t.parquet"), (array_numbers, "r")]
)


def test_parquet_shards_by_row_group(ops):
    whole = parquet_numbers(ops)
    assert [list(whole.auto_shard(2, n)) for n in range(2)] == [[0, 1, 2, 6, 7, 8], [3, 4, 5, 9]]


@BOTH
def test_shares_of_few_files_are_even_stretches(ops, numbers, name):
    shares = [numbers(ops).auto_shard(6, index) for index in range(6)]
    assert [n for share in shares for n in share] == ROWS["n"]
    assert list(map(len, shares)) == [1, 2, 2, 1, 2, 2]
    assert list(pickle.loads(pickle.dumps(shares[1]))) == [1, 2]


@BOTH
def test_it_resumes_and_a_state_knows_its_files(ops, numbers, name):
    dataset = numbers(ops)
    assert_resumes(dataset.handle)
    next(iterator := iter(dataset))
    state = iterator.get_state()
    flip(name, 70)
    with pytest.raises(gd.errors.OpError, match="other contents"):
        iter(dataset).set_state(state)


@BOTH
def test_it_reads_by_url_and_from_folders(ops, numbers, name):
    memory = pytest.importorskip("fsspec").filesystem("memory")
    memory.pipe({f"/indexed/part-{n}": Path(name).read_bytes() for n in range(2)})
    try:
        dataset = numbers(ops, "memory://indexed")
        assert (len(dataset), list(dataset)) == (20, ROWS["n"] * 2)
        assert sorted(dataset.global_shuffle()) == sorted(ROWS["n"] * 2)
    finally:
        memory.rm("/indexed", recursive=True)


def test_a_remote_array_record_is_counted_without_a_copy(ops, monkeypatch):
    write_array_records("large", [np.random.default_rng(0).bytes(1 << 20)] * 2)
    memory = pytest.importorskip("fsspec").filesystem("memory")
    memory.pipe("/large", Path("large").read_bytes())
    monkeypatch.delattr("graphdsl.executor.formats.indexed.array_records.LocalCopy")
    assert len(ops.data.from_array_records("memory://large")) == 2
    memory.rm("/large")


def test_files_may_be_named_when_the_graph_runs(ops):
    names = ops.data.from_tensor_slices(["t.parquet"] * 2)
    rows = ops.data.from_parquet(names, select=["n"], like="t.parquet")
    assert [row["n"] for row in rows] == ROWS["n"] * 2
    assert list(ops.data.list_files("r").interleave(ops.data.from_array_records)) == RECORDS
    with fails("INVALID_ARGUMENT", "like="):
        ops.data.from_parquet(names)


def lint_codes(ops):
    graph = gd.Graph.from_bytes(ops.graph.to_bytes())
    found = check_data(graph, gd.check(graph), None).diagnostics
    return [(each.mistake.name, each.severity.name) for each in found]


@BOTH
def test_a_cut_or_changed_file_is_an_error_and_lint_finds_it(ops, numbers, name):
    dataset, content = numbers(ops), Path(name).read_bytes()
    assert "ERROR" not in dict(lint_codes(ops)).values()
    Path(name).write_bytes(content[:-9])
    assert lint_codes(ops) == [("damaged-file", "ERROR")]
    with fails("DATA_LOSS", f"{name}: .* cut or damaged"):
        list(dataset)
    write_parquet("t.parquet", {key: column[:9] for key, column in ROWS.items()})
    write_array_records("r", RECORDS[:9])
    assert lint_codes(ops) == [("damaged-file", "ERROR")]
    with fails("DATA_LOSS", "wanted 10 r.*found 9"):
        list(dataset)


def test_lint_warns_of_nulls_and_checks_the_features_of_array_records(ops):
    ops.data.from_parquet("t.parquet")
    assert [severity for _, severity in lint_codes(ops)] == ["WARNING"]
    records = ops.data.from_array_records("r")
    records.map(lambda x: ops.io.parse_features(x, {"m": gd.Fixed(gd.int64)}))
    assert sorted(severity for _, severity in lint_codes(ops)) == ["ERROR", "WARNING"]


def test_a_damaged_page_or_chunk_is_an_error(ops):
    write_parquet("k", {"n": range(100)}, write_page_checksum=True, compression="none")
    for numbers, name, offset in [(parquet_numbers, "k", 100), (array_numbers, "r", 110)]:
        flip(name, offset)
        for dataset in (numbers(ops, name), numbers(ops, name).global_shuffle()):
            with fails("DATA_LOSS", "cut or damaged"):
                list(dataset)


def test_a_file_of_another_format_is_named(ops, capsys):
    for name, reader in [("r", "from_array_records"), ("t.parquet", "from_parquet")]:
        for compression in (None, ""):
            with pytest.raises(gd.errors.OpError, match=reader):
                list(ops.data.from_tfrecords(name, compression_type=compression))
    with pytest.raises(gd.errors.OpError, match="from_array_records"):
        ops.data.from_parquet("r")
    with pytest.raises(gd.errors.OpError, match="from_parquet"):
        ops.data.from_array_records("t.parquet")
    assert main(["records", "verify", "r"]) == 0
    assert "10 good records" in capsys.readouterr().out
    assert gd.infer_features("r") == {"n": gd.Fixed(gd.int64)}


def test_rows_past_the_room_in_memory_are_shuffled_from_disk(ops, monkeypatch):
    monkeypatch.setattr(parquet, "_KEPT_BYTES", 100)
    rows = ops.data.from_parquet("t.parquet", select=["n", "ids"]).global_shuffle(1)
    assert {row["n"]: row["ids"].tolist() for row in rows} == dict(enumerate(ROWS["ids"]))


def test_a_data_frame_is_a_dict_of_its_columns(ops):
    pd = pytest.importorskip("pandas")
    frame = pd.DataFrame({"word": ["a", "b"], "x": [1.5, None], 7: [1, 2]}, index=[5, 3])
    rows, numbers, words = zip(
        *ops.data.from_tensor_slices((frame, frame[7], frame["word"])), strict=True
    )
    assert str(listed(rows[1])) == "{'word': b'b', 'x': nan, '7': 2}"
    assert (numbers, words) == ((1, 2), (b"a", b"b"))
    with fails("INVALID_ARGUMENT", "row 1: column 'word'.*null"):
        ops.data.from_tensor_slices(pd.DataFrame({"word": ["a", None]}))
    with fails("INVALID_ARGUMENT", "one type"):
        ops.data.from_tensor_slices(pd.DataFrame({"word": ["a", 1]}))


@pytest.mark.parametrize("default", [0, -1])
def test_one_default_for_all_columns_is_refused(ops, tmp_path, default):
    pytest.importorskip("pyarrow.parquet").write_table(pa.table({"a": [1]}), tmp_path / "a")
    with fails("INVALID_ARGUMENT", "defaults must be a dict"):
        ops.data.from_parquet(tmp_path / "a", defaults=default)
