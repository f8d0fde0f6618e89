"""The part of `ops.text` that makes a model's inputs out of rows of tokens."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, TypeAlias

from graphdsl.building.hints import TensorLike
from graphdsl.building.operands import Operand
from graphdsl.building.python_numbers import whole_number
from graphdsl.groups.base import Group
from graphdsl.ops_defs.dtypes import INT32, INT64, STRING
from graphdsl.ops_defs.errors import InvalidArgumentError
from graphdsl.ops_defs.shapes import ShapeError
from graphdsl.tensor_ops.ops import TensorOps
from graphdsl.tensor_ops.string_rows import of_known_rank
from graphdsl.values.ragged import RaggedOperand
from graphdsl.values.ragged.rows import as_rows

Rows: TypeAlias = RaggedOperand[Any]
Segment: TypeAlias = RaggedOperand[Any] | Operand[Any] | TensorLike
Length: TypeAlias = Operand[Any] | int


class Packed(NamedTuple):
    """Matrices with several sequences in each row, and zeros after them.

    Attributes:
        ids: the tokens.
        segment_ids: the number, from 1, of each token's sequence within its row.
        positions: the place, from 0, of each token within its sequence.
    """

    ids: Operand[Any]
    segment_ids: Operand[Any]
    positions: Operand[Any]


def _batches(ops: TensorOps, segments: Sequence[Segment]) -> tuple[list[Rows], bool]:
    """The segments as batches, and whether they were vectors: single rows."""
    if not isinstance(segments, list | tuple) or not segments:
        raise InvalidArgumentError(f"segments must be a list of tensors, but is {segments!r:.80}")
    tensors = [of_known_rank(ops, each) for each in segments]
    ranks = [each.shape.rank for each in tensors]
    if set(ranks) not in ({1}, {2}):
        raise ShapeError(
            f"wanted only vectors or only batches of rows, found the ranks {ranks}; "
            "merge_dims(-2, -1) joins the pieces of all words of a row"
        )
    batches = [each[None] if ranks[0] == 1 else each for each in tensors]
    for each in batches:
        each.shape[:1].merge(batches[0].shape[:1], "the segments' numbers of rows")
    return [as_rows(ops, each) for each in batches], ranks[0] == 1


class Trimmer:
    """Cuts the matching rows of several segments to a total length."""

    def __init__(self, shorten: Callable[[list[Rows]], list[Rows]], ops: TensorOps) -> None:
        self._shorten, self._ops = shorten, ops

    def trim(self, segments: Sequence[Segment]) -> list[Any]:
        """The start of each row that fits. Segments are batches of rows, or all vectors."""
        with self._ops.scope.builder.transaction():
            rows, are_vectors = _batches(self._ops, segments)
            return [each.values if are_vectors else each for each in self._shorten(rows)]


class SequenceOps(Group):
    def round_robin_trimmer(self, max_seq_length: Length) -> Trimmer:
        """A trimmer whose segments take one token each in turn, until the length is used up."""
        ops = self._inner

        def shorten(segments: list[Rows]) -> list[Rows]:
            values, splits = [s.values for s in segments], [s.row_splits for s in segments]
            inputs = [ops.cast(max_seq_length, INT32), values, splits]
            trimmed = ops._add("TFText>RoundRobinTrim", inputs, {}).grouped_outputs()
            return [RaggedOperand(*pair) for pair in zip(*trimmed, strict=True)]

        return Trimmer(shorten, ops)

    def waterfall_trimmer(self, max_seq_length: Length) -> Trimmer:
        """A trimmer that gives each segment all it can before the next gets any."""
        ops = self._inner

        def shorten(segments: list[Rows]) -> list[Rows]:
            lengths = ops.stack([each.row_lengths() for each in segments])
            left = ops.cast(max_seq_length, INT64) - ops.math.cumsum(lengths, exclusive=True)
            kept = ops.math.minimum(lengths, ops.math.maximum(left, 0))
            return [
                _picked(ops, each.flat_values, each.row_starts(), kept[index])
                for index, each in enumerate(segments)
            ]

        return Trimmer(shorten, ops)

    def combine_segments(
        self,
        segments: Sequence[Segment],
        start_of_sequence_id: Operand[Any] | int,
        end_of_segment_id: Operand[Any] | int,
    ) -> tuple[Any, Any]:
        """Each row as BERT takes it, `[CLS] a [SEP] b [SEP]`, and each token's segment from 0."""
        return self._joined(segments, [start_of_sequence_id], [end_of_segment_id])

    def concatenate_segments(self, segments: Sequence[Segment]) -> tuple[Any, Any]:
        """The matching rows end to end, and each token's segment, from 0."""
        return self._joined(segments, [], [])

    def _joined(
        self, segments: Sequence[Segment], opening: list[Any], closing: list[Any]
    ) -> tuple[Any, Any]:
        ops = self._inner
        with self.scope.builder.transaction():
            rows, are_vectors = _batches(ops, segments)
            if not (dtype := rows[0].dtype).is_integer:
                raise InvalidArgumentError(f"segments must hold integer ids, but hold {dtype}")
            zeros = ops.zeros_like(rows[0].row_starts())
            # Each part is its values, its rows' starts and lengths, and its segment.
            first, last = (
                [(ops.cast(ops.reshape(mark, [1]), dtype), zeros, zeros + 1) for mark in marks]
                for marks in (opening, closing)
            )
            parts = [(*part, 0) for part in first]
            for index, each in enumerate(rows):
                own = each.flat_values, each.row_starts(), each.row_lengths()
                parts += [(*part, index) for part in (own, *last)]
            values, starts, lengths, numbers = map(list, zip(*parts, strict=True))
            sizes = ops.stack([ops.size(each, out_type=INT64) for each in values])
            flat_starts = ops.stack(starts, axis=1) + ops.math.cumsum(sizes, exclusive=True)
            flat_starts = ops.reshape(flat_starts, [-1])
            places = ops.ragged.range(
                flat_starts, flat_starts + ops.reshape(ops.stack(lengths, axis=1), [-1])
            )
            types = [ops.zeros_like(v) + number for v, number in zip(values, numbers, strict=True)]
            results: list[Any] = [
                ops.gather(ops.concat(each, 0), places.flat_values) for each in (values, types)
            ]
            if not are_vectors:
                results = [RaggedOperand(x, places.row_splits[:: len(parts)]) for x in results]
            return results[0], results[1]

    def pad_model_inputs(
        self, input: Segment, max_seq_length: Length, pad_value: Operand[Any] | TensorLike = 0
    ) -> tuple[Operand[Any], Operand[Any]]:
        """Rows cut or padded to one length, and a mask that is 1 at their tokens.

        A vector is one row. A ragged tensor's axes after the first count as one.
        """
        ops = self._inner
        with self.scope.builder.transaction():
            tensor = of_known_rank(ops, input)
            if isinstance(tensor, RaggedOperand):
                tensor = tensor.merge_dims(1, -1)
            [rows], is_vector = _batches(ops, [tensor])
            shape: Any = [None, max_seq_length]
            if isinstance(max_seq_length, Operand):
                shape = ops.stack([-1, ops.cast(max_seq_length, INT64)])
            padded = rows.to_tensor(pad_value, shape)
            dtype = INT32 if rows.dtype is STRING else rows.dtype
            ones = ops.fill(ops.shape(rows.flat_values), ops.cast(1, dtype))
            mask = rows.with_values(ones).to_tensor(shape=shape)
            return (padded[0], mask[0]) if is_vector else (padded, mask)

    def pack_sequences(self, sequences: Segment, length: int) -> Packed:
        """Packs a batch of sequences, in their order, into rows of `length` tokens.

        A sequence that does not fit in what is left of a row starts the next. One that is longer
        than a row is cut into several, so no token is lost.
        """
        ops = self._inner
        with self.scope.builder.transaction():
            length = whole_number(length, "length", 1)
            [rows], _ = _batches(ops, [sequences])
            starts = ops.ragged.range(rows.row_starts(), rows.row_limits(), length).flat_values
            splits = ops.concat([starts, rows.row_splits[-1:]], 0)
            firsts = _first_in_rows(ops, splits, length)
            numbers = ops.ragged.range(firsts[1:] - firsts[:-1]).flat_values + 1
            positions = ops.ragged.range(splits[1:] - splits[:-1])
            segment_ids = ops.gather(numbers, positions.value_rowids())
            counts = [ops.cast(each, INT32) for each in (segment_ids, positions.flat_values)]
            row_splits = ops.gather(splits, firsts)
            packed = [RaggedOperand(each, row_splits) for each in (rows.flat_values, *counts)]
            return Packed(*[each.to_tensor(shape=[None, length]) for each in packed])


def _picked(ops: TensorOps, values: Operand[Any], starts: Operand[Any], lengths: Any) -> Rows:
    places = ops.ragged.range(starts, starts + lengths)
    return places.with_values(ops.gather(values, places.flat_values))


def _first_in_rows(ops: TensorOps, splits: Operand[Any], length: int) -> Operand[Any]:
    """The number of the first sequence in each packed row, and then that of the sequences."""
    count = ops.size(splits, out_type=INT64) - 1
    # For a row that starts with each sequence, the one that starts the next row.
    following = ops.math.upper_bound(splits[None], splits[None] + length, out_type=INT64)[0] - 1
    # Each round doubles both the rows that are known and the rows that `ahead` skips.
    firsts, _ = ops.while_loop(
        lambda firsts, _: firsts[-1] < count,
        lambda firsts, ahead: (
            ops.concat([firsts, ops.gather(ahead, firsts)], 0),
            ops.gather(ahead, ahead),
        ),
        (ops.constant([0], INT64), following),
        shape_invariants=([None], [None]),
    )
    result: Operand[Any] = firsts[: ops.math.argmax(firsts, 0) + 1]
    return result
