"""`ops.text`."""

from __future__ import annotations

import os
from typing import Any, TypeAlias

from graphdsl.building.hints import Text
from graphdsl.executor.formats.tokenizers.sentencepiece import read_model
from graphdsl.generated.groups import TextBuilders
from graphdsl.groups.lookup import LookupOps
from graphdsl.groups.sequences import SequenceOps
from graphdsl.ops_defs.dtypes import INT32, INT64, STRING, DType
from graphdsl.ops_defs.errors import InvalidArgumentError
from graphdsl.ops_defs.filesystem.names import user_path
from graphdsl.resources.tables import Table
from graphdsl.resources.tokenizers import (
    BasicTokenizer,
    BertTokenizer,
    RegexTokenizer,
    SentencepieceTokenizer,
    Tokens,
    UnicodeScriptTokenizer,
    WhitespaceTokenizer,
    WordpieceTokenizer,
)
from graphdsl.tensor_ops.string_rows import AnyText, of_known_rank, row_per_row
from graphdsl.values.ragged import RaggedOperand
from graphdsl.values.ragged.broadcasting import entrywise

Vocab: TypeAlias = Table[Any, Any] | Text | os.PathLike[str]


class TextOps(TextBuilders, SequenceOps):
    """Tokenizers, and what leads from their tokens to a model's inputs, as in tensorflow-text."""

    def _each(self, op: str, input: AnyText, **attrs: Any) -> Any:
        return entrywise(self.scope, lambda flat: self._add(op, [flat], attrs).output, [input])

    def case_fold_utf8(self, input: AnyText) -> Any:
        """Each string in Unicode's form for comparing without case: NFKC_Casefold."""
        return self._each("CaseFoldUTF8", input)

    def normalize_utf8(self, input: AnyText, normalization_form: Text = "NFKC") -> Any:
        """Each string in the normal form NFC, NFD, NFKC or NFKD."""
        return self._each("NormalizeUTF8", input, normalization_form=normalization_form)

    def regex_split(
        self, input: AnyText, delim_regex_pattern: Text, keep_delim_regex_pattern: Text = ""
    ) -> Any:
        """The parts of each string between the matches of an RE2 pattern, but for empty ones.

        A delimiter that `keep_delim_regex_pattern` matches whole is a part too.
        """
        patterns = delim_regex_pattern, keep_delim_regex_pattern
        return self.regex_split_with_offsets(input, *patterns).tokens

    def regex_split_with_offsets(
        self, input: AnyText, delim_regex_pattern: Text, keep_delim_regex_pattern: Text = ""
    ) -> Tokens:
        """`regex_split`, and the bytes at which the parts start and end."""
        splitter = RegexTokenizer(self.scope, delim_regex_pattern, keep_delim_regex_pattern)
        return splitter.tokenize_with_offsets(input)

    def ngrams(self, data: AnyText, width: int, *, string_separator: Text = " ") -> Any:
        """Joins each `width` neighbouring strings along the last axis."""
        attrs = {"width": width, "axis": -1, "string_separator": string_separator}

        def joined(values: Any, *splits: Any) -> Any:
            return self._add("TFText>NgramsStringJoin", [values, list(splits)], attrs).outputs

        with self.scope.builder.transaction():
            words = of_known_rank(self._inner, data, STRING)
            if not isinstance(words, RaggedOperand):
                return joined(words)[0]
            return row_per_row(
                self._inner,
                words,
                lambda x: RaggedOperand(*joined(x.values, x.row_splits)),
            )

    # ---- Tokenizers

    def whitespace_tokenizer(self) -> WhitespaceTokenizer:
        """A tokenizer that cuts at Unicode's whitespace."""
        return WhitespaceTokenizer(self.scope)

    def unicode_script_tokenizer(self, keep_whitespace: bool = False) -> UnicodeScriptTokenizer:
        """A tokenizer that cuts where the script changes, as between a word and punctuation."""
        return UnicodeScriptTokenizer(self.scope, keep_whitespace)

    def basic_tokenizer(
        self,
        lower_case: bool = False,
        keep_whitespace: bool = False,
        normalization_form: Text | None = None,
        preserve_unused_token: bool = False,
    ) -> BasicTokenizer:
        """The tokenizer that gives BERT its words. The arguments are those of `bert_tokenizer`."""
        with self.scope.builder.transaction():
            how = lower_case, keep_whitespace, normalization_form, preserve_unused_token
            return BasicTokenizer(self.scope, *how)

    def wordpiece_tokenizer(
        self,
        vocab_lookup_table: Vocab,
        suffix_indicator: Text = "##",
        max_bytes_per_word: int = 100,
        max_chars_per_token: int | None = None,
        token_out_type: DType[Any] = INT64,
        unknown_token: Text | None = "[UNK]",
        split_unknown_characters: bool = False,
    ) -> WordpieceTokenizer:
        """A tokenizer that cuts words into the longest pieces that a vocabulary has.

        Args:
            vocab_lookup_table: a table from strings to int64, or the path of a file with a piece
                on each line, which is read as `ops.lookup.vocabulary` reads it.
            suffix_indicator: what the vocabulary puts before a piece that continues a word.
            token_out_type: int64 or int32 for ids, string for the pieces themselves.
            unknown_token: stands for a word that is too long or cannot be cut. With None the
                word stays as it is.
            split_unknown_characters: whether only the character at fault is unknown.
        """
        attrs = {
            "suffix_indicator": suffix_indicator,
            "max_bytes_per_word": max_bytes_per_word,
            "max_chars_per_token": max_chars_per_token or 0,
            "use_unknown_token": bool(unknown_token),
            "unknown_token": unknown_token or "[UNK]",
            "split_unknown_characters": split_unknown_characters,
        }
        with self.scope.builder.transaction():
            table = self._table(vocab_lookup_table)
            return WordpieceTokenizer(self.scope, table, token_out_type, attrs)

    def _table(self, vocab: Vocab) -> Table[Any, Any]:
        if isinstance(vocab, str | bytes | os.PathLike):
            return LookupOps(self.scope).vocabulary(vocab, oov_buckets=1)
        if not isinstance(vocab, Table) or (vocab.key_dtype, vocab.value_dtype) != (STRING, INT64):
            raise InvalidArgumentError(
                f"vocab_lookup_table must be a path, or a table from string to int64, but is "
                f"{vocab!r:.80}; ops.lookup.static_table makes one of a list"
            )
        return vocab

    def bert_tokenizer(
        self,
        vocab_lookup_table: Vocab,
        suffix_indicator: Text = "##",
        max_bytes_per_word: int = 100,
        max_chars_per_token: int | None = None,
        token_out_type: DType[Any] = INT64,
        unknown_token: Text | None = "[UNK]",
        split_unknown_characters: bool = False,
        lower_case: bool = False,
        keep_whitespace: bool = False,
        normalization_form: Text | None = None,
        preserve_unused_token: bool = False,
    ) -> BertTokenizer:
        """A tokenizer that cuts text into words, and those as `wordpiece_tokenizer` does.

        Its results have an axis of words and one of pieces; `merge_dims(-2, -1)` joins them.

        Args:
            lower_case: whether to fold case and strip accents, as an uncased model needs.
            keep_whitespace: whether runs of whitespace are words.
            normalization_form: as for `normalize_utf8`.
            preserve_unused_token: whether `[unused1]` and its like stay one word.
        """
        with self.scope.builder.transaction():
            words = self.basic_tokenizer(
                lower_case, keep_whitespace, normalization_form, preserve_unused_token
            )
            sizes = max_bytes_per_word, max_chars_per_token
            unknowns = unknown_token, split_unknown_characters
            pieces = self.wordpiece_tokenizer(
                vocab_lookup_table, suffix_indicator, *sizes, token_out_type, *unknowns
            )
            return BertTokenizer(words, pieces)

    def sentencepiece_tokenizer(
        self,
        model: bytes | str | os.PathLike[str],
        out_type: DType[Any] = INT32,
        nbest_size: int = 0,
        alpha: float = 1.0,
        reverse: bool = False,
        add_bos: bool = False,
        add_eos: bool = False,
        return_nbest: bool = False,
    ) -> SentencepieceTokenizer:
        """A tokenizer by a SentencePiece model, which the graph holds. It needs the extra `text`.

        Args:
            model: the path of a file such as `spiece.model`, or its bytes.
            out_type: int32 for ids, string for pieces.
            nbest_size: other than 0 and 1, it samples one of that many best cuts, or with -1 of
                all, sharpened by `alpha`. No seed can repeat those draws.
            add_bos: whether to start each row with the model's mark for that; `add_eos` ends it.
            return_nbest: whether each of the `nbest_size` best cuts is a row of the result.
        """
        with self.scope.builder.transaction():
            if not isinstance(model, bytes):
                model = os.fsdecode(user_path(model, "a model's path or its bytes"))
            serialized = read_model(model, add_bos, add_eos)
            top = self._ops.with_init_scope().scope.for_inputs()
            named = type(self)(top.with_name(self.scope.op_name or "sentencepiece"))
            handle = named._add("SentencepieceOp", [], {"model": serialized}).output
            attrs = {"out_type": out_type, "return_nbest": return_nbest}
            marks = add_bos, add_eos, reverse
            return SentencepieceTokenizer(self.scope, handle, attrs, (nbest_size, alpha), marks)
