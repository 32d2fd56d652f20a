"""Judges whether any write changed what a selector matches. It shares no code with the plugin.

Pods come and go, so they are known by their workload, which an annotation names. A selector in a pod is known
by that workload and its field, so it is the same selector in the template and in each pod made from it.
"""

import json
from typing import NamedTuple

WORKLOAD = "example.com/workload"

# The API path of each kind that has selectors, or that they select.
COLLECTIONS = {
    "Namespace": ("/api/v1", "namespaces"),
    "Node": ("/api/v1", "nodes"),
    "Deployment": ("/apis/apps/v1", "deployments"),
    "StatefulSet": ("/apis/apps/v1", "statefulsets"),
    "DaemonSet": ("/apis/apps/v1", "daemonsets"),
    "ReplicaSet": ("/apis/apps/v1", "replicasets"),
    "CronJob": ("/apis/batch/v1", "cronjobs"),
    "Job": ("/apis/batch/v1", "jobs"),
    "Widget": ("/apis/example.com/v1", "widgets"),
    "Service": ("/api/v1", "services"),
    "NetworkPolicy": ("/apis/networking.k8s.io/v1", "networkpolicies"),
    "PodDisruptionBudget": ("/apis/policy/v1", "poddisruptionbudgets"),
    "Pod": ("/api/v1", "pods"),
}


class Selector(NamedTuple):
    name: str
    selects: str  # Pod, Node or Namespace.
    terms: list  # Label selectors, of which one must match.
    topology_key: str | None = None

    def verdict(self, labels):
        """Return whether the labels match or, for a topology key, which domain they are in."""
        if self.topology_key:
            return labels.get(self.topology_key)
        return any(matches(term, labels) for term in self.terms)


class Selectable(NamedTuple):
    name: str
    kind: str
    labels: dict


def matches(selector, labels):
    """Return whether a label selector, or a term of a node affinity, matches these labels."""

    def holds(key, operator, values=()):
        return {
            "In": labels.get(key) in values,
            "NotIn": labels.get(key) not in values,
            "Exists": key in labels,
            "DoesNotExist": key not in labels,
        }[operator]

    return selector.get("matchLabels", {}).items() <= labels.items() and all(
        holds(**expression) for expression in selector.get("matchExpressions", ())
    )


def pod_of(body):
    """Return the pod that the object is, or the template from which it could make one now, or None."""
    if body["kind"] == "Pod":
        return body
    if body["kind"] == "CronJob":
        return body["spec"]["jobTemplate"]["spec"]["template"]
    if body["kind"] == "ReplicaSet" and body["spec"]["replicas"] == 0:
        return None
    return body.get("spec", {}).get("template")


def workload_of(pod):
    return pod["metadata"]["annotations"][WORKLOAD]


def selectables_in(body):
    """Yield what a selector could match in this object."""
    if body["kind"] in ("Node", "Namespace"):
        yield Selectable(describe(body), body["kind"], body["metadata"].get("labels", {}))
    elif pod := pod_of(body):
        yield Selectable(f"the pods of {workload_of(pod)}", "Pod", pod["metadata"].get("labels", {}))


def selectors_in(body):
    """Yield the object's selectors, with those of its pod or its template."""
    kind, spec, name = body["kind"], body.get("spec", {}), describe(body)
    if kind == "Service":
        yield Selector(name, "Pod", [{"matchLabels": spec["selector"]}] if spec.get("selector") else [])
    elif kind in ("PodDisruptionBudget", "Deployment", "StatefulSet", "DaemonSet"):
        yield Selector(name, "Pod", [spec["selector"]])
    elif kind == "NetworkPolicy":
        yield Selector(name, "Pod", [spec["podSelector"]])
        for number, peer in enumerate(peer for rule in spec.get("ingress", ()) for peer in rule["from"]):
            for field, selects in (("podSelector", "Pod"), ("namespaceSelector", "Namespace")):
                if field in peer:
                    yield Selector(f"{name}, {field} of peer {number}", selects, [peer[field]])
    if pod := pod_of(body):
        yield from _placement_selectors(workload_of(pod), pod["spec"])


def _placement_selectors(workload, spec):
    yield Selector(f"nodeSelector of {workload}", "Node", [{"matchLabels": spec.get("nodeSelector", {})}])
    affinity = spec.get("affinity", {})
    required, preferred = (
        f"{how}DuringSchedulingIgnoredDuringExecution" for how in ("required", "preferred")
    )
    terms = affinity.get("nodeAffinity", {}).get(required, {}).get("nodeSelectorTerms")
    # In a DaemonSet's pod, the controller has replaced the template's terms with the name of a node.
    if terms and "matchFields" not in terms[0]:
        yield Selector(f"required node affinity of {workload}", "Node", terms)
    for term in affinity.get("nodeAffinity", {}).get(preferred, ()):
        yield Selector(f"preferred node affinity of {workload}", "Node", [term["preference"]])
    pod_terms = [("spread constraint", term) for term in spec.get("topologySpreadConstraints", ())]
    for field in ("podAffinity", "podAntiAffinity"):
        pod_terms += [(field, term) for term in affinity.get(field, {}).get(required, ())]
        pod_terms += [(field, term["podAffinityTerm"]) for term in affinity.get(field, {}).get(preferred, ())]
    for number, (field, term) in enumerate(pod_terms):
        name = f"term {number} ({field}) of {workload}"
        yield Selector(name, "Pod", [term["labelSelector"]])
        yield Selector(f"topology key in {name}", "Node", [], term["topologyKey"])
        if "namespaceSelector" in term:
            yield Selector(f"namespaces in {name}", "Namespace", [term["namespaceSelector"]])


def describe(body):
    return f"{body['kind']}/{body['metadata']['name']}"


class Oracle:
    """Notes what each selector matches now. Later it replays every write since, in the order they were made.

    It sees all nodes, and these namespaces with their contents.
    """

    def __init__(self, plane, namespaces):
        self._plane, self._namespaces = plane, namespaces
        self._start = self._version()
        self._first = self._objects(self._start)
        everything = self._first.values()
        self._expected = {
            (selector.name, selectable.name): selector.verdict(selectable.labels)
            for _, selector, _, selectable in _pairs(everything, everything)
        }

    def changed_matches(self):
        """Return a sentence for each selector that, after any write so far, matched something differently."""
        objects, changes = dict(self._first), {}
        for event, body in self._writes():
            objects.pop(body["metadata"]["uid"], None)
            if event == "DELETED":
                continue
            objects[body["metadata"]["uid"]] = body
            touched = [*_pairs([body], objects.values()), *_pairs(objects.values(), [body])]
            for holder, selector, selected, selectable in touched:
                pair, verdict = (selector.name, selectable.name), selector.verdict(selectable.labels)
                if verdict != self._expected[pair] and pair not in changes:
                    changes[pair] = (
                        f"after a write to {describe(body)}, {selector.name} (in {describe(holder)}: "
                        f"{selector.topology_key or selector.terms}) gave {verdict} for {selectable.name} "
                        f"(in {describe(selected)}: {selectable.labels}), and at first {self._expected[pair]}"
                    )
        remaining = {selector.name for body in objects.values() for selector in selectors_in(body)}
        # A pod that nothing replaces takes its own selectors with it.
        lasting = (body for body in self._first.values() if body["kind"] != "Pod")
        lost = {selector.name for body in lasting for selector in selectors_in(body)} - remaining
        return [*changes.values(), *(f"{selector} is gone" for selector in sorted(lost))]

    def users_of(self, key):
        """Return the objects that have the key or read it, but for terminating pods and old revisions."""

        def uses_key(body):
            is_old_revision = body["kind"] == "ReplicaSet" and not pod_of(body)
            if is_old_revision or "deletionTimestamp" in body["metadata"]:
                return False
            return json.dumps(key) in json.dumps([body["metadata"].get("labels"), body.get("spec")])

        return sorted(map(describe, filter(uses_key, self._objects(self._version()).values())))

    def _version(self):
        # One etcd numbers the writes to all kinds, so a version is a moment in the whole cluster.
        return int(self._plane.call("GET", "/api/v1/namespaces?limit=1")["metadata"]["resourceVersion"])

    def _list(self, kind, version):
        path = "/".join(COLLECTIONS[kind])
        items = self._plane.call("GET", f"{path}?resourceVersion={version}&resourceVersionMatch=Exact")[
            "items"
        ]
        bodies = (item | {"kind": kind} for item in items)
        return {body["metadata"]["uid"]: body for body in bodies if self._sees(body)}

    def _objects(self, version):
        return {uid: body for kind in COLLECTIONS for uid, body in self._list(kind, version).items()}

    def _sees(self, body):
        metadata = body["metadata"]
        return body["kind"] == "Node" or metadata.get("namespace", metadata["name"]) in self._namespaces

    def _writes(self):
        end = self._version()
        writes = [write for kind in COLLECTIONS for write in self._writes_to(kind, end)]
        return sorted(writes, key=lambda write: _version_of(write[1]))

    def _writes_to(self, kind, end):
        """Yield the kind's events from the start, until they add up to the objects at the end."""
        goal = {uid: _version_of(body) for uid, body in self._list(kind, end).items()}
        reached = {uid: _version_of(body) for uid, body in self._first.items() if body["kind"] == kind}
        if reached == goal:
            return
        for event, body in watch(self._plane, "/".join(COLLECTIONS[kind]), self._start):
            if self._sees(body):
                yield event, body
                reached[body["metadata"]["uid"]] = _version_of(body)
                if event == "DELETED":
                    del reached[body["metadata"]["uid"]]
                if reached == goal:
                    return
        raise AssertionError(f"the watch of {kind} ended early")


def watch(plane, path, version):
    """Yield the type and the object of each event after this version."""
    headers = {"Authorization": f"Bearer {plane.tokens['admin']}"}
    url = f"{plane.url}{path}?watch=1&resourceVersion={version}"
    reply = plane.http.request("GET", url, headers=headers, preload_content=False)
    try:
        for event in map(json.loads, reply):
            assert event["type"] != "ERROR", event
            yield event["type"], event["object"]
    finally:
        reply.close()


def _version_of(body):
    return int(body["metadata"]["resourceVersion"])


def _pairs(holders, others):
    """Yield each selector in the first objects with each thing in the second that it could match."""
    selectables = [(other, selectable) for other in others for selectable in selectables_in(other)]
    for holder in holders if selectables else ():
        for selector in selectors_in(holder):
            for other, selectable in selectables:
                if selectable.kind == selector.selects:
                    yield holder, selector, other, selectable
