"""Selectors, held against the other objects in the files."""

import json

import pytest

from kubectl_safelabel.core.labels.query import Conventions, parse_query
from kubectl_safelabel.core.objects import replaced
from kubectl_safelabel.core.options import Options
from kubectl_safelabel.core.plan.edit_rules import EditRules
from kubectl_safelabel.core.plan.targets import Targets
from kubectl_safelabel.core.report.report import Report
from kubectl_safelabel.workflows.check_files import check_files
from tests.support.in_process import run
from tests.support.objects import thing

MONITOR = "ServiceMonitor.monitoring.coreos.com"


def workload(labels, name="api", type_="Deployment.apps", selector=None, pod_spec="", **options):
    own = f"selector: {{matchLabels: {{{selector}}}}}, " if selector else ""
    template = f"metadata: {{labels: {{{labels}}}}}, spec: {{{pod_spec}}}"
    return thing(type_, f"spec: {{{own}template: {{{template}}}}}", name, **options)


def service(selector, name="api", port=80):
    return thing("Service", f"spec: {{selector: {{{selector}}}, ports: [{{targetPort: {port}}}]}}", name)


def selecting(type_, selector, name, rest="", field="selector", **options):
    return thing(type_, f"spec: {{{field}: {{matchLabels: {{{selector}}}}}, {rest}}}", name, **options)


def budget(selector, name, **options):
    return selecting("PodDisruptionBudget.policy", selector, name, **options)


def prometheus(selector, name="obs", **options):
    return selecting(
        "Prometheus.monitoring.coreos.com", selector, name, field="serviceMonitorSelector", **options
    )


def spread(labels, selector):
    constraint = f"{{topologyKey: zone, labelSelector: {{matchLabels: {{{selector}}}}}}}"
    return workload(labels, pod_spec=f"topologySpreadConstraints: [{constraint}]")


def check(tmp_path, bodies, conventions=None):
    for number, body in enumerate(bodies):
        (tmp_path / f"{number}.json").write_text(json.dumps(body))
    report = Report()
    options = Options(sees_cluster=False, rules=EditRules(on_cluster=False))
    check_files(Targets(files=(str(tmp_path),)), conventions or Conventions(), options, report)
    return report.findings


@pytest.mark.parametrize(
    ("bodies", "code", "names"),
    [
        ([service("service: api"), workload("app: api")], "selects-nothing", "deployment.apps/api"),
        ([service("app: other"), workload("app: api")], "selects-nothing", "deployment.apps/api"),
        ([service("app: chekout", "s"), workload("app: checkout")], "selects-nothing", "app=checkout"),
        (
            [thing(MONITOR, "spec: {selector: {matchLabels: {k: v}}}"), service("k: v")],
            "selects-nothing",
            "service/api",
        ),
        (
            [service("k: v"), workload("k: v"), workload("k: v", "migrate", "Job.batch")],
            "selects-job",
            "job.batch/migrate",
        ),
        ([service("k: v"), workload("k: v", "workers", "Job.batch")], None, ""),
        ([service("k: v", port="web"), workload("k: v"), workload("k: v", "certs", "Job.batch")], None, ""),
        (
            [service("app: a, env: prod", "s"), workload("app: a, env: production")],
            "selects-nothing",
            '"production"',
        ),
        (
            [
                selecting(
                    "Thing.example.com", "kubernetes.io/metadata.name: shop", "t", field="namespaceSelector"
                ),
                thing("Namespace", name="shop", labels={"app": "shop"}),
                service("", "t"),
            ],
            None,
            "",
        ),
        ([service("app: db, env: prod", "s"), workload("app: web, env: prod")], None, ""),
        ([service("app: db, primary: it", "s"), workload("app: db")], None, ""),
        (
            [selecting(MONITOR, "k: v", "api", "namespaceSelector: {matchNames: [far]}"), service("k: v")],
            None,
            "",
        ),
        (
            [budget("a: b", "one"), budget("c: d", "two"), workload("a: b, c: d")],
            "disruption-budget",
            "one and two",
        ),
        ([budget("a: b", "one"), budget("a: b", "one"), workload("a: b")], None, ""),
        ([budget("a: b", "one"), budget("a: b", "two", namespace="far"), workload("a: b")], None, ""),
        (
            [workload("a: b", selector="a: b"), workload("a: b, c: d", "canary", selector="c: d")],
            "overlapping-selectors",
            "the pods of deployment.apps/canary",
        ),
        (
            [workload("a: b", selector="a: b"), workload("a: b", type_="DaemonSet.apps", selector="a: b")],
            None,
            "",
        ),
        ([workload("a: b", selector="a: b"), workload("a: b", "migrate", "Job.batch")], None, ""),
        (
            [
                workload("a: b", selector="a: b"),
                workload("a: b", "x", "ReplicaSet.apps", owner="Deployment/api"),
            ],
            None,
            "",
        ),
        ([spread("app: login", "app: test-login")], "scheduling", "not even its own"),
        ([spread("app: login", "app: login")], None, ""),
        ([spread("app: login", "app: db"), workload("app: db", "db")], None, ""),
        ([prometheus("release: obs"), thing(MONITOR)], "monitoring", "release=obs"),
        ([prometheus("release: obs"), thing(MONITOR, namespace="far")], None, ""),
        ([prometheus("release: obs"), prometheus("", "all"), thing(MONITOR)], None, ""),
        (
            [service("a: b", "db"), thing("Endpoints", "subsets: []", "db")],
            "service-endpoints",
            "endpoints/db",
        ),
        ([service("", "db"), thing("Endpoints", "subsets: []", "db")], None, ""),
        (
            [service("a: b", "db"), thing("Endpoints", "subsets: [{addresses: [{targetRef: {}}]}]", "db")],
            None,
            "",
        ),
        ([service("app: elsewhere", "s"), workload("app: api")], None, ""),
        ([service("app: shard-1", "s"), workload("app: shard-2")], None, ""),
        ([service("app: other"), workload("app: api", namespace="far")], None, ""),
        ([service("app: api"), workload("app: old"), workload("app: api")], None, ""),
        ([service("app: api, statefulset.kubernetes.io/pod-name: api-0"), workload("app: api")], None, ""),
        ([service("app: '${APP}'"), workload("app: api")], None, ""),
    ],
)
def test_a_selector_among_other_objects(tmp_path, bodies, code, names):
    assert [(f.code, names in f.message) for f in check(tmp_path, bodies)] == ([(code, True)] if code else [])


@pytest.mark.parametrize(("kustomization", "codes"), [("namespace: shop\n", []), ("", ["invalid-name"])])
def test_kustomize_may_replace_a_namespaces_name(tmp_path, kustomization, codes):
    (tmp_path / "kustomization.yaml").write_text(f"{kustomization}resources: [0.json]\n")
    assert [finding.code for finding in check(tmp_path, [thing("Namespace", name="_")])] == codes


@pytest.mark.parametrize(
    ("required", "forbidden", "sites", "codes"),
    [
        ("team", "x.io/*", (), ["missing-label"]),
        ("team=pay", "team=ops", ("pods",), []),
        ("team=ops", "team", ("pods",), ["missing-label", "forbidden-label"]),
    ],
)
def test_required_and_forbidden_labels(tmp_path, required, forbidden, sites, codes):
    conventions = Conventions((parse_query(required),), (parse_query(forbidden),), sites)
    bodies = [workload("team: pay"), thing("Secret", labels={"team": "ops"})]
    assert [finding.code for finding in check(tmp_path, bodies, conventions)] == codes


CHART = "helm.sh/chart: web-1.4.0"


@pytest.mark.parametrize(
    ("body", "is_volatile"),
    [
        (workload(CHART, selector=CHART), True),
        (workload(f"a: b, {CHART}", selector="a: b"), False),
        (workload("chart: web", selector="chart: web"), False),
        (
            thing(
                "StatefulSet.apps", f"spec: {{volumeClaimTemplates: [{{metadata: {{labels: {{{CHART}}}}}}}]}}"
            ),
            True,
        ),
        (workload(CHART, "migrate", "Job.batch"), True),
        (workload(CHART, "migrate-3", "Job.batch"), False),
        (
            replaced(
                workload(CHART, type_="Job.batch"), "metadata.annotations", {"helm.sh/hook": "pre-upgrade"}
            ),
            False,
        ),
        (budget("app.kubernetes.io/version: v2", "web"), True),
        (selecting("NetworkPolicy.networking.k8s.io", CHART, "web", field="podSelector"), True),
        (selecting("CiliumNetworkPolicy.cilium.io", CHART, "web", field="endpointSelector"), True),
        (selecting(MONITOR, CHART, "web"), False),
    ],
)
def test_a_label_that_changes_with_each_release(tmp_path, body, is_volatile):
    assert [finding.code for finding in check(tmp_path, [body])] == ["volatile-selector"] * is_volatile


@pytest.mark.parametrize(("user", "codes"), [("namespace: shop\n", []), (None, []), ("", ["invalid-name"])])
def test_a_components_user_may_replace_a_namespaces_name(tmp_path, user, codes):
    for folder in ("a-part", "z-user"):
        (tmp_path / folder).mkdir()
    (tmp_path / "a-part/namespace.json").write_text(json.dumps(thing("Namespace", name="_")))
    (tmp_path / "a-part/kustomization.yaml").write_text("kind: Component\nresources: [namespace.json]\n")
    if user is not None:
        (tmp_path / "z-user/kustomization.yaml").write_text(f"{user}components: [../a-part]\n")
    assert run(f"--check -Rf {tmp_path}").codes == codes


@pytest.mark.parametrize("name", ["lables", "label", "Labels"])
def test_a_misspelt_labels_field(tmp_path, name):
    (finding,) = check(tmp_path, [replaced(thing("ConfigMap"), f"metadata.{name}", {"a": "b"})])
    assert (finding.code, finding.suggestion) == ("misplaced-labels", "write labels")


@pytest.mark.parametrize(
    ("words", "faulty"),
    [
        ("--require env=dev,prod", ["Service", "Secret"]),
        ("deploy,secrets --require env=dev,prod", ["Secret"]),
        ("deploy --require env=dev,prod", []),
        ("--forbid env=prod,test", ["Deployment", "Secret"]),
        ("--for selectors --forbid app", ["Deployment", "Service"]),
        ("svc --for selectors --forbid app=web", ["Service"]),
        ("--for selectors --forbid app=db --forbid env", []),
    ],
)
def test_rules_by_type_by_value_and_for_selectors(tmp_path, words, faulty):
    web = replaced(workload("app: web", selector="app: web"), "metadata.labels", {"env": "prod"})
    check(tmp_path, [web, service("app: web"), thing("Secret", labels={"env": "test"})])
    ran = run(f"--check -f {tmp_path} {words}")
    assert [finding["object"]["kind"] for finding in ran.report["findings"]] == faulty
    assert ran.code == bool(faulty)


@pytest.mark.parametrize(
    ("words", "code"), [("deploy", 2), ("--for selectors --require a", 2), ("depolyment --require a", 1)]
)
def test_rules_that_could_never_apply_are_refused(tmp_path, words, code):
    check(tmp_path, [workload("app: web")])
    assert run(f"--check -f {tmp_path} {words}").code == code


def test_an_annotation_allows_findings_on_its_own_object(tmp_path):
    allow = {"safelabel/allow": "missing-label, selects-nothing"}
    check(tmp_path, [replaced(service("app: other"), "metadata.annotations", allow), workload("app: api")])
    ran = run(f"--check -f {tmp_path} svc --require team --warnings-as-errors --fail-on missing-label")
    assert [finding["allowed"] for finding in ran.report["findings"]] == [True, True]
    assert (ran.code, ran.err) == (0, "Checked 2 objects: no faults\n")
    assert run(f"--check -f {tmp_path} --require team").code == 1


@pytest.mark.parametrize("count", [1, 99, 100, 101, 250])
@pytest.mark.parametrize("ending", ["", "a: [\n"])
def test_each_document_of_a_long_file_is_checked_once_even_before_a_syntax_error(tmp_path, count, ending):
    faulty = [
        f"apiVersion: v1\nkind: ConfigMap\nmetadata: {{name: c{n}, labels: {{a: 1}}}}\n" for n in range(count)
    ]
    (tmp_path / "all.yaml").write_text("---\n".join([*faulty, ending]))
    codes = [finding.code for finding in check(tmp_path, [])]
    assert codes == ["not-a-string"] * count + (["syntax"] if ending else [])
