"""The types that the cluster's custom kinds can select, as learned from its OpenAPI schemas.

Each document's URL holds a hash of its content, so the result for a document is cached under its URL.
"""

import contextlib
import hashlib
import json
import os
from pathlib import Path

from kubectl_safelabel import __version__
from kubectl_safelabel.cluster.discovery import Discovery, Resource
from kubectl_safelabel.cluster.early_reads import EarlyRead
from kubectl_safelabel.cluster.session import Session
from kubectl_safelabel.cluster.transport import Request
from kubectl_safelabel.core.kinds.known_kinds import is_record
from kubectl_safelabel.core.objects import Json, dig
from kubectl_safelabel.core.report.errors import ReportedError
from kubectl_safelabel.core.selection.kind_schemas import ANY_SELECTOR, RULES_VERSION, KindSchema, in_document
from kubectl_safelabel.core.selection.object_cache import AvailableTypes
from kubectl_safelabel.core.selection.selections import selector_fields_of

Learned = dict[str, KindSchema]

_INDEX = "/openapi/v3"
_NO_SELECTORS = ("metrics.k8s.io",)  # These groups are often down, and are known to select nothing.


def available_types(session: Session, types: Discovery) -> AvailableTypes:
    """Return the cluster's listable types, what its custom types can select, and what is not known."""
    resources = types.listable()
    custom = [
        resource for resource in resources.values() if not (resource.built_in or is_record(resource.type))
    ]
    gaps = [
        (group, "that API is down")
        for group in types.down
        if not group.partition("/")[0].endswith(_NO_SELECTORS)
    ]
    learned: Learned = {}
    try:
        paths = _get(session, _INDEX).get("paths") or {} if custom else {}
    except ReportedError:
        return AvailableTypes(
            frozenset(resources), {}, [*gaps, *_unknown(custom, "the server gives no OpenAPI v3 schemas")]
        )
    for api_version in dict.fromkeys(resource.api_version for resource in custom):
        try:
            if address := dig(paths.get(f"apis/{api_version}"), "serverRelativeURL"):
                learned = _learn(session, address) | learned
        except ReportedError:
            unreadable = [resource for resource in custom if resource.api_version == api_version]
            gaps += _unknown(unreadable, "their schema could not be read")
            learned |= {resource.type: KindSchema() for resource in unreadable}
    # A kind that was installed a moment ago has no schema yet, so assume that it can select anything.
    return AvailableTypes(
        frozenset(resources), {r.type: learned.get(r.type, ANY_SELECTOR) for r in custom}, gaps
    )


def read_index_early(session: Session) -> list[EarlyRead]:
    """Return the read of the list of schemas, if an earlier run has met custom kinds and so this one may."""
    request = Request("GET", _INDEX, "application/json")
    return [session.read_early(request, is_optional=True)] if os.path.isdir(_folder()) else []


def _unknown(resources: list[Resource], why: str) -> list[tuple[str, str]]:
    """Return the kind, paired with `why`, of each resource whose selector fields are not hard-coded."""
    return [(resource.kind, why) for resource in resources if not selector_fields_of(resource.type)]


def _get(session: Session, path: str) -> Json:
    return session.try_read(Request("GET", path, "application/json")).body


def _learn(session: Session, address: str) -> Learned:
    """Return what the types in one OpenAPI document can select, from the cache on disk if possible."""
    cache = _folder() / hashlib.sha256(f"{__version__} {RULES_VERSION} {address}".encode()).hexdigest()
    with contextlib.suppress(OSError, ValueError):
        checksum, _, text = cache.read_bytes().partition(b"\n")
        if checksum == _checksum(text):
            return {type_: KindSchema(*parts) for type_, parts in json.loads(text).items()}
    learned = in_document(_get(session, address))
    if "hash=" in address:
        with contextlib.suppress(OSError):
            text = json.dumps(learned).encode()
            cache.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            cache.write_bytes(_checksum(text) + b"\n" + text)
    return learned


def _checksum(text: bytes) -> bytes:
    return hashlib.sha256(text).hexdigest().encode()


def _folder() -> Path:
    cache = os.environ.get("XDG_CACHE_HOME", "")
    return Path(cache if os.path.isabs(cache) else os.path.expanduser("~/.cache"), "kubectl-safelabel")
