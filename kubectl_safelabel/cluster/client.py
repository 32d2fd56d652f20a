"""The client that reads and patches objects of any type."""

import contextlib
import functools
import re
import sys
import threading
import urllib.parse
from collections.abc import Callable, Iterator

from kubectl_safelabel.cluster.credentials import login_for
from kubectl_safelabel.cluster.discovery import Discovery, Resource
from kubectl_safelabel.cluster.early_reads import EarlyRead
from kubectl_safelabel.cluster.kubeconfig import Config
from kubectl_safelabel.cluster.session import Expired, Reply, Session, TransientFailure, Warn
from kubectl_safelabel.cluster.transport import Request, Transport
from kubectl_safelabel.core.labels.field_managers import label_entries
from kubectl_safelabel.core.labels.special_labels import (
    ARGO_TRACKING,
    DEFAULT_CLASS,
    FLUX_RECONCILE,
    FLUX_SSA,
    HELM_RELEASE,
    RECREATING,
)
from kubectl_safelabel.core.objects import Json, Ref, dig, labels_at
from kubectl_safelabel.core.options import Options
from kubectl_safelabel.core.report.errors import Forbidden, Refusal
from kubectl_safelabel.core.selection.machines import MACHINE_ANNOTATION

PAGE_SIZE = 500

_WHOLE = "application/json"
_METADATA = "application/json;as=PartialObjectMetadata{};g=meta.k8s.io;v=v1,application/json"
_MAX_EXPIRIES = 10
# The only annotations that the rules read.
_ANNOTATIONS = (
    MACHINE_ANNOTATION,
    HELM_RELEASE,
    ARGO_TRACKING,
    FLUX_SSA,
    FLUX_RECONCILE,
    RECREATING,
    DEFAULT_CLASS,
)


class Cluster:
    """A connection to one cluster, for getting, listing and patching objects.

    Methods fetch only an object's metadata unless `whole` is true or the options ask for whole objects.
    """

    def __init__(
        self, config: Config, options: Options, run_id: str, log: Callable[[str], None], warn: Warn
    ) -> None:
        transport = Transport(config, options.concurrency, run_id, log)
        login = login_for(config, options.connection, options.stdin_is_taken)
        self.session = Session(transport, login, options.connection.timeout, warn)
        self.types = Discovery(self.session)
        self.server, self.context, self.namespace = transport.server, config.context, config.namespace
        self._options, self.name_run = options, transport.name_run
        # The resources and namespaces for which the user may list but not get.
        self._listed_only: set[tuple[Resource, str | None]] = set()

    def get(self, ref: Ref, whole: bool = False, rereading: bool = False) -> Json | None:
        """Return the object, or None if it does not exist."""
        body = self.get_as_stored(ref, whole, rereading)
        return body and self._typed(body, ref, whole)

    def get_as_stored(self, ref: Ref, whole: bool, rereading: bool = False) -> Json | None:
        """Return the object like `get`, with the annotations and managedFields that say who applied it."""
        try:
            body = self.session.read(Request("GET", self._path(ref), self._accept(whole)), rereading).body
        except Refusal as refusal:
            if refusal.status != 404:
                raise
            return None
        return body | {"apiVersion": ref.api_version, "kind": ref.kind}

    def get_early(self, resource: Resource, namespace: str | None, name: str, whole: bool) -> EarlyRead:
        """Return the read that `get` would make, for a type that discovery need not have confirmed."""
        return self.session.read_early(Request("GET", resource.path(namespace, name), self._accept(whole)))

    def list_early(
        self, resource: Resource, namespace: str | None, whole: bool, **selectors: str | None
    ) -> EarlyRead:
        """Return the read of a list's first page."""
        request = Request("GET", resource.path(namespace), self._accept(whole, "List"))
        return self.session.read_early(_page(request, selectors), is_optional=not resource.built_in)

    def find(self, ref: Ref, whole: bool, rereading: bool = False) -> Json | None:
        """Return the object or None, like `get`, but list it by name if getting it is forbidden.

        The object may have come from a list, and a user who may list objects is not always allowed to get
        them.
        """
        resource = self.types.of(ref)
        if (resource, ref.namespace) not in self._listed_only:
            with contextlib.suppress(Forbidden):
                return self.get(ref, whole, rereading)
        path = resource.path(ref.namespace) + _query(fieldSelector=name_selector(ref.name))
        items = self.session.read(Request("GET", path, self._accept(whole, "List")), rereading).body.get(
            "items"
        )
        self._listed_only.add((resource, ref.namespace))
        return self._typed(items[0], ref, whole) if items else None

    def each(
        self, resource: Resource, namespace: str | None, whole: bool = False, **selectors: str | None
    ) -> Iterator[Json]:
        """Yield the objects of one type, fetching a page at a time."""
        request = Request("GET", resource.path(namespace), self._accept(whole, "List"))
        return (self._typed(item, resource, whole) for item in _items(request, selectors, self.session.read))

    def each_as_context(
        self, resource: Resource, namespace: str | None, whole: bool, retry: bool, **selectors: str | None
    ) -> Iterator[Json]:
        """Yield objects that the user did not ask for, as they are stored, and drop the server's warnings.

        If `retry` is false, requests have a short timeout and are retried at most once.
        """
        request = Request("GET", resource.path(namespace), self._accept(whole, "List"), is_quiet=True)
        items = _items(request, selectors, self.session.read if retry else self.session.try_read)
        return (item | {"apiVersion": resource.api_version, "kind": resource.kind} for item in items)

    def all_of(self, type_: str, namespace: str | None = None, whole: bool = False) -> Iterator[Json]:
        """Yield all the objects of a type, or nothing if the cluster does not have the type."""
        if resource := self.types.listable().get(type_):
            yield from self.each(resource, namespace, whole)

    def rehearse(self, ref: Ref, whole: bool, patch: list[Json]) -> Reply:
        """Send the patch as a server-side dry run, and return the server's reply."""
        # This must be exactly "dryRun=All": the server ignores a misspelt name and really writes.
        reply = self.session.read(self._patch(ref, whole, patch, dryRun="All"))
        return reply._replace(body=self._typed(reply.body, ref, whole))

    def write(
        self, ref: Ref, whole: bool, patch: list[Json], cancel: threading.Event
    ) -> Json | TransientFailure:
        """Send the patch, and return the stored object, or a failure if the outcome is unknown."""
        outcome = self.session.write(self._patch(ref, whole, patch), cancel)
        return self._typed(outcome.body, ref, whole) if isinstance(outcome, Reply) else outcome

    def send(self, method: str, ref: Ref, body: Json | list[Json], **query: str) -> Json:
        """Send a request that does no harm if it arrives twice, and return the whole reply."""
        path = self.types.of(ref).path(ref.namespace, None if method == "POST" else ref.name)
        return self.session.read(Request(method, path + _query(**query), _WHOLE, body, is_quiet=True)).body

    def _patch(self, ref: Ref, whole: bool, patch: list[Json], **query: str) -> Request:
        path = self._path(ref) + _query(fieldManager=self._options.field_manager, **query)
        return Request("PATCH", path, self._accept(whole), patch, ref)

    def _path(self, ref: Ref) -> str:
        return self.types.of(ref).path(ref.namespace, ref.name)

    def _accept(self, whole: bool, suffix: str = "") -> str:
        return _WHOLE if whole or self._options.whole_objects else _METADATA.format(suffix)

    def _typed(self, body: Json, like: Resource | Ref, whole: bool) -> Json:
        """Return the body with its apiVersion and kind set, and slimmed unless whole objects are wanted.

        Metadata-only replies and the items of a list do not carry the object's own type.
        """
        body["apiVersion"], body["kind"] = like.api_version, like.kind
        if not self._options.whole_objects:
            slim(body, whole)
        return body


def name_selector(name: str) -> str:
    """Return the field selector that matches objects of this name."""
    return "metadata.name=" + re.sub(r"[\\,=]", r"\\\g<0>", name)


def _items(
    request: Request, selectors: dict[str, str | None], read: Callable[[Request], Reply]
) -> Iterator[Json]:
    """Yield the items of a list, a page at a time."""
    token, expiries = None, 0
    while True:
        try:
            page = read(_page(request, selectors, token)).body
        except Expired as expired:
            token, expiries = expired.token, expiries + 1
            if not token or expiries > _MAX_EXPIRIES:
                raise
            continue
        yield from page.get("items") or ()
        if not (token := dig(page, "metadata.continue")):
            return


def _page(request: Request, selectors: dict[str, str | None], token: str | None = None) -> Request:
    query = _query(limit=str(PAGE_SIZE), **selectors, **{"continue": token})
    return request._replace(path=request.path + query)


def slim(body: Json, whole: bool) -> None:
    """Drop large metadata that no rule reads. The last-applied annotation may even hold a Secret's data."""
    # Each reply has its own copies of the field names, which add up over thousands of objects.
    metadata = body["metadata"] = {
        sys.intern(name): value for name, value in labels_at(body, "metadata").items()
    }
    if not whole:
        metadata["managedFields"] = label_entries(body)
    if kept := {
        key: value for key, value in (metadata.pop("annotations", None) or {}).items() if key in _ANNOTATIONS
    }:
        metadata["annotations"] = kept


@functools.lru_cache(maxsize=8)  # Every patch of a run has the same query.
def _query(**parameters: str | None) -> str:
    given = {name: value for name, value in parameters.items() if value}
    return "?" + urllib.parse.urlencode(given, errors="replace")
