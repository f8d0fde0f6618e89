import re

import pytest

import graphdsl as gd
from tests.support import evaluate, fails


@pytest.mark.parametrize(("dtype", "default"), [(gd.int64, 0), (gd.float32, 0), (gd.string, b"")])
def test_the_advice_for_an_absent_feature_list_works(ops, dtype, default):
    def parsed(**options):
        _, lists = ops.io.parse_sequence_features(b"", {}, {"a": gd.Fixed(dtype, **options)})
        return evaluate(lists["a"])

    with fails("INVALID_ARGUMENT", re.escape(f"`default={default!r}`".replace("'", '"'))):
        parsed()
    assert parsed(default=default).shape == (0,)
