"""Reads the fields of a user's `NamedTuple` or `TypedDict`, whose types mypy knows too."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Annotated, Any, NamedTuple, TypeVar, get_args, get_origin, get_type_hints

from graphdsl.building.operands import Operand
from graphdsl.ops_defs import dtypes
from graphdsl.ops_defs.errors import InvalidArgumentError
from graphdsl.ops_defs.families.parsing.features import FEATURE_DTYPES
from graphdsl.values.features import Feature, Fixed, Ragged, Sparse
from graphdsl.values.ragged import RaggedOperand
from graphdsl.values.sparse import SparseOperand

RecordT = TypeVar("RecordT", bound=tuple[Any, ...] | Mapping[str, object])

# The specs that can give each kind of operand, the usual one first.
_SPECS: dict[type, tuple[type[Feature], ...]] = {
    Operand: (Fixed, Ragged),  # a ragged feature of one record is a vector
    RaggedOperand: (Ragged,),
    SparseOperand: (Sparse,),
}
_DTYPES: dict[Any, dtypes.DTypes] = {
    dtypes.TBool: (dtypes.BOOL,),
    dtypes.TString: (dtypes.STRING,),
    dtypes.TInt32: (dtypes.INT32,),
    dtypes.TInt64: (dtypes.INT64,),
    dtypes.TFloat32: (dtypes.FLOAT32,),
    dtypes.TFloat64: (dtypes.FLOAT64,),
    dtypes.TIntegral: dtypes.INTEGERS,
    dtypes.TFloating: dtypes.FLOATS,
    dtypes.TNumber: dtypes.NUMBERS,
}


class _Field(NamedTuple):
    """What one annotation declares. `Annotated` may add the key in the data, and a spec."""

    label: str
    key: str
    kind: Any
    allowed: dtypes.DTypes | None
    spec: Feature | None

    @classmethod
    def of(cls, record: type, name: str, hint: Any) -> _Field:
        hint, *extras = get_args(hint) if get_origin(hint) is Annotated else (hint,)
        kind = get_origin(hint) or hint
        return cls(
            f"{record.__name__}.{name}",
            next((each for each in extras if isinstance(each, str)), name),
            kind,
            _DTYPES.get(get_args(hint)[0]) if kind in _SPECS and get_args(hint) else None,
            next((each for each in extras if isinstance(each, Feature)), None),
        )

    @property
    def declared(self) -> str:
        of_dtypes = f" of {' or '.join(map(str, self.allowed))}" if self.allowed else ""
        return f"{self.label} is declared as {getattr(self.kind, '__name__', self.kind)}{of_dtypes}"

    def feature(self) -> Feature:
        if self.kind not in _SPECS:
            raise InvalidArgumentError(
                f"{self.declared}, but a feature is an Operand, a RaggedOperand or a "
                "SparseOperand; declare it like gd.Operand[gd.TInt64]"
            )
        possible = [each for each in FEATURE_DTYPES if each in (self.allowed or FEATURE_DTYPES)]
        if self.spec is None:
            if len(possible) != 1:
                raise InvalidArgumentError(
                    f"{self.declared}, but an Example holds float32, int64 or string; "
                    "declare it with gd.TFloat32, gd.TInt64 or gd.TString"
                )
            return _SPECS[self.kind][0](possible[0])
        if not isinstance(self.spec, _SPECS[self.kind]) or self.spec.dtype not in possible:
            raise InvalidArgumentError(
                f"{self.declared}, which {self.spec} does not give; change one of the two"
            )
        return self.spec

    def checked(self, value: Any) -> Any:
        if is_record(self.kind):
            return picked(self.kind, value)
        is_class = isinstance(self.kind, type) and self.kind is not Any
        if (is_class and not isinstance(value, self.kind)) or (
            self.allowed and value.dtype not in self.allowed
        ):
            raise InvalidArgumentError(
                f"{self.declared}, but the element has {value!r:.80}; "
                "declare it as that, or convert it in a map first"
            )
        return value


def is_record(given: object) -> bool:
    if not isinstance(given, type):
        return False
    return hasattr(given, "_fields" if issubclass(given, tuple) else "__required_keys__")


def _fields(record: type) -> dict[str, _Field]:
    try:
        hints = get_type_hints(record, include_extras=True) if is_record(record) else {}
    except (NameError, AttributeError) as error:
        raise InvalidArgumentError(
            f"cannot read the annotations of {record.__name__}: {error}; "
            "what they name must be defined at the top level of its module"
        ) from None
    if not hints:
        raise InvalidArgumentError(
            f"wanted a NamedTuple or a TypedDict class with annotated fields, found {record!r:.80}"
        )
    return {name: _Field.of(record, name, hint) for name, hint in hints.items()}


def features_of(record: type) -> dict[str, Feature]:
    """The specs that parse a record's fields, by their keys in an Example."""
    specs: dict[str, Feature] = {}
    for field in _fields(record).values():
        if specs.setdefault(field.key, spec := field.feature()) != spec:
            raise InvalidArgumentError(
                f"{field.label} reads {field.key!r} as {spec}, but an earlier field reads it as "
                f"{specs[field.key]}; parse each key in one way"
            )
    return specs


def filled(record: type, parsed: Mapping[str, Any]) -> Any:
    """The record of what its `features_of` have parsed."""
    return record(**{name: parsed[field.key] for name, field in _fields(record).items()})


def picked(record: type, element: Any) -> Any:
    """The record of those entries of a dict or a named tuple that it declares."""
    fields = _fields(record)
    entries = element._asdict() if hasattr(element, "_asdict") else element
    if not isinstance(entries, Mapping):
        raise InvalidArgumentError(
            f"{record.__name__} takes its fields from a dict, found {element!r:.80}; "
            "make the record in a map"
        )
    for field in fields.values():
        if field.key not in entries:
            raise InvalidArgumentError(
                f"{field.label} wants the key {field.key!r}, but the element has {list(entries)}"
            )
    return record(**{name: field.checked(entries[field.key]) for name, field in fields.items()})
