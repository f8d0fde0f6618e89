"""With a real `DataLoader`. `make loaders` installs PyTorch and runs these."""

import json
from itertools import islice

import numpy as np
import pytest

import graphdsl as gd
from tests.support import fails

torch = pytest.importorskip("torch")
IterableDataset = pytest.importorskip("graphdsl.torch").IterableDataset

pytestmark = pytest.mark.filterwarnings("ignore:This DataLoader will create")


@pytest.fixture
def numbers(ops, tmp_path):
    files = gd.write_records(tmp_path / "numbers", {"n": np.arange(200)}, shards=3)
    batches = ops.data.from_tfrecords(files).shuffle(50, seed=1).batch(8)
    return batches.map(lambda each: ops.io.parse_features(each, {"n": gd.Fixed(gd.int64)})["n"])


def loader_of(dataset, workers=0, **options):
    return torch.utils.data.DataLoader(dataset, batch_size=None, num_workers=workers, **options)


def seen(batches):
    return [number for batch in batches for number in batch.tolist()]


@pytest.mark.parametrize(("workers", "method"), [(0, None), (2, "fork"), (4, "fork"), (2, "spawn")])
def test_each_record_is_seen_once(numbers, workers, method):
    loader = loader_of(IterableDataset(numbers), workers, multiprocessing_context=method)
    assert sorted(seen(loader)) == list(range(200))


def test_ranks_and_their_workers_share_the_records(numbers):
    ranks = [IterableDataset(numbers, rank=rank, world_size=2) for rank in range(2)]
    first, second = (seen(loader_of(each, 2)) for each in ranks)
    assert first and second
    assert sorted(first + second) == list(range(200))


@pytest.mark.parametrize("is_persistent", [False, True])
def test_the_epoch_chooses_the_order(numbers, is_persistent):
    dataset, orders = IterableDataset(numbers), []
    loader = loader_of(dataset, 2, persistent_workers=is_persistent)
    for epoch in (0, 1, 0):
        dataset.set_epoch(epoch)
        orders.append(seen(loader))
    assert orders[0] == orders[2] != orders[1]


def test_a_state_resumes_within_its_epoch(numbers):
    dataset, resumed = IterableDataset(numbers), IterableDataset(numbers)
    dataset.set_epoch(3)
    batches = iter(loader_of(dataset))
    assert len(seen(islice(batches, 5))) == 40
    resumed.load_state_dict(json.loads(json.dumps(dataset.state_dict())))
    assert seen(loader_of(resumed)) == seen(batches)


def test_a_position_that_only_the_workers_know_is_refused(numbers):
    dataset = IterableDataset(numbers)
    next(iter(loader_of(dataset, 2)))
    with fails("FAILED_PRECONDITION", "StatefulDataLoader"):
        dataset.state_dict()


def test_a_stateful_loader_resumes_its_workers(numbers):
    stateful = pytest.importorskip("torchdata.stateful_dataloader").StatefulDataLoader
    first, second = (stateful(IterableDataset(numbers), None, num_workers=2) for _ in range(2))
    batches = iter(first)
    assert len(seen(islice(batches, 5))) == 40
    second.load_state_dict(first.state_dict())
    assert seen(second) == seen(batches)


def test_a_state_of_another_rank_is_refused(numbers):
    first, second = (IterableDataset(numbers, rank=rank, world_size=2) for rank in range(2))
    next(iter(first))
    with fails("INVALID_ARGUMENT", "same ranks and workers"):
        second.load_state_dict(first.state_dict())


def test_batches_are_writable_and_stay_as_they_are(numbers):
    kept = list(loader_of(IterableDataset(numbers)))
    kept[0] += 1000
    assert sorted(number % 1000 for number in seen(kept)) == list(range(200))
    assert sum(number >= 1000 for number in seen(kept)) == 8


@pytest.mark.parametrize("batch_size", [None, 2])
def test_pytorch_gets_tensors_of_its_own_bfloat16(ops, batch_size):
    x = np.array([[1.5, -2], [0.25, 256]], gd.bfloat16.numpy)
    dataset = ops.data.from_tensor_slices({"x": x, "y": x[0]})
    dataset = dataset if batch_size else dataset.batch(2)
    (batch,) = torch.utils.data.DataLoader(IterableDataset(dataset), batch_size=batch_size)
    assert {each.dtype for each in batch.values()} == {torch.bfloat16}
    assert (batch["x"].tolist(), batch["y"].tolist()) == (x.tolist(), [1.5, -2])
