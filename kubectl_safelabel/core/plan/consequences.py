"""Notes on what does and does not follow from an edit to an object that propagates labels."""

from collections.abc import Container, Iterable, Iterator, Sequence

from kubectl_safelabel.core.kinds.known_kinds import MACHINE_API, NEW_PODS_ONLY, ROLLOUT, Propagation, kind_of
from kubectl_safelabel.core.kinds.propagation import LABEL_PARTS, label_fields, rolls_out
from kubectl_safelabel.core.kinds.recognition import KUSTOMIZE, passed_on_labels
from kubectl_safelabel.core.labels.key_moves import Intent, KeyMove
from kubectl_safelabel.core.objects import (
    OWN_LABELS,
    Json,
    Path,
    controller_of,
    dig,
    field_of,
    labels_at,
    type_in,
)
from kubectl_safelabel.core.plan.changes import ObjectChange
from kubectl_safelabel.core.report.findings import Entry, Finding, Severity, about
from kubectl_safelabel.core.report.rows import Row
from kubectl_safelabel.core.text import listed, quoted


def consequences(changes: Sequence[ObjectChange], home: str | None) -> Iterator[Finding]:
    """Yield notes on what the edits will do to pods or nodes. Objects with the same note share it."""
    reaches_nodes = any(change.ref.kind == "Node" for change in changes)  # This is true with --existing.
    said: dict[tuple[str, str], list[Entry]] = {}
    for change in changes:
        if change.pending:
            for code, text, row in _notes(change, reaches_nodes):
                said.setdefault((code, text), []).append(Entry(change.ref, row.field, row.key))
        for path, text in unedited_labels(change.body, change.target_object.intents, change.fields):
            if change.ref.group != KUSTOMIZE:
                said.setdefault(("not-checked", text), []).append(Entry(change.ref, field_of(path)))
    return (about(entries, home, Severity.NOTE, code, text) for (code, text), entries in said.items())


def _notes(change: ObjectChange, reaches_nodes: bool) -> Iterator[tuple[str, str, Row]]:
    """Yield the code and text of each note on this change, and the row that the note is about."""
    kind = kind_of(change.ref)
    if not (kind and (propagation := kind.propagation)):
        return
    to, field = propagation.to, propagation.field
    template = field.removesuffix("metadata.labels") if to == "pods" else field
    rows = [row for row in change.pending if row.field.startswith(template)]
    if change.fields == [OWN_LABELS] and not rows:
        theirs = labels_at(change.body, field)
        # For a key that the template lacks, impact says the same if something selects by it.
        if row := next(
            (row for row in change.pending if theirs.get(row.key) not in (None, row.requested)), None
        ):
            yield "not-handed-on", propagation.not_reached, row
    elif rows and kind.group != MACHINE_API:
        yield "handed-on", _what_follows(change.body, propagation), rows[0]
    elif rows and not reaches_nodes:
        yield "handed-on", propagation.follows, rows[0]
        if removal := next((row for row in rows if row.requested is None), None):
            text = "a removed label stays on a Node that has it, until it is removed there too"
            yield "stays-on-node", text, removal


def _what_follows(body: Json, propagation: Propagation) -> str:
    """Return what an edit to the propagated labels leads to, given how this object is configured."""
    if dig(controller_of(body), "kind") == "Deployment":
        return (
            "if this is its Deployment's current ReplicaSet, a rollout undoes the change; edit the Deployment"
        )
    if not propagation.rolls or rolls_out(body):
        return propagation.follows
    return f"it is paused; once it is resumed, {ROLLOUT}" if dig(body, "spec.paused") else NEW_PODS_ONLY


def unedited_labels(
    body: Json, intents: Iterable[Intent], edited: Container[str]
) -> Iterator[tuple[Path, str]]:
    """Yield a path and a note for each field, such as `podMetadata`, that keeps a moved key.

    The objects that get their labels from such a field would keep the old key, so a renamed selector would
    miss them.
    """
    moves = [intent for intent in intents if isinstance(intent, KeyMove)]
    if not moves:
        return
    for path, labels in passed_on_labels(body):
        keys, field = sorted({quoted(key) for move in moves for key in move.among(labels)}), field_of(path)
        if keys and field not in edited and field not in label_fields(type_in(body), LABEL_PARTS):
            yield path, f"{field} also sets {listed(keys)}, and is not edited"
