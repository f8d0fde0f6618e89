"""A mistake at a node, as the checker reports it."""

from __future__ import annotations

from collections.abc import Mapping

import attrs

from graphdsl.ops_defs.errors import OpError
from graphdsl.ops_defs.ir import Site, SourceLine
from graphdsl.ops_defs.mistakes import Fault, Mistake, Severity


@attrs.frozen(eq=False)
class Diagnostic:
    """One finding. `help` is the fix, and `notes` point to the other nodes that take part."""

    mistake: Mistake
    site: Site
    message: str
    help: str = attrs.field(default="", kw_only=True)
    notes: Mapping[Site, str] = attrs.field(factory=dict, kw_only=True)

    @classmethod
    def of(cls, fault: Fault, site: Site) -> Diagnostic:
        return cls(fault.mistake, site, fault.message, help=fault.help, notes=fault.notes)

    @property
    def code(self) -> str:
        return self.mistake.code

    @property
    def severity(self) -> Severity:
        return self.mistake.severity

    @property
    def node(self) -> str:
        """The node's name; `function/node` inside a function."""
        return self.site.name

    @property
    def source(self) -> SourceLine | None:
        """The line that built the node, if it was built in this process."""
        return self.site.node.source

    def to_error(self) -> OpError:
        """What a builder or a session raises for it."""
        text = f"{self.message}; {self.help}" if self.help else self.message
        error = self.mistake.raises(f"{text} [{self.code}]").at(self.node, self.source)
        error.diagnostic = self
        return error

    def __str__(self) -> str:
        return f"{self.severity} {self.code} {self.node}: {self.message}"

    def __repr__(self) -> str:
        return f"<{self}>"
