"""The impact of changing a namespace's Pod Security level.

The server checks running pods itself, and reports violations in the warnings of a rehearsal.
"""

import re
from collections.abc import Iterator

from kubectl_safelabel.core.kinds.propagation import TEMPLATE_FIELDS
from kubectl_safelabel.core.labels.special_labels import SECURITY_KEYS
from kubectl_safelabel.core.objects import Ref, controller_of
from kubectl_safelabel.core.report.findings import Entry, Severity
from kubectl_safelabel.core.selection.effects import Effect, grouped
from kubectl_safelabel.core.selection.label_diffs import LabelDiff, causes_to_blame, of_type
from kubectl_safelabel.core.selection.object_cache import ObjectCache
from kubectl_safelabel.core.selection.pods import is_current, is_live, pod_template
from kubectl_safelabel.core.text import listed
from kubectl_safelabel.impact.context import ImpactContext
from kubectl_safelabel.impact.pod_standards import LEVEL_KEY, Standard, violations

_SERVER_WARNING = re.compile(
    r'existing pods in namespace ".*" violate the new PodSecurity enforce level "(.*)"'
)
_VIOLATORS = re.compile(r"([a-z0-9.-]+)( \(and \d+ other pods?\))?: ")


def pod_security(context: ImpactContext) -> Iterator[Effect]:
    """Yield the effects for the namespaces whose enforced Pod Security level or version changes."""
    namespaces, cache = of_type(context.label_diffs, "Namespace"), context.cache
    label_diffs = (label_diff for label_diff in namespaces if SECURITY_KEYS & label_diff.edits.keys())
    return grouped(effect for label_diff in label_diffs for effect in _new_level(label_diff, cache))


def _new_level(label_diff: LabelDiff, cache: ObjectCache) -> Iterator[Effect]:
    if label_diff.warnings is None and label_diff.after.get(LEVEL_KEY, "privileged") != "privileged":
        text = "only a server-side dry run shows whether running pods violate the new Pod Security level"
        yield Effect(
            Severity.NOTE,
            "not-checked",
            [label_diff.entry(SECURITY_KEYS)],
            text,
            suggestion="make the same edit to the namespace with --dry-run=server",
        )
    for warning in filter(None, map(_SERVER_WARNING.match, label_diff.warnings or ())):
        if not _only_ended_pods_violate(label_diff, cache):
            text = f"running pods violate Pod Security level {warning[1]}, and could not be created again"
            yield Effect(
                Severity.DISRUPTIVE,
                "pod-security",
                [label_diff.entry(SECURITY_KEYS)],
                text,
                causes_to_blame([label_diff], SECURITY_KEYS),
            )

    before, after = map(Standard.enforced_by, (label_diff.before, label_diff.after))
    if after.may_refuse_more_than(before):
        yield from _templates(label_diff.ref.name, before, after, cache)


def _templates(namespace: str, before: Standard, after: Standard, cache: ObjectCache) -> Iterator[Effect]:
    """Yield a warning for each workload in the namespace whose pod template newly fails a control."""
    for body in (body for type_ in TEMPLATE_FIELDS for body in cache.all(type_, namespace)):
        template = pod_template(body) or {}
        if not (template.get("spec") and is_current(body)) or controller_of(body):
            continue
        failed = violations(template, after)
        if set(failed) - set(violations(template, before)):
            entry = Entry(ref := Ref.of(body), TEMPLATE_FIELDS[ref.type].replace("metadata.labels", "spec"))
            text = f"new pods could not start: they violate Pod Security level {after.level}"
            text += f" ({listed(failed, 5)})"
            yield Effect(Severity.WARNING, "pod-security", [entry], text)


def _only_ended_pods_violate(label_diff: LabelDiff, cache: ObjectCache) -> bool:
    """Return True if the server's warnings are certainly only about pods that have ended.

    The server counts ended pods too. Of several pods with the same violations, it names only the first.
    """
    pods = cache.all("Pod", label_diff.ref.name)
    ended = {Ref.of(pod).name for pod in pods if not is_live(pod)}
    groups = [found.groups() for found in map(_VIOLATORS.match, label_diff.warnings or ()) if found]
    return bool(groups) and all(
        first in ended and (not others or len(ended) == len(pods)) for first, others in groups
    )
