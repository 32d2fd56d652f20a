"""A real mutating webhook for the ConfigMaps of one test's namespace."""

import base64
import contextlib
import json

from tests.support.identity import encoded
from tests.support.kube import eventually
from tests.support.relay import Reply, serving


@contextlib.contextmanager
def mutating(kube, mutate, resource="configmaps"):
    """`mutate` takes the new labels, the old ones and whether it is a dry run, and gives those to store."""
    calls = []

    def answer(request):
        review = json.loads(request.body)
        asked = review.pop("request")
        new, old = (asked[side]["metadata"].get("labels", {}) for side in ("object", "oldObject"))
        calls.append(asked["name"])
        labels = new if asked["name"] == "probe" else mutate(new, old, asked["dryRun"])
        patch = json.dumps([{"op": "add", "path": "/metadata/labels", "value": labels}]).encode()
        review["response"] = {"uid": asked["uid"], "allowed": True, "patchType": "JSONPatch"}
        review["response"]["patch"] = base64.b64encode(patch).decode()
        return Reply(200, json.dumps(review).encode(), (("Content-Type", "application/json"),))

    with serving(answer, kube.plane.serving) as url:
        webhook = {
            "name": "labels.example.com",
            "clientConfig": {"url": url, "caBundle": encoded(kube.plane.authority.certificate)},
            "rules": [
                {
                    "apiGroups": [""],
                    "apiVersions": ["v1"],
                    "resources": list({"configmaps", resource}),
                    "operations": ["UPDATE"],
                }
            ],
            "namespaceSelector": {"matchLabels": {"kubernetes.io/metadata.name": kube.namespace}},
            "sideEffects": "None",
            "admissionReviewVersions": ["v1"],
        }
        kube.create(
            "admissionregistration.k8s.io/v1",
            "MutatingWebhookConfiguration",
            kube.namespace,
            webhooks=[webhook],
        )
        probe = kube.configmap("probe")
        eventually(lambda: kube.relabel(f"{probe}?dryRun=All", {"a": "1"}) and calls)
        kube.delete(probe)
        yield


def costs(new, old, dry_run):
    """Sets `cost` beside a new `team`."""
    return new | {"cost": f"cc-{new['team']}"} if new.get("team") not in (None, old.get("team")) else new


def rewrites(new, old, dry_run):
    """Stores another value than `pay`, and hides that from a rehearsal."""
    return new | {"team": "payments"} if new.get("team") == "pay" and not dry_run else new
