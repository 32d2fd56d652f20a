"""The corners of the add-ons' selectors and special labels, in manifests that `--in-place` edits."""

import pytest
import yaml

from tests.support import objects
from tests.support.in_process import run


def thing(type_, rest="", name="x", namespace="ns", labels=None):
    return objects.thing(type_, rest, name, namespace, labels)


PAY, SELECTS = {"team": "pay"}, "{matchLabels: {team: pay}}"
POD = thing("Pod", name="target", labels=PAY)
ARGO_SECRET = thing("Secret", name="target", labels={"argocd.argoproj.io/secret-type": "cluster"})
HELM_SECRET = thing("Secret", name="sh.helm.release.v1.a.v1", labels={"name": "a", "status": "deployed"})
FLUX = "kustomize.toolkit.fluxcd.io"


def target(type_, labels=PAY, namespace="ns"):
    return thing(type_, name="target", namespace=namespace, labels=labels)


def kyverno(match, exclude="{}", synchronize=False):
    rule = f"{{match: {{any: [{match}]}}, exclude: {exclude}, generate: {{synchronize: {synchronize}}}}}"
    return thing("ClusterPolicy.kyverno.io", f"spec: {{rules: [{rule}]}}", namespace=None)


def resources(more):
    return f"{{resources: {{selector: {SELECTS}, {more}}}}}"


def gatekeeper(more):
    spec = f"spec: {{match: {{labelSelector: {SELECTS}, {more}}}}}"
    return thing("K8sRule.constraints.gatekeeper.sh", spec, namespace=None)


def cilium(*peers):
    rules = yaml.safe_dump(
        [{"fromEndpoints": [{"matchLabels": peer} for peer in peers]}], default_flow_style=True
    )
    return thing("CiliumNetworkPolicy.cilium.io", f"spec: {{ingress: {rules}}}", namespace="home")


def velero(filters):
    return thing("Schedule.velero.io", f"spec: {{template: {{labelSelector: {SELECTS}, {filters}}}}}")


def injector(key, value):
    webhook = (
        f"{{name: rev.sidecar-injector.istio.io, namespaceSelector: {{matchLabels: {{{key}: {value}}}}}}}"
    )
    return thing("MutatingWebhookConfiguration.admissionregistration.k8s.io", f"webhooks: [{webhook}]")


@pytest.fixture
def edit(tmp_path):
    """Edits the first object alone or, with `--for`, all of them. Returns what the dry run reports."""

    def edit(words, first, *others):
        (path := tmp_path / "all.yaml").write_text(yaml.safe_dump_all([first, *others]))
        only = "" if "--for" in words else first["kind"] + "." + first["apiVersion"].rpartition("/")[0]
        return run(f"--in-place --dry-run --overwrite -f {path} {only.rstrip('.')} {words}")

    return edit


def said(ran):
    return " ".join(f"{found['severity']}:{found['code']}" for found in ran.report["findings"])


BREAKS, SELECTS_LESS, ADMISSION = (
    "disruptive:selector-match",
    "warning:selector-match",
    "warning:admission-scope",
)
NAMESPACE_KEY, NAMESPACE_LABEL = "k8s:io.kubernetes.pod.namespace", "io.cilium.k8s.namespace.labels.team"
NODE_AFFINITY = (
    "{nodeAffinity: {requiredDuringSchedulingIgnoredDuringExecution:"
    " {nodeSelectorTerms: [{matchExpressions: [{key: team, operator: Exists}]}]}}}"
)
CASES = {
    "a cluster leaves a generator of all clusters": (
        "argocd.argoproj.io/secret-type-",
        [ARGO_SECRET, thing("ApplicationSet.argoproj.io", "spec: {generators: [{clusters: {}}]}")],
        f"{BREAKS} warning:active-label",
    ),
    "a generator's own selector is about parameters": (
        "team-",
        [POD, thing("ApplicationSet.argoproj.io", f"spec: {{generators: [{{selector: {SELECTS}}}]}}")],
        "",
    ),
    "kyverno, other namespaces": ("team-", [POD, kyverno(resources("namespaces: [m*]"), "{}", True)], ""),
    "kyverno, its namespace": ("team-", [POD, kyverno(resources("namespaces: [n*]"), "{}", True)], BREAKS),
    "kyverno, other names": ("team-", [POD, kyverno(resources("names: [web-*]"))], ""),
    **{
        f"kyverno, {kind}": ("team-", [POD, kyverno(resources(f"kinds: ['{kind}']"))], ADMISSION * is_pod)
        for is_pod, kinds in (
            (True, "Pod/exec v1/Pod Pod.status * */* P?d"),
            (False, "Node/proxy x.io/v1/Pod"),
        )
        for kind in kinds.split()
    },
    "kyverno, another entry still matches": (
        "team-",
        [POD, kyverno(resources("kinds: [Pod]") + ", {resources: {kinds: [Pod]}}", "{}", True)],
        "",
    ),
    **{
        f"kyverno, a {kind} enters an exclude": (
            "team=pay",
            [target(kind, {}), kyverno("{resources: {kinds: [Namespace]}}", resources("a: b"), True)],
            BREAKS * (kind == "Namespace"),
        )
        for kind in ("Namespace", "ConfigMap")
    },
    "gatekeeper, an excluded namespace": ("team-", [POD, gatekeeper("excludedNamespaces: [ns]")], ""),
    "gatekeeper, a namespace pattern": ("team-", [POD, gatekeeper("namespaces: ['n*']")], ADMISSION),
    "gatekeeper, another group": (
        "team-",
        [POD, gatekeeper("kinds: [{apiGroups: [x.io], kinds: [Pod]}]")],
        "",
    ),
    "metallb, a Service elsewhere": (
        "team-",
        [
            target("Service"),
            thing("L2Advertisement.metallb.io", f"spec: {{serviceSelectors: [{SELECTS}]}}", "x", "m"),
        ],
        SELECTS_LESS,
    ),
    "metallb, a pool that is also named": (
        "team-",
        [
            target("IPAddressPool.metallb.io"),
            thing(
                "BGPAdvertisement.metallb.io",
                f"spec: {{ipAddressPools: [target], ipAddressPoolSelectors: [{SELECTS}]}}",
            ),
        ],
        "",
    ),
    "cilium, a peer's own namespace": (
        "team=ops",
        [POD, cilium({NAMESPACE_KEY: "m", "team": "pay"}, {NAMESPACE_KEY: "ns", "team": "ops"})],
        "warning:network-policy",
    ),
    "cilium, another peer's namespace": (
        "team-",
        [POD, cilium({NAMESPACE_KEY: "m", "team": "pay"}, {NAMESPACE_KEY: "ns", "app": "db"})],
        "",
    ),
    "cilium, a namespace's label beside a local peer": (
        "team-",
        [target("Namespace"), cilium({NAMESPACE_LABEL: "pay"}, {"app": "db"})],
        "warning:network-policy",
    ),
    **{
        f"karpenter, 5 becomes {value} under {operator}": (
            f"generation={value}",
            [
                target("NodeClaim.karpenter.sh", {"karpenter.sh/nodepool": "x", "generation": "5"}),
                thing(
                    "NodePool.karpenter.sh",
                    "spec: {template: {spec: {requirements:"
                    f" [{{key: generation, operator: {operator}, values: ['5']}}]}}}}}}",
                ),
            ],
            expected,
        )
        for operator, value, expected in (
            ("Gte", 4, BREAKS),
            ("Gte", 6, ""),
            ("Lte", 6, BREAKS),
            ("Lte", 4, ""),
        )
    },
    **{
        f"velero, {filters}": ("team-", [target("PersistentVolumeClaim"), velero(filters)], expected)
        for filters, expected in (
            ("includedResources: [pvc]", SELECTS_LESS),
            ("includedResources: [pv]", ""),
            ("excludedNamespaceScopedResources: [pvc]", ""),
        )
    },
    "calico, a global policy and a node": (
        "team-",
        [
            target("Node"),
            thing("GlobalNetworkPolicy.projectcalico.org", "spec: {selector: has(team)}", namespace=None),
        ],
        "note:not-checked",
    ),
    **{
        f"an unknown kind's {field} and {type_}": (
            "team-",
            [
                target(type_, namespace=namespace),
                thing("Board.charts.example.com", f"spec: {{{field}: {SELECTS}}}"),
            ],
            expected,
        )
        for field, type_, namespace, expected in (
            ("instanceSelector", "Server.charts.example.com", "elsewhere", SELECTS_LESS),
            ("instanceSelector", "Pod", "elsewhere", ""),
            ("selector", "Server.charts.example.com", "ns", "note:selector-match"),
            ("sourceNamespaceSelector", "Namespace", None, SELECTS_LESS),
            ("serviceMonitorSelector", "ServiceMonitor.monitoring.coreos.com", "elsewhere", SELECTS_LESS),
            ("serviceMonitorSelector", "Service", "ns", ""),
            ("roleSelector", "Role.rbac.authorization.k8s.io", "ns", SELECTS_LESS),
        )
    },
    **{
        f"an unknown kind that looks in {names}": (
            "team-",
            [
                POD,
                thing(
                    "Scrape.example.com",
                    f"spec: {{podSelector: {SELECTS}, namespaceSelector: {names}}}",
                    "x",
                    "m",
                ),
            ],
            expected,
        )
        for names, expected in (
            ("{matchNames: [ns]}", SELECTS_LESS),
            ("{matchNames: [o]}", ""),
            ("{any: true}", SELECTS_LESS),
        )
    },
    "a node affinity outside an affinity": (
        "team-",
        [target("Node"), thing("Store.example.com", f"spec: {{placement: {{all: {NODE_AFFINITY}}}}}")],
        "warning:pod-placement",
    ),
    **{
        f"a roleSelector beside a Role of its own, and {first}": (
            "team-",
            [
                target(first),
                target(second),
                thing("Grant.iam.example.com", f"spec: {{roleSelector: {SELECTS}}}"),
            ],
            expected,
        )
        for first, second, expected in (
            ("Role.iam.example.com", "Role.rbac.authorization.k8s.io", SELECTS_LESS),
            ("Role.rbac.authorization.k8s.io", "Role.iam.example.com", ""),
        )
    },
    **{
        f"a rename of {parts} under a selector of no known kind": (
            f"--for {parts} --rename team=owner",
            [target("Service"), thing("Scrape.example.com", f"spec: {{selector: {SELECTS}}}")],
            expected,
        )
        for parts, expected in (
            ("self", "warning:selection-changed note:selector-match"),
            ("selectors", "warning:selection-changed note:not-checked"),
            ("self,selectors", "note:not-checked"),
        )
    },
    **{
        f"a ttl of {value}": (f"cleanup.kyverno.io/ttl={value}", [POD], "disruptive:active-label")
        for value in ("2days", "30min", "1hr", "0", "1.5h", "2H", "2026-01-31")
    },
    **{
        f"a ttl of {value}": (f"cleanup.kyverno.io/ttl={value}", [POD], "warning:bad-well-known-value")
        for value in ("soon", "2", "3months")
    },
    **{
        f"{key} goes from a {type_}": (f"{key}-", [target(type_, {key: value})], "warning:active-label")
        for type_, key, value in (
            ("ConfigMap", "grafana_dashboard", "1"),
            ("ConfigMap", f"{FLUX}/prune", "disabled"),
            ("Service", f"{FLUX}/reconcile", "disabled"),
            ("Namespace", "openshift.io/cluster-monitoring", "true"),
            ("Service", "istio.io/use-waypoint", "w"),
            ("Node", "k8s.ovn.org/egress-assignable", ""),
        )
    },
    **{
        f"{key} goes from a release": (f"{key}-", [HELM_SECRET], "warning:active-label")
        for key in ("name", "status")
    },
    "name goes from another Secret": ("name-", [target("Secret", {"name": "a"})], ""),
    **{
        f"part-of goes from {name}": (
            "app.kubernetes.io/part-of-",
            [thing("ConfigMap", name=name, labels={"app.kubernetes.io/part-of": "argocd"})],
            expected,
        )
        for name, expected in (("argocd-cm", "warning:active-label"), ("notes", ""))
    },
}


@pytest.mark.parametrize(("words", "bodies", "expected"), CASES.values(), ids=CASES)
def test_what_an_edit_means_to_an_add_on(edit, words, bodies, expected):
    assert said(edit(words, *bodies)) == expected


def test_a_generators_own_selector_is_not_renamed(edit):
    application_set = thing("ApplicationSet.argoproj.io", f"spec: {{generators: [{{selector: {SELECTS}}}]}}")
    assert edit("--for selectors --rename team=owner", application_set).results == ["not found"]


@pytest.mark.parametrize(
    ("injectors", "words"),
    [
        ([], "new pods get a sidecar"),
        ([injector("istio-injection", "enabled")], "new pods get a sidecar"),
        ([injector("istio.io/rev", "canary")], "no injector matches"),
    ],
)
def test_a_sidecar_is_promised_only_if_an_injector_matches(edit, injectors, words):
    findings = edit("istio-injection=enabled", target("Namespace"), *injectors).report["findings"]
    [message] = (found["message"] for found in findings if found["code"] == "active-label")
    assert words in message


def definition(spec_schema):
    versions = yaml.safe_dump(
        [{"schema": {"openAPIV3Schema": {"properties": {"spec": spec_schema}}}}], default_flow_style=True
    )
    spec = f"spec: {{group: example.com, names: {{kind: Held}}, versions: {versions}}}"
    return thing("CustomResourceDefinition.apiextensions.k8s.io", spec, "helds.example.com")


def holds(rule):
    return {"x-kubernetes-validations": [{"rule": rule}]}


@pytest.mark.parametrize(
    ("type_", "field", "schema", "is_immutable"),
    [
        ("Rollout.argoproj.io", "selector", {}, True),
        ("MachineSet.machine.openshift.io", "selector", {}, True),
        ("MachineSet.cluster.x-k8s.io", "selector", {}, False),
        ("ClusterResourceSet.addons.cluster.x-k8s.io", "clusterSelector", {}, True),
        ("Held.example.com", "podSelector", {"properties": {"podSelector": holds("self == oldSelf")}}, True),
        ("Held.example.com", "podSelector", holds("oldSelf==self"), True),
        ("Held.example.com", "podSelector", holds("self.podSelector == oldSelf.podSelector"), True),
        ("Held.example.com", "podSelector", holds("self.size == oldSelf.size"), False),
        ("Held.example.com", "podSelector", holds("self == oldSelf || self.open"), False),
    ],
)
def test_a_selector_that_its_server_holds_is_immutable(edit, type_, field, schema, is_immutable):
    expression = "{matchExpressions: [{key: team, operator: DoesNotExist}]}"
    ran = edit(
        "--for selectors --rename team=owner",
        thing(type_, f"spec: {{{field}: {expression}}}"),
        definition(schema),
    )
    assert ("immutable-selector" in ran.disruptive) == is_immutable
