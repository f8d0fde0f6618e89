"""`Signature`: one function of a SavedModel."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from itertools import islice
from typing import TYPE_CHECKING, Any

from graphdsl.building.arguments import holds_operand
from graphdsl.building.operands import Operand
from graphdsl.building.scope import Scope
from graphdsl.building.sources import user_line
from graphdsl.models import layouts
from graphdsl.models.embedding import Embedder
from graphdsl.models.state import ModelState
from graphdsl.ops_defs import errors, nest
from graphdsl.ops_defs.ir import node_name
from graphdsl.values.ragged import RaggedOperand
from graphdsl.values.sparse import SparseOperand

if TYPE_CHECKING:
    from graphdsl.models.model import Model

_SYMBOLIC = (Operand, SparseOperand, RaggedOperand)


class Signature:
    """Call it with its inputs by name. Values give a dict of values, and operands one of operands.

    Attributes:
        name: its key in `Model.signatures`.
        inputs: the spec of each input, by name.
        outputs: the spec of each output, by name.
    """

    def __init__(self, model: Model, name: str, state: ModelState, embedder: Embedder) -> None:
        self.name = name
        self._model = model
        self._state = state
        self._embedder = embedder
        self._info = info = state.info.signatures[name]
        self.inputs = {key: layouts.spec_for(each) for key, each in info.inputs.items()}
        self.outputs = {key: layouts.spec_for(each) for key, each in info.outputs.items()}

    def __call__(self, /, *positional: Any, **inputs: Any) -> dict[str, Any]:
        try:
            self._state.expect_runnable(self.name)
            self._expect_names(positional, inputs)
            operands = [each for each in nest.flatten(inputs) if isinstance(each, _SYMBOLIC)]
            if operands:
                return self._build(Scope(operands[0].graph), inputs)
            feeds = self._feeds(inputs, layouts.value_parts)
            results = self._state.session.run(self._info.fetches, feeds)
            return self._joined(results, layouts.joined_value)
        except errors.OpError as error:
            error.source = str(user_line() or "") or None
            raise

    def _build(self, scope: Scope, inputs: Mapping[str, Any]) -> dict[str, Any]:
        def parts(spec: layouts.AnySpec, given: Any) -> list[Any]:
            if holds_operand(given):
                given = scope.builder.operand(scope, given)
            if isinstance(given, _SYMBOLIC):
                return layouts.operand_parts(spec, given)
            return [scope.builder.operand(scope, each) for each in layouts.value_parts(spec, given)]

        with scope.builder.transaction():
            feeds = self._feeds(inputs, parts)
            results = self._embedder.call(scope, self.name, feeds, self._info.fetches)
            return self._joined(results, layouts.joined_operand)

    def _expect_names(self, positional: Sequence[Any], inputs: Mapping[str, Any]) -> None:
        if positional:
            raise errors.InvalidArgumentError(
                f"{self._title} takes its inputs by name: {list(self.inputs)}; "
                "pass a dict of them as **features"
            )
        unknown = [key for key in inputs if key not in self.inputs]
        missing = [key for key in self.inputs if key not in inputs and not self._is_optional(key)]
        problems = [f"has no input {unknown}"] if unknown else []
        problems += [f"needs {missing}"] if missing else []
        if problems:
            raise errors.InvalidArgumentError(
                f"{self._title} {' and '.join(problems)}; its inputs are {list(self.inputs)}"
            )

    def _is_optional(self, key: str) -> bool:
        nodes = [self._state.graph.node(node_name(name)) for name in self._info.inputs[key].tensors]
        has_default = all(node and node.op == "PlaceholderWithDefault" for node in nodes)
        return has_default or key in self._info.defaults

    def _feeds(
        self, inputs: Mapping[str, Any], parts: Callable[[layouts.AnySpec, Any], list[Any]]
    ) -> dict[str, Any]:
        given = {**self._info.defaults, **inputs}
        feeds: dict[str, Any] = {}
        for key in (each for each in self.inputs if each in given):
            try:
                tensors = parts(self.inputs[key], given[key])
            except errors.OpError as error:
                raise type(error)(f"{self._title}: input {key!r}: {error.message}") from None
            feeds.update(zip(self._info.inputs[key].tensors, tensors, strict=True))
        return feeds

    def _joined(
        self, flat: Sequence[Any], join: Callable[[layouts.AnySpec, list[Any]], Any]
    ) -> dict[str, Any]:
        remaining = iter(flat)
        return {
            key: join(self.outputs[key], list(islice(remaining, len(each.tensors))))
            for key, each in self._info.outputs.items()
        }

    @property
    def _title(self) -> str:
        return f"the signature {errors.quote(self.name)}"

    def __reduce__(self) -> tuple[Any, ...]:
        return _signature_of, (self._model, self.name)

    def __repr__(self) -> str:
        return f"<Signature {errors.printable(self.name)} from {self.inputs} to {self.outputs}>"


def _signature_of(model: Model, name: str) -> Signature:
    return model.signatures[name]
