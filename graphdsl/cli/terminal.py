"""Exit codes, colours and messages that all commands share."""

from __future__ import annotations

import os
import sys

from graphdsl.ops_defs.errors import OpError, printable

SUCCESS, FAILURE, COULD_NOT_RUN = 0, 1, 2

_STYLES = {"bold": 1, "dim": 2, "error": 31, "warning": 33, "help": 36}


def styled(text: str, style: str) -> str:
    if not sys.stdout.isatty() or os.environ.get("NO_COLOR"):
        return text
    return f"\x1b[{_STYLES[style]}m{text}\x1b[0m"


def complain(error: OpError) -> None:
    print(f"graphdsl: {error.code}: {printable(str(error))}", file=sys.stderr)


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
