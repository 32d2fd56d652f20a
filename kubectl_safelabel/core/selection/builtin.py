"""The table of selector fields in the kinds of Kubernetes itself."""

from typing import Any

from kubectl_safelabel.core.kinds.known_kinds import ADMISSION, NETWORKING, RBAC
from kubectl_safelabel.core.objects import Json, Ref, dig, list_at
from kubectl_safelabel.core.report.findings import Severity
from kubectl_safelabel.core.selection.selector_fields import (
    ANY_KIND,
    EVERYWHERE,
    MatchMessage,
    MatchRule,
    Scope,
    SelectorField,
    SelectorForm,
    SelectorTable,
    SelectsAll,
    everywhere,
    from_sibling_selector,
    own_namespace,
)
from kubectl_safelabel.core.selection.selectors import label_selector
from kubectl_safelabel.core.text import plural

_NOTE = Severity.NOTE

ENDPOINTS = MatchMessage("service-endpoints", "selecting", gained=_NOTE, rule=MatchRule.ENDPOINTS)
_CONTROLS_PODS = MatchMessage("pod-released", "selecting", rule=MatchRule.OWNS_PODS)
BUDGET = MatchMessage("disruption-budget", "covering")
ISOLATION = MatchMessage("network-policy", "applying to", rule=MatchRule.NETWORK_ISOLATION)
PEER = MatchMessage("network-policy", "matching", rule=MatchRule.NETWORK_PEER)
_ADMISSION_SCOPE = MatchMessage("admission-scope", "applying to", rule=MatchRule.ADMISSION)
PLACEMENT = MatchMessage("pod-placement", "selecting", rule=MatchRule.PLACEMENT)
OWNS = MatchMessage(
    "owner-changed",
    "owning",
    then_lost="and replaces any that is in use, which doubles what it runs",
    rule=MatchRule.OWNS_OBJECTS,
)
_LATER_PODS = "which affects where later pods are scheduled"
SCHEDULING = MatchMessage(
    "scheduling", "matching", lost=_NOTE, gained=_NOTE, then_lost=_LATER_PODS, then_gained=_LATER_PODS
)
_AFFINITY = SCHEDULING._replace(lost=Severity.WARNING, gained=Severity.WARNING)
_TOPOLOGY = MatchMessage(
    "scheduling", "finding its key on", gained=None, then_lost="which is then in no topology domain"
)
_OWN_KEY = MatchMessage("selector-match", "finding its key on", gained=None, rule=MatchRule.OWN_LABEL)
_VOLUME = MatchMessage(
    "volume-placement", "selecting", gained=None, then_lost="where its pods can then not run"
)

_REQUIRED = "requiredDuringSchedulingIgnoredDuringExecution"
_PREFERRED = "preferredDuringSchedulingIgnoredDuringExecution"
_POD_AFFINITY = "affinity.{podAffinity,podAntiAffinity}"
_TERMS = f"{_POD_AFFINITY}.{{{_REQUIRED}.*,{_PREFERRED}.*.podAffinityTerm}}"
_SPREAD = "topologySpreadConstraints.*"
_DOWNWARD = (
    "{{containers,initContainers}.*.env.*.valueFrom,volumes.*.{,projected.sources.*.}downwardAPI.items.*}"
)


def _affinity_scope(body: Json, term: Json) -> Scope:
    """Return the namespaces in which a pod affinity term looks for pods."""
    names = frozenset(map(str, list_at(term, "namespaces")))
    if isinstance(term.get("namespaceSelector"), dict):
        return Scope(names, label_selector(term["namespaceSelector"]))
    return Scope(names) if names else own_namespace(body, term)


def _is_its_own(body: Json, _: Json, pod: Json) -> bool:
    """Return True if the pod is the same object as the one that holds the field."""
    return Ref.of(body)[:4] == Ref.of(pod)[:4]


def is_enforced(policy: Json, direction: str) -> bool:
    """Return True if the NetworkPolicy restricts this direction, "ingress" or "egress".

    If `policyTypes` is missing, as it can be in a file, the server's default applies.
    """
    default = ["Ingress", "Egress"] if dig(policy, "spec.egress") else ["Ingress"]
    return direction.capitalize() in (list_at(policy, "spec.policyTypes") or default)


def _peers(direction: str, side: str) -> list[SelectorField]:
    """Return the pod and namespace selectors of a NetworkPolicy's peers in one direction."""

    def applies(policy: Json, peer: Json) -> bool:
        return is_enforced(policy, direction) and "ipBlock" not in peer

    path = f"spec.{direction}.*.{side}.*"
    return [
        SelectorField(
            f"{path}.podSelector",
            "Pod",
            PEER,
            selects_all=SelectsAll.IF_EMPTY_OR_MISSING,
            scope=from_sibling_selector(),
            when=applies,
            alternative_depth=2,
        ),
        SelectorField(f"{path}.namespaceSelector", "Namespace", PEER, when=applies, alternative_depth=2),
    ]


def rules_cover(rules: list[Any], target: Json) -> bool:
    """Return True if any of these admission rules covers the target's group and resource."""
    ref = Ref.of(target)
    names = {"*", "*/*", plural(ref.kind), ref.kind.lower()}
    return any(
        {"*", ref.group} & set(map(str, list_at(rule, "apiGroups")))
        and names & set(map(str, list_at(rule, "resources")))
        for rule in rules
    )


def _is_admitted(_: Json, matcher: Json, target: Json) -> bool:
    """Return True if the webhook, policy or binding covers the target's resource.

    A binding with no rules leaves the choice to its policy, and so counts as covering every resource.
    """
    rules = list_at(matcher, "rules") or list_at(matcher, "resourceRules")
    return rules_cover(rules, target) if rules else "clientConfig" not in matcher


def _admission(matcher: str) -> list[SelectorField]:
    """Return the namespace and object selectors of the webhook, policy or binding at this path."""
    scope = from_sibling_selector(otherwise=everywhere)
    return [
        SelectorField(f"{matcher}.namespaceSelector", "Namespace", _ADMISSION_SCOPE),
        SelectorField(
            f"{matcher}.objectSelector",
            ANY_KIND,
            _ADMISSION_SCOPE,
            scope=scope,
            target_condition=_is_admitted,
        ),
    ]


def _mentions_labels(_: Json, condition: Json) -> bool:
    return "labels" in str(condition.get("expression"))


def _param_scope(body: Json, param_ref: Json) -> Scope:
    return Scope(frozenset([str(param_ref["namespace"])])) if param_ref.get("namespace") else EVERYWHERE


_PARAMS = MatchMessage("admission-scope", "taking its parameters from", rule=MatchRule.ADMISSION_PARAMETERS)
_CONDITION = SelectorField(
    "matchConditions.*.expression", ANY_KIND, _ADMISSION_SCOPE, SelectorForm.TEXT, when=_mentions_labels
)
CLAIM = SelectorField(
    "spec.selector",
    "PersistentVolume",
    MatchMessage("volume-placement", "selecting", gained=_NOTE),
    immutable=True,
)
POD_SPEC = [
    SelectorField("nodeSelector", "Node", PLACEMENT, SelectorForm.MAP),
    SelectorField(
        f"affinity.nodeAffinity.{_REQUIRED}.nodeSelectorTerms.*",
        "Node",
        PLACEMENT,
        SelectorForm.NODE_TERM,
        SelectsAll.NEVER,
    ),
    SelectorField(
        f"affinity.nodeAffinity.{_PREFERRED}.*.preference", "Node", SCHEDULING, SelectorForm.NODE_TERM
    ),
    SelectorField(f"{_POD_AFFINITY}.{_REQUIRED}.*.labelSelector", "Pod", _AFFINITY, scope=_affinity_scope),
    SelectorField(
        f"{_POD_AFFINITY}.{_PREFERRED}.*.podAffinityTerm.labelSelector",
        "Pod",
        SCHEDULING,
        scope=_affinity_scope,
    ),
    SelectorField(f"{_POD_AFFINITY}.{_REQUIRED}.*.namespaceSelector", "Namespace", _AFFINITY),
    SelectorField(
        f"{_POD_AFFINITY}.{_PREFERRED}.*.podAffinityTerm.namespaceSelector", "Namespace", SCHEDULING
    ),
    SelectorField(f"{_SPREAD}.labelSelector", "Pod", SCHEDULING, selects_all=SelectsAll.NEVER),
    SelectorField(f"{{{_TERMS},{_SPREAD}}}.topologyKey", "Node", _TOPOLOGY, SelectorForm.KEY),
    SelectorField(
        f"{{{_TERMS},{_SPREAD}}}.{{match,mismatch}}LabelKeys.*",
        "Pod",
        _OWN_KEY,
        SelectorForm.KEY,
        target_condition=_is_its_own,
    ),
    SelectorField(
        f"{_DOWNWARD}.fieldRef.fieldPath",
        "Pod",
        _OWN_KEY,
        SelectorForm.FIELD_PATH,
        target_condition=_is_its_own,
    ),
    CLAIM._replace(immutable=False).under("volumes.*.ephemeral.volumeClaimTemplate"),
]


def pod_spec(path: str = "spec.template.spec", immutable: bool = False) -> list[SelectorField]:
    """Return the selector fields of a pod spec at this path."""
    return [selector_field.under(path)._replace(immutable=immutable) for selector_field in POD_SPEC]


_PODS = SelectorField("spec.selector", "Pod", _CONTROLS_PODS, is_main=True, immutable=True)
PODS_BY_MAP = SelectorField(
    "spec.selector", "Pod", _CONTROLS_PODS, SelectorForm.MAP, SelectsAll.NEVER, is_main=True
)
REPLICA_SETS = SelectorField("spec.selector", "ReplicaSet.apps", OWNS, is_main=True, immutable=True)
_AGGREGATES = MatchMessage(
    "role-aggregation",
    "aggregating",
    then_lost="so whoever has this role loses those rules",
    then_gained="so whoever has this role gets those rules",
)

BUILT_IN: SelectorTable = [
    # An ExternalName Service ignores its selector.
    (
        "Service",
        [PODS_BY_MAP._replace(message=ENDPOINTS, when=lambda _, spec: spec.get("type") != "ExternalName")],
    ),
    ("Pod", pod_spec("spec", immutable=True)),
    ("PodTemplate", pod_spec("template.spec")),
    ("ReplicationController", [PODS_BY_MAP, *pod_spec()]),
    ("{ReplicaSet,DaemonSet,StatefulSet}.apps", [_PODS, *pod_spec()]),
    ("StatefulSet.apps", [CLAIM.under("spec.volumeClaimTemplates.*")]),
    ("Deployment.apps", [REPLICA_SETS, *pod_spec()]),
    ("Job.batch", [_PODS, *pod_spec()]),
    ("CronJob.batch", pod_spec("spec.jobTemplate.spec.template.spec")),
    ("PodDisruptionBudget.policy", [SelectorField("spec.selector", "Pod", BUDGET, is_main=True)]),
    (
        f"NetworkPolicy.{NETWORKING}",
        [
            SelectorField(
                "spec.podSelector", "Pod", ISOLATION, selects_all=SelectsAll.IF_EMPTY_OR_MISSING, is_main=True
            ),
            *_peers("ingress", "from"),
            *_peers("egress", "to"),
        ],
    ),
    (
        "PersistentVolume",
        [
            SelectorField(
                "spec.nodeAffinity.required.nodeSelectorTerms.*",
                "Node",
                _VOLUME,
                SelectorForm.NODE_TERM,
                SelectsAll.NEVER,
                immutable=True,
            )
        ],
    ),
    ("PersistentVolumeClaim", [CLAIM._replace(when=lambda _, spec: not spec.get("volumeName"))]),
    (
        "StorageClass.storage.k8s.io",
        [
            SelectorField(
                "allowedTopologies.*.matchLabelExpressions",
                "Node",
                _VOLUME._replace(then_lost="which gets no new volumes"),
                SelectorForm.REQUIREMENTS,
                SelectsAll.NEVER,
                alternative_depth=2,
            )
        ],
    ),
    (
        "RuntimeClass.node.k8s.io",
        [SelectorField("scheduling.nodeSelector", "Node", _AFFINITY._replace(gained=None), SelectorForm.MAP)],
    ),
    (
        f"{{Mutating,Validating}}WebhookConfiguration.{ADMISSION}",
        [*_admission("webhooks.*"), _CONDITION.under("webhooks.*")],
    ),
    (
        f"{{Mutating,Validating}}AdmissionPolicy.{ADMISSION}",
        [*_admission("spec.matchConstraints"), _CONDITION.under("spec")],
    ),
    (
        f"{{Mutating,Validating}}AdmissionPolicyBinding.{ADMISSION}",
        [
            *_admission("spec.matchResources"),
            SelectorField("spec.paramRef.selector", ANY_KIND, _PARAMS, scope=_param_scope),
        ],
    ),
    (
        f"ClusterRole.{RBAC}",
        [SelectorField("aggregationRule.clusterRoleSelectors.*", f"ClusterRole.{RBAC}", _AGGREGATES)],
    ),
]
