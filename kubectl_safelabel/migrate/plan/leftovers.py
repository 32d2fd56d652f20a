"""What a migration reports about the labels and selectors that it leaves as they are."""

import json
from collections.abc import Iterator

from kubectl_safelabel.core.kinds.known_kinds import TEMPLATE_LABELS
from kubectl_safelabel.core.kinds.propagation import label_maps
from kubectl_safelabel.core.labels.field_managers import deployer_of
from kubectl_safelabel.core.labels.key_moves import KeyMove
from kubectl_safelabel.core.labels.move_edits import label_edits
from kubectl_safelabel.core.objects import Ref, controller_of, keys_at, labels_at
from kubectl_safelabel.core.plan.edit_rules import EditRules
from kubectl_safelabel.core.plan.patch import build_patch
from kubectl_safelabel.core.report.findings import Entry, Finding, Severity, about
from kubectl_safelabel.core.report.rows import NotWritten, Result, Row
from kubectl_safelabel.core.selection.immutable import is_immutable
from kubectl_safelabel.core.text import listed, quoted, shell_word
from kubectl_safelabel.migrate.plan.readers import Reader
from kubectl_safelabel.migrate.plan.steps import MOVE_SELECTORS, REMOVE, Migration

# The controllers of these kinds adopt their running pods again, with no restart.
_RECREATED_IN_PLACE = ("Deployment.apps", "StatefulSet.apps", "DaemonSet.apps")


def leftover_rows(migration: Migration, excused: bool) -> Iterator[Row]:
    """Yield a skipped row for each selector and each label that keeps the old key."""

    def skipped(ref: Ref, field: str, key: str, value: str | None, reason: str, step: int) -> Row:
        row = Row(ref, field, key, None, value, value, step=step)
        row.refuse(NotWritten(Result.SKIPPED, reason, excused=excused))
        return row

    for reader in migration.readers:
        reason = "the server does not let this selector change" if reader.is_immutable else reader.difference
        for edit in (edit for edit in reader.edits if reason and edit.value is None):
            value = keys_at(reader.selection.body, edit.field).get(edit.key)
            yield skipped(reader.selection.ref, edit.field, edit.key, value, str(reason), MOVE_SELECTORS)
    for labels, reason in migration.kept:
        for key in migration.move.among(labels.before):
            yield skipped(labels.ref, labels.field, key, labels.before[key], reason, REMOVE)


def leftover_findings(migration: Migration, rules: EditRules, is_settled: bool) -> Iterator[Finding]:
    """Yield a finding for each selector that was not moved, with what would let it move.

    `is_settled` says that the objects really are in this state, so that a workload may be recreated.
    """
    home, old = migration.scope.namespace, migration.move.old
    for reader in migration.readers:
        selection = reader.selection
        entries = [selection.entry(next(filter(migration.move.covers, sorted(selection.selector.keys))))]
        if not (reader.edits and reader.is_immutable and selection.selector_field.is_main):
            if reader.difference:
                text, fix = f"{selection.field} is not moved, because {reader.difference}", "migrate that too"
                yield about(entries, home, Severity.WARNING, "left-behind", text, fix)
            continue
        text = (
            f"the server does not let {selection.field} change, so it keeps {quoted(old)} until it is"
            " recreated"
        )
        if (
            not (rules.on_cluster and is_settled and selection.ref.type in _RECREATED_IN_PLACE)
            or reader.difference
        ):
            text += f", which is not safe while {reader.difference}" if reader.difference else ""
            yield about(entries, home, Severity.WARNING, "immutable-selector", text)
        else:
            text += "; this command does that around its running pods, and then --migrate can finish"
            recipe = _recipe(reader, migration.move, rules.command.replace(" safelabel", "", 1))
            yield about(entries, home, Severity.DISRUPTIVE, "immutable-selector", text, recipe)
    if migration.kept and (mentions := migration.mentions_of(own.labels for own in migration.kept)):
        message = f"{quoted(old)} is not removed, because it is mentioned in {listed(mentions)}"
        yield Finding(
            Severity.WARNING, "left-behind", message, "edit those by hand, or add --allow left-behind"
        )


def deployed_from_git(migration: Migration) -> Iterator[Finding]:
    """Yield a warning for the objects that Helm or a GitOps controller would change back."""
    bodies = [
        *(labels.body for labels in migration.holders.maps),
        *(own.selection.body for own in migration.readers if own.edits),
    ]
    by_tool: dict[str, list[Entry]] = {}
    for body in bodies:
        if not controller_of(body) and (tool := deployer_of(body)):
            by_tool.setdefault(tool, []).append(Entry(Ref.of(body)))
    for tool, entries in by_tool.items():
        text = f"the next deployment by {tool} will undo the change, so this migration belongs in Git"
        fix = "run --migrate --in-place on the manifests, or edit the chart"
        yield about(entries, migration.scope.namespace, Severity.WARNING, "owned-label", text, fix)


def _recipe(reader: Reader, move: KeyMove, kubectl: str) -> str:
    """Return the shell command that saves the live workload with its new selector, and recreates it.

    Only the live object has all that keeps the pods running, such as its replicas and annotations.
    """
    ref, body = reader.selection.ref, reader.selection.body
    claims = (field for field in label_maps(body) if is_immutable(body, field))
    edits = [
        *reader.edits,
        *(
            edit
            for field in claims
            for edit in label_edits(move._replace(field=field), labels_at(body, field))
        ),
    ]
    wanted = {(edit.field, edit.key): edit.value for edit in edits}
    # The patch also tests that the template still has the new key. Without it, the pods would be doubled.
    template = labels_at(body, TEMPLATE_LABELS)
    wanted |= {(TEMPLATE_LABELS, key): template[key] for key in move.reversed().among(template)}
    patch = shell_word(json.dumps(build_patch(body, wanted), separators=(",", ":")))
    file, target = (
        shell_word(f"{ref.kind.lower()}-{ref.namespace}-{ref.name}.json"),
        f"{shell_word(str(ref))} -n {shell_word(str(ref.namespace))}",
    )
    return (
        f"{kubectl} patch {target} --dry-run=client -o json --type=json -p {patch} > {file}"
        f" && {kubectl} replace --force --cascade=orphan --save-config -f {file}"
    )
