from itertools import pairwise

import pytest

from graphdsl.executor.formats.tokenizers.unigram import read_unigram
from graphdsl.ops_defs.strings import Strings
from tests.texts import mixed_lines, sentencepiece_model

sentencepiece = pytest.importorskip("sentencepiece")


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"normalization_rule_name": "nmt_nfkc_cf"},
        {"normalization_rule_name": "nmt_nfkc", "remove_extra_whitespaces": False},
        {"add_dummy_prefix": False},
        {"byte_fallback": True, "vocab_size": 280},
        {"unk_id": 2, "bos_id": -1, "eos_id": 0, "control_symbols": "cat"},
    ],
    ids=str,
)
def test_it_cuts_as_the_package_does(options):
    model = sentencepiece_model(**options)
    lines = [*mixed_lines(500), b"", b"  ", b" the  cat ", "a▁ ▁cat▁".encode()]
    ids, splits = read_unigram(model).cut(*Strings.of(lines).spans)
    expected = sentencepiece.SentencePieceProcessor(model_proto=model).Encode(lines)
    assert [ids[start:end].tolist() for start, end in pairwise(splits)] == expected


@pytest.mark.parametrize(
    "options",
    [{"model_type": "bpe"}, {"user_defined_symbols": "at"}, {"treat_whitespace_as_suffix": True}],
    ids=str,
)
def test_other_kinds_are_left_to_the_package(options):
    assert read_unigram(sentencepiece_model(**options)) is None
