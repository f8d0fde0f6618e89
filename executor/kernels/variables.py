"""Resource variables."""

from __future__ import annotations

import operator
import threading
from collections.abc import Callable
from typing import Any, ClassVar

import numpy as np

from graphdsl.executor.plan.runtime import Runtime
from graphdsl.executor.registry import Kernel, kernel, kernel_factory
from graphdsl.executor.resources import Resource, resource_key
from graphdsl.ops_defs import errors
from graphdsl.ops_defs.dtypes import DType
from graphdsl.ops_defs.ir import Site
from graphdsl.ops_defs.sharing import ANONYMOUS
from graphdsl.ops_defs.tensors import Tensor, describe, dtype_of, expect


class Variable(Resource):
    """Without a value it is what TensorFlow has not made yet, or has destroyed."""

    noun: ClassVar[str] = "a variable"

    def __init__(self, name: str) -> None:
        self.name = name
        self.value: Tensor | None = None
        self.lock = threading.Lock()

    def missing(self, kind: type[errors.OpError]) -> errors.OpError:
        return kind(f"the variable {self.name} has no value; run its initialiser first")

    def mismatch(self, wanted: object) -> errors.OpError:
        held = describe(self.value)
        return errors.InvalidArgumentError(f"the variable {self.name} holds {held}, not {wanted}")


@kernel_factory("VarHandleOp")
def var_handle(*, runtime: Runtime, site: Site, container: bytes, shared_name: bytes) -> Kernel:
    def make() -> Variable:
        return Variable(site.name)

    if shared_name == ANONYMOUS:
        return make
    # Unlike other resources, a variable may have any name, even the empty one.
    key = resource_key(site, container, b"variable/" + shared_name)
    variable = runtime.resources.get_or_create(key, Variable, make)
    return lambda: variable


@kernel("VarIsInitializedOp")
def var_is_initialized(resource: Tensor) -> np.bool:
    return np.bool(isinstance(resource, Variable) and resource.value is not None)


@kernel("ReadVariableOp")
def read_variable(resource: Tensor, *, dtype: DType[Any]) -> Tensor:
    variable = expect(resource, Variable, "resource")
    if (value := variable.value) is None:
        raise variable.missing(errors.FailedPreconditionError)
    if dtype_of(value) is not dtype:
        raise variable.mismatch(dtype)
    return value


@kernel("AssignVariableOp")
def assign_variable(resource: Tensor, value: Tensor, *, validate_shape: bool) -> None:
    variable = expect(resource, Variable, "resource")
    with variable.lock:
        if (old := variable.value) is not None and (
            dtype_of(old) is not dtype_of(value) or (validate_shape and old.shape != value.shape)
        ):
            raise variable.mismatch(describe(value))
        variable.value = value


def _updating(combine: Callable[[Tensor, Tensor], Tensor]) -> Kernel:
    def update(resource: Tensor, value: Tensor) -> None:
        variable = expect(resource, Variable, "resource")
        with variable.lock:
            if (old := variable.value) is None:
                raise variable.missing(errors.NotFoundError)
            if old.shape != value.shape or dtype_of(old) is not dtype_of(value):
                raise variable.mismatch(describe(value))
            variable.value = combine(old, value)

    return update


kernel("AssignAddVariableOp")(_updating(operator.add))
kernel("AssignSubVariableOp")(_updating(operator.sub))


@kernel("DestroyResourceOp")
def destroy_resource(handle: Tensor, *, runtime: Runtime, ignore_lookup_error: bool) -> None:
    resource = expect(handle, Resource, "resource")
    if isinstance(resource, Variable):
        with resource.lock:
            existed, resource.value = resource.value is not None, None
    else:
        existed = runtime.resources.remove(resource)
    if not existed and not ignore_lookup_error:
        raise errors.NotFoundError(f"cannot destroy {resource.noun} that does not exist")
