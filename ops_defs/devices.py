"""Device specs such as `/job:worker/device:CPU:0`, any part of which may be left open."""

from __future__ import annotations

import re
from functools import lru_cache
from typing import NamedTuple

from graphdsl.ops_defs.errors import quote
from graphdsl.ops_defs.mistakes import Fault, Mistake

MALFORMED_DEVICE = Mistake(
    "GD403",
    "malformed-device",
    """A node's device is not a device spec, so TensorFlow refuses the graph.

    A spec is made of the parts `/job:NAME`, `/replica:N`, `/task:N` and `/device:TYPE:N`, such as
    `/device:CPU:0`.""",
    refused=True,
)

_PART = re.compile(
    r"/job:(?P<job>\*|[a-zA-Z]\w*)"
    r"|/replica:(?P<replica>\*|\d{1,9})"
    r"|/task:(?P<task>\*|\d{1,9})"
    r"|/device:(?P<type>\*|[a-zA-Z]\w*)(?::(?P<number>\*|\d{1,9}))?"
    r"|/(?P<short_type>cpu|CPU|gpu|GPU):(?P<short_number>\*|\d{1,9})",
    re.ASCII,
)


class Device(NamedTuple):
    """The parts of a spec. An empty one is open."""

    job: str = ""
    replica: str = ""
    task: str = ""
    type: str = ""
    number: str = ""

    def is_compatible_with(self, other: Device) -> bool:
        return all(a == b or not a or not b for a, b in zip(self, other, strict=True))

    def merge(self, other: Device) -> Device:
        """This device, with its open parts taken from the other."""
        return Device(*(a or b for a, b in zip(self, other, strict=True)))

    def __str__(self) -> str:
        parts = zip(("job", "replica", "task"), self, strict=False)
        text = "".join(f"/{name}:{value}" for name, value in parts if value)
        if self.type or self.number:
            text += f"/device:{self.type or '*'}:{self.number or '*'}"
        return text


ANY_DEVICE = Device()


@lru_cache(maxsize=1024)
def parse_device(spec: str) -> Device:
    parts: dict[str, str] = {}
    at = 0
    while at < len(spec) and spec != "/":
        if (match := _PART.match(spec, at)) is None:
            raise Fault(
                MALFORMED_DEVICE,
                f"{quote(spec)} is not a device spec",
                help="write one such as /device:CPU:0 or /job:worker/task:1",
            )
        for name, value in match.groupdict().items():
            if value is not None:
                value = value.upper() if name == "short_type" else value
                value = str(int(value)) if value.isdecimal() else value.strip("*")
                parts[name.removeprefix("short_")] = value
        at = match.end()
    return Device(**parts)
