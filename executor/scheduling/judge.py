"""Decides from the times of reads whether a `prefetch` is worth a thread."""

from __future__ import annotations

import attrs

# All in seconds.
_HANDOVER = 1e-4  # about what it costs to pass a block between threads
_FIRST_TRIAL_AFTER = 0.01
_TRIAL = 0.05
# A trial must cut the time for each element to this share, or it was noise.
_GAIN = 0.95


@attrs.define
class Timing:
    """Seconds over some reads: `inside` them, `between` them, and asleep between them."""

    reads: int = 0
    elements: int = 0
    inside: float = 0.0
    between: float = 0.0
    asleep: float = 0.0

    @property
    def seconds(self) -> float:
        return self.inside + self.between

    @property
    def per_element(self) -> float:
        return self.seconds / max(1, self.elements)

    @property
    def overlap(self) -> float:
        """The most that a thread could save."""
        return min(self.inside, self.between) - self.reads * _HANDOVER


class Judge:
    """Says from the times of reads, without and with a thread, whether there should be one.

    A consumer that sleeps gets one. A busy one gets it on trial, since both may need Python's lock.
    """

    def __init__(self) -> None:
        self.wants_thread = False
        self._alone = Timing()
        self._helped = Timing()
        self._patience = _FIRST_TRIAL_AFTER

    def observe(self, read: Timing, was_helped: bool) -> None:
        if was_helped and not self.wants_thread:
            return  # a block that the thread left behind
        total = self._helped if was_helped else self._alone
        total.reads += read.reads
        total.elements += read.elements
        total.inside += read.inside
        total.between += read.between
        total.asleep += read.asleep
        if was_helped:
            self._review()
        elif total.seconds >= self._patience:
            self.wants_thread = total.overlap > (0 if self._sleeps(total) else total.seconds / 10)
            self._alone = total if self.wants_thread else Timing()

    def _sleeps(self, timing: Timing) -> bool:
        return timing.asleep > 0.8 * timing.between

    def _review(self) -> None:
        helped = self._helped
        if helped.seconds < _TRIAL or helped.reads < 2 * self._alone.reads:
            return
        self._helped = Timing()
        if not self._sleeps(self._alone) and helped.per_element > _GAIN * self._alone.per_element:
            self.wants_thread, self._alone = False, Timing()
            self._patience = 4 * max(self._patience, helped.seconds)
