import ast
import subprocess
import sys
from pathlib import Path

import networkx
import pytest

from tools import api
from tools.generate import generated_files

ROOT = Path(__file__).parent.parent
LAYERS = ["ops_defs", "checker", "executor", "graphdsl"]
# The floors of the top layer, from the lowest. Parts that share a floor do not import each other.
FLOORS = [
    ["building"],
    ["generated"],
    ["dense_ops"],
    ["values"],
    ["tensor_ops"],
    ["resources", "data"],
    ["groups"],
    ["ops", "models", "records", "torch"],
    ["dask", "data_lint", "fitting"],
    ["cli"],
    ["__init__", "__main__"],
]
# These generated modules are parts of the floor whose classes they name.
GENERATED_PARTS = {
    "generated.entrywise": "tensor_ops",
    "generated.tensor_attributes": "tensor_ops",
    "generated.attributes": "groups",
}
FLOOR_OF = {part: height for height, parts in enumerate(FLOORS) for part in parts}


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


def top_layer_imports():
    """Which modules of the top layer each of them imports, named without `graphdsl.`."""
    files = {
        ".".join(file.relative_to(ROOT / "graphdsl").with_suffix("").parts): file
        for file in (ROOT / "graphdsl").rglob("*.py")
    }
    files = {name: file for name, file in files.items() if name.split(".")[0] not in LAYERS}
    graph = networkx.DiGraph()
    graph.add_nodes_from(files)
    for name, file in files.items():
        for imported in imported_modules(file):
            package, *path = imported.split(".")
            if package == "graphdsl" and layer_of(imported) == "graphdsl":
                # `a.b` is a module, a package, or a name in the module or the package `a`.
                homes = [path, [*path, "__init__"], path[:-1], [*path[:-1], "__init__"]]
                graph.add_edge(name, next(h for h in map(".".join, homes) if h in files))
    return graph


def part_of(module):
    return GENERATED_PARTS.get(module) or module.partition(".")[0]


def test_a_floor_imports_only_those_below_it():
    imports = top_layer_imports()
    assert set(map(part_of, imports)) == set(FLOOR_OF), "give each new package a floor"
    upward = [
        f"{module} imports {imported}"
        for module, imported in imports.edges
        if part_of(module) != part_of(imported)
        and FLOOR_OF[part_of(imported)] >= FLOOR_OF[part_of(module)]
    ]
    assert upward == []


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
