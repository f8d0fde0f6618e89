"""Turns a record of a TFDS dataset into its features, with ordinary ops."""

from __future__ import annotations

from collections.abc import Callable, Collection, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from graphdsl.building.operands import Operand
from graphdsl.building.scope import Scope
from graphdsl.data import sources
from graphdsl.data.dataset import Dataset
from graphdsl.data.tfds.features import Feature, Leaf, Path, Repeated
from graphdsl.groups.loops import LoopOps
from graphdsl.groups.parsing import ParsingOps
from graphdsl.ops_defs import errors, nest
from graphdsl.ops_defs.dtypes import BOOL, FLOAT32, INT32, INT64, STRING, UINT8, DType, as_dtype
from graphdsl.ops_defs.families.basics import CLASSES_ATTR
from graphdsl.ops_defs.shapes import Dim
from graphdsl.tensor_ops.ops import TensorOps
from graphdsl.values.features import Fixed
from graphdsl.values.ragged import RaggedOperand
from graphdsl.values.ragged.rows import splits_of

_WAV_SCALE = 32768.0


class _Field(NamedTuple):
    """What an Example holds under one key, or under several if it is ragged."""

    key: str
    dtype: DType[Any]
    dims: tuple[Dim, ...]
    outer: tuple[Dim, ...]  # the lengths of the sequences around it
    is_optional: bool = False

    @property
    def keys(self) -> list[str]:
        """That of the values, and then those of the rows' lengths."""
        if len(self.outer) < 2:
            return [self.key]
        lengths = [f"{self.key}/ragged_row_lengths_{n}" for n in range(len(self.outer) - 1)]
        return [f"{self.key}/ragged_flat_values", *lengths]

    @property
    def shape(self) -> tuple[Dim, ...]:
        """That of the values."""
        return (*(self.outer if len(self.outer) < 2 else [None]), *self.dims)

    def specs(self) -> dict[str, Fixed]:
        is_number = self.dtype is not STRING
        stored = (FLOAT32 if self.dtype.is_floating else INT64) if is_number else STRING
        known = [size for size in self.shape if size is not None]
        if len(self.shape) - len(known) > 1:
            raise _unreadable(self.key, "its shape has several unknown sizes, and no encoding")
        if len(known) < len(self.shape):
            values = Fixed(stored, [None, *known])
        else:
            values = Fixed(stored, known, self._absent(stored) if self.is_optional else None)
        return {self.keys[0]: values} | dict.fromkeys(self.keys[1:], Fixed(INT64, [None]))

    def _absent(self, stored: DType[Any]) -> Any:
        """What TFDS gives for an optional feature that an example lacks."""
        if self.dtype in (STRING, BOOL):
            return b"" if self.dtype is STRING else 0
        if not self.dtype.is_floating:
            return int(np.iinfo(self.dtype.numpy).min)
        with np.errstate(over="ignore"):
            lowest = np.nextafter(
                np.array(-np.inf, self.dtype.numpy), np.zeros((), self.dtype.numpy)
            )
            return np.asarray(lowest).astype(stored.numpy)


def _unreadable(name: str, problem: str, fix: str = "leave it out with select") -> errors.OpError:
    return errors.UnimplementedError(f"feature {errors.quote(name)}: {problem}; {fix}")


def _fields(feature: Feature, path: Path = (), outer: tuple[Dim, ...] = ()) -> Any:
    """The stored fields, nested as the features are."""
    if isinstance(feature, Repeated):
        return _fields(feature.feature, path, (*outer, feature.length))
    if not isinstance(feature, Leaf):
        return {key: _fields(member, (*path, key), outer) for key, member in feature.items()}
    key = "/".join(path)
    if feature.encoding == "unknown":
        raise _unreadable(key, f"graphdsl cannot read a {errors.quote(feature.detail)}")
    if feature.encoding == "none":
        return [_Field(key, feature.dtype, feature.dims, outer, feature.is_optional)]
    if feature.encoding in ("bytes", "zlib") and feature.dims.count(None) > 1:
        return {
            "shape": [_Field(f"{key}/shape", INT32, (len(feature.dims),), outer)],
            "value": [_Field(f"{key}/value", STRING, (), outer)],
        }
    return [_Field(key, STRING, (), outer)]


def _each_field(fields: Any, change: Callable[[_Field], Any]) -> Any:
    if isinstance(fields, dict):
        return {key: _each_field(each, change) for key, each in fields.items()}
    return change(fields[0])


def _sizes(dims: Sequence[Dim], unknown: int) -> Any:
    return np.array([unknown if size is None else size for size in dims], np.int32)


class Decoder:
    """The leaves at the paths `undecoded` stay as they are stored."""

    def __init__(self, scope: Scope, features: Feature, undecoded: Collection[Path]) -> None:
        self._ops = TensorOps(scope)
        self._features = features
        self._undecoded = undecoded
        self._fields = _fields(features)
        self._specs: dict[str, Fixed] = {}
        _each_field(self._fields, lambda field: self._specs.update(field.specs()))

    def decode_example(self, record: Operand[Any]) -> Any:
        parsed = ParsingOps(self._ops.scope).parse_features(record, self._specs)
        stored = _each_field(self._fields, partial(self._stored, parsed))
        return self._decoded(self._features, stored, (), 0)

    def _stored(self, parsed: dict[str, Any], field: _Field) -> Any:
        ops, (values, *lengths) = self._ops, (parsed[key] for key in field.keys)
        if None in field.shape[1:]:
            values = ops.reshape(values, _sizes(field.shape, -1))
        if values.dtype is not field.dtype:
            values = ops.cast(values, field.dtype)
        splits = [splits_of(ops, each) for each in lengths]
        return RaggedOperand.nested(values, splits) if splits else values

    def _decoded(self, feature: Feature, stored: Any, path: Path, rank: int) -> Any:
        """`rank` counts the sequences around the feature, within the nearest dataset."""
        if isinstance(feature, Leaf):
            if feature.classes and feature.encoding == "none":
                return self._labels(stored, feature.classes)
            is_plain = feature.encoding == "none" or path in self._undecoded
            return stored if is_plain else self._leaves(feature, stored, "/".join(path), rank)
        if not isinstance(feature, Repeated):
            return {k: self._decoded(x, stored[k], (*path, k), rank) for k, x in feature.items()}
        if not feature.is_dataset or rank:
            return self._decoded(feature.feature, stored, path, rank + 1)

        def decode_step(step: Any) -> Any:
            return self._decoded(feature.feature, step, path, 0)

        return sources.slices(Dataset, self._ops, stored).map(decode_step)

    def _labels(self, stored: Any, classes: int) -> Any:
        if isinstance(stored, RaggedOperand):
            return stored.with_flat_values(self._labels(stored.flat_values, classes))
        return self._ops._add("Identity", [stored], {CLASSES_ATTR: classes}).output

    def _leaves(self, leaf: Leaf, stored: Any, name: str, rank: int) -> Any:
        if not rank:
            return self._leaf(leaf, stored, name)
        if rank > 1:
            flat = nest.map_leaves(lambda each: each.flat_values, stored)
            splits = nest.flatten(stored)[0].nested_row_splits
            return RaggedOperand.nested(self._leaves(leaf, flat, name, 1), splits)
        ops, first = self._ops, nest.flatten(stored)[0]

        def decode_all() -> Any:
            return LoopOps(ops.scope).map_fn(lambda own: self._leaf(leaf, own, name), stored)

        nothing = np.zeros(_sizes((0, *leaf.dims), 0), leaf.dtype.numpy)
        values = ops.cond(ops.size(first) > 0, decode_all, lambda: ops.constant(nothing))
        return ops.ensure_shape(values, [first.shape.dims[0], *leaf.dims])

    def _leaf(self, leaf: Leaf, stored: Any, name: str) -> Any:
        ops = self._ops
        if leaf.encoding == "image":
            value = self._image(leaf, stored)
        elif leaf.encoding == "audio":
            value = self._audio(leaf, stored, name)
        else:
            is_shaped = isinstance(stored, dict)
            data = stored["value"] if is_shaped else stored
            if leaf.encoding == "zlib":
                data = ops.io.decode_compressed(data, compression_type="ZLIB")
            value = ops.reshape(
                self._raw(data, leaf.dtype), stored["shape"] if is_shaped else _sizes(leaf.dims, -1)
            )
        return ops.ensure_shape(value, list(leaf.dims))

    def _raw(self, data: Any, dtype: DType[Any]) -> Any:
        if dtype.numpy.kind != "u":
            return self._ops.io.decode_raw(data, dtype)
        signed = as_dtype(dtype.name.removeprefix("u"))  # `DecodeRaw` has no wide unsigned types
        return self._ops.bitcast(self._ops.io.decode_raw(data, signed), dtype)

    def _image(self, leaf: Leaf, data: Any) -> Any:
        ops = self._ops
        if leaf.dtype is FLOAT32:  # the four bytes of each number are the channels of a PNG
            pixels = ops.image.decode_image(data, 4, UINT8, expand_animations=False)
            return ops.expand_dims(ops.bitcast(pixels, FLOAT32), -1)
        channels, is_animated = leaf.dims[-1] or 0, len(leaf.dims) == 4
        channels = 0 if channels == 2 else channels  # grey with alpha cannot be asked for
        return ops.image.decode_image(data, channels, leaf.dtype, expand_animations=is_animated)

    def _audio(self, leaf: Leaf, data: Any, name: str) -> Any:
        if leaf.detail not in ("wav", ""):
            problem = f"it holds {errors.quote(leaf.detail)} files, and graphdsl decodes only WAV"
            raise _unreadable(name, problem, f"pass skip_decoding=[{name!r}] to get their bytes")
        ops = self._ops
        samples = ops.cast(ops.audio.decode_wav(data)[0] * _WAV_SCALE, leaf.dtype)
        return samples if len(leaf.dims) > 1 else ops.squeeze(samples, [1])
