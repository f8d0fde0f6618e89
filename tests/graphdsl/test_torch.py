"""With a real `DataLoader`. `make loaders` installs PyTorch and runs these."""

import json
import os
import socket
import subprocess
import sys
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


def stateful_loader(dataset, batch_size=None, workers=0, **options):
    kind = pytest.importorskip("torchdata.stateful_dataloader").StatefulDataLoader
    return kind(IterableDataset(dataset), batch_size, num_workers=workers, **options)


def in_epoch(dataset, epoch, workers=0):
    wrapped = IterableDataset(dataset)
    wrapped.set_epoch(epoch)
    return seen(loader_of(wrapped, workers))


@pytest.mark.parametrize(("workers", "is_persistent"), [(0, False), (2, False), (2, True)])
def test_each_pass_is_the_next_epoch(numbers, workers, is_persistent):
    loader = loader_of(IterableDataset(numbers), workers, persistent_workers=is_persistent)
    orders = []
    for count in None, 1, None:
        torch.manual_seed(0)
        orders.append(seen(islice(loader, count)))
    assert orders[0] != orders[2] == in_epoch(numbers, 2, workers)


@pytest.mark.parametrize("workers", [0, 2])
@pytest.mark.parametrize("is_over", [False, True], ids=["in-the-loop", "after-it"])
def test_the_epoch_after_a_resume_at_an_epochs_end_is_whole(ops, workers, is_over):
    def loader():
        return stateful_loader(ops.data.range(25).shuffle(25, seed=1), 4, workers)

    first, told, untold = loader(), loader(), loader()
    for _ in first:
        state = first.state_dict()
    state = first.state_dict() if is_over else state
    expected = sorted(batch.tolist() for batch in first)
    for each in told, untold:
        each.load_state_dict(state)
    told.dataset.set_epoch(1)
    assert is_over or not list(untold)
    for each in told, untold:
        assert sorted(batch.tolist() for batch in each) == expected


def test_the_state_of_a_pass_that_ended_starts_the_next_epoch(numbers):
    first, resumed = IterableDataset(numbers), IterableDataset(numbers)
    list(first)
    resumed.load_state_dict(json.loads(json.dumps(first.state_dict())))
    assert seen(resumed) == in_epoch(numbers, 1)


@pytest.mark.parametrize("workers", [0, 2])
def test_ranks_take_equally_many_steps(numbers, workers):
    ranks = [IterableDataset(numbers, rank=rank, world_size=2, steps=13) for rank in range(2)]
    first, second = (list(loader_of(each, workers)) for each in ranks)
    assert len(first) == len(second) == 13
    assert not set(seen(first)) & set(seen(second))


@pytest.mark.parametrize("workers", [0, 2])
def test_ranks_agree_on_their_files_after_one_has_made_a_pass_of_its_own(ops, tmp_path, workers):
    files = gd.write_records(tmp_path / "n", [b"%d" % n for n in range(12)], shards=12)
    records = ops.data.list_files(files, seed=1).interleave(ops.data.from_tfrecords)

    def two_ranks():
        return [IterableDataset(records, rank=rank, world_size=2) for rank in range(2)]

    def hands(ranks, workers=workers):
        return [sorted(map(int, loader_of(each, workers))) for each in ranks]

    ranks, resumed = two_ranks(), two_ranks()
    first = hands(ranks)
    for rank in ranks:
        rank.set_epoch(3)
    next(iter(ranks[0]))
    for rank, other in zip(ranks, resumed, strict=True):
        list(rank)
        other.load_state_dict(rank.state_dict())
    later = hands(ranks)
    assert sorted(later[0] + later[1]) == list(range(12))
    assert first != later == hands(resumed, workers=0)


def test_an_empty_share_cannot_take_steps(ops):
    with fails("FAILED_PRECONDITION", "steps"):
        list(IterableDataset(ops.data.range(1), rank=1, world_size=2, steps=3))


def test_a_share_is_split_among_workers_but_not_among_ranks(numbers):
    share = numbers.auto_shard(2, 1)
    assert sorted(seen(loader_of(IterableDataset(share), 2))) == sorted(seen(share))
    for each in share, numbers.shard(2, 1):
        with fails("FAILED_PRECONDITION", "shard 1 of 2 already"):
            IterableDataset(each, rank=1, world_size=2)


def test_workers_agree_on_an_unseeded_order(ops):
    positions = ops.data.range(100).shuffle(100).enumerate().map(lambda _, n: n).batch(5)
    loader = loader_of(IterableDataset(positions), 2)
    first, second = seen(loader), seen(loader)
    assert first != second and sorted(first) == sorted(second) == list(range(100))


TWO_RANKS = """
import json, torch, graphdsl as gd
from graphdsl.torch import IterableDataset
from accelerate import Accelerator
from accelerate.utils import gather_object

def dataset(seed=1, **options):
    return IterableDataset(gd.Ops().data.range(80).shuffle(80, seed), **options)

def epochs(loader):
    try:
        return [gather_object([int(n) for batch in loader for n in batch]) for _ in range(2)]
    except gd.errors.OpError as error:
        return error.message

def prepared(dataset, dispatch, workers=0):
    accelerator.dataloader_config.dispatch_batches = dispatch
    return accelerator.prepare(torch.utils.data.DataLoader(dataset, 10, num_workers=workers))

early = dataset()
accelerator = Accelerator(cpu=True)
print(json.dumps([
    epochs(torch.utils.data.DataLoader(early, 10, num_workers=2)),
    *(epochs(prepared(dataset(), each, n)) for each in (True, False) for n in (0, 2)),
    epochs(prepared(dataset(seed=None), False)),
    epochs(prepared(dataset(rank=accelerator.process_index, world_size=2), True)),
]))
torch.distributed.destroy_process_group()
"""


@pytest.mark.slow
def test_two_ranks_with_and_without_accelerates_loaders():
    pytest.importorskip("accelerate")
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = str(free.getsockname()[1])
    job = dict(os.environ, MASTER_ADDR="127.0.0.1", MASTER_PORT=port, GLOO_SOCKET_IFNAME="lo")
    job.update(WORLD_SIZE="2", LOCAL_WORLD_SIZE="2", OMP_NUM_THREADS="1", HF_HUB_OFFLINE="1")
    command = [sys.executable, "-c", TWO_RANKS]
    ranks = [
        subprocess.Popen(command, env=dict(job, RANK=n, LOCAL_RANK=n), stdout=subprocess.PIPE)
        for n in "01"
    ]
    try:
        said, _ = (rank.communicate(timeout=200)[0] for rank in ranks)
    finally:
        for rank in ranks:
            rank.kill()
    *runs, unseeded, split_twice = json.loads(said.splitlines()[-1])
    for first, second in runs:
        assert first != second and sorted(first) == sorted(second) == list(range(80))
    assert "give the shuffle a seed" in unseeded and "Accelerate" in split_twice
