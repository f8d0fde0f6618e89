"""`load_model`, and the `Model` that it gives."""

from __future__ import annotations

import os
from collections.abc import Iterable, Mapping
from functools import partial
from typing import Any, NoReturn

from graphdsl.models.embedding import Embedder
from graphdsl.models.signatures import Signature
from graphdsl.models.state import ModelState
from graphdsl.ops_defs import errors
from graphdsl.ops_defs.loading import load


class NoSuchSignatureError(errors.NotFoundError, KeyError):
    """It is a `KeyError` too, as from any mapping."""


class _Signatures(dict[str, Signature]):
    def __missing__(self, name: str) -> NoReturn:
        raise NoSuchSignatureError(f"the model has no signature {name!r:.80}; it has {list(self)}")


class Model:
    """A SavedModel. `load_model` gives it, and it pickles as the path of its folder.

    Attributes:
        folder: the absolute path of the folder, or its URL.
        tags: those of the MetaGraph that was chosen.
        signatures: its functions, by name.
    """

    def __init__(self, state: ModelState) -> None:
        self.folder: str = state.folder
        self.tags: frozenset[str] = state.info.tags
        embedder = Embedder(state)
        self.signatures: Mapping[str, Signature] = _Signatures(
            {name: Signature(self, name, state, embedder) for name in state.info.signatures}
        )

    def __reduce__(self) -> tuple[Any, ...]:
        return partial(load_model, tags=self.tags), (self.folder,)

    def __repr__(self) -> str:
        return f"<Model {self.folder} with the signatures {list(self.signatures)}>"


def load_model(folder: str | os.PathLike[str], *, tags: Iterable[str] | None = None) -> Model:
    """A SavedModel, with its assets bound, its tables filled and its variables restored.

    It takes the only MetaGraph, else the one tagged `serve`, or the one with exactly these `tags`.
    A signature that needs ops which graphdsl lacks is `UNIMPLEMENTED` when it is called.
    """
    state = ModelState(load(folder, tags=tags), folder)
    for name in state.info.signatures:
        state.prepare(name)
    return Model(state)
