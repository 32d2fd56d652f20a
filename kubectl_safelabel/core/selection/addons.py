"""Who reads labels in the add-ons that we know. A new one is a row here."""

from kubectl_safelabel.core.kinds.table import CLUSTER_API, MACHINE_API, MACHINE_CONFIG, NETWORKING
from kubectl_safelabel.core.report.findings import Severity
from kubectl_safelabel.core.selection import dialects
from kubectl_safelabel.core.selection.builtin import OWNS, PEER, PODS_BY_MAP, REPLICA_SETS, pod_spec
from kubectl_safelabel.core.selection.readers import (
    ANY_KIND,
    Blank,
    Form,
    Meaning,
    Reader,
    Rows,
    beside,
    everywhere,
)

_DISRUPTIVE = Severity.DISRUPTIVE


def _applies(
    doing: str = "applying to", code: str = "selector-match", lost: str = "", gained: str = ""
) -> Meaning:
    return Meaning(code, doing, then_lost=lost, then_gained=gained)


def _breaks(doing: str, lost: str, gained: Severity | None = Severity.WARNING) -> Meaning:
    """Whatever stops matching stops serving, or is deleted."""
    return Meaning("selector-match", doing, _DISRUPTIVE, gained, lost)


_PROMETHEUS = "monitoring.coreos.com"
_SCRAPES = Meaning("monitoring", "selecting", gained=Severity.NOTE, then_lost="which it no longer scrapes")
_LOADS = Meaning("monitoring", "loading", gained=Severity.NOTE)
_MESH = _applies(code="mesh")
_NETWORK = Meaning("network-policy", "selecting")
SUBSET = _applies("routing to", "mesh")
POOL_MEMBERS = Meaning("machine-pool", "selecting")
_REBOOT = "usually with a drain and a reboot of its nodes"
_AT_NEXT_SYNC = f"not now but when this configuration is next synced, {_REBOOT}"
_CONFIGURES = _applies("configuring", "pool-config", _AT_NEXT_SYNC, _AT_NEXT_SYNC)
_NESTED = "{matrix,merge}.generators.*."
_GENERATORS = f"spec.generators.*.{{,{_NESTED},{_NESTED * 2}}}"
_CLUSTERS = Reader(
    f"{_GENERATORS}clusters.selector", "Secret", _applies("selecting"), only=dialects.is_argo_cluster
)
_KYVERNO = "spec.rules.*.{match,exclude}.{,{any,all}.*.}resources"
_CILIUM_PEERS = "{spec,specs.*}.{ingress{,Deny}.*.fromEndpoints,egress{,Deny}.*.toEndpoints}.*"
_CALICO = "spec.{,{ingress,egress}.*.{source,destination}.}"
_ADMIN_PEERS = "spec.{subject,ingress.*.from.*,egress.*.to.*}"


def _prometheus(field: str, kind: str) -> list[Reader]:
    selector, namespaces = f"{field}Selector", f"{field}NamespaceSelector"
    return [
        Reader(f"spec.{selector}", f"{kind}.{_PROMETHEUS}", _LOADS, scope=beside(namespaces)),
        Reader(
            f"spec.{namespaces}",
            "Namespace",
            _LOADS._replace(doing="looking in"),
            when=lambda _, spec: spec.get(selector) is not None,
        ),
    ]


def _monitor(picks: str, keys: str) -> list[Reader]:
    copies = Meaning("monitoring", "finding its key on", gained=None)
    return [
        Reader("spec.selector", picks, _SCRAPES, scope=dialects.monitored_namespaces),
        Reader(
            keys, picks, copies, Form.KEY, scope=dialects.monitored_namespaces, only=dialects.is_monitored
        ),
    ]


def _machines(picks: str) -> Reader:
    return Reader("spec.selector", picks, OWNS, own=True)


ADD_ONS: Rows = [
    # Monitoring
    (
        f"Prometheus{{,Agent}}.{_PROMETHEUS}",
        [
            *_prometheus("serviceMonitor", "ServiceMonitor"),
            *_prometheus("podMonitor", "PodMonitor"),
            *_prometheus("probe", "Probe"),
            *_prometheus("scrapeConfig", "ScrapeConfig"),
        ],
    ),
    (f"{{Prometheus,ThanosRuler}}.{_PROMETHEUS}", _prometheus("rule", "PrometheusRule")),
    (f"Alertmanager.{_PROMETHEUS}", _prometheus("alertmanagerConfig", "AlertmanagerConfig")),
    (f"ServiceMonitor.{_PROMETHEUS}", _monitor("Service", "spec.{jobLabel,targetLabels.*}")),
    (f"PodMonitor.{_PROMETHEUS}", _monitor("Pod", "spec.{jobLabel,podTargetLabels.*}")),
    (
        f"Probe.{_PROMETHEUS}",
        [
            Reader(
                "spec.targets.ingress.selector",
                f"Ingress.{NETWORKING}",
                _SCRAPES,
                scope=dialects.monitored_namespaces,
            )
        ],
    ),
    # Networks and meshes
    (
        "{AdminNetworkPolicy,BaselineAdminNetworkPolicy,ClusterNetworkPolicy}.policy.networking.k8s.io",
        [
            Reader(f"{_ADMIN_PEERS}.{{namespaces,pods.namespaceSelector}}", "Namespace", _NETWORK),
            Reader(f"{_ADMIN_PEERS}.pods.podSelector", "Pod", _NETWORK, scope=beside()),
            Reader("spec.egress.*.to.*.nodes", "Node", _NETWORK, either=2),
        ],
    ),
    (
        "Gateway.gateway.networking.k8s.io",
        [
            Reader(
                "spec.listeners.*.allowedRoutes.namespaces.selector",
                "Namespace",
                _applies("taking routes from", lost="which detach"),
                when=lambda _, allowed: allowed.get("from") == "Selector",
            )
        ],
    ),
    (
        "AuthorizationPolicy.security.istio.io",
        [
            Reader(
                "spec.selector",
                "Pod",
                _applies(code="mesh", lost="which may open access"),
                scope=dialects.mesh_from_root,
            )
        ],
    ),
    (
        "PeerAuthentication.security.istio.io",
        [
            Reader(
                "spec.selector",
                "Pod",
                _applies(code="mesh", lost="whose mTLS mode falls back to the default"),
                when=dialects.is_outside_root,
            )
        ],
    ),
    ("Sidecar.networking.istio.io", [Reader("spec.workloadSelector.labels", "Pod", _MESH, Form.MAP)]),
    (
        "Gateway.networking.istio.io",
        [
            Reader(
                "spec.selector",
                "Pod",
                _applies("configuring", "mesh", "which drops its listeners"),
                Form.MAP,
                scope=everywhere,
            )
        ],
    ),
    (
        "DestinationRule.networking.istio.io",
        [
            Reader("spec.subsets.*.labels", "Pod", SUBSET, Form.MAP, scope=dialects.namespace_of_host),
            Reader("spec.workloadSelector", "Pod", _MESH),
        ],
    ),
    (
        "Cilium{,Clusterwide}NetworkPolicy.cilium.io",
        [
            *(
                Reader(path, picks, _NETWORK, scope=dialects.cilium_scope, dialect=dialect)
                for path in ("{spec,specs.*}.endpointSelector", _CILIUM_PEERS)
                for picks, dialect in (
                    ("Pod", dialects.cilium_key),
                    ("Namespace", dialects.cilium_namespace_key),
                )
            ),
            Reader("{spec,specs.*}.nodeSelector", "Node", _NETWORK, dialect=dialects.cilium_key),
        ],
    ),
    (
        "{,Global}NetworkPolicy.{,crd.}projectcalico.org",
        [
            Reader("spec.selector", "Pod", _NETWORK, Form.TEXT),
            Reader(
                "spec.{ingress,egress}.*.{source,destination}.{selector,notSelector}",
                "Pod",
                _NETWORK,
                Form.TEXT,
                scope=everywhere,
            ),
            Reader(f"{_CALICO}namespaceSelector", "Namespace", _NETWORK, Form.TEXT),
            Reader(
                f"{_CALICO}{{serviceAccountSelector,serviceAccounts.selector}}",
                "ServiceAccount",
                _NETWORK,
                Form.TEXT,
                scope=everywhere,
            ),
        ],
    ),
    (
        "{L2,BGP}Advertisement.metallb.io",
        [
            Reader(
                "spec.ipAddressPoolSelectors.*",
                "IPAddressPool.metallb.io",
                _breaks("announcing", "whose addresses then go dark"),
            )
        ],
    ),
    (
        "{L2Advertisement,BGPAdvertisement,BGPPeer}.metallb.io",
        [Reader("spec.nodeSelectors.*", "Node", _applies("using"))],
    ),
    (
        "IPAddressPool.metallb.io",
        [
            Reader(
                "spec.serviceAllocation.serviceSelectors.*",
                "Service",
                _breaks("serving", "which loses any address from it"),
                scope=everywhere,
            ),
            Reader(
                "spec.serviceAllocation.namespaceSelectors.*",
                "Namespace",
                _breaks("serving", "whose Services lose any address from it"),
            ),
        ],
    ),
    # Policies
    (
        "{Cluster,}Policy.kyverno.io",
        [
            reader._replace(meaning=meaning, when=when, wildcards=True)
            for reader in (
                Reader(f"{_KYVERNO}.selector", ANY_KIND, PEER, scope=beside(), only=dialects.has_kind),
                Reader(f"{_KYVERNO}.namespaceSelector", "Namespace", PEER),
            )
            for meaning, when in (
                (
                    _applies("matching", "admission-scope"),
                    lambda policy, part: not dialects.synchronizes(policy, part),
                ),
                (_breaks("matching", "and deletes what it generated for it"), dialects.synchronizes),
            )
        ],
    ),
    (
        "{*.constraints,{Assign,AssignImage,AssignMetadata,ModifySet}.mutations}.gatekeeper.sh",
        [
            Reader(
                "spec.match.labelSelector",
                ANY_KIND,
                _applies("matching", "admission-scope"),
                scope=dialects.gatekeeper_scope,
                only=dialects.has_kind,
            ),
            Reader("spec.match.namespaceSelector", "Namespace", _applies("matching", "admission-scope")),
        ],
    ),
    # Delivery, secrets and backups
    (
        "ApplicationSet.argoproj.io",
        [
            _CLUSTERS._replace(
                meaning=_breaks("selecting", "and deletes its Applications"),
                when=dialects.deletes_applications,
            ),
            _CLUSTERS._replace(when=lambda body, part: not dialects.deletes_applications(body, part)),
        ],
    ),
    ("Rollout.argoproj.io", [REPLICA_SETS._replace(immutable=False), *pod_spec()]),
    (
        "ClusterExternalSecret.external-secrets.io",
        [
            Reader(
                "spec.{namespaceSelectors.*,namespaceSelector}",
                "Namespace",
                _breaks("selecting", "and deletes its ExternalSecret there"),
                only=dialects.is_not_named,
            )
        ],
    ),
    (
        "Bundle.trust.cert-manager.io",
        [
            Reader(
                "spec.target.namespaceSelector",
                "Namespace",
                _breaks("selecting", "and deletes its CA bundle there"),
            ),
            Reader("spec.sources.*.configMap.selector", "ConfigMap", _applies("trusting the CAs in")),
            Reader("spec.sources.*.secret.selector", "Secret", _applies("trusting the CAs in")),
        ],
    ),
    (
        "Schedule.velero.io",
        [
            Reader(
                "spec.template.{labelSelector,orLabelSelectors.*}",
                ANY_KIND,
                Meaning("selector-match", "backing up", gained=Severity.NOTE),
                scope=everywhere,
                only=dialects.is_backed_up,
            )
        ],
    ),
    # Machines
    (
        "NodePool.karpenter.sh",
        [
            Reader(
                "spec.template.spec.requirements",
                "NodeClaim.karpenter.sh",
                _breaks("matching", "whose node is then replaced", None),
                Form.REQUIREMENTS,
                only=dialects.is_of_node_pool,
            )
        ],
    ),
    *(
        (
            f"MachineHealthCheck.{group}",
            [Reader("spec.selector", f"Machine.{group}", _applies("repairing"), only=dialects.is_of_cluster)],
        )
        for group in (CLUSTER_API, MACHINE_API)
    ),
    (f"MachineDeployment.{CLUSTER_API}", [_machines(f"MachineSet.{CLUSTER_API}")]),
    *((f"MachineSet.{group}", [_machines(f"Machine.{group}")]) for group in (CLUSTER_API, MACHINE_API)),
    (
        f"ClusterResourceSet.addons.{CLUSTER_API}",
        [
            Reader(
                "spec.clusterSelector",
                f"Cluster.{CLUSTER_API}",
                _applies(lost="which keeps what it has got"),
                blank=Blank.NEVER,
            )
        ],
    ),
    # OpenShift
    (
        "IngressController.operator.openshift.io",
        [
            Reader(
                "spec.routeSelector",
                "Route.route.openshift.io",
                _breaks("serving", "which is then not exposed there"),
                scope=beside(otherwise=everywhere),
            ),
            Reader(
                "spec.namespaceSelector",
                "Namespace",
                _breaks("serving", "whose Routes are then not exposed there"),
            ),
        ],
    ),
    (
        "EgressIP.k8s.ovn.org",
        [
            Reader("spec.namespaceSelector", "Namespace", _applies("giving its source address to")),
            Reader("spec.podSelector", "Pod", _applies("giving its source address to"), scope=beside()),
        ],
    ),
    ("ClusterResourceQuota.quota.openshift.io", [Reader("spec.selector.labels", "Namespace", _applies())]),
    (
        f"MachineConfigPool.{MACHINE_CONFIG}",
        [
            Reader("spec.nodeSelector", "Node", POOL_MEMBERS, blank=Blank.NEVER, own=True),
            Reader(
                "spec.machineConfigSelector",
                f"MachineConfig.{MACHINE_CONFIG}",
                Meaning("pool-config", "using", _DISRUPTIVE, _DISRUPTIVE, _REBOOT, _REBOOT),
                blank=Blank.NEVER,
            ),
        ],
    ),
    (
        f"{{Kubelet,ContainerRuntime}}Config.{MACHINE_CONFIG}",
        [
            Reader(
                "spec.machineConfigPoolSelector",
                f"MachineConfigPool.{MACHINE_CONFIG}",
                _CONFIGURES,
                blank=Blank.NEVER,
                own=True,
            )
        ],
    ),
    # It runs its pods through ReplicationControllers, whose own selectors are judged.
    (
        "DeploymentConfig.apps.openshift.io",
        [PODS_BY_MAP._replace(meaning=Meaning("pod-released", "running", None, None)), *pod_spec()],
    ),
]
