"""Makes one step of several, for the passes that have a quicker way to run those together."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Sequence
from functools import cache

from graphdsl.executor.plan.programs import BoundOp, Program, Step, cut_out
from graphdsl.ops_defs.attributes import TypeList
from graphdsl.ops_defs.declaration import OpDef
from graphdsl.ops_defs.ir import Node, Site
from graphdsl.ops_defs.signature import Signature


def uses_in(program: Program) -> Counter[int]:
    return Counter([*program.results, *(n for step in program.steps for n in step.inputs)])


def joined_step(links: Sequence[Step], bind: Callable[[Program], BoundOp]) -> Step:
    """It gives what the last link gives. `bind` gets the links as a program of their own."""
    last = links[-1]
    parts, inputs, outputs = cut_out(links, {}, last.outputs)
    dtypes = {n: d for x in links for n, d in zip(x.inputs, x.signature.inputs.dtypes, strict=True)}
    types = {"T": tuple(map(dtypes.get, inputs)), "Tout": tuple(last.signature.outputs.dtypes)}
    ops = "+".join(each.site.node.op for each in links)
    site = Site(Node(last.site.node.name, ops, source=last.site.node.source), last.site.function)
    bound = bind(parts)._replace(parts=parts)
    return Step(site, Signature(_joined_op(), types), bound, inputs, outputs)


@cache
def _joined_op() -> OpDef:
    lists = {"T": TypeList(), "Tout": TypeList()}
    return OpDef("Fused", {"inputs": "T"}, {"outputs": "Tout"}, lists, lambda c: None)
