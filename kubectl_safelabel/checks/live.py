"""The rules for one object, applied to an object that is stored in a cluster."""

import functools
import json
from collections.abc import Iterator
from typing import Any

from kubectl_safelabel.checks.check_findings import CheckFinding, Origin, is_allowed_by
from kubectl_safelabel.checks.conventions import check_conventions
from kubectl_safelabel.checks.per_object import check_object
from kubectl_safelabel.core.labels.query import Conventions
from kubectl_safelabel.core.objects import Json, Path, Ref
from kubectl_safelabel.core.report.findings import Finding, about


def check_stored(body: Json, conventions: Conventions, all_namespaces: bool) -> Iterator[Finding]:
    """Yield the findings for an object that was read from a cluster, including the team's conventions."""
    origin = Origin(functools.partial(_spelling, body), is_file=False)
    for finding in check_object(body, origin):
        if finding.code != "invalid-name":  # The server accepted the name, and the server's rule decides.
            yield _about(body, finding, all_namespaces)
    yield from broken_conventions(body, conventions, all_namespaces)


def broken_conventions(
    body: Json, conventions: Conventions, all_namespaces: bool = False
) -> Iterator[Finding]:
    """Yield the findings of `--require` and `--forbid` for an object in a cluster."""
    return (
        _about(body, finding, all_namespaces)
        for finding in check_conventions(conventions, body, is_whole=True)
    )


def _about(body: Json, finding: CheckFinding, all_namespaces: bool) -> Finding:
    ref = Ref.of(body)
    is_nested = len(finding.path) > 2 and finding.code != "missing-label"
    where = f"in {'.'.join(map(str, finding.path[:-1]))}: " if is_nested else ""
    home, text = None if all_namespaces else ref.namespace, where + finding.message
    found = about([finding.entry(ref)], home, finding.severity, finding.code, text, finding.suggestion)
    return found.annotated(is_allowed_by(body, finding.code))


def _spelling(value: Any, path: Path) -> str:
    """Return the value at the path as JSON text."""
    return _spelling(value[path[0]], path[1:]) if path else json.dumps(value)
