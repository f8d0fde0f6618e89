"""The features of a TFDS dataset, from `features.json` in any of the forms that it has had."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, Literal, TypeAlias

import attrs

from graphdsl.data.tables import listed_names, unknown_name
from graphdsl.ops_defs import dtypes
from graphdsl.ops_defs.dtypes import FLOAT32, INT64, STRING, UINT8, DType
from graphdsl.ops_defs.shapes import Dim, Shape

Path: TypeAlias = tuple[str, ...]


@attrs.frozen
class Leaf:
    """A feature that decodes to one tensor.

    Attributes:
        encoding: how it is stored. An `audio` is a whole file, and `unknown` cannot be read.
        classes: how many labels it has, if it holds labels. It is 0 if that is not stated.
        detail: the format of an audio file, or the class of an unknown feature.
    """

    dtype: DType[Any]
    dims: tuple[Dim, ...] = ()
    encoding: Literal["none", "bytes", "zlib", "image", "audio", "unknown"] = "none"
    is_optional: bool = False
    classes: int | None = None
    detail: str = ""

    def __str__(self) -> str:
        notes = ["" if self.encoding == "none" else self.encoding, self.detail]
        notes += ["optional" * self.is_optional, f"{self.classes} classes" if self.classes else ""]
        return ", ".join([f"{self.dtype}{Shape(self.dims)}", *filter(None, notes)])


@attrs.frozen
class Repeated:
    """A sequence of a feature. The steps of an episode are one that is given as a dataset."""

    feature: Feature
    length: Dim = None
    is_dataset: bool = False


Feature: TypeAlias = "Leaf | Repeated | dict[str, Feature]"

_TEXT = Leaf(STRING)
# The fields of TFDS's `Feature` message, by the classes that write them.
_KINDS = {
    "featuresDict": ["FeaturesDict"],
    "sequence": ["Sequence", "Dataset"],
    "tensor": ["Tensor", "Scalar"],
    "classLabel": ["ClassLabel"],
    "image": ["Image", "LabeledImage"],
    "video": ["Video"],
    "audio": ["Audio"],
    "boundingBox": ["BBoxFeature"],
    "text": ["Text"],
    "translation": ["Translation", "TranslationVariableLanguages"],
}
_KIND_OF_CLASS = {name: kind for kind, names in _KINDS.items() for name in names}
_DTYPE_NAMES = {"str": "string", "object": "string", "float": "float64", "int": "int64"}


def camel_case(message: Mapping[str, Any]) -> dict[str, Any]:
    """A message's JSON may spell its fields either way."""
    return {re.sub("_(.)", lambda m: m[1].upper(), key): value for key, value in message.items()}


def parse_feature(stored: Mapping[str, Any]) -> Feature:
    fields = camel_case(stored)
    name = str(fields.get("type") or fields.get("pythonClassName", "")).rpartition(".")[2]
    kind = next((kind for kind in _KINDS if kind in fields), _KIND_OF_CLASS.get(name))
    if "type" in fields:
        content, is_message = fields["content"], bool(fields.get("protoCls"))
    elif "jsonFeature" in fields:
        content, is_message = fields["jsonFeature"]["json"], False
    else:
        content, is_message = fields.get(kind or "", {}), True
    content = json.loads(content) if isinstance(content, str) else content
    if kind == "featuresDict":
        members = content.get("features", {}) if is_message else content
        return {key: parse_feature(members[key]) for key in sorted(members)}
    return _of_kind(kind, name, camel_case(content))


def _of_kind(kind: str | None, name: str, content: Mapping[str, Any]) -> Feature:
    if kind == "sequence":
        length = _size(content.get("length"))
        return Repeated(parse_feature(content["feature"]), length, name == "Dataset")
    if kind == "translation":
        if content.get("variableLanguagesPerExample") or name.endswith("VariableLanguages"):
            return Repeated({"language": _TEXT, "translation": _TEXT})
        return dict.fromkeys(sorted(content["languages"]), _TEXT)
    if kind == "text":
        return Leaf(INT64, (None,)) if content.get("useEncoder") else _TEXT
    if kind == "classLabel":
        return Leaf(INT64, classes=int(content.get("numClasses") or 0))
    if kind == "boundingBox":
        return Leaf(FLOAT32, (4,))
    if kind is None:
        return Leaf(STRING, encoding="unknown", detail=name)
    return _of_tensor(kind, name, content)


def _of_tensor(kind: str, name: str, content: Mapping[str, Any]) -> Feature:
    shape = content.get("shape") or ()
    dims = tuple(map(_size, shape.get("dimensions", ()) if isinstance(shape, Mapping) else shape))
    dtype = _dtype(content["dtype"]) if "dtype" in content or kind == "tensor" else UINT8
    if kind == "video":
        length, *frame = dims or (None, None, None, 3)
        return Repeated(Leaf(dtype, tuple(frame), "image"), length)
    if kind == "image":
        classes = int(camel_case(content.get("label", {})).get("numClasses", 0))
        has_labels = name == "LabeledImage"
        return Leaf(
            dtype, dims or (None, None, 3), "image", classes=classes if has_labels else None
        )
    if content.get("lazyDecode"):
        return Leaf(dtype, dims, "audio", detail=content.get("fileFormat") or "")
    encoding: Any = (content.get("encoding") or "none").lower()
    if encoding not in ("none", "bytes", "zlib"):
        return Leaf(dtype, dims, "unknown", detail=f"{name} in {encoding}")
    return Leaf(dtype, dims, encoding, bool(content.get("optional")))


def _size(stored: Any) -> Dim:
    return None if stored is None or int(stored) < 0 else int(stored)


def _dtype(name: str) -> DType[Any]:
    name = name.removeprefix("tf.")
    return dtypes.as_dtype(_DTYPE_NAMES.get(name, name))


def leaves_of(
    feature: Feature, path: Path = (), outer: tuple[Repeated, ...] = ()
) -> Iterator[tuple[Path, Leaf, tuple[Repeated, ...]]]:
    """Each leaf with its path, and the sequences that it lies in."""
    if isinstance(feature, Leaf):
        yield path, feature, outer
    elif isinstance(feature, Repeated):
        yield from leaves_of(feature.feature, path, (*outer, feature))
    else:
        for key, member in feature.items():
            yield from leaves_of(member, (*path, key), outer)


def paths_named(feature: Feature, names: Sequence[str], what: str) -> set[Path]:
    """Those of the leaves in the named features. A name joins the keys on its way with slashes."""
    by_name: dict[str, list[Path]] = {}
    for path, _, _ in leaves_of(feature):
        for depth in range(len(path)):
            by_name.setdefault("/".join(path[: depth + 1]), []).append(path)
    for name in (names := listed_names(names, what)):
        if name not in by_name:
            raise unknown_name(name, list(by_name), "feature")
    return {path for name in names for path in by_name[name]}


def pruned(feature: Feature, kept: set[Path], path: Path = ()) -> Feature:
    if isinstance(feature, Leaf):
        return feature
    if isinstance(feature, Repeated):
        return attrs.evolve(feature, feature=pruned(feature.feature, kept, path))
    keys = {each[len(path)] for each in kept if each[: len(path)] == path}
    return {key: pruned(feature[key], kept, (*path, key)) for key in feature if key in keys}
