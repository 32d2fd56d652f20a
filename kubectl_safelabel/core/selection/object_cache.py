"""The lists of objects that the rules draw on.

A rule simply asks for a list. One that has not been read comes back empty and is noted as wanted, so the
caller can read all that is wanted at once and run the rules again. What no rule asks for is never read.
"""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

from kubectl_safelabel.core.kinds.known_kinds import is_built_in
from kubectl_safelabel.core.objects import Json, Labels, dig, labels_at, type_of
from kubectl_safelabel.core.report.findings import Finding, Severity
from kubectl_safelabel.core.selection.dialects import NAME_LABEL
from kubectl_safelabel.core.selection.index import SelectionIndex
from kubectl_safelabel.core.selection.label_diffs import LabelDiff
from kubectl_safelabel.core.selection.later_labels import LaterLabels
from kubectl_safelabel.core.selection.selections import Selection
from kubectl_safelabel.core.selection.selector_fields import UNKNOWN_KIND, Scope
from kubectl_safelabel.core.text import listed

NAMESPACE_FIELD = "metadata.namespace"
# Past this many narrow lists of one type, one list of them all is cheaper.
_FEW = {NAMESPACE_FIELD: 3}
_EMPTY = SelectionIndex(())


class ListRequest(NamedTuple):
    type: str
    field: str = ""  # With `value`, it narrows the list.
    value: str = ""
    whole: bool = True  # Otherwise the metadata will do.

    @classmethod
    def of(cls, type_: str, namespace: str | None = None, whole: bool = True) -> "ListRequest":
        return cls(type_, NAMESPACE_FIELD if namespace else "", namespace or "", whole)

    @classmethod
    def of_namespace(cls, name: str) -> "ListRequest":
        """The Namespace itself."""
        return cls("Namespace", "metadata.name", name, whole=False)

    @property
    def wide(self) -> "ListRequest":
        return ListRequest(self.type, whole=self.whole)


class AvailableTypes(NamedTuple):
    """Which types there are."""

    types: frozenset[str]
    custom: Mapping[str, Sequence[str] | None]  # What each can select, or None if its schema does not say.
    gaps: Sequence[tuple[str, str]] = ()  # What could not be surveyed, and why.


class ObjectCache:
    def __init__(self, needs_schemas: bool = True) -> None:
        self.needs_schemas = needs_schemas  # Whether the rules will ask what custom kinds can select.
        self.available: AvailableTypes | None = None
        self.lists: dict[ListRequest, list[Json]] = {}
        self.unread: dict[ListRequest, str] = {}  # Why not.
        self.later_labels = LaterLabels()
        self.folders: Mapping[str | None, str] = {}  # In files, the folder of each object, by its uid.
        self._indexes: dict[ListRequest, SelectionIndex] = {}
        self._asked: dict[ListRequest, None] = {}  # A set that keeps its order.
        self._parts: dict[tuple[ListRequest, str], dict[str | None, list[Json]]] = {}

    def all(self, type_: str, namespace: str | None = None, whole: bool = True) -> list[Json]:
        return self.get(ListRequest.of(type_, namespace, whole))

    def get(self, request: ListRequest) -> list[Json]:
        if not (self.available and request.type in self.available.types):
            return []
        for read in (request,) if request.whole else (request, request._replace(whole=True)):
            if read in self.lists:
                return self.lists[read]
            if read.wide in self.lists:
                return self._part(read)
        self._asked[request] = None
        return []

    def could_list(self, type_: str) -> bool:
        """Return False if a list of this type was refused or failed, so that an empty one proves nothing."""
        return not any(request.type == type_ for request in self.unread)

    def index(self, request: ListRequest) -> SelectionIndex:
        if request not in self._indexes and (bodies := self.get(request)):
            self._indexes[request] = SelectionIndex(bodies)
        return self._indexes.get(request, _EMPTY)

    def namespace_labels(self, name: str) -> Labels:
        found = self.get(ListRequest.of_namespace(name))
        return {NAME_LABEL: name} | (labels_at(found[0]) if found else {})

    def is_in(self, scope: Scope, namespace: str | None) -> bool:
        if namespace is None or namespace in scope.names:
            return True
        return scope.selector.matches(
            self.namespace_labels(namespace)
            if scope.selector.keys - {NAME_LABEL}
            else {NAME_LABEL: namespace}
        )

    def selects(self, selection: Selection, target: LabelDiff, labels: Labels) -> bool:
        """Whether it would select the target, if that had these labels."""
        return (
            selection.selector.matches(labels)
            and selection.may_select(target.body)
            and self.is_in(selection.scope, target.ref.namespace)
        )

    @property
    def wanted(self) -> list[ListRequest]:
        open_: dict[ListRequest, list[ListRequest]] = {}
        for request in self._asked:
            if not (request in self.lists or request in self.unread or (wide := request.wide) in self.lists):
                open_.setdefault(wide, []).append(request)
        return [request for wide, requests in open_.items() for request in self._cheapest(wide, requests)]

    def _cheapest(self, wide: ListRequest, requests: list[ListRequest]) -> list[ListRequest]:
        counts = Counter(request.field for request in requests)
        is_many = wide in requests or any(count > _FEW.get(field, 1) for field, count in counts.items())
        return [wide] if is_many and wide not in self.unread else requests

    @property
    def is_complete(self) -> bool:
        return bool(self.available) and not self.wanted

    def gaps(self) -> Iterator[Finding]:
        """One note for all that could not be looked at."""
        reasons: dict[str, dict[str, None]] = {}
        for what, why in self.available.gaps if self.available else ():
            reasons.setdefault(why, {})[what] = None
        read = {request.type for request in self.lists}
        for request in sorted(self._asked):
            if request in self.unread:
                elsewhere = " in other namespaces" if request.type in read and not request.field else ""
                reasons.setdefault(self.unread[request], {})[request.type.partition(".")[0] + elsewhere] = (
                    None
                )
        if parts := [f"{listed(list(names), 30)}, as {why}" for why, names in reasons.items()]:
            yield Finding(Severity.NOTE, "not-checked", f"not looked at: {'; '.join(parts)}")

    def fill_with(self, bodies: Iterable[Json]) -> None:
        """These objects are all that there is."""
        types: dict[str, list[Json]] = {}
        for body in bodies:
            types.setdefault(type_of(body["apiVersion"], body["kind"]), []).append(body)
        self.lists = {ListRequest(type_): own for type_, own in types.items()}
        self.available = AvailableTypes(
            frozenset(types), {t: [UNKNOWN_KIND] for t in types if not is_built_in(t.partition(".")[2])}
        )

    def _part(self, request: ListRequest) -> list[Json]:
        if (request.wide, request.field) not in self._parts:
            parts: dict[str | None, list[Json]] = {}
            for body in self.lists[request.wide]:
                parts.setdefault(dig(body, request.field), []).append(body)
            self._parts[request.wide, request.field] = parts
        parts = self._parts[request.wide, request.field]
        # A file that names no namespace may end up in any.
        return parts.get(request.value, []) + (
            parts.get(None, []) if request.field == NAMESPACE_FIELD else []
        )
