"""Notes on what will, and will not, follow from an edit to an object that hands labels on."""

from collections.abc import Iterable, Iterator

from kubectl_safelabel.core.kinds.known_kinds import MACHINE_API, NEW_PODS_ONLY, ROLLOUT, Propagation, kind_of
from kubectl_safelabel.core.kinds.propagation import rolls_out
from kubectl_safelabel.core.objects import OWN_LABELS, Json, controller_of, dig
from kubectl_safelabel.core.plan.changes import ObjectChange
from kubectl_safelabel.core.report.findings import Entry, Finding, Severity, about


def consequences(changes: Iterable[ObjectChange], home: str | None) -> Iterator[Finding]:
    changes = list(changes)
    reaches_nodes = any(change.ref.kind == "Node" for change in changes)  # As --existing does.
    said: dict[tuple[str, str], list[Entry]] = {}
    for change in changes:
        for note in _notes(change, reaches_nodes) if change.pending else ():
            said.setdefault(note, []).append(
                Entry(change.ref, change.pending[0].field, change.pending[0].key)
            )
    return (about(entries, home, Severity.NOTE, code, text) for (code, text), entries in said.items())


def _notes(change: ObjectChange, reaches_nodes: bool) -> Iterator[tuple[str, str]]:
    kind = kind_of(change.ref)
    if not (kind and kind.propagation):
        return
    template = (
        kind.propagation.field.removesuffix("metadata.labels")
        if kind.propagation.to == "pods"
        else kind.propagation.field
    )
    propagated = [row for row in change.pending if row.field.startswith(template)]
    if change.fields == [OWN_LABELS] and not propagated:
        yield (
            "not-handed-on",
            f"the {kind.propagation.to} do not get this change; --for {kind.propagation.to} edits theirs",
        )
    elif propagated and kind.group != MACHINE_API:
        yield "handed-on", _what_follows(change.body, kind.propagation)
    elif propagated and not reaches_nodes:
        yield "handed-on", kind.propagation.follows
        if any(row.requested is None for row in propagated):
            yield (
                "stays-on-node",
                "a removed label stays on a Node that has it, until it is removed there too",
            )


def _what_follows(body: Json, propagation: Propagation) -> str:
    if dig(controller_of(body), "kind") == "Deployment":
        return (
            "if this is its Deployment's current ReplicaSet, a rollout undoes the change; edit the Deployment"
        )
    if not propagation.rolls or rolls_out(body):
        return propagation.follows
    return f"it is paused; once it is resumed, {ROLLOUT}" if dig(body, "spec.paused") else NEW_PODS_ONLY
