"""Labels that act by themselves."""

import re
from collections.abc import Iterator

from kubectl_safelabel.core.kinds.propagation import propagation_at
from kubectl_safelabel.core.labels.special_labels import SpecialLabel, special_labels_on
from kubectl_safelabel.core.objects import OWN_LABELS, Ref, controller_of, replaced
from kubectl_safelabel.core.report.findings import Severity
from kubectl_safelabel.core.selection.relabels import Relabel, at_fault
from kubectl_safelabel.core.selection.world import World
from kubectl_safelabel.impact.effects import Effect

_ARGO_KEY = "app.kubernetes.io/instance"
_CODE = "active-label"


def special_label_effects(relabel: Relabel, world: World) -> Iterator[Effect]:
    propagation = propagation_at(relabel.ref, relabel.field)
    type_ = "Pod" if propagation and propagation.to == "pods" else relabel.ref.type
    for key, value in relabel.edits.items() if relabel.field == OWN_LABELS or type_ == "Pod" else ():
        for row in special_labels_on(type_, key):
            if not row.when or row.when(replaced(relabel.body, relabel.field, relabel.after)):
                yield from _effect(row, relabel, relabel.before.get(key), value)
    if _ARGO_KEY in relabel.edits and not relabel.is_template:
        yield from _argo_tracking(relabel, world)


def _effect(row: SpecialLabel, relabel: Relabel, before: str | None, after: str | None) -> Iterator[Effect]:
    acted, acts = (value is not None and re.fullmatch(row.acts, value) for value in (before, after))
    if after is not None and (problem := row.value_problem(after)):
        yield Effect(
            Severity.WARNING, "bad-well-known-value", [relabel.ref], problem[0], suggestion=problem[1]
        )
    elif acts and row.gained:
        yield Effect(
            row.severity,
            _CODE,
            [relabel.ref],
            f"{row.key}={after}: {row.gained}",
            at_fault([relabel], [row.key]),
        )
    elif acted and row.lost and not (acts and row.acts != ".*"):
        yield Effect(Severity.WARNING, _CODE, [relabel.ref], f"without {row.key}={before}, {row.lost}")


def _argo_tracking(relabel: Relabel, world: World) -> Iterator[Effect]:
    """The key is too common to mean anything, unless an Application has that name."""
    applications = {Ref.of(body).name for body in world.all("Application.argoproj.io", whole=False)}
    for name, then in (
        (relabel.before.get(_ARGO_KEY), "no longer tracks it"),
        (relabel.after.get(_ARGO_KEY), "takes it for its own, and prunes it if it is not in Git"),
    ):
        if name in applications and not controller_of(relabel.body):
            yield Effect(
                Severity.WARNING,
                _CODE,
                [relabel.ref],
                f"if Argo CD tracks by label, Application {name} {then}",
            )
