"""The part of `ops.strings` for characters, n-grams and templates."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from graphdsl.building.hints import IntLike, TensorLike, Text
from graphdsl.building.operands import Operand
from graphdsl.dense_ops.ops import DenseGroup
from graphdsl.generated.groups import StringsBuilders
from graphdsl.ops_defs.dtypes import INT32, INT64, STRING, TString
from graphdsl.ops_defs.errors import InvalidArgumentError
from graphdsl.ops_defs.shapes import Shape
from graphdsl.tensor_ops.string_rows import (
    AnyText,
    entry_per_row,
    of_known_rank,
    row_per_row,
    rows_per_string,
)
from graphdsl.values.ragged import RaggedOperand
from graphdsl.values.ragged.rows import splits_of


class UnicodeOps(StringsBuilders, DenseGroup):
    """Where a string becomes a row, a scalar gives a vector and any other tensor a ragged one."""

    def _decoded(
        self, op: str, vector: Operand[TString], encoding: Text, errors: Text, *others: Any
    ) -> list[RaggedOperand[Any]]:
        names = "input_encoding", "errors", "replacement_char", "replace_control_characters"
        attrs = dict(zip(names, (encoding, errors, *others), strict=False))
        splits, *flat = self._add(op, [vector], attrs).outputs
        return [RaggedOperand(values, splits) for values in flat]

    def unicode_decode(
        self,
        input: AnyText,
        input_encoding: Text = "UTF-8",
        errors: Text = "replace",
        replacement_char: int = 0xFFFD,
        replace_control_characters: bool = False,
    ) -> Any:
        """The int32 code points of each string.

        Args:
            errors: a malformed character becomes `replacement_char` with `replace`, is dropped
                with `ignore`, and is an error with `strict`.
            replace_control_characters: whether to replace or drop those below 0x20 too.
        """
        how = input_encoding, errors, replacement_char, replace_control_characters
        with self.scope.builder.transaction():
            return rows_per_string(
                self._inner, input, lambda vector: self._decoded("UnicodeDecode", vector, *how)
            )[0]

    def unicode_decode_with_offsets(
        self,
        input: AnyText,
        input_encoding: Text = "UTF-8",
        errors: Text = "replace",
        replacement_char: int = 0xFFFD,
        replace_control_characters: bool = False,
    ) -> tuple[Any, Any]:
        """`unicode_decode`, and the byte at which each character starts."""
        how = input_encoding, errors, replacement_char, replace_control_characters
        with self.scope.builder.transaction():
            codes, offsets = rows_per_string(
                self._inner,
                input,
                lambda vector: self._decoded("UnicodeDecodeWithOffsets", vector, *how),
            )
            return codes, offsets

    def unicode_encode(
        self,
        input: Operand[Any] | RaggedOperand[Any] | IntLike,
        output_encoding: Text = "UTF-8",
        errors: Text = "replace",
        replacement_char: int = 0xFFFD,
    ) -> Any:
        """A string for each row of int32 code points, in UTF-8, UTF-16-BE or UTF-32-BE."""
        attrs = {
            "output_encoding": output_encoding,
            "errors": errors,
            "replacement_char": replacement_char,
        }
        with self.scope.builder.transaction():
            return entry_per_row(
                self._inner,
                of_known_rank(self._inner, input, INT32),
                lambda rows: (
                    self._add("UnicodeEncode", [rows.values, rows.row_splits], attrs).output
                ),
            )

    def unicode_split(
        self,
        input: AnyText,
        input_encoding: Text = "UTF-8",
        errors: Text = "replace",
        replacement_char: int = 0xFFFD,
    ) -> Any:
        """The characters of each string, each as a string in the same encoding."""
        with self.scope.builder.transaction():
            inner = UnicodeOps(self._inner.scope)
            codes = inner.unicode_decode(input, input_encoding, errors, replacement_char)
            return self._spelled(codes, input_encoding)

    def unicode_split_with_offsets(
        self,
        input: AnyText,
        input_encoding: Text = "UTF-8",
        errors: Text = "replace",
        replacement_char: int = 0xFFFD,
    ) -> tuple[Any, Any]:
        """`unicode_split`, and the byte at which each character starts."""
        with self.scope.builder.transaction():
            decode = UnicodeOps(self._inner.scope).unicode_decode_with_offsets
            codes, offsets = decode(input, input_encoding, errors, replacement_char)
            return self._spelled(codes, input_encoding), offsets

    def _spelled(self, codes: Any, encoding: Text) -> Any:
        if isinstance(codes, RaggedOperand):
            return codes.with_flat_values(self._spelled(codes.flat_values, encoding))
        ops = self._inner
        splits = ops.range(0, ops.size(codes, out_type=INT64) + 1, 1)
        return self.unicode_encode(RaggedOperand(codes, splits), encoding)

    def bytes_split(self, input: AnyText) -> Any:
        """The bytes of each string, each as a string."""
        ops = self._inner

        def rows(vector: Operand[TString]) -> list[RaggedOperand[Any]]:
            pieces = self._add("StringSplit", [vector, ""], {}).outputs[1]
            lengths = ops.cast(ops.strings.string_length(vector), INT64)
            return [RaggedOperand(pieces, splits_of(ops, lengths))]

        with self.scope.builder.transaction():
            return rows_per_string(ops, input, rows)[0]

    def ngrams(
        self,
        data: AnyText,
        ngram_width: int | Sequence[int],
        separator: Text = " ",
        pad_values: Text | tuple[Text, Text] | None = None,
        padding_width: int | None = None,
        preserve_short_sequences: bool = False,
    ) -> Any:
        """The n-grams along the last axis, of each width in turn. A dense tensor gives a dense one.

        Args:
            pad_values: a string to put at both ends of a row, or one for each end.
            padding_width: how many of those; by default one less than the width.
            preserve_short_sequences: whether to join whole a row that is too short for an n-gram.
        """
        widths = list(ngram_width) if isinstance(ngram_width, Sequence) else [ngram_width]
        is_pair = isinstance(pad_values, tuple | list)
        pads: Any = pad_values if is_pair else [pad_values or ""] * 2
        pad_width = 0 if pad_values is None else padding_width or -1

        def build(rows: RaggedOperand[Any]) -> RaggedOperand[Any]:
            left, right = pads
            how = separator, widths, left, right, pad_width, preserve_short_sequences
            return RaggedOperand(*self.string_ngrams(rows.flat_values, rows.row_splits, *how))

        with self.scope.builder.transaction():
            if len(pads) != 2:
                raise InvalidArgumentError(f"pad_values must be a string or a pair: {pads!r:.80}")
            if padding_width is not None and (pad_values is None or padding_width < 1):
                raise InvalidArgumentError(
                    f"padding_width must be above 0 and needs pad_values, but is {padding_width}"
                )
            words = of_known_rank(self._inner, data, STRING)
            grams = row_per_row(self._inner, words, build)
            if isinstance(words, RaggedOperand) or not isinstance(grams, RaggedOperand):
                return grams
            return grams.to_tensor(shape=words.shape[:-1] + Shape([None]))

    def format(
        self,
        template: Text,
        inputs: Operand[Any] | Sequence[Operand[Any] | TensorLike],
        placeholder: Text = "{}",
        summarize: int = 3,
    ) -> Operand[TString]:
        """The template with a dense tensor in place of each placeholder; strings are quoted.

        A tensor shows its first and last `summarize` entries on each axis, or with -1 all.
        """
        listed: Any = inputs if isinstance(inputs, list | tuple) else [inputs]
        return self.string_format(
            listed, template=template, placeholder=placeholder, summarize=summarize
        )
