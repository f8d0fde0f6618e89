"""The ops that read files, and how to open one file as such a node does."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from contextlib import closing, contextmanager
from typing import Any

from graphdsl.data_lint.values import File
from graphdsl.executor.blocks.block import Block
from graphdsl.executor.kernels.readers import OPENERS
from graphdsl.executor.pipeline.feeds import Feed
from graphdsl.executor.plan.runtime import Runtime
from graphdsl.executor.readers.units import START
from graphdsl.executor.registry import implementation_of
from graphdsl.executor.tuning import Tuning
from graphdsl.ops_defs.families.queues import both_forms
from graphdsl.ops_defs.graph import Graph
from graphdsl.ops_defs.strings import Strings

CSV_DATASETS = ("CSVDataset", "CSVDatasetV2")
TABLES = (*CSV_DATASETS, "ParquetDataset")
LMDB = ("LMDBDataset", "LMDBReader")
LINES = ("TextLineDataset", *both_forms("TextLineReader"))
RECORD_READERS = (
    *both_forms("TFRecordReader", "TextLineReader", "FixedLengthRecordReader"),
    "LMDBReader",
)
WHOLE_FILES = ("ReadFile", "SqlDataset", *both_forms("WholeFileReader"))
TEXT_TABLES = both_forms("InitializeTableFromTextFile")

_TUNING = Tuning(block_bytes=1 << 18, threads=False)


def attrs_of(file: File) -> Mapping[str, Any]:
    assert file.reader.signature is not None
    return file.reader.signature.attrs


def is_indexed(file: File) -> bool:
    """Whether its format tells itself how it is compressed, and whether it is whole."""
    return file.op in LMDB or not {"lengths", "file_format"}.isdisjoint(attrs_of(file))


def setting(file: File, name: str, default: Any = None) -> Any:
    """A scalar input of a dataset, or an attr of a reader."""
    assert file.reader.signature is not None
    place = file.reader.signature.inputs.places.get(name)
    if not isinstance(place, int) or not file.settings:
        return attrs_of(file).get(name, default)
    return file.settings[place - 1].value.item()  # type: ignore[union-attr]


def compression_of(file: File) -> bytes:
    found: bytes = setting(file, "compression_type") or setting(file, "encoding", b"")
    return found if found in (b"GZIP", b"ZLIB") else b""


def label_of(file: File, index: int) -> str:
    """How a message speaks of a record that the node gives, as the executor's errors do."""
    if file.op in LINES:
        return f"line {1 + setting(file, 'skip_header_lines', 0) + index}"
    return f"record {index}"


def open_dataset(file: File, attrs: Mapping[str, Any]) -> Feed:
    """Runs the node's own kernel, on this one file."""
    signature = file.reader.signature
    assert signature is not None and file.settings is not None
    implementation = implementation_of(signature.op)
    assert implementation is not None
    keywords = {**attrs, "runtime": Runtime(Graph(), _TUNING), "site": file.reader.site}
    if "lengths" in attrs:
        is_known = file.length is not None
        keywords |= {"lengths": (file.length,) * is_known, "spans": (0, 0, file.length) * is_known}
    keywords["keywords"] = dict(keywords)
    kernel = implementation.bind(keywords)
    inputs = [Strings.scalar(file.path), *(each.value for each in file.settings)]
    return Feed(kernel(*signature.inputs.grouped(inputs)), replays=False)


@contextmanager
def reading(file: File) -> Iterator[Callable[[int], Block]]:
    """A function that gives up to so many elements."""
    if file.op not in RECORD_READERS:
        with closing(open_dataset(file, attrs_of(file))) as feed:
            yield feed.read
        return
    with closing(OPENERS[file.op.removesuffix("V2")](attrs_of(file))(file.path, START)) as unit:
        yield lambda limit: Block.of_rows([unit.read(limit).values])
