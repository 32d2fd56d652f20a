"""Which of an object's labels and selectors the server refuses to change."""

import re

from kubectl_safelabel.core.kinds.known_kinds import KINDS
from kubectl_safelabel.core.kinds.propagation import is_selector_field
from kubectl_safelabel.core.objects import Json, dig, field_of, is_within, labels_at, type_in
from kubectl_safelabel.core.selection.kind_schemas import KindSchema
from kubectl_safelabel.core.selection.selections import selector_paths

# Until a suspended Job first starts, a queue may still decide where it runs.
_OPEN_WHILE_SUSPENDED = re.compile(r"spec\.template\.(metadata|spec\.(nodeSelector|affinity\.nodeAffinity))")
FLUX_FORCE = "kustomize.toolkit.fluxcd.io/force"
# With one of these annotations, the tool that applies the object deletes it and creates it again.
_HOOKS = {"helm.sh/hook": "", "argocd.argoproj.io/hook": ""}
_FORCED = {"argocd.argoproj.io/sync-options": "Force=true", FLUX_FORCE: "(?i)enabled"}


def is_immutable(body: Json, field: str) -> bool:
    """Return True if the server refuses a change to this label map or selector of an existing object."""
    kind = KINDS.get(type_in(body))
    if kind and kind.immutable and is_within(field, kind.immutable):
        is_waiting = dig(body, "spec.suspend") and not dig(body, "status.startTime")
        return not (is_waiting and _OPEN_WHILE_SUSPENDED.match(field))
    return is_selector_field(field) and any(
        selector_field.immutable and is_within(field, field_of(path))
        for selector_field, path, _ in selector_paths(type_in(body)).find(body)
    )


def can_be_recreated(body: Json) -> bool:
    """Return True if the object's controller adopts running pods again, so that --recreate can help."""
    return type_in(body) in ("Deployment.apps", "StatefulSet.apps", "DaemonSet.apps")


def is_held_by(schema: KindSchema, field: str) -> bool:
    """Return True if a custom kind's schema has a rule that keeps this field as it is."""
    general = re.sub(r"\[\d+\]", ".*", field)
    return any(not path or is_within(general, path) for path in schema.immutable)


def is_recreated(manifest: Json) -> bool:
    """Return True if applying the manifest harmlessly replaces the object, as it does for a Helm hook."""
    return _has_any(manifest, _HOOKS) or (is_forced(manifest) and not can_be_recreated(manifest))


def is_forced(manifest: Json) -> bool:
    """Return True if Flux or Argo CD deletes the object and creates it again when it cannot be changed."""
    return _has_any(manifest, _FORCED)


def _has_any(manifest: Json, patterns: dict[str, str]) -> bool:
    annotations = labels_at(manifest, "metadata.annotations")
    return any(
        key in annotations and re.search(value, str(annotations[key])) for key, value in patterns.items()
    )
