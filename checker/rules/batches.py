"""Batches of elements that differ in shape, or outgrow their padding."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import islice, pairwise, takewhile

from graphdsl.checker.diagnostics import Diagnostic
from graphdsl.checker.pipelines import BATCHES, IN_ORDER, MAPS, SHUFFLES, Pipelines, source_of
from graphdsl.checker.rules import rule
from graphdsl.checker.segments import Stretch, mapped, stretches
from graphdsl.checker.typed_graph import TypedGraph, TypedNode
from graphdsl.checker.varying_sizes import decodes_image, varying_size
from graphdsl.ops_defs.errors import DataLossError
from graphdsl.ops_defs.families.datasets.components import component_name
from graphdsl.ops_defs.families.datasets.handles import INFINITE
from graphdsl.ops_defs.families.datasets.padding import PADDING_TOO_SMALL, check_fit
from graphdsl.ops_defs.families.datasets.windows import window_count, window_span
from graphdsl.ops_defs.ir import Attrs
from graphdsl.ops_defs.limits import MAX_FOLDED_SIZE
from graphdsl.ops_defs.mistakes import SHAPE, Mistake, Severity
from graphdsl.ops_defs.shapes import ShapeError

UNEQUAL_BATCH = Mistake(
    "GD552",
    "unequal-batch",
    """A batch is certain to hold elements of different shapes, which cannot be stacked.

    Use `padded_batch`, give the datasets one shape before you concatenate them, or batch each of
    them first. Before a second `batch`, drop the first one's remainder.""",
)
VARYING_BATCH = Mistake(
    "GD553",
    "varying-batch",
    """A component whose size depends on the data is batched, such as the words of a line, a
    feature of any length or a decoded image. The first batch in which two sizes differ fails.

    Use `padded_batch`, or resize decoded images. If all elements do have one size, say so with
    `ensure_shape`.""",
    severity=Severity.WARNING,
)
SHORT_WINDOWS = Mistake(
    "GD572",
    "short-windows",
    """The last windows of a dataset are short, and a later `batch` stacks them with longer ones.

    That batch fails, at the very end of an epoch. Give `window` `drop_remainder=True`.""",
    severity=Severity.WARNING,
)

_MAP_AND_BATCH = "MapAndBatchDataset"


def _batched_count(node: TypedNode, size: int) -> int:
    """How many of the source's elements are certain to go into a batch, as a cardinality."""
    source = source_of(node)
    assert source is not None
    keeps_all = not node.has_input("drop_remainder") or node.scalar("drop_remainder") is False
    count = source.cardinality
    return count if keeps_all or count < 0 else count - count % size


def _clash(
    node: TypedNode, batch: str, before: Stretch, after: Stretch, names: Attrs
) -> Diagnostic | None:
    ends = [each.elements for each in (before, after)]
    if node.op == _MAP_AND_BATCH:
        ends = [mapped(elements, node) for elements in ends]
    for index, (first, second) in enumerate(zip(*ends, strict=True)):
        if not first.shape.is_compatible_with(second.shape):
            name = component_name(names, index)
            return Diagnostic(
                UNEQUAL_BATCH,
                node.site,
                f"{batch} would stack shapes {first.shape} and {second.shape} in {name}",
                help="use padded_batch, or give all elements one shape first",
                notes={
                    before.origin: f"its elements arrive as {first}",
                    after.origin: f"its elements arrive as {second}",
                },
            )
    return None


def _clash_at_a_seam(node: TypedNode, pipelines: Pipelines, size: int) -> Diagnostic | None:
    batched, streams = _batched_count(node, size), [node.input("input_dataset")]
    for stream in streams:  # a zip's sources are batched in step
        maker = pipelines.maker_past(stream, IN_ORDER)
        if maker and maker.op == "ZipDataset" and node.op != _MAP_AND_BATCH:
            streams += [each for each in dict.fromkeys(maker.inputs) if each not in streams]
            continue
        # The components of a zip's source are counted from its own first.
        names = node.attrs if stream is streams[0] else {}
        for before, after in pairwise(stretches(pipelines, stream)):
            is_within_a_batch = after.start % size and (
                after.start < batched or batched == INFINITE
            )
            found = _clash(node, f"batch {after.start // size}", before, after, names)
            if is_within_a_batch and found:
                return found
    return None


def _clash_in_any_order(node: TypedNode, pipelines: Pipelines, size: int) -> Diagnostic | None:
    """After a shuffle, two shapes only stay apart if one of them fills whole batches."""
    shuffle = pipelines.maker_past(node.input("input_dataset"), IN_ORDER)
    if shuffle is None or shuffle.op not in SHUFFLES or (source := source_of(shuffle)) is None:
        return None
    runs = list(islice(stretches(pipelines, shuffle.input("input_dataset")), 3))
    counts = [run.cardinality for run in runs]
    if len(runs) != 2 or min(counts) < 0 or sum(counts) != source.cardinality:
        return None
    left_over = [count % size for count in counts]
    dropped = source.cardinality - _batched_count(node, size)
    return (
        _clash(node, "some batch", runs[0], runs[1], node.attrs)
        if all(left_over) and sum(left_over) > dropped
        else None
    )


def _is_aligned(node: TypedNode, pipelines: Pipelines, size: int) -> bool:
    """Whether each batch is certain to come from just one of several concatenated datasets."""
    source = source_of(node)
    runs = list(stretches(pipelines, node.input("input_dataset")))
    if source is None or len(runs) < 2:
        return False
    batched = source.cardinality - source.cardinality % size if source.cardinality > 0 else None
    return all(
        run.start % size == 0 or (batched is not None and run.start >= batched) for run in runs
    )


def _mixes_windows(node: TypedNode, window: TypedNode, pipelines: Pipelines) -> bool:
    """Whether a batch may hold windows of two lengths."""
    source, size = source_of(window), node.scalar("batch_size")
    length, shift, stride = map(window.scalar, ("size", "shift", "stride"))
    if source is None or source.cardinality < 0 or None in (size, shift, stride):
        return True
    count, span = source.cardinality, window_span(length, stride)
    full, total = (window_count(count, span, shift, drops) for drops in (True, False))
    between = takewhile(lambda each: each != window, pipelines.line(source_of(node)))
    if any(each.op not in (*IN_ORDER, *MAPS, "FlatMapDataset") for each in between):
        return full < total
    batched = total - total % size if node.scalar("drop_remainder") else total
    lengths = (
        min(length, -((at * shift - count) // stride)) for at in range(max(0, full - 1), batched)
    )
    pairs = enumerate(islice(pairwise(lengths), MAX_FOLDED_SIZE), max(1, full))
    return any(at % size and one != other for at, (one, other) in pairs)


def _likely_clash(node: TypedNode, pipelines: Pipelines, index: int) -> Diagnostic | None:
    source = source_of(node)
    if not source or not (culprit := varying_size(pipelines, node.input("input_dataset"), index)):
        return None
    name, fix = component_name(node.attrs, index), "use padded_batch"
    if culprit.node.op == "WindowDataset":
        window = next(
            each for each in pipelines.typed.nodes("WindowDataset") if each.site == culprit
        )
        if not _mixes_windows(node, window, pipelines):
            return None
        return Diagnostic(
            SHORT_WINDOWS,
            node.site,
            f"the last windows of {culprit.name} are short, so a batch of {name} fails at the end",
            help="give window drop_remainder=True",
            notes={culprit: "keeps its short windows"},
        )
    if decodes_image(culprit.node.op):
        dims = source.elements[index].shape.dims
        if dims is not None and dims.count(None) < 2:  # the height and the width were stated
            return None
        fix = "resize or crop the images before the batch"
    return Diagnostic(
        VARYING_BATCH,
        node.site,
        f"the size of {name} depends on the data, "
        f"by way of {culprit.name}, so a batch fails when two elements differ",
        help=f"{fix}, or ensure_shape if the size is always the same",
        notes={culprit: "gives each element its own size"},
    )


@rule
def unequal_batches(typed: TypedGraph) -> Iterator[Diagnostic]:
    pipelines = Pipelines(typed)
    for node in typed.nodes(*BATCHES, _MAP_AND_BATCH):
        source, size = source_of(node), node.scalar("batch_size")
        if source is None or source.cardinality in (0, 1) or (size is not None and size < 2):
            continue
        unknown = [at for at, each in enumerate(source.elements) if each.shape.known_dims is None]
        if not unknown or node.outputs[0].handle is None:
            continue
        if clash := size and (
            _clash_at_a_seam(node, pipelines, size) or _clash_in_any_order(node, pipelines, size)
        ):
            yield clash
        elif node.op in BATCHES and not (size and _is_aligned(node, pipelines, size)):
            yield from filter(None, (_likely_clash(node, pipelines, index) for index in unknown))


@rule
def unpadded_parts(typed: TypedGraph) -> Iterator[Diagnostic]:
    """A stream's type hides a stretch of it that does not fit the padded shapes."""
    pipelines = Pipelines(typed)
    for node in typed.nodes("PaddedBatchDataset", "PaddedBatchDatasetV2"):
        size = node.scalar("batch_size")
        if node.outputs[0].handle is None or source_of(node) is None or not size:
            continue
        batched = _batched_count(node, size)
        for run in stretches(pipelines, node.input("input_dataset")):
            if run.start < batched or batched == INFINITE:
                yield from _misfits(node, run)


def _misfits(node: TypedNode, run: Stretch) -> Iterator[Diagnostic]:
    targets = [each.value for each in node.input_list("padded_shapes")]
    for index, (found, target) in enumerate(zip(run.elements, targets, strict=True)):
        try:
            if target is not None:
                check_fit(found.shape, target.tolist(), component_name(node.attrs, index))
        except (DataLossError, ShapeError) as error:
            kind = SHAPE if isinstance(error, ShapeError) else PADDING_TOO_SMALL
            notes = {run.origin: f"its elements arrive as {found}"}
            yield Diagnostic(kind, node.site, error.message, notes=notes)
