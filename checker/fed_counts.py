"""Tells an enqueue that cannot work from one that works with another batch size.

A queue runner's graph states its batch size twice: as the count of a dequeue, and in the shapes of
the queue that takes the batches. A step may feed the count, and a whole graph does not say whether
its steps do.
"""

from __future__ import annotations

import attrs

from graphdsl.checker.diagnostics import Diagnostic
from graphdsl.checker.inference import Inference
from graphdsl.checker.typed_graph import TypedGraph
from graphdsl.ops_defs.families.queues import QUEUE_SHAPES, both_forms
from graphdsl.ops_defs.mistakes import Mistake, Severity

OTHER_BATCH_SIZE = Mistake(
    "GD708",
    "other-batch-size",
    """A dequeued batch goes into a queue that is declared for batches of another size.

    The enqueue fails unless its step feeds the dequeue's count. This happens when the batch size of
    a saved graph is edited in one place only: change the queue's `shapes` too. Given the fetches
    and feeds of a step, the checker knows which it is, and reports GD702 or nothing.""",
    severity=Severity.WARNING,
)


def allowing_fed_counts(
    findings: list[Diagnostic], inference: Inference, typed: TypedGraph
) -> list[Diagnostic]:
    """The findings, with a warning for each misfit that rests on a dequeue's count alone."""
    top = typed.instances[0]
    misfits = {each.site for each in top.findings if each.mistake is QUEUE_SHAPES}
    if not misfits:
        return findings
    dequeues = typed.nodes(*both_forms("QueueDequeueMany"))
    counts = {node.edge("n") for node in dequeues if node.instance is top}
    enqueues = [wired for wired in top.nodes if wired.site in misfits]
    misfits -= {each.site for each in inference.top(enqueues, counts).findings}
    return [
        attrs.evolve(
            each,
            mistake=OTHER_BATCH_SIZE,
            message=f"{each.message}, so this fails unless the step feeds the dequeue's count",
            help="give the dequeue and the queue's shapes the same batch size",
        )
        if each.mistake is QUEUE_SHAPES and each.site in misfits
        else each
        for each in findings
    ]
