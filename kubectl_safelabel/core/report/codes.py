"""Every finding's code. The gates, completion and a test of the docs all read this."""

from typing import NamedTuple

from kubectl_safelabel.core.report.findings import Severity

_SEVERITIES = {severity.value[0]: severity for severity in Severity}


class Code(NamedTuple):
    severities: tuple[Severity, ...]
    meaning: str


# The letters are its severities: error, disruptive, warning, note.
_ROWS = (
    # Any run
    ("also-changed", "w", "Admission changes a label that was not asked for"),
    ("ambiguous-type", "e", "A type means several things on this cluster"),
    ("bad-line", "e", "A line of a batch is wrong usage"),
    ("bad-manifest", "e", "A document is no object"),
    ("bad-report", "ew", "A report or a record cannot be used"),
    ("bad-target", "e", "A target contradicts a flag"),
    ("completion", "e", "Tab completion could not be set up"),
    ("fail-on", "e", "A finding that --fail-on names stopped the run"),
    ("forbidden", "e", "RBAC forbids a read"),
    ("handed-on", "n", "What follows for an object's pods or nodes"),
    ("history-failed", "w", "The run's record could not be saved"),
    ("interrupted", "e", "A signal stopped the run"),
    ("kubectl-failed", "e", "kubectl could not build a kustomization or fill a template"),
    ("near-miss", "w", "A key is a slip away from a well-known one"),
    ("no-history", "e", "There is no such run"),
    ("no-kubectl", "e", "Neither kubectl nor oc can be run"),
    ("no-match", "ew", "The targets select nothing"),
    ("no-such-object", "e", "A named object is missing"),
    ("no-such-type", "e", "A type means nothing on this cluster"),
    ("not-checked", "n", "Something could not be looked at"),
    ("not-handed-on", "n", "An object's pods or nodes do not get the change"),
    ("output-failed", "e", "Standard output could not be written"),
    ("passed-over", "n", "A file holds no manifest"),
    ("refused", "e", "The server would not answer a read"),
    ("role-label", "n", "Role labels are empty by design"),
    ("server-warning", "w", "The server sent a warning"),
    ("stays-on-node", "n", "A Node keeps a label that its Machine loses"),
    ("undoing", "n", "Names the run that is being undone"),
    ("warnings-as-errors", "e", "A warning stopped the run"),
    # Connecting
    ("bad-certificate", "e", "The server's certificate is not trusted"),
    ("bad-config", "e", "The kubeconfig cannot be used"),
    ("login-failed", "e", "The login failed"),
    ("no-config", "e", "There is no cluster to talk to"),
    ("server-error", "e", "The server keeps failing"),
    ("unreachable", "e", "The server does not answer"),
    # Impact
    ("active-label", "dwn", "A label that acts by itself starts or stops acting"),
    ("admission-scope", "w", "A webhook or an admission policy starts or stops applying"),
    ("daemonset-pod", "dwn", "A DaemonSet gains or loses a node"),
    ("disruption-budget", "w", "A PodDisruptionBudget starts or stops covering a pod"),
    ("immutable-selector", "d", "A file changes a selector that the server will not"),
    ("load-balancer", "dw", "A node leaves the external load balancers"),
    ("machine-labels", "w", "Cluster API passes the change on to present Machines and Nodes"),
    ("machine-pool", "dw", "A node changes its MachineConfigPool"),
    ("mesh", "w", "A service mesh's policy or route starts or stops applying"),
    ("monitoring", "wn", "Something starts or stops being scraped or loaded"),
    ("network-policy", "dw", "A network policy, or a peer in it, starts or stops matching"),
    ("nodes-replaced", "d", "Karpenter replaces nodes"),
    ("owned-label", "w", "Another manager is likely to put the label back"),
    ("owner-changed", "w", "A controller orphans or adopts a ReplicaSet or a Machine"),
    ("pod-adopted", "dw", "A controller adopts a pod"),
    ("pod-outdated", "d", "A controller replaces a pod that has lost its revision"),
    ("pod-placement", "w", "A pod or a workload no longer fits a node"),
    ("pod-released", "w", "A controller orphans a pod"),
    ("pod-security", "dw", "Pods violate the new Pod Security level"),
    ("pool-config", "dw", "A MachineConfigPool gains or loses configuration"),
    ("role-aggregation", "w", "A ClusterRole's rules join or leave another's"),
    ("scheduling", "wn", "An affinity or a spread constraint starts or stops matching"),
    ("selection-changed", "d", "A rename changes what is selected"),
    ("selector-match", "dwn", "Another selector starts or stops matching"),
    ("service-endpoints", "dwn", "A Service gains or loses pods"),
    ("set-by-machine", "w", "A Node's Machine will put the label back"),
    ("volume-placement", "wn", "A volume, a claim or a storage class loses or gains a match"),
    # Files, and --check
    ("bad-selector", "ew", "A selector is malformed"),
    ("bad-well-known-value", "ew", "A label that acts by itself has a value that its reader refuses"),
    ("blocked-labels", "e", "An invalid label keeps a Machine's labels from its Node"),
    ("duplicate-key", "ew", "A key is given twice"),
    ("empty-config", "e", "A pool configuration has no settings"),
    ("empty-pool-selector", "e", "A pool configuration selects no pool"),
    ("forbidden-label", "e", "A label that --forbid names is there"),
    ("invalid-key", "ew", "A key breaks label syntax"),
    ("invalid-name", "ew", "A name breaks its kind's rule"),
    ("invalid-value", "ew", "A value breaks label syntax"),
    ("misplaced-config", "e", "A pool configuration's settings are in the wrong place"),
    ("misplaced-labels", "e", "Labels or a node selector are indented to where nothing reads them"),
    ("misplaced-pool-selector", "e", "A pool configuration's selector is in the wrong place"),
    ("missing-config", "e", "A pool configuration lacks its settings"),
    ("missing-label", "e", "A label that --require names is not there"),
    ("missing-pool-selector", "e", "A pool configuration lacks its selector"),
    ("no-pool", "e", "A pool selector matches no MachineConfigPool"),
    ("no-value", "e", "A key has nothing after it"),
    ("not-a-string", "ew", "kubectl would not read it as written"),
    ("not-on-node", "w", "A Node lacks a label of its Machine"),
    ("selector-mismatch", "e", "A selector does not match its own template"),
    ("selects-job", "w", "A Service also selects a Job's pods"),
    ("selects-nothing", "w", "A selector matches nothing, and nearly matches something"),
    ("syntax", "e", "A file cannot be parsed"),
    ("too-large", "e", "A file is past a limit"),
    ("unreadable", "e", "A file cannot be read"),
    ("wrong-shape", "e", "A list or a word stands where a map belongs, or the other way round"),
)

CODES = {code: Code(tuple(_SEVERITIES[s] for s in letters), meaning) for code, letters, meaning in _ROWS}
