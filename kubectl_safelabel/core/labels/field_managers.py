"""Functions that read an object's managedFields to find out who else manages its labels."""

import functools
import re
from collections.abc import Iterator
from typing import NamedTuple

from kubectl_safelabel.core.objects import OWN_LABELS, Json, dig, labels_at, list_at, replaced
from kubectl_safelabel.core.report.outcomes import Setter

_BY_HAND = r"(kubectl|oc)(-.*)?"
# An object's creator is recorded as a manager too, so a manager that does not use server-side apply counts
# only if its name suggests a reconciler.
_RECONCILERS = r"(?i)controller|operator|^manager$|helm|argocd|flux|kubelet|nfd|terraform|pulumi"
# These controllers set a label only once. The nodelink controller copies a Machine's labels, which a separate
# check covers.
_SETS_ONCE = r"(kube|cloud|openshift)-controller-manager|(machineset|nodelink)-controller"
# Of the labels that a kubelet registers its node with, the kubelet restores only these.
_KUBELETS_OWN = frozenset(f"kubernetes.io/{name}" for name in ("arch", "hostname", "os"))
# What each tool leaves in the keys of an object's labels and annotations, or among its field managers.
_DEPLOYERS = {
    "Argo CD": r"argocd\.argoproj\.io/(tracking-id|instance)|\bargocd-(application-)?controller\b",
    "Flux": r"(kustomize|helm)\.toolkit\.fluxcd\.io/name\b",
    "Helm": r"meta\.helm\.sh/release-name",
}


class Claim(NamedTuple):
    """The label keys that one field manager owns in one field."""

    manager: str
    applies: bool  # Whether the manager uses server-side apply.
    keys: frozenset[str]


def claims(body: Json, field: str) -> Iterator[Claim]:
    """Yield each field manager that is likely to undo an edit, with the keys that it owns in this field."""
    for entry in _entries(body):
        if _is_likely_to_revert(entry.get("manager"), entry.get("operation")):
            keys = frozenset(key.removeprefix("f:") for key in dig(entry, _path(field)) or ())
            keys = keys & _KUBELETS_OWN if entry["manager"] == "kubelet" else keys
            yield Claim(entry["manager"], entry["operation"] == "Apply", keys)


def owners(body: Json, field: str, key: str) -> set[str] | None:
    """Return the names of the managers that own a label, or None if the server keeps no such record.

    There is no record for an object without managedFields, or for the individual keys of a selector.
    """
    if not (_entries(body) and field.endswith("metadata.labels")):
        return None
    return {setter.manager for setter in setters(body, field, key)}


def setters(body: Json, field: str, key: str) -> list[Setter]:
    """Return the managers that own a label, as far as the object's managedFields say."""
    return [
        Setter(str(entry.get("manager") or ""), entry.get("time"))
        for entry in _entries(body)
        if f"f:{key}" in labels_at(entry, _path(field))
    ]


def is_by_hand(manager: str) -> bool:
    """Return True for the manager of a command that edits an object, as opposed to applying a manifest."""
    return bool(re.fullmatch(r"kubectl-(safelabel|label|edit|patch)|oc", manager))


def deployer_of(body: Json) -> str | None:
    """Return the name of the tool that deploys the object from Git or from a chart, if one does."""
    marks = (*labels_at(body), *labels_at(body, "metadata.annotations"))
    text = " ".join([*marks, *(str(entry.get("manager")) for entry in _entries(body))])
    return next((tool for tool, pattern in _DEPLOYERS.items() if re.search(pattern, text)), None)


def other_entries(body: Json, manager: str) -> dict[object, object]:
    """Return the time of the last write by each manager except `manager`, by name and operation."""
    others = (entry for entry in _entries(body) if entry.get("manager") != manager)
    return {(entry.get("manager"), entry.get("operation")): entry.get("time") for entry in others}


def label_entries(body: Json) -> list[Json]:
    """Return the object's managedFields, reduced to what they say about `metadata.labels`."""
    return [
        _label_entry(
            *map(entry.get, ("manager", "operation", "time")), tuple(dig(entry, _path(OWN_LABELS)) or ())
        )
        for entry in _entries(body)
    ]


@functools.lru_cache(maxsize=2**10)  # Thousands of objects can then share one entry.
def _label_entry(manager: str | None, operation: str | None, time: str | None, keys: tuple[str, ...]) -> Json:
    entry = {"manager": manager, "operation": operation, "time": time}
    return replaced(entry, _path(OWN_LABELS), {key: {} for key in keys})


def _entries(body: Json) -> list[Json]:
    return [entry for entry in list_at(body, "metadata.managedFields") if isinstance(entry, dict)]


@functools.cache
def _is_likely_to_revert(manager: str | None, operation: str | None) -> bool:
    """Return True if the manager is likely to restore a label that someone else changes."""
    if not (manager and operation) or re.fullmatch(_BY_HAND, manager):
        return False
    return operation == "Apply" or bool(
        re.search(_RECONCILERS, manager) and not re.search(_SETS_ONCE, manager)
    )


def _path(field: str) -> str:
    """Return the place in a managedFields entry that describes the field."""
    return "fieldsV1.f:" + field.replace(".", ".f:")
