"""Ranges through the ops that move, pick, pad or average entries."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from graphdsl.checker.ranges.arithmetic import loosened
from graphdsl.checker.ranges.sources import raw_bytes_as_image
from graphdsl.checker.ranges.transfers import Outputs, Step, transfer
from graphdsl.checker.ranges.values import Origin, Range, either, of_constant, shown, thinned
from graphdsl.ops_defs.dtypes import REALS

# For each op, the input whose entries it gives and, if it has several outputs, the one with them.
_KEEPS_ALL: dict[str, tuple[int | str, str | None]] = {
    **dict.fromkeys(
        [
            "ExpandDims",
            "Squeeze",
            "Transpose",
            "BroadcastTo",
            "Tile",
            "Roll",
            "MirrorPad",
            "ReverseSequence",
            "ReverseV2",
            "DepthToSpace",
            "SpaceToDepth",
            "RandomShuffle",
            "StatelessShuffle",
        ],
        (0, None),
    ),
    "Fill": ("value", None),
    **dict.fromkeys(["Unique", "UniqueV2", "UniqueWithCounts", "UniqueWithCountsV2"], (0, "y")),
    "SparseReorder": ("input_values", "output_values"),
    "RaggedTensorToSparse": ("rt_dense_values", "sparse_values"),
}
_KEEPS_SOME: dict[str, tuple[int | str, str | None]] = {
    **dict.fromkeys(
        ["Slice", "StridedSlice", "Unpack", "SplitV", "ResizeNearestNeighbor"], (0, None)
    ),
    "Split": ("value", None),
    "TopKV2": (0, "values"),
    "SparseSlice": ("values", "output_values"),
    "SparseSplit": ("values", "output_values"),
}
# The input with the entries, and that with the value for the gaps. Without one, they are 0.
_PADS = {
    "Pad": ("input", "", None),
    "PadV2": ("input", "constant_values", None),
    "SparseToDense": ("sparse_values", "default_value", None),
    "SparseFillEmptyRows": ("values", "default_value", "output_values"),
    "RaggedTensorToTensor": ("values", "default_value", None),
}
_BOXES = {
    "SerializeSparse": "sparse_values",
    "SerializeManySparse": "sparse_values",
    "RaggedTensorToVariant": "rt_dense_values",
}
_UNBOXES = {
    "DeserializeSparse": "sparse_values",
    "DeserializeManySparse": "sparse_values",
    "RaggedTensorFromVariant": "output_dense_values",
}


def _moved(step: Step, entries: Range, output: str | None = None) -> Outputs:
    """The other outputs of these ops are indices, sizes or row splits."""
    moved = entries.but(causes=step.unknown.causes)
    if output is None:
        return moved
    # Nothing checks the indices that a sparse tensor comes with.
    counts = step.unknown if step.node.op.startswith("Sparse") else step.unknown.but(low=0)
    return {**dict.fromkeys(step.node.signature.outputs.places, counts), output: moved}


def _input(step: Step, place: int | str) -> Range:
    return step.inputs[place] if isinstance(place, int) else step[place]


def _some_of(entries: Range) -> Range:
    """Column 0 of a table may hold much smaller numbers than the rest."""
    if entries.is_even or entries.held:
        return entries
    return entries.doubted().but(is_open=entries.is_open and not entries.reached.size)


@transfer("Identity", "IdentityN", "StopGradient", "Snapshot", "EnsureShape", "CheckNumerics")
def _same(step: Step) -> Sequence[Range]:
    return step.inputs


@transfer(*_KEEPS_ALL)
def _all_entries(step: Step) -> Outputs:
    place, output = _KEEPS_ALL[step.node.op]
    return _moved(step, _input(step, place), output)


@transfer("Reshape")
def _reshape(step: Step) -> Outputs:
    return _moved(step, raw_bytes_as_image(step, step["tensor"]))


@transfer(*_KEEPS_SOME)
def _some_entries(step: Step) -> Outputs:
    place, output = _KEEPS_SOME[step.node.op]
    return _moved(step, _some_of(_input(step, place)), output)


@transfer("Gather", "GatherV2", "GatherNd", "RaggedGather", "DynamicPartition")
def _gathered(step: Step) -> Outputs:
    node, is_ragged = step.node, step.node.op == "RaggedGather"
    if node.attrs.get("bad_indices_policy") == b"IGNORE":
        return step.unknown
    params = step["params_dense_values"] if is_ragged else step.inputs[0]
    indices = step["indices"] if node.has_input("indices") else step["partitions"]
    rows = node.inputs[0].value if node.op.startswith("Gather") else None
    if params.causes & indices.causes or (params.causes and not indices.reached.size):
        picked = params if params.pixels else params.doubted()  # as a mask picks
    elif indices.is_open and not params.causes:
        picked = params.but(is_even=node.inputs[0].shape.rank == 1)
    elif isinstance(rows, np.ndarray) and rows.ndim == 1 and params.reached.size:
        places = indices.reached_with(range(len(rows))).astype(np.int64)
        reached = thinned(rows[places[(places >= 0) & (places < len(rows))]])
        picked = params.but(reached=reached, is_even=indices.is_even)
    else:
        picked = _some_of(params)
    return _moved(step, picked, "output_dense_values" if is_ragged else None)


@transfer("Max", "Min")
def _extreme(step: Step) -> Outputs:
    x = step["input"]
    if not step.node.input("input").shape.size:  # that of no entries is the dtype's limit
        x = x.but(**{"low": -np.inf} if step.node.op == "Max" else {"high": np.inf}, among=None)
    reached = x.reached[-1:] if step.node.op == "Max" else x.reached[:1]
    if not x.is_even:  # other entries may always lie beyond it
        reached = reached[reached == (x.high if step.node.op == "Max" else x.low)]
    return _moved(step, x.but(reached=reached, is_dense=False, pixels=None))


@transfer("ConcatV2", "Pack", "DynamicStitch")
def _joined(step: Step) -> Outputs:
    parts = step.listed("values") or [*step.listed("data"), zero_of(step).doubted()]
    whole = either(parts)
    is_even = whole.is_even and len({part.ends for part in parts}) == 1
    return _moved(step, whole.but(is_even=is_even))


def zero_of(step: Step) -> Range:
    dtype = step.node.outputs[0].dtype
    return of_constant(np.zeros((), dtype.numpy), step.site) if dtype in REALS else step.unknown


def padded(step: Step, entries: Range, filler: Range) -> Range:
    if filler.only is not None and filler.reached.size:
        filler = filler.but(origins=(Origin(step.site, f"pads with {shown(filler.low)}"),))
    whole = either([entries, filler])
    return whole.but(is_even=entries.is_even and whole.ends == entries.ends)


@transfer(*_PADS)
def _padded(step: Step) -> Outputs:
    node = step.node
    name, filler_name, output = _PADS[node.op]
    entries, filler = step[name], step[filler_name] if filler_name else zero_of(step)
    if node.has_input("paddings") and step["paddings"].only == 0:
        filler = filler.doubted()
    return _moved(step, padded(step, entries, filler), output)


@transfer("OneHot")
def _one_hot(step: Step) -> Outputs:
    return _moved(step, either([step["on_value"], step["off_value"]]))


@transfer("TensorScatterUpdate")
def _updated(step: Step) -> Outputs:
    whole = either([step["tensor"].doubted(), step["updates"]])
    return _moved(step, whole.but(is_even=False))


@transfer(
    "ResizeBilinear",
    "ResizeArea",
    "ResizeBicubic",
    "ScaleAndTranslate",
    "CropAndResize",
    "ImageProjectiveTransformV2",
    "ImageProjectiveTransformV3",
)
def _resampled(step: Step) -> Outputs:
    """A plain stretch of an image keeps its value. Some filters overshoot at an edge."""
    images, dtype = _some_of(step.inputs[0]).but(is_dense=False, among=None), step.node.outputs[0]
    if step.node.op == "ResizeBilinear":
        return _moved(step, loosened(images, dtype.dtype))
    return _moved(step, images.but(low=-np.inf, high=np.inf, may_be_nan=True))


@transfer(*_BOXES)
def _boxed(step: Step) -> Range:
    return step.unknown.but(held=(step[_BOXES[step.node.op]],))


@transfer(*_UNBOXES)
def _unboxed(step: Step) -> Outputs:
    held = step.inputs[0].held
    return {_UNBOXES[step.node.op]: held[0].but()} if held else step.unknown
