"""Checks that the files of a node exist, and that it can read them."""

from __future__ import annotations

import os
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping
from functools import partial
from typing import NamedTuple

import attrs

from graphdsl.checker.diagnostics import Diagnostic
from graphdsl.checker.rules import data
from graphdsl.checker.wiring import Wired
from graphdsl.data_lint import readers
from graphdsl.data_lint.certainty import Exposure, Problem, judged
from graphdsl.data_lint.columns import header_problem
from graphdsl.data_lint.differences import dataset_difference
from graphdsl.data_lint.patterns import start_of
from graphdsl.data_lint.sampling import Sample, Sampler
from graphdsl.data_lint.tracing import Trace
from graphdsl.data_lint.values import File, Reach
from graphdsl.data_lint.vocabularies import check_table_file
from graphdsl.executor.formats.common.detection import compression_in, read_head
from graphdsl.executor.formats.common.streams import HEAD_BYTES
from graphdsl.ops_defs import errors
from graphdsl.ops_defs.encodings import LFS_POINTER, is_lfs_pointer
from graphdsl.ops_defs.filesystem import files, patterns
from graphdsl.ops_defs.mistakes import Mistake

_FIXED_LENGTH = ("FixedLengthRecordDataset", "FixedLengthRecordReader")
_FIRST_LINE_BYTES = 1 << 16


class _Found(NamedTuple):
    problem: Problem
    reach: Reach


@attrs.frozen
class Sources:
    trace: Trace
    sampler: Sampler
    exposure: Exposure
    assets: Collection[bytes]

    def check(self, reader: Wired, its_files: Mapping[File, Reach]) -> Iterator[Diagnostic]:
        """One finding for each kind of fault, however many of the node's files have it."""
        by_kind: defaultdict[Mistake, list[_Found]] = defaultdict(list)
        for file, reach in its_files.items():
            for problem in self._problems(file):
                by_kind[problem.mistake].append(_Found(problem, reach))
        for mistake, found in by_kind.items():
            problem, reach = max(found, key=lambda each: each.reach)
            message = problem.message
            if len(found) > 1:
                message += f" ({len(found)} of its {len(its_files)} files have such a fault)"
            reach = min(reach, self.exposure.at(reader))
            if reach is Reach.CHOSEN and problem.spares_other_rows:
                continue  # dropping bad rows is what `ignore_errors` is for
            reach = Reach.CHOSEN if problem.may_go_unread else reach
            at_once = len(found) == len(its_files) and all(f.problem.is_at_start for f in found)
            diagnostic = Diagnostic(mistake, reader.site, message, help=problem.help)
            yield judged(diagnostic, reach, is_unavoidable=at_once)

    def _problems(self, file: File) -> Iterator[Problem]:
        path, name = file.path, files.display_path(file.path)
        is_no_path = file.op == "SqlDataset" and path.startswith((b"file:", b":memory:"))
        if is_no_path or files.is_remote(path) or path in self.trace.written:
            return
        if not os.path.exists(path):
            if None not in self.trace.written:
                yield self._missing(path)
        elif os.path.isdir(path) and file.op not in readers.LMDB:
            yield Problem(data.MISSING_FILE, f"{name}: wanted a file, found a folder")
        elif file.settings is not None and self.sampler.may_open(path):
            try:
                yield from self._look_inside(file)
            except errors.OpError as error:
                kind = data.DAMAGED_FILE if error.code == "DATA_LOSS" else data.MISSING_FILE
                yield Problem.of(kind, error.message)

    def _missing(self, path: bytes) -> Problem:
        name = files.display_path(path)
        if path in self.assets:
            fix = "copy the model's whole folder, or export it again"
            return Problem(data.MISSING_FILE, f"{name}: this asset of the model is missing", fix)
        fix = "correct the path, or lint from the folder where the graph will run"
        if patterns.has_wildcard(path):
            fix = "this node takes the name literally; expand a pattern with list_files"
        return Problem(data.MISSING_FILE, f"there is no file {name!r}{start_of(path)}", fix)

    def _look_inside(self, file: File) -> Iterator[Problem]:
        if file.op in readers.WHOLE_FILES:
            self.sampler.opened.add(file.path)
            yield from lfs_pointer(file.path)
        elif file.op in readers.TEXT_TABLES:
            if (content := self.sampler.content(file.path)) is not None:
                keep = partial(self.sampler.tables.__setitem__, file)
                yield from check_table_file(file, self.trace.tables.get(file.reader), content, keep)
        elif (sample := self.sampler.sample(file)).fault is not None:
            yield _fault_of(file, sample, sample.fault)
        elif misread := _misread(file):
            yield misread
        elif difference := dataset_difference(file, sample):
            yield difference


def lfs_pointer(path: bytes) -> list[Problem]:
    if not is_lfs_pointer(read_head(path, b"", HEAD_BYTES)):
        return []
    return [Problem.of(data.MISREAD_FILE, f"{files.display_path(path)}: {LFS_POINTER}")]


def _other_compression(file: File, mistake: Mistake) -> Problem | None:
    if readers.is_indexed(file) or readers.attrs_of(file).get("_graphdsl_detect_compression"):
        return None
    stated = readers.compression_of(file)
    found = compression_in(file.path, holds_any_bytes=file.op.startswith(_FIXED_LENGTH))
    if found == stated or os.path.getsize(file.path) < 2:
        return None
    was, looks = (each.decode() or "plain" for each in (stated, found))
    return Problem(
        mistake,
        f"{files.display_path(file.path)}: the file is read as {was}, but is {looks}",
        f"set the compression type to {found.decode()!r}",
    )


def _misread(file: File) -> Problem | None:
    """What is wrong with a file that was read without an error."""
    if file.op.startswith("TFRecord") or readers.is_indexed(file):
        return None
    return next(iter(lfs_pointer(file.path)), None) or _other_compression(file, data.MISREAD_FILE)


def _fault_of(file: File, sample: Sample, fault: errors.OpError) -> Problem:
    if fault.code in ("NOT_FOUND", "PERMISSION_DENIED", "FAILED_PRECONDITION"):
        return Problem.of(data.MISSING_FILE, fault.message)
    if file.op not in readers.LMDB and (pointers := lfs_pointer(file.path)):
        return pointers[0]._replace(mistake=data.DAMAGED_FILE)
    if problem := _other_compression(file, data.WRONG_COMPRESSION):
        return problem
    if fault.code == "INVALID_ARGUMENT" and file.op == "ParquetDataset":
        return Problem.of(data.UNFIT_COLUMNS, fault.message)._replace(may_go_unread=True)
    if fault.code == "DATA_LOSS" or file.op not in readers.CSV_DATASETS:
        return Problem.of(data.DAMAGED_FILE, fault.message)._replace(is_at_start=not sample.count)
    problem = Problem.of(data.UNFIT_COLUMNS, fault.message)
    if not sample.count and sample.has_elements and not readers.setting(file, "header"):
        head = read_head(file.path, readers.compression_of(file), _FIRST_LINE_BYTES)
        name, delimiter = files.display_path(file.path), readers.setting(file, "field_delim")
        problem = header_problem(name, head.splitlines()[0], delimiter, "set header") or problem
    return problem._replace(is_at_start=not sample.count, spares_other_rows=sample.has_elements)
