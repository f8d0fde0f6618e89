import gc

import pytest
from hypothesis import settings

import graphdsl as gd
from graphdsl.executor.formats.common import reader

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=50)
settings.load_profile("seeded")


def pytest_collection_finish():
    gc.freeze()  # or every full collection would walk all the tests' parameters


@pytest.fixture
def ops():
    return gd.Ops()


@pytest.fixture(params=[None, 5], ids=["usual-chunks", "tiny-chunks"])
def any_chunks(request, monkeypatch):
    """Runs a test again with chunks so small that every record crosses their edges."""
    if request.param:
        monkeypatch.setattr(reader, "FIRST_CHUNK_BYTES", request.param)
        monkeypatch.setattr(reader, "CHUNK_BYTES", request.param)
