"""Who else manages an object's labels, according to its managedFields."""

import functools
import re
from collections.abc import Iterator
from typing import NamedTuple

from kubectl_safelabel.core.objects import Json, dig, replaced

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
    for entry in rival_entries(body, field):
        keys = frozenset(key.removeprefix("f:") for key in dig(entry, _path(field)))
        keys = keys & _KUBELETS_OWN if entry["manager"] == "kubelet" else keys
        yield Claim(entry["manager"], entry["operation"] == "Apply", keys)


def rival_entries(body: Json, field: str) -> list[Json]:
    """The entries of the managers that are likely to insist, each cut down to the labels in `field`."""
    return [
        replaced({"manager": entry["manager"], "operation": entry["operation"]}, _path(field), labels)
        for entry in dig(body, "metadata.managedFields") or ()
        if _insists(entry.get("manager"), entry.get("operation")) and (labels := dig(entry, _path(field)))
    ]


@functools.cache
def _insists(manager: str | None, operation: str | None) -> bool:
    if not (manager and operation) or _BY_HAND.fullmatch(manager):
        return False
    return operation == "Apply" or bool(_RECONCILERS.search(manager) and not _SETS_ONCE.search(manager))


def _path(field: str) -> str:
    return "fieldsV1.f:" + field.replace(".", ".f:")
