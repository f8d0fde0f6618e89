"""Calls the Python functions that a graph's tokens stand for."""

from __future__ import annotations

import traceback
from collections.abc import Sequence
from typing import Any

from graphdsl.executor.plan.runtime import Runtime
from graphdsl.executor.registry import Kernel, kernel_factory
from graphdsl.ops_defs import errors
from graphdsl.ops_defs.dtypes import DType
from graphdsl.ops_defs.tensors import Tensor, from_python, to_python


@kernel_factory("PyFunc", "PyFuncStateless")
def py_func(*, token: bytes, Tout: Sequence[DType[Any]], runtime: Runtime) -> Kernel:
    callback = runtime.graph.callbacks.get(token)
    if callback is None:
        raise errors.UnimplementedError(
            f"it calls the Python function {errors.quote(token)}, but a saved graph holds no code; "
            "run the program that built the graph, or pickle the dataset"
        )

    def run(inputs: Sequence[Tensor]) -> list[Tensor]:
        try:
            results = callback(*map(to_python, inputs))
        except errors.OpError:
            raise
        except Exception as error:
            raise _as_op_error(error) from None
        return [from_python(value, dtype) for value, dtype in zip(results, Tout, strict=True)]

    return run


def _as_op_error(error: Exception) -> errors.OpError:
    """The status is the one that TensorFlow gives, and a note keeps the user's traceback."""
    is_bad_value = isinstance(error, (ValueError, TypeError))
    kind = errors.InvalidArgumentError if is_bad_value else errors.UnknownError
    last = traceback.extract_tb(error.__traceback__)[-1]
    failure = kind(f"{last.filename}:{last.lineno} raised {type(error).__name__}: {error}")
    failure.add_note("".join(traceback.format_exception(error)).rstrip())
    return failure
