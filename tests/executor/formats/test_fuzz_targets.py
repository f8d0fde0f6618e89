"""A short, seeded run of each of the fuzzer's targets, without the sanitizer."""

from random import Random

import pytest

from graphdsl.ops_defs.errors import OpError
from tools.fuzz.targets import TARGETS


@pytest.mark.parametrize("name", TARGETS)
def test_inputs_are_read_or_clearly_refused(tmp_path, name):
    random, refused = Random(0), 0
    for _ in range(100):
        try:
            TARGETS[name].run(TARGETS[name].generate(random), tmp_path)
        except OpError:
            refused += 1
    # The generator must still reach both sides.
    assert 5 < refused < 95 if TARGETS[name].refuses else not refused
