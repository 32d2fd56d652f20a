"""The lists of objects that the rules draw on.

A rule simply asks for a list. One that has not been read comes back empty and is noted as wanted, so the
caller can read all that is wanted at once and run the rules again. What no rule asks for is never read.
"""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

from kubectl_safelabel.core.kinds.table import is_built_in
from kubectl_safelabel.core.objects import Json, Labels, dig, labels_at, type_of
from kubectl_safelabel.core.report.findings import Finding, Severity
from kubectl_safelabel.core.selection.dialects import NAME_LABEL
from kubectl_safelabel.core.selection.index import SelectionIndex
from kubectl_safelabel.core.selection.readers import UNKNOWN_KIND, Scope
from kubectl_safelabel.core.selection.relabels import Relabel
from kubectl_safelabel.core.selection.selections import Selection
from kubectl_safelabel.core.text import listed

NAMESPACE_FIELD = "metadata.namespace"
# Past this many narrow lists of one type, one list of them all is cheaper.
_FEW = {NAMESPACE_FIELD: 3}
_EMPTY = SelectionIndex(())


class Need(NamedTuple):
    type: str
    field: str = ""  # With `value`, it narrows the list.
    value: str = ""
    whole: bool = True  # Otherwise the metadata will do.

    @classmethod
    def of(cls, type_: str, namespace: str | None = None, whole: bool = True) -> "Need":
        return cls(type_, NAMESPACE_FIELD if namespace else "", namespace or "", whole)

    @classmethod
    def of_namespace(cls, name: str) -> "Need":
        """The Namespace itself."""
        return cls("Namespace", "metadata.name", name, whole=False)

    @property
    def wide(self) -> "Need":
        return Need(self.type, whole=self.whole)


class Survey(NamedTuple):
    """Which types there are."""

    types: frozenset[str]
    custom: Mapping[str, Sequence[str] | None]  # What each can select, or None if its schema does not say.
    gaps: Sequence[tuple[str, str]] = ()  # What could not be surveyed, and why.


class World:
    def __init__(self) -> None:
        self.survey: Survey | None = None
        self.lists: dict[Need, list[Json]] = {}
        self.unread: dict[Need, str] = {}  # Why not.
        self._indexes: dict[Need, SelectionIndex] = {}
        self._asked: dict[Need, None] = {}  # A set that keeps its order.
        self._parts: dict[tuple[Need, str], dict[str | None, list[Json]]] = {}

    def all(self, type_: str, namespace: str | None = None, whole: bool = True) -> list[Json]:
        return self.get(Need.of(type_, namespace, whole))

    def get(self, need: Need) -> list[Json]:
        if not (self.survey and need.type in self.survey.types):
            return []
        for read in (need,) if need.whole else (need, need._replace(whole=True)):
            if read in self.lists:
                return self.lists[read]
            if read.wide in self.lists:
                return self._part(read)
        self._asked[need] = None
        return []

    def index(self, need: Need) -> SelectionIndex:
        if need not in self._indexes and (bodies := self.get(need)):
            self._indexes[need] = SelectionIndex(bodies)
        return self._indexes.get(need, _EMPTY)

    def namespace_labels(self, name: str) -> Labels:
        found = self.get(Need.of_namespace(name))
        return {NAME_LABEL: name} | (labels_at(found[0]) if found else {})

    def is_in(self, scope: Scope, namespace: str | None) -> bool:
        if namespace is None or namespace in scope.names:
            return True
        return scope.selector.matches(
            self.namespace_labels(namespace)
            if scope.selector.keys - {NAME_LABEL}
            else {NAME_LABEL: namespace}
        )

    def picks(self, selection: Selection, target: Relabel, labels: Labels) -> bool:
        """Whether it would select the target, if that had these labels."""
        return (
            selection.selector.matches(labels)
            and selection.may_pick(target.body)
            and self.is_in(selection.scope, target.ref.namespace)
        )

    @property
    def wanted(self) -> list[Need]:
        open_: dict[Need, list[Need]] = {}
        for need in self._asked:
            if not (need in self.lists or need in self.unread or (wide := need.wide) in self.lists):
                open_.setdefault(wide, []).append(need)
        return [need for wide, needs in open_.items() for need in self._cheapest(wide, needs)]

    def _cheapest(self, wide: Need, needs: list[Need]) -> list[Need]:
        counts = Counter(need.field for need in needs)
        is_many = wide in needs or any(count > _FEW.get(field, 1) for field, count in counts.items())
        return [wide] if is_many and wide not in self.unread else needs

    @property
    def is_complete(self) -> bool:
        return bool(self.survey) and not self.wanted

    def gaps(self) -> Iterator[Finding]:
        """One note for all that could not be looked at."""
        reasons: dict[str, dict[str, None]] = {}
        for what, why in self.survey.gaps if self.survey else ():
            reasons.setdefault(why, {})[what] = None
        read = {need.type for need in self.lists}
        for need in sorted(self._asked):
            if need in self.unread:
                elsewhere = " in other namespaces" if need.type in read and not need.field else ""
                reasons.setdefault(self.unread[need], {})[need.type.partition(".")[0] + elsewhere] = None
        if parts := [f"{listed(list(names), 30)}, as {why}" for why, names in reasons.items()]:
            yield Finding(Severity.NOTE, "not-checked", f"not looked at: {'; '.join(parts)}")

    def fill_with(self, bodies: Iterable[Json]) -> None:
        """These objects are all that there is."""
        types: dict[str, list[Json]] = {}
        for body in bodies:
            types.setdefault(type_of(body["apiVersion"], body["kind"]), []).append(body)
        self.lists = {Need(type_): own for type_, own in types.items()}
        self.survey = Survey(
            frozenset(types), {t: [UNKNOWN_KIND] for t in types if not is_built_in(t.partition(".")[2])}
        )

    def _part(self, need: Need) -> list[Json]:
        if (need.wide, need.field) not in self._parts:
            parts: dict[str | None, list[Json]] = {}
            for body in self.lists[need.wide]:
                parts.setdefault(dig(body, need.field), []).append(body)
            self._parts[need.wide, need.field] = parts
        parts = self._parts[need.wide, need.field]
        # A file that names no namespace may end up in any.
        return parts.get(need.value, []) + (parts.get(None, []) if need.field == NAMESPACE_FIELD else [])
