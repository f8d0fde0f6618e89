"""Build, check and run TensorFlow input pipelines without TensorFlow.

Only the names here are public.
"""

from __future__ import annotations

import importlib
from typing import TYPE_CHECKING, Any

from graphdsl.checker.diagnostics import Diagnostic
from graphdsl.checker.report import Report, check
from graphdsl.executor.pipeline.iteration import iterate
from graphdsl.executor.profiling import Profile
from graphdsl.executor.session import Session
from graphdsl.executor.tuning import Tuning
from graphdsl.ops_defs import errors
from graphdsl.ops_defs.dtypes import BFLOAT16 as bfloat16
from graphdsl.ops_defs.dtypes import BOOL as bool
from graphdsl.ops_defs.dtypes import COMPLEX64 as complex64
from graphdsl.ops_defs.dtypes import COMPLEX128 as complex128
from graphdsl.ops_defs.dtypes import FLOAT16 as float16
from graphdsl.ops_defs.dtypes import FLOAT32 as float32
from graphdsl.ops_defs.dtypes import FLOAT64 as float64
from graphdsl.ops_defs.dtypes import INT8 as int8
from graphdsl.ops_defs.dtypes import INT16 as int16
from graphdsl.ops_defs.dtypes import INT32 as int32
from graphdsl.ops_defs.dtypes import INT64 as int64
from graphdsl.ops_defs.dtypes import RESOURCE as resource
from graphdsl.ops_defs.dtypes import STRING as string
from graphdsl.ops_defs.dtypes import UINT8 as uint8
from graphdsl.ops_defs.dtypes import UINT16 as uint16
from graphdsl.ops_defs.dtypes import UINT32 as uint32
from graphdsl.ops_defs.dtypes import UINT64 as uint64
from graphdsl.ops_defs.dtypes import VARIANT as variant
from graphdsl.ops_defs.dtypes import (
    DType,
    TBool,
    TFloat32,
    TFloat64,
    TFloating,
    TInt32,
    TInt64,
    TIntegral,
    TNumber,
    TResource,
    TString,
    TVariant,
)
from graphdsl.ops_defs.graph import Graph
from graphdsl.ops_defs.loading import load
from graphdsl.ops_defs.shapes import Shape

if TYPE_CHECKING:
    from graphdsl.building.operands import Operand, Operation
    from graphdsl.building.scope import Scope
    from graphdsl.data.dataset import Dataset
    from graphdsl.data.elements import DatasetSpec
    from graphdsl.data.exchange.loading import load_dataset
    from graphdsl.data.exchange.tensorflow import from_tensorflow
    from graphdsl.data.iterators import DatasetIterator
    from graphdsl.data.selecting import AUTOTUNE
    from graphdsl.fitting.moments import Moments, fit_moments
    from graphdsl.fitting.vocabularies import FittedVocabulary, fit_vocabulary
    from graphdsl.models.model import Model, load_model
    from graphdsl.models.signatures import Signature
    from graphdsl.ops import Ops
    from graphdsl.records.survey import infer_features, infer_sequence_features
    from graphdsl.records.writing import write_records
    from graphdsl.resources.episodes import EpisodeTable
    from graphdsl.resources.lists import TensorList, TensorListSpec
    from graphdsl.resources.queues import Producers, Queue
    from graphdsl.resources.readers import Reader
    from graphdsl.resources.tables import Entries, MutableTable, Table, Vocabulary
    from graphdsl.resources.tokenizers import (
        BertTokenizer,
        SentencepieceTokenizer,
        Tokenizer,
        TokenizerWithOffsets,
        WordpieceTokenizer,
    )
    from graphdsl.resources.variables import Variable
    from graphdsl.values.features import Fixed, Ragged, Sparse
    from graphdsl.values.ragged import RaggedOperand, RaggedSpec, RaggedValue
    from graphdsl.values.sparse import SparseOperand, SparseSpec, SparseValue
    from graphdsl.values.specs import TensorSpec

# The builders are imported on first use: a program that only runs saved graphs starts sooner.
_LAZY = {
    "AUTOTUNE": "data.selecting",
    "BertTokenizer": "resources.tokenizers",
    "Dataset": "data.dataset",
    "DatasetIterator": "data.iterators",
    "DatasetSpec": "data.elements",
    "Entries": "resources.tables",
    "EpisodeTable": "resources.episodes",
    "FittedVocabulary": "fitting.vocabularies",
    "Fixed": "values.features",
    "Model": "models.model",
    "Moments": "fitting.moments",
    "MutableTable": "resources.tables",
    "Operand": "building.operands",
    "Operation": "building.operands",
    "Ops": "ops",
    "Producers": "resources.queues",
    "Queue": "resources.queues",
    "Ragged": "values.features",
    "RaggedOperand": "values.ragged",
    "RaggedSpec": "values.ragged",
    "RaggedValue": "values.ragged",
    "Reader": "resources.readers",
    "Scope": "building.scope",
    "SentencepieceTokenizer": "resources.tokenizers",
    "Signature": "models.signatures",
    "Sparse": "values.features",
    "SparseOperand": "values.sparse",
    "SparseSpec": "values.sparse",
    "SparseValue": "values.sparse",
    "Table": "resources.tables",
    "TensorList": "resources.lists",
    "TensorListSpec": "resources.lists",
    "TensorSpec": "values.specs",
    "Tokenizer": "resources.tokenizers",
    "TokenizerWithOffsets": "resources.tokenizers",
    "Variable": "resources.variables",
    "Vocabulary": "resources.tables",
    "WordpieceTokenizer": "resources.tokenizers",
    "from_tensorflow": "data.exchange.tensorflow",
    "load_dataset": "data.exchange.loading",
    "fit_moments": "fitting.moments",
    "fit_vocabulary": "fitting.vocabularies",
    "load_model": "models.model",
    "infer_features": "records.survey",
    "infer_sequence_features": "records.survey",
    "write_records": "records.writing",
}

__all__ = [
    "AUTOTUNE",
    "BertTokenizer",
    "DType",
    "Dataset",
    "DatasetIterator",
    "DatasetSpec",
    "Diagnostic",
    "Entries",
    "EpisodeTable",
    "FittedVocabulary",
    "Fixed",
    "Graph",
    "Model",
    "Moments",
    "MutableTable",
    "Operand",
    "Operation",
    "Ops",
    "Producers",
    "Profile",
    "Queue",
    "Ragged",
    "RaggedOperand",
    "RaggedSpec",
    "RaggedValue",
    "Reader",
    "Report",
    "Scope",
    "SentencepieceTokenizer",
    "Session",
    "Shape",
    "Signature",
    "Sparse",
    "SparseOperand",
    "SparseSpec",
    "SparseValue",
    "TBool",
    "TFloat32",
    "TFloat64",
    "TFloating",
    "TInt32",
    "TInt64",
    "TIntegral",
    "TNumber",
    "TResource",
    "TString",
    "TVariant",
    "Table",
    "TensorList",
    "TensorListSpec",
    "TensorSpec",
    "Tokenizer",
    "TokenizerWithOffsets",
    "Tuning",
    "Variable",
    "Vocabulary",
    "WordpieceTokenizer",
    "bfloat16",
    "bool",
    "check",
    "complex64",
    "complex128",
    "errors",
    "fit_moments",
    "fit_vocabulary",
    "float16",
    "float32",
    "float64",
    "from_tensorflow",
    "infer_features",
    "infer_sequence_features",
    "int8",
    "int16",
    "int32",
    "int64",
    "iterate",
    "load",
    "load_dataset",
    "load_model",
    "resource",
    "string",
    "uint8",
    "uint16",
    "uint32",
    "uint64",
    "variant",
    "write_records",
]

if not TYPE_CHECKING:  # or mypy would accept any misspelt name

    def __getattr__(name: str) -> Any:
        if name not in _LAZY:
            raise AttributeError(f"module 'graphdsl' has no attribute {name!r}")
        value = globals()[name] = getattr(importlib.import_module(f"graphdsl.{_LAZY[name]}"), name)
        return value


def __dir__() -> list[str]:
    return __all__
