"""The impact of changing a namespace's Pod Security level.

The server checks running pods itself, and reports violations in the warnings of a rehearsal.
"""

import re
from collections.abc import Iterator

from kubectl_safelabel.core.kinds.propagation import TEMPLATE_FIELDS
from kubectl_safelabel.core.objects import Ref, controller_of, dig
from kubectl_safelabel.core.report.findings import Entry, Severity
from kubectl_safelabel.core.selection.effects import Effect, grouped
from kubectl_safelabel.core.selection.label_diffs import LabelDiff, causes_to_blame
from kubectl_safelabel.core.selection.object_cache import ObjectCache
from kubectl_safelabel.core.selection.pods import is_current, is_live, pod_template
from kubectl_safelabel.core.text import listed
from kubectl_safelabel.impact.pod_standards import LEVELS, violations

_LEVEL = "pod-security.kubernetes.io/enforce"
_KEYS = {_LEVEL, f"{_LEVEL}-version"}
_SERVER_WARNING = re.compile(
    r'existing pods in namespace ".*" violate the new PodSecurity enforce level "(.*)"'
)
_VIOLATORS = re.compile(r"([a-z0-9.-]+)( \(and \d+ other pods?\))?: ")


def pod_security(namespaces: list[LabelDiff], cache: ObjectCache) -> Iterator[Effect]:
    """Yield the effects for the namespaces whose enforced Pod Security level or version changes."""
    label_diffs = (label_diff for label_diff in namespaces if _KEYS & label_diff.edits.keys())
    return grouped(effect for label_diff in label_diffs for effect in _new_level(label_diff, cache))


def _new_level(label_diff: LabelDiff, cache: ObjectCache) -> Iterator[Effect]:
    if label_diff.warnings is None and label_diff.after.get(_LEVEL, "privileged") != "privileged":
        text = "only a server-side dry run shows whether running pods violate the new Pod Security level"
        yield Effect(
            Severity.NOTE,
            "not-checked",
            [label_diff.entry(_KEYS)],
            text,
            suggestion="make the same edit to the namespace with --dry-run=server",
        )
    for warning in filter(None, map(_SERVER_WARNING.match, label_diff.warnings or ())):
        if not _only_ended_pods_violate(label_diff, cache):
            text = f"running pods violate Pod Security level {warning[1]}, and could not be created again"
            yield Effect(
                Severity.DISRUPTIVE,
                "pod-security",
                [label_diff.entry(_KEYS)],
                text,
                causes_to_blame([label_diff], _KEYS),
            )

    if level := _stricter_level(label_diff):
        yield from _templates(label_diff.ref.name, level, cache)


def _stricter_level(namespace: LabelDiff) -> str | None:
    """Return the namespace's new level if it is stricter than the old level, and otherwise None."""
    before, after = (labels.get(_LEVEL, "privileged") for labels in (namespace.before, namespace.after))
    return after if before in LEVELS and after in LEVELS[LEVELS.index(before) + 1 :] else None


def _templates(namespace: str, level: str, cache: ObjectCache) -> Iterator[Effect]:
    """Yield a warning for each workload in the namespace whose pod template violates the level."""
    for body in (body for type_ in TEMPLATE_FIELDS for body in cache.all(type_, namespace)):
        spec = dig(pod_template(body), "spec")
        if spec and is_current(body) and not controller_of(body) and (failed := violations(spec, level)):
            entry = Entry(ref := Ref.of(body), TEMPLATE_FIELDS[ref.type].replace("metadata.labels", "spec"))
            text = f"new pods could not start: they violate Pod Security level {level} ({listed(failed, 5)})"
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
