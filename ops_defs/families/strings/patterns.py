"""Ops that match regular expressions, in the syntax of RE2."""

from __future__ import annotations

from functools import lru_cache
from typing import Any

from graphdsl.ops_defs.attributes import Bool, String
from graphdsl.ops_defs.context import RuleContext
from graphdsl.ops_defs.declaration import op
from graphdsl.ops_defs.dtypes import BOOL, STRING
from graphdsl.ops_defs.errors import InvalidArgumentError, quote
from graphdsl.ops_defs.mistakes import Fault, Mistake
from graphdsl.ops_defs.shapes import Shape
from graphdsl.ops_defs.traits import Entrywise

BAD_PATTERN = Mistake(
    "GD310",
    "bad-pattern",
    """A regular expression is malformed, or uses syntax that RE2 lacks.

    RE2 matches in linear time, so it has no look-around and no back-references. Escape a special
    character with a backslash.""",
)

_MATCH = "Whether the whole of each string matches `pattern`, in the syntax of RE2."
_REPLACE = (
    "Replaces each match of `pattern`, or without `replace_global` the first, by `rewrite`. In "
    "that, `\\0` is the match, `\\1` to `\\9` are its groups and `\\\\` is a backslash."
)


@lru_cache(maxsize=128)
def compiled_pattern(pattern: bytes) -> Any:
    import re2

    options = re2.Options()
    options.log_errors = False
    try:
        return re2.compile(pattern, options)
    except re2.error as error:
        reason = quote(error.args[0], 200)
        raise InvalidArgumentError(f"{quote(pattern)} is no RE2 pattern: {reason}") from None


@op(
    "RegexFullMatch",
    inputs={"input": STRING, "pattern": STRING},
    outputs={"output": BOOL},
    traits=[Entrywise],
    builder="strings.regex_full_match",
    doc=_MATCH,
)
@op(
    "StaticRegexFullMatch",
    inputs={"input": STRING},
    outputs={"output": BOOL},
    attrs={"pattern": String()},
    traits=[Entrywise],
    doc=_MATCH,
)
@op(
    "RegexReplace",
    inputs={"input": STRING, "pattern": STRING, "rewrite": STRING},
    outputs={"output": STRING},
    attrs={"replace_global": Bool(True)},
    traits=[Entrywise],
    builder="strings.regex_replace",
    doc=_REPLACE,
)
@op(
    "StaticRegexReplace",
    inputs={"input": STRING},
    outputs={"output": STRING},
    attrs={"pattern": String(), "rewrite": String(), "replace_global": Bool(True)},
    traits=[Entrywise],
    doc=_REPLACE,
)
def with_pattern(c: RuleContext) -> Shape:
    c.expect_scalars("rewrite")
    check_pattern(c.scalar("pattern") if c.has_input("pattern") else c.attrs["pattern"])
    return c.shape("input")


def check_pattern(pattern: bytes | None) -> None:
    if pattern is not None:
        try:
            compiled_pattern(pattern)
        except InvalidArgumentError as error:
            raise Fault(BAD_PATTERN, error.message) from None
