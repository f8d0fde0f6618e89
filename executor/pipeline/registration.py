"""Registers the kernel of a dataset op, and fills in what its node and sources tell of a stage."""

from __future__ import annotations

import weakref
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from graphdsl.executor.pipeline.limits import expect_within_limits
from graphdsl.executor.pipeline.stages import Stage
from graphdsl.executor.plan.functions import Routine
from graphdsl.executor.plan.runtime import Runtime
from graphdsl.executor.registry import Kernel, kernel_factory
from graphdsl.ops_defs.declaration import CallableT, bind_attrs
from graphdsl.ops_defs.ir import Site
from graphdsl.ops_defs.tensors import Opaque, Tensor
from graphdsl.ops_defs.traits import Caches, EndsEarly, Interleaves, Repeats, Shuffles


def dataset_kernel(*names: str) -> Callable[[CallableT], CallableT]:
    """Marks the kernel of dataset ops. It checks its inputs and returns a new `Stage`."""

    def register(function: CallableT) -> CallableT:
        @kernel_factory(*names)
        def make_kernel(*, site: Site, runtime: Runtime, keywords: dict[str, Any]) -> Kernel:
            return _DatasetKernel(bind_attrs(function, keywords), site, runtime, keywords)

        return function

    return register


class _DatasetKernel:
    def __init__(self, make: Kernel, site: Site, runtime: Runtime, attrs: dict[str, Any]) -> None:
        self._make = make
        self._site = site
        self._tuning, self._lifetime = runtime.tuning, runtime.lifetime
        self._attrs = attrs
        self._dtypes = attrs.get("output_types") or attrs.get("Toutput_types")
        self._shapes = attrs.get("output_shapes")
        self._routines = [each for each in _flat(attrs.values()) if isinstance(each, Routine)]

    def __call__(self, *inputs: Any) -> Stage:
        stage: Stage = self._make(*inputs)
        stage.site, stage.tuning, stage.routines = self._site, self._tuning, self._routines
        stage.attrs, stage.lifetime = self._attrs, self._lifetime
        if self._dtypes and self._shapes:
            stage.dtypes, stage.shapes = self._dtypes, self._shapes
        stage.inputs = _handles_in(_flat(inputs))
        stage.sources = [each for each in stage.inputs if isinstance(each, Stage)]
        if stage.sources:
            _join_sources(stage)
            self._pass_on_columns(stage, inputs)
        _join_draws(stage)
        stage.depth = stage.depth or 1
        return stage

    def _pass_on_columns(self, stage: Stage, inputs: Sequence[Any]) -> None:
        """A stage that keeps something from pass to pass must say itself how to make it again."""
        source = stage.sources[0]
        stage.has_columns = source.has_columns and source is inputs[0]
        if stage.has_columns and not stage.has(Caches) and not stage.has(Shuffles):
            stage.over = lambda other: self._make(other, *inputs[1:])


def _join_sources(stage: Stage) -> None:
    for source in stage.sources:
        source.reader = weakref.ref(stage)
        stage.may_be_endless |= source.may_be_endless
        stage.stage_count += source.stage_count
    inherited = [each for source in stage.sources for each in source.shared]
    stage.shared = tuple(dict.fromkeys([*inherited, *stage.shared]))
    if stage.depth is None:
        stage.depth = 1 + max(source.depth or 0 for source in stage.sources)
    expect_within_limits(stage)


def _join_draws(stage: Stage) -> None:
    stage.share = max([each.share for each in stage.sources], default=(), key=len)
    stage.share += tuple(stage.attrs.get("_graphdsl_share", ()))
    own = [source for routine in stage.routines for source in routine.draws]
    drawing = [source for source in stage.sources if source.draws]
    if not own and not drawing:
        return
    inherited = {each: share for source in drawing for each, share in source.draws.items()}
    if stage.is_permuted and not any(each.has(Caches) for each in stage.upstream()):
        inherited = dict.fromkeys(inherited, stage.share)  # they draw for this share alone
    stage.draws = inherited | dict.fromkeys(own, stage.share)
    stage.saved_draws = list(stage.draws) if stage.has(Repeats) else list(dict.fromkeys(own))
    stage.cuts_draws = any(stage.has(EndsEarly) or each.cuts_draws for each in drawing)
    is_shared = len(stage.draws) < len(own) + sum(len(each.draws) for each in drawing)
    is_lent = bool(stage.routines) and (
        any(each.draws for each in stage.sources[1:])
        or (any(each.lends_draws for each in stage.routines) and not stage.has(Interleaves))
    )
    stage.draws_on_demand = is_shared or is_lent or any(x.draws_on_demand for x in drawing)


def _handles_in(tensors: Sequence[Tensor]) -> list[Opaque]:
    handles = []
    for each in tensors:
        if isinstance(each, Opaque):
            handles.append(each)
        elif isinstance(each, np.ndarray) and each.dtype.kind == "O":
            handles += each.ravel().tolist()
    return handles


def _flat(values: Any) -> list[Any]:
    return [x for value in values for x in (value if isinstance(value, (list, tuple)) else [value])]
