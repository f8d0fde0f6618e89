"""Writes lint's findings for a terminal, a program, GitHub's annotations or a SARIF viewer."""

from __future__ import annotations

import json
import linecache
import os
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import quote

from graphdsl.checker.diagnostics import Diagnostic
from graphdsl.cli.terminal import styled
from graphdsl.ops_defs.errors import printable
from graphdsl.ops_defs.ir import Site


class Place(NamedTuple):
    """The line that built a node, or else the file that holds it."""

    file: str
    line: int | None

    def __str__(self) -> str:
        return f"{self.file}:{self.line}" if self.line else self.file


class Finding(NamedTuple):
    diagnostic: Diagnostic
    file: str

    def place_of(self, site: Site) -> Place:
        source = site.node.source
        return Place(_short(source.file), source.line) if source else Place(self.file, None)

    @property
    def place(self) -> Place:
        return self.place_of(self.diagnostic.site)

    @property
    def notes(self) -> list[tuple[Place, str, str]]:
        notes = self.diagnostic.notes.items()
        return [(self.place_of(site), site.name, text) for site, text in notes]

    @property
    def fix(self) -> str:
        """The finding's own advice, or else the general one on its rule's page."""
        page = self.diagnostic.mistake.page
        return self.diagnostic.help or " ".join(page.partition("\n\n")[2].split())

    @property
    def headline(self) -> str:
        node, message = self.diagnostic.node, self.diagnostic.message
        return f"{node}: {message}" if node else message


def _short(file: str) -> str:
    path = Path(file)
    return str(path.relative_to(Path.cwd())) if path.is_relative_to(Path.cwd()) else file


def _as_text(findings: Sequence[Finding]) -> str:
    return "".join(f"{line}\n" for finding in findings for line in _text_lines(finding))


def _text_lines(finding: Finding) -> list[str]:
    place, found = finding.place, finding.diagnostic
    kind = styled(f"{found.severity} {found.code}", found.severity)
    lines = [f"{styled(printable(str(place)), 'bold')}: {kind} {printable(finding.headline)}"]
    if place.line and (source := linecache.getline(place.file, place.line).strip()):
        lines.append(f"  {styled(f'{place.line} |', 'dim')} {printable(source)}")
    lines += [printable(f"  {at}: {node}: {text}") for at, node, text in finding.notes]
    return [*lines, f"  {styled('help', 'help')}: {printable(finding.fix)}"]


def _as_json(findings: Sequence[Finding]) -> str:
    objects = [
        {
            "code": finding.diagnostic.code,
            "name": finding.diagnostic.mistake.name,
            "severity": finding.diagnostic.severity,
            "node": finding.diagnostic.node,
            "message": finding.diagnostic.message,
            **finding.place._asdict(),
            "help": finding.fix,
            "notes": [
                {"node": node, "message": text, **at._asdict()} for at, node, text in finding.notes
            ],
        }
        for finding in findings
    ]
    return json.dumps(objects, indent=2) + "\n"


def _as_annotations(findings: Sequence[Finding]) -> str:
    return "".join(f"{_annotation(finding)}\n" for finding in findings)


def _annotation(finding: Finding) -> str:
    found = finding.diagnostic
    properties = {**finding.place._asdict(), "title": f"{found.code} {found.mistake.name}"}
    listed = ",".join(
        f"{name}={_escaped(str(value)).replace(':', '%3A').replace(',', '%2C')}"
        for name, value in properties.items()
        if value
    )
    notes = [f"{at}: {node}: {text}" for at, node, text in finding.notes]
    lines = [finding.headline, *notes, f"help: {finding.fix}"]
    return f"::{found.severity} {listed}::{'%0A'.join(map(_escaped, lines))}"


def _escaped(text: str) -> str:
    return printable(text).replace("%", "%25")


def _as_sarif(findings: Sequence[Finding]) -> str:
    mistakes = {each.diagnostic.code: each.diagnostic.mistake for each in findings}
    rules = [
        {
            "id": code,
            "name": mistake.name,
            "shortDescription": {"text": mistake.summary},
            "help": {"text": mistake.page},
        }
        for code, mistake in sorted(mistakes.items())
    ]
    run = {
        "tool": {"driver": {"name": "graphdsl", "rules": rules}},
        "results": list(map(_sarif_result, findings)),
    }
    schema = "https://json.schemastore.org/sarif-2.1.0.json"
    return json.dumps({"$schema": schema, "version": "2.1.0", "runs": [run]}, indent=2) + "\n"


def _sarif_result(finding: Finding) -> dict[str, Any]:
    related = [
        {"id": index, "message": _sarif_text(text), **_sarif_location(at, node)}
        for index, (at, node, text) in enumerate(finding.notes)
    ]
    return {
        "ruleId": finding.diagnostic.code,
        "level": finding.diagnostic.severity,
        "message": _sarif_text(f"{finding.headline}\nhelp: {finding.fix}"),
        "locations": [_sarif_location(finding.place, finding.diagnostic.node)],
        "relatedLocations": related,
    }


# In a SARIF message, brackets make a link and braces a placeholder.
_SARIF_ESCAPES = str.maketrans({"[": "\\[", "]": "\\]", "{": "{{", "}": "}}", "\\": "\\\\"})


def _sarif_text(text: str) -> dict[str, str]:
    return {"text": text.translate(_SARIF_ESCAPES)}


def _sarif_location(place: Place, node: str) -> dict[str, Any]:
    path = Path(place.file)
    uri = path.as_uri() if path.is_absolute() else quote(os.fsencode(path.as_posix()))
    return {
        "physicalLocation": {
            "artifactLocation": {"uri": uri},
            "region": {"startLine": place.line or 1},
        },
        "logicalLocations": [{"fullyQualifiedName": node}],
    }


WRITERS: dict[str, Callable[[Sequence[Finding]], str]] = {
    "text": _as_text,
    "json": _as_json,
    "github": _as_annotations,
    "sarif": _as_sarif,
}
