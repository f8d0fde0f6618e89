import pytest

from tests.records import write_records


@pytest.fixture
def files(tmp_path):
    """Nine uneven files, which hold the numbers below 45."""
    starts = [0, 3, 10, 12, 19, 24, 25, 33, 40, 45]
    return [
        write_records(tmp_path / f"{n}.records", [b"%d" % x for x in range(*starts[n : n + 2])])
        for n in range(9)
    ]
