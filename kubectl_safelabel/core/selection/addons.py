"""The table of selector fields in well-known add-ons. To support another, add a row to `ADD_ONS`."""

from kubectl_safelabel.core.kinds.known_kinds import CLUSTER_API, MACHINE_API, MACHINE_CONFIG, NETWORKING
from kubectl_safelabel.core.report.findings import Severity
from kubectl_safelabel.core.selection import dialects
from kubectl_safelabel.core.selection.builtin import OWNS, PODS_BY_MAP, REPLICA_SETS, pod_spec
from kubectl_safelabel.core.selection.selector_fields import (
    ANY_KIND,
    Condition,
    MatchMessage,
    MatchRule,
    SelectorField,
    SelectorForm,
    SelectorTable,
    SelectsAll,
    everywhere,
    from_sibling_selector,
    not_of_labels,
)
from kubectl_safelabel.core.selection.selectors import parse_selector

_DISRUPTIVE = Severity.DISRUPTIVE


def _applies(
    doing: str = "applying to", code: str = "selector-match", lost: str = "", gained: str = ""
) -> MatchMessage:
    """Return the wording of the warnings for when a selector stops or starts matching an object."""
    return MatchMessage(code, doing, then_lost=lost, then_gained=gained)


def _breaks(doing: str, lost: str, gained: Severity | None = Severity.WARNING) -> MatchMessage:
    """Return the wording for a selector whose objects stop serving or are deleted once unmatched."""
    return MatchMessage("selector-match", doing, lost=_DISRUPTIVE, gained=gained, then_lost=lost)


_PROMETHEUS = "monitoring.coreos.com"
_SCRAPES = MatchMessage(
    "monitoring", "selecting", gained=Severity.NOTE, then_lost="which it no longer scrapes"
)
_COPIES = MatchMessage("monitoring", "finding its key on", gained=None)
_LOADS = MatchMessage("monitoring", "loading", gained=Severity.NOTE, rule=MatchRule.LOADS)
_MESH = _applies(code="mesh")
_NETWORK = MatchMessage("network-policy", "selecting")
_SUBSET = MatchMessage("mesh", "routing to", rule=MatchRule.MESH_SUBSET)
_POOL_MEMBERS = MatchMessage("machine-pool", "selecting", rule=MatchRule.POOL_MEMBERS)
_REBOOT = "usually with a drain and a reboot of its nodes"
_AT_NEXT_SYNC = f"not now but when this configuration is next synced, {_REBOOT}"
_CONFIGURES = _applies("configuring", "pool-config", _AT_NEXT_SYNC, _AT_NEXT_SYNC)
_NESTED = "{matrix,merge}.generators.*."
_GENERATORS = f"spec.generators.*.{{,{_NESTED},{_NESTED * 2}}}"
_CLUSTERS = SelectorField(
    f"{_GENERATORS}clusters.selector",
    "Secret",
    _applies("selecting"),
    selects_all=SelectsAll.IF_EMPTY_OR_MISSING,
    implied=parse_selector("argocd.argoproj.io/secret-type=cluster"),
)
_ADMITS = _applies("matching", "admission-scope")
_DELETES_GENERATED = "and deletes what it generated for it"
_CILIUM_PEERS = "{spec,specs.*}.{ingress{,Deny}.*.fromEndpoints,egress{,Deny}.*.toEndpoints}.*"
_CALICO = "spec.{,{ingress,egress}.*.{source,destination}.}"
_ADMIN_PEERS = "spec.{subject,ingress.*.from.*,egress.*.to.*}"


def _prometheus(field: str, kind: str) -> list[SelectorField]:
    """Return the object selector and the namespace selector by which Prometheus finds one kind."""
    selector, namespaces = f"{field}Selector", f"{field}NamespaceSelector"
    return [
        SelectorField(
            f"spec.{selector}", f"{kind}.{_PROMETHEUS}", _LOADS, scope=from_sibling_selector(namespaces)
        ),
        SelectorField(
            f"spec.{namespaces}",
            "Namespace",
            _LOADS._replace(doing="looking in", rule=MatchRule.GENERAL),
            when=lambda _, spec: spec.get(selector) is not None,
        ),
    ]


def _monitor(selects: str, keys: str) -> list[SelectorField]:
    """Return a monitor's selector, and the fields at `keys`, which name labels to copy from its targets."""
    return [
        SelectorField("spec.selector", selects, _SCRAPES, scope=dialects.monitored_namespaces),
        SelectorField(
            keys,
            selects,
            _COPIES,
            SelectorForm.KEY,
            scope=dialects.monitored_namespaces,
            target_condition=dialects.is_monitored,
        ),
    ]


def _kyverno(side: str, message: MatchMessage, when: Condition) -> list[SelectorField]:
    """Return the selectors in the `match` or the `exclude` of a Kyverno rule."""
    fields = []
    for entries in ("{,all.*.}", "any.*."):
        path, is_ored = f"spec.rules.*.{side}.{entries}resources", entries == "any.*."
        fields += [
            SelectorField(
                f"{path}.selector",
                ANY_KIND,
                message,
                selects_all=SelectsAll.IF_EMPTY_OR_MISSING if is_ored else SelectsAll.IF_EMPTY,
                scope=from_sibling_selector(),
                target_condition=dialects.is_in_kyverno_rule,
                alternative_depth=3 * is_ored,
            ),
            SelectorField(
                f"{path}.namespaceSelector",
                "Namespace",
                message,
                target_condition=dialects.is_in_listed_namespaces,
            ),
        ]
    return [field._replace(when=when, wildcards=True) for field in fields]


def _machines(selects: str) -> SelectorField:
    # OpenShift's webhook refuses a change to a MachineSet's selector, and Cluster API's does not.
    return SelectorField(
        "spec.selector", selects, OWNS, is_main=True, immutable=selects.endswith(MACHINE_API)
    )


ADD_ONS: SelectorTable = [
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
    (
        f"ServiceMonitor.{_PROMETHEUS}",
        [
            *_monitor("Service", "spec.{jobLabel,targetLabels.*}"),
            SelectorField(
                "spec.podTargetLabels.*",
                "Pod",
                _COPIES._replace(rule=MatchRule.MONITORED_PODS),
                SelectorForm.KEY,
                scope=dialects.monitored_namespaces,
            ),
        ],
    ),
    (f"PodMonitor.{_PROMETHEUS}", _monitor("Pod", "spec.{jobLabel,podTargetLabels.*}")),
    (
        f"Probe.{_PROMETHEUS}",
        [
            SelectorField(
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
            SelectorField(f"{_ADMIN_PEERS}.{{namespaces,pods.namespaceSelector}}", "Namespace", _NETWORK),
            SelectorField(f"{_ADMIN_PEERS}.pods.podSelector", "Pod", _NETWORK, scope=from_sibling_selector()),
            SelectorField("spec.egress.*.to.*.nodes", "Node", _NETWORK, alternative_depth=2),
        ],
    ),
    (
        "Gateway.gateway.networking.k8s.io",
        [
            SelectorField(
                "spec.listeners.*.allowedRoutes.namespaces.selector",
                "Namespace",
                _applies("taking routes from", lost="whose routes then detach"),
                when=lambda _, allowed: allowed.get("from") == "Selector",
            )
        ],
    ),
    (
        "AuthorizationPolicy.security.istio.io",
        [
            SelectorField(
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
            SelectorField(
                "spec.selector",
                "Pod",
                _applies(code="mesh", lost="whose mTLS mode falls back to the default"),
                when=dialects.is_outside_root,
            )
        ],
    ),
    (
        "{RequestAuthentication.security,Telemetry.telemetry,*.extensions,ProxyConfig.networking}.istio.io",
        [SelectorField("spec.selector", "Pod", _MESH, scope=dialects.mesh_from_root)],
    ),
    (
        "Sidecar.networking.istio.io",
        [SelectorField("spec.workloadSelector.labels", "Pod", _MESH, SelectorForm.MAP)],
    ),
    (
        "Gateway.networking.istio.io",
        [
            SelectorField(
                "spec.selector",
                "Pod",
                _applies("configuring", "mesh", "which drops its listeners"),
                SelectorForm.MAP,
                scope=everywhere,
            )
        ],
    ),
    (
        "DestinationRule.networking.istio.io",
        [
            SelectorField(
                "spec.subsets.*.labels", "Pod", _SUBSET, SelectorForm.MAP, scope=dialects.namespace_of_host
            ),
            SelectorField("spec.workloadSelector", "Pod", _MESH),
        ],
    ),
    (
        "Cilium{,Clusterwide}NetworkPolicy.cilium.io",
        [
            *(
                SelectorField(
                    path,
                    selects,
                    _NETWORK,
                    scope=dialects.cilium_scope,
                    names_namespaces=True,
                    dialect=dialect,
                )
                for path in ("{spec,specs.*}.endpointSelector", _CILIUM_PEERS)
                for selects, dialect in (
                    ("Pod", dialects.cilium_key),
                    ("Namespace", dialects.cilium_namespace_key),
                )
            ),
            SelectorField("{spec,specs.*}.nodeSelector", "Node", _NETWORK, dialect=dialects.cilium_key),
        ],
    ),
    (
        "{,Global}NetworkPolicy.{,crd.}projectcalico.org",
        [
            SelectorField("spec.selector", "Pod", _NETWORK, SelectorForm.TEXT),
            SelectorField(
                "spec.{ingress,egress}.*.{source,destination}.{selector,notSelector}",
                "Pod",
                _NETWORK,
                SelectorForm.TEXT,
                scope=everywhere,
            ),
            SelectorField(f"{_CALICO}namespaceSelector", "Namespace", _NETWORK, SelectorForm.TEXT),
            SelectorField(
                f"{_CALICO}{{serviceAccountSelector,serviceAccounts.selector}}",
                "ServiceAccount",
                _NETWORK,
                SelectorForm.TEXT,
                scope=everywhere,
            ),
        ],
    ),
    # A global policy also selects host endpoints, which have the labels of their Nodes.
    (
        "GlobalNetworkPolicy.{,crd.}projectcalico.org",
        [SelectorField(f"{_CALICO}{{selector,notSelector}}", "Node", _NETWORK, SelectorForm.TEXT)],
    ),
    (
        "{L2,BGP}Advertisement.metallb.io",
        [
            SelectorField(
                "spec.ipAddressPoolSelectors.*",
                "IPAddressPool.metallb.io",
                _breaks(
                    "announcing", "whose addresses are then unreachable unless another advertisement has it"
                ),
                target_condition=dialects.is_not_named_in("ipAddressPools"),
            ),
            SelectorField(
                "spec.serviceSelectors.*",
                "Service",
                _applies("announcing", lost="whose address may then be unreachable"),
                scope=everywhere,
            ),
            SelectorField("spec.preferredNodeSelectors.*.preference", "Node", _applies("preferring")),
        ],
    ),
    (
        "{L2Advertisement,BGPAdvertisement,BGPPeer}.metallb.io",
        [SelectorField("spec.nodeSelectors.*", "Node", _applies("using"))],
    ),
    (
        "IPAddressPool.metallb.io",
        [
            SelectorField(
                "spec.serviceAllocation.serviceSelectors.*",
                "Service",
                _breaks("serving", "which loses any address from it"),
                scope=everywhere,
            ),
            SelectorField(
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
            *_kyverno("{match,exclude}", _ADMITS, lambda *rule: not dialects.synchronizes(*rule)),
            *_kyverno("match", _breaks("matching", _DELETES_GENERATED), dialects.synchronizes),
            *_kyverno(
                "exclude",
                MatchMessage(
                    "selector-match", "excluding", gained=_DISRUPTIVE, then_gained=_DELETES_GENERATED
                ),
                dialects.synchronizes,
            ),
        ],
    ),
    (
        "{*.constraints,{Assign,AssignImage,AssignMetadata,ModifySet}.mutations}.gatekeeper.sh",
        [
            SelectorField(
                "spec.match.labelSelector",
                ANY_KIND,
                _ADMITS,
                scope=from_sibling_selector(),
                target_condition=dialects.is_matched,
            ),
            SelectorField(
                "spec.match.namespaceSelector",
                "Namespace",
                _ADMITS,
                target_condition=dialects.is_in_listed_namespaces,
            ),
        ],
    ),
    # Delivery, secrets and backups
    (
        "ApplicationSet.argoproj.io",
        [
            _CLUSTERS._replace(
                message=_breaks("selecting", "and deletes its Applications"),
                when=dialects.deletes_applications,
            ),
            _CLUSTERS._replace(when=lambda body, part: not dialects.deletes_applications(body, part)),
            not_of_labels(f"{_GENERATORS}selector"),  # It filters the generator's parameters.
            SelectorField(
                "spec.strategy.rollingSync.steps.*",
                "Application.argoproj.io",
                _applies("syncing in this step"),
            ),
        ],
    ),
    ("Rollout.argoproj.io", [REPLICA_SETS, *pod_spec()]),
    (
        "ClusterExternalSecret.external-secrets.io",
        [
            SelectorField(
                "spec.{namespaceSelectors.*,namespaceSelector}",
                "Namespace",
                _breaks("selecting", "and deletes its ExternalSecret there"),
                target_condition=dialects.is_not_named_in("namespaces"),
            )
        ],
    ),
    (
        "Bundle.trust.cert-manager.io",
        [
            SelectorField(
                "spec.target.namespaceSelector",
                "Namespace",
                _breaks("selecting", "and deletes its CA bundle there"),
            ),
            SelectorField("spec.sources.*.configMap.selector", "ConfigMap", _applies("trusting the CAs in")),
            SelectorField("spec.sources.*.secret.selector", "Secret", _applies("trusting the CAs in")),
        ],
    ),
    (
        "Schedule.velero.io",
        [
            SelectorField(
                "spec.template.{labelSelector,orLabelSelectors.*}",
                ANY_KIND,
                MatchMessage("selector-match", "backing up", gained=Severity.NOTE),
                scope=everywhere,
                target_condition=dialects.is_backed_up,
            )
        ],
    ),
    # Machines
    (
        "NodePool.karpenter.sh",
        [
            SelectorField(
                "spec.template.spec.requirements",
                "NodeClaim.karpenter.sh",
                _breaks("matching", "whose node is then replaced", None),
                SelectorForm.REQUIREMENTS,
                target_condition=dialects.is_of_node_pool,
            )
        ],
    ),
    *(
        (
            f"MachineHealthCheck.{group}",
            [
                SelectorField(
                    "spec.selector",
                    f"Machine.{group}",
                    _applies("repairing"),
                    target_condition=dialects.is_of_cluster,
                )
            ],
        )
        for group in (CLUSTER_API, MACHINE_API)
    ),
    (f"MachineDeployment.{CLUSTER_API}", [_machines(f"MachineSet.{CLUSTER_API}")]),
    *((f"MachineSet.{group}", [_machines(f"Machine.{group}")]) for group in (CLUSTER_API, MACHINE_API)),
    (
        f"ClusterResourceSet.addons.{CLUSTER_API}",
        [
            SelectorField(
                "spec.clusterSelector",
                f"Cluster.{CLUSTER_API}",
                _applies(lost="which keeps the resources that it already has"),
                selects_all=SelectsAll.NEVER,
                immutable=True,
            )
        ],
    ),
    # OpenShift
    (
        "IngressController.operator.openshift.io",
        [
            SelectorField(
                "spec.routeSelector",
                "Route.route.openshift.io",
                _breaks("serving", "which is then not exposed there"),
                scope=from_sibling_selector(otherwise=everywhere),
            ),
            SelectorField(
                "spec.namespaceSelector",
                "Namespace",
                _breaks("serving", "whose Routes are then not exposed there"),
            ),
        ],
    ),
    (
        "EgressIP.k8s.ovn.org",
        [
            SelectorField("spec.namespaceSelector", "Namespace", _applies("giving its source address to")),
            SelectorField(
                "spec.podSelector",
                "Pod",
                _applies("giving its source address to"),
                scope=from_sibling_selector(),
            ),
        ],
    ),
    (
        "ClusterResourceQuota.quota.openshift.io",
        [SelectorField("spec.selector.labels", "Namespace", _applies())],
    ),
    (
        f"MachineConfigPool.{MACHINE_CONFIG}",
        [
            SelectorField(
                "spec.nodeSelector", "Node", _POOL_MEMBERS, selects_all=SelectsAll.NEVER, is_main=True
            ),
            SelectorField(
                "spec.machineConfigSelector",
                f"MachineConfig.{MACHINE_CONFIG}",
                MatchMessage(
                    "pool-config",
                    "using",
                    lost=_DISRUPTIVE,
                    gained=_DISRUPTIVE,
                    then_lost=_REBOOT,
                    then_gained=_REBOOT,
                ),
                selects_all=SelectsAll.NEVER,
            ),
        ],
    ),
    (
        f"{{Kubelet,ContainerRuntime}}Config.{MACHINE_CONFIG}",
        [
            SelectorField(
                "spec.machineConfigPoolSelector",
                f"MachineConfigPool.{MACHINE_CONFIG}",
                _CONFIGURES,
                selects_all=SelectsAll.NEVER,
                is_main=True,
            )
        ],
    ),
    # A DeploymentConfig runs its pods through ReplicationControllers. Their selectors get the findings, so
    # this one has no severities.
    (
        "DeploymentConfig.apps.openshift.io",
        [
            PODS_BY_MAP._replace(message=MatchMessage("pod-released", "running", lost=None, gained=None)),
            *pod_spec(),
        ],
    ),
]
