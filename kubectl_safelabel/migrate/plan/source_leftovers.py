"""What a migration in files reports about the sources in which it cannot make a step."""

from collections.abc import Iterator, Sequence

from kubectl_safelabel.core.objects import Ref, keys_at
from kubectl_safelabel.core.plan.key_sources import DeployedField, KeySource
from kubectl_safelabel.core.report.findings import Entry, Finding, Severity
from kubectl_safelabel.core.report.rows import NotWritten, Result, Row
from kubectl_safelabel.core.text import quoted
from kubectl_safelabel.migrate.plan.source_steps import Group, SourceSteps
from kubectl_safelabel.migrate.plan.steps import COPY, MOVE_SELECTORS, REMOVE

_UNSEEN = "no build shows what this does, so it stays while the old key stays anywhere"
_NOT_GIVEN = "it is written in a file that is not given, or that cannot be edited"


def copy_errors(steps: SourceSteps) -> Iterator[Finding]:
    """Yield an error for each group of sources in which the first step cannot be made."""
    old, new = quoted(steps.migration.move.old), quoted(str(steps.migration.move.new))
    for group in steps.uncopyable():
        wanted, source = group.ready[0], group.sources[-1]
        fix: str | None
        if not group.blocked:
            message = f"no edit of these files gives {new} the value of {old} in {wanted}"
            fix = "look for an overlay that is not given, or that sets only one of the keys there"
        elif obstacle := steps.obstacles.get((COPY, group.blocked[0])):
            message = f"{new} cannot be added to {group.blocked[0]}, because {obstacle.reason}"
            fix = obstacle.fix
        else:
            message = f"{wanted} gets {old} from the same place as {group.blocked[0]}, which is not a target"
            fix = "leave out -l and the types, so that both are migrated"
        entry = Entry(source.ref, source.field, next(iter(source.labels)))
        yield Finding(Severity.ERROR, "stuck", message, fix, entry)


def skipped_rows(steps: SourceSteps, edited: Sequence[KeySource]) -> Iterator[Row]:
    """Yield a skipped row for each place in which the old key stays, once these sources have lost it."""
    reported = set(map(id, edited))
    for number in (MOVE_SELECTORS, REMOVE):
        for group in (group for group in steps.groups(number) if _is_in_scope(steps, group, number)):
            for source in (source for source in group.sources if id(source) not in reported):
                reported.add(id(source))
                for key, value in source.labels.items():
                    row = Row(
                        source.ref, source.field, key, requested=None, before=value, stored=value, step=number
                    )
                    yield _skipped(row, _why_kept(steps, source, group, number))
    yield from _without_source(steps)


def _without_source(steps: SourceSteps) -> Iterator[Row]:
    """Yield a skipped row for each deployed field with the old key that no editable source writes."""
    written = {field for source in steps.sources for field in source.writes}
    for write in steps.writes:
        for edit in write.edits:
            if edit.value is None and DeployedField.of(write.body, edit.field) not in written:
                value = keys_at(write.body, edit.field).get(edit.key)
                row = Row(
                    Ref.of(write.body),
                    edit.field,
                    edit.key,
                    requested=None,
                    before=value,
                    stored=value,
                    step=write.step,
                )
                yield _skipped(row, _NOT_GIVEN)


def _is_in_scope(steps: SourceSteps, group: Group, number: int) -> bool:
    """Return False if the migration has targets, and the group concerns none of them."""
    if steps.migration.scope.targets is None or group.ready:
        return True
    return any((number, field) in steps.obstacles for field in group.blocked)


def _why_kept(steps: SourceSteps, source: KeySource, group: Group, number: int) -> str:
    """Return why the source cannot make the step, in terms of the nearest field that holds it back."""
    if not group.blocked:
        return _UNSEEN
    field = max(group.blocked, key=lambda field: (field in source.writes, (number, field) in steps.obstacles))
    obstacle = steps.obstacles.get((number, field))
    reason = obstacle.reason if obstacle else "the migration does not edit that field"
    if field in source.writes and not source.configures_kustomize:
        return reason
    link = "it writes" if field in source.writes else "it can only change together with"
    return f"{link} {field}, and {reason}"


def _skipped(row: Row, reason: str) -> Row:
    row.refuse(NotWritten(Result.SKIPPED, reason))
    return row
