"""Turns a path on the command line into graphs: those of a file, or that a program builds."""

from __future__ import annotations

import os
import re
import runpy
import sys
import traceback
from collections.abc import Iterator
from contextlib import chdir, contextmanager, redirect_stdout
from pathlib import Path
from typing import Any, NamedTuple

from graphdsl.ops_defs import errors, nest
from graphdsl.ops_defs.codec import schema
from graphdsl.ops_defs.filesystem.files import read_file
from graphdsl.ops_defs.graph import Graph
from graphdsl.ops_defs.loading import load

PATH_HELP = (
    "a graph file, a SavedModel folder, or a Python file as FILE.py or FILE.py:NAME. "
    "A Python file is run, as a module, to build its graph"
)
_STDOUT, _STDERR = 1, 2
_GRAPH_MESSAGES = ("GraphDef", "MetaGraphDef", "SavedModel")
_FIRST_FIELD = re.compile(rb"(?:\xef\xbb\xbf)?(?:\s|#.*)*+(\w+)\s*[:{<]")
_OP_FIELD = re.compile(rb"""\bop\s*:\s*["']""")


class Target(NamedTuple):
    """`values` are a program's variables, by name: all of them, or the one that was asked for."""

    file: str
    graphs: list[Graph]
    values: dict[str, Any]
    is_named: bool = False


class ProgramError(errors.UnknownError):
    """A Python file raised while it ran."""

    def __init__(self, file: str, cause: BaseException) -> None:
        frames = traceback.extract_tb(cause.__traceback__)
        own = [frame for frame in frames if frame.filename == file]
        place = f"{file}:{own[-1].lineno}" if own else file
        super().__init__(f"{place} raised {type(cause).__name__}: {cause}")
        self.file = file
        self.line = own[-1].lineno if own else None
        self.cause = cause


def open_target(path: str) -> Target:
    file, _, name = path.rpartition(":")
    if not file.endswith(".py") or not name.isidentifier():
        file, name = path, ""
    if not file.endswith(".py") or os.path.isdir(file):
        return Target(file, [load(file)], {})
    values = _run_program(file, name)
    leaves = [leaf for value in values.values() for leaf in _leaves(value, is_named=bool(name))]
    graphs = list({id(graph): graph for graph in map(_graph_of, leaves) if graph}.values())
    if not graphs:
        wanted = name or "one of its top-level variables"
        raise errors.NotFoundError(
            f"{file}: wanted {wanted} to be an Ops, a Graph, a Dataset or an operand; "
            f"name one, or a function that returns one, as {file}:NAME"
        )
    return Target(file, graphs, values, bool(name))


def holds_other_message(path: str) -> bool:
    """Whether a file is a text proto that is no graph, not even a cut or misspelled one."""
    if path.endswith(".py") or not os.path.isfile(path) or not os.access(path, os.R_OK):
        return False
    text = read_file(os.fsencode(path))
    first = _FIRST_FIELD.match(text)
    if first is None or _OP_FIELD.search(text):
        return False
    kinds = (schema.message_class(kind).DESCRIPTOR for kind in _GRAPH_MESSAGES)
    return not any(first[1].decode() in kind.fields_by_name for kind in kinds)


def _leaves(value: Any, *, is_named: bool) -> list[Any]:
    if is_named:
        return nest.flatten_parts(value)
    # Any variable may hold anything, so only one level of a plain container is looked at.
    members = value.values() if type(value) is dict else value
    return list(members) if type(value) in (dict, list, tuple) else [value]


def _graph_of(value: Any) -> Graph | None:
    is_ours = type(value).__module__.startswith("graphdsl.")
    found = getattr(value, "graph", value) if is_ours else None
    return found if isinstance(found, Graph) else None


def _run_program(file: str, name: str) -> dict[str, Any]:
    if not os.path.isfile(file):
        raise errors.NotFoundError(f"{file}: there is no such file")
    with _as_script(file):
        values = runpy.run_path(file, run_name="__graphdsl__")
        if name in values:
            return {name: values[name]() if callable(values[name]) else values[name]}
    if name:
        raise errors.NotFoundError(f"{file} has no top-level name {name}")
    return values


@contextmanager
def _as_script(file: str) -> Iterator[None]:
    """Runs the block as a script would run: no arguments, and its folder on `sys.path`.

    What it prints goes to stderr.
    """
    path, argv, modules = sys.path, sys.argv, set(sys.modules)
    folder = str(Path(file).absolute().parent)
    sys.path, sys.argv = [folder, *path], [file]
    try:
        with chdir(os.curdir), _output_to_stderr():
            yield
    except (Exception, SystemExit) as error:
        raise ProgramError(file, error) from None
    finally:
        sys.path, sys.argv = path, argv
        # The next file may have other neighbours of the same names.
        for name in set(sys.modules) - modules:
            if getattr(sys.modules[name], "__file__", None) == os.path.join(folder, f"{name}.py"):
                del sys.modules[name]


@contextmanager
def _output_to_stderr() -> Iterator[None]:
    """Sends stdout to stderr, even that of C code and children, to keep a JSON report clean."""
    sys.stdout.flush()
    saved = os.dup(_STDOUT)
    os.dup2(_STDERR, _STDOUT)
    try:
        with redirect_stdout(sys.stderr):
            yield
    finally:
        os.dup2(saved, _STDOUT)
        os.close(saved)
