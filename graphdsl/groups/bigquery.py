"""The BigQuery ops of `ops.io`, which also take the project that pays for their queries."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from graphdsl.building.hints import Text
from graphdsl.building.operands import Operand
from graphdsl.generated.groups import IoBuilders
from graphdsl.ops_defs.dtypes import TString
from graphdsl.ops_defs.errors import InvalidArgumentError
from graphdsl.ops_defs.families.readers import BILLING_PROJECT

_TABLE_ATTRS = ("project_id", "dataset_id", "table_id", "columns", "timestamp_millis")


class BigQueryOps(IoBuilders):
    """The BigQuery ops of `ops.io`, which also take the project that pays for their queries."""

    def big_query_reader(
        self,
        project_id: Text,
        dataset_id: Text,
        table_id: Text,
        columns: Sequence[Text],
        timestamp_millis: int,
        *,
        test_end_point: Text = "",
        container: Text = "",
        shared_name: Text = "",
        billing_project: str | None = None,
    ) -> Operand[TString]:
        """A reader of a BigQuery table as it was at `timestamp_millis`.

        Its units of work come from `generate_big_query_reader_partitions`. A key is a row's number,
        and a value an Example of the `columns`, or of all if none are given, without its NULLs.

        Args:
            test_end_point: the address of an emulator, to which no credentials are sent.
            billing_project: runs and pays for the queries; by default the table's own project.
        """
        table = project_id, dataset_id, table_id, columns, timestamp_millis
        attrs = {"container": container, "shared_name": shared_name}
        return self._on_table("BigQueryReader", table, test_end_point, billing_project, attrs)

    def generate_big_query_reader_partitions(
        self,
        project_id: Text,
        dataset_id: Text,
        table_id: Text,
        columns: Sequence[Text],
        timestamp_millis: int,
        num_partitions: int,
        *,
        test_end_point: Text = "",
        billing_project: str | None = None,
    ) -> Operand[TString]:
        """Splits a table's rows into units of work for the queue of a `big_query_reader`."""
        table = project_id, dataset_id, table_id, columns, timestamp_millis
        op, attrs = "GenerateBigQueryReaderPartitions", {"num_partitions": num_partitions}
        return self._on_table(op, table, test_end_point, billing_project, attrs)

    def _on_table(
        self, op: str, table: Sequence[Any], end_point: Text, billed: object, others: dict[str, Any]
    ) -> Operand[TString]:
        attrs = dict(zip(_TABLE_ATTRS, table, strict=True), test_end_point=end_point, **others)
        with self.scope.builder.transaction():
            if isinstance(billed, str):
                attrs[BILLING_PROJECT] = billed.encode()
            elif billed is not None:
                raise InvalidArgumentError(f"billing_project must be a str, but is {billed!r:.80}")
            return self._add(op, [], attrs).output
