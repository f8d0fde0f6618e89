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
class ReadsFiles(Trait):
    """It reads the files that this input names."""

    input: str


@attrs.frozen
class WritesFiles(Trait):
    """It may write the files that this input names."""

    input: str
