"""What takes more than one selector to see. Each case has a harmless twin."""

import pytest

from kubectl_safelabel.core.kinds.known_kinds import TEMPLATE_LABELS
from tests.support.objects import READY, findings, thing

POLICY, CAPI = "NetworkPolicy.networking.k8s.io", "cluster.x-k8s.io"
K, EXCLUDE = {"k": "v"}, "node.kubernetes.io/exclude-from-external-load-balancers"
POD = thing("Pod", READY, labels=K | {"app": "web"})
SERVICE = thing("Service", "spec: {selector: {app: web}}")
DENY, ALLOW = (
    thing(POLICY, "spec: {podSelector: {}}", "deny"),
    thing(POLICY, "spec: {podSelector: {matchLabels: {k: v}}, ingress: [{}]}"),
)
BALANCER = thing("Service", "spec: {type: LoadBalancer}")
CRON = "spec: {jobTemplate: {spec: {template: {spec: {%s}}}}}"
NAME = "statefulset.kubernetes.io/pod-name"


def said(*arguments, **options):
    return [f"{finding.severity.value} {finding.code}" for finding in findings(*arguments, **options)]


@pytest.mark.parametrize(
    ("target", "words", "others", "expected"),
    [
        (POD, "k-", [DENY, ALLOW, SERVICE], ["disruptive network-policy"]),
        (POD, "k-", [DENY, ALLOW], ["warning network-policy"]),
        (POD, "k-", [ALLOW, SERVICE], ["warning network-policy"]),
        (
            POD,
            "k-",
            [
                thing(
                    POLICY,
                    "spec: {ingress: [{from: [{podSelector: {matchLabels: {k: v}},"
                    " namespaceSelector: {}}]}]}",
                    namespace="far",
                )
            ],
            ["warning network-policy"],
        ),
        (
            POD,
            "k-",
            [
                thing(
                    POLICY,
                    "spec: {ingress: [{from: [{podSelector: {matchLabels: {k: v}}}]}]}",
                    namespace="far",
                )
            ],
            [],
        ),
        (thing("Node"), f"{EXCLUDE}=", [BALANCER], ["disruptive load-balancer"]),
        (thing("Node"), f"{EXCLUDE}=", [BALANCER, thing("Node", name="y")], ["warning load-balancer"]),
        (thing("Node"), f"{EXCLUDE}=", [SERVICE], []),
        (
            thing("Node", labels=K),
            "k-",
            [thing("CronJob.batch", CRON % "nodeSelector: {k: v}"), thing("Node", name="y", labels=K)],
            [],
        ),
        (
            thing("Node", labels={"kubernetes.io/os": "windows"}),
            "k=v",
            [
                thing(
                    "MachineConfigPool.machineconfiguration.openshift.io",
                    "spec: {nodeSelector: {matchLabels: {k: v}}}",
                )
            ],
            [],
        ),
        (
            thing("Namespace", labels={"istio.io/rev": "a"}),
            "istio-injection=disabled",
            [],
            ["warning active-label"],
        ),
        (thing("Namespace"), "istio-injection=disabled", [], []),
        (thing("Namespace"), "istio-injection=true", [], ["warning bad-well-known-value"]),
        (
            thing("Namespace", labels={"istio-injection": "enabled"}),
            "istio.io/rev=a",
            [],
            ["warning active-label"],
        ),
        (
            thing("Namespace", labels={"istio-injection": "enabled", "istio.io/rev": "a"}),
            "istio.io/rev-",
            [],
            [],
        ),
        (thing("Namespace", labels={"istio-injection": "enabled", "istio.io/rev": "a"}), "k=v", [], []),
        (thing("Service"), "service.kubernetes.io/service-proxy-name=x", [], ["disruptive active-label"]),
        (thing("Secret"), "service.kubernetes.io/service-proxy-name=x", [], []),
        (thing("Secret"), "cleanup.kyverno.io/ttl=2h", [], ["disruptive active-label"]),
        (thing("Secret"), "cleanup.kyverno.io/ttl=soon", [], ["warning bad-well-known-value"]),
        (
            thing("Secret"),
            "app.kubernetes.io/instance=x",
            [thing("Application.argoproj.io")],
            ["warning active-label"],
        ),
        (thing("Secret"), "app.kubernetes.io/instance=y", [thing("Application.argoproj.io")], []),
        (
            thing("Secret", name="sh.helm.release.v1.a.v1", labels={"owner": "helm"}),
            "owner-",
            [],
            ["warning active-label"],
        ),
        (thing("Secret", labels={"owner": "helm"}), "owner-", [], []),
        (
            thing("Pod", READY, labels={NAME: "x"}, owner="StatefulSet/db"),
            f"{NAME}-",
            [thing("Service", f"spec: {{selector: {{{NAME}: x}}}}")],
            ["warning owned-label"],
        ),
    ],
)
def test_an_edit_to_an_objects_own_labels(target, words, others, expected):
    assert said(target, words, *others) == expected


@pytest.mark.parametrize(
    ("spec", "level", "warns"),
    [
        ("containers: [{}]", "restricted", True),
        ("containers: [{}]", "baseline", False),
        ("containers: [{}], hostNetwork: true", "baseline", True),
        (
            "containers: [{securityContext: {allowPrivilegeEscalation: false, capabilities: {drop: [ALL]}}}],"
            " securityContext: {runAsNonRoot: true, seccompProfile: {type: RuntimeDefault}}",
            "restricted",
            False,
        ),
    ],
)
def test_a_stricter_level_over_a_cron_job_with_no_pod(spec, level, warns):
    found = said(
        thing("Namespace", name="n"),
        f"pod-security.kubernetes.io/enforce={level}",
        thing("CronJob.batch", CRON % spec),
    )
    assert ("warning pod-security" in found) == warns


@pytest.mark.parametrize(("version", "warns"), [("latest", True), ("v1.33", False)])
def test_a_newer_version_of_the_same_level(version, warns):
    enforce = "pod-security.kubernetes.io/enforce"
    found = said(
        thing("Namespace", name="n", labels={enforce: "baseline", f"{enforce}-version": "v1.30"}),
        f"{enforce}-version={version}",
        thing("CronJob.batch", CRON % "containers: [{livenessProbe: {tcpSocket: {host: h}}}]"),
    )
    assert ("warning pod-security" in found) == warns


@pytest.mark.parametrize(("port", "text"), [("http", "0 ready pods -> 1"), ("other", "starts selecting")])
def test_a_pod_without_the_named_port_is_no_endpoint(port, text):
    pod = thing("Pod", f"{READY}, spec: {{containers: [{{ports: [{{name: {port}}}]}}]}}")
    [finding] = findings(
        pod, "k=v", thing("Service", "spec: {selector: {k: v}, ports: [{targetPort: http}]}")
    )
    assert text in finding.message


@pytest.mark.parametrize(
    ("kind", "spec", "pod", "owner", "words", "expected"),
    [
        (
            "Deployment",
            "strategy: {type: Recreate}",
            "x-a-b",
            "ReplicaSet/x-a",
            "new=1",
            ["disruptive service-endpoints"],
        ),
        ("Deployment", "strategy: {type: RollingUpdate}", "x-a-b", "ReplicaSet/x-a", "new=1", []),
        (
            "StatefulSet",
            "ordinals: {start: 5}, updateStrategy: {rollingUpdate: {partition: 1}}",
            "x-5",
            "StatefulSet/x",
            "app-",
            ["warning service-endpoints"],
        ),
        (
            "StatefulSet",
            "ordinals: {start: 5}, updateStrategy: {rollingUpdate: {partition: 1}}",
            "x-6",
            "StatefulSet/x",
            "app-",
            ["disruptive service-endpoints"],
        ),
    ],
)
def test_a_rollout(kind, spec, pod, owner, words, expected):
    workload = thing(
        f"{kind}.apps",
        f"spec: {{{spec}, selector: {{matchLabels: {{k: v}}}}, template: {{metadata: {{labels: {{k: v,"
        f" app: web}}}}}}}}",
    )
    present = thing("Pod", READY, pod, labels=K | {"app": "web"}, owner=owner)
    assert said(workload, words, present, SERVICE, field=TEMPLATE_LABELS) == expected


def test_cluster_api_passes_a_removal_on_to_present_nodes():
    role = "node-role.kubernetes.io/gpu"
    deployment = thing(
        f"MachineDeployment.{CAPI}",
        f"spec: {{selector: {{matchLabels: {{k: v}}}}, template: {{metadata: {{labels: {{k: v,"
        f" {role}: ''}}}}}}}}",
    )
    machine = thing(f"Machine.{CAPI}", "status: {nodeRef: {name: x}}", labels=K)
    others = [
        thing("Node", labels={role: ""}),
        thing("Pod", f"spec: {{nodeName: x, nodeSelector: {{{role}: ''}}}}"),
    ]
    assert said(deployment, f"{role}-", machine, *others, field=TEMPLATE_LABELS) == [
        "warning pod-placement",
        "warning machine-labels",
    ]
    assert said(deployment, f"{role}-", *others, field=TEMPLATE_LABELS) == []
