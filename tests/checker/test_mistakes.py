from pathlib import Path

import attrs
import pytest

import graphdsl as gd
from graphdsl.checker.rules import all_mistakes, all_rules
from graphdsl.ops_defs.catalog import declared_ops
from tests.checker.twins import TWINS, negated

COMMAND_TESTS = Path(__file__).parents[1] / "graphdsl"


def report_on(build, wrong):
    ops = gd.Ops()
    build(ops, wrong)
    return gd.check(ops.graph)


def codes(report):
    return [each.code for each in report.diagnostics]


@pytest.mark.parametrize(("code", "build"), TWINS, ids=[code for code, _ in TWINS])
def test_the_mistake_is_found_and_its_twin_is_left_alone(code, build):
    assert codes(report_on(build, True)) == [code]
    assert codes(report_on(build, False)) == []


def test_a_rule_that_breaks_is_a_warning_and_the_pass_goes_on(ops, monkeypatch):
    result = ops.identity(negated(ops))
    assert codes(gd.check(ops.graph)) == []
    broken = attrs.evolve(declared_ops()["Neg"], rule=lambda context: 1 / 0)
    monkeypatch.setitem(declared_ops(), "Neg", broken)
    report = gd.check(ops.graph)
    assert codes(report) == ["GD100"]
    assert report.type_of(result).dtype is gd.int32


@pytest.mark.parametrize(("op", "expected"), [("Elu", ["GD106"]), ("Abs", [])])
def test_a_fetch_needs_ops_that_run(ops, op, expected):
    result = negated(ops)
    result.op.node.op = op
    assert codes(gd.check(ops.graph, [result])) == expected


def test_every_code_has_a_test():
    """`check` cannot give the codes of a failed program and of `lint --data`."""
    of_the_command = {
        code for code in all_mistakes() if code == "GD108" or "GD830" <= code < "GD860"
    }
    here = {"GD100", "GD106", *(code for code, _ in TWINS)}
    assert set(all_mistakes()) - of_the_command == here
    text = "".join(file.read_text(encoding="utf-8") for file in COMMAND_TESTS.rglob("*.py"))
    assert [code for code in sorted(of_the_command) if code not in text] == []


def test_every_rule_has_a_graph_that_it_flags():
    graphs = [report_on(build, True).typed for _, build in TWINS]
    assert [rule.__name__ for rule in all_rules() if not any(list(rule(g)) for g in graphs)] == []
