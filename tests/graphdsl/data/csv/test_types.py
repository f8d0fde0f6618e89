"""The dtypes that from_csv infers, and what becomes of cells that do not fit them."""

import math

import pytest

import graphdsl as gd
from graphdsl.data.csv import layout
from tests.peer import TensorFlowSession, assert_same
from tests.saved_files import saved, until_error
from tests.support import fails, plain

pytestmark = pytest.mark.filterwarnings("error::UserWarning")

SAMPLED_ROWS = 64


@pytest.fixture
def column(ops, tmp_path, monkeypatch):
    """A dataset of these cells, of which only the first `SAMPLED_ROWS` tell the dtype."""
    monkeypatch.setattr(layout, "SAMPLE_BYTES", 1)

    def column(cells, delimiter="\t", **options):
        text = "".join(f"x{delimiter}{cell}\n" for cell in ["a", *cells]).replace("x", "k", 1)
        return ops.data.from_csv(saved(tmp_path, text), **options).map(lambda row: row["a"])

    return column


@pytest.mark.parametrize(
    ("cells", "options", "dtype", "expected"),
    [
        (["1", " -2 ", "+3", "0"], {}, gd.int64, [1, -2, 3, 0]),
        ([2**63 - 1], {}, gd.int64, [2**63 - 1]),
        (["1", "0.1", "1e3", "-inf"], {}, gd.float64, [1, 0.1, 1000, -math.inf]),
        (["1", ""], {"defaults": {"a": -1}}, gd.int64, [1, -1]),
        (["1", ""], {"defaults": {"a": 0.5}}, gd.float64, [1, 0.5]),
        (["1", "NA"], {"na_value": "NA", "defaults": {"a": 0}}, gd.int64, [1, 0]),
        (["1", "NA", "-9"], {"na_value": "-9", "defaults": {"a": 0}}, gd.int64, [1, 0, 0]),
        (["x", "", "NA"], {}, gd.string, [b"x", b"", b"NA"]),
        (["x", "", "-"], {"na_value": "-", "defaults": {"a": "?"}}, gd.string, [b"x", b"?", b"?"]),
        ([" x "], {"strip": True}, gd.string, [b"x"]),
        (["60614", "02134"], {}, gd.string, [b"60614", b"02134"]),
        (["0x1F"], {}, gd.string, [b"0x1F"]),
        (["12e3456"], {}, gd.string, [b"12e3456"]),
        ([2**63], {}, gd.string, [b"%d" % 2**63]),
        ([2**53 + 1, ""], {}, gd.string, [b"%d" % (2**53 + 1), b""]),
        (["007"], {"types": {"a": gd.int32}}, gd.int32, [7]),
        (["1,234,567", "-12"], {"thousands": ","}, gd.int64, [1234567, -12]),
        (["-1.234,5", ",5"], {"decimal": ",", "thousands": "."}, gd.float64, [-1234.5, 0.5]),
        (["1\u00a0234,5"], {"decimal": ",", "thousands": "\u00a0"}, gd.float64, [1234.5]),
    ],
)
def test_a_column_gets_a_dtype_that_loses_nothing(column, cells, options, dtype, expected):
    values = column(cells, **options)
    assert (values.element_spec.dtype, plain(list(values))) == (dtype, expected)


def test_an_empty_cell_among_integers_is_nan(column):
    assert str(plain(list(column(["1", ""])))) == "[1.0, nan]"


@pytest.mark.parametrize(
    ("usual", "late", "options", "message"),
    [
        ("1", "2.5", {}, "wanted int64, as in the first rows, found '2.5'; pass .*gd.float64"),
        ("1", "", {}, "found no value; pass defaults={'a': ...}"),
        ("1", "NA", {}, "found no value"),
        ("1", "void", {}, "pass na_value='void'"),
        ("1", "007", {}, "gd.string} to keep it as it is written"),
        ("1", 2**63, {}, "gd.string"),
        ("1", 2**31, {"types": {"a": gd.int32}}, "gd.int64"),
        ("1.5", "007", {}, "gd.string"),
        ("1.5", 2**53 + 1, {}, "gd.string"),
        ("1.5", "0x10", {}, "gd.string"),
        ("1.5", "1e999", {}, "gd.string"),
        ("1.5", "1,5", {}, "decimal and thousands"),
        ("1,5", "1.5", {"decimal": ","}, "decimal and thousands"),
        *[("1", late, {"thousands": ","}, "found") for late in ("1,23", "1234,567", "0,123", ",1")],
    ],
)
def test_a_late_cell_that_does_not_fit_is_an_error(column, usual, late, options, message):
    values = column([*[usual] * SAMPLED_ROWS, late, usual], **options)
    found, error = until_error(lambda: values)
    assert len(found) == SAMPLED_ROWS
    with fails("INVALID_ARGUMENT", f"row {SAMPLED_ROWS + 2}, column 'a': .*{message}"):
        raise error
    assert len(list(values.ignore_errors())) == SAMPLED_ROWS + 1


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        (["$5", "$6.50"], "row 2, .* is no plain number"),
        (["1", "2", "3", "#DIV/0!"], "row 5, .* is no plain number"),
        (["0", "1", "0", "Total"], "row 5, .*row of totals"),
        (["fare", "1"], "row 2, .* stands above numbers.*skip_rows=1"),
        (["1 234,5"], "pass decimal=',', thousands=' '"),
        (["1,5"], "pass decimal=','"),
        (["1,234"], "pass decimal=',' or thousands=',' as the file means it"),
        (["1.234,5"], "pass decimal=',', thousands='.'"),
    ],
)
def test_cells_that_could_mean_two_things_are_refused(column, cells, message):
    with fails("INVALID_ARGUMENT", message):
        column(cells)
    assert column(cells, types={"a": gd.string}).element_spec.dtype is gd.string


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["1,5", "1,250", "NA"], "[1.5, 1.25, nan]"),
        (["1.234,5", "1.250"], "[1234.5, 1250.0]"),
        (["1.5", "1.250", " n/a", "-"], "[1.5, 1.25, nan, nan]"),
        (["01.02.2024"], "[b'01.02.2024']"),
    ],
)
def test_between_semicolons_the_cells_tell_the_decimal_mark(column, cells, expected):
    assert str(plain(list(column(cells, ";")))) == expected


@pytest.mark.parametrize("cell", ["1.250", "1,250"])
@pytest.mark.parametrize("types", [{}, {"a": gd.float32}])
def test_a_mark_that_may_group_thousands_must_be_stated(column, cell, types):
    with fails("INVALID_ARGUMENT", "row 3, .*thousands"):
        column(["12", cell], ";", types=types)
    assert plain(list(column([cell], ";", decimal=cell[1]))) == [1.25]


@pytest.mark.peer
@pytest.mark.filterwarnings("default")
@pytest.mark.parametrize("select", [None, ["name", "id"]])
def test_tensorflow_reads_a_clean_file_alike(ops, tmp_path, select):
    pytest.importorskip("tensorflow")
    path = saved(tmp_path, 'id;fare;name\r\n1;0.1;"a;\n""b"""\r\n2;NA;\r\n3;;é\r\n')
    rows = ops.data.from_csv([path, path], select=select, na_value="NA").batch(9)
    [ours], [theirs] = rows, TensorFlowSession(ops.graph).elements(rows)
    assert len(ours["id"]) == 6
    assert_same(ours, theirs)


@pytest.mark.parametrize("is_sampled", [True, False])
def test_one_dtype_serves_for_all_columns(ops, tmp_path, is_sampled):
    path = str(saved(tmp_path, "a,b,c\n1,2.5,x\n"))
    files = path if is_sampled else ops.strings.strip(ops.constant(path))
    options = {"columns": ["a", "b", "c"], "header": True, "select": ["a", "b"]}
    rows = ops.data.from_csv(files, types=gd.float32, **options)
    assert [each.dtype for each in rows.element_spec.values()] == [gd.float32] * 2
    assert plain(list(rows)) == [{"a": 1.0, "b": 2.5}]
