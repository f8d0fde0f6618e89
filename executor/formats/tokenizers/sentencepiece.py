"""Loads SentencePiece models, through the package of that name."""

from __future__ import annotations

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property
from typing import ClassVar

import numpy as np

from graphdsl.executor.formats.tokenizers.unigram import read_unigram
from graphdsl.executor.native import proto_fields
from graphdsl.executor.native.unigram import Unigram
from graphdsl.executor.resources import Resource
from graphdsl.ops_defs import errors
from graphdsl.ops_defs.encodings import LFS_POINTER, is_lfs_pointer
from graphdsl.ops_defs.filesystem.files import display_path, read_file
from graphdsl.ops_defs.packages import optional_package
from graphdsl.ops_defs.strings import Strings
from graphdsl.ops_defs.tensors import Array, to_bytes

# The normaliser's field, which follows the pieces. A file that is cut before it would still load.
_LAST_TAG = np.array([3 << 3 | 2])


@contextmanager
def explaining(what: str) -> Iterator[None]:
    try:
        yield
    except (RuntimeError, ValueError, IndexError, OSError) as error:
        raise errors.InternalError(f"{what}: {errors.quote(str(error), 200)}") from None


class Model(Resource):
    noun: ClassVar[str] = "a SentencePiece model"

    def __init__(self, serialized: bytes) -> None:
        library = optional_package("sentencepiece", "SentencePiece", "sentencepiece==0.2.1", "text")
        if not serialized:
            raise errors.InvalidArgumentError("model must be a model file's bytes, but is empty")
        with explaining("the model is cut or damaged, or is no SentencePiece model"):
            self.processor = library.SentencePieceProcessor(model_proto=serialized, num_threads=1)
        self.piece_count: int = self.processor.GetPieceSize()

    @cached_property
    def unigram(self) -> Unigram | None:
        return read_unigram(self.processor.serialized_model_proto())

    @property
    def is_frozen(self) -> bool:
        return True

    def check_ids(self, ids: Array) -> None:
        if (is_outside := (ids < 0) | (ids >= self.piece_count)).any():
            raise errors.OutOfRangeError(
                f"the model has the ids from 0 to {self.piece_count - 1}, "
                f"but is given {ids[is_outside][0]}"
            )

    def marks(self, add_bos: bool, add_eos: bool) -> tuple[list[int], list[int]]:
        """The ids to put before and after each row."""
        ids = {"bos": self.processor.bos_id(), "eos": self.processor.eos_id()}
        for (name, number), is_wanted in zip(ids.items(), (add_bos, add_eos), strict=True):
            if is_wanted and number < 0:
                raise errors.InternalError(f"the model has no {name} piece; leave add_{name} off")
        return [ids["bos"]] * add_bos, [ids["eos"]] * add_eos

    def pieces(self, ids: Sequence[int]) -> list[bytes]:
        with explaining("a piece of the model is no UTF-8"):
            return [self.processor.IdToPiece(each).encode() for each in ids]


def read_model(source: bytes | str | os.PathLike[str], add_bos: bool, add_eos: bool) -> bytes:
    """A model's bytes, or those of its file, once it is known to be whole and to have its marks."""
    if isinstance(source, bytes):
        name, serialized = "model", source
    else:
        name, serialized = display_path(to_bytes(source)), read_file(to_bytes(source))
    if is_lfs_pointer(serialized):
        raise errors.DataLossError(f"{name}: {LFS_POINTER}")
    _, counts, first_bad = proto_fields.scan(*Strings.scalar(serialized).spans, _LAST_TAG)
    if first_bad >= 0 or not counts.any():
        raise errors.DataLossError(
            f"{name}: wanted a whole SentencePiece model, found {len(serialized)} bytes that start "
            f"with {errors.quote(serialized, 20)}; pass the .model file, or fetch it again"
        )
    model = None
    try:
        model = Model(serialized)
        model.marks(add_bos, add_eos)
    except errors.InternalError as error:  # TensorFlow's status for both faults
        kind = errors.DataLossError if model is None else errors.InvalidArgumentError
        raise kind(f"{name}: {error.message}") from None
    return serialized
