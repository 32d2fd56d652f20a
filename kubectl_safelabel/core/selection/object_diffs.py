"""One object before and after a change, which every mode passes to the impact rules and checks."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from kubectl_safelabel.core.kinds.propagation import TEMPLATE_FIELDS, is_selector_field
from kubectl_safelabel.core.objects import Json, Ref, labels_at, type_in, uid_of
from kubectl_safelabel.core.report.rows import AlsoChanged, Row
from kubectl_safelabel.core.selection.label_diffs import Cause, LabelDiff


class ObjectDiff(NamedTuple):
    """An object as it is and as it will be, with a row for each label or selector entry that differs."""

    ref: Ref
    before: Json
    after: Json
    rows: Sequence[Row]
    also: Sequence[AlsoChanged] = ()  # The labels that admission changes along with the rows.
    warnings: list[str] | None = None  # The server's warnings, if the change was rehearsed.

    def label_diffs(self) -> Iterator[LabelDiff]:
        """Yield a diff of each label map that changes. What admission adds is blamed on all the rows."""
        rows = self.rows
        fields = {row.field: None for row in rows if not is_selector_field(row.field)}
        fields |= {other.field: None for other in self.also}
        # Any edit to a pod template starts a rollout, even an edit to a selector in the pod's spec.
        template = TEMPLATE_FIELDS.get(self.ref.type, "")
        pod_spec = template.replace("metadata.labels", "spec.")
        in_spec = [row for row in rows if template and row.field.startswith(pod_spec)]
        if in_spec:
            fields[template] = None
        for field in fields:
            causes = [Cause(row, row.key) for row in rows if row.field == field]
            causes += [Cause(row, other.key) for other in self.also if other.field == field for row in rows]
            causes += [Cause(row, "") for row in in_spec if field == template]
            before, after = labels_at(self.before, field), labels_at(self.after, field)
            yield LabelDiff(self.ref, self.before, field, before, after, tuple(causes), self.warnings)


class Comparison(NamedTuple):
    """How a later state of some objects differs from an earlier state. Every mode gives one to the judge."""

    changed: Sequence[ObjectDiff] = ()
    new: Sequence[Json] = ()
    deleted: Sequence[Json] = ()
    # The objects that the state rules check. A fault counts only if the objects in `before` do not have it.
    before: Sequence[Json] = ()
    after: Sequence[Json] = ()

    @property
    def types(self) -> set[str]:
        """Return the types of the objects that change, come or go."""
        return {*(diff.ref.type for diff in self.changed), *map(type_in, (*self.new, *self.deleted))}

    def without(self, bodies: Sequence[Json]) -> "Comparison":
        """Return the comparison as it would be if these objects did not exist."""
        uids = {uid_of(body) for body in bodies}
        others = ([body for body in part if uid_of(body) not in uids] for part in self[1:])
        return Comparison([diff for diff in self.changed if diff.ref.uid not in uids], *others)
