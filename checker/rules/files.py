"""Warnings about the ops that read and write files."""

from __future__ import annotations

from collections.abc import Iterator

from graphdsl.checker.diagnostics import Diagnostic
from graphdsl.checker.rules import rule
from graphdsl.checker.typed_graph import TypedGraph
from graphdsl.ops_defs.errors import quote
from graphdsl.ops_defs.families.datasets.files import COMPRESSIONS, IGNORED_COMPRESSION
from graphdsl.ops_defs.mistakes import Fault


@rule
def ignored_compression(graph: TypedGraph) -> Iterator[Diagnostic]:
    for node in graph.nodes("TFRecordDataset", "TFRecordDatasetV2", "DatasetToTFRecord"):
        value = node.input("compression_type").value
        if value is not None and value.size == 1 and value.item() not in (*COMPRESSIONS, b"SNAPPY"):
            message = f"the compression type {quote(value.item())} is taken as none"
            fault = Fault(IGNORED_COMPRESSION, message, help="write 'GZIP', 'ZLIB' or ''")
            yield Diagnostic.of(fault, node.site)
