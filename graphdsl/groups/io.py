"""`ops.io`."""

from __future__ import annotations

from graphdsl.generated import entrywise
from graphdsl.groups.bigquery import BigQueryOps
from graphdsl.groups.parsing import ParsingOps
from graphdsl.groups.queues import QueueOps


class IoOps(entrywise.IoBuilders, ParsingOps, QueueOps, BigQueryOps):
    """Files, records, parsers, queues and readers."""
