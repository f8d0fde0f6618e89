"""What holds for all kinds of cursor."""

import gc
import importlib
import inspect
import pkgutil

import pytest

import graphdsl as gd
from graphdsl.executor.kernels import datasets
from graphdsl.executor.kernels.datasets.hints import Unsaved
from graphdsl.executor.pipeline.stages import Cursor
from tests.executor.kernels.datasets.in_tensorflow import tensorflow_outcomes
from tests.executor.kernels.datasets.pipelines import PIPELINES, SHARED, handle_of, write_files
from tests.support import TUNINGS, assert_resumes, elements, outcomes


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_files()


@pytest.mark.parametrize("name", PIPELINES)
def test_it_resumes_at_every_position(ops, name):
    assert_resumes(handle_of(name, ops))


def test_a_disk_cache_resumes_while_it_is_read(ops):
    cached = ops.data.range(9).cache("numbers")
    assert list(cached) == list(range(9))
    assert_resumes(cached.handle)


@pytest.mark.peer
@pytest.mark.parametrize("name", SHARED)
def test_tensorflow_gives_the_same(ops, name):
    pytest.importorskip("tensorflow")
    dataset = handle_of(name, ops)
    assert elements(dataset) == tensorflow_outcomes(dataset, 1000)


def kinds_of(base):
    return {kind for each in base.__subclasses__() for kind in (each, *kinds_of(each))}


def test_the_pipelines_leave_no_kind_out(ops, monkeypatch):
    for module in pkgutil.iter_modules(datasets.__path__, f"{datasets.__name__}."):
        importlib.import_module(module.name)
    gc.collect()  # attrs replaces a class, and the first one lingers
    kinds = {each for each in kinds_of(Cursor) if each.__module__.startswith("graphdsl.executor.")}
    read = set()
    for kind in (each for each in kinds if "read" in vars(each)):

        def noted(self, limit, original=kind.read):
            read.update(type(self).__mro__)
            return original(self, limit)

        monkeypatch.setattr(kind, "read", noted)
    cached = ops.data.range(9).cache("numbers").repeat(2)
    for handle in (cached.handle, *(handle_of(name, gd.Ops()) for name in PIPELINES)):
        assert list(outcomes(gd.iterate(handle.graph, handle, tuning=TUNINGS[0])))
    assert {each for each in kinds - read if not inspect.isabstract(each)} == {Unsaved}
