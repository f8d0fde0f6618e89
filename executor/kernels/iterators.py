"""Iterators. Threads may share one, and each element goes to exactly one of them."""

from __future__ import annotations

import itertools
from collections import deque
from collections.abc import Sequence
from functools import cache
from typing import Any, ClassVar

import numpy as np

from graphdsl.executor.blocks.block import Element
from graphdsl.executor.kernels.optionals import Optional
from graphdsl.executor.pipeline.declared_types import Declared
from graphdsl.executor.pipeline.progress import Pass
from graphdsl.executor.pipeline.stages import as_stage
from graphdsl.executor.plan.functions import Routine
from graphdsl.executor.plan.runtime import Runtime
from graphdsl.executor.queues.waiting import Turns
from graphdsl.executor.registry import Kernel, Waits, kernel, kernel_factory
from graphdsl.executor.resources import Resource, resource_key, string_handle
from graphdsl.executor.scheduling.deadlines import INTERRUPTIONS
from graphdsl.ops_defs import errors
from graphdsl.ops_defs.families.iterators import check_shard
from graphdsl.ops_defs.ir import Site
from graphdsl.ops_defs.strings import Strings
from graphdsl.ops_defs.tensors import Opaque, Tensor, expect, scalar

# The container in which a session finds the iterator that a string stands for.
_HANDLES = b"_string_handles"
_HANDLE_PREFIX = b"iterator-"
_IN_USE = "using the iterator"
_numbers = itertools.count()


class _DealtPass:
    """One pass over a dataset, whose elements and errors are dealt to the shards in turn."""

    def __init__(self, elements: Pass, shards: int, number: int) -> None:
        self.number = number
        self._elements = elements
        self._turns = Turns(_IN_USE)
        self._dealt: list[deque[Element | errors.OpError]] = [deque() for _ in range(shards)]
        self._next_shard = 0

    def next(self) -> Element | None:
        with self._turns:
            return next(self._elements, None)

    def next_of_shard(self, shard: int) -> Element | None:
        with self._turns:
            while not self._dealt[shard]:
                if (outcome := self._next_outcome()) is None:
                    return None
                self._dealt[self._next_shard].append(outcome)
                self._next_shard = (self._next_shard + 1) % len(self._dealt)
            outcome = self._dealt[shard].popleft()
        if isinstance(outcome, errors.OpError):
            raise outcome
        return outcome

    def _next_outcome(self) -> Element | errors.OpError | None:
        try:
            return next(self._elements, None)
        except INTERRUPTIONS:
            raise
        except errors.OpError as error:
            return error


class _AnyIterator(Resource):
    initializer: ClassVar[str]

    def __init__(self, site: Site, attrs: dict[str, Any]) -> None:
        self.declared = _declared(attrs)
        self.shards = len(attrs.get("devices", ()))
        self.token = _HANDLE_PREFIX + b"%d" % next(_numbers)
        self._site = site
        self._pass: _DealtPass | None = None
        self._pass_numbers = itertools.count(1)
        self._is_deleted = False

    def start(self, dataset: Tensor) -> int:
        """Begins a pass. A step that still waits for the old one does not hold this up."""
        self._expect_alive()
        stage = as_stage(dataset, "dataset")
        self.declared.expect_fit(Declared(stage.dtypes, stage.shapes), stage.site.name)
        started = self._pass = _DealtPass(Pass(stage), self.shards, next(self._pass_numbers))
        return started.number

    def current_pass(self) -> _DealtPass:
        if (current := self._pass) is None:
            self._expect_alive()
            raise errors.FailedPreconditionError(
                f"the iterator {self._site.name} is not initialised; run its {self.initializer}"
            )
        return current

    def delete(self) -> None:
        self._expect_alive()
        # The newer anonymous forms live for as long as something holds their handle.
        op = self._site.node.op
        if op == "AnonymousIterator" or not op.startswith("Anonymous"):
            self._pass, self._is_deleted = None, True

    def close(self) -> None:
        self._pass = None

    def _expect_alive(self) -> None:
        if self._is_deleted:
            raise errors.NotFoundError(f"the iterator {self._site.name} was deleted")


class Iterator(_AnyIterator):
    noun: ClassVar[str] = "an iterator"
    initializer: ClassVar[str] = "MakeIterator"


class MultiDeviceIterator(_AnyIterator):
    noun: ClassVar[str] = "a multi-device iterator"
    initializer: ClassVar[str] = "MultiDeviceIteratorInit"


class _Deleter(Opaque):
    noun: ClassVar[str] = "an iterator's deleter"


def _declared(attrs: dict[str, Any]) -> Declared:
    return Declared(attrs["output_types"], attrs["output_shapes"])


def _kind(site: Site) -> type[_AnyIterator]:
    return MultiDeviceIterator if "MultiDevice" in site.node.op else Iterator


def _or_end(element: Element | None) -> Element:
    if element is None:
        raise errors.OutOfRangeError("the iterator has no more elements")
    return element


# ---- Making and starting


@kernel_factory("Iterator", "IteratorV2", "MultiDeviceIterator")
def iterator(
    *, container: bytes, shared_name: bytes, site: Site, runtime: Runtime, keywords: dict[str, Any]
) -> Kernel:
    key, kind = resource_key(site, container, shared_name), _kind(site)

    @cache
    def run() -> _AnyIterator:
        found = runtime.resources.get_or_create(key, kind, lambda: kind(site, keywords))
        _declared(keywords).expect_fit(found.declared, f"the iterator {errors.quote(key[1])}")
        return found

    return run


@kernel("AnonymousIterator", "AnonymousIteratorV3", "AnonymousMultiDeviceIteratorV3")
def anonymous_iterator(*, site: Site, keywords: dict[str, Any]) -> _AnyIterator:
    return _kind(site)(site, keywords)


@kernel("AnonymousIteratorV2", "AnonymousMultiDeviceIterator")
def iterator_with_deleter(*, site: Site, keywords: dict[str, Any]) -> tuple[_AnyIterator, _Deleter]:
    return _kind(site)(site, keywords), _Deleter()


@kernel_factory("OneShotIterator")
def one_shot_iterator(
    *, dataset_factory: Routine, site: Site, runtime: Runtime, keywords: dict[str, Any]
) -> Kernel:
    made, turns, is_started = Iterator(site, keywords), Turns(_IN_USE), False
    # The session frees its files on closing.
    runtime.resources.get_or_create((_HANDLES, made.token), Iterator, lambda: made)

    def run() -> Iterator:
        nonlocal is_started
        if not is_started:
            with turns:
                if not is_started:
                    made.start(*dataset_factory.run())
                    is_started = True
        return made

    return run


@kernel("MakeIterator")
def make_iterator(dataset: Tensor, iterator: Tensor) -> None:
    expect(iterator, Iterator, "iterator").start(dataset)


@kernel("MultiDeviceIteratorInit")
def multi_device_iterator_init(dataset: Tensor, handle: Tensor, max_buffer_size: Tensor) -> Tensor:
    scalar(max_buffer_size, "max_buffer_size")
    return np.int64(expect(handle, MultiDeviceIterator, "multi_device_iterator").start(dataset))


@kernel("DeleteIterator", "DeleteMultiDeviceIterator")
def delete_iterator(handle: Tensor, *others: Any, site: Site) -> None:
    expect(handle, _kind(site), "the handle").delete()


# ---- Reading


@kernel_factory("IteratorGetNext", "IteratorGetNextSync", waits=Waits.FOR_ELEMENTS)
def iterator_get_next(*, keywords: dict[str, Any]) -> Kernel:
    verified = _declared(keywords).verified

    def run(iterator: Tensor) -> Sequence[Tensor]:
        return verified(_or_end(expect(iterator, Iterator, "iterator").current_pass().next()))

    return run


@kernel("IteratorGetNextAsOptional", waits=Waits.FOR_ELEMENTS)
def iterator_get_next_as_optional(iterator: Tensor, *, keywords: dict[str, Any]) -> Optional:
    element = expect(iterator, Iterator, "iterator").current_pass().next()
    if element is not None:
        _declared(keywords).verified(element)
    return Optional(element)


@kernel("MultiDeviceIteratorGetNextFromShard", waits=Waits.FOR_ELEMENTS)
def get_next_from_shard(
    handle: Tensor, shard_num: Tensor, incarnation_id: Tensor, *, keywords: dict[str, Any]
) -> Sequence[Tensor]:
    iterator = expect(handle, MultiDeviceIterator, "multi_device_iterator")
    shard, number = scalar(shard_num, "shard_num"), scalar(incarnation_id, "incarnation_id")
    check_shard(shard, iterator.shards)
    current = iterator.current_pass()
    if number != current.number:
        raise errors.InvalidArgumentError(
            f"incarnation_id is {number}, but the iterator is on pass {current.number}; "
            "use what its last initialisation gave"
        )
    return _declared(keywords).verified(_or_end(current.next_of_shard(shard)))


# ---- Handles as strings


@kernel("IteratorToStringHandle", "MultiDeviceIteratorToStringHandle")
def to_string_handle(handle: Tensor, *, site: Site, runtime: Runtime) -> Strings:
    found = expect(handle, _kind(site), "the handle")
    runtime.resources.get_or_create((_HANDLES, found.token), _AnyIterator, lambda: found)
    return Strings.scalar(found.token)


@kernel(
    "IteratorFromStringHandle", "IteratorFromStringHandleV2", "MultiDeviceIteratorFromStringHandle"
)
def from_string_handle(
    text: Strings, *, site: Site, runtime: Runtime, keywords: dict[str, Any]
) -> _AnyIterator:
    token = scalar(text, "string_handle")
    if not token.startswith(_HANDLE_PREFIX):
        raise errors.InvalidArgumentError(
            f"wanted what iterator_to_string_handle gave, found {errors.quote(token)}"
        )
    found = runtime.resources.resolve(string_handle((_HANDLES, token)), _kind(site))
    _declared(keywords).expect_fit(found.declared, "the iterator behind the handle")
    return found
