"""What we know about each kind: its names, where its labels lie, and what it selects.

`--for`, `--check` and the impact rules all read this table, so a new kind is a new row.
"""

from typing import NamedTuple

from kubectl_safelabel.core.kinds.sites import Blank, Form, Site, Sites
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
NODE_LABELS = "spec.metadata.labels"  # Those that an OpenShift Machine hands on.


class Handoff(NamedTuple):
    """Labels that an object hands on."""

    to: str  # "pods" or "nodes".
    field: str
    follows: str  # What an edit there leads to.
    hops: int = 1  # How many times they are copied on the way.


class Kind(NamedTuple):
    group: str
    name: str
    words: str  # What else kubectl calls it, beside its name in the singular and in the plural.
    names: Rule | None  # None takes anything that fits in a URL, capitals included.
    sites: Sites
    hands: Handoff | None
    selector: Site | None  # Picks what it runs or configures, and must match its own template if it has one.
    adopts: bool = False  # It owns its pods directly, and takes over any that match and have no owner.


def _row(
    group: str,
    name: str,
    *sites: Site,
    words: str = "",
    names: Rule | None = DNS_SUBDOMAIN,
    hands: Handoff | None = None,
    selector: Site | None = None,
) -> Kind:
    implied = [Site(OWN_LABELS), hands and Site(hands.field), selector]
    return Kind(group, name, words, names, Sites(*filter(None, implied), *sites), hands, selector)


def _selector(path: str, picks: str = "", blank: Blank = Blank.IF_EMPTY) -> Site:
    return Site(path, Form.SELECTOR, picks, blank)


_REQUIRED = "requiredDuringSchedulingIgnoredDuringExecution"
_PREFERRED = "preferredDuringSchedulingIgnoredDuringExecution"
_POD_SPEC = (
    Site("nodeSelector", Form.MAP_SELECTOR, "Node", Blank.IF_EMPTY_OR_MISSING),
    Site(f"affinity.nodeAffinity.{_REQUIRED}.nodeSelectorTerms.*", Form.NODE_TERM, "Node", Blank.NEVER),
    Site(f"affinity.nodeAffinity.{_PREFERRED}.*.preference", Form.NODE_TERM),
    *(
        _selector(f"affinity.{affinity}.{term}.{selector}")
        for affinity in ("podAffinity", "podAntiAffinity")
        for term in (f"{_REQUIRED}.*", f"{_PREFERRED}.*.podAffinityTerm")
        for selector in ("labelSelector", "namespaceSelector")
    ),
    _selector("topologySpreadConstraints.*.labelSelector"),
    Site("volumes.*.ephemeral.volumeClaimTemplate.metadata.labels"),
)
_PODS = _selector("spec.selector", "Pod")
_PODS_BY_MAP = Site("spec.selector", Form.MAP_SELECTOR, "Pod", Blank.NEVER)
_MACHINES = _selector("spec.selector", "Machine")
_POOLS = _selector("spec.machineConfigPoolSelector", "MachineConfigPool", Blank.NEVER)
_PEERS = [
    _selector(f"spec.{peers}.*.{picks.lower()}Selector", picks)
    for peers in ("ingress.*.from", "egress.*.to")
    for picks in ("Pod", "Namespace")
]

ROLLOUT = "the pods will be replaced in a rollout"
NEW_PODS_ONLY = "only new pods get the change; the present ones stay as they are"
_CLUSTER_API_KEYS = (
    "Cluster API passes on to Nodes only keys under node-role.kubernetes.io, node-restriction.kubernetes.io"
    " and node.cluster.x-k8s.io, unless it is configured otherwise"
)


def _workload(
    group: str,
    name: str,
    follows: str,
    *sites: Site,
    words: str = "",
    names: Rule = DNS_SUBDOMAIN,
    selector: Site | None = _PODS,
    template: str = "spec.template",
    adopts: bool = False,
) -> Kind:
    pod_spec = (site.under(f"{template}.spec") for site in _POD_SPEC)
    hands = Handoff("pods", f"{template}.metadata.labels", follows)
    row = _row(group, name, *pod_spec, *sites, words=words, names=names, hands=hands, selector=selector)
    return row._replace(adopts=adopts)


def _admission(name: str, matcher: str) -> Kind:
    namespaces = _selector(f"{matcher}.namespaceSelector", "Namespace", Blank.IF_EMPTY_OR_MISSING)
    return _row(ADMISSION, name, namespaces, _selector(f"{matcher}.objectSelector"))


def _cluster_api(name: str) -> Kind:
    hands = Handoff("nodes", TEMPLATE_LABELS, _CLUSTER_API_KEYS)
    return _row(CLUSTER_API, name, hands=hands, selector=_MACHINES)


_ROWS = (
    _row("", "ConfigMap", words="cm"),
    _row("", "Endpoints", words="ep"),
    _row("", "LimitRange"),
    _row("", "Namespace", words="ns", names=DNS_LABEL),
    _row("", "Node", words="no"),
    _row(
        "",
        "PersistentVolume",
        Site("spec.nodeAffinity.required.nodeSelectorTerms.*", Form.NODE_TERM),
        words="pv",
    ),
    _row("", "PersistentVolumeClaim", _selector("spec.selector"), words="pvc"),
    _row("", "Pod", *(site.under("spec") for site in _POD_SPEC), words="po"),
    _row("", "ResourceQuota", words="quota"),
    _row("", "Secret"),
    _row("", "Service", words="svc", names=DNS_LABEL, selector=_PODS_BY_MAP),
    _row("", "ServiceAccount", words="sa"),
    _workload("", "PodTemplate", NEW_PODS_ONLY, selector=None, template="template"),
    _workload("", "ReplicationController", NEW_PODS_ONLY, words="rc", selector=_PODS_BY_MAP, adopts=True),
    _workload("apps", "DaemonSet", ROLLOUT, words="ds", adopts=True),
    _workload("apps", "Deployment", ROLLOUT, words="deploy"),
    _workload("apps", "ReplicaSet", NEW_PODS_ONLY, words="rs", adopts=True),
    _workload(
        "apps",
        "StatefulSet",
        ROLLOUT,
        Site("spec.volumeClaimTemplates.*.metadata.labels"),
        _selector("spec.volumeClaimTemplates.*.spec.selector"),
        words="sts",
        names=DNS_LABEL,
        adopts=True,
    ),
    _workload("apps.openshift.io", "DeploymentConfig", ROLLOUT, words="dc", selector=_PODS_BY_MAP),
    _workload("batch", "Job", NEW_PODS_ONLY, adopts=True),
    _workload(
        "batch",
        "CronJob",
        "only the pods of future Jobs get the change",
        Site("spec.jobTemplate.metadata.labels"),
        words="cj",
        names=DNS_SUBDOMAIN._replace(longest=52),
        selector=None,
        template="spec.jobTemplate.spec.template",
    ),
    _row("apiextensions.k8s.io", "CustomResourceDefinition", words="crd crds"),
    _row("autoscaling", "HorizontalPodAutoscaler", words="hpa"),
    _row("node.k8s.io", "RuntimeClass", Site("scheduling.nodeSelector", Form.MAP_SELECTOR)),
    _row("policy", "PodDisruptionBudget", words="pdb", names=None, selector=_PODS),
    _row("scheduling.k8s.io", "PriorityClass"),
    _row("storage.k8s.io", "StorageClass", words="sc"),
    _row(NETWORKING, "Ingress", words="ing"),
    _row(
        NETWORKING,
        "NetworkPolicy",
        *_PEERS,
        words="netpol",
        selector=_selector("spec.podSelector", "Pod", Blank.IF_EMPTY_OR_MISSING),
    ),
    _row(RBAC, "ClusterRole", _selector("aggregationRule.clusterRoleSelectors.*"), names=None),
    *(_row(RBAC, name, names=None) for name in ("ClusterRoleBinding", "Role", "RoleBinding")),
    *(_admission(f"{how}WebhookConfiguration", "webhooks.*") for how in ("Mutating", "Validating")),
    *(_admission(f"{how}AdmissionPolicy", "spec.matchConstraints") for how in ("Mutating", "Validating")),
    *(
        _admission(f"{how}AdmissionPolicyBinding", "spec.matchResources")
        for how in ("Mutating", "Validating")
    ),
    _row(
        MACHINE_API,
        "Machine",
        hands=Handoff("nodes", NODE_LABELS, "the Machine's Node gets what is added or changed"),
    ),
    _row(
        MACHINE_API,
        "MachineSet",
        Site(TEMPLATE_LABELS),
        hands=Handoff(
            "nodes",
            "spec.template.spec.metadata.labels",
            "only new Machines get the change; --existing would also edit the present ones, and their Nodes",
            hops=2,
        ),
        selector=_MACHINES,
    ),
    _row(MACHINE_API, "MachineHealthCheck", selector=_MACHINES),
    _row(
        MACHINE_CONFIG,
        "MachineConfigPool",
        _selector("spec.machineConfigSelector"),
        words="mcp",
        selector=_selector("spec.nodeSelector", "Node", Blank.NEVER),
    ),
    *(_row(MACHINE_CONFIG, name, selector=_POOLS) for name in ("ContainerRuntimeConfig", "KubeletConfig")),
    _row(CLUSTER_API, "Machine", hands=Handoff("nodes", OWN_LABELS, _CLUSTER_API_KEYS)),
    *map(_cluster_api, ("MachineDeployment", "MachinePool", "MachineSet")),
    _row(f"controlplane.{CLUSTER_API}", "KubeadmControlPlane", Site("spec.machineTemplate.metadata.labels")),
    _row(
        "karpenter.sh",
        "NodePool",
        Site("spec.template.spec.requirements.*", Form.REQUIREMENT),
        hands=Handoff(
            "nodes", TEMPLATE_LABELS, "Karpenter replaces a NodePool's nodes when these labels change"
        ),
    ),
    _row(
        "kustomize.config.k8s.io", "Kustomization", Site("commonLabels"), Site("labels.*.pairs"), names=None
    ),
)

KINDS = {(kind.group, kind.name): kind for kind in _ROWS}
NAMESPACE, NODE, POD = (KINDS["", name] for name in ("Namespace", "Node", "Pod"))


def kind_of(ref: Ref) -> Kind | None:
    return KINDS.get((ref.group, ref.kind))


def kind_called(word: str) -> Kind | None:
    """The kind that a typed word most likely means, for when there is no cluster to ask."""
    name, _, group = word.lower().partition(".")
    for kind in _ROWS:
        words = (kind.name.lower(), plural(kind.name), *kind.words.split())
        if name in words and kind.group.startswith(group):
            return kind
    return None
