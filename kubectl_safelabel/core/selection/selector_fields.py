"""The terms in which the tables say who reads labels, and what that means."""

from collections.abc import Callable
from enum import Enum, auto
from typing import NamedTuple

from kubectl_safelabel.core.objects import Json, dig
from kubectl_safelabel.core.report.findings import Severity
from kubectl_safelabel.core.selection.selectors import EVERYTHING, NOTHING, Selector, label_selector


class SelectorForm(Enum):
    MAP = auto()  # A plain map, all of which must match.
    SELECTOR = auto()  # matchLabels and matchExpressions.
    NODE_TERM = auto()  # A term of a node affinity.
    REQUIREMENTS = auto()  # A list of key, operator and values.
    KEY = auto()  # The name of a key.
    FIELD_PATH = auto()  # The downward API's `metadata.labels['KEY']`.
    TEXT = auto()  # A language that we do not parse.


class SelectsAll(Enum):
    """When a selector that asks for nothing selects everything. Otherwise it selects nothing."""

    NEVER = auto()
    IF_EMPTY = auto()
    IF_EMPTY_OR_MISSING = auto()


class MatchRule(Enum):
    """What a selector is for, where the rules need to know more than that it starts or stops matching."""

    GENERAL = auto()
    ADMISSION = auto()  # It limits which objects a webhook or an admission policy sees.
    ADMISSION_PARAMETERS = auto()  # It finds an admission policy's parameter objects.
    BUDGET = auto()  # It picks the pods of a PodDisruptionBudget.
    ENDPOINTS = auto()  # It picks the pods of a Service.
    MESH_SUBSET = auto()  # It picks some of the pods behind a DestinationRule's host.
    NETWORK_ISOLATION = auto()  # It picks the pods that a NetworkPolicy applies to.
    NETWORK_PEER = auto()  # It picks the peers that a NetworkPolicy allows.
    OWN_LABEL = auto()  # It names a label of the pod that holds it.
    OWNS_OBJECTS = auto()  # It picks the ReplicaSets, MachineSets or Machines of a controller.
    OWNS_PODS = auto()  # It picks the pods of a controller.
    PLACEMENT = auto()  # It picks the nodes on which a pod may run.
    POOL_MEMBERS = auto()  # It picks the nodes of a MachineConfigPool.


class MatchMessage(NamedTuple):
    """`OBJECT: stops DOING pod/a, THEN`. Where a severity is None, nothing is said."""

    code: str
    doing: str
    lost: Severity | None = Severity.WARNING
    gained: Severity | None = Severity.WARNING
    then_lost: str = ""
    then_gained: str = ""
    rule: MatchRule = MatchRule.GENERAL  # Which impact rule judges the match.


class Scope(NamedTuple):
    """The namespaces in which a selector looks: these by name, and any that the selector matches."""

    names: frozenset[str] = frozenset()
    selector: Selector = NOTHING


EVERYWHERE = Scope(selector=EVERYTHING)
ANY_KIND, UNKNOWN_KIND = "*", ""

# Each of these takes the object that selects, and the map in it that holds the selector.
ScopeRule = Callable[[Json, Json], Scope]
Condition = Callable[[Json, Json], object]


def own_namespace(body: Json, _: Json) -> Scope:
    """An object in none, being the cluster's or as yet a file's, looks in all."""
    namespace = dig(body, "metadata.namespace")
    return Scope(frozenset([namespace])) if isinstance(namespace, str) and namespace else EVERYWHERE


def everywhere(body: Json, holder: Json) -> Scope:
    return EVERYWHERE


def beside(field: str = "namespaceSelector", otherwise: ScopeRule = own_namespace) -> ScopeRule:
    """Where a selector beside this one says."""

    def scope(body: Json, holder: Json) -> Scope:
        value = holder.get(field)
        return Scope(selector=label_selector(value)) if isinstance(value, dict) else otherwise(body, holder)

    return scope


class SelectorField(NamedTuple):
    """A field that reads labels. Its path is as in `PathTree`, and may hold choices in braces."""

    path: str
    selects: str  # A type, as in `ReplicaSet.apps`.
    message: MatchMessage
    form: SelectorForm = SelectorForm.SELECTOR
    blank: SelectsAll = SelectsAll.IF_EMPTY
    scope: ScopeRule = own_namespace
    when: Condition | None = None
    only: Callable[[Json, Json, Json], object] | None = None  # As `when`, and of the picked object too.
    either: int = 0  # Selectors whose paths differ only in this many last steps stand in for each other.
    dialect: Callable[[str], str | None] | None = None  # From a key as written to a label's, if it is one.
    wildcards: bool = False
    own: bool = False  # It picks what the object runs, serves or configures.
    immutable: bool = False  # The server refuses to change it.

    @property
    def rule(self) -> MatchRule:
        return self.message.rule

    def under(self, prefix: str) -> "SelectorField":
        return self._replace(path=f"{prefix}.{self.path}")


SelectorTable = list[tuple[str, list[SelectorField]]]  # The types, with choices in braces, and their readers.
