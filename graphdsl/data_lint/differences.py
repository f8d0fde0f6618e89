"""Finds where the attrs that only graphdsl heeds change what a file gives."""

from __future__ import annotations

from contextlib import closing

from graphdsl.checker.rules.data import READ_DIFFERENTLY
from graphdsl.data_lint import readers
from graphdsl.data_lint.certainty import Problem
from graphdsl.data_lint.sampling import Sample, bounded_reads
from graphdsl.data_lint.values import File
from graphdsl.executor.blocks.block import Block, Element
from graphdsl.executor.pipeline.feeds import Feed
from graphdsl.ops_defs.errors import OpError, ResourceExhaustedError, quote
from graphdsl.ops_defs.filesystem.files import display_path
from graphdsl.ops_defs.strings import Strings
from graphdsl.ops_defs.tensors import Tensor

_OWN_ATTRS = "_graphdsl_"


def dataset_difference(file: File, sample: Sample) -> Problem | None:
    """Reads the sample twice. Without our attrs, a kernel gives what TensorFlow's does."""
    attrs = readers.attrs_of(file)
    shared = {name: value for name, value in attrs.items() if not name.startswith(_OWN_ATTRS)}
    if len(shared) == len(attrs) or file.op in readers.RECORD_READERS:
        return None
    name = display_path(file.path)
    try:
        with (
            bounded_reads(),
            closing(readers.open_dataset(file, attrs)) as ours,
            closing(readers.open_dataset(file, shared)) as theirs,
        ):
            difference = _first_difference(ours, theirs, sample)
    except ResourceExhaustedError:
        return None
    except OpError as error:
        reason = Problem.of(READ_DIFFERENTLY, error.message).message.removeprefix(f"{name}: ")
        difference = f"TensorFlow would fail: {reason}"
    return Problem(READ_DIFFERENTLY, f"{name}: {difference}") if difference else None


def _first_difference(ours: Feed, theirs: Feed, sample: Sample) -> str | None:
    done = 0
    while done < sample.count and (own := ours.peek(sample.count - done)):
        if not (other := theirs.peek(len(own))):
            return f"TensorFlow would end before element {done}, {_shown(own.at(0))}"
        own = own.between(0, len(other))
        if _content(own) != _content(other):
            rows = ((own.between(i, i + 1), other.between(i, i + 1)) for i in range(len(own)))
            index = next(i for i, (a, b) in enumerate(rows) if _content(a) != _content(b))
            return (
                f"element {done + index} is {_shown(own.at(index))}, "
                f"but TensorFlow would read {_shown(other.at(index))}"
            )
        ours.advance(len(own))
        theirs.advance(len(own))
        done += len(own)
    if sample.is_whole and (extra := theirs.next()) is not None:
        return f"TensorFlow would also read {_shown(extra)} at the end"
    return None


def _content(block: Block) -> list[object]:
    """A block's values as bytes, which compare equal even where they are NaN."""
    vectors = (column.stacked() for column in block.columns)
    return [each.items() if isinstance(each, Strings) else each.tobytes() for each in vectors]


def _shown(element: Element) -> str:
    def shown(value: Tensor) -> str:
        return quote(value.item(), 40) if isinstance(value, Strings) else str(value)

    cells = ", ".join(map(shown, element[:12])) + (", ..." if len(element) > 12 else "")
    return cells if len(element) == 1 else f"({cells})"
