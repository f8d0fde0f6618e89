"""from_csv on files as people and spreadsheets save them."""

import csv
import gzip
import io
import pickle

import pytest
from hypothesis import given
from hypothesis import strategies as st

import graphdsl as gd
from graphdsl.executor.formats.csv.sheet_reader import SheetReader
from tests.executor.formats.support import quick
from tests.saved_files import STORED, saved, until_error
from tests.support import assert_resumes, elements, fails, outcomes, plain

pytestmark = pytest.mark.filterwarnings("error::UserWarning")

CLEAN = 'id,name,fare\n1,Café,2.5\n2,"a ""b""\nc",-1\n'
ROWS = [
    {"id": 1, "name": "Café".encode(), "fare": 2.5},
    {"id": 2, "name": b'a "b"\nc', "fare": -1.0},
]
HEADER, BODY = CLEAN.split("\n", 1)
QUOTED = '"id","name","fare"\n"1","Café","2.5"\n"","",""\n"2","a ""b""\nc","-1"\n'


@pytest.fixture
def read(ops, tmp_path):
    def read(*contents, **options):
        paths = [saved(tmp_path, each, f"part é [{n}].csv") for n, each in enumerate(contents)]
        return ops.data.from_csv(paths, **options)

    return read


@pytest.mark.parametrize("store", STORED.values(), ids=STORED)
def test_any_way_to_store_the_text(read, any_chunks, store):
    assert plain(list(read(store(CLEAN)))) == ROWS


@pytest.mark.parametrize(
    ("content", "options"),
    [
        pytest.param(CLEAN.replace(",", ";"), {}, id="semicolons"),
        pytest.param(CLEAN.replace(",", "\t"), {}, id="tabs"),
        pytest.param(CLEAN.replace(",", "|"), {}, id="bars"),
        pytest.param("sep=:\n" + CLEAN.replace(",", ":"), {}, id="sep-line"),
        pytest.param(f"\n,,\n{HEADER}\n \n{BODY},,\n\n", {}, id="blank-rows"),
        pytest.param(f"\ufeff\ufeff{CLEAN}\x1a", {}, id="two-marks-and-a-dos-end"),
        pytest.param(QUOTED, {}, id="all-quoted"),
        pytest.param(f" id , name,fare \n{BODY}", {}, id="spaces-around-names"),
        pytest.param('id, name, fare\n1, Café, 2.5\n2,"a ""b""\nc", -1\n', {}, id="spaces"),
        pytest.param('id,name,fare,\n1,Café,2.5,\n2,"a ""b""\nc",-1\n', {}, id="void-column"),
        pytest.param(CLEAN.replace("2.5", "2.5,,"), {}, id="trailing-delimiters"),
        pytest.param(CLEAN.replace("2.5\n", f"2.5\n\ufeff{HEADER}\n"), {}, id="joined-files"),
        pytest.param(gzip.compress(CLEAN[:20].encode()) + gzip.compress(CLEAN[20:].encode()), {}),
        pytest.param(f'Rides "2024\n\n{CLEAN}', {"skip_rows": 1}, id="title"),
        pytest.param(CLEAN.replace(",", ";").replace(".", ","), {"decimal": ","}, id="decimal"),
        pytest.param(CLEAN.replace(",", ";").replace(".", ","), {}, id="decimal-comma"),
        pytest.param(f"Rides\n{CLEAN}", {}, id="bare-title"),
        pytest.param(f"Rides,,\nMade by:,me,\n,,\n{CLEAN}".replace("me,\n", "me\n"), {}),
        pytest.param("# a, b, c\n" * 9 + "# d\n" * 9 + CLEAN, {}, id="comments"),
        pytest.param("Rides, May\n" + CLEAN.replace(",", ";"), {}, id="title-with-a-comma"),
        pytest.param("Rides\n" + "\n" * 10_000 + CLEAN, {}, id="many-blank-lines"),
        pytest.param(CLEAN.encode("cp1252"), {"encoding": "cp1252"}, id="cp1252"),
        pytest.param(BODY, {"columns": ["id", "name", "fare"]}, id="no-header"),
        pytest.param(CLEAN, {"columns": ["id", "name", "fare"]}, id="header-and-columns"),
        pytest.param(f"x,x,x\n{BODY}", {"columns": ["id", "name", "fare"], "header": True}),
    ],
    ids=lambda _: "",
)
def test_everyday_files_give_the_clean_result(read, content, options):
    assert plain(list(read(content, **options))) == ROWS


@pytest.mark.parametrize(
    ("content", "options", "message"),
    [
        ("name\nAsh, Jo\nElm, Al\n", {}, "row 1: .*'name'; if that is a title, pass skip_rows=1"),
        ("a,b\nr1,x,1\nr2,y,2\n", {}, "too few names"),
        (f"Title\n{BODY}", {}, "too few names"),
        ("Id,Name,x\na,b,c\n", {"columns": ["id", "name", "fare"]}, "header=True or header=False"),
        (f"{HEADER}\n,,-\n{BODY}", {}, "row 2 holds only dashes"),
        (CLEAN, {"encoding": 8}, "wanted an encoding"),
        (BODY, {}, "row 1: wanted the names of the columns.*pass columns="),
        (CLEAN.encode("cp1252"), {}, "line 2: .*encoding='cp1252'"),
        (CLEAN.encode("utf-16-le"), {}, "encoding='utf-16-le'"),
        (b"PK\x03\x04\x14\0", {}, "workbook"),
        ("", {}, "wanted a header, found no row"),
        ("a,b,a\nx,y,z\n", {}, "2 columns are named 'a'"),
        (CLEAN, {"select": ["nmae"]}, "did you mean 'name'"),
        (CLEAN, {"types": {"Fare": gd.float32}}, "did you mean 'fare'"),
        (CLEAN, {"columns": ["a", "b"]}, "columns names 2 cells, found 3"),
        (CLEAN, {"types": {"id": gd.bool}}, "must be string, int32"),
        (CLEAN, {"types": {"id": gd.int64}, "defaults": {"id": "x"}}, "does not fit"),
        (CLEAN, {"select": "id"}, "a list of names"),
        (CLEAN, {"delimiter": ", "}, "one ASCII character"),
        (CLEAN, {"thousands": "."}, "another mark than decimal"),
    ],
    ids=lambda _: "",
)
def test_a_doubtful_file_is_refused_on_the_line_that_names_it(ops, read, content, options, message):
    with fails("INVALID_ARGUMENT", message) as caught:
        read(content, **options)
    assert caught.value.source.startswith(__file__)
    assert not ops.graph.nodes


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ("3,x", "row 4: wanted 3 cells, found 2"),
        ("3,x,y,1", "row 4: wanted 3 cells, found 4 .*quote a cell"),
        ('3,"x,1', "row 4: the quotes .* do not pair up"),
    ],
)
@pytest.mark.parametrize("select", [None, ["id"]])
def test_a_bad_row_comes_after_the_good_ones(read, row, message, select):
    rows = iter(read(f"{CLEAN}{row}\n", select=select))
    assert [next(rows)["id"], next(rows)["id"]] == [1, 2]
    with fails("INVALID_ARGUMENT", message):
        next(rows)


def test_columns_are_found_by_name_in_each_file(read):
    rows = read(CLEAN, gzip.compress(b"fare,id,name\n3,4,x\n"), f"{HEADER}\n")
    assert plain(list(rows)) == [*ROWS, {"id": 4, "name": b"x", "fare": 3.0}]


@pytest.mark.parametrize(
    ("other", "message"),
    [
        ("id,name\n3,x\n", "wanted a column 'fare', found 'id', 'name'"),
        ("id,name,fare,tip\n3,x,1,1\n", "found a column 'tip' that the first file lacks"),
    ],
)
def test_a_file_with_other_columns_is_named(read, other, message):
    with fails("INVALID_ARGUMENT", rf"\[1\].csv: row 1: {message}"):
        read(CLEAN, other)
    found, error = until_error(lambda: read(*[CLEAN] * 8, other))  # past the sampled files
    assert found == ROWS * 8
    assert f"[8].csv: {message}" in error.message
    assert plain(list(read(CLEAN, other, select=["id"]))) == [{"id": 1}, {"id": 2}, {"id": 3}]


def test_a_late_value_in_a_nameless_column_is_not_lost(read):
    found, error = until_error(lambda: read("a,b,\n" + f"1,{'x' * 999},\n" * 400 + "2,x,note\n"))
    assert len(found) == 400
    assert "row 402: found 'note' in column 3, which has no name" in error.message


def test_nameless_columns_are_called_by_their_place(read):
    assert plain(list(read(",a\n0,x\n"))) == [{"column_1": 0, "a": b"x"}]
    assert plain(list(read("0,x\n", header=False))) == [{"column_1": 0, "column_2": b"x"}]


def test_text_that_equals_the_header_stays(read):
    assert plain(list(read("word\nword\n"))) == [{"word": b"word"}]
    with fails("INVALID_ARGUMENT", "row 3 repeats the header"):
        list(read("a,b\nx,y\na,b\n"))


def test_a_title_above_text_alone(read):
    assert plain(list(read("People\n\na,b\nx,y\n"))) == [{"a": b"x", "b": b"y"}]


@pytest.mark.parametrize("count", [1, 8])  # the others lie within the sample, or past it
def test_each_file_is_asked_for_its_own_header(read, count):
    turned = 'fare,id,name\n2.5,1,Café\n-1,2,"a ""b""\nc"\n'
    titled = [f"May\n{turned}", f"June\n# notes\n\n{CLEAN}"]
    assert plain(list(read(*[CLEAN] * count, *titled))) == ROWS * (count + 2)
    for first in (CLEAN, BODY):
        rows = read(*[first] * count, BODY, turned, CLEAN, *titled, columns=HEADER.split(","))
        assert plain(list(rows)) == ROWS * (count + 5)


@pytest.mark.parametrize(("other", "message"), [("y,x\n4,3\n", "order"), ("3,4\n5,6\n", "numbers")])
def test_columns_do_not_replace_another_kind_of_first_row(read, other, message):
    with fails("INVALID_ARGUMENT", rf"\[1\].csv: row 1: .*{message}"):
        read("x,y\n1,2\n", other, columns=["a", "b"], header=True)


@pytest.mark.parametrize("select", [None, ["id"]])
def test_quotes_that_may_join_rows_must_be_settled(read, select):
    text = 'id\ttext\tn\n0\ta\t1\n1\t"b\t1\n2\tc\t1\n3\td"\t1\n'
    found, error = until_error(lambda: read(text, select=select))
    assert len(found) == 1
    assert "row 3: a quote" in error.message
    for quotes, ids in ((False, [0, 1, 2, 3]), (True, [0, 1])):
        assert [row["id"] for row in read(text, select=select, use_quote_delim=quotes)] == ids
    assert len(list(read('id,text\n1,"a\nb, c"\n', select=select))) == 1


@pytest.mark.parametrize("label", ["Total", '"Grand total:"', ""])
def test_a_last_row_that_sums_the_others_is_no_data(read, any_chunks, label):
    text = "name,fare\na,0.1\nTotal,0.2\nc,\nd,4\n"
    rows = read(f"{text}{label},4.3\n\n", defaults={"fare": 0.0})
    found, error = until_error(lambda: rows)
    assert len(found) == 4
    assert "row 6 holds the totals" in error.message
    assert_resumes(rows.handle)
    assert len(list(read(f"{text}{label},4.4\n"))) == 5


def test_blank_lines_are_passed_in_blocks(read, monkeypatch):
    calls, read_rows = [], SheetReader.read
    monkeypatch.setattr(SheetReader, "read", lambda *a: calls.append(a) or read_rows(*a))
    assert plain(list(read("\n" * 10_000 + CLEAN))) == ROWS
    assert len(calls) < 100


def test_paths_that_are_known_only_in_the_run(ops, tmp_path):
    saved(tmp_path, STORED["utf-16"](CLEAN), "a.csv")
    saved(tmp_path, gzip.compress(CLEAN.encode()), "b.csv")
    paths = ops.data.list_files(tmp_path / "*.csv")
    with fails("INVALID_ARGUMENT", "pass types"):
        ops.data.from_csv(paths)
    types = {"id": gd.int32, "name": gd.string, "fare": gd.float32}
    assert plain(list(ops.data.from_csv(paths, types=types))) == ROWS * 2


@pytest.mark.parametrize("store", ["bom", "cr", "utf-16"])
def test_it_pickles_and_resumes(read, store):
    rows = read(STORED[store](f"{CLEAN}\n3,x\n{BODY}"), "fare,id,name\n3,4,x\n")
    expected = [*ROWS, "INVALID_ARGUMENT", *ROWS, {"id": 4, "name": b"x", "fare": 3.0}]
    assert list(outcomes(iter(pickle.loads(pickle.dumps(rows))))) == expected
    assert_resumes(rows.handle)


def test_naming_the_columns_costs_no_loop_over_the_rows(read, capsys):
    read(CLEAN).explain()
    assert "runs on whole blocks" in capsys.readouterr().out


CELLS = st.text('ab ,;"\né', max_size=4).map(lambda text: f"x{text}x")


@quick
@given(
    st.lists(st.tuples(CELLS, st.integers(-(2**63), 2**63 - 1), st.floats(allow_nan=False))),
    st.sampled_from(",;\t"),
    st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
)
def test_it_reads_what_the_csv_module_writes(tmp_path, rows, delimiter, quoting):
    text = io.StringIO()
    csv.writer(text, delimiter=delimiter, quoting=quoting).writerows([("a", "b", "c"), *rows])
    dataset = gd.Ops().data.from_csv(saved(tmp_path, text.getvalue()), decimal=".")
    assert elements(dataset.handle) == [(a.encode(), b, c) for a, b, c in rows]
