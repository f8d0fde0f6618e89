"""Settles the options of `from_csv` against its files, as the inputs and attrs of one node."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from graphdsl.data.csv import layout
from graphdsl.data.csv.layout import Sample
from graphdsl.data.csv.types import Cell, infer_type, is_number
from graphdsl.executor.formats.common.detection import expect_intact, is_pipe
from graphdsl.executor.formats.csv.sheet_cells import CellForm
from graphdsl.executor.formats.csv.sheet_reader import Dialect, SheetForm, column_names, is_unnamed
from graphdsl.ops_defs.dtypes import FLOAT32, FLOAT64, INT32, INT64, STRING, DType, as_dtype
from graphdsl.ops_defs.errors import InvalidArgumentError, OpError, quote
from graphdsl.ops_defs.tensors import Tensor, from_python, to_bytes

# What an empty cell becomes, unless the user says. No integer can stand for one.
_EMPTY_CELLS: dict[DType[Any], list[Any]] = {
    STRING: [b""],
    INT32: [],
    INT64: [],
    FLOAT32: [np.nan],
    FLOAT64: [np.nan],
}


class CsvOptions(NamedTuple):
    """The keywords of `from_csv`."""

    columns: Sequence[str] | None
    types: Mapping[str, DType[Any]]
    defaults: Mapping[str, Any]
    select: Sequence[str] | None
    delimiter: str | None
    header: bool | None
    skip_rows: int
    na_value: str
    decimal: str | None
    thousands: str
    strip: bool | None
    encoding: str | None
    use_quote_delim: bool


class CsvPlan(NamedTuple):
    """`names` are those of the node's components. `inputs` follow its buffer size."""

    names: list[str]
    inputs: list[Any]
    attrs: dict[str, Any]
    doubts: list[str]


def plan_csv(files: Sequence[tuple[bytes, bytes]], options: CsvOptions) -> CsvPlan:
    """`files` are paths with their compressions: none, if they are not known until the run."""
    _check_options(options)
    sampled = files[: layout.SAMPLE_FILES]
    if any(is_pipe(path) for path, _ in sampled):
        sampled = []
    try:
        return _plan(sampled, options)
    except InvalidArgumentError:
        for file in sampled:
            expect_intact(*file)
        raise


def _plan(files: Sequence[tuple[bytes, bytes]], options: CsvOptions) -> CsvPlan:
    quotes = options.use_quote_delim
    dialect = Dialect(to_bytes(options.delimiter or ","), quotes)
    sheet = SheetForm(dialect, options.encoding, options.skip_rows)
    if files:
        if options.delimiter is None:
            sheet = sheet._replace(dialect=Dialect(layout.find_delimiter(files[0], sheet), quotes))
        has_header = _has_header(layout.first_rows(files[0], sheet), options)
        samples = layout.read_samples(files, sheet, has_header, options.columns or ())
    else:
        has_header = options.columns is None if options.header is None else options.header
        samples = [_stated_sample(options)]
    first, delimiter = samples[0], sheet.dialect.delimiter
    form = CellForm(
        to_bytes(options.na_value),
        to_bytes(options.decimal or "."),
        to_bytes(options.thousands),
        _is_padded(first) if options.strip is None else options.strip,
    )
    places = _places(first, options)
    # Where commas do not divide the cells, numbers may well be written the continental way.
    points_may_group = options.decimal is None and delimiter == b";"
    inferred = {
        name: infer_type(name, cells, form, options.defaults.get(name), points_may_group)
        for name, cells in _cells_by_name(samples, list(places), options).items()
        if name not in options.types
    }
    dtypes = {**options.types, **{name: each.dtype for name, each in inferred.items()}}
    defaults = [_default(name, dtypes[name], options.defaults.get(name)) for name in places]
    left_out = np.array(sorted(set(range(len(first.names))) - set(places.values())), np.int64)
    names_all = options.columns is not None or not has_header
    attrs = {
        "_graphdsl_wanted": tuple(map(to_bytes, places)),
        "_graphdsl_columns": tuple(map(to_bytes, first.names)) if names_all else None,
        "_graphdsl_selects": options.select is not None,
        "_graphdsl_inferred": tuple(map(to_bytes, inferred)),
        "_graphdsl_encoding": to_bytes(options.encoding or ""),
        "_graphdsl_skip_rows": int(options.skip_rows),
        "_graphdsl_decimal": form.decimal if form.decimal != b"." else None,
        "_graphdsl_thousands": form.thousands,
        "_graphdsl_strip": form.strip,
    }
    return CsvPlan(
        list(places),
        [has_header, delimiter, quotes, form.na_value, np.empty(0, np.int64), defaults, left_out],
        {name: value for name, value in attrs.items() if value},
        [each.doubt for each in inferred.values() if each.doubt],
    )


def _cells_by_name(
    samples: Sequence[Sample], wanted: Sequence[str], options: CsvOptions
) -> dict[str, list[Cell]]:
    """The distinct cells of each wanted column, each with the first row that has it."""
    found: dict[str, dict[bytes, layout.Row]] = {name: {} for name in wanted}
    for sample in samples:
        places = sample.places_of(wanted, options.select is not None)
        for rows_by_cell, place in zip(found.values(), places, strict=True):
            for row in sample.rows:
                rows_by_cell.setdefault(row.cells[place].strip(), row)
    return {name: list(map(Cell._make, cells.items())) for name, cells in found.items()}


def _check_options(options: CsvOptions) -> None:
    def expect(name: str, is_right: bool, wanted: str) -> None:
        if not is_right:
            found = getattr(options, name)
            raise InvalidArgumentError(f"{name} must be {wanted}, but is {found!r:.80}")

    for name in ("columns", "select"):
        if (names := getattr(options, name)) is not None:
            is_list = isinstance(names, (list, tuple)) and len(names) > 0
            expect(
                name, is_list and all(isinstance(each, str) for each in names), "a list of names"
            )
    for name in ("types", "defaults"):
        expect(name, isinstance(getattr(options, name), Mapping), "a dict by column name")
    for name in ("na_value", "thousands"):
        expect(name, isinstance(getattr(options, name), (str, bytes)), "one string")
    is_count = isinstance(options.skip_rows, (int, np.integer)) and options.skip_rows >= 0
    expect("skip_rows", is_count, "a count of rows")
    expect("header", options.header is None or isinstance(options.header, bool), "True or False")
    expect("decimal", options.decimal in (None, ".", ","), "'.' or ','")
    expect("thousands", options.thousands != (options.decimal or "."), "another mark than decimal")
    is_byte = isinstance(options.delimiter, (str, bytes)) and len(to_bytes(options.delimiter)) == 1
    expect("delimiter", options.delimiter is None or is_byte, "one ASCII character")


def _stated_sample(options: CsvOptions) -> Sample:
    names = list(options.columns or options.types)
    if not names or any(name not in options.types for name in options.select or names):
        raise InvalidArgumentError(
            "the files cannot be sampled before the graph runs; "
            "pass types, with a dtype for each wanted column in the files' order"
        )
    return Sample(names, None, [])


def _has_header(rows: Sequence[layout.Row], options: CsvOptions) -> bool:
    if options.columns is not None:
        if rows and not any(len(row.cells) == len(options.columns) for row in rows):
            raise InvalidArgumentError(
                f"{rows[0]}: columns names {len(options.columns)} cells, "
                f"found {len(rows[0].cells)}; "
                "name every column, and choose among them with select"
            )
        is_named = bool(rows) and column_names(rows[0].cells) == list(options.columns)
        return is_named if options.header is None else options.header
    layout.expect_no_title(rows)
    if options.header is None:
        _expect_names(rows)
    return options.header is not False


def _expect_names(rows: Sequence[layout.Row]) -> None:
    """Refuses a first row that has a number above each column of numbers."""
    fitting = [row.cells for row in rows if len(row.cells) == len(rows[0].cells)]
    tops = [
        top.strip()
        for top, *cells in zip(*fitting, strict=True)
        if any(cells) and all(map(is_number, cells))
    ]
    if any(tops) and all(map(is_number, tops)):
        raise InvalidArgumentError(
            f"{rows[0]}: wanted the names of the columns, found numbers such as "
            f"{quote(max(tops))}; pass columns=[...] if the file has no header, "
            "or header=True if these are the names"
        )


def _is_padded(sample: Sample) -> bool:
    """Whether spaces lay the cells out, rather than belong to them."""

    def is_padded(row: layout.Row) -> bool:
        return any(cell != cell.strip() for cell in row.cells)

    if sample.header is not None and is_padded(sample.header):
        return any(map(is_padded, sample.rows))
    later = (cell for row in sample.rows for cell in row.cells[1:])
    return all(cell[:1] in (b" ", b"") for cell in later) and any(
        len(row.cells) > 1 and row.cells[1].startswith(b" ") for row in sample.rows
    )


def _places(sample: Sample, options: CsvOptions) -> dict[str, int]:
    """The wanted columns, in the files' order. One with no name and no value is none."""

    def is_void(place: int) -> bool:
        if sample.header is None or options.columns or not is_unnamed(sample.names, place):
            return False
        return not any(row.cells[place].strip() for row in sample.rows)

    wanted = options.select or [n for place, n in enumerate(sample.names) if not is_void(place)]
    sample.places_of([str(name) for name in (*options.types, *options.defaults)], selects=True)
    places = zip(wanted, sample.places_of(wanted, selects=True), strict=True)
    return dict(sorted(places, key=lambda pair: pair[1]))


def _default(name: str, dtype: DType[Any], default: Any) -> Tensor:
    if (dtype := as_dtype(dtype)) not in _EMPTY_CELLS:
        raise InvalidArgumentError(
            f"types[{name!r}] must be string, int32, int64, float32 or float64, but is {dtype}; "
            "convert the column in a map"
        )
    try:
        return from_python(_EMPTY_CELLS[dtype] if default is None else [default], dtype)
    except OpError as error:
        raise InvalidArgumentError(
            f"defaults[{name!r}] does not fit the column's dtype, {dtype}: {error.message}"
        ) from None
