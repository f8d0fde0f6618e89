"""The static types of a dataset's elements, as its callbacks get them.

A method with a callback has four overloads. `self` picks one, so that mypy knows a lambda's
parameters: an element of unknown type, a named tuple (one argument), a plain tuple (an argument
for each member), and any other element.
"""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, Protocol, TypeAlias, TypeVarTuple

import numpy as np
from numpy.typing import NDArray

from graphdsl.building.operands import Operand
from graphdsl.ops_defs.dtypes import TBool

# The default lets a bare `Dataset` pass `mypy --strict`. Python 3.11 has none when it runs.
if TYPE_CHECKING:
    from typing_extensions import TypeVar

    ElementT = TypeVar("ElementT", covariant=True, default=Any)
    ResultT = TypeVar("ResultT", default=Any)
else:
    from typing import TypeVar

    ElementT, ResultT = TypeVar("ElementT", covariant=True), TypeVar("ResultT")

Members = TypeVarTuple("Members")


class NamedMembers(Protocol):
    """Any named tuple."""

    def _asdict(self) -> Any: ...


# Results that leave the element's type open. A Python value becomes an operand, and mypy would
# take the values of a plain dict for `object`s.
_Open: TypeAlias = dict[str, Any] | list[Any] | complex | str | bytes | NDArray[Any] | np.generic
Untyped: TypeAlias = (
    _Open
    | tuple[_Open, *tuple[Any, ...]]
    | tuple[Any, _Open, *tuple[Any, ...]]
    | tuple[Any, Any, _Open, *tuple[Any, ...]]
)
Verdict: TypeAlias = Operand[TBool] | bool | np.bool
