"""Draws from a seed a small namespace, with its nodes and neighbours, in which a key is to be migrated."""

import random

from tests.support.live_cluster import STOPS_AFTER
from tests.support.manifests import budget, manifest, service
from tests.support.match_oracle import WORKLOAD
from tests.support.workloads import match, template

OLD, NEW = "team", "example.com/team"
VALUES = ("red", "blue")

# Seeds take these in turn, so that even a few cover each kind of key: whose key it is, and whether something
# stands in the migration's way.
TURNS = (
    ("pods", False),
    ("nodes", True),
    ("namespaces", False),
    ("pods", True),
    ("nodes", False),
    ("pods", False),
    ("namespaces", True),
    ("pods", False),
    ("pods", True),
    ("nodes", False),
)
OBSTACLES = ("partition", "unknown controller", "lasting pod", "new key in use", "running job")
POD_OBSTACLES = (*OBSTACLES, "immutable selector")

# Workloads whose pods a change of the template replaces, or that have none.
ROLLING = ("deployment", "deployment at zero", "statefulset", "daemonset", "cronjob")
# Those whose pods stay. Their labels can change, but not the selectors in them.
LASTING = (
    "paused deployment",
    "paused deployment at zero",
    "on-delete statefulset",
    "bare pod",
    "draining pod",
)
# Those whose next pod the plugin cannot change at all.
FIXED = ("partitioned statefulset", "widget", "widget without template")

_PREFERRED = "preferredDuringSchedulingIgnoredDuringExecution"
_REQUIRED = "requiredDuringSchedulingIgnoredDuringExecution"


class RandomNamespace:
    """Holds the manifests, and what is to be done to some of them once their pods run."""

    def __init__(self, seed):
        self._chance = chance = random.Random(f"namespace {seed}")
        self.key_of, has_obstacle = TURNS[seed % len(TURNS)]
        obstacles = POD_OBSTACLES if self.key_of == "pods" else OBSTACLES
        # One seed in five has an obstacle to a key of pods, so this takes each obstacle in turn too.
        self.obstacle = obstacles[seed // 5 % len(obstacles)] if has_obstacle else None
        self.recreate = chance.random() < (0.5 if self.key_of == "pods" else 0.2)
        # The first of the namespaces is the one that holds the workloads.
        self.node_labels, self.namespace_labels = self._labels_of("nodes"), self._labels_of("namespaces")
        self.manifests, self.neighbour_manifests = [], []
        self.widget_pods = {}  # By the name of the Widget, a kind that the plugin knows nothing about.
        self.to_pause, self.to_drain, self.shapes = [], [], {}
        self._pod_labels = []

        # The first workload makes sure that there is something to migrate, and to recreate.
        first = chance.choice(("deployment", "statefulset", "daemonset"))
        self._add_workload(first, has_old=True, selects_by_old=self.recreate)
        for shape in chance.sample(ROLLING + LASTING + FIXED, chance.randint(3, 5)):
            self._add_workload(shape, has_old=shape not in FIXED and chance.random() < 0.85)
        if self.obstacle:
            self._add_obstacle()
        self._add_selectors()

    def _labels_of(self, kind):
        """Return the labels of three nodes or namespaces. If the key is theirs, two of them have it."""
        if kind != self.key_of:
            return [{}, {}, {}]
        return self._chance.sample([*({OLD: value} for value in VALUES), {}], 3)

    def _add_workload(self, shape, has_old, reads_old=None, selects_by_old=None):
        """Add a workload, and return its pods' labels.

        `has_old` is about the labels of its pods, `reads_old` about their own selectors, and `selects_by_old`
        about the workload's selector. The last two are otherwise drawn, such that they are no obstacle.
        """
        chance, name = self._chance, f"w{len(self.shapes)}"
        self.shapes[name] = shape
        labels = {"id": name} | ({OLD: chance.choice(VALUES)} if has_old and self.key_of == "pods" else {})
        if reads_old is None:
            reads_old = shape in ROLLING and chance.random() < (0.4 if self.key_of == "pods" else 0.8)
        if selects_by_old is None:
            selects_by_old = self.recreate and "paused" not in shape and chance.random() < 0.7
        pod = template(labels, **self._placement() if reads_old else {})
        stops_after = 1.5 if shape == "draining pod" else chance.choice((0, 0, 0, 0.7)) * ("deploy" in shape)
        pod["metadata"]["annotations"] = {WORKLOAD: name, STOPS_AFTER: str(stops_after)}
        selector = match(**labels) if selects_by_old else match(id=name)
        body = self._workload(shape, name, pod, selector)
        if "widget" not in shape and chance.random() < 0.5:
            body["metadata"]["labels"] = labels
        self.manifests.append(body)
        self._pod_labels.append(labels)
        return labels

    def _workload(self, shape, name, pod, selector):
        spec = {"selector": selector, "template": pod}
        if "deployment" in shape:
            self.to_pause += [name] * ("paused" in shape)
            replicas = 0 if "zero" in shape else self._chance.randint(1, 2)
            return manifest("apps/v1", "Deployment", name, spec=spec | {"replicas": replicas})
        if "statefulset" in shape:
            strategy = {
                "statefulset": {},
                "on-delete statefulset": {"type": "OnDelete"},
                "partitioned statefulset": {"rollingUpdate": {"partition": 1}},
            }[shape]
            return manifest(
                "apps/v1", "StatefulSet", name, spec=spec | {"replicas": 2, "updateStrategy": strategy}
            )
        if shape == "daemonset":
            return manifest("apps/v1", "DaemonSet", name, spec=spec)
        if "job" in shape:
            pod["spec"]["restartPolicy"] = "Never"
            job = {"spec": {"template": pod}}
            if shape == "job":
                return manifest("batch/v1", "Job", name, **job)
            return manifest("batch/v1", "CronJob", name, spec={"schedule": "0 0 * * *", "jobTemplate": job})
        if "widget" in shape:
            self.widget_pods[name] = pod
            return manifest(
                "example.com/v1", "Widget", name, spec={"template": pod} if shape == "widget" else {}
            )
        self.to_drain += [name] * (shape == "draining pod")
        return {
            "apiVersion": "v1",
            "kind": "Pod",
            "metadata": pod["metadata"] | {"name": name},
            "spec": pod["spec"],
        }

    def _expression(self):
        operator = self._chance.choice(("In", "In", "NotIn", "Exists", "DoesNotExist"))
        values = {"values": [self._chance.choice(VALUES)]} if operator.endswith("In") else {}
        return {"matchExpressions": [{"key": OLD, "operator": operator, **values}]}

    def _selector(self):
        """Return a label selector that reads the old key."""
        return self._chance.choice([match(**{OLD: self._chance.choice(VALUES)}), self._expression()])

    def _placement(self):
        """Return the fields of a pod's spec for one way in which a pod can read the old key."""

        def apart(**term):
            term = {"labelSelector": match(id="w0"), "topologyKey": "zone"} | term
            kind = self._chance.choice(("podAffinity", "podAntiAffinity"))
            return {"affinity": {kind: {_PREFERRED: [{"weight": 1, "podAffinityTerm": term}]}}}

        def spread(**term):
            term = {"labelSelector": match(id="w0"), "topologyKey": "zone"} | term
            return {
                "topologySpreadConstraints": [term | {"maxSkew": 1, "whenUnsatisfiable": "ScheduleAnyway"}]
            }

        ways = {
            "pods": [apart(labelSelector=self._selector()), spread(labelSelector=self._selector())],
            "namespaces": [apart(namespaceSelector=self._selector())],
            "nodes": [
                {"nodeSelector": {OLD: self._chance.choice(VALUES)}},
                {"nodeSelector": {OLD: self._chance.choice(VALUES)}},
                {"affinity": {"nodeAffinity": {_REQUIRED: {"nodeSelectorTerms": [self._expression()]}}}},
                {
                    "affinity": {
                        "nodeAffinity": {_PREFERRED: [{"weight": 1, "preference": self._expression()}]}
                    }
                },
                self._chance.choice((apart, spread))(topologyKey=OLD),
            ],
        }
        return self._chance.choice(ways[self.key_of])

    def _add_obstacle(self):
        if self.obstacle == "new key in use":
            self._use_the_new_key()
            return
        shapes = {
            "partition": ["partitioned statefulset"],
            "unknown controller": ["widget", "widget without template"],
            "running job": ["job"],
            "lasting pod": ["bare pod", "on-delete statefulset", "paused deployment"],
            "immutable selector": ["paused deployment"]
            if self.recreate
            else ["deployment", "statefulset", "daemonset"],
        }[self.obstacle]
        labels = self._add_workload(
            self._chance.choice(shapes),
            has_old=True,
            reads_old=self.key_of != "pods" or self.obstacle == "lasting pod",
            selects_by_old=self.obstacle == "immutable selector",
        )
        self.manifests.append(service(labels, "obstacle"))

    def _use_the_new_key(self):
        """Give something the new key alone, and add a selector that would come to match one thing more."""
        key = self._chance.choice((OLD, NEW))
        if self.key_of == "pods":
            # Both values are in use, so that no selector on the old key looks as if it had lost its pods.
            for value in VALUES:
                self._add_workload("bare pod", has_old=True)[OLD] = value
            self._add_workload("bare pod", has_old=False)[NEW] = "red"
            self.manifests.append(service({key: "red"}, "obstacle"))
        elif self.key_of == "nodes":
            self.node_labels[self.node_labels.index({})] = {NEW: "red"}
            self._add_workload("deployment", has_old=False, reads_old=False)
            self.manifests[-1]["spec"]["template"]["spec"]["nodeSelector"] = {key: "red"}
        else:
            self.namespace_labels[self.namespace_labels.index({})] = {NEW: "red"}
            self.manifests.append(_policy("obstacle", {}, {"namespaceSelector": match(**{key: "red"})}))

    def _add_selectors(self):
        chance = self._chance
        for number, labels in enumerate(self._pod_labels):
            if NEW not in labels and chance.random() < 0.7:
                selector = {OLD: labels[OLD]} if OLD in labels and chance.random() < 0.5 else labels
                self.manifests.append(service(selector, f"s{number}", chance.choice((None, selector))))

        def pods():
            return self._selector() if self.key_of == "pods" else match(id=chance.choice(list(self.shapes)))

        def namespaces():
            return self._selector() if self.key_of == "namespaces" else {}

        for number in range(chance.randint(1, 2)):
            peers = [{"podSelector": pods()}, {"podSelector": pods(), "namespaceSelector": namespaces()}]
            self.manifests.append(_policy(f"p{number}", pods(), *peers))
        if self.key_of == "namespaces":
            self.neighbour_manifests.append(_policy("neighbour", {}, {"namespaceSelector": namespaces()}))
        if chance.random() < 0.7:
            self.manifests.append(budget({}, "budget"))
            self.manifests[-1]["spec"]["selector"] = pods()


def _policy(name, pods, *peers):
    spec = {"podSelector": pods, "ingress": [{"from": list(peers)}]}
    return manifest("networking.k8s.io/v1", "NetworkPolicy", name, spec=spec)
