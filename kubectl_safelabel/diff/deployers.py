"""What Helm, Flux and Argo CD do with a manifest, beyond applying it as it is written."""

from kubectl_safelabel.core.kinds.known_kinds import KINDS
from kubectl_safelabel.core.objects import OWN_LABELS, Json, Labels, Ref, dig, labels_at, replaced, type_in
from kubectl_safelabel.core.selection.immutable import FLUX_FORCE

FLUX_KUSTOMIZATION = "Kustomization.kustomize.toolkit.fluxcd.io"
# A controller turns each of these into more objects, from sources that the plugin does not read.
_DESCRIBING_TYPES = {
    *("Application.argoproj.io", "ApplicationSet.argoproj.io", "Template.template.openshift.io"),
    *("Object.kubernetes.crossplane.io", "Release.helm.crossplane.io", "App.kappctrl.k14s.io"),
}
_DESCRIBING_GROUPS = {
    *(f"{tool}.toolkit.fluxcd.io" for tool in ("helm", "kustomize", "source")),
    *("helm.fluxcd.io", "fluxcd.controlplane.io", "helm.cattle.io", "fleet.cattle.io", "skaffold"),
}
# In these fields, such objects name the ConfigMaps and Secrets that hold more of their settings.
SETTINGS_FIELDS = ("valuesFrom", "substituteFrom")
# With one of these annotations, an object that exists is never changed.
_NEVER_APPLIED = {
    "kustomize.toolkit.fluxcd.io/ssa": ("ifnotpresent", "ignore"),
    "kustomize.toolkit.fluxcd.io/reconcile": ("disabled",),
    "argocd.argoproj.io/hook": ("skip",),
}
_FLUX_OWNERS = {
    "kustomize.toolkit.fluxcd.io": ("v1", "Kustomization"),
    "helm.toolkit.fluxcd.io": ("v2", "HelmRelease"),
}
BY_HELM: Json = {"spec": {"commonMetadata": {"labels": {"app.kubernetes.io/managed-by": "Helm"}}}}


def describes_objects(body: Json) -> bool:
    """Return True for an object, such as a HelmRelease, that stands for more objects."""
    return type_in(body) in _DESCRIBING_TYPES or Ref.of(body).group in _DESCRIBING_GROUPS


def is_never_applied(manifest: Json) -> bool:
    annotations = labels_at(manifest, "metadata.annotations")
    return any(str(annotations.get(key)).lower() in values for key, values in _NEVER_APPLIED.items())


def soon_deletes_itself(manifest: Json) -> bool:
    """Return True for a Job that is gone within an hour of its end, so that the next apply makes it anew."""
    seconds = dig(manifest, "spec.ttlSecondsAfterFinished")
    return type_in(manifest) == "Job.batch" and isinstance(seconds, int) and seconds <= 3600


def flux_owner(live: Json) -> Json | None:
    """Return the type and name of the Flux Kustomization or HelmRelease that has applied an object."""
    labels = labels_at(live)
    for group, (version, kind) in _FLUX_OWNERS.items():
        if (name := labels.get(f"{group}/name")) and (namespace := labels.get(f"{group}/namespace")):
            return {
                "apiVersion": f"{group}/{version}",
                "kind": kind,
                "metadata": {"name": name, "namespace": namespace},
            }
    return None


def labels_added_by(owner: Json | None) -> Labels:
    return {key: str(value) for key, value in labels_at(owner or {}, "spec.commonMetadata.labels").items()}


def as_applied_by(owner: Json | None, manifest: Json) -> Json:
    """Return a manifest with the labels that its owner adds, and marked if its owner applies it by force."""
    if labels := labels_added_by(owner):
        manifest = replaced(manifest, OWN_LABELS, labels_at(manifest) | labels)
    if dig(owner, "spec.force") is True:
        annotations = labels_at(manifest, "metadata.annotations") | {FLUX_FORCE: "enabled"}
        manifest = replaced(manifest, "metadata.annotations", annotations)
    return manifest


def in_target_namespace(owner: Json, manifest: Json) -> Json:
    """Return a manifest in its owner's `targetNamespace`, which overrides the one that it names."""
    namespace = dig(owner, "spec.targetNamespace")
    return _moved_to(namespace, manifest) if namespace and isinstance(namespace, str) else manifest


def in_namespace(namespace: str | None, manifest: Json) -> Json:
    """Return a manifest with the namespace that it is applied to, unless it has one or needs none."""
    if not namespace or dig(manifest, "metadata.namespace"):
        return manifest
    return _moved_to(namespace, manifest)


def _moved_to(namespace: str, manifest: Json) -> Json:
    """Return a manifest in this namespace, or unchanged if its kind has no namespaces."""
    kind = KINDS.get(type_in(manifest))
    return manifest if kind and not kind.namespaced else replaced(manifest, "metadata.namespace", namespace)
