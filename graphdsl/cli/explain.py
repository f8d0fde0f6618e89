"""Print a rule's page, or list all rules."""

from __future__ import annotations

import argparse

from graphdsl.checker.rules import all_mistakes
from graphdsl.cli.terminal import SUCCESS, styled
from graphdsl.ops_defs import errors
from graphdsl.ops_defs.mistakes import Mistake


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("code", nargs="?", metavar="CODE", help="such as GD401, or a rule's name")


def run(arguments: argparse.Namespace) -> int:
    known = all_mistakes()
    if arguments.code is None:
        print("\n".join(map(_title, known.values())))
        return SUCCESS
    by_name = {mistake.name: mistake for mistake in known.values()}
    if (mistake := known.get(arguments.code.upper()) or by_name.get(arguments.code)) is None:
        raise errors.NotFoundError(
            f"no rule has the code or name {errors.quote(arguments.code)}; "
            "`graphdsl explain` lists them"
        )
    print(f"{_title(mistake)}\n\n{mistake.page}")
    return SUCCESS


def _title(mistake: Mistake) -> str:
    severity = styled(mistake.severity, mistake.severity)
    return f"{styled(mistake.code, 'bold')} {mistake.name} ({severity})"
