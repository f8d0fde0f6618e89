"""The `graphdsl` command. Each subcommand is a module with `add_arguments` and `run`."""

from __future__ import annotations

import argparse
import os
import sys
from collections.abc import Sequence

from graphdsl.cli import explain, lint, records, run, show
from graphdsl.cli.terminal import COULD_NOT_RUN, complain
from graphdsl.ops_defs.errors import OpError

_COMMANDS = {"lint": lint, "run": run, "show": show, "explain": explain, "records": records}
_INTERRUPTED = 130
_PIPE_CLOSED = 141


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="graphdsl", description="Check and run TensorFlow input graphs without TensorFlow."
    )
    parser.add_argument("--version", action=_Version, nargs=0, help="print the version")
    commands = parser.add_subparsers(metavar="COMMAND", required=True)
    for name, module in _COMMANDS.items():
        text = module.__doc__ or ""
        command = commands.add_parser(name, help=text.partition("\n")[0], description=text)
        module.add_arguments(command)
        command.set_defaults(run=module.run)
    return parser


class _Version(argparse.Action):
    def __call__(self, parser: argparse.ArgumentParser, *_: object, **__: object) -> None:
        from importlib.metadata import version

        print(f"graphdsl {version('graphdsl')}")
        parser.exit()


def _parsed(argv: Sequence[str] | None) -> argparse.Namespace:
    """Parses the arguments, and lets paths follow flags, as in `lint a.pb --strict b.pb`."""
    parser = _parser()
    arguments, rest = parser.parse_known_args(argv)
    if hasattr(arguments, "paths") and not any(each.startswith("-") for each in rest):
        arguments.paths += map(os.path.expanduser, rest)
    elif rest:
        parser.error(f"unrecognized arguments: {' '.join(rest)}")
    return arguments


def main(argv: Sequence[str] | None = None) -> int:
    arguments = _parsed(argv)
    try:
        status: int = arguments.run(arguments)
        sys.stdout.flush()
    except OpError as error:
        complain(error)
        return COULD_NOT_RUN
    except KeyboardInterrupt:
        return _INTERRUPTED
    except BrokenPipeError:  # as under `head`; Python would fail again while flushing at exit
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return _PIPE_CLOSED
    return status
