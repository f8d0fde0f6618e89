"""Converts between a nested element and the flat tensors that dataset ops pass on."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from operator import itemgetter
from typing import TYPE_CHECKING, Any

import attrs

from graphdsl.building.operands import Operand
from graphdsl.building.scope import Scope
from graphdsl.dense_ops.ops import DenseOps
from graphdsl.ops_defs import nest
from graphdsl.ops_defs.dtypes import INT64, VARIANT, DType
from graphdsl.ops_defs.errors import InvalidArgumentError
from graphdsl.ops_defs.families.datasets.components import COMPONENT_NAMES
from graphdsl.ops_defs.shapes import SCALAR, Dim
from graphdsl.ops_defs.tensors import dtype_of, from_python
from graphdsl.ops_defs.types import TensorType
from graphdsl.values.ragged import RaggedSpec
from graphdsl.values.specs import (
    CompositeOperand,
    CompositeValue,
    Spec,
    TensorSpec,
    as_symbolic,
    spec_of,
)

if TYPE_CHECKING:
    from graphdsl.data.dataset import Dataset

_Place = tuple[Any, ...]  # the keys and indices that lead to a leaf


@attrs.frozen(repr=False)
class DatasetSpec(Spec):
    """A component that is itself a dataset, such as a window."""

    element_spec: Any = attrs.field(eq=repr)

    def encode(self, ops: DenseOps, value: Dataset) -> Operand[Any]:
        return value.handle

    def encode_rows(self, ops: DenseOps, value: Dataset) -> Operand[Any]:
        raise _no_rows()

    def decode(self, ops: DenseOps, encoded: Operand[Any]) -> Dataset:
        from graphdsl.data.dataset import Dataset

        return Dataset(encoded, self.element_spec)

    def batched(self, size: Dim) -> Spec:
        raise _no_rows()

    def unbatched(self) -> Spec:
        raise _no_rows()

    def relax(self, other: DatasetSpec) -> DatasetSpec | None:
        common = common_spec(self.element_spec, other.element_spec)
        return None if common is None else DatasetSpec(common)

    def __repr__(self) -> str:
        return f"Dataset[{self.element_spec!r}]"


def _no_rows() -> InvalidArgumentError:
    return InvalidArgumentError(
        "a component that is a dataset has no rows to stack or split; use flat_map on it"
    )


def as_element(ops: DenseOps, value: Any) -> Any:
    """Operands and composites in tuples and dicts. As in tf.data, a list is one tensor."""
    return _map_tensors(lambda _, leaf: as_symbolic(ops, leaf), value)


def as_elements(ops: DenseOps, values: Sequence[Any]) -> list[Any]:
    """The Python numbers at one place of all elements get the dtype that one list of them would."""
    numbers: defaultdict[_Place, list[Any]] = defaultdict(list)

    def note(place: _Place, leaf: Any) -> None:
        numbers[place] += _python_numbers(leaf)

    for value in values:
        _map_tensors(note, value)
    dtypes = {place: dtype_of(from_python(found)) for place, found in numbers.items() if found}

    def convert(place: _Place, leaf: Any) -> Any:
        is_untyped = _python_numbers(leaf) or (isinstance(leaf, list) and not leaf)
        return as_symbolic(ops, leaf, dtypes.get(place) if is_untyped else None)

    return [_map_tensors(convert, value) for value in values]


def _map_tensors(function: Callable[[_Place, Any], Any], value: Any, place: _Place = ()) -> Any:
    if isinstance(value, Mapping):
        return {key: _map_tensors(function, item, (*place, key)) for key, item in value.items()}
    if isinstance(value, tuple) or (isinstance(value, list) and _is_no_tensor(value)):
        items = [_map_tensors(function, item, (*place, n)) for n, item in enumerate(value)]
        return tuple_like(value, items)
    return function(place, value)


def _is_no_tensor(items: list[Any]) -> bool:
    return bool(items) and isinstance(items[0], (CompositeOperand, CompositeValue))


def tuple_like(like: Any, items: Sequence[Any]) -> Any:
    """A named tuple of the class of `like` if that is one, and else a plain tuple."""
    return type(like)(*items) if hasattr(like, "_fields") else tuple(items)


def _python_numbers(leaf: Any) -> list[int | float]:
    if isinstance(leaf, (list, tuple)):
        return [number for item in leaf for number in _python_numbers(item)]
    return [leaf] if type(leaf) in (int, float) else []


def specs_of(element: Any) -> Any:
    return nest.map_leaves(spec_of, element)


def checked_specs(specs: Any, what: str) -> Any:
    """What a user declared, with tuples for lists."""
    if isinstance(specs, Mapping):
        return {key: checked_specs(item, what) for key, item in specs.items()}
    if isinstance(specs, (tuple, list)):
        items = [checked_specs(item, what) for item in specs]
        return tuple_like(specs, items)
    if not isinstance(specs, Spec):
        raise InvalidArgumentError(
            f"{what} holds specs such as graphdsl.TensorSpec(graphdsl.float32, [None]), "
            f"but has {specs!r:.80}"
        )
    return specs


def common_spec(first: Any, second: Any) -> Any:
    """The spec of an element that has either; None if their structures or dtypes differ."""
    if nest.outline(first) != nest.outline(second):
        return None
    pairs = zip(nest.flatten(first), nest.flatten(second), strict=True)
    relaxed = [a.relax(b) if type(a) is type(b) else None for a, b in pairs]
    return None if any(each is None for each in relaxed) else nest.pack(first, relaxed)


def flat_types(specs: Any) -> tuple[TensorType, ...]:
    return tuple(map(_encoded_type, nest.flatten(specs)))


def _encoded_type(spec: Spec) -> TensorType:
    if isinstance(spec, TensorSpec):
        return TensorType(spec.dtype, spec.shape)
    return TensorType(VARIANT, SCALAR) if isinstance(spec, DatasetSpec) else TensorType(VARIANT)


def element_attrs(specs: Any) -> dict[str, Any]:
    """`output_types` and `output_shapes`, for an op that cannot always tell them itself."""
    types = flat_types(specs)
    return {"output_types": [t.dtype for t in types], "output_shapes": [t.shape for t in types]}


def leaf_names(element: Any, path: str = "element") -> list[str]:
    """How a callback would reach each leaf, in their flat order."""
    if isinstance(element, Mapping):
        steps = {f"[{key!r}]": element[key] for key in sorted(element)}
    elif hasattr(element, "_asdict"):
        steps = {f".{field}": item for field, item in element._asdict().items()}
    elif isinstance(element, tuple):
        steps = {f"[{index}]": item for index, item in enumerate(element)}
    else:
        return [path]
    return [name for step, item in steps.items() for name in leaf_names(item, path + step)]


def name_attrs(specs: Any) -> dict[str, Any]:
    """Lets an op's errors name a component by its key. A plain tuple's index says enough."""
    if all(isinstance(each, Spec) for each in as_arguments(specs)):
        return {}
    return {COMPONENT_NAMES: tuple(name.encode() for name in leaf_names(specs))}


def map_named(function: Callable[..., Any], specs: Any, *flat: Sequence[Any]) -> list[Any]:
    """`function` of each leaf and its entry in each of `flat`. An error names the leaf."""
    results = []
    for name, *arguments in zip(leaf_names(specs), nest.flatten(specs), *flat, strict=True):
        try:
            results.append(function(*arguments))
        except InvalidArgumentError as error:
            if name == "element":
                raise
            raise InvalidArgumentError(f"{name}: {error.message}") from None
    return results


def as_ragged(spec: Spec, row_splits_dtype: DType[Any] = INT64) -> Spec:
    """The spec under which tensors of unknown sizes stack into a ragged one."""
    if not isinstance(spec, TensorSpec) or not spec.shape.dims or spec.shape.known_dims is not None:
        return spec
    last_unknown = max(axis for axis, dim in enumerate(spec.shape.dims) if dim is None)
    return RaggedSpec(spec.dtype, spec.shape, last_unknown, row_splits_dtype)


def unbatched(specs: Any) -> Any:
    return nest.pack(specs, map_named(lambda spec: spec.unbatched(), specs))


def encode(ops: DenseOps, element: Any) -> list[Operand[Any]]:
    return [spec_of(leaf).encode(ops, leaf) for leaf in nest.flatten(element)]


def decode(ops: DenseOps, specs: Any, encoded: Sequence[Operand[Any]]) -> Any:
    pairs = zip(nest.flatten(specs), encoded, strict=True)
    return nest.pack(specs, [spec.decode(ops, operand) for spec, operand in pairs])


def is_dense(specs: Any) -> bool:
    return all(isinstance(spec, TensorSpec) for spec in nest.flatten(specs))


def template_of(specs: Any) -> Any:
    """An element of placeholders of these types, in a graph of its own, to show how values nest."""
    ops = DenseOps(Scope())
    return decode(ops, specs, [ops.placeholder(t.dtype, t.shape) for t in flat_types(specs)])


def value_packer(specs: Any) -> nest.Packer:
    """A function from the values of an element's flat parts to the element as users get it."""
    if isinstance(specs, TensorSpec):
        return itemgetter(0)
    if type(specs) is dict and all(isinstance(each, TensorSpec) for each in specs.values()):
        places = [(key, sorted(specs).index(key)) for key in specs]
        return lambda flat: {key: flat[place] for key, place in places}
    if type(specs) is tuple and all(isinstance(each, TensorSpec) for each in specs):
        return tuple
    return nest.value_packer(template_of(specs))


def as_arguments(element: Any) -> tuple[Any, ...]:
    """A callback takes the members of a plain tuple one by one, and any other element whole."""
    return element if type(element) is tuple else (element,)
