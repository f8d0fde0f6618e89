"""Settles the options of `from_csv` against its files, as the inputs and attrs of one node."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from graphdsl.data.csv import layout
from graphdsl.data.csv.layout import Sample
from graphdsl.data.csv.types import Cell, infer_type, with_decimal_mark
from graphdsl.executor.formats.common.detection import expect_intact, is_pipe
from graphdsl.executor.formats.csv.sheet_cells import CellForm
from graphdsl.executor.formats.csv.sheet_layout import Heading
from graphdsl.executor.formats.csv.sheet_reader import Row, SheetForm, is_unnamed
from graphdsl.executor.formats.csv.sheet_rows import places_of
from graphdsl.ops_defs.dtypes import FLOAT32, FLOAT64, INT32, INT64, STRING, DType, as_dtype
from graphdsl.ops_defs.errors import InvalidArgumentError, OpError
from graphdsl.ops_defs.tensors import Tensor, from_python, to_bytes

# What an empty cell becomes, unless the user says. No integer can stand for one.
_EMPTY_CELLS = {STRING: b"", INT32: None, INT64: None, FLOAT32: np.nan, FLOAT64: np.nan}


class CsvOptions(NamedTuple):
    """The keywords of `from_csv`. A dtype for all columns is `common_type`, and not in `types`."""

    columns: Sequence[str] | None
    types: Mapping[str, DType[Any]]
    common_type: DType[Any] | None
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
    use_quote_delim: bool | None


class CsvPlan(NamedTuple):
    """`names` are those of the node's components. `inputs` follow its buffer size."""

    names: list[str]
    inputs: list[Any]
    attrs: dict[str, Any]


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
    quotes = options.use_quote_delim is None or options.use_quote_delim
    stated = to_bytes(options.delimiter or ",")
    sheet = SheetForm(stated, quotes, options.encoding, options.skip_rows)
    if files and options.delimiter is None:
        sheet = sheet._replace(delimiter=layout.find_delimiter(files[0], sheet))
    names = options.columns or ()
    is_optional = bool(names) and options.header is None
    heading = Heading(not names if options.header is None else options.header, names, is_optional)
    samples = layout.read_samples(files, sheet, heading, options.header)
    first, delimiter = samples[0] if files else _stated_sample(options), sheet.delimiter
    has_header = first.header is not None if files else heading.has_header
    form = CellForm(
        to_bytes(options.na_value),
        to_bytes(options.decimal or "."),
        to_bytes(options.thousands),
        _is_padded(first) if options.strip is None else options.strip,
    )
    top = {cell.strip() for row in first.rows[:1] for cell in row.cells}
    if has_header and top == {b"", b"-"} and form.na_value != b"-":
        raise InvalidArgumentError(
            f"{first.rows[0]} holds only dashes; remove it if it is a row of units, "
            "or pass na_value='-' if it is data"
        )
    places = _places(first, options)
    if options.common_type is not None:
        options = options._replace(types=dict.fromkeys(places, options.common_type))
    columns = _cells_by_name(samples, list(places), options)
    if options.decimal is None and delimiter == b";" and form.thousands != b",":
        texts = {name for name, dtype in options.types.items() if as_dtype(dtype) is STRING}
        form = with_decimal_mark((columns[name] for name in columns if name not in texts), form)
    inferred = {
        name: infer_type(cells, form, options.defaults.get(name))
        for name, cells in columns.items()
        if name not in options.types
    }
    dtypes = {**options.types, **inferred}
    defaults = [_default(name, dtypes[name], options.defaults.get(name)) for name in places]
    left_out = np.array(sorted(set(range(len(first.names))) - set(places.values())), np.int64)
    names_all = options.columns is not None or not has_header
    attrs = {
        "_graphdsl_wanted": tuple(map(to_bytes, places)),
        "_graphdsl_columns": tuple(map(to_bytes, names or first.names)) if names_all else None,
        "_graphdsl_selects": options.select is not None,
        "_graphdsl_inferred": tuple(map(to_bytes, inferred)),
        "_graphdsl_encoding": to_bytes(options.encoding or ""),
        "_graphdsl_skip_rows": int(options.skip_rows),
        "_graphdsl_decimal": form.decimal if form.decimal != b"." else None,
        "_graphdsl_thousands": form.thousands,
        "_graphdsl_strip": form.strip,
        "_graphdsl_finds_header": heading.is_optional,
        "_graphdsl_trusts_quotes": bool(options.use_quote_delim),
    }
    return CsvPlan(
        list(places),
        [has_header, delimiter, quotes, form.na_value, np.empty(0, np.int64), defaults, left_out],
        {name: value for name, value in attrs.items() if value},
    )


def _cells_by_name(
    samples: Sequence[Sample], wanted: Sequence[str], options: CsvOptions
) -> dict[str, list[Cell]]:
    """The distinct cells of each wanted column."""
    found: dict[str, dict[bytes, list[Row]]] = {name: {} for name in wanted}
    for names, header, rows in samples:
        places = places_of(wanted, names, options.select is not None, header)
        for row in rows:
            for rows_by_text, place in zip(found.values(), places, strict=True):
                rows_by_text.setdefault(row.cells[place].strip(), []).append(row)
    return {name: [Cell(name, *each) for each in found[name].items()] for name in wanted}


def _check_options(options: CsvOptions) -> None:
    def expect(name: str, is_right: bool, wanted: str) -> None:
        if not is_right:
            found = getattr(options, name)
            raise InvalidArgumentError(f"{name} must be {wanted}, but is {found!r:.80}")

    for name in ("columns", "select"):
        names = getattr(options, name)
        is_list = isinstance(names, (list, tuple)) and {isinstance(n, str) for n in names} == {True}
        expect(name, names is None or is_list, "a list of names")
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
    has_types = options.common_type or set(options.select or names) <= set(options.types)
    if not names or not has_types:
        raise InvalidArgumentError(
            "the files cannot be sampled before the graph runs; "
            "pass types, with a dtype for each wanted column in the files' order"
        )
    return Sample(names, None, [])


def _is_padded(sample: Sample) -> bool:
    """Whether spaces lay the cells out, rather than belong to them."""

    def is_padded(row: Row) -> bool:
        return any(cell != cell.strip() for cell in row.cells)

    if sample.header is not None and is_padded(sample.header):
        return any(map(is_padded, sample.rows))
    later = (cell for row in sample.rows for cell in row.cells[1:])
    return all(cell[:1] in (b" ", b"") for cell in later) and any(
        len(row.cells) > 1 and row.cells[1].startswith(b" ") for row in sample.rows
    )


def _places(sample: Sample, options: CsvOptions) -> dict[str, int]:
    """The index of each wanted column, in order. One with no name and no value is left out."""

    def is_void(place: int) -> bool:
        if sample.header is None or options.columns or not is_unnamed(sample.names, place):
            return False
        return not any(row.cells[place].strip() for row in sample.rows)

    wanted = options.select or [n for place, n in enumerate(sample.names) if not is_void(place)]
    places_of([*map(str, (*options.types, *options.defaults))], sample.names, True, sample.header)
    places = zip(wanted, places_of(wanted, sample.names, True, sample.header), strict=True)
    return dict(sorted(places, key=lambda pair: pair[1]))


def _default(name: str, dtype: DType[Any], default: Any) -> Tensor:
    if (dtype := as_dtype(dtype)) not in _EMPTY_CELLS:
        raise InvalidArgumentError(
            f"types[{name!r}] must be string, int32, int64, float32 or float64, but is {dtype}; "
            "convert the column in a map"
        )
    try:
        value = _EMPTY_CELLS[dtype] if default is None else default
        return from_python([] if value is None else [value], dtype)
    except OpError as error:
        raise InvalidArgumentError(
            f"defaults[{name!r}] does not fit the column's dtype, {dtype}: {error.message}"
        ) from None
