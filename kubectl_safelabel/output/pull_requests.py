"""Findings in the formats that put them on the lines of a pull request: GitHub's commands, and SARIF."""

import urllib.parse
from collections.abc import Callable, Sequence

from kubectl_safelabel import __version__
from kubectl_safelabel.core.objects import Json
from kubectl_safelabel.core.report.codes import CODES
from kubectl_safelabel.core.report.findings import NOWHERE, Finding, Place, Severity
from kubectl_safelabel.core.text import escaped

# Returns a file's path in the repository, or None for a pipe or a file of another revision.
PathInRepository = Callable[[str], str | None]

_SARIF_SCHEMA = "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json"
_LEVELS = {
    Severity.ERROR: "error",
    Severity.DISRUPTIVE: "error",
    Severity.WARNING: "warning",
    Severity.NOTE: "note",
}
_IN_PROPERTY = str.maketrans({"%": "%25", ":": "%3A", ",": "%2C", "\r": "%0D", "\n": "%0A"})


def workflow_command(finding: Finding, path_of: PathInRepository) -> str:
    """Return the line with which GitHub Actions shows the finding as an annotation."""
    level, place, text = _parts(finding, path_of)
    given = {"file": place.file, "line": place.line, "col": place.column, "title": finding.code}
    properties = ",".join(
        f"{name}={escaped(str(value).translate(_IN_PROPERTY))}" for name, value in given.items() if value
    )
    return f"::{'notice' if level == 'note' else level} {properties}::{text.replace('%', '%25')}"


def sarif(findings: Sequence[Finding], path_of: PathInRepository) -> Json:
    """Return the findings as a SARIF 2.1.0 document."""
    codes = sorted({finding.code for finding in findings})
    rules = [{"id": code, "shortDescription": {"text": CODES[code].meaning}} for code in codes]
    driver = {"name": "kubectl-safelabel", "version": __version__, "rules": rules}
    results = [_result(finding, path_of) for finding in findings]
    return {
        "$schema": _SARIF_SCHEMA,
        "version": "2.1.0",
        "runs": [{"tool": {"driver": driver}, "results": results}],
    }


def placed(finding: Finding, file: str, path_of: PathInRepository) -> Finding:
    """Return the finding, moved to this file if it is in none of the repository's. GitHub would drop it."""
    if path_of(finding.place.file or ""):
        return finding
    message = f"{finding.place}: {finding.message}" if finding.place.file else finding.message
    return finding._replace(message=message, place=Place(file))


def _result(finding: Finding, path_of: PathInRepository) -> Json:
    level, (file, line, column), text = _parts(finding, path_of)
    result: Json = {"ruleId": finding.code, "level": level, "message": {"text": text}}
    if file:
        artifact = {"uri": urllib.parse.quote(file, errors="surrogateescape")}
        region = {"startLine": line or 1} | ({"startColumn": column} if column else {})
        result["locations"] = [{"physicalLocation": {"artifactLocation": artifact, "region": region}}]
    return result


def _parts(finding: Finding, path_of: PathInRepository) -> tuple[str, Place, str]:
    """Return the finding's level, its place in the repository, and its text, with any other place."""
    level = "note" if finding.allowed else _LEVELS[finding.severity]
    text = "; ".join(filter(None, [finding.message, finding.suggestion]))
    if path := finding.place.file and path_of(finding.place.file):
        return level, finding.place._replace(file=path), escaped(text)
    return level, NOWHERE, escaped(f"{finding.place}: {text}" if finding.place.file else text)
