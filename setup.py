"""Finds the packages, and compiles every Cython file in them. All else is in pyproject.toml."""

import os
from pathlib import Path

from Cython.Build import cythonize
from setuptools import Extension, find_packages, setup

# These folders install inside `graphdsl`. Their links in graphdsl/ are only for mypy and editors.
LAYERS = ("ops_defs", "checker", "executor")
OPTIMISE = [] if os.name == "nt" else ["-O2", "-g0", "-fno-math-errno"]

extensions = [
    Extension(
        ".".join(["graphdsl", *source.with_suffix("").parts]),
        [source.as_posix()],
        include_dirs=[source.parent.as_posix(), "."],
        extra_compile_args=OPTIMISE,
    )
    for package in LAYERS
    for source in sorted(Path(package).rglob("*.pyx"))
]

own = find_packages(include=["graphdsl*"], exclude=[f"graphdsl.{layer}*" for layer in LAYERS])
lower = find_packages(include=[f"{layer}*" for layer in LAYERS])

setup(
    packages=own + [f"graphdsl.{name}" for name in lower],
    package_dir={"graphdsl": "graphdsl"} | {f"graphdsl.{layer}": layer for layer in LAYERS},
    ext_modules=cythonize(
        extensions,
        build_dir="build/cython",
        # The loops check their own bounds, once for each span rather than for each byte.
        compiler_directives={
            "language_level": 3,
            "boundscheck": False,
            "wraparound": False,
            "cdivision": True,
        },
    ),
    options={"build_ext": {"parallel": os.cpu_count()}},
)
