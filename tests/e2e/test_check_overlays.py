"""`--check -k`, on what the real kustomize builds."""

import pytest
import yaml

POLICY = """\
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: {name: web}
spec:
  podSelector: {}
  ingress:
    - from:
        - namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: %s}}
          podSelector: {matchLabels: {app: prometheus}}
"""
EXTERNAL = """\
{apiVersion: v1, kind: Service, metadata: {name: db}, spec: {ports: [{port: 5432}]}}
---
{apiVersion: v1, kind: Endpoints, metadata: {name: db}, subsets: [{addresses: [{ip: 192.0.2.1}]}]}
"""


@pytest.mark.parametrize(
    ("manifest", "include_selectors", "codes"),
    [
        (POLICY % "monitoring", True, ["network-policy"]),
        (POLICY % "shop", True, []),
        (POLICY % "monitoring", False, []),
        (EXTERNAL, True, ["service-endpoints"]),
        (EXTERNAL, False, []),
    ],
)
def test_what_include_selectors_breaks(shell, manifest, include_selectors, codes):
    labels = [{"includeSelectors": include_selectors, "pairs": {"team": "pay"}}]
    shell.write(
        "k/kustomization.yaml",
        yaml.safe_dump({"namespace": "shop", "labels": labels, "resources": ["a.yaml"]}),
    )
    shell.write("k/a.yaml", manifest)
    findings = shell.report("--check -k k").report["findings"]
    assert [(own["code"], own["file"], own["line"]) for own in findings] == [
        (code, "k/kustomization.yaml", 4) for code in codes
    ]


def test_a_finding_is_on_the_line_of_the_source_file(shell):
    shell.write("prod/kustomization.yaml", "namePrefix: prod-\nresources: [../base]\n")
    shell.write("base/kustomization.yaml", "resources: [c.yaml]\n")
    shell.write(
        "base/c.yaml", "apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: c\n  labels:\n    team: a/b\n"
    )
    assert shell.run("--check -k prod").err.startswith("base/c.yaml:6:5: error: configmap/prod-c: ")
