"""What the first bytes of a file say about it."""

from __future__ import annotations

import codecs
import re

RAW = "bytes"  # in place of an encoding, for a file that need not be text
LFS_POINTER = "the file is a Git LFS pointer, not the data; run `git lfs pull`"
PARQUET_START = b"PAR1"
ARRAY_RECORD_START = b"\x83\xaf\x70\xd1\x0d\x88\x4a\x3f"

# UTF-32's mark starts as UTF-16's does, so it comes first.
_MARKS = {
    codecs.BOM_UTF8: "utf-8",
    codecs.BOM_UTF32_LE: "utf-32-le",
    codecs.BOM_UTF32_BE: "utf-32-be",
    codecs.BOM_UTF16_LE: "utf-16-le",
    codecs.BOM_UTF16_BE: "utf-16-be",
}
_UNPACK = "unpack it first"
_OTHER_FORMATS = {
    rb"BZh[1-9](?:1AY&SY|\x17rE8P\x90)": f"compressed with bzip2; {_UNPACK}",
    rb"\xfd7zXZ": f"compressed with xz; {_UNPACK}",
    rb"\x5d\0\0..\xff{8}": f"compressed with lzma; {_UNPACK}",
    rb"\x28\xb5\x2f\xfd": f"compressed with zstd; {_UNPACK}",
    rb"\x04\x22\x4d\x18": f"compressed with lz4; {_UNPACK}",
    rb"\xff\x06\0\0sNaPpY|\x82SNAPPY\0": f"compressed with snappy; {_UNPACK}",
    rb"7z\xbc\xaf\x27\x1c": f"a 7z archive; {_UNPACK}",
    rb"Rar!\x1a\x07": f"a RAR archive; {_UNPACK}",
    rb".{257}ustar(?:\x0000|  \0)": f"a tar archive; {_UNPACK}",
    rb"PK\x03\x04.{26}metadata\.json": "a Keras model; write a SavedModel with `model.export`",
    rb"PK\x03\x04": "a zip archive or a workbook; unpack it, or save the sheet as CSV",
    rb"\xd0\xcf\x11\xe0": "a workbook; save the sheet as CSV",
    rb"PAR1\x15": "a Parquet file; read it with ops.data.from_parquet",
    re.escape(ARRAY_RECORD_START): "an ArrayRecord file; read it with ops.data.from_array_records",
    rb"\x89HDF\r\n\x1a\n": (
        "an HDF5 file; read its arrays with h5py or, if it is a Keras model, "
        "write a SavedModel with `model.export`"
    ),
}


def explain_other_format(head: bytes) -> str | None:
    """What a file is and what to do, if its start shows a format that our readers do not take."""
    kinds = (what for start, what in _OTHER_FORMATS.items() if re.match(start, head, re.DOTALL))
    return next((f"the file is {what}" for what in kinds), None)


def explain_start(head: bytes, wanted: str) -> str:
    """What a file is that does not start as those of the `wanted` format do."""
    if is_lfs_pointer(head):
        return LFS_POINTER
    found = f"it starts with {head[:8]!r}" if head else "it is empty"
    return explain_other_format(head) or (
        f"the file is no {wanted} file, as {found}; check its format, or copy it again"
    )


def byte_order_mark(head: bytes) -> tuple[bytes, str | None]:
    """The mark that a file starts with, and the encoding that it stands for."""
    return next((pair for pair in _MARKS.items() if head.startswith(pair[0])), (b"", None))


def is_lfs_pointer(head: bytes) -> bool:
    return head.startswith(b"version https://git-lfs")
