"""Lines of comma-separated values."""

from __future__ import annotations

from collections.abc import Sequence

from graphdsl.executor.formats.common.faults import RecordError
from graphdsl.executor.formats.csv.records import Column, CsvDecoder, Values
from graphdsl.executor.kernels.parsing.preparing import Prepared
from graphdsl.executor.origins import Origins
from graphdsl.executor.plan.runtime import Runtime
from graphdsl.executor.registry import Kernel, kernel_factory
from graphdsl.ops_defs.families.parsing.csv import check_defaults
from graphdsl.ops_defs.shapes import Shape
from graphdsl.ops_defs.strings import Strings
from graphdsl.ops_defs.tensors import Tensor, dtype_of


def csv_columns(record_defaults: Sequence[Tensor]) -> list[Column]:
    check_defaults([Shape(default.shape) for default in record_defaults])
    return [
        Column(dtype_of(default).numpy, default.item() if default.size else None)
        for default in record_defaults
    ]


@kernel_factory("DecodeCSV")
def decode_csv(
    *,
    field_delim: bytes,
    use_quote_delim: bool,
    na_value: bytes,
    select_cols: Sequence[int],
    runtime: Runtime,
) -> Kernel:
    origins = Origins.of(runtime.resources)

    @Prepared
    def decoder(record_defaults: Sequence[Tensor]) -> CsvDecoder:
        return CsvDecoder(
            csv_columns(record_defaults),
            delimiter=field_delim,
            use_quote_delim=use_quote_delim,
            na_value=na_value,
            select_cols=select_cols,
        )

    def run(records: Strings, record_defaults: Sequence[Tensor]) -> list[Values]:
        try:
            return decoder(record_defaults).decode(records)
        except RecordError as error:
            raise origins.blame(error, records) from None

    return run
