import pytest

from kubectl_safelabel.checks.check_findings import Origin
from kubectl_safelabel.checks.files import FileCheck
from kubectl_safelabel.core.kinds.recognition import is_object
from kubectl_safelabel.core.labels.query import Conventions
from kubectl_safelabel.manifests.parsing import documents, manifests_in

AFFINITY = (
    "affinity: {nodeAffinity: {requiredDuringSchedulingIgnoredDuringExecution: {nodeSelectorTerms: [%s]}}}"
)
EXPRESSION = "spec: {podSelector: {matchExpressions: [%s]}}"
LISTENER = "spec: {listeners: [{allowedRoutes: {namespaces: {%s}}}]}"
A_NOT_X = "matchExpressions: [{key: a, operator: NotIn, values: [x]}]"
POOLS = "machineConfigPoolSelector: {matchLabels: {a: ''}}"
API_VERSIONS = {
    "apps/v1": ("Deployment", "StatefulSet"),
    "batch/v1": ("CronJob", "Job"),
    "cluster.x-k8s.io/v1beta1": ("MachineDeployment",),
    "example.com/v1": ("Widget",),
    "gateway.networking.k8s.io/v1": ("Gateway",),
    "karpenter.sh/v1": ("NodePool",),
    "machine.openshift.io/v1beta1": ("Machine", "MachineSet"),
    "machineconfiguration.openshift.io/v1": ("KubeletConfig", "ContainerRuntimeConfig"),
    "networking.k8s.io/v1": ("NetworkPolicy", "IngressClass"),
    "coordination.k8s.io/v1": ("Lease",),
    "rbac.authorization.k8s.io/v1": ("ClusterRole",),
}


def manifest(kind, rest):
    api_version = next((version for version, kinds in API_VERSIONS.items() if kind in kinds), "v1")
    return f"apiVersion: {api_version}\nkind: {kind}\n{rest}\n"


def check(text):
    file_check = FileCheck(Origin(), Conventions())
    for document in documents(text, "f"):
        file_check.add(document, [own for own in manifests_in(document) if is_object(own.body)])
    return list(file_check.findings())


@pytest.mark.parametrize(
    ("kind", "marked", "code"),
    [
        ("Pod", "metadata: {labels: {a: ^b/c}}", "invalid-value"),
        ("Pod", "metadata: {labels: {^A.com/b: c}}", "invalid-key"),
        ("Pod", "metadata: {labels: {a: ^18072e8}}", "not-a-string"),
        ("Pod", "metadata: {labels: {a: ^n}}", "not-a-string"),
        ("Pod", "metadata: {labels: {a: ^~}}", "no-value"),
        ("Pod", "metadata: {labels: {^on: a}}", "not-a-string"),
        ("Pod", "metadata: {labels: {^1.10: a}}", "not-a-string"),
        ("Pod", "metadata: {labels: {a: b, ^a: c}}", "duplicate-key"),
        ("Pod", "metadata: {labels: {a: b}, ^labels: {c: d}}", "duplicate-key"),
        ("Pod", "metadata: {labels: ^[a=b]}", "wrong-shape"),
        ("Pod", "x: &x {a: ^1}\nmetadata: {labels: {<<: *x}}", "not-a-string"),
        ("Pod", "metadata: {name: ^My_pod}", "invalid-name"),
        ("Pod", "metadata: {name: ^123}", "not-a-string"),
        ("Pod", "metadata: {name: a, namespace: ^a.b}", "invalid-name"),
        ("Pod", "spec: {nodeSelector: {gpu: ^true}}", "not-a-string"),
        (
            "Pod",
            "spec: {%s}" % (AFFINITY % "{matchExpressions: [{key: a, operator: Gt, values: [^4]}]}"),
            "not-a-string",
        ),
        ("Pod", "spec: {%s}" % (AFFINITY % "{^matchLabels: {a: b}}"), "bad-selector"),
        ("Service", "metadata: {name: ^a.b}", "invalid-name"),
        ("Service", "metadata: {name: ^1web}", "invalid-name"),
        ("Lease", "metadata: {name: ^Bad_Name}", "invalid-name"),
        ("IngressClass", "metadata: {name: ^Bad_Name}", "invalid-name"),
        ("Job", f"metadata: {{name: ^{'a' * 64}}}", "invalid-name"),
        ("StatefulSet", f"metadata: {{name: ^{'a' * 53}}}", "invalid-name"),
        ("Pod", "metadata:\n  labels:\n  ^team: pay\n  name: a", "misplaced-labels"),
        ("Widget", "metadata:\n  labels:\n    a: b\n  ^team: pay", "misplaced-labels"),
        ("Pod", "spec:\n  nodeSelector:\n  ^disk: ssd", "misplaced-labels"),
        ("Deployment", "spec: {^nodeSelector: {a: b}}", "misplaced-labels"),
        ("Deployment", "spec: {template: {^labels: {a: b}}}", "misplaced-labels"),
        ("Secret", "^labels: {a: b}", "misplaced-labels"),
        ("Secret", "metadata: {name: a, ^team: pay}", "misplaced-labels"),
        ("Secret", "metadata: {^team: pay, labels: {a: b}}", "misplaced-labels"),
        ("Widget", "metadata: {^app.kubernetes.io/name: web}", "misplaced-labels"),
        ("Job", "spec: {template: {metadata: {^app: web}}}", "misplaced-labels"),
        ("StatefulSet", "spec: {volumeClaimTemplates: [{metadata: {^app: web}}]}", "misplaced-labels"),
        ("Service", "spec: {^selectors: {a: b}}", "misplaced-labels"),
        ("Service", "spec: {ports: [{port: 80, ^selector: {a: b}}]}", "misplaced-labels"),
        ("Pod", "spec: {^nodeselector: {a: b}}", "misplaced-labels"),
        ("NetworkPolicy", "spec: {^podSelectors: {matchLabels: {a: b}}}", "misplaced-labels"),
        ("Gateway", LISTENER % "from: ^Selector", "bad-selector"),
        ("Gateway", "spec: {allowedListeners: {namespaces: {from: ^Selector}}}", "bad-selector"),
        ("Namespace", "metadata: {labels: {istio-injection: ^'true'}}", "bad-well-known-value"),
        (
            "Namespace",
            "metadata: {labels: {pod-security.kubernetes.io/enforce: ^restrcted}}",
            "bad-well-known-value",
        ),
        (
            "Namespace",
            "metadata: {labels: {pod-security.kubernetes.io/warn-version: ^v1.30.0}}",
            "bad-well-known-value",
        ),
        ("Service", "spec: {selector: {^matchLabels: {a: b}}}", "not-a-string"),
        ("NetworkPolicy", "spec: {podSelector: {^app: web}}", "bad-selector"),
        ("NetworkPolicy", EXPRESSION % "{key: a, operator: ^in, values: [b]}", "bad-selector"),
        ("NetworkPolicy", EXPRESSION % "{key: a, operator: ^In}", "bad-selector"),
        ("NetworkPolicy", EXPRESSION % "^{key: a}", "bad-selector"),
        (
            "NetworkPolicy",
            "spec: {egress: [{to: [{namespaceSelector: {matchLabels: {a: ^1}}}]}]}",
            "not-a-string",
        ),
        (
            "Deployment",
            "spec: {^selector: {matchLabels: {a: b}}, template: {metadata: {labels: {a: c}}}}",
            "selector-mismatch",
        ),
        ("MachineSet", "spec: {^selector: {matchLabels: {a: b}}, template: {spec: {}}}", "selector-mismatch"),
        ("StatefulSet", "spec: {volumeClaimTemplates: [{metadata: {labels: {a: ^b c}}}]}", "invalid-value"),
        ("CronJob", "spec: {jobTemplate: {metadata: {labels: {a: ^1}}}}", "not-a-string"),
        ("CronJob", "spec: {jobTemplate: {spec: {template: {metadata: {labels: {a: ^1}}}}}}", "not-a-string"),
        ("Machine", "spec: {metadata: {labels: {a: ^b/c}}}", "invalid-value"),
        ("MachineDeployment", "spec: {template: {metadata: {labels: {a: ^b/c}}}}", "invalid-value"),
        ("NodePool", "spec: {template: {metadata: {labels: {a: ^b/c}}}}", "invalid-value"),
        ("Widget", "metadata: {labels: {a: ^b/c}}", "invalid-value"),
        ("List", "items: [{apiVersion: v1, kind: Pod, metadata: {labels: {a: ^1}}}]", "not-a-string"),
        ("KubeletConfig", f"^spec: {{{POOLS}}}", "missing-config"),
        ("KubeletConfig", f"spec: {{{POOLS}, ^kubeletConfig: null, maxPods: 1}}", "empty-config"),
        ("KubeletConfig", f"spec: {{{POOLS}}}\n^kubeletConfig: {{maxPods: 1}}", "misplaced-config"),
        ("KubeletConfig", f"spec: {{{POOLS}, ^kubeletconfig: {{maxPods: 1}}}}", "misplaced-config"),
        ("KubeletConfig", "^spec: {kubeletConfig: {maxPods: 1}}", "missing-pool-selector"),
        (
            "KubeletConfig",
            "spec: {logLevel: 4, ^machineConfigPoolSelector: {matchLabels: {}}}",
            "empty-pool-selector",
        ),
        ("KubeletConfig", "spec: {logLevel: 4, machineConfigPoolSelector: {^a: b}}", "bad-selector"),
        ("KubeletConfig", "spec: {logLevel: 4, machineConfigPoolSelector: ^worker}", "wrong-shape"),
        ("ContainerRuntimeConfig", f"^spec: {{{POOLS}}}", "missing-config"),
    ],
)
def test_each_fault_is_one_error_at_the_mark(kind, marked, code):
    lines = manifest(kind, marked).partition("^")[0].split("\n")
    findings = check(manifest(kind, marked.replace("^", "")))
    place = f"f:{len(lines)}:{len(lines[-1]) + 1}"
    assert [(f.severity.value, f.code, str(f.place)) for f in findings] == [("error", code, place)]
    assert findings[0].suggestion


@pytest.mark.parametrize(
    ("kind", "rest", "code"),
    [
        ("Widget", "spec: {selector: {matchLabels: {a: b/c}}}", "invalid-value"),
        ("Widget", "spec: {pods: [{metadata: {labels: {a: 1}}}]}", "not-a-string"),
        ("Pod", "metadata: {name: REPLACE_ME}", "invalid-name"),
        ("Namespace", "metadata: {labels: {istio-injection: enabled, istio.io/rev: a}}", "active-label"),
        ("NetworkPolicy", f"spec: {{podSelector: {{matchLabels: {{a: x}}, {A_NOT_X}}}}}", "bad-selector"),
        ("Widget", f"spec: {{selector: {{matchLabels: {{a: x}}, {A_NOT_X}}}}}", "bad-selector"),
        ("Pod", "spec: {nodeSelector: {a: x}, %s}" % (AFFINITY % f"{{{A_NOT_X}}}"), "bad-selector"),
        ("Pod", "metadata: {labels: {a: b, a: b}}", "duplicate-key"),
        ("Secret", "data: {a: s3cret, a: other}", "duplicate-key"),
    ],
)
def test_what_is_not_certain_is_a_warning(kind, rest, code):
    findings = check(manifest(kind, rest))
    assert [(finding.severity.value, finding.code) for finding in findings] == [("warning", code)]
    assert "s3cret" not in str(findings)


@pytest.mark.parametrize(
    ("kind", "rest"),
    [
        ("Pod", "metadata: {labels: {a: '1.10', b: 2024-01-01, c: '', d: !!str 1, 7: e}}"),
        ("Pod", "metadata: {name: '${NAME}', labels: {a: '{{ .x }}', b: $(B), c: <your team>}}"),
        ("Pod", "metadata: {labels: null}\nspec: {nodeSelector: {}, x: {on: 1}}"),
        ("Pod", "x: &x {a: b}\nmetadata: {labels: {<<: *x, a: c}}"),
        ("Pod", "metadata: {labels: null, name: a}\nspec: {nodeSelector: null, restartPolicy: Never}"),
        ("Job", f"metadata: {{name: {'a' * 64}}}\nspec: {{manualSelector: true}}"),
        ("Widget", "metadata: {name: a, title: Shop}"),
        ("Secret", "metadata: {name: a, generation: 1, namspace: b, $patch: replace}"),
        ("Secret", "metadata:\n  annotations:\n  note: a"),
        ("Service", "spec: {selector: {a: b}, sessionAffinityConfig: {clientIP: {}}}"),
        ("Gateway", LISTENER % "from: Selector, selector: {}"),
        ("Gateway", LISTENER % "from: All"),
        ("Namespace", "metadata: {labels: {istio-injection: disabled}}"),
        ("Namespace", "metadata: {labels: {istio.io/rev: a}}"),
        ("NetworkPolicy", f"spec: {{podSelector: {{matchLabels: {{a: z}}, {A_NOT_X}}}}}"),
        (
            "Pod",
            "spec: {nodeSelector: {a: x}, %s}"
            % (AFFINITY % f"{{{A_NOT_X}}}, {{matchExpressions: [{{key: b, operator: Exists}}]}}"),
        ),
        ("ClusterRole", "metadata: {name: 'system:Odd Name'}"),
        ("Job", "spec: {template: {metadata: {labels: {a: b}}}}"),
        (
            "Deployment",
            "spec: {selector: {matchLabels: {a: b}}, template: {metadata: {labels: {a: b, c: d}}}}",
        ),
        (
            "MachineDeployment",
            "spec: {selector: {matchLabels: {cluster.x-k8s.io/cluster-name: c}}, template: {}}",
        ),
        ("KubeletConfig", f"spec: {{{POOLS}, autoSizingReserved: true}}"),
        ("Widget", "metadata: {name: Any_Name}\nspec: {rules: [{labels: {a: b/c}}]}"),
        ("Widget", "spec: {matchLabels: {'k8s:app': web, team: '*'}}"),
    ],
)
def test_good_manifests_are_quiet(kind, rest):
    assert check(manifest(kind, rest)) == []


@pytest.mark.parametrize(
    ("requirements", "contradict"),
    [
        ("In x; In z", True),
        ("In x z; In z w", False),
        ("In x z; NotIn x; NotIn z", True),
        ("In x z; NotIn x", False),
        ("Exists; DoesNotExist", True),
        ("In x; DoesNotExist", True),
        ("NotIn x; DoesNotExist", False),
        ("NotIn x; Exists", False),
        ("Gt 4; Lt 5", True),
        ("Gt 4; Lt 6", False),
        ("Gt 4; NotIn 5", False),
        ("Gt 4; In 3 x", True),
        ("In x; In $X", False),
    ],
)
def test_requirements_on_one_key(requirements, contradict):
    expressions = [
        {"key": "a", "operator": operator, "values": values}
        for operator, *values in map(str.split, requirements.split(";"))
    ]
    findings = check(manifest("Pod", "spec: {%s}" % (AFFINITY % {"matchExpressions": expressions})))
    assert [(f.severity.value, f.code) for f in findings] == [("warning", "bad-selector")] * contradict


def test_json_has_positions_and_duplicates_too():
    text = '{"apiVersion": "v1", "kind": "Pod", "metadata": {"labels": {\n\t"a": "b",\n\t"a": 1.10}}}'
    assert [(f.code, str(f.place), f.suggestion) for f in check(text)] == [
        ("duplicate-key", "f:3:2", "keep one"),
        ("not-a-string", "f:3:7", 'quote it: "1.10"'),
    ]


def test_suggested_names_collide_with_nothing():
    hosts = "platform: {baremetal: {hosts: [{name: A}, {name: a_}, {name: a}, {name: a-2}, {name: a}]}}"
    assert [finding.suggestion for finding in check(hosts)] == ["try a-3", "try a-4", "try a-5"]
    objects = [("Pod", "Web"), ("Service", "Web"), ("Pod", "web")]
    text = "---\n".join(manifest(kind, f"metadata: {{name: {name}}}") for kind, name in objects)
    assert [finding.suggestion for finding in check(text)] == ["try web-2", "try web-2"]


@pytest.mark.parametrize(("name", "codes"), [("enfroce", ["near-miss"]), ("enforce", [])])
def test_a_slip_in_a_well_known_key(name, codes):
    text = manifest(
        "Namespace", f"metadata: {{name: a, labels: {{pod-security.kubernetes.io/{name}: baseline}}}}"
    )
    assert [finding.code for finding in check(text)] == codes
