"""Seeded kustomize repositories that use the key `team`, and an independent judge of their builds."""

import json
import random

import yaml

from tests.support.overlays import SCALE, TRANSFORMER, operations, write_overlay

OLD, NEW = "team", "x.io/team"
PODS = "/spec/template/metadata/labels"
WORKLOADS = ("Deployment", "StatefulSet")


def manifest(kind, name, labels, spec):
    groups = {
        "Service": "v1",
        "NetworkPolicy": "networking.k8s.io/v1",
        "CronJob": "batch/v1",
        "Job": "batch/v1",
    }
    metadata = {"name": name} | ({"labels": labels} if labels else {})
    return {"apiVersion": groups.get(kind, "apps/v1"), "kind": kind, "metadata": metadata, "spec": spec}


def workload(kind, name, team, selects_team=False, claims=None):
    labels = {"app": name, OLD: team}
    template = {"metadata": {"labels": labels}, "spec": {"containers": [{"name": "c", "image": "i"}]}}
    spec = {"replicas": 1, "selector": {"matchLabels": labels if selects_team else {"app": name}}}
    if claims is not None:
        spec["volumeClaimTemplates"] = [
            {"metadata": {"name": "data"} | ({"labels": claims} if claims else {})}
        ]
    return manifest(kind, name, labels, spec | {"template": template})


def service(name, team):
    return manifest("Service", name, {OLD: team}, {"selector": {"app": name, OLD: team}})


def write_objects(shell, path, *objects):
    shell.write(path, yaml.safe_dump_all(json.loads(json.dumps(objects))))


def patch(kind, spec, **labels):
    return {"patch": yaml.safe_dump(manifest(kind, "web", labels, spec))}


SERVICE = {"kind": "Service", "name": "web"}
TO_OPS = {"template": {"metadata": {"labels": {OLD: "ops"}}}}
EVERYWHERE = TRANSFORMER | {
    "metadata": {"name": "everywhere"},
    "fieldSpecs": [
        {"path": "metadata/labels", "create": True},
        {"kind": "Deployment", "path": "spec/template/metadata/labels", "create": True},
        {"kind": "Service", "path": "spec/selector", "create": True},
    ],
}
FROM_NAME = {
    "source": {"kind": "Deployment", "name": "web", "fieldPath": "metadata.name"},
    "targets": [{"select": SERVICE, "fieldPaths": ["metadata.labels.team"], "options": {"create": True}}],
}
EXPRESSION = {"matchExpressions": [{"key": OLD, "operator": "NotIn", "values": ["pay"]}]}
# Further ways in which an overlay uses the key. These reach the pods and the selectors.
POD_USES = {
    "templates": ({"labels": [{"pairs": {OLD: "ops", "tier": "a"}, "includeTemplates": True}]}, {}),
    "include-selectors": ({"labels": [{"pairs": {OLD: "core"}, "includeSelectors": True}]}, {}),
    "common-labels": ({"commonLabels": {OLD: "ops", "stage": "b"}}, {}),
    "selector-transformer": ({"transformers": ["all.yaml"]}, {"all.yaml": EVERYWHERE}),
    "inline-selector-transformer": (
        {"transformers": [yaml.safe_dump(EVERYWHERE | {"metadata": {"name": "inside"}})]},
        {},
    ),
    "merge-patches": (
        {"patches": [patch("Deployment", TO_OPS), patch("Service", {"selector": {OLD: "ops"}})]},
        {},
    ),
    "patch-file": (
        {"patches": [{"path": "web.yaml"}]},
        {"web.yaml": manifest("Deployment", "web", {}, TO_OPS)},
    ),
    "null-selector": ({"patches": [patch("Service", {"selector": {OLD: None}})]}, {}),
    "json-patches": (
        {
            "patches": [
                operations({"op": "replace", "path": f"{PODS}/team", "value": "json"}, SCALE),
                operations({"op": "add", "path": "/spec/selector/team", "value": "json"}, **SERVICE),
            ]
        },
        {},
    ),
    "json-removal": (
        {
            "patches": [
                operations(
                    {"op": "add", "path": "/metadata/labels/team", "value": "gone"},
                    {"op": "remove", "path": "/metadata/labels/team"},
                    kind="NetworkPolicy",
                )
            ]
        },
        {},
    ),
    "expression": ({"patches": [patch("NetworkPolicy", {"podSelector": EXPRESSION})]}, {}),
    "replacement-target": ({"replacements": [FROM_NAME]}, {}),
}


def write_repository(shell, seed, uses):
    """Write a base and some overlays, and return their folders."""
    chance = random.Random(seed)
    policy = manifest("NetworkPolicy", "web", {"app": "web"}, {"podSelector": {"matchLabels": {OLD: "pay"}}})
    claims = chance.choice([None, None, {}, {OLD: "data"}])
    write_objects(shell, "base/web.yaml", workload("Deployment", "web", "pay", chance.random() < 0.3))
    write_objects(shell, "base/db.yaml", workload("StatefulSet", "db", "data", chance.random() < 0.3, claims))
    write_objects(shell, "base/net.yaml", service("web", "pay"), service("db", "data"), policy)
    shell.write("base/kustomization.yaml", "resources: [web.yaml, db.yaml, net.yaml]\n")
    folders = ["base"]
    for name in ("dev", "prod", "eu")[: chance.randint(1, 3)]:
        chosen = chance.sample(sorted(uses), chance.randint(1, 3))
        write_overlay(shell, name, *(uses[use] for use in chosen), base=f"../{chance.choice(folders)}")
        folders.append(name)
    return folders


def label_maps(value, path=()):
    """Yield the path and content of each map of labels that is not a selector."""
    if isinstance(value, dict) and path[-2:] == ("metadata", "labels"):
        yield path, value
    elif isinstance(value, dict | list):
        for step, member in value.items() if isinstance(value, dict) else enumerate(value):
            yield from label_maps(member, (*path, step))


def without_labels(value, name=""):
    if isinstance(value, dict):
        kept = (key for key in value if (name, key) != ("metadata", "labels"))
        return {key: without_labels(value[key], key) for key in kept}
    return [without_labels(item) for item in value] if isinstance(value, list) else value


def labels_of(objects, fixed=False):
    """Return the label maps that the server lets change, or else those that it does not."""
    return {
        (body["kind"], body["metadata"]["name"], *path): labels
        for body in objects
        for path, labels in label_maps(body)
        if ("volumeClaimTemplates" in path or (body["kind"], path[0]) == ("Job", "spec")) == fixed
    }


def immutable_parts(objects):
    selectors = [body["spec"]["selector"] for body in objects if body["kind"] in WORKLOADS]
    return selectors, labels_of(objects, fixed=True)


def matches(selecting, selected):
    """Return the workloads of one build whose pods each selector of another build matches."""
    pods = {
        body["metadata"]["name"]: body["spec"]["template"]["metadata"]["labels"]
        for body in selected
        if body["kind"] in WORKLOADS
    }
    found = {}
    for body in selecting:
        spec = body.get("spec", {})
        selector = spec.get("selector", spec.get("podSelector"))
        if selector is not None:
            selector = {"matchLabels": selector} if body["kind"] == "Service" else selector
            found[body["kind"], body["metadata"]["name"]] = [
                name for name in pods if selects(selector, pods[name])
            ]
    return found


def selects(selector, labels):
    return selector.get("matchLabels", {}).items() <= labels.items() and all(
        (labels.get(term["key"]) in term["values"]) == (term["operator"] == "In")
        for term in selector.get("matchExpressions", ())
    )


def check_step(number, before, after, old=OLD, new=NEW):
    """Assert that a build has changed only as this step may change it."""
    # During a rollout, and while a deployment is half applied, old and new pods meet old and new selectors.
    assert (
        matches(before, before) == matches(before, after) == matches(after, before) == matches(after, after)
    )
    earlier, later = labels_of(before), labels_of(after)
    if number == 2:
        assert earlier == later
        return
    assert without_labels(before) == without_labels(after)
    assert immutable_parts(before) == immutable_parts(after)
    for place in earlier | later:
        labels = earlier.get(place, {})
        copied = labels | ({new: labels[old]} if old in labels else {})
        removed = {key: value for key, value in labels.items() if key != old}
        assert later.get(place, {}) in ([copied] if number == 1 else [labels, removed]), place
