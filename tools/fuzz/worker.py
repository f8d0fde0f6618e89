"""Runs one target in this process: `NAME INPUT_FILE [SEED SECONDS]`."""

from __future__ import annotations

import faulthandler
import sys
import tempfile
import time
import warnings
from collections import Counter
from pathlib import Path
from random import Random

from graphdsl.ops_defs.errors import OpError
from tools.fuzz.targets import TARGETS, Target

HANG_SECONDS = 20


def outcome(target: Target, data: bytes, folder: Path) -> str:
    faulthandler.dump_traceback_later(HANG_SECONDS, exit=True)
    try:
        target.run(data, folder)
    except OpError as error:
        return error.code
    finally:
        faulthandler.cancel_dump_traceback_later()
    return "OK"


def search(target: Target, kept: Path, folder: Path, seed: int, seconds: float) -> Counter[str]:
    outcomes: Counter[str] = Counter()
    random = Random(seed)
    deadline = time.monotonic() + seconds
    with kept.open("wb", buffering=0) as file:
        while time.monotonic() < deadline:
            data = target.generate(random)
            # Kept before the run, which the process may not survive.
            file.seek(0)
            file.write(data)
            file.truncate()
            outcomes[outcome(target, data, folder)] += 1
    return outcomes


def main(name: str, kept: str, seed: str | None = None, seconds: str = "0") -> None:
    warnings.simplefilter("error", RuntimeWarning)
    with tempfile.TemporaryDirectory() as folder:
        if seed is None:
            outcomes = Counter([outcome(TARGETS[name], Path(kept).read_bytes(), Path(folder))])
        else:
            outcomes = search(TARGETS[name], Path(kept), Path(folder), int(seed), float(seconds))
    counts = ", ".join(f"{count} {code}" for code, count in outcomes.most_common())
    print(f"{name}: {outcomes.total()} inputs: {counts}")


if __name__ == "__main__":
    main(*sys.argv[1:])
