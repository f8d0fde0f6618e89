import numpy as np
import pytest

from graphdsl.executor.native import philox

ONES = 2**64 - 1


@pytest.mark.parametrize(
    ("word", "expected"),
    [
        (0, [0x6627E8D5, 0xE169C58D, 0xBC57AC4C, 0x9B00DBD8]),
        (ONES, [0x408F276D, 0x41C83B0E, 0xA20BC7C6, 0x6D5451FD]),
    ],
)
def test_the_published_answers(word, expected):
    assert philox.generate(word, word, word, 1).tolist() == expected


def test_the_counter_carries():
    assert philox.generate(5, ONES, 8, 2)[4:].tolist() == philox.generate(5, 0, 9, 1).tolist()


@pytest.mark.parametrize(
    ("pick", "samples", "window", "message"),
    [
        (philox.pick_to_front, 3, [1], "3 of 2"),
        (philox.pick_to_front, 1, [0], "window"),
        (philox.pick_to_back, 3, [], "3 of 2"),
    ],
)
def test_impossible_picks_are_refused(pick, samples, window, message):
    with pytest.raises(ValueError, match=message):
        pick(np.arange(2), np.zeros(samples, np.uint32), *window)
