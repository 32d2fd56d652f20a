"""The table of rules, which `judge.py` runs in every mode.

A rule is a function that yields `Effect`s. One in `impact/` takes a `Change`, and says what follows from it.
One in `checks/` takes `Neighbours`, and says what is wrong with objects as they stand. A change is blamed for
such a fault if the rule finds it afterwards, and did not before. A rule is loaded only when it wakes.
"""

from collections.abc import Collection
from enum import Flag, auto
from typing import NamedTuple

from kubectl_safelabel.core.kinds.known_kinds import KINDS, MACHINE_CONFIG, NETWORKING
from kubectl_safelabel.core.kinds.propagation import TEMPLATE_FIELDS
from kubectl_safelabel.core.labels.controller_labels import POD_NAME
from kubectl_safelabel.core.labels.special_labels import (
    ARGO_INSTANCE,
    EXCLUDE_FROM_BALANCERS,
    SECURITY_KEYS,
    SPECIAL_LABELS,
    VOLATILE_KEYS,
)
from kubectl_safelabel.core.selection.machines import MACHINE, MACHINE_SET


class Mode(Flag):
    """What a run does, and what it can see."""

    CHECK_FILES = auto()
    CHECK_CLUSTER = auto()
    EDIT_FILES = auto()
    EDIT_CLUSTER = auto()
    DIFF_BASE = auto()
    DIFF_CLUSTER = auto()

    EDIT = EDIT_FILES | EDIT_CLUSTER
    MANIFESTS = CHECK_FILES | EDIT_FILES | DIFF_BASE | DIFF_CLUSTER
    CLUSTER = CHECK_CLUSTER | EDIT_CLUSTER | DIFF_CLUSTER
    ANY = MANIFESTS | CLUSTER


class Rule(NamedTuple):
    """A rule, and what wakes it."""

    function: str  # Its module and name, such as "checks.overlaps.overlapping_budgets".
    codes: str  # The codes of its findings, with spaces between them.
    kinds: Collection[str] = ()  # It runs only if an object of one of these types changes or is checked.
    # A change rule runs only if one of these keys changes. A state rule runs for an edit of such a key,
    # and for any edit that may change what a selector matches.
    keys: Collection[str] = ()
    modes: Mode = Mode.ANY
    # A fault gives way to what a change rule has said of the same object, unless this is set.
    says_more: bool = False
    is_grouped: bool = False  # Whether effects that say the same of several objects become one.

    @property
    def is_about_state(self) -> bool:
        return self.function.startswith("checks.")


_PODS = ("Pod", *TEMPLATE_FIELDS)
_NODES = (
    "Node",
    *(type_ for type_, kind in KINDS.items() if kind.propagation and kind.propagation.to == "nodes"),
)
_BUDGET, _POLICY = "PodDisruptionBudget.policy", f"NetworkPolicy.{NETWORKING}"
_POOLS = tuple(type_ for type_ in KINDS if type_.endswith(MACHINE_CONFIG))
_GATEWAYS = tuple(
    f"{kind}.gateway.{NETWORKING}"
    for kind in ("Gateway", "HTTPRoute", "GRPCRoute", "TCPRoute", "TLSRoute", "UDPRoute")
)
_MATCHES = (
    "admission-scope disruption-budget mesh monitoring network-policy not-checked owner-changed pool-config"
    " role-aggregation scheduling selector-match service-endpoints volume-placement nodes-replaced"
)
_OF_ONE_OBJECT = (
    "active-label bad-selector bad-well-known-value empty-pool-selector invalid-key invalid-value"
    " selector-mismatch volatile-selector"
)

RULES = (
    # What follows from a change
    Rule("impact.controllers.restored_names", "owned-label", _PODS, [POD_NAME], is_grouped=True),
    Rule("impact.selector_edits.immutable_fields", "immutable-selector"),
    Rule("impact.selectors.unchecked_edits", "not-checked"),
    Rule("impact.renames.rename_effects", "selection-changed"),
    Rule("impact.renames.rollback_gaps", "rollback-gap", modes=Mode.EDIT_CLUSTER),
    Rule("impact.rollout_gap.rollout_gaps", "rollout-gap", [*_PODS, "Service", _POLICY]),
    Rule("impact.network.cut_off_by_whole_policies", "network-policy", [_POLICY]),
    Rule("impact.services.recreations", "service-endpoints", _PODS),
    Rule("impact.selectors.changed_matches", _MATCHES),
    Rule("impact.controllers.controllers", "daemonset-pod pod-adopted pod-outdated pod-released", _PODS),
    Rule("impact.scheduling.placement", "daemonset-pod pod-placement scheduling"),
    Rule("impact.topology.crowded_domains", "scheduling", _NODES, is_grouped=True),
    Rule(
        "impact.volume_zones.stranded_volumes",
        "volume-placement",
        [*_NODES, "PersistentVolume"],
        is_grouped=True,
    ),
    Rule("impact.scheduling.load_balancers", "load-balancer", _NODES, [EXCLUDE_FROM_BALANCERS]),
    Rule("impact.pools.membership", "machine-pool", _NODES),
    Rule("impact.pod_security.pod_security", "not-checked pod-security", ["Namespace"], SECURITY_KEYS),
    Rule(
        "impact.unpropagated.unpropagated_labels",
        "not-handed-on",
        [*_PODS, *_NODES],
        modes=Mode.EDIT,
        is_grouped=True,
    ),
    Rule("impact.node_labels.machine_effects", "machine-labels nodes-replaced set-by-machine", _NODES),
    Rule(
        "impact.blocked_machines.blocked_machines", "blocked-labels pod-placement", [MACHINE], is_grouped=True
    ),
    Rule(
        "impact.acting_labels.acting_labels",
        "active-label bad-well-known-value",
        keys=[*SPECIAL_LABELS, ARGO_INSTANCE],
    ),
    Rule("impact.managed_labels.owned_labels", "owned-label", is_grouped=True),
    Rule(
        "impact.short_lived_labels.short_lived_labels",
        "lost-with-node owned-label",
        modes=Mode.EDIT_CLUSTER,
        is_grouped=True,
    ),
    # What is wrong in a state. --check and --diff find the faults of one object as they read its text.
    Rule(
        "checks.edited_objects.faults",
        _OF_ONE_OBJECT,
        keys=[*SPECIAL_LABELS, *VOLATILE_KEYS],
        modes=Mode.EDIT,
    ),
    Rule("checks.unmatched.selectors_without_match", "selects-nothing unmatched-selector"),
    Rule("checks.placement.pods_without_node", "pod-placement selects-nothing unmatched-selector", _PODS),
    Rule("checks.routes.unattached_routes", "selects-nothing", _GATEWAYS),
    Rule("checks.claims.unbindable_claims", "volume-placement", ["PersistentVolumeClaim", *_PODS]),
    Rule("checks.overlaps.selected_jobs", "selects-job", ["Service"], modes=Mode.MANIFESTS),
    Rule(
        "checks.overlaps.replaced_endpoints",
        "service-endpoints",
        ["Service"],
        ["kubernetes.io/service-name"],
        Mode.MANIFESTS,
    ),
    Rule("checks.overlaps.overlapping_workloads", "overlapping-selectors", _PODS),
    Rule("checks.overlaps.overlapping_budgets", "disruption-budget", [_BUDGET, *_PODS], says_more=True),
    Rule("checks.unmatched.idle_spread_constraints", "scheduling", _PODS),
    Rule("checks.unmatched.unloaded_monitors", "monitoring"),
    Rule("checks.machine_labels.selectors_without_pool", "no-pool", _POOLS, modes=Mode.CLUSTER),
    Rule(
        "checks.balancers.unbalanced_services",
        "load-balancer",
        ["Service", "Node"],
        modes=Mode.CHECK_CLUSTER | Mode.DIFF_CLUSTER,
    ),
    # Just after a change, a Node has not yet got its Machine's labels, and that is no fault.
    Rule(
        "checks.machine_labels.labels_missing_from_nodes",
        "blocked-labels not-on-node",
        [MACHINE, MACHINE_SET, "Node"],
        modes=Mode.CHECK_CLUSTER,
    ),
)
