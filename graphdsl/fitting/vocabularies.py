"""`fit_vocabulary`."""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection, Sequence
from typing import Any

from graphdsl.building.hints import Text
from graphdsl.building.operands import Operand
from graphdsl.building.python_numbers import whole_number
from graphdsl.data import elements
from graphdsl.data.dataset import Dataset
from graphdsl.fitting.passes import chunks, components
from graphdsl.groups.lookup import LookupOps
from graphdsl.ops_defs import nest
from graphdsl.ops_defs.dtypes import INT64, STRING, UINT64, DType, TInt64
from graphdsl.ops_defs.errors import InvalidArgumentError
from graphdsl.ops_defs.tensors import from_python, to_python
from graphdsl.resources.tables import Table


def _key_dtype(dtype: DType[Any]) -> DType[Any]:
    """TensorFlow's tables give int64 ids only for strings and int64."""
    return INT64 if dtype.is_integer and dtype is not UINT64 else dtype


class FittedVocabulary(Table[Any, TInt64]):
    """A table from tokens to ids, which `fit_vocabulary` makes. It is stored in the graph.

    Attributes:
        tokens: the token of each id: the reserved, the unknown one, then the most common first.
        counts: how often each was seen. The unknown token's includes those that got no id.
    """

    def __init__(self, table: Table[Any, TInt64], tokens: list[Any], counts: list[int]) -> None:
        super().__init__(table.handle, table._default)
        self.tokens = tokens
        self.counts = counts

    def __len__(self) -> int:
        """The number of ids, as a depth for `one_hot` or the size of an embedding."""
        return len(self.tokens)

    def _find(self, keys: Operand[Any]) -> Operand[TInt64]:
        wanted = _key_dtype(keys.dtype)
        return super()._find(keys if keys.dtype is wanted else self._ops.cast(keys, wanted))


def fit_vocabulary(
    dataset: Dataset,
    max_tokens: int | None = None,
    *,
    min_count: int = 1,
    reserved: Sequence[Text | int] = (),
    unknown: Text | int | None = None,
) -> Any:
    """Counts the strings or integers of a dataset now, and gives a `FittedVocabulary` of them.

    Elements may be dense, ragged or sparse, and batched or not. For tuples and dicts the result
    is nested alike, with a vocabulary for each component. The ids are those of Keras's `adapt`.

    Args:
        max_tokens: the most ids, with those of the reserved tokens and the unknown one.
        min_count: a token that is seen less often gets no id of its own.
        reserved: tokens that take the first ids, such as `[""]` for padding.
        unknown: the token after those, whose id all others get: by default `"[UNK]"` or -1.
    """
    specs = components(dataset)
    with dataset.scope.builder.transaction():
        if isinstance(reserved, str | bytes) or not isinstance(reserved, Collection):
            raise InvalidArgumentError(f"reserved is a list of tokens, but is {reserved!r:.80}")
        firsts = elements.map_named(
            lambda spec: _first_tokens(_key_dtype(spec.dtype), reserved, unknown),
            dataset.element_spec,
        )
        least = whole_number(min_count, "min_count", 1)
        if max_tokens is not None:
            whole_number(max_tokens, "max_tokens", len(reserved) + 2)
        counters: list[Counter[Any]] = [Counter() for _ in specs]
        for chunk in chunks(dataset):
            for counter, vector in zip(counters, chunk, strict=True):
                counter.update(vector.tolist())

        def fitted(spec: Any, first: list[Any], seen: Counter[Any]) -> FittedVocabulary:
            if not seen:
                raise InvalidArgumentError(
                    "the dataset holds no token; check its files and filters"
                )
            # Of equally common tokens the greatest comes first, as in Keras.
            ranked = sorted(((n, x) for x, n in seen.items() if n >= least), reverse=True)
            tokens = [*dict.fromkeys([*first, *(token for _, token in ranked)])][:max_tokens]
            counts = [seen[token] for token in tokens]
            counts[len(reserved)] += seen.total() - sum(counts)
            table = LookupOps(dataset.scope).static_table(
                tokens,
                range(len(tokens)),
                len(reserved),
                key_dtype=_key_dtype(spec.dtype),
                value_dtype=INT64,
            )
            return FittedVocabulary(table, tokens, counts)

        tables = elements.map_named(fitted, dataset.element_spec, firsts, counters)
        return nest.pack(dataset.element_spec, tables)


def _first_tokens(dtype: DType[Any], reserved: Sequence[Any], unknown: Any) -> list[Any]:
    if dtype not in (STRING, INT64):
        raise InvalidArgumentError(
            f"tokens are strings, or integers that fit int64, but these are {dtype}; "
            "cast them, or leave them out in a map"
        )
    usual = b"[UNK]" if dtype is STRING else -1
    given = [*reserved, usual if unknown is None else unknown]
    tokens: list[Any] = to_python(from_python(given, dtype)).tolist()
    if len(set(tokens)) < len(tokens):
        raise InvalidArgumentError(f"the reserved and unknown tokens must differ, but are {tokens}")
    return tokens
