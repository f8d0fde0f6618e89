"""Random numbers and orders that equal TensorFlow's for the same seeds."""

from __future__ import annotations

import secrets
from typing import Any, NamedTuple, Self

import attrs
import numpy as np
from numpy.typing import DTypeLike, NDArray

from graphdsl.executor.native import philox
from graphdsl.ops_defs.dtypes import float_info
from graphdsl.ops_defs.families.random.seeded import expect_range

Positions = NDArray[np.int64]
Samples = NDArray[np.uint32]
Words = NDArray[np.uint64]

_WORD = 2**64
_BLOCK = 4  # samples for each value of the counter
_SCRAMBLING_KEY = 0x02461E29_3EC8F720
RESERVED_PER_OUTPUT = 256 * _BLOCK  # how far each number of most stateful ops moves their stream


def resolve_seeds(seed: int, seed2: int) -> tuple[int, int]:
    """The seeds as they are, or fresh ones if both are 0."""
    if seed == 0 and seed2 == 0:
        return secrets.randbits(63), secrets.randbits(63)
    return int(seed), int(seed2)


class Starts(NamedTuple):
    """Where each of several runs of samples starts: its key, and the two words of its counter."""

    keys: Words
    lows: Words
    highs: Words

    @classmethod
    def keyed(cls, keys: NDArray[Any], counters: NDArray[Any]) -> Starts:
        """From a row of one key and a row of two words for each run."""
        return cls(*np.array([keys[:, 0], counters[:, 0], counters[:, 1]]).view(np.uint64))

    @classmethod
    def stateless(cls, seeds: NDArray[Any]) -> Starts:
        """For each row of two seeds, the start of its `RandomStream.stateless`."""
        lows, highs = np.ascontiguousarray(seeds.T, np.int64).view(np.uint64)
        scrambling = cls(np.full(len(seeds), _SCRAMBLING_KEY, np.uint64), lows, highs)
        words = _pairs(scrambling.samples(np.full(len(seeds), _BLOCK)))
        return cls(words[::2].copy(), np.zeros_like(lows), words[1::2].copy())

    def samples(self, counts: Positions) -> Samples:
        """The first `counts[i]` samples of each run, end to end."""
        return philox.generate_runs(*self, counts)


@attrs.define
class RandomStream:
    """A sequence of uint32 samples. The fields are its whole state: add to `drawn` to skip ahead.

    Threads that share a stream must hold a lock.
    """

    seed: int
    seed2: int
    drawn: int = 0

    @classmethod
    def seeded(cls, seed: int, seed2: int) -> Self:
        """The stream of a stateful op or a queue. It is unpredictable if both seeds are 0."""
        return cls(*resolve_seeds(seed, seed2))

    @classmethod
    def keyed(cls, key: int, low: int, high: int) -> Self:
        """The stream of an op that takes a key and the two words of a counter."""
        return cls(int(key), int(high), _BLOCK * (int(low) % _WORD))

    @classmethod
    def stateless(cls, seed: int, seed2: int) -> Self:
        """The stream of a stateless op. Its key is `seed`, and its counter `[0, seed2]`."""
        key, high = _pairs(cls.keyed(_SCRAMBLING_KEY, seed, seed2).samples(_BLOCK)).tolist()
        return cls(key, high)

    def samples(self, count: int) -> NDArray[np.uint32]:
        """The next samples. RandomDataset gives them as they are, as int64."""
        block, skipped = divmod(self.drawn, _BLOCK)
        carry, low = divmod(block, _WORD)
        high = (self.seed2 + carry) % _WORD
        samples = philox.generate(self.seed % _WORD, low, high, _blocks(skipped + count))
        self.drawn += int(count)
        return samples[skipped : skipped + count]

    def split_off(self, samples: int) -> RandomStream:
        """A copy of the stream, which itself goes on after this many samples."""
        part = RandomStream(self.seed, self.seed2, self.drawn)
        self.drawn += int(samples)
        return part

    def spawn(self) -> RandomStream:
        """Another stream, which the next samples seed."""
        return RandomStream(*_pairs(self.samples(_BLOCK)).tolist())

    def starts(self, strides: Positions) -> Starts:
        """The start of each stretch of `strides[i]` samples.

        The strides are multiples of 4, as is the stream's position.
        """
        words = np.empty((3, len(strides)), np.uint64)
        words[0], words[2] = self.seed % _WORD, self.seed2 % _WORD
        words[1] = (strides.cumsum() - strides) // _BLOCK
        words[1] += np.uint64(self.drawn // _BLOCK % _WORD)
        return Starts(*words)

    def uniform(self, count: int, dtype: DTypeLike) -> NDArray[Any]:
        return as_fractions(self.samples(count * width_of(dtype)), dtype)

    def bits(self, count: int, dtype: DTypeLike) -> NDArray[Any]:
        return as_bits(self.samples(count * width_of(dtype)), dtype)

    def integers(self, count: int, low: int, high: int, dtype: DTypeLike) -> NDArray[Any]:
        expect_range(low, high)
        bounds = np.array(low, dtype), np.array(high, dtype)
        return as_integers(self.samples(count * width_of(dtype)), *bounds)

    def permutation(self, size: int) -> Positions:
        """The order of the rows after one run of RandomShuffle.

        TensorFlow draws nothing for a tensor with no elements, however many rows it has.
        """
        positions = np.arange(size, dtype=np.int64)
        if size > 1:
            philox.pick_to_front(positions, self.samples(size - 1), size)
            self.drawn = whole_blocks(self.drawn)
        return positions

    def shuffle(
        self, waiting: Positions, limit: int, buffer_size: int, ended: bool
    ) -> tuple[Positions, Positions]:
        """Up to `limit` outputs of ShuffleDataset, and the positions that still wait.

        `waiting` stands for the inputs that are read but not given: the second result of the last
        call, followed by any new inputs in order. It is rearranged in place, and both results are
        views of it. Its values are only labels, so they may be renumbered between calls.

        Until the input has `ended`, `n` outputs need `buffer_size + n - 1` waiting inputs. A
        negative `buffer_size` holds the whole input.
        """
        window = buffer_size if buffer_size >= 0 else len(waiting) + 1
        ready = len(waiting) if ended else max(len(waiting) - window + 1, 0)
        count = min(limit, ready)
        philox.pick_to_front(waiting, self.samples(count), window)
        return waiting[:count], waiting[count:]

    def dequeue(self, held: Positions, count: int) -> tuple[Positions, Positions]:
        """The next `count` outputs of RandomShuffleQueue, and the positions that it still holds.

        `held` is treated like `waiting` in `shuffle`; new elements go at its end.
        """
        philox.pick_to_back(held, self.samples(count))
        kept = len(held) - count
        return held[kept:][::-1], held[:kept]


@attrs.define
class SeedGenerator:
    """Gives each pass over a ShuffleDataset or a RandomDataset its stream.

    `reshuffle` is the op's `reshuffle_each_iteration` or `rerandomize_each_iteration`. The fields
    are the whole state. Each repetition of a ShuffleAndRepeatDataset is a pass.
    """

    seed: int
    seed2: int
    reshuffle: bool
    epoch: int = 0

    @classmethod
    def seeded(cls, seed: int, seed2: int, reshuffle: bool) -> Self:
        """If both seeds are 0, fresh ones are chosen, once for all passes."""
        return cls(*resolve_seeds(seed, seed2), reshuffle)

    def stream(self, epoch: int) -> RandomStream:
        if not self.reshuffle:
            return RandomStream(self.seed, self.seed2)
        return RandomStream(*RandomStream(self.seed, self.seed2, 2 * epoch).samples(2).tolist())

    def next_stream(self) -> RandomStream:
        self.epoch += 1
        return self.stream(self.epoch - 1)


def width_of(dtype: DTypeLike) -> int:
    """The samples that one number takes."""
    return 2 if np.dtype(dtype).itemsize == 8 else 1


def as_fractions(samples: Samples, dtype: DTypeLike) -> NDArray[Any]:
    """Floats of 16, 32 or 64 bits, from 0 up to but not including 1."""
    target: np.dtype[Any] = np.dtype(dtype)
    bits: NDArray[Any] = samples
    if target.itemsize == 8:  # unlike an integer, a double takes its high bits first
        bits = _pairs(samples.reshape(-1, 2)[:, ::-1].ravel())
    steps = 1 << float_info(target).nmant
    fractions: NDArray[Any] = (bits & (steps - 1)).astype(target) / target.type(steps)
    return fractions


def as_bits(samples: Samples, dtype: DTypeLike) -> NDArray[Any]:
    """Integers of 32 or 64 bits, over their whole range."""
    return (_pairs(samples) if width_of(dtype) == 2 else samples).view(dtype)


def as_integers(samples: Samples, low: NDArray[Any], high: NDArray[Any]) -> NDArray[Any]:
    """Integers from `low` up to but not including `high`, which broadcast against the result."""
    unsigned = np.dtype(f"u{low.dtype.itemsize}")
    start = low.view(unsigned)
    offsets: NDArray[Any] = as_bits(samples, unsigned) % np.subtract(high.view(unsigned), start)
    offsets += start
    return offsets.view(low.dtype)


def whole_blocks(samples: Any) -> Any:
    """A number of samples, rounded up to a whole number of the generator's outputs."""
    return _BLOCK * _blocks(samples)


def _blocks(samples: int) -> int:
    return -(-samples // _BLOCK)


def _pairs(samples: NDArray[np.uint32]) -> NDArray[np.uint64]:
    """One word from each two samples, low half first."""
    return samples[1::2].astype(np.uint64) << np.uint64(32) | samples[::2]
