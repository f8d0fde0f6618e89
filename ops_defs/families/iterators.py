"""Iterators: resources that hand out a dataset's elements, one to each step."""

from __future__ import annotations

from collections.abc import Sequence
from typing import ClassVar, TypeVar

import attrs

from graphdsl.ops_defs.attributes import DERIVED, Func, Int, ShapeList, String, StringList, TypeList
from graphdsl.ops_defs.context import RuleContext, all_agree
from graphdsl.ops_defs.declaration import Args, AttrSpecs, Effect, Repeated, op
from graphdsl.ops_defs.dtypes import INT32, INT64, RESOURCE, STRING, VARIANT
from graphdsl.ops_defs.errors import InvalidArgumentError
from graphdsl.ops_defs.families.datasets.handles import (
    ELEMENT_ATTRS,
    DatasetType,
    returned_dataset,
    source_of,
)
from graphdsl.ops_defs.families.optionals import optional_of
from graphdsl.ops_defs.mistakes import Fault, Mistake
from graphdsl.ops_defs.shapes import SCALAR, Shape
from graphdsl.ops_defs.traits import Consumes
from graphdsl.ops_defs.types import HandleType, TensorType, Types, show

ITERATOR_MISMATCH = Mistake(
    "GD540",
    "iterator-mismatch",
    """An iterator is initialised with a dataset whose elements it was not declared for.

    Every dataset that it reads must have its dtypes, and shapes that fit its shapes. Declare the
    iterator with the dataset's types, leaving unknown the sizes that differ between datasets.""",
)


@attrs.frozen
class _AnyIterator(HandleType):
    elements: Types


@attrs.frozen
class IteratorType(_AnyIterator):
    noun: ClassVar[str] = "an iterator"


@attrs.frozen
class MultiDeviceIteratorType(_AnyIterator):
    noun: ClassVar[str] = "a multi-device iterator"

    shards: int | None = None


IteratorT = TypeVar("IteratorT", bound=_AnyIterator)

_HANDLE: Args = {"handle": RESOURCE}
_WITH_DELETER: Args = {"handle": RESOURCE, "deleter": VARIANT}
_COMPONENTS: Args = {"components": "output_types"}
_NAMED: AttrSpecs = {**ELEMENT_ATTRS, "shared_name": String(DERIVED), "container": String(DERIVED)}
_DEVICES: AttrSpecs = {"devices": StringList(minimum=1)}
_EXPECTED: AttrSpecs = {"output_types": TypeList(()), "output_shapes": ShapeList(())}


def check_shard(shard: int | None, shards: int | None) -> None:
    if shard is not None and shards is not None and not 0 <= shard < shards:
        raise InvalidArgumentError(f"shard_num must be from 0 to {shards - 1}, but is {shard}")


def _new_handle(c: RuleContext) -> list[Shape | TensorType]:
    for name in filter(c.has_attr, ("shared_name", "container")):
        c.declared(name, b"")
    elements = c.declared_elements(None)
    handle: HandleType = IteratorType(elements, origin=c.site)
    if c.has_attr("devices"):
        handle = MultiDeviceIteratorType(elements, len(c.attrs["devices"]), origin=c.site)
    deleters = [SCALAR] * (len(c.output_dtypes) - 1)
    return [TensorType(RESOURCE, SCALAR, handle=handle), *deleters]


def _iterator(c: RuleContext, name: str, kind: type[IteratorT]) -> IteratorT | None:
    c.expect_rank(name, 0)
    return c.handle(name, kind)


def _next_element(c: RuleContext, iterator: _AnyIterator | None) -> Types:
    if iterator is None:
        return c.declared_elements(None)
    return c.declared_elements(iterator.elements, iterator.origin)


def _expect_fit(dataset: DatasetType | None, iterator: _AnyIterator | None) -> None:
    if dataset is None or iterator is None:
        return
    wanted, found = iterator.elements, dataset.elements
    if all_agree([each.dtype for each in wanted], [each.dtype for each in found]) and all(
        a.shape.is_compatible_with(b.shape) for a, b in zip(wanted, found, strict=True)
    ):
        return
    raise Fault(
        ITERATOR_MISMATCH,
        f"{iterator.origin.name} is declared for {show(wanted)}, "
        f"but {dataset.origin.name} gives {show(found)}",
        help=f"declare the iterator for {show(found)}",
        notes={iterator.origin: f"wants {show(wanted)}", dataset.origin: f"gives {show(found)}"},
    )


# ---- Iterators


@op("Iterator", outputs=_HANDLE, attrs=_NAMED, effect=Effect.MUTATES)
@op("IteratorV2", outputs=_HANDLE, attrs=_NAMED, effect=Effect.MUTATES, builder="data.iterator")
def iterator(c: RuleContext) -> Sequence[Shape | TensorType]:
    """An iterator that lasts as long as the session. `make_iterator` gives it a dataset."""
    return _new_handle(c)


@op("AnonymousIterator", outputs=_HANDLE, attrs=ELEMENT_ATTRS, effect=Effect.MUTATES)
@op("AnonymousIteratorV2", outputs=_WITH_DELETER, attrs=ELEMENT_ATTRS, effect=Effect.MUTATES)
@op(
    "AnonymousIteratorV3",
    outputs=_HANDLE,
    attrs=ELEMENT_ATTRS,
    effect=Effect.MUTATES,
    builder="data.anonymous_iterator",
)
def anonymous_iterator(c: RuleContext) -> Sequence[Shape | TensorType]:
    """A new iterator each time that it runs. `make_iterator` gives it a dataset."""
    return _new_handle(c)


@op(
    "OneShotIterator",
    outputs=_HANDLE,
    attrs={
        "dataset_factory": Func(),
        **ELEMENT_ATTRS,
        "container": String(b""),
        "shared_name": String(b"", allowed=[b""]),
    },
    effect=Effect.MUTATES,
    builder="data.one_shot_iterator",
)
def one_shot_iterator(c: RuleContext) -> TensorType:
    """An iterator that needs no initialiser: it calls `dataset_factory` when it is first used."""
    results = c.call(c.attrs["dataset_factory"], ())
    if (dataset := returned_dataset(results, "dataset_factory")) is None:
        elements = c.declared_elements(None)
    else:
        elements = c.declared_elements(dataset.elements, dataset.origin)
    return TensorType(RESOURCE, SCALAR, handle=IteratorType(elements, origin=c.site))


@op(
    "MakeIterator",
    inputs={"dataset": VARIANT, "iterator": RESOURCE},
    effect=Effect.MUTATES,
    builder="data.make_iterator",
)
def make_iterator(c: RuleContext) -> None:
    """Sets an iterator to the start of a dataset. It may be run again, with any fitting dataset."""
    _expect_fit(source_of(c, "dataset"), _iterator(c, "iterator", IteratorType))


@op(
    "DeleteIterator",
    inputs=_WITH_DELETER,
    effect=Effect.MUTATES,
    builder="data.delete_iterator",
)
def delete_iterator(c: RuleContext) -> None:
    """Removes a named iterator from the session. An anonymous one goes with its last handle."""
    c.handle("handle", IteratorType)


@op(
    "IteratorGetNextSync",
    inputs={"iterator": RESOURCE},
    outputs=_COMPONENTS,
    attrs=ELEMENT_ATTRS,
    effect=Effect.MUTATES,
    traits=[Consumes],
)
@op(
    "IteratorGetNext",
    inputs={"iterator": RESOURCE},
    outputs=_COMPONENTS,
    attrs=ELEMENT_ATTRS,
    effect=Effect.MUTATES,
    traits=[Consumes],
    builder="data.iterator_get_next",
)
def iterator_get_next(c: RuleContext) -> Types:
    """The next element. At the end it fails with `OUT_OF_RANGE`."""
    return _next_element(c, _iterator(c, "iterator", IteratorType))


@op(
    "IteratorGetNextAsOptional",
    inputs={"iterator": RESOURCE},
    outputs={"optional": VARIANT},
    attrs=ELEMENT_ATTRS,
    effect=Effect.MUTATES,
    traits=[Consumes],
    builder="data.iterator_get_next_as_optional",
)
def iterator_get_next_as_optional(c: RuleContext) -> TensorType:
    """The next element in an optional, which is empty at the end."""
    return optional_of(c, iterator_get_next(c))


# ---- Iterators that deal their elements out to several devices


@op(
    "MultiDeviceIterator",
    outputs=_HANDLE,
    attrs={**_DEVICES, **_NAMED},
    effect=Effect.MUTATES,
    builder="data.multi_device_iterator",
)
def multi_device_iterator(c: RuleContext) -> Sequence[Shape | TensorType]:
    """An iterator that deals its elements out in turn, to one shard for each of `devices`."""
    return _new_handle(c)


@op(
    "AnonymousMultiDeviceIterator",
    outputs=_WITH_DELETER,
    attrs={**_DEVICES, **ELEMENT_ATTRS},
    effect=Effect.MUTATES,
)
@op(
    "AnonymousMultiDeviceIteratorV3",
    outputs=_HANDLE,
    attrs={**_DEVICES, **ELEMENT_ATTRS},
    effect=Effect.MUTATES,
    builder="data.anonymous_multi_device_iterator",
)
def anonymous_multi_device_iterator(c: RuleContext) -> Sequence[Shape | TensorType]:
    """A new multi-device iterator each time that it runs."""
    return _new_handle(c)


@op(
    "MultiDeviceIteratorInit",
    inputs={"dataset": VARIANT, "multi_device_iterator": RESOURCE, "max_buffer_size": INT64},
    outputs={"incarnation_id": INT64},
    effect=Effect.MUTATES,
    builder="data.multi_device_iterator_init",
)
def multi_device_iterator_init(c: RuleContext) -> Shape:
    """Sets the iterator to the start of a dataset, and gives the number of this pass.

    `max_buffer_size` is a hint: a shard keeps what is dealt to it until that is asked for.
    """
    c.expect_scalars("max_buffer_size")
    found = _iterator(c, "multi_device_iterator", MultiDeviceIteratorType)
    _expect_fit(source_of(c, "dataset"), found)
    return SCALAR


@op(
    "MultiDeviceIteratorGetNextFromShard",
    inputs={"multi_device_iterator": RESOURCE, "shard_num": INT32, "incarnation_id": INT64},
    outputs=_COMPONENTS,
    attrs=ELEMENT_ATTRS,
    effect=Effect.MUTATES,
    traits=[Consumes],
    builder="data.multi_device_iterator_get_next_from_shard",
)
def multi_device_iterator_get_next_from_shard(c: RuleContext) -> Types:
    """A shard's next element. `incarnation_id` must be the number of the current pass."""
    c.expect_scalars("incarnation_id")
    found = _iterator(c, "multi_device_iterator", MultiDeviceIteratorType)
    check_shard(c.scalar("shard_num"), None if found is None else found.shards)
    return _next_element(c, found)


@op(
    "DeleteMultiDeviceIterator",
    inputs={
        "multi_device_iterator": RESOURCE,
        "iterators": Repeated("N", RESOURCE),
        "deleter": VARIANT,
    },
    attrs={"N": Int(minimum=0)},
    effect=Effect.MUTATES,
    builder="data.delete_multi_device_iterator",
)
def delete_multi_device_iterator(c: RuleContext) -> None:
    """Like `delete_iterator`. The `iterators` that read it are only there to outlive it."""
    c.handle("multi_device_iterator", MultiDeviceIteratorType)


# ---- Handles as strings


@op(
    "IteratorToStringHandle",
    inputs={"resource_handle": RESOURCE},
    outputs={"string_handle": STRING},
    effect=Effect.MUTATES,
    builder="data.iterator_to_string_handle",
)
def iterator_to_string_handle(c: RuleContext) -> TensorType:
    """A string that stands for an iterator in this session, so that it can be fetched and fed."""
    return TensorType(STRING, SCALAR, handle=_iterator(c, "resource_handle", IteratorType))


@op(
    "MultiDeviceIteratorToStringHandle",
    inputs={"multi_device_iterator": RESOURCE},
    outputs={"string_handle": STRING},
    effect=Effect.MUTATES,
    builder="data.multi_device_iterator_to_string_handle",
)
def multi_device_iterator_to_string_handle(c: RuleContext) -> TensorType:
    """A string that stands for a multi-device iterator in this session."""
    found = _iterator(c, "multi_device_iterator", MultiDeviceIteratorType)
    return TensorType(STRING, SCALAR, handle=found)


def _from_string_handle(c: RuleContext, kind: type[_AnyIterator]) -> TensorType:
    found = _iterator(c, "string_handle", kind)
    if dtypes := c.attrs["output_types"]:
        if found is not None:
            c.declared_dtypes("output_types", [each.dtype for each in found.elements], found.origin)
        has_shapes = bool(c.attrs["output_shapes"])
        elements = _next_element(c, found) if has_shapes else tuple(map(TensorType, dtypes))
        found = found or kind(elements, origin=c.site)
    return TensorType(RESOURCE, SCALAR, handle=found)


@op(
    "IteratorFromStringHandle",
    inputs={"string_handle": STRING},
    outputs={"resource_handle": RESOURCE},
    attrs=_EXPECTED,
    effect=Effect.MUTATES,
)
@op(
    "IteratorFromStringHandleV2",
    inputs={"string_handle": STRING},
    outputs={"resource_handle": RESOURCE},
    attrs=_EXPECTED,
    effect=Effect.MUTATES,
    builder="data.iterator_from_string_handle",
)
def iterator_from_string_handle(c: RuleContext) -> TensorType:
    """The iterator that a string stands for. It must fit any types and shapes that are given."""
    return _from_string_handle(c, IteratorType)


@op(
    "MultiDeviceIteratorFromStringHandle",
    inputs={"string_handle": STRING},
    outputs={"multi_device_iterator": RESOURCE},
    attrs=_EXPECTED,
    effect=Effect.MUTATES,
    builder="data.multi_device_iterator_from_string_handle",
)
def multi_device_iterator_from_string_handle(c: RuleContext) -> TensorType:
    """The multi-device iterator that a string stands for."""
    return _from_string_handle(c, MultiDeviceIteratorType)
