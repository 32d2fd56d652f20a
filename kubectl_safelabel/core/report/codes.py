"""The table of finding codes, which the gates, tab completion and a test of the docs all read."""

from typing import NamedTuple

from kubectl_safelabel.core.report.findings import Severity

ERROR, DISRUPTIVE, WARNING, NOTE = Severity.ERROR, Severity.DISRUPTIVE, Severity.WARNING, Severity.NOTE


class Code(NamedTuple):
    """The severities that findings with one code can have, and what the code means."""

    severities: tuple[Severity, ...]
    meaning: str


def _code(meaning: str, *severities: Severity) -> Code:
    return Code(severities, meaning)


CODES = {
    # Any run
    "also-changed": _code("Admission changes a label that was not asked for", WARNING),
    "ambiguous-type": _code("A type name has several meanings on this cluster", ERROR),
    "bad-base": _code("The base of a --diff cannot be found, or is empty", ERROR, WARNING),
    "bad-line": _code("A line of a batch is not a valid command", ERROR),
    "bad-manifest": _code("A document is not a Kubernetes object", ERROR),
    "bad-report": _code("A report or a record cannot be used", ERROR, WARNING),
    "bad-target": _code("A target contradicts a flag", ERROR),
    "bad-waiver": _code("A safelabel/allow annotation names an unknown code", WARNING),
    "cannot-recreate": _code(
        "It is not safe to recreate a workload, or an earlier recreate was cut short", ERROR
    ),
    "completion": _code("Tab completion could not be set up", ERROR),
    "fail-on": _code("A finding that --fail-on names stopped the run", ERROR),
    "forbidden": _code("RBAC forbids a read", ERROR),
    "handed-on": _code("The change reaches an object's pods or nodes", NOTE),
    "hard-link": _code("An edited file has another name, which keeps the old content", WARNING),
    "history-failed": _code("The run's record could not be saved", WARNING),
    "ignored-flag": _code("A flag has no effect, or its value was not read as its value", WARNING, NOTE),
    "interrupted": _code("A signal stopped the run", ERROR),
    "kubectl-failed": _code("kubectl could not build a kustomization or fill a template", ERROR),
    "near-miss": _code("A key looks like a typo of a well-known key, or of one that the object has", WARNING),
    "migrating": _code("Which step of a migration a run makes", NOTE),
    "no-history": _code("The history has no such run", ERROR),
    "no-kubectl": _code("Neither kubectl nor oc can be run", ERROR),
    "no-match": _code("The targets select nothing", ERROR, WARNING, NOTE),
    "no-such-object": _code("A named object is missing", ERROR),
    "no-such-type": _code("The cluster has no such type", ERROR),
    "not-checked": _code("Something could not be checked", NOTE),
    "not-handed-on": _code("An object's pods or nodes do not get the change", NOTE),
    "output-failed": _code("Standard output could not be written", ERROR),
    "passed-over": _code("A file is skipped, because it holds no manifest", NOTE),
    "recreated": _code("What follows from recreating a workload, or what could not be restored", WARNING),
    "refused": _code("The server refused a read", ERROR),
    "render-failed": _code("A chart does not render, or a --render command gives no manifests", ERROR),
    "role-label": _code("Role labels are empty by design", NOTE),
    "server-warning": _code("The server sent a warning", WARNING),
    "stays-on-node": _code("A Node keeps a label that its Machine loses", NOTE),
    "stuck": _code("A migration or a recreate stops, because a wait runs out or a change is undone", ERROR),
    "undoing": _code("The run is undoing an earlier run", NOTE),
    "warnings-as-errors": _code("A warning stopped the run", ERROR),
    # Connecting
    "bad-certificate": _code("The server's certificate is not trusted", ERROR),
    "bad-config": _code("The kubeconfig cannot be used", ERROR),
    "login-failed": _code("The login failed", ERROR),
    "no-config": _code("There is no cluster to talk to", ERROR),
    "server-error": _code("The server keeps failing", ERROR),
    "unreachable": _code("The server does not answer", ERROR),
    # Impact
    "active-label": _code(
        "A label that has an effect without any selector is set or removed", DISRUPTIVE, WARNING, NOTE
    ),
    "admission-scope": _code("A webhook or an admission policy starts or stops applying", WARNING),
    "daemonset-pod": _code("A DaemonSet gains or loses a node", DISRUPTIVE, WARNING, NOTE),
    "disruption-budget": _code("A PodDisruptionBudget starts or stops covering a pod", WARNING),
    "immutable-selector": _code(
        "A selector or a template changes that the server does not let change", DISRUPTIVE, WARNING
    ),
    "load-balancer": _code("A node leaves the external load balancers", DISRUPTIVE, WARNING),
    "lost-with-node": _code("A node's replacement will not get a label that is set on the node alone", NOTE),
    "machine-labels": _code("Cluster API passes the change on to existing Machines and Nodes", WARNING),
    "machine-pool": _code("A node changes its MachineConfigPool", DISRUPTIVE, WARNING),
    "mesh": _code("A service mesh's policy or route starts or stops applying", WARNING),
    "monitoring": _code("Something starts or stops being scraped or loaded", WARNING, NOTE),
    "network-policy": _code(
        "A network policy, or a peer in it, starts or stops matching", DISRUPTIVE, WARNING
    ),
    "nodes-replaced": _code("Karpenter replaces nodes", DISRUPTIVE),
    "owned-label": _code("Another manager is likely to put the label back", ERROR, WARNING),
    "owner-changed": _code("A controller orphans or adopts a ReplicaSet or a Machine", WARNING),
    "pod-adopted": _code("A controller adopts a pod", DISRUPTIVE, WARNING),
    "pod-outdated": _code("A controller replaces a pod that has lost its revision label", DISRUPTIVE),
    "pod-placement": _code("A pod or a workload no longer fits a node", DISRUPTIVE, WARNING),
    "pod-released": _code("A controller orphans a pod", WARNING),
    "pod-security": _code("Pods violate the new Pod Security level", DISRUPTIVE, WARNING),
    "pool-config": _code("A MachineConfigPool gains or loses configuration", DISRUPTIVE, WARNING),
    "role-aggregation": _code("A ClusterRole's rules join or leave an aggregated ClusterRole", WARNING),
    "rollback-gap": _code("A Service's new selector misses an earlier revision of its workload", WARNING),
    "rollout-gap": _code(
        "A selector changes at once, and its pods only as they are replaced", DISRUPTIVE, WARNING, NOTE
    ),
    "scheduling": _code("An affinity or a spread constraint starts or stops matching", WARNING, NOTE),
    "selection-changed": _code("A rename changes what is selected", DISRUPTIVE, WARNING),
    "selector-match": _code("Another selector starts or stops matching", DISRUPTIVE, WARNING, NOTE),
    "service-endpoints": _code("A Service gains or loses pods", DISRUPTIVE, WARNING, NOTE),
    "set-by-machine": _code("A Node's Machine will put the label back", WARNING),
    "volume-placement": _code("A volume, a claim or a storage class loses or gains a match", WARNING, NOTE),
    # Files, and --check
    "build-changed": _code(
        "An edit changes more in a kustomize build than was asked for, or breaks the build", ERROR, DISRUPTIVE
    ),
    "encrypted": _code("A document that SOPS has encrypted is not edited", WARNING),
    "left-behind": _code("Something that cannot be edited still uses the key", DISRUPTIVE, WARNING, NOTE),
    "bad-selector": _code("A selector is malformed, or contradicts itself", ERROR, WARNING),
    "bad-well-known-value": _code(
        "A well-known label has a value that its controller does not accept", ERROR, WARNING
    ),
    "blocked-labels": _code(
        "An invalid label, taint or annotation keeps a Machine's labels from its Node", ERROR, WARNING
    ),
    "duplicate-object": _code(
        "One object is given twice, so a --diff cannot tell which version is applied", ERROR
    ),
    "duplicate-key": _code("A key is given twice", ERROR, WARNING),
    "empty-config": _code("A KubeletConfig or ContainerRuntimeConfig has no settings", ERROR),
    "empty-pool-selector": _code("A machineConfigPoolSelector is empty", ERROR, WARNING),
    "forbidden-label": _code("A label that --forbid names is there", ERROR),
    "invalid-key": _code("A key breaks label syntax", ERROR, WARNING),
    "invalid-name": _code("A name breaks its kind's rule", ERROR, WARNING),
    "invalid-value": _code("A value breaks label syntax", ERROR, WARNING),
    "misplaced-config": _code(
        "The settings of a KubeletConfig or ContainerRuntimeConfig are misplaced", ERROR
    ),
    "misplaced-labels": _code("Labels or a node selector are indented to where nothing reads them", ERROR),
    "misplaced-pool-selector": _code("A machineConfigPoolSelector is in the wrong place", ERROR),
    "missing-config": _code("A KubeletConfig or ContainerRuntimeConfig lacks its block of settings", ERROR),
    "missing-label": _code("A label that --require names is not there", ERROR),
    "missing-pool-selector": _code("A machineConfigPoolSelector is missing", ERROR),
    "no-pool": _code("A pool selector matches no MachineConfigPool", ERROR, WARNING),
    "no-value": _code("A key has no value after it", ERROR),
    "not-a-string": _code(
        "kubectl would not read a key or value as the string that is written", ERROR, WARNING
    ),
    "not-on-node": _code("A Node lacks a label of its Machine", WARNING),
    "overlapping-selectors": _code("A workload's selector also matches the pods of another", WARNING),
    "selector-mismatch": _code("A selector does not match its own template", ERROR, WARNING),
    "selects-job": _code("A Service also selects a Job's pods", WARNING),
    "selects-nothing": _code("A selector matches nothing, where it is surely meant to", WARNING),
    "syntax": _code("A file cannot be parsed", ERROR),
    "too-large": _code("A file is over a size limit", ERROR),
    "unmatched-selector": _code("A selector matches nothing at all", NOTE),
    "unreadable": _code("A file cannot be read", ERROR),
    "volatile-selector": _code(
        "A label that changes with each release is in a field that must not change", WARNING
    ),
    "wrong-shape": _code("A field is a map, a list or a string where it must be another of these", ERROR),
}
