import json
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

import graphdsl as gd
from graphdsl.cli import main
from graphdsl.ops_defs.ir import Node

ROOT = Path(__file__).parents[3]
PROGRAM = """\
import graphdsl as gd
print("building")
ops = gd.Ops()
queue = ops.with_name("queue").with_device("/device:CPU:0").io.fifo_queue([gd.int32])
size = ops.with_name("size").with_device("/device:CPU:1").io.queue_size(queue)
def other():
    return gd.Ops().constant(1)
"""


@pytest.fixture(autouse=True)
def files(graphdsl):
    Path("warns.py").write_text(PROGRAM)
    ops = gd.Ops()
    first = ops.with_name("first").with_device("/device:CPU:0").io.fifo_queue([gd.int32])
    Path("clean.pb").write_bytes(ops.graph.to_bytes())
    ops.with_name("second").with_device("/device:CPU:1").colocate_with(first).io.fifo_queue(
        [gd.int32]
    )
    Path("broken.pbtxt").write_text(ops.graph.to_text())


@pytest.mark.parametrize(
    ("arguments", "status"),
    [
        ("clean.pb --strict", 0),
        ("broken.pbtxt", 1),
        ("clean.pb broken.pbtxt", 1),
        ("broken.pbtxt --ignore GD401", 0),
        ("broken.pbtxt --select GD6,GD7", 0),
        ("broken.pbtxt --select device-conflict --ignore GD4", 1),
        ("broken.pbtxt --fetch first:0", 0),
        ("warns.py", 0),
        ("warns.py --strict", 1),
        ("warns.py:other --strict", 0),
        ("warns.py:nothing", 2),
        ("missing.pb broken.pbtxt", 2),
        ("clean.pb --select XY1", 2),
        ("clean.pb --select ,", 2),
        ("clean.pb --strict broken.pbtxt", 1),
        (".", 2),
    ],
)
def test_exit_status(graphdsl, arguments, status):
    outcome = graphdsl("lint", *arguments.split())
    assert outcome.status == status
    assert ("graphdsl: " in outcome.err) == (status == 2)


def test_text_shows_the_line_the_other_end_and_a_fix(graphdsl):
    assert graphdsl("lint", "warns.py").out.splitlines() == [
        "warns.py:5: warning GD402 size: asks for /device:CPU:1 but will run on /device:CPU:0, "
        "where queue is",
        f"  5 | {PROGRAM.splitlines()[4]}",
        "  warns.py:4: queue: the resource is placed here",
        "  help: remove the device request, or move the resource",
        "0 errors, 1 warning in 2 nodes",
    ]


def test_json_is_a_list_that_a_program_cannot_disturb(graphdsl):
    [found] = json.loads(graphdsl("lint", "warns.py", "--format", "json").out)
    expected = {
        "code": "GD402",
        "severity": "warning",
        "node": "size",
        "file": "warns.py",
        "line": 5,
    }
    assert expected.items() <= found.items()
    assert json.loads(graphdsl("lint", "clean.pb", "--format", "json").out) == []


def test_sarif_has_the_rule_and_both_ends(graphdsl):
    [run] = json.loads(graphdsl("lint", "broken.pbtxt", "--format", "sarif").out)["runs"]
    [result] = run["results"]
    assert result["ruleId"] == run["tool"]["driver"]["rules"][0]["id"] == "GD401"
    ends = [
        each["logicalLocations"][0]["fullyQualifiedName"] for each in result["relatedLocations"]
    ]
    assert ends == ["first", "second"]


def test_a_builder_mistake_is_a_finding_and_any_other_crash_is_not(graphdsl):
    Path("typo.py").write_text(
        "import graphdsl as gd\nops = gd.Ops()\nops.constant(1) + ops.constant(1.0)"
    )
    outcome = graphdsl("lint", "typo.py")
    assert (outcome.status, outcome.out.startswith("typo.py:3: error GD202")) == (1, True)
    Path("value.py").write_text("import graphdsl as gd\ngd.Ops().constant('a', gd.int32)")
    assert graphdsl("lint", "value.py").out.startswith("value.py:2: error GD108")
    Path("crash.py").write_text("\n1 / 0")
    outcome = graphdsl("lint", "crash.py")
    assert (outcome.status, "crash.py:2 raised ZeroDivisionError" in outcome.err) == (2, True)


def test_settings_come_from_pyproject_under_the_command_line(graphdsl):
    Path("pyproject.toml").write_text('[tool.graphdsl]\nstrict = true\nignore = ["GD401"]')
    assert graphdsl("lint", "warns.py").status == 1
    assert graphdsl("lint", "warns.py", "--no-strict").status == 0
    assert graphdsl("lint", "broken.pbtxt", "warns.py", "--ignore", "GD402").status == 0
    Path("pyproject.toml").write_text("[tool.graphdsl]\nstrikt = true")
    assert "strikt" in graphdsl("lint", "clean.pb").err
    Path("pyproject.toml").write_text("[tool]\ngraphdsl = true")
    assert "a table" in graphdsl("lint", "clean.pb").err


@pytest.mark.parametrize("form", ["text", "github", "json", "sarif"])
def test_an_odd_name_stays_text(graphdsl, form):
    graph = gd.Graph()
    graph.add(Node("a\x1b[2J\n::error::%0A[x](y)", "Custom"))
    Path("odd.pb").write_bytes(graph.to_bytes())
    out = graphdsl("lint", "odd.pb", "--format", form).out
    assert "GD105" in out
    assert "\x1b" not in out
    assert not any(line.startswith("::error") for line in out.splitlines())
    assert form != "github" or "%250A" in out
    assert (
        form != "sarif"
        or "[x](y)" not in json.loads(out)["runs"][0]["results"][0]["message"]["text"]
    )


def test_explain(graphdsl):
    assert graphdsl("explain", "gd401").out == graphdsl("explain", "device-conflict").out
    assert "colocate_with" in graphdsl("explain", "GD401").out
    assert "GD103 cycle (error)" in graphdsl("explain").out
    assert graphdsl("explain", "GD999").status == 2


@pytest.fixture
def reading_graph():
    """Names a file in each of the ways that --data follows."""
    Path("rows.csv").write_text("name,fare\nx,1.5\n")
    Path("words.txt").write_text("a\nb\n")
    ops = gd.Ops()
    ops.lookup.vocabulary("words.txt")
    ops.data.list_files(ops.constant("rows/*"))
    ops.data.from_text_lines("rows.csv").map(lambda line: ops.io.decode_csv(line, ["", 0.0])[1])
    ops.graph.save("reads.pb")
    Path("rows").mkdir()


AUDITED = """\
import sys
from graphdsl.cli import main
touched = set()
events = ("open", "os.listdir", "os.scandir")
sys.addaudithook(lambda event, args: event in events and touched.add(str(args[0])))
for options in ([], ["--data"]):
    main(["lint", "reads.pb", "--ignore", "GD8", *options])
    print(sum(any(name in path for path in touched) for name in ("rows.csv", "words.txt", "rows/")))
"""


def test_only_data_opens_the_files_that_a_graph_names(reading_graph):
    env = {**os.environ, "PYTHONPATH": str(ROOT)}
    out = subprocess.check_output([sys.executable, "-c", AUDITED], text=True, env=env)
    assert out.splitlines()[1::2] == ["0", "3"]


def test_data_adds_its_findings_and_says_how_much_it_saw(graphdsl, reading_graph):
    assert graphdsl("lint", "reads.pb", "--strict").status == 0
    outcome = graphdsl("lint", "reads.pb", "--data")
    assert outcome.status == 1
    assert re.findall(r"error (GD\d+)", outcome.out) == ["GD832", "GD846"]
    assert outcome.out.endswith("sampled 2 of 2 files\n")
    Path("pyproject.toml").write_text("[tool.graphdsl]\ndata = true")
    assert graphdsl("lint", "reads.pb").out == outcome.out
    assert "header-as-data" in graphdsl("explain", "GD846").out


def test_a_thousand_nodes_of_one_unknown_op_give_one_warning(graphdsl):
    graph = gd.Graph()
    for index in range(1000):
        graph.add(Node(f"n{index}", "Custom"))
    graph.save("many.pb")
    [found] = json.loads(graphdsl("lint", "many.pb", "--format", "json").out)
    assert (found["code"], found["severity"]) == ("GD105", "warning")


def test_an_unfinished_graph_never_passes_for_clean(graphdsl):
    Path("typo.py").write_text("import graphdsl as gd\ngd.Ops().constant(1) + 1.5")
    assert graphdsl("lint", "typo.py", "--select", "GD4").status == 2


def test_programs_leave_nothing_behind_for_the_next(graphdsl):
    for folder, value in (("one", "1"), ("two", "'a', gd.int32")):
        Path(folder).mkdir()
        Path(folder, "parts.py").write_text(
            f"import graphdsl as gd\nx = gd.Ops().constant({value})"
        )
        Path(folder, "main.py").write_text("import os, parts\nos.chdir('/')\nall = {'x': parts.x}")
    assert graphdsl("lint", "one/main.py", "clean.pb").status == 0
    assert graphdsl("lint", "one/main.py", "two/main.py").status == 1


def test_what_a_child_process_prints_stays_out_of_the_report():
    Path("loud.py").write_text(f"{PROGRAM}import os\nos.write(1, b'noise')")
    command = [sys.executable, "-m", "graphdsl", "lint", "loud.py", "--format", "json"]
    out = subprocess.check_output(command, env={**os.environ, "PYTHONPATH": str(ROOT)})
    assert [each["code"] for each in json.loads(out)] == ["GD402"]


def test_a_fetch_picks_its_graph_among_a_programs(graphdsl):
    Path("two.py").write_text(f"{PROGRAM}second = other()")
    assert graphdsl("lint", "two.py", "--fetch", "queue").status == 0
    assert graphdsl("lint", "two.py", "--fetch", "nothing").status == 1


@pytest.mark.parametrize(
    ("path", "is_linted"),
    [
        ("graph.pbtxt", True),
        ("model/saved_model.pb", True),
        ("model/fingerprint.pb", False),
        ("model/assets/header.pb", False),
        ("train.py", False),
        ("transform/schema.pb", False),
        ("data/pet_label_map.pbtxt", False),
    ],
)
def test_the_pre_commit_hook_takes_only_graphs(path, is_linted):
    hook = dict(re.findall(r"(\w+): (.*)", (ROOT / ".pre-commit-hooks.yaml").read_text()))
    assert (
        bool(re.search(hook["files"], path) and not re.search(hook["exclude"], path)) == is_linted
    )


@pytest.mark.parametrize(
    ("text", "status"),
    [
        ('# labels\nitem { id: 1 name: "cat" }', 0),
        ('feature {\n  name: "age"\n  type: INT\n}', 0),
        ('name: "served"\nmax_batch_size: 8', 0),
        ('node { name: "a"', 2),
        ('nod { name: "a" op: "NoOp" }', 2),
        ("", 2),
    ],
)
def test_the_hook_passes_over_other_text_protos_but_no_damaged_graph(tmp_path, text, status):
    (path := tmp_path / "any.pbtxt").write_text(text)
    entry = re.search(r"entry: graphdsl (.*)", (ROOT / ".pre-commit-hooks.yaml").read_text())
    assert main([*entry[1].split(), str(path)]) == status
    assert main(["lint", str(path)]) == 2
