"""Reads a graph from a file or a SavedModel folder."""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from graphdsl.ops_defs import errors
from graphdsl.ops_defs.codec import schema
from graphdsl.ops_defs.codec.models import StoredGraph, read_graphs
from graphdsl.ops_defs.encodings import LFS_POINTER, explain_other_format, is_lfs_pointer
from graphdsl.ops_defs.filesystem import files
from graphdsl.ops_defs.filesystem.names import user_path
from graphdsl.ops_defs.graph import Graph

_MODEL_FILES = (b"saved_model.pb", b"saved_model.pbtxt")
_SHOWN_FOLDERS = 3


def load(path: str | os.PathLike[str], *, tags: Iterable[str] | None = None) -> Graph:
    """A graph from a GraphDef, a MetaGraph or a SavedModel folder, binary or text.

    `path` may be a URL. The content tells the kind. Of several MetaGraphs it takes the one with
    exactly these `tags`, by default the one tagged `serve`.
    """
    file = _graph_file(user_path(path))
    size = files.size_of(file) or 0
    with _naming(file):
        schema.check_size(size)
    content = files.read_file(file)
    with _naming(file):
        _expect_unpacked(content)
        stored = _choose(read_graphs(content), tags)
        graph = Graph.from_bytes(stored.graph_def)
    graph.model = stored.model
    if stored.model is not None and os.path.basename(file) in _MODEL_FILES:
        folder = os.fsdecode(os.path.dirname(file))
        graph.folder = folder if files.is_remote(file) else Path(folder).absolute()
    return graph


@contextmanager
def _naming(file: bytes) -> Iterator[None]:
    try:
        yield
    except errors.OpError as error:
        raise type(error)(f"{files.display_path(file)}: {error.message}") from None


def _expect_unpacked(content: bytes) -> None:
    if is_lfs_pointer(content):
        raise errors.DataLossError(LFS_POINTER)
    if content.startswith(b"\x1f\x8b"):
        raise errors.InvalidArgumentError("wanted a graph, found a gzip file; unpack it")
    if other := explain_other_format(content):
        raise errors.InvalidArgumentError(f"wanted a graph, but {other}")


def _graph_file(path: bytes) -> bytes:
    is_remote = files.is_remote(path)  # a server may call any page a folder, or none
    may_be_folder = b"?" not in path if is_remote else files.is_folder(path)
    if may_be_folder:
        try:
            if file := _model_file(path):
                return file
        except (errors.PermissionDeniedError, errors.InvalidArgumentError):
            if not files.size_of(path):  # a store may refuse any name below a file's
                raise
        if files.is_folder(path):
            _expect_no_exports(path)
        if not is_remote:
            raise errors.NotFoundError(
                f"{files.display_path(path)}: wanted a SavedModel folder, "
                f"found none of {b' and '.join(_MODEL_FILES).decode()} in it"
            )
    return path


def _model_file(folder: bytes) -> bytes | None:
    return next(filter(files.exists, (files.join(folder, name) for name in _MODEL_FILES)), None)


def _expect_no_exports(folder: bytes) -> None:
    """Exporters write each version of a model into a numbered folder. Which is meant is open."""
    names = sorted(
        files.names_in(folder), key=lambda name: (name.isdigit(), len(name), name), reverse=True
    )
    inner = (files.join(folder, name) for name in names[:_SHOWN_FOLDERS])
    if exports := [errors.quote(each, 200) for each in inner if _model_file(each)]:
        raise errors.NotFoundError(
            f"{files.display_path(folder)}: wanted a SavedModel folder, found the folder above "
            f"its exports or versions; pass one of them, such as {' or '.join(exports)}"
        )


def _choose(graphs: Sequence[StoredGraph], tags: Iterable[str] | None) -> StoredGraph:
    if tags is None and len(graphs) == 1:
        return graphs[0]
    wanted = {"serve"} if tags is None else {tags} if isinstance(tags, str) else set(tags)
    found = [graph.model.tags if graph.model else frozenset() for graph in graphs]
    for graph, its_tags in zip(graphs, found, strict=True):
        if its_tags == wanted:
            return graph
    raise errors.NotFoundError(
        f"wanted a MetaGraph tagged {sorted(wanted)}, found {[sorted(each) for each in found]}; "
        "pass one of those as tags"
    )
