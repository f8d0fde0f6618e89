"""An `element_spec` as JSON, which an exported graph holds. docs/formats.md describes it."""

from __future__ import annotations

import collections
import json
from functools import cache
from typing import Any

from graphdsl.data.elements import DatasetSpec
from graphdsl.ops_defs import dtypes, errors
from graphdsl.ops_defs.shapes import Shape
from graphdsl.values.ragged import RaggedSpec
from graphdsl.values.sparse import SparseSpec
from graphdsl.values.specs import TensorSpec

VERSION = 1
_DTYPES = {each.name: each for each in dtypes.ALL_DTYPES}


def spec_to_json(element_spec: Any) -> bytes:
    return json.dumps({"version": VERSION, "element": _to_plain(element_spec)}).encode()


def spec_from_json(text: Any) -> Any:
    try:
        stored = json.loads(text)
        if stored["version"] != VERSION:
            raise errors.InvalidArgumentError(
                f"the export has version {stored['version']!r:.20}, but this graphdsl reads "
                f"{VERSION}; upgrade graphdsl"
            )
        return _from_plain(stored["element"])
    except (LookupError, TypeError, ValueError, RecursionError):
        raise errors.DataLossError(
            "the description of its elements is damaged; export the dataset again"
        ) from None


def _to_plain(spec: Any) -> dict[str, Any]:
    match spec:
        case dict() if all(isinstance(key, (str, int)) for key in spec):
            return {"kind": "dict", "items": [[k, _to_plain(item)] for k, item in spec.items()]}
        case tuple():
            plain = {"kind": "tuple", "items": list(map(_to_plain, spec))}
            fields = getattr(spec, "_fields", None)
            return plain | (
                {} if fields is None else {"name": type(spec).__name__, "fields": fields}
            )
        case DatasetSpec():
            return {"kind": "dataset", "element": _to_plain(spec.element_spec)}
        case TensorSpec():
            return _leaf("dense", spec)
        case SparseSpec():
            return _leaf("sparse", spec)
        case RaggedSpec():
            more = {"ragged_rank": spec.ragged_rank, "splits": spec.row_splits_dtype.name}
            return _leaf("ragged", spec) | more
    raise errors.UnimplementedError(
        "an export holds dense, sparse, ragged and dataset components in tuples, and in dicts "
        f"with str or int keys, but the element has {spec!r:.200}; convert that in a map"
    )


def _leaf(kind: str, spec: TensorSpec | SparseSpec | RaggedSpec) -> dict[str, Any]:
    return {"kind": kind, "dtype": spec.dtype.name, "shape": spec.shape.dims}


def _from_plain(plain: Any) -> Any:
    match plain["kind"]:
        case "dict":
            return {key: _from_plain(item) for key, item in plain["items"]}
        case "tuple" if "fields" in plain:
            return _record(plain["name"], tuple(plain["fields"]), *map(_from_plain, plain["items"]))
        case "tuple":
            return tuple(map(_from_plain, plain["items"]))
        case "dataset":
            return DatasetSpec(_from_plain(plain["element"]))
    dtype, shape = _DTYPES[plain["dtype"]], Shape(plain["shape"])
    if plain["kind"] == "ragged":
        return RaggedSpec(dtype, shape, plain["ragged_rank"], _DTYPES[plain["splits"]])
    return {"dense": TensorSpec, "sparse": SparseSpec}[plain["kind"]](dtype, shape)


def _record(name: str, fields: tuple[str, ...], *values: Any) -> Any:
    return _record_type(name, fields)(*values)


@cache
def _record_type(name: str, fields: tuple[str, ...]) -> Any:
    """A named tuple that pickles, though no module has its class."""
    members = {"__slots__": (), "__reduce__": lambda record: (_record, (name, fields, *record))}
    return type(name, (collections.namedtuple(name, fields, rename=True),), members)
