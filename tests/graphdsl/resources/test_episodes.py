import pytest

import graphdsl as gd
from tests.support import fails, findings, plain

SPECS = {"seen": gd.TensorSpec(gd.float32, [2]), "said": (gd.TensorSpec(gd.string),)}


def steps(*numbers):
    return {"seen": [[n, -n] for n in numbers], "said": ([b"%d" % n for n in numbers],)}


@pytest.fixture
def table(ops):
    return ops.lookup.episode_table(SPECS)


@pytest.fixture
def run(ops):
    with gd.Session(ops.graph) as session:
        yield lambda *arguments: plain(session.run(*arguments))


def test_rows_grow_and_are_cleared(ops, table, run):
    for row, numbers in (1, [1, 2]), (2, [3]), (3, [4]), (1, [5]):
        run(table.append(row, steps(*numbers)))
    assert run(table.get_episode_values(1)) == steps(1, 2, 5)
    assert run([table.length(1), table.length(9), table.size()]) == [3, 0, 3]
    assert table.get_episode_values(1)["seen"].shape.dims == (None, 2)
    run(table.clear(1))
    assert run([table.get_episode_values(row) for row in (1, 2)]) == [steps(), steps(3)]
    run(table.clear())
    assert run(table.size()) == 0
    assert findings(ops.graph) == []


def test_lists_extend_other_rows_and_stay_values(table, run):
    run([table.append(1, steps(1)), table.append(2, steps(2, 3))])
    run(table.extend([2, 5], table.get_episode_lists([1, 2])))
    run(table.append(2, steps(4)))
    found = run([table.get_episode_values(row) for row in (1, 2, 5)])
    assert found == [steps(1), steps(2, 3, 1, 4), steps(2, 3)]
    assert run(table.get_episode_lists([1, 7]))["said"] == ([[b"1"], []],)


@pytest.mark.parametrize(
    ("seen", "message"), [([[1, 1], [2, 2]], "numbers of time steps"), ([[1, 1, 1]], "shape")]
)
def test_a_failed_append_changes_no_slot(ops, table, run, seen, message):
    fed = ops.placeholder(gd.float32)
    with fails("INVALID_ARGUMENT", message):
        run(table.append(1, {"seen": fed, "said": (["a"],)}), {fed: seen})
    assert run(table.get_episode_values(1)) == steps()


def test_a_repeated_row_would_lose_steps(ops, table, run):
    rows = ops.placeholder(gd.int32, [None])
    with fails("INVALID_ARGUMENT", "distinct"):
        run(table.extend(rows, table.get_episode_lists(rows)), {rows: [1, 1]})


@pytest.mark.parametrize(
    ("values", "message"),
    [
        ({**steps(1), "seen": [[1, 2, 3]]}, r"takes float32\[\?, 2\]"),
        ({**steps(1), "said": ([1],)}, "wanted a string"),
        ({**steps(1), "said": (["a", "b"],)}, "numbers of time steps"),
        ({"seen": [[1, 2]]}, "structure"),
    ],
)
def test_wrong_steps_are_refused_as_they_are_built(ops, table, values, message):
    before = len(ops.graph.nodes)
    with fails("INVALID_ARGUMENT", message):
        table.append(0, values)
    assert len(ops.graph.nodes) == before


@pytest.mark.parametrize(
    ("spec", "code"),
    [(gd.TensorSpec(gd.int32, [2]), "GD760"), (gd.TensorSpec(gd.float32, [3]), "GD761")],
)
def test_the_checker_knows_the_lists_of_a_saved_table(ops, spec, code):
    ours = ops.lookup.episode_table(gd.TensorSpec(gd.float32, [2]))
    lists = ops.lookup.episode_table(spec).get_episode_lists([0])
    with fails("INVALID_ARGUMENT", code):
        ours.extend([0], lists)
    loaded = gd.Ops(gd.Graph.from_bytes(ops.graph.to_bytes()))
    handle, values = loaded.operand(ours.handles[0].name), loaded.operand(lists.handle.name)
    with fails("INVALID_ARGUMENT", code):
        loaded.lookup.lookup_table_insert(handle, [0], values)
