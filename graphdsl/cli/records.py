"""Count, show, describe or verify TFRecord and ArrayRecord files.

A FILE may be a quoted pattern, a URL or the folder of a TFDS dataset.
Compression is told from the content.
"""

from __future__ import annotations

import argparse
import os

from graphdsl.cli.progress import reading_with_progress
from graphdsl.cli.record_text import describe, readable_records
from graphdsl.cli.terminal import FAILURE, SUCCESS, complain, counted
from graphdsl.cli.values import as_json
from graphdsl.ops_defs.errors import DataLossError, NotFoundError, printable
from graphdsl.ops_defs.filesystem.files import display_path
from graphdsl.records.opening import RecordFiles
from graphdsl.records.survey import blocks_of, survey


def add_arguments(parser: argparse.ArgumentParser) -> None:
    actions = parser.add_subparsers(metavar="ACTION", required=True)
    for action in (count, head, inspect, verify):
        command = actions.add_parser(
            action.__name__, help=action.__doc__, description=action.__doc__
        )
        command.add_argument("files", nargs="+", type=os.path.expanduser, metavar="FILE")
        command.set_defaults(action=action)
        if action in (head, inspect):
            default = 10 if action is head else None
            command.add_argument(
                "-n",
                "--max-records",
                type=_positive,
                default=default,
                metavar="N",
                help=f"stop after N records in all (default: {default or 'all'})",
            )


def _positive(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError(f"wanted a whole number of 1 or more, found {text!r}")
    return int(text)


def run(arguments: argparse.Namespace) -> int:
    status: int = arguments.action(RecordFiles(arguments.files), arguments)
    return status


def count(given: RecordFiles, _: argparse.Namespace) -> int:
    """Print the number of records in each file."""
    total, status = 0, SUCCESS
    with reading_with_progress(given.paths) as blocks:
        for path in given.paths:
            try:
                records = sum(map(len, blocks(given.open(path), None)))
                given.expect_count(path, records)
            except (DataLossError, NotFoundError) as error:
                complain(error)
                status = FAILURE
                continue
            print(f"{records}\t{printable(display_path(path))}")
            total += records
    if len(given.paths) > 1 and status == SUCCESS:
        print(f"{total}\ttotal")
    return status


def head(given: RecordFiles, arguments: argparse.Namespace) -> int:
    """Print the first records as JSON lines."""
    left = arguments.max_records
    for path in given.paths:
        for block in blocks_of(given.open(path), left) if left else ():
            print("\n".join(map(as_json, readable_records(block))))
            left -= len(block)
    return SUCCESS


def inspect(given: RecordFiles, arguments: argparse.Namespace) -> int:
    """Print each key's type, lengths and missing share, and a spec that parses the records."""
    with reading_with_progress(given.paths) as blocks:
        found = survey(given.paths, arguments.max_records, blocks, given.open)
    print("\n".join(describe(found, is_sample=found.records == arguments.max_records)))
    return SUCCESS


def verify(given: RecordFiles, _: argparse.Namespace) -> int:
    """Check every checksum, name each bad record, and exit with 1 if there is one."""
    good = bad = 0

    def report(fault: object) -> None:
        nonlocal bad
        bad += 1
        print(printable(str(fault)))

    with reading_with_progress(given.paths) as blocks:
        for path in given.paths:
            try:
                before = bad
                found = sum(map(len, blocks(given.open(path, report), None)))
                good += found
                if bad == before:  # or else the damage explains what is missing
                    given.expect_count(path, found)
            except (DataLossError, NotFoundError) as error:
                report(error)
    print(f"{counted(len(given.paths), 'file')}: {counted(good, 'good record')}, {bad:,} bad")
    return FAILURE if bad else SUCCESS
