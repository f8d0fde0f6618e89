"""Tokenizes with a SentencePiece model, through the package of that name."""

from __future__ import annotations

from functools import partial
from itertools import chain, pairwise
from typing import Any

import numpy as np

from graphdsl.executor.blocks.rules import Batched
from graphdsl.executor.formats.tokenizers.sentencepiece import Model, explaining
from graphdsl.executor.kernels.strings.rows import Output, by_row, by_string, checked_splits
from graphdsl.executor.plan.runtime import Runtime
from graphdsl.executor.registry import Kernel, block_rule, kernel, kernel_factory
from graphdsl.executor.resources import resource_key
from graphdsl.ops_defs import errors
from graphdsl.ops_defs.dtypes import STRING, DType
from graphdsl.ops_defs.families.strings.sentencepiece import check_nbest
from graphdsl.ops_defs.ir import Site
from graphdsl.ops_defs.rows import splits_of
from graphdsl.ops_defs.shapes import Shape
from graphdsl.ops_defs.strings import Strings
from graphdsl.ops_defs.tensors import Array, Tensor, expect, scalar, to_bytes

# The package starts a thread for each call on a list. That pays from about this many bytes on.
_BYTES_FOR_A_THREAD = 2048


def _model(handle: Tensor) -> Model:
    return expect(handle, Model, "sp_handle")


@kernel_factory("SentencepieceOp")
def sentencepiece_model(
    *,
    site: Site,
    runtime: Runtime,
    model: bytes,
    container: bytes,
    shared_name: bytes,
    use_node_name_sharing: bool,
) -> Kernel:
    key = resource_key(site, container, shared_name, use_node_name_sharing)
    return lambda: runtime.resources.get_or_create(key, Model, lambda: Model(model))


def _expect_tokens(of_a_letter: list[Any], size: int) -> None:
    """Where a model cannot do what is asked, the package may give nothing and no error."""
    if not of_a_letter:
        raise errors.InternalError(
            f"the model cannot give or sample the {size} best cuts; that needs a unigram model, "
            "and for sampling an nbest_size of at most 512"
        )


def _cuts(model: Model, input: Strings, kind: Any, size: int, alpha: float) -> list[Any]:
    """One cut of each string."""
    encode, items = model.processor.Encode, input.items()
    if size not in (0, 1):
        sample = partial(encode, out_type=kind, enable_sampling=True, nbest_size=size, alpha=alpha)
        _expect_tokens(sample("a"), size)
        sampled: list[Any] = sample(items)
        return sampled
    if input.nbytes < _BYTES_FOR_A_THREAD:
        return [encode(item, out_type=kind) for item in items]
    rows: list[Any] = encode(items, out_type=kind)
    return rows


def _best_cuts(model: Model, input: Strings, kind: Any, size: int) -> list[Any]:
    """The `size` best cuts of each string."""
    check_nbest(size)
    _expect_tokens(model.processor.NBestEncode("a", nbest_size=size), size)
    best = model.processor.NBestEncode(input.items(), nbest_size=size, out_type=kind)
    return list(chain.from_iterable(best))


def _marked(ids: Array, splits: Array, before: list[int], after: list[int]) -> tuple[Array, Array]:
    """The ids as int32, with the marks round each row."""
    if marks := before + after:
        places = np.stack([splits[:-1]] * len(before) + [splits[1:]] * len(after), 1)
        ids = np.insert(ids, places.ravel(), np.tile(marks, len(places)))
    return ids.astype(np.int32), splits + len(marks) * np.arange(len(splits))


@kernel("SentencepieceTokenizeOp")
def tokenize(
    handle: Tensor,
    input: Strings,
    nbest_size: Array,
    alpha: Array,
    add_bos: Array,
    add_eos: Array,
    reverse: Array,
    *,
    out_type: DType[Any],
    Tsplits: DType[Any],
    return_nbest: bool,
) -> tuple[Tensor, Array]:
    model, size = _model(handle), scalar(nbest_size, "nbest_size")
    Shape(input.shape).with_rank(1, "input")
    before, after = model.marks(scalar(add_bos, "add_bos"), scalar(add_eos, "add_eos"))
    values: Tensor
    if out_type is not STRING and size in (0, 1) and not return_nbest and model.unigram:
        values, splits = _marked(*model.unigram.cut(*input.spans), before, after)
    else:
        kind = str if out_type is STRING else int
        with explaining("the model cannot cut the text that way"):
            if return_nbest:
                rows = _best_cuts(model, input, kind, size)
            else:
                rows = _cuts(model, input, kind, size, scalar(alpha, "alpha"))
        splits = splits_of(np.fromiter(map(len, rows), np.int64, len(rows)))
        if out_type is STRING:
            first, last = model.pieces(before), model.pieces(after)
            values = Strings.of([to_bytes(each) for row in rows for each in (*first, *row, *last)])
            splits = splits + len(before + after) * np.arange(len(splits))
        else:
            ids = np.fromiter(chain.from_iterable(rows), np.int32, splits[-1])
            values, splits = _marked(ids, splits, before, after)
    if scalar(reverse, "reverse"):
        mirrors = (splits[:-1] + splits[1:] - 1).repeat(np.diff(splits))
        values = values[mirrors - np.arange(len(values))]
    return values, splits.astype(Tsplits.numpy, copy=False)


_by_string = by_string(Output.VALUES, Output.SPLITS, position=1)


@block_rule("SentencepieceTokenizeOp")
def _tokenize_on_block(run: Kernel, *inputs: Batched, return_nbest: bool) -> Any:
    return None if return_nbest else _by_string(run, *inputs)


@kernel("SentencepieceDetokenizeOp")
def detokenize(
    handle: Tensor, tokens: Tensor, splits: Array, add_bos: Array, add_eos: Array, reverse: Array
) -> Strings:
    model = _model(handle)
    model.marks(scalar(add_bos, "add_bos"), scalar(add_eos, "add_eos"))  # they have no text
    if splits.size and splits.max() > tokens.size:
        raise errors.OutOfRangeError(f"input_splits reach past the {tokens.size} values")
    bounds = pairwise(checked_splits(tokens, splits, "input_splits").tolist())
    if isinstance(tokens, Strings):
        listed = [piece.decode(errors="replace") for piece in tokens.items()]
    else:
        model.check_ids(tokens)
        listed = tokens.tolist()
    step = -1 if scalar(reverse, "reverse") else 1
    rows = [listed[start:end][::step] for start, end in bounds]
    with explaining("the model cannot join these tokens"):
        return Strings.of([to_bytes(model.processor.Decode(row)) for row in rows])


block_rule("SentencepieceDetokenizeOp")(by_row(position=1))


@kernel("SentencepieceVocabSizeOp")
def vocab_size(handle: Tensor) -> np.int32:
    return np.int32(_model(handle).piece_count)


@kernel("SentencepieceStringToIdOp")
def string_to_id(handle: Tensor, pieces: Strings) -> Array:
    id_of = _model(handle).processor.PieceToId
    return np.array(list(map(id_of, pieces.items())), np.int32).reshape(pieces.shape)


@kernel("SentencepieceIdToStringOp")
def id_to_string(handle: Tensor, ids: Array) -> Strings:
    model = _model(handle)
    model.check_ids(ids)
    distinct, places = np.unique(ids.ravel(), return_inverse=True)
    return Strings.of(model.pieces(distinct.tolist()))[places].reshape(ids.shape)
