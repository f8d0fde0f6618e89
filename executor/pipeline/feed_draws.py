"""Which random streams a feed draws from, and which of their positions its state holds."""

from __future__ import annotations

from collections.abc import Sequence
from enum import Enum, auto

from graphdsl.executor.draws import DrawSource, Streams, current_streams
from graphdsl.executor.pipeline.stages import Stage


class Overlap(Enum):
    """How a pass stands to the others over the same random ops, as those of a `repeat` do."""

    FOLLOWS = auto()  # it starts when the one before it has ended
    ALTERNATES = auto()  # they are read in turns
    RACES = auto()  # likewise, but TensorFlow reads them at once, so its numbers are not fixed


class FeedDraws:
    """A feed takes the streams of its reader, or starts the next epoch if it has none.

    Passes that follow one another to their ends simply go on in one stream. Other passes get
    streams of their own, unless seeds ask for TensorFlow's numbers: then they draw on demand.
    """

    def __init__(self, stage: Stage, overlap: Overlap | None) -> None:
        outer = current_streams()
        self._stage = stage
        self._is_owner = True
        if outer is None or not outer.has(stage.draws):
            self.streams = Streams(stage.draws, is_on_demand=stage.draws_on_demand)
            return
        is_tangled = overlap is not None and (overlap is not Overlap.FOLLOWS or stage.cuts_draws)
        keeps_order = overlap is not Overlap.RACES and any(each.is_seeded for each in stage.draws)
        if is_tangled and not keeps_order and not outer.is_on_demand:
            self.streams = outer.branch(stage.draws)
            self.streams.is_on_demand = stage.draws_on_demand
        else:
            self.streams = outer.on_demand() if is_tangled or stage.draws_on_demand else outer
            self._is_owner = False

    def positions(self) -> list[list[int]]:
        """The owner saves every stream's seeds. How far each has got is saved where it moves."""
        stage, streams = self._stage, self.streams
        moving = stage.draws if streams.is_on_demand else stage.saved_draws
        return [streams.position(each, at_start=each not in moving) for each in self._saved()]

    def go_to(self, positions: Sequence[list[int]]) -> None:
        self.streams.go_to(self._saved(), positions)

    def _saved(self) -> Sequence[DrawSource]:
        has_all = self._is_owner or self.streams.is_on_demand
        return list(self._stage.draws) if has_all else self._stage.saved_draws
