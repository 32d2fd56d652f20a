"""Predicting what an object in a cluster becomes when a manifest is applied to it.

kubectl, Helm and GitOps controllers all set what the manifest has, and remove what they set earlier and the
manifest now lacks. They differ in where they record what they set.
"""

import contextlib
import json
import re
from collections.abc import Iterator
from typing import Any, NamedTuple

from kubectl_safelabel.core.objects import (
    OWN_LABELS,
    Json,
    Labels,
    at,
    dig,
    labels_at,
    list_at,
    replaced,
    replaced_at,
    type_in,
)
from kubectl_safelabel.core.selection.selections import selections

_LAST_APPLIED = "kubectl.kubernetes.io/last-applied-configuration"
_KNOWN_APPLIERS = re.compile(r"kubectl|oc|helm(-controller)?|kustomize-controller|argocd-.*")
# These lists are merged item by item, so that an item which another tool has added stays.
_MERGED_BY_NAME = ("containers", "initContainers", "env", "volumes", "webhooks")
# The keys that a tool adds to each object that it applies, by the name of its field manager.
_ADDED_BY_TOOL = {
    "helm.*": r"app\.kubernetes\.io/managed-by|helm\.toolkit\.fluxcd\.io/.*",
    "kustomize-controller": r"kustomize\.toolkit\.fluxcd\.io/(name|namespace)",
    "argocd-.*": r"(app\.kubernetes\.io|argocd\.argoproj\.io)/instance",
    ".*": r"applyset\.kubernetes\.io/part-of|kubernetes\.io/metadata\.name",
}
# Unlike other selectors, this one is replaced as a whole even by a client-side apply.
_ALWAYS_REPLACED = "PodDisruptionBudget.policy"

Fields = dict[str, Any]  # A tree of field names, in which a list's items go by their names.


class Applier(NamedTuple):
    """A tool that has applied an object, and the fields that it set."""

    manager: str
    fields: Fields
    is_server_side: bool = False
    is_client_side: bool = False


def before_and_after(live: Json, manifest: Json) -> tuple[Json, Json]:
    """Return the live object as the rules should see it, and the object once the manifest is applied."""
    entries = list_at(live, "metadata.managedFields")
    applier = _likeliest(list(_appliers(live)), _fields_in(manifest), len(entries))
    others = [entry for entry in entries if entry.get("manager") != applier.manager]
    # Under server-side apply, a field that another manager has also set stays.
    shared = [_fields_owned(entry) for entry in others] if applier.is_server_side else []
    identity = {name: live["metadata"][name] for name in ("uid", "namespace") if name in live["metadata"]}
    after: Json = _merged(live, manifest, applier.fields, shared, applier.is_client_side)
    after = replaced(after, "metadata", after["metadata"] | identity)
    if not applier.is_client_side or type_in(live) == _ALWAYS_REPLACED:
        after = _with_whole_selectors(after, manifest)
    after = replaced(after, OWN_LABELS, labels_at(after) | _added_by_tools(live, manifest))
    return replaced(live, "metadata.managedFields", others), after


def _appliers(live: Json) -> Iterator[Applier]:
    for entry in list_at(live, "metadata.managedFields"):
        manager, is_server_side = str(entry.get("manager")), entry.get("operation") == "Apply"
        if not entry.get("subresource") and (is_server_side or manager.startswith("helm")):
            yield Applier(manager, _fields_owned(entry), is_server_side)
    with contextlib.suppress(ValueError):
        last = json.loads(labels_at(live, "metadata.annotations").get(_LAST_APPLIED, ""))
        yield Applier("kubectl", _fields_in(last), is_client_side=True)


def _likeliest(appliers: list[Applier], wanted: Fields, managers: int) -> Applier:
    """Return the tool whose fields are most like the manifest's. An operator may apply a label of its own."""
    content = {name: tree for name, tree in wanted.items() if name not in ("apiVersion", "kind", "metadata")}
    content["metadata"] = {name: tree for name, tree in wanted["metadata"].items() if tree}
    likely = [
        applier
        for applier in appliers
        if _overlap(applier.fields, content) or _KNOWN_APPLIERS.fullmatch(applier.manager) or managers == 1
    ]
    # With no record, `kubectl apply` removes nothing.
    return max(
        likely, key=lambda tool: _overlap(tool.fields, content), default=Applier("", {}, is_client_side=True)
    )


def _overlap(owned: Fields, wanted: Fields) -> int:
    """Count the fields that are in both trees, apart from the maps that only lead to others."""
    shared = owned.keys() & wanted.keys()
    return sum(_overlap(owned[name], wanted[name]) if owned[name] else 1 for name in shared)


def _merged(live: Any, wanted: Any, owned: Fields, shared: list[Fields], removes_whole: bool) -> Any:
    """Return the live value with all that is wanted, and without what is owned and no longer wanted.

    With `removes_whole`, a map that the manifest drops goes with everything in it, whoever put that there.
    """
    if not (isinstance(live, dict) and isinstance(wanted, dict)):
        return wanted
    merged = {}
    for name in live | wanted:
        present, written = _by_name(name, live.get(name)), _by_name(name, wanted.get(name))
        ours, theirs = owned.get(name, {}), [fields[name] for fields in shared if name in fields]
        if written is not None:
            value = _merged(present, written, ours, theirs, removes_whole)
        elif name not in owned and not (removes_whole and name in wanted):
            value = present
        elif ours and not removes_whole:
            value = _merged(present, {}, ours, theirs, removes_whole) if isinstance(present, dict) else None
        else:
            value = present if theirs else None
        if value is not None:
            is_list = isinstance(wanted.get(name, live.get(name)), list) and isinstance(value, dict)
            merged[name] = list(value.values()) if is_list else value
    return merged


def _with_whole_selectors(merged: Json, manifest: Json) -> Json:
    """Return the object with the manifest's selectors in place of merged ones. Lists are already whole."""
    for selection in selections(manifest):
        written = at(manifest, selection.path)
        if written is not None and all(isinstance(step, str) for step in selection.path):
            merged = replaced_at(merged, selection.path, written)
    return merged


def _by_name(field: str, value: Any) -> Any:
    """Return a list that is merged item by item as a map, and any other value as it is."""
    is_named = (
        field in _MERGED_BY_NAME and isinstance(value, list) and all(dig(item, "name") for item in value)
    )
    return {str(item["name"]): item for item in value} if is_named else value


def _fields_in(value: Any) -> Fields:
    members = value.items() if isinstance(value, dict) else ()
    return {name: _fields_in(_by_name(name, member)) for name, member in members}


def _fields_owned(entry: Json) -> Fields:
    """Return the fields of a managedFields entry, which spells them `f:FIELD` and `k:{"name":NAME}`."""

    def tree(fields: Json) -> Fields:
        return {
            name[2:] if name.startswith("f:") else str(json.loads(name[2:]).get("name")): tree(member)
            for name, member in fields.items()
            if name.startswith(("f:", "k:"))
        }

    return tree(entry.get("fieldsV1") or {})


def _added_by_tools(live: Json, manifest: Json) -> Labels:
    """Return the live labels that no manifest has, but that the tool which applies it will add again."""
    managers = [str(entry.get("manager")) for entry in list_at(live, "metadata.managedFields")] or [""]
    keys = [
        keys for tool, keys in _ADDED_BY_TOOL.items() if any(re.fullmatch(tool, name) for name in managers)
    ]
    lacking = {key: value for key, value in labels_at(live).items() if key not in labels_at(manifest)}
    return {key: value for key, value in lacking.items() if re.fullmatch("|".join(keys), key)}
