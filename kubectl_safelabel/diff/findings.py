"""What `--diff` reports in the same way, whether it compares with a cluster or with a base."""

from collections.abc import Iterable, Iterator

from kubectl_safelabel.core.report.errors import ReportedError
from kubectl_safelabel.core.report.findings import Finding
from kubectl_safelabel.workflows.manifest_checks import CheckedManifests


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


def not_manifests(checked: CheckedManifests, name: str) -> ReportedError | None:
    """Return the error for a `--render` command whose output is not wholly manifests, or None."""
    if checked.templates or not (checked.number or checked.unread):
        cause = "a template" if checked.templates else "no manifest"
        return ReportedError(
            "render-failed", f"{name} printed {cause}", "have it print only YAML or JSON objects"
        )
    return None
