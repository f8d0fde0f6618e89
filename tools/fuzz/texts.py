"""Fuzzes the loops that read UTF-8 and the models of tokenizers."""

from __future__ import annotations

import unicodedata
from functools import cache
from pathlib import Path
from random import Random
from typing import Any

import numpy as np

from graphdsl.executor.kernels.strings import splitters, wordpieces
from graphdsl.executor.kernels.strings.class_patterns import class_pattern
from graphdsl.executor.kernels.strings.normal_forms import case_folded, normal_form
from graphdsl.executor.kernels.strings.patterns import static_regex_replace
from graphdsl.executor.kernels.strings.unicode import unicode_decode
from graphdsl.executor.native import code_points, splicing
from graphdsl.executor.native.unigram import Unigram
from graphdsl.executor.native.wordpiece import Vocabulary
from graphdsl.ops_defs.dtypes import INT64
from graphdsl.ops_defs.families.strings.patterns import compiled_pattern
from graphdsl.ops_defs.strings import Strings
from tools.fuzz import text_models
from tools.fuzz.inputs import mutate

_PARTS = [*"abc#.< >\n\0Éß世가😊\u0301\u0323\u1161\u11a8\xad\u3000\U0010ffff", "##", "abc"]
_PATTERNS = [rb"(\s+|\p{P}|<[^>]+>)", rb"(.?[^a]{1,3}b|\p{L}*\.)"]


def text(random: Random) -> bytes:
    return mutate(random, "".join(random.choices(_PARTS, k=random.randrange(30))).encode(), 0.5)


def read_text(data: bytes, folder: Path) -> None:
    # The buffer ends with the text, so that the sanitizer sees the first byte too many.
    strings = Strings.of([data, data])
    for width in 4, 2, 1:
        codes, _, splits = code_points.decode(*strings.spans, width, False, width > 1, True)
        encoded = code_points.encode(np.where(codes < 0, np.int32(0xFFFD), codes), splits, width)
    assert Strings.from_offsets(*encoded)[0].item() == data.decode(errors="replace").encode()
    decoded = data.decode(errors="surrogateescape")
    forms: Any = "NFC", "NFKD"
    for form in forms:
        wanted = unicodedata.normalize(form, decoded).encode(errors="surrogateescape")
        assert normal_form(form)(strings)[1].item() == wanted
    case_folded(strings)
    for pattern in _PATTERNS:
        assert class_pattern(pattern)
        replaced = static_regex_replace(strings, pattern=pattern, rewrite=b"", replace_global=True)
        assert replaced[1].item() == compiled_pattern(pattern).sub(b"", data)
        splitters.regex_split(strings, Strings.scalar(pattern), Strings.scalar(b"."), keywords={})
    words, splits, _, _ = splitters.whitespace_tokenize(strings, Strings.scalar(bytes(4) + b"\1"))
    vocabulary = Vocabulary(*words[1::2].spans)
    for unknown, splits_unknown in (None, True), (b"?", False):
        vocabulary.cut(*strings.spans, b"#", 50, len(data) % 3, unknown, splits_unknown)
    splicing.ngrams(*words.spans, splits, np.array([3, 1]), np.array([1, 0]), 2, b" ", b"<", b"")
    strictly = {"input_encoding": b"UTF-8", "errors": b"strict", "replacement_char": 0}
    unicode_decode(keywords={**strictly, "replace_control_characters": False}, Tsplits=INT64)(
        strings
    )


@cache
def _models() -> list[bytes]:
    normalizer = text_models.normalizer_model({"a": "xyz", "É": "", "世": " 世 "})
    return [
        each.tobytes() for each in (normalizer, *map(text_models.wordpiece_model, (False, True)))
    ]


def model_and_text(random: Random) -> bytes:
    """The model's number, the text's length, the text, and a model with some numbers changed."""
    which, own = random.randrange(3), text(random)[:255]
    words = np.frombuffer(_models()[which], np.uint32).copy()
    used = np.flatnonzero((words != 1 << 31) & (words != 0xFFFFFFFF))  # most of a trie is unused
    for at in random.choices(used.tolist(), k=random.randrange(4)):
        flipped = int(words[at]) ^ 1 << random.randrange(32)
        words[at] = random.choice([flipped, words[random.choice(used.tolist())], 0, 0xFFFFFFFF])
    return bytes([which, len(own)]) + own + mutate(random, words.tobytes(), 0.1)


def run_model(data: bytes, folder: Path) -> None:
    end = 2 + data[1]
    strings, model = Strings.of([data[2:end]] * 2), np.frombuffer(data[end:], np.uint8).copy()
    if data[0]:
        wordpieces.fast_wordpiece_tokenize(strings, model)[0].items()
    else:
        wordpieces.fast_bert_normalize(strings, model, get_offsets=True)[0].items()


def rules_and_text(random: Random) -> bytes:
    """Flags, the text's length, the text, and the damaged rules of a normaliser."""
    units, _ = text_models.double_array({b"a": 0, b"ab": 4, b"<": 5, b"#": 99})
    own = text(random)[:255]
    return bytes([random.randrange(8), len(own)]) + own + mutate(random, units.tobytes(), 0.5)


def cut_unigrams(data: bytes, folder: Path) -> None:
    flags, end = data[0], 2 + data[1]
    pieces = [(part.encode(), -len(part) / 3, number) for number, part in enumerate(_PARTS, 1)]
    rules = np.frombuffer(data[end:] + bytes(4 + -len(data[end:]) % 4), np.uint32)
    byte_ids = np.arange(256 * (flags & 1), dtype=np.int32)
    spaces = bool(flags & 2), bool(flags & 4)
    model = Unigram(pieces, (-9.0, 0), byte_ids, rules, b" b \0\0\xf0", b"__", *spaces)
    model.cut(*Strings.of([data[2:end], b"", data[2:end]]).spans)
