"""Finds the line of the user's program that is building a node."""

from __future__ import annotations

import os
import sys
from functools import cache
from types import FrameType

import numpy as np

from graphdsl.ops_defs import nest
from graphdsl.ops_defs.ir import SourceLine

_PACKAGE = os.path.dirname(os.path.dirname(__file__)) + os.sep
_NUMPY = os.path.dirname(np.__file__) + os.sep  # which a user may hand an operand by mistake
_CONTEXTLIB = os.path.join(os.path.dirname(os.__file__), "contextlib.py")

_shared_line = cache(SourceLine)  # a loop builds many nodes on one line


@cache
def _is_library(file: str) -> bool:
    return file.startswith((_PACKAGE, _NUMPY, "<attrs", _CONTEXTLIB, nest.__file__))


def user_line() -> SourceLine | None:
    frame: FrameType | None = sys._getframe(2)
    while frame is not None:
        file = frame.f_code.co_filename
        if not _is_library(file):
            return _shared_line(file, frame.f_lineno)
        frame = frame.f_back
    return None
