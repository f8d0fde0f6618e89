"""What the processes of a benchmark tell each other, as JSON."""

from __future__ import annotations

from typing import Literal, NotRequired, TypedDict


class Step(TypedDict):
    fetches: list[str]
    feeds: list[str]  # each has a .npy file of its name, with one row for each call


class Spec(TypedDict):
    """How to drive the `graph.pb` in a workload's folder."""

    kind: Literal["dataset", "loader", "cold", "load", "build", "steps", "queue"]
    items: int
    unit: str
    forms: list[str]  # the ways in which TensorFlow can run it
    pipeline: NotRequired[str]
    node: NotRequired[str]  # the saved dataset
    probes: NotRequired[list[str]]  # the tensors whose inferred types are compared
    setup: NotRequired[list[str]]  # ops that run before the clock starts
    steps: NotRequired[list[Step]]


class Request(TypedDict):
    form: str
    verify: bool  # whether to hash every element
    cap: float  # the seconds after which the pass may stop, or 0


class Reply(TypedDict):
    seconds: float
    count: int
    checksum: str
    megabytes: float  # the process's peak so far
