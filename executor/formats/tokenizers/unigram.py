"""Reads a SentencePiece model for the native tokenizer, which is quicker and releases the GIL."""

from __future__ import annotations

import numpy as np

from graphdsl.executor.native.unigram import Unigram
from graphdsl.ops_defs.codec import schema

_UNIGRAM = 1
_NORMAL, _UNKNOWN, _USER_DEFINED, _BYTE = 1, 2, 4, 6
_UNKNOWN_PENALTY = np.float32(10)  # below the score of the rarest piece
_NO_RULES = np.array([4, 1 << 31], "<u4").tobytes()  # a trie whose root has no children


def read_unigram(serialized: bytes) -> Unigram | None:
    """Of a model that the package has loaded. None for the kinds that only the package runs."""
    model = schema.parse("PieceModel", serialized)
    trainer, normalizer = model.trainer_spec, model.normalizer_spec
    kinds = [piece.type or _NORMAL for piece in model.pieces]
    is_plain = _NORMAL in kinds and _USER_DEFINED not in kinds and not trainer.space_is_suffix
    if trainer.model_type not in (0, _UNIGRAM) or not is_plain:
        return None
    pieces, byte_ids = [], {}
    for number, (piece, kind) in enumerate(zip(model.pieces, kinds, strict=True)):
        if kind == _NORMAL:
            pieces.append((piece.piece, piece.score, number))
        elif kind == _BYTE:
            byte_ids[piece.piece] = number
    lowest = np.float32(min(score for _, score, _ in pieces))
    table = normalizer.precompiled_charsmap or _NO_RULES
    size = int.from_bytes(table[:4], "little")
    if not 4 <= size <= len(table) - 4:
        return None
    return Unigram(
        pieces,
        (float(lowest - _UNKNOWN_PENALTY), kinds.index(_UNKNOWN)),
        np.array([byte_ids[spelling] for spelling in sorted(byte_ids)], np.int32),
        np.frombuffer(table, "<u4", size // 4, 4).astype(np.uint32),
        table[4 + size :],
        "\N{LOWER ONE EIGHTH BLOCK}".encode() if all(normalizer.escape_whitespaces) else b" ",
        all(normalizer.add_dummy_prefix),
        all(normalizer.remove_extra_whitespaces),
    )
