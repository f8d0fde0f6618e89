import ast
import subprocess
import sys
from pathlib import Path

import pytest

from tools import api
from tools.generate import generated_files

ROOT = Path(__file__).parent.parent
LAYERS = ["ops_defs", "checker", "executor", "graphdsl"]


def imported_modules(file):
    """With those that are imported inside a function, or only for types."""
    for node in ast.walk(ast.parse(file.read_text(encoding="utf-8"))):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield from (f"{node.module}.{alias.name}" for alias in node.names)


def layer_of(module):
    package, _, rest = module.partition(".")
    inner = rest.partition(".")[0]
    if package in LAYERS[:-1]:
        return "a layer under its bare name"
    return inner if package == "graphdsl" and inner in LAYERS else package


@pytest.mark.parametrize("layer", LAYERS)
def test_a_layer_imports_only_those_below_it(layer):
    forbidden = {*LAYERS[LAYERS.index(layer) + 1 :], "tools", "tests", layer_of("checker")}
    files = list((ROOT / layer).rglob("*.py"))
    assert files
    assert [str(f) for f in files if forbidden & set(map(layer_of, imported_modules(f)))] == []


def test_generated_files_are_fresh():
    stale = [
        str(path.relative_to(ROOT))
        for path, text in generated_files().items()
        if not path.exists() or path.read_text(encoding="utf-8") != text
    ]
    assert stale == [], "run `make generate`"


def test_the_api_is_as_promised():
    promised = api.PAGE.read_text(encoding="utf-8")
    assert api.listing() == promised, "take nothing away; to add, run `python -m tools.api`"


def test_importing_loads_no_slow_or_optional_package():
    program = "import sys, graphdsl; graphdsl.check(graphdsl.Ops().graph); print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", program], text=True, cwd=ROOT).split()
    assert not {"networkx", "argparse", "fsspec", "lmdb", "sqlite3", "re2", "torch"} & set(loaded)
