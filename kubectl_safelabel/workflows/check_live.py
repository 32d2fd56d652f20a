"""`--check TYPE`: the rules of `--check`, on the objects in a cluster."""

from kubectl_safelabel.checks.live import check_stored
from kubectl_safelabel.core.labels.query import Conventions
from kubectl_safelabel.core.options import Options
from kubectl_safelabel.core.plan.targets import LabelRequest
from kubectl_safelabel.core.report.outcomes import CheckedObjects
from kubectl_safelabel.core.report.report import Report
from kubectl_safelabel.core.selection.object_cache import ObjectCache
from kubectl_safelabel.core.selection.object_diffs import Comparison
from kubectl_safelabel.judge import judge
from kubectl_safelabel.stores.store import Store
from kubectl_safelabel.workflows.list_labels import readable_objects


def check_live(
    request: LabelRequest, conventions: Conventions, store: Store, options: Options, report: Report
) -> CheckedObjects:
    """Check each target by itself, and then how the targets fit in with the rest of the cluster."""
    objects = [target.body for target in readable_objects(request._replace(for_parts=()), store, report)]
    for body in objects:
        report.add(check_stored(body, conventions, request.targets.all_namespaces))
    cache = ObjectCache(needs_schemas=False)
    effects = judge(Comparison(after=objects), cache, store.fill, options, report.stop)
    report.add(effect.finding(effect.entries[0].object.namespace) for effect in effects)
    report.add(cache.gaps())
    return CheckedObjects(len(objects))
