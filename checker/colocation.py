"""Groups the nodes that must share a device, and finds requests that cannot all be met."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress
from itertools import combinations, filterfalse
from typing import NamedTuple

from graphdsl.checker.diagnostics import Diagnostic
from graphdsl.checker.inference import Instance
from graphdsl.checker.wiring import Edge, Wired
from graphdsl.ops_defs.devices import ANY_DEVICE, Device, parse_device
from graphdsl.ops_defs.dtypes import RESOURCE
from graphdsl.ops_defs.families.datasets.handles import DatasetType
from graphdsl.ops_defs.graph import colocation_targets
from graphdsl.ops_defs.ir import Site
from graphdsl.ops_defs.mistakes import Fault, Mistake, Severity

DEVICE_CONFLICT = Mistake(
    "GD401",
    "device-conflict",
    """Nodes that must share a device are pinned to different ones, so the graph cannot be placed.

    Nodes are tied by `colocate_with` (the `_class` attr), and by using the same table, queue or
    variable. The notes show the chain of ties. Remove one pin, or one tie.""",
    refused=True,
)
IGNORED_DEVICE = Mistake(
    "GD402",
    "ignored-device",
    """An op runs where its resource lives, so asking for another device has no effect.

    Remove the device request, or move the resource.""",
    severity=Severity.WARNING,
)
MISSING_COLOCATION_TARGET = Mistake(
    "GD404",
    "missing-colocation-target",
    """A node's `_class` attr ties it to a node that the graph lacks, so TensorFlow refuses it.

    This happens when a graph is pruned or its nodes are renamed. Remove or update the attr.""",
    refused=True,
)


class _Pin(NamedTuple):
    """One node's request for a device."""

    wired: Wired
    device: Device
    owns_resource: bool


class _Groups:
    """Union-find over nodes. Each group keeps one pin for each distinct request in it."""

    def __init__(self) -> None:
        self._parents: dict[Wired, Wired] = {}
        self._ties: list[tuple[Wired, Wired]] = []
        self.pins: dict[Wired, list[_Pin]] = {}

    def root(self, wired: Wired) -> Wired:
        while (parent := self._parents.get(wired)) is not None:
            self._parents[wired] = grandparent = self._parents.get(parent, parent)
            wired = grandparent
        return wired

    def clashes(self, a: Wired, b: Wired) -> list[tuple[_Pin, _Pin]]:
        return [
            (first, second)
            for first in self.pins.get(self.root(a), ())
            for second in self.pins.get(self.root(b), ())
            if not first.device.is_compatible_with(second.device)
        ]

    def drop(self, pin: _Pin) -> None:
        root = self.root(pin.wired)
        self.pins[root] = [each for each in self.pins[root] if each != pin]

    def join(self, a: Wired, b: Wired) -> None:
        if (kept := self.root(a)) is not (merged := self.root(b)):
            self._ties.append((a, b))
            self._parents[merged] = kept
            pins = self.pins.pop(merged, []) + self.pins.get(kept, [])
            self.pins[kept] = list({pin[1:]: pin for pin in pins}.values())

    def conflict(self, a: Wired, b: Wired, first: _Pin, second: _Pin) -> Diagnostic:
        """Reports at `b` that tying it to `a` would join two pins that clash."""
        import networkx

        ties = networkx.Graph([*self._ties, (a, b)])
        chain = networkx.shortest_path(ties, first.wired, second.wired)
        return Diagnostic(
            DEVICE_CONFLICT,
            b.site,
            f"{first.wired.site.name} is pinned to {first.device} and {second.wired.site.name} to "
            f"{second.device}, but they must share a device: "
            + " - ".join(each.node.name for each in chain),
            help="pin them to one device, or remove a tie between them",
            notes={pin.wired.site: f"is pinned to {pin.device}" for pin in (first, second)},
        )


def check_colocation(instance: Instance) -> Iterator[Diagnostic]:
    groups = _Groups()
    for wired in instance.nodes:
        if wired.node.device:
            try:
                device = parse_device(wired.node.device)
            except Fault as fault:
                yield Diagnostic.of(fault, wired.site)
                continue
            if device != ANY_DEVICE:
                owns = not wired.inputs and _is_resource(instance, Edge(wired, 0))
                groups.pins[wired] = [_Pin(wired, device, owns)]
    if groups.pins:
        yield from _join_along_edges(instance, groups)
    yield from _join_by_class(instance, groups)
    if instance.function_name:
        yield from _arguments_apart(instance)


def _arguments_apart(instance: Instance) -> Iterator[Diagnostic]:
    """An op of a function cannot use two of its caller's resources that are pinned apart."""
    passed = [instance.type_of(Edge(wired, 0)) for wired in instance.body.arguments]
    devices: dict[Site, Device] = {}
    for each in passed:
        if each.dtype is RESOURCE and each.handle and not each.handle.origin.node.inputs:
            with suppress(Fault):  # a malformed device is reported by itself
                devices[each.handle.origin] = parse_device(each.handle.origin.node.device)
    if len(set(devices.values()) - {ANY_DEVICE}) < 2:
        return
    for user in filterfalse(_spans_devices, instance.nodes):
        handles = filter(None, (instance.type_of(edge).handle for edge in user.inputs))
        for a, b in combinations([each.origin for each in handles if each.origin in devices], 2):
            if not devices[a].is_compatible_with(devices[b]):
                yield Diagnostic(
                    DEVICE_CONFLICT,
                    user.site,
                    f"it uses both {a.name}, which is pinned to {devices[a]}, and {b.name}, "
                    f"which is pinned to {devices[b]}",
                    help="pin them to one device",
                    notes={site: f"is pinned to {devices[site]}" for site in (a, b)},
                )


def _is_resource(instance: Instance, edge: Edge) -> bool:
    signature = edge.source.signature
    is_ref = signature is not None and edge.output in signature.outputs.refs
    return is_ref or instance.type_of(edge).dtype is RESOURCE


def _join_along_edges(instance: Instance, groups: _Groups) -> Iterator[Diagnostic]:
    for user in instance.nodes:
        for index, edge in enumerate(user.inputs):
            found = instance.type_of(edge)
            takes_ref = user.signature is not None and index in user.signature.inputs.refs
            is_dataset = isinstance(found.handle, DatasetType)
            if takes_ref or found.dtype is RESOURCE or is_dataset:
                # Naming a resource is no work, so it matters to no one where that happens.
                warns = not is_dataset and not user.node.op.endswith("ToStringHandle")
                yield from _join_user(groups, edge.source, user, warns=warns)


def _join_user(groups: _Groups, source: Wired, user: Wired, *, warns: bool) -> Iterator[Diagnostic]:
    """A resource's owner outranks an op that only uses it; otherwise the source's side wins."""
    if _spans_devices(user):
        return
    clashes = groups.clashes(source, user)
    for first, second in clashes:
        if first.owns_resource and second.owns_resource:
            yield groups.conflict(source, user, first, second)
            return
    for first, second in clashes:
        winner, loser = (second, first) if second.owns_resource else (first, second)
        groups.drop(loser)
        if warns and winner.owns_resource:
            yield Diagnostic(
                IGNORED_DEVICE,
                loser.wired.site,
                f"asks for {loser.device} but will run on {winner.device}, "
                f"where {winner.wired.site.name} is",
                help="remove the device request, or move the resource",
                notes={winner.wired.site: "the resource is placed here"},
            )
    groups.join(source, user)


def _spans_devices(wired: Wired) -> bool:
    """A called function is placed node by node, so it may use resources on several devices."""
    signature = wired.signature
    return signature is None or bool(signature.op.callee) or any(wired.node.function_names())


def _join_by_class(instance: Instance, groups: _Groups) -> Iterator[Diagnostic]:
    for wired in instance.nodes:
        if "_class" not in wired.node.attrs:
            continue
        for name in colocation_targets(wired.node):
            try:
                target = instance.body.wired(name)
            except Fault:
                if not instance.function_name:
                    message = f"it is colocated with {name}, but there is no such node"
                    yield Diagnostic(MISSING_COLOCATION_TARGET, wired.site, message)
                continue
            if clashes := groups.clashes(target, wired):
                yield groups.conflict(target, wired, *clashes[0])
            else:
                groups.join(target, wired)
