"""Our verdicts, against those of the real API server."""

import random
from urllib.parse import quote

from kubectl_safelabel.core.kinds.known_kinds import KINDS
from kubectl_safelabel.core.kinds.names import name_problem
from kubectl_safelabel.core.labels.edits import parse_edit
from kubectl_safelabel.core.selection.label_diffs import LabelDiff, LabelIndex
from kubectl_safelabel.core.selection.selections import main_selector
from kubectl_safelabel.core.selection.selectors import parse_selector
from tests.support import generate


def test_keys_and_values_get_the_servers_verdict_and_every_suggestion_passes(kube):
    path, rng = kube.configmap("c"), random.Random(7)

    def server_accepts(key, value):
        reply = kube.plane.request("PATCH", f"{path}?dryRun=All", {"metadata": {"labels": {key: value}}})
        assert reply.status in (200, 422)
        return reply.status == 200

    pairs = [(generate.key(rng), "v") for _ in range(350)] + [("k", generate.word(rng)) for _ in range(250)]
    edits = [parse_edit(f"{key}={value}") for key, value in pairs]
    assert [edit for edit in edits if server_accepts(edit.key, edit.value) == bool(edit.problem)] == []
    suggested = [parse_edit(e.problem.suggestion) for e in edits if e.problem and e.problem.suggestion]
    assert 150 < len(suggested) < 450
    assert [edit for edit in suggested if not server_accepts(edit.key, edit.value)] == []


def test_a_selector_matches_what_the_server_lists(kube):
    rng, collection = random.Random(11), f"/api/v1/namespaces/{kube.namespace}/configmaps"
    for number in range(40):
        kube.configmap(f"c{number:02}", generate.labels(rng))
    crowd = LabelIndex(
        LabelDiff.unchanged({"apiVersion": "v1", "kind": "ConfigMap", **c})
        for c in kube.get(collection)["items"]
    )
    sizes = set()
    for _ in range(400):
        text, manifest = generate.selector(rng)
        items = kube.get(f"{collection}?labelSelector={quote(text)}")["items"]
        budget = {"apiVersion": "policy/v1", "kind": "PodDisruptionBudget", "spec": {"selector": manifest}}
        for ours in (parse_selector(text), main_selector(budget)):
            matched = [move.ref.name for move in crowd.near(ours) if ours.matches(move.before)]
            assert matched == [item["metadata"]["name"] for item in items], text
        sizes.add(len(items))
    assert len(sizes) > 20


def test_we_refuse_the_names_that_the_server_refuses(kube):
    names = ["ok", "Up", "a.b", "a_b", "a:b", "a-", "1a", "a" * 53, "a" * 64, "a" * 254]
    disagreements, kinds = [], 0
    for kind, collection in _served_collections(kube):
        kinds += 1
        for name in names:
            body = {
                "apiVersion": f"{kind.group}/v1".lstrip("/"),
                "kind": kind.name,
                "metadata": {"name": name},
                **({"spec": {"template": {}}} if kind.name == "Job" else {}),
            }
            reply = kube.plane.request("POST", f"{collection}?dryRun=All", body)
            causes = reply.json().get("details", {}).get("causes", [])
            # A Job's name goes into a label of its pods, and is refused there.
            refused = any(
                cause.get("field") == "metadata.name" or name in cause["message"]
                for cause in causes
                if kind.name == "Job" or cause.get("field") == "metadata.name"
            )
            if bool(name_problem(kind, name)) != refused and kind.name != "CustomResourceDefinition":
                disagreements.append((kind.name, name))
    # The server takes that name, and then refuses each of its pods.
    assert (disagreements, kinds > 15) == ([("StatefulSet", "a" * 53)], True)


def _served_collections(kube):
    for kind in KINDS.values():
        root = f"/apis/{kind.group}/v1" if kind.group else "/api/v1"
        reply = kube.plane.request("GET", root)
        for resource in reply.json()["resources"] if reply.status == 200 else ():
            if resource["kind"] == kind.name and "/" not in resource["name"]:
                scope = f"/namespaces/{kube.namespace}" if resource["namespaced"] else ""
                yield kind, f"{root}{scope}/{resource['name']}"
