"""Finding the scope of a migration on a cluster from its command line."""

import re

from kubectl_safelabel.core.labels.key_moves import KeyMove
from kubectl_safelabel.core.objects import controller_of, labels_at
from kubectl_safelabel.core.plan.target_objects import TargetObject
from kubectl_safelabel.core.plan.targets import LabelRequest, Targets
from kubectl_safelabel.core.report.errors import ReportedError
from kubectl_safelabel.core.report.findings import Entry, Severity, about
from kubectl_safelabel.core.report.report import Report
from kubectl_safelabel.migrate.plan.scope import MigrationScope
from kubectl_safelabel.stores.store import ClusterStore


def namespace_of(targets: Targets, store: ClusterStore) -> str | None:
    """Return the namespace that the command line means, or None for all."""
    return None if targets.all_namespaces else targets.namespace or store.namespace


def scope_of(targets: Targets, move: KeyMove, store: ClusterStore, report: Report) -> MigrationScope:
    """Return the scope that the targets give, and report any target that is missing or has a controller."""
    namespace = namespace_of(targets, store)
    if not targets.as_typed():
        return MigrationScope(namespace)
    found = _already_migrated(targets, move, store, report)
    found += store.read([LabelRequest(targets._replace(may_be_empty=bool(found)), ())])
    for target in found:
        if target.unread and not target.unread.excused:
            report.fail(ReportedError("no-such-object", f"{target.ref}: {target.unread.reason}"))
    if owned := [Entry(target.ref) for target in found if controller_of(target.body)]:
        text = "left to its controller; to move its labels, migrate that"
        report.add([about(owned, namespace, Severity.NOTE, "migrating", text)])
    # A target goes by its name, since recreating it gives it a new uid.
    return MigrationScope(namespace, frozenset(target.ref._replace(uid=None) for target in found))


def _already_migrated(
    targets: Targets, move: KeyMove, store: ClusterStore, report: Report
) -> list[TargetObject]:
    """Return the objects that `-l OLD` would still select, had an earlier run not removed that key."""
    selector = re.sub(
        rf"(^|,)\s*{re.escape(move.old)}(?![\w./-])", rf"\g<1>{move.new}", targets.selector or ""
    )
    if move.has_values or selector == (targets.selector or ""):
        return []
    store.report_to(Report(stop=report.stop))  # It is no fault if there are none.
    try:
        found = store.read([LabelRequest(targets._replace(selector=selector), ())])
    finally:
        store.report_to(report)
    return [target for target in found if not move.among(labels_at(target.body))]
