import time

import graphdsl as gd
from graphdsl import cli
from tests.support import fails


def test_each_stage_has_its_own_time_elements_and_bytes(ops, monkeypatch, capsys):
    now = [0.0]
    monkeypatch.setattr(time, "perf_counter", lambda: now[0])

    def slow(x):
        now[0] += 1
        return x

    numbers = ops.data.range(12).map_python(slow, gd.TensorSpec(gd.int64), num_parallel_calls=4)
    profile = numbers.map(lambda x: x * 2).batch(4).prefetch().profile()
    found = [(each.seconds, each.elements, each.nbytes) for each in profile.stages]
    assert found == [(0, 12, 96), (12, 12, 96), (0, 12, 96), *[(0, 3, 96)] * 3]
    assert "test_profiling.py" in profile.bottleneck.name
    assert any("Mul" in name for name in profile.stages[2].ops)
    lines = capsys.readouterr().out.splitlines()
    assert lines[2].startswith("#" * 20)
    assert lines[-1].startswith("The bottleneck is MapDataset at")


def test_it_ends_on_an_endless_dataset_and_is_no_epoch(ops):
    def build():
        return gd.Ops().data.range(9).shuffle(9, seed=1).repeat().batch(9)

    dataset = build()
    assert dataset.profile().stages[-1].elements >= 1000
    assert next(iter(dataset)).tolist() == next(iter(build())).tolist()
    with fails("INVALID_ARGUMENT", "limit"):
        dataset.profile(-1)


def test_the_command_profiles_a_dataset_only(ops, tmp_path, capsys):
    ops.data.range(5).map(lambda x: x + ops.constant(1, gd.int64))
    ops.with_name("one").constant(1)
    ops.graph.save(path := str(tmp_path / "graph.pb"))
    assert cli.main(["run", path, "--profile"]) == 0
    assert "The bottleneck is" in capsys.readouterr().out
    assert cli.main(["run", path, "--profile", "--fetch", "one"]) == 2
