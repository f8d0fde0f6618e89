"""Starts the processes that prepare a workload and run its sides."""

from __future__ import annotations

import hashlib
import json
import os
import select
import shutil
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import suppress
from pathlib import Path

import psutil

from benchmarks.loaders.jobs import DATALOADER
from benchmarks.specs import Reply, Request, Spec
from benchmarks.workloads import TENSORFLOW

ROOT = Path(__file__).resolve().parent.parent
_PATIENCE = 600.0  # the seconds that one pass may take
_PARTING = 15.0  # the seconds that a process gets to end
_WEIGHING = 0.1  # the seconds between two looks at the memory of a tree of processes
_PYTHONS = {TENSORFLOW: "TF_PYTHON", DATALOADER: "TORCH_PYTHON"}


class BenchmarkError(Exception):
    """A workload has no valid figure."""


def python_for(side: str) -> str:
    name = os.environ.get(_PYTHONS[side]) if side in _PYTHONS else None
    return os.path.abspath(shutil.which(name) or name) if name else sys.executable


def _environment() -> dict[str, str]:
    environment = {"TF_CPP_MIN_LOG_LEVEL": "3", **os.environ, "PYTHONPATH": str(ROOT)}
    environment.pop("PYTHONDONTWRITEBYTECODE", None)  # an installed package has its bytecode
    return environment


def _last_line(log: str) -> str:
    return (log.strip().splitlines() or ["no output"])[-1]


def prepare(name: str, seed: int, scale: float, store: Path) -> tuple[Path, Spec]:
    """The folder with a workload's data. One that the same code made before is used again."""
    sources = [ROOT / "benchmarks/schemas.py", *sorted(ROOT.glob("benchmarks/tensorflow_*/*.py"))]
    version = hashlib.sha256(b"".join(map(Path.read_bytes, sources))).hexdigest()[:8]
    folder = store.resolve() / f"{name}-{seed}-{scale:g}-{version}"
    if not (folder / "spec.json").exists():
        folder.mkdir(parents=True, exist_ok=True)
        module = "benchmarks.tensorflow_side.prepare"
        command = [python_for(TENSORFLOW), "-m", module, name, str(seed), str(scale)]
        done = subprocess.run(
            command, cwd=folder, env=_environment(), capture_output=True, text=True
        )
        if done.returncode:
            raise BenchmarkError(f"TensorFlow could not prepare it: {_last_line(done.stderr)}")
    return folder, json.loads((folder / "spec.json").read_text())


class Worker:
    """One side's process. A cold one is started anew for each pass, and timed from outside."""

    def __init__(self, side: str, folder: Path, is_cold: bool = False) -> None:
        self.side = side
        self._folder = folder
        self._is_cold = is_cold
        self._log = folder / f"{side}.log"
        self._process: subprocess.Popen[str] | None = None

    def run(self, form: str = "", *, verify: bool = False, cap: float = 0) -> Reply:
        start = time.perf_counter()
        process = self._process = self._process or self._start()
        assert process.stdin is not None and process.stdout is not None
        request = Request(form=form, verify=verify, cap=cap)
        print(json.dumps(request), file=process.stdin, flush=True)
        if not select.select([process.stdout], [], [], _PATIENCE)[0]:
            raise BenchmarkError(f"{self.side} gave no answer in {_PATIENCE:g} s")
        if not (line := process.stdout.readline()):
            raise BenchmarkError(f"{self.side}: {_last_line(self._log.read_text())}")
        reply: Reply = json.loads(line)
        if self._is_cold:
            reply["seconds"] = time.perf_counter() - start
            self.close()
        return reply

    def run_weighed(self, form: str, *, verify: bool) -> Reply:
        """As `run`, with the peak memory of the whole tree, in which a shared page counts once."""
        self._process = self._process or self._start()
        root, peak = psutil.Process(self._process.pid), 0
        with ThreadPoolExecutor(1) as pool:
            running = pool.submit(self.run, form, verify=verify)
            while wait([running], _WEIGHING).not_done:
                with suppress(psutil.NoSuchProcess):
                    tree = root, *root.children(recursive=True)
                    peak = max(peak, sum(each.memory_full_info().pss for each in tree))
        reply = running.result()
        reply["megabytes"] = peak / 1e6
        return reply

    def _start(self) -> subprocess.Popen[str]:
        with self._log.open("w") as log:
            return subprocess.Popen(
                [python_for(self.side), "-m", "benchmarks.worker", self.side],
                cwd=self._folder,
                env=_environment(),
                text=True,
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=log,
            )

    def close(self) -> None:
        if self._process is not None:
            # It ends with its input, and then frees its own workers and shared memory.
            with suppress(subprocess.TimeoutExpired):
                self._process.communicate(timeout=_PARTING)
            self._process.kill()
            self._process.wait()
            self._process = None
