"""One side of a comparison. It runs in a workload's folder, and answers requests on stdin."""

from __future__ import annotations

import hashlib
import importlib
import json
import resource
import sys
import time
from contextlib import ExitStack
from pathlib import Path

import numpy as np

from benchmarks.loaders.digests import ITEMS_OF
from benchmarks.passes import PASSES, Element, Engine, Pass
from benchmarks.specs import Reply, Request, Spec

# A process imports its own side and no other.
ENGINES = {
    "tensorflow": ("tensorflow_side.engine", "TensorFlow"),
    "saved": ("saved", "Saved"),
    "built": ("built", "Built"),
    "tfrecord": ("with_tfrecord", "Tfrecord"),
    "pyarrow": ("with_pyarrow", "Pyarrow"),
    "graphdsl": ("loaders.with_graphdsl", "Graphdsl"),
    "DataLoader": ("loaders.with_torch", "Torch"),
    "Grain": ("loaders.with_grain", "Grain"),
    "decoder": ("loaders.with_decoder", "Decoder"),
}


def as_bytes(element: Element) -> bytes:
    """The dtype, shape and content of each value."""
    parts = []
    for value in element:
        if value is None:  # what fetching an op gives
            continue
        if type(value) is not np.ndarray and not isinstance(value, (bytes, np.generic)):
            raise TypeError(f"{type(value).__name__} is not a plain numpy value")
        array = np.asarray(value, object if isinstance(value, bytes) else None)
        parts.append(f"{array.dtype}{array.shape}".encode())
        if array.dtype == object:
            items = array.ravel().tolist()
            parts += [np.fromiter(map(bytes.__len__, items), np.int64).tobytes(), *items]
        else:
            parts.append(array.tobytes())
    return b"".join(parts)


def peak_megabytes() -> float:
    unit = 1 if sys.platform == "darwin" else 1024
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * unit / 1e6


def measure(elements: Pass, request: Request) -> Reply:
    digest, count, cap, verify = hashlib.sha256(), 0, request["cap"], request["verify"]
    start = time.perf_counter()
    for element in elements:
        count += 1
        if verify:
            digest.update(as_bytes(element))
        if cap and time.perf_counter() - start > cap:
            break
    seconds = time.perf_counter() - start
    return Reply(
        seconds=seconds, count=count, checksum=digest.hexdigest(), megabytes=peak_megabytes()
    )


def measure_loader(batches: Pass, job: str, verify: bool) -> Reply:
    """The checksum ignores the order, and the clock stops at the last batch, before workers end."""
    hashes, times = [], [time.perf_counter()]
    for batch in batches:
        times.append(time.perf_counter())
        if verify:
            hashes += [hashlib.sha256(as_bytes(item)).digest() for item in ITEMS_OF[job](batch)]
    return Reply(
        seconds=times[-1] - times[0],
        count=len(times) - 1,
        checksum=hashlib.sha256(b"".join(sorted(hashes))).hexdigest(),
        megabytes=peak_megabytes(),
    )


def main(side: str) -> None:
    replies, sys.stdout = sys.stdout, sys.stderr
    module, name = ENGINES[side]
    engine: Engine = getattr(importlib.import_module(f"benchmarks.{module}"), name)()
    spec: Spec = json.loads(Path("spec.json").read_text())
    for line in sys.stdin:
        request: Request = json.loads(line)
        with ExitStack() as stack:
            elements = PASSES[spec["kind"]](engine, spec, request, stack)
            if spec["kind"] == "loader":
                reply = measure_loader(elements, spec["pipeline"], request["verify"])
            else:
                reply = measure(elements, request)
            if spec["kind"] != "cold":  # whose clock, outside this process, is still running
                stack.close()
            print(json.dumps(reply), file=replies, flush=True)


if __name__ == "__main__":
    main(sys.argv[1])
