"""Who else manages an object's labels, according to its managedFields."""

import functools
import re
from collections.abc import Iterator
from typing import NamedTuple

from kubectl_safelabel.core.objects import OWN_LABELS, Json, dig, replaced

_BY_HAND = re.compile(r"(kubectl|oc)(-.*)?")
# Whoever creates an object is recorded too, so of those that do not apply, only a reconciler counts.
_RECONCILERS = re.compile(
    r"controller|operator|^manager$|helm|argocd|flux|kubelet|nfd|terraform|pulumi", re.I
)
# These set a label once. The nodelink controller copies a Machine's, which is looked at apart.
_SETS_ONCE = re.compile(r"(kube|cloud|openshift)-controller-manager|(machineset|nodelink)-controller")
# Of the labels that a kubelet registers its node with, it restores only these.
_KUBELETS_OWN = frozenset(f"kubernetes.io/{name}" for name in ("arch", "hostname", "os"))


class Claim(NamedTuple):
    manager: str
    applies: bool  # With server-side apply.
    keys: frozenset[str]


def claims(body: Json, field: str) -> Iterator[Claim]:
    """Those of the managers that are likely to insist."""
    for entry in _entries(body):
        if _insists(entry.get("manager"), entry.get("operation")):
            keys = frozenset(key.removeprefix("f:") for key in dig(entry, _path(field)) or ())
            keys = keys & _KUBELETS_OWN if entry["manager"] == "kubelet" else keys
            yield Claim(entry["manager"], entry["operation"] == "Apply", keys)


def owners(body: Json, field: str, key: str) -> set[str] | None:
    """Who set a label. None if the server keeps no record: of this object, or of a selector's single keys."""
    if not (_entries(body) and field.endswith("metadata.labels")):
        return None
    return {
        entry.get("manager", "") for entry in _entries(body) if f"f:{key}" in (dig(entry, _path(field)) or ())
    }


def other_entries(body: Json, manager: str) -> dict[object, object]:
    """When each of the other managers last wrote."""
    others = (entry for entry in _entries(body) if entry.get("manager") != manager)
    return {(entry.get("manager"), entry.get("operation")): entry.get("time") for entry in others}


def label_entries(body: Json) -> list[Json]:
    """The managedFields, cut down to the object's own labels."""
    path = _path(OWN_LABELS)
    return [
        replaced({name: entry.get(name) for name in ("manager", "operation", "time")}, path, dig(entry, path))
        for entry in _entries(body)
    ]


def _entries(body: Json) -> list[Json]:
    return dig(body, "metadata.managedFields") or []


@functools.cache
def _insists(manager: str | None, operation: str | None) -> bool:
    if not (manager and operation) or _BY_HAND.fullmatch(manager):
        return False
    return operation == "Apply" or bool(_RECONCILERS.search(manager) and not _SETS_ONCE.search(manager))


def _path(field: str) -> str:
    return "fieldsV1.f:" + field.replace(".", ".f:")
