"""The types in which the tables in `builtin.py` and `addons.py` describe selector fields."""

from collections.abc import Callable
from enum import Enum, auto
from typing import NamedTuple

from kubectl_safelabel.core.objects import Json, dig
from kubectl_safelabel.core.report.findings import Severity
from kubectl_safelabel.core.selection.selectors import EVERYTHING, NOTHING, Selector, label_selector


class SelectorForm(Enum):
    """The syntax in which a field refers to labels."""

    MAP = auto()  # A plain map of labels, all of which must match.
    SELECTOR = auto()  # A LabelSelector, with matchLabels and matchExpressions.
    NODE_TERM = auto()  # A term of a node affinity.
    REQUIREMENTS = auto()  # A list of requirements, each with a key, an operator and values.
    KEY = auto()  # A string that is one label key, such as a topologyKey.
    FIELD_PATH = auto()  # The downward API's `metadata.labels['KEY']`.
    TEXT = auto()  # An expression in a language that is not parsed, such as CEL. Any word may be a key.


class SelectsAll(Enum):
    """The cases in which a selector with no requirements selects everything, rather than nothing."""

    NEVER = auto()
    IF_EMPTY = auto()
    IF_EMPTY_OR_MISSING = auto()


class MatchRule(Enum):
    """The purpose of a selector, which decides how the impact of a change in its matches is worked out."""

    GENERAL = auto()
    ADMISSION = auto()  # It limits which objects a webhook or an admission policy sees.
    ADMISSION_PARAMETERS = auto()  # It finds an admission policy's parameter objects.
    ENDPOINTS = auto()  # It picks the pods of a Service.
    LOADS = auto()  # It picks the monitors or the rules of a Prometheus.
    MESH_SUBSET = auto()  # It picks some of the pods behind a DestinationRule's host.
    MONITORED_PODS = auto()  # It names a label of the pods behind a ServiceMonitor's Services.
    NETWORK_ISOLATION = auto()  # It picks the pods that a NetworkPolicy applies to.
    NETWORK_PEER = auto()  # It picks the peers that a NetworkPolicy allows.
    OWN_LABEL = auto()  # It names a label of the pod that holds it.
    OWNS_OBJECTS = auto()  # It picks the ReplicaSets, MachineSets or Machines of a controller.
    OWNS_PODS = auto()  # It picks the pods of a controller.
    PLACEMENT = auto()  # It picks the nodes on which a pod may run.
    POOL_MEMBERS = auto()  # It picks the nodes of a MachineConfigPool.


class MatchMessage(NamedTuple):
    """The finding to report when a selector stops or starts matching an object.

    The message reads "OBJECT: stops DOING pod/a, THEN_LOST" or "OBJECT: starts DOING pod/a, THEN_GAINED".
    """

    code: str  # The finding's code, from `report/codes.py`.
    doing: str  # What the object does to its matches, such as "selecting" or "applying to".
    lost: Severity | None = Severity.WARNING  # The severity of a lost match, or None to report nothing.
    gained: Severity | None = Severity.WARNING  # The severity of a new match, or None to report nothing.
    then_lost: str = ""  # A clause on what a lost match leads to, such as "which it no longer scrapes".
    then_gained: str = ""  # A clause on what a new match leads to.
    # The impact rule to use. Any but GENERAL may use its own wording and severity.
    rule: MatchRule = MatchRule.GENERAL


class Scope(NamedTuple):
    """The namespaces in which a selector looks: those in `names`, and any that `selector` matches."""

    names: frozenset[str] = frozenset()
    selector: Selector = NOTHING


EVERYWHERE = Scope(selector=EVERYTHING)
ANY_KIND, UNKNOWN_KIND = "*", ""

# Both kinds of function take the object that has the selector, and the map in it that holds the selector.
ScopeRule = Callable[[Json, Json], Scope]
Condition = Callable[[Json, Json], object]


def own_namespace(body: Json, _: Json) -> Scope:
    """Return the object's namespace as the scope, or all namespaces if it has none.

    An object has none if it is cluster-scoped, or if its manifest names no namespace.
    """
    namespace = dig(body, "metadata.namespace")
    return Scope(frozenset([namespace])) if isinstance(namespace, str) and namespace else EVERYWHERE


def everywhere(body: Json, holder: Json) -> Scope:
    """Return the scope of all namespaces."""
    return EVERYWHERE


def from_sibling_selector(
    field: str = "namespaceSelector", otherwise: ScopeRule = own_namespace
) -> ScopeRule:
    """Return a rule that takes the scope from the sibling namespace selector `field`, or else `otherwise`."""

    def scope(body: Json, holder: Json) -> Scope:
        value = holder.get(field)
        return Scope(selector=label_selector(value)) if isinstance(value, dict) else otherwise(body, holder)

    return scope


class SelectorField(NamedTuple):
    """A field that selects objects by their labels, or that names a label key."""

    path: str  # The dotted path of the field. "*" means every item of a list, and `{a,b}` gives alternatives.
    selects: str  # The type that it selects, such as "Pod" or "ReplicaSet.apps", or ANY_KIND or UNKNOWN_KIND.
    message: MatchMessage  # What to report when the field stops or starts matching an object.
    form: SelectorForm = SelectorForm.SELECTOR  # The syntax of the field's value.
    selects_all: SelectsAll = SelectsAll.IF_EMPTY  # Whether an empty or missing selector selects everything.
    scope: ScopeRule = own_namespace  # Returns the namespaces in which the selector looks.
    names_namespaces: bool = False  # Whether `scope` gets the selector itself, and not the map that holds it.
    implied: Selector = EVERYTHING  # Requirements that the controller adds to those in the field.
    # A test of the object and the map that holds the field. If it fails, the field is ignored.
    when: Condition | None = None
    # A test that takes the arguments of `when` and then a candidate object. If it fails, that candidate is
    # not selected, whatever its labels.
    target_condition: Callable[[Json, Json, Json], object] | None = None
    # Selectors whose paths differ only in this many final steps are ORed: 2 for `from.*.podSelector`. With 0,
    # only selectors that are themselves items of one list are ORed.
    alternative_depth: int = 0
    # Converts a key as the selector spells it to a label key, or to None if it is not a label. Cilium, for
    # example, puts a prefix before keys.
    dialect: Callable[[str], str | None] | None = None
    wildcards: bool = False  # Whether keys and values may hold wildcards, as in Kyverno.
    is_main: bool = False  # Whether it selects what the object runs, serves or configures.
    immutable: bool = False  # Whether the server refuses to change the field.

    @property
    def rule(self) -> MatchRule:
        return self.message.rule

    def under(self, prefix: str) -> "SelectorField":
        """Return a copy whose path starts with this prefix."""
        return self._replace(path=f"{prefix}.{self.path}")


def not_of_labels(path: str) -> SelectorField:
    """Return the entry for a field that has the shape of a selector, and selects no object by its labels."""
    return SelectorField(path, "nothing", MatchMessage("selector-match", ""), when=lambda *_: False)


# Each row holds a type, such as "{ReplicaSet,DaemonSet}.apps" with alternatives in braces, and its selector
# fields. "*.GROUP" means every kind of that group that has no row of its own.
SelectorTable = list[tuple[str, list[SelectorField]]]
