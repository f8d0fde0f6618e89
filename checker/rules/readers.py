"""Reader options that TensorFlow silently ignores."""

from __future__ import annotations

from collections.abc import Iterator

from graphdsl.checker.diagnostics import Diagnostic
from graphdsl.checker.rules import rule
from graphdsl.checker.typed_graph import TypedGraph
from graphdsl.ops_defs.errors import quote
from graphdsl.ops_defs.families.datasets.files import COMPRESSIONS, IGNORED_COMPRESSION


@rule
def ignored_reader_compression(graph: TypedGraph) -> Iterator[Diagnostic]:
    for node in graph.nodes("TFRecordReader", "TFRecordReaderV2", "FixedLengthRecordReaderV2"):
        name = node.attrs.get("compression_type", node.attrs.get("encoding"))
        if name not in (*COMPRESSIONS, b"SNAPPY"):
            yield Diagnostic(
                IGNORED_COMPRESSION,
                node.site,
                f"the compression type {quote(name)} is taken as none",
                help="write 'GZIP', 'ZLIB' or ''",
            )
