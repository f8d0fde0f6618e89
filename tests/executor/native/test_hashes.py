import numpy as np
import pytest

from graphdsl.executor.native import hashes
from graphdsl.ops_defs.strings import Strings

# TensorFlow's buckets out of 2**63 - 1, on both sides of each length at which a hash changes ways.
KNOWN = [
    (0, 1936946117179621456, 105434511174508092, 3864768125528437111),
    (1, 2268169945864592063, 4194510998468933690, 8943576921473690024),
    (3, 8928699195665429815, 1937159533779291266, 4139536793313046623),
    (4, 8811091061003711453, 8687946482937438734, 5963479968181800801),
    (7, 3998395875128452615, 1192479793824915591, 2088462556603588086),
    (8, 4330504473742704204, 6146658894386841643, 7089495383992554491),
    (16, 2423306760750154634, 405900990395158720, 4944545132754450648),
    (17, 5427676539584331292, 5144203418190979294, 729477024455620454),
    (32, 7033290611304043070, 5273341091978137479, 7961530155620848396),
    (33, 5513267028842816214, 610819589767995588, 8384179870642811428),
    (64, 1394453050290676562, 3580935851742442581, 6254132411314925578),
    (65, 6295475929665873113, 2145745419575846192, 1966969699128402415),
    (128, 1418817844208837954, 4860198504125187596, 8036165942082837106),
    (200, 202520530910294351, 7751926599420227859, 8043044158912490160),
]


@pytest.mark.parametrize(("length", "fast", "plain", "strong"), KNOWN)
def test_buckets_equal_tensorflows(length, fast, plain, strong):
    item = bytes((200 + 7 * i) % 256 for i in range(length))
    spans = Strings.of([b"before", item, b"after"])[1:2].spans
    assert hashes.fingerprint_buckets(*spans, 2**63 - 1).tolist() == [fast]
    assert hashes.murmur_buckets(*spans, 2**63 - 1).tolist() == [plain]
    assert hashes.sip_buckets(*spans, 2**63 - 1, 5, -7).tolist() == [strong]


def test_a_long_batch_gives_what_one_string_does():
    spans = Strings.of([b""] * 50_000).spans
    assert set(hashes.fingerprint_buckets(*spans, 1000).tolist()) == {0x9AE16A3B2F90404F % 1000}


@pytest.mark.parametrize(("end", "buckets", "message"), [(4, 1, "outside"), (3, 0, "one bucket")])
def test_bad_arguments_are_refused(end, buckets, message):
    with pytest.raises(ValueError, match=message):
        hashes.fingerprint_buckets(np.zeros(3, np.uint8), np.array([0]), np.array([end]), buckets)
