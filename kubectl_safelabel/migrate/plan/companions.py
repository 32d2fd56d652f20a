"""The settings of a `labels` entry that writes a key to some label maps, and to no selector."""

from collections.abc import Iterable

from kubectl_safelabel.core.objects import OWN_LABELS, Json
from kubectl_safelabel.core.plan.key_sources import DeployedField, KeySource

# kustomize's `includeTemplates` knows the workloads of these API groups.
_STANDARD_GROUPS = ("", "apps", "batch")


def companion_settings(source: KeySource, label_maps: Iterable[DeployedField]) -> Json:
    """Return the settings that reach these label maps, which are a part of what the source writes.

    `includeTemplates` also writes the templates of Jobs and claims, which cannot change. Where the source
    reaches one of those, the settings list the other templates one by one.
    """
    wanted = {place for place in label_maps if place.field != OWN_LABELS}
    reached = {place for place in source.writes if place.field.endswith(f".{OWN_LABELS}")}
    is_standard = all(place.ref.group in _STANDARD_GROUPS for place in wanted)
    if wanted == reached and is_standard and _includes_all_templates(source):
        return {"includeTemplates": True}
    kinds = sorted({(place.ref.kind, place.field.replace(".", "/")) for place in wanted})
    return {"fields": [{"kind": kind, "path": path, "create": True} for kind, path in kinds]} if kinds else {}


def _includes_all_templates(source: KeySource) -> bool:
    """Return False for a LabelTransformer, which names each field that it writes."""
    return source.field.endswith(("commonLabels", "pairs")) and "pods" in source.for_parts
