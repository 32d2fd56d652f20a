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
ON_NODE = "template: {spec: {nodeSelector: $M}}"
RULES = "[{apiGroups: [''], resources: [pods]}]"
MATCHER = "namespaceSelector: $S, objectSelector: $S"

# The type that reads, its fields, and for each type of target the gravest finding that names it.
CASES = [
    ("Service", "spec: {selector: $M}", {"Pod": "disruptive"}),
    ("Service", "spec: {selector: $M, type: ExternalName}", {"Pod": None}),
    ("Pod", "spec: {nodeName: target, nodeSelector: $M}", {"Node": "warning"}),
    (
        "Pod",
        f"spec: {{affinity: {{podAffinity: {{{REQUIRED}: [{{labelSelector: $S}}]}}}}}}",
        {"Pod": "warning"},
    ),
    (
        "Pod",
        "spec: {nodeName: target, topologySpreadConstraints: [{labelSelector: $S, topologyKey: k}]}",
        {"Pod": "note", "Node": "warning"},
    ),
    ("PodTemplate", ON_NODE, {"Node": "warning"}),
    ("ReplicationController", f"spec: {{selector: $M, {ON_NODE}}}", {"Pod": "warning", "Node": "warning"}),
    *(
        (type_, f"spec: {{selector: $S, {ON_NODE}}}", {"Pod": "warning", "Node": "warning"})
        for type_ in ("ReplicaSet.apps", "DaemonSet.apps", "Job.batch")
    ),
    (
        "StatefulSet.apps",
        "spec: {selector: $S, volumeClaimTemplates: [{spec: {selector: $S}}]}",
        {"Pod": "warning", "PersistentVolume": "warning"},
    ),
    *(
        (type_, f"spec: {{selector: $S, {ON_NODE}}}", {"ReplicaSet.apps": "warning", "Node": "warning"})
        for type_ in ("Deployment.apps", "Rollout.argoproj.io")
    ),
    ("DeploymentConfig.apps.openshift.io", f"spec: {{selector: $M, {ON_NODE}}}", {"Node": "warning"}),
    ("CronJob.batch", f"spec: {{jobTemplate: {{spec: {{{ON_NODE}}}}}}}", {"Node": "warning"}),
    ("PodDisruptionBudget.policy", "spec: {selector: $S}", {"Pod": "warning"}),
    ("NetworkPolicy.networking.k8s.io", "spec: {podSelector: $S}", {"Pod": "warning"}),
    *(
        (
            "NetworkPolicy.networking.k8s.io",
            f"spec: {{{way}: [{{{side}: [{{podSelector: $S, namespaceSelector: $S}}]}}]}}",
            {"Pod": "warning", "Namespace": "warning"},
        )
        for way, side in (("ingress", "from"), ("egress", "to"))
    ),
    (
        "PersistentVolume",
        "spec: {nodeAffinity: {required: {nodeSelectorTerms: [{matchExpressions: $R}]}}}",
        {"Node": "warning"},
    ),
    ("PersistentVolumeClaim", "spec: {selector: $S}", {"PersistentVolume": "warning"}),
    ("PersistentVolumeClaim", "spec: {selector: $S, volumeName: bound}", {"PersistentVolume": None}),
    (
        "StorageClass.storage.k8s.io",
        "allowedTopologies: [{matchLabelExpressions: [{key: k, values: [v]}]}]",
        {"Node": "warning"},
    ),
    ("RuntimeClass.node.k8s.io", "scheduling: {nodeSelector: $M}", {"Node": "warning"}),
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
        "spec: {policyName: policy, paramRef: {selector: $S}}",
        {"ConfigMap": "warning", "Secret": None},
    ),
    (
        "ClusterRole.rbac.authorization.k8s.io",
        "aggregationRule: {clusterRoleSelectors: [$S]}",
        {"ClusterRole.rbac.authorization.k8s.io": "warning"},
    ),
    *(
        (
            f"{kind}.{PROMETHEUS}",
            f"spec: {{{field}Selector: $S, {field}NamespaceSelector: $S}}",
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
    (f"ServiceMonitor.{PROMETHEUS}", "spec: {selector: $S}", {"Service": "warning", "Pod": None}),
    (
        f"ServiceMonitor.{PROMETHEUS}",
        "spec: {selector: $S, namespaceSelector: {matchNames: [far]}}",
        {"Service": None},
    ),
    (f"ServiceMonitor.{PROMETHEUS}", "spec: {selector: {}, jobLabel: k}", {"Service": "warning"}),
    (
        f"PodMonitor.{PROMETHEUS}",
        "spec: {selector: $S, namespaceSelector: {any: true}, podTargetLabels: [k]}",
        {"Pod": "warning"},
    ),
    (
        f"Probe.{PROMETHEUS}",
        "spec: {targets: {ingress: {selector: $S}}}",
        {"Ingress.networking.k8s.io": "warning"},
    ),
    (
        "AdminNetworkPolicy.policy.networking.k8s.io",
        "spec: {subject: {pods: {podSelector: $S, namespaceSelector: $S}}, egress: [{to: [{nodes: $S}]}]}",
        {"Pod": "warning", "Namespace": "warning", "Node": "warning"},
    ),
    (
        "Gateway.gateway.networking.k8s.io",
        "spec: {listeners: [{allowedRoutes: {namespaces: {from: Selector, selector: $S}}}]}",
        {"Namespace": "warning"},
    ),
    (
        "Gateway.gateway.networking.k8s.io",
        "spec: {listeners: [{allowedRoutes: {namespaces: {from: Same, selector: $S}}}]}",
        {"Namespace": None},
    ),
    ("AuthorizationPolicy.security.istio.io", "spec: {selector: $S}", {"Pod": "warning"}),
    ("PeerAuthentication.security.istio.io", "spec: {selector: $S}", {"Pod": "warning"}),
    ("Sidecar.networking.istio.io", "spec: {workloadSelector: {labels: $M}}", {"Pod": "warning"}),
    ("Gateway.networking.istio.io", "spec: {selector: $M}", {"Pod": "warning"}),
    ("DestinationRule.networking.istio.io", "spec: {host: web, subsets: [{labels: $M}]}", {"Pod": "warning"}),
    (
        "DestinationRule.networking.istio.io",
        "spec: {host: web.far.svc, subsets: [{labels: $M}]}",
        {"Pod": None},
    ),
    ("DestinationRule.networking.istio.io", "spec: {workloadSelector: $S}", {"Pod": "warning"}),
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
    ("CiliumClusterwideNetworkPolicy.cilium.io", "spec: {nodeSelector: $S}", {"Node": "warning"}),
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
        "selector: {matchLabels: {k: '*'}}, namespaceSelector: $S}}]}}]}",
        {"Pod": "warning", "Namespace": "warning", "Secret": None},
    ),
    (
        "ClusterPolicy.kyverno.io",
        "spec: {rules: [{match: {resources: {selector: $S, namespaceSelector: $S}}, "
        "generate: {synchronize: true}}]}",
        {"Namespace": "disruptive"},
    ),
    (
        "K8sRequiredLabels.constraints.gatekeeper.sh",
        "spec: {match: {kinds: [{kinds: [Pod]}], labelSelector: $S, namespaceSelector: $S}}",
        {"Pod": "warning", "Namespace": "warning", "Secret": None},
    ),
    (
        "L2Advertisement.metallb.io",
        "spec: {ipAddressPoolSelectors: [$S]}",
        {"IPAddressPool.metallb.io": "disruptive"},
    ),
    ("BGPPeer.metallb.io", "spec: {nodeSelectors: [$S]}", {"Node": "warning"}),
    ("BGPPeer.metallb.io", "spec: {nodeSelectors: [$S, {}]}", {"Node": None}),
    (
        "IPAddressPool.metallb.io",
        "spec: {serviceAllocation: {serviceSelectors: [$S], namespaceSelectors: [$S]}}",
        {"Service": "disruptive", "Namespace": "disruptive"},
    ),
    (
        "ApplicationSet.argoproj.io",
        "spec: {generators: [{matrix: {generators: [{clusters: {selector: $S}}]}}]}",
        {"Secret": "disruptive"},
    ),
    (
        "ApplicationSet.argoproj.io",
        "spec: {generators: [{clusters: {selector: $S}}], syncPolicy: {applicationsSync: create-only}}",
        {"Secret": "warning"},
    ),
    (
        "ClusterExternalSecret.external-secrets.io",
        "spec: {namespaceSelectors: [$S]}",
        {"Namespace": "disruptive"},
    ),
    (
        "ClusterExternalSecret.external-secrets.io",
        "spec: {namespaceSelector: $S, namespaces: [target]}",
        {"Namespace": None},
    ),
    (
        "Bundle.trust.cert-manager.io",
        "spec: {target: {namespaceSelector: $S}, "
        "sources: [{configMap: {selector: $S}}, {secret: {selector: $S}}]}",
        {"Namespace": "disruptive", "ConfigMap": "warning", "Secret": "warning"},
    ),
    (
        "Schedule.velero.io",
        "spec: {template: {labelSelector: $S, excludedResources: [secrets]}}",
        {"ConfigMap": "warning", "Secret": None},
    ),
    (
        "NodePool.karpenter.sh",
        "spec: {template: {spec: {requirements: $R}}}",
        {"NodeClaim.karpenter.sh": "disruptive", "Node": None},
    ),
    *(
        (f"{kind}.{group}", "spec: {selector: $S}", {f"Machine.{group}": "warning"})
        for kind in ("MachineHealthCheck", "MachineSet")
        for group in (CAPI, "machine.openshift.io")
    ),
    (f"MachineDeployment.{CAPI}", "spec: {selector: $S}", {f"MachineSet.{CAPI}": "warning"}),
    (f"ClusterResourceSet.addons.{CAPI}", "spec: {clusterSelector: $S}", {f"Cluster.{CAPI}": "warning"}),
    (
        "IngressController.operator.openshift.io",
        "spec: {routeSelector: $S, namespaceSelector: $S}",
        {"Route.route.openshift.io": "disruptive", "Namespace": "disruptive"},
    ),
    (
        "EgressIP.k8s.ovn.org",
        "spec: {podSelector: $S, namespaceSelector: $S}",
        {"Pod": "warning", "Namespace": "warning"},
    ),
    ("ClusterResourceQuota.quota.openshift.io", "spec: {selector: {labels: $S}}", {"Namespace": "warning"}),
    (
        f"MachineConfigPool.{MCO}",
        "spec: {nodeSelector: $S, machineConfigSelector: $S}",
        {"Node": "disruptive", f"MachineConfig.{MCO}": "disruptive"},
    ),
    (
        f"KubeletConfig.{MCO}",
        "spec: {machineConfigPoolSelector: $S}",
        {f"MachineConfigPool.{MCO}": "warning"},
    ),
    # Kinds that no table knows.
    (
        "Sweeper.example.com",
        "spec: {jobs: [{podSelector: $S}], nodeSelector: $M}",
        {"Pod": "warning", "Node": "warning", "Secret": None},
    ),
    ("Sweeper.example.com", "spec: {selector: $S}", {"Pod": "note", "Secret": "note"}),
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
    assert findings(target, "other- new=1", reader, *SETTING) == []


def test_each_row_has_a_case():
    used = {(type_, s.selector_field) for type_, fields, _ in CASES for s in selections(thing(type_, fields))}
    for types, readers in (*BUILT_IN, *ADD_ONS):
        assert any(
            fnmatch.fnmatch(type_, pattern) and reader in readers
            for type_, reader in used
            for pattern in expand_braces(types)
        ), types
