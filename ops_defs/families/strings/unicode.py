"""Ops between strings and Unicode code points, and the normal forms of text."""

from __future__ import annotations

import codecs

from graphdsl.ops_defs import mistakes
from graphdsl.ops_defs.attributes import Bool, Int, String
from graphdsl.ops_defs.context import RuleContext
from graphdsl.ops_defs.declaration import AttrSpecs, op
from graphdsl.ops_defs.dtypes import INT32, INT64, STRING
from graphdsl.ops_defs.errors import InvalidArgumentError, quote
from graphdsl.ops_defs.families.ragged.splits import SPLITS_TYPE, rows_of, splits_for
from graphdsl.ops_defs.families.strings.constants import evaluated
from graphdsl.ops_defs.mistakes import Fault
from graphdsl.ops_defs.shapes import VECTOR, Shape
from graphdsl.ops_defs.traits import Entrywise, Folds
from graphdsl.ops_defs.types import TensorType

LAST_CODE_POINT = 0x10FFFF
# The bytes in a unit of each encoding that an op can write.
OUTPUT_WIDTHS = {b"UTF-8": 1, b"UTF-16-BE": 2, b"UTF-32-BE": 4}
NORMAL_FORMS = (b"NFC", b"NFD", b"NFKC", b"NFKD")

_ERRORS: AttrSpecs = {
    "errors": String(b"replace", allowed=(b"strict", b"replace", b"ignore")),
    "replacement_char": Int(0xFFFD),
}
_READING = {"input_encoding": String(), **_ERRORS, "replace_control_characters": Bool(False)}
_OUTPUT_ENCODING = {"output_encoding": String(allowed=list(OUTPUT_WIDTHS))}
# ICU's other names for encodings, without their punctuation, where Python lacks or misreads them.
_ALIASES = {
    "utf8": "utf-8",
    "utf16": "utf-16",
    "utf16be": "utf-16-be",
    "utf16le": "utf-16-le",
    "utf32": "utf-32",
    "utf32be": "utf-32-be",
    "utf32le": "utf-32-le",
    "ucs2": "utf-16",
    "ucs4": "utf-32",
    "shiftjis": "cp932",
    "sjis": "cp932",
    "windows31j": "cp932",
    "big5": "cp950",
    "windows874": "cp874",
    "windows949": "cp949",
}
_NO_CHARACTER_SETS = ("idna", "punycode", "unicode-escape", "raw-unicode-escape", "utf-8-sig")


def codec_of(encoding: bytes) -> str:
    """Python's name for an encoding."""
    try:
        name = encoding.decode("ascii").lower()
        name = codecs.lookup(_ALIASES.get("".join(filter(str.isalnum, name)), name)).name
        if name not in _NO_CHARACTER_SETS:
            b"a".decode(name, "ignore")  # refuses the codecs that give no text
            return name
    except (LookupError, ValueError):
        pass
    raise InvalidArgumentError(
        f"input_encoding must name an encoding such as UTF-8, but is {quote(encoding)}"
    )


def check_coding(c: RuleContext) -> None:
    if not 0 <= (code := c.attrs["replacement_char"]) <= LAST_CODE_POINT:
        raise Fault(
            mistakes.ATTR_VALUE,
            f"replacement_char must be a code point, from 0 to 0x10FFFF, but is {code}",
        )
    if c.has_attr("input_encoding"):
        try:
            codec_of(c.attrs["input_encoding"])
        except InvalidArgumentError as error:
            raise Fault(mistakes.ATTR_VALUE, error.message) from None


@op(
    "UnicodeDecode",
    inputs={"input": STRING},
    outputs={"row_splits": "Tsplits", "char_values": INT32},
    attrs={**_READING, **SPLITS_TYPE},
    doc="The code points of each string, as rows.",
)
@op(
    "UnicodeDecodeWithOffsets",
    inputs={"input": STRING},
    outputs={"row_splits": "Tsplits", "char_values": INT32, "char_to_byte_starts": INT64},
    attrs={**_READING, **SPLITS_TYPE},
    doc="The code points of each string, as rows, and the byte at which each starts.",
)
def unicode_decode(c: RuleContext) -> list[Shape | TensorType]:
    check_coding(c)
    return evaluated(c, [splits_for(c.shape("input")), *[VECTOR] * (len(c.output_dtypes) - 1)])


@op(
    "UnicodeEncode",
    inputs={"input_values": INT32, "input_splits": "Tsplits"},
    outputs={"output": STRING},
    attrs={**_ERRORS, **_OUTPUT_ENCODING, **SPLITS_TYPE},
    traits=[Folds],
)
def unicode_encode(c: RuleContext) -> Shape:
    """One string for each row of code points."""
    check_coding(c)
    return Shape([rows_of(c, "input_values", "input_splits")])


@op(
    "UnicodeTranscode",
    inputs={"input": STRING},
    outputs={"output": STRING},
    attrs={**_READING, **_OUTPUT_ENCODING},
    traits=[Entrywise],
    builder="strings.unicode_transcode",
)
def unicode_transcode(c: RuleContext) -> Shape:
    """Each string in UTF-8, UTF-16-BE or UTF-32-BE. `errors` is as for `unicode_decode`."""
    check_coding(c)
    return c.shape("input")


@op(
    "UnicodeScript",
    inputs={"input": INT32},
    outputs={"output": INT32},
    traits=[Entrywise, Folds],
    builder="strings.unicode_script",
    doc="ICU's number for the script of each code point, or -1 for a number that is none.",
)
@op(
    "CaseFoldUTF8",
    inputs={"input": STRING},
    outputs={"output": STRING},
    traits=[Entrywise, Folds],
    doc="Each string in Unicode's form for comparing without case: NFKC_Casefold.",
)
@op(
    "NormalizeUTF8",
    inputs={"input": STRING},
    outputs={"output": STRING},
    attrs={"normalization_form": String()},
    traits=[Entrywise, Folds],
    doc="Each string in the normal form NFC, NFD, NFKC or NFKD.",
)
def each_entry(c: RuleContext) -> Shape:
    form = c.attrs.get("normalization_form", b"NFC")
    if form.upper() not in NORMAL_FORMS:
        raise Fault(
            mistakes.ATTR_VALUE,
            f"normalization_form must be NFC, NFD, NFKC or NFKD, but is {quote(form)}",
        )
    return c.shape("input")
