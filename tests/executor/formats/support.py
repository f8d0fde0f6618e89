"""What the tests of the formats share."""

from hypothesis import HealthCheck, settings

from graphdsl.ops_defs.errors import OpError
from graphdsl.ops_defs.strings import Strings

quick = settings(
    max_examples=60,
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=[HealthCheck.function_scoped_fixture, HealthCheck.too_slow],
)


def read_all(reader, limit=3):
    """The records, and the error that followed them, if any."""
    records = []
    try:
        while block := reader.read(limit).items():
            records += block
    except OpError as error:
        return records, error
    return records, None


def listed(values):
    return (values.to_objects() if isinstance(values, Strings) else values).tolist()


def flipped(data, at, mask=0xFF):
    return data[:at] + bytes([data[at] ^ mask]) + data[at + 1 :]
