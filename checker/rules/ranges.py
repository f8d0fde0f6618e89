"""Numbers that really get to a node which they do not suit: ids, small dtypes and pixels."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, Any, TypeAlias

from graphdsl.checker.diagnostics import Diagnostic
from graphdsl.checker.inference import Instance
from graphdsl.checker.ranges.pixels import WHITE, is_near, is_scaled
from graphdsl.checker.ranges.values import Pixels, Range, between, limits_of, shown
from graphdsl.checker.rules import rule
from graphdsl.checker.typed_graph import TypedGraph, TypedNode
from graphdsl.ops_defs.dtypes import FLOAT16, INT8, INT16, REALS, UINT8, UINT16, DType
from graphdsl.ops_defs.ir import Site
from graphdsl.ops_defs.mistakes import Mistake, Severity

if TYPE_CHECKING:
    from graphdsl.checker.ranges.analysis import Frame, Samples

BEYOND_ONE_HOT = Mistake(
    "GD320",
    "id-beyond-one-hot",
    """Some ids are as large as the depth of a `one_hot`, or larger, so their rows are all zeros.

    Nothing fails, and a model never learns those classes. The depth must be the largest id plus 1:
    count an id for unknown words, each bucket for them, and one more bucket than `bucketize` has
    boundaries. Subtract 1 from labels that start at 1. A negative id is taken as meant to give
    zeros.""",
    severity=Severity.WARNING,
)
BEYOND_GATHER = Mistake(
    "GD321",
    "id-beyond-gather",
    """Some indices of a `gather` are negative or past the last row, so it fails when one comes.

    Give an embedding a row for each id, those of unknown words too. A table's default of -1 and a
    padding of -1 are no rows: choose an id for them, or filter them out first.""",
    severity=Severity.WARNING,
)
OVERFLOW = Mistake(
    "GD322",
    "overflow",
    """A cast, or arithmetic on integers of 8 or 16 bits, gives values that its dtype cannot hold.

    Integers wrap round without an error, so that 250 + 10 is 4 in uint8, and float16 becomes
    infinite. Compute in a wider dtype, and clip the result before casting it back. Where wrapping
    is meant, say so with `%` or a bit mask in the wider dtype.""",
    severity=Severity.WARNING,
)
WRONG_SCALE = Mistake(
    "GD323",
    "pixels-scaled-twice",
    """Pixels are treated as if white were 255 when it is 1, or the other way round.

    `convert_image_dtype` to a float divides by 255 already, and back to an integer it multiplies.
    `cast` and `resize` do neither: they give floats up to 255. Scale once.""",
    severity=Severity.WARNING,
)
FRACTIONS_LOST = Mistake(
    "GD324",
    "fractions-cast-to-integers",
    """Scaled pixels, or other floats below 1, are cast to integers, which leaves nearly all 0.

    Use `convert_image_dtype`, or multiply first. To make a mask of zeros and ones, compare with a
    threshold or round, and cast that.""",
    severity=Severity.WARNING,
)

_SMALL = (INT8, UINT8, INT16, UINT16)
# What pixels of 8 and 16 bits are divided by, to lie in [0, 1] or [-1, 1].
_DIVISORS = (127, 127.5, 128, 255, 256, 32767.5, 65535)
_MULTIPLIERS = (255, 255.5, 65535)
# Where the means of the channels of photographs lie, if white is 255 and if it is 1.
_MEANS, _UNIT_MEANS = (100, 128.5), (0.4, 0.5)

_Check: TypeAlias = Callable[["Frame", TypedNode], Diagnostic | None]


@rule
def unsuitable_values(graph: TypedGraph) -> Iterator[Diagnostic]:
    return range_findings(graph, None)


def range_findings(graph: TypedGraph, samples: Samples | None) -> Iterator[Diagnostic]:
    suspects: defaultdict[Instance, list[tuple[TypedNode, _Check]]] = defaultdict(list)
    for ops, is_suspect, check in _CHECKS:
        for node in filter(is_suspect, graph.nodes(*ops)):
            suspects[node.instance].append((node, check))
    if not suspects:
        return
    from graphdsl.checker.ranges.analysis import Analysis  # most graphs have no need of it

    for frame in Analysis(graph, samples).frames_of(suspects):
        for node, check in suspects[frame.instance]:
            if node.site not in frame.broken and (found := check(frame, node)):
                yield found


def _finding(mistake: Mistake, node: TypedNode, source: Range, text: str, fix: str) -> Diagnostic:
    notes: dict[Site, str] = {origin.site: origin.note for origin in source.origins}
    names = " and ".join(site.name for site in notes if site != node.site)
    message = text.format(source=f" from {names}" if names else "")
    return Diagnostic(mistake, node.site, message, help=fix, notes=notes)


def _ids(frame: Frame, node: TypedNode, name: str = "indices") -> tuple[Range, int, int] | None:
    """The indices, with the least and the greatest that is reached."""
    ids = frame.range_of(node.edge(name))
    if (ends := ids.ends) is None or any(origin.is_assumed for origin in ids.origins):
        return None
    return ids, int(ends[0]), int(ends[1])


def _one_hot(frame: Frame, node: TypedNode) -> Diagnostic | None:
    depths = frame.range_of(node.edge("depth"))
    if depths.causes or not depths.ends or not (found := _ids(frame, node)):
        return None
    (ids, low, high), depth = found, int(depths.ends[1])
    if high < depth or _is_replaced(frame, node, ids):
        return None
    fix = f"make the depth {high + 1}"
    if low > 0 and high - low < depth:
        fix += f", or subtract {low} from the ids"
    text = f"the ids{{source}} reach {high}, but the depth is {depth}, so those give only zeros"
    return _finding(BEYOND_ONE_HOT, node, ids, text, fix)


def _rows(node: TypedNode) -> int | None:
    """The size of the axis that a gather indexes."""
    shape, indices = node.input("params").shape, node.input("indices")
    axis = node.scalar("axis") if node.has_input("axis") else 0
    if node.op == "GatherNd":
        is_single = bool(indices.shape.rank) and indices.shape[-1] == 1
        axis = 0 if is_single and node.attrs["bad_indices_policy"] != b"IGNORE" else None
    is_known = axis is not None and shape.rank and -shape.rank <= axis < shape.rank
    return shape[axis] if is_known else None


def _past_last_row(node: TypedNode, ids: Range, high: int, rows: int | None) -> Diagnostic | None:
    if rows is None or high < rows:
        return None
    text = f"the indices{{source}} reach {high}, but there are only {rows} rows to gather from"
    fix = f"give it {high + 1} rows, or keep the indices below {rows}"
    return _finding(BEYOND_GATHER, node, ids, text, fix)


def _gather(frame: Frame, node: TypedNode) -> Diagnostic | None:
    if not (found := _ids(frame, node)):
        return None
    ids, low, high = found
    if beyond := _past_last_row(node, ids, high, _rows(node)):
        return beyond
    if low < 0 and node.attrs.get("bad_indices_policy") != b"IGNORE":
        text = f"the indices{{source}} reach {low}, and a gather fails for a negative one"
        fix = "give unknown keys and padding an id of their own, or filter them out first"
        return _finding(BEYOND_GATHER, node, ids, text, fix)
    return None


def _is_row_lookup(node: TypedNode) -> bool:
    """Whether a slice is `x[i]`, with an `i` that is no constant."""
    begin, masks = node.input("begin"), ("ellipsis_mask", "new_axis_mask", "begin_mask")
    is_index = node.attrs["shrink_axis_mask"] == 1 and not any(map(node.attrs.get, masks))
    return is_index and begin.value is None and begin.shape.size == 1


def _row_lookup(frame: Frame, node: TypedNode) -> Diagnostic | None:
    shape, found = node.input("input").shape, _ids(frame, node, "begin")
    rows = shape[0] if shape.rank else None
    return _past_last_row(node, found[0], found[2], rows) if found else None


def _overflow(frame: Frame, node: TypedNode) -> Diagnostic | None:
    frame.evaluate(node.wired)
    exact, dtype = frame.overflows.get(node.wired), node.outputs[0].dtype
    if exact is None or not exact.ends or _is_replaced(frame, node, exact):
        return None
    if exact.ends[0] == -1 and node.op == "Sub" and any(o.is_assumed for o in exact.origins):
        return None  # an image of labels that start at 1
    if node.op == "Cast" and _truncates(node) and _fractions(frame, node):
        return None  # one mistake gives one finding
    low, high = (-65504, 65504) if dtype is FLOAT16 else limits_of(dtype)
    end = exact.ends[1] if exact.ends[1] > high else exact.ends[0]
    what, fix = "results of the values{source}", "cast to a wider dtype first, and clip the result"
    if node.op == "Cast":
        what, fix = "values{source}", "cast to a wider dtype, or clip the values first"
    text = f"the {what} reach {shown(end)}, but {dtype} holds only {between(low, high)}"
    return _finding(OVERFLOW, node, exact, text, fix)


def _is_replaced(frame: Frame, node: TypedNode, values: Range) -> bool:
    """Whether a later `select` tests the same values, and so may discard the bad results."""
    later = {node.wired}
    for wired in frame.instance.nodes:
        is_select = wired.node.op in ("Select", "SelectV2")
        if any(edge.source in later for edge in wired.inputs[is_select:]):
            if is_select and frame.range_of(wired.inputs[0]).causes & values.causes:
                return True
            later.add(wired)
    return False


def _scale_finding(
    mistake: Mistake, node: TypedNode, mark: Pixels, act: str, fix: str
) -> Diagnostic:
    scale = f"black and white are {shown(float(mark.span))} apart"
    message = f"this {act}, but from {mark.site.name} on, {scale}"
    return Diagnostic(mistake, node.site, message, help=fix, notes={mark.site: f"here {scale}"})


def _constant_side(node: TypedNode) -> int | None:
    """Which input of an op on floats is a constant, if the other one is not."""
    if not node.outputs[0].dtype.is_floating:
        return None
    x, y = node.inputs
    if x.value is None and y.value is not None:
        return 1
    return 0 if y.value is None and x.value is not None and node.op == "Mul" else None


def _scaling(node: TypedNode) -> tuple[str, bool] | None:
    """What a node does with a number that belongs to pixels, and if it takes white to be large."""
    if (side := _constant_side(node)) is None:
        return None
    constant: Any = node.inputs[side].value
    if not 0 < constant.size <= 4:
        return None
    low, high = float(constant.min()), float(constant.max())
    if node.op == "Sub":
        is_mean = _MEANS[0] <= low and high <= _MEANS[1]
        is_unit_mean = _UNIT_MEANS[0] <= low < high <= _UNIT_MEANS[1]
        return (f"subtracts {between(low, high)}", is_mean) if is_mean or is_unit_mean else None
    if low != high or not low > 0:
        return None
    factor = low if node.op == "Mul" else 1 / low
    if any(is_near(1 / factor, each) for each in _DIVISORS):
        return f"divides by {shown(1 / factor)}", True
    if any(is_near(factor, each) for each in _MULTIPLIERS):
        return f"multiplies by {shown(factor)}", False
    return None


def _scaled_twice(frame: Frame, node: TypedNode) -> Diagnostic | None:
    side, scaling = _constant_side(node), _scaling(node)
    assert side is not None and scaling is not None
    mark = frame.range_of(node.wired.inputs[1 - side]).pixels
    act, wants_large = scaling
    if mark is None or not (is_scaled(mark) if wants_large else mark.span > 0.9 * WHITE):
        return None
    if wants_large and mark.span < 0.5:
        return None  # they are too dark already, which was reported where it happened
    act += f" as if white were {WHITE if wants_large else 1}"
    fix = "scale the pixels only once" if wants_large else "divide the pixels by 255 first, or cast"
    return _scale_finding(WRONG_SCALE, node, mark, act, fix)


def _truncates(node: TypedNode) -> bool:
    source: DType[Any] = node.attrs["SrcT"]
    return source.is_floating and node.attrs["DstT"].is_integer and node.inputs[0].value is None


def _fractions(frame: Frame, node: TypedNode) -> Diagnostic | None:
    x, dtype = frame.range_of(node.edge("x")), node.attrs["DstT"]
    if x.pixels and is_scaled(x.pixels):
        act, fix = f"casts pixels to {dtype}", "use convert_image_dtype, or multiply by 255 first"
        return _scale_finding(FRACTIONS_LOST, node, x.pixels, f"{act}, which drops fractions", fix)
    if x.reached.size > 1 and x.magnitude < 1:
        text = f"the values{{source}} lie between -1 and 1, so as {dtype} they are all 0"
        return _finding(FRACTIONS_LOST, node, x, text, "multiply or round them first")
    return None


def _narrows(node: TypedNode) -> bool:
    source, target = node.attrs["SrcT"], node.attrs["DstT"]
    if source not in REALS or not (target.is_integer or target is FLOAT16):
        return False
    (low, high), (least, most) = limits_of(source), limits_of(target)
    return low < least or high > most or (target is FLOAT16 and source is not FLOAT16)


def _is_small(node: TypedNode) -> bool:
    return node.attrs["T"] in _SMALL


# The ops of each check, and a quick test on types that spares most nodes the analysis.
_CHECKS: list[tuple[tuple[str, ...], Callable[[TypedNode], object], _Check]] = [
    (("OneHot",), lambda _: True, _one_hot),
    (("Gather", "GatherV2", "GatherNd"), lambda node: node.input("indices").value is None, _gather),
    (("StridedSlice",), _is_row_lookup, _row_lookup),
    (("Cast",), _truncates, _fractions),
    (("Cast",), _narrows, _overflow),
    (("Add", "AddV2", "AddN", "Sub", "Mul", "Neg", "Abs", "Square", "Sum"), _is_small, _overflow),
    (("Mul", "RealDiv", "Div", "DivNoNan", "Sub"), _scaling, _scaled_twice),
]
