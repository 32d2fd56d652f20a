"""`--uses` and its mentions, in files and on a store in memory."""

import pytest
import yaml

from kubectl_safelabel.core.selection.object_cache import ListRequest
from tests.support import manifests
from tests.support.bodies import body, configmap, ready_pod, service
from tests.support.in_process import run
from tests.support.objects import thing

PAY = {"team": "pay"}
MONITOR, POLICY = "ServiceMonitor.monitoring.coreos.com", "ClusterPolicy.kyverno.io"
RELABELING = "spec: {endpoints: [{relabelings: [{sourceLabels: [%s]}]}]}"
PATTERN = "spec: {rules: [{validate: {pattern: {metadata: {labels: {%s}}}}}]}"


def container(fields):
    return f"spec: {{containers: [{{name: c, {fields}}}]}}"


def annotated(annotations):
    return f"metadata: {{name: x, annotations: {annotations}}}"


def uses(tmp_path, query, *bodies, output="report"):
    (tmp_path / "all.yaml").write_text(manifests.as_yaml(*bodies))
    return run(f"--uses '{query}' -f {tmp_path}", output)


def places(ran):
    return [(own["file"].rpartition("/")[2], own["line"]) for own in ran.report["mentions"]]


@pytest.mark.parametrize(
    ("type_", "rest", "field"),
    [
        ("Scrape.example.com", "spec: {podTargetLabels: [team]}", "spec.podTargetLabels[0]"),
        (MONITOR, RELABELING % "__meta_kubernetes_pod_label_team", "sourceLabels[0]"),
        ("EnvoyFilter.networking.istio.io", "spec: {workloadSelector: {labels: {team: pay}}}", "labels.team"),
        (
            "Kustomization.kustomize.toolkit.fluxcd.io",
            "spec: {target: {labelSelector: team=pay}}",
            "Selector",
        ),
        ("Namespace", annotated("{openshift.io/node-selector: team=pay}"), "node-selector"),
        (POLICY, PATTERN % "team: '?*'", "labels.team"),
        (POLICY, PATTERN % "'=(team)': pay", "labels.=(team)"),
        ("K8sRule.constraints.gatekeeper.sh", "spec: {parameters: {labels: [{key: team}]}}", "labels[0].key"),
        (
            "ValidatingAdmissionPolicy.admissionregistration.k8s.io",
            """spec: {validations: [{expression: "'team' in object.metadata.labels"}]}""",
            "expression",
        ),
        ("ConfigMap", """data: {rule: 'input.metadata["labels"]["team"]'}""", "data.rule"),
        ("Pod", container("args: [get, pods, -l, team=pay]"), "args[3]"),
        ("Pod", container("args: ['--metric-labels-allowlist=pods=[app,team]']"), "args[0]"),
        ("Pod", container("env: [{name: LABEL_SELECTOR, value: team=pay}]"), "env[0].value"),
    ],
)
def test_a_reader_that_is_no_selector_is_a_mention(tmp_path, type_, rest, field):
    report = uses(tmp_path, "team", thing(type_, rest, namespace="ns")).report
    [mention] = report["mentions"]
    assert mention["field"].endswith(field)
    assert report["uses"] == []


@pytest.mark.parametrize(
    ("type_", "rest"),
    [
        ("Pod", container("args: [--team, team], env: [{name: OWNER, value: team}]")),
        ("Pod", "spec: {tolerations: [{key: team}]}"),
        ("ConfigMap", "data: {team: pay, readme: Ask the team about labels.}"),
        ("ConfigMap", annotated("{kubectl.kubernetes.io/last-applied-configuration: 'selector: team=pay'}")),
        ("Secret", "stringData: {script: kubectl get pods -l team=pay}"),
        ("Widget.example.com", "spec: {podLabels: {team: pay}}, status: {selector: team=pay}"),
        ("Widget.example.com", "spec: {objects: [{kind: Secret, stringData: {a: 'selector: team=pay'}}]}"),
        (MONITOR, RELABELING % "team"),
    ],
)
def test_the_same_word_is_no_mention(tmp_path, type_, rest):
    ran = uses(tmp_path, "team", thing(type_, rest, namespace="ns", labels=PAY), output=None)
    assert (ran.code, ran.out, ran.err.splitlines()[-1]) == (0, "", "Nothing reads this key")


@pytest.mark.parametrize(
    ("query", "count"), [("x.io/team", 2), ("x.io/*", 2), ("x.io/team=ops", 1), ("x.io/tier", 0), ("team", 0)]
)
def test_a_query_narrows_the_mentions(tmp_path, query, count):
    monitor = thing(MONITOR, RELABELING % "__meta_kubernetes_pod_label_x_io_team", namespace="ns")
    policy = thing(POLICY, PATTERN % "x.io/team: pay", namespace=None)
    assert len(uses(tmp_path, query, monitor, policy).report["mentions"]) == count


def test_mentions_follow_the_selectors_and_repeat_none(tmp_path):
    monitor = thing("Scrape.example.com", "spec: {podTargetLabels: [team]}", namespace="ns")
    _, selector, mention = uses(
        tmp_path, "team", monitor, manifests.service(PAY), output=None
    ).out.splitlines()
    assert ("team=pay" in selector, "<mention>" in mention) == (True, True)


def test_the_line_is_found_in_a_block_a_template_and_a_generator_but_in_no_secret(tmp_path):
    script = "#!/bin/sh\nkubectl get pods -l team=pay\n"
    generators = {
        "configMapGenerator": [{"name": "a", "files": ["public.sh"]}],
        "secretGenerator": [{"name": "b", "files": ["private.sh"], "literals": ["selector=team=pay"]}],
    }
    files = {
        "public.sh": script,
        "private.sh": script,
        "kustomization.yaml": yaml.safe_dump(generators),
        "map.yaml": "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: c}\ndata:\n"
        "  a: |\n    b\n    labels.team\n",
        "template.yaml": "{{ if .a }}\nkind: Secret\ndata:\n"
        "  a: labels.team\ntype: {{ .labels.team }}\n{{ end }}\n",
    }
    for name, text in files.items():
        (tmp_path / name).write_text(text)
    found = places(run(f"--uses team -f {tmp_path}"))
    assert sorted(found) == [("map.yaml", 7), ("public.sh", 2), ("template.yaml", 5)]


def test_a_key_that_acts_alone_is_not_called_unread(store):
    ran = run("--uses istio-injection", None)
    assert "on an object of kind Namespace" in ran.err
    assert ran.err.endswith("No selector reads this key\n")


def test_a_namespace_that_does_not_exist_proves_nothing(store, monkeypatch):
    def fill(cache):
        cache.fill_with([body("Namespace", "shop")])
        cache.lists[ListRequest.of_namespace("shpo")] = []

    monkeypatch.setattr(store, "fill", fill)
    ran = run("--uses team -n shpo", None)
    assert "there is no namespace shpo" in ran.err
    assert "Nothing reads" not in ran.err


def test_a_list_that_is_refused_everywhere_is_read_in_the_own_namespace(store, monkeypatch):
    def fill(cache):
        cache.fill_with([service("web", PAY)])
        cache.lists = {ListRequest.of("Service", "shop"): [service("web", PAY)]}
        cache.unread[ListRequest("Service")] = "you may not list them"

    monkeypatch.setattr(store, "fill", fill)
    report = run("--uses team").report
    assert [use["object"]["name"] for use in report["uses"]] == ["web"]
    [note] = report["findings"]
    assert note["message"].endswith("so the search was in namespace shop")


def test_an_expression_that_cannot_be_evaluated_is_listed_with_a_note(store):
    store.add(body("NetworkPolicy.projectcalico.org", "p", spec={"selector": "team == 'pay'"}))
    ran = run("--uses team")
    assert (len(ran.report["uses"]), ran.report["mentions"], ran.codes) == (1, [], ["not-checked"])


@pytest.mark.parametrize(("words", "code", "kept"), [("", 4, PAY), ("--allow left-behind", 0, {})])
def test_a_migration_keeps_the_old_key_where_a_mention_needs_it(store, words, code, kept):
    reader = body("EnvoyFilter.networking.istio.io", "e", spec={"workloadSelector": {"labels": PAY}})
    store.add(ready_pod("a", PAY), configmap("b", team="ops"), reader)
    ran = run(f"--migrate team=owner --yes {words}")
    assert ran.code == code
    assert store.labels("pod/a") == {"owner": "pay"} | kept
    assert store.labels("configmap/b") == {"owner": "ops"}
    assert ("envoyfilter.networking.istio.io/e in shop" in ran.out) == bool(kept)
