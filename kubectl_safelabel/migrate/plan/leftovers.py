"""What a migration reports about the labels and selectors that it leaves as they are."""

from collections.abc import Iterator

from kubectl_safelabel.core.labels.field_managers import deployer_of
from kubectl_safelabel.core.objects import Ref, controller_of, keys_at
from kubectl_safelabel.core.plan.edit_rules import EditRules
from kubectl_safelabel.core.report.findings import Entry, Finding, Severity, about
from kubectl_safelabel.core.report.rows import NotWritten, Result, Row
from kubectl_safelabel.core.selection.immutable import can_be_recreated
from kubectl_safelabel.core.text import it_or_them, quoted
from kubectl_safelabel.migrate.plan.obstacles import public_ref
from kubectl_safelabel.migrate.plan.steps import COPY, MOVE_SELECTORS, REMOVE, Migration

_NOT_DONE = {
    COPY: "the new key is not added",
    MOVE_SELECTORS: "a selector is not moved",
    REMOVE: "the old key stays",
}


def leftover_rows(migration: Migration) -> Iterator[Row]:
    """Yield a skipped row for each label that is not copied, and for each use of the old key that stays."""
    for write in migration.kept:
        assert write.obstacle
        step, body = write.step, write.body
        for edit in write.edits:
            if edit.value is None or step == COPY:
                value = keys_at(body, edit.field).get(edit.key)
                row = Row(
                    public_ref(body),
                    edit.field,
                    edit.key,
                    requested=edit.value,
                    before=value,
                    stored=value,
                    step=step,
                )
                row.refuse(NotWritten(Result.SKIPPED, write.obstacle.reason))
                yield row


def leftover_findings(migration: Migration, rules: EditRules) -> Iterator[Finding]:
    """Yield a finding for each obstacle that the user can do something about, with what to do."""
    home, old = migration.scope.namespace, quoted(migration.move.old)
    entries: dict[tuple[str, str, str | None], list[Entry]] = {}
    recreatable: list[Entry] = []
    for write in migration.kept:
        assert write.obstacle
        edit, obstacle = write.edits[-1], write.obstacle
        entry = Entry(public_ref(write.body), edit.field, edit.key)
        if obstacle.is_immutable and can_be_recreated(write.body):
            recreatable.append(entry)
        elif obstacle.is_immutable:
            text = f"it keeps {old}, because {obstacle.reason}" + (
                f"; {obstacle.fix}" if obstacle.fix else ""
            )
            entries.setdefault(("immutable-selector", text, None), []).append(entry)
        elif obstacle.fix:
            text = f"{_NOT_DONE[write.step]}, because {obstacle.reason}"
            entries.setdefault(("left-behind", text, obstacle.fix), []).append(entry)
    for (code, text, fix), alike in entries.items():
        yield about(alike, home, Severity.WARNING, code, text, fix)
    if recreatable:
        text = (
            f"{old} stays in fields that the server does not let change; with --recreate, the migration"
            f" recreates {it_or_them({entry.object for entry in recreatable})} around the running pods"
        )
        yield about(recreatable, home, Severity.WARNING, "immutable-selector", text, rules.recreate_command)


def repairs(migration: Migration) -> Iterator[Finding]:
    """Yield a warning for the selectors whose matches the next step changes on purpose."""
    if entries := [Entry(ref) for ref in migration.repaired]:
        text = "something has put back a selector or a label, and repairing that changes what is selected"
        yield about(entries, migration.scope.namespace, Severity.WARNING, "selection-changed", text)


def deployed_from_git(migration: Migration) -> Iterator[Finding]:
    """Yield a warning for the objects that Helm or a GitOps controller would change back."""
    readers = (reader.selection for reader in migration.readers)
    bodies = [
        *(labels.body for labels in migration.holders.maps),
        *(selection.body for selection in readers if migration.scope.has_selectors_of(selection.ref)),
    ]
    by_tool: dict[str, list[Entry]] = {}
    for body in bodies:
        if not controller_of(body) and (tool := deployer_of(body)):
            by_tool.setdefault(tool, []).append(Entry(Ref.of(body)))
    for tool, entries in by_tool.items():
        text = f"the next deployment by {tool} will undo the change, so this migration belongs in Git"
        fix = "run --migrate --in-place on the manifests, or edit the chart"
        yield about(entries, migration.scope.namespace, Severity.WARNING, "owned-label", text, fix)
