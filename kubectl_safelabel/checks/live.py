"""The rules for one object, applied to an object that is stored in a cluster."""

import functools
import json
from collections.abc import Iterator
from typing import Any

from kubectl_safelabel.checks.check_findings import Origin, is_allowed_by
from kubectl_safelabel.checks.conventions import check_conventions
from kubectl_safelabel.checks.per_object import check_object
from kubectl_safelabel.core.labels.query import Conventions
from kubectl_safelabel.core.objects import Json, Path, Ref
from kubectl_safelabel.core.report.findings import Finding, about


def check_stored(body: Json, conventions: Conventions, all_namespaces: bool) -> Iterator[Finding]:
    """Yield the findings for an object that was read from a cluster, including the team's conventions."""
    ref = Ref.of(body)
    origin = Origin(functools.partial(_spelling, body), is_file=False)
    for finding in (*check_object(body, origin), *check_conventions(conventions, body, True)):
        if finding.code != "invalid-name":  # The server accepted the name, and the server's rule decides.
            where = f"in {'.'.join(map(str, finding.path[:-1]))}: " if len(finding.path) > 2 else ""
            home = None if all_namespaces else ref.namespace
            yield about(
                [finding.entry(ref)],
                home,
                finding.severity,
                finding.code,
                where + finding.message,
                finding.suggestion,
            ).annotated(is_allowed_by(body, finding.code))


def _spelling(value: Any, path: Path) -> str:
    """Return the value at the path as JSON text."""
    return _spelling(value[path[0]], path[1:]) if path else json.dumps(value)
