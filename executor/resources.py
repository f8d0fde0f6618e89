"""Tables, queues, readers, iterators and variables, and the names that a session knows them by."""

from __future__ import annotations

import re
import threading
from collections.abc import Callable
from typing import Any, ClassVar, TypeVar

from graphdsl.ops_defs import errors
from graphdsl.ops_defs.dtypes import RESOURCE, DType
from graphdsl.ops_defs.ir import Site
from graphdsl.ops_defs.strings import Strings
from graphdsl.ops_defs.tensors import Opaque, Tensor, expect, to_bytes

_DEFAULT_CONTAINER = b"localhost"
_CONTAINER_NAME = re.compile(rb"[A-Za-z0-9.][A-Za-z0-9./-]*")

Key = tuple[bytes, bytes]  # a container and a name


class Resource(Opaque):
    """State that outlives a step. A resource tensor is the object itself."""

    dtype: ClassVar[DType[Any]] = RESOURCE
    noun: ClassVar[str] = "a resource"
    family: ClassVar[type]  # the class right below this one, which all queues share, or all tables

    def __init_subclass__(cls) -> None:
        super().__init_subclass__()
        if Resource in cls.__bases__:
            cls.family = cls

    @property
    def is_frozen(self) -> bool:
        """Whether it can never change again, so that reading it is pure."""
        return False

    def close(self) -> None:
        """Wakes whoever waits for it and frees its files: its session is closing."""


ResourceT = TypeVar("ResourceT", bound=Resource)


def resource_key(
    site: Site, container: bytes, shared_name: bytes, by_node_name: bool = False
) -> Key:
    """Where a node keeps its resource. With no shared name, no other node can find it."""
    if container and not _CONTAINER_NAME.fullmatch(container):
        raise errors.InvalidArgumentError(
            f"container may only have letters, digits and . / -, but is {errors.quote(container)}"
        )
    if shared_name.startswith(b"_"):
        raise errors.InvalidArgumentError(
            f"shared_name cannot start with _, but is {errors.quote(shared_name)}"
        )
    private = to_bytes(site.node.name if by_node_name else f"_{site.name}")
    return container or _DEFAULT_CONTAINER, shared_name or private


def string_handle(key: Key) -> Strings:
    """The older kind of handle."""
    return Strings.of(list(key))


class Resources:
    """The named resources of one session. Each family has its own names, as in TensorFlow."""

    def __init__(self) -> None:
        self._by_key: dict[tuple[type, Key], Resource] = {}
        self._lock = threading.RLock()

    def get_or_create(
        self, key: Key, kind: type[ResourceT], make: Callable[[], ResourceT]
    ) -> ResourceT:
        place = kind.family, key
        found = self._by_key.get(place)
        if found is None:
            with self._lock:
                if (found := self._by_key.get(place)) is None:
                    found = self._by_key[place] = make()
        return expect(found, kind, f"the resource {errors.quote(key[1])}")

    def resolve(self, handle: Tensor, kind: type[ResourceT]) -> ResourceT:
        """The resource behind either kind of handle, which must be of this kind."""
        if isinstance(handle, kind):
            return handle
        if isinstance(handle, Strings):
            if handle.size != 2:
                raise errors.InvalidArgumentError(
                    f"a string handle is a container and a name, but this has {handle.size} parts"
                )
            container, name = handle.items()
            if (handle := self._by_key.get((kind.family, (container, name)))) is None:
                raise errors.NotFoundError(
                    f"the handle must name {kind.noun}, but none is called {errors.quote(name)}"
                )
        return expect(handle, kind, "the handle")

    def remove(self, resource: Resource) -> bool:
        """Forgets a resource, so that its node makes a new one. False if it had no name here."""
        with self._lock:
            places = [place for place, each in self._by_key.items() if each is resource]
            for place in places:
                del self._by_key[place]
        return bool(places)

    def close(self) -> None:
        with self._lock:
            resources, self._by_key = self._by_key, {}
        for resource in resources.values():
            resource.close()
