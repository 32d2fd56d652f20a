"""The table of finding codes, which the gates, tab completion and a test of the docs all read."""

from typing import NamedTuple

from kubectl_safelabel.core.report.findings import Severity

_SEVERITIES = {severity.value[0]: severity for severity in Severity}


class Code(NamedTuple):
    """The severities that findings with one code can have, and what the code means."""

    severities: tuple[Severity, ...]
    meaning: str


# Each row is a code, its severities and its meaning. The letters stand for error, disruptive, warning and
# note.
_ROWS = (
    # Any run
    ("also-changed", "w", "Admission changes a label that was not asked for"),
    ("ambiguous-type", "e", "A type name has several meanings on this cluster"),
    ("bad-base", "ew", "The base of a --diff cannot be found, or is empty"),
    ("bad-line", "e", "A line of a batch is not a valid command"),
    ("bad-manifest", "e", "A document is not a Kubernetes object"),
    ("bad-report", "ew", "A report or a record cannot be used"),
    ("bad-target", "e", "A target contradicts a flag"),
    ("cannot-recreate", "e", "It is not safe to recreate a workload, or an earlier recreate was cut short"),
    ("completion", "e", "Tab completion could not be set up"),
    ("fail-on", "e", "A finding that --fail-on names stopped the run"),
    ("forbidden", "e", "RBAC forbids a read"),
    ("handed-on", "n", "The change reaches an object's pods or nodes"),
    ("hard-link", "w", "An edited file has another name, which keeps the old content"),
    ("history-failed", "w", "The run's record could not be saved"),
    ("ignored-flag", "n", "A flag does nothing in this mode, or its value was not read as its value"),
    ("interrupted", "e", "A signal stopped the run"),
    ("kubectl-failed", "e", "kubectl could not build a kustomization or fill a template"),
    ("near-miss", "w", "A key looks like a typo of a well-known key, or of one that the object has"),
    ("migrating", "n", "Which step of a migration a run makes"),
    ("no-history", "e", "The history has no such run"),
    ("no-kubectl", "e", "Neither kubectl nor oc can be run"),
    ("no-match", "ewn", "The targets select nothing"),
    ("no-such-object", "e", "A named object is missing"),
    ("no-such-type", "e", "The cluster has no such type"),
    ("not-checked", "n", "Something could not be checked"),
    ("not-handed-on", "n", "An object's pods or nodes do not get the change"),
    ("output-failed", "e", "Standard output could not be written"),
    ("passed-over", "n", "A file is skipped, because it holds no manifest"),
    ("recreated", "w", "What follows from recreating a workload, or what could not be restored"),
    ("refused", "e", "The server refused a read"),
    ("role-label", "n", "Role labels are empty by design"),
    ("server-warning", "w", "The server sent a warning"),
    ("stays-on-node", "n", "A Node keeps a label that its Machine loses"),
    ("stuck", "e", "A migration or a recreate stops, because a wait runs out or a change is undone"),
    ("undoing", "n", "The run is undoing an earlier run"),
    ("warnings-as-errors", "e", "A warning stopped the run"),
    # Connecting
    ("bad-certificate", "e", "The server's certificate is not trusted"),
    ("bad-config", "e", "The kubeconfig cannot be used"),
    ("login-failed", "e", "The login failed"),
    ("no-config", "e", "There is no cluster to talk to"),
    ("server-error", "e", "The server keeps failing"),
    ("unreachable", "e", "The server does not answer"),
    # Impact
    ("active-label", "dwn", "A label that has an effect without any selector is set or removed"),
    ("admission-scope", "w", "A webhook or an admission policy starts or stops applying"),
    ("daemonset-pod", "dwn", "A DaemonSet gains or loses a node"),
    ("disruption-budget", "w", "A PodDisruptionBudget starts or stops covering a pod"),
    ("immutable-selector", "dw", "A selector or a template changes that the server does not let change"),
    ("load-balancer", "dw", "A node leaves the external load balancers"),
    ("machine-labels", "w", "Cluster API passes the change on to existing Machines and Nodes"),
    ("machine-pool", "dw", "A node changes its MachineConfigPool"),
    ("mesh", "w", "A service mesh's policy or route starts or stops applying"),
    ("monitoring", "wn", "Something starts or stops being scraped or loaded"),
    ("network-policy", "dw", "A network policy, or a peer in it, starts or stops matching"),
    ("nodes-replaced", "d", "Karpenter replaces nodes"),
    ("owned-label", "ew", "Another manager is likely to put the label back"),
    ("owner-changed", "w", "A controller orphans or adopts a ReplicaSet or a Machine"),
    ("pod-adopted", "dw", "A controller adopts a pod"),
    ("pod-outdated", "d", "A controller replaces a pod that has lost its revision label"),
    ("pod-placement", "dw", "A pod or a workload no longer fits a node"),
    ("pod-released", "w", "A controller orphans a pod"),
    ("pod-security", "dw", "Pods violate the new Pod Security level"),
    ("pool-config", "dw", "A MachineConfigPool gains or loses configuration"),
    ("role-aggregation", "w", "A ClusterRole's rules join or leave an aggregated ClusterRole"),
    ("rollback-gap", "w", "A Service's new selector misses an earlier revision of its workload"),
    ("rollout-gap", "dw", "A selector changes at once, and its pods only as they are replaced"),
    ("scheduling", "wn", "An affinity or a spread constraint starts or stops matching"),
    ("selection-changed", "dw", "A rename changes what is selected"),
    ("selector-match", "dwn", "Another selector starts or stops matching"),
    ("service-endpoints", "dwn", "A Service gains or loses pods"),
    ("set-by-machine", "w", "A Node's Machine will put the label back"),
    ("volume-placement", "wn", "A volume, a claim or a storage class loses or gains a match"),
    # Files, and --check
    (
        "build-changed",
        "ed",
        "An edit changes more in a kustomize build than was asked for, or breaks the build",
    ),
    ("encrypted", "w", "A document that SOPS has encrypted is not edited"),
    ("left-behind", "dwn", "Something that cannot be edited still uses the key"),
    ("bad-selector", "ew", "A selector is malformed"),
    ("bad-well-known-value", "ew", "A well-known label has a value that its controller does not accept"),
    ("blocked-labels", "ew", "An invalid label, taint or annotation keeps a Machine's labels from its Node"),
    ("duplicate-object", "e", "One object is given twice, so a --diff cannot tell which version is applied"),
    ("duplicate-key", "ew", "A key is given twice"),
    ("empty-config", "e", "A KubeletConfig or ContainerRuntimeConfig has no settings"),
    ("empty-pool-selector", "e", "A machineConfigPoolSelector is empty"),
    ("forbidden-label", "e", "A label that --forbid names is there"),
    ("invalid-key", "ew", "A key breaks label syntax"),
    ("invalid-name", "ew", "A name breaks its kind's rule"),
    ("invalid-value", "ew", "A value breaks label syntax"),
    ("misplaced-config", "e", "The settings of a KubeletConfig or ContainerRuntimeConfig are misplaced"),
    ("misplaced-labels", "e", "Labels or a node selector are indented to where nothing reads them"),
    ("misplaced-pool-selector", "e", "A machineConfigPoolSelector is in the wrong place"),
    ("missing-config", "e", "A KubeletConfig or ContainerRuntimeConfig lacks its block of settings"),
    ("missing-label", "e", "A label that --require names is not there"),
    ("missing-pool-selector", "e", "A machineConfigPoolSelector is missing"),
    ("no-pool", "e", "A pool selector matches no MachineConfigPool"),
    ("no-value", "e", "A key has no value after it"),
    ("not-a-string", "ew", "kubectl would not read a key or value as the string that is written"),
    ("not-on-node", "w", "A Node lacks a label of its Machine"),
    ("overlapping-selectors", "w", "A workload's selector also matches the pods of another"),
    ("selector-mismatch", "e", "A selector does not match its own template"),
    ("selects-job", "w", "A Service also selects a Job's pods"),
    ("selects-nothing", "w", "A selector matches nothing, and nearly matches something"),
    ("syntax", "e", "A file cannot be parsed"),
    ("too-large", "e", "A file is over a size limit"),
    ("unreadable", "e", "A file cannot be read"),
    ("volatile-selector", "w", "A label that changes with each release is in a field that must not change"),
    ("wrong-shape", "e", "A field is a map, a list or a string where it must be another of these"),
)

CODES = {code: Code(tuple(_SEVERITIES[s] for s in letters), meaning) for code, letters, meaning in _ROWS}
