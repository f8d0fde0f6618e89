"""Builds the Cython modules with AddressSanitizer, outside the tree, and fuzzes each target.

It needs Linux and gcc. A crash, a hang, a sanitizer report or any exception but an `OpError`
fails the target, and its input is kept for `--replay`.
"""

from __future__ import annotations

import argparse
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from tools.fuzz.targets import TARGETS

ROOT = Path(__file__).resolve().parents[2]
LAYERS = ("ops_defs", "checker", "executor")
FOLDERS = (*LAYERS, "graphdsl", "tools")
FILES = ("setup.py", "pyproject.toml", "README.md")
SANITIZE = "-fsanitize=address -fno-omit-frame-pointer"


def build(scratch: Path) -> None:
    built = shutil.ignore_patterns("*.so", "__pycache__", *LAYERS)
    for folder in FOLDERS:
        shutil.copytree(ROOT / folder, scratch / folder, ignore=built, dirs_exist_ok=True)
    for layer in LAYERS:
        if not (link := scratch / "graphdsl" / layer).exists():
            link.symlink_to(scratch / layer)
    for file in FILES:
        shutil.copy2(ROOT / file, scratch)
    subprocess.run(
        [sys.executable, "setup.py", "-q", "build_ext", "--inplace"],
        cwd=scratch,
        env=os.environ | {"CC": "gcc", "CFLAGS": SANITIZE, "LDFLAGS": SANITIZE},
        check=True,
    )


def sanitized_environment(scratch: Path) -> dict[str, str]:
    runtime = subprocess.check_output(["gcc", "-print-file-name=libasan.so"], text=True)
    return os.environ | {
        "LD_PRELOAD": runtime.strip(),
        # Python keeps memory until it exits, and a stack trace for each allocation is slow.
        "ASAN_OPTIONS": "detect_leaks=0:malloc_context_size=0:max_allocation_size_mb=4096",
        "PYTHONMALLOC": "malloc",  # its own allocator would hide small overruns
        "PYTHONPATH": str(scratch),
    }


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m tools.fuzz", description=__doc__)
    parser.add_argument("targets", nargs="*", help=f"of {', '.join(TARGETS)}; all by default")
    parser.add_argument("--seconds", type=float, default=60, help="for each target")
    parser.add_argument("--seed", type=int, default=int.from_bytes(os.urandom(4)))
    parser.add_argument("--scratch", type=Path, help="a folder to build in, and to use again")
    parser.add_argument("--replay", type=Path, help="run this input, and no others")
    options = parser.parse_args()
    if unknown := set(options.targets) - set(TARGETS):
        parser.error(f"no such target: {', '.join(sorted(unknown))}")

    scratch = (options.scratch or Path(tempfile.mkdtemp(prefix="graphdsl-fuzz-"))).resolve()
    build(scratch)
    print(f"seed {options.seed}", flush=True)
    failed = False
    for name in options.targets or TARGETS:
        kept = options.replay.resolve() if options.replay else scratch / f"{name}.input"
        search = [] if options.replay else [str(options.seed), str(options.seconds)]
        command = [sys.executable, "-m", "tools.fuzz.worker", name, str(kept), *search]
        if subprocess.run(command, cwd=scratch, env=sanitized_environment(scratch)).returncode:
            print(f"{name}: FAILED; see it again with `{name} --replay {kept}`", flush=True)
            failed = True
    if not (failed or options.scratch):
        shutil.rmtree(scratch)
    return int(failed)


if __name__ == "__main__":
    sys.exit(main())
