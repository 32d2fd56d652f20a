"""API discovery: the resource types that the cluster serves, and how a typed name resolves to them."""

import functools
import threading
import urllib.parse
from collections.abc import Iterator
from typing import NamedTuple

from kubectl_safelabel.cluster.early_reads import EarlyRead
from kubectl_safelabel.cluster.session import Reply, Session
from kubectl_safelabel.cluster.transport import Request
from kubectl_safelabel.core.kinds.known_kinds import is_built_in
from kubectl_safelabel.core.objects import Json, Ref, dig, type_of
from kubectl_safelabel.core.report.errors import Forbidden, Refusal, ReportedError, Unreachable
from kubectl_safelabel.core.text import listed, nearest, quoted

_AGGREGATED = "application/json;g=apidiscovery.k8s.io;v={};as=APIGroupDiscoveryList"
_ACCEPT = f"{_AGGREGATED.format('v2')},{_AGGREGATED.format('v2beta1')},application/json"
_TRIES_PER_GROUP = 3


class Resource(NamedTuple):
    """One version of a resource type, as API discovery describes it."""

    group: str
    version: str
    plural: str
    kind: str
    namespaced: bool
    singular: str = ""
    short_names: tuple[str, ...] = ()
    categories: tuple[str, ...] = ()
    verbs: tuple[str, ...] = ()

    @property
    def api_version(self) -> str:
        return f"{self.group}/{self.version}".lstrip("/")

    @property
    def built_in(self) -> bool:
        return is_built_in(self.group)

    @property
    def type(self) -> str:
        """Return the kind and group, as in `Pod` or `Deployment.apps`."""
        return type_of(self.api_version, self.kind)

    def path(self, namespace: str | None, name: str | None = None) -> str:
        """Return the quoted URL path of the named object or, without a name, of the collection."""
        scope = ["namespaces", namespace] if self.namespaced and namespace else []
        steps = [*scope, self.plural, *([] if name is None else [name])]
        return "/".join(["/apis" if self.group else "/api", self.api_version, *map(_quoted_step, steps)])

    def __str__(self) -> str:
        return f"{self.plural}.{self.group}".rstrip(".")


@functools.lru_cache(maxsize=2**6)  # The paths of a bulk run differ only in their last step.
def _quoted_step(step: str) -> str:
    return urllib.parse.quote(step, safe="", errors="replace")


class Discovery:
    """The resource types of one cluster, fetched when they are first needed.

    Every run asks the server, because a cache on disk can be stale. Groups other than the core group are
    fetched only if a lookup needs them.
    """

    def __init__(self, session: Session) -> None:
        self._session = session
        self.down: list[str] = []  # The group versions whose discovery failed.
        self._asking = threading.Lock()
        self.resolve = functools.cache(self._resolve)
        self.listable = functools.cache(self._listable)
        self.find = functools.cache(self._find)
        self._roots_asked: set[str] = set()

    def read_early(self, *roots: str) -> list[EarlyRead]:
        """Return the reads of those of `/api` and `/apis` that have not been asked for yet."""
        new = [root for root in roots if root not in self._roots_asked]
        self._roots_asked.update(new)
        return [self._session.read_early(Request("GET", root, _ACCEPT)) for root in new]

    def _listable(self) -> dict[str, Resource]:
        """Return the listable resources by type, each in the version that the server prefers."""
        return {resource.type: resource for resource in _preferred(self._all) if "list" in resource.verbs}

    def _resolve(self, word: str) -> list[Resource]:
        """Return the resource that a command-line word names, or all the resources of a category."""
        name, dot, qualifier = word.lower().partition(".")
        found = [] if dot else _named(self._core, name)
        if not found:
            candidates = _in_group(self._all, qualifier) if dot else self._all
            found = _named(candidates, name) or [r for r in candidates if name in r.short_names]
        if not found and not dot and (category := _preferred([r for r in self._all if name in r.categories])):
            return category
        found = [resource for resource in found if resource.built_in][:1] or _preferred(found)
        if len(found) > 1:
            choices = " or ".join(map(str, found))
            raise ReportedError(
                "ambiguous-type", f"{quoted(word)} names more than one type", f"write {choices}"
            )
        if not found:
            raise self._no_such_type(word)
        return found

    def _find(self, group: str, kind: str, version: str | None = None) -> Resource | None:
        """Return the resource with this group and kind, in the preferred version unless one is given."""
        with self._asking:  # Without the lock, each thread would run its own discovery.
            resources = self._all if group else self._core
        return next(
            (r for r in resources if (r.group, r.kind) == (group, kind) and version in (None, r.version)),
            None,
        )

    def of(self, ref: Ref) -> Resource:
        """Return the resource for the reference's apiVersion and kind, or raise if the server has none."""
        if resource := self.find(ref.group, ref.kind, ref.api_version.rpartition("/")[2]):
            return resource
        other = self.find(ref.group, ref.kind)
        fix = f"write apiVersion: {other.api_version}" if other else "check both, or install its CRD"
        raise ReportedError(
            "no-such-type", f"the server has no kind {quoted(ref.kind)} in {quoted(ref.api_version)}", fix
        )

    def _no_such_type(self, word: str) -> ReportedError:
        names = {name for resource in self._all for name in (resource.plural, resource.singular)}
        likely = nearest(word.lower(), sorted(names), 0.8)
        fix = f"try {likely}" if likely else "`kubectl api-resources` lists the types"
        if word.endswith((".yaml", ".yml", ".json")):
            fix = "a file needs -f"
        elif "." in word:
            fix += '; if this starts a label, the label needs "="'
        down = f", unless it belongs to {listed(self.down)}, which is down" if self.down else ""
        return ReportedError("no-such-type", f"the server has no type {quoted(word)}{down}", fix)

    @functools.cached_property
    def _core(self) -> list[Resource]:
        return list(self._fetch("/api"))

    @functools.cached_property
    def _all(self) -> list[Resource]:
        return [*self._core, *self._fetch("/apis")]

    def _fetch(self, root: str) -> Iterator[Resource]:
        """Yield the resources under `/api` or `/apis`, from aggregated or legacy discovery."""
        self._roots_asked.add(root)
        try:
            body = self._session.read(Request("GET", root, _ACCEPT)).body
        except Forbidden:
            raise
        except Refusal as refusal:
            message = f"{self._session.server} does not answer as an API server: {refusal}"
            raise Unreachable("unreachable", message, "check the address") from None
        for group in body.get("items") or ():
            for version in group.get("versions") or ():
                yield from self._aggregated(dig(group, "metadata.name") or "", version)
        # Before 1.27, a server lists only its groups here, and each group must be asked for its types.
        for version in body.get("versions") or ():
            yield from self._from_group_version(root, version)
        for group in body.get("groups") or ():
            versions = filter(None, [group.get("preferredVersion"), *group["versions"]])
            for api_version in dict.fromkeys(version["groupVersion"] for version in versions):
                yield from self._from_group_version(root, api_version)

    def _aggregated(self, group: str, version: Json) -> Iterator[Resource]:
        """Yield the resources of one group version in an aggregated discovery document."""
        if version.get("freshness") == "Stale":
            self.down.append(f"{group}/{version['version']}")
            return
        for entry in version.get("resources") or ():
            if kind := dig(entry, "responseKind.kind"):
                words = _words(entry, "singularResource")
                yield Resource(
                    group, version["version"], entry["resource"], kind, entry["scope"] == "Namespaced", *words
                )

    def _from_group_version(self, root: str, api_version: str) -> Iterator[Resource]:
        """Yield the resources of one group version, fetched with a request of its own."""
        group, _, version = api_version.rpartition("/")
        body = self._ask_group(Request("GET", f"{root}/{api_version}", "application/json"))
        if body is None:
            self.down.append(api_version)
        for entry in dig(body, "resources") or ():
            if "/" not in entry["name"]:
                words = _words(entry, "singularName")
                yield Resource(group, version, entry["name"], entry["kind"], entry["namespaced"], *words)

    def _ask_group(self, request: Request) -> Json | None:
        """Return a group version's discovery document, or None if the server refuses or keeps failing.

        The tries are few, so that a group whose aggregated API is down does not hold up the other groups.
        """
        for attempt in range(_TRIES_PER_GROUP):
            try:
                outcome = self._session.once(request)
            except Refusal:
                break
            if isinstance(outcome, Reply):
                return outcome.body
            if not self._session.wait(outcome, attempt):
                raise outcome.error
        return None


def _words(entry: Json, singular: str) -> tuple[str, tuple[str, ...], tuple[str, ...], tuple[str, ...]]:
    """Return a discovery entry's singular name, short names, categories and verbs."""
    return (
        entry.get(singular) or "",
        tuple(entry.get("shortNames") or ()),
        tuple(entry.get("categories") or ()),
        tuple(entry.get("verbs") or ()),
    )


def _named(resources: list[Resource], name: str) -> list[Resource]:
    return [r for r in resources if name and name in (r.plural, r.singular, r.kind.lower())]


def _in_group(resources: list[Resource], qualifier: str) -> list[Resource]:
    """Return the resources that match the part of a type's name after its first dot.

    That part is `version.group`, a group, or the start of either.
    """
    version, dot, group = qualifier.partition(".")
    return (
        [r for r in resources if dot and r.version == version and r.group == group]
        or [r for r in resources if r.group == qualifier]
        or [r for r in resources if r.group.startswith(qualifier)]
        or [r for r in resources if r.version == version and r.group.startswith(group)]
    )


def _preferred(resources: list[Resource]) -> list[Resource]:
    """Return each resource in its preferred version only, which is the first that the server lists."""
    first: dict[str, Resource] = {}
    for resource in resources:
        first.setdefault(str(resource), resource)
    return list(first.values())
