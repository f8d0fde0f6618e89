"""Facts that an op's declaration states about it. No other file keeps a list of such ops.

`@op(traits=[...])` takes a trait's class, or an instance where the trait has fields.
"""

from __future__ import annotations

import attrs


@attrs.frozen
class Trait:
    """A fact about an op. `OpDef.trait` finds one, or one of its subclasses."""


@attrs.frozen
class Folds(Trait):
    """Its kernel needs only attrs and is cheap, so the checker runs it on small constants."""


@attrs.frozen
class Entrywise(Trait):
    """It treats each entry of one input on its own. Each output's shape starts with that input's.

    Attributes:
        input: the name of that input, if it is not the first.
    """

    input: str | None = None


@attrs.frozen
class Broadcasts(Trait):
    """It treats the matching entries of all its inputs on their own, after broadcasting them."""


@attrs.frozen
class OnlyChecked(Trait):
    """It has no kernel: graphdsl checks it, but cannot run it."""


@attrs.frozen
class Draws(Trait):
    """It takes numbers from a random stream of its own, which its seeds start."""


@attrs.frozen
class DrawsBySeed(Trait):
    """Its random numbers follow from some inputs alone.

    Attributes:
        makes_seeds: whether they are raw bits, such as other seeds are made of.
    """

    inputs: tuple[str, ...] = ("seed",)
    makes_seeds: bool = False


@attrs.frozen
class Moves(Trait):
    """It crops, flips, shifts or warps its first input, as its other inputs say."""


@attrs.frozen
class ReadsFiles(Trait):
    """It reads the files that this input names."""

    input: str


@attrs.frozen
class ReadsRecords(ReadsFiles):
    """It is the dataset of its files' records. No file has a bearing on those of another."""


@attrs.frozen
class ListsFiles(Trait):
    """It gives the paths that a file system has, when it runs, for this input's patterns."""

    input: str


@attrs.frozen
class WritesFiles(Trait):
    """It may write the files that this input names."""

    input: str


@attrs.frozen
class RunsUnseenGraph(Trait):
    """It runs a graph that is not known before it runs, and which may do anything."""


@attrs.frozen
class MayNameFile(Trait):
    """It writes a file if the string attr `attr` starts with `prefix`."""

    attr: str
    prefix: bytes


@attrs.frozen
class Consumes(Trait):
    """It takes elements from a queue, a reader or an iterator, where they are then gone."""


@attrs.frozen
class ReadsToEnd(Trait):
    """It gives nothing until it has read the whole of a dataset."""


@attrs.frozen
class EndsEarly(Trait):
    """It is a dataset that may end before its source does."""


# ---- Every dataset op has one `Order` and one `Count`. `Source` is both.


@attrs.frozen
class Order(Trait):
    """How a dataset op treats the order of the elements that it reads."""


@attrs.frozen
class KeepsOrder(Order):
    """What it makes of an earlier element of a source comes before that of a later one."""


@attrs.frozen
class Reorders(Order):
    """Elements that were neighbours may not be so afterwards."""


@attrs.frozen
class Shuffles(Reorders):
    """Its seeds choose the order."""


@attrs.frozen
class Count(Trait):
    """How the elements that a dataset op gives relate to those that it reads."""


@attrs.frozen
class Source(Order, Count):
    """It reads no dataset."""


@attrs.frozen
class RandomSource(Source):
    """Its seeds choose its elements, which have no end."""


@attrs.frozen
class Generates(Source):
    """Its elements come from calling a function, which may give others in each pass."""


@attrs.frozen
class OneToOne(Count):
    """It makes one element of each, and of that one alone."""


@attrs.frozen
class Maps(OneToOne):
    """It gives what its function `f` returns for each element."""


@attrs.frozen
class PassesOn(OneToOne):
    """It gives each element once, unchanged."""


@attrs.frozen
class Caches(PassesOn):
    """Later passes give what the first whole pass gave, and leave its source unread."""


@attrs.frozen
class Asserts(PassesOn):
    """It fails unless the pipeline is as it says."""


@attrs.frozen
class AssertsStages(Asserts):
    """It names the stages beside it."""


@attrs.frozen
class Accumulates(Count):
    """It makes one element of each, and of those that came before."""


@attrs.frozen
class Batches(Count):
    """It makes one element of each run of `batch_size`."""


@attrs.frozen
class Stacks(Batches):
    """A batch is its elements as they are, which must have one shape."""


@attrs.frozen
class Drops(Count):
    """It gives some of the elements, unchanged."""


@attrs.frozen
class Filters(Drops):
    """It keeps or drops each element on its own."""


@attrs.frozen
class Slices(Drops):
    """It keeps or drops an element by its position."""


@attrs.frozen
class Repeats(Count):
    """It gives the elements of several passes over its source, unchanged."""


@attrs.frozen
class Expands(Count):
    """It may make any number of elements of one."""


@attrs.frozen
class Interleaves(Expands):
    """It gives the elements of the dataset that its function `f` returns for each element."""


@attrs.frozen
class Rebatches(Expands):
    """It gives the rows of its source's batches, alone or in other batches."""


@attrs.frozen
class Groups(Count):
    """It makes elements of groups, which it forms by position or by key."""


@attrs.frozen
class Joins(Count):
    """It makes one dataset of several."""
