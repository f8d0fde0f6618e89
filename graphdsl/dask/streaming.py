"""Brings the shards' elements back a piece at a time.

A task makes one piece, and leaves its iterator on the worker for the next. The piece also holds
the iterator's state, from which any other worker can go on if that one dies.
"""

from __future__ import annotations

import io
import json
import pickle
import threading
import time
import uuid
from collections import deque
from collections.abc import Generator, Iterator
from contextlib import suppress
from itertools import islice
from typing import Any, NamedTuple

import cloudpickle
import distributed

from graphdsl.building.python_numbers import whole_number
from graphdsl.dask.jobs import Job, Shard
from graphdsl.data.dataset import Dataset
from graphdsl.data.iterators import DatasetIterator

_PIECE_BYTES = 1 << 23
_PIECE_SECONDS = 1.0
_MAX_WAITING = 64  # bounds what a worker keeps for clients that died

_waiting: dict[tuple[str, str], DatasetIterator] = {}  # on a worker, by job and token
_ended_jobs: deque[str] = deque(maxlen=_MAX_WAITING)  # whose last tasks may still be running
_waiting_lock = threading.Lock()


class _Place(NamedTuple):
    worker: str
    token: str
    state: str  # as JSON, which Dask does not search for tasks


class _Piece(NamedTuple):
    shard: int
    length: int
    pickles: bytes
    next_place: _Place | None  # None at the shard's end

    def elements(self) -> Iterator[Any]:
        unpickler = pickle.Unpickler(io.BytesIO(self.pickles))
        return (unpickler.load() for _ in range(self.length))


def iterate(
    dataset: Dataset,
    *,
    shards: int | None = None,
    epoch: int = 0,
    client: distributed.Client | None = None,
) -> Generator[Any, None, None]:
    """The elements of all shards, each shard's in order, and the shards mixed as they come.

    The workers stay at most one piece of about 8 MB each ahead. Closing the result ends the job.

    Args:
        shards: by default, one for each thread of the cluster.
    """
    return _streamed(Job(dataset, shards, client), whole_number(epoch, "epoch", 0))


def _streamed(job: Job, epoch: int) -> Generator[Any, None, None]:
    name = uuid.uuid4().hex
    unstarted = iter(range(job.shards))
    with job.running():
        pieces = distributed.as_completed(loop=job.client.loop)

        def ask_for(number: int, place: _Place | None) -> None:
            where = {"workers": [place.worker], "allow_other_workers": True} if place else {}
            pieces.add(job.submit(_make_piece, number, name, epoch, place, **where))

        try:
            for number in islice(unstarted, job.threads):
                ask_for(number, None)
            for future in pieces:
                piece: _Piece = future.result()
                future.release()
                if piece.next_place is not None:
                    ask_for(piece.shard, piece.next_place)
                elif (following := next(unstarted, None)) is not None:
                    ask_for(following, None)
                yield from piece.elements()
        finally:
            with suppress(Exception):  # the cluster may be gone, and that error matters more
                job.client.run(_forget, name, on_error="ignore")


def _make_piece(shard: Shard, job: str, epoch: int, place: _Place | None) -> _Piece:
    elements = _iterator_at(shard, job, epoch, place)
    pickles, length = io.BytesIO(), 0
    pickler = cloudpickle.Pickler(pickles)
    deadline = time.monotonic() + _PIECE_SECONDS
    for element in elements:
        pickler.dump(element)
        length += 1
        if pickles.tell() >= _PIECE_BYTES or time.monotonic() >= deadline:
            return _Piece(shard.number, length, pickles.getvalue(), _leave(job, elements))
    return _Piece(shard.number, length, pickles.getvalue(), None)


def _iterator_at(shard: Shard, job: str, epoch: int, place: _Place | None) -> DatasetIterator:
    with _waiting_lock:
        if place is not None and (job, place.token) in _waiting:
            return _waiting.pop((job, place.token))
    dataset = shard.build()
    dataset.set_epoch(epoch)
    elements = iter(dataset)
    if place is not None:
        elements.set_state(json.loads(place.state))
    return elements


def _leave(job: str, elements: DatasetIterator) -> _Place:
    state = json.dumps(elements.get_state())
    place = _Place(distributed.get_worker().address, uuid.uuid4().hex, state)
    with _waiting_lock:
        if job not in _ended_jobs:
            _waiting[job, place.token] = elements
        if len(_waiting) > _MAX_WAITING:
            del _waiting[next(iter(_waiting))]
    return place


def _forget(job: str) -> None:
    with _waiting_lock:
        _ended_jobs.append(job)
        for key in [key for key in _waiting if key[0] == job]:
            del _waiting[key]
