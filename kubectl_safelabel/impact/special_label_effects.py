"""The impact of labels that Kubernetes or an add-on acts on directly, without a selector."""

import re
from collections.abc import Iterator

from kubectl_safelabel.core.kinds.known_kinds import ADMISSION
from kubectl_safelabel.core.kinds.propagation import propagation_at
from kubectl_safelabel.core.labels.special_labels import (
    ARGO_INSTANCE,
    OVERRIDING_LABELS,
    SpecialLabel,
    argo_application_of,
    special_labels_on,
)
from kubectl_safelabel.core.objects import Labels, Ref, controller_of, dig, list_at, replaced
from kubectl_safelabel.core.report.findings import Entry, Severity
from kubectl_safelabel.core.selection.dialects import NAME_LABEL
from kubectl_safelabel.core.selection.effects import Effect
from kubectl_safelabel.core.selection.label_diffs import LabelDiff, causes_to_blame
from kubectl_safelabel.core.selection.object_cache import ObjectCache
from kubectl_safelabel.core.selection.selectors import label_selector

_CODE = "active-label"


def special_label_effects(label_diff: LabelDiff, cache: ObjectCache) -> Iterator[Effect]:
    """Yield the effects of setting, changing or removing special labels on an object or a pod template."""
    propagation = propagation_at(label_diff.ref, label_diff.field)
    type_ = "Pod" if propagation and propagation.to == "pods" else label_diff.ref.type
    if label_diff.is_template and type_ != "Pod":
        return
    yield from _overridden(type_, label_diff)
    for key, value in label_diff.edits.items():
        for special_label in special_labels_on(type_, key):
            if not special_label.when or special_label.when(
                replaced(label_diff.body, label_diff.field, label_diff.after)
            ):
                as_installed = _as_installed(special_label, label_diff, cache)
                yield from _effect(as_installed, label_diff, label_diff.before.get(key), value)
    if ARGO_INSTANCE in label_diff.edits and not (
        label_diff.is_template or argo_application_of(label_diff.body)
    ):
        yield from _argo_tracking(label_diff, cache)


def _overridden(type_: str, label_diff: LabelDiff) -> Iterator[Effect]:
    """Yield a warning if an edit to either of two labels leaves one of them overriding the other."""
    for row in OVERRIDING_LABELS:
        is_edited = type_ in row.on and not label_diff.edits.keys().isdisjoint((row.key, row.overrides))
        if is_edited and (problem := row.override_problem(label_diff.after)):
            entry = Entry(label_diff.ref, label_diff.field, row.overrides)
            yield Effect(Severity.WARNING, _CODE, [entry], problem[0], suggestion=problem[1])


def _as_installed(special_label: SpecialLabel, namespace: LabelDiff, cache: ObjectCache) -> SpecialLabel:
    """Return the label's description, corrected if the injectors that exist do not match the namespace."""
    if not (special_label.injector and namespace.ref.type == "Namespace"):
        return special_label
    webhooks = [
        webhook
        for body in cache.all(f"MutatingWebhookConfiguration.{ADMISSION}")
        for webhook in list_at(body, "webhooks")
        if str(dig(webhook, "name")).endswith(special_label.injector)
    ]

    def is_injected(labels: Labels) -> bool:
        return not webhooks or any(
            label_selector(webhook.get("namespaceSelector") or {}).matches(
                {NAME_LABEL: namespace.ref.name} | labels
            )
            and label_selector(webhook.get("objectSelector") or {}).matches({})
            for webhook in webhooks
        )

    nothing = "no injector matches this namespace, so new pods get no sidecar"
    return special_label._replace(
        gained=special_label.gained if is_injected(namespace.after) else nothing,
        lost=special_label.lost if is_injected(namespace.before) else "",
    )


def _effect(
    special_label: SpecialLabel, label_diff: LabelDiff, before: str | None, after: str | None
) -> Iterator[Effect]:
    """Yield an effect if a special label gets an invalid value, takes effect, or stops having its effect."""
    acted, acts = (value is not None and re.fullmatch(special_label.acts, value) for value in (before, after))
    if after is not None and (problem := special_label.value_problem(after)):
        yield Effect(
            Severity.WARNING,
            "bad-well-known-value",
            [label_diff.entry([special_label.key])],
            problem[0],
            suggestion=problem[1],
        )
    elif acts and special_label.gained:
        yield Effect(
            special_label.severity,
            _CODE,
            [label_diff.entry([special_label.key])],
            f"{special_label.key}={after}: {special_label.gained}",
            causes_to_blame([label_diff], [special_label.key]),
        )
    elif (
        acted
        and special_label.lost
        and not (acts and (special_label.acts != ".*" or special_label.overrides))
    ):
        yield Effect(
            Severity.WARNING,
            _CODE,
            [label_diff.entry([special_label.key])],
            f"without {special_label.key}={before}, {special_label.lost}",
        )


def _argo_tracking(label_diff: LabelDiff, cache: ObjectCache) -> Iterator[Effect]:
    """Yield a warning if the instance label's old or new value is the name of an Argo CD Application.

    The key is too common to mean anything otherwise.
    """
    applications = {Ref.of(body).name for body in cache.all("Application.argoproj.io", whole=False)}
    for name, then in (
        (label_diff.before.get(ARGO_INSTANCE), "no longer tracks it"),
        (label_diff.after.get(ARGO_INSTANCE), "claims this object, and prunes it if it is not in Git"),
    ):
        if name in applications and not controller_of(label_diff.body):
            yield Effect(
                Severity.WARNING,
                _CODE,
                [label_diff.entry([ARGO_INSTANCE])],
                f"if Argo CD tracks by label, Application {name} {then}",
            )
