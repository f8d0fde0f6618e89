"""Tokenizers as objects: what `ops.text.bert_tokenizer` and its relatives give."""

from __future__ import annotations

import re
from abc import ABC, abstractmethod
from typing import Any, NamedTuple

import numpy as np

from graphdsl.building.hints import Text
from graphdsl.building.operands import Operand
from graphdsl.building.scope import Scope
from graphdsl.executor.kernels.strings import characters
from graphdsl.ops_defs.dtypes import INT32, INT64, STRING, DType, TString
from graphdsl.ops_defs.errors import InvalidArgumentError
from graphdsl.ops_defs.families.strings.splitters import PAST_NUL_ATTR
from graphdsl.ops_defs.tensors import to_bytes
from graphdsl.resources.tables import Table
from graphdsl.tensor_ops.ops import TensorOps
from graphdsl.tensor_ops.string_rows import AnyText, entry_per_row, of_known_rank, rows_per_string
from graphdsl.values.ragged import RaggedOperand
from graphdsl.values.ragged.rows import splits_of

# What BERT makes a word of by itself: ASCII symbols, punctuation and Chinese characters.
_STANDS_ALONE = (
    r"[!-/:-@\[-`{-~\p{P}\x{3400}-\x{4DBF}\x{4E00}-\x{9FFF}\x{F900}-\x{FAFF}"
    r"\x{20000}-\x{2A6DF}\x{2A700}-\x{2CEAF}\x{2F800}-\x{2FA1F}]"
)


class Tokens(NamedTuple):
    """Tokens, and the bytes at which each starts and ends in its string."""

    tokens: Any
    starts: Any
    ends: Any


class Tokenizer(ABC):
    """Cuts strings of a dense or ragged tensor into tokens, which make one more axis.

    A scalar gives a vector, and any other tensor a ragged one. Each method adds ops.
    """

    def __init__(self, scope: Scope) -> None:
        self._ops = TensorOps(scope.for_inputs())

    @abstractmethod
    def _rows(self, vector: Operand[TString]) -> list[RaggedOperand[Any]]:
        """The tokens of each string, then any offsets."""

    def _results(self, input: AnyText) -> list[Any]:
        with self._ops.scope.builder.transaction():
            return rows_per_string(self._ops, input, self._rows)

    def _outputs(self, op: str, *inputs: Any, **attrs: Any) -> list[Operand[Any]]:
        return list(self._ops._add(op, inputs, attrs).outputs)

    def tokenize(self, input: AnyText) -> Any:
        """The tokens of each string."""
        return self._results(input)[0]


class TokenizerWithOffsets(Tokenizer):
    def tokenize_with_offsets(self, input: AnyText) -> Tokens:
        """The tokens of each string, and the bytes at which they start and end."""
        return Tokens(*self._results(input))


class RegexTokenizer(TokenizerWithOffsets):
    """Cuts at the matches of a pattern, and keeps those that a second pattern matches."""

    def __init__(self, scope: Scope, delimiter: Text, kept: Text) -> None:
        super().__init__(scope)
        self._patterns = [b"(%s)" % to_bytes(each) for each in (delimiter, kept)]

    def _rows(self, vector: Operand[TString]) -> list[RaggedOperand[Any]]:
        attrs = {PAST_NUL_ATTR: True}
        *flat, splits = self._outputs("RegexSplitWithOffsets", vector, *self._patterns, **attrs)
        return [RaggedOperand(each, splits) for each in flat]


class WhitespaceTokenizer(TokenizerWithOffsets):
    """Cuts at Unicode's whitespace."""

    def _rows(self, vector: Operand[TString]) -> list[RaggedOperand[Any]]:
        is_space = np.trim_zeros(characters.kinds() == characters.SPACE, "b")
        spaces = [chr(code).encode() for code in np.flatnonzero(is_space)]
        # The op would leave part of a wide space on the token before it.
        for size in 2, 3:
            pattern = b"[%s]" % b"".join(each for each in spaces if len(each) == size)
            vector = self._ops.strings.regex_replace(vector, pattern, " " * size)
        config = np.packbits(is_space, bitorder="little").tobytes()
        op = "TFText>WhitespaceTokenizeWithOffsetsV2"
        tokens, splits, *offsets = self._outputs(op, vector, config)
        flat = [tokens, *(self._ops.cast(each, INT64) for each in offsets)]
        return [RaggedOperand(each, splits) for each in flat]


class UnicodeScriptTokenizer(TokenizerWithOffsets):
    """Cuts where the script changes. Spaces, digits and punctuation share one script."""

    def __init__(self, scope: Scope, keep_whitespace: bool) -> None:
        super().__init__(scope)
        self._keep_whitespace = keep_whitespace

    def _rows(self, vector: Operand[TString]) -> list[RaggedOperand[Any]]:
        ops = self._ops
        codes, offsets = ops.strings.unicode_decode_with_offsets(vector)
        values, inner, starts, ends, splits = self._outputs(
            "UnicodeScriptTokenizeWithOffsets",
            codes.values,
            codes.row_splits,
            keep_whitespace=self._keep_whitespace,
        )
        tokens = RaggedOperand(ops.strings.unicode_encode(RaggedOperand(values, inner)), splits)
        # With the strings laid end to end, a character ends where the next starts.
        origins = splits_of(ops, ops.cast(ops.strings.length(vector), INT64))
        places = offsets.values + ops.gather(origins, offsets.value_rowids())
        places, rows = ops.concat([places, origins[-1:]], 0), tokens.value_rowids()
        firsts, own_origins = ops.gather(codes.row_splits, rows), ops.gather(origins, rows)
        in_bytes = [ops.gather(places, firsts + each) - own_origins for each in (starts, ends)]
        return [tokens, *map(tokens.with_values, in_bytes)]


class BasicTokenizer(RegexTokenizer):
    """BERT's first step: it cleans the text, and cuts at whitespace and around punctuation.

    Offsets count the bytes of the cleaned text.
    """

    def __init__(
        self,
        scope: Scope,
        lower_case: bool,
        keep_whitespace: bool,
        normalization_form: Text | None,
        preserve_unused_token: bool,
    ) -> None:
        if lower_case and normalization_form not in (None, "NFD", b"NFD"):
            raise InvalidArgumentError(
                f"lower_case strips accents in the form NFD, but normalization_form is "
                f"{normalization_form!r:.40}; leave it out"
            )
        kept = rf"\[unused\d+\]|{_STANDS_ALONE}" if preserve_unused_token else _STANDS_ALONE
        delimiter = rf"{kept}|\s+"
        super().__init__(scope, delimiter, delimiter if keep_whitespace else kept)
        self._lower_case = lower_case
        self._form = "NFD" if lower_case else normalization_form

    def _rows(self, vector: Operand[TString]) -> list[RaggedOperand[Any]]:
        replace = self._ops.strings.regex_replace
        if self._lower_case:
            [vector] = self._outputs("CaseFoldUTF8", vector)
        if self._form is not None:
            [vector] = self._outputs("NormalizeUTF8", vector, normalization_form=self._form)
        if self._lower_case:
            vector = replace(vector, r"\p{Mn}", "")
        return super()._rows(replace(vector, r"[\p{Cc}\p{Cf}]", " "))


class WordpieceTokenizer(TokenizerWithOffsets):
    """Cuts each word into the longest pieces that a vocabulary has.

    Attributes:
        vocabulary: the table from pieces to ids, which also gives those of `[CLS]` and `[SEP]`.
    """

    def __init__(
        self,
        scope: Scope,
        vocabulary: Table[Any, Any],
        out_type: DType[Any],
        attrs: dict[str, Any],
    ) -> None:
        super().__init__(scope)
        if out_type not in (INT32, INT64, STRING):
            raise InvalidArgumentError(
                f"token_out_type must be int32, int64 or string, but is {out_type!r:.40}"
            )
        self.vocabulary = vocabulary
        self._out_type, self._attrs = out_type, attrs

    def _rows(self, vector: Operand[TString]) -> list[RaggedOperand[Any]]:
        pieces, splits, *offsets = self._outputs(
            "WordpieceTokenizeWithOffsets",
            vector,
            self.vocabulary.handle,
            output_row_partition_type="row_splits",
            **self._attrs,
        )
        if self._out_type is not STRING:
            pieces = self._ops.cast(self.vocabulary.lookup(pieces), self._out_type)
        return [RaggedOperand(each, splits) for each in (pieces, *offsets)]

    def vocab_size(self) -> Operand[Any]:
        """The number of ids. With a file, the last is for pieces that the file lacks."""
        return self.vocabulary.size()

    def detokenize(self, token_ids: Any) -> Any:
        """The words that the ids along the last axis spell. An id past the table's is unknown."""
        ops = self._ops

        def joined(rows: RaggedOperand[Any]) -> Operand[TString]:
            keys, ids = self.vocabulary.export()
            count = ops.math.reduce_max(ids) + 1
            by_id = ops.strings.unsorted_segment_join(keys, ids, count)
            by_id = ops.concat([by_id, [self._attrs["unknown_token"]]], 0)
            pieces = ops.gather(by_id, ops.math.minimum(ops.cast(rows.flat_values, INT64), count))
            text = ops.strings.unsorted_segment_join(
                pieces, rows.value_rowids(), rows.nrows(), separator=" "
            )
            indicator = re.escape(b" " + to_bytes(self._attrs["suffix_indicator"]))
            return ops.strings.regex_replace(text, indicator, "")

        with ops.scope.builder.transaction():
            return ops.strings.split(entry_per_row(ops, token_ids, joined))


class BertTokenizer(WordpieceTokenizer):
    """Cuts text into words, and those into pieces: two more axes.

    Offsets count the bytes of the cleaned text.
    """

    def __init__(self, words: BasicTokenizer, pieces: WordpieceTokenizer) -> None:
        super().__init__(pieces._ops.scope, pieces.vocabulary, pieces._out_type, pieces._attrs)
        self._words = words

    def _rows(self, vector: Operand[TString]) -> list[RaggedOperand[Any]]:
        words, word_starts, _ = self._words._rows(vector)
        pieces, starts, ends = super()._rows(words.flat_values)
        origins = self._ops.gather(word_starts.flat_values, pieces.value_rowids())
        offsets = [each.with_values(each.flat_values + origins) for each in (starts, ends)]
        return [words.with_values(each) for each in (pieces, *offsets)]


class SentencepieceTokenizer(Tokenizer):
    """Cuts whole strings by a SentencePiece model."""

    def __init__(
        self,
        scope: Scope,
        handle: Operand[Any],
        attrs: dict[str, Any],
        sampling: tuple[int, float],
        marks: tuple[bool, bool, bool],
    ) -> None:
        super().__init__(scope)
        self._handle, self._attrs, self._sampling, self._marks = handle, attrs, sampling, marks

    def _rows(self, vector: Operand[TString]) -> list[RaggedOperand[Any]]:
        inputs = self._handle, vector, *self._sampling, *self._marks
        values, splits = self._outputs("SentencepieceTokenizeOp", *inputs, **self._attrs)
        return [RaggedOperand(values, splits)]

    def _int32(self, tokens: Operand[Any]) -> Operand[Any]:
        if tokens.dtype is not INT64:
            return tokens
        # An id that int32 cannot hold stays out of range.
        return self._ops.cast(self._ops.math.clip_by_value(tokens, -1, (1 << 31) - 1), INT32)

    def detokenize(self, input: Any) -> Any:
        """The text that the ids or pieces along the last axis spell."""

        def joined(rows: RaggedOperand[Any]) -> Operand[TString]:
            inputs = self._handle, self._int32(rows.flat_values), rows.row_splits, *self._marks
            return self._outputs("SentencepieceDetokenizeOp", *inputs)[0]

        with self._ops.scope.builder.transaction():
            return entry_per_row(self._ops, input, joined)

    def vocab_size(self) -> Operand[Any]:
        """The number of pieces."""
        return self._outputs("SentencepieceVocabSizeOp", self._handle)[0]

    def string_to_id(self, input: AnyText) -> Any:
        """The id of each piece, which for a piece that the model lacks is the unknown one."""
        return self._each("SentencepieceStringToIdOp", input)

    def id_to_string(self, input: Any) -> Any:
        """The piece of each id."""
        return self._each("SentencepieceIdToStringOp", input)

    def _each(self, op: str, input: Any) -> Any:
        ops = self._ops
        with ops.scope.builder.transaction():
            tensor = of_known_rank(ops, input)
            if isinstance(tensor, RaggedOperand):
                return tensor.with_flat_values(self._each(op, tensor.flat_values))
            [flat] = self._outputs(op, self._handle, self._int32(ops.reshape(tensor, [-1])))
            return ops.reshape(flat, ops.shape(tensor))
