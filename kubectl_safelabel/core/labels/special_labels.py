"""The table of labels that have an effect without any selector, with their values and effects.

To support another such label, add a row to `_ROWS`.
"""

import re
from collections.abc import Callable
from typing import NamedTuple

from kubectl_safelabel.core.labels.advice import closest
from kubectl_safelabel.core.labels.field_managers import claims
from kubectl_safelabel.core.objects import OWN_LABELS, Json, Labels, Ref, labels_at
from kubectl_safelabel.core.report.findings import Severity
from kubectl_safelabel.core.text import quoted

_WARNING, _DISRUPTIVE = Severity.WARNING, Severity.DISRUPTIVE


class SpecialLabel(NamedTuple):
    """A label that some controller acts on directly, such as `istio-injection`.

    One key may be described several times, each with a different condition in `when`.
    """

    key: str  # The label's key.
    on: tuple[str, ...]  # The types on which it has an effect, or () for all. "Pod" includes pod templates.
    values: str = ".*"  # A regular expression for the valid values. Any other value gets a finding.
    # The message for when the label is set or changed to a value in `acts`, shown after "KEY=VALUE: ". ""
    # says nothing.
    gained: str = ""
    # The message for when the label loses a value in `acts`, shown after "without KEY=VALUE, ". "" says
    # nothing.
    lost: str = ""
    acts: str = ".*"  # A regular expression for the values that have the effect.
    severity: Severity = _WARNING  # The severity of `gained`. That of `lost` is always a warning.
    # A test of the object, with its labels as edited. The row's messages apply only if the test passes.
    when: Callable[[Json], object] | None = None
    # The end of the name of the webhooks that give the label its effect, if the effect depends on them.
    injector: str = ""
    in_words: str = ""  # The valid values in words, needed if `values` is not a plain list such as "a|b".
    overrides: str = ""  # The key of a label that is ignored on an object that has this one too.

    def value_problem(self, value: str) -> tuple[str, str] | None:
        """Return a message and a suggestion if the value is invalid for this label, or else None."""
        if re.fullmatch(self.values, value):
            return None
        choices = [] if self.in_words else self.values.split("|")
        likely = closest(value, choices)
        fix = f"try {likely}" if likely else f"it takes {self.in_words or ', '.join(choices)}"
        return f"{quoted(value)} is not a value of {self.key}", fix

    def override_problem(self, labels: Labels) -> tuple[str, str] | None:
        """Return a message and a suggestion if this label makes another of the labels ineffective."""
        if not (self.overrides and self.key in labels and self.overrides in labels):
            return None
        return f"{self.overrides} is ignored, because {self.key} overrides it", "remove one of the two labels"


def _has(key: str, *values: str) -> Callable[[Json], bool]:
    """Return a test of whether an object has this label, with one of these values if any are given."""
    return lambda body: key in labels_at(body) and (not values or labels_at(body)[key] in values)


def _is_named(prefix: str) -> Callable[[Json], bool]:
    """Return a test of whether an object's name starts with this prefix."""
    return lambda body: Ref.of(body).name.startswith(prefix)


def _is_unclaimed(node: Json) -> bool:
    """Return True if the node's `managedFields` has no kubelet entry.

    If there is such an entry, the `owned-label` finding already warns about the edit.
    """
    return not any(claim.manager == "kubelet" for claim in claims(node, OWN_LABELS))


_NAMESPACE, _NODE, _MESHED = ("Namespace",), ("Node",), ("Namespace", "Pod")
_CONFIGURATION = ("ConfigMap", "Secret")
_ISTIO_INJECTOR = "sidecar-injector.istio.io"
# Istio injects only for "enabled". It has no value "false", but that does what its author means.
_INJECTION = "enabled|disabled|false"
_SECURITY = "pod-security.kubernetes.io"
_LEVELS, _VERSIONS = "privileged|baseline|restricted", r"latest|v1\.(0|[1-9][0-9]*)"
_UNITS = r"ns|us|ms|s|m|h|hr|d|w|wk|(nano|micro|milli|sec|min|hour|day|week)[a-z]*"
# Kyverno takes any value that holds a number with a unit, wherever that stands.
_TTL = rf"0|(?i:.*[0-9]({_UNITS})([^a-z].*)?)|[0-9]{{4}}-[0-9]{{2}}-[0-9]{{2}}(T[0-9]{{6}}Z)?"
EXCLUDE_FROM_BALANCERS = "node.kubernetes.io/exclude-from-external-load-balancers"
SECURITY_KEYS = {f"{_SECURITY}/enforce", f"{_SECURITY}/enforce-version"}
VOLATILE_KEYS = ("helm.sh/chart", "chart", "app.kubernetes.io/version")  # These change with each release.
ARGO_INSTANCE = "app.kubernetes.io/instance"
DEFAULT_CLASS = "storageclass.kubernetes.io/is-default-class"
HELM_RELEASE = "meta.helm.sh/release-name"
# --recreate marks with this annotation the objects that a workload has to adopt again.
RECREATING = "safelabel/recreating"
ARGO_TRACKING = "argocd.argoproj.io/tracking-id"
FLUX_SSA, FLUX_RECONCILE = "kustomize.toolkit.fluxcd.io/ssa", "kustomize.toolkit.fluxcd.io/reconcile"

_ROWS = (
    SpecialLabel(
        f"{_SECURITY}/enforce",
        _NAMESPACE,
        _LEVELS,
        lost="Pod Security falls back to the cluster's default",
        acts="baseline|restricted",
    ),
    *(SpecialLabel(f"{_SECURITY}/{mode}", _NAMESPACE, _LEVELS) for mode in ("audit", "warn")),
    *(
        SpecialLabel(
            f"{_SECURITY}/{mode}-version",
            _NAMESPACE,
            _VERSIONS,
            in_words="latest, or a version such as v1.30",
        )
        for mode in ("enforce", "audit", "warn")
    ),
    SpecialLabel(
        "istio-injection",
        _NAMESPACE,
        _INJECTION,
        lost="istio.io/rev picks the injector again",
        when=_has("istio.io/rev"),
        in_words="enabled or disabled",
        overrides="istio.io/rev",
    ),
    SpecialLabel(
        "istio-injection",
        _NAMESPACE,
        _INJECTION,
        gained="with Istio, new pods get a sidecar",
        lost="new pods get no Istio sidecar",
        acts="enabled",
        injector=_ISTIO_INJECTOR,
        when=lambda body: not _has("istio.io/rev")(body),
        in_words="enabled or disabled",
    ),
    SpecialLabel(
        "istio.io/rev",
        _MESHED,
        gained="with Istio, new pods get that revision's sidecar, or none if there is no such revision",
        lost="new pods no longer get that revision's sidecar",
        injector=_ISTIO_INJECTOR,
        when=lambda body: not _has("istio-injection")(body),
    ),
    SpecialLabel(
        "sidecar.istio.io/inject",
        ("Pod",),
        "true|false",
        "with Istio, it decides whether a new pod gets a sidecar",
        "the namespace decides whether a new pod gets an Istio sidecar",
    ),
    SpecialLabel(
        "istio.io/dataplane-mode",
        _MESHED,
        "ambient|none",
        "with Istio, running pods join or leave the mesh",
        "with Istio, running pods may join or leave the mesh",
    ),
    SpecialLabel(
        "istio.io/use-waypoint",
        (*_MESHED, "Service", "ServiceEntry.networking.istio.io"),
        gained="with Istio, it decides which waypoint handles the traffic",
        lost="traffic may bypass that Istio waypoint and its policies",
    ),
    SpecialLabel(
        "k8s.ovn.org/egress-assignable",
        _NODE,
        lost="OVN-Kubernetes moves its egress IPs away, or drops them if no other node may have them",
    ),
    SpecialLabel(
        "openshift.io/cluster-monitoring",
        _NAMESPACE,
        lost="OpenShift's platform monitoring no longer loads its monitors and rules",
        acts="true",
    ),
    *(
        SpecialLabel(f"grafana_{what}", _CONFIGURATION, lost=f"Grafana's sidecar may drop its {what}")
        for what in ("dashboard", "datasource")
    ),
    # The effect depends on how many nodes remain, so `impact/scheduling.py` reports it.
    SpecialLabel(EXCLUDE_FROM_BALANCERS, _NODE),
    SpecialLabel(
        "service.kubernetes.io/service-proxy-name",
        ("Service",),
        gained="kube-proxy stops serving it",
        lost="kube-proxy starts serving it",
        severity=_DISRUPTIVE,
    ),
    SpecialLabel(
        "kubernetes.io/service-name",
        ("EndpointSlice.discovery.k8s.io",),
        gained="its endpoints back that Service, and no other",
        lost="its endpoints no longer back that Service",
    ),
    SpecialLabel(
        "velero.io/exclude-from-backup",
        (),
        gained="Velero leaves it out of later backups",
        lost="Velero backs it up again",
        acts="true",
    ),
    SpecialLabel(
        "cleanup.kyverno.io/ttl",
        (),
        _TTL,
        "Kyverno deletes the object at that date, or that long after its creation",
        "Kyverno no longer deletes it",
        severity=_DISRUPTIVE,
        in_words="a duration such as 2h, or a date such as 2026-01-31",
    ),
    SpecialLabel(
        "argocd.argoproj.io/secret-type",
        ("Secret",),
        "cluster|repository|repo-creds|repository-write|repo-write-creds|scm-creds",
        "Argo CD registers this Secret as that type",
        "Argo CD stops using this Secret",
    ),
    *(
        SpecialLabel(
            f"kustomize.toolkit.fluxcd.io/{name}",
            (),
            lost="Flux does not prune this object, until its next apply puts the label back",
        )
        for name in ("name", "namespace")
    ),
    *(
        SpecialLabel(f"kustomize.toolkit.fluxcd.io/{name}", (), lost=lost, acts="(?i)disabled")
        for name, lost in (
            ("prune", "Flux may delete it once it is no longer in Git"),
            ("reconcile", "Flux may overwrite it with what is in Git, or delete it"),
        )
    ),
    SpecialLabel(
        "app.kubernetes.io/part-of",
        _CONFIGURATION,
        lost="Argo CD no longer reads these settings",
        acts="argocd",
        when=_is_named("argocd-"),
    ),
    SpecialLabel(
        "app.kubernetes.io/managed-by",
        (),
        lost="Helm may refuse to upgrade or uninstall it",
        acts="Helm",
        when=lambda body: HELM_RELEASE in labels_at(body, "metadata.annotations"),
    ),
    *(
        SpecialLabel(key, _CONFIGURATION, lost=lost, acts=acts, when=_is_named("sh.helm.release."))
        for key, acts, lost in (
            ("owner", "helm", "Helm no longer sees this revision"),
            ("name", ".*", "Helm no longer finds this revision of the release"),
            ("status", "deployed", "Helm may find no deployed revision of the release"),
        )
    ),
    *(
        SpecialLabel(
            f"kubernetes.io/{name}",
            _NODE,
            lost=f"the node differs from what its kubelet reports, and the kubelet puts it back {when}",
            when=_is_unclaimed,
        )
        for name, when in (("os", "in seconds"), ("arch", "in seconds"), ("hostname", "when it restarts"))
    ),
    *(
        SpecialLabel(
            key,
            _NODE,
            lost="the node may differ from what its cloud says, and no cloud controller corrects that",
        )
        for key in (
            "topology.kubernetes.io/zone",
            "topology.kubernetes.io/region",
            "node.kubernetes.io/instance-type",
        )
    ),
)

SPECIAL_LABELS = {
    key: [row for row in _ROWS if row.key == key] for key in dict.fromkeys(row.key for row in _ROWS)
}
OVERRIDING_LABELS = [row for row in _ROWS if row.overrides]


def special_labels_on(type_: str, key: str) -> list[SpecialLabel]:
    """Return the known ways in which controllers act on this label key on objects of this type."""
    return [row for row in SPECIAL_LABELS.get(key, ()) if not row.on or type_ in row.on]


def argo_application_of(body: Json) -> str | None:
    """Return the Argo CD Application that tracks the object by annotation, if there is one.

    Controllers copy annotations to what they make, so Argo CD ignores one that names another object.
    """
    ref, tracking = Ref.of(body), str(labels_at(body, "metadata.annotations").get(ARGO_TRACKING))
    found = re.fullmatch(r"([^:]+):[^:/]*/([^:]+):[^/]*/(.+)", tracking)
    return found[1] if found and (found[2], found[3]) == (ref.kind, ref.name) else None
