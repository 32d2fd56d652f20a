"""The same command line through `kubectl label` and the plugin, each on its own copy of the same objects."""

import json

import pytest

from tests.support.workloads import deployment

SAME = [
    "cm a new=1",
    "cm a b new=1 other=",
    "cm/a secret/a new=1",
    "cm,secret a new=1",
    "configmaps a env=dev",
    "ConfigMap a env=dev --overwrite",
    "CONFIGMAPS a env=dev --overwrite=false",
    "configmaps.v1. a env=prod",
    "cm a env- tier- nope-",
    "cm a env- x.io/y=1.10",
    "cm bare a=1 b-",
    "cm --all new=1",
    "cm,secrets --all env-",
    "cm -l env=prod new=1",
    "cm -l 'env in (prod, dev),!tier' new=1",
    "cm --field-selector metadata.name!=a new=1",
    "cm --field-selector nope=1 new=1",
    "cm -l 'env IN (a)' new=1",
    "cm -A -l home={ns} new=1",
    "cm a -A new=1",
    "-n{ns} cm a new=1",
    "--namespace default cm a new=1",
    "deploy web new=1",
    "deployments.app web new=1",
    "deployment.v1.apps/web new=1",
    "all --all new=1",
    "wg w new=1",
    "toys --all new=1",
    "widgets.example.com/w env=x --overwrite",
    "cm a new=1 --dry-run=client",
    "cm a new=1 --dry-run=server",
    "cm a new=1 --dry-run",
    "cm a new=1 --dry-run=none",
    "-f files/a.json new=1",
    "-f files new=1",
    "-Rf files new=1",
    "-f files/a.json -n default new=1",
    "-f files -R -l env=dev new=1",
    "-f - new=1",
    "-k files/deep new=1",
    "--local -f files/a.json new=1",
    "cm missing new=1",
    "nosuchtype a new=1",
    "cm a new=a/b",
    "cm a new=1 new-",
    "cm a banned=1",
    "cm a",
    "cm new=1",
    "cm a new=1 --resource-version=1",
]

# The documented differences: (kubectl succeeds, kubectl writes), then the same for the plugin.
DIFFERENT = [
    ("cm a missing new=1", (False, True), (False, False)),
    ("cm -l no=match new=1", (True, False), (False, False)),
    ("cm a new=1 new=2", (True, True), (False, False)),
    ("cm a outdated=1 --warnings-as-errors", (False, True), (False, False)),
    ("cm a new=1 --list", (True, False), (False, False)),
    ("cm -l '' --all new=1", (True, True), (False, False)),
]


def manifest(name, **metadata):
    return {"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": name, **metadata}}


def outcome(kube, command, line):
    """Whether it succeeded, and the labels that it changed."""
    kube.namespace = kube.new_namespace()
    kube.connect()
    paths = [
        kube.configmap("a", {"env": "prod", "tier": "", "home": kube.namespace}),
        kube.configmap("b", {"env": "dev"}),
        kube.configmap("bare"),
        kube.create("v1", "Secret", "a", {"env": "prod"}),
        kube.create("example.com/v1", "Widget", "w", {"env": "prod"}),
        deployment(kube, "web", {"app": "web"}),
    ]
    kube.write("files/a.json", manifest("a", namespace=kube.namespace))
    kube.write("files/deep/b.yml", manifest("b", labels={"pick": "1"}))
    kube.write("files/deep/Kustomization", {"resources": ["b.yml"]})
    stdin = json.dumps({"apiVersion": "v1", "kind": "List", "items": [manifest("a"), manifest("bare")]})
    before = [kube.labels(path).items() for path in paths]
    done = kube.kubectl(f"{command} {line.format(ns=kube.namespace)}", stdin=stdin)
    return done.code == 0, [kube.labels(path).items() ^ old for path, old in zip(paths, before, strict=True)]


@pytest.mark.parametrize("line", SAME)
def test_same_labels_and_same_success(kube, line):
    assert outcome(kube, "safelabel", line) == outcome(kube, "label", line)


@pytest.mark.parametrize(("line", "theirs", "ours"), DIFFERENT)
def test_documented_differences(kube, line, theirs, ours):
    outcomes = [outcome(kube, command, line) for command in ("label", "safelabel")]
    assert [(succeeded, any(changes)) for succeeded, changes in outcomes] == [theirs, ours]
