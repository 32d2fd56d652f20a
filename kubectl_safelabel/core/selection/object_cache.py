"""The cache of object lists that the impact rules and checks read.

A rule asks for a list. If the list has not been read, the rule gets an empty list and the request is noted in
`wanted`. The caller then reads all wanted lists at once and runs the rules again. A list that no rule asks
for is never read.
"""

import contextlib
from collections import Counter
from collections.abc import Container, Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

from kubectl_safelabel.core.kinds.known_kinds import KINDS
from kubectl_safelabel.core.kinds.propagation import TEMPLATE_FIELDS
from kubectl_safelabel.core.objects import Json, Labels, dig, labels_at, type_in
from kubectl_safelabel.core.report.findings import Finding, Severity
from kubectl_safelabel.core.selection.controller_pods import AddedLabels, added_by_controllers
from kubectl_safelabel.core.selection.dialects import NAME_LABEL
from kubectl_safelabel.core.selection.index import SelectionIndex
from kubectl_safelabel.core.selection.kind_schemas import KindSchema, in_files
from kubectl_safelabel.core.selection.label_diffs import LabelDiff
from kubectl_safelabel.core.selection.pods import with_template_pods
from kubectl_safelabel.core.selection.selections import Selection
from kubectl_safelabel.core.selection.selector_fields import Scope
from kubectl_safelabel.core.text import counted, listed

NAMESPACE_FIELD = "metadata.namespace"
# With more narrowed lists of one type than this, one list of the whole type is cheaper. The limit for any
# other field is 1.
_FEW = {NAMESPACE_FIELD: 3}
_EMPTY, _NO_SCHEMA = SelectionIndex(()), KindSchema()


class ListRequest(NamedTuple):
    """A request to list the objects of one type."""

    type: str
    field: str = ""  # If set, only objects in which this field equals `value` are listed.
    value: str = ""
    whole: bool = True  # Whether whole objects are needed, or only their metadata.

    @classmethod
    def of(cls, type_: str, namespace: str | None = None, whole: bool = True) -> "ListRequest":
        """Return a request for a type in one namespace or, by default, in all."""
        return cls(type_, NAMESPACE_FIELD if namespace else "", namespace or "", whole)

    @classmethod
    def of_namespace(cls, name: str) -> "ListRequest":
        """Return a request for the Namespace object with this name."""
        return cls("Namespace", "metadata.name", name, whole=False)

    @property
    def wide(self) -> "ListRequest":
        """Return the same request for all objects of the type."""
        return ListRequest(self.type, whole=self.whole)


class AvailableTypes(NamedTuple):
    """The types that exist in the cluster or in the files."""

    types: frozenset[str] = frozenset()
    custom: Mapping[str, KindSchema] = {}
    gaps: Sequence[tuple[str, str]] = ()  # Each thing that could not be discovered, with the reason.
    cluster_scoped: frozenset[str] = frozenset()
    read_only: frozenset[str] = frozenset()  # The types whose objects cannot be patched.


class ObjectCache:
    """The lists of objects that have been read, and the requests for lists that are still needed."""

    def __init__(self, needs_schemas: bool = True) -> None:
        self.needs_schemas = needs_schemas  # Whether the rules will ask what custom kinds can select.
        self.available: AvailableTypes | None = None
        self.lists: dict[ListRequest, list[Json]] = {}
        self.unread: dict[ListRequest, str] = {}  # The reason that each failed list could not be read.
        self.controller_labels: AddedLabels = {}  # On a cluster, the pods have these already.
        self.may_gain_labels = False  # Whether kustomize may add labels that these manifests do not show.
        self.folders: Mapping[str | None, str] = {}  # In files, the folder of each object, by its uid.
        self._indexes: dict[ListRequest, SelectionIndex] = {}
        self._asked: dict[ListRequest, bool] = {}  # Whether it matters if the list cannot be read.
        self._is_required = True
        self._parts: dict[tuple[ListRequest, str], dict[str | None, list[Json]]] = {}

    @property
    def types(self) -> frozenset[str]:
        """Return the types that are known to exist."""
        return self.available.types if self.available else frozenset()

    def schema_of(self, type_: str) -> KindSchema:
        """Return what the schema of a custom type says, which for any other type is nothing."""
        return self.available.custom.get(type_, _NO_SCHEMA) if self.available else _NO_SCHEMA

    def all(self, type_: str, namespace: str | None = None, whole: bool = True) -> list[Json]:
        """Return the objects of a type in one namespace or, by default, in all. See `get`."""
        return self.get(ListRequest.of(type_, namespace, whole))

    def get(self, request: ListRequest) -> list[Json]:
        """Return the requested objects. If they have not been read, note the request and return []."""
        if request.type not in self.types:
            return []
        sufficient = (request,) if request.whole else (request, request._replace(whole=True))
        for read in sufficient:
            if read in self.lists:
                return self.lists[read]
            if read.wide in self.lists:
                return self._part(read)
        self._asked[request] = self._is_required or self._asked.get(request, False)
        return []

    def note_unread(self, request: ListRequest) -> None:
        """Make `gaps` name a list that could not be read, though no rule asked this cache for it."""
        self._asked[request] = True

    def with_changes(self, applied: Sequence[Json], deleted: Sequence[Json] = ()) -> "ObjectCache":
        """Return a view of this cache with some objects updated or created, and others deleted."""
        return _ChangedCache(self, applied, deleted)

    @contextlib.contextmanager
    def optionally(self) -> Iterator[None]:
        """Within this block, ask for lists that only refine a hint, and whose absence is worth no note."""
        self._is_required = False
        try:
            yield
        finally:
            self._is_required = True

    def could_list(self, type_: str) -> bool:
        """Return False if a list of this type was refused or failed, so an empty list proves nothing."""
        return not any(request.type == type_ for request in self.unread)

    def index(self, request: ListRequest) -> SelectionIndex:
        """Return an index of the selectors in the requested objects."""
        if (bodies := self.get(request)) and request not in self._indexes:
            self._indexes[request] = SelectionIndex(bodies, self.types)
        return self._indexes.get(request, _EMPTY)

    def namespace_labels(self, name: str) -> Labels:
        """Return a namespace's labels, including the name label that the server always adds."""
        found = self.get(ListRequest.of_namespace(name))
        return {NAME_LABEL: name} | (labels_at(found[0]) if found else {})

    def is_in(self, scope: Scope, namespace: str | None) -> bool:
        """Return True if a selector with this scope looks in the namespace, or if `namespace` is None."""
        if namespace is None or namespace in scope.names:
            return True
        return scope.selector.matches(
            self.namespace_labels(namespace)
            if scope.selector.keys - {NAME_LABEL}
            else {NAME_LABEL: namespace}
        )

    def selects(self, selection: Selection, target: LabelDiff, labels: Labels) -> bool:
        """Return True if the selection would select the target, were the target to have these labels."""
        return (
            selection.selector.matches(labels)
            and selection.may_select(target.body)
            and self.is_in(selection.for_type(target.ref.type).scope, target.ref.namespace)
        )

    @property
    def wanted(self) -> list[ListRequest]:
        """Return the lists to read next: those that were asked for, and have not been tried yet."""
        open_: dict[ListRequest, list[ListRequest]] = {}
        for request in self._asked:
            if not (request in self.lists or request in self.unread or (wide := request.wide) in self.lists):
                open_.setdefault(wide, []).append(request)
        return [request for wide, requests in open_.items() for request in self._cheapest(wide, requests)]

    def _cheapest(self, wide: ListRequest, requests: list[ListRequest]) -> list[ListRequest]:
        """Return these list requests, or one for the whole type if that is cheaper and has not failed."""
        counts = Counter(request.field for request in requests)
        is_many = wide in requests or any(count > _FEW.get(field, 1) for field, count in counts.items())
        return [wide] if is_many and wide not in self.unread else requests

    @property
    def is_complete(self) -> bool:
        """Return True if the available types are known, and no list is still wanted."""
        return bool(self.available) and not self.wanted

    def gaps(self, explained: Container[ListRequest] = ()) -> Iterator[Finding]:
        """Yield a single note that names everything that could not be read, if there is anything.

        `explained` holds the lists that the caller reports by itself.
        """
        reasons: dict[str, dict[str, None]] = {}
        if self.available:
            for what, why in self.available.gaps:
                reasons.setdefault(why, {})[what] = None
        read = {request.type for request in self.lists}
        for request, is_required in sorted(self._asked.items()):
            if is_required and request in self.unread and request not in explained:
                elsewhere = " in other namespaces" if request.type in read and not request.field else ""
                kind = request.type.partition(".")[0]
                reasons.setdefault(self.unread[request], {})[kind + elsewhere] = None
        if parts := [f"{listed(list(names), 30)}, as {why}" for why, names in reasons.items()]:
            kinds = counted(sum(map(len, reasons.values())), "kind")
            brief = f"{kinds} of object could not be checked; -v 1 lists them"
            yield Finding(Severity.NOTE, "not-checked", f"not looked at: {'; '.join(parts)}", brief=brief)

    def fill_with(self, bodies: Iterable[Json]) -> None:
        """Fill the cache with these objects, and treat them as the only objects that exist."""
        types: dict[str, list[Json]] = {}
        for body in bodies:
            types.setdefault(type_in(body), []).append(body)
        self.lists = {ListRequest(type_): of_type for type_, of_type in types.items()}
        self.available = AvailableTypes(
            frozenset(types),
            in_files(types),
            cluster_scoped=frozenset(t for t in types if t in KINDS and not KINDS[t].namespaced),
        )

    def fill_with_manifests(
        self, bodies: Sequence[Json], folders: Mapping[str | None, str], with_pods: bool = True
    ) -> None:
        """Fill the cache with objects from files and, if wanted, with pods that stand for their templates."""
        self.folders, self.controller_labels = folders, added_by_controllers(bodies)
        self.fill_with(with_template_pods(bodies, self.controller_labels) if with_pods else bodies)

    def as_controllers_label(self, labels: LabelDiff) -> list[LabelDiff]:
        """Return a template's labels with each set that its controller adds and a selector asks for."""
        if labels.field != TEMPLATE_FIELDS.get(labels.ref.type):
            return []
        added = self.controller_labels.get(labels.ref.uid, ())
        return [labels._replace(before=labels.before | more, after=labels.after | more) for more in added]

    def _part(self, request: ListRequest) -> list[Json]:
        """Return the objects that a request filters for, such as by namespace, from the type's full list."""
        if (request.wide, request.field) not in self._parts:
            parts: dict[str | None, list[Json]] = {}
            for body in self.lists[request.wide]:
                parts.setdefault(dig(body, request.field), []).append(body)
            self._parts[request.wide, request.field] = parts
        parts = self._parts[request.wide, request.field]
        # An object whose manifest names no namespace may be applied to any namespace.
        return parts.get(request.value, []) + (
            parts.get(None, []) if request.field == NAMESPACE_FIELD else []
        )


class _ChangedCache(ObjectCache):
    """A view of a cache with some objects changed. Filling the view fills that cache."""

    def __init__(self, base: ObjectCache, applied: Sequence[Json], deleted: Sequence[Json]) -> None:
        super().__init__(base.needs_schemas)
        self.available, self.lists, self.unread, self.folders = (
            base.available,
            base.lists,
            base.unread,
            base.folders,
        )
        self.controller_labels = base.controller_labels
        self._base, self._asked, self._applied = base, base._asked, ObjectCache()
        self._applied.fill_with(applied)
        if (
            self.available and not self.available.types >= self._applied.types
        ):  # A change may bring a new type.
            self.available = self.available._replace(types=self.available.types | self._applied.types)
        self._hidden = {dig(body, "metadata.uid") for body in (*applied, *deleted)}
        self._merged: dict[tuple[ListRequest, int], list[Json]] = {}

    def get(self, request: ListRequest) -> list[Json]:
        with contextlib.nullcontext() if self._is_required else self._base.optionally():
            stored = self._base.get(request)
        if (request, len(stored)) not in self._merged:  # The list is empty until it has been read.
            kept = (body for body in stored if dig(body, "metadata.uid") not in self._hidden)
            self._merged[request, len(stored)] = [*kept, *self._applied.get(request)]
            self._indexes.pop(request, None)
        return self._merged[request, len(stored)]
