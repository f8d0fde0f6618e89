"""An iterator's state as plain data: a flat list with one entry for each stage.

JSON and pickle recurse, so a deep pipeline would overflow the stack if its states stayed nested.
Reading a state makes only numbers, text and tensors; it runs nothing.
"""

from __future__ import annotations

import base64
from collections.abc import Callable, Sequence
from typing import Any, ClassVar, Self

import numpy as np

from graphdsl.executor.blocks.block import Block
from graphdsl.executor.blocks.columns import Column, Dense, Jagged, Loose
from graphdsl.executor.pipeline.feeds import Mark
from graphdsl.ops_defs import errors
from graphdsl.ops_defs.codec import schema
from graphdsl.ops_defs.codec.tensors import decode_tensor, encode_tensor
from graphdsl.ops_defs.strings import Strings
from graphdsl.ops_defs.tensors import Opaque, Tensor

_TAG = "$"
_ASIDE = "aside"


class Saveable(Opaque):
    """A variant, such as a window or a list, that a saved state can hold."""

    kinds: ClassVar[dict[str, type[Saveable]]] = {}

    def __init_subclass__(cls) -> None:
        Saveable.kinds[cls.__name__] = cls

    def to_state(self) -> Any:
        raise NotImplementedError

    @classmethod
    def from_state(cls, state: Any) -> Self:
        raise NotImplementedError


def to_plain(mark: Mark) -> list[Any]:
    marks = [mark]

    def set_aside(value: Mark | Tensor) -> Any:
        if not isinstance(value, Mark):
            return base64.b64encode(_tensor_bytes(value)).decode()
        marks.append(value)
        return len(marks) - 1

    return [_encode(each._asdict(), set_aside) for each in marks]


def from_plain(entries: list[Any]) -> Mark:
    """Entries only refer to later ones, so they are read from the last."""
    marks: dict[int, Mark] = {}

    def fetch(key: int | str) -> Any:
        return marks[key] if isinstance(key, int) else _tensor_from(base64.b64decode(key))

    for index in reversed(range(len(entries))):
        marks[index] = mark = Mark(**_decode(entries[index], fetch))
        is_typed = all(map(isinstance, mark, (dict | None, list, int, Block)))
        _expect(is_typed and mark.skip >= 0, f"the entry {index}")
    return marks[0]


def split_block(block: Block) -> tuple[Any, list[bytes]]:
    """A block as plain data, and the serialized tensors that this refers to."""
    tensors: list[bytes] = []

    def set_aside(tensor: Tensor) -> int:
        tensors.append(_tensor_bytes(tensor))
        return len(tensors) - 1

    return _encode(block, set_aside), tensors


def rejoin_block(layout: Any, tensors: Sequence[bytes]) -> Block:
    block: Block = _decode(layout, lambda index: _tensor_from(tensors[index]))
    return block


def _tensor_bytes(tensor: Tensor) -> bytes:
    proto = schema.message_class("TensorProto")()
    encode_tensor(tensor, proto)
    return schema.serialize(proto)


def _tensor_from(data: bytes) -> Tensor:
    return decode_tensor(schema.parse("TensorProto", data))


def _encode(value: Any, set_aside: Callable[[Any], Any]) -> Any:
    """`set_aside` gives what stands for a mark or a tensor."""

    def tagged(tag: str, content: Any) -> dict[str, Any]:
        return {_TAG: tag, "of": _encode(content, set_aside)}

    match value:
        case np.ndarray() if value.dtype.kind == "O":
            return tagged("variants", [value.shape, value.ravel().tolist()])
        case Mark() | Strings() | np.ndarray() | np.generic():
            return tagged(_ASIDE, set_aside(value))
        case None | bool() | int() | float() | str():
            return value
        case bytes():
            return tagged("bytes", base64.b64encode(value).decode())
        case list() | tuple():
            return [_encode(item, set_aside) for item in value]
        case dict():
            return {key: _encode(item, set_aside) for key, item in value.items()}
        case Block():
            return tagged("block", value.columns)
        case Dense():
            return tagged("dense", value.tensor)
        case Jagged():
            return tagged("jagged", [value.values, value.splits])
        case Column():
            return tagged("loose", list(value))
        case errors.OpError():
            return tagged("error", [value.code.value, value.message, value.node])
        case Saveable():
            return tagged("variant", [type(value).__name__, value.to_state()])
    raise errors.UnimplementedError(
        f"{getattr(value, 'noun', type(value).__name__)} cannot be saved in a state or a cache "
        "file; move the cache, or the stage with effects, away from the stage that makes it"
    )


def _variants(shape: list[int], items: list[Opaque]) -> Any:
    return np.fromiter(items, object, len(items)).reshape(shape)


def _error(code: str, message: str, node: str | None) -> errors.OpError:
    error = next(kind for kind in errors.OpError.__subclasses__() if kind.code == code)(message)
    return error if node is None else error.at(node)


def _expect(is_sound: object, what: str) -> None:
    if not is_sound:
        raise errors.DataLossError(f"what was stored is damaged in {what}")


def _dense(tensor: Tensor) -> Dense:
    _expect(isinstance(tensor, (np.ndarray, Strings)) and tensor.ndim, "a column")
    return Dense(tensor)


def _jagged(values: Tensor, splits: Tensor) -> Jagged:
    _expect(_dense(splits) and splits.ndim == 1 and splits.dtype == np.int64, "a column")
    is_rising = splits[0] == 0 and (splits[:-1] <= splits[1:]).all()
    _expect(is_rising and splits[-1] == len(_dense(values)), "a column")
    return Jagged(values, splits)


def _loose(items: list[Tensor]) -> Loose:
    kinds = (np.ndarray, np.generic, Strings, Opaque)
    _expect(all(isinstance(each, kinds) for each in items), "a column")
    return Loose(list(items))


def _block(columns: list[Column]) -> Block:
    is_even = all(isinstance(each, Column) and len(each) == len(columns[0]) for each in columns)
    _expect(is_even, "a block")
    return Block(list(columns))


_DECODERS: dict[str, Callable[[Any], Any]] = {
    "bytes": base64.b64decode,
    "block": _block,
    "dense": _dense,
    "jagged": lambda parts: _jagged(*parts),
    "loose": _loose,
    "error": lambda parts: _error(*parts),
    "variant": lambda parts: Saveable.kinds[parts[0]].from_state(parts[1]),
    "variants": lambda parts: _variants(*parts),
}


def _decode(value: Any, fetch: Callable[[Any], Any]) -> Any:
    if isinstance(value, list):
        return [_decode(item, fetch) for item in value]
    if not isinstance(value, dict):
        return value
    if _TAG not in value:
        return {key: _decode(item, fetch) for key, item in value.items()}
    content = _decode(value["of"], fetch)
    return fetch(content) if value[_TAG] == _ASIDE else _DECODERS[value[_TAG]](content)
