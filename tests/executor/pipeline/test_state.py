"""A state whose checksum fits but whose content is wrong gives an error, and never a hang."""

import json

import pytest

import graphdsl as gd
from graphdsl.executor.pipeline.iteration import checksum_of
from graphdsl.executor.scheduling.deadlines import time_limit
from tests.support import fails


def restore_changed(dataset, change):
    iterator = iter(dataset)
    next(iterator)
    state = json.loads(json.dumps(iterator.get_state()))
    change(state["stages"])
    iterator.set_state(state | {"checksum": checksum_of(state)})
    return iterator


def tagged(tag, content):
    return {"$": tag, "of": content}


@pytest.mark.parametrize(
    "fields",
    [
        {"held": "text"},
        {"skip": -1},
        {"held": tagged("block", [[1]])},
        {"held": tagged("block", [tagged("dense", [1, 2])])},
        {"held": tagged("block", [tagged("loose", [1])])},
        {"held": tagged("block", [tagged("jagged", [[1], [0, 1]])])},
    ],
    ids=str,
)
def test_parts_of_the_wrong_kind_are_data_loss(ops, fields):
    with fails("DATA_LOSS", "damaged"):
        restore_changed(ops.data.range(9), lambda stages: stages[0].update(fields))


def test_a_turn_that_makes_no_progress_ends_with_the_timeout(ops):
    dataset = ops.data.range(3, 9).interleave(ops.data.range, 3, 2)
    in_small_blocks = dataset.with_options(gd.Tuning(block_size=3))
    with fails("DEADLINE_EXCEEDED"), time_limit(0.2):
        list(restore_changed(in_small_blocks, lambda s: s[0]["cursor"].update(in_turn=3)))
