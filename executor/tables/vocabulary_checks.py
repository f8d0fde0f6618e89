"""Refuses a vocabulary file that could mean two things, and settles how a clean one is read."""

from __future__ import annotations

import re
from collections import Counter
from typing import Any, Literal, NamedTuple

import numpy as np

from graphdsl.executor.formats.common.detection import explain_not_plain
from graphdsl.executor.formats.common.streams import compression_of
from graphdsl.executor.native.key_index import StringIndex
from graphdsl.executor.tables import vocabularies
from graphdsl.executor.tables.text_files import Fields, split_lines, stripped
from graphdsl.ops_defs import errors
from graphdsl.ops_defs.dtypes import INT64, STRING
from graphdsl.ops_defs.encodings import LFS_POINTER, RAW, byte_order_mark, is_lfs_pointer
from graphdsl.ops_defs.families.tables.filling import LINE_NUMBER, WHOLE_LINE
from graphdsl.ops_defs.filesystem.files import display_path, read_file
from graphdsl.ops_defs.strings import Offsets, Strings
from graphdsl.ops_defs.tensors import to_bytes

_SHOWN = 5  # of the repeated words, and of the lines of each
_SAMPLED_LINES = 500
_NUMBER = rb"[-+]?\d[\d.]*(?:[eE][-+]?\d+)?"
_DELIMITERS = (b"\t", b" ", b",", b";", b"|")


class VocabularyOptions(NamedTuple):
    """The keywords of `ops.lookup.vocabulary` that say how its file is written."""

    encoding: str | None
    strip: bool | None
    blank_lines: Literal["skip", "count"] | None
    column: int | Literal["line"] | None
    id_column: int | None
    delimiter: str | None


class Checked(NamedTuple):
    """What a file holds, and the attrs with which the initialiser reads just that."""

    words: Strings
    ids: Offsets
    attrs: dict[str, Any]


def check_vocabulary(path: bytes, options: VocabularyOptions) -> Checked:
    """A file that TensorFlow reads alike gets none of our attrs."""
    _check_options(options)
    name, content, encoding = display_path(path), read_file(path), options.encoding
    _expect_plain(name, content)
    marked = byte_order_mark(content)[1]
    codec = RAW if encoding == RAW else marked or encoding or RAW  # a mark says more than the user
    text = vocabularies.as_utf8(name, content, codec)
    lines = split_lines(text)
    if encoding != RAW and not _is_text(text.replace(b"\r\n", b"\n")):
        _check_odd_words(name, lines)
    bare = stripped(lines) if options.strip else lines
    entries, numbers = vocabularies.numbered(bare, options.blank_lines == "count")
    if not len(entries):
        raise errors.InvalidArgumentError(f"{name}: the file has no words; write one on each line")
    attrs = _columns(name, entries, numbers, options)
    words, ids = _pick(name, entries, numbers, attrs)
    is_padded = (trimmed := stripped(words)).lengths < words.lengths
    if options.strip is None and is_padded.any() and words.lengths.max() > 1:  # else, of bytes
        place = is_padded.argmax()
        raise errors.InvalidArgumentError(
            f"{name}: line {numbers[place]}: {errors.quote(words[place].item())} has space at an "
            "end; pass strip=True to drop it, or strip=False if it is part of the word"
        )
    if options.blank_lines is None and options.id_column is None and numbers[-1] > len(numbers):
        raise errors.InvalidArgumentError(
            f"{name}: line {bare.lengths.argmin() + 1} is blank, and may or may not hold an id; "
            "pass blank_lines='count' if ids are line numbers, as in files of Keras, "
            "or blank_lines='skip'"
        )
    words = trimmed if options.strip else words
    _check_repeats(name, words, numbers)
    own = {
        vocabularies.STRIP_ATTR: options.strip
        and (is_padded.any() or (bare.lengths < lines.lengths).any()),
        vocabularies.BLANKS_ATTR: not bare[numbers - 1].lengths.all(),
    }
    attrs |= {attr: True for attr, is_needed in own.items() if is_needed}
    if any(own.values()) or text != content or len(numbers) < len(lines):
        attrs[vocabularies.ENCODING_ATTR] = codec.encode()
    return Checked(words, ids, attrs)


def _check_options(options: VocabularyOptions) -> None:
    def is_place(value: object) -> bool:
        return value is None or (type(value) is int and value >= 0)

    column, id_column, delimiter = options.column, options.id_column, options.delimiter
    has_column = type(column) is int
    for name, is_right, wanted in (
        ("blank_lines", options.blank_lines in (None, "skip", "count"), "'skip' or 'count'"),
        ("column", column == "line" or is_place(column), "a place from 0, or 'line'"),
        (
            "id_column",
            id_column is None or (is_place(id_column) and has_column and id_column != column),
            "a place from 0, with another place as column",
        ),
        (
            "delimiter",
            delimiter is None or (has_column and len(to_bytes(delimiter)) == 1),
            "one ASCII character, with a place as column",
        ),
    ):
        if not is_right:
            found = getattr(options, name)
            raise errors.InvalidArgumentError(f"{name} must be {wanted}, but is {found!r:.80}")


def _expect_plain(name: str, content: bytes) -> None:
    if is_lfs_pointer(content):
        raise errors.DataLossError(f"{name}: {LFS_POINTER}")
    if compression_of(content) == b"GZIP":
        raise errors.InvalidArgumentError(f"{name}: the file is compressed with gzip; unpack it")
    if other := explain_not_plain(content):
        raise errors.InvalidArgumentError(f"{name}: {other}")


def _columns(
    name: str, lines: Strings, numbers: Offsets, options: VocabularyOptions
) -> dict[str, Any]:
    """TensorFlow's attrs for where the word and the id stand in a line."""
    step = len(lines) // _SAMPLED_LINES + 1
    sample = stripped(lines[::step]).items()
    beside_numbers = _beside_numbers(sample) if options.column != "line" else None
    if isinstance(options.column, int):
        found = (each for each in _DELIMITERS if all(each in line for line in sample if line))
        likely = beside_numbers[0] if beside_numbers else next(found, b"\t")
        if beside_numbers and beside_numbers[2] and likely in sample[0]:
            raise errors.InvalidArgumentError(
                f"{name}: line {numbers[0]}: wanted a word and its number, found "
                f"{errors.quote(sample[0])}; remove it if it is a header, which would move every id"
            )
        return {
            "key_index": options.column,
            "value_index": LINE_NUMBER if options.id_column is None else options.id_column,
            "delimiter": to_bytes(options.delimiter or likely),
        }
    if beside_numbers:
        _, column, place = beside_numbers
        raise errors.InvalidArgumentError(
            f"{name}: line {numbers[place * step]}: {errors.quote(sample[place])} looks like a "
            f"word and a column of numbers, as most lines do; pass column={column} if those are "
            f"counts, also id_column={1 - column} if they are ids, "
            "or column='line' if each whole line is a word"
        )
    return {"key_index": WHOLE_LINE, "value_index": LINE_NUMBER}


def _beside_numbers(lines: list[bytes]) -> tuple[bytes, int, int] | None:
    """If most lines are a word and numbers: the delimiter, the word's column, and such a line."""
    for delimiter in _DELIMITERS:
        mark = re.escape(delimiter)
        forms = rb'.%b *"?%b"?\Z' % (mark, _NUMBER), rb"\A%b%b." % (_NUMBER, mark)
        for column, form in enumerate(map(re.compile, forms)):
            places = [place for place, line in enumerate(lines) if form.search(line)]
            if 2 * len(places) > len(lines) - lines.count(b""):
                return delimiter, column, places[0]
    return None


def _pick(
    name: str, lines: Strings, numbers: Offsets, attrs: dict[str, Any]
) -> tuple[Strings, Offsets]:
    """The words and their ids."""
    if delimiter := attrs.get("delimiter"):
        # A word that holds the delimiter would be cut short.
        widths = {line: line.count(delimiter) + 1 for line in lines.items() if line.strip()}
        usual = Counter(widths.values()).most_common(1)
        if odd := next((line for line, n in widths.items() if n != usual[0][0] and n > 1), None):
            raise errors.InvalidArgumentError(
                f"{name}: line {numbers[lines.items().index(odd)]}: wanted {usual[0][0]} columns "
                f"between {errors.quote(delimiter)}, found {widths[odd]} in {errors.quote(odd)}; "
                "save the file with a delimiter that no word holds"
            )
    fields = Fields(name, lines, delimiter or b"\t", 0, numbers=numbers)
    words, ids = fields.pick(attrs["key_index"], STRING), fields.pick(attrs["value_index"], INT64)
    if fields.fault is not None:
        raise fields.fault
    return words, ids


def _is_text(data: bytes) -> bool:
    if b"\0" in data or b"\r" in data:
        return False
    return data.isascii() or data.decode(errors="ignore").encode() == data


def _check_odd_words(name: str, lines: Strings) -> None:
    """A lone byte is a word of a byte vocabulary, but a longer one hints at a misread file."""
    for number, word in enumerate(lines.items(), 1):
        if len(word) > 1 and not _is_text(word):
            likely = "utf-16-le" if b"\0" in word else "cp1252"
            problem = f"is not UTF-8 text; pass the file's encoding, such as encoding={likely!r}"
            if _is_text(word.replace(b"\r", b"")):
                problem = "holds a carriage return; save the file with one kind of line end"
            raise errors.InvalidArgumentError(
                f"{name}: line {number}: {errors.quote(word)} {problem}, "
                f"or pass encoding={RAW!r} to take the words as they are"
            )


def _check_repeats(name: str, words: Strings, line_numbers: Offsets) -> None:
    slots = StringIndex().insert(*words.spans)
    repeated = np.flatnonzero(np.bincount(slots) > 1)
    if not len(repeated):
        return
    found = []
    for slot in repeated[:_SHOWN]:
        places = np.flatnonzero(slots == slot)
        *first, last = map(str, line_numbers[places[:_SHOWN]])
        last = f"{len(places) - len(first)} more" if len(places) > _SHOWN else last
        word = errors.quote(words[places[0]].item())
        found.append(f"{word} is on lines {', '.join(first)} and {last}")
    if len(repeated) > _SHOWN:
        found.append(f"{len(repeated) - _SHOWN} more words are repeated")
    raise errors.InvalidArgumentError(f"{name}: {'; '.join(found)}; keep one line for each word")
