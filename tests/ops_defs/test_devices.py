import pytest

from graphdsl.ops_defs.devices import parse_device
from graphdsl.ops_defs.mistakes import Fault


@pytest.mark.parametrize(
    ("spec", "meaning"),
    [
        ("", ""),
        ("/cpu:0", "/device:CPU:0"),
        ("/device:GPU", "/device:GPU:*"),
        ("/task:01/job:worker", "/job:worker/task:1"),
        ("/job:*/device:*:2", "/device:*:2"),
    ],
)
def test_spellings(spec, meaning):
    assert str(parse_device(spec)) == meaning


@pytest.mark.parametrize("spec", ["cpu", "/device:CPU:x", "/job:1", "/tpu:0", "/task:-1"])
def test_malformed_specs(spec):
    with pytest.raises(Fault, match="not a device spec"):
        parse_device(spec)


def test_open_parts_agree_with_anything():
    job, first, second = map(parse_device, ["/job:a", "/cpu:0", "/cpu:1"])
    assert job.is_compatible_with(first) and not first.is_compatible_with(second)
    assert str(job.merge(first)) == "/job:a/device:CPU:0"
