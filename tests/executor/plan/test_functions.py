from unittest import mock

import numpy as np
import pytest

import graphdsl as gd
from graphdsl.executor.blocks.block import Block
from graphdsl.executor.blocks.columns import Dense
from graphdsl.executor.plan import block_runs
from graphdsl.executor.plan.functions import Closure
from graphdsl.executor.plan.runtime import Runtime
from graphdsl.ops_defs.types import TensorType
from tests.support import fails, outcomes, traced


def routine_of(ops, body, *dtypes):
    _, function = traced(ops, [TensorType(dtype) for dtype in dtypes], body)
    return Runtime(ops.graph).routine(function.name)


def without_rule(routine, op):
    steps = routine.program.steps
    for index, step in enumerate(steps):
        if step.signature.op.name == op:
            steps[index] = step._replace(bound=step.bound._replace(block_rule=None))


@pytest.mark.parametrize(
    ("op", "body", "expected"),
    [
        ("Sign", lambda ops, x: [ops.math.sign(x * 2) + 1], [[1, 2, 2]]),
        ("AddN", lambda ops, x: [ops.math.add_n([x * 2, x, 1]) + 1], [[2, 5, 8]]),
        ("Unpack", lambda ops, x: ops.unstack(x * [1, 2], num=2), [[0, 1, 2], [0, 2, 4]]),
    ],
)
def test_an_op_without_a_rule_costs_only_its_own_loop(ops, op, body, expected):
    routine = routine_of(ops, lambda x: body(ops, x), gd.int32)
    without_rule(routine, op)
    assert [step.signature.op.name for step in routine.steps_by_element(1)] == [op]
    with mock.patch.object(block_runs, "_run_by_element", wraps=block_runs._run_by_element) as loop:
        results = routine.run_on_block(3, [Dense(np.arange(3, dtype=np.int32))])
    assert [each.tensor.tolist() for each in results] == expected
    assert loop.call_count == 1


def test_an_empty_list_input_is_passed_for_each_element(ops):
    routine = routine_of(ops, lambda x: ops.ragged.ragged_tensor_to_variant([], x, False), gd.int64)
    without_rule(routine, "RaggedTensorToVariant")
    [encoded] = routine.run_on_block(2, [Dense(np.arange(2))])
    assert [list(each.parts) for each in encoded] == [[0], [1]]


def test_a_result_that_no_element_changes_is_repeated(ops):
    routine = routine_of(ops, lambda x: [x, ops.constant(2) + 3], gd.int64)
    block = Closure(routine, []).on_block(Block.of_rows([np.arange(2)])).results
    assert list(block) == [(0, 5), (1, 5)]


def test_a_closure_checks_the_dtypes_that_it_is_given(ops):
    closure = Closure(routine_of(ops, lambda x: x, gd.float32), [])
    with fails("INVALID_ARGUMENT", r"takes \(float32\), but is given \(int64\)") as caught:
        closure(np.int64(1))
    failures = closure.on_block(Block.of_rows([np.arange(2)])).failures
    assert [each.message for each in failures.values()] == [caught.value.message] * 2


def test_one_bad_element_leaves_the_others_on_blocks(ops):
    closure = Closure(routine_of(ops, lambda x: 5000 // x + 1, gd.int64), [])
    with mock.patch.object(block_runs, "gather", wraps=block_runs.gather) as loop:
        results, failures = closure.on_block(Block.of_rows([np.arange(-500, 500)]))
    assert (results.count, list(failures)) == (999, [500])
    assert sum(call.args[1] for call in loop.call_args_list) < 8


@pytest.mark.parametrize("strict", [False, True])
def test_a_broken_rule_is_passed_over_unless_rules_are_strict(ops, strict):
    dataset = ops.data.range(3).map(lambda x: ops.stack([x, x]))
    dataset = dataset.with_options(gd.Tuning(strict_rules=strict))
    with mock.patch("graphdsl.executor.kernels.arrays.joins.frame_of", side_effect=KeyError):
        found = next(outcomes(iter(dataset)))
    assert found == ("INTERNAL" if strict else [0, 0])


def test_checks_are_pure_and_queues_are_not(ops):
    def checked(x):
        ops.assert_that(x > 0, [x])
        return x

    assert Closure(routine_of(ops, checked, gd.int32), []).is_pure
    queue = ops.io.queue(gd.int32)
    assert not Closure(routine_of(ops, lambda x: queue.size(), gd.int32), []).is_pure
