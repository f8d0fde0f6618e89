"""A dataset as a value (`Stage`), and one pass over it (`Cursor`)."""

from __future__ import annotations

import copy
import weakref
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cached_property
from types import MappingProxyType
from typing import Any, ClassVar, NamedTuple, Protocol, TypeAlias

from graphdsl.executor.blocks.block import EMPTY_BLOCK, Block, Element
from graphdsl.executor.draws import DrawSource, Share
from graphdsl.executor.pipeline.orders import Order
from graphdsl.executor.plan.functions import Routine, is_repeatable
from graphdsl.executor.scheduling.deadlines import Lifetime
from graphdsl.executor.tuning import Tuning
from graphdsl.ops_defs import errors
from graphdsl.ops_defs.catalog import ops_with
from graphdsl.ops_defs.dtypes import STRING, DType
from graphdsl.ops_defs.families.datasets.access import check_index
from graphdsl.ops_defs.families.datasets.handles import INFINITE, UNCOUNTED, show_count
from graphdsl.ops_defs.ir import Site
from graphdsl.ops_defs.shapes import SCALAR, Shape
from graphdsl.ops_defs.tensors import Opaque, Tensor, expect
from graphdsl.ops_defs.traits import Trait

# Numbers, text, None, lists, dicts with text keys, tensors, blocks and the states of feeds. It is
# a snapshot: nothing in it changes later. `state.py` makes plain data of it.
State: TypeAlias = dict[str, Any]


class Resumable(Protocol):
    def get_state(self) -> Any: ...
    def set_state(self, state: Any) -> None: ...


class Cursor(ABC):
    """One pass over a dataset. It reads its sources through `Feed`s.

    A cursor reads a source again only while it has nothing to give. So a function with effects
    never runs ahead, and an error never overtakes the elements before it.
    """

    # The attributes that make up its position: feeds, and values that are never changed in place.
    saved: ClassVar[tuple[str, ...]] = ()

    @abstractmethod
    def read(self, limit: int) -> Block:
        """From 1 to `limit` elements; none, now and ever after, at the end.

        After an error, the next call goes on behind the element that caused it.
        """

    def get_state(self) -> State:
        values = {name: getattr(self, name) for name in self.saved}
        return {
            name: value.get_state() if hasattr(value, "get_state") else value
            for name, value in values.items()
        }

    def set_state(self, state: State) -> None:
        """Goes to where a cursor of an equal dataset was. It may be called at any time."""
        for name in self.saved:
            if hasattr(value := getattr(self, name), "set_state"):
                value.set_state(state[name])
            else:
                setattr(self, name, state[name])

    def resumed(self, state: State) -> Cursor:
        """The cursor to go on with from a state: this one, unless another kind saved it."""
        self.set_state(state)
        return self


class ElementCursor(Cursor):
    """A cursor that makes one element at a time."""

    @abstractmethod
    def next(self) -> Element | None:
        """None at the end."""

    def read(self, limit: int) -> Block:
        element = self.next()
        return EMPTY_BLOCK if element is None else Block.of([element])


class Index(NamedTuple):
    """A dataset's length, and how to start a pass over the elements at any indices."""

    length: int
    open: Callable[[Order], Cursor]


class Stage(Opaque):
    """The value of a dataset tensor. `dataset_kernel` fills in what the node itself tells.

    Attributes:
        open: starts a pass.
        element_at: the element at an index, if there is random access. It asks its sources with
            `get`, which first checks the index against the cardinality if `checks_index` is on.
        shared: what the stage and its sources keep from pass to pass, such as a count of epochs.
        depth: the stages between a source and here.
        stage_count: it and the stages before it, each once for every stage that reads it.
        count_slowly: the cardinality, where it is worth running functions to find it.
        kind: what `AssertNextDataset` calls it, where the op's name does not tell.
        reader: the stage that was last made on top of this one.
        may_be_endless: whether it or a stage before it has no end, so that a read may not return.
        make_index: lets `global_shuffle` read it. It may cost a walk over files.
        is_permuted: whether it is a global shuffle or a slice of one, so that a shard of it should
            read only its own elements.
        has_columns: whether it or a source of it can leave components unread.
        with_columns: such a source, which reads only the components at these places.
        over: the same stage on top of another source.
        block: its elements, if they are in memory.
        share: the splits that it comes after.
        draws: the random ops in its functions and in those before it, each with its share.
        saved_draws: those whose streams it moves, or goes on with in another pass.
        cuts_draws: whether it or a stage before it may leave elements that have drawn unread.
        draws_on_demand: whether stages share a stream, so that none may draw ahead.
    """

    noun: ClassVar[str] = "a dataset"
    block: Block | None = None
    is_permuted = has_columns = False
    with_columns: Callable[[frozenset[int]], Stage] | None = None
    over: Callable[[Stage], Stage] | None = None
    lifetime = Lifetime()
    share: Share = ()
    draws: Mapping[DrawSource, Share] = MappingProxyType({})
    saved_draws: Sequence[DrawSource] = ()
    cuts_draws = draws_on_demand = False

    def __init__(
        self,
        open: Callable[[], Cursor],
        cardinality: int = UNCOUNTED,
        *,
        element_at: Callable[[int], Element] | None = None,
        make_index: Callable[[], Index] | None = None,
        shared: Sequence[Resumable] = (),
        is_replayable: bool = True,
        depth: int | None = None,
        checks_index: bool = True,
        count_slowly: Callable[[], int] | None = None,
        kind: str | None = None,
    ) -> None:
        self.open = open
        self.cardinality = cardinality
        self.element_at = element_at
        self.make_index = make_index
        self.shared = tuple(shared)
        self.depth = depth
        self.stage_count = 1
        self.checks_index = checks_index
        self.count_slowly = count_slowly or (lambda: cardinality)
        self.kind = kind
        self.reader: Callable[[], Stage | None] = lambda: None
        self.may_be_endless = cardinality == INFINITE
        self.site: Site
        self.tuning: Tuning
        self.dtypes: Sequence[DType[Any]] = (STRING,)
        self.shapes: Sequence[Shape] = (SCALAR,)
        self.sources: Sequence[Stage] = ()
        self.routines: Sequence[Routine] = ()
        self.inputs: Sequence[Tensor] = ()
        self.attrs: dict[str, Any] = {}
        self._is_replayable = is_replayable
        self._is_proven_replayable = False

    def has(self, trait: type[Trait]) -> bool:
        """Whether its op has this trait."""
        return self.site.node.op in ops_with(trait)

    def open_around(self, wrap: Callable[[Stage], Cursor]) -> None:
        """Makes each pass a cursor over the stage as it is now, such as one that repeats it."""
        plain, whole = self.open, weakref.ref(self)

        def open() -> Cursor:
            inner = copy.copy(whole())
            assert inner is not None
            inner.open = plain
            return wrap(inner)

        self.open = open

    def lent(self, open: Callable[[], Cursor]) -> Stage:
        """A stage like this one for a function to read, over a pass that someone else owns."""
        stage = Stage(open, is_replayable=False, depth=self.depth)
        stage.site, stage.tuning = self.site, self.tuning
        stage.dtypes, stage.shapes = self.dtypes, self.shapes
        return stage

    def get(self, index: int) -> Element:
        """The element at any index, or the reason why there is none."""
        if self.element_at is None:
            raise errors.UnimplementedError(
                f"{self.site.name} has no random access; iterate instead, or cache it first"
            )
        if self.checks_index:
            if self.cardinality < 0:
                raise errors.FailedPreconditionError(
                    f"random access needs a known length, but {self.site.name} has "
                    f"{show_count(self.cardinality)}; iterate instead, or cache it first"
                )
            check_index(index, self.cardinality)
        return self.element_at(index)

    def upstream(self) -> Iterator[Stage]:
        """This stage and all that it reads, each once."""
        pending, seen = [self], {self}
        for stage in pending:
            yield stage
            pending += [source for source in dict.fromkeys(stage.sources) if source not in seen]
            seen.update(stage.sources)

    @property
    def is_replayable(self) -> bool:
        """Whether going back to a saved state gives the same elements again, with no effect."""
        if not self._is_proven_replayable:  # a table may have been filled since it was last asked
            if not all(stage._is_own_work_replayable() for stage in self.upstream()):
                return False
            for stage in self.upstream():
                stage._is_proven_replayable = True
        return True

    @cached_property
    def is_constant(self) -> bool:
        """Whether every pass gives the same elements."""
        routines = [each for stage in self.upstream() for each in stage.routines]
        is_fixed = not (self.shared or self.draws or any(each.may_vary for each in routines))
        return is_fixed and self.is_replayable

    def _is_own_work_replayable(self) -> bool:
        return self._is_replayable and all(
            is_repeatable(each, self.inputs) for each in self.routines
        )


def as_stage(tensor: Tensor, what: str = "input_dataset") -> Stage:
    return expect(tensor, Stage, what)
