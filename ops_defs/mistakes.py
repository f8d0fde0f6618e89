"""The kinds of mistake that the checker reports. A code, once released, keeps its meaning.

GD1xx are about structure, GD2xx signatures and attrs, GD3xx shapes and values, GD4xx devices,
GD5xx datasets and iterators, GD6xx tables, GD7xx queues, readers and lists, and GD8xx files. The
kinds that one family alone can make stand in that family's module.
"""

from __future__ import annotations

import inspect
from collections.abc import Mapping
from enum import StrEnum

from graphdsl.ops_defs import errors
from graphdsl.ops_defs.ir import Site


class Severity(StrEnum):
    ERROR = "error"
    WARNING = "warning"


MISTAKES: dict[str, Mistake] = {}


class Mistake:
    """One kind of mistake, with the page that explains it.

    A `Session` refuses a plan for a mistake that is `refused`, and leaves all others for the
    kernel to raise, when and as TensorFlow does. `raises` is the error of a builder or a refusal.
    """

    def __init__(
        self,
        code: str,
        name: str,
        page: str,
        *,
        severity: Severity = Severity.ERROR,
        refused: bool = False,
        raises: type[errors.OpError] = errors.InvalidArgumentError,
    ) -> None:
        if code in MISTAKES:
            raise ValueError(f"{code} is the code of {MISTAKES[code].name} already")
        self.code = code
        self.name: str = name
        self.page = inspect.cleandoc(page)
        self.severity = severity
        self.refused = refused
        self.raises = raises
        MISTAKES[code] = self

    @property
    def summary(self) -> str:
        """The page's first paragraph says what is wrong, and the rest how to fix it."""
        return " ".join(self.page.partition("\n\n")[0].split())


class Fault(Exception):
    """A mistake at the node being checked. `notes` point to the other end of the conflict."""

    def __init__(
        self,
        mistake: Mistake,
        message: str,
        *,
        help: str = "",
        notes: Mapping[Site, str] | None = None,
    ) -> None:
        super().__init__(message)
        self.mistake = mistake
        self.message = message
        self.help = help
        self.notes = notes or {}


NOT_CHECKED = Mistake(
    "GD100",
    "not-checked",
    """The checker itself failed on this node, so its results count as unknown.

    The graph may be sound. Please report the message as a bug in graphdsl.""",
    severity=Severity.WARNING,
)
MISSING_INPUT = Mistake(
    "GD101",
    "missing-input",
    """An input, a fetch or a function's result names a node or an output that does not exist.

    This happens when a graph is edited or pruned by a script. Restore the node or fix the name.""",
    refused=True,
)
DUPLICATE_NAME = Mistake(
    "GD102",
    "duplicate-name",
    """Two nodes have one name, so an input that names it is ambiguous.

    Rename one. When graphs are merged, give each its own prefix.""",
    refused=True,
)
CYCLE = Mistake(
    "GD103",
    "cycle",
    """A node needs its own result, so it can never run.

    Only an edge out of `NextIteration` may lead back. Write a loop with `While`.""",
    refused=True,
)
MISSING_FUNCTION = Mistake(
    "GD104",
    "missing-function",
    """An attr names a function that the graph's library lacks.

    Copy the library along with the nodes when you extract part of a graph.""",
    refused=True,
)
UNKNOWN_OP = Mistake(
    "GD105",
    "unknown-op",
    """Neither TensorFlow nor graphdsl has an op of this name. Its results count as unknown.

    Correct the spelling. If it is a custom op, load its library wherever the graph runs.""",
    severity=Severity.WARNING,
)
UNSUPPORTED_OP = Mistake(
    "GD106",
    "unsupported-op",
    """A requested fetch needs an op that graphdsl cannot run, or a constant that it cannot read.

    Feed that node's result, or fetch a tensor that comes before it.""",
    refused=True,
    raises=errors.UnimplementedError,
)
TOO_DEEP = Mistake(
    "GD107",
    "too-deep",
    """Functions call each other more deeply than graphdsl follows.

    The limit is far above what programs write. Inline some of the calls.""",
    refused=True,
    raises=errors.ResourceExhaustedError,
)
PROGRAM_FAILED = Mistake(
    "GD108",
    "program-failed",
    """A builder refused its arguments while lint ran a Python file, so its graph is unfinished.

    Fix that line and lint again: the rest of the program has not been checked.""",
)
CANNOT_RUN = Mistake(
    "GD109",
    "cannot-run",
    """A dataset needs an op that graphdsl cannot run, or the graph has a constant it cannot read.

    The graph may be sound, and run in TensorFlow. In graphdsl, any run that needs the node stops
    before it starts. Write that step with other ops, or leave it out of what you export.""",
    severity=Severity.WARNING,
)
INPUT_COUNT = Mistake(
    "GD201",
    "input-count",
    """A node has more or fewer inputs than its op and attrs call for.

    The length of a list input is stated by an attr such as `N` or `Targuments`; keep the two in
    step.""",
    refused=True,
)
INPUT_DTYPE = Mistake(
    "GD202",
    "input-dtype",
    """An input has another dtype than the op takes there.

    No op converts its inputs. Cast the input, or make it with the right dtype.""",
    refused=True,
)
MISSING_ATTR = Mistake(
    "GD203",
    "missing-attr",
    """A node lacks an attr that has no default.

    Set it. Tools that strip attrs from a graph may only strip those that equal their default.""",
    refused=True,
)
ATTR_TYPE = Mistake(
    "GD204",
    "attr-type",
    """An attr holds the wrong kind of value, such as a string where an int is needed.

    In a text graph, check the field: `i:` for an int, `s:` for a string, `type:` for a dtype.""",
    refused=True,
)
ATTR_VALUE = Mistake(
    "GD205",
    "attr-value",
    """An attr is out of range, is not among the allowed values, or contradicts another attr.

    For a dtype that the op does not take, cast the input first.""",
    refused=True,
)
FUNCTION_SIGNATURE = Mistake(
    "GD206",
    "function-signature",
    """A function takes or returns other tensors than the op that calls it passes or needs.

    Change the function, or the op's inputs and attrs. A dataset's function takes the element's
    components and then the captured tensors.""",
    refused=True,
)
DECLARED_DTYPES = Mistake(
    "GD207",
    "declared-dtypes",
    """An attr such as `output_types` states other dtypes, or more or fewer, than the node gets.

    The attr is stale: an earlier stage changed after it was written. Update it.""",
    refused=True,
)
DECLARED_SHAPES = Mistake(
    "GD208",
    "declared-shapes",
    """An attr such as `output_shapes` states a shape that the tensor cannot have.

    Update the attr, or leave the size unknown. A batch's first size is only known with
    `drop_remainder`.""",
    refused=True,
)
SHAPE = Mistake(
    "GD301",
    "shape",
    """The shapes of a node's inputs do not fit the op or each other.

    Reshape, pad or broadcast the input that the message names.""",
)
BAD_VALUE = Mistake(
    "GD302",
    "bad-value",
    """An input is a constant that the op is certain to refuse, such as a batch size of 0.

    Change the constant.""",
)
WRONG_HANDLE = Mistake(
    "GD303",
    "wrong-handle",
    """A handle holds another kind of thing than the op works on, such as a queue for a table.

    All resources share one dtype, as do all variants, so TensorFlow only notices while running.""",
)
