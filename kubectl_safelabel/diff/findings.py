"""What `--diff` reports in the same way, whether it compares with a cluster or with a base."""

import os
from collections.abc import Callable, Iterable, Iterator

from kubectl_safelabel.core.report.findings import Finding, Place, Severity
from kubectl_safelabel.core.report.report import DiffCounts, Report
from kubectl_safelabel.core.selection.object_diffs import Comparison
from kubectl_safelabel.manifests.templates import chart_of
from kubectl_safelabel.workflows.manifest_checks import CheckedManifests


def add_rows(comparison: Comparison, compared: int, report: Report) -> None:
    """Add the rows of the changed objects to the report, and count the objects."""
    report.rows += (row for diff in comparison.changed for row in diff.rows)
    report.diff = (report.diff or DiffCounts()).plus(compared, len(comparison.new), len(comparison.deleted))


def new_findings(before: Iterable[Finding], after: Iterable[Finding]) -> Iterator[Finding]:
    """Yield the findings whose identity is not that of an earlier finding."""
    known = {finding.identity for finding in before if not finding.is_annotated}
    # A manifest may start or stop naming the namespace that it is applied to.
    anywhere = {identity.in_any_namespace for identity in known}
    for finding in after:
        identity = finding.identity
        has_namespace = identity.object and identity.object.namespace
        if {identity, identity.in_any_namespace}.isdisjoint(known if has_namespace else anywhere):
            yield finding


def unrendered(checked: CheckedManifests, is_unchanged: Callable[[str], bool]) -> Iterator[Finding]:
    """Yield a note for each chart, and each other template, that has changed and cannot be read as it is."""
    said: set[str] = set()
    for file in dict.fromkeys([*checked.templates, *checked.skipped]):
        chart = chart_of(os.path.dirname(file.path)) if file.path else None
        name = os.path.relpath(chart) if chart else file.name
        if (chart or file in checked.templates) and name not in said and not is_unchanged(file.path):
            said.add(name)
            message, fix = (
                f"{name} was not compared, because it is a template",
                "render it, and pipe that to --diff -f -",
            )
            yield Finding(Severity.NOTE, "not-checked", message, fix, place=Place(file.name))
