"""A case for each row of the tables of who reads labels: a target loses k=v, and then some other label."""

import fnmatch

import pytest

from kubectl_safelabel.core.kinds.path_tree import expand_braces
from kubectl_safelabel.core.report.findings import Severity
from kubectl_safelabel.core.selection.addons import ADD_ONS
from kubectl_safelabel.core.selection.builtin import BUILT_IN
from kubectl_safelabel.core.selection.selections import selections
from tests.support.objects import READY, findings, thing

ADMISSION, PROMETHEUS = "admissionregistration.k8s.io", "monitoring.coreos.com"
CAPI, MCO = "cluster.x-k8s.io", "machineconfiguration.openshift.io"
REQUIRED = "requiredDuringSchedulingIgnoredDuringExecution"
ON_NODE = "template: {spec: {nodeSelector: {k: v}}}"
RULES = "[{apiGroups: [''], resources: [pods]}]"
MATCHER = "namespaceSelector: {matchLabels: {k: v}}, objectSelector: {matchLabels: {k: v}}"

# The type that reads, its fields, and for each type of target the gravest finding that names it.
CASES = [
    ("Service", "spec: {selector: {k: v}}", {"Pod": "disruptive"}),
    ("Service", "spec: {selector: {k: v}, type: ExternalName}", {"Pod": None}),
    ("Pod", "spec: {nodeName: target, nodeSelector: {k: v}}", {"Node": "warning"}),
    (
        "Pod",
        f"spec: {{affinity: {{podAffinity: {{{REQUIRED}: [{{labelSelector: {{matchLabels: {{k:"
        f" v}}}}}}]}}}}}}",
        {"Pod": "warning"},
    ),
    (
        "Pod",
        "spec: {nodeName: target, topologySpreadConstraints: [{labelSelector: {matchLabels: {k: v}},"
        " topologyKey: k}]}",
        {"Pod": "note", "Node": "warning"},
    ),
    ("PodTemplate", ON_NODE, {"Node": "warning"}),
    (
        "ReplicationController",
        f"spec: {{selector: {{k: v}}, {ON_NODE}}}",
        {"Pod": "warning", "Node": "warning"},
    ),
    *(
        (
            type_,
            f"spec: {{selector: {{matchLabels: {{k: v}}}}, {ON_NODE}}}",
            {"Pod": "warning", "Node": "warning"},
        )
        for type_ in ("ReplicaSet.apps", "DaemonSet.apps", "Job.batch")
    ),
    (
        "StatefulSet.apps",
        "spec: {selector: {matchLabels: {k: v}},"
        " volumeClaimTemplates: [{spec: {selector: {matchLabels: {k: v}}}}]}",
        {"Pod": "warning", "PersistentVolume": "warning"},
    ),
    *(
        (
            type_,
            f"spec: {{selector: {{matchLabels: {{k: v}}}}, {ON_NODE}}}",
            {"ReplicaSet.apps": "warning", "Node": "warning"},
        )
        for type_ in ("Deployment.apps", "Rollout.argoproj.io")
    ),
    ("DeploymentConfig.apps.openshift.io", f"spec: {{selector: {{k: v}}, {ON_NODE}}}", {"Node": "warning"}),
    ("CronJob.batch", f"spec: {{jobTemplate: {{spec: {{{ON_NODE}}}}}}}", {"Node": "warning"}),
    ("PodDisruptionBudget.policy", "spec: {selector: {matchLabels: {k: v}}}", {"Pod": "warning"}),
    ("NetworkPolicy.networking.k8s.io", "spec: {podSelector: {matchLabels: {k: v}}}", {"Pod": "warning"}),
    *(
        (
            "NetworkPolicy.networking.k8s.io",
            f"spec: {{{way}: [{{{side}: [{{podSelector: {{matchLabels: {{k: v}}}},"
            f" namespaceSelector: {{matchLabels: {{k: v}}}}}}]}}]}}",
            {"Pod": "warning", "Namespace": "warning"},
        )
        for way, side in (("ingress", "from"), ("egress", "to"))
    ),
    (
        "PersistentVolume",
        "spec: {nodeAffinity: {required: {nodeSelectorTerms: [{matchExpressions: [{key: k,"
        " operator: In, values: [v]}]}]}}}",
        {"Node": "warning"},
    ),
    ("PersistentVolumeClaim", "spec: {selector: {matchLabels: {k: v}}}", {"PersistentVolume": "warning"}),
    (
        "PersistentVolumeClaim",
        "spec: {selector: {matchLabels: {k: v}}, volumeName: bound}",
        {"PersistentVolume": None},
    ),
    (
        "StorageClass.storage.k8s.io",
        "allowedTopologies: [{matchLabelExpressions: [{key: k, values: [v]}]}]",
        {"Node": "warning"},
    ),
    ("RuntimeClass.node.k8s.io", "scheduling: {nodeSelector: {k: v}}", {"Node": "warning"}),
    (
        f"MutatingWebhookConfiguration.{ADMISSION}",
        f"webhooks: [{{rules: {RULES}, {MATCHER}}}]",
        {"Pod": "warning", "Namespace": "warning", "Secret": None},
    ),
    (
        f"ValidatingWebhookConfiguration.{ADMISSION}",
        "webhooks: [{matchConditions: [{expression: has(object.metadata.labels.k)}]}]",
        {"Pod": "note"},
    ),
    (
        f"ValidatingAdmissionPolicy.{ADMISSION}",
        f"spec: {{matchConstraints: {{resourceRules: {RULES}, {MATCHER}}}}}",
        {"Pod": "warning", "Namespace": "warning"},
    ),
    (
        f"MutatingAdmissionPolicy.{ADMISSION}",
        f"spec: {{matchConstraints: {{{MATCHER}}}}}",
        {"Namespace": None},
    ),  # It has no binding.
    (
        f"ValidatingAdmissionPolicyBinding.{ADMISSION}",
        f"spec: {{policyName: policy, matchResources: {{{MATCHER}}}}}",
        {"Pod": "warning", "Namespace": "warning", "Secret": None},
    ),
    (
        f"ValidatingAdmissionPolicyBinding.{ADMISSION}",
        "spec: {policyName: policy, paramRef: {selector: {matchLabels: {k: v}}}}",
        {"ConfigMap": "warning", "Secret": None},
    ),
    (
        "ClusterRole.rbac.authorization.k8s.io",
        "aggregationRule: {clusterRoleSelectors: [{matchLabels: {k: v}}]}",
        {"ClusterRole.rbac.authorization.k8s.io": "warning"},
    ),
    *(
        (
            f"{kind}.{PROMETHEUS}",
            f"spec: {{{field}Selector: {{matchLabels: {{k: v}}}},"
            f" {field}NamespaceSelector: {{matchLabels: {{k: v}}}}}}",
            {f"{picks}.{PROMETHEUS}": "warning", "Namespace": "warning"},
        )
        for kind, field, picks in (
            ("Prometheus", "serviceMonitor", "ServiceMonitor"),
            ("Prometheus", "podMonitor", "PodMonitor"),
            ("PrometheusAgent", "probe", "Probe"),
            ("PrometheusAgent", "scrapeConfig", "ScrapeConfig"),
            ("ThanosRuler", "rule", "PrometheusRule"),
            ("Alertmanager", "alertmanagerConfig", "AlertmanagerConfig"),
        )
    ),
    (
        f"ServiceMonitor.{PROMETHEUS}",
        "spec: {selector: {matchLabels: {k: v}}}",
        {"Service": "warning", "Pod": None},
    ),
    (
        f"ServiceMonitor.{PROMETHEUS}",
        "spec: {selector: {matchLabels: {k: v}}, namespaceSelector: {matchNames: [far]}}",
        {"Service": None},
    ),
    (f"ServiceMonitor.{PROMETHEUS}", "spec: {selector: {}, jobLabel: k}", {"Service": "warning"}),
    (
        f"PodMonitor.{PROMETHEUS}",
        "spec: {selector: {matchLabels: {k: v}}, namespaceSelector: {any: true}, podTargetLabels: [k]}",
        {"Pod": "warning"},
    ),
    (
        f"Probe.{PROMETHEUS}",
        "spec: {targets: {ingress: {selector: {matchLabels: {k: v}}}}}",
        {"Ingress.networking.k8s.io": "warning"},
    ),
    (
        "AdminNetworkPolicy.policy.networking.k8s.io",
        "spec: {subject: {pods: {podSelector: {matchLabels: {k: v}},"
        " namespaceSelector: {matchLabels: {k: v}}}}, egress: [{to: [{nodes: {matchLabels: {k: v}}}]}]}",
        {"Pod": "warning", "Namespace": "warning", "Node": "warning"},
    ),
    (
        "Gateway.gateway.networking.k8s.io",
        "spec: {listeners: [{allowedRoutes: {namespaces: {from: Selector,"
        " selector: {matchLabels: {k: v}}}}}]}",
        {"Namespace": "warning"},
    ),
    (
        "Gateway.gateway.networking.k8s.io",
        "spec: {listeners: [{allowedRoutes: {namespaces: {from: Same, selector: {matchLabels: {k: v}}}}}]}",
        {"Namespace": None},
    ),
    ("AuthorizationPolicy.security.istio.io", "spec: {selector: {matchLabels: {k: v}}}", {"Pod": "warning"}),
    ("PeerAuthentication.security.istio.io", "spec: {selector: {matchLabels: {k: v}}}", {"Pod": "warning"}),
    (
        "RequestAuthentication.security.istio.io",
        "spec: {selector: {matchLabels: {k: v}}}",
        {"Pod": "warning"},
    ),
    (
        "WasmPlugin.extensions.istio.io",
        "spec: {selector: {matchLabels: {k: v}}}",
        {"Pod": "warning", "Secret": None},
    ),
    ("GlobalNetworkPolicy.projectcalico.org", "spec: {selector: k == 'v'}", {"Pod": "note", "Node": "note"}),
    ("Sidecar.networking.istio.io", "spec: {workloadSelector: {labels: {k: v}}}", {"Pod": "warning"}),
    ("Gateway.networking.istio.io", "spec: {selector: {k: v}}", {"Pod": "warning"}),
    (
        "DestinationRule.networking.istio.io",
        "spec: {host: web, subsets: [{labels: {k: v}}]}",
        {"Pod": "warning"},
    ),
    (
        "DestinationRule.networking.istio.io",
        "spec: {host: web.far.svc, subsets: [{labels: {k: v}}]}",
        {"Pod": None},
    ),
    (
        "DestinationRule.networking.istio.io",
        "spec: {workloadSelector: {matchLabels: {k: v}}}",
        {"Pod": "warning"},
    ),
    (
        "CiliumNetworkPolicy.cilium.io",
        "spec: {endpointSelector: {matchLabels: {'k8s:k': v}}}",
        {"Pod": "warning", "Namespace": None},
    ),
    (
        "CiliumNetworkPolicy.cilium.io",
        "specs: [{ingress: [{fromEndpoints: [{matchLabels: {k: v, io.cilium.k8s.namespace.labels.k: v}}]}]}]",
        {"Pod": "warning", "Namespace": "warning"},
    ),
    (
        "CiliumNetworkPolicy.cilium.io",
        "spec: {egress: [{toEndpoints: [{matchLabels: {k: v, 'k8s:io.kubernetes.pod.namespace': far}}]}]}",
        {"Pod": None},
    ),
    (
        "CiliumClusterwideNetworkPolicy.cilium.io",
        "spec: {nodeSelector: {matchLabels: {k: v}}}",
        {"Node": "warning"},
    ),
    (
        "NetworkPolicy.projectcalico.org",
        "spec: {selector: k == 'v', serviceAccountSelector: has(k)}",
        {"Pod": "note", "ServiceAccount": "note"},
    ),
    (
        "GlobalNetworkPolicy.crd.projectcalico.org",
        "spec: {ingress: [{source: {selector: has(k), namespaceSelector: has(k)}}]}",
        {"Pod": "note", "Namespace": "note"},
    ),
    (
        "ClusterPolicy.kyverno.io",
        "spec: {rules: [{match: {any: [{resources: {kinds: [Pod], "
        "selector: {matchLabels: {k: '*'}}, namespaceSelector: {matchLabels: {k: v}}}}]}}]}",
        {"Pod": "warning", "Namespace": "warning", "Secret": None},
    ),
    (
        "ClusterPolicy.kyverno.io",
        "spec: {rules: [{match: {resources: {selector: {matchLabels: {k: v}},"
        " namespaceSelector: {matchLabels: {k: v}}}}, "
        "generate: {synchronize: true}}]}",
        {"Namespace": "disruptive"},
    ),
    (
        "K8sRequiredLabels.constraints.gatekeeper.sh",
        "spec: {match: {kinds: [{kinds: [Pod]}], labelSelector: {matchLabels: {k: v}},"
        " namespaceSelector: {matchLabels: {k: v}}}}",
        {"Pod": "warning", "Namespace": "warning", "Secret": None},
    ),
    (
        "L2Advertisement.metallb.io",
        "spec: {ipAddressPoolSelectors: [{matchLabels: {k: v}}]}",
        {"IPAddressPool.metallb.io": "disruptive"},
    ),
    ("BGPPeer.metallb.io", "spec: {nodeSelectors: [{matchLabels: {k: v}}]}", {"Node": "warning"}),
    ("BGPPeer.metallb.io", "spec: {nodeSelectors: [{matchLabels: {k: v}}, {}]}", {"Node": None}),
    (
        "IPAddressPool.metallb.io",
        "spec: {serviceAllocation: {serviceSelectors: [{matchLabels: {k: v}}],"
        " namespaceSelectors: [{matchLabels: {k: v}}]}}",
        {"Service": "disruptive", "Namespace": "disruptive"},
    ),
    (
        "ApplicationSet.argoproj.io",
        "spec: {generators: [{matrix: {generators: [{clusters: {selector: {matchLabels: {k: v}}}}]}}]}",
        {"Secret": "disruptive"},
    ),
    (
        "ApplicationSet.argoproj.io",
        "spec: {generators: [{clusters: {selector: {matchLabels: {k: v}}}}],"
        " syncPolicy: {applicationsSync: create-only}}",
        {"Secret": "warning"},
    ),
    (
        "ClusterExternalSecret.external-secrets.io",
        "spec: {namespaceSelectors: [{matchLabels: {k: v}}]}",
        {"Namespace": "disruptive"},
    ),
    (
        "ClusterExternalSecret.external-secrets.io",
        "spec: {namespaceSelector: {matchLabels: {k: v}}, namespaces: [target]}",
        {"Namespace": None},
    ),
    (
        "Bundle.trust.cert-manager.io",
        "spec: {target: {namespaceSelector: {matchLabels: {k: v}}}, "
        "sources: [{configMap: {selector: {matchLabels: {k: v}}}},"
        " {secret: {selector: {matchLabels: {k: v}}}}]}",
        {"Namespace": "disruptive", "ConfigMap": "warning", "Secret": "warning"},
    ),
    (
        "Schedule.velero.io",
        "spec: {template: {labelSelector: {matchLabels: {k: v}}, excludedResources: [secrets]}}",
        {"ConfigMap": "warning", "Secret": None},
    ),
    (
        "NodePool.karpenter.sh",
        "spec: {template: {spec: {requirements: [{key: k, operator: In, values: [v]}]}}}",
        {"NodeClaim.karpenter.sh": "disruptive", "Node": None},
    ),
    *(
        (f"{kind}.{group}", "spec: {selector: {matchLabels: {k: v}}}", {f"Machine.{group}": "warning"})
        for kind in ("MachineHealthCheck", "MachineSet")
        for group in (CAPI, "machine.openshift.io")
    ),
    (
        f"MachineDeployment.{CAPI}",
        "spec: {selector: {matchLabels: {k: v}}}",
        {f"MachineSet.{CAPI}": "warning"},
    ),
    (
        f"ClusterResourceSet.addons.{CAPI}",
        "spec: {clusterSelector: {matchLabels: {k: v}}}",
        {f"Cluster.{CAPI}": "warning"},
    ),
    (
        "IngressController.operator.openshift.io",
        "spec: {routeSelector: {matchLabels: {k: v}}, namespaceSelector: {matchLabels: {k: v}}}",
        {"Route.route.openshift.io": "disruptive", "Namespace": "disruptive"},
    ),
    (
        "EgressIP.k8s.ovn.org",
        "spec: {podSelector: {matchLabels: {k: v}}, namespaceSelector: {matchLabels: {k: v}}}",
        {"Pod": "warning", "Namespace": "warning"},
    ),
    (
        "ClusterResourceQuota.quota.openshift.io",
        "spec: {selector: {labels: {matchLabels: {k: v}}}}",
        {"Namespace": "warning"},
    ),
    (
        f"MachineConfigPool.{MCO}",
        "spec: {nodeSelector: {matchLabels: {k: v}}, machineConfigSelector: {matchLabels: {k: v}}}",
        {"Node": "disruptive", f"MachineConfig.{MCO}": "disruptive"},
    ),
    (
        f"KubeletConfig.{MCO}",
        "spec: {machineConfigPoolSelector: {matchLabels: {k: v}}}",
        {f"MachineConfigPool.{MCO}": "warning"},
    ),
    # Kinds that no table knows.
    (
        "Sweeper.example.com",
        "spec: {jobs: [{podSelector: {matchLabels: {k: v}}}], nodeSelector: {k: v}}",
        {"Pod": "warning", "Node": "warning", "Secret": None},
    ),
    ("Sweeper.example.com", "spec: {selector: {matchLabels: {k: v}}}", {"Pod": "note", "Secret": "note"}),
]
SETTING = [
    thing("Namespace", name="n", labels={"k": "v"}),
    thing(f"ValidatingAdmissionPolicyBinding.{ADMISSION}", "spec: {policyName: reader}"),
    thing(
        f"ValidatingAdmissionPolicy.{ADMISSION}",
        f"spec: {{paramKind: {{kind: ConfigMap}}, matchConstraints: {{resourceRules: {RULES}}}}}",
        "policy",
    ),
]
LABELS = {
    "k": "v",
    "other": "1",
    "argocd.argoproj.io/secret-type": "cluster",
    "karpenter.sh/nodepool": "reader",
}


@pytest.mark.parametrize(
    ("type_", "fields", "target_type", "gravest"),
    [(type_, fields, *target) for type_, fields, targets in CASES for target in targets.items()],
)
def test_a_lost_match_is_told_and_another_key_is_not(type_, fields, target_type, gravest):
    reader = thing(type_, fields, "reader")
    target = thing(target_type, READY, "target", labels=LABELS, owner=f"{reader['kind']}/reader")
    found = findings(target, "k-", reader, *SETTING)
    assert min((finding.severity for finding in found), key=list(Severity).index, default=None) == (
        gravest and Severity(gravest)
    )
    harmless = findings(target, "other- new=1", reader, *SETTING)
    assert [finding.code for finding in harmless] == ["lost-with-node"] * (target_type == "Node")


def test_each_row_has_a_case():
    used = {(type_, s.selector_field) for type_, fields, _ in CASES for s in selections(thing(type_, fields))}
    for types, readers in (*BUILT_IN, *ADD_ONS):
        assert any(
            fnmatch.fnmatch(type_, pattern) and reader in readers
            for type_, reader in used
            for pattern in expand_braces(types)
        ), types
