"""Notes on what will, and will not, follow from an edit to an object that hands labels on."""

from collections.abc import Iterable, Iterator

from kubectl_safelabel.core.kinds.handoff import rolls_out
from kubectl_safelabel.core.kinds.table import MACHINE_API, NEW_PODS_ONLY, ROLLOUT, kind_of
from kubectl_safelabel.core.objects import Json, Ref, controller_of, dig
from kubectl_safelabel.core.plan.changes import Change
from kubectl_safelabel.core.report.findings import Finding, Severity
from kubectl_safelabel.core.text import listed


def consequences(changes: Iterable[Change]) -> Iterator[Finding]:
    changes = list(changes)
    reaches_nodes = any(change.ref.kind == "Node" for change in changes)  # As --existing does.
    said: dict[tuple[str, str], list[Ref]] = {}
    for change in changes:
        for note in _notes(change, reaches_nodes) if change.pending else ():
            said.setdefault(note, []).append(change.ref)
    for (code, text), refs in said.items():
        message = f"{listed([str(ref) for ref in refs])}: {text}"
        yield Finding(Severity.NOTE, code, message, object=refs[0], others=tuple(refs[1:]))


def _notes(change: Change, reaches_nodes: bool) -> Iterator[tuple[str, str]]:
    kind = kind_of(change.ref)
    if not (kind and kind.hands):
        return
    if change.field != kind.hands.field:
        yield (
            "not-handed-on",
            f"the {kind.hands.to} do not get this change; --for {kind.hands.to} edits theirs",
        )
    elif kind.group != MACHINE_API:
        yield "handed-on", _what_follows(change.body, kind.hands.follows)
    elif not reaches_nodes:
        yield "handed-on", kind.hands.follows
        if any(row.requested is None for row in change.pending):
            yield (
                "stays-on-node",
                "a removed label stays on a Node that has it, until it is removed there too",
            )


def _what_follows(body: Json, usually: str) -> str:
    if dig(controller_of(body), "kind") == "Deployment":
        return (
            "if this is its Deployment's current ReplicaSet, a rollout undoes the change; edit the Deployment"
        )
    if usually != ROLLOUT or rolls_out(body):
        return usually
    return f"it is paused; once it is resumed, {ROLLOUT}" if dig(body, "spec.paused") else NEW_PODS_ONLY
