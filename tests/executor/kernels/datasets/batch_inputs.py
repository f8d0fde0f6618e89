"""Sources for the tests of the stages that gather elements."""

import graphdsl as gd
from graphdsl.ops_defs.errors import DeadlineExceededError
from tests.support import plain

BAD = "INVALID_ARGUMENT"


def failing_at(dataset, *numbers):
    """The same numbers, with an error in the place of these."""

    def fail(x):
        for number in numbers:
            x = x * ((x - number) // (x - number))
        return x

    return dataset.map(fail)


def as_range(ops, numbers):
    return numbers.map(lambda x: ops.range(x * 0, x % 4, x * 0 + 1))


def ranges(ops, count):
    """[], [0], [0, 1], [0, 1, 2], and again from []."""
    return as_range(ops, ops.data.range(count))


def hidden(ops, value, dtype=gd.int64):
    """A value of which the checker knows nothing but the dtype."""
    return ops.placeholder_with_default(ops.constant(value, dtype), None)


def through_timeouts(dataset, monkeypatch, every):
    """The elements, read on after a timeout that strikes at every so many reads of a source."""
    reads = iter(range(1, 100_000))

    def check_deadline():
        if next(reads) % every == 0:
            raise DeadlineExceededError("out of time")

    monkeypatch.setattr("graphdsl.executor.pipeline.feeds.check_deadline", check_deadline)
    iterator = gd.iterate(dataset.graph, dataset, tuning=gd.Tuning(block_size=1))
    found, timeouts = [], 0
    while True:
        try:
            found.append(plain(next(iterator)))
        except DeadlineExceededError:
            timeouts += 1
        except StopIteration:
            assert timeouts
            return found
