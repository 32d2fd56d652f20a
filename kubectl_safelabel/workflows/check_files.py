"""`--check -f` and `--check -k`, which need no cluster."""

from kubectl_safelabel.checks.state_rules import slim_manifest
from kubectl_safelabel.core.labels.query import Conventions
from kubectl_safelabel.core.objects import type_in
from kubectl_safelabel.core.options import Options
from kubectl_safelabel.core.plan.targets import Targets, unknown_types
from kubectl_safelabel.core.report.outcomes import CheckedObjects
from kubectl_safelabel.core.report.report import Report
from kubectl_safelabel.core.selection.object_cache import ObjectCache
from kubectl_safelabel.core.selection.object_diffs import Comparison
from kubectl_safelabel.judge import judge
from kubectl_safelabel.workflows.manifest_checks import check_targets


def check_files(
    targets: Targets, conventions: Conventions, options: Options, report: Report
) -> CheckedObjects:
    """Check each object by itself, and then how all the objects fit together."""
    checked = check_targets(targets, conventions, report, slim_manifest)
    manifests = checked.manifests
    report.add([*checked.findings, *unknown_types(targets, map(type_in, manifests.objects))])
    for effect in judge(
        Comparison(after=manifests.objects), ObjectCache(), manifests.fill, options, report.stop
    ):
        entry = effect.entries[0]
        report.add([effect.finding(entry.object.namespace).at(manifests.place_of(entry))])
    return CheckedObjects(checked.number)
