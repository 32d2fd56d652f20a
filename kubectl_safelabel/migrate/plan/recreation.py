"""What recreating a workload changes in it, and what has to be handed back to it afterwards."""

from typing import NamedTuple

from kubectl_safelabel.core.kinds.known_kinds import TEMPLATE_LABELS
from kubectl_safelabel.core.objects import OWN_LABELS, Json, Labels, Ref, dig, labels_at, list_at, replaced
from kubectl_safelabel.core.plan.patch import edited
from kubectl_safelabel.core.report.rows import Row
from kubectl_safelabel.core.selection.comparing import diff_of
from kubectl_safelabel.core.selection.selections import main_selector

REVISION = "ControllerRevision.apps"
CLAIMS = "spec.volumeClaimTemplates"
_IMMUTABLE = ("spec.selector", CLAIMS)
_KEPT_METADATA = ("name", "generateName", "namespace", "labels", "annotations")


class Recreation(NamedTuple):
    """A workload as it is, and a version of it with the selector and claim templates that it is to get."""

    live: Json
    wanted: Json

    @property
    def ref(self) -> Ref:
        return Ref.of(self.live)

    @property
    def is_needed(self) -> bool:
        return any(differ(self.live, self.wanted, field) for field in _IMMUTABLE)

    def labels_needed(self, labels: Labels) -> dict[str, str | None]:
        """Return the edits after which the new selector matches these labels. None removes a label."""
        requirements, template = (
            main_selector(self.wanted).requirements,
            labels_at(self.wanted, TEMPLATE_LABELS),
        )
        return {asked.key: template.get(asked.key) for asked in requirements if not asked.matches(labels)}

    @property
    def template_edits(self) -> dict[str, str | None]:
        """Return the labels that the pod template has to get first."""
        return self.labels_needed(labels_at(self.live, TEMPLATE_LABELS))

    def to_create(self) -> Json:
        """Return the live object with the new fields, and without what the server assigns."""
        metadata = {name: value for name, value in self.live["metadata"].items() if name in _KEPT_METADATA}
        body = {name: self.live[name] for name in ("apiVersion", "kind", "spec")} | {"metadata": metadata}
        labels = edited(labels_at(body, TEMPLATE_LABELS), self.template_edits)
        return self._with_new_fields(replaced(body, TEMPLATE_LABELS, labels))

    def rows(self) -> list[Row]:
        """Return a planned row for each entry of the selector, and each claim label, that changes."""
        rows = list(diff_of(self.live, self._with_new_fields(self.live)).rows)
        for row in rows:
            row.plan(row.before)
        return rows

    def _with_new_fields(self, body: Json) -> Json:
        for field in _IMMUTABLE:
            if (value := dig(self.wanted, field)) is not None:
                body = replaced(body, field, value)
        return body


class Dependent(NamedTuple):
    """An object that a workload owns, and that the workload's deletion leaves without that owner."""

    ref: Ref
    owner_reference: Json
    labels: dict[str, str | None]  # The edits without which the new selector would not adopt it.
    is_adopted: bool  # Whether the controller takes it back. If not, its owner reference is written again.


def adopted_types(workload: Json) -> tuple[str, ...]:
    """Return the types of object that this workload's controller adopts by its selector."""
    return ("ReplicaSet.apps",) if workload["kind"] == "Deployment" else ("Pod", REVISION)


def as_dependent(recreation: Recreation, body: Json) -> Dependent:
    """Return the description of an object that has the workload among its owners."""
    ref, owners = Ref.of(body), list_at(body, "metadata.ownerReferences")
    owner = next(owner for owner in owners if owner["uid"] == recreation.ref.uid)
    is_adopted = bool(owner.get("controller")) and ref.type in adopted_types(recreation.live)
    return Dependent(ref, owner, recreation.labels_needed(labels_at(body)) if is_adopted else {}, is_adopted)


def with_claim_labels(workload: Json, source: Json) -> Json:
    """Return the workload with the labels that each of its claim templates has in another version of it."""
    by_name = {dig(claim, "metadata.name"): labels_at(claim) for claim in list_at(source, CLAIMS)}
    claims = [
        replaced(claim, OWN_LABELS, by_name[name])
        if (name := dig(claim, "metadata.name")) in by_name
        else claim
        for claim in list_at(workload, CLAIMS)
    ]
    return replaced(workload, CLAIMS, claims) if claims else workload


def mark_of(ref: Ref, run: str) -> str:
    """Return the value of the annotation that says which workload releases an object, and in which run."""
    return f"{ref.kind}/{ref.name}/{ref.uid}/{run}"


def marked_workload(mark: str, namespace: str | None) -> Ref:
    """Return the workload that a mark names."""
    kind, name, uid, *_ = [*mark.split("/"), "", ""]
    return Ref("apps/v1", kind, namespace, name, uid)


def differ(one: Json, other: Json, field: str) -> bool:
    """Return True if two objects differ in a field. An empty map or list is the same as a missing one."""
    return _without_empty(dig(one, field)) != _without_empty(dig(other, field))


def _without_empty(value: object) -> object:
    if isinstance(value, list):
        return list(map(_without_empty, value)) or None
    if not isinstance(value, dict):
        return value
    members = {name: _without_empty(member) for name, member in value.items()}
    return {name: member for name, member in members.items() if member is not None} or None
