import graphdsl as gd
from graphdsl.ops_defs.codec import schema

PROJECT, DATASET = "test-project", "data"


def features(serialized):
    """An Example as a dict of lists."""
    found = schema.parse("Example", serialized).features.feature
    return {key: list(getattr(each, each.WhichOneof("kind")).value) for key, each in found.items()}


class TableReading:
    """A session that reads a table from a loopback server. `fill` gives it the partitions."""

    def __init__(self, address, table, millis, columns=(), partitions=1, **options):
        ops = gd.Ops()
        named = PROJECT, DATASET, table, list(columns), millis
        self.partitions = ops.io.generate_big_query_reader_partitions(
            *named, partitions, test_end_point=address, **options
        )
        self.queue = ops.io.queue(gd.string)
        handle = ops.io.big_query_reader(*named, test_end_point=address, **options)
        self.reader = ops.io.reader(handle, self.queue)
        self.run = gd.Session(ops.graph).run

    def fill(self, work=None):
        self.run(self.queue.enqueue_many(self.partitions if work is None else work))
        self.run(self.queue.close())
        return self

    def take(self, count, timeout=60):
        """Pairs of a row's number and its features."""
        keys, values = self.run(self.reader.read_up_to(count), timeout=timeout)
        return list(zip(map(int, keys), map(features, values), strict=True))

    def rest(self):
        rows = []
        try:
            while True:
                rows += self.take(700)
        except gd.errors.OutOfRangeError:
            return rows
