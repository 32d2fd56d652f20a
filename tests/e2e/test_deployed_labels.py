"""An edit in files is judged with the labels that kustomize and controllers add later."""

import textwrap

import pytest

from scripts import tools
from tests.support.in_process import run

WORKLOAD = """
apiVersion: apps/v1
kind: {kind}
metadata:
  name: web
spec:
  selector:
    matchLabels: {{app: web}}
  template:
    metadata:
      labels: {{app: web, tier: front}}
"""
SERVICE = """
apiVersion: v1
kind: Service
metadata:
  name: shop
spec:
  selector: {{tier: front, {also}}}
"""
PATCH = """
apiVersion: apps/v1
kind: Deployment
metadata:
  name: {name}
spec:
  template:
    metadata:
      labels: {{env: prod}}
"""
RENAME = "--in-place -Rf . --for pods --rename tier=layer"


@pytest.fixture
def repository(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PATH", str(tools.kubernetes()))

    def write(overlay="", kind="Deployment", also="env: prod", patched="web"):
        files = {
            "base/kustomization.yaml": "resources: [workload.yaml]",
            "base/workload.yaml": WORKLOAD.format(kind=kind),
            "prod/kustomization.yaml": f"resources: [../base, service.yaml]\n{overlay}",
            "prod/service.yaml": SERVICE.format(also=also),
            "component/kustomization.yaml": "kind: Component\ncommonLabels: {env: prod}",
        }
        files |= {"prod/patch.yaml": PATCH.format(name=patched)} if "patch.yaml" in overlay else {}
        for name, text in files.items():
            (tmp_path / name).parent.mkdir(exist_ok=True)
            (tmp_path / name).write_text(text)

    return write


ADDS_ENV = {
    "patch-file": "patches: [{path: patch.yaml}]",
    "strategic-merge": "patchesStrategicMerge: [patch.yaml]",
    "inline-patch": "patches:\n- patch: |" + textwrap.indent(PATCH.format(name="web"), "    "),
    "json-patch": (
        "patches:\n- target: {kind: Deployment, name: w.*}\n  patch: |\n"
        "    - {op: add, path: /spec/template/metadata/labels/env, value: prod}"
    ),
    "common-labels": "commonLabels: {env: prod}",
    "include-templates": "labels: [{pairs: {env: prod}, includeTemplates: true}]",
    "transformer": (
        "transformers:\n- |\n  {apiVersion: builtin, kind: LabelTransformer, metadata: {name: l},"
        " labels: {env: prod}, fieldSpecs: [{kind: Deployment, path: spec/template/metadata/labels}]}\n"
    ),
    "component": "components: [../component]",
}


@pytest.mark.parametrize("overlay", ADDS_ENV.values(), ids=ADDS_ENV)
def test_a_rename_is_stopped_if_a_service_also_needs_a_label_from_the_overlay(repository, overlay):
    repository(overlay)
    assert run(RENAME).disruptive == ["selection-changed", "service-endpoints"]


@pytest.mark.parametrize("overlay", ADDS_ENV.values(), ids=ADDS_ENV)
def test_renaming_both_sides_is_not_stopped(repository, overlay):
    repository(overlay)
    assert run("--in-place -Rf . --for pods,selectors --rename tier=layer").disruptive == []


@pytest.mark.parametrize(
    ("overlay", "patched"),
    [
        pytest.param("", "web", id="no-patch"),
        pytest.param("patches: [{path: patch.yaml}]", "other", id="patch-of-another-workload"),
        pytest.param("labels: [{pairs: {env: prod}}]", "web", id="labels-that-skip-templates"),
    ],
)
def test_a_service_that_never_selected_the_pods_stops_nothing(repository, overlay, patched):
    repository(overlay, patched=patched)
    assert run(RENAME).disruptive == []


@pytest.mark.parametrize(
    "edit",
    [
        pytest.param("--for pods --rename env=stage", id="the-key-in-the-patch"),
        pytest.param("--for selectors --rename tier=layer", id="only-the-selector"),
    ],
)
def test_other_renames_that_empty_the_service_are_stopped(repository, edit):
    repository("patches: [{path: patch.yaml}]")
    assert "selection-changed" in run(f"--in-place -Rf . {edit}").disruptive


@pytest.mark.parametrize(
    ("kind", "also", "is_stopped"),
    [
        ("StatefulSet", "statefulset.kubernetes.io/pod-name: web-0", True),
        ("StatefulSet", "apps.kubernetes.io/pod-index: '1'", True),
        ("StatefulSet", "statefulset.kubernetes.io/pod-name: other-0", False),
        ("Deployment", "statefulset.kubernetes.io/pod-name: web-0", False),
        ("Deployment", "pod-template-hash: abc", True),
    ],
)
def test_a_service_may_also_need_a_label_from_the_controller(repository, kind, also, is_stopped):
    repository(kind=kind, also=also)
    assert ("service-endpoints" in run(RENAME).disruptive) == is_stopped


def test_a_template_counts_as_one_pod_however_it_is_built(repository):
    repository("commonLabels: {env: prod}", also="app: web")
    assert {use["matches"] for use in run("--uses app -Rf .").report["uses"]} == {1}


def test_a_finding_is_on_the_line_of_the_selector_that_breaks(repository):
    repository("patches: [{path: patch.yaml}]")
    finding = run(RENAME).report["findings"][0]
    place = [finding[name] for name in ("file", "line", "field", "key")]
    assert place == ["prod/service.yaml", 7, "spec.selector", "tier"]


@pytest.mark.parametrize("overlay", ADDS_ENV.values(), ids=ADDS_ENV)
def test_a_check_goes_by_the_build(repository, overlay):
    repository(overlay)
    assert run("--check -Rf . --fail-on unmatched-selector").codes == []
    repository(overlay, also="stage: one")
    assert run("--check -Rf . --fail-on unmatched-selector").codes == ["unmatched-selector", "fail-on"]


def test_an_overlay_that_cannot_be_built_is_named(repository, monkeypatch):
    repository(ADDS_ENV["common-labels"])
    monkeypatch.setenv("PATH", "")
    assert "not-checked" in set(run("--check -Rf .").codes) & set(run(RENAME).codes)
