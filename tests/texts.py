"""Made-up text of every awkward kind, and a small tokenizer model, for the tests of text ops."""

import io
import random
from functools import cache

_WORDS = """
the of and watching played unbelievable tokenization HELLO World don't e.g. U.S.A
3.14 1,000 #tag ##ing [unused7] [UNK] <br /> a-b (x) $5 @you http://a.b/c?d=e
café cafe\u0301 naïve Über ¿qué ẞtraße İstanbul ǅ Œuvre ﬁne \uff26\uff55 ① ½ \u212b \u2126
мир Привет ΟΔΥΣΣΕΥΣ ᾈ\u0345 שָׁלוֹם مَرْحَبًا नमस्ते \u0958 தமிழ் \u0bc6\u0bbe สวัสดี ქართული አማርኛ
世界 こんにちは ｶﾞｷﾞ 한국어 \u1112\u1161\u11ab 𠀀 「引用」 \uff0c。 \uf900 e\u0307\u0323\u0301 \u0301
😊 👩\u200d👩\u200d👧 🇩🇪 ❤\ufe0f 👍🏽 … — “q” \ufeff so\xadft \u200b \ufffd \U000e0041
"""
_PIECES = """
[PAD] [UNK] [CLS] [SEP] . , ' # the watch play un ##ing ##ed ##believ ##able cafe
世 界 мир ##ир é ##é ## #a a ab abc ##c ##b ##bcd e o ##o ##e ##l l h w ##r ##d ##f
"""
WORDS = [*_WORDS.split(), "\0", "\x01", "\x1b[0m", "\x7f", "\x85", "\x0b", "x" * 120, "long" * 12]
PIECES = _PIECES.split()
SPACES = [" "] * 12 + ["", "", "  ", "\t", "\n", "\r", "\xa0", "\u3000", "\u2003", "\u2028"]
MALFORMED = [b"\xff", b"\x80", b"\xc3", b"\xe2\x82", b"\xf0\x9f\x98", b"\xc0\xaf", b"\xed\xa0\x80"]


def mixed_lines(count, seed=0, most=8, without=b""):
    """Lines in many scripts, with accents, emoji, controls and malformed UTF-8."""
    rng, lines = random.Random(seed), []
    for _ in range(count):
        parts = []
        for _ in range(rng.randrange(most + 1)):
            word = rng.choice(MALFORMED) if rng.random() < 0.04 else rng.choice(WORDS).encode()
            parts += word, rng.choice(SPACES).encode()
        lines.append(b"".join(parts).translate(None, without))
    return lines


@cache
def sentencepiece_model(**options):
    import sentencepiece

    model = io.BytesIO()
    sentencepiece.SentencePieceTrainer.train(
        sentence_iterator=iter(["the cat sat on the mat", "hello world", "a cat watches"] * 5),
        model_writer=model,
        hard_vocab_limit=False,
        num_threads=1,
        minloglevel=2,
        **{"vocab_size": 24, "normalization_rule_name": "identity", **options},
    )
    return model.getvalue()
