"""A control plane whose controllers answer quickly, and a stand-in for its nodes and its scheduler."""

import contextlib
import threading
import time

from scripts import controlplane
from tests.support import extensions
from tests.support.kube import eventually
from tests.support.match_oracle import COLLECTIONS, matches
from tests.support.workloads import set_state

CONTROLLERS = "replicaset,deployment,statefulset,daemonset,job,garbagecollector"
# An annotation of a pod: how many seconds it takes to stop.
STOPS_AFTER = "example.com/stops-after"


@contextlib.contextmanager
def plane_with_controllers():
    with controlplane.running("--disable-admission-plugins=TaintNodesByCondition,ServiceAccount") as plane:
        extensions.install(plane)
        # At its usual 20 requests a second, the controller manager would take most of a test's time.
        limits = ("--kube-api-qps=1000", "--kube-api-burst=1000")
        with plane._client("kube-controller-manager", f"--controllers={CONTROLLERS}", *limits):
            yield plane


def collection(kind, namespace=None):
    root, plural = COLLECTIONS[kind]
    return f"{root}/namespaces/{namespace}/{plural}" if namespace else f"{root}/{plural}"


def empty_namespace(kube, namespace):
    """Delete the workloads, pods and selectors in a namespace, since no namespace controller runs."""
    for kind in [kind for kind in COLLECTIONS if kind not in ("Node", "Namespace")]:
        kube.delete(collection(kind, namespace))

    def has_no_pods():
        # A controller may have been about to make one more.
        kube.delete(collection("Pod", namespace))
        return not kube.get(collection("Pod", namespace))["items"]

    eventually(has_no_pods)


class Kubelets:
    """In a `with` block, puts each new pod of the test's namespace on a node, starts it, and later stops it.

    A pod stays Pending while `may_start(pod)` is false, and terminating while `may_stop(pod)` is.
    """

    def __init__(self, kube):
        self.may_start = self.may_stop = lambda pod: True
        self._kube, self._pods = kube, collection("Pod", kube.namespace)
        self._stop_times, self._over = {}, threading.Event()
        self._thread = threading.Thread(target=self._run, daemon=True)

    def __enter__(self):
        self._thread.start()
        return self

    def __exit__(self, *_):
        self._over.set()
        self._thread.join()

    def _run(self):
        while not self._over.wait(0.05):
            for pod in self._kube.get(self._pods)["items"]:
                with contextlib.suppress(RuntimeError):  # It has gone meanwhile.
                    if "deletionTimestamp" in pod["metadata"]:
                        self._stop(pod)
                    elif "podIP" not in pod["status"] and self.may_start(pod):
                        self._start(pod)

    def _start(self, pod):
        name = pod["metadata"]["name"]
        if "nodeName" not in pod["spec"]:
            binding = {"metadata": {"name": name}, "target": {"name": self._node_for(pod["spec"])}}
            self._kube.plane.call("POST", f"{self._pods}/{name}/binding", binding)
        set_state(self._kube, f"{self._pods}/{name}", "Ready")

    def _stop(self, pod):
        metadata = pod["metadata"]
        delay = float(metadata.get("annotations", {}).get(STOPS_AFTER, 0))
        due = self._stop_times.setdefault(metadata["uid"], time.monotonic() + delay)
        if time.monotonic() >= due and self.may_stop(pod):
            # A StatefulSet's next pod has the same name.
            options = {"gracePeriodSeconds": 0, "preconditions": {"uid": metadata["uid"]}}
            self._kube.plane.call("DELETE", f"{self._pods}/{metadata['name']}", options)

    def _node_for(self, spec):
        """Return the first node that fits. If none does, any will do: judging that is the test's job."""
        node_affinity = spec.get("affinity", {}).get("nodeAffinity", {})
        required = node_affinity.get("requiredDuringSchedulingIgnoredDuringExecution", {})
        terms = required.get("nodeSelectorTerms", [{}])
        if "matchFields" in terms[0]:
            return terms[0]["matchFields"][0]["values"][0]

        def fits(node):
            labels = node["metadata"].get("labels", {})
            wanted = spec.get("nodeSelector", {})
            return wanted.items() <= labels.items() and any(matches(term, labels) for term in terms)

        return max(self._kube.get(collection("Node"))["items"], key=fits)["metadata"]["name"]


def settle(kube):
    """Wait until each workload in the test's namespace has as many ready pods as it wants, and no others."""

    def is_settled(kind, body):
        status = body["status"]
        if kind == "Job":
            return status.get("active") == 1
        if status.get("observedGeneration") != body["metadata"]["generation"]:
            return False
        if kind == "DaemonSet":
            return status["numberReady"] == status["desiredNumberScheduled"]
        return status.get("readyReplicas", 0) == status.get("replicas", 0) == body["spec"]["replicas"]

    def all_settled():
        kinds = ("Deployment", "StatefulSet", "DaemonSet", "Job")
        return all(
            is_settled(kind, body)
            for kind in kinds
            for body in kube.get(collection(kind, kube.namespace))["items"]
        )

    eventually(all_settled)
