"""tensorflow-text's ops on a SentencePiece model. They run with the extra `text`."""

from __future__ import annotations

from typing import ClassVar

import attrs

from graphdsl.ops_defs.attributes import Bool, String, Type
from graphdsl.ops_defs.context import RuleContext
from graphdsl.ops_defs.declaration import Args, op
from graphdsl.ops_defs.dtypes import BOOL, FLOAT32, INT32, RESOURCE, STRING
from graphdsl.ops_defs.errors import InvalidArgumentError
from graphdsl.ops_defs.families.ragged.splits import SPLITS_TYPE, row_count, splits_for
from graphdsl.ops_defs.shapes import SCALAR, VECTOR, Shape
from graphdsl.ops_defs.traits import Entrywise
from graphdsl.ops_defs.types import HandleType, TensorType

_MARKS: Args = {"add_bos": BOOL, "add_eos": BOOL, "reverse": BOOL}
_TOKEN_TYPE = Type(INT32, allowed=(INT32, STRING))


@attrs.frozen
class SentencepieceType(HandleType):
    noun: ClassVar[str] = "a SentencePiece model"


def _check_handle(c: RuleContext) -> None:
    c.expect_scalars("sp_handle", *_MARKS)
    c.handle("sp_handle", SentencepieceType)


def check_nbest(size: int) -> None:
    if size < 1:
        raise InvalidArgumentError(f"with return_nbest, nbest_size must be above 0, but is {size}")


@op(
    "SentencepieceOp",
    outputs={"handle": RESOURCE},
    attrs={
        "model": String(b""),
        "container": String(b""),
        "shared_name": String(b""),
        "use_node_name_sharing": Bool(False),
    },
)
def sentencepiece_model(c: RuleContext) -> TensorType:
    """A handle to the model whose file has these bytes. It never changes."""
    return TensorType(RESOURCE, SCALAR, handle=SentencepieceType(origin=c.site))


@op(
    "SentencepieceTokenizeOp",
    inputs={
        "sp_handle": RESOURCE,
        "input": STRING,
        "nbest_size": INT32,
        "alpha": FLOAT32,
        **_MARKS,
    },
    outputs={"output_values": "out_type", "output_splits": "Tsplits"},
    attrs={"out_type": _TOKEN_TYPE, **SPLITS_TYPE, "return_nbest": Bool(False)},
)
def tokenize(c: RuleContext) -> list[Shape]:
    """The ids or pieces of each string, as rows.

    An `nbest_size` other than 0 and 1 samples one of that many best cuts, or with -1 of all, and
    takes no seed. With `return_nbest` each of those cuts is a row.
    """
    _check_handle(c)
    c.expect_scalars("alpha")
    strings, size = c.expect_rank("input", 1), c.scalar("nbest_size")
    if c.attrs["return_nbest"] and size is not None:
        check_nbest(size)
    return [VECTOR, VECTOR if c.attrs["return_nbest"] else splits_for(strings)]


@op(
    "SentencepieceDetokenizeOp",
    inputs={"sp_handle": RESOURCE, "input_values": "T", "input_splits": "Tsplits", **_MARKS},
    outputs={"output": STRING},
    attrs={"T": _TOKEN_TYPE, **SPLITS_TYPE},
)
def detokenize(c: RuleContext) -> Shape:
    """The text of each row of ids or pieces."""
    _check_handle(c)
    c.expect_rank("input_values", 1)
    return Shape([row_count(c.shape("input_splits"), "input_splits")])


@op("SentencepieceVocabSizeOp", inputs={"sp_handle": RESOURCE}, outputs={"vocab_size": INT32})
def vocab_size(c: RuleContext) -> Shape:
    """The number of pieces."""
    _check_handle(c)
    return SCALAR


@op(
    "SentencepieceStringToIdOp",
    inputs={"sp_handle": RESOURCE, "input": STRING},
    outputs={"values": INT32},
    traits=[Entrywise("input")],
    doc="The id of each piece, which for a piece that the model lacks is the unknown one.",
)
@op(
    "SentencepieceIdToStringOp",
    inputs={"sp_handle": RESOURCE, "input": INT32},
    outputs={"values": STRING},
    traits=[Entrywise("input")],
    doc="The piece of each id.",
)
def each_piece(c: RuleContext) -> Shape:
    _check_handle(c)
    return c.expect_rank("input", 1)
