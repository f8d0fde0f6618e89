"""Refuses a pipeline that is too long or too large to run. docs/limits.md has the figures."""

from __future__ import annotations

from graphdsl.executor.pipeline.stages import Stage
from graphdsl.ops_defs import errors
from graphdsl.ops_defs.limits import MAX_PIPELINE_DEPTH, MAX_PIPELINE_STAGES


def expect_within_limits(stage: Stage) -> None:
    if stage.stage_count > MAX_PIPELINE_STAGES:
        raise errors.ResourceExhaustedError(
            f"the pipeline reads more than {MAX_PIPELINE_STAGES} stages in all; "
            "use repeat or flat_map rather than joining datasets in a loop"
        )
    if (stage.depth or 0) > MAX_PIPELINE_DEPTH:
        raise errors.ResourceExhaustedError(
            f"the pipeline has more than {MAX_PIPELINE_DEPTH} stages in a row; "
            "merge its maps, or build it without a loop"
        )
