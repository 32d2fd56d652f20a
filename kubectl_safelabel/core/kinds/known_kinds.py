"""The table of known kinds: their names, their label fields, and the labels that they propagate.

To support another kind, add a row to `_ROWS`.
"""

import functools
import re
from typing import NamedTuple

from kubectl_safelabel.core.kinds.path_tree import expand_braces
from kubectl_safelabel.core.labels.syntax import DNS_LABEL, DNS_SUBDOMAIN, Rule
from kubectl_safelabel.core.objects import OWN_LABELS, Ref
from kubectl_safelabel.core.text import plural

ADMISSION = "admissionregistration.k8s.io"
CLUSTER_API = "cluster.x-k8s.io"
MACHINE_API = "machine.openshift.io"
MACHINE_CONFIG = "machineconfiguration.openshift.io"
NETWORKING = "networking.k8s.io"
RBAC = "rbac.authorization.k8s.io"

TEMPLATE_LABELS = "spec.template.metadata.labels"
NODE_LABELS = "spec.metadata.labels"  # The labels that an OpenShift Machine propagates to its Node.


class Propagation(NamedTuple):
    """A field whose labels a controller copies to the object's pods or nodes."""

    to: str  # What receives the labels: "pods" or "nodes". This is also the word for --for.
    field: str  # The dotted path of the labels, such as "spec.template.metadata.labels".
    follows: str  # The text of the note that tells the user what an edit to the field leads to.
    rolls: bool = False  # Whether an edit starts a rollout, unless the object is configured not to.
    # How many times the labels are copied on the way: 2 from a MachineSet through a Machine to a Node.
    # Objects with more hops are written first.
    hops: int = 1

    @property
    def not_reached(self) -> str:
        """Return the note for an edit to the object's own labels that may have been meant for this field."""
        return f"the {self.to} do not get this change; to edit their labels, add --for {self.to}"


class Kind(NamedTuple):
    """What is known about one Kubernetes kind without asking a cluster."""

    group: str  # The API group, or "" for the core group.
    name: str  # The kind as a manifest spells it, such as "Deployment".
    words: str  # kubectl's short names, separated by spaces. The singular and the plural are implied.
    # The syntax of its objects' names. None allows anything that fits in a URL, even capitals.
    names: Rule | None
    propagation: Propagation | None  # The labels that it propagates to pods or nodes, if any.
    # The paths of all its label maps, dotted, with "*" for every item of a list.
    label_paths: tuple[str, ...]
    namespaced: bool  # False if the kind is cluster-scoped.
    immutable: str = ""  # The field under which the server lets no label or selector change, if there is one.

    @property
    def type(self) -> str:
        """Return the name with its group, such as "Deployment.apps", or "Pod" in the core group."""
        return f"{self.name}.{self.group}".rstrip(".")


def _row(
    group: str,
    name: str,
    *labels: str,
    words: str = "",
    names: Rule | None = DNS_SUBDOMAIN,
    propagation: Propagation | None = None,
    namespaced: bool = True,
) -> Kind:
    """Return the description of one kind, for the table of known kinds.

    `labels` are the paths of its label maps, besides `metadata.labels` and any that is copied to its pods or
    nodes.
    """
    paths = (OWN_LABELS, *([propagation.field] if propagation else []), *labels)
    return Kind(group, name, words, names, propagation, tuple(dict.fromkeys(paths)), namespaced)


_cluster_wide = functools.partial(_row, namespaced=False)

ROLLOUT = "the pods will be replaced in a rollout"
NEW_PODS_ONLY = "only new pods get the change; existing pods stay as they are"
_CLUSTER_API_KEYS = (
    "Cluster API passes on to Nodes only keys under node-role.kubernetes.io, node-restriction.kubernetes.io"
    " and node.cluster.x-k8s.io, unless it is configured otherwise"
)
_IN_PLACE = f"the existing Machines get the change too, removals included; {_CLUSTER_API_KEYS}"


def _workload(
    group: str,
    name: str,
    follows: str,
    *labels: str,
    words: str = "",
    names: Rule = DNS_SUBDOMAIN,
    template: str = "spec.template",
    rolls: bool = False,
) -> Kind:
    """Return a Kind that has a pod template at the path `template`."""
    claims = f"{template}.spec.volumes.*.ephemeral.volumeClaimTemplate.metadata.labels"
    propagation = Propagation("pods", f"{template}.metadata.labels", follows, rolls)
    return _row(group, name, claims, *labels, words=words, names=names, propagation=propagation)


_rolling = functools.partial(_workload, rolls=True)

_ROWS = (
    _row("", "ConfigMap", words="cm"),
    _row("", "Endpoints", words="ep"),
    _row("", "LimitRange"),
    _cluster_wide("", "Namespace", words="ns", names=DNS_LABEL),
    _cluster_wide("", "Node", words="no"),
    _cluster_wide("", "PersistentVolume", words="pv"),
    _row("", "PersistentVolumeClaim", words="pvc"),
    _row("", "Pod", "spec.volumes.*.ephemeral.volumeClaimTemplate.metadata.labels", words="po"),
    _row("", "ResourceQuota", words="quota"),
    _row("", "Secret"),
    _row("", "Service", words="svc", names=DNS_LABEL._replace(lettered=True)),
    _row("", "ServiceAccount", words="sa"),
    _workload("", "PodTemplate", NEW_PODS_ONLY, template="template"),
    _workload("", "ReplicationController", NEW_PODS_ONLY, words="rc"),
    _rolling("apps", "DaemonSet", ROLLOUT, words="ds"),
    _rolling("apps", "Deployment", ROLLOUT, words="deploy"),
    _workload("apps", "ReplicaSet", NEW_PODS_ONLY, words="rs"),
    # The server accepts a StatefulSet name of up to 63 characters, but beyond 52 its pods cannot be created,
    # because one of their labels holds the name and a hash.
    _rolling(
        "apps",
        "StatefulSet",
        ROLLOUT,
        "spec.volumeClaimTemplates.*.metadata.labels",
        words="sts",
        names=DNS_LABEL._replace(longest=52),
    )._replace(immutable="spec.volumeClaimTemplates"),
    _rolling("apps.openshift.io", "DeploymentConfig", ROLLOUT, words="dc"),
    _rolling("argoproj.io", "Rollout", ROLLOUT),
    _workload("batch", "Job", NEW_PODS_ONLY, names=DNS_SUBDOMAIN._replace(longest=63))._replace(
        immutable="spec.template"
    ),
    _workload(
        "batch",
        "CronJob",
        "only the pods of future Jobs get the change",
        "spec.jobTemplate.metadata.labels",
        words="cj",
        names=DNS_SUBDOMAIN._replace(longest=52),
        template="spec.jobTemplate.spec.template",
    ),
    _cluster_wide("apiextensions.k8s.io", "CustomResourceDefinition", words="crd crds"),
    _row("autoscaling", "HorizontalPodAutoscaler", words="hpa"),
    _row("coordination.k8s.io", "Lease"),
    _row("discovery.k8s.io", "EndpointSlice"),
    _cluster_wide("node.k8s.io", "RuntimeClass"),
    _row("policy", "PodDisruptionBudget", words="pdb", names=None),
    _cluster_wide("scheduling.k8s.io", "PriorityClass"),
    _cluster_wide("storage.k8s.io", "StorageClass", words="sc"),
    _row(NETWORKING, "Ingress", words="ing"),
    _cluster_wide(NETWORKING, "IngressClass"),
    _row(NETWORKING, "NetworkPolicy", words="netpol"),
    *(_cluster_wide(RBAC, name, names=None) for name in ("ClusterRole", "ClusterRoleBinding")),
    *(_row(RBAC, name, names=None) for name in ("Role", "RoleBinding")),
    *(
        _cluster_wide(ADMISSION, name)
        for name in expand_braces("{Mutating,Validating}{WebhookConfiguration,AdmissionPolicy{,Binding}}")
    ),
    _row(
        MACHINE_API,
        "Machine",
        propagation=Propagation("nodes", NODE_LABELS, "the Machine's Node gets what is added or changed"),
    ),
    _row(
        MACHINE_API,
        "MachineSet",
        TEMPLATE_LABELS,
        propagation=Propagation(
            "nodes",
            "spec.template.spec.metadata.labels",
            "only new Machines get the change; add --existing to edit the others too, and their Nodes",
            hops=2,
        ),
    ),
    _row(MACHINE_API, "MachineHealthCheck"),
    _cluster_wide(MACHINE_CONFIG, "MachineConfigPool", words="mcp"),
    *(
        _cluster_wide(MACHINE_CONFIG, name)
        for name in ("ContainerRuntimeConfig", "KubeletConfig", "MachineConfig")
    ),
    _row(CLUSTER_API, "Machine", propagation=Propagation("nodes", OWN_LABELS, _CLUSTER_API_KEYS)),
    _row(CLUSTER_API, "MachinePool", propagation=Propagation("nodes", TEMPLATE_LABELS, _CLUSTER_API_KEYS)),
    *(
        _row(CLUSTER_API, name, propagation=Propagation("nodes", TEMPLATE_LABELS, _IN_PLACE))
        for name in ("MachineDeployment", "MachineSet")
    ),
    _row(f"controlplane.{CLUSTER_API}", "KubeadmControlPlane", "spec.machineTemplate.metadata.labels"),
    _cluster_wide(
        "karpenter.sh",
        "NodePool",
        propagation=Propagation(
            "nodes", TEMPLATE_LABELS, "Karpenter replaces a NodePool's nodes when these labels change"
        ),
    ),
    _row("kustomize.config.k8s.io", "Kustomization", "commonLabels", "labels.*.pairs", names=None),
)

KINDS = {kind.type: kind for kind in _ROWS}
NAMESPACE = KINDS["Namespace"]

_RECORDS = re.compile(
    r"Event(\.events\.k8s\.io)?|ControllerRevision\.apps|\w+(Report|Result|Status)(\..+)?"
    r"|UpdateRequest\.kyverno\.io|(Backup|Restore)\.velero\.io"
)
_BUILT_IN = {
    f"{name}.k8s.io"
    for name in (
        *("admissionregistration", "apiextensions", "apiregistration", "authentication", "authorization"),
        *(
            "certificates",
            "coordination",
            "discovery",
            "events",
            "flowcontrol.apiserver",
            "internal.apiserver",
        ),
        *(
            "networking",
            "node",
            "rbac.authorization",
            "resource",
            "scheduling",
            "storage",
            "storagemigration",
        ),
    )
}


def is_built_in(group: str) -> bool:
    """Return True if this API group belongs to Kubernetes itself."""
    return "." not in group or group in _BUILT_IN


def is_record(type_: str) -> bool:
    """Return True for a type that only records what has happened. A cluster may hold very many of them."""
    return bool(_RECORDS.fullmatch(type_))


def kind_of(ref: Ref) -> Kind | None:
    """Return the object's Kind, or None if the table does not have it."""
    return KINDS.get(ref.type)


def kind_called(word: str) -> Kind | None:
    """Return the kind that a word such as "deploy" most likely means, without asking a cluster."""
    name, _, group = word.lower().partition(".")
    for kind in _ROWS:
        words = (kind.name.lower(), plural(kind.name), *kind.words.split())
        if name in words and kind.group.startswith(group):
            return kind
    return None


@functools.cache
def is_called(word: str, type_: str) -> bool:
    """Return True if a word such as "deploy" or "widgets.example.com" names this type."""
    (name, _, group), (kind, _, own_group) = word.lower().partition("."), type_.partition(".")
    short_names = KINDS[type_].words.split() if type_ in KINDS else ()
    return name in (kind.lower(), plural(kind), *short_names) and own_group.startswith(group)
