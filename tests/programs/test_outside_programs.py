"""The tf.data programs of `shared/pipelines`, beside the checkout, give the same elements here.

That folder's own scripts run each program in TensorFlow, and compare by their tolerances.
"""

import ast
import importlib
import inspect
import subprocess
import sys
from contextlib import chdir
from pathlib import Path
from types import SimpleNamespace

import pytest

import graphdsl as gd
from graphdsl.ops_defs import nest
from tests.programs import rewritten

PIPELINES = Path(__file__).parents[3] / "shared" / "pipelines"
NAMES = sorted(path.parent.name for path in PIPELINES.glob("cases/*/case.json"))
# The helpers that each original calls for its pipeline, rather than to make up its data.
HELPERS = {
    "flax_imagenet_train": "_imagenet _inception_crop _window _middle _bicubic _normalise",
    "asr_log_mel": "",
    "rlds_oxe_steps": "_episodes _tfds_records",
    "bert_pairs": "_bert_tokenizer _lines",
    "keras_structured_layers": "_people_batches",
    "series_features": "",
}

pytestmark = [
    pytest.mark.peer,
    pytest.mark.skipif(not NAMES, reason="there is no folder `shared` beside the checkout"),
]


@pytest.fixture(scope="module")
def outside():
    pytest.importorskip("tensorflow")
    pytest.importorskip("tensorflow_text")
    with pytest.MonkeyPatch.context() as patch:
        patch.syspath_prepend(PIPELINES)
        patch.setattr(sys, "dont_write_bytecode", True)
        patch.setenv("PIPELINE_SIZE", "small")
        build, replay = map(importlib.import_module, ["build", "replay"])
        programs = dict(build.programs(PIPELINES / "programs", []))
        yield SimpleNamespace(programs=programs, record=build.build, compare=replay.compare)


def flat(dataset):
    """With sparse and ragged components as their parts, and dicts in the order of their keys."""
    return dataset.map(lambda *element: tuple(nest.flatten_parts(element)))


def test_every_program_is_a_case(outside):
    assert sorted(outside.programs) == NAMES


@pytest.mark.parametrize("name", NAMES)
def test_a_program_goes_through_from_tensorflow(name, outside, tmp_path):
    with chdir(tmp_path):
        outside.record(outside.programs[name], False)
        outside.compare(flat(gd.from_tensorflow(outside.programs[name]("data"))), tmp_path)


@pytest.mark.parametrize("name", HELPERS)
def test_a_program_of_our_builders_gives_the_same_elements(name, outside, tmp_path):
    with chdir(tmp_path):
        outside.record(outside.programs[name], False)
        outside.compare(flat(getattr(rewritten, name)(gd.Ops())), tmp_path)


def is_left_out(statement):
    """A docstring, or what only makes up data: a list of samples, or a use of a random maker."""
    if isinstance(statement, ast.Return):
        return False
    names = {each.id for each in ast.walk(statement) if isinstance(each, ast.Name)}
    is_literal = isinstance(getattr(statement, "value", None), ast.Constant | ast.List)
    return is_literal or (names & {"rng", "made_up"} and "tf" not in names)


def lines_of(function):
    """Those with code on them, once comments and layout are gone and ruff has formatted it."""
    [tree] = ast.parse(inspect.getsource(function)).body
    tree.body = [each for each in tree.body if not is_left_out(each)]
    command = [sys.executable, "-m", "ruff", "format", "--isolated", "--line-length=100", "-"]
    text = subprocess.check_output(command, input=ast.unparse(tree), text=True)
    return sum(bool(line.strip()) for line in text.splitlines())


@pytest.mark.parametrize("name", HELPERS)
def test_a_program_of_our_builders_has_no_more_lines(name, outside):
    original = outside.programs[name]
    helpers = [original.__globals__[each] for each in HELPERS[name].split()]
    ours, theirs = lines_of(getattr(rewritten, name)), sum(map(lines_of, [original, *helpers]))
    print(f"{name}: {ours} lines, and {theirs} in TensorFlow")
    assert ours <= theirs
