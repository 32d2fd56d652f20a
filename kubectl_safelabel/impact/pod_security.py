"""Pod Security. The server judges running pods itself, in the warnings of a rehearsal."""

import re
from collections.abc import Iterator

from kubectl_safelabel.core.kinds.propagation import TEMPLATE_FIELDS
from kubectl_safelabel.core.objects import Ref, controller_of, dig
from kubectl_safelabel.core.report.findings import Severity
from kubectl_safelabel.core.selection.pods import is_current, is_live, pod_template
from kubectl_safelabel.core.selection.relabels import Relabel, at_fault
from kubectl_safelabel.core.selection.world import World
from kubectl_safelabel.core.text import listed
from kubectl_safelabel.impact.effects import Effect, grouped
from kubectl_safelabel.impact.pod_standards import LEVELS, violations

_LEVEL = "pod-security.kubernetes.io/enforce"
_KEYS = {_LEVEL, f"{_LEVEL}-version"}
_VERDICT = re.compile(r'existing pods in namespace ".*" violate the new PodSecurity enforce level "(.*)"')
_VIOLATORS = re.compile(r"([a-z0-9.-]+)( \(and \d+ other pods?\))?: ")


def pod_security(namespaces: list[Relabel], world: World) -> Iterator[Effect]:
    relabels = (relabel for relabel in namespaces if _KEYS & relabel.edits.keys())
    return grouped(effect for relabel in relabels for effect in _new_level(relabel, world))


def _new_level(relabel: Relabel, world: World) -> Iterator[Effect]:
    if relabel.warnings is None and relabel.after.get(_LEVEL, "privileged") != "privileged":
        text = "only a rehearsal shows whether running pods violate the new Pod Security level"
        yield Effect(Severity.NOTE, "not-checked", [relabel.ref], text, suggestion="try --dry-run=server")
    for verdict in filter(None, map(_VERDICT.match, relabel.warnings or ())):
        if not _only_ended_pods_violate(relabel, world):
            text = f"running pods violate Pod Security level {verdict[1]}, and could not be created again"
            yield Effect(Severity.DISRUPTIVE, "pod-security", [relabel.ref], text, at_fault([relabel], _KEYS))

    if level := _stricter_level(relabel):
        yield from _templates(relabel.ref.name, level, world)


def _stricter_level(namespace: Relabel) -> str | None:
    before, after = (labels.get(_LEVEL, "privileged") for labels in (namespace.before, namespace.after))
    return after if before in LEVELS and after in LEVELS[LEVELS.index(before) + 1 :] else None


def _templates(namespace: str, level: str, world: World) -> Iterator[Effect]:
    for body in (body for type_ in TEMPLATE_FIELDS for body in world.all(type_, namespace)):
        spec = dig(pod_template(body), "spec")
        if spec and is_current(body) and not controller_of(body) and (failed := violations(spec, level)):
            text = f"new pods could not start: they violate Pod Security level {level} ({listed(failed, 5)})"
            yield Effect(Severity.WARNING, "pod-security", [Ref.of(body)], text)


def _only_ended_pods_violate(relabel: Relabel, world: World) -> bool:
    """The server counts those too. Of several pods with the same faults, it names only the first."""
    pods = world.all("Pod", relabel.ref.name)
    ended = {Ref.of(pod).name for pod in pods if not is_live(pod)}
    groups = [found.groups() for found in map(_VIOLATORS.match, relabel.warnings or ()) if found]
    return bool(groups) and all(
        first in ended and (not others or len(ended) == len(pods)) for first, others in groups
    )
