"""One forward pass over a graph, and one over a function for each way in which it is called."""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence

from graphdsl.checker.diagnostics import Diagnostic
from graphdsl.checker.node_types import infer_node
from graphdsl.checker.wiring import Body, Edge, Wired, Wiring
from graphdsl.ops_defs import mistakes
from graphdsl.ops_defs.codec.graphs import OUTPUT_SHAPES
from graphdsl.ops_defs.context import all_agree
from graphdsl.ops_defs.dtypes import UNKNOWN_DTYPE
from graphdsl.ops_defs.ir import Function, Node, Parameter, Site
from graphdsl.ops_defs.limits import MAX_CALL_DEPTH
from graphdsl.ops_defs.mistakes import Fault
from graphdsl.ops_defs.shapes import Shape
from graphdsl.ops_defs.types import ANY_TYPE, TensorType, Types, show

# Past this many sets of argument types, a function is only seen with its declared ones. That keeps
# the pass linear when calls fan out.
_MAX_INSTANCES = 32

# Stands for a function's list of results, which is no node but can be wrong.
RESULTS = Node("return", "_Retval")


class Instance:
    """A body with the types that it has for one set of arguments. It surrounds each of its nodes.

    Attributes:
        nodes: the nodes that run, each after its inputs.
        calls: the functions that those nodes call, each with its caller.
        trials: those that were only inferred, as a branch not taken or a loop's first rounds are.
        fed: the tensors that are fed, whatever their nodes would give.
    """

    def __init__(self, inference: Inference, body: Body, function_name: str | None = None) -> None:
        self.body = body
        self.function_name = body.name if function_name is None else function_name
        self.producer = inference.wiring.graph.producer
        self.nodes: list[Wired] = []
        self.types: dict[Wired, Types] = {}
        self.results: Types = ()
        self.findings: list[Diagnostic] = []
        self.calls: list[tuple[Site, Instance]] = []
        self.trials: list[Instance] = []
        self.fed: Collection[Edge] = ()
        self._inference = inference

    def function(self, name: str) -> Function | None:
        return self._inference.wiring.graph.functions.get(name)

    def infer_call(self, caller: Node, function: Function, args: Types, trial: bool) -> Types:
        callee = self._inference.instance(function, args)
        if trial:
            self.trials.append(callee)
        else:
            self.calls.append((Site(caller, self.function_name), callee))
        return callee.results

    def results_of(self, function: Function, args: Types) -> Types:
        """What a function would return, without counting that as a call."""
        return self._inference.instance(function, args).results

    def type_of(self, edge: Edge) -> TensorType:
        source, output = edge
        types = self.types.get(source)
        if types is None:
            types = source.signature.unknown_outputs if source.signature else ()
        return types[output] if output < len(types) else ANY_TYPE

    def infer(self, nodes: Iterable[Wired], fed: Collection[Edge] = ()) -> None:
        fed_nodes = {edge.source for edge in fed}
        for wired in nodes:
            if wired in self.types:
                continue
            try:
                types = self._infer_one(wired)
            except Fault as fault:
                self.findings.append(Diagnostic.of(fault, wired.site))
                types = wired.signature.unknown_outputs if wired.signature else ()
            if wired in fed_nodes:
                types = tuple(
                    TensorType(each.dtype, each.shape) if (wired, index) in fed else each
                    for index, each in enumerate(types)
                )
            self.types[wired] = types

    def _infer_one(self, wired: Wired) -> Types:
        if wired.fault is not None:
            raise wired.fault.with_traceback(None)
        node, signature = wired.node, wired.signature
        if signature is None:
            return tuple(TensorType(UNKNOWN_DTYPE, shape) for shape in _stated_shapes(node))
        try:
            types = infer_node(node, signature, tuple(map(self.type_of, wired.inputs)), self)
        except Fault:
            raise
        except Exception as error:
            raise Fault(mistakes.NOT_CHECKED, f"{type(error).__name__}: {error}") from None
        return self._with_stated_shapes(node, types) if OUTPUT_SHAPES in node.attrs else types

    def _with_stated_shapes(self, node: Node, types: Types) -> Types:
        refined = list(types)
        for index, (found, stated) in enumerate(zip(types, _stated_shapes(node), strict=False)):
            if found.shape.is_compatible_with(stated):
                refined[index] = found.refined(stated)
            elif not self.function_name:  # a function may be called with other shapes than it saw
                raise Fault(
                    mistakes.DECLARED_SHAPES,
                    f"{OUTPUT_SHAPES}[{index}] is {stated}, but the op gives {found.shape}",
                    help=f"correct the shape that was set, or remove {OUTPUT_SHAPES}",
                )
        return tuple(refined)


def _stated_shapes(node: Node) -> Sequence[Shape]:
    stated = node.attrs.get(OUTPUT_SHAPES)
    if isinstance(stated, tuple) and all(isinstance(shape, Shape) for shape in stated):
        return stated
    return ()


class Inference:
    """Infers the bodies of one graph, and remembers each function's types by its arguments."""

    def __init__(self, wiring: Wiring) -> None:
        self.wiring = wiring
        self._instances: dict[tuple[Function, Types], Instance] = {}
        self._counts: Counter[Function] = Counter()
        self._open: list[Function] = []

    def top(self, roots: Sequence[Wired], fed: Collection[Edge] = ()) -> Instance:
        """The top level, as far as the roots need it."""
        body = self.wiring.top
        instance = Instance(self, body)
        instance.nodes, instance.fed = body.ordered(roots, fed), fed
        if not fed:
            instance.infer(instance.nodes)
            return instance
        # What lies before a feed does not run, but it still tells the fed tensor's shape.
        instance.infer(body.ordered([*roots, *(edge.source for edge in fed)]), fed)
        running = {wired.site for wired in instance.nodes}
        instance.findings = [each for each in instance.findings if each.site in running]
        instance.calls = [call for call in instance.calls if call[0] in running]
        return instance

    def instance(self, function: Function, args: Types | None = None) -> Instance:
        """A function for these arguments, or for whatever its declaration allows."""
        is_general = function in self._open or self._counts[function] >= _MAX_INSTANCES
        if args is None or (is_general and (function, args) not in self._instances):
            args = _declared(function.arguments)
        if (known := self._instances.get((function, args))) is not None:
            return known
        if len(self._open) >= MAX_CALL_DEPTH:
            raise Fault(mistakes.TOO_DEEP, f"calls are nested more than {MAX_CALL_DEPTH} deep")
        instance = self._instances[function, args] = Instance(self, self.wiring.body(function))
        instance.results = _declared(function.results)  # what a recursive call sees
        self._counts[function] += 1
        self._open.append(function)
        try:
            _infer_function(instance, function, args)
        finally:
            self._open.pop()
        return instance


def _declared(parameters: Iterable[Parameter]) -> Types:
    return tuple(TensorType(parameter.dtype, parameter.shape) for parameter in parameters)


def _infer_function(instance: Instance, function: Function, args: Types) -> None:
    body = instance.body
    for wired, parameter, given in zip(body.arguments, function.arguments, args, strict=True):
        if given.dtype is UNKNOWN_DTYPE:
            given = TensorType(parameter.dtype, given.shape)
        fits = given.shape.is_compatible_with(parameter.shape)
        instance.types[wired] = (given.refined(parameter.shape) if fits else given,)
    order = body.ordered(body.wired(node.name) for node in function.nodes)
    instance.nodes = [wired for wired in order if wired not in instance.types]
    instance.infer(instance.nodes)
    try:
        body.side_effects()
        results = tuple(map(instance.type_of, body.results()))
        wanted, found = [r.dtype for r in function.results], [r.dtype for r in results]
        if not all_agree(wanted, found):
            raise Fault(
                mistakes.FUNCTION_SIGNATURE,
                f"{function.name} declares the results {show(wanted)}, but returns {show(found)}",
            )
    except Fault as fault:
        instance.findings.append(Diagnostic.of(fault, Site(RESULTS, function.name)))
        return
    instance.results = tuple(
        TensorType(dtype, result.shape) if result.dtype is UNKNOWN_DTYPE else result
        for dtype, result in zip(wanted, results, strict=True)
    )


def reachable(roots: Iterable[Instance]) -> Iterator[tuple[Site | None, Instance]]:
    """The roots and every instance that they call, each once and with its first caller."""
    pending: list[tuple[Site | None, Instance]] = [(None, root) for root in roots]
    seen = set()
    for caller, instance in pending:
        if instance not in seen:
            seen.add(instance)
            yield caller, instance
            pending += instance.calls
